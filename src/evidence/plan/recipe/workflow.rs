//! The jobs of GitHub workflows, each as it would run for a pull request on Linux.

use serde_json::{Value, json};

use super::expression::Scope;
use super::tasks::Reader;
use super::{Call, Routine, Variables, matrix};
use crate::change::path::{extension, folder, join};
use crate::facts::settings::{scalar, yaml};

const FOLDER: &str = ".github/workflows";
const EVENTS: &[&str] = &["pull_request", "merge_group", "workflow_call", "push"];
const MAX_STEPS: usize = 200;
/// Local actions may use each other in a circle.
const MAX_NESTING: usize = 3;

/// The jobs that need the least come first.
pub fn routines(reader: &Reader<'_, '_>) -> Vec<Routine> {
    let is_workflow = |path: &&str| folder(path) == FOLDER && matches!(extension(path), "yml" | "yaml");
    let mut routines = Vec::new();
    for path in reader.layout.paths_in(FOLDER).filter(is_workflow) {
        let workflow = reader.layout.text(path).and_then(|text| yaml(&text)).unwrap_or_default();
        for (name, job) in workflow["jobs"].as_object().into_iter().flatten().filter(|_| tests_changes(&workflow)) {
            let legs = matrix::legs(&job["strategy"]["matrix"], reader.versions);
            let legs = legs.iter().filter_map(|leg| routine(reader, &workflow, job, leg)).filter(Routine::runs_tests);
            let plainest = legs.min_by_key(|leg| leg.preparation.len());
            routines.extend(plainest.map(|leg| Routine { source: format!("the job `{name}` of {path}"), ..leg }));
        }
    }
    routines.sort_by_key(|routine| !routine.services.is_null());
    routines
}

/// A push counts unless it is of tags alone, which is a release.
fn tests_changes(workflow: &Value) -> bool {
    let on = &workflow["on"];
    let is_release = |event: &str| !on[event]["tags"].is_null() && on[event]["branches"].is_null();
    let is_listed = |event: &str| on.get(event).is_some() || !on.is_object() && on.to_string().contains(event);
    EVENTS.iter().any(|event| is_listed(event) && !is_release(event))
}

fn routine(reader: &Reader<'_, '_>, workflow: &Value, job: &Value, leg: &Value) -> Option<Routine> {
    let mut scope = Scope(json!({
        "matrix": leg,
        "runner": { "os": "Linux" },
        "github": { "event_name": "pull_request" },
        "inputs": defaults(&workflow["on"]["workflow_call"]["inputs"]),
    }));
    let env: Variables =
        [&workflow["env"], &job["env"]].into_iter().flat_map(|it| variables(&scope.fill(it))).collect();
    scope.0["env"] = json!(env);
    let may_fail = scope.fill(&job["continue-on-error"]);
    let is_off = scope.holds(&job["if"]) == Some(false) || scalar(&may_fail) == "true";
    if is_off || matrix::is_elsewhere(&scope.fill(&job["runs-on"])) {
        return None;
    }
    let usual_folder = [job, workflow].into_iter().find_map(|it| it.pointer("/defaults/run/working-directory"));
    let mut routine = Routine { is_workflow: true, services: scope.fill(&job["services"]), env, ..Routine::default() };
    let mut steps = Vec::new();
    collect(reader, &scope, &job["steps"], 0, &mut steps);
    for mut step in steps {
        if let Some(usual) = usual_folder.filter(|_| step["run"].is_string() && step["working-directory"].is_null()) {
            step["working-directory"] = scope.fill(usual);
        }
        let env: Variables = routine.env.clone().into_iter().chain(variables(&step["env"])).collect();
        let calls = reader.calls(&script(&step), &join("", &scalar(&step["working-directory"])), &env);
        if !routine.runs_tests() && !calls.iter().any(Call::runs_tests) {
            routine.preparation.push(step);
        }
        routine.calls.extend(calls);
    }
    Some(routine)
}

/// The steps that may run, with the repository's own composite actions opened.
fn collect(reader: &Reader<'_, '_>, scope: &Scope, steps: &Value, depth: usize, all: &mut Vec<Value>) {
    for step in steps.as_array().into_iter().flatten().filter(|step| step.is_object()) {
        let holds = scope.holds(&step["if"]);
        if holds == Some(false) || all.len() >= MAX_STEPS {
            continue;
        }
        let mut step = scope.fill(step);
        let local = step["uses"].as_str().filter(|it| it.starts_with("./") && depth < MAX_NESTING);
        let read = |at: &str| ["action.yml", "action.yaml"].iter().find_map(|it| reader.layout.text(&join(at, it)));
        match local.and_then(|at| yaml(&read(&join("", at))?)).filter(|it| it["runs"]["steps"].is_array()) {
            Some(action) => {
                let mut inner = Scope(scope.0.clone());
                let inputs: Variables =
                    defaults(&action["inputs"]).into_iter().chain(variables(&step["with"])).collect();
                inner.0["inputs"] = json!(inputs);
                collect(reader, &inner, &action["runs"]["steps"], depth + 1, all);
            }
            None => {
                step.as_object_mut().filter(|_| holds.is_some()).and_then(|fields| fields.shift_remove("if"));
                all.push(step);
            }
        }
    }
}

fn script(step: &Value) -> String {
    if scalar(&step["uses"]).starts_with("actions-rs/cargo") {
        return format!("cargo {} {}", scalar(&step["with"]["command"]), scalar(&step["with"]["args"]));
    }
    scalar(&step["run"])
}

fn variables(table: &Value) -> Variables {
    table.as_object().into_iter().flatten().map(|(name, value)| (name.clone(), scalar(value))).collect()
}

fn defaults(inputs: &Value) -> Variables {
    let inputs = inputs.as_object().into_iter().flatten();
    inputs.filter_map(|(name, input)| Some((name.clone(), scalar(input.get("default")?)))).collect()
}
