//! Jest, Vitest, Mocha and `node --test`: how each is started.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use super::diagnosis::pattern;
use super::{Order, Runner, Selection, javascript_reports, node_packages, unreported};
use crate::change::Role;
use crate::change::path::is_within;
use crate::config::PathPolicy;
use crate::config::run::RunnerKind;
use crate::error::Result;
use crate::evidence::plan::project::Project;
use crate::evidence::sandbox::{Exit, Job, shell_line};
use crate::evidence::session::Session;
use crate::evidence::trees::layout::Layout;
use crate::evidence::trees::workspace::Workspace;
use crate::facts::Language;
use crate::model::results::{Ending, SuiteRun, TestResult};

const RESULTS: &str = "javascript/results";
const MAX_CANARIES: usize = 3;
/// Options that take the next word as their value.
const WITH_VALUE: &str = "-c --config -r --require -R --reporter --reporters -t --timeout -g --grep -f --fgrep -u --ui \
    --import --loader --experimental-loader -C --conditions --env --environment --project --selectProjects --root --dir \
    --rootDir --file --ignore --exclude --extension -s --slow -w --maxWorkers --testTimeout --testNamePattern --mode -n \
    --pool --test-reporter --test-reporter-destination --test-name-pattern --outputFile --retries -j --jobs --globals \
    --testPathIgnorePatterns --testEnvironment --reporter-option --node-option --env-file --test-concurrency";
/// Options that would cut the run short, keep it from ending, rewrite snapshots, take over the report or only check types.
const SPOILERS: &str = "--bail -b --watch --watchAll --coverage --collectCoverage --onlyChanged -o --onlyFailures --changed \
    --changedSince --lastCommit --updateSnapshot --update --json --ci --outputFile -R --reporter --reporter-option --reporters \
    --test-reporter --test-reporter-destination --experimental-test-coverage --test-update-snapshots --passWithNoTests --run \
    --typecheck";

