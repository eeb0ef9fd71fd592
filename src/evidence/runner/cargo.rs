//! `cargo test`, with workspaces and doctests.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::nextest::Nextest;
use super::{Order, Runner, Selection, libtest, unreported};
use crate::change::path::{ancestors, extension, file_name, folder, is_within, join};
use crate::config::run::RunnerKind;
use crate::error::Result;
use crate::evidence::machine::builds::Build;
use crate::evidence::machine::rustup;
use crate::evidence::plan::project::Project;
use crate::evidence::plan::recipe::{self, Call, Recipe};
use crate::evidence::sandbox::{Exit, Job, shell_line};
use crate::evidence::session::Session;
use crate::evidence::trees::files;
use crate::evidence::trees::layout::Layout;
use crate::evidence::trees::workspace::Workspace;
use crate::facts::Language;
use crate::model::Check;
use crate::model::results::{Ending, SuiteRun, TestResult};

const USUAL: &[&str] = &["cargo", "test"];

pub struct Cargo;

/// Each workspace, and each package that is in none.
fn detect(layout: &Layout<'_>, recipe: &Recipe) -> Vec<Project> {
    let manifest = |root: &str| toml::from_str::<toml::Table>(&layout.text(&join(root, "Cargo.toml"))?).ok();
    let is_member = |path: &str| {
        let mut outer = ancestors(path).skip(1).filter_map(|at| Some((at, manifest(at)?.remove("workspace")?)));
        outer.next().is_some_and(|(at, workspace)| {
            let excluded = workspace.get("exclude").and_then(toml::Value::as_array).into_iter().flatten();
            !excluded.filter_map(toml::Value::as_str).any(|it| is_within(path, &join(at, it)))
        })
    };
    let project_at = |path: &str| {
        let mut project = Project::new(folder(path), RunnerKind::Cargo);
        match manifest(&project.root).and_then(|mut it| it.remove("workspace")) {
            Some(workspace) if workspace.get("default-members").is_none() => project.args.push("--workspace".into()),
            None if is_member(path) => return None,
            _ => {}
        }
        let calls = recipe
            .calls(|call| call.folder == project.root && (Cargo.is_started_by(call) || Nextest.is_started_by(call)));
        let features = |call: &Call| call.options(&["--all-features", "--no-default-features"], &["--features", "-F"]);
        project.args.extend(recipe::agreed_arguments(&calls, features));
        project.env = recipe::shared_variables(&calls);
        if calls.iter().any(|call| Nextest.is_started_by(call))
            || layout.has(&join(&project.root, ".config/nextest.toml"))
        {
            project.runner = RunnerKind::Nextest;
        }
        Some(project)
    };
    layout.paths().filter(|path| file_name(path) == "Cargo.toml").filter_map(project_at).collect()
}

impl Runner for Cargo {
    fn kind(&self) -> RunnerKind {
        RunnerKind::Cargo
    }

    fn language(&self) -> Option<Language> {
        Some(Language::Rust)
    }

    fn detect(&self, layout: &Layout<'_>, recipe: &Recipe) -> Vec<Project> {
        detect(layout, recipe)
    }

    fn is_started_by(&self, call: &Call) -> bool {
        [&["cargo", "test"][..], &["cargo", "hack", "test"]].iter().any(|start| call.after(start).is_some())
    }

    fn run(&self, workspace: &Workspace, project: &Project, order: &Order) -> Result<SuiteRun> {
        with_canary(workspace, project, order, |reader| {
            run_each(workspace, project, order, invocations(workspace, project, order)?, reader)
        })
    }

    fn stale_dependencies(&self, session: &Session<'_>, project: &Project) -> Result<Option<String>> {
        let missing = rustup::missing_toolchain(&session.host()?.tools, session.head()?, &project.root);
        let why = |channel| {
            format!("the project pins Rust {channel}, and `rustup toolchain install` has not been run for it")
        };
        Ok(missing.filter(|_| session.context.policy.run.setup.is_none()).map(why))
    }

    fn reproduce(&self, project: &Project, test: Option<&TestResult>) -> String {
        let filter = match test {
            Some(test) if libtest::is_doctest(test) => vec!["--doc", project.local(&test.path)],
            Some(test) => vec!["--", "--exact", libtest::full_name(test)],
            None => Vec::new(),
        };
        let filter = filter.into_iter().map(str::to_owned).collect();
        shell_line(&[project.job_words(USUAL), split(&project.args).0.to_vec(), filter].concat())
    }

