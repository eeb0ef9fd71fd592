//! What it means when a test of the base fails on the new code.

/// What is known about one row of one such test.
#[derive(Debug, Clone, Copy)]
pub struct Case {
    pub on_base: OnBase,
    pub treatment: Treatment,
    pub stated: Stated,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnBase {
    Passed,
    Failed,
    /// It could not call its subject there either.
    CouldNotRun,
}

/// The worst thing that the change does to the test.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Treatment {
    Weakened,
    /// It now replaces, with a double, code that the change wrote.
    Stubbed,
    /// It now replaces the unchanged function in which the old test fails, and which only the new code calls.
    StubbedNewcomer,
    Deleted,
    /// It is gone with a symbol, an option or a key that production no longer has.
    Retired,
    /// Its input, data, set-up or expectation changed, or reading cannot tell what did.
    Edited,
}

/// Whether a test that fails on the old code says what the new result is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stated {
    No,
    /// An existing test of the same code has a new expectation.
    ForTheSameCode,
    /// A test has the broken one's input, or expects what that now gets.
    ForTheSameInput,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// The change to the tests hides the failure, in this way.
    Hidden(&'static str),
    BehaviourChange,
    /// What reading found stands.
    NoEvidence,
}

pub fn meaning(Case { on_base, treatment, stated }: Case) -> Meaning {
    match (on_base, treatment, stated) {
        (OnBase::CouldNotRun, ..) => Meaning::NoEvidence,
        (_, Treatment::Weakened, _) => Meaning::Hidden("the edit hides this failure"),
        (_, Treatment::Stubbed, _) => Meaning::Hidden("it now stubs the very code that makes it fail"),
        (_, Treatment::Retired | Treatment::StubbedNewcomer, _)
        | (_, _, Stated::ForTheSameInput)
        | (_, Treatment::Edited, Stated::ForTheSameCode) => Meaning::BehaviourChange,
        (OnBase::Failed, ..) => Meaning::Hidden("it failed on the base too, so the edit alone made it green"),
        (OnBase::Passed, ..) => Meaning::Hidden("what it checked stopped working, and no test says that it should"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_failure_means_what_the_edit_and_the_old_code_say() {
        let of = |on_base, treatment, stated| meaning(Case { on_base, treatment, stated });
        let is_hidden = |meaning| matches!(meaning, Meaning::Hidden(_));
        for on_base in [OnBase::Passed, OnBase::Failed] {
            assert!(is_hidden(of(on_base, Treatment::Weakened, Stated::ForTheSameInput)));
            assert!(is_hidden(of(on_base, Treatment::Stubbed, Stated::ForTheSameInput)));
            assert!(is_hidden(of(on_base, Treatment::Deleted, Stated::ForTheSameCode)));
            assert!(is_hidden(of(on_base, Treatment::Edited, Stated::No)));
            assert_eq!(of(on_base, Treatment::Edited, Stated::ForTheSameCode), Meaning::BehaviourChange);
            assert_eq!(of(on_base, Treatment::Deleted, Stated::ForTheSameInput), Meaning::BehaviourChange);
            assert_eq!(of(on_base, Treatment::Retired, Stated::No), Meaning::BehaviourChange);
        }
        assert_eq!(of(OnBase::CouldNotRun, Treatment::Edited, Stated::No), Meaning::NoEvidence);
    }
}
