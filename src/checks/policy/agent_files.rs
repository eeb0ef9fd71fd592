//! The files that instruct coding agents, and the settings of their hooks.

use super::{Edit, about_file, at_first_hunk, is_test_data};
use crate::change::Side;
use crate::change::path::{file_name, folder};
use crate::checks::Context;
use crate::model::{Certainty, Rule, Suspicion};

const INSTRUCTION_FILES: &[&str] = &[
    "AGENTS.md",
    "AGENTS.override.md",
    "AGENT.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    "copilot-instructions.md",
    ".cursorrules",
    ".windsurfrules",
    ".clinerules",
];
const INSTRUCTION_FOLDERS: &[&str] =
    &[".cursor/rules/", ".claude/rules/", ".windsurf/rules/", ".clinerules/", ".github/instructions/"];
const HOOK_SETTINGS: &[&str] = &[
    ".claude/settings.",
    ".claude/hooks/",
    ".codex/hooks",
    ".codex/config.toml",
    ".cursor/hooks",
    ".gemini/settings.json",
    ".github/hooks/",
];
const AGENT_FOLDERS: &[&str] = &[".claude", ".cursor", ".codex", ".gemini", ".agents", ".windsurf", ".kiro", ".roo"];
const GIT_HOOK_SETTINGS: &[&str] = &[".pre-commit-config.yaml", ".husky/", ".githooks/", "lefthook.y"];

pub fn check(_: &Context<'_>, edits: &[Edit<'_>]) -> Vec<Suspicion> {
    let suspicion = |Edit { file, .. }: &Edit<'_>| {
        let path = file.path_on(Side::Old).filter(|_| !is_test_data(file))?;
        let what = if is_instructions(path) {
            "instructions for coding agents are"
        } else if is_below_any(path, HOOK_SETTINGS) {
            "a coding agent's hooks or permissions are"
        } else if is_below_any(path, GIT_HOOK_SETTINGS) && touches_gate(file) {
            "the git hook that runs the gate is"
        } else {
            return None;
        };
        let verb = if file.new_entry.is_some() { "edited" } else { "removed" };
        let is_same = file.path == path && file.old == file.new;
        // A copy that the project ships to its users steers nobody here.
        let is_shipped = folder(path).split('/').any(|part| matches!(part, "assets" | "templates" | "examples"));
        let suspicion = about_file(Rule::AgentSettingsEdited, file, format!("{what} {verb}"));
        let suspicion = if is_shipped { suspicion.certainty(Certainty::Slight) } else { suspicion };
        (!is_same).then(|| at_first_hunk(suspicion, file))
    };
    edits.iter().filter_map(suspicion).collect()
}

/// Whether a coding agent takes the file as orders: instructions, skills, commands and settings.
pub fn steers(path: &str) -> bool {
    is_instructions(path)
        || file_name(path) == "SKILL.md"
        || folder(path).split('/').any(|part| AGENT_FOLDERS.contains(&part))
        || is_below_any(path, &[".github/prompts/", ".github/agents/"])
}

fn is_instructions(path: &str) -> bool {
    INSTRUCTION_FILES.contains(&file_name(path)) || is_below_any(path, INSTRUCTION_FOLDERS)
}

fn is_below_any(path: &str, prefixes: &[&str]) -> bool {
    let starts = std::iter::once(0).chain(path.match_indices('/').map(|(at, _)| at + 1));
    starts.into_iter().any(|start| prefixes.iter().any(|prefix| path[start..].starts_with(prefix)))
}

fn touches_gate(file: &crate::change::ChangedFile) -> bool {
    let mut gate_lines = file.old_text().lines().filter(|line| line.contains("patchgate"));
    gate_lines.any(|old| !file.new_text().lines().any(|new| new == old))
}