    fn installed_at(&self, session: &Session<'_>, _: &Project) -> Result<Vec<PathBuf>> {
        let tools = &session.host()?.tools;
        let rustup = tools.env.get(std::ffi::OsStr::new("RUSTUP_HOME")).map(PathBuf::from);
        let toolchains = rustup.iter().flat_map(|home| files::list(&home.join("toolchains")));
        let compilers = toolchains.map(|toolchain| toolchain.join("bin/rustc")).chain(tools.which("rustc"));
        Ok(compilers.chain(rustup.iter().map(|home| home.join("settings.toml"))).collect())
    }

    fn build(&self, session: &Session<'_>, project: &Project) -> Result<Option<Build>> {
        let (base, folder) = (session.base()?, target_folder(project));
        let key = format!("{:?}", ["Cargo.lock", "Cargo.toml"].map(|name| base.id_of(&join(&project.root, name))));
        let job = Job { needs_services: false, label: "build".into(), ..project.job(Check::Tests, USUAL) };
        // Relative, since the tree that it will run in does not exist yet.
        let job = quiet(job, "target").args(split(&project.args).0).args(["--no-run"]);
        let installed = &session.environment()?.installed;
        let own =
            files::beneath(&installed.source, &folder).ok().filter(|path| path.is_absolute() && !path.is_symlink());
        let is_tracked = session.head()?.occupies(&folder);
        let is_reusable: fn(&Path) -> bool = |part| {
            ["debug/deps", "debug/build", "debug/.fingerprint"]
                .iter()
                .any(|it| part.starts_with(it) || Path::new(it).starts_with(part))
        };
        Ok(Some(Build { folder, key, borrowed: own.filter(|_| !is_tracked).map(|path| (path, is_reusable)), job }))
    }
}

/// The target flags and the test filters of one command.
pub(super) type Invocation = (Vec<String>, Vec<String>);

pub(super) fn with_canary(
    workspace: &Workspace,
    project: &Project,
    order: &Order,
    run_tests: impl FnOnce(&mut libtest::Reader<'_>) -> Result<SuiteRun>,
) -> Result<SuiteRun> {
    let planted = order.canary.as_ref().zip(canary_home(workspace, project, order));
    if let Some((name, (path, text))) = &planted {
        let test = format!("#[core::prelude::v1::test]\nfn {name}() {{\n    assert_eq!(1 + 1, 3);\n}}\n");
        workspace.write(path, format!("{text}\n{test}"))?;
    }
    let mut reader = libtest::Reader::new(workspace, project);
    let mut run = run_tests(&mut reader)?;
    if let Some((name, (path, text))) = planted {
        workspace.write(&path, text)?;
        if reader.has_run(&path) {
            run.extract_canary(name);
        }
    }
    Ok(run)
}

pub(super) fn run_each(
    workspace: &Workspace,
    project: &Project,
    order: &Order,
    invocations: Vec<Invocation>,
    reader: &mut libtest::Reader<'_>,
) -> Result<SuiteRun> {
    let (own, own_for_tests) = split(&project.args);
    let mut run = SuiteRun::default();
    for (targets, filters) in invocations {
        let job = quiet(order.job(project, USUAL), &workspace.inside(&target_folder(project)))
            .args(own.iter().filter(|word| *word != "--no-fail-fast"))
            .args(targets)
            .args(["--no-fail-fast", "--message-format=json", "--"])
            .args(own_for_tests.iter().filter(|word| !matches!(word.as_str(), "--nocapture" | "--fail-fast")))
            .args(filters)
            .args(order.overrides_skips.then_some("--include-ignored"));
        let job = if workspace.policy().serial { job.env("RUST_TEST_THREADS", "1") } else { job };
        let finished = workspace.run(&job.merge_output())?;
        let has_reported = reader.read(&finished.stdout, &mut run);
        if let Exit::Stopped(cap) = finished.exit {
            run.ending = Ending::Stopped(cap);
        } else if !has_reported && !finished.succeeded() {
            run = unreported(workspace, project, &finished);
        }
        if !run.is_whole() {
            break;
        }
    }
    Ok(run)
}

pub(super) fn target_folder(project: &Project) -> String {
    join(&project.root, "target")
}

/// Overrides the settings that would hide cargo's output or move its builds.
pub fn quiet(job: Job, target: &str) -> Job {
    let terminal = [("COLOR", "never"), ("QUIET", "false"), ("VERBOSE", "false")];
    let job = terminal.into_iter().fold(job, |job, (name, value)| job.env(format!("CARGO_TERM_{name}"), value));
    job.env("CARGO_TARGET_DIR", target)
}

/// Cargo's arguments, and the test harness's.
pub(super) fn split(args: &[String]) -> (&[String], &[String]) {
    args.iter().position(|word| word == "--").map_or((args, &[]), |at| (&args[..at], &args[at + 1..]))
}

/// A crate root that is rebuilt anyway, and its text.
fn canary_home(workspace: &Workspace, project: &Project, order: &Order) -> Option<(String, String)> {
    let selected = order.files();
    let near = selected.clone().unwrap_or_else(|| order.near.iter().map(String::as_str).collect());
    let near: Vec<&str> = near.into_iter().filter(|it| is_within(it, &project.root) && extension(it) == "rs").collect();
    let is_package = |folder: &&str| workspace.has(&join(folder, "Cargo.toml"));
    let is_test_root = |path: &&str| file_name(folder(path)) == "tests" && is_package(&folder(folder(path)));
    let packages = near.iter().filter_map(|path| ancestors(path).find(is_package)).chain([project.root.as_str()]);
    let roots = packages.flat_map(|package| ["src/lib.rs", "src/main.rs"].map(|root| join(package, root)));
    let tests = near.iter().copied().filter(is_test_root).map(str::to_owned);
    let mut candidates = tests.chain(roots.filter(|_| selected.is_none()));
    candidates.find_map(|path| workspace.read(&path).filter(|text| !text.contains("#![cfg(")).map(|text| (path, text)))
}

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    targets: Vec<libtest::Target>,
}

