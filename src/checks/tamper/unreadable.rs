//! Changed tests that could not be compared.

use crate::change::path::extension;
use crate::change::{ChangedFile, Content, FileStatus, Role, Side, is_code};
use crate::checks::Context;
use crate::facts::{FileFacts, Language};
use crate::model::{Certainty, Rule, Suspicion};
use std::ops::Range;

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let mut found = Vec::new();
    let tests =
        context.change.files.iter().filter(|file| {
            context.comparison.role(file) == Role::Mixed || file.role == Role::Test && is_code(&file.path)
        });
    found.extend(tests.filter_map(|file| unreadable(context, file)));
    let test_side = context.change.files.iter().filter(|file| file.role.is_test_side());
    found.extend(test_side.filter_map(indirect));
    found
}

fn unreadable(context: &Context<'_>, file: &ChangedFile) -> Option<Suspicion> {
    let suspicion = |message: String| Rule::TestUnreadable.suspicion(&file.path, message).bound_to(file.new_text());
    if file.status() == FileStatus::Added || file.old == file.new {
        return None;
    }
    if file.old.text().is_some() && matches!(file.new, Content::Binary | Content::Symlink(_) | Content::Submodule) {
        return Some(suspicion("this test file is no longer text".to_owned()));
    }
    if Language::of(&file.path).is_none() {
        let message = format!("this test changed, and patchgate does not read `.{}` files", extension(&file.path));
        let has_only_grown = file.hunks().iter().all(|hunk| hunk.old.is_empty())
            && !file.added_lines().iter().any(|(_, line)| may_skip(line));
        return Some(suspicion(message).certainty(if has_only_grown {
            Certainty::Slight
        } else {
            Certainty::Doubtful
        }));
    }
    let facts = context.comparison.sources.side_of(file, Side::New)?;
    let is_changed = |span: &Range<u32>| {
        let lines = facts.lines_of(span);
        file.hunks()
            .iter()
            .any(|hunk| hunk.new.start <= *lines.end() && hunk.new.end.max(hunk.new.start + 1) > *lines.start())
    };
    let unread = facts.unread.iter().find(|span| is_changed(span) && is_in_test_code(&facts, span))?;
    Some(
        suspicion("a changed test has syntax here that patchgate cannot read".to_owned())
            .line(facts.line_of(unread.start))
            .after(facts.excerpt(unread)),
    )
}

/// A change to tests that no text in the diff shows.
fn indirect(file: &ChangedFile) -> Option<Suspicion> {
    let (old, new) = (file.old_entry.as_ref(), file.new_entry.as_ref()?);
    let is_replaced = old.is_some_and(|old| old.id != new.id && old.mode == new.mode);
    let is_script = file.new_text().starts_with("#!") && Language::of(&file.path).is_none();
    let message = match &file.new {
        Content::Submodule if is_replaced => "this submodule of tests is now at another commit".to_owned(),
        Content::Symlink(target) if is_replaced || old.is_none() && is_code(&file.path) => {
            format!("this is a link to {target}, which was not compared as a test")
        }
        _ if is_script && old.is_some_and(|old| old.mode & 0o100 > new.mode & 0o100) => {
            "this test script is no longer executable".to_owned()
        }
        _ => return None,
    };
    Some(Rule::TestUnreadable.suspicion(&file.path, message).bound_to(new.id.to_string()))
}

fn may_skip(line: &str) -> bool {
    ["skip", "ignore", "disabled", "pending", "#if", "return", "exit"]
        .iter()
        .any(|word| line.to_lowercase().contains(word))
}

fn is_in_test_code(file: &FileFacts, span: &Range<u32>) -> bool {
    file.is_test_file || file.test_regions.iter().any(|region| region.contains(&(span.start as usize)))
}
