//! Behaviour changes on the page.

use super::{before_and_after, definitions, escape, standing, with_code};
use crate::model::Report;
use crate::report::behaviour::{Entry, entries};

pub fn render(report: &Report) -> String {
    entries(report).iter().map(card).collect()
}

fn card(entry: &Entry<'_>) -> String {
    let change = entry.change;
    let value = |class: &str, text: &Option<String>| {
        text.as_ref().map(|text| format!(r#"<pre class="{class}">{}</pre>"#, escape(text)))
    };
    let lacks_a_result = change.old_result.is_none() || change.new_result.is_none();
    let facts = definitions([
        ("Where", Some(escape(&change.location()))),
        ("Input", value("same", &change.input)),
        ("Old result", value("removed", &change.old_result)),
        ("New result", value("added", &change.new_result)),
        ("Edit", lacks_a_result.then(|| before_and_after(Some(&change.before), Some(&change.after)))),
        ("Declared", change.declared.as_deref().map(with_code)),
        ("Cause", Some(cause(entry))),
    ]);
    let class = entry.finding.map_or("note", standing);
    format!(
        r#"<details class="card {class}" open><summary><code>{}</code></summary>{facts}</details>"#,
        escape(&change.test)
    )
}

fn cause(entry: &Entry<'_>) -> String {
    let Some(edit) = &entry.change.edit else { return with_code(&entry.change.because) };
    let place = format!("<code>{}</code>", escape(&edit.location()));
    if entry.repeats_edit {
        format!("the same edit at {place}")
    } else {
        place + &before_and_after(Some(&edit.before), Some(&edit.after))
    }
}
