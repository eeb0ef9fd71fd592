//! Operands: names, literals, calls, CASE, brackets and subqueries.

use super::lexer::Kind;
use super::parser::{AN_OPERAND, Parsed, Parser, Stop, Why};
use super::query;
use crate::delta::flow::Session;
use crate::delta::merge::{Expr, Form};
use crate::delta::text::without_variable_names;

const TYPED_LITERALS: &[&str] = &["date", "time", "timestamp", "timestamp_ltz", "timestamp_ntz", "x"];
const NILADIC: &[&str] =
    &["current_date", "current_timestamp", "current_time", "current_user", "session_user", "default"];
const QUERY_TAILS: &[&str] = &["union", "except", "intersect", "minus", "order", "limit"];
/// Their first argument may be a unit, which is not a column.
const UNIT_FUNCTIONS: &[&str] =
    &["extract", "timestampadd", "timestampdiff", "dateadd", "date_add", "datediff", "date_diff", "timediff"];

impl Parser<'_> {
    pub fn primary(&mut self) -> Parsed<Expr> {
        let (start, token) = (self.next, self.peek());
        let form = match token.kind {
            Kind::Number => Form::Literal(self.take().name()),
            Kind::String => {
                let mut contents = String::new();
                while self.eat_kind(Kind::String) {
                    contents += self.previous().contents();
                }
                Form::Literal(format!("'{}'", without_variable_names(&contents)))
            }
            Kind::Symbol if token.is("(") => return self.bracketed(),
            Kind::Symbol if self.eat("?") => Form::Literal("?".into()),
            Kind::Symbol if self.eat("*") => self.star()?,
            Kind::Symbol if self.eat(":") => Form::Literal(format!(":{}", self.name()?.name())),
            _ if token.is_name() && !self.is_boundary(start) => return self.named(),
            _ => return self.stop(Why::Expected(AN_OPERAND)),
        };
        Ok(self.node(start, form, Vec::new()))
    }

    fn star(&mut self) -> Parsed<Form> {
        if self.eat("except") {
            self.balanced()?;
        }
        Ok(Form::Literal("*".into()))
    }

    fn named(&mut self) -> Parsed<Expr> {
        let (start, token, after) = (self.next, self.peek(), self.ahead(1));
        if after.is("->") {
            self.next += 2;
            return self.lambda(start, vec![token.name()]);
        }
        let opens_case = after.is("when") || after.is_any(&["-", "+"]) || self.starts_operand(start + 1);
        if token.is("case") && opens_case && !(self.is_clause(start + 1) && self.is_real_clause(start + 1)) {
            return self.case();
        }
        if token.is("interval") && self.interval()? {
            let label = (start..self.next).map(|index| self.token(index).name().trim_end_matches('s').to_owned());
            return Ok(self.node(start, Form::Literal(without_variable_names(&label.collect::<String>())), Vec::new()));
        }
        if token.is_any(TYPED_LITERALS) && (after.kind == Kind::String || (after.is(":") && after.start > token.end()))
        {
            self.next += 1;
            let literal = if self.eat_kind(Kind::String) { self.words_from(start + 1) } else { self.primary()? };
            return Ok(self.node(start, Form::Other(token.name()), vec![literal]));
        }
        self.next = self.name_end(start);
        let tokens = || (start..self.next).step_by(2).map(|index| self.token(index));
        let has_hole = tokens().any(|token| token.kind == Kind::Hole);
        let parts: Vec<String> = tokens().map(|token| token.name()).collect();
        let is_bare = parts.len() == 1 && token.kind == Kind::Word;
        let form = if self.peek().is("(") {
            return self.call(start, parts.join("."));
        } else if self.eat_all(&[".", "*"]) {
            self.star()?
        } else if has_hole {
            Form::Hole(without_variable_names(&parts.join(".")))
        } else if is_bare && token.is("null") {
            Form::Null
        } else if is_bare && token.is_any(&["true", "false"]) {
            Form::Literal(token.name())
        } else if is_bare && token.is_any(NILADIC) {
            Form::Call { name: token.name(), is_window: false }
        } else {
            Form::Column(parts)
        };
        Ok(self.node(start, form, Vec::new()))
    }

    fn lambda(&mut self, start: usize, variables: Vec<String>) -> Parsed<Expr> {
        let body = self.expression()?;
        Ok(self.node(start, Form::Lambda(variables), vec![body]))
    }

    /// `CASE WHEN matched THEN 1 END` tests a column; a clause of the MERGE goes on to an action.
    pub fn is_real_clause(&self, index: usize) -> bool {
        const LOOKAHEAD: usize = 400;
        let then = (index..self.tokens.len()).take(LOOKAHEAD).find(|&index| self.token(index).is("then"));
        then.is_none_or(|then| self.is_boundary(then))
    }

    fn case(&mut self) -> Parsed<Expr> {
        let start = self.next;
        self.next += 1;
        let mut parts = Vec::new();
        if !self.peek().is("when") || self.ahead(1).is("when") && self.starts_operand(self.next + 2) {
            parts.push(self.expression()?);
            // Spark reads the second word of `CASE CASE WHEN .. END` as a column.
            if self.token(start + 1).is("case")
                && self.token(start + 2).is("when")
                && (!self.peek().is("when") || self.is_clause(self.next))
            {
                return Ok(self.node(start, Form::Other("case".into()), parts));
            }
        }
        let subjects = parts.len();
        while !(self.is_clause(self.next) && self.is_real_clause(self.next)) && self.eat("when") {
            parts.push(self.expression()?);
            self.expect("then")?;
            parts.push(self.expression()?);
        }
        if parts.len() == subjects && !parts.iter().any(Expr::has_hole) {
            // `case (x)` and `case - 1` use the word as a name.
            if self.token(start + 1).is_any(&["(", "-", "+", ":"]) {
                return Ok(self.node(start, Form::Other("case".into()), parts));
            }
            return self.stop(Why::Expected("when"));
        }
        if self.eat("else") {
            parts.push(self.expression()?);
        }
        if self.eat("end") {
            Ok(self.node(start, Form::Other(format!("case {subjects}")), parts))
        } else if self.is_boundary(self.next) || self.peek().is_any(&[",", ")"]) {
            self.stop(Why::Unclosed(start))
        } else {
            self.stop(Why::Expected("WHEN, ELSE or END"))
        }
    }

    /// Whether a bracketed query starts here.
    pub fn sees_query(&self) -> bool {
        let has_body = self.starts_operand(self.next + 2) || self.ahead(2).is_any(&["*", "-", "+"]);
        let is_select = self.ahead(1).is("select") && !self.ahead(2).is_any(&[")", ".", ",", "="]);
        self.peek().is("(") && (is_select || (self.ahead(1).is_any(&["with", "values", "from", "table"]) && has_body))
    }

    fn subquery(&mut self) -> Parsed<Expr> {
        let start = self.next;
        let meaning =
            query::with_ctes(self.balanced()?, &mut Session::default(), 0, |it, all| query::scan(it, all)).meaning;
        Ok(self.node(start, Form::Subquery(meaning), Vec::new()))
    }

    fn bracketed(&mut self) -> Parsed<Expr> {
        let start = self.next;
        if self.sees_query() {
            return self.subquery();
        }
        self.next += 1;
        let (mut parts, mut alias) = (Vec::new(), None);
        while parts.is_empty() || self.eat(",") {
            parts.push(self.expression()?);
            if self.peek().is_any(QUERY_TAILS) && matches!(parts.as_slice(), [Expr { form: Form::Subquery(_), .. }]) {
                self.next = start;
                return self.subquery();
            }
            let before = self.next;
            alias = if self.field_alias() { Some(before) } else { alias };
        }
        if let (Some(index), 1) = (alias, parts.len()) {
            return Err(Stop { index, why: Why::Expected(")") });
        }
        self.close(start)?;
        if parts.len() > 1
            && alias.is_none()
            && parts.iter().all(|part| part.column().is_some_and(|it| it.len() == 1))
            && self.eat("->")
        {
            return self.lambda(start, parts.iter().filter_map(Expr::column).flatten().cloned().collect());
        }
        Ok(self.node(start, if parts.len() == 1 { Form::Brackets } else { Form::Other("row".into()) }, parts))
    }

    /// The name that a field of a row or a struct may be given.
    fn field_alias(&mut self) -> bool {
        let name = usize::from(self.peek().is("as") && self.ahead(1).is_name());
        let is_alias = self.ahead(name).is_name() && self.ahead(name + 1).is_any(&[",", ")"]);
        self.next += if is_alias { name + 1 } else { 0 };
        is_alias
    }

    fn call(&mut self, start: usize, name: String) -> Parsed<Expr> {
        if self.sees_query() && (name == "exists" || matches!(name.as_str(), "any" | "some" | "all" | "array")) {
            let parts = vec![self.subquery()?];
            return Ok(self.node(start, Form::Other(name), parts));
        }
        let open = self.next;
        self.next += 1;
        let mut parts = if self.peek().is(")") { Vec::new() } else { self.arguments(&name)? };
        self.close(open)?;
        if let Some(first) = parts.first_mut().filter(|_| UNIT_FUNCTIONS.contains(&name.as_str()))
            && self.is_unit(open + 1)
        {
            first.form = Form::Literal(first.code.as_str().to_lowercase());
        }
        let tail = self.next;
        if self.eat_all(&["within", "group"]) {
            self.balanced()?;
        }
        if self.sees(&["filter", "(", "where"]) {
            self.next += 1;
            self.balanced()?;
        }
        let _ = self.eat_all(&["ignore", "nulls"]) || self.eat_all(&["respect", "nulls"]);
        let is_window = self.eat("over");
        if is_window && self.peek().is("(") {
            self.balanced()?;
        } else if is_window {
            self.name()?;
        }
        if self.next > tail {
            parts.push(self.words_from(tail));
        }
        Ok(self.node(start, Form::Call { name, is_window }, parts))
    }

    fn words_from(&self, start: usize) -> Expr {
        self.node(start, Form::Literal((start..self.next).map(|index| self.token(index).name()).collect()), Vec::new())
    }

    fn arguments(&mut self, function: &str) -> Parsed<Vec<Expr>> {
        let separators: &[&str] = match function {
            "extract" | "trim" => &["from"],
            "substr" | "substring" => &["from", "for"],
            "overlay" => &["placing", "from", "for"],
            "position" => &["in"],
            _ => &[],
        };
        let mut parts = Vec::new();
        let prefixes: &[&str] =
            if function == "trim" { &["both", "leading", "trailing"] } else { &["distinct", "all"] };
        let start = self.next;
        if (self.starts_operand(start + 1) || self.ahead(1).is_any(&["from", "*"])) && self.eat_any(prefixes) {
            parts.push(self.words_from(start));
        }
        if function == "trim" && !self.ahead(1).is_any(&[")", ",", "."]) {
            self.eat("from");
        }
        loop {
            if self.peek().is_name() && self.ahead(1).is("=>") {
                self.next += 2;
            }
            parts.push(if function == "position" { self.value()? } else { self.expression()? });
            let tail = self.next;
            if matches!(function, "cast" | "try_cast") && self.eat("as") {
                self.data_type()?;
                parts.push(self.words_from(tail));
                return Ok(parts);
            }
            if (function == "struct" && self.field_alias()) || self.eat_all(&["ignore", "nulls"]) {
                parts.push(self.words_from(tail));
            }
            if !(self.eat(",") || self.eat_any(separators)) {
                return if self.sees_unknown_operator() { self.stop(Why::UnknownSyntax) } else { Ok(parts) };
            }
        }
    }
}
