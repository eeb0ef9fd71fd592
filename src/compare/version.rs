//! A test on one side of the change.

use super::Comparison;
use crate::change::Side;
use crate::facts::caps::Cap;
use crate::facts::claim::{Claim, Relation};
use crate::facts::eval::{Assertion, Behaviour, Place, evaluate};
use crate::facts::op::is_reserved;
use crate::facts::syntax::{Kind, Node, Set, hash_of};
use crate::facts::{FileFacts, GapKind, Origin, Target, Test};
use crate::model::TestId;
use std::cell::OnceCell;
use std::rc::Rc;

/// A test on one side.
pub struct Version {
    pub file: Rc<FileFacts>,
    pub test: Test,
    pub side: Side,
    behaviour: OnceCell<Behaviour>,
}

impl Version {
    pub fn new(side: Side, file: &Rc<FileFacts>, test: &Test) -> Self {
        Self { file: file.clone(), test: test.clone(), side, behaviour: OnceCell::new() }
    }

    pub fn id(&self) -> TestId {
        TestId::of(&self.file, &self.test)
    }

    pub fn behaviour(&self, comparison: &Comparison<'_>) -> &Behaviour {
        self.behaviour.get_or_init(|| evaluate(&comparison.sources, self.side, &self.file, &self.test))
    }

    /// The cap at which reading it stopped.
    pub fn cap(&self, comparison: &Comparison<'_>) -> Option<Cap> {
        self.caps(comparison).next()
    }

    pub(super) fn caps(&self, comparison: &Comparison<'_>) -> impl Iterator<Item = Cap> {
        self.behaviour(comparison).gaps.iter().filter_map(|gap| match gap.kind {
            GapKind::Cap(cap) => Some(cap),
            _ => None,
        })
    }

    /// Stands for the claims that were not read.
    pub(super) fn as_one_claim(&self) -> Assertion {
        let place = Place { file: self.file.clone(), span: self.test.span.clone() };
        Assertion {
            claim: Claim::new(&Node::default(), Relation::Runs, true, &Node::default()),
            entry: place.clone(),
            place,
            wording: 0,
            statement: Node::default(),
            mutes: Vec::new(),
            row: None,
            trail: None,
            is_incidental: false,
            is_awaited: false,
        }
    }

    /// What it does, apart from asserting.
    pub(super) fn actions(&self, comparison: &Comparison<'_>) -> Set<u64> {
        let behaviour = self.behaviour(comparison);
        let subjects = behaviour
            .assertions
            .iter()
            .map(|it| &it.claim.subject)
            .filter(|it| it.kind == Kind::Call && !it.is_synthetic());
        behaviour.steps.iter().map(|step| &step.action).chain(subjects).map(|it| it.hash).collect()
    }

    /// The production functions that it calls by an imported name, each with its module.
    pub(super) fn modules(&self, comparison: &Comparison<'_>) -> Vec<(String, Target)> {
        let called = self
            .test
            .function
            .walk()
            .filter(|it| it.kind == Kind::Call && self.file.import(&it.child(0).text).is_some());
        let module = |call: &Node| match comparison.sources.origin(self.side, &self.file, &call.child(0).text) {
            Origin::Production(module, name) => Some((name, module)),
            _ => None,
        };
        called.filter_map(module).collect()
    }

    /// `new` calls a function of the same name from another module, while this one's is still there.
    pub(super) fn tests_other_code_than(&self, comparison: &Comparison<'_>, new: &Self) -> bool {
        let remains = |name: &str, module: &Target| {
            comparison.facts(new.side, module.path()).is_some_and(|it| it.symbol(name).is_some())
        };
        let is_defined = |(name, module): &(String, Target)| remains(name, module);
        let others = if self.file.path == new.file.path { Vec::new() } else { new.modules(comparison) };
        let differs = |own: &(String, Target)| {
            others.iter().any(|other| other.0 == own.0 && other.1 != own.1 && is_defined(other)) && is_defined(own)
        };
        !others.is_empty() && self.modules(comparison).iter().any(differs)
    }

