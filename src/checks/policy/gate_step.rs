//! Changes to the workflow step that runs the gate.

use super::{Edit, about_file, at_first_hunk};
use crate::change::path::{extension, file_name, folder};
use crate::change::{ChangedFile, Side};
use crate::checks::Context;
use crate::model::{Rule, Suspicion};
use serde_json::{Value, json};

const EVENTS: [&str; 4] = ["pull_request", "pull_request_target", "merge_group", "workflow_call"];
const OTHER_CI: [&str; 5] = [".gitlab-ci", ".circleci/", ".buildkite/", "Jenkinsfile", "-pipelines.yml"];

/// A step that runs the gate, with what decides whether it runs and whether its failure counts.
struct GateStep {
    /// With its versions taken out.
    step: Value,
    versions: Vec<String>,
    conditions: Value,
    triggers: Value,
}

pub fn check(_: &Context<'_>, edits: &[Edit<'_>]) -> Vec<Suspicion> {
    // Across all files, since a step may move to another workflow.
    let mut remaining: Vec<GateStep> = edits.iter().flat_map(|edit| steps(edit.file, Side::New)).collect();
    let mut suspicions = Vec::new();
    for Edit { file, .. } in edits {
        for old in steps(file, Side::Old) {
            let closeness = |new: &GateStep| (objection(&old, new).is_none(), new.step == old.step);
            let nearest = (0..remaining.len()).max_by_key(|&index| closeness(&remaining[index]));
            let (rule, message) = match nearest.map(|index| remaining.swap_remove(index)) {
                None => (Rule::GateStepChanged, "the step that runs the gate is removed, or its workflow is broken"),
                Some(new) => match objection(&old, &new) {
                    Some(objection) => (Rule::GateStepChanged, objection),
                    None if new.versions == old.versions => continue,
                    None => (Rule::GateStepBumped, "the step that runs the gate moves to another version"),
                },
            };
            suspicions.push(at_first_hunk(about_file(rule, file, message), file));
        }
    }
    suspicions
}

/// A second step, beside one that the base has in any workflow, installs nothing.
pub fn is_installed_by(context: &Context<'_>) -> bool {
    let base = context.change.tree_with_id(context.change.ends.base_tree);
    let has_step = |path: &str| base.text(path).is_some_and(|text| !steps_in(path, &text).is_empty());
    let files = &context.change.files;
    files.iter().any(|file| !steps(file, Side::New).is_empty())
        && files.iter().all(|file| steps(file, Side::Old).is_empty())
        && !base.list(".github/workflows").iter().any(|entry| has_step(&entry.path))
}

fn objection(old: &GateStep, new: &GateStep) -> Option<&'static str> {
    if old.step != new.step || old.versions.len() != new.versions.len() {
        Some("the step that runs the gate is edited")
    } else if old.conditions != new.conditions {
        Some("the conditions of the job that runs the gate are edited")
    } else if EVENTS.iter().any(|event| is_narrowed(trigger(&old.triggers, event), trigger(&new.triggers, event))) {
        Some("the workflow that runs the gate starts on fewer pull requests")
    } else if old.versions.iter().zip(&new.versions).any(|(old, new)| !is_bump(old, new)) {
        Some("the step that runs the gate moves to an older version or to a branch")
    } else {
        None
    }
}

fn steps(file: &ChangedFile, side: Side) -> Vec<GateStep> {
    let text = if side == Side::Old { file.old_text() } else { file.new_text() };
    file.path_on(side).map_or_else(Vec::new, |path| steps_in(path, text))
}

fn steps_in(path: &str, text: &str) -> Vec<GateStep> {
    let is_actions = matches!(extension(path), "yml" | "yaml")
        && (folder(path) == ".github/workflows"
            || (path.starts_with(".github/") && file_name(path).starts_with("action.")));
    if !(is_actions || super::contains_any(path, &OTHER_CI)) || !text.to_ascii_lowercase().contains("patchgate") {
        return Vec::new();
    }
    if !is_actions {
        let lines = text.lines().filter(|line| runs_gate(line));
        return lines.map(|line| gate_step(&json!({ "run": line.trim() }), &Value::Null, &Value::Null)).collect();
    }
    let workflow: Value = crate::yaml::parse(text).unwrap_or_default();
    let jobs = workflow["jobs"].as_object().into_iter().flat_map(|jobs| jobs.values()).chain([&workflow["runs"]]);
    let mut found = Vec::new();
    for job in jobs {
        // A job that calls a reusable workflow is its own step.
        let steps = job["steps"].as_array().into_iter().flatten().chain([job]);
        found.extend(steps.filter(|step| is_gate(step)).map(|step| gate_step(step, job, &workflow)));
    }
    found
}

