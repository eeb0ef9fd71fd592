//! Finds JavaScript projects, and resolves `scripts.test` to the runner that it ends in.
//!
//! Going through `npm test` would pass arguments to the script's last command only, and run its linters too.

use globset::GlobBuilder;
use serde_json::Value;

use super::builds;
use super::options::{split_files, takes_value};
use crate::change::path::{file_name, folder, is_within, join};
use crate::config::run::RunnerKind;
use crate::evidence::plan::project::Project;
use crate::evidence::plan::recipe::{self, Call, Recipe};
use crate::evidence::runner::RUNNERS;
use crate::evidence::sandbox::shell_line;
use crate::evidence::trees::layout::Layout;
use crate::facts::Language;

const MAX_DEPTH: usize = 6;
const MANAGERS: &[&str] = &["npm", "yarn", "pnpm", "bun"];
const SEQUENCERS: &[&str] = &["run-s", "run-p", "npm-run-all"];
const WRAPPERS: &[&str] =
    &["c8", "nyc", "npx", "cross-env", "env", "dotenv", "pnpm", "yarn", "istanbul", "bunx", "bun"];
const OTHER_RUNNERS: &[&str] = &["tape", "uvu", "jasmine", "qunit", "lab"];
const BUILDERS: &[&str] = &["tsc", "tsup", "rollup", "esbuild", "babel", "unbuild", "tshy", "tsdown"];

