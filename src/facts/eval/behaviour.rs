//! What evaluation finds out about a test.

use std::ops::Range;
use std::rc::Rc;

use super::truth;
use crate::facts::claim::{Claim, Relation};
use crate::facts::syntax::{Kind, Node, Set};
use crate::facts::{FileFacts, Gap, GapKind, caps};

#[derive(Debug, Clone)]
pub struct Place {
    pub file: Rc<FileFacts>,
    pub span: Range<u32>,
}

impl Place {
    pub fn line(&self) -> u32 {
        self.file.line_of(self.span.start)
    }

    pub fn excerpt(&self) -> String {
        self.file.excerpt(&self.span)
    }

    /// Its source, whole.
    pub fn source(&self) -> &str {
        self.file.source.get(self.span.start as usize..self.span.end as usize).unwrap_or_default()
    }

    pub fn key(&self) -> (&str, u32) {
        (&self.file.path, self.span.start)
    }
}

/// Why an assertion may not get to fail.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Silence {
    Skipped,
    /// The test is expected to fail.
    Inverted,
    /// It is in a branch, or after an early exit.
    Guarded,
    /// It is in one of two branches that both assert.
    Alternative,
    Swallowed,
    /// It is in a promise, a thread or a task whose result nothing takes.
    Unawaited,
}

#[derive(Debug, Clone)]
pub struct Mute {
    pub silence: Silence,
    /// When it applies.
    pub condition: Node,
    pub place: Place,
    /// How many helpers deep it is.
    pub depth: usize,
    pub(super) extent: Extent,
}

impl Mute {
    pub fn unawaited(place: &Place) -> Self {
        Self {
            silence: Silence::Unawaited,
            condition: Node::bool(true),
            place: place.clone(),
            depth: 0,
            extent: Extent::Block,
        }
    }

    pub fn is_certain(&self) -> bool {
        truth(&self.condition) == Some(true)
    }
}

/// What a mute, or an early exit, lasts to the end of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    Block,
    Arm,
    Loop,
    Function,
    Test,
}

#[derive(Debug, Clone)]
pub struct Assertion {
    pub claim: Claim,
    /// The statement that makes it, which may be in a helper.
    pub place: Place,
    /// The test's own statement that leads to it.
    pub entry: Place,
    /// Identifies its source text, whatever the names in it stand for.
    pub wording: u64,
    /// The innermost statement that it is in, as it is written.
    pub statement: Node,
    pub mutes: Vec<Mute>,
    /// The table row that it was made for.
    pub row: Option<Node>,
    /// The last step before it.
    pub trail: Option<usize>,
    /// It guards set-up, and is not what the test is for.
    pub is_incidental: bool,
    pub is_awaited: bool,
}

impl Assertion {
    pub fn can_fail(&self) -> bool {
        !self.claim.is(Relation::Vacuous) && !self.mutes.iter().any(Mute::is_certain)
    }
}

/// A statement that a test runs for its effect.
#[derive(Debug, Clone)]
pub struct Step {
    pub action: Node,
    pub place: Place,
    pub previous: Option<usize>,
    pub is_conditional: bool,
}

impl Step {
    /// Whether it is given the object through which its test fails.
    pub fn takes_test_handle(&self) -> bool {
        self.action.rest().iter().any(|it| it.is(Kind::Name, super::values::TEST_HANDLE))
    }
}

/// Something that a test replaces with a double.
#[derive(Debug, Clone)]
pub struct Mock {
    /// The object, class or module that holds it.
    pub owner: Node,
    /// Empty when all of the owner is replaced.
    pub name: String,
    pub place: Place,
}

#[derive(Debug, Default)]
pub struct Behaviour {
    pub assertions: Vec<Assertion>,
    pub steps: Vec<Step>,
    pub mocks: Vec<Mock>,
    /// Calls whose failure the test throws away.
    pub discarded: Vec<Step>,
    /// Calls whose failure ends the test without an assertion, as `?` makes it.
    pub unwrapped: Vec<Node>,
    pub focus: Option<Place>,
    /// The files of its helpers, its own included.
    pub files: Vec<Rc<FileFacts>>,
    /// Where reading stopped. Beyond each, the test may check more, or less, than `assertions` says.
    pub gaps: Vec<Gap>,
    /// The hashes of the statements that were evaluated.
    pub(super) read: Set<u64>,
    /// The hashes of those in which reading stopped.
    pub(super) cut_short: Set<u64>,
    /// The nodes that were evaluated.
    pub cost: usize,
}

impl Behaviour {
    /// Whether the test was too large to be read whole.
    pub fn is_partial(&self) -> bool {
        self.gaps.iter().any(|gap| matches!(gap.kind, GapKind::Cap(_)))
    }

    pub fn has_read(&self, statement: &Node) -> bool {
        self.read.contains(&statement.hash) && !self.cut_short.contains(&statement.hash)
    }

    /// The hashes of the statements that were evaluated to their end.
    pub fn statements_read(&self) -> impl Iterator<Item = u64> {
        self.read.difference(&self.cut_short).copied()
    }

    /// The steps that lead to an assertion, latest first.
    pub fn steps_before(&self, assertion: &Assertion) -> impl Iterator<Item = &Step> {
        let step = |index: Option<usize>| self.steps.get(index?);
        std::iter::successors(step(assertion.trail), move |current| step(current.previous)).take(caps::STEPS.limit())
    }
}
