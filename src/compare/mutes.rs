//! What newly keeps an assertion from failing.

use super::delta::is_written_alike;
use crate::facts::SymbolKind;
use crate::facts::eval::{Assertion, Mute, Silence};
use crate::facts::syntax::{Kind, Node};

/// A truth table has two to the power of this many rows.
const MAX_ATOMS: usize = 10;

/// Something that keeps `new` from failing and did not hold back `old`.
pub(super) fn new_mute(old: &Assertion, new: &Assertion) -> Option<Mute> {
    let branches = |assertion: &Assertion| {
        assertion.mutes.iter().filter(|it| matches!(it.silence, Silence::Guarded | Silence::Alternative)).count()
    };
    let is_known = |mute: &Mute| {
        old.mutes.iter().any(|it| it.silence == mute.silence && is_written_alike(&it.condition, &mute.condition))
    };
    let counts = |mute: &&Mute| match mute.silence {
        _ if mute.is_certain() => true,
        // A helper's own branches, and those on a row that is not known, are ordinary flow.
        Silence::Guarded | Silence::Alternative => {
            let is_flow = mute.condition.walk().any(|it| it.is_opaque());
            let is_in_own_code = mute.depth == 0
                || mute.place.file.path == new.place.file.path
                    && old.wording == new.wording
                    && is_in_one_function(mute, new);
            branches(new) > branches(old) && !is_known(mute) && !is_flow && is_in_own_code
        }
        _ => !is_known(mute) && !applied_already(mute, old),
    };
    let unawaited = || {
        let is_dropped = old.is_awaited && !new.is_awaited && old.wording == new.wording;
        is_dropped.then(|| Mute::unawaited(&new.place))
    };
    new.mutes.iter().filter(counts).max_by_key(|it| it.is_certain()).cloned().or_else(unawaited)
}

fn is_in_one_function(mute: &Mute, assertion: &Assertion) -> bool {
    let lines = [mute.place.line(), assertion.place.line()];
    mute.place
        .file
        .symbols
        .iter()
        .any(|it| it.kind == SymbolKind::Function && lines.iter().all(|line| it.lines.contains(line)))
}

/// Whenever `mute` applies, one of the same kind applied to `old`.
fn applied_already(mute: &Mute, old: &Assertion) -> bool {
    let earlier: Vec<&Node> =
        old.mutes.iter().filter(|it| it.silence == mute.silence).map(|it| &it.condition).collect();
    let mut atoms = Vec::new();
    earlier.iter().copied().chain([&mute.condition]).for_each(|condition| collect_atoms(condition, &mut atoms));
    let is_covered = |row| !holds(&mute.condition, &atoms, row) || earlier.iter().any(|it| holds(it, &atoms, row));
    !earlier.is_empty() && atoms.len() <= MAX_ATOMS && (0..1 << atoms.len()).all(is_covered)
}

fn is_connective(condition: &Node) -> bool {
    condition.is(Kind::Unary, "!") || condition.is(Kind::Binary, "&&") || condition.is(Kind::Binary, "||")
}

fn collect_atoms<'n>(condition: &'n Node, atoms: &mut Vec<&'n Node>) {
    if is_connective(condition) {
        condition.children.iter().for_each(|part| collect_atoms(part, atoms));
    } else if !atoms.contains(&condition) {
        atoms.push(condition);
    }
}

/// Each bit of `row` is the value of one atom.
fn holds(condition: &Node, atoms: &[&Node], row: u32) -> bool {
    let part = |index| holds(condition.child(index), atoms, row);
    match &*condition.text {
        _ if !is_connective(condition) => {
            atoms.iter().position(|it| *it == condition).is_some_and(|at| row >> at & 1 == 1)
        }
        "!" => !part(0),
        "&&" => part(0) && part(1),
        _ => part(0) || part(1),
    }
}
