//! Public functions, types and constants that are gone, or are declared differently.

use super::{Edit, quoted};
use crate::checks::Context;
use crate::compare::SymbolChange;
use crate::facts::{Symbol, SymbolKind};
use crate::model::{Rule, Suspicion};

pub fn check(context: &Context<'_>, _: &[Edit<'_>]) -> Vec<Suspicion> {
    let changes = context.comparison.symbol_changes();
    let suspicion = |SymbolChange { path, old, new, .. }: &SymbolChange| {
        let old = old.as_ref().filter(|old| old.is_public && !old.is_test_code)?;
        let name = old.qualified_name();
        let about = |what: &str| {
            let suspicion = Rule::PublicSymbolChanged.suspicion(path, format!("the public `{name}` {what}"));
            suspicion.symbol(&name).before(quoted(&old.signature))
        };
        let Some(new) = new else {
            let is_same = |it: &Symbol| it.is_public && it.owner == old.owner && shape(it) == shape(old);
            let namesakes = context.comparison.production().changes_known_by([&old.name].into_iter());
            let has_moved = namesakes.filter_map(|change| change.new.as_ref()).any(is_same);
            return (!has_moved).then(|| about("is removed").line(*old.lines.start()));
        };
        let what = if !new.is_public {
            "is no longer public"
        } else if old.kind != SymbolKind::Value && shape(old) != shape(new) {
            "has another signature"
        } else {
            return None;
        };
        Some(about(what).line(*new.lines.start()).after(quoted(&new.signature)))
    };
    changes.iter().filter_map(suspicion).collect()
}

/// The signature without what a formatter changes.
fn shape(symbol: &Symbol) -> String {
    symbol.signature.split_whitespace().collect::<String>().replace(",)", ")").replace('\'', "\"")
}
