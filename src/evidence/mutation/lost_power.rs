//! Did edited tests lose power? Mutates the unchanged code that they reach, and compares the two suites' kills.

use super::engine::Engine;
use super::mutant::{Mutant, Outcome, SourceFile, Switch};
use super::{generate, sample};
use crate::change::{Role, Side};
use crate::error::Result;
use crate::evidence::plan::project::{self, Project};
use crate::evidence::session::Session;
use crate::evidence::trees::layout::Layout;
use crate::facts::{Language, SymbolKind};
use crate::model::mutation::{Fate, MutantResult};
use crate::model::observation::{Observations, Power};
use crate::model::{EditKind, TestEdit};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

const MAX_PER_FUNCTION: usize = 20;
const MAX_FUNCTIONS: usize = 8;
const MAX_MUTANTS: usize = 60;
/// Where each mutant needs a build or a runner's start of its own.
const MAX_SLOW_MUTANTS: usize = 20;

/// An unchanged function that edited tests reach.
pub struct Subject {
    /// Each mutant in the head's file, and in the base's.
    pub pairs: Vec<(Mutant, Mutant)>,
    edits: Vec<TestEdit>,
    /// Those tests also reach changed production code, which may be why they now come here differently.
    is_near_change: bool,
    /// Its mutants can clear a doubt or block. Otherwise they can only add evidence, or warn.
    pub is_owed: bool,
}

/// `gaps` gets the reason for each reached file that cannot be mutated.
pub fn subjects(session: &Session<'_>, proof: &Observations, gaps: &mut Vec<String>) -> Result<Vec<Subject>> {
    let context = session.context;
    let (comparison, policy) = (context.comparison, &context.policy.mutation);
    let mut reached: Vec<(usize, String, crate::facts::Symbol, TestEdit, bool)> = Vec::new();
    for edit in comparison.test_edits().into_iter().filter(is_rewritten) {
        let symbols = edit.old.as_ref().map(|test| comparison.reached_by(Side::Old, test)).unwrap_or_default();
        let has_changed = |(path, symbol): &(String, crate::facts::Symbol)| {
            let mut changes = comparison.symbol_changes().iter().filter(|change| change.path == *path);
            changes.any(|it| it.old.as_ref().is_some_and(|old| old.name == symbol.name && old.owner == symbol.owner))
        };
        // What a module does as it is loaded decides which of its functions a test reaches, too.
        let loads_otherwise = |path: &String| comparison.production().opaque.iter().any(|it| it.path == *path);
        let is_near_change = symbols.iter().any(|it| has_changed(it) || loads_otherwise(&it.0));
        let functions =
            symbols.iter().filter(|it| it.1.kind == SymbolKind::Function && !it.1.is_test_code && !has_changed(it));
        reached.extend(
            functions.enumerate().map(|(nth, it)| (nth, it.0.clone(), it.1.clone(), edit.clone(), is_near_change)),
        );
    }
    reached.retain(|(_, path, ..)| context.change.role_of(path) == Role::Production && !policy.exclude.matches(path));
    // A test that fails on the new code has had its answer from the replay.
    let replays = proof.replay.iter().flat_map(|runs| &runs.projects).flat_map(|(_, evidence)| evidence);
    let breaks: Vec<_> = replays.flat_map(|evidence| evidence.old_on_new.failed()).collect();
    let is_open =
        |edit: &TestEdit| edit.is_in_doubt() && !edit.old.iter().any(|test| breaks.iter().any(|it| it.is(test)));
    // First the doubts that mutants can settle, then other edits, and what each calls most directly.
    reached.sort_by_key(|(nth, _, _, edit, _)| (!is_open(edit), *nth));

    let mut files: BTreeMap<String, Option<Versions>> = BTreeMap::new();
    let mut subjects: Vec<((String, u32), Subject)> = Vec::new();
    let mut cost = 0;
    for (_, path, symbol, edit, is_near_change) in reached {
        let key = (path.clone(), *symbol.lines.start());
        // A doubt can be cleared only by mutants, so each gets one function even when the others have used up the budget.
        let is_tried =
            |(_, it): &(_, Subject)| !it.pairs.is_empty() && it.edits.iter().any(|other| other.old == edit.old);
        let is_owed = is_open(&edit) || !is_near_change && edit.kind != EditKind::Weakened;
        let comes_first = is_open(&edit) && subjects.len() < MAX_FUNCTIONS && !subjects.iter().any(is_tried);
        if let Some((_, subject)) = subjects.iter_mut().find(|(known, _)| *known == key) {
            subject.edits.push(edit);
            subject.is_near_change |= is_near_change;
            subject.is_owed |= is_owed;
        } else if (cost < MAX_MUTANTS || comes_first) && project::owner(session.projects()?, &path).is_some() {
            let read = || Versions::read(session, &path).map_err(|why| gaps.push(format!("{path}: {why}"))).ok();
            let Some(versions) = files.entry(path.clone()).or_insert_with(read) else { continue };
            let is_slow = matches!(Language::of(&path), Some(Language::Java | Language::JavaScript));
            let pairs = versions.pairs(&symbol.lines);
            cost += pairs.len() * if is_slow { MAX_MUTANTS / MAX_SLOW_MUTANTS } else { 1 };
            subjects.push((key, Subject { pairs, edits: vec![edit], is_near_change, is_owed }));
        }
    }
    Ok(subjects.into_iter().map(|(_, subject)| subject).filter(|subject| !subject.pairs.is_empty()).collect())
}

