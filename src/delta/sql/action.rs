//! What follows THEN: UPDATE SET, INSERT or DELETE.

use super::lexer::Kind;
use super::parser::{Parsed, Parser, Why};
use crate::delta::merge::{Clause, Expr, Family, Form, Verb};
use crate::delta::problem::{Fault, Scope};
use crate::delta::text::without_variable_names;

impl Parser<'_> {
    pub fn action(&mut self, start: usize, clause: &mut Clause) -> Parsed<()> {
        let index = self.next;
        if self.peek().kind == Kind::Hole {
            while !self.is_done() && !self.is_clause(self.next) {
                self.next += 1;
            }
            return Ok(());
        }
        if self.sees(&["do", "nothing"]) {
            return self.foreign("DO NOTHING");
        }
        if self.peek().is("and") {
            let problem = self.syntax_error(Fault::BrokenCondition, index, "the condition comes after `THEN`");
            return self.refuse(problem.fix(self.with_condition(start, clause, index + 1)).scope(Scope::EveryEngine));
        }
        let verbs = [("update", Verb::Update), ("insert", Verb::Insert), ("delete", Verb::Delete)];
        let Some((word, verb)) = verbs.into_iter().find(|(word, _)| self.eat(word)) else {
            return self.stop(Why::Expected("UPDATE, INSERT or DELETE"));
        };
        if (verb == Verb::Insert) != (clause.family == Family::NotMatched) {
            let allowed = if verb == Verb::Insert { "UPDATE or DELETE" } else { "INSERT" };
            let message = format!("{} can only {allowed}, not {}", clause.family.keywords(), word.to_uppercase());
            return self.refuse(self.syntax_error(Fault::ActionForClause, index, message));
        }
        clause.verb = verb;
        if self.sees(&["all", "by", "name"]) {
            return self.foreign("ALL BY NAME");
        }
        match verb {
            Verb::Update => self.update(start, clause),
            Verb::Insert => self.insert(clause),
            Verb::Delete | Verb::Unknown => Ok(()),
        }
    }

    fn foreign(&self, what: &str) -> Parsed<()> {
        self.refuse(self.syntax_error(Fault::ForeignTail, self.next, format!("Spark's MERGE has no {what}")))
    }

    fn star_action(&mut self, clause: &mut Clause) -> Parsed<bool> {
        clause.is_star = self.eat("*");
        if clause.is_star && self.eat("except") {
            clause.columns = self.column_list()?;
        }
        Ok(clause.is_star)
    }

    fn update(&mut self, start: usize, clause: &mut Clause) -> Parsed<()> {
        if !self.eat("set") && self.peek().kind != Kind::Hole {
            let problem = self.syntax_error(Fault::StrayInSet, self.next, "`UPDATE` is not followed by `SET`");
            return self.refuse(problem.fix(if self.peek().is("*") { "UPDATE SET *" } else { "UPDATE SET …" }));
        }
        if self.peek().is("*") && clause.family == Family::BySource {
            let message = "WHEN NOT MATCHED BY SOURCE has no source row for `SET *` to copy";
            return self.refuse(self.syntax_error(Fault::ActionForClause, self.next, message));
        }
        if self.star_action(clause)? {
            return Ok(());
        }
        loop {
            self.assignment(start, clause)?;
            let after_hole = self.is_loose_hole(self.next - 1) && self.starts_operand(self.next);
            if !(self.eat(",") || after_hole) {
                return Ok(());
            }
        }
    }

    fn assignment(&mut self, start: usize, clause: &mut Clause) -> Parsed<()> {
        let index = self.next;
        let error = |parser: &Self, index, message: &str| parser.syntax_error(Fault::StrayInSet, index, message);
        if self.is_boundary(index) {
            let message =
                if self.previous().is(",") { "UPDATE SET ends with a comma" } else { "UPDATE SET assigns nothing" };
            return self.refuse(error(self, index - 1, message).scope(Scope::EveryEngine));
        }
        if self.peek().is("*") {
            return self.refuse(error(self, index, "`*` cannot be mixed with assignments in UPDATE SET"));
        }
        if self.peek().is("(") {
            return self.refuse(error(self, index, "Spark assigns one column at a time, with no brackets around it"));
        }
        let column = self.column()?;
        if self.eat_any(&["=", "=="]) {
            clause.values.push(self.expression()?);
        } else if self.is_loose_hole(self.next - 1) {
            clause.values.push(column.clone());
        } else if self.peek().is("[") {
            return self.refuse(error(self, self.next, "an element of an array or a map cannot be assigned"));
        } else if self.ahead(1).is("=") && self.peek().is_any(&["+", "-", "*", "/", "||"]) {
            let (operator, column) = (self.peek().text, &column.code);
            let problem = error(self, self.next, &format!("Spark has no `{operator}=`"));
            return self.refuse(problem.fix(format!("{column} = {column} {operator} …")));
        } else {
            let problem = error(self, index, &format!("`{}` in UPDATE SET is not followed by `=`", column.code));
            let is_test = self.peek().is_any(&["<", ">", "<=", ">=", "<>", "!=", "<=>", "is", "in", "like", "between"]);
            let fix = || self.with_condition(start, clause, index);
            return self.refuse(if is_test { problem.fix(fix()).scope(Scope::EveryEngine) } else { problem });
        }
        clause.columns.push(column);
        Ok(())
    }

    /// Explains what follows a complete UPDATE SET.
    pub fn stray_in_set(&self, start: usize, clause: &Clause) -> Parsed<()> {
        let (index, found) = (self.next, self.quote(self.next));
        let error = |message: String| self.syntax_error(Fault::StrayInSet, index, message);
        if clause.is_star && self.peek().is(",") {
            return self.refuse(error("`*` cannot be mixed with assignments in UPDATE SET".into()));
        }
        if clause.is_star && self.peek().is("and") {
            let problem = error("a condition follows `UPDATE SET *`".into());
            return self.refuse(problem.fix(self.with_condition(start, clause, index + 1)));
        }
        if !clause.is_star && self.sees_unknown_operator() {
            return self.stop(Why::UnknownSyntax);
        }
        if !self.starts_operand(index) {
            return self.stop(Why::Expected("a comma or the next clause"));
        }
        let problem = error(format!("{found} starts a stray line in UPDATE SET, with no comma before it"));
        let end = self.name_end(index);
        let qualifier = |column: &Expr| column.column().filter(|it| it.len() > 1).and_then(<[_]>::first).cloned();
        let own = (end > index + 1).then(|| self.peek().name());
        let is_like_the_others = clause.columns.last().is_some_and(|last| qualifier(last) == own);
        let fix = match clause.values.last() {
            Some(value) if is_like_the_others && self.token(end).is("=") => {
                format!("… = {}, {} = …", value.code, self.code(index, end))
            }
            _ => self.with_condition(start, clause, index),
        };
        self.refuse(problem.fix(fix).scope(self.scope_of_stray(index)))
    }

    pub fn column(&mut self) -> Parsed<Expr> {
        let start = self.next;
        let mut parts = vec![self.name()?];
        while self.eat(".") {
            parts.push(self.name()?);
        }
        self.refuse_hyphen()?;
        let mut names: Vec<String> = parts.iter().map(|part| part.name()).collect();
        if names == ["identifier"] && self.peek().is("(") {
            self.balanced()?;
        } else if !parts.iter().any(|part| part.kind == Kind::Hole) {
            return Ok(self.node(start, Form::Column(std::mem::take(&mut names)), Vec::new()));
        }
        Ok(Expr::hole(without_variable_names(&names.join(".")), self.code_from(start)))
    }

    fn column_list(&mut self) -> Parsed<Vec<Expr>> {
        let open = self.next;
        self.expect("(")?;
        let mut columns = vec![self.column()?];
        while self.eat(",")
            || self.peek().kind == Kind::Hole
            || (self.is_loose_hole(self.next - 1) && self.peek().is_name())
        {
            columns.push(self.column()?);
        }
        if self.peek().is_name() && self.ahead(1).is_any(&[",", ")", "."]) {
            let message = format!("no comma comes before {} in the column list", self.quote(self.next));
            return self.refuse(self.syntax_error(Fault::InsertShape, self.next, message).scope(Scope::EveryEngine));
        }
        self.close(open)?;
        Ok(columns)
    }

    fn insert(&mut self, clause: &mut Clause) -> Parsed<()> {
        let error = |parser: &Self, message: &str| parser.syntax_error(Fault::InsertShape, parser.next, message);
        const SHAPE: &str = "INSERT (column, …) VALUES (value, …)";
        if self.star_action(clause)? {
            return Ok(());
        }
        if self.peek().is("row") {
            return self.foreign("INSERT ROW");
        }
        if self.peek().is("values") {
            return self.refuse(error(self, "INSERT has no column list").fix(SHAPE));
        }
        if self.peek().is("into") {
            return self.refuse(error(self, "INSERT in a MERGE does not name a table").fix(SHAPE));
        }
        let is_hole = |parser: &mut Self, list: &mut Vec<Expr>| {
            let is_hole = parser.eat_kind(Kind::Hole);
            list.extend(is_hole.then(|| Expr::hole("", parser.code_from(parser.next - 1))));
            is_hole
        };
        if !is_hole(self, &mut clause.columns) {
            clause.columns = self.column_list()?;
        } else if !self.peek().is("values") {
            return Ok(());
        }
        if self.peek().is("select") {
            return self.refuse(error(self, "INSERT in a MERGE takes VALUES, not a query").fix(SHAPE));
        }
        self.expect("values")?;
        if is_hole(self, &mut clause.values) {
            return Ok(());
        }
        let open = self.next;
        self.expect("(")?;
        clause.values = self.expressions()?;
        if self.peek().is("as") {
            return self.refuse(error(self, "a value in INSERT cannot have an alias"));
        }
        if self.sees_unknown_operator() {
            return self.stop(Why::UnknownSyntax);
        }
        if self.starts_operand(self.next) {
            let problem = error(self, &format!("no comma comes before {} in VALUES", self.quote(self.next)));
            return self.refuse(problem.scope(self.scope_of_stray(self.next)));
        }
        self.close(open)?;
        if self.sees(&[",", "("]) {
            return self.refuse(error(self, "INSERT in a MERGE takes one row of values"));
        }
        Ok(())
    }
}
