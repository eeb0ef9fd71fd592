//! Data types and intervals.

use super::lexer::Kind;
use super::parser::{Parsed, Parser, Why};

const UNITS: &[&str] =
    &["year", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond", "nanosecond"];

impl Parser<'_> {
    pub fn is_unit(&self, index: usize) -> bool {
        let name = self.token(index).name();
        self.token(index).kind == Kind::Hole || UNITS.contains(&name.strip_suffix('s').unwrap_or(&name))
    }

    /// False, with nothing taken, where `interval` is a column's name.
    pub fn interval(&mut self) -> Parsed<bool> {
        let start = self.next;
        self.next += 1;
        loop {
            let amount = self.next + usize::from(self.peek().is_any(&["-", "+", ":"]));
            let is_amount = matches!(self.token(amount).kind, Kind::Number | Kind::String | Kind::Hole);
            if !((is_amount || self.peek().is(":")) && self.is_unit(amount + 1)) {
                break;
            }
            self.next = amount + 2;
            if self.eat("to") {
                if !self.is_unit(self.next) {
                    return self.stop(Why::Expected("a unit of time"));
                }
                self.next += 1;
            }
        }
        if self.next == start + 1 && !(self.eat_kind(Kind::String) || self.eat_kind(Kind::Hole)) {
            self.next = start;
        }
        Ok(self.next > start)
    }

    /// Any name is taken for a type, since new versions add them.
    pub fn data_type(&mut self) -> Parsed<()> {
        let name = self.name()?;
        let open = self.next;
        if name.is_any(&["array", "map", "struct"]) && !self.eat("<>") && self.eat("<") {
            self.descend()?;
            let mut has_more = !(name.is("struct") && self.peek().is(">"));
            while has_more {
                self.type_parameter(name.is("struct"))?;
                has_more = self.eat(",");
            }
            self.depth -= 1;
            // In `ARRAY<INT>= x` the bracket and the operator are one token.
            return if self.peek().is(">=") { Ok(()) } else { self.expect(">") };
        }
        if name.is("interval") {
            while self.is_unit(self.next) || self.peek().is("to") {
                self.next += 1;
            }
        } else if self.peek().is("(") {
            while self.next == open || self.peek().is(",") {
                self.next += 1;
                if !(self.eat_kind(Kind::Number) || self.eat_kind(Kind::Hole) || self.eat("any")) {
                    return self.stop(Why::Expected("a number"));
                }
            }
            self.close(open)?;
        }
        if self.eat("collate") {
            self.name()?;
        }
        let zones: [&[&str]; 3] =
            [&["with", "time", "zone"], &["without", "time", "zone"], &["with", "local", "time", "zone"]];
        zones.iter().any(|zone| self.eat_all(zone));
        Ok(())
    }

    fn type_parameter(&mut self, is_field: bool) -> Parsed<()> {
        if is_field {
            self.name()?;
            self.eat(":");
        }
        self.data_type()?;
        self.eat_all(&["not", "null"]);
        if self.eat("comment") {
            self.eat_kind(Kind::String);
        }
        Ok(())
    }
}
