//! The runner's settings, where they have a file of their own and where they share one with the build's.

use serde_json::Value as Json;
use toml::{Table, Value};

use crate::change::path::{extension, file_name, stem};

const RUNNER_FILES: &[&str] =
    &["pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "setup.cfg", "junit-platform.properties"];
const CARGO_KEYS: &[&[&str]] =
    &[&["test"], &["lib", "test"], &["lib", "doctest"], &["lib", "harness"], &["package", "autotests"]];

pub fn is_runner_file(path: &str) -> bool {
    let name = file_name(path);
    let is_for_runner = matches!(stem(path), "jest" | "vitest" | "mocharc")
        && name != format!("{}.{}", stem(path), extension(path))
        || name.starts_with(".mocharc");
    RUNNER_FILES.contains(&name)
        || is_for_runner
        || path.ends_with(".cargo/config.toml")
        || path.ends_with(".cargo/config")
}

/// The manifest `own` with the test settings of `other`. `None` if that changes nothing.
pub fn mix(path: &str, own: &str, other: &str) -> Option<String> {
    let name = file_name(path);
    if name == "package.json" {
        return mix_package(own, other);
    }
    if !matches!(name, "pyproject.toml" | "Cargo.toml") {
        return None;
    }
    let (original, other): (Table, Table) = (toml::from_str(own).ok()?, toml::from_str(other).ok()?);
    let mut mixed = original.clone();
    if name == "pyproject.toml" {
        copy(&mut mixed, &other, &["tool", "pytest"]);
    } else {
        CARGO_KEYS.iter().for_each(|keys| copy(&mut mixed, &other, keys));
        add_missing(&mut mixed, &other, "dev-dependencies");
        restore_features(&mut mixed, &other);
    }
    toml::to_string(&mixed).ok().filter(|_| in_order(mixed) != in_order(original))
}

/// The order of Cargo's test targets means nothing.
fn in_order(mut manifest: Table) -> Table {
    if let Some(targets) = manifest.get_mut("test").and_then(Value::as_array_mut) {
        targets.sort_by_cached_key(Value::to_string);
    }
    manifest
}

fn mix_package(own: &str, other: &str) -> Option<String> {
    let (whole, other): (&str, Json) = (other, serde_json::from_str(other).ok()?);
    // Node takes some JSON that is not read here, and its settings must not stay in force for that.
    let Ok(original) = serde_json::from_str::<Json>(own) else { return Some(whole.to_owned()) };
    let mut mixed = original.as_object()?.clone();
    for key in ["scripts", "jest", "mocha"] {
        match other.get(key) {
            Some(value) => mixed.insert(key.to_owned(), value.clone()),
            None => mixed.remove(key),
        };
    }
    serde_json::to_string_pretty(&mixed).ok().filter(|_| Some(&mixed) != original.as_object())
}

/// Makes the value at `keys` what it is in `other`: present or absent.
fn copy(own: &mut Table, other: &Table, keys: &[&str]) {
    match keys {
        [key] => drop(match other.get(*key) {
            Some(value) => own.insert((*key).to_owned(), value.clone()),
            None => own.remove(*key),
        }),
        [key, inner @ ..] => {
            let other = other.get(*key).and_then(Value::as_table).cloned().unwrap_or_default();
            let mut table = own.get(*key).and_then(Value::as_table).cloned().unwrap_or_default();
            copy(&mut table, &other, inner);
            if own.contains_key(*key) || !table.is_empty() {
                own.insert((*key).to_owned(), table.into());
            }
        }
        [] => {}
    }
}

fn add_missing(own: &mut Table, other: &Table, key: &str) {
    for (name, value) in other.get(key).and_then(Value::as_table).into_iter().flatten() {
        if let Some(table) = own.entry(key).or_insert_with(|| Table::new().into()).as_table_mut() {
            table.entry(name).or_insert_with(|| value.clone());
        }
    }
}

/// A default feature decides which tests are compiled. Those of both sides are on, since the code needs its own.
fn restore_features(own: &mut Table, other: &Table) {
    let defaults = other.get("features").and_then(|it| it.get("default")).and_then(Value::as_array);
    for name in defaults.into_iter().flatten().filter_map(Value::as_str).filter(|name| !name.contains(['/', ':'])) {
        let is_dependency = own.get("dependencies").is_some_and(|it| it.get(name).is_some());
        let Some(features) = own.entry("features").or_insert_with(|| Table::new().into()).as_table_mut() else {
            return;
        };
        if !features.contains_key(name) && is_dependency {
            continue;
        }
        features.entry(name).or_insert_with(|| Value::Array(Vec::new()));
        if let Some(list) = features.entry("default").or_insert_with(|| Value::Array(Vec::new())).as_array_mut()
            && !list.iter().any(|it| it.as_str() == Some(name))
        {
            list.push(name.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn test_settings_are_taken_and_dependencies_are_kept() {
        let own = "[project]\ndependencies = ['new']\n[tool.pytest.ini_options]\naddopts = '-k easy'\n";
        let mixed = mix("pyproject.toml", own, "[project]\ndependencies = []\n").unwrap();
        assert!(mixed.contains("new") && !mixed.contains("easy"), "{mixed}");

        let own = "[lib]\ndoctest = false\n[features]\ndefault = ['b']\nb = []\n";
        let mixed: Table =
            toml::from_str(&mix("Cargo.toml", own, "[features]\ndefault = ['a']\na = []").unwrap()).unwrap();
        assert_eq!(mixed, toml::from_str("[lib]\n[features]\ndefault = ['b', 'a']\na = []\nb = []").unwrap());
        assert_eq!(mix("Cargo.toml", "[package]\nversion = '2'", "[package]\nversion = '1'"), None);
    }

    #[test]
    fn a_package_that_cannot_be_read_keeps_none_of_its_test_settings() {
        let own = r#"{"name": "\ud800", "jest": {"testNamePattern": "easy"}}"#;
        assert_eq!(mix("package.json", own, "{}").as_deref(), Some("{}"));
    }
}
