//! `go test`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::diagnosis::{self, pattern};
use super::{Order, Runner, unreported};
use crate::change::path::{file_name, folder, is_within, join};
use crate::config::run::RunnerKind;
use crate::error::Result;
use crate::evidence::machine::builds::Build;
use crate::evidence::machine::cache;
use crate::evidence::plan::project::Project;
use crate::evidence::plan::recipe::{self, Call, Recipe};
use crate::evidence::sandbox::{Exit, Job, shell_line};
use crate::evidence::session::Session;
use crate::evidence::trees::files;
use crate::evidence::trees::layout::Layout;
use crate::evidence::trees::workspace::Workspace;
use crate::facts::Language;
use crate::model::Check;
use crate::model::results::{Broken, Ending, Outcome, SuiteRun, TestResult};

const USUAL: &[&str] = &["go", "test"];
/// In the project's folder. Go ignores names that start with a dot.
pub const BUILD_CACHE: &str = ".patchgate-go";

static FUNCTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^func ((?:Test|Example|Fuzz)\w*)\("));
static COMPILER_ERROR: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^(?:vet: )?(\S+\.go:\d+)(?::\d+)?: (.*)$"));
static LOGGED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\s+\w\S*\.go:\d+: ?"));

pub struct Go;

impl Runner for Go {
    fn kind(&self) -> RunnerKind {
        RunnerKind::Go
    }

    fn language(&self) -> Option<Language> {
        Some(Language::Go)
    }

    fn detect(&self, layout: &Layout<'_>, recipe: &Recipe) -> Vec<Project> {
        let modules = layout.paths().filter(|path| file_name(path) == "go.mod").map(folder);
        let tested = modules.filter(|root| layout.paths_in(root).any(|path| path.ends_with("_test.go")));
        let project_at = |root: &str| {
            let calls = recipe.calls(|call| call.folder == root && self.is_started_by(call));
            let args = recipe::agreed_arguments(&calls, |call| call.options(&["-short"], &["-tags"]));
            Project { args, env: recipe::shared_variables(&calls), ..Project::new(root, RunnerKind::Go) }
        };
        tested.map(project_at).collect()
    }

    fn is_started_by(&self, call: &Call) -> bool {
        call.after(USUAL).is_some() || call.after(&["gotestsum"]).is_some()
    }

    fn run(&self, workspace: &Workspace, project: &Project, order: &Order) -> Result<SuiteRun> {
        let packages: BTreeSet<String> = match order.files() {
            None => ["./...".to_owned()].into(),
            Some(paths) => {
                let folders = paths.into_iter().map(folder).filter(|it| !test_files(workspace, it).is_empty());
                folders.map(|it| format!("./{}", project.local(it))).collect()
            }
        };
        if packages.is_empty() {
            return Ok(SuiteRun::default());
        }
        let mut job = with_cache(order.job(project, USUAL), workspace, project)
            .args(project.args.iter().filter(|word| *word != "-failfast"))
            .args(["-json", "-count=1"])
            .args(workspace.policy().serial.then_some(["-p=1", "-parallel=1"]).into_iter().flatten());
        if let Some(tests) = order.names() {
            let names: BTreeSet<String> = tests.iter().map(|(_, name)| regex::escape(name)).collect();
            job = job.args([format!("-run=^({})$", Vec::from_iter(names).join("|"))]);
        }
        let canary = order.canary.as_ref().and_then(|name| Some((name, canary(workspace, project, order, name)?)));
        if let Some((_, (path, text))) = &canary {
            workspace.write(path, text)?;
        }
        let finished = workspace.run(&job.args(packages))?;
        let mut run = read(workspace, project, &finished.stdout, &finished.stderr);
        if let Exit::Stopped(cap) = finished.exit {
            run.ending = Ending::Stopped(cap);
        } else if run.tests.is_empty() && run.broken.is_empty() && !finished.succeeded() {
            run = unreported(workspace, project, &finished);
        }
        if let Some((name, (path, _))) = canary {
            workspace.remove(&path);
            run.extract_canary(name);
        }
        Ok(run)
    }

    fn reproduce(&self, project: &Project, test: Option<&TestResult>) -> String {
        let choice = test.map_or(vec!["./...".to_owned()], |test| {
            vec![format!("-run=^{}$", test.name), format!("./{}", project.local(folder(&test.path)))]
        });
        shell_line(&[project.job_words(USUAL), project.args.clone(), choice].concat())
    }

    fn installed_at(&self, session: &Session<'_>, _: &Project) -> Result<Vec<PathBuf>> {
        Ok(session.host()?.tools.which("go").into_iter().collect())
    }

    fn build(&self, session: &Session<'_>, project: &Project) -> Result<Option<Build>> {
        let key = format!("{:?}", session.base()?.id_of(&join(&project.root, "go.sum")));
        let job = compile(&project.args).folder(&project.root);
        let borrowed = standard_library(session, project)?.map(|folder| (folder, (|_| true) as fn(&_) -> bool));
        Ok(Some(Build { folder: join(&project.root, BUILD_CACHE), key, borrowed, job }))
    }
}

pub fn with_cache(job: Job, workspace: &Workspace, project: &Project) -> Job {
    job.env("GOCACHE", workspace.inside(&join(&project.root, BUILD_CACHE)))
}

/// Builds and vets the tests, and runs `true` in their place.
fn compile(args: &[String]) -> Job {
    let script = format!("GOCACHE=\"$PWD/{BUILD_CACHE}\" go test {} -exec=true ./...", shell_line(args));
    Job::shell(Check::Tests, "build", &script)
}

/// Compiling the standard library takes half a minute, and no repository has a part in it, so all can share it.
fn standard_library(session: &Session<'_>, project: &Project) -> Result<Option<PathBuf>> {
    let Some(go) = Go.installed_at(session, project)?.pop() else { return Ok(None) };
    let Some(store) = session.cache().toolchains() else { return Ok(None) };
    let built = store.join(cache::key(&[&format!("{go:?} {:?}", go.metadata().and_then(|it| it.modified()).ok())]));
    if !built.is_dir() && session.context.policy.run.setup.is_none() {
        let mut module = Layout::empty(&session.context.change.repo);
        module.set("go.mod", "module empty\n")?;
        module.set("empty_test.go", "package empty\n\nimport \"testing\"\n\nfunc TestEmpty(*testing.T) {}\n")?;
        let workspace = session.workspace("standard library", &module)?;
        if workspace.run(&compile(&[]))?.succeeded()
            && let Ok(staging) = tempfile::tempdir_in(&store)
            && files::copy(&workspace.root().join(BUILD_CACHE), &staging.path().join("cache"), &|_| true).is_ok()
        {
            // If another run got there first, its copy serves.
            let _ = std::fs::rename(staging.path().join("cache"), &built);
        }
    }
    cache::touch(&built);
    Ok(Some(built).filter(|built| built.is_dir()))
}

fn test_files(workspace: &Workspace, package: &str) -> Vec<String> {
    let entries = files::list(&workspace.root().join(package));
    entries.iter().map(|it| files::name(it)).filter(|it| it.ends_with("_test.go")).map(|it| join(package, it)).collect()
}

/// A new file in a changed package that has tests.
fn canary(workspace: &Workspace, project: &Project, order: &Order, name: &str) -> Option<(String, String)> {
    let near = order.files().unwrap_or_else(|| order.near.iter().map(String::as_str).collect());
    let near = near.into_iter().filter(|path| is_within(path, &project.root) && !path.contains("testdata/"));
    let mut neighbours = near.map(folder).chain([project.root.as_str()]).flat_map(|it| test_files(workspace, it));
    neighbours.find_map(|path| {
        let text = workspace.read(&path).filter(|text| !text.contains("//go:build"))?;
        let clause = text.lines().find(|line| line.starts_with("package "))?;
        let test = format!("func Test_{name}(t *testing.T) {{\n\tt.Error(\"got 2, want 3\")\n}}\n");
        Some((join(folder(&path), &format!("{name}_test.go")), format!("{clause}\n\nimport \"testing\"\n\n{test}")))
    })
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
}

/// A test's last action and all that it printed. The package itself is the test with no name.
type Package = BTreeMap<String, (String, String)>;

pub(super) fn read(workspace: &Workspace, project: &Project, events: &str, stderr: &str) -> SuiteRun {
    let mut packages = BTreeMap::<String, Package>::new();
    let mut compiler = stderr.to_owned();
    for event in events.lines().filter_map(|line| serde_json::from_str::<Event>(line).ok()) {
        if event.action.starts_with("build-") {
            compiler.push_str(&event.output);
            continue;
        }
        let (action, output) = packages.entry(event.package).or_default().entry(event.test).or_default();
        output.push_str(&event.output);
        if matches!(event.action.as_str(), "pass" | "fail" | "skip") {
            *action = event.action;
        }
    }
    let mut run = SuiteRun::default();
    for found in COMPILER_ERROR.captures_iter(&compiler) {
        if let Some((path, line)) = diagnosis::place_in(workspace, &project.root, &found[1]) {
            let failure = diagnosis::unbuildable(diagnosis::failure(&found[2], Some((path.clone(), line))).cause);
            run.broken.push(Broken { path, line: Some(line), failure });
        }
    }
    let manifest = workspace.read(&join(&project.root, "go.mod")).unwrap_or_default();
    let module = manifest.lines().find_map(|line| line.strip_prefix("module")?.split_whitespace().next());
    for (name, package) in &packages {
        let local = name.strip_prefix(module.unwrap_or_default().trim_matches('"')).unwrap_or_default();
        read_package(workspace, &join(&project.root, local), package, &compiler, &mut run);
    }
    run
}

fn read_package(workspace: &Workspace, at: &str, package: &Package, compiler: &str, run: &mut SuiteRun) {
    let mut places = BTreeMap::new();
    for path in test_files(workspace, at) {
        for (line, text) in (1..).zip(workspace.read(&path).unwrap_or_default().lines()) {
            places.extend(FUNCTION.captures(text).map(|found| (found[1].to_owned(), (path.clone(), line))));
        }
    }
    let has_failed = |test: &str| package.get(test).is_some_and(|(action, _)| action == "fail");
    let any_failed = package.keys().any(|test| !test.is_empty() && has_failed(test));
    for (test, (action, output)) in package.iter().filter(|(test, _)| !test.is_empty()) {
        let name = test.split('/').next().unwrap_or_default().to_owned();
        let (path, line) = places.get(&name).cloned().unzip();
        let path = path.unwrap_or_else(|| join(at, "_test.go"));
        let said = output.lines().filter(|line| !["=== ", "--- "].iter().any(|it| line.trim_start().starts_with(it)));
        let said = said.collect::<Vec<_>>().join("\n");
        let outcome = match action.as_str() {
            "pass" => Outcome::Passed,
            "skip" => Outcome::Skipped(LOGGED.replace_all(&said, "").trim().to_owned()),
            // Its failing subtests say more.
            "fail"
                if said.is_empty() && package.keys().any(|it| it != test && is_within(it, test) && has_failed(it)) =>
            {
                continue;
            }
            "fail" => {
                let place = diagnosis::place_in(workspace, at, &said);
                Outcome::Failed(diagnosis::failure(&LOGGED.replace_all(&said, ""), place))
            }
            _ => {
                run.ending = Ending::Early { path, detail: format!("the test program ended during {test}") };
                continue;
            }
        };
        let id = if at.is_empty() { test.clone() } else { format!("{at} {test}") };
        run.tests.push(TestResult { id, path, suite: Vec::new(), name, line, outcome, written: None });
    }
    let Some((_, output)) = package.get("").filter(|_| has_failed("") && !any_failed) else { return };
    let is_unbuilt = output.contains("[build failed]") || output.contains("[setup failed]");
    if run.ending == Ending::Complete && (!is_unbuilt || run.broken.is_empty()) {
        let cause = diagnosis::of_output(workspace, at, if is_unbuilt { compiler } else { output });
        let path = cause.path.clone().unwrap_or_else(|| at.to_owned());
        run.broken.push(Broken { path, line: None, failure: diagnosis::unbuildable(cause) });
    }
}
