//! The scripts that a CI file runs, and whether each has to pass.

use serde_json::Value;

use super::documents::{scalar, yaml};
use crate::change::path::file_name;

#[derive(Clone)]
pub struct Script {
    pub job: String,
    pub text: String,
    pub folder: String,
    pub has_pipefail: bool,
    /// Why it does not have to pass on a pull request, if it does not.
    pub excuse: Option<&'static str>,
    /// Paths whose change does not start it.
    pub ignored_paths: Vec<String>,
}

pub fn is_ci(path: &str) -> bool {
    let is_yaml = path.ends_with(".yml") || path.ends_with(".yaml");
    is_yaml
        && (path.starts_with(".github/workflows/")
            || path.starts_with(".github/actions/")
            || path.starts_with(".circleci/")
            || matches!(
                file_name(path),
                ".gitlab-ci.yml" | ".travis.yml" | "azure-pipelines.yml" | "bitbucket-pipelines.yml"
            ))
}

pub fn scripts(path: &str, text: &str) -> Vec<Script> {
    let (document, mut all) = (yaml(text).unwrap_or_default(), Vec::new());
    let triggers = if document["on"].is_null() { &document["true"] } else { &document["on"] };
    let starts_on =
        |event: &str| triggers.get(event).is_some() || !triggers.is_object() && triggers.to_string().contains(event);
    let is_automatic = !path.starts_with(".github/workflows/")
        || ["pull_request", "pull_request_target", "push", "merge_group", "workflow_call"].into_iter().any(starts_on);
    let only_after_merge = triggers.is_object()
        && !["pull_request", "pull_request_target", "merge_group", "workflow_call"].into_iter().any(starts_on)
        && !triggers["push"]["branches"].is_null();
    let excuse = (!is_automatic || only_after_merge).then_some("it no longer runs on pull requests");
    let ignored_paths = ["pull_request", "push"]
        .iter()
        .filter_map(|it| triggers[it]["paths-ignore"].as_array())
        .flatten()
        .map(scalar)
        .collect();
    let outer = Script {
        job: String::new(),
        text: String::new(),
        folder: String::new(),
        has_pipefail: !path.starts_with(".github/"),
        excuse,
        ignored_paths,
    };
    let jobs = document.get("jobs").unwrap_or(&document);
    match jobs.as_object() {
        Some(named) => named.iter().for_each(|(name, job)| {
            collect(&Value::from_iter([(name.clone(), job.clone())]), &outer, name, &document, &mut all)
        }),
        None => collect(jobs, &outer, "", &document, &mut all),
    }
    all
}

fn collect(node: &Value, outer: &Script, job: &str, document: &Value, all: &mut Vec<Script>) {
    let Some(members) = node.as_object() else {
        let mut here = outer.clone();
        for step in node.as_array().into_iter().flatten() {
            if let Some(is_other) = checks_out_another_ref(step) {
                here.excuse = outer.excuse.or(is_other.then_some("it now runs on a checkout of another ref"));
            }
            collect(step, &here, job, document, all);
        }
        return;
    };
    let is_set = |key: &str| matches!(&*scalar(&node[key]).replace([' ', '$', '{', '}'], ""), "true");
    let condition = scalar(&node["if"]).replace([' ', '$', '{', '}'], "");
    let is_never = condition == "false"
        || condition.ends_with("&&false")
        || condition.starts_with("false&&")
        || matches!(node["when"].as_str(), Some("never" | "manual"));
    let is_not_for_pulls = !condition.contains("||")
        && ["event_name=='push'", "event_name!='pull_request'", "=='workflow_dispatch'", "=='schedule'", "ref=='refs/"]
            .iter()
            .any(|it| condition.contains(it));
    let excuses = [
        (
            is_set("continue-on-error") || is_set("allow_failure") || is_set("continueOnError"),
            "it is now allowed to fail",
        ),
        (is_never, "it is switched off"),
        (is_not_for_pulls, "it no longer runs on pull requests"),
    ];
    let defaults = |key: &str| {
        [&node[key], &node["defaults"]["run"][key], &document["defaults"]["run"][key]]
            .into_iter()
            .find_map(Value::as_str)
    };
    let here = Script {
        job: job.to_owned(),
        text: String::new(),
        folder: defaults("working-directory").map_or(outer.folder.clone(), |it| crate::change::path::join("", it)),
        has_pipefail: outer.has_pipefail || defaults("shell") == Some("bash"),
        excuse: excuses.into_iter().find_map(|(holds, why)| holds.then_some(why)).or(outer.excuse),
        ignored_paths: outer.ignored_paths.clone(),
    };
    if scalar(&node["uses"]).starts_with("actions-rs/cargo") {
        let [command, arguments] = ["command", "args"].map(|key| scalar(&node["with"][key]).replace('\n', " "));
        return all.push(Script { text: format!("cargo {command} {arguments}"), ..here });
    }
    for (key, value) in members {
        let lines: Vec<&str> = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
            .iter()
            .filter_map(Value::as_str)
            .collect();
        if matches!(key.as_str(), "run" | "script" | "command" | "bash") && !lines.is_empty() {
            let holders = [&document["env"], &document["jobs"][job]["env"], &node["env"]];
            let variables = holders
                .into_iter()
                .filter_map(Value::as_object)
                .flatten()
                .map(|(name, value)| format!("export {name}='{}'\n", scalar(value)));
            all.push(Script {
                text: variables.chain([lines.join("\n")]).collect(),
                job: here.job.clone(),
                folder: here.folder.clone(),
                ignored_paths: here.ignored_paths.clone(),
                ..here
            });
        } else {
            collect(value, &here, job, document, all);
        }
    }
}

/// For a step that checks the repository out in place, whether it is known to take something else than the change.
fn checks_out_another_ref(step: &Value) -> Option<bool> {
    let is_in_place = step["with"]["path"].is_null() && step["with"]["repository"].is_null();
    let wanted = scalar(&step["with"]["ref"]);
    let is_computed = wanted.contains("${{");
    let is_the_base = ["base_ref", "pull_request.base", "default_branch"].iter().any(|it| wanted.contains(it));
    let is_other = !wanted.is_empty() && (!is_computed || is_the_base && !wanted.contains("head"));
    (is_in_place && scalar(&step["uses"]).starts_with("actions/checkout")).then_some(is_other)
}
