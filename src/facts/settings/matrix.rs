//! The legs of a workflow's matrices.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::documents::{scalar, yaml};

/// The values that each axis of a job's matrix takes, in a list of its own or in a leg that is included.
pub type Axes = BTreeMap<String, BTreeSet<String>>;

/// By job. A matrix that an expression computes is left out.
pub fn of_workflow(text: &str) -> BTreeMap<String, Axes> {
    let document = yaml(text).unwrap_or_default();
    let jobs = document["jobs"].as_object().into_iter().flatten();
    jobs.filter_map(|(name, job)| Some((name.clone(), axes(&job["strategy"]["matrix"])?))).collect()
}

/// The legs that each job's matrix leaves out, as they are written.
pub fn exclusions(text: &str) -> BTreeSet<(String, String)> {
    let document = yaml(text).unwrap_or_default();
    let of_job = |(name, job): (&String, &Value)| {
        let legs = job["strategy"]["matrix"]["exclude"].as_array().into_iter().flatten();
        legs.map(|leg| (name.clone(), leg.to_string())).collect::<Vec<_>>()
    };
    document["jobs"].as_object().into_iter().flatten().flat_map(of_job).collect()
}

fn axes(matrix: &Value) -> Option<Axes> {
    let mut all = Axes::new();
    let text = |value: &Value| if value.is_object() { value.to_string() } else { scalar(value) };
    for (axis, values) in matrix.as_object().into_iter().flatten().filter(|(axis, _)| *axis != "exclude") {
        for value in values.as_array()? {
            match value.as_object().filter(|_| axis == "include") {
                Some(leg) => {
                    leg.iter().for_each(|(axis, value)| _ = all.entry(axis.clone()).or_default().insert(text(value)))
                }
                None => _ = all.entry(axis.clone()).or_default().insert(text(value)),
            }
        }
    }
    (!matrix.is_string()).then_some(all)
}
