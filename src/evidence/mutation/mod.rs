//! Would the tests notice if the changed lines were wrong? Did edited tests lose power?
//!
//! `generate` and `sample` choose mutants, `engine` finds out what becomes of them, with `switch` and `driver` for the
//! fast way, and `findings` and `lost_power` judge.

pub mod driver;
mod engine;
mod findings;
mod generate;
mod lost_power;
mod mutant;
mod sample;
pub mod shards;
mod switch;
pub mod viewer;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::project::{self, Project};
use super::session::Session;
use crate::change::{Role, Side, hunks};
use crate::config::mutation::MutantLimit;
use crate::error::Result;
use crate::report::count;
use crate::verdict::mutation::{Fate, MutantResult, Totals};
use crate::verdict::{Check, Finding, Report};
use engine::Engine;
use lost_power::Subject;
use mutant::{Mutant, Outcome, SourceFile};

rules! {
    LINES_UNREACHED = "lines-unreached", Mutation, Warn;
    MUTANT_SURVIVED = "mutant-survived", Mutation, Warn;
    MUTATION_INCOMPLETE = "mutation-incomplete", Mutation, Warn;
    MUTATION_SCORE_LOW = "mutation-score-low", Mutation, Block;
    TEST_POWER_LOST = "test-power-lost", Mutation, Block;
}

const DEFAULT_BUDGET_SECONDS: u64 = 600;
/// Code beside the product, which tests are not expected to constrain.
const UNTESTED_FOLDERS: &[&str] = &["examples", "example", "benches", "benchmarks", "docs", "vendor", "third_party"];

pub fn check(session: &Session<'_>, report: &mut Report) {
    if let Err(error) = judge(session, report) {
        report.undecided(Check::Mutation, super::explain(&error));
    }
}

fn judge(session: &Session<'_>, report: &mut Report) -> Result<()> {
    let context = session.context;
    let (options, policy) = (&context.request.mutation, &context.policy.mutation);
    report.mutation.mutants = options.list.then(Vec::new);
    let mut possible = of_changed_lines(session, report)?;
    let ownerless = drop_ownerless(session, &mut possible)?;
    let is_first_shard = options.shard.is_none_or(|shard| shard.index == 1);
    let subjects = if policy.lost_power && is_first_shard { lost_power::subjects(session)? } else { Vec::new() };
    let limit = options.max_mutants.unwrap_or(policy.max_mutants);
    let totals = Totals {
        possible: possible.len(),
        min_score: options.min_mutation_score.or(policy.min_score.map(|percentage| percentage.0)),
        max_reported: policy.max_reported,
        shard: options.shard,
        ..Totals::default()
    };
    let sampled = sample::shard(sample::sample(possible, limit.0), options.shard);
    report.mutation.totals = (totals.possible > 0 || options.shard.is_some()).then(|| totals.clone());
    if sampled.is_empty() && subjects.is_empty() {
        let reason = ownerless.as_ref().map(|path| format!("no test runner covers {path}"));
        match reason {
            Some(reason) if session.projects()?.is_empty() || totals.min_score.is_some() => {
                report.undecided(Check::Mutation, format!("{reason}. Add a `[[run.project]]` to the policy."));
            }
            Some(reason) => report.skipped(Check::Mutation, reason),
            None if totals.possible > 0 => report.skipped(Check::Mutation, "this shard has no mutants"),
            None => report.skipped(Check::Mutation, "no changed line has a mutant"),
        }
        return Ok(());
    }

    let unlimited = if limit == MutantLimit::ALL { u64::MAX } else { DEFAULT_BUDGET_SECONDS };
    let engine = Engine::new(session, Duration::from_secs(policy.time_budget.map_or(unlimited, u64::from)));
    let mut progress = Progress::default();
    for project in session.projects()? {
        progress.add(&engine, project, &sampled, &subjects, report)?;
    }

    let outcome = |mutant: &Mutant| progress.outcomes.get(&mutant.id).cloned().unwrap_or_default();
    let mut results: Vec<MutantResult> = sampled.iter().map(|mutant| mutant.result(outcome(mutant))).collect();
    results.sort_by(|a, b| (&a.path, a.start, &a.id).cmp(&(&b.path, b.start, &b.id)));
    let totals = totals.counting(&results);
    let mut found = findings::of(&results, &totals);
    found.retain(|finding| progress.doubts.is_empty() || finding.rule != MUTATION_INCOMPLETE.name);
    report.findings.extend(found.into_iter().map(|finding| in_head(session, finding)));

    let mut parts: Vec<String> = (totals.possible > 0).then(|| totals.sentence()).into_iter().collect();
    parts.extend(
        (!subjects.is_empty())
            .then(|| format!("compared the old and the edited tests on {}", count(subjects.len(), "function"))),
    );
    parts.extend(ownerless.map(|path| format!("no test runner covers {path}")));
    parts.extend(
        (!progress.flaky.is_empty())
            .then(|| format!("ignored as flaky: {}", Vec::from_iter(progress.flaky).join(", "))),
    );
    if !progress.doubts.is_empty() {
        report.undecided(Check::Mutation, progress.doubts.join("; "));
    } else if totals.tried == 0 && !results.is_empty() {
        report.undecided(Check::Mutation, "time ran out before any mutant was tried. Raise `mutation.time-budget`.");
    } else if subjects.is_empty() && results.iter().all(|result| result.status == Fate::Unviable) {
        report.skipped(Check::Mutation, parts.join("; "));
    } else {
        report.completed(Check::Mutation, parts.join("; "));
    }
    report.mutation.totals = report.mutation.totals.take().and(Some(totals));
    if options.list {
        report.mutation.sources = sampled.iter().map(|it| (it.file.path.clone(), it.file.text.to_string())).collect();
        report.mutation.mutants = Some(results);
    }
    Ok(())
}

