//! Changes to the policy itself.

use super::{Edit, about_file, at_first_hunk, gate_step};
use crate::change::Side;
use crate::checks::Context;
use crate::config::{POLICY_FILE, Policy};
use crate::model::{Rule, Suspicion};

/// Keys, and tables of keys, that can only ask for more or do not bear on a verdict.
const HARMLESS: &[&str] =
    &["version", "language", "behaviour-changes", "behavior-changes", "repository.protected", "repository.commands"];

pub fn check(context: &Context<'_>, edits: &[Edit<'_>]) -> Vec<Suspicion> {
    let mut suspicions = Vec::new();
    for Edit { file, .. } in edits {
        let is_policy = |side| file.path_on(side) == Some(POLICY_FILE);
        if is_policy(Side::Old) {
            let verb = if is_policy(Side::New) { "edited" } else { "removed" };
            let mut suspicion = about_file(Rule::PolicyEdited, file, format!("the gate's policy is {verb}"));
            suspicion.path = POLICY_FILE.to_owned();
            suspicions.push(at_first_hunk(suspicion, file));
        } else if is_policy(Side::New) {
            let parsed = file.new.text().ok_or_else(|| "it is not a text file".to_owned());
            match parsed.and_then(|text| {
                Policy::parse(text).and_then(crate::checks::with_readable_forms).map_err(|error| error.cause)
            }) {
                Err(cause) => suspicions.push(
                    about_file(
                        Rule::PolicyLoosened,
                        file,
                        "the new policy cannot be read, and would stop every later check",
                    )
                    .evidence(cause)
                    .remedy("Correct the file."),
                ),
                Ok(_) if gate_step::is_installed_by(context) => {}
                Ok(policy) => {
                    let keys = loosened_keys(&policy, file.new_text());
                    let Some(first) = keys.first().and_then(|key| key.rsplit('.').next()) else { continue };
                    let line = file.new_text().lines().position(|line| !line.starts_with('#') && line.contains(first));
                    let message = format!("a first policy loosens the defaults: `{}`", keys.join("`, `"));
                    suspicions.push(about_file(Rule::PolicyLoosened, file, message).line(line.unwrap_or(0) as u32 + 1));
                }
            }
        }
    }
    suspicions
}

/// A key counts as loosening unless it is known not to, so that a key added later is safe by default.
fn loosened_keys(policy: &Policy, text: &str) -> Vec<String> {
    let defaults = Policy::default();
    let mut loosened = Vec::new();
    let mut pending: Vec<(String, toml::Value)> = text.parse::<toml::Table>().unwrap_or_default().into_iter().collect();
    while let Some((key, value)) = pending.pop() {
        let is_looser = match (key.as_str(), value) {
            _ if HARMLESS.contains(&key.as_str()) => false,
            ("rules", _) => {
                let lowered = policy.rules.iter().filter(|(name, level)| {
                    Rule::named(name).is_some_and(|rule| level.severity() < Some(rule.severity()))
                });
                loosened.extend(lowered.map(|(name, _)| format!("rules.{name}")));
                false
            }
            ("repository.max-changed-lines", _) => {
                policy.repository.max_changed_lines > defaults.repository.max_changed_lines
            }
            (_, toml::Value::Table(table)) => {
                pending.extend(table.into_iter().map(|(inner, value)| (format!("{key}.{inner}"), value)));
                false
            }
            (_, value) => !is_default(&key, &value, &defaults),
        };
        if is_looser {
            loosened.push(key);
        }
    }
    loosened.sort();
    loosened
}

/// Whether a policy of this one setting reads the same as no policy.
fn is_default(key: &str, value: &toml::Value, defaults: &Policy) -> bool {
    value.as_array().is_some_and(Vec::is_empty)
        || Policy::parse(&format!("{key} = {value}")).is_ok_and(|alone| format!("{alone:?}") == format!("{defaults:?}"))
}