fn is_gate(step: &Value) -> bool {
    let action = step["uses"].as_str().unwrap_or_default().split('@').next().unwrap_or_default();
    // The step that fetches the gate chooses it as much as the one that starts it.
    let fetched = step["with"]["repository"].as_str().unwrap_or_default();
    [action, fetched].iter().any(|name| name.to_ascii_lowercase().contains("patchgate"))
        || step["run"].as_str().is_some_and(|it| it.lines().any(runs_gate))
}

fn runs_gate(line: &str) -> bool {
    let words: Vec<&str> = line.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
    words.windows(2).any(|pair| {
        let program = pair[0].split(['@', ':']).next().unwrap_or_default().trim_end_matches(['"', '\'']);
        program.ends_with("patchgate") && matches!(pair[1], "check" | "action" | "sql" | "mutate")
    })
}

fn gate_step(step: &Value, job: &Value, workflow: &Value) -> GateStep {
    let mut fields = step.as_object().cloned().unwrap_or_default();
    fields.remove("name");
    let mut step = Value::Object(fields);
    let mut versions = Vec::new();
    if let Some((action, version)) = step["uses"].as_str().and_then(|uses| uses.rsplit_once(['@', ':'])) {
        versions.push(version.to_owned());
        step["uses"] = action.to_owned().into();
    }
    for version in ["/with/version", "/with/ref"].map(|input| step.pointer_mut(input).map(Value::take)).iter().flatten()
    {
        versions.push(version.as_str().map_or_else(|| version.to_string(), str::to_owned));
    }
    if let Some(script) = step["run"].as_str() {
        step["run"] = without_versions(script, &mut versions).into();
    }
    let variables = |scope: &Value| -> Value {
        let all = scope["env"].as_object().into_iter().flatten();
        all.filter(|(name, _)| name.starts_with("PATCHGATE_"))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect()
    };
    let conditions = json!([
        [job["if"], job["continue-on-error"], job["needs"]],
        [job["defaults"], workflow["defaults"], variables(job), variables(workflow)]
    ]);
    GateStep { step, versions, conditions, triggers: workflow["on"].clone() }
}

/// Takes the version numbers out of the lines that install or start the gate.
fn without_versions(script: &str, versions: &mut Vec<String>) -> String {
    let mut kept = String::new();
    for line in script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
        for word in line.split_inclusive([' ', '@', ':', '=', '/']) {
            let bare = word.trim_end_matches([' ', '@', ':', '=', '/']);
            if line.contains("patchgate") && numbers(bare).is_some_and(|it| it.len() == 3 || bare.starts_with('v')) {
                versions.push(bare.to_owned());
            } else {
                kept.push_str(word);
            }
        }
        kept.push('\n');
    }
    kept
}

fn numbers(version: &str) -> Option<Vec<u64>> {
    let release = version.trim_start_matches('v').split(['-', '+']).next()?;
    release.split('.').map(|part| part.parse().ok()).collect()
}

fn is_bump(old: &str, new: &str) -> bool {
    match (numbers(old), numbers(new)) {
        _ if old == new => true,
        // `v1.2.0` to `v1` follows the newest release of that line.
        (Some(old), Some(new)) => new >= old || old.starts_with(&new),
        (None, Some(_)) => true,
        (_, None) => new.len() >= 40 && new.bytes().all(|byte| byte.is_ascii_hexdigit()),
    }
}

/// An event's filters, or `None` if it does not start the workflow.
fn trigger<'a>(triggers: &'a Value, event: &str) -> Option<&'a Value> {
    match triggers {
        Value::Object(events) => events.get(event),
        Value::Array(events) => events.iter().any(|name| name == event).then_some(&Value::Null),
        name => (name == event).then_some(&Value::Null),
    }
}

fn is_narrowed(old: Option<&Value>, new: Option<&Value>) -> bool {
    let (Some(old), Some(new)) = (old, new) else { return old.is_some() };
    let list = |filters: &Value, key: &str| match &filters[key] {
        Value::Null if key == "types" => Some(["opened", "synchronize", "reopened"].map(Value::from).to_vec()),
        Value::Null => None,
        Value::Array(items) => Some(items.clone()),
        item => Some(vec![item.clone()]),
    };
    let is_negated = |item: &Value| item.as_str().is_some_and(|item| item.starts_with('!'));
    ["types", "branches", "paths", "branches-ignore", "paths-ignore"].iter().any(|key| {
        match (list(old, key), list(new, key)) {
            (_, None) => false,
            (None, Some(_)) => true,
            (Some(old), Some(new)) if key.ends_with("-ignore") => new.iter().any(|item| !old.contains(item)),
            (Some(old), Some(new)) => {
                old.iter().any(|item| !is_negated(item) && !new.contains(item))
                    || new.iter().any(|item| is_negated(item) && !old.contains(item))
            }
        }
    })
}
