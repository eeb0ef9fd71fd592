//! What an assertion says, whatever framework says it.

use std::cell::Cell;

use super::op::{Op, is_reserved};
use super::syntax::{Kind, Node};
use super::{Language, caps};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Relation {
    /// `detail` is set if types must be the same too.
    Equal,
    /// `detail` lists the absolute and the relative tolerance.
    Near,
    Truthy,
    /// `detail` is set if the limit itself is allowed.
    Above,
    Below,
    Contains,
    Starts,
    Ends,
    Matches,
    Subset,
    Permutes,
    IsA,
    /// `expected` is the error, if one is named. Negated, the subject succeeds.
    Throws,
    /// Equal to what a snapshot file holds.
    Snapshot,
    /// One of `options` holds.
    Either,
    /// An assertion that no vocabulary knows; `detail` is its name.
    Custom,
    /// The test asserts nothing, so it checks only that its code runs.
    Runs,
    /// It cannot fail.
    Vacuous,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Claim {
    pub subject: Node,
    pub relation: Relation,
    pub is_negated: bool,
    pub expected: Node,
    pub detail: Node,
    pub options: Vec<Claim>,
    /// What it leaves out of the comparison, such as a column or the order. A negated term asks for more.
    pub terms: Vec<Node>,
}

impl Claim {
    pub fn new(subject: &Node, relation: Relation, holds: bool, expected: &Node) -> Self {
        let (subject, expected) = (subject.clone(), expected.clone());
        let (detail, options, terms) = Default::default();
        Self { subject, relation, is_negated: !holds, expected, detail, options, terms }
    }

    pub fn with(self, detail: Node) -> Self {
        Self { detail, ..self }
    }

    pub fn is(&self, relation: Relation) -> bool {
        self.relation == relation && !self.is_negated
    }

    pub fn says_it_succeeds(&self) -> bool {
        self.relation == Relation::Throws && self.is_negated && self.expected.is_empty()
    }

    pub fn says_it_exists(&self) -> bool {
        let is_nothing =
            self.expected.kind == Kind::Null || (self.subject.is_op(Op::Len) && self.expected.is(Kind::Number, "0"));
        self.is(Relation::Truthy) || (self.relation == Relation::Equal && self.is_negated && is_nothing)
    }

    /// It admits one value only.
    pub fn is_exact(&self) -> bool {
        self.is(Relation::Equal) || self.is(Relation::Snapshot)
    }

    pub fn parts(&self) -> Vec<&Node> {
        let own = [&self.subject, &self.expected, &self.detail];
        own.into_iter().chain(self.options.iter().flat_map(Self::parts)).collect()
    }

    pub fn mapped(&self, map: &dyn Fn(&Node) -> Node) -> Self {
        let options = self.options.iter().map(|option| option.mapped(map)).collect();
        let [subject, expected, detail] = [&self.subject, &self.expected, &self.detail].map(map);
        Self { subject, expected, detail, options, terms: self.terms.clone(), ..*self }
    }
}

impl std::fmt::Display for Claim {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let not = if self.is_negated { "not " } else { "" };
        write!(
            out,
            "{:.200} {not}{:?} {:.200} {}",
            self.subject.to_string(),
            self.relation,
            self.expected.to_string(),
            self.detail
        )
    }
}

/// The separate things that a condition says, and whether some were left out for [`caps::ALTERNATIVES`].
pub fn claims_of(condition: &Node, language: Language) -> (Vec<Claim>, bool) {
    let reader = Reader { language, is_cut_short: Cell::new(false) };
    (claims(condition, true, &reader), reader.is_cut_short.get())
}

struct Reader {
    language: Language,
    is_cut_short: Cell<bool>,
}

impl Reader {
    /// Whether this many alternatives can be read. It remembers if they cannot.
    fn fits(&self, alternatives: usize) -> bool {
        let fits = alternatives <= caps::ALTERNATIVES.limit();
        self.is_cut_short.set(self.is_cut_short.get() || !fits);
        fits
    }
}

