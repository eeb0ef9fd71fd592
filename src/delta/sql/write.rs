//! Statements other than MERGE: what they write, and what they change in the session.

use std::collections::BTreeSet;

use super::lexer::{Kind, Token, find};
use super::parser::Parser;
use super::query::{flow, table_at};
use crate::delta::flow::{Flow, Mode, Session, Table, Write, digest, is_partition};

const MODIFIERS: &[&str] =
    &["or", "replace", "refresh", "global", "temp", "temporary", "external", "materialized", "streaming", "live"];
const QUERY_STARTS: &[&str] = &["select", "with", "values", "from", "table"];

impl Parser<'_> {
    pub fn write(&mut self, session: &mut Session) -> Option<Write> {
        if self.eat("insert") {
            self.insert_statement(session)
        } else if self.eat_any(&["create", "replace"]) {
            self.create(session)
        } else if self.eat("use") {
            let is_catalog = self.eat("catalog");
            self.eat_any(&["schema", "database"]);
            let schema = self.table_name().filter(|_| !is_catalog)?;
            session.schema = Some(schema.last().to_owned());
            None
        } else if self.eat_all(&["apply", "changes", "into"]) || self.eat_all(&["copy", "into"]) {
            let table = self.table_name()?;
            Some(self.written(table, Mode::Append, session))
        } else {
            self.edit(session)
        }
    }

    fn table_name(&mut self) -> Option<Table> {
        let (mut table, end) = table_at(self.tokens, self.next)?;
        if table.parts.len() == 2 && self.peek().is("live") {
            table.parts.remove(0);
        }
        self.next = end;
        Some(table)
    }

    fn rest(&self) -> &[Token<'_>] {
        self.tokens.get(self.next..).unwrap_or_default()
    }

    fn written(&self, table: Table, mode: Mode, session: &mut Session) -> Write {
        let rows = flow(self.rest(), session);
        Write::new(session.qualify(table), mode, rows, self.code_from(0))
    }

    fn insert_statement(&mut self, session: &mut Session) -> Option<Write> {
        let evolves_schema = self.eat_all(&["with", "schema", "evolution"]);
        let mut overwrites = self.eat("overwrite");
        self.eat("into");
        self.eat("table");
        let name = self.next;
        let table = self.table_name()?;
        let is_to_partition = is_partition(self.code_from(name).as_str());
        let (mut limits, start) = (BTreeSet::new(), self.next);
        if self.eat("partition") {
            // A column with no value limits the overwrite only in dynamic mode, which is often set on the cluster.
            for item in self.balanced().ok()?.split(|token| token.is(",")) {
                let column = item.first().map(Token::name).unwrap_or_default();
                limits.extend((item.len() > 1).then(|| format!("{column} = …")));
                limits.insert(column);
            }
        }
        if self.eat("replace") {
            overwrites = true;
            limits.insert("REPLACE WHERE".to_owned());
            let length = self.rest().iter().position(|token| token.is_any(QUERY_STARTS)).unwrap_or(0);
            self.next += length;
        }
        limits.extend(session.overwrites_dynamically.then(|| "dynamic partitions".to_owned()));
        let scope = flow(self.tokens.get(start..self.next)?, session).meaning;
        let mut write = self.written(table, if overwrites { Mode::Overwrite(limits) } else { Mode::Append }, session);
        if self.next > start {
            write.flow.meaning = digest("", [write.flow.meaning, scope]);
        }
        Some(Write { is_to_partition, evolves_schema, is_lakehouse: overwrites, ..write })
    }

    fn create(&mut self, session: &mut Session) -> Option<Write> {
        while self.eat_any(MODIFIERS) {}
        let has =
            |parser: &Self, words: &[&str]| parser.tokens.iter().take(parser.next).any(|token| token.is_any(words));
        let is_temporary = has(self, &["temp", "temporary"]);
        let is_lakehouse = has(self, &["refresh", "live"]) || (has(self, &["replace"]) && self.peek().is("table"));
        if !self.eat_any(&["table", "view"]) {
            return None;
        }
        self.eat_all(&["if", "not", "exists"]);
        let table = self.table_name()?;
        let code = self.code_from(0);
        let mut columns = Vec::new();
        if self.peek().is("(") && !self.sees_query() {
            let list = self.balanced().ok()?;
            let is_comment =
                |pair: &[Token<'_>]| matches!(pair, [word, text] if word.is("comment") && text.kind == Kind::String);
            let in_comment = |index: usize| {
                [index.wrapping_sub(1), index]
                    .iter()
                    .any(|&it| list.get(it..it.wrapping_add(2)).is_some_and(is_comment))
            };
            columns = list
                .iter()
                .enumerate()
                .filter(|&(index, _)| !in_comment(index))
                .map(|(_, token)| token.name())
                .collect();
        }
        let mut rows = Flow::default();
        while !self.is_done() {
            if self.eat("clone") {
                rows = session.read(self.table_name()?);
            } else if self.eat("as") || self.peek().is("select") {
                rows = flow(self.rest(), session);
                break;
            } else if self.peek().is("(") {
                self.balanced().ok()?;
            } else {
                self.next += 1;
            }
        }
        if !columns.is_empty() {
            rows.meaning = digest(&columns.join(" "), [rows.meaning]);
        }
        if is_temporary {
            session.views.insert(table.last().to_owned(), rows);
            return None;
        }
        Some(Write { is_lakehouse, ..Write::new(session.qualify(table), Mode::Define, rows, code) })
    }

    fn edit(&mut self, session: &mut Session) -> Option<Write> {
        let verb = self.peek().name();
        let is_edit = self.eat("update") || self.eat_all(&["delete", "from"]) || self.eat_all(&["truncate", "table"]);
        if !is_edit && !self.eat_all(&["alter", "table"]) {
            return None;
        }
        let table = self.table_name()?;
        let names_columns =
            self.ahead(1).is_any(&["column", "columns"]) && self.peek().is_any(&["add", "drop", "rename", "replace"]);
        let changes_type = self.peek().is_any(&["alter", "change"]) && find(self.rest(), &["type"]).is_some();
        if !(is_edit || names_columns || changes_type || self.sees(&["rename", "to"])) {
            return None;
        }
        let mut write = self.written(table, Mode::Edit, session);
        write.flow.meaning = digest(&verb, [write.flow.meaning]);
        Some(Write { is_lakehouse: false, ..write })
    }
}
