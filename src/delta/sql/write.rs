//! Statements other than MERGE that change a table's rows, and what they change in the session.

use super::columns;
use super::lexer::{Kind, Token, find};
use super::parser::Parser;
use super::query::{flow, table_at};
use super::select::{Tokens, after, between, find_outermost, first_names};
use crate::delta::flow::{Flow, Session, Table, digest, is_partition};
use crate::delta::text::mentions;
use crate::delta::write::{DYNAMIC_PARTITIONS, Extent, Mode, Write};

const QUERY_STARTS: &[&str] = &["select", "with", "values", "from", "table"];

impl<'a> Parser<'a> {
    pub fn write(&mut self, session: &mut Session) -> Option<Write> {
        if self.eat("insert") {
            self.insert_statement(session)
        } else if self.sees(&["create", "flow"]) {
            self.next = find_outermost(self.tokens, &["insert"])? + 1;
            self.insert_statement(session)
        } else if self.eat_any(&["create", "replace"]) {
            self.create(session)
        } else if self.eat_all(&["alter", "table"]) {
            self.alter(session)
        } else if self.eat("use") {
            let is_catalog = self.eat("catalog");
            self.eat_any(&["schema", "database"]);
            let schema = self.table_name().filter(|_| !is_catalog)?;
            session.schema = Some(schema.last().to_owned());
            None
        } else if self.eat_all(&["copy", "into"]) {
            let table = self.table_name()?;
            let evolves_schema = self.rest().iter().any(|token| token.contents().eq_ignore_ascii_case("mergeSchema"));
            Some(Write { evolves_schema, ..self.written(table, Mode::Append, session) })
        } else {
            self.edit(session)
        }
    }

    /// For how many hours a table's old files are kept, by `VACUUM .. RETAIN` or by the property that is its default.
    pub fn retention(&mut self) -> Option<(Table, f64)> {
        if self.peek().is_any(&["alter", "create"]) { self.retention_property() } else { self.vacuum() }
    }

    fn retention_property(&mut self) -> Option<(Table, f64)> {
        let key = (find(self.tokens, &["tblproperties"])?..self.tokens.len())
            .find(|&at| mentions(self.token(at).text, "deletedfileretentionduration"))?;
        let value = self.token(key + 1 + usize::from(self.token(key + 1).is("="))).contents().to_lowercase();
        let (number, unit) = value.trim_start_matches("interval").trim().split_once(' ')?;
        let units = [("second", 1.0 / 3600.0), ("minute", 1.0 / 60.0), ("hour", 1.0), ("day", 24.0), ("week", 168.0)];
        let (_, hours) = units.into_iter().find(|(name, _)| unit.trim().trim_end_matches('s') == *name)?;
        self.next = find(self.tokens, &["table"])? + 1;
        self.eat_all(&["if", "not", "exists"]);
        Some((self.table_name()?, hours * number.parse::<f64>().ok()?))
    }

    fn vacuum(&mut self) -> Option<(Table, f64)> {
        let table = self
            .eat("vacuum")
            .then(|| self.table_name().or_else(|| Some(Table::at_path(self.take().contents()))))??;
        Some((table, self.token(find(self.tokens, &["retain"])? + 1).text.parse().ok()?))
    }

    pub fn table_name(&mut self) -> Option<Table> {
        let (table, end) = table_at(self.tokens, self.next)?;
        self.next = end;
        Some(table)
    }

    pub fn rest(&self) -> Tokens<'a> {
        after(self.tokens, self.next)
    }

    pub fn written(&self, table: Table, mode: Mode, session: &mut Session) -> Write {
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
        let is_partition_folder = is_partition(self.code_from(name).as_str());
        let (mut extent, start) = (Extent { is_partition_folder, ..Extent::default() }, self.next);
        if self.eat("partition") {
            // A column with no value limits the overwrite only in dynamic mode, which is often set on the cluster.
            for item in self.balanced().ok()?.split(|token| token.is(",")) {
                let column = item.first().map(Token::name).unwrap_or_default();
                extent.limits.extend((item.len() > 1).then(|| format!("{column} = …")));
                extent.limits.insert(column);
            }
        }
        let mut is_by_name = self.eat_all(&["by", "name"]);
        if self.eat("replace") {
            overwrites = true;
            let length = self.rest().iter().position(|token| token.is_any(QUERY_STARTS)).unwrap_or(0);
            let predicate = Self::new(self.source, between(self.rest(), 1, length)).whole_expression();
            extent.limit_by("REPLACE WHERE", predicate.as_ref());
            self.next += length;
        }
        extent.limits.extend((overwrites && session.overwrites_dynamically).then(|| DYNAMIC_PARTITIONS.to_owned()));
        let scope = (self.next > start).then(|| flow(between(self.tokens, start, self.next), session).meaning);
        let mut write = self.written(table, if overwrites { Mode::Overwrite } else { Mode::Append }, session);
        if self.peek().is("(") && !self.sees_query() {
            let list = self.balanced().ok()?;
            let is_listed = list.iter().all(|token| token.kind != Kind::Hole);
            let shape = is_listed.then(|| flow(self.rest(), session).shape().renamed(&first_names(list)));
            write.flow = write.flow.with_shape(shape);
            is_by_name = true;
        }
        scope.into_iter().for_each(|scope| write.flow.restrict(scope));
        Some(Write { extent, evolves_schema, is_positional: !is_by_name, is_lakehouse: overwrites, ..write })
    }

    fn edit(&mut self, session: &mut Session) -> Option<Write> {
        let verb = self.peek().name();
        let mode = if self.eat("update") {
            Mode::Update
        } else if self.eat_all(&["delete", "from"]) || self.eat_all(&["truncate", "table"]) || self.eat("truncate") {
            Mode::Delete
        } else if self.eat_all(&["drop", "table"]) {
            self.eat_all(&["if", "exists"]);
            Mode::Drop
        } else {
            return None;
        };
        let table = self.table_name()?;
        let (rest, mut write) = (self.rest(), self.written(table, mode, session));
        let start = find_outermost(rest, &["where"]).unwrap_or(rest.len());
        let filter = after(rest, start + 1);
        if start < rest.len() {
            write.extent.limit_by("WHERE", Self::new(self.source, filter).whole_expression().as_ref());
        } else if self.peek().is("partition") || (0..self.tokens.len()).skip(self.next).any(|it| self.is_loose_hole(it))
        {
            write.extent.limit_by("WHERE", None);
        }
        let assignments = find_outermost(rest, &["set"]).map(|set| between(rest, set + 1, start));
        let shape = assignments.filter(|_| mode == Mode::Update).map(|it| columns::assigned(it, filter, session));
        write.flow = Flow { meaning: digest(&verb, [write.flow.meaning]), ..write.flow }.with_shape(shape);
        Some(Write { is_lakehouse: false, ..write })
    }
}
