//! Conditions and values: operators and predicates.

use super::lexer::Kind;
use super::parser::{AN_OPERAND, Parsed, Parser, Why};
use crate::delta::merge::{Expr, Form};

const COMPARISONS: &[(&str, &str)] = &[
    ("=", "="),
    ("==", "="),
    ("<=>", "<=>"),
    ("<>", "<>"),
    ("!=", "<>"),
    ("<", "<"),
    ("<=", "<="),
    ("!>", "<="),
    (">", ">"),
    (">=", ">="),
    ("!<", ">="),
];
const ARITHMETIC: &[&str] = &["+", "-", "*", "/", "%", "div", "||", "&", "|", "^", "<<"];
const PREDICATES: &[&str] = &["between", "in", "like", "ilike", "rlike", "regexp"];
const NEARBY: usize = 300;
const NOT: &[&str] = &["not", "!"];
/// Words that end or continue an expression, and so do not start the next one.
const STRUCTURE: &[&str] = &[
    "and", "or", "then", "when", "else", "end", "is", "in", "between", "like", "ilike", "rlike", "div", "as", "from",
    "where", "values", "update", "insert", "delete", "set", "on", "using", "matched", "merge", "into", "by",
];

const NEVER_OPERATORS: &[&str] =
    &["not", "case", "null", "true", "false", "date", "timestamp", "interval", "if", "unless", "both", "to", "select"];