/// A test that was only moved or added to still makes every claim that it made.
fn is_rewritten(edit: &TestEdit) -> bool {
    match edit.kind {
        EditKind::Added | EditKind::Retired => false,
        EditKind::Preserved | EditKind::NewInputs => {
            edit.is_in_doubt() || !edit.withdrawn_steps.is_empty() || !edit.values_lost.is_empty()
        }
        _ => true,
    }
}

/// Divides `limit` mutants. The owed subjects get theirs first, though at most half where the changed lines have as
/// many, and the others get what is left. Gives the number for the changed lines.
pub fn allot(subjects: &mut Vec<Subject>, limit: usize, of_changed_lines: usize) -> usize {
    let mut cut = |is_owed: bool, most: usize| {
        let mut own: Vec<&mut Subject> = subjects.iter_mut().filter(|it| it.is_owed == is_owed).collect();
        let mut total: usize = own.iter().map(|it| it.pairs.len()).sum();
        while total > most {
            own.iter_mut().max_by_key(|it| it.pairs.len()).map(|largest| largest.pairs.pop());
            total -= 1;
        }
        total
    };
    let owed = cut(true, limit - of_changed_lines.min(limit / 2));
    let sampled = of_changed_lines.min(limit - owed);
    cut(false, limit - owed - sampled);
    subjects.retain(|subject| !subject.pairs.is_empty());
    sampled
}

/// Every mutant of one file at the merge base, at the base's tip and in the head.
struct Versions {
    forked: Vec<Mutant>,
    base: BTreeMap<String, Mutant>,
    head: BTreeMap<String, Mutant>,
}

