//! Works out what a test checks without running it: names are replaced by their values, helpers are
//! entered and tables are unrolled, so that two spellings of one test give the same assertions.

mod behaviour;
mod callbacks;
mod calls;
mod chains;
mod control;
mod effects;
mod fixtures;
mod folding;
mod functions;
mod gaps;
mod helpers;
mod names;
mod predicates;
mod responses;
mod rows;
mod run;
mod values;
mod variables;

use std::rc::Rc;

use super::claim::{Claim, Relation, claims_of};
use super::syntax::{Kind, Map, Node, Set, hash_of};
use super::vocabulary::Vocabulary;
use super::{FileFacts, GapKind, Language, Sources, Test, caps};
use crate::change::Side;
use behaviour::Extent;
pub use behaviour::{Assertion, Behaviour, Mock, Mute, Place, Silence, Step};
pub use folding::{fold, truth};
pub use functions::is_named_like_a_check;
pub use names::base_classes;

struct Frame {
    file: Rc<FileFacts>,
    scopes: Vec<Node>,
    locals: Map<Box<str>, Node>,
    /// Variables that change in ways that evaluation does not follow.
    volatile: Set<Box<str>>,
    /// Variables that are used as an error is: compared with null, or given to an assertion about errors.
    checked_as_errors: Set<Box<str>>,
}

#[derive(Clone)]
struct Callable {
    name: Box<str>,
    function: Node,
    file: Rc<FileFacts>,
    scopes: Vec<Node>,
    /// The frame that it closes over; none for a definition, which gets a new one.
    frame: Option<usize>,
    has_run: bool,
}

struct Evaluator<'a> {
    sources: &'a Sources<'a>,
    side: Side,
    language: Language,
    vocabulary: Rc<Vocabulary>,
    frames: Vec<Frame>,
    frame: usize,
    callables: Vec<Callable>,
    /// Callbacks that were stored somewhere, and are taken to run.
    stored: Vec<usize>,
    /// Values assigned to fields, by the hash of the field, and to outer variables, by the hash of the name.
    assigned: Map<u64, Node>,
    /// The functions and constants being evaluated, to stop recursion.
    active: Vec<u64>,
    helper_depth: usize,
    mutes: Vec<Mute>,
    row: Option<Node>,
    trail: Option<usize>,
    test: Place,
    /// The innermost statement that is being run.
    statement: (Place, Node),
    entry: Place,
    /// An early exit that is certain.
    leaving: Option<Extent>,
    returned: Option<Node>,
    /// Counts calls to `fail`, which turn the branch that they are in into an assertion.
    failures: usize,
    is_setting_up: bool,
    is_awaiting: bool,
    depth: usize,
    fuel: usize,
    /// The assertions of helpers that count as set-up, provided that the test goes on to check something.
    guards: Vec<usize>,
    /// The runner waits until the test calls a function that it was given.
    has_completion_callback: bool,
    gap_kinds: Set<GapKind>,
    found: Behaviour,
}

pub fn evaluate(sources: &Sources<'_>, side: Side, file: &Rc<FileFacts>, test: &Test) -> Behaviour {
    let place = Place { file: file.clone(), span: test.span.clone() };
    let mut evaluator = Evaluator {
        sources,
        side,
        language: file.language,
        vocabulary: sources.vocabulary(file.language),
        frames: Vec::new(),
        frame: 0,
        callables: Vec::new(),
        stored: Vec::new(),
        assigned: Map::default(),
        active: Vec::new(),
        helper_depth: 0,
        mutes: Vec::new(),
        row: None,
        trail: None,
        test: place.clone(),
        statement: (place.clone(), Node::default()),
        entry: place,
        leaving: None,
        returned: None,
        failures: 0,
        is_setting_up: false,
        is_awaiting: false,
        depth: 0,
        fuel: caps::FUEL.limit(),
        guards: Vec::new(),
        has_completion_callback: false,
        gap_kinds: Set::default(),
        found: Behaviour::default(),
    };
    evaluator.run_test(file, test);
    Behaviour { cost: caps::FUEL.limit() - evaluator.fuel, ..evaluator.found }
}

