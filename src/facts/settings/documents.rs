//! Configuration files of every format as flat lists of keys and values.

use serde_json::Value;

use crate::change::path::{extension, file_name};
use crate::facts::caps::{self, Cap};
use crate::facts::syntax::{Kind, Node};

/// A list gives one entry for each item.
pub struct Entry {
    /// The enclosing keys, each after a `/`.
    pub context: String,
    pub key: String,
    pub value: String,
}

pub fn yaml(text: &str) -> Option<Value> {
    let mut document: yaml_serde::Value = crate::yaml::parse(text).ok()?;
    document.apply_merge().ok()?;
    serde_json::to_value(document).ok()
}

/// Why `entries` can tell nothing about this file, if that is so.
pub fn syntax_error(path: &str, text: &str) -> Option<String> {
    let error = match extension(path) {
        _ if text.trim().is_empty() => None,
        "toml" => toml::from_str::<toml::Table>(text).err().map(|error| error.message().to_owned()),
        "json" | "nycrc" | "c8rc" => serde_json::from_str::<Value>(text).err().map(|error| error.to_string()),
        "jsonc" | "json5" => Some("patchgate does not read JSON with comments".to_owned()),
        "yml" | "yaml" if yaml(text).is_none() => {
            Some(crate::yaml::parse::<Value>(text).err().unwrap_or("it is not plain YAML".into()))
        }
        "xml" => crate::xml::parse(text).err(),
        "gradle" | "kts" => of_gradle(text).err().map(|cap| format!("reading stopped at {cap}")),
        _ => None,
    };
    Some(error?.lines().next()?.chars().take(200).collect())
}

pub fn scalar(value: &Value) -> String {
    value.as_str().map_or_else(|| if value.is_null() { String::new() } else { value.to_string() }, str::to_owned)
}

pub fn entries(path: &str, text: &str, syntax: Option<&Node>) -> Option<Vec<Entry>> {
    let mut all = Vec::new();
    match (extension(path), syntax) {
        (_, Some(root)) => of_syntax(root, "", "", &mut all),
        ("toml", _) => of_value(&toml::from_str(text).ok()?, "", "", &mut all),
        ("json" | "nycrc" | "c8rc", _) => of_value(&serde_json::from_str(text).unwrap_or_default(), "", "", &mut all),
        ("yml" | "yaml", _) if !path.contains("workflows/") => {
            of_value(&yaml(text).unwrap_or_default(), "", "", &mut all)
        }
        ("ini" | "cfg" | "coveragerc" | "properties", _) => all = of_ini(text),
        ("gradle" | "kts", _) => all = of_gradle(text).ok()?,
        _ if file_name(path) == "pom.xml" && !text.is_empty() => {
            for leaf in crate::xml::parse(text)
                .ok()?
                .descendants()
                .filter(|it| it.is_element() && it.first_element_child().is_none())
            {
                let named = |it: roxmltree::Node<'_, '_>| {
                    let artifact = it
                        .children()
                        .find(|it| it.has_tag_name("artifactId") || it.tag_name().name() == "artifactId")
                        .and_then(|it| it.text());
                    format!(
                        "/{}{}",
                        it.tag_name().name(),
                        artifact.filter(|_| it.tag_name().name() == "plugin").unwrap_or_default()
                    )
                };
                let mut outer: Vec<String> = leaf.ancestors().skip(1).filter(|it| it.is_element()).map(named).collect();
                outer.reverse();
                let is_in_profile = outer.iter().any(|it| it == "/profile") && !text.contains("<activeByDefault>true");
                all.extend(
                    (!is_in_profile)
                        .then(|| entry(&outer.concat(), leaf.tag_name().name(), leaf.text().unwrap_or_default())),
                );
            }
        }
        _ => {}
    }
    Some(all)
}

fn entry(context: &str, key: &str, value: &str) -> Entry {
    Entry { context: context.to_owned(), key: key.to_owned(), value: value.trim().to_owned() }
}

