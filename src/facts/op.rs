//! The operations and placeholders that evaluation adds to a syntax tree.
//!
//! Each is stored as a name behind a sigil that no language allows in an identifier, so that a repository's own
//! `len` is never taken for [`Op::Len`]. Only this file knows the spelling, which the ids of findings depend on.

use super::syntax::{Kind, Node};

const SIGIL: char = '@';

macro_rules! operations {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// What a test does or says, whichever framework it is written in.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Op {
            $($(#[$doc])* $variant,)*
        }

        impl Op {
            /// What vocabularies and messages call it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

operations! {
    // Conditions.
    /// `(container, item)`
    Contains = "contains",
    /// `(text, prefix)`
    Starts = "starts",
    /// `(text, suffix)`
    Ends = "ends",
    /// `(text, pattern)`
    Matches = "matches",
    /// `(whole, part)`: the whole has every entry of the part.
    Subset = "subset",
    /// `(a, b)`: the same items in any order.
    Permutes = "permutes",
    /// `(a, b)`: the same object, not only an equal one.
    Identical = "identical",
    /// `(a, b, absolute, relative)`: equal within a tolerance.
    Near = "near",
    /// `(value, type)`
    IsA = "is_a",
    Truthy = "truthy",
    /// `(call, error, message)`: the call fails.
    Throws = "throws",
    /// `(value, inline)`: equal to a stored or an inline snapshot.
    Snapshot = "snapshot",
    /// `(subject, arguments, name)`: an assertion that no vocabulary knows.
    Custom = "custom",
    /// `(condition, terms..)`: the condition, on terms that leave something out or, negated, that ask for more.
    Lax = "lax",
    /// `(value, matchers)`: it passes each of these matchers, which are values.
    Meets = "meets",
    /// `(value, matchers)`: it passes one of them.
    MeetsAny = "meets_any",
    /// `(a, operator, b, tolerance)`: a comparison whose operator is given as text.
    Compare = "compare",

    // Expectations that accept more than one value.
    /// `(value, absolute, relative)`: any number near this one.
    Approx = "approx",
    /// `(type)`: any value, or any of that type.
    Anything = "anything",
    /// `(part)`: any value that holds this part.
    Within = "within",
    /// `(items)`: these items in any order.
    Unordered = "unordered",

    // Values.
    Len = "len",
    Abs = "abs",
    /// `(object, matcher name)`: the property that a matcher such as `hasYear` is named for.
    Property = "property",
    /// `(text)`: a text as a regular expression.
    Pattern = "pattern",
    /// `(call)`: the error that the call raises or returns.
    Error = "error",
    /// `(call)`: the text of that error.
    Message = "message",
    /// `(double)`: the calls that a test double received.
    Calls = "calls",
    /// `(name)`: a test double, known by what holds it or by what it replaces.
    Double = "double",
    /// `(owner, name)`: a method that is watched, and still runs.
    Spy = "spy",
    /// `(initial)`: a variable that has since changed in ways that were not followed.
    Changed = "changed",
    /// `(collection)`: any one item of a collection whose items are not known.
    Each = "each",
    /// `(collection)`: the key of that item.
    Key = "key",
    /// `(arguments..)`: what a Go example prints.
    Printed = "printed",
    /// `(inputs..)`: what a test that a macro generates computes.
    Generated = "generated",

    // Effects.
    /// `(condition)`: an assertion that the source implies without a call, such as an example's output.
    Assert = "assert",
    Fail = "fail",
    /// A call that has no bearing on what the test checks.
    Nothing = "nothing",
    /// `(condition)`
    Skip = "skip",
    /// `(condition)`: the test is expected to fail.
    Invert = "invert",
    /// `(condition)`: only this test runs.
    Focus = "focus",
    /// `(status)`: the process ends.
    Exit = "exit",
    /// `(error types)`: the rest of the block ignores these errors.
    Swallow = "swallow",
    /// `(owner, name, factory)`: replaces something with a double.
    Mock = "mock",
    /// `(spy)`: gives a watched method a result of the test's choosing.
    Stub = "stub",
    /// A mark on a test whose declaration lies behind more aliases than are followed.
    Untraced = "untraced",

    // Tables.
    /// `(values)`: one row of a table.
    Row = "row",
    /// `(column names, rows)`
    Rows = "rows",
    /// `(lines, delimiter)`: rows that are written as text.
    Csv = "csv",
    /// `(function name)`: rows that a function provides.
    Source = "source",
}

impl Op {
    /// What a vocabulary's form may call. The others arise only from evaluation.
    #[rustfmt::skip]
    pub const IN_FORMS: &[Self] = &[
        Self::Approx, Self::Calls, Self::Row, Self::Contains, Self::Csv, Self::Ends, Self::Error, Self::Exit,
        Self::Fail, Self::Focus, Self::Identical, Self::Invert, Self::IsA, Self::Len, Self::Matches, Self::Message,
        Self::Mock, Self::Near, Self::Nothing, Self::Permutes, Self::Rows, Self::Skip, Self::Snapshot, Self::Source,
        Self::Spy, Self::Starts, Self::Stub, Self::Subset, Self::Swallow, Self::Throws, Self::Truthy, Self::Unordered,
        Self::Within, Self::Anything, Self::Abs, Self::Custom, Self::Lax, Self::Meets, Self::MeetsAny, Self::Compare,
        Self::Property, Self::Pattern,
    ];

    /// The operation itself, as the callee of a call.
    pub fn node(self) -> Node {
        reserved(self.name())
    }

    /// A call of this operation.
    pub fn of(self, operands: impl IntoIterator<Item = Node>) -> Node {
        Node::new(Kind::Call, "", std::iter::once(self.node()).chain(operands).collect())
    }
}

/// A value that has no name in the source.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placeholder<'a> {
    /// One of several values, and evaluation cannot tell which.
    Unknown,
    /// What code under test passes to a callback in this position.
    Argument(usize),
    /// A function's local variable, by its number, so that renaming it changes nothing.
    Local(usize),
    /// A setting of conditional compilation, such as Rust's `unix` or `feature`.
    BuildFlag(&'a str),
}

impl<'a> Placeholder<'a> {
    pub fn node(self) -> Node {
        match self {
            Self::Unknown => reserved("unknown"),
            Self::Argument(position) => reserved(&format!("argument{position}")),
            Self::Local(number) => reserved(&number.to_string()),
            Self::BuildFlag(name) => reserved(name),
        }
    }

    fn named(name: &'a str) -> Self {
        if name == "unknown" {
            Self::Unknown
        } else if let Some(position) = name.strip_prefix("argument").and_then(|it| it.parse().ok()) {
            Self::Argument(position)
        } else {
            name.parse().map_or(Self::BuildFlag(name), Self::Local)
        }
    }
}

fn reserved(name: &str) -> Node {
    Node::name(&format!("{SIGIL}{name}"))
}

/// Whether a name is an operation's or a placeholder's, and so not from the source.
pub fn is_reserved(name: &str) -> bool {
    name.starts_with(SIGIL)
}

/// A name as messages show it.
pub(super) fn shown(name: &str) -> &str {
    name.trim_start_matches(SIGIL)
}

impl Node {
    /// The operation that this node calls, or is.
    pub fn op(&self) -> Option<Op> {
        Op::named(self.last_name().strip_prefix(SIGIL)?)
    }

    /// Whether this is a call of `op`.
    pub fn is_op(&self, op: Op) -> bool {
        self.kind == Kind::Call && self.op() == Some(op)
    }

    /// Whether this is, or calls, an operation or a placeholder.
    pub fn is_synthetic(&self) -> bool {
        is_reserved(self.last_name())
    }

    pub fn placeholder(&self) -> Option<Placeholder<'_>> {
        let name = self.text.strip_prefix(SIGIL).filter(|_| self.kind == Kind::Name && self.op().is_none())?;
        Some(Placeholder::named(name))
    }

    pub fn is_placeholder(&self, placeholder: Placeholder<'_>) -> bool {
        self.placeholder() == Some(placeholder)
    }

    /// Whether this stands for a value that only running would tell.
    pub fn is_opaque(&self) -> bool {
        matches!(self.op(), Some(Op::Each | Op::Key))
            || matches!(self.placeholder(), Some(Placeholder::Unknown | Placeholder::Argument(_)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_of_the_repository_is_not_an_operation() {
        assert!(Op::Len.of([]).is_op(Op::Len));
        assert_eq!(Node::call("len", []).op(), None);
    }

    #[test]
    fn a_placeholder_is_read_back_from_its_node() {
        use Placeholder::*;
        for placeholder in [Unknown, Argument(2), Local(7), BuildFlag("unix")] {
            assert_eq!(placeholder.node().placeholder(), Some(placeholder));
        }
    }
}
