//! A query cut into its terms, clauses, items and relations. The pieces stay runs of tokens, and nothing is refused.

use super::lexer::{Kind, Token, reads, token_at};

pub type Tokens<'t> = &'t [Token<'t>];

const JOIN_WORDS: &[&str] = &["inner", "left", "right", "full", "cross", "natural", "semi", "anti", "outer"];
/// An operand follows each of these, so the name after one is no alias.
const OPERATOR_WORDS: &[&str] = &[
    "and", "or", "not", "is", "in", "like", "ilike", "rlike", "regexp", "between", "div", "when", "then", "else",
    "from", "over", "collate", "escape", "interval", "ignore", "respect", "to",
];

/// The indexes of the tokens that lie in no brackets. An opening bracket is one, and its closing one is not.
pub fn outermost(tokens: Tokens<'_>) -> Vec<usize> {
    let (mut indexes, mut depth, mut angles) = (Vec::new(), 0_usize, 0_usize);
    for (index, token) in tokens.iter().enumerate() {
        if depth + angles == 0 {
            indexes.push(index);
        }
        let follows_type = || token_at(tokens, index.wrapping_sub(1)).is_any(&["array", "map", "struct"]);
        match token.text.as_bytes() {
            [b'(' | b'['] => depth += 1,
            [b')' | b']'] => depth = depth.saturating_sub(1),
            [b'<'] if depth == 0 && follows_type() => angles += 1,
            [b'>'] if depth == 0 => angles = angles.saturating_sub(1),
            _ => {}
        }
    }
    indexes
}

pub fn find_outermost(tokens: Tokens<'_>, words: &[&str]) -> Option<usize> {
    outermost(tokens).into_iter().find(|&index| reads(tokens, index, words) && !is_field(tokens, index))
}

/// The runs between the outermost occurrences of a word or a symbol.
pub fn split<'t>(tokens: Tokens<'t>, separator: &str) -> Vec<Tokens<'t>> {
    let cuts = outermost(tokens).into_iter().filter(|&index| token_at(tokens, index).is(separator));
    let mut start = 0;
    let piece = |end: usize| between(tokens, std::mem::replace(&mut start, end + 1), end);
    cuts.chain([tokens.len()]).map(piece).collect()
}

