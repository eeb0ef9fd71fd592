//! What the gate's workflow takes over from the repository's own.

use serde_json::{Map, Value, json};

use crate::evidence::plan::recipe::Routine;
use crate::facts::settings::{scalar, shell};

/// GitHub's own actions that choose a toolchain, each with the input that keeps it from starting the repository's
/// package manager.
const TOOLCHAINS: &[(&str, Option<&str>)] = &[
    ("actions/setup-python", None),
    ("actions/setup-node", Some("package-manager-cache")),
    ("actions/setup-go", Some("cache")),
    ("actions/setup-java", None),
];
/// Parts of the names of actions that provide nothing which the tests need.
const INCIDENTAL: &[&str] =
    &["actions/checkout", "cache", "-artifact", "harden-runner", "codecov", "lint", "paths-filter", "problem-match"];
/// Parts of the names of those whose work `run.setup` does in the sandbox.
const INSTALLERS: &[&str] = &[
    "setup-uv",
    "install-poetry",
    "pnpm/",
    "setup-bun",
    "npm-install",
    "toolchain",
    "actions-rs/",
    "gradle/",
    "setup-just",
    "wntrblm/nox",
    "taiki-e/install-action",
];
/// Programs that change the machine, and that no sandbox can run.
const PRIVILEGED: &[&str] = &["sudo", "apt-get", "docker", "docker-compose"];
const STARTERS: &[&str] = &["systemctl", "service", "docker", "docker-compose"];

#[derive(Default)]
pub struct Steps {
    pub steps: Vec<Value>,
    pub services: Map<String, Value>,
    pub env: Map<String, Value>,
    pub submodules: Option<String>,
    /// They run other people's code, or the pull request's, outside the sandbox.
    pub need_own_job: bool,
    /// The tests must reach servers outside the sandbox.
    pub start_servers: bool,
}

pub fn needs_own_job(routine: &Routine) -> bool {
    !routine.services.is_null() || routine.preparation.iter().any(is_foreign)
}

fn action(step: &Value) -> String {
    scalar(&step["uses"]).split('@').next().unwrap_or_default().to_lowercase()
}

fn is_among(step: &Value, parts: &[&str]) -> bool {
    parts.iter().any(|part| action(step).contains(part))
}

fn runs_any(step: &Value, programs: &[&str]) -> bool {
    let commands = shell::commands(&scalar(&step["run"]), true, true);
    commands.iter().any(|command| command.words.iter().take(2).any(|word| programs.contains(&word.as_str())))
}

fn is_foreign(step: &Value) -> bool {
    let is_known = is_among(step, INCIDENTAL) || is_among(step, INSTALLERS) || toolchain(step).is_some();
    let installs_runner = step["uses"].is_string() && step.to_string().contains("nextest");
    step["uses"].is_string() && !is_known || installs_runner || runs_any(step, PRIVILEGED)
}

/// The step with only the inputs that choose a version.
fn toolchain(step: &Value) -> Option<Value> {
    let (_, switch) = TOOLCHAINS.iter().find(|(name, _)| *name == action(step))?;
    let chooses_version = |(name, value): &(&String, &Value)| {
        let is_choice = name.contains("-version") || matches!(name.as_str(), "distribution" | "allow-prereleases");
        is_choice && !scalar(value).contains("${{")
    };
    let inputs = step["with"].as_object().into_iter().flatten().filter(chooses_version);
    let mut inputs: Map<String, Value> = inputs.map(|(name, value)| (name.clone(), value.clone())).collect();
    inputs.extend(switch.map(|name| (name.to_owned(), false.into())));
    Some(if inputs.is_empty() {
        json!({ "uses": step["uses"] })
    } else {
        json!({ "uses": step["uses"], "with": inputs })
    })
}

/// The job that runs a pull request gets no secret.
fn without_secrets(value: &Value) -> Value {
    let is_public =
        |(_, it): &(&String, &Value)| !it.as_str().is_some_and(|text| text.contains("${{") && text.contains("secrets"));
    match value.as_object() {
        Some(fields) => {
            let kept = fields.iter().filter(is_public).map(|(name, it)| (name.clone(), without_secrets(it)));
            kept.filter(|(_, it)| *it != json!({})).collect()
        }
        None => value.clone(),
    }
}

impl Steps {
    pub fn of<'r>(routines: impl Iterator<Item = &'r Routine> + Clone) -> Self {
        let mut all = Self { need_own_job: routines.clone().any(needs_own_job), ..Self::default() };
        for routine in routines {
            routine.preparation.iter().for_each(|step| all.add(step));
            if all.need_own_job {
                all.services.extend(without_secrets(&routine.services).as_object().cloned().unwrap_or_default());
                let literals = routine.env.iter().filter(|(_, value)| !value.contains("${{"));
                all.env.extend(literals.map(|(name, value)| (name.clone(), value.as_str().into())));
            }
        }
        all.start_servers = !all.services.is_empty() || all.steps.iter().any(|step| runs_any(step, STARTERS));
        all
    }

    fn add(&mut self, step: &Value) {
        if action(step) == "actions/checkout" {
            let wanted =
                Some(scalar(&step["with"]["submodules"])).filter(|it| matches!(it.as_str(), "true" | "recursive"));
            self.submodules = self.submodules.take().or(wanted);
        }
        let is_needed =
            is_foreign(step) || self.need_own_job && is_among(step, INSTALLERS) && action(step) != "actions-rs/cargo";
        let own = toolchain(step).or_else(|| is_needed.then(|| without_secrets(step)));
        let is_whole = |step: &Value| step["uses"].is_string() || step["run"].is_string();
        let is_new = |step: &Value| {
            !self.steps.iter().any(|it| it == step || toolchain(it).is_some() && action(it) == action(step))
        };
        let own = own.filter(is_whole).filter(is_new);
        self.steps.extend(own);
    }
}
