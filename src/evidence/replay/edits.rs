//! The edits that a change makes to production code, and undoing some of them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::change::{Hunk, Role, hunks};
use crate::checks::Context;
use crate::evidence::trees::layout::Layout;
use crate::facts::SymbolKind;
use crate::model::CodeEdit;
use crate::model::contrast::contrast;

/// Some of the hunks of one file. They are known by their text, since the lines of a file that also holds tests differ
/// from tree to tree.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edit {
    pub path: String,
    hunks: Vec<HunkKey>,
}

/// The old lines, the new lines, and how many hunks of the same text come first.
type HunkKey = (String, String, usize);

/// One file with the old code and with the new, and the same tests in both.
pub struct Versions {
    old: String,
    new: String,
}

impl Versions {
    pub fn of(path: &str, old: &Layout<'_>, new: &Layout<'_>) -> Option<Self> {
        Some(Self { old: old.text(path)?, new: new.text(path)? })
    }

    fn hunks(&self) -> Vec<(Hunk, HunkKey)> {
        let (old, new): (Vec<&str>, Vec<&str>) = (self.old.lines().collect(), self.new.lines().collect());
        let mut seen = BTreeMap::<(String, String), usize>::new();
        let keyed = |hunk: Hunk| {
            let texts = (text_of(&old, &hunk.old), text_of(&new, &hunk.new));
            let earlier = *seen.entry(texts.clone()).and_modify(|number| *number += 1).or_default();
            (hunk, (texts.0, texts.1, earlier))
        };
        hunks(&self.old, &self.new).into_iter().map(keyed).collect()
    }

    /// The new text without `edit`, and the line at which that starts. `None` if the file does not hold all of it.
    pub fn without(&self, edit: &Edit) -> Option<(String, u32)> {
        let undone: Vec<(Hunk, HunkKey)> = self.hunks().into_iter().filter(|it| edit.hunks.contains(&it.1)).collect();
        let lines: Vec<&str> = self.new.lines().collect();
        let (mut text, mut next) = (String::new(), 1);
        for (hunk, (old, ..)) in &undone {
            text += &(text_of(&lines, &(next..hunk.new.start)) + old);
            next = hunk.new.end;
        }
        text += &text_of(&lines, &(next..lines.len() as u32 + 1));
        Some((text, undone.first()?.0.new.start)).filter(|_| undone.len() == edit.hunks.len())
    }
}

fn text_of(lines: &[&str], numbers: &Range<u32>) -> String {
    lines.iter().skip(numbers.start as usize - 1).take(numbers.len()).flat_map(|line| [line, "\n"]).collect()
}

impl Edit {
    /// Each hunk alone, if there are several. Lines that were rewritten come before those that were added.
    pub fn parts(&self) -> impl Iterator<Item = Self> + use<> {
        let (path, mut hunks) = (self.path.clone(), if self.hunks.len() > 1 { self.hunks.clone() } else { Vec::new() });
        hunks.sort_by_key(|(old, ..)| old.is_empty());
        hunks.into_iter().map(move |hunk| Self { path: path.clone(), hunks: vec![hunk] })
    }

    pub fn shown(&self, line: u32) -> CodeEdit {
        let side = |text: fn(&HunkKey) -> &str| self.hunks.iter().map(text).collect::<String>();
        let (before, after) = contrast(&side(|hunk| &hunk.0), &side(|hunk| &hunk.1));
        CodeEdit { path: self.path.clone(), line, before, after }
    }
}

/// How likely an edit is to have broken a test, the likeliest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likelihood {
    ReachedFunction,
    ReachedSymbol,
    ChangedSymbol,
    WholeFile,
    /// Undoing all of a symbol may leave its new callers unable to build.
    SingleHunk,
}

/// What to try undoing, in order. Hunks that were written together often work only together, so a symbol's come at once.
pub fn candidates(
    context: &Context<'_>,
    old: &Layout<'_>,
    new: &Layout<'_>,
    is_reached: impl Fn(&str, &str) -> bool,
) -> Vec<Edit> {
    let mut ranked: Vec<(Likelihood, Edit)> = Vec::new();
    for path in old.differences(new).iter().filter(|path| context.change.role_of(path) == Role::Production) {
        let Some(all) = Versions::of(path, old, new).map(|versions| versions.hunks()) else { continue };
        let edit = |is_wanted: &dyn Fn(&Hunk) -> bool| Edit {
            path: path.clone(),
            hunks: all.iter().filter(|(hunk, _)| is_wanted(hunk)).map(|(_, key)| key.clone()).collect(),
        };
        let changes = context.comparison.symbol_changes().iter().filter(|it| it.path == *path);
        for symbol in changes.filter_map(|change| change.old.as_ref()) {
            let likelihood = match (is_reached(path, &symbol.name), symbol.kind) {
                (true, SymbolKind::Function) => Likelihood::ReachedFunction,
                (true, _) => Likelihood::ReachedSymbol,
                (false, _) => Likelihood::ChangedSymbol,
            };
            let inside = edit(&|hunk| hunk.old.end > *symbol.lines.start() && hunk.old.start <= *symbol.lines.end());
            ranked.extend(inside.parts().map(|part| (Likelihood::SingleHunk, part)));
            ranked.push((likelihood, inside));
        }
        ranked.push((Likelihood::WholeFile, edit(&|_| true)));
    }
    ranked.sort_by_key(|(likelihood, _)| *likelihood);
    let mut seen = BTreeSet::new();
    ranked
        .into_iter()
        .map(|(_, edit)| edit)
        .filter(|edit| !edit.hunks.is_empty() && seen.insert(edit.clone()))
        .collect()
}
