//! How the change alters the ways in which code can be called.

use std::collections::BTreeSet;

use super::Comparison;
use crate::change::path::stem;
use crate::change::{Role, Side};
use crate::facts::Symbol;
use crate::facts::syntax::Kind;
use crate::model::replay::Interface;

pub fn of(comparison: &Comparison<'_>) -> Interface {
    let (production, mut interface) = (comparison.production(), Interface::default());
    interface.changed.extend(comparison.gone().names().chain(production.renames.keys()).cloned());
    for change in &production.changes {
        let symbol = change.symbol();
        if change.old.is_some() && change.old.as_ref().map(shape) != change.new.as_ref().map(shape) {
            // A constructor is called by the name of its class.
            interface
                .changed
                .extend([&symbol.name].into_iter().chain(symbol.owner.iter().filter(|_| symbol.is_implicit)).cloned());
        }
        if let (Some(old), Some(new)) = (&change.old, &change.new) {
            interface.demanded.extend(words(new).difference(&words(old)).map(|word| (*word).to_owned()));
        }
    }
    for [old, new] in &production.files {
        let offers =
            |name: &String| new.as_ref().is_some_and(|file| file.symbol(name).is_some() || file.import(name).is_some());
        let names = old.iter().flat_map(|file| {
            let defined = file.production_symbols().filter(|it| it.owner.is_none()).map(|it| &it.name);
            defined.chain(file.imports.iter().map(|it| &it.local))
        });
        interface.changed.extend(names.filter(|name| !offers(name)).cloned());
    }
    let files = comparison.sources.change.files.iter().filter(|file| file.role == Role::Production);
    let moved = files.filter_map(|file| file.path_on(Side::Old).filter(|old| Some(*old) != file.path_on(Side::New)));
    interface.changed.extend(moved.map(|path| stem(path).to_owned()));
    interface.changed.remove("");
    interface
}

/// What a caller must fit: a function's parameters and its result's type, or the members of a type.
fn shape(symbol: &Symbol) -> String {
    match symbol.value().kind {
        Kind::Lambda => symbol.signature.clone(),
        Kind::Class => symbol.value().hash.to_string(),
        _ => String::new(),
    }
}

/// Its names, and its texts, which may be the keys that it looks up.
fn words(symbol: &Symbol) -> BTreeSet<&str> {
    let texts = symbol.value().literals().filter(|it| it.kind == Kind::Text).map(|it| &*it.text);
    symbol.mentions.iter().map(String::as_str).chain(texts).filter(|word| !word.is_empty()).collect()
}
