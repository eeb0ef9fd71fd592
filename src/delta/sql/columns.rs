//! The shape of a query: its columns, and what each of them and its rows depend on.

use super::functions::{AGGREGATES, GENERATORS};
use super::lexer::{Kind, Token, closing, find, reads, token_at};
use super::query::nested_flow;
use super::scope::Scope;
use super::select::{Keyword, Select, Tokens, after, aliased, between, split, terms};
use crate::delta::flow::{Session, digest};
use crate::delta::shape::{Derivation, MAX_COLUMNS, Part, Rest, Shape};

/// Absent for a query that cannot be followed. `tokens` come after any WITH list.
pub fn shape(tokens: Tokens<'_>, session: &mut Session, depth: usize) -> Option<Shape> {
    let mut terms = terms(tokens).into_iter();
    let mut all = term(terms.next()?.1, session, depth)?;
    for (operator, tokens) in terms {
        all = combined(&all, operator, &term(tokens, session, depth)?);
        if all.is_too_wide() {
            return None;
        }
    }
    Some(all)
}

fn term(tokens: Tokens<'_>, session: &mut Session, depth: usize) -> Option<Shape> {
    if reads(tokens, 0, &["("]) && closing(tokens, 0)? + 1 == tokens.len() {
        return nested_flow(between(tokens, 1, tokens.len() - 1), session, depth + 1).shape.as_deref().cloned();
    }
    let select = Select::parse(tokens)?;
    let mut scope = Scope::new(session, depth);
    match select.clause(Keyword::From) {
        Some(from) => scope.read_from(from)?,
        None => scope.outputs.rows = Derivation::of("one row", []),
    }
    if let Some(filter) = select.clause(Keyword::Where) {
        let filter = scope.condition(filter);
        scope.outputs.restrict("where", filter);
    }
    let windows = select.clause(Keyword::Window).map(|windows| scope.derive(windows));
    let items = split(select.list, ",");
    if items.len() > MAX_COLUMNS {
        return None;
    }
    let mut derived = Vec::new();
    for item in &items {
        derived.push(scope.read_item(item, windows.as_ref())?);
    }
    if let Some(keys) = select.clause(Keyword::GroupBy) {
        scope.group(keys, &items, &derived);
    }
    scope.filter_outputs(&select);
    Some(scope.outputs)
}

fn combined(left: &Shape, operator: Tokens<'_>, right: &Shape) -> Shape {
    let is_aligned = right.rest.is_empty() && right.columns.len() == left.columns.len();
    let names =
        left.names().filter(|_| is_aligned).map(|names| names.iter().map(|it| it.to_string()).collect::<Vec<_>>());
    let renamed = names.map(|names| right.renamed(&names));
    let mut all = Shape::among(&[left, renamed.as_ref().unwrap_or(right)]);
    // The first term names the columns.
    all.is_approximate = left.is_approximate || !is_aligned;
    let label: String = operator.iter().filter(|token| !token.is("distinct")).map(Token::name).collect();
    all.rows = Derivation::of(&label, [left.rows.clone(), right.rows.clone()]);
    all.unjoined = Some(digest(&label, [left.unjoined_rows(), right.unjoined_rows()]));
    if label != "unionall" {
        all.restrict("distinct", all.whole(&Part::EveryColumn));
    }
    all
}

