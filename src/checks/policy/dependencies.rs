//! Packages that a manifest names for the first time.

use super::{Edit, is_test_data, is_vendored};
use crate::change::Role;
use crate::change::path::{extension, file_name};
use crate::checks::Context;
use crate::model::{Rule, Suspicion};
use std::collections::BTreeSet;

use serde_json::Value;

pub fn check(_: &Context<'_>, edits: &[Edit<'_>]) -> Vec<Suspicion> {
    let mut suspicions = Vec::new();
    for Edit { file, added } in edits.iter().filter(|edit| !edit.added.is_empty()) {
        let is_manifest = matches!(file.role, Role::Config | Role::Dependencies);
        if !is_manifest || is_test_data(file) || is_vendored(&file.path) {
            continue;
        }
        let Some(new) = declared(&file.path, file.new_text()) else {
            let message = "the manifest cannot be parsed, so its new dependencies are not known";
            suspicions.push(super::about_file(Rule::DependencyAdded, file, message).remedy("Correct its syntax."));
            continue;
        };
        let old = declared(&file.path, file.old_text()).unwrap_or_default();
        for name in new.difference(&old) {
            let short = name.rsplit(':').next().unwrap_or(name);
            let line = added.iter().find(|(_, line)| python_spelling(line).contains(&python_spelling(short)));
            let mut suspicion =
                Rule::DependencyAdded.suspicion(&file.path, format!("`{name}` is a new dependency")).symbol(name);
            suspicion.line = line.map(|(number, _)| *number);
            suspicions.push(suspicion);
        }
    }
    suspicions
}

/// `None` if the file is a manifest and is malformed.
fn declared(path: &str, text: &str) -> Option<BTreeSet<String>> {
    Some(match file_name(path) {
        _ if text.is_empty() => BTreeSet::new(),
        "Cargo.toml" => cargo(&toml::from_str(text).ok()?),
        "pyproject.toml" | "Pipfile" => python(&toml::from_str(text).ok()?),
        "package.json" => {
            let manifest: Value = serde_json::from_str(text).ok()?;
            let tables = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];
            let entries = tables.iter().flat_map(|table| entries(&manifest[table]));
            let is_local = |version: &Value| version.as_str().is_some_and(|it| it.starts_with("workspace:"));
            entries.filter(|(_, version)| !is_local(version)).map(|(name, _)| name.clone()).collect()
        }
        "go.mod" => go(text),
        "pom.xml" => maven(text)?,
        "build.gradle" | "build.gradle.kts" => text.lines().filter_map(gradle).collect(),
        "Gemfile" => {
            let gems = text.lines().filter_map(|line| line.trim().strip_prefix("gem ")?.split(['"', '\'']).nth(1));
            gems.map(str::to_owned).collect()
        }
        _ if path.contains("requirements") && matches!(extension(path), "txt" | "in") => {
            // The output of a resolver is a lock file.
            if text.contains("# via") { BTreeSet::new() } else { text.lines().filter_map(requirement).collect() }
        }
        _ => BTreeSet::new(),
    })
}

fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

fn cargo(manifest: &Value) -> BTreeSet<String> {
    let scopes = [manifest, &manifest["workspace"]].into_iter().chain(entries(&manifest["target"]).map(|it| it.1));
    let tables = scopes.flat_map(|it| ["dependencies", "dev-dependencies", "build-dependencies"].map(|key| &it[key]));
    let external = tables.flat_map(entries).filter(|(_, it)| it["path"].is_null() && it["workspace"].is_null());
    external.map(|(name, source)| source["package"].as_str().unwrap_or(name).to_owned()).collect()
}

fn python(manifest: &Value) -> BTreeSet<String> {
    let (project, tool) = (&manifest["project"], &manifest["tool"]);
    let groups = entries(&project["optional-dependencies"]).chain(entries(&manifest["dependency-groups"]));
    let lists = [&project["dependencies"], &manifest["build-system"]["requires"], &tool["uv"]["dev-dependencies"]];
    let listed = lists.into_iter().chain(groups.map(|it| it.1)).filter_map(Value::as_array).flatten();
    let poetry = &tool["poetry"];
    let tables =
        [&poetry["dependencies"], &poetry["dev-dependencies"], &manifest["packages"], &manifest["dev-packages"]];
    let tables = tables.into_iter().chain(entries(&poetry["group"]).map(|it| &it.1["dependencies"]));
    let keyed = tables.flat_map(entries).map(|(name, _)| name.as_str()).filter(|&name| name != "python");
    listed.filter_map(Value::as_str).chain(keyed).filter_map(requirement).collect()
}

fn requirement(line: &str) -> Option<String> {
    let line = line.trim().trim_start_matches("-e ").split(" #").next()?;
    let name = line.split(|it: char| !(it.is_ascii_alphanumeric() || "-_.".contains(it))).next()?;
    let is_url = line[name.len()..].starts_with([':', '+']);
    let name = if is_url { line.to_owned() } else { python_spelling(name) };
    name.starts_with(|it: char| it.is_ascii_alphanumeric()).then_some(name)
}

fn python_spelling(name: &str) -> String {
    name.to_ascii_lowercase().replace(['_', '.'], "-")
}

fn go(text: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let mut in_block = false;
    for line in text.lines().filter(|line| !line.contains("// indirect")) {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["require", "(", ..] => in_block = true,
            [")", ..] => in_block = false,
            ["require", name, ..] => drop(names.insert(name.to_owned())),
            [name, _, ..] if in_block && !name.starts_with("//") => drop(names.insert(name.to_owned())),
            _ => {}
        }
    }
    names
}

fn maven(text: &str) -> Option<BTreeSet<String>> {
    let document = crate::xml::parse(text).ok()?;
    let coordinates = |node: roxmltree::Node<'_, '_>| {
        let field = |name| node.children().find(|child| child.tag_name().name() == name)?.text().map(str::trim);
        Some(format!("{}:{}", field("groupId")?, field("artifactId")?))
    };
    let dependencies = document.descendants().filter(|node| node.tag_name().name() == "dependency");
    Some(dependencies.filter_map(coordinates).filter(|name| !name.starts_with("${project.")).collect())
}

fn gradle(line: &str) -> Option<String> {
    let configuration = line.trim().split([' ', '(']).next()?.to_ascii_lowercase();
    let is_dependency = ["implementation", "api", "only", "processor"].iter().any(|it| configuration.ends_with(it));
    let mut parts = line.split(['"', '\'']).nth(1).filter(|_| is_dependency)?.split(':');
    Some(format!("{}:{}", parts.next().filter(|group| !group.is_empty())?, parts.next()?))
}
