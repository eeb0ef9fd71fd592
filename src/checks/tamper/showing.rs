//! Assertions as a finding shows them.

use crate::facts::eval::Assertion;
use crate::model::Suspicion;
use crate::model::contrast::contrast;

/// An assertion's source, with its row if it has one.
pub(super) fn shown(assertion: &Assertion) -> String {
    let source = assertion.place.excerpt();
    match &assertion.row {
        Some(row) => format!("{source}\nfor {:.300}", row.to_string()),
        None if !assertion.entry.span.contains(&assertion.place.span.start) && assertion.entry.span.len() < 300 => {
            format!("{source}\nfrom {}", assertion.entry.excerpt())
        }
        None => source,
    }
}

/// Where the source is the same on both sides, the values behind it show the difference.
pub(super) fn with_both(suspicion: Suspicion, old: &Assertion, new: &Assertion) -> Suspicion {
    let (mut before, mut after) = (shown(old), shown(new));
    let (old_values, new_values) = differing_values(old, new);
    if before == after {
        let cut = |values: &[String]| values.iter().map(|it| format!("{it:.300}")).collect::<Vec<_>>().join(", ");
        (before, after) =
            (format!("{before}\nwith {}", cut(&old_values)), format!("{after}\nwith {}", cut(&new_values)));
    }
    let is_cut = |text: &str| text.contains('…') || text.lines().any(|line| line.chars().nth(299).is_some());
    let whole = |assertion: &Assertion| {
        let row = assertion.row.as_ref().map(|row| format!("\nfor {row}"));
        assertion.place.source().to_owned() + &row.unwrap_or_default()
    };
    let contrasted = (is_cut(&before) || is_cut(&after)).then(|| match (whole(old), whole(new)) {
        (before, after) if before != after => contrast(&before, &after),
        _ => contrast(&old_values.join("\n"), &new_values.join("\n")),
    });
    Suspicion { contrasted, ..suspicion.before(before).after(after) }
}

fn differing_values(old: &Assertion, new: &Assertion) -> (Vec<String>, Vec<String>) {
    let parts = old.claim.parts().into_iter().zip(new.claim.parts());
    parts.filter(|(old, new)| old != new).map(|(old, new)| (old.to_string(), new.to_string())).unzip()
}