impl Scope<'_> {
    /// Adds one item of the select list to the outputs, and gives what it is made of.
    fn read_item(&mut self, item: Tokens<'_>, windows: Option<&Derivation>) -> Option<Derivation> {
        if let Some(star) =
            (0..6).step_by(2).find(|&at| reads(item, at, &["*"]) && (at == 0 || token_at(item, at - 1).is(".")))
        {
            return self.read_star(item, star).filter(|_| !self.outputs.is_too_wide());
        }
        let (expression, alias) = aliased(item);
        let mut derivation = self.derive(expression);
        if let Some(windows) = windows.filter(|_| find(expression, &["over"]).is_some()) {
            derivation = Derivation::of("", [derivation, windows.clone()]);
        }
        if calls_any(expression, GENERATORS) {
            self.outputs.restrict("generate", derivation.clone());
            self.outputs.key = None;
        }
        self.outputs.is_approximate |= item.iter().any(|token| token.kind == Kind::Hole);
        match alias.or_else(|| own_name(expression)).filter(|name| !name.is_unknown_name()) {
            Some(name) => self.outputs.columns.push((name.name().into(), derivation.clone())),
            None if item.is_empty() => self.outputs.is_approximate = true,
            None => {
                let any = self.inputs.iter().map(|input| input.shape.whole(&Part::Unknown));
                let may_be_list = expression.iter().all(|token| token.kind == Kind::Hole);
                let parts = [derivation.clone()].into_iter().chain(any.filter(|_| may_be_list));
                self.outputs.rest.push(Rest::unknown(Derivation::of("", parts)));
            }
        }
        Some(derivation)
    }

    fn read_star(&mut self, item: Tokens<'_>, star: usize) -> Option<Derivation> {
        let mut chosen = Shape::default();
        let inputs = match star {
            0 => self.inputs.iter().collect(),
            _ => self.input_named(&token_at(item, star - 2)).into_iter().collect::<Vec<_>>(),
        };
        for input in &inputs {
            chosen.columns.extend(input.shape.columns.iter().cloned());
            chosen.rest.extend(input.shape.rest.iter().cloned());
            chosen.is_approximate |= input.shape.is_approximate;
        }
        let tail = after(item, star + 1);
        let has_exceptions = reads(tail, 0, &["except", "("]) && tail.iter().all(|token| token.kind != Kind::Hole);
        if inputs.is_empty() || !(tail.is_empty() || has_exceptions) {
            // The fields of a struct, or a list that is only known at run time.
            let listed = Derivation::of("", [chosen.whole(&Part::Unknown), self.derive(item)]);
            chosen = Shape { rest: vec![Rest::unknown(listed)], ..Shape::default() };
        } else if has_exceptions {
            let excepted = split(between(tail, 2, closing(tail, 1)?), ",");
            let is_column = |name: &&Tokens<'_>| name.len() == 1 || self.input_named(&token_at(name, 0)).is_some();
            for name in excepted.iter().filter(is_column).filter_map(|name| name.last()) {
                chosen.remove(&name.name());
            }
        }
        let whole = chosen.whole(&Part::EveryColumn);
        self.outputs.is_approximate |= chosen.is_approximate;
        self.outputs.columns.extend(chosen.columns);
        self.outputs.rest.extend(chosen.rest);
        Some(whole)
    }

    fn group(&mut self, keys: Tokens<'_>, items: &[Tokens<'_>], derived: &[Derivation]) {
        let mut grouped = Vec::new();
        for key in split(keys, ",") {
            match key {
                [word] if word.is("all") => {
                    let plain = items.iter().zip(derived).filter(|(item, _)| !calls_any(item, AGGREGATES));
                    grouped.extend(plain.map(|(_, derivation)| derivation.clone()).filter(|it| !it.uses.is_empty()));
                }
                [number] if number.kind == Kind::Number => {
                    let position = number.text.parse::<usize>().unwrap_or(0);
                    grouped.extend(derived.get(position.wrapping_sub(1)).cloned());
                }
                _ => grouped.push(self.derive(key)),
            }
        }
        self.outputs.key = Some(grouped.iter().map(|key| key.meaning).collect());
        self.outputs.restrict("group", Derivation::among(grouped).unwrap_or_default());
    }

    /// The clauses that act once the select list is worked out.
    fn filter_outputs(&mut self, select: &Select<'_>) {
        let has_limit = select.clause(Keyword::Limit).is_some();
        for &(keyword, tokens) in &select.clauses {
            let decides_rows = matches!(keyword, Keyword::Having | Keyword::Qualify | Keyword::Limit);
            let may_hide_clause = tokens.iter().any(|token| token.kind == Kind::Hole);
            if decides_rows || (keyword == Keyword::OrderBy && (has_limit || may_hide_clause)) {
                let condition = self.condition(tokens);
                self.outputs.restrict(&format!("{keyword:?}"), condition);
            }
        }
        if let Some(keys) = select.clause(Keyword::Qualify).and_then(first_of_each) {
            self.outputs.key = Some(keys.into_iter().map(|key| self.derive(key).meaning).collect());
        }
        if select.is_distinct {
            self.outputs.restrict("distinct", self.outputs.whole(&Part::EveryColumn));
            if self.outputs.key.is_none() && self.outputs.rest.is_empty() {
                let varying = self.outputs.columns.iter().filter(|(_, it)| !it.uses.is_empty());
                self.outputs.key = Some(varying.map(|(_, it)| it.meaning).collect());
            }
        }
    }
}

/// The keys of `row_number() OVER (PARTITION BY keys ORDER BY ..) = 1`.
fn first_of_each(condition: Tokens<'_>) -> Option<Vec<Tokens<'_>>> {
    const OPENING: &[&str] = &["row_number", "(", ")", "over", "(", "partition", "by"];
    let close = closing(condition, 4).filter(|_| reads(condition, 0, OPENING))?;
    let keys = between(condition, OPENING.len(), find(condition, &["order", "by"]).unwrap_or(close));
    (reads(condition, close + 1, &["=", "1"]) && close + 3 == condition.len()).then(|| split(keys, ","))
}

fn calls_any(tokens: Tokens<'_>, functions: &[&str]) -> bool {
    tokens.windows(2).any(|pair| matches!(pair, [name, open] if open.is("(") && name.is_any(functions)))
}

/// The name that Spark gives to a column or a field, also through a cast.
fn own_name<'t>(expression: Tokens<'t>) -> Option<Token<'t>> {
    let is_cast =
        token_at(expression, 0).is_any(&["cast", "try_cast"]) && closing(expression, 1)? + 1 == expression.len();
    let subject = if is_cast { after(expression, 2) } else { expression };
    let length = subject.iter().position(|token| token.is(if is_cast { "as" } else { "::" })).unwrap_or(subject.len());
    let path = between(subject, 0, length);
    let is_path =
        path.iter().enumerate().all(|(at, it)| if at % 2 == 0 { it.is_name() } else { it.is_any(&[".", ":"]) });
    path.last().copied().filter(|last| is_path && last.is_name())
}

/// The columns of `UPDATE .. SET`, each of which depends on which rows are updated.
pub fn assigned(assignments: Tokens<'_>, filter: Tokens<'_>, session: &mut Session) -> Shape {
    let mut scope = Scope::new(session, 0);
    let mut shape = Shape::default();
    for assignment in split(assignments, ",") {
        let equals = find(assignment, &["="]).unwrap_or(0);
        let value = scope.derive(after(assignment, equals));
        let name = token_at(assignment, equals.wrapping_sub(1));
        match name.kind {
            Kind::Word | Kind::Quoted if equals <= 3 => shape.set(&name.name(), value),
            _ => shape.rest.push(Rest::unknown(value)),
        }
    }
    shape.make_depend_on(&scope.condition(filter));
    shape
}
