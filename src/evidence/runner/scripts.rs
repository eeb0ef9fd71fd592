//! Finds JavaScript projects, and resolves `scripts.test` to the runner that it ends in.
//!
//! Going through `npm test` would pass arguments to the script's last command only, and run its linters too.

use globset::GlobBuilder;
use serde_json::Value;

use crate::change::path::{file_name, folder, is_within, join};
use crate::config::run::RunnerKind;
use crate::evidence::plan::project::Project;
use crate::evidence::trees::layout::Layout;
use crate::facts::Language;

const MAX_DEPTH: usize = 6;
const MANAGERS: &[&str] = &["npm", "yarn", "pnpm", "bun"];
const SEQUENCERS: &[&str] = &["run-s", "run-p", "npm-run-all"];
const WRAPPERS: &[&str] = &["c8", "nyc", "npx", "cross-env", "env", "dotenv", "pnpm", "yarn", "istanbul"];
const OTHER_RUNNERS: &[&str] = &["tap", "ava", "tape", "uvu", "jasmine", "qunit", "lab"];
const BUILDERS: &[&str] = &["tsc", "tsup", "rollup", "esbuild", "babel", "unbuild", "tshy", "tsdown"];

pub fn manifest(layout: &Layout<'_>, root: &str) -> Value {
    layout.text(&join(root, "package.json")).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

pub fn detect(layout: &Layout<'_>) -> Vec<Project> {
    let roots = layout.paths().filter(|path| file_name(path) == "package.json" && !path.contains("node_modules/"));
    let all: Vec<Project> = roots.flat_map(|path| projects_at(layout, folder(path))).collect();
    // A workspace's own runner covers its members, unless it is given particular files.
    let covers = |outer: &Project, inner: &Project| {
        let is_workspace = !manifest(layout, &outer.root)["workspaces"].is_null()
            || layout.has(&join(&outer.root, "pnpm-workspace.yaml"));
        outer.root != inner.root
            && is_within(&inner.root, &outer.root)
            && outer.runner == inner.runner
            && outer.runner != RunnerKind::Mocha
            && is_workspace
            && super::javascript::split_files(&outer.args).1.is_empty()
    };
    all.iter().filter(|inner| !all.iter().any(|outer| covers(outer, inner))).cloned().collect()
}

/// One for each runner that the test script starts.
fn projects_at(layout: &Layout<'_>, root: &str) -> Vec<Project> {
    let manifest = manifest(layout, root);
    let scripts = &manifest["scripts"];
    let (mut build, mut projects) = (Vec::new(), Vec::<Project>::new());
    for command in commands(scripts, "test", 0) {
        let mut words = command.split_whitespace().filter(|word| !is_assignment(word) && !WRAPPERS.contains(word));
        let program = command.split_whitespace().next().unwrap_or_default();
        if let Some(project) = runner_in(layout, root, &command) {
            let is_new = projects.iter().all(|known| known.runner != project.runner);
            projects
                .extend(is_new.then(|| Project { build: (!build.is_empty()).then(|| build.join(" && ")), ..project }));
        } else if words.find(|word| !word.starts_with('-')).is_some_and(|word| OTHER_RUNNERS.contains(&word)) {
            // A part of the suite must not pass for the whole.
            return Vec::new();
        } else if BUILDERS.contains(&program) && !command.contains("--noEmit") && emits(layout, root, &command) {
            build.push(command);
        }
    }
    if scripts["test"].as_str().is_none_or(|script| script.contains("no test specified")) {
        projects.extend(undeclared(layout, root, &manifest));
    }
    projects
}

/// The runner of a package that has no test script.
fn undeclared(layout: &Layout<'_>, root: &str, manifest: &Value) -> Option<Project> {
    let uses = |kind: &RunnerKind| !manifest["devDependencies"][kind.name()].is_null();
    let uses_node = || {
        let sources =
            layout.paths_in(root).filter(|it| it.contains("test") && Language::of(it) == Some(Language::JavaScript));
        sources.take(50).any(|path| layout.text(path).is_some_and(|text| text.contains("node:test")))
    };
    let declared = [RunnerKind::Vitest, RunnerKind::Jest, RunnerKind::Mocha].into_iter().find(uses);
    declared.or_else(|| uses_node().then_some(RunnerKind::Node)).map(|kind| Project::new(root, kind))
}

/// `tsc` is often only a type check.
fn emits(layout: &Layout<'_>, root: &str, command: &str) -> bool {
    let settings = layout.text(&join(root, "tsconfig.json")).unwrap_or_default();
    !command.starts_with("tsc") || !settings.split_whitespace().collect::<String>().contains("\"noEmit\":true")
}

/// The simple commands that a script runs, in order, with other scripts followed.
fn commands(scripts: &Value, name: &str, depth: usize) -> Vec<String> {
    let texts = [format!("pre{name}"), name.to_owned()].map(|name| scripts[name].as_str().unwrap_or_default());
    let parts = texts.into_iter().flat_map(|text| text.split("&&")).flat_map(|part| part.split("||"));
    let mut found = Vec::new();
    for part in parts.flat_map(|part| part.split("; ")).map(str::trim).filter(|part| !part.is_empty()) {
        let words: Vec<&str> = part.split_whitespace().collect();
        let is_script = |word: &&&str| scripts[**word].is_string();
        let at = words.iter().position(|word| MANAGERS.contains(word) || SEQUENCERS.contains(word));
        let Some((before, [program, rest @ ..])) = at.filter(|_| depth < MAX_DEPTH).map(|at| words.split_at(at)) else {
            found.push(part.to_owned());
            continue;
        };
        let called: Vec<String> = if SEQUENCERS.contains(program) {
            let names = scripts.as_object().into_iter().flatten().map(|(name, _)| name);
            let is_listed = |name: &&String| {
                let mut listed = rest.iter().map(|word| word.trim_matches(['"', '\'']));
                listed.any(|word| word == *name || word.strip_suffix('*').is_some_and(|it| name.starts_with(it)))
            };
            names.filter(is_listed).cloned().collect()
        } else {
            rest.iter().take(3).find(is_script).map(|name| (*name).to_owned()).into_iter().collect()
        };
        if called.is_empty() {
            found.push(part.to_owned());
        }
        let variables: String = before.iter().filter(|it| is_assignment(it)).map(|it| format!("{it} ")).collect();
        let extra = part.split_once(" -- ").map(|(_, extra)| format!(" {extra}")).unwrap_or_default();
        let only_checks = |script: &str| ["type", "lint"].iter().any(|word| script.contains(word));
        let inner = called
            .iter()
            .filter(|it| *it != name && !only_checks(it))
            .flat_map(|name| commands(scripts, name, depth + 1));
        found.extend(inner.map(|command| format!("{variables}{command}{extra}")));
    }
    found
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| name.chars().all(|it| it.is_ascii_uppercase() || it == '_'))
}

