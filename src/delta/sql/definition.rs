//! CREATE and ALTER: a table's columns, constraints and expectations.

use std::rc::Rc;

use super::lexer::{Kind, Token, closing, find, reads, token_at};
use super::parser::Parser;
use super::query::flow;
use super::select::{Tokens, after, between, find_outermost, first_names, split};
use crate::delta::flow::{Flow, Session, digest};
use crate::delta::guard::{Force, Guard};
use crate::delta::merge::Expr;
use crate::delta::shape::{Derivation, Rest, Shape};
use crate::delta::write::{Definition, Mode, Write};

const MODIFIERS: &[&str] = &[
    "or",
    "replace",
    "refresh",
    "global",
    "temp",
    "temporary",
    "private",
    "external",
    "materialized",
    "streaming",
    "live",
];
const CONSTRAINT_STARTS: &[&str] = &["constraint", "primary", "foreign", "check", "unique"];

impl<'a> Parser<'a> {
    pub fn create(&mut self, session: &mut Session) -> Option<Write> {
        while self.eat_any(MODIFIERS) {}
        let modifiers = between(self.tokens, 0, self.next);
        let has = |words: &[&str]| modifiers.iter().any(|token| token.is_any(words));
        let (is_in_pipeline, is_table) = (has(&["refresh", "live", "streaming"]), self.peek().is("table"));
        if !self.eat_any(&["table", "view"]) {
            return None;
        }
        let mode = match self.eat_all(&["if", "not", "exists"]) {
            _ if is_in_pipeline || !is_table => Mode::Derive,
            _ if has(&["replace"]) => Mode::Overwrite,
            true => Mode::CreateIfAbsent,
            false => Mode::Create,
        };
        let table = self.table_name()?;
        let code = self.code_from(0);
        let list = if self.peek().is("(") && !self.sees_query() { self.balanced().ok()? } else { &[] };
        let guards = self.guards(list);
        let rows = self.defined_rows(list, session)?;
        let is_temporary = has(&["temp", "temporary"]);
        if is_temporary {
            session.views.insert(table.last().to_owned(), rows.clone());
        }
        // A pipeline's temporary view is seen from its other files too.
        (!is_temporary || is_in_pipeline || !guards.is_empty()).then(|| Write {
            definition: Definition::of(&rows),
            guards,
            is_ephemeral: is_temporary,
            is_lakehouse: is_in_pipeline || mode == Mode::Overwrite,
            ..Write::new(session.qualify(table), mode, rows, code)
        })
    }

    /// Reads what follows the list of columns.
    fn defined_rows(&mut self, list: Tokens<'a>, session: &mut Session) -> Option<Flow> {
        let (mut query, mut columns) = (None, columns_in(list));
        while !self.is_done() && query.is_none() {
            if self.eat("clone") {
                query = Some(session.read(self.table_name()?));
            } else if self.eat("as") || self.peek().is("select") {
                query = Some(flow(self.rest(), session));
            } else if self.eat_all(&["partitioned", "by"]) && self.peek().is("(") {
                // Hive's form declares its columns here.
                let typed =
                    columns_in(self.balanced().ok()?).into_iter().filter(|it| it.len() > 1 && !reads(it, 1, &["("]));
                columns.extend(typed);
            } else if self.peek().is("(") {
                self.balanced().ok()?;
            } else {
                self.next += 1;
            }
        }
        let shape = match &query {
            Some(rows) if columns.is_empty() => rows.shape.as_deref().cloned(),
            Some(rows) => {
                Some(rows.shape().renamed(&columns.iter().map(|it| token_at(it, 0).name()).collect::<Vec<_>>()))
            }
            None if columns.is_empty() => Some(Shape { rest: vec![Rest::default()], ..Shape::default() }),
            None => Some(declared(&columns)),
        };
        let mut rows = query.unwrap_or_default().with_shape(shape);
        if !list.is_empty() {
            rows.meaning = digest(&uncommented(list).join(" "), [rows.meaning]);
        }
        Some(rows)
    }