fn of_value(value: &Value, context: &str, key: &str, all: &mut Vec<Entry>) {
    match value {
        Value::Object(members) => {
            let context = if key.is_empty() { context.to_owned() } else { format!("{context}/{key}") };
            members.iter().for_each(|(key, value)| of_value(value, &context, key, all));
        }
        Value::Array(items) if key == "addopts" => {
            let words: Vec<String> =
                items.iter().map(scalar).map(|it| if it.starts_with('-') { it } else { format!("'{it}'") }).collect();
            all.push(entry(context, key, &words.join(" ")));
        }
        Value::Array(items) => items.iter().for_each(|item| of_value(item, context, key, all)),
        _ => all.push(entry(context, key, &scalar(value))),
    }
}

/// Settings written as code: the literals under each key or variable.
fn of_syntax(node: &Node, context: &str, key: &str, all: &mut Vec<Entry>) {
    let inner =
        |name: &str| if key.is_empty() || name.is_empty() { context.to_owned() } else { format!("{context}/{key}") };
    match node.kind {
        Kind::Pair | Kind::Assign => of_syntax(node.child(1), &inner(&node.child(0).text), &node.child(0).text, all),
        Kind::Call if matches!(node.last_name(), "append" | "extend") => {
            of_syntax(node.child(1), context, node.child(0).child(0).last_name(), all)
        }
        Kind::If if node.child(1).kind != Kind::Block => of_syntax(node.child(1), context, key, all),
        Kind::Unary if !key.is_empty() => all.push(entry(context, key, "true")),
        _ if node.is_literal() => all.push(entry(context, key, &node.text)),
        _ => node.children.iter().for_each(|child| of_syntax(child, context, key, all)),
    }
}

pub fn of_ini(text: &str) -> Vec<Entry> {
    let (mut all, mut section) = (Vec::<Entry>::new(), String::new());
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with(['#', ';'])) {
        if let Some(name) = line.trim_end().strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            section = format!("/{name}");
        } else if let Some(last) = all.last_mut().filter(|_| line.starts_with([' ', '\t'])) {
            last.value.extend(["\n", line.trim()]);
        } else if let Some((key, value)) = line.split_once('=').or(line.split_once(':')) {
            all.push(entry(&section, key.trim(), value));
        }
    }
    all
}

fn of_gradle(text: &str) -> Result<Vec<Entry>, Cap> {
    let code: String = text
        .lines()
        .map(|line| line.split(" //").next().filter(|it| !it.trim().starts_with("//")).unwrap_or_default())
        .flat_map(|line| [line, "\n"])
        .collect();
    let (mut all, mut blocks) = (Vec::new(), Vec::<String>::new());
    for piece in code.replace("${", "$").split_inclusive(['{', '}', '\n', ';']) {
        let statement = piece.trim().trim_end_matches(['{', '}', ';']).trim();
        let (name, rest) = statement.split_at(
            statement.find(|it: char| !(it.is_alphanumeric() || it == '.' || it == '_')).unwrap_or(statement.len()),
        );
        let (prefix, key) =
            name.trim_end_matches(".set").rsplit_once('.').unwrap_or(("", name.trim_end_matches(".set")));
        let kind = blocks
            .iter()
            .map(String::as_str)
            .chain([prefix])
            .find_map(|it| ["jacoco", "pitest", "test"].into_iter().find(|word| it.to_lowercase().contains(word)))
            .unwrap_or_default();
        let is_dependency = blocks.iter().any(|it| it.starts_with("dependencies") || it.starts_with("sourceSets"));
        let quoted: Vec<&str> = rest.split(['"', '\'']).skip(1).step_by(2).collect();
        for value in if quoted.is_empty() { vec![rest.trim_matches([' ', '=', '(', ')'])] } else { quoted } {
            all.extend((!is_dependency && !key.is_empty()).then(|| entry(&format!("/{kind}"), key, value)));
        }
        if piece.ends_with('{') {
            if blocks.len() >= caps::SETTINGS_DEPTH.limit() {
                return Err(caps::SETTINGS_DEPTH);
            }
            blocks.push(statement.to_owned());
        } else if piece.ends_with('}') {
            blocks.pop();
        }
    }
    Ok(all)
}