/// What a condition says when it holds, or when it does not.
fn claims(condition: &Node, holds: bool, reader: &Reader) -> Vec<Claim> {
    let (left, right) = (condition.child(0), condition.child(1));
    let inner = |node: &Node, holds: bool| claims(node, holds, reader);
    match (condition.kind, &*condition.text) {
        (Kind::Unary, "!") => inner(left, !holds),
        (Kind::Binary, "&&" | "||") if (*condition.text == *"&&") == holds => {
            [inner(left, holds), inner(right, holds)].concat()
        }
        (Kind::Binary, "&&" | "||") => either(inner(left, holds), inner(right, holds), reader),
        (Kind::Binary, "==" | "===") => equality(left, right, holds, *condition.text == *"===", reader),
        (Kind::Binary, "!=" | "!==") => equality(left, right, !holds, *condition.text == *"!==", reader),
        (Kind::Binary, "<" | "<=" | ">" | ">=") => vec![bound(&condition.text, left, right, holds)],
        (Kind::If, _) if right.is(Kind::Bool, "true") => {
            inner(&Node::binary("||", left.clone(), condition.child(2).clone()), holds)
        }
        (Kind::Binary, "in") => membership(right, left, holds, reader),
        (Kind::Binary, "not in") => membership(right, left, !holds, reader),
        (Kind::Binary, "instanceof") => vec![related(left, Relation::IsA, holds, right)],
        (Kind::Binary, "let") => pattern(left, right, holds, reader),
        (Kind::Call, _) if is_reserved(&left.text) => primitive(condition, holds, reader),
        _ if is_fixed(condition) => vec![Claim::new(condition, Relation::Vacuous, true, &Node::default())],
        _ if reader.language.has_truthiness() => vec![truthy(condition, holds)],
        _ => vec![Claim::new(condition, Relation::Equal, true, &Node::bool(holds))],
    }
}

/// Known without running anything. A list or record in a variable may have been filled in since.
fn is_fixed(node: &Node) -> bool {
    let is_container = matches!(node.kind, Kind::List | Kind::Closure) && node.alias.is_none();
    node.is_literal() || is_container || (node.is_constant() && node.alias.is_none())
}

fn is_condition(node: &Node) -> bool {
    let is_operator = matches!(
        &*node.text,
        "==" | "!=" | "===" | "!==" | "<" | "<=" | ">" | ">=" | "in" | "not in" | "instanceof" | "!"
    );
    let is_test = matches!(
        node.op(),
        Some(
            Op::Contains | Op::Starts | Op::Ends | Op::Matches | Op::IsA | Op::Truthy | Op::Near | Op::Subset | Op::Lax
        )
    );
    let joins_conditions =
        node.kind == Kind::Binary && matches!(&*node.text, "&&" | "||") && node.children.iter().all(is_condition);
    (matches!(node.kind, Kind::Binary | Kind::Unary) && is_operator) || is_test || joins_conditions
}

fn truthy(subject: &Node, holds: bool) -> Claim {
    match error_of(subject) {
        Some((call, false)) => Claim::new(call, Relation::Throws, holds, &Node::default()),
        _ if holds && subject.is(Kind::Unary, "typeof") => {
            Claim::new(subject.child(0), Relation::Vacuous, true, &Node::default())
        }
        _ if subject.is_op(Op::Len) => Claim::new(subject, Relation::Equal, !holds, &Node::number(0.0)),
        _ => Claim::new(subject, Relation::Truthy, holds, &Node::default()),
    }
}

