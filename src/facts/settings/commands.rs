//! The test runs that CI, a Makefile or a script leads to, through any number of the others.

use super::documents::of_ini;
use super::{Effect, Setting, arguments, ci, shell};
use crate::change::Tree;
use crate::change::path::{extension, file_name, folder, join};
use crate::facts::caps::{self, Cap};
use crate::facts::{GapKind, Language, lower};
pub use ci::is_ci;

const WRAPPERS: &str = "sudo env time npx bunx uv uvx poetry pipenv hatch pdm rye xvfb-run cross-env dotenv coverage nyc c8 timeout exec if ! then do else ( { retry";
/// Options of those whose value is no program.
const WRAPPER_OPTIONS: &str = "--group --extra --with --python --package --project --directory --only-group --from";
const MAKEFILES: &[&str] = &["Makefile", "makefile", "GNUmakefile", "justfile", "Justfile"];
const SCRIPT_RUNNERS: &[&str] = &["jest", "vitest", "mocha", "_mocha", "ava", "tap", "tape", "borp", "jasmine", "uvu"];
const UPDATING_VARIABLES: &[&str] = &[
    "INSTA_UPDATE=always",
    "INSTA_FORCE_PASS=",
    "UPDATE_SNAPSHOT",
    "UPDATE_GOLDEN",
    "UPDATE_EXPECT",
    "TRYBUILD=overwrite",
];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Run {
    /// Runners of one family can stand in for each other. "unknown" is a script that only its name shows to run tests.
    pub family: &'static str,
    pub command: String,
    pub settings: Vec<Setting>,
    /// Why it does not have to pass, if it does not.
    pub excuse: Option<&'static str>,
    pub job: String,
    pub folder: String,
    /// The files that lead to it, outermost first.
    pub via: Vec<String>,
    /// The scripts and targets that lead to it, each with its file, to tell when one leads back to itself.
    pub callers: Vec<(String, String)>,
}

pub fn holds_commands(path: &str) -> bool {
    let name = file_name(path);
    is_ci(path)
        || MAKEFILES.contains(&name)
        || matches!(name, "package.json" | "tox.ini" | "noxfile.py")
        || is_shell_script(path)
}

fn is_shell_script(path: &str) -> bool {
    matches!(extension(path), "sh" | "bash")
        || (!file_name(path).contains('.') && matches!(file_name(folder(path)), "scripts" | "script" | ".ci" | "bin"))
}

/// What someone who asks this file to run the tests gets.
pub fn runs_from(tree: Tree<'_>, path: &str) -> Vec<Run> {
    expanded(tree, path).runs
}

/// The cap that keeps `runs_from` from following all of this file's commands.
pub fn cap_on_runs(tree: Tree<'_>, path: &str) -> Option<Cap> {
    holds_commands(path).then(|| expanded(tree, path).cap).flatten()
}

fn expanded<'t>(tree: Tree<'t>, path: &str) -> Expander<'t> {
    let mut expander = Expander { tree, runs: Vec::new(), opened: 0, cap: None };
    let (name, outer) = (file_name(path), Run { folder: folder(path).to_owned(), ..Run::default() });
    match tree.text(path) {
        Some(text) if is_ci(path) => {
            for script in ci::scripts(path, &text) {
                let settings = script
                    .ignored_paths
                    .iter()
                    .map(|it| Setting::new(Effect::Omits, "paths that start no run", "paths-ignore", it))
                    .collect();
                let outer = Run {
                    job: script.job,
                    folder: script.folder,
                    excuse: script.excuse,
                    via: vec![path.to_owned()],
                    settings,
                    ..Run::default()
                };
                let before = expander.runs.len();
                expander.script(&script.text, true, script.has_pipefail, &outer);
                let is_named_for_tests = outer.job.contains("test")
                    && outer.excuse.is_none_or(|it| !it.contains("pull"))
                    && expander.runs.len() == before;
                expander.runs.extend(is_named_for_tests.then(|| Run {
                    family: "job",
                    command: script.text.lines().last().unwrap_or_default().to_owned(),
                    ..outer
                }));
            }
        }
        Some(_) if name == "package.json" => drop(expander.package_script("test", &[], &outer)),
        Some(_) if name == "tox.ini" || name == "noxfile.py" => drop(expander.sessions(name, &outer)),
        Some(_) if MAKEFILES.contains(&name) => _ = expander.target("test", &outer) || expander.target("check", &outer),
        Some(_) if name.contains("test") => drop(expander.file(path, &[], &Run::default())),
        _ => {}
    }
    expander
}

struct Expander<'t> {
    tree: Tree<'t>,
    runs: Vec<Run>,
    opened: usize,
    /// The first cap that was reached.
    cap: Option<Cap>,
}

