//! cargo-nextest, which gives each test a process. It cannot run doctests, so `cargo test` does.

use std::path::PathBuf;

use super::cargo::{self, Cargo, Invocation};
use super::{Order, Runner, libtest, unreported};
use crate::config::run::RunnerKind;
use crate::error::Result;
use crate::evidence::machine::builds::Build;
use crate::evidence::plan::project::Project;
use crate::evidence::plan::recipe::Call;
use crate::evidence::sandbox::{Exit, shell_line};
use crate::evidence::session::Session;
use crate::evidence::trees::workspace::Workspace;
use crate::facts::Language;
use crate::model::results::{Ending, SuiteRun, TestResult};

const USUAL: &[&str] = &["cargo", "nextest", "run"];
const DOCTESTS: &str = "--doc";
/// The exit codes after which every test has a result: all passed, none was found, and some failed.
const FINISHED: [Exit; 3] = [Exit::Code(0), Exit::Code(4), Exit::Code(100)];

pub struct Nextest;

impl Runner for Nextest {
    fn kind(&self) -> RunnerKind {
        RunnerKind::Nextest
    }

    fn language(&self) -> Option<Language> {
        Some(Language::Rust)
    }

    fn is_started_by(&self, call: &Call) -> bool {
        call.after(USUAL).is_some() || call.after(&["cargo", "llvm-cov", "nextest"]).is_some()
    }

    fn run(&self, workspace: &Workspace, project: &Project, order: &Order) -> Result<SuiteRun> {
        let plain = for_cargo(project);
        if project.command.is_empty() && !workspace.has_program("cargo-nextest") {
            let remark = Some("with `cargo test`, since cargo-nextest is not installed".to_owned());
            return Ok(SuiteRun { remark, ..Cargo.run(workspace, &plain, order)? });
        }
        cargo::with_canary(workspace, project, order, |reader| {
            let all = cargo::invocations(workspace, &plain, order)?.into_iter();
            let (mut doctests, tests): (Vec<Invocation>, _) = all.partition(|(targets, _)| targets == &[DOCTESTS]);
            let mut run = SuiteRun::default();
            tests
                .into_iter()
                .try_for_each(|invocation| run_tests(workspace, project, order, invocation, reader, &mut run))?;
            if order.files().is_none() && reader.has_doctests() && !cargo::picks_targets(project) {
                doctests.push((vec![DOCTESTS.to_owned()], Vec::new()));
            }
            if run.is_whole() {
                let documented = cargo::run_each(workspace, &plain, order, doctests, reader)?;
                run = SuiteRun { tests: [run.tests, documented.tests.clone()].concat(), ..documented };
            }
            Ok(run)
        })
    }

    fn reproduce(&self, project: &Project, test: Option<&TestResult>) -> String {
        if test.is_some_and(libtest::is_doctest) {
            return Cargo.reproduce(&for_cargo(project), test);
        }
        let filter = test.into_iter().flat_map(|test| ["--", "--exact", libtest::full_name(test)]).map(str::to_owned);
        shell_line(&[project.job_words(USUAL), cargo::split(&project.args).0.to_vec(), filter.collect()].concat())
    }

    fn installed_at(&self, session: &Session<'_>, project: &Project) -> Result<Vec<PathBuf>> {
        Ok([Cargo.installed_at(session, project)?, Vec::from_iter(session.host()?.tools.which("cargo-nextest"))]
            .concat())
    }

    fn build(&self, session: &Session<'_>, project: &Project) -> Result<Option<Build>> {
        Cargo.build(session, &for_cargo(project))
    }

    fn stale_dependencies(&self, session: &Session<'_>, project: &Project) -> Result<Option<String>> {
        Cargo.stale_dependencies(session, project)
    }
}

/// With only the arguments that say what to build, which `cargo test` takes too.
fn for_cargo(project: &Project) -> Project {
    let flags = [
        "--workspace",
        "--all",
        "--all-features",
        "--no-default-features",
        "--release",
        "--lib",
        "--tests",
        "--all-targets",
    ];
    let own = Call { words: project.args.clone(), ..Call::default() };
    let args = own.options(&flags, &["--features", "-F", "--package", "-p", "--exclude"]);
    Project { command: Vec::new(), args, ..project.clone() }
}

fn run_tests(
    workspace: &Workspace,
    project: &Project,
    order: &Order,
    (targets, filters): Invocation,
    reader: &mut libtest::Reader<'_>,
    run: &mut SuiteRun,
) -> Result<()> {
    let job = cargo::quiet(order.job(project, USUAL), &workspace.inside(&cargo::target_folder(project)))
        .args(cargo::split(&project.args).0.iter().filter(|word| !word.ends_with("fail-fast")))
        .args(targets)
        .args(["--no-fail-fast", "--retries=0", "--message-format=libtest-json-plus", "--cargo-message-format=json"])
        .args(order.overrides_skips.then_some("--run-ignored=all"))
        .args(workspace.policy().serial.then_some("--test-threads=1"))
        .args((!filters.is_empty()).then_some("--"))
        .args(filters);
    let finished = workspace.run(&job.env("NEXTEST_EXPERIMENTAL_LIBTEST_JSON", "1"))?;
    reader.read_nextest(&finished.stdout, run);
    if let Exit::Stopped(cap) = finished.exit {
        run.ending = Ending::Stopped(cap);
    } else if !FINISHED.contains(&finished.exit) && run.broken.is_empty() {
        let finished = crate::evidence::sandbox::Finished { stdout: String::new(), ..finished };
        *run = unreported(workspace, project, &finished);
    }
    Ok(())
}
