//! Keeps credentials out of the report.

use std::borrow::Cow;

use serde_json::Value;

use crate::model::secrets::mask;
use crate::model::{BehaviourChange, Finding, Report};

/// Any check may quote the line that holds a credential, and any command may print it.
pub(super) fn mask_report(report: &mut Report) {
    for finding in &mut report.findings {
        for text in finding.hashed_code.iter_mut().flatten().flatten() {
            mask_in_place(text);
        }
        let Finding { before, after, evidence, reproduce, symbol, message, remedy, .. } = finding;
        [before, after, evidence, reproduce, symbol].into_iter().flatten().chain([message, remedy]).for_each(|text| {
            mask_in_place(text);
        });
    }
    for change in &mut report.behaviour_changes {
        let BehaviourChange { before, after, test, because, input, old_result, new_result, edit, .. } = change;
        let code = edit.iter_mut().flat_map(|edit| [&mut edit.before, &mut edit.after]);
        let values = [input, old_result, new_result].into_iter().flatten();
        for text in values.chain(code).chain([before, after, test, because]) {
            mask_in_place(text);
        }
    }
    mask_section(&mut report.breaks);
    for result in &mut report.checks {
        mask_in_place(&mut result.reason);
    }
    mask_section(&mut report.run);
    mask_section(&mut report.mutation);
}

fn mask_in_place(text: &mut String) -> bool {
    let Cow::Owned(masked) = mask(text) else { return false };
    *text = masked;
    true
}

fn mask_section<T: serde::Serialize + serde::de::DeserializeOwned>(section: &mut T) {
    let mut json = serde_json::json!(section);
    let (mut pending, mut is_changed) = (vec![&mut json], false);
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => is_changed |= mask_in_place(text),
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => pending.extend(fields.values_mut()),
            _ => {}
        }
    }
    if is_changed && let Ok(masked) = serde_json::from_value(json) {
        *section = masked;
    }
}