impl Versions {
    /// A side that lacks the file has no mutants.
    fn read(session: &Session<'_>, path: &str) -> Result<Self, String> {
        let context = session.context;
        let all = |text: Option<Rc<str>>| {
            let Some(file) = text.and_then(|text| SourceFile::new(path, text)) else { return Ok(Vec::new()) };
            generate::mutants(
                &file,
                &(1..=file.line_of(file.text.len())).collect(),
                &context.policy.mutation.skip_calls,
            )
        };
        let by_id = |layout: Result<&Layout<'_>>| {
            let mutants = all(layout.map_err(|error| error.cause)?.text(path).map(Rc::from))?;
            Ok::<_, String>(mutants.into_iter().map(|it| (it.id.clone(), it)).collect())
        };
        let forked = all(context.change.tree(Side::Old).content(path).text().map(Rc::from))?;
        Ok(Self { forked, base: by_id(session.base())?, head: by_id(session.head())? })
    }

    fn pairs(&self, lines: &std::ops::RangeInclusive<u32>) -> Vec<(Mutant, Mutant)> {
        let is_cheap =
            |it: &Mutant| it.file.language == Language::Java || !matches!(it.switch, Switch::None | Switch::Unviable);
        let inside = self.forked.iter().filter(|it| lines.contains(&it.line()) && is_cheap(it));
        let chosen = sample::sample(inside.cloned().collect(), MAX_PER_FUNCTION);
        let pairs =
            chosen.iter().filter_map(|it| Some((self.head.get(&it.id)?.clone(), self.base.get(&it.id)?.clone())));
        pairs
            .filter(|(head, base)| head.result(Outcome::default()).before == base.result(Outcome::default()).before)
            .collect()
    }
}

/// Runs the base's suite against the subjects in which the head's missed a mutant. Gives a reason if it could not.
pub fn compare(
    engine: &Engine<'_, '_>,
    project: &Project,
    subjects: &[&Subject],
    on_head: &BTreeMap<String, Outcome>,
    found: &mut Vec<Power>,
) -> Result<Option<String>> {
    let fate = |mutant: &Mutant| on_head.get(&mutant.id).map_or(Fate::Untried, |outcome| outcome.fate);
    let suspects: Vec<&Subject> =
        subjects.iter().copied().filter(|it| it.pairs.iter().any(|(head, _)| fate(head).is_undetected())).collect();
    let mut mutants: Vec<Mutant> = suspects
        .iter()
        .flat_map(|it| &it.pairs)
        .filter(|it| fate(&it.0) != Fate::Unviable)
        .map(|it| it.1.clone())
        .collect();
    let mut seen = BTreeSet::new();
    mutants.retain(|mutant| seen.insert(mutant.id.clone()));
    let late = || "time ran out".to_owned();
    let mut is_late = false;
    let tested = match mutants.is_empty() {
        true => super::engine::Tested::default(),
        false => engine.test("base", engine.session.base()?, project, &mutants)?,
    };
    if tested.doubt.is_some() {
        return Ok(tested.doubt.map(|doubt| format!("on the base, {doubt}")));
    }
    let on_base: BTreeMap<&str, &Outcome> = mutants.iter().map(|it| it.id.as_str()).zip(&tested.outcomes).collect();
    for subject in subjects {
        let is_untried = |(head, _): &(Mutant, Mutant)| {
            fate(head) == Fate::Untried || on_base.get(head.id.as_str()).is_some_and(|old| old.fate == Fate::Untried)
        };
        if subject.pairs.iter().any(is_untried) {
            is_late |= subject.is_owed || engine.budget.time_left().is_zero();
            if !subject.is_owed {
                continue;
            }
        }
        let detected = subject.pairs.iter().filter(|(head, _)| fate(head).is_detected()).count();
        let both = || subject.pairs.iter().filter_map(|(head, _)| Some((head, *on_base.get(head.id.as_str())?)));
        let gained = both().filter(|(head, old)| fate(head).is_detected() && old.fate.is_undetected()).count();
        let lost = both().filter(|(head, old)| fate(head).is_undetected() && old.fate.is_detected());
        let mut lost: Vec<MutantResult> =
            lost.map(|(head, old)| head.result(Outcome { fate: fate(head), ..old.clone() })).collect();
        lost.sort_by_key(|it| (it.operator, it.start));
        found.push(Power {
            edits: subject.edits.clone(),
            lost,
            detected,
            gained,
            is_near_change: subject.is_near_change,
        });
    }
    Ok(is_late.then(late))
}