pub static DECLARES_TESTS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^\s*(await )?(test|it|describe|suite)(\.\w+)*\s*[(`]|node:test"));
static IMPORTS: LazyLock<Regex> = LazyLock::new(|| pattern(r#"from\s*['"]node:test"#));

pub struct JavaScript;

/// A runner's options without the spoilers, and the files or patterns that it is given.
pub fn split_files(args: &[String]) -> (Vec<String>, Vec<String>) {
    let is_in = |list: &str, word: &str| list.split_whitespace().any(|option| option == word);
    let (mut options, mut files, mut words) = (Vec::new(), Vec::new(), args.iter().peekable());
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            files.extend((!matches!(word.as_str(), "run" | "watch")).then(|| word.clone()));
            continue;
        }
        let value =
            words.next_if(|next| !next.starts_with('-') && (is_in(WITH_VALUE, word) || next.parse::<u32>().is_ok()));
        let is_update = word == "-u" && value.is_none();
        if !is_update && !is_in(SPOILERS, word.split(['=', '.']).next().unwrap_or(word)) {
            options.extend([word].into_iter().chain(value).cloned());
        }
    }
    (options, files)
}

pub fn usual(kind: RunnerKind) -> Vec<&'static str> {
    if kind == RunnerKind::Node { vec!["node", "--test"] } else { vec![kind.name()] }
}

impl Runner for JavaScript {
    fn run(&self, workspace: &Workspace, project: &Project, order: &Order) -> Result<SuiteRun> {
        let (options, own_files) = split_files(&project.args);
        let declares_tests = |path: &&str| {
            Language::of(path) == Some(Language::JavaScript)
                && workspace.read(path).is_some_and(|text| DECLARES_TESTS.is_match(&text) || path.contains(".test."))
        };
        let chosen: Option<Vec<&str>> = match &order.selection {
            // Only the runner knows which of them its own list takes in.
            Selection::Files(_) if !own_files.is_empty() => None,
            Selection::Tests(_) => order.files(),
            _ => order.files().map(|files| files.into_iter().filter(declares_tests).collect()),
        };
        if chosen.as_ref().is_some_and(Vec::is_empty) {
            return Ok(SuiteRun::default());
        }
        let mut job = reporting(workspace, project, order.job(project, &usual(project.runner)))?.args(options);
        job = match &chosen {
            None => job.args(own_files),
            Some(files) => job
                .args((project.runner == RunnerKind::Jest).then_some("--runTestsByPath"))
                .args(files.iter().map(|path| workspace.inside(path))),
        };
        let mut planted = Vec::new();
        if let Some(name) = &order.canary {
            let all = workspace.files_in(&project.root);
            let near = order.near.iter().filter(|path| is_within(path, &project.root)).chain(&all);
            let is_test = |path: &&str| Role::of(path, &PathPolicy::default()) == Role::Test;
            let candidates = chosen.clone().unwrap_or_else(|| near.map(String::as_str).filter(is_test).collect());
            for path in candidates.into_iter().filter(declares_tests).take(MAX_CANARIES) {
                let Some(text) = workspace.read(path).filter(|text| !text.contains(name)) else { continue };
                workspace.write(path, format!("{text}\n;{}\n", canary(project.runner, name, &text)))?;
                planted.push((path.to_owned(), text));
            }
        }
        let finished = workspace.run(&job.env("NO_COLOR", "1").merge_output())?;
        let report = workspace.take(RESULTS).unwrap_or_default();
        let run = javascript_reports::read(workspace, project, &report, &finished.stdout);
        let mut run = run.unwrap_or_else(|| unreported(workspace, project, &finished));
        if let Exit::Stopped(cap) = finished.exit {
            run.ending = Ending::Stopped(cap);
        }
        for (path, text) in &planted {
            workspace.write(path, text)?;
        }
        let was_loaded = run.tests.iter().any(|test| planted.iter().any(|(path, _)| *path == test.path));
        if let Some(name) = order.canary.as_ref().filter(|name| was_loaded || report.contains(*name)) {
            run.extract_canary(name);
        }
        Ok(run)
    }

    fn reproduce(&self, project: &Project, test: Option<&TestResult>) -> String {
        let (options, files) = split_files(&project.args);
        let mut words = project.job_words(&usual(project.runner));
        if words.first().is_some_and(|program| program != "node") {
            words.insert(0, "npx".to_owned());
        }
        words.extend((project.runner == RunnerKind::Vitest).then(|| "run".to_owned()));
        let files = test.map_or(files, |test| vec![project.local(&test.path).to_owned()]);
        shell_line(&[words, options, files].concat())
    }

    fn installed_at(&self, session: &Session<'_>, _: &Project) -> Result<Vec<PathBuf>> {
        let installed = &session.environment()?.installed;
        let folders = installed.node_modules.iter().map(|path| installed.source.join(path));
        let records = folders.flat_map(|it| [it.join(".package-lock.json"), it.join(".modules.yaml"), it]);
        Ok(records.chain(session.host()?.tools.which("node")).collect())
    }

    fn shared_dependencies(&self, layout: &Layout<'_>, project: &Project) -> String {
        node_packages::wanted(layout, project)
    }

    fn stale_dependencies(&self, session: &Session<'_>, project: &Project) -> Result<Option<String>> {
        node_packages::stale(session, project)
    }
}

/// Adds the options that make the runner run everything once, and report to the exchange folder.
fn reporting(workspace: &Workspace, project: &Project, job: Job) -> Result<Job> {
    let results = workspace.exchange_inside(RESULTS);
    workspace.give("javascript/compared.cjs", include_str!("plugins/compared.cjs"))?;
    let node = workspace.give("javascript/node.mjs", include_str!("plugins/node.mjs"))?;
    let mocha = workspace.give("javascript/mocha.cjs", include_str!("plugins/mocha.cjs"))?;
    let (always, with_path, serial) = match project.runner {
        RunnerKind::Jest => (
            "--json --ci --bail=0 --coverage=false --watchAll=false --testLocationInResults --passWithNoTests",
            vec![format!("--outputFile={results}")],
            "--runInBand",
        ),
        RunnerKind::Vitest => (
            "run --reporter=json --reporter=dot --bail=0 --coverage.enabled=false --passWithNoTests",
            vec![format!("--outputFile.json={results}")],
            "--no-file-parallelism",
        ),
        RunnerKind::Mocha => ("--no-bail --exit", vec![format!("--reporter={mocha}")], "--no-parallel"),
        _ => (
            "",
            vec![format!("--test-reporter={node}"), format!("--test-reporter-destination={results}")],
            "--test-concurrency=1",
        ),
    };
    Ok(job.args(always.split_whitespace()).args(with_path).args(workspace.policy().serial.then_some(serial)))
}

/// A failing test to append to a file. Inside `eval` it needs no types and no imports.
fn canary(kind: RunnerKind, name: &str, text: &str) -> String {
    let throws = "() => { throw new Error('expected 2 to be 3'); }";
    match kind {
        RunnerKind::Jest => format!("eval(\"test('{name}', () => {{ expect(2).toBe(3); }})\");"),
        RunnerKind::Mocha => format!("eval(\"(typeof it === 'function' ? it : test)('{name}', {throws})\");"),
        RunnerKind::Vitest => format!("import {{ test as {name} }} from 'vitest';\n{name}('{name}', {throws});"),
        _ if IMPORTS.is_match(text) => {
            format!("import {{ test as {name} }} from 'node:test';\n{name}('{name}', {throws});")
        }
        _ if text.contains("node:test") && text.contains("require(") => {
            format!("require('node:test').test('{name}', {throws});")
        }
        _ => format!("import('node:test').then((it) => it.test('{name}', {throws}));"),
    }
}
