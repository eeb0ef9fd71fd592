//! Test-side constants that are tolerances by name, and have grown. They count even where their use cannot be followed.

use crate::change::{Role, Side};
use crate::checks::Context;
use crate::facts::eval::fold;
use crate::facts::{Symbol, SymbolKind};
use crate::model::{Rule, Suspicion};

const WORDS: &[&str] = &["tolerance", "epsilon", "leeway", "slack"];
const NAMES: &[&str] = &["eps", "tol", "atol", "rtol", "delta"];

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let mut found = Vec::new();
    if context.comparison.differences().iter().any(|it| matches!(it.effect, crate::compare::Effect::Weakened(_))) {
        return found;
    }
    for file in
        context.change.files.iter().filter(|file| matches!(context.comparison.role(file), Role::Test | Role::Mixed))
    {
        let [Some(old), Some(new)] = [Side::Old, Side::New].map(|side| context.comparison.sources.side_of(file, side))
        else {
            continue;
        };
        for symbol in new.symbols.iter().filter(|symbol| is_tolerance(symbol)) {
            let Some(earlier) = old.symbols.iter().find(|it| it.name == symbol.name && it.owner == symbol.owner) else {
                continue;
            };
            let [before, after] = [earlier, symbol].map(|it| fold(it.value()).as_number());
            if before.is_some() && after > before {
                let suspicion = Rule::AssertionWeakened
                    .suspicion(&file.path, format!("the tolerance `{}` is wider", symbol.name))
                    .symbol(&symbol.name);
                found.push(
                    suspicion
                        .line(*symbol.lines.start())
                        .before(old.excerpt(&earlier.definition.span))
                        .after(new.excerpt(&symbol.definition.span)),
                );
            }
        }
    }
    found
}

fn is_tolerance(symbol: &Symbol) -> bool {
    let name = symbol.name.to_lowercase();
    symbol.is_test_code
        && symbol.kind == SymbolKind::Value
        && (WORDS.iter().any(|word| name.contains(word)) || NAMES.contains(&name.as_str()))
}