fn runner_in(layout: &Layout<'_>, root: &str, command: &str) -> Option<Project> {
    let mut words = shlex::split(command)?;
    words.truncate(
        words.iter().position(|it| it.starts_with(['|', '>']) || it.starts_with("2>")).unwrap_or(words.len()),
    );
    let kind_of = |word: &String| match file_name(word).trim_end_matches(".js") {
        "jest" | "react-scripts" | "kcd-scripts" | "craco" => Some(RunnerKind::Jest),
        "vitest" => Some(RunnerKind::Vitest),
        "mocha" | "_mocha" => Some(RunnerKind::Mocha),
        _ => None,
    };
    let program = words.iter().position(|word| !is_assignment(word))?;
    let node = words.iter().position(|word| matches!(word.as_str(), "node" | "tsx"));
    let named = words.iter().enumerate().find_map(|(at, word)| Some((at, kind_of(word)?)));
    let runs_tests = || words.iter().any(|it| it == "--test" || (!it.starts_with('-') && it.starts_with("test")));
    let (at, kind) = named.or_else(|| Some((node.filter(|_| runs_tests())?, RunnerKind::Node)))?;
    let start = node.filter(|node| *node <= at).unwrap_or(at);
    if start != program && !WRAPPERS.contains(&words[program].as_str()) {
        return None;
    }
    let mut project = Project::new(root, kind);
    let variables = words[..start].iter().filter(|word| is_assignment(word)).filter_map(|word| word.split_once('='));
    project.env = variables.map(|(name, value)| (name.to_owned(), value.replace("$NODE_OPTIONS", ""))).collect();
    // These pass their arguments on to Jest.
    let is_through_script = kind == RunnerKind::Jest && !words[at].contains("jest");
    let at = if is_through_script { words.get(at + 1).filter(|it| *it == "test").map(|_| at + 1)? } else { at };
    if kind == RunnerKind::Node {
        project.command = vec![words[at].clone(), "--test".to_owned()];
    } else if start != at {
        project.command = words[start..=at].to_vec();
    }
    for word in words[at + 1..].iter().filter(|word| *word != "--test") {
        let is_quoted = command.contains(&format!("'{word}'")) || command.contains(&format!("\"{word}\""));
        let matches =
            if is_quoted && kind != RunnerKind::Node { Vec::new() } else { expand(layout, &project, word, is_quoted) };
        project.args.extend(if matches.is_empty() { vec![word.clone()] } else { matches });
    }
    Some(project)
}

