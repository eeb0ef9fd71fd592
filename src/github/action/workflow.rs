//! What a runner tells a step, and the files through which the step answers.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Error, Explain, Result};
use crate::github::locate::{is_repository_name, variable};

const OUTSIDE: &str = "`patchgate action` is for a GitHub Actions workflow. Elsewhere, use `patchgate check`.";

pub struct Workflow {
    pub event_name: String,
    pub event: Value,
    pub repo: String,
    pub api_url: String,
    pub server_url: String,
    pub token: String,
    pub workspace: PathBuf,
}

impl Workflow {
    pub fn from_environment() -> Result<Self> {
        let required = |name, remedy| variable(name).ok_or_else(|| Error::new(format!("{name} is not set"), remedy));
        let event_name = required("GITHUB_EVENT_NAME", OUTSIDE)?;
        let path = required("GITHUB_EVENT_PATH", OUTSIDE)?;
        let payload = std::fs::read(&path).explain(format_args!("read the event at {path}"), OUTSIDE)?;
        let repo = required("GITHUB_REPOSITORY", OUTSIDE)?;
        if !is_repository_name(&repo) {
            return Err(Error::new(format!("GITHUB_REPOSITORY is `{repo}`, not OWNER/NAME"), OUTSIDE));
        }
        Ok(Self {
            event_name,
            event: serde_json::from_slice(&payload).explain(format_args!("read the event at {path}"), OUTSIDE)?,
            repo,
            api_url: variable("GITHUB_API_URL").unwrap_or_else(|| "https://api.github.com".into()),
            server_url: variable("GITHUB_SERVER_URL").unwrap_or_else(|| "https://github.com".into()),
            token: required("GITHUB_TOKEN", "Pass it to the step: `env: { GITHUB_TOKEN: ${{ github.token }} }`.")?,
            workspace: variable("GITHUB_WORKSPACE").unwrap_or_else(|| ".".into()).into(),
        })
    }

    /// The part of the event at a JSON pointer.
    pub fn field<T: DeserializeOwned>(&self, pointer: &str) -> Result<T> {
        T::deserialize(self.event.pointer(pointer).unwrap_or(&Value::Null))
            .explain(format_args!("read {pointer} in the `{}` event", self.event_name), OUTSIDE)
    }

    pub fn run_url(&self) -> Option<String> {
        Some(format!("{}/{}/actions/runs/{}", self.server_url, self.repo, variable("GITHUB_RUN_ID")?))
    }
}

/// A word that text from a pull request cannot guess.
pub fn secret_word() -> String {
    use std::hash::{BuildHasher, RandomState};
    format!("{:016x}{:016x}", RandomState::new().hash_one(0), RandomState::new().hash_one(1))
}

pub fn set_output(name: &str, value: &str) -> Result<()> {
    let end = secret_word();
    let entry = if value.contains(['\n', '\r']) {
        format!("{name}<<{end}\n{value}\n{end}\n")
    } else {
        format!("{name}={value}\n")
    };
    append("GITHUB_OUTPUT", &entry)
}

pub fn add_summary(markdown: &str) -> Result<()> {
    append("GITHUB_STEP_SUMMARY", markdown)
}

fn append(name: &str, text: &str) -> Result<()> {
    let Some(path) = variable(name) else { return Ok(()) };
    let file = std::fs::OpenOptions::new().create(true).append(true).open(Path::new(&path));
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .explain(format_args!("write {name}"), "Check the runner's disk.")
}
