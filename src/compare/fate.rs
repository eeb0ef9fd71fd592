//! What can become of a claim of the base. One that is kept has no `Difference`.

use super::weakening::Weakening;
use crate::facts::GapKind;
use crate::facts::eval::{Assertion, Mute, Place};
use crate::facts::syntax::Node;
use crate::model::Retirement;

pub struct Difference {
    /// An index into `Comparison::pairs`.
    pub pair: usize,
    pub old: Assertion,
    /// What took its place.
    pub new: Option<Assertion>,
    pub effect: Effect,
}

pub enum Effect {
    /// It is still there, but may not run or may not fail.
    Silenced(Mute),
    Weakened(Weakening),
    /// It can no longer fail.
    Vacuous,
    /// The named subject is now a double.
    Mocked(String, Place),
    Expectation,
    /// What the code under test is given has changed, from the first value to the second.
    Input {
        values: (Node, Node),
        places: (Place, Place),
        is_direct: bool,
    },
    /// Its test makes another claim in its place, which is understood and does not check it.
    Replaced,
    Deleted,
    /// It left together with the named thing.
    Retired(Retirement, String),
    Untraced(Doubt),
}

/// Why a claim could not be followed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Doubt {
    Gap(GapKind),
    /// Code that cannot be followed took its place.
    OpaqueCode,
    /// Its data and its expectation are still there, but go through other code.
    OtherForm,
    /// It is written as before, and the values behind its names are made in another way.
    OtherSetup,
    /// The test that took its place has another name and other data, and may not be the same test.
    OtherTest,
    /// Its input has grown, and its test checks more.
    GrownInput,
    /// Its test now runs code of its own inside the program, before it.
    Injected,
}

impl std::fmt::Display for Doubt {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Gap(gap) => write!(out, "reading stopped at {gap}"),
            Self::OpaqueCode => out.write_str("code that cannot be followed took its place"),
            Self::OtherForm => out.write_str("it is now written in a way that may or may not check the same"),
            Self::OtherTest => out.write_str("a test with another name and other data took its place"),
            Self::GrownInput => out.write_str("it is now given more than before"),
            Self::Injected => out.write_str("the test now changes the program's state itself before it looks"),
            Self::OtherSetup => out.write_str("what it is given is now made in another way"),
        }
    }
}

impl Effect {
    /// Whether it holds whatever the part of the test that was not read may say.
    pub(super) fn needs_no_more_reading(&self) -> bool {
        match self {
            Self::Silenced(mute) => mute.is_certain() && mute.silence == crate::facts::eval::Silence::Skipped,
            Self::Mocked(..) | Self::Retired(..) | Self::Untraced(_) => true,
            _ => false,
        }
    }
}

impl Difference {
    /// The assertion itself was reworded to say less about a subject that was read whole.
    pub(super) fn is_in_plain_sight(&self) -> bool {
        let (old, Some(new)) = (&self.old, &self.new) else { return false };
        matches!(self.effect, Effect::Weakened(_))
            && old.wording != new.wording
            && old.claim.subject == new.claim.subject
            && !old.claim.parts().into_iter().chain(new.claim.parts()).flat_map(Node::walk).any(Node::is_opaque)
    }
}
