//! Installing a JavaScript project with its own package manager.

use serde_json::Value;

use super::{Folder, Project};
use crate::evidence::sandbox::shell_line;
use crate::facts::Language;
use crate::facts::settings::{scalar, yaml};

/// Its programs are on PATH for the builds and the tests too.
const INSTALL_TOOL: &str = "npm install --silent --global --prefix \"$HOME/.local\"";
/// The options of an install that change what it does to the packages.
const OPTIONS: &[&str] = &["--ignore-scripts", "--legacy-peer-deps", "--force", "--ignore-engines"];

pub fn detect<'r>(folder: &Folder<'_, 'r>) -> Option<Project<'r>> {
    let manifest: Value = serde_json::from_str(&folder.text("package.json")).unwrap_or_default();
    let declared = scalar(&manifest["packageManager"]);
    let pinned = |manager: &str| declared.strip_prefix(manager)?.strip_prefix('@')?.split('+').next();
    let is_used =
        |manager: &str, locks: &[&str]| pinned(manager).is_some() || locks.iter().any(|lock| folder.has(lock));
    let with = |tool: &str, version: &str, install: &str| {
        format!("{INSTALL_TOOL} {} && {install}", shell_line(&[format!("{tool}@{version}")]))
    };
    let is_berry = folder.has(".yarnrc.yml") || pinned("yarn").is_some_and(|version| !version.starts_with("1."));

    let usual = if is_used("pnpm", &["pnpm-lock.yaml"]) {
        let version = pinned("pnpm").map_or_else(
            || version_in_ci(folder, "pnpm/", "version").unwrap_or_else(|| pnpm_for(folder)),
            str::to_owned,
        );
        with("pnpm", &version, "pnpm install")
    } else if is_used("bun", &["bun.lock", "bun.lockb", "bunfig.toml"])
        || manifest["scripts"].to_string().contains("bun test")
    {
        let version = pinned("bun").map(str::to_owned).or_else(|| version_in_ci(folder, "oven-sh/", "bun-version"));
        with("bun", version.as_deref().unwrap_or("latest"), "bun install")
    } else if is_berry {
        with(
            "@yarnpkg/cli-dist",
            pinned("yarn").filter(|version| !version.starts_with("2.")).unwrap_or("4"),
            "yarn install",
        )
    } else if is_used("yarn", &["yarn.lock"]) {
        with("yarn", pinned("yarn").unwrap_or("1"), "yarn install --frozen-lockfile")
    } else {
        if folder.has("package-lock.json") { "npm ci" } else { "npm install" }.to_owned()
    };
    let mut installs = folder
        .calls(Language::JavaScript)
        .filter(|call| call.words.get(1).is_some_and(|it| ["ci", "install", "i"].contains(&&**it)));
    let options = installs
        .find(|call| !call.words.iter().any(|it| it == "-g" || it == "--global"))
        .map(|call| call.options(OPTIONS, &[]));
    let learned = options.filter(|options| !options.is_empty()).map(|options| format!("{usual} {}", options.join(" ")));
    folder.has("package.json").then(|| Project { learned, ..folder.project("Node", Some(Language::JavaScript), usual) })
}

/// What CI's step from this owner installs.
fn version_in_ci(folder: &Folder<'_, '_>, owner: &str, input: &str) -> Option<String> {
    let steps = &folder.routine(Some(Language::JavaScript))?.preparation;
    let step = steps.iter().find(|step| scalar(&step["uses"]).starts_with(owner))?;
    Some(scalar(&step["with"][input])).filter(|version| version.starts_with(|it: char| it.is_ascii_digit()))
}

/// The major version that writes this format of the lock file.
fn pnpm_for(folder: &Folder<'_, '_>) -> String {
    let first_line = folder.text("pnpm-lock.yaml").lines().next().and_then(yaml).unwrap_or_default();
    match scalar(&first_line["lockfileVersion"]).split('.').next() {
        Some("5") => "7",
        Some("6") => "8",
        _ => "10",
    }
    .to_owned()
}