fn either(left: Vec<Claim>, right: Vec<Claim>, reader: &Reader) -> Vec<Claim> {
    let mut all = Vec::new();
    reader.fits(left.len() * right.len());
    let pairs = left.iter().flat_map(|first| right.iter().map(move |second| (first, second)));
    for (first, second) in pairs.take(caps::ALTERNATIVES.limit()) {
        let flat = |claim: &Claim| if claim.is(Relation::Either) { claim.options.clone() } else { vec![claim.clone()] };
        let mut options = [flat(first), flat(second)].concat();
        options.dedup();
        let covers_all = options.iter().any(|it| {
            it.is(Relation::Vacuous) || options.contains(&Claim { is_negated: !it.is_negated, ..it.clone() })
        });
        all.push(match options.as_slice() {
            [only] => only.clone(),
            _ if covers_all => Claim::new(&first.subject, Relation::Vacuous, true, &Node::default()),
            _ => Claim { options, ..Claim::new(&first.subject, Relation::Either, true, &Node::default()) },
        });
    }

    all
}

/// The call whose error this is, and whether it is only that error's message.
fn error_of(node: &Node) -> Option<(&Node, bool)> {
    let (inner, is_message) = match (node.kind, node.last_name()) {
        _ if node.is_op(Op::Error) => return error_of(node.child(1)).or(Some((node.child(1), false))),
        _ if node.is_op(Op::Message) && node.children.len() == 2 => (node.child(1), true),
        (Kind::Call, "str" | "String") if node.children.len() == 2 => (node.child(1), true),
        (Kind::Call, "Error" | "getMessage" | "toString") => (node.child(0).child(0), true),
        (Kind::Member, "message") => (node.child(0), true),
        (Kind::Member, "value" | "exception" | "type") => (node.child(0), false),
        _ => return None,
    };
    error_of(inner).map(|(call, was_message)| (call, is_message || was_message))
}

/// A claim about an error is one about the call that raised it.
fn related(subject: &Node, relation: Relation, holds: bool, expected: &Node) -> Claim {
    match (error_of(subject), relation) {
        (Some((call, false)), Relation::Equal) if expected.kind == Kind::Null => {
            Claim::new(call, Relation::Throws, !holds, &Node::default())
        }
        (Some((call, false)), Relation::Equal | Relation::IsA | Relation::Subset) if expected.kind != Kind::Text => {
            let named = if expected.is_op(Op::Anything) { &Node::default() } else { expected };
            Claim::new(call, Relation::Throws, holds, named)
        }
        (Some((call, _)), _) => Claim::new(&Op::Message.of([call.clone()]), relation, holds, expected),
        (None, _) => Claim::new(subject, relation, holds, expected),
    }
}

/// How much a side of an equality looks like its expectation.
fn expectedness(side: &Node) -> u8 {
    let name = side.alias.as_deref().unwrap_or_default().to_lowercase();
    match side.op() {
        Some(Op::Approx | Op::Within | Op::Anything) => 3,
        _ if side.is_constant() || matches!(side.last_name(), "Err" | "Ok") => 3,
        _ if name.starts_with("want") || name.starts_with("exp") => 2,
        _ => u8::from(error_of(side).is_none()),
    }
}

