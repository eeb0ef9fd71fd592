//! Comments and settings that switch a linter or a type checker off, and name no rule.

use super::{Edit, contains_any, generated, is_test_data, is_vendored, quoted};
use crate::change::path::{extension, file_name};
use crate::change::{Role, is_code};
use crate::checks::Context;
use crate::model::{Certainty, Rule, Suspicion};

const CUES: &[&str] = &["ignore", "noqa", "nocheck", "lint", "allow(", "SuppressWarnings", "heck", "rubocop"];
/// Whole comments, without their spaces.
const FOR_A_FILE: &[&str] = &[
    "eslint-disable",
    "oxlint-disable",
    "tslint:disable",
    "deno-lint-ignore-file",
    "mypy:ignore-errors",
    "mypy:ignore-errors=true",
    "ruff:noqa",
    "flake8:noqa",
    "pylint:skip-file",
    "pylint:disable=all",
    "pyre-ignore-all-errors",
    "rubocop:disableall",
    "shellcheckdisable=all",
    "checkstyle:off",
    "nolint:all",
];
const FOR_A_LINE: &[&str] = &[
    "noqa",
    "type:ignore",
    "pyright:ignore",
    "@ts-ignore",
    "eslint-disable-line",
    "eslint-disable-next-line",
    "nolint",
];
const SETTINGS: &[&str] = &["ignore_errors=true", "\"nocheck\":true", "typecheckingmode=\"off\"", "ignore=[\"all\"]"];

pub fn check(_: &Context<'_>, edits: &[Edit<'_>]) -> Vec<Suspicion> {
    let mut suspicions = Vec::new();
    for Edit { file, added } in edits {
        let is_settings = file.role == Role::Config || file_name(&file.path) == "mypy.ini";
        if !(is_code(&file.path) || is_settings) || is_vendored(&file.path) || is_test_data(file) {
            continue;
        }
        let reach_of = |line: &str| reach(&file.path, line);
        let found: Vec<_> = added.iter().filter_map(|&(number, line)| Some((number, line, reach_of(line)?))).collect();
        if found.is_empty() || generated::is_marked(file.new_text()) {
            continue;
        }
        for (wanted, certainty, message) in [
            (Reach::Wide, Certainty::Doubtful, "a linter or type checker is switched off wholesale"),
            (Reach::Line, Certainty::Slight, "every lint or type error on a line is silenced"),
        ] {
            let total = |text: &str| text.lines().filter(|line| reach_of(line) == Some(wanted)).count();
            // A suppression that only moved, or whose line was edited, is not new.
            if let Some(&(number, line, _)) = found.iter().find(|it| it.2 == wanted)
                && total(file.new_text()) > total(file.old_text())
            {
                let suspicion = Rule::BlanketSuppression.suspicion(&file.path, message).certainty(certainty);
                suspicions.push(suspicion.line(number).after(quoted(line)));
            }
        }
    }
    suspicions
}

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Wide,
    Line,
}

fn reach(path: &str, line: &str) -> Option<Reach> {
    if !contains_any(line, CUES) {
        return None;
    }
    let dense: String = line.split_whitespace().collect::<String>().to_ascii_lowercase();
    if !is_code(path) {
        let is_coverage = file_name(path) == ".coveragerc";
        return (!is_coverage && SETTINGS.contains(&dense.trim_end_matches(','))).then_some(Reach::Wide);
    }
    if let Some(lints) = dense.strip_prefix("#![allow(").or_else(|| dense.strip_prefix("#[allow(")) {
        let is_group =
            |lint| matches!(lint, "warnings" | "clippy::all") || (lint == "unused" && line.starts_with("#!"));
        return lints.split([',', ')']).any(is_group).then_some(Reach::Wide);
    }
    if dense.starts_with("@suppresswarnings(") {
        return dense.contains("\"all\"").then_some(Reach::Wide);
    }
    let marks: &[&str] = if matches!(extension(path), "py" | "pyi" | "rb" | "sh") { &["#"] } else { &["//", "/*"] };
    let (start, mark) = marks.iter().filter_map(|mark| Some((dense.find(mark)?, mark))).min()?;
    let comment = dense[start + mark.len()..].trim_start_matches('*');
    let directive = ["*/", "--", "#", "//"].iter().fold(comment, |text, end| text.split(end).next().unwrap_or(text));
    let is_alone = start == 0;
    let is_wide = FOR_A_FILE.contains(&directive)
        || directive.starts_with("@ts-nocheck")
        || directive.starts_with("biome-ignore-alllint:")
        || (matches!(directive, "type:ignore" | "nolint") && line.starts_with(mark));
    if is_alone && is_wide { Some(Reach::Wide) } else { FOR_A_LINE.contains(&directive).then_some(Reach::Line) }
}
