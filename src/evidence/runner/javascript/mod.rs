//! What the JavaScript runners share. Each is a `JavaScript` in a file of its own, which says how it differs.

pub mod ava;
mod builds;
pub mod bun;
pub mod jest;
pub mod mocha;
pub mod node;
pub mod options;
mod packages;
mod reports;
mod scripts;
pub mod tap;
mod tap_format;
pub mod vitest;

use std::path::PathBuf;
use std::sync::LazyLock;

use globset::GlobBuilder;
use regex::Regex;

use super::diagnosis::pattern;
use super::{Order, Runner, Selection, unreported};
use crate::change::Role;
use crate::change::path::{folder, is_within, join};
use crate::config::PathPolicy;
use crate::config::run::RunnerKind;
use crate::error::Result;
use crate::evidence::plan::project::Project;
use crate::evidence::plan::recipe::{Call, Recipe};
use crate::evidence::sandbox::{Exit, Job, shell_line};
use crate::evidence::session::Session;
use crate::evidence::trees::layout::Layout;
use crate::evidence::trees::workspace::Workspace;
use crate::facts::Language;
use crate::model::results::{Ending, SuiteRun, TestResult};
use options::split_files;

const RESULTS: &str = "javascript/results";
const MAX_CANARIES: usize = 3;
const THROWS: &str = "() => { throw new Error('expected 2 to be 3'); }";