fn equality(left: &Node, right: &Node, holds: bool, is_strict: bool, reader: &Reader) -> Vec<Claim> {
    let (subject, expected) = if expectedness(left) > expectedness(right) { (right, left) } else { (left, right) };
    let vacuous = || vec![Claim::new(subject, Relation::Vacuous, true, expected)];
    let claim = match (expected.kind, expected.op()) {
        _ if holds
            && subject == expected
            && (subject.alias.is_none() || subject.is_literal() || !subject.is_constant()) =>
        {
            return vacuous();
        }
        _ if is_fixed(subject) && is_fixed(expected) && (subject == expected) == holds => return vacuous(),
        (Kind::Bool, _)
            if is_condition(subject)
                || !reader.language.has_truthiness()
                || (reader.language.features().booleans_are_numbers && !is_strict) =>
        {
            return claims(subject, holds == (*expected.text == *"true"), reader);
        }
        // Go spells "no difference" as an empty diff.
        (Kind::Text, _) if expected.text.is_empty() && is_condition(subject) => {
            return claims(subject, !holds, reader);
        }
        (Kind::Text, _) if expected.text.is_empty() && !holds => {
            Claim::new(&Op::Len.of([subject.clone()]), Relation::Equal, false, &Node::number(0.0))
        }
        (Kind::Null, _) if is_condition(subject) => return claims(subject, !holds, reader),
        (Kind::Call, Some(Op::Approx)) => near(subject, expected.child(1), expected.child(2), expected.child(3), holds),
        (Kind::Call, Some(Op::Anything)) if expected.child(1).is_empty() => {
            related(subject, Relation::Equal, !holds, &Node::leaf(Kind::Null, ""))
        }
        (Kind::Call, Some(Op::Anything)) => related(subject, Relation::IsA, holds, expected.child(1)),
        (Kind::Call, Some(Op::Within)) if expected.child(1).is_literal() => {
            return membership(subject, expected.child(1), holds, reader);
        }
        (Kind::Call, Some(Op::Within)) => related(subject, Relation::Subset, holds, expected.child(1)),
        _ if expected.is_call_to("Ok") => Claim::new(subject, Relation::Throws, !holds, &Node::default()),
        _ if expected.is_call_to("Err") => {
            related(&Op::Error.of([subject.clone()]), Relation::IsA, holds, expected.child(1))
        }
        _ if subject.is(Kind::Unary, "typeof") => related(subject.child(0), Relation::IsA, holds, expected),
        _ => related(subject, Relation::Equal, holds, expected),
    };
    vec![claim]
}

fn pattern(subject: &Node, pattern: &Node, holds: bool, reader: &Reader) -> Vec<Claim> {
    let is_open = pattern.walk().any(|it| it.kind == Kind::Other || it.is_op(Op::Anything));
    if !is_open || pattern.last_name() == "Err" || pattern.op() == Some(Op::Anything) {
        return equality(subject, pattern, holds, false, reader);
    }
    vec![related(subject, Relation::Subset, holds, pattern)]
}

fn near(subject: &Node, expected: &Node, absolute: &Node, relative: &Node, holds: bool) -> Claim {
    let (absolute, relative) =
        if absolute.is_op(Op::Approx) { (absolute.child(2), absolute.child(3)) } else { (absolute, relative) };
    let is_tolerance = |node: &&Node| node.kind != Kind::Null && !node.is_empty() && !node.is(Kind::Number, "0");
    let tolerances = [absolute, relative].map(|it| Some(it).filter(is_tolerance).cloned().unwrap_or_default());
    let (subject, expected) =
        if subject.is_constant() && !expected.is_constant() { (expected, subject) } else { (subject, expected) };
    if holds && subject == expected && subject.alias == expected.alias {
        return Claim::new(subject, Relation::Vacuous, true, expected);
    }
    let relation = if tolerances.iter().all(Node::is_empty) { Relation::Equal } else { Relation::Near };
    let claim = Claim::new(subject, relation, holds, expected);
    if relation == Relation::Near { claim.with(Node::list(tolerances.into())) } else { claim }
}

fn bound(operator: &str, left: &Node, right: &Node, holds: bool) -> Claim {
    let is_swapped = left.is_constant() && !right.is_constant();
    let (subject, limit) = if is_swapped { (right, left) } else { (left, right) };
    let is_above = operator.starts_with('>') ^ is_swapped ^ !holds;
    let is_inclusive = operator.ends_with('=') == holds;
    if !is_above && subject.is_op(Op::Abs) && subject.child(1).is(Kind::Binary, "-") {
        return near(subject.child(1).child(0), subject.child(1).child(1), limit, &Node::default(), true);
    }
    if is_fixed(subject) && is_fixed(limit) {
        return Claim::new(subject, Relation::Vacuous, true, limit);
    }
    // A count is a whole number, and never negative.
    let least = limit
        .as_number()
        .filter(|_| is_above && subject.is_op(Op::Len))
        .map(|it| if is_inclusive { it } else { it + 1.0 });
    let is_none = !is_above && subject.is_op(Op::Len) && limit.is(Kind::Number, if is_inclusive { "0" } else { "1" });
    match least {
        _ if is_none => Claim::new(subject, Relation::Equal, true, &Node::number(0.0)),
        Some(least) if least <= 0.0 => Claim::new(subject, Relation::Vacuous, true, limit),
        Some(1.0) => Claim::new(subject, Relation::Equal, false, &Node::number(0.0)),
        _ => {
            let claim = Claim::new(subject, if is_above { Relation::Above } else { Relation::Below }, true, limit);
            if is_inclusive { claim.with(Node::bool(true)) } else { claim }
        }
    }
}