pub fn manifest(layout: &Layout<'_>, root: &str) -> Value {
    layout.text(&join(root, "package.json")).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

pub fn detect(layout: &Layout<'_>, recipe: &Recipe) -> Vec<Project> {
    let roots = layout.paths().filter(|path| file_name(path) == "package.json" && !path.contains("node_modules/"));
    let all: Vec<Project> = roots.flat_map(|path| projects_at(layout, recipe, folder(path))).collect();
    // A workspace's own runner covers its members, unless it is given particular files.
    let covers = |outer: &Project, inner: &Project| {
        outer.root != inner.root
            && is_within(&inner.root, &outer.root)
            && outer.runner == inner.runner
            && !matches!(outer.runner, RunnerKind::Mocha | RunnerKind::Ava | RunnerKind::Tap)
            && split_files(&outer.args).1.is_empty()
            && builds::is_workspace(layout, &outer.root)
    };
    let mut projects: Vec<Project> =
        all.iter().filter(|inner| !all.iter().any(|outer| covers(outer, inner))).cloned().collect();
    builds::add(layout, recipe, &mut projects);
    projects
}

/// Whether CI starts a runner with this, or a package's script that is named as a test.
pub fn runs_tests(call: &Call) -> bool {
    let Some((program, rest)) = call.words.split_first() else { return false };
    let starts_scripts =
        MANAGERS.contains(&program.as_str()) || matches!(program.as_str(), "turbo" | "nx" | "lerna" | "node");
    let is_test = |word: &String| {
        let has_part = |part| word.trim_start_matches('-').split([':', '-']).any(|it| it == part);
        has_part("test") || has_part("coverage") || kind_of(word).is_some()
    };
    let installs = rest.iter().any(|word| matches!(word.as_str(), "install" | "i" | "add"));
    kind_of(program).is_some() || starts_scripts && !installs && rest.iter().any(is_test)
}

enum Step {
    Command(String),
    /// A script that makes files, with its hooks.
    Build(String),
}

/// One for each runner that the test script starts, or else that CI does.
fn projects_at(layout: &Layout<'_>, recipe: &Recipe, root: &str) -> Vec<Project> {
    let manifest = manifest(layout, root);
    let scripts = &manifest["scripts"];
    let Some(mut projects) = runners_in(layout, root, steps_of(scripts, "test", 0)) else { return Vec::new() };
    if projects.is_empty() {
        let calls = recipe.calls(|call| call.folder == root && runs_tests(call));
        let known = calls.iter().filter(|call| !call.words.iter().any(|word| word.contains('$')));
        let steps = known.flat_map(|call| steps_in(scripts, &shell_line(&call.words), "", 0)).collect();
        projects = runners_in(layout, root, steps).unwrap_or_default();
    }
    if projects.is_empty() && scripts["test"].as_str().is_none_or(|script| script.contains("no test specified")) {
        projects.extend(undeclared(layout, root, &manifest));
    }
    let from_ci = recipe::shared_variables(&recipe.calls(|call| is_within(root, &call.folder) && runs_tests(call)));
    projects.iter_mut().for_each(|project| project.env = [from_ci.clone(), project.env.clone()].concat());
    projects
}

/// `None` if one of the runners is not known, since a part of the suite must not pass for the whole.
fn runners_in(layout: &Layout<'_>, root: &str, steps: Vec<Step>) -> Option<Vec<Project>> {
    let (mut build, mut projects, mut scripts) = (Vec::new(), Vec::<Project>::new(), Vec::new());
    let mut left_out = Vec::new();
    for step in steps {
        let command = match step {
            Step::Build(script) if builds::spans_packages(&script) => continue,
            Step::Build(script) => {
                build.push(script);
                continue;
            }
            Step::Command(command) => command,
        };
        let mut words = command.split_whitespace().filter(|word| !is_assignment(word) && !WRAPPERS.contains(word));
        let program = command.split_whitespace().next().unwrap_or_default();
        if let Some(project) = runner_in(layout, root, &command) {
            let is_plain = is_plain_script(layout, &command, &project);
            left_out.extend(is_plain.then(|| command.trim().to_owned()));
            let list = if is_plain { &mut scripts } else { &mut projects };
            match list.iter_mut().find(|known| known.runner == project.runner) {
                Some(known) => add_files(known, &project),
                None => list.push(Project { build: (!build.is_empty()).then(|| build.join(" && ")), ..project }),
            }
        } else if words.find(|word| !word.starts_with('-')).is_some_and(|word| OTHER_RUNNERS.contains(&word)) {
            return None;
        } else if BUILDERS.contains(&program) && !command.contains("--noEmit") && emits(layout, root, &command) {
            build.push(command);
        } else if matches!(program, "node" | "tsx") {
            left_out.push(command.trim().to_owned());
        }
    }
    let Some(first) = projects.first_mut() else { return Some(scripts) };
    first.left_out = left_out;
    Some(projects)
}

/// Node is given a file that declares no tests to it. Beside a real runner, that is one more check, as a linter is.
fn is_plain_script(layout: &Layout<'_>, command: &str, project: &Project) -> bool {
    let has_no_tests =
        |file: &String| layout.text(&join(&project.root, file)).is_some_and(|it| !it.contains("node:test"));
    project.runner == RunnerKind::Node
        && !command.split_whitespace().any(|word| word == "--test")
        && split_files(&project.args).1.iter().all(has_no_tests)
}

/// A runner that is started again in the same way, for other files, can run them all at once.
fn add_files(first: &mut Project, again: &Project) {
    let ((options, files), (more_options, more)) = (split_files(&first.args), split_files(&again.args));
    if options == more_options && first.env == again.env && !files.is_empty() {
        first.args.extend(more.into_iter().filter(|file| !files.contains(file)));
    }
}

/// The runner of a package that has no test script.
fn undeclared(layout: &Layout<'_>, root: &str, manifest: &Value) -> Option<Project> {
    let uses = |kind: &RunnerKind| !manifest["devDependencies"][kind.name()].is_null();
    let is_imported = |kind: &RunnerKind| {
        let sources =
            layout.paths_in(root).filter(|it| it.contains("test") && Language::of(it) == Some(Language::JavaScript));
        sources
            .take(50)
            .any(|path| layout.text(path).is_some_and(|text| text.contains(&format!("{}:test", kind.name()))))
    };
    let packages = [RunnerKind::Vitest, RunnerKind::Jest, RunnerKind::Mocha, RunnerKind::Ava, RunnerKind::Tap];
    let built_in = || [RunnerKind::Bun, RunnerKind::Node].into_iter().find(is_imported);
    packages.into_iter().find(uses).or_else(built_in).map(|kind| Project::new(root, kind))
}

/// `tsc` is often only a type check.
fn emits(layout: &Layout<'_>, root: &str, command: &str) -> bool {
    let settings = layout.text(&join(root, "tsconfig.json")).unwrap_or_default();
    !command.starts_with("tsc") || !settings.split_whitespace().collect::<String>().contains("\"noEmit\":true")
}

/// What a script does, in order, with other scripts followed.
fn steps_of(scripts: &Value, name: &str, depth: usize) -> Vec<Step> {
    let texts = [format!("pre{name}"), name.to_owned()].map(|name| scripts[name].as_str().unwrap_or_default());
    texts.into_iter().flat_map(|text| steps_in(scripts, text, name, depth)).collect()
}

fn steps_in(scripts: &Value, text: &str, name: &str, depth: usize) -> Vec<Step> {
    let text = text.replace("node --run ", "npm run ");
    let parts = text.split("&&").flat_map(|part| part.split("||")).flat_map(|part| part.split("; "));
    let mut found = Vec::new();
    for part in parts.map(str::trim).filter(|part| !part.is_empty()) {
        let words: Vec<&str> = part.split_whitespace().collect();
        let at = words.iter().position(|word| MANAGERS.contains(word) || SEQUENCERS.contains(word));
        let (before, call) = words.split_at(at.filter(|_| depth < MAX_DEPTH).unwrap_or(words.len()));
        let called = scripts_called_by(scripts, call);
        if called.is_empty() {
            found.push(Step::Command(part.to_owned()));
        }
        let variables: String = before.iter().filter(|it| is_assignment(it)).map(|it| format!("{it} ")).collect();
        let extra = part.split_once(" -- ").map(|(_, extra)| format!(" {extra}")).unwrap_or_default();
        let only_checks = |script: &str| ["type", "lint"].iter().any(|word| script.contains(word));
        for inner in called.iter().filter(|it| *it != name && !only_checks(it) && !builds::spans_packages(part)) {
            if builds::is_build(inner) {
                found.extend(builds::with_hooks(scripts, inner).map(Step::Build));
                continue;
            }
            found.extend(steps_of(scripts, inner, depth + 1).into_iter().map(|step| match step {
                Step::Command(command) => Step::Command(format!("{variables}{command}{extra}")),
                build => build,
            }));
        }
    }
    found
}

/// `call` starts with a package manager or a sequencer.
fn scripts_called_by(scripts: &Value, call: &[&str]) -> Vec<String> {
    match call {
        [] | ["bun", "test", ..] => Vec::new(),
        [program, rest @ ..] if SEQUENCERS.contains(program) => {
            let names = || scripts.as_object().into_iter().flatten().map(|(name, _)| name);
            let matching = |word: &&str| {
                let word = word.trim_matches(['"', '\'']);
                let is_it =
                    |name: &&String| word == *name || word.strip_suffix('*').is_some_and(|it| name.starts_with(it));
                names().filter(is_it).cloned().collect::<Vec<_>>()
            };
            rest.iter().flat_map(matching).collect()
        }
        [_, rest @ ..] => {
            Vec::from_iter(rest.iter().take(3).find(|it| scripts[**it].is_string()).map(|it| (*it).to_owned()))
        }
    }
}

fn kind_of(word: &str) -> Option<RunnerKind> {
    let program = file_name(word).trim_end_matches(".js");
    let runners = RUNNERS.iter().filter_map(|runner| runner.as_javascript());
    runners.filter(|runner| runner.programs.contains(&program)).map(|runner| runner.kind).next()
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| name.chars().all(|it| it.is_ascii_uppercase() || it == '_'))
}