/// What a shell would make of a pattern. Only in a quoted one, which Node reads itself, does `**` cross folders.
fn expand(layout: &Layout<'_>, project: &Project, word: &str, is_quoted: bool) -> Vec<String> {
    let word = if is_quoted { word.to_owned() } else { word.replace("**", "*") };
    let glob = GlobBuilder::new(word.trim_start_matches("./")).literal_separator(true).build();
    let Some(glob) = glob.ok().filter(|_| word.contains('*') && !word.starts_with('-')) else { return Vec::new() };
    let matcher = glob.compile_matcher();
    let local = layout.paths_in(&project.root).map(|path| project.local(path));
    local.filter(|path| matcher.is_match(path)).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn resolve(scripts: &Value) -> Option<String> {
        let folder = tempfile::tempdir().unwrap();
        let repo = git2::Repository::init(folder.path()).unwrap();
        let mut layout = Layout::empty(&repo);
        layout.set("package.json", json!({ "scripts": scripts }).to_string()).unwrap();
        layout.set("test/a.js", "").unwrap();
        layout.set("test/deep/b.js", "").unwrap();
        let shown =
            |it: Project| format!("{} {:?} {:?} {:?} {:?}", it.runner.name(), it.command, it.args, it.env, it.build);
        detect(&layout).into_iter().map(shown).reduce(|all, next| format!("{all}; {next}"))
    }

    #[test]
    fn scripts_resolve_to_their_runner() {
        let expected = [
            (json!({"test": "eslint . && c8 -r lcov mocha -t 9 && tsd"}), r#"mocha [] ["-t", "9"] [] None"#),
            (json!({"test": "TZ=UTC npm run unit -- -i", "unit": "jest"}), r#"jest [] ["-i"] [("TZ", "UTC")] None"#),
            (
                json!({"test": "run-s test:*", "test:a": "tsc", "test:b": "vitest run"}),
                r#"vitest [] ["run"] [] Some("tsc")"#,
            ),
            (json!({"test": "node --test test/*.js"}), r#"node ["node", "--test"] ["test/a.js"] [] None"#),
            (
                json!({"test": "node --x node_modules/.bin/jest"}),
                r#"jest ["node", "--x", "node_modules/.bin/jest"] [] [] None"#,
            ),
        ];
        for (scripts, project) in expected {
            assert_eq!(resolve(&scripts).as_deref(), Some(project), "{scripts}");
        }
        let both = resolve(&json!({"test": "mocha && jest a.js"}));
        assert_eq!(both.as_deref(), Some(r#"mocha [] [] [] None; jest [] ["a.js"] [] None"#));
        assert_eq!(resolve(&json!({"test": "c8 --100 tap && jest a.js"})), None);
        assert_eq!(resolve(&json!({"test": "echo jest"})), None);
        assert_eq!(resolve(&json!({"test": "npm run a", "a": "npm test"})), None);
    }
}
