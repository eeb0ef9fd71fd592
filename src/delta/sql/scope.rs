//! The inputs of one SELECT, and what the names in its expressions stand for.

use std::rc::Rc;

use super::lexer::{Kind, Token, closing, reads, token_at};
use super::query::{is_query_start, nested_flow, table_at};
use super::select::{Relation, Tokens, after, between, find_outermost, first_names, relations, split};
use crate::delta::flow::{Session, digest};
use crate::delta::shape::{Derivation, Part, Rest, Shape};
use crate::delta::text::{MAX_HOLE_NAME, without_variable_names, words};

/// Words that are not worth looking up as columns.
const KEYWORDS: &[&str] = &[
    "and",
    "or",
    "not",
    "is",
    "null",
    "in",
    "like",
    "case",
    "when",
    "then",
    "else",
    "end",
    "true",
    "false",
    "over",
    "partition",
    "order",
    "by",
    "distinct",
    "between",
    "interval",
    "on",
    "using",
];
const COMPARISONS: &[&str] = &["=", "==", "<>", "!=", "<", ">", "<=", ">=", "<=>"];

pub struct Input {
    pub alias: String,
    pub shape: Rc<Shape>,
}

pub struct Scope<'s> {
    pub session: &'s mut Session,
    pub depth: usize,
    pub inputs: Vec<Input>,
    /// The items of the select list so far, whose aliases later expressions may use.
    pub outputs: Shape,
}

impl<'s> Scope<'s> {
    pub fn new(session: &'s mut Session, depth: usize) -> Self {
        Self { session, depth, inputs: Vec::new(), outputs: Shape::default() }
    }

    /// Reads a FROM clause into the inputs, and the rows and the key of the outputs. Absent if it cannot be followed.
    pub fn read_from(&mut self, from: Tokens<'_>) -> Option<()> {
        for relation in relations(from) {
            let (input, modifiers) = self.input(&relation)?;
            let (rows, key, unjoined) = (input.shape.rows.clone(), input.shape.key.clone(), input.shape.unjoined);
            self.inputs.push(input);
            let joint = relation.joint.iter().filter(|token| !token.is_any(&["inner", "outer"]));
            let joint: String = joint.map(Token::name).collect();
            let conditions = [modifiers, relation.condition].into_iter().filter(|tokens| !tokens.is_empty());
            let conditions: Vec<Derivation> = conditions.map(|tokens| self.condition(tokens)).collect();
            let joined = match conditions.as_slice() {
                [] => rows,
                _ => Derivation::of("", [rows].into_iter().chain(conditions)),
            };
            if relation.joint.is_empty() {
                (self.outputs.rows, self.outputs.key) = (joined, key);
                self.outputs.unjoined = unjoined.filter(|_| modifiers.is_empty());
            } else if joint == "leftjoin" {
                // A look-up by key keeps every row once, and decides only its own columns.
                let is_look_up = key.is_some_and(|key| self.matches_once(relation.condition, &key));
                Rc::make_mut(&mut self.inputs.last_mut()?.shape).make_depend_on(&joined);
                if !is_look_up {
                    self.outputs.left_join(&joint, joined);
                    self.outputs.key = None;
                }
            } else {
                self.outputs.restrict(&joint, joined);
                self.outputs.key = None;
            }
            if relation.is_joined_as("semi") || relation.is_joined_as("anti") {
                self.inputs.pop();
            }
        }
        Some(())
    }