pub fn between(tokens: Tokens<'_>, start: usize, end: usize) -> Tokens<'_> {
    tokens.get(start..end).unwrap_or_default()
}

pub fn after(tokens: Tokens<'_>, start: usize) -> Tokens<'_> {
    tokens.get(start..).unwrap_or_default()
}

/// Whether the word at `index` can only be a name.
fn is_field(tokens: Tokens<'_>, index: usize) -> bool {
    token_at(tokens, index.wrapping_sub(1)).is_any(&[".", ":"])
}

/// The operands of UNION and its like, each with the operator before it.
pub fn terms(tokens: Tokens<'_>) -> Vec<(Tokens<'_>, Tokens<'_>)> {
    let (mut terms, mut operator, mut start) = (Vec::new(), 0, 0);
    for index in outermost(tokens) {
        let is_operator = token_at(tokens, index).is_any(&["union", "intersect", "minus", "except"]);
        if is_operator && !token_at(tokens, index.wrapping_sub(1)).is_any(&["*", ".", "as"]) {
            terms.push((between(tokens, operator, start), between(tokens, start, index)));
            operator = index;
            start = index + 1 + usize::from(token_at(tokens, index + 1).is_any(&["all", "distinct"]));
        }
    }
    terms.push((between(tokens, operator, start), after(tokens, start)));
    terms
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keyword {
    From,
    Where,
    GroupBy,
    Having,
    Qualify,
    Window,
    OrderBy,
    Limit,
    /// CLUSTER BY and its like, which leave the rows as they are.
    Layout,
}

pub struct Select<'t> {
    pub is_distinct: bool,
    pub list: Tokens<'t>,
    pub clauses: Vec<(Keyword, Tokens<'t>)>,
}

impl<'t> Select<'t> {
    pub fn parse(tokens: Tokens<'t>) -> Option<Self> {
        if !reads(tokens, 0, &["select"]) {
            return None;
        }
        let first = 1 + after(tokens, 1).iter().take_while(|token| token.kind == Kind::Hint).count();
        let is_distinct = token_at(tokens, first).is("distinct");
        let first = first + usize::from(is_distinct || token_at(tokens, first).is("all"));
        let starts: Vec<(usize, Keyword, usize)> = outermost(tokens)
            .into_iter()
            .filter_map(|index| keyword_at(tokens, index).map(|(keyword, length)| (index, keyword, length)))
            .collect();
        let end = |number: usize| starts.get(number).map_or(tokens.len(), |&(index, ..)| index);
        let clause = |(number, &(index, keyword, length)): (usize, &(usize, Keyword, usize))| {
            (keyword, between(tokens, index + length, end(number + 1)))
        };
        let clauses = starts.iter().enumerate().map(clause).collect();
        Some(Self { is_distinct, list: between(tokens, first, end(0)), clauses })
    }

    pub fn clause(&self, wanted: Keyword) -> Option<Tokens<'t>> {
        self.clauses.iter().find(|(keyword, _)| *keyword == wanted).map(|(_, tokens)| *tokens)
    }
}

/// The clause that starts here, and how many words name it.
fn keyword_at(tokens: Tokens<'_>, index: usize) -> Option<(Keyword, usize)> {
    let token = |step: isize| token_at(tokens, index.wrapping_add_signed(step));
    if token(0).kind != Kind::Word {
        return None;
    }
    let takes_number = matches!(token(1).kind, Kind::Number | Kind::Hole) || token(1).is_any(&["all", ":"]);
    let found = match token(0).name().as_str() {
        "from" if !(token(-1).is("distinct") && token(-2).is_any(&["is", "not"])) => (Keyword::From, 1),
        "where" => (Keyword::Where, 1),
        "having" => (Keyword::Having, 1),
        "qualify" => (Keyword::Qualify, 1),
        "window" if token(2).is("as") && token(3).is("(") => (Keyword::Window, 1),
        "limit" | "offset" if takes_number => (Keyword::Limit, 1),
        "group" if token(1).is("by") => (Keyword::GroupBy, 2),
        "order" if token(1).is("by") => (Keyword::OrderBy, 2),
        "cluster" | "distribute" | "sort" if token(1).is("by") => (Keyword::Layout, 2),
        _ => return None,
    };
    (!token(-1).is_any(&[".", ":", "as"])).then_some(found)
}

/// An item of a select list as its expression and its alias.
pub fn aliased<'t>(item: Tokens<'t>) -> (Tokens<'t>, Option<Token<'t>>) {
    match item {
        [expression @ .., word, alias] if word.is("as") && alias.is_name() => (expression, Some(*alias)),
        [.., before, alias] if is_bare_alias(item, *before, *alias) => (between(item, 0, item.len() - 1), Some(*alias)),
        _ => (item, None),
    }
}

fn is_bare_alias(item: Tokens<'_>, before: Token<'_>, alias: Token<'_>) -> bool {
    let ends_operand =
        if before.kind == Kind::Symbol { before.is_any(&[")", "]"]) } else { !before.is_any(OPERATOR_WORDS) };
    let is_unit = token_at(item, item.len().wrapping_sub(3)).is("interval");
    matches!(alias.kind, Kind::Word | Kind::Quoted) && ends_operand && !is_unit && !alias.is_any(&["end", "null"])
}

/// One input of a FROM clause.
pub struct Relation<'t> {
    /// Such as `LEFT JOIN`, `LATERAL VIEW` or a comma. Empty for the first.
    pub joint: Tokens<'t>,
    pub body: Tokens<'t>,
    /// From `ON` or `USING` on.
    pub condition: Tokens<'t>,
}

impl Relation<'_> {
    pub fn is_joined_as(&self, word: &str) -> bool {
        self.joint.iter().any(|token| token.is(word))
    }
}

pub fn relations(from: Tokens<'_>) -> Vec<Relation<'_>> {
    let (mut joints, mut in_lateral_view) = (vec![(0, 0)], false);
    for index in outermost(from).into_iter().filter(|&index| !is_field(from, index)) {
        if reads(from, index, &["lateral", "view"]) {
            joints.push((index, index + 2));
            in_lateral_view = true;
        } else if token_at(from, index).is("join") {
            let words = between(from, 0, index).iter().rev().take_while(|token| token.is_any(JOIN_WORDS)).count();
            joints.push((index - words, index + 1));
            in_lateral_view = false;
        } else if token_at(from, index).is(",")
            && !in_lateral_view
            && !(reads(from, 0, &["values"]) && joints.len() == 1)
        {
            joints.push((index, index + 1));
        }
    }
    let relation = |(number, &(start, end)): (usize, &(usize, usize))| {
        let whole = between(from, end, joints.get(number + 1).map_or(from.len(), |next| next.0));
        let condition = find_outermost(whole, &["on"]).or(find_outermost(whole, &["using"])).unwrap_or(whole.len());
        Relation {
            joint: between(from, start, end),
            body: between(whole, 0, condition),
            condition: after(whole, condition),
        }
    };
    joints.iter().enumerate().map(relation).collect()
}

/// The first name of each item in a list.
pub fn first_names(list: Tokens<'_>) -> Vec<String> {
    split(list, ",").iter().filter_map(|item| item.first()).map(Token::name).collect()
}
