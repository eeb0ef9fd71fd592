//! The legs of a job's matrix that are worth reading: on Linux, and with one version of each tool.

use serde_json::{Map, Value};

use super::Versions;
use crate::facts::settings::scalar;

const MAX_LEGS: usize = 16;

type Leg = Map<String, Value>;

/// A matrix that an expression computes gives one leg, of which nothing is known.
pub fn legs(matrix: &Value, versions: &Versions) -> Vec<Value> {
    let axes =
        matrix.as_object().into_iter().flatten().filter(|(name, _)| !matches!(name.as_str(), "include" | "exclude"));
    let mut legs = vec![Leg::new()];
    for (name, values) in axes {
        let Some(values) = values.as_array() else { return vec![Value::Null] };
        let values = worth_reading(name, values, versions);
        let with = |leg: &Leg, value: &Value| leg.clone().into_iter().chain([(name.clone(), value.clone())]).collect();
        legs = legs.iter().flat_map(|leg| values.iter().map(|value| with(leg, value))).take(MAX_LEGS).collect();
    }
    let included = || matrix["include"].as_array().into_iter().flatten().filter_map(Value::as_object);
    for leg in legs.iter_mut().filter(|leg| !leg.is_empty()) {
        let own = leg.clone();
        let fits = |more: &&Leg| more.iter().all(|(name, value)| own.get(name).is_none_or(|it| it == value));
        leg.extend(included().filter(fits).flat_map(Leg::clone));
    }
    if legs.iter().all(Leg::is_empty) && included().next().is_some() {
        legs = included().filter(|leg| !leg.values().any(is_elsewhere)).cloned().collect();
        legs.sort_by_key(|leg| !leg.iter().any(|(name, value)| is_installed(name, value, versions)));
    }
    if matrix.is_string() { vec![Value::Null] } else { legs.into_iter().take(MAX_LEGS).map(Value::Object).collect() }
}

/// An axis of versions gives the installed one, or else `stable`, or else the newest release.
fn worth_reading<'v>(name: &str, values: &'v [Value], versions: &Versions) -> Vec<&'v Value> {
    let here: Vec<&Value> = values.iter().filter(|value| !is_elsewhere(value)).collect();
    let installed = here.iter().find(|value| is_installed(name, value, versions));
    let stable = here.iter().find(|value| matches!(value.as_str(), Some("stable" | "lts/*")));
    let newest = here.iter().filter_map(|value| Some((release(value)?, value))).max_by(|a, b| a.0.cmp(&b.0));
    match installed.or(stable).or(newest.map(|(_, value)| value)) {
        Some(version) => vec![version],
        None => here,
    }
}

fn release(value: &Value) -> Option<Vec<u32>> {
    scalar(value).trim_end_matches(".x").split('.').map(|part| part.parse().ok()).collect()
}

fn is_installed(axis: &str, value: &Value, versions: &Versions) -> bool {
    let installed = if axis.contains("node") { &versions.node } else { &versions.python };
    installed.as_deref() == Some(scalar(value).trim_end_matches(".x"))
}

pub fn is_elsewhere(system: &Value) -> bool {
    let text = system.to_string().to_lowercase();
    text.contains("windows") || text.contains("macos")
}