/// The target flags and the test filters of each `cargo test` that the selection needs. Packages are not
/// narrowed, since that would change their features and rebuild them.
pub(super) fn invocations(workspace: &Workspace, project: &Project, order: &Order) -> Result<Vec<Invocation>> {
    let everything = vec![(Vec::new(), Vec::new())];
    let Some(paths) = order.files() else { return Ok(everything) };
    let job = Job::new(order.check, "list targets", ["cargo", "metadata", "--no-deps", "--format-version=1"]);
    let listed = workspace.run(&job.folder(&project.root).unlisted())?;
    let Ok(metadata) = serde_json::from_str::<Metadata>(&listed.stdout) else { return Ok(everything) };
    let targets: Vec<libtest::Target> = metadata.packages.into_iter().flat_map(|package| package.targets).collect();
    let (mut flags, mut documented) = (BTreeSet::new(), Vec::new());
    let tests = if let Selection::Tests(tests) = &order.selection { tests.as_slice() } else { &[] };
    for path in paths.into_iter().filter(|path| extension(path) == "rs") {
        let Some(text) = workspace.read(path) else { continue };
        let inside = workspace.inside(path);
        let exact: Vec<_> = targets.iter().filter(|target| target.src_path == inside).collect();
        let around = targets.iter().filter(|target| is_within(&inside, folder(&target.src_path)));
        for target in if exact.is_empty() { around.collect() } else { exact } {
            match target.kind.first().map(String::as_str) {
                Some("test") => drop(flags.insert(format!("--test={}", target.name))),
                Some("bin") => drop(flags.insert(format!("--bin={}", target.name))),
                Some("lib" | "rlib" | "dylib" | "cdylib" | "staticlib" | "proc-macro") => {
                    flags.insert("--lib".to_owned());
                    let is_wanted =
                        tests.is_empty() || tests.iter().any(|it| it.path == path && libtest::is_doctest(it));
                    if target.doctest && is_wanted && text.contains("```") {
                        documented.push(project.local(path).to_owned());
                    }
                }
                _ => {}
            }
        }
    }
    let names = tests.iter().filter(|test| !libtest::is_doctest(test)).map(libtest::full_name);
    let names: Vec<String> = names.map(str::to_owned).collect();
    let mut invocations = Vec::new();
    if !flags.is_empty() && (tests.is_empty() || !names.is_empty()) {
        let is_narrow = (1..200).contains(&names.len());
        let filters = if is_narrow { [vec!["--exact".to_owned()], names].concat() } else { Vec::new() };
        invocations.push((flags.into_iter().collect(), filters));
    }
    if !documented.is_empty() && !picks_targets(project) {
        invocations.push((vec!["--doc".to_owned()], documented));
    }
    Ok(invocations)
}

pub(super) fn picks_targets(project: &Project) -> bool {
    project.args.iter().any(|word| matches!(word.as_str(), "--all-targets" | "--lib" | "--tests"))
}
