//! A whole MERGE statement: its header, ON, and each WHEN clause up to THEN.

use super::lexer::Kind;
use super::parser::{Parsed, Parser, Stop, Why};
use crate::delta::flow::Session;
use crate::delta::merge::{Clause, Expr, Family, Form, Merge, Verb};
use crate::delta::problem::{Fault, Problem, Scope};

const VERBS: &[&str] = &["update", "insert", "delete"];
/// Clauses of other engines' MERGE.
const FOREIGN_TAILS: &[&str] = &["where", "output", "returning", "option", "log", "limit"];

/// The statement is nested more deeply than the limit.
pub struct TooDeep;

impl Parser<'_> {
    /// After a fault it goes on at the next clause, so that one fault does not hide another.
    pub fn merge(&mut self, session: &mut Session) -> Result<Merge, TooDeep> {
        let mut merge = Merge { code: self.code(0, 1), ..Merge::default() };
        if let Some(problem) = self.unclosed_token() {
            merge.problems.push(problem);
            merge.is_partial = true;
            return Ok(merge);
        }
        match self.header(&mut merge, session) {
            Err(stop) => self.recover(&mut merge, stop, Fault::Header, "the header")?,
            Ok(()) => match self.condition("ON", |parser| parser.is_done() || parser.peek().is("when")) {
                Ok(on) => merge.on = Some(on),
                Err(stop) => self.recover(&mut merge, stop, Fault::BrokenCondition, "ON")?,
            },
        }
        while !self.is_done() {
            if self.eat_kind(Kind::Hole) {
                merge.is_partial = true;
            } else {
                self.clause(&mut merge)?;
            }
        }
        let ends_in_hole =
            |expr: &Expr| matches!(expr.form, Form::Hole(_)) || expr.parts.last().is_some_and(Expr::has_hole);
        merge.is_partial |= merge.on.as_ref().is_some_and(|on| merge.clauses.is_empty() && ends_in_hole(on));
        merge.is_partial |= (1..self.tokens.len()).any(|index| self.is_clause(index) && self.is_loose_hole(index - 1));
        merge.is_partial |= self.is_loose_hole(self.tokens.len().wrapping_sub(1));
        Ok(merge)
    }

    pub fn unclosed_token(&self) -> Option<Problem> {
        let last = self.tokens.last().filter(|token| token.kind == Kind::Unclosed)?;
        let (what, class) = match last.text.as_bytes() {
            [b'/', ..] => ("comment", "UNCLOSED_BRACKETED_COMMENT"),
            [b'`', ..] => ("quoted name", "PARSE_SYNTAX_ERROR"),
            _ => ("string", "PARSE_SYNTAX_ERROR"),
        };
        let problem = self.problem(Fault::Lexical, self.tokens.len() - 1, format!("a {what} is never closed"));
        Some(problem.answer(format!("Spark answers {class}.")))
    }

    fn recover(&mut self, merge: &mut Merge, stop: Stop, fault: Fault, place: &str) -> Result<(), TooDeep> {
        if matches!(stop.why, Why::TooDeep) {
            return Err(TooDeep);
        }
        self.next = stop.index;
        self.depth = 0;
        merge.problems.push(self.explain(stop, fault, place));
        merge.is_partial = true;
        while !(self.is_done() || (self.is_clause(self.next) && self.is_real_clause(self.next))) {
            self.next += 1;
        }
        Ok(())
    }

    /// A condition, up to where `ends` holds.
    pub fn condition(&mut self, place: &str, ends: fn(&Self) -> bool) -> Parsed<Expr> {
        let start = self.next;
        let condition = self.expression()?;
        if ends(self) {
            return Ok(condition);
        }
        let (index, found) = (self.next, self.quote(self.next));
        let error = |message: String| self.syntax_error(Fault::BrokenCondition, index, message);
        let end = (index..).find(|&it| self.is_boundary(it) || self.token(it).is_any(VERBS)).unwrap_or(index);
        let joined = |from: usize| format!("{:#} AND {:#}", self.code(start, index), self.code(from, end));
        let is_doubled = |word| self.previous().is(word) && !self.token(index.wrapping_sub(2)).is(".");
        self.refuse(if is_doubled("and") || is_doubled("or") {
            let message = format!("in {place}, {} has no condition before it", self.quote(index - 1));
            let parts = [self.code(start, index - 1), self.code(index, end)].map(|it| it.to_string());
            let problem = self.syntax_error(Fault::BrokenCondition, index - 1, message);
            problem.fix(parts.join(" ").trim()).scope(Scope::EveryEngine)
        } else if self.peek().is("where") {
            let message = format!("Spark's MERGE has no WHERE after {place}");
            self.syntax_error(Fault::ForeignTail, index, message).fix(joined(index + 1))
        } else if self.peek().is(",") {
            error(format!("a comma joins two conditions in {place}")).fix(joined(index + 1)).scope(Scope::EveryEngine)
        } else if self.sees_unknown_operator() {
            return self.stop(Why::UnknownSyntax);
        } else if self.starts_operand(index) {
            let problem = error(format!("in {place}, no AND or OR comes before {found}")).fix(joined(index));
            problem.scope(self.scope_of_stray(index))
        } else if self.peek().is_any(VERBS) && place != "ON" {
            let fix = format!("{} THEN {}", self.code(start, index), self.peek().text);
            error(format!("`THEN` is missing before {found}")).fix(fix).scope(Scope::EveryEngine)
        } else {
            return self.stop(Why::Expected(if place == "ON" {
                "AND, OR or a WHEN clause"
            } else {
                "AND, OR or THEN"
            }));
        })
    }

    /// Another engine may have operators that are words, but none starts like `s.qty` or `qty =`.
    pub fn scope_of_stray(&self, index: usize) -> Scope {
        let is_column = self.token(index).is_name() && self.token(index + 1).is_any(&[".", "=", "<>", "!=", "<", ">"]);
        let is_plain = !self.token(index.wrapping_sub(1)).is_any(&["prior", "binary"]);
        if is_column && is_plain { Scope::EveryEngine } else { Scope::Spark }
    }

    fn clause(&mut self, merge: &mut Merge) -> Result<(), TooDeep> {
        let start = self.next;
        let family = match self.family() {
            Ok(family) => family,
            Err(stop) => {
                let stop = Stop { index: stop.index.max(start + 1), ..stop };
                return self.recover(merge, stop, Fault::Header, "a WHEN clause");
            }
        };
        let mut clause = Clause::new(family, self.code_from(start));
        let outcome = match self.clause_condition(start, &mut clause, merge) {
            Err(stop) => Err((stop, Fault::BrokenCondition, "the WHEN condition")),
            Ok(()) => self.action(start, &mut clause).and_then(|()| self.clause_end(start, &clause)).map_err(|stop| {
                match clause.verb {
                    Verb::Update => (stop, Fault::StrayInSet, "UPDATE SET"),
                    Verb::Insert => (stop, Fault::InsertShape, "INSERT"),
                    Verb::Delete | Verb::Unknown => (stop, Fault::ActionForClause, "the clause"),
                }
            }),
        };
        if let Err((stop, fault, place)) = outcome {
            if fault == Fault::BrokenCondition {
                clause.condition = Some(Expr::hole("", clause.code.clone()));
            }
            (clause.columns, clause.values) = (Vec::new(), Vec::new());
            self.recover(merge, stop, fault, place)?;
        }
        clause.code = self.code_from(start);
        merge.clauses.push(clause);
        Ok(())
    }

    fn family(&mut self) -> Parsed<Family> {
        self.expect("when")?;
        let is_negated = self.eat_any(&["not", "!"]);
        self.expect("matched")?;
        if !is_negated {
            return Ok(Family::Matched);
        }
        if !self.eat("by") || self.eat("target") {
            return Ok(Family::NotMatched);
        }
        if self.eat("source") { Ok(Family::BySource) } else { self.stop(Why::Expected("SOURCE or TARGET")) }
    }

    /// Reads up to and including `THEN`.
    fn clause_condition(&mut self, start: usize, clause: &mut Clause, merge: &mut Merge) -> Parsed<()> {
        let index = self.next;
        if self.eat("then") {
            return Ok(());
        }
        if !self.eat("and") && self.peek().kind != Kind::Hole {
            let (head, found) = (self.code_from(start), self.quote(index));
            if self.peek().is_any(VERBS) || self.is_boundary(index) {
                let problem =
                    self.syntax_error(Fault::BrokenCondition, index, format!("`THEN` is missing after `{head}`"));
                return self.refuse(problem.fix(format!("{head} THEN {}", self.peek().text)).scope(Scope::EveryEngine));
            }
            if self.peek().is("by") {
                let message = format!("`BY` can only follow `WHEN NOT MATCHED`, not `{head}`");
                return self.refuse(self.syntax_error(Fault::ActionForClause, index, message));
            }
            let message = format!("`{head}` is followed by {found}, not by AND or THEN");
            let problem = self.syntax_error(Fault::MissingAnd, index, message).scope(Scope::EveryEngine);
            self.eat_any(&["where", "if", "or", "on", "when", ","]);
            let Ok(condition) = self.condition("the WHEN condition", |parser| parser.peek().is("then")) else {
                self.next = index;
                return self.refuse(problem);
            };
            merge.problems.push(problem.fix(format!("{head} AND {:#} THEN", condition.code)));
            clause.condition = Some(condition);
        } else {
            clause.condition = Some(self.condition("the WHEN condition", |parser| parser.peek().is("then"))?);
        }
        self.expect("then")
    }

    fn clause_end(&mut self, start: usize, clause: &Clause) -> Parsed<()> {
        let (index, found) = (self.next, self.quote(self.next));
        if self.is_done() || self.peek().is("when") || self.peek().kind == Kind::Hole {
            return Ok(());
        }
        if self.peek().is_any(FOREIGN_TAILS) && !self.ahead(1).is_any(&["=", ".", "("]) || self.peek().is("where") {
            let message = format!("Spark's MERGE has no {} after an action", self.peek().text.to_uppercase());
            let problem = self.syntax_error(Fault::ForeignTail, index, message);
            let skip = usize::from(self.peek().is("where"));
            return self.refuse(if skip == 1 {
                problem.fix(self.with_condition(start, clause, index + 1))
            } else {
                problem
            });
        }
        if clause.verb == Verb::Update {
            return self.stray_in_set(start, clause);
        }
        let fault = if clause.verb == Verb::Insert { Fault::InsertShape } else { Fault::ActionForClause };
        self.refuse(self.syntax_error(fault, index, format!("{found} follows a complete action")))
    }

    /// The start of the clause, with the code from `from` to the end of its item as one more condition.
    pub fn with_condition(&self, start: usize, clause: &Clause, from: usize) -> String {
        let mut rest = Self { next: from, depth: 0, ..*self };
        let added = rest.expression().map_or_else(|_| self.code(from, from + 1), |condition| condition.code);
        let head = clause.family.keywords();
        let verb =
            (start..from).find(|&index| self.token(index).is_any(VERBS)).map_or("", |index| self.token(index).text);
        let bracket = |condition: &Expr| match condition.form {
            Form::Or => format!("({}) AND ", condition.code),
            _ => format!("{} AND ", condition.code),
        };
        let before = clause.condition.as_ref().map(bracket).unwrap_or_default();
        format!("{head} AND {before}{added:#} THEN {verb} …")
    }
}
