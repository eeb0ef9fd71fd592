//! Does the change keep the repository's own rules?

mod agent_files;
mod credentials;
mod dependencies;
mod gate_step;
mod generated;
mod hidden_text;
mod limits;
mod migrations;
mod policy_file;
mod public_symbols;
mod stubs;
mod suppressions;
mod text_for_agents;

use super::Context;
use crate::change::ChangedFile;
use crate::change::path::folder;
use crate::model::secrets::{mask, quoted};
use crate::model::words::{contains_any, count};
use crate::model::{Examination, Progress, Rule, Suspicion};

/// A changed file with its added lines, which most of these rules read.
struct Edit<'a> {
    file: &'a ChangedFile,
    added: Vec<(u32, &'a str)>,
}

type Reader = fn(&Context<'_>, &[Edit<'_>]) -> Vec<Suspicion>;

const READERS: [Reader; 13] = [
    policy_file::check,
    gate_step::check,
    credentials::check,
    hidden_text::check,
    limits::check,
    text_for_agents::check,
    agent_files::check,
    generated::check,
    migrations::check,
    suppressions::check,
    stubs::check,
    dependencies::check,
    public_symbols::check,
];

pub fn check(context: &Context<'_>) -> Examination {
    let files = &context.change.files;
    let edits: Vec<Edit<'_>> = files
        .iter()
        .filter(|file| !file.is_only_respelled())
        .map(|file| Edit { file, added: file.added_lines() })
        .collect();
    let suspicions = READERS.iter().flat_map(|reader| reader(context, &edits)).collect();

    let mut what = format!("read {}", count(files.len(), "changed file"));
    let commands = context.policy.repository.commands.len();
    if commands > 0 && context.request.no_run {
        what.push_str(&format!("; {} not run, as running code is switched off", count(commands, "named command")));
    }
    // A large asset is ordinary. Large source could hide anything.
    let needs_reading = |file: &&ChangedFile| crate::change::is_code(&file.path) || agent_files::steers(&file.path);
    let unread: Vec<&ChangedFile> = files.iter().filter(|file| file.new.obstacle().is_some()).collect();
    let progress = match unread.iter().copied().find(needs_reading).and_then(ChangedFile::obstacle) {
        Some(obstacle) => Progress::Stuck(obstacle),
        None if unread.is_empty() => Progress::Done(what),
        None => Progress::Done(format!("{what}, {} of them only by name", unread.len())),
    };
    Examination { suspicions, ..Examination::of(progress) }
}

/// A suspicion about a file as a whole. An override of it covers this content and no other.
fn about_file(rule: Rule, file: &ChangedFile, message: impl Into<String>) -> Suspicion {
    let content = file.new_entry.as_ref().map(|entry| entry.id.to_string()).unwrap_or_default();
    rule.suspicion(&file.path, message).bound_to(content)
}

/// Points the suspicion at the first lines that differ.
fn at_first_hunk(mut suspicion: Suspicion, file: &ChangedFile) -> Suspicion {
    let Some(hunk) = file.hunks().first() else { return suspicion };
    let excerpt = |text: &str, range: &std::ops::Range<u32>| {
        // Masked before it is cut, since half a key is no longer recognised.
        let text = mask(text);
        let lines = text.lines().skip(range.start as usize - 1).take(range.len().min(6));
        Some(lines.map(quoted).collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty())
    };
    suspicion.before = excerpt(file.old_text(), &hunk.old);
    suspicion.after = excerpt(file.new_text(), &hunk.new);
    suspicion.line(hunk.new.start.min(file.new_text().lines().count() as u32).max(1))
}

/// Somebody else's code, kept in this repository.
fn is_vendored(path: &str) -> bool {
    let names = ["vendor", "vendored", "_vendor", "third_party", "third-party", "node_modules", "dist"];
    folder(path).split('/').any(|part| names.contains(&part)) || path.contains(".min.")
}

/// Inputs for tests, which hold odd things on purpose.
fn is_test_data(file: &ChangedFile) -> bool {
    let is_fixture = |part: &str| part.contains("fixture") || part == "testdata";
    (file.role.is_test_side() && !crate::change::is_code(&file.path)) || folder(&file.path).split('/').any(is_fixture)
}

/// For patterns written in this folder, each of which a test compiles.
#[expect(clippy::expect_used, reason = "the pattern is a constant")]
fn pattern(source: &str) -> regex::bytes::Regex {
    // Without Unicode tables a pattern compiles several times faster.
    regex::bytes::RegexBuilder::new(source).unicode(false).build().expect("a valid pattern")
}