fn membership(container: &Node, item: &Node, holds: bool, reader: &Reader) -> Vec<Claim> {
    if container.kind == Kind::List
        && container.is_constant()
        && !item.is_constant()
        && !container.children.is_empty()
        && reader.fits(container.children.len())
    {
        let each = container.children.iter().map(|option| equality(item, option, holds, true, reader));
        return if holds {
            each.reduce(|left, right| either(left, right, reader)).unwrap_or_default()
        } else {
            each.flatten().collect()
        };
    }
    if holds && item.is(Kind::Text, "") {
        return vec![Claim::new(container, Relation::Vacuous, true, item)];
    }
    vec![related(container, Relation::Contains, holds, item)]
}

/// A pattern with no special characters is a piece of text.
fn matching(subject: &Node, pattern: &Node, holds: bool) -> Claim {
    let (mut plain, mut characters) = (Some(String::new()), pattern.text.chars());
    while let (Some(text), Some(character)) = (&mut plain, characters.next()) {
        match if character == '\\' {
            characters.next().filter(char::is_ascii_punctuation)
        } else {
            Some(character).filter(|it| !"^$*+?()[]{}|".contains(*it))
        } {
            Some(character) => text.push(character),
            None => plain = None,
        }
    }
    match plain.filter(|_| pattern.is_literal()) {
        Some(text) => related(subject, Relation::Contains, holds, &Node::text(&text)),
        None if pattern.is_literal() => {
            related(subject, Relation::Matches, holds, &Node::leaf(Kind::Regex, &pattern.text))
        }
        None => related(subject, Relation::Matches, holds, pattern),
    }
}

fn throwing(body: &Node, error: &Node, message: &Node, holds: bool) -> Vec<Claim> {
    // `assertRaises(Error, function, argument)` gives all its arguments.
    let call = match body.children.iter().position(|it| it != error && it != message) {
        Some(function) if body.kind == Kind::List && body.child(0) == error => {
            Node::new(Kind::Call, "", body.children[function..].to_vec())
        }
        // `function.bind(receiver, argument)` is the call that the assertion will make.
        _ if body.is_call_to("bind") && body.child(0).kind == Kind::Member => {
            let arguments = body.children.get(2..).unwrap_or_default();
            Node::new(Kind::Call, "", [&body.child(0).children[..], arguments].concat())
        }
        _ => body.clone(),
    };
    let described = |key| error.entry(key).filter(|_| error.kind == Kind::Record).cloned();
    let (kind, text) = match error.kind {
        Kind::Text | Kind::Regex | Kind::Template => (Node::default(), error.clone()),
        Kind::Null => (Node::default(), message.clone()),
        Kind::Record => (
            described("instanceOf").or(described("code")).or(described("name")).unwrap_or_default(),
            described("message").unwrap_or_default(),
        ),
        Kind::Call if error.child(1).kind == Kind::Text => (error.child(0).clone(), error.child(1).clone()),
        _ => (error.clone(), message.clone()),
    };
    let mut all = vec![Claim::new(&call, Relation::Throws, holds, &kind)];
    let is_whole_message = error.kind == Kind::Call || error.kind == Kind::Record && text.kind == Kind::Text;
    if holds && is_whole_message && !text.is_empty() {
        all.push(related(&Op::Error.of([call]), Relation::Equal, true, &text));
    } else if holds && !text.is_empty() {
        all.push(matching(&Op::Error.of([call]), &text, true));
    }
    all
}

