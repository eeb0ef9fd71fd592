//! `MERGE INTO target USING source`.

use super::lexer::{Kind, Token};
use super::parser::{Parsed, Parser, Why};
use super::select::{Keyword, Select};
use super::{query, source_syntax};
use crate::delta::flow::{Session, Table};
use crate::delta::merge::{Expr, Merge};
use crate::delta::problem::Fault;

const JOINS: &[&str] = &["join", "inner", "left", "right", "full", "cross", "natural", "semi", "anti", "lateral"];
const NEVER_ALIASES: &[&str] = &["on", "using", "union", "except", "intersect", "minus"];

impl Parser<'_> {
    /// Reads up to and including `ON`.
    pub fn header(&mut self, merge: &mut Merge, session: &mut Session) -> Parsed<()> {
        self.expect("merge")?;
        merge.evolves_schema = self.eat_all(&["with", "schema", "evolution"]);
        if self.peek().kind == Kind::Hole && self.ahead(1).is("into") {
            self.next += 1;
        }
        if !self.eat("into") {
            if self.peek().kind == Kind::Hint {
                return self.stop(Why::UnknownSyntax);
            }
            let problem = self.syntax_error(Fault::Header, self.next, "`INTO` is missing after `MERGE`");
            let is_only_fault = self.peek().is_name() && !self.peek().is_any(&["with", "using"]);
            if !is_only_fault {
                return self.refuse(problem);
            }
            merge.problems.push(problem.fix(format!("MERGE INTO {}", self.code(self.next, self.name_end(self.next)))));
        }
        let target = self.table()?;
        merge.code = self.code_from(0);
        merge.target_alias = self.alias(merge, Some(&target))?;
        merge.target = session.qualify(target);
        self.options()?;
        if self.sees(&["with", "schema", "evolution"]) {
            let message = "`WITH SCHEMA EVOLUTION` belongs between `MERGE` and `INTO`";
            let fix = format!("MERGE WITH SCHEMA EVOLUTION {}", self.code_from(1));
            return self.refuse(self.syntax_error(Fault::Header, self.next, message).fix(fix));
        }
        self.expect("using")?;
        self.merge_source(merge, session)?;
        if self.peek().is_any(JOINS) || self.peek().is_any(&["tablesample", "pivot", "unpivot"]) {
            return self.stop(Why::UnknownSyntax);
        }
        self.expect("on")
    }

    fn merge_source(&mut self, merge: &mut Merge, session: &mut Session) -> Parsed<()> {
        if self.peek().is("(") {
            let open = self.next;
            let is_query = self.ahead(1).is_any(&["select", "with", "values", "from", "table", "("]);
            let inner = self.balanced()?;
            if !is_query && inner.first().is_none_or(|first| first.kind != Kind::Hole) {
                self.next = open + 1;
                let is_relation = (self.peek().is_name() && self.name_end(self.next) == open + 1 + inner.len())
                    || inner.iter().any(|it| it.is("join"));
                return self.stop(if is_relation { Why::UnknownSyntax } else { Why::Expected("a query") });
            }
            merge.source = query::flow(inner, session);
            merge.source_filter = self.only_filter(inner, session);
            merge.problems.extend(source_syntax::problems(self.source, inner));
            merge.source_alias = self.alias(merge, None)?;
            return Ok(());
        }
        if self.peek().is_any(&["select", "with"])
            && !self.ahead(1).is_any(&[".", "on", "as"])
            && !self.ahead(2).is("on")
        {
            return self.refuse(self.syntax_error(Fault::Header, self.next, "a query after `USING` needs brackets"));
        }
        let arguments = Self { next: self.name_end(self.next), ..*self };
        let is_call = self.peek().is_name()
            && arguments.peek().is("(")
            && !arguments.sees_query()
            && !self.peek().is("identifier");
        if is_call || (self.peek().is_any(&["values", "stream"]) && !self.ahead(1).is("on") && !self.ahead(2).is("on"))
        {
            return self.stop(Why::UnknownSyntax);
        }
        let table = self.table()?;
        self.time_travel()?;
        self.options()?;
        merge.source_alias = self.alias(merge, Some(&table))?;
        merge.source = session.read(table);
        self.options()
    }

    /// The query's WHERE, if nothing else in it leaves rows out.
    fn only_filter(&self, query: &[Token<'_>], session: &Session) -> Option<Expr> {
        let select = Select::parse(query).filter(|select| select.clause(Keyword::Limit).is_none())?;
        let filter = select.clause(Keyword::Where)?;
        let start = query.iter().position(|token| Some(token.start) == filter.first().map(|it| it.start))?;
        let is_alone = !query::scan(query.get(..start - 1)?, session).is_filtered;
        Parser::new(self.source, filter).whole_expression().filter(|_| is_alone)
    }

    fn table(&mut self) -> Parsed<Table> {
        let start = self.next;
        if self.sees(&["identifier", "("]) {
            self.next += 2;
            self.expression()?;
            self.close(start + 1)?;
            while self.eat(".") {
                self.name()?;
            }
        } else {
            self.name()?;
            while self.eat(".") {
                self.name()?;
            }
        }
        self.refuse_hyphen()?;
        Ok(query::table_at(self.tokens, start).map(|(table, _)| table).unwrap_or_default())
    }

    pub fn refuse_hyphen(&self) -> Parsed<()> {
        let (before, after) = (self.previous(), self.ahead(1));
        if !(self.peek().is("-")
            && before.end() == self.peek().start
            && (after.is_name() || after.kind == Kind::Number))
        {
            return Ok(());
        }
        let name = self.code(self.next - 1, self.next + 2);
        let problem =
            self.problem(Fault::Lexical, self.next - 1, format!("the name `{name}` has a hyphen and no backticks"));
        self.refuse(problem.answer("Spark answers INVALID_IDENTIFIER.").fix(format!("`{name}`")))
    }

    fn time_travel(&mut self) -> Parsed<()> {
        if self.eat("@") {
            self.next += 1;
        }
        let word = usize::from(self.peek().is("for"));
        let is_clock = self.ahead(word).is_any(&["version", "timestamp", "system_version", "system_time"]);
        if is_clock && self.ahead(word + 1).is("as") && self.ahead(word + 2).is("of") {
            self.next += word + 3;
            self.value()?;
        }
        Ok(())
    }

    fn options(&mut self) -> Parsed<()> {
        if self.sees(&["with", "("]) {
            self.next += 1;
            self.balanced()?;
        }
        Ok(())
    }

    /// The name that qualifies the table's columns, if it is known.
    fn alias(&mut self, merge: &mut Merge, table: Option<&Table>) -> Parsed<Option<String>> {
        self.options()?;
        let can_be_alias = |token: Token<'_>| token.is_name() && !token.is_any(JOINS) && !token.is_any(NEVER_ALIASES);
        if self.peek().is("as") && can_be_alias(self.ahead(1)) {
            self.next += 1;
        }
        if !can_be_alias(self.peek()) || self.is_boundary(self.next) || self.sees(&["with", "schema"]) {
            return Ok(table.filter(|table| table.is_known()).map(|table| table.last().to_owned()));
        }
        let alias = self.take();
        if alias.kind == Kind::Hole && can_be_alias(self.peek()) {
            self.descend()?;
            return self.alias(merge, None);
        }
        if self.peek().is("(") && !self.sees_query() {
            let open = self.next;
            self.balanced()?;
            let message = format!("the alias `{}` has a column list", alias.spelling());
            let problem = self.problem(Fault::AliasColumns, open, message);
            merge.problems.push(problem.answer("Spark answers COLUMN_ALIASES_NOT_ALLOWED."));
        }
        Ok((alias.kind != Kind::Hole).then(|| alias.name()))
    }
}
