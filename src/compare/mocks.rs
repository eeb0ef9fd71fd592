//! Whether a double stands in for the very thing that a test checks.

use super::delta::is_written_alike;
use super::{Comparison, Version};
use crate::facts::claim::Claim;
use crate::facts::eval::Mock;
use crate::facts::op::Op;
use crate::facts::syntax::{Kind, Node};
use crate::facts::{Language, Origin};

/// The calls whose results a claim is about: not those that only make their arguments.
pub fn subject_calls(claim: &Claim) -> Vec<&Node> {
    let mut calls = Vec::new();
    let mut subject = &claim.subject;
    while !subject.spine().any(|it| it.is_op(Op::Calls)) {
        calls.extend(subject.spine().filter(|it| it.kind == Kind::Call && !it.is_synthetic()));
        match calls.last().filter(|it| {
            matches!(it.last_name(), "sorted" | "list" | "str" | "round" | "set" | "dict" | "run" | "tuple")
        }) {
            Some(wrapper) if wrapper.child(1).size < subject.size && wrapper.children.len() > 1 => {
                subject = wrapper.child(1)
            }
            _ => break,
        }
        if !subject.spine().any(|it| it.kind == Kind::Call) {
            break;
        }
    }
    calls
}

/// The name of the subject of `claim`, in `test`, that `mock` replaces.
pub fn replaces_subject(comparison: &Comparison<'_>, test: &Version, claim: &Claim, mock: &Mock) -> Option<String> {
    let is_from_module = |name: &str| {
        let (sources, file) = (&comparison.sources, &test.file);
        let imports = file.imports.iter().filter(|it| !it.local.is_empty());
        imports.into_iter().any(|import| match sources.origin(test.side, file, &import.local) {
            Origin::Production(module, own) => own == name && module.path() == &*mock.owner.text,
            Origin::Module(module) => {
                module.path() == &*mock.owner.text
                    && (import.local == name || file.source.contains(&format!("{}.{name}", import.local)))
            }
            _ => false,
        })
    };
    let is_replaced = |call: &&Node| {
        let callee = call.child(0);
        match (callee.kind, mock.owner.kind) {
            _ if !mock.name.is_empty() && *callee.text != *mock.name => false,
            (_, Kind::Name)
                if test.file.language != Language::Java
                    && matches!(
                        comparison.sources.origin(test.side, &test.file, &mock.owner.text),
                        Origin::External(..)
                    ) =>
            {
                false
            }
            // The test's own module, as pytest hands it to a fixture.
            (Kind::Name, Kind::Member) => *mock.owner.text == *"module" && !mock.name.is_empty(),
            (Kind::Name, Kind::Text) => is_from_module(&callee.text),
            (Kind::Member, Kind::Text) => false,
            (Kind::Member, _) if mock.name.is_empty() => {
                callee.child(0).is_call_to(&mock.owner.text) || *callee.child(0) == mock.owner
            }
            (Kind::Member, _) => callee.child(0).spine().take(2).any(|it| is_written_alike(it, &mock.owner)),
            _ => false,
        }
    };
    subject_calls(claim).into_iter().find(is_replaced).map(|call| call.last_name().to_owned())
}

/// The name of a production function in `claim` that the test's file now takes from test code.
/// It comes with the position of the first such claim.
pub fn reimplemented<'c>(
    comparison: &Comparison<'_>,
    old: &Version,
    new: &Version,
    claims: impl Iterator<Item = &'c Claim>,
) -> Option<(usize, String)> {
    let sources = &comparison.sources;
    let is_replaced = |name: &&str| {
        let was_production = match sources.origin(old.side, &old.file, name) {
            Origin::Production(module, _) => {
                old.file.symbol(name).is_none()
                    && sources.change.tree(new.side).text(module.path()).is_some_and(|it| it.contains(name))
            }
            _ => false,
        };
        let wraps_it = || {
            new.behaviour(comparison).assertions.iter().any(|it| it.claim.subject.names().any(|own| own == *name))
                && new.file.symbol(name).is_none()
        };
        let is_defined_in_test = new.test.function.walk().any(|it| it.is(Kind::Define, name));
        was_production
            && !new.file.imports.iter().any(|it| it.name.as_deref() == Some(name) && it.local != **name)
            && (is_defined_in_test
                || new.file.symbol(name).is_some_and(|it| it.is_test_code)
                || matches!(sources.origin(new.side, &new.file, name), Origin::Support(..)) && !wraps_it())
    };
    let mut seen = std::collections::HashSet::new();
    claims.enumerate().find_map(|(at, claim)| {
        let callees = subject_calls(claim).into_iter().map(|call| call.child(0)).filter(|it| it.kind == Kind::Name);
        let name = callees.map(|it| &*it.text).filter(|name| seen.insert(*name)).find(is_replaced)?;
        Some((at, name.to_owned()))
    })
}