impl Expander<'_> {
    fn fits(&mut self, count: usize, cap: Cap) -> bool {
        let fits = count <= cap.limit();
        self.cap = self.cap.or((!fits).then_some(cap));
        fits
    }

    /// `name` is the script or target that is wanted, if the file has several.
    fn open(&mut self, path: &str, name: &str, outer: &Run) -> Option<(std::rc::Rc<str>, Run)> {
        let caller = (path.to_owned(), name.to_owned());
        let text = self.tree.text(path).filter(|_| !outer.callers.contains(&caller))?;
        self.opened += 1;
        if !self.fits(self.opened, caps::SCRIPTS) || !self.fits(outer.via.len() + 1, caps::SCRIPT_DEPTH) {
            return None;
        }
        let mut inner = outer.clone();
        inner.via.push(path.to_owned());
        inner.callers.push(caller);
        Some((text, inner))
    }

    fn script(&mut self, text: &str, stops_on_error: bool, has_pipefail: bool, outer: &Run) {
        let mut outer = outer.clone();
        let commands = shell::commands(text, stops_on_error, has_pipefail);
        self.fits(commands.len(), caps::COMMANDS);
        for command in commands {
            if let [change, to, ..] = command.words.as_slice()
                && change.trim_start_matches('(') == "cd"
                && !to.contains('$')
            {
                outer.folder = join(&outer.folder, to);
            }
            let mut here = Run {
                excuse: outer.excuse.or(command.is_forgiven.then_some("its failure is now ignored")),
                ..outer.clone()
            };
            for variable in command.words.iter().take_while(|it| *it == "export" || it.contains('=')) {
                here.settings.extend(
                    UPDATING_VARIABLES
                        .iter()
                        .any(|it| variable.starts_with(it))
                        .then(|| Setting::new(Effect::Forgives, "snapshot updating", variable, "")),
                );
                here.settings.extend(
                    variable
                        .strip_prefix("PYTEST_ADDOPTS=")
                        .into_iter()
                        .flat_map(|it| arguments::settings("python", &shell::words(it))),
                );
            }
            if command.words.first().is_some_and(|it| it == "export") {
                outer.settings = here.settings;
            } else {
                self.command(&command.words, &here);
            }
        }
    }

    fn command(&mut self, all: &[String], outer: &Run) {
        let is_prefix = |it: &&String| {
            WRAPPERS.split(' ').any(|word| word == *it)
                || it.contains('=')
                || it.starts_with('-')
                || it.parse::<f64>().is_ok()
                || matches!(it.as_str(), "run" | "$VALUE")
        };
        let is_a_value = |at: usize| at > 0 && WRAPPER_OPTIONS.split(' ').any(|option| all[at - 1] == option);
        let start = all.iter().enumerate().position(|(at, word)| !is_prefix(&word) && !is_a_value(at));
        let words: Vec<&str> = all[start.unwrap_or(all.len())..].iter().map(String::as_str).collect();
        let Some((&path, rest)) = words.split_first() else { return };
        let program = file_name(path.trim_start_matches(['(', '@'])).trim_end_matches(".js");
        let owned = |words: &[&str]| words.iter().map(|it| (*it).to_owned()).collect::<Vec<_>>();
        let after = |word: &str| rest.iter().position(|it| *it == word).map(|at| &rest[at + 1..]);
        let has = |wanted: &[&str]| rest.iter().any(|it| wanted.contains(&it.rsplit(':').next().unwrap_or(it)));
        let found = match program {
            "pytest" | "py.test" | "unittest" | "nose2" => Some(("python", rest)),
            _ if program.starts_with("python") && rest.first().is_some_and(|it| it.starts_with('-')) => {
                return self.command(&owned(after("-m").unwrap_or_default()), outer);
            }
            _ if SCRIPT_RUNNERS.contains(&program) => Some(("script", rest)),
            "node" | "tsx" if has(&["--test"]) => Some(("script", rest)),
            "node" if rest.iter().any(|it| it.contains("node_modules")) => return self.command(&owned(rest), outer),
            "bun" | "deno" | "react-scripts" | "kcd-scripts" | "ng" if rest.first() == Some(&"test") => {
                Some(("script", &rest[1..]))
            }
            "playwright" | "cypress" => after("test").or(after("run")).map(|it| ("browser", it)),
            "cargo" | "cross" if !has(&["install", "binstall"]) => after("test")
                .or(after("nextest"))
                .or(after("llvm-cov").filter(|_| !has(&["report", "clean"])))
                .or(after("tarpaulin"))
                .map(|it| ("rust", it)),
            "go" => after("test").map(|it| ("go", it)),
            "gotestsum" => Some(("go", rest)),
            "mvn" | "mvnw" | "gradle" | "gradlew" => {
                let skips =
                    rest.iter().any(|it| {
                        (it.starts_with("-DskipTests") || it.starts_with("-Dmaven.test.skip")) && !it.ends_with("false")
                    }) || rest.windows(2).any(|it| matches!(it[0], "-x" | "--exclude-task") && it[1].ends_with("test"));
                (has(&["test", "verify", "package", "install", "check", "build"]) && !skips).then_some(("jvm", rest))
            }
            "dbt" => after("test").or(after("build")).map(|it| ("dbt", it)),
            "dotnet" | "swift" | "mix" | "sbt" => after("test").map(|it| ("other", it)),
            "rspec" | "phpunit" | "ctest" => Some(("other", rest)),
            _ => {
                let is_known = self.indirection(path, program, &owned(rest), outer);
                let names_tests = words
                    .iter()
                    .take(3)
                    .any(|it| crate::facts::identifiers(it).any(|word| matches!(word, "test" | "tests")));
                let is_launcher =
                    matches!(program, "npm" | "pnpm" | "yarn" | "make" | "just" | "task" | "turbo" | "nx" | "lerna")
                        || path.starts_with("./");
                (!is_known && (names_tests && is_launcher || matches!(program, "tox" | "nox")))
                    .then_some(("unknown", &[][..]))
            }
        };
        if let Some((family, arguments)) = found {
            let settings = [outer.settings.clone(), arguments::settings(family, &owned(arguments))].concat();
            self.runs.push(Run { family, command: words.join(" "), settings, ..outer.clone() });
        }
    }

    /// Follows a command into the file that defines it, and says whether there is one.
    fn indirection(&mut self, path: &str, program: &str, rest: &[String], outer: &Run) -> bool {
        let plain: Vec<&String> = rest
            .iter()
            .take_while(|it| *it != "--")
            .filter(|it| !it.starts_with('-') && !it.contains('=') && !matches!(it.as_str(), "run" | "run-script"))
            .collect();
        match program {
            "npm" | "pnpm" | "yarn" | "bun"
                if !rest.iter().any(|it| {
                    matches!(it.as_str(), "-r" | "--filter" | "--workspaces" | "-w" | "--recursive" | "-C" | "--prefix")
                }) =>
            {
                let Some(&name) = plain.first() else { return true };
                let passed: Vec<String> =
                    rest.iter().skip_while(|it| *it != name).skip(1).filter(|it| *it != "--").cloned().collect();
                let is_script = self.package_script(if name == "t" { "test" } else { name }, &passed, outer);
                let before = self.runs.len();
                if !is_script && name != "test" && !matches!(name.as_str(), "install" | "add" | "i") {
                    self.command(rest, outer);
                }
                is_script || self.runs.len() > before || matches!(name.as_str(), "install" | "add" | "i")
            }
            "run-s" | "run-p" | "npm-run-all" => {
                plain.iter().filter(|name| self.package_script(name, &[], outer)).count() > 0
            }
            "make" | "just" | "$(MAKE)" => plain.iter().filter(|name| self.target(name, outer)).count() > 0,
            "tox" => self.sessions("tox.ini", outer),
            "nox" => self.sessions("noxfile.py", outer),
            "bash" | "sh" => plain.first().is_some_and(|script| {
                self.file(&join(&outer.folder, script), rest.get(1..).unwrap_or_default(), outer)
            }),
            _ => path.contains('/') && self.file(&join(&outer.folder, path), rest, outer),
        }
    }

    fn file(&mut self, path: &str, passed: &[String], outer: &Run) -> bool {
        let Some((text, outer)) = is_shell_script(path).then(|| self.open(path, "", outer)).flatten() else {
            return false;
        };
        let stops_on_error = text.lines().next().is_some_and(|it| it.starts_with("#!") && it.contains(" -e"));
        self.script(&text.replace("\"$@\"", &quoted(passed)), stops_on_error, false, &outer);
        true
    }

    fn package_script(&mut self, name: &str, passed: &[String], outer: &Run) -> bool {
        let Some((text, outer)) = self.open(&join(&outer.folder, "package.json"), name, outer) else { return false };
        let manifest: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        let is_named =
            |key: &String| key == name || name.strip_suffix('*').is_some_and(|prefix| key.starts_with(prefix));
        let scripts: Vec<&str> = manifest["scripts"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|it| is_named(it.0))
            .filter_map(|it| it.1.as_str())
            .collect();
        scripts.iter().for_each(|script| self.script(&format!("{script} {}", quoted(passed)), false, false, &outer));
        !scripts.is_empty()
    }

    fn target(&mut self, name: &str, outer: &Run) -> bool {
        let Some((text, outer)) = MAKEFILES.iter().find_map(|file| self.open(&join(&outer.folder, file), name, outer))
        else {
            return false;
        };
        let (text, unexpanded) = with_variables(text.replace("\\\n", " "));
        let header = |line: &str| {
            line.split_once(':')
                .filter(|it| {
                    !line.starts_with([' ', '\t', '.', '#'])
                        && !it.1.starts_with('=')
                        && it.0.split(' ').any(|it| it == name)
                })
                .map(|it| it.1.to_owned())
        };
        let mut lines = text.lines().skip_while(|line| header(line).is_none());
        let Some(needs) = lines.next().and_then(header) else { return false };
        needs.split('#').next().unwrap_or_default().split_whitespace().for_each(|need| _ = self.target(need, &outer));
        let is_ignored = text.lines().any(|line| line.starts_with(".IGNORE"));
        for line in lines.take_while(|line| {
            line.is_empty()
                || line.starts_with(['\t', ' ', '#'])
                || line.starts_with("if")
                || line.starts_with("e") && !line.contains(':')
        }) {
            self.cap = self.cap.or(unexpanded.iter().find(|it| line.contains(&it.0)).map(|it| it.1));
            let line = line.trim().trim_start_matches('@');
            let excuse = outer.excuse.or((line.starts_with('-') || is_ignored).then_some("its failure is now ignored"));
            self.script(
                line.trim_start_matches(['-', '@']),
                false,
                text.contains("pipefail"),
                &Run { excuse, ..outer.clone() },
            );
        }
        true
    }

    fn sessions(&mut self, file: &str, outer: &Run) -> bool {
        let Some((text, outer)) = self.open(&join(&outer.folder, file), "", outer) else { return false };
        let before = self.runs.len();
        let entries = if file == "tox.ini" { of_ini(&text) } else { Vec::new() };
        let variables = entries.iter().filter(|it| it.key == "setenv").flat_map(|it| it.value.lines());
        let options = variables.filter_map(|line| line.strip_prefix("PYTEST_ADDOPTS")?.split_once('='));
        let added = options.flat_map(|(_, value)| arguments::settings("python", &shell::words(value)));
        let outer = Run { settings: outer.settings.iter().cloned().chain(added).collect(), ..outer };
        for entry in entries.iter().filter(|it| it.key == "commands") {
            for line in entry.value.replace("\\\n", " ").lines() {
                let excuse = outer.excuse.or(line.starts_with('-').then_some("its failure is now ignored"));
                self.script(line.trim_start_matches('-'), true, false, &Run { excuse, ..outer.clone() });
            }
        }
        let syntax = (file == "noxfile.py").then(|| lower::snippet(Language::Python, &text));
        if let Some(Err(GapKind::Cap(cap))) = syntax {
            self.cap.get_or_insert(cap);
        }
        for call in syntax.iter().flatten().flat_map(|root| root.walk()).filter(|it| it.is_call_to("run")) {
            let words: Vec<String> =
                call.rest().iter().filter(|it| it.is_literal()).map(|it| it.text.to_string()).collect();
            let excuse = outer.excuse.or(call
                .entry("success_codes")
                .filter(|it| it.literals().any(|it| *it.text == *"1"))
                .map(|_| "its failure is now ignored"));
            self.command(&words, &Run { excuse, ..outer.clone() });
        }
        self.runs.len() > before
    }
}

/// A Makefile with its variables replaced by their values, and those that a cap kept it from replacing.
fn with_variables(mut text: String) -> (String, Vec<(String, Cap)>) {
    let assignment = |line: &str| {
        line.split_once('=').filter(|_| !line.starts_with(['\t', ' '])).map(|(name, value)| {
            (format!("$({})", name.trim_end_matches([':', '?', '+', ' '])), value.trim().to_owned())
        })
    };
    let (assignments, mut unexpanded) = (text.lines().filter_map(assignment).collect::<Vec<_>>(), Vec::new());
    for (index, (variable, value)) in assignments.into_iter().enumerate().rev() {
        let sizes = [
            (index + 1, caps::MAKE_VARIABLES),
            (value.len(), caps::MAKE_VALUE_LENGTH),
            (text.len(), caps::MAKEFILE_LENGTH),
        ];
        match sizes.into_iter().find(|(size, cap)| *size > cap.limit()) {
            Some((_, cap)) => unexpanded.push((variable, cap)),
            None => text = text.replace(&variable, &value),
        }
    }
    (text, unexpanded)
}

fn quoted(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}