fn runner_in(layout: &Layout<'_>, root: &str, command: &str) -> Option<Project> {
    let mut words = shlex::split(command)?;
    words.truncate(
        words.iter().position(|it| it.starts_with(['|', '>']) || it.starts_with("2>")).unwrap_or(words.len()),
    );
    let kind_at = |at: usize| match at.checked_sub(1).map(|before| words[before].as_str()) {
        Some("bun") if words[at] == "test" => Some(RunnerKind::Bun),
        Some(option) if takes_value(option) => None,
        _ => kind_of(&words[at]),
    };
    let program = words.iter().position(|word| !is_assignment(word))?;
    let node = words.iter().position(|word| matches!(word.as_str(), "node" | "tsx"));
    let named = (0..words.len()).find_map(|at| Some((at, kind_at(at)?)));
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
        detect(&layout, &Recipe::default()).into_iter().map(shown).reduce(|all, next| format!("{all}; {next}"))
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
            (json!({"test": "xo && c8 ava && tsd"}), "ava [] [] [] None"),
            (json!({"test": "bun run unit", "unit": "bun test --timeout 9"}), r#"bun [] ["--timeout", "9"] [] None"#),
            (
                json!({"test": "node --run unit", "unit": "node --test --test-reporter tap"}),
                r#"node ["node", "--test"] ["--test-reporter", "tap"] [] None"#,
            ),
            (
                json!({"pretest": "npm run build", "build": "node make.js", "postbuild": "cp a b", "test": "tap a && tap b"}),
                r#"tap [] ["a", "b"] [] Some("node make.js && cp a b")"#,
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
        assert_eq!(resolve(&json!({"test": "mocha && node test/a.js"})).as_deref(), Some("mocha [] [] [] None"));
        assert!(resolve(&json!({"test": "mocha && node --test test/a.js"})).unwrap().contains("; node"));
        assert_eq!(resolve(&json!({"test": "c8 --100 tape && jest a.js"})), None);
        assert_eq!(resolve(&json!({"test": "echo jest"})), None);
        assert_eq!(resolve(&json!({"test": "npm run a", "a": "npm test"})), None);
    }
}