    /// `new` has another name, none of this test's texts, and none of the calls that its claims end in.
    pub(super) fn shares_only_set_up_with(&self, comparison: &Comparison<'_>, new: &Self) -> bool {
        let is_text = |it: &&Node| it.kind == Kind::Text && !it.text.is_empty();
        let mut texts = self.test.function.literals().filter(is_text).peekable();
        let mut claims = self.behaviour(comparison).assertions.iter().filter(|it| !it.is_incidental);
        let is_asked =
            |name: &str| name.is_empty() || is_reserved(name) || new.test.function.names().any(|it| it == name);
        self.test.name != new.test.name
            && texts.peek().is_some()
            && texts.all(|text| !new.test.function.contains(text) && !new.test.marks.iter().any(|it| it.contains(text)))
            && claims.all(|it| !is_asked(it.claim.subject.last_name()))
    }

    /// The test that its class now gets from a base class: one of the same name, or a new one with the same values.
    pub fn inherited(&self, comparison: &Comparison<'_>) -> Option<Self> {
        let file = comparison.facts(Side::New, &self.file.path).filter(|_| self.test.suite.len() == 1)?;
        let class =
            file.root.children.iter().find(|it| *it.text == *self.test.suite[0] && it.child(1).kind == Kind::Class)?;
        let body = class.child(1).child(1);
        if body.children.iter().any(|member| *member.text == *self.test.name) {
            return None;
        }
        class.child(1).child(0).names().find_map(|base| {
            let holder = match comparison.sources.origin(Side::New, &file, base) {
                Origin::Support(holder, _) => holder,
                _ => file.clone(),
            };
            let is_new = |test: &Test| {
                let before = comparison.facts(Side::Old, &holder.path);
                before.is_none_or(|old| old.tests.iter().all(|it| it.name != test.name))
            };
            let has_its_values = |test: &Test| {
                self.test.function.literals().next().is_some()
                    && test.function.literals().eq(self.test.function.literals())
            };
            let mut tests = holder.tests.iter().filter(|it| it.suite == [base]);
            let test = tests.find(|it| it.name == self.test.name || has_its_values(it) && is_new(it))?;
            let marks = [test.marks.clone(), class.child(0).children.clone()].concat();
            // The heir tells the shared test what to test, as in `Subject = Queue`.
            let is_setting = |it: &&Node| it.kind == Kind::Assign && it.child(1).kind == Kind::Name;
            let settings = body.with_children(body.children.iter().filter(is_setting).cloned().collect());
            let scopes = [test.scopes.clone(), vec![settings]].concat();
            Some(Self::new(Side::New, &holder, &Test { marks, scopes, ..test.clone() }))
        })
    }

    /// Its body is still in its file, in a function that is no test and that no test calls.
    pub fn is_uncollected(&self, comparison: &Comparison<'_>) -> bool {
        let changed = comparison.sources.change.file(Side::Old, &self.file.path);
        let (body, Some(file)) =
            (self.test.function.child(1), changed.and_then(|it| comparison.sources.side_of(it, Side::New)))
        else {
            return false;
        };
        let is_called =
            |name: &str| !name.is_empty() && file.tests.iter().any(|test| test.function.names().any(|it| it == name));
        let holds_it = |node: &Node| {
            node.children.iter().any(|it| it.kind == Kind::Lambda && it.child(1) == body) && !is_called(&node.text)
        };
        body.size > 3
            && file.source.contains(self.file.excerpt(&body.child(0).span).lines().next().unwrap_or_default())
            && !file.tests.iter().any(|test| test.function.contains(body))
            && file.root.walk().any(holds_it)
    }

    pub(super) fn words(&self) -> Set<u64> {
        let leaves = [&self.test.function]
            .into_iter()
            .chain(&self.test.marks)
            .flat_map(Node::walk)
            .filter(|it| !it.text.is_empty() && it.kind != Kind::Snippet);
        let snippet = crate::facts::identifiers(&self.test.function.text).filter(|_| self.test.is_doctest());
        leaves.map(|it| &*it.text).chain(snippet).map(hash_of).collect()
    }
}

impl super::Pair {
    /// Whether reading stops at the same places in both versions, so that the edit hid nothing beyond them.
    pub(super) fn stops_alike(&self, comparison: &Comparison<'_>) -> bool {
        let stops = |test: &Version| -> Vec<(GapKind, Option<String>)> {
            let text = |line: u32| test.file.source.lines().nth(line.saturating_sub(1) as usize).map(str::to_owned);
            test.behaviour(comparison).gaps.iter().map(|gap| (gap.kind.clone(), text(gap.line))).collect()
        };
        self.unsought.is_none() && self.old.as_ref().map(stops) == self.new.as_ref().map(stops)
    }
}