static DECLARES_TESTS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?m)^\s*(await )?(test|it|describe|suite)(\.\w+)*\s*[(`]|node:test|(require\(|from )['"](tap|ava)['"]"#)
});

pub struct JavaScript {
    pub kind: RunnerKind,
    /// The words that start it.
    pub usual: &'static [&'static str],
    /// The programs that stand for it in a script.
    programs: &'static [&'static str],
    /// Makes it run once, without coverage, and leave snapshots as they are.
    pub steady: fn(&Workspace, &Project, Job) -> Job,
    /// Makes it run every test, and report each.
    reporting: fn(&Workspace, Job) -> Result<Job>,
    /// `None` if it reported nothing.
    pub read: fn(&Output<'_>) -> Option<SuiteRun>,
    /// A failing test of this name, to append to a file with this text.
    canary: fn(&str, &str) -> Option<String>,
    serial: &'static str,
    /// The option that makes it take its arguments for paths, if it needs one.
    pub by_path: Option<&'static str>,
    /// The option that chooses tests by a pattern of their titles.
    pub by_name: Option<&'static str>,
    pub trials: Trials,
}

/// How it is started for mutants.
pub struct Trials {
    /// More options for every run.
    pub options: &'static [&'static str],
    /// The option that stops at the first failure.
    pub bail: Option<&'static str>,
    pub hook: Hook,
    /// Running files one by one costs about as much as running them together.
    pub takes_single_files: bool,
}

/// How to load the module that tells the switches which test is running.
#[derive(Clone, Copy)]
pub enum Hook {
    /// The runner says so itself.
    Needless,
    Option(&'static str),
    /// Into every process and thread of Node.
    Everywhere,
}

/// What one run left behind.
pub struct Output<'a> {
    pub workspace: &'a Workspace,
    pub project: &'a Project,
    /// The file that `reporting` named.
    pub report: &'a str,
    pub stdout: &'a str,
    pub stderr: &'a str,
    /// The files that it was given in place of its own.
    pub files: Option<&'a [String]>,
}

impl Runner for JavaScript {
    fn kind(&self) -> RunnerKind {
        self.kind
    }

    fn language(&self) -> Option<Language> {
        Some(Language::JavaScript)
    }

    fn detect(&self, layout: &Layout<'_>, recipe: &Recipe) -> Vec<Project> {
        if self.kind == jest::JEST.kind { scripts::detect(layout, recipe) } else { Vec::new() }
    }

    fn is_started_by(&self, call: &Call) -> bool {
        scripts::runs_tests(call)
    }

    fn as_javascript(&self) -> Option<&JavaScript> {
        Some(self)
    }

    fn run(&self, workspace: &Workspace, project: &Project, order: &Order) -> Result<SuiteRun> {
        let (options, own_files) = split_files(&project.args);
        let chosen = chosen_files(workspace, project, order, &own_files);
        if chosen.as_ref().is_some_and(Vec::is_empty) {
            return Ok(SuiteRun::default());
        }
        let titles = self.titles(order, &options);
        let filter = self.by_name.zip(titles.as_ref()).map(|(option, titles)| {
            format!("{option}={}", titles.iter().map(|title| options::escape(title)).collect::<Vec<_>>().join("|"))
        });
        // Not every runner creates the report's folder.
        workspace.give(RESULTS, "")?;
        let job = (self.steady)(workspace, project, order.job(project, self.usual));
        let job = (self.reporting)(workspace, job)?
            .args(workspace.policy().serial.then_some(self.serial))
            .args(options)
            .args(filter);
        let job = match &chosen {
            None => job.args(own_files),
            Some(files) => job.args(self.by_path).args(files.iter().map(|path| workspace.inside(path))),
        };
        let planted = self.plant_canaries(workspace, project, order, chosen.as_deref())?;
        let finished = workspace.run(&job)?;
        let (report, stdout, stderr) =
            (&workspace.take(RESULTS).unwrap_or_default(), &finished.stdout, &finished.stderr);
        let run = (self.read)(&Output { workspace, project, report, stdout, stderr, files: chosen.as_deref() });
        let mut run = run.unwrap_or_else(|| unreported(workspace, project, &finished));
        if let Exit::Stopped(cap) = finished.exit {
            run.ending = Ending::Stopped(cap);
        }
        for (path, text) in &planted {
            workspace.write(path, text)?;
        }
        let was_loaded = run.tests.iter().any(|test| planted.iter().any(|(path, _)| *path == test.path));
        if let Some(name) =
            order.canary.as_ref().filter(|name| was_loaded || report.contains(*name) || stdout.contains(*name))
        {
            run.extract_canary(name);
        }
        if let Some(titles) = titles {
            // Those that the filter left out are reported as skipped.
            run.tests.retain(|test| test.ran() || titles.contains(&test.name.as_str()));
        }
        Ok(SuiteRun { remark: what_was_not_run(project), ..run })
    }

    fn reproduce(&self, project: &Project, test: Option<&TestResult>) -> String {
        let (options, files) = split_files(&project.args);
        let mut words = project.job_words(self.usual);
        if words.first().is_some_and(|program| !matches!(program.as_str(), "node" | "bun")) {
            words.insert(0, "npx".to_owned());
        }
        words.extend((self.kind == RunnerKind::Vitest).then(|| "run".to_owned()));
        let files = test.map_or(files, |test| vec![project.local(&test.path).to_owned()]);
        shell_line(&[words, options, files].concat())
    }

    fn installed_at(&self, session: &Session<'_>, _: &Project) -> Result<Vec<PathBuf>> {
        let installed = &session.environment()?.installed;
        let folders = installed.node_modules.iter().map(|path| installed.source.join(path));
        let records = folders.flat_map(|it| [it.join(".package-lock.json"), it.join(".modules.yaml"), it]);
        let resolutions = installed.generated.iter().filter(|path| path.ends_with(".pnp.cjs"));
        let (resolutions, tools) = (resolutions.map(|path| installed.source.join(path)), &session.host()?.tools);
        Ok(records.chain(resolutions).chain(["node", "bun"].into_iter().filter_map(|name| tools.which(name))).collect())
    }

    fn shared_dependencies(&self, layout: &Layout<'_>, project: &Project) -> String {
        packages::wanted(layout, project)
    }

    fn stale_dependencies(&self, session: &Session<'_>, project: &Project) -> Result<Option<String>> {
        packages::stale(session, project)
    }
}

impl JavaScript {
    /// The titles to filter by, unless the project has a filter of its own.
    fn titles<'o>(&self, order: &'o Order, options: &[String]) -> Option<Vec<&'o str>> {
        let is_filter = |word: &String| {
            ["-t", "-g", "-f", "--fgrep", "--invert"].iter().chain(&self.by_name).any(|it| word.starts_with(it))
        };
        let Selection::Written(tests) = &order.selection else { return None };
        (self.by_name.is_some() && !options.iter().any(is_filter))
            .then(|| tests.iter().map(|it| it.name.as_str()).collect())
    }

    /// Gives each file that it wrote to, with the text that it had.
    fn plant_canaries(
        &self,
        workspace: &Workspace,
        project: &Project,
        order: &Order,
        chosen: Option<&[String]>,
    ) -> Result<Vec<(String, String)>> {
        let Some(name) = &order.canary else { return Ok(Vec::new()) };
        let all = workspace.files_in(&project.root);
        let near = order.near.iter().filter(|path| is_within(path, &project.root)).chain(&all);
        let is_test = |path: &&String| Role::of(path, &PathPolicy::default()) == Role::Test;
        let candidates: Vec<&String> =
            chosen.map_or_else(|| near.filter(is_test).collect(), |files| files.iter().collect());
        let mut planted = Vec::new();
        for path in candidates.into_iter().filter(|path| declares_tests(workspace, path)).take(MAX_CANARIES) {
            let Some(text) = workspace.read(path).filter(|text| !text.contains(name)) else { continue };
            let Some(canary) = (self.canary)(name, &text) else { continue };
            workspace.write(path, format!("{text}\n;{canary}\n"))?;
            planted.push((path.clone(), text));
        }
        Ok(planted)
    }
}

fn what_was_not_run(project: &Project) -> Option<String> {
    let has_type_tests = project.args.iter().any(|word| word.starts_with("--typecheck"));
    let type_tests = has_type_tests.then(|| "its type tests were not run".to_owned());
    let scripts = project.left_out.iter().map(|command| format!("`{command}` in its test script was not run"));
    let parts: Vec<String> = type_tests.into_iter().chain(scripts).collect();
    (!parts.is_empty()).then(|| parts.join("; "))
}

fn declares_tests(workspace: &Workspace, path: &str) -> bool {
    Language::of(path) == Some(Language::JavaScript)
        && workspace.read(path).is_some_and(|text| DECLARES_TESTS.is_match(&text) || path.contains(".test."))
}

/// `None` for the project's own choice, which `own` lists if the script does.
fn chosen_files(workspace: &Workspace, project: &Project, order: &Order, own: &[String]) -> Option<Vec<String>> {
    let mut files: Vec<String> = order.files()?.into_iter().map(str::to_owned).collect();
    if !matches!(order.selection, Selection::Tests(_)) {
        files.retain(|path| declares_tests(workspace, path));
    }
    if matches!(order.selection, Selection::Files(_) | Selection::Written(_)) && !own.is_empty() {
        let own: Vec<String> = own.iter().map(|word| join(&project.root, word)).collect();
        let takes_in = |listed: &String, path: &str| {
            let glob = GlobBuilder::new(listed).literal_separator(true).build();
            folder(path) == listed || glob.is_ok_and(|glob| glob.compile_matcher().is_match(path))
        };
        // A listed file without tests prepares for the others. Of a file that is not plainly listed, only the runner
        // knows whether it is meant.
        let prepares = |listed: &String| workspace.read(listed).is_some() && !declares_tests(workspace, listed);
        let is_listed = |path: &String| own.contains(path) || own.iter().any(|listed| takes_in(listed, path));
        return (files.iter().all(is_listed) && !own.iter().any(prepares)).then_some(files);
    }
    Some(files)
}

/// A failing test that takes `test` from a module, in the way in which the file takes it.
fn imported_canary(module: &str, name: &str, text: &str, body: &str) -> Option<String> {
    let names_it_after =
        |start: &str| ['\'', '"'].iter().any(|quote| text.contains(&format!("{start}{quote}{module}{quote}")));
    if names_it_after("from ") || names_it_after("from") {
        let binding = if module == "ava" { name.to_owned() } else { format!("{{ test as {name} }}") };
        Some(format!("import {binding} from '{module}';\n{name}('{name}', {body});"))
    } else {
        let member = if module == "ava" { "" } else { ".test" };
        names_it_after("require(").then(|| format!("require('{module}'){member}('{name}', {body});"))
    }
}

fn give_plugin(workspace: &Workspace, name: &str, source: &str) -> Result<String> {
    workspace.give("javascript/compared.cjs", include_str!("../plugins/compared.cjs"))?;
    workspace.give(&join("javascript", name), source)
}
