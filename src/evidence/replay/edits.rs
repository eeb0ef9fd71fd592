//! The edits that a change makes to production code, and undoing some of them.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::change::{Hunk, Role, Side, hunks};
use crate::checks::Context;
use crate::evidence::trees::layout::Layout;
use crate::model::CodeEdit;
use crate::model::contrast::contrast;

/// Some of the hunks of one file. They are known by their text, since the lines of a file that also holds tests differ
/// from tree to tree.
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
    pub fn shown(&self, line: u32) -> CodeEdit {
        let side = |text: fn(&HunkKey) -> &str| self.hunks.iter().map(text).collect::<String>();
        let (before, after) = contrast(&side(|hunk| &hunk.0), &side(|hunk| &hunk.1));
        CodeEdit { path: self.path.clone(), line, before, after }
    }
}

/// How likely an edit is to have broken a test, the likeliest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likelihood {
    InReachedSymbol,
    InChangedSymbol,
    Elsewhere,
    WholeFile,
}

/// What to try undoing, in order: each hunk of a changed symbol and then all of them, other rewritten lines, whole files.
pub fn candidates(
    context: &Context<'_>,
    old: &Layout<'_>,
    new: &Layout<'_>,
    is_reached: impl Fn(&str, &str) -> bool,
) -> Vec<Edit> {
    let mut ranked: Vec<(Likelihood, Edit)> = Vec::new();
    for path in old.differences(new).iter().filter(|path| context.change.role_of(path) == Role::Production) {
        let Some(all) = Versions::of(path, old, new).map(|versions| versions.hunks()) else { continue };
        let mut add = |likelihood, hunks: &[&(Hunk, HunkKey)]| {
            let hunks: Vec<HunkKey> = hunks.iter().map(|it| it.1.clone()).collect();
            if !hunks.is_empty() && !ranked.iter().any(|(_, known)| known.path == *path && known.hunks == hunks) {
                ranked.push((likelihood, Edit { path: path.clone(), hunks }));
            }
        };
        let old_path = context.change.file(Side::New, path).and_then(|file| file.path_on(Side::Old));
        let changes = context.comparison.symbol_changes().iter().filter(|it| Some(&*it.path) == old_path);
        for symbol in changes.filter_map(|change| change.old.as_ref()) {
            let is_inside = |(hunk, _): &&(Hunk, HunkKey)| {
                hunk.old.end > *symbol.lines.start() && hunk.old.start <= *symbol.lines.end()
            };
            let inside: Vec<_> = all.iter().filter(is_inside).collect();
            let likelihood =
                if is_reached(path, &symbol.name) { Likelihood::InReachedSymbol } else { Likelihood::InChangedSymbol };
            // A line that was rewritten is likelier than one that was added.
            let (rewritten, added): (Vec<_>, Vec<_>) = inside.iter().copied().partition(|it| !it.0.old.is_empty());
            rewritten.into_iter().chain(added).for_each(|hunk| add(likelihood, &[hunk]));
            add(likelihood, &inside);
        }
        all.iter().filter(|it| !it.0.old.is_empty()).for_each(|hunk| add(Likelihood::Elsewhere, &[hunk]));
        add(Likelihood::WholeFile, &all.iter().collect::<Vec<_>>());
    }
    ranked.sort_by_key(|(likelihood, _)| *likelihood);
    ranked.into_iter().map(|(_, edit)| edit).collect()
}