    /// Whether the condition fixes each column of the last input's key.
    fn matches_once(&self, condition: Tokens<'_>, key: &[u64]) -> bool {
        let Some(input) = self.inputs.last() else { return false };
        let own_column = |side: &Tokens<'_>| match side {
            [alias, dot, name] if dot.is(".") && alias.name() == input.alias => Some(name.name()),
            _ => None,
        };
        let fixed: Vec<String> = if reads(condition, 0, &["using"]) {
            first_names(between(condition, 2, condition.len().saturating_sub(1)))
        } else if find_outermost(condition, &["or"]).is_none() {
            let sides = split(after(condition, 1), "and").into_iter().map(|test| split(test, "="));
            sides.filter(|sides| sides.len() == 2).filter_map(|sides| sides.iter().find_map(own_column)).collect()
        } else {
            Vec::new()
        };
        let fixed: Vec<u64> = fixed.iter().filter_map(|name| Some(input.shape.column(name)?.meaning)).collect();
        key.iter().all(|meaning| fixed.contains(meaning))
    }

    /// With whatever follows the relation's name and is no alias, such as a version or a sample.
    fn input<'t>(&mut self, relation: &Relation<'t>) -> Option<(Input, Tokens<'t>)> {
        let body = relation.body;
        if find_outermost(body, &["pivot"]).or(find_outermost(body, &["unpivot"])).is_some() {
            return None;
        }
        if relation.is_joined_as("view") {
            return self.lateral_view(body).map(|input| (input, &[][..]));
        }
        let body = after(body, usize::from(body.len() > 1 && token_at(body, 0).is_any(&["stream", "lateral"])));
        let (mut shape, mut alias, end) = self.relation(body)?;
        let rest = after(body, end);
        let start = usize::from(reads(rest, 0, &["as"]));
        let is_alias = matches!(token_at(rest, start).kind, Kind::Word | Kind::Quoted);
        let has_names = reads(rest, start + 1, &["("]) && !reads(rest, start, &["tablesample"]);
        if is_alias && has_names {
            shape = Rc::new(shape.renamed(&first_names(between(rest, start + 2, closing(rest, start + 1)?))));
        }
        let modifiers = match rest {
            _ if is_alias && (has_names || reads(rest, 0, &["as"]) || !token_at(rest, 1).is_any(&["as", "("])) => {
                alias = token_at(rest, start).name();
                if has_names { &[] } else { after(rest, start + 1) }
            }
            [.., last] if last.kind == Kind::Word => {
                alias = last.name();
                rest
            }
            _ => rest,
        };
        Some((Input { alias, shape }, modifiers))
    }

    /// The shape of the table, subquery or table function at the start, its own name, and the index after it.
    fn relation(&mut self, body: Tokens<'_>) -> Option<(Rc<Shape>, String, usize)> {
        if reads(body, 0, &["("]) {
            let inner = between(body, 1, closing(body, 0)?);
            if is_query_start(inner) {
                return Some((
                    nested_flow(inner, self.session, self.depth + 1).shape(),
                    String::new(),
                    inner.len() + 2,
                ));
            }
            let (shape, name, end) = self.relation(inner)?;
            return (end == inner.len()).then_some((shape, name, end + 2));
        }
        let (table, end) = table_at(body, 0)?;
        let is_values = reads(body, 0, &["values"]);
        if is_values || reads(body, end, &["("]) {
            let end =
                if is_values { find_outermost(body, &["as"]).unwrap_or(body.len()) } else { closing(body, end)? + 1 };
            let rows = self.derive(between(body, 0, end));
            let shape = Shape { rest: vec![Rest::unknown(rows.clone())], rows, ..Shape::default() };
            return Some((Rc::new(shape), String::new(), end));
        }
        let name = table.last().to_owned();
        Some((self.session.read(table).shape(), name, end))
    }

    /// `explode(items) t AS a, b`.
    fn lateral_view(&mut self, body: Tokens<'_>) -> Option<Input> {
        let end = closing(body, find_outermost(body, &["("])?)? + 1;
        let rows = self.derive(between(body, 0, end));
        let generated = Shape { rest: vec![Rest::unknown(rows.clone())], rows, ..Shape::default() };
        let names = find_outermost(body, &["as"]).map(|index| first_names(after(body, index + 1)));
        let shape = names.map_or_else(|| generated.clone(), |names| generated.renamed(&names));
        Some(Input { alias: token_at(body, end).name(), shape: Rc::new(shape) })
    }

    /// The order of the tests that AND joins makes no difference.
    pub fn condition(&mut self, tokens: Tokens<'_>) -> Derivation {
        let tokens = after(tokens, usize::from(reads(tokens, 0, &["on"])));
        if ["or", "case", "between"].iter().any(|word| find_outermost(tokens, &[word]).is_some()) {
            return self.derive(tokens);
        }
        Derivation::among(split(tokens, "and").into_iter().map(|test| self.derive(test))).unwrap_or_default()
    }

    /// An expression by its tokens, with each column in place of its name. A lone column is that column.
    pub fn derive(&mut self, tokens: Tokens<'_>) -> Derivation {
        let (mut spelling, mut operands, mut index) = (String::new(), Vec::new(), 0);
        while let Some(token) = tokens.get(index) {
            let subquery = token.is("(") && token_at(tokens, index + 1).is_any(&["select", "with"]);
            if let Some(close) = subquery.then(|| closing(tokens, index)).flatten() {
                operands.push(self.subquery(between(tokens, index + 1, close)));
                spelling += "? ";
                index = close + 1;
            } else if let Some((column, end)) = self.column_at(tokens, index) {
                operands.push(column);
                spelling += "? ";
                index = end;
            } else {
                operands.extend(self.hidden_columns(tokens, index));
                spelling += &spelled(token);
                index += 1;
            }
        }
        match operands.as_slice() {
            [only] if spelling == "? " => only.clone(),
            _ => Derivation::of(&spelling, operands),
        }
    }

    fn subquery(&mut self, tokens: Tokens<'_>) -> Derivation {
        let shape = nested_flow(tokens, self.session, self.depth + 1).shape();
        let is_outer =
            |index: &usize| reads(tokens, index + 1, &["."]) && self.input_named(&token_at(tokens, *index)).is_some();
        let correlated = (0..tokens.len()).filter(is_outer).filter_map(|index| Some(self.column_at(tokens, index)?.0));
        Derivation::of("", [shape.rows.clone(), shape.whole(&Part::EveryColumn)].into_iter().chain(correlated))
    }

    pub fn input_named(&self, alias: &Token<'_>) -> Option<&Input> {
        let alias = alias.name();
        self.inputs.iter().find(|input| input.alias == alias)
    }

    /// The column that is named here, and the index after its name. Its fields are left to follow.
    fn column_at(&self, tokens: Tokens<'_>, index: usize) -> Option<(Derivation, usize)> {
        let (token, before) = (token_at(tokens, index), token_at(tokens, index.wrapping_sub(1)));
        let is_name = matches!(token.kind, Kind::Word | Kind::Quoted) && !reads(tokens, index + 1, &["("]);
        if !is_name || before.is_any(&[".", ":", "::", "as"]) {
            return None;
        }
        // The alias may be a table's name, after its catalog and schema.
        let qualifiers = (index..).step_by(2).take(3).take_while(|&at| reads(tokens, at + 1, &["."]));
        for at in qualifiers {
            let (Some(input), name) = (self.input_named(&token_at(tokens, at)), token_at(tokens, at + 2)) else {
                continue;
            };
            return match name.kind {
                Kind::Symbol => Some((input.shape.whole(&Part::EveryColumn), at + 3)),
                _ if name.is_unknown_name() => {
                    Some((Derivation::of(&spelled(&name), [input.shape.whole(&Part::Unknown)]), at + 3))
                }
                _ => Some((input.shape.column(&name.name())?, at + 3)),
            };
        }
        if token.is_unknown_name() {
            let any = self.inputs.iter().map(|input| input.shape.whole(&Part::Unknown));
            return Some((Derivation::of(&spelled(&token), any), index + 1));
        }
        if token.is_any(KEYWORDS) {
            return None;
        }
        Some((self.column(&token.name())?, index + 1))
    }

    /// A name with no alias. It could be a column of any input that is not listed in full.
    fn column(&self, name: &str) -> Option<Derivation> {
        Derivation::among(self.inputs.iter().filter_map(|input| input.shape.listed(name).cloned())).or_else(|| {
            let mut candidates = self.inputs.iter().filter_map(|input| Derivation::among(input.shape.unlisted(name)));
            // A table that is joined later cannot take the name over, or it would be ambiguous.
            let unlisted = candidates
                .next()
                .map(|first| Derivation { meaning: first.meaning, ..Derivation::of("", candidates.chain([first])) });
            Derivation::among(unlisted.into_iter().chain(self.outputs.listed(name).cloned()))
        })
    }

    /// The columns that a hole or a `*` may stand for.
    fn hidden_columns(&self, tokens: Tokens<'_>, index: usize) -> Option<Derivation> {
        let token = |step: isize| token_at(tokens, index.wrapping_add_signed(step));
        let shapes = || self.inputs.iter().map(|input| &input.shape);
        if token(0).kind != Kind::Hole {
            let is_star = token(0).is("*") && token(-1).is_any(&["(", ","]) && !token(-2).is("count");
            return is_star.then(|| Derivation::of("", shapes().map(|shape| shape.whole(&Part::EveryColumn))));
        }
        // A macro from a package knows only the columns that it is given.
        if token(0).text.contains('(') && token(0).text.len() < MAX_HOLE_NAME {
            return Derivation::among(words(token(0).text).filter_map(|word| self.column(&word.to_lowercase())));
        }
        let is_value = token(-1).is_any(COMPARISONS);
        (!is_value).then(|| Derivation { meaning: 0, ..Derivation::of("", shapes().map(|shape| shape.any_column())) })
    }
}

fn spelled(token: &Token<'_>) -> String {
    match token.kind {
        Kind::Hint => String::new(),
        Kind::String => format!("'{:x}' ", digest(&without_variable_names(token.contents()), [])),
        Kind::Hole => without_variable_names(token.text) + " ",
        _ if token.is("asc") => String::new(),
        _ if token.is("!=") => "<> ".to_owned(),
        _ if token.is("==") => "= ".to_owned(),
        _ => token.name() + " ",
    }
}