fn primitive(call: &Node, holds: bool, reader: &Reader) -> Vec<Claim> {
    let (subject, expected) = (call.child(1), call.child(2));
    let relation = match call.op() {
        Some(Op::Truthy) if is_condition(subject) || is_fixed(subject) => return claims(subject, holds, reader),
        Some(Op::Truthy) => return vec![truthy(subject, holds)],
        Some(Op::Contains) => return membership(subject, expected, holds, reader),
        // Some libraries put the pattern first.
        Some(Op::Matches) if subject.kind == Kind::Regex => return vec![matching(expected, subject, holds)],
        Some(Op::Lax) => {
            let mut all = claims(subject, holds, reader);
            for claim in &mut all {
                // To deny a stricter condition is to say less. To deny that a value is null is no denial.
                let is_denial = claim.is_negated != (claim.expected.kind == Kind::Null);
                claim.terms.extend(
                    call.children.iter().skip(2).map(|term| if is_denial { term.negated() } else { term.clone() }),
                );
            }
            return all;
        }
        Some(Op::Matches) => return vec![matching(subject, expected, holds)],
        Some(Op::Throws) => return throwing(subject, expected, call.child(3), holds),
        Some(Op::Subset) if reader.language.features().has_patterns => {
            return pattern(subject, expected, holds, reader);
        }
        Some(Op::Identical) => {
            let strict = |claim: Claim| {
                if claim.is(Relation::Equal) && !expected.is_literal() { claim.with(Node::bool(true)) } else { claim }
            };
            return equality(subject, expected, holds, true, reader).into_iter().map(strict).collect();
        }
        // A third argument that is no number is a message.
        Some(Op::Near)
            if call
                .rest()
                .iter()
                .skip(2)
                .all(|it| it.is_empty() || it.kind == Kind::Closure || it.walk().any(|it| it.kind == Kind::Text)) =>
        {
            return equality(subject, expected, holds, false, reader);
        }
        Some(Op::Near) => return vec![near(subject, expected, call.child(3), call.child(4), holds)],
        Some(Op::Snapshot) => return vec![snapshot(subject, expected)],
        Some(Op::Custom) => {
            return vec![Claim::new(subject, Relation::Custom, holds, expected).with(call.child(3).clone())];
        }
        Some(Op::Property) if !reader.language.has_truthiness() => {
            return vec![Claim::new(call, Relation::Equal, true, &Node::bool(holds))];
        }
        Some(Op::Starts) => Relation::Starts,
        Some(Op::Ends) => Relation::Ends,
        Some(Op::Subset) => Relation::Subset,
        Some(Op::Permutes) => Relation::Permutes,
        Some(Op::IsA) => Relation::IsA,
        _ => return vec![truthy(call, holds)],
    };
    vec![related(subject, relation, holds, expected)]
}

/// An inline snapshot is an exact expectation.
fn snapshot(subject: &Node, inline: &Node) -> Claim {
    let subject = if subject.kind == Kind::List {
        subject.children.iter().find(|it| !it.is_literal() && it.kind != Kind::Pair).unwrap_or(subject)
    } else {
        subject
    };
    let masks = inline.children.iter().find(|it| it.kind == Kind::Record).cloned().unwrap_or_default();
    match inline.walk().filter(|it| it.kind == Kind::Text).last().filter(|text| !masks.contains(text)) {
        Some(text) => {
            let words = text.text.replace('\\', "").split_whitespace().collect::<Vec<_>>().join(" ");
            Claim::new(subject, Relation::Snapshot, true, &Node::text(words.trim_matches('"'))).with(masks)
        }
        None => Claim::new(subject, Relation::Snapshot, true, &Node::default()).with(masks),
    }
}
