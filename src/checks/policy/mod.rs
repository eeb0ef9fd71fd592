//! Does the change keep the repository's own rules?

mod agent_files;
mod claims;
pub mod credentials;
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

use crate::change::ChangedFile;
use crate::change::path::folder;
use crate::pipeline::Context;
use crate::report::count;
use crate::verdict::{Check, Finding, Report};

rules! {
    POLICY_EDITED = "policy-edited", Policy, Block;
    POLICY_LOOSENED = "policy-loosened", Policy, Block;
    GATE_STEP_CHANGED = "gate-step-changed", Policy, Block;
    CREDENTIAL_ADDED = "credential-added", Policy, Block;
    HIDDEN_TEXT = "hidden-text", Policy, Block;
    PROTECTED_PATH = "protected-path", Policy, Block;
    COMMAND_FAILED = "command-failed", Policy, Block;
    GATE_STEP_BUMPED = "gate-step-bumped", Policy, Warn;
    TEXT_FOR_AGENTS = "text-for-agents", Policy, Warn;
    AGENT_SETTINGS_EDITED = "agent-settings-edited", Policy, Warn;
    GENERATED_EDITED = "generated-edited", Policy, Warn;
    MIGRATION_EDITED = "migration-edited", Policy, Warn;
    BLANKET_SUPPRESSION = "blanket-suppression", Policy, Warn;
    STUB_FUNCTION = "stub-function", Policy, Warn;
    CLAIM_CONTRADICTED = "claim-contradicted", Policy, Warn;
    DEPENDENCY_ADDED = "dependency-added", Policy, Note;
    MIGRATION_ADDED = "migration-added", Policy, Note;
    PUBLIC_SYMBOL_CHANGED = "public-symbol-changed", Policy, Note;
    OUT_OF_SCOPE = "out-of-scope", Policy, Note;
    CHANGE_TOO_LARGE = "change-too-large", Policy, Note;
}

const MAX_QUOTED_CHARS: usize = 240;

/// A changed file with its added lines, which most of these rules read.
struct Edit<'a> {
    file: &'a ChangedFile,
    added: Vec<(u32, &'a str)>,
}

type Reader = fn(&Context<'_>, &[Edit<'_>]) -> Vec<Finding>;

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

pub fn check(context: &Context<'_>, report: &mut Report) {
    let files = &context.change.files;
    let edits: Vec<Edit<'_>> = files
        .iter()
        .filter(|file| !file.is_only_respelled())
        .map(|file| Edit { file, added: file.added_lines() })
        .collect();
    report.findings.extend(READERS.iter().flat_map(|reader| reader(context, &edits)));

    let mut what = format!("read {}", count(files.len(), "changed file"));
    let commands = context.policy.repository.commands.len();
    if commands > 0 && context.request.no_run {
        what.push_str(&format!("; {} not run, as running code is switched off", count(commands, "named command")));
    }
    // A large asset is ordinary. Large source could hide anything.
    let needs_reading = |file: &&ChangedFile| crate::change::is_code(&file.path) || agent_files::steers(&file.path);
    let unread: Vec<&ChangedFile> = files.iter().filter(|file| file.new.obstacle().is_some()).collect();
    match unread.iter().copied().find(needs_reading).and_then(ChangedFile::obstacle) {
        Some(obstacle) => report.undecided(Check::Policy, obstacle),
        None if unread.is_empty() => report.completed(Check::Policy, what),
        None => report.completed(Check::Policy, format!("{what}, {} of them only by name", unread.len())),
    }
}

/// Runs last, when the evidence is in.
pub fn conclude(context: &Context<'_>, report: &mut Report) {
    if context.wants(Check::Policy) {
        let contradicted = claims::check(context, report);
        report.findings.extend(contradicted);
    }
    credentials::mask_report(report);
}

/// A finding about a file as a whole. An override of it covers this content and no other.
fn about_file(rule: &crate::rule::Rule, file: &ChangedFile, message: impl Into<String>) -> Finding {
    let content = file.new_entry.as_ref().map(|entry| entry.id.to_string()).unwrap_or_default();
    rule.finding(&file.path, message).bound_to(content)
}

/// Points the finding at the first lines that differ.
fn at_first_hunk(mut finding: Finding, file: &ChangedFile) -> Finding {
    let Some(hunk) = file.hunks().first() else { return finding };
    let excerpt = |text: &str, range: &std::ops::Range<u32>| {
        // Masked before it is cut, since half a key is no longer recognised.
        let text = credentials::mask(text);
        let lines = text.lines().skip(range.start as usize - 1).take(range.len().min(6));
        Some(lines.map(quoted).collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty())
    };
    finding.before = excerpt(file.old_text(), &hunk.old);
    finding.after = excerpt(file.new_text(), &hunk.new);
    finding.line(hunk.new.start.min(file.new_text().lines().count() as u32).max(1))
}

/// One line, short enough to show.
fn quoted(line: &str) -> String {
    crate::report::shortened(credentials::mask(line).trim(), MAX_QUOTED_CHARS)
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

fn contains_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}

/// For patterns written in this folder, each of which a test compiles.
#[expect(clippy::expect_used, reason = "the pattern is a constant")]
fn pattern(source: &str) -> regex::bytes::Regex {
    // Without Unicode tables a pattern compiles several times faster.
    regex::bytes::RegexBuilder::new(source).unicode(false).build().expect("a valid pattern")
}
