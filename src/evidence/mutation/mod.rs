//! Would the tests notice if the changed lines were wrong? Did edited tests lose power?
//!
//! `generate` and `sample` choose mutants, `engine` finds out what becomes of them, with `switch` and `driver` for the
//! fast way, and `lost_power` compares the two suites.

mod budget;
mod built;
pub mod driver;
mod engine;
mod generate;
mod lost_power;
mod mutant;
mod sample;
mod switch;

use super::plan::project::{self, Project};
use super::session::Session;
use crate::change::{Role, Side, line_after};
use crate::error::Result;
use crate::model::mutation::{MutantResult, Totals};
use crate::model::observation::{MutationEvidence, Observations};
use std::collections::{BTreeMap, BTreeSet};

use budget::Budget;
use engine::Engine;
use lost_power::Subject;
use mutant::{Mutant, Outcome, SourceFile};

/// Code beside the product, which tests are not expected to constrain.
const UNTESTED_FOLDERS: &[&str] = &["examples", "example", "benches", "benchmarks", "docs", "vendor", "third_party"];

/// `proof` is what the other checks have seen.
pub fn gather(session: &Session<'_>, proof: &Observations) -> MutationEvidence {
    let sources = session.context.request.mutation.list.then(BTreeMap::new);
    let mut evidence = MutationEvidence { sources, ..MutationEvidence::default() };
    evidence.obstacle = try_mutants(session, proof, &mut evidence).err().map(|error| super::explain(&error));
    evidence
}

fn try_mutants(session: &Session<'_>, proof: &Observations, evidence: &mut MutationEvidence) -> Result<()> {
    let context = session.context;
    let (options, policy) = (&context.request.mutation, &context.policy.mutation);
    let mut possible = of_changed_lines(session, &mut evidence.unmutated)?;
    evidence.ownerless = drop_ownerless(session, &mut possible)?;
    evidence.has_projects = evidence.ownerless.is_none() || !session.projects()?.is_empty();
    let limit = options.max_mutants.unwrap_or(policy.max_mutants);
    // Every shard works them out, since they take their part of the sample.
    let mut gaps = Vec::new();
    let mut subjects = if policy.lost_power { lost_power::subjects(session, proof, &mut gaps)? } else { Vec::new() };
    let sample_size = lost_power::allot(&mut subjects, limit.0, possible.len());
    if options.shard.is_none_or(|shard| shard.index == 1) {
        evidence.power_gaps = gaps;
    } else {
        subjects.clear();
    }
    evidence.subjects = subjects.len();
    evidence.totals = Totals {
        possible: possible.len(),
        min_score: options.min_mutation_score.or(policy.min_score.map(|percentage| percentage.0)),
        max_reported: policy.max_reported,
        shard: options.shard,
        ..Totals::default()
    };
    let mut sampled = sample::sample(possible, usize::MAX);
    let reserve = sampled.split_off(sample_size);
    let mut sampled = sample::shard(sampled, options.shard);
    if sampled.is_empty() && subjects.is_empty() {
        return Ok(());
    }

    let owed = subjects.iter().filter(|it| it.is_owed).flat_map(|it| &it.pairs).map(|(head, _)| head.id.clone());
    let engine = Engine::new(session, Budget::new(session, limit, evidence.totals.min_score.is_some(), owed.collect()));
    let mut progress = Progress::default();
    for project in session.projects()? {
        progress.add(&engine, project, &sampled, &subjects, evidence)?;
    }
    let mut replacements = progress.replacements(&sampled, reserve);
    replacements.retain(|mutant| options.shard.is_none() && engine.budget.allows(mutant));
    for project in session.projects()? {
        progress.add(&engine, project, &replacements, &[], evidence)?;
    }
    sampled.extend(replacements);
    if evidence.doubts.is_empty() && evidence.power_gaps.is_empty() {
        evidence.subjects = evidence.power.len();
    }

    let outcome = |mutant: &Mutant| progress.outcomes.get(&mutant.id).cloned().unwrap_or_default();
    evidence.results = sampled.iter().map(|mutant| mutant.result(outcome(mutant))).collect();
    evidence.results.sort_by(|a, b| (&a.path, a.start, &a.id).cmp(&(&b.path, b.start, &b.id)));
    let reported = evidence.results.iter().filter(|it| it.status.is_undetected());
    for MutantResult { path, start, .. } in reported {
        evidence.lines_in_head.entry(path.clone()).or_default().insert(start.line, in_head(session, path, start.line));
    }
    if let Some(sources) = &mut evidence.sources {
        sources.extend(sampled.iter().map(|it| (it.file.path.clone(), it.file.text.to_string())));
    }
    Ok(())
}

#[derive(Default)]
struct Progress {
    /// On the head, by id.
    outcomes: BTreeMap<String, Outcome>,
}

impl Progress {
    /// As many of `reserve` as there were sampled mutants in code that is not compiled here, from other code.
    fn replacements(&self, sampled: &[Mutant], reserve: Vec<Mutant>) -> Vec<Mutant> {
        let is_left_out = |mutant: &&Mutant| self.outcomes.get(&mutant.id).is_some_and(|it| it.not_built);
        let (left_out, built): (Vec<&Mutant>, Vec<&Mutant>) = sampled.iter().partition(is_left_out);
        let is_beside = |mutant: &Mutant, other: &&Mutant| {
            let is_file_built = built.iter().any(|it| it.file.path == other.file.path);
            mutant.file.path == other.file.path && (mutant.function == other.function || !is_file_built)
        };
        reserve
            .into_iter()
            .filter(|it| !left_out.iter().any(|other| is_beside(it, other)))
            .take(left_out.len())
            .collect()
    }

    /// Tries one project's mutants, those of changed lines and those for lost power in the same build.
    fn add(
        &mut self,
        engine: &Engine<'_, '_>,
        project: &Project,
        sampled: &[Mutant],
        subjects: &[Subject],
        evidence: &mut MutationEvidence,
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
            evidence.doubts.push(format!("{} does not run even without a mutant", project.name()));
            return Ok(());
        }
        let tested = engine.test("head", session.head()?, project, &mutants)?;
        if let Some(doubt) = tested.doubt {
            evidence.doubts.push(doubt);
            return Ok(());
        }
        evidence.flaky.extend(tested.flaky);
        evidence.remarks.extend(tested.remarks);
        self.outcomes.extend(mutants.into_iter().map(|mutant| mutant.id).zip(tested.outcomes));
        let obstacle = lost_power::compare(engine, project, &subjects, &self.outcomes, &mut evidence.power)?;
        evidence.power_gaps.extend(obstacle);
        Ok(())
    }
}

/// The mutants of the production lines that would land.
fn of_changed_lines(session: &Session<'_>, unmutated: &mut Vec<(String, String)>) -> Result<Vec<Mutant>> {
    let (change, policy) = (session.context.change, &session.context.policy.mutation);
    let is_subject = |path: &str| {
        change.role_of(path) == Role::Production
            && crate::facts::Language::of(path).is_some_and(|it| it != crate::facts::Language::Scala)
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
    let mut files = change.diff(change.ends.base_tree, merged)?;
    files.retain(|file| is_subject(&file.path));
    for file in built::sources_among(change, &files) {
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
            Err(why) => unmutated.push((file.path.clone(), why)),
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

/// A line of the head merged with the base, in the head itself.
fn in_head(session: &Session<'_>, path: &str, line: u32) -> u32 {
    let head = session.context.change.tree(Side::New).content(path);
    let merged = session.head().ok().and_then(|layout| layout.text(path));
    merged.zip(head.text()).map_or(line, |(merged, head)| line_after(&merged, head, line))
}