    pub fn alter(&mut self, session: &mut Session) -> Option<Write> {
        let table = self.table_name()?;
        let mut write = self.written(table, Mode::Alter, session);
        let (action, code) = (self.rest(), self.code(0, self.tokens.len()));
        let subject = after(action, 1 + usize::from(token_at(action, 1).is_any(&["column", "columns"])));
        let subject =
            after(subject, find(between(subject, 0, 3.min(subject.len())), &["exists"]).map_or(0, |at| at + 1));
        let list = if reads(subject, 0, &["("]) { between(subject, 1, closing(subject, 0)?) } else { subject };
        let names = |list| first_names(list).into_iter().map(Rc::from).collect::<Vec<Rc<str>>>();
        let (mut added, mut dropped, mut altered) = (Vec::new(), Vec::new(), Vec::new());
        match token_at(action, 0).name().as_str() {
            "add" | "drop" if token_at(subject, 0).is_any(&["partition", "feature"]) => return None,
            "add" => {
                write.guards = self.guards(list);
                added = columns_in(list).into_iter().flat_map(names).collect();
            }
            "drop" if reads(action, 1, &["constraint"]) => {
                let name = token_at(action, 2 + 2 * usize::from(reads(action, 2, &["if", "exists"]))).name();
                write.guards.push(Guard { name, condition: Expr::hole("", code.clone()), force: Force::Lifted, code });
            }
            "drop" if token_at(action, 1).is_any(&["column", "columns"]) => dropped = names(list),
            "rename" if reads(action, 1, &["column"]) => {
                (dropped, added) = (names(list), names(after(list, find(list, &["to"])? + 1)));
            }
            "alter" | "change" => {
                let column = token_at(list, 0).name();
                let force = [("set", Force::Fails), ("drop", Force::Lifted)].into_iter();
                let force = force.filter(|(verb, _)| find(list, &[verb, "not", "null"]).is_some());
                write.guards.extend(force.map(|(_, force)| Guard::not_null(&column, force, code.clone())));
                altered.extend(find(list, &["type"]).map(|_| Rc::from(column)));
            }
            // The table as a whole is another afterwards.
            "rename" | "replace" => {
                write.flow.meaning = digest("alter", [write.flow.meaning]);
                return Some(Write { definition: Definition::Unknown, is_lakehouse: false, ..write });
            }
            _ => return None,
        }
        write.flow.meaning = digest("alter", [write.flow.meaning]);
        let edit = Derivation::constant(write.flow.meaning);
        let columns = altered.iter().chain(&dropped).map(|name| (name.clone(), edit.clone())).collect();
        write.flow = write.flow.with_shape(Some(Shape { columns, ..Shape::default() }));
        let is_known = list.iter().all(|token| token.kind != Kind::Hole) || !write.guards.is_empty();
        let definition = if is_known { Definition::Edit { added, dropped } } else { Definition::Unknown };
        Some(Write { definition, is_lakehouse: false, ..write })
    }

    fn guards(&self, list: Tokens<'a>) -> Vec<Guard> {
        let mut guards = Vec::new();
        for item in split(list, ",") {
            let code = self.source.code(item);
            let is_column = !token_at(item, 0).is_any(CONSTRAINT_STARTS);
            if is_column && find_outermost(item, &["not", "null"]).is_some() {
                guards.push(Guard::not_null(&token_at(item, 0).name(), Force::Fails, code.clone()));
            }
            let start = find_outermost(item, &["check", "("]).or(find_outermost(item, &["expect", "("]));
            let Some((start, close)) = start.and_then(|start| Some((start, closing(item, start + 1)?))) else {
                continue;
            };
            let force = match after(item, close + 1) {
                _ if reads(item, start, &["check"]) => Force::Fails,
                action if reads(action, 0, &["on", "violation", "fail"]) => Force::Fails,
                action if reads(action, 0, &["on", "violation", "drop"]) => Force::Drops,
                _ => Force::Counts,
            };
            let name =
                find_outermost(item, &["constraint"]).map(|at| token_at(item, at + 1).name()).unwrap_or_default();
            let condition = Self::new(self.source, between(item, start + 2, close)).expression_or_hole();
            guards.push(Guard { name, condition, force, code });
        }
        guards
    }
}

/// The items of a list that declare a column.
fn columns_in(list: Tokens<'_>) -> Vec<Tokens<'_>> {
    let is_column = |item: &Tokens<'_>| item.first().is_some_and(|first| !first.is_any(CONSTRAINT_STARTS));
    split(list, ",").into_iter().filter(is_column).collect()
}

/// Each column means its type and what generates it. Its constraints and its comment change no value.
fn declared(columns: &[Tokens<'_>]) -> Shape {
    let mut shape = Shape::default();
    for column in columns {
        let words: Vec<String> =
            uncommented(column).into_iter().filter(|word| word != "not" && word != "null").collect();
        let derivation = Derivation::of(&words.join(" "), []);
        match token_at(column, 0) {
            name if name.kind == Kind::Hole => shape.rest.push(Rest::unknown(derivation)),
            name => shape.columns.push((name.name().into(), derivation)),
        }
        shape.is_approximate |= column.iter().any(|token| token.kind == Kind::Hole);
    }
    shape
}

fn uncommented(tokens: Tokens<'_>) -> Vec<String> {
    let starts_comment =
        |at: usize| token_at(tokens, at).is("comment") && token_at(tokens, at.wrapping_add(1)).kind == Kind::String;
    let kept = tokens.iter().enumerate().filter(|&(at, _)| !starts_comment(at) && !starts_comment(at.wrapping_sub(1)));
    kept.map(|(_, token)| Token::name(token)).collect()
}