impl Evaluator<'_> {
    fn here(&self) -> &Frame {
        &self.frames[self.frame]
    }

    fn file(&self) -> Rc<FileFacts> {
        self.here().file.clone()
    }

    fn place(&self, node: &Node) -> Place {
        if node.span.is_empty() {
            self.statement.0.clone()
        } else {
            Place { file: self.file(), span: node.span.clone() }
        }
    }

    /// Opens a frame and gives the one to come back to.
    fn enter(&mut self, file: &Rc<FileFacts>, scopes: Vec<Node>) -> usize {
        if !self.found.files.iter().any(|known| Rc::ptr_eq(known, file)) {
            self.found.files.push(file.clone());
        }
        self.frames.push(Frame {
            file: file.clone(),
            scopes,
            locals: Map::default(),
            volatile: Set::default(),
            checked_as_errors: Set::default(),
        });
        std::mem::replace(&mut self.frame, self.frames.len() - 1)
    }

    fn mute(&mut self, silence: Silence, condition: Node, place: Place, extent: Extent) {
        if truth(&condition) != Some(false) {
            self.mutes.push(Mute { silence, condition, place, depth: self.helper_depth, extent });
        }
    }

    /// Runs `work`, then drops the mutes that it added and that last no longer than `extent`.
    fn within<T>(&mut self, extent: Extent, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.mutes.len();
        let result = work(self);
        let added = self.mutes.split_off(before.min(self.mutes.len()));
        self.mutes.extend(added.into_iter().filter(|mute| mute.extent > extent));
        self.leaving = self.leaving.filter(|&leaving| leaving > extent);
        result
    }

    fn assert(&mut self, condition: &Node, place: &Place, wording: u64) {
        let (claims, is_cut_short) = claims_of(&self.spelled_out(condition), self.language);
        if is_cut_short {
            self.stop_at(GapKind::Cap(caps::ALTERNATIVES));
        }
        self.record(claims, place, wording);
    }

    fn record(&mut self, claims: Vec<Claim>, place: &Place, wording: u64) {
        self.fits(self.mutes.len(), caps::MUTES);
        if !self.is_setting_up {
            let steps = self.earlier_steps().take(caps::STEPS.limit() + 1).count();
            self.fits(steps, caps::STEPS);
        }
        for (position, mut claim) in claims.into_iter().enumerate() {
            if claim.is(Relation::Vacuous) && claim.subject == claim.expected && self.has_acted_since_reading(&claim) {
                claim.relation = Relation::Equal;
            }
            self.found.assertions.push(Assertion {
                claim,
                place: place.clone(),
                entry: self.entry.clone(),
                wording: hash_of((wording, position)),
                statement: self.statement.1.clone(),
                mutes: self.mutes.iter().take(caps::MUTES.limit()).cloned().collect(),
                row: self.row.clone(),
                trail: self.trail,
                is_incidental: self.is_setting_up,
                is_awaited: self.is_awaiting,
            });
        }
    }

    /// What has been done on the way here, latest first.
    fn earlier_steps(&self) -> impl Iterator<Item = &Node> {
        std::iter::successors(self.trail, |&at| self.found.steps[at].previous).map(|at| &self.found.steps[at].action)
    }

    /// Comparing a value with an earlier reading of it says that what came between left it alone.
    fn has_acted_since_reading(&self, claim: &Claim) -> bool {
        let mut steps = self.earlier_steps();
        let is_stored = claim.subject.alias != claim.expected.alias;
        is_stored
            && !claim.subject.is_constant()
            && steps.next().is_some_and(|last| {
                !claim.subject.contains(last)
                    || steps.next().is_some_and(|it| it != last)
                        && claim.subject.alias.is_some()
                        && claim.expected.alias.is_some()
            })
    }

    fn step(&mut self, action: Node) {
        if matches!(action.kind, Kind::Call | Kind::Assign) {
            self.found.steps.push(Step {
                action,
                place: self.statement.0.clone(),
                previous: self.trail,
                is_conditional: !self.mutes.is_empty(),
            });
            self.trail = Some(self.found.steps.len() - 1);
        }
    }

    fn last_step(&self) -> Node {
        self.trail.and_then(|index| self.found.steps.get(index)).map(|step| step.action.clone()).unwrap_or_default()
    }
}
