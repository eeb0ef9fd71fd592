//! The policy's named commands: build, type check, lint, format.

use super::runner::diagnosis;
use super::sandbox::{Exit, Job};
use super::session::Session;
use super::trees::layout::Layout;
use super::trees::workspace::Workspace;
use crate::change::Side;
use crate::error::{Error, Result};
use crate::model::Check;
use crate::model::observation::{FailedCommand, OnBase};
use crate::model::run::{FailureClass, RootCause};
use std::collections::HashMap;

const NOT_FOUND: i32 = 127;

pub fn gather(session: &Session<'_>) -> Vec<Result<Option<FailedCommand>, String>> {
    if session.context.change.files.is_empty() {
        return Vec::new();
    }
    let mut trees = Trees { session, head: None, base: None };
    let commands = session.context.policy.repository.commands.iter();
    commands.map(|(name, script)| trees.run(name, script).map_err(|error| super::explain(&error))).collect()
}

/// The commands share one tree for each side, so that a build serves the linter after it.
struct Trees<'s, 'a> {
    session: &'s Session<'a>,
    head: Option<Workspace>,
    base: Option<Workspace>,
}

impl Trees<'_, '_> {
    fn run(&mut self, name: &str, script: &str) -> Result<Option<FailedCommand>> {
        let session = self.session;
        let job = Job::shell(Check::Policy, name, script).merge_output();
        let head = prepared(session, &mut self.head, "head", session.head()?)?;
        let Some((code, output)) = failure(head, &job, name)? else { return Ok(None) };
        let base = prepared(session, &mut self.base, "base", session.base()?)?;
        let failed =
            |cause, on_base| Some(FailedCommand { name: name.to_owned(), script: script.to_owned(), cause, on_base });
        let mut cause = diagnosis::of_output(head, "", &output);
        let Some((_, mut on_base)) = failure(base, &job, name)? else {
            cause.path = cause.path.or_else(|| output.lines().find_map(|line| file_named(head, line)));
            return Ok(failed(cause, OnBase::Passes));
        };
        if code == NOT_FOUND || cause.class == FailureClass::Environment {
            let remedy = "Install what it needs, or provide it with `run.setup`.";
            return Err(Error::new(format!("the `{name}` command cannot run here: {}", cause.message), remedy));
        }
        for file in &session.context.change.files {
            if let Some(old) = file.path_on(Side::Old).filter(|&old| old != file.path) {
                on_base = on_base.replace(old, &file.path);
            }
        }
        Ok(match from_first_new_error(head, &output, &on_base) {
            Some(lines) => {
                let text = lines.join("\n");
                let (path, line) = diagnosis::place_in(head, "", &text).unzip();
                let cause = RootCause {
                    path: path.or_else(|| file_named(head, &text)),
                    line,
                    ..diagnosis::failure(&text, None).cause
                };
                failed(cause, OnBase::LacksThisError)
            }
            None => failed(cause, OnBase::FailsAlike),
        })
    }
}

fn prepared<'w>(
    session: &Session<'_>,
    slot: &'w mut Option<Workspace>,
    name: &str,
    layout: &Layout<'_>,
) -> Result<&'w Workspace> {
    if let Some(workspace) = slot.take() {
        return Ok(slot.insert(workspace));
    }
    let workspace = session.workspace(name, layout)?;
    for project in session.projects().unwrap_or_default().iter().filter(|project| project.root.is_empty()) {
        session.warm(&workspace, layout, project)?;
    }
    Ok(slot.insert(workspace))
}

/// The exit code and the output, if the command failed.
fn failure(workspace: &Workspace, job: &Job, name: &str) -> Result<Option<(i32, String)>> {
    let finished = workspace.run(job)?;
    match finished.exit {
        Exit::Code(0) => Ok(None),
        Exit::Code(code) => Ok(Some((code, finished.output().replace(&format!("{}/", workspace.inside("")), "")))),
        Exit::Stopped(cap) => Err(Error::new(
            format!("the `{name}` command {}", cap.describe(workspace.caps())),
            "Raise that cap, or make the command lighter.",
        )),
    }
}

/// Lines are compared without their numbers, since an old error moves when code is added above it.
fn from_first_new_error<'o>(workspace: &Workspace, output: &'o str, on_base: &str) -> Option<Vec<&'o str>> {
    let shape = |line: &str| -> Vec<String> {
        let words = line.split(|it: char| !it.is_alphabetic()).filter(|word| !word.is_empty());
        words.map(|word| word.trim_end_matches('s').to_owned()).collect()
    };
    let mut known: HashMap<Vec<String>, usize> = HashMap::new();
    on_base.lines().for_each(|line| *known.entry(shape(line)).or_default() += 1);
    let lines: Vec<&str> = output.lines().collect();
    let first = lines.iter().enumerate().position(|(index, line)| {
        if let Some(left) = known.get_mut(&shape(line)).filter(|left| **left > 0) {
            *left -= 1;
            return false;
        }
        let lower = line.trim().to_lowercase();
        let is_warning = lower.contains("warning") || (index > 0 && lines[index - 1].starts_with("warning"));
        let is_error = shape(&lower).first().is_some_and(|word| word == "error") || lower.contains("  error  ");
        !is_warning && (is_error || file_named(workspace, line).is_some())
    })?;
    // Some tools put the place on a line of its own, under the error.
    let start = first - usize::from(first > 0 && lines[first].trim_start().starts_with("-->"));
    Some(lines.into_iter().skip(start).take(6).collect())
}

fn file_named(workspace: &Workspace, text: &str) -> Option<String> {
    let words = text.split(|it: char| it.is_whitespace() || ":(),'\"`".contains(it));
    let paths = words.filter(|word| word.contains('.') && word.ends_with(char::is_alphanumeric));
    paths.filter_map(|word| workspace.relative("", word)).find(|path| workspace.has(path))
}