impl Parser<'_> {
    pub fn expression(&mut self) -> Parsed<Expr> {
        let depth = self.depth;
        self.descend()?;
        let parsed = self.joined("or", Form::Or, |parser| parser.joined("and", Form::And, Self::with_holes));
        self.depth = depth;
        parsed
    }

    /// Absent unless the tokens are one expression and nothing more.
    pub fn whole_expression(mut self) -> Option<Expr> {
        self.expression().ok().filter(|_| self.is_done())
    }

    /// A hole that stands for the tokens, if they are not an expression.
    pub fn expression_or_hole(self) -> Expr {
        let code = self.code(0, self.tokens.len());
        self.whole_expression().unwrap_or_else(|| Expr::hole(super::fragment(code.as_str()).meaning.to_string(), code))
    }

    pub fn expressions(&mut self) -> Parsed<Vec<Expr>> {
        let mut all = vec![self.expression()?];
        while self.eat(",") {
            all.push(self.expression()?);
        }
        Ok(all)
    }

    pub fn starts_operand(&self, index: usize) -> bool {
        let token = self.token(index);
        match token.kind {
            Kind::Word => !token.is_any(STRUCTURE) || self.token(index + 1).is("."),
            Kind::Quoted | Kind::String | Kind::Number | Kind::Hole => true,
            _ => token.is_any(&["(", "?", ":", "!", "~"]),
        }
    }

    /// Whether the word here may be an operator that some Spark platform has and this parser does not, as in
    /// `a SIMILAR TO b`. A name that the statement also uses elsewhere is an operand that lost its operator.
    pub fn sees_unknown_operator(&self) -> bool {
        let word = self.peek();
        let is_slip = |keyword: &&str| strsim::osa_distance(&word.name(), keyword) <= 1;
        let nearby = || self.tokens.iter().skip(self.next.saturating_sub(NEARBY)).take(2 * NEARBY);
        let uses = || nearby().filter(|token| token.is(word.text)).take(2).count();
        word.kind == Kind::Word
            && self.starts_operand(self.next)
            && self.starts_operand(self.next + 1)
            && !self.ahead(1).is_any(&["(", ":", "not", "collate"])
            && !self.ahead(2).is("=")
            && !word.is_any(NEVER_OPERATORS)
            && !self.is_unit(self.next)
            && !self.previous().is_any(STRUCTURE)
            && !["and", "or", "then", "when"].iter().any(is_slip)
            && uses() == 1
    }

    fn joined(&mut self, word: &str, form: Form, operand: fn(&mut Self) -> Parsed<Expr>) -> Parsed<Expr> {
        let start = self.next;
        let first = operand(self)?;
        if !self.peek().is(word) {
            return Ok(first);
        }
        let mut parts = vec![first];
        while self.eat(word) {
            parts.push(operand(self)?);
        }
        Ok(self.node(start, form, parts))
    }

    /// A hole beside an operand may hold the operator between them.
    fn with_holes(&mut self) -> Parsed<Expr> {
        let start = self.next;
        let mut parts = vec![self.negation()?];
        while self.peek().kind == Kind::Hole || (self.is_loose_hole(self.next - 1) && self.starts_operand(self.next)) {
            if self.peek().kind == Kind::Hole && self.ahead(1).is(".") && !self.is_loose_hole(self.next - 1) {
                break;
            }
            parts.push(self.negation()?);
        }
        match parts.len() {
            1 => parts.pop().map_or_else(|| self.stop(Why::Expected(AN_OPERAND)), Ok),
            _ => Ok(self.node(start, Form::Hole(String::new()), parts)),
        }
    }

    fn negation(&mut self) -> Parsed<Expr> {
        let start = self.next;
        let has_operand = self.starts_operand(start + 1) || self.ahead(1).is_any(&["-", "+"]);
        let is_name = self.ahead(1).kind == Kind::Word
            && !self.is_boundary(start + 1)
            && (self.is_boundary(start + 2) || self.ahead(2).is_any(&["=", ")", ",", "then"]));
        if !(self.peek().is("!") || (self.peek().is("not") && (has_operand || is_name))) {
            return self.predicate();
        }
        self.next += 1;
        self.descend()?;
        let operand = self.negation()?;
        self.depth -= 1;
        Ok(self.node(start, Form::Other("not".into()), vec![operand]))
    }

    fn predicate(&mut self) -> Parsed<Expr> {
        let start = self.next;
        let first = self.value()?;
        if self.eat("is") {
            return self.is_test(start, first);
        }
        let is_negated = self.peek().is_any(NOT) && self.ahead(1).is_any(PREDICATES);
        self.next += usize::from(is_negated);
        if !self.peek().is_any(PREDICATES) || (!is_negated && self.ahead(1).is_any(&[")", ","])) {
            return Ok(first);
        }
        let (mut label, mut parts) = (self.take().name(), vec![first]);
        let open = self.next;
        if label == "between" {
            parts.push(self.value()?);
            self.expect("and")?;
            parts.push(self.value()?);
        } else if label == "in" && (self.sees_query() || self.peek().kind == Kind::Hole || self.sees(&[":"])) {
            parts.push(self.primary()?);
        } else if label == "in" {
            self.expect("(")?;
            parts.extend(self.expressions()?);
            self.close(open)?;
        } else if label.ends_with("like") && self.peek().is_any(&["any", "some", "all"]) && self.ahead(1).is("(") {
            label += &self.take().name();
            self.next += 1;
            parts.extend(self.expressions()?);
            self.close(open + 1)?;
        } else {
            parts.push(self.value()?);
            if self.eat("escape") {
                parts.push(self.primary()?);
            }
        }
        let form = if is_negated && label == "in" { Form::NotIn } else { Form::Other(format!("{is_negated} {label}")) };
        Ok(self.node(start, form, parts))
    }

    fn is_test(&mut self, start: usize, first: Expr) -> Parsed<Expr> {
        let is_negated = self.eat_any(NOT);
        if self.eat_all(&["distinct", "from"]) {
            let parts = vec![first, self.value()?];
            return Ok(self.node(start, Form::Compare(if is_negated { "<=>" } else { "is distinct from" }), parts));
        }
        if !(self.eat_any(&["null", "true", "false", "unknown"]) || self.eat_kind(Kind::Hole)) {
            return self.stop(Why::Expected("NULL, TRUE, FALSE or DISTINCT FROM"));
        }
        Ok(self.node(start, Form::Other(format!("{is_negated} is {}", self.previous().name())), vec![first]))
    }

    /// An expression with no AND, OR or predicate at its top.
    pub fn value(&mut self) -> Parsed<Expr> {
        let (start, depth) = (self.next, self.depth);
        let mut left = self.arithmetic()?;
        while let Some(&(_, operator)) = COMPARISONS.iter().find(|(spelling, _)| self.peek().text == *spelling) {
            self.next += 1;
            self.descend()?;
            let right = self.arithmetic()?;
            left = self.node(start, Form::Compare(operator), vec![left, right]);
        }
        self.depth = depth;
        Ok(left)
    }

    /// One flat node, since no rule depends on precedence here. Brackets keep their own node.
    fn arithmetic(&mut self) -> Parsed<Expr> {
        let start = self.next;
        let (mut operators, mut parts) = (String::new(), Vec::new());
        loop {
            while self.eat_any(&["-", "+", "~"]) {
                operators += self.previous().text;
            }
            let operand = self.postfixed()?;
            let before = self.next;
            if !(self.eat_any(ARITHMETIC) || self.eat_right_shift()) {
                if operators.is_empty() {
                    return Ok(operand);
                }
                parts.push(operand);
                return Ok(self.node(start, Form::Other(operators), parts));
            }
            operators += if matches!(operand.form, Form::Brackets) { "()" } else { "_" };
            operators += &self.code_from(before).as_str().to_lowercase();
            parts.push(operand);
        }
    }

    fn eat_right_shift(&mut self) -> bool {
        let touches = |step: usize| self.ahead(step).is(">") && self.ahead(step).start == self.peek().start + step;
        let length = (0..3).take_while(|&step| touches(step)).count();
        self.next += if length > 1 { length } else { 0 };
        length > 1
    }

    /// An operand with its fields, subscripts, casts and JSON paths.
    fn postfixed(&mut self) -> Parsed<Expr> {
        let start = self.next;
        let mut parts = vec![self.primary()?];
        let mut label = String::new();
        loop {
            let from = self.next;
            if self.eat("[") {
                parts.push(self.expression()?);
                self.close(from)?;
                label += "[]";
                continue;
            } else if self.eat_any(&["::", "?::"]) {
                self.data_type()?;
            } else if self.eat_any(&[".", "collate"]) {
                self.name()?;
            } else if self.eat(":") {
                if !self.peek().is("[") {
                    self.name()?;
                }
            } else {
                break;
            }
            label.extend((from..self.next).map(|index| self.token(index).name()));
        }
        match parts.pop() {
            Some(only) if label.is_empty() => Ok(only),
            last => Ok(self.node(start, Form::Other(label), parts.into_iter().chain(last).collect())),
        }
    }
}
