//! The mutants in the mutation-testing-report-schema, which existing viewers and dashboards read.

use serde_json::{Map, Value, json};

use crate::change::path::extension;
use crate::facts::Language;
use crate::model::mutation::{Fate, MutantResult, MutationSection};

const GOOD_SCORE: u64 = 80;
const POOR_SCORE: u64 = 60;

pub fn report(section: &MutationSection) -> Value {
    let file = |(path, source): (&String, &String)| {
        let mutants: Vec<Value> = section.mutants.iter().flatten().filter(|it| it.path == *path).map(mutant).collect();
        (path.clone(), json!({ "language": language(path), "source": source, "mutants": mutants }))
    };
    let low = section.totals.as_ref().and_then(|totals| totals.min_score).map_or(POOR_SCORE, |score| score as u64);
    json!({
        "schemaVersion": "2",
        "thresholds": { "high": GOOD_SCORE.max(low), "low": low },
        "framework": { "name": "patchgate", "version": env!("CARGO_PKG_VERSION") },
        "files": section.sources.iter().map(file).collect::<Map<_, _>>(),
    })
}

fn mutant(result: &MutantResult) -> Value {
    let status = match result.status {
        _ if result.not_built => "Ignored",
        Fate::Killed => "Killed",
        Fate::Hung => "Timeout",
        Fate::Survived => "Survived",
        Fate::Unreached => "NoCoverage",
        Fate::Unviable => "CompileError",
        Fate::Untried => "Pending",
    };
    let mut entry = json!({
        "id": result.id,
        "mutatorName": result.operator,
        "description": result.description,
        "replacement": result.replacement,
        "location": { "start": result.start, "end": result.end },
        "status": status,
    });
    if let Some(test) = &result.killed_by {
        entry["statusReason"] = format!("detected by {test}").into();
    }
    entry
}

fn language(path: &str) -> &'static str {
    match Language::of(path) {
        Some(Language::Python) => "python",
        Some(Language::Rust) => "rust",
        Some(Language::Go) => "go",
        Some(Language::Java | Language::Scala) => "java",
        _ if extension(path).contains('t') => "typescript",
        _ => "javascript",
    }
}