#[derive(Default)]
struct Progress {
    /// On the head, by id.
    outcomes: BTreeMap<String, Outcome>,
    doubts: Vec<String>,
    flaky: BTreeSet<String>,
}

impl Progress {
    /// Tries one project's mutants, those of changed lines and those for lost power in the same build.
    fn add(
        &mut self,
        engine: &Engine<'_, '_>,
        project: &Project,
        sampled: &[Mutant],
        subjects: &[Subject],
        report: &mut Report,
    ) -> Result<()> {
        let session = engine.session;
        let projects = session.projects()?;
        let is_ours =
            |it: &Mutant| project::owner(projects, &it.file.path).is_some_and(|owner| std::ptr::eq(owner, project));
        let subjects: Vec<&Subject> =
            subjects.iter().filter(|it| it.pairs.iter().any(|(head, _)| is_ours(head))).collect();
        let unchanged = subjects.iter().flat_map(|subject| &subject.pairs).map(|(head, _)| head);
        let mut seen = BTreeSet::new();
        let mutants: Vec<Mutant> =
            sampled.iter().chain(unchanged).filter(|it| is_ours(it) && seen.insert(&it.id)).cloned().collect();
        if mutants.is_empty() {
            return Ok(());
        }
        if session.head_run(project).is_some_and(|run| !run.tests.iter().any(|test| test.passed()) && !run.is_whole()) {
            self.doubts.push(format!("{} does not run even without a mutant", project.name()));
            return Ok(());
        }
        let tested = engine.test("head", session.head()?, project, &mutants)?;
        if let Some(doubt) = tested.doubt {
            self.doubts.push(doubt);
            return Ok(());
        }
        self.flaky.extend(tested.flaky);
        self.outcomes.extend(mutants.into_iter().map(|mutant| mutant.id).zip(tested.outcomes));
        if let Some(obstacle) = lost_power::compare(engine, project, &subjects, &self.outcomes, report)? {
            let message = format!("the edited tests were not fully compared with the old ones: {obstacle}");
            report.findings.push(MUTATION_INCOMPLETE.finding("", message));
        }
        Ok(())
    }
}

/// The mutants of the production lines that would land.
fn of_changed_lines(session: &Session<'_>, report: &mut Report) -> Result<Vec<Mutant>> {
    let (change, policy) = (session.context.change, &session.context.policy.mutation);
    let is_subject = |path: &str| {
        change.role_of(path) == Role::Production
            && crate::facts::Language::of(path).is_some()
            && !policy.exclude.matches(path)
            && !path.split('/').next().is_some_and(|folder| UNTESTED_FOLDERS.contains(&folder))
    };
    if !change.files.iter().any(|file| is_subject(&file.path)) {
        return Ok(Vec::new());
    }
    // The session's error for a conflict says what to do.
    session.head()?;
    let merged = change.merged_tree()?.map_or(change.ends.new_tree, |tree| tree.id);
    let mut mutants = Vec::new();
    for file in change.diff(change.ends.base_tree, merged)?.iter().filter(|file| is_subject(&file.path)) {
        let Some(source) = SourceFile::new(&file.path, file.new_text().into()) else { continue };
        let is_code =
            |line: &str| !line.is_empty() && !["//", "#", "/*", "* ", "*/"].iter().any(|it| line.starts_with(it));
        let lines: BTreeSet<u32> =
            file.added_lines().into_iter().filter(|it| is_code(it.1.trim())).map(|it| it.0).collect();
        let found = match file.obstacle() {
            Some(obstacle) => Err(obstacle),
            None if lines.is_empty() => continue,
            None => generate::mutants(&source, &lines, &policy.skip_calls),
        };
        match found {
            Ok(found) => mutants.extend(found),
            Err(why) => {
                let finding = MUTATION_INCOMPLETE.finding(&file.path, format!("this file was not mutated: {why}"));
                report
                    .findings
                    .push(finding.remedy("If the file is generated, add it to `mutation.exclude` in the policy."));
            }
        }
    }
    Ok(mutants)
}

/// Removes the mutants that belong to no project, and names one such file.
fn drop_ownerless(session: &Session<'_>, mutants: &mut Vec<Mutant>) -> Result<Option<String>> {
    if mutants.is_empty() {
        return Ok(None);
    }
    let projects = session.projects()?;
    let dropped: Vec<Mutant> = mutants.extract_if(.., |it| project::owner(projects, &it.file.path).is_none()).collect();
    Ok(dropped.first().map(|mutant| mutant.file.path.clone()))
}

/// Mutants are placed in the head merged with the base, and findings in the head itself.
fn in_head(session: &Session<'_>, mut finding: Finding) -> Finding {
    let head = session.context.change.tree(Side::New).content(&finding.path);
    let merged = session.head().ok().and_then(|layout| layout.text(&finding.path));
    if let (Some(line), Some(merged), Some(head)) = (finding.line, merged, head.text())
        && let Some(above) = hunks(&merged, head).into_iter().rfind(|hunk| hunk.old.end <= line)
    {
        finding.line = Some(line - above.old.end + above.new.end);
    }
    finding
}
