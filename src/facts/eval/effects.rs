//! What a vocabulary's form does: assert, fail, skip or mock.

use super::{Claim, Evaluator, Extent, Kind, Mock, Mute, Node, Relation, Silence, hash_of};
use crate::facts::{GapKind, Origin, caps};

use crate::facts::op::{Op, Placeholder};

impl Evaluator<'_> {
    pub(super) fn perform(&mut self, effect: &Node, at: &Node) {
        let (first, second) = (effect.child(1), effect.child(2));
        match effect.op().filter(|_| effect.kind == Kind::Call) {
            Some(Op::Nothing) => {}
            Some(Op::Untraced) => self.stop_at(GapKind::Cap(caps::ALIASES)),
            Some(Op::Fail) => self.fail(),
            Some(Op::Skip) => self.skip(Silence::Skipped, first, at),
            Some(Op::Invert) => self.skip(Silence::Inverted, first, at),
            Some(Op::Exit) if first.is_empty() || first.is(Kind::Number, "0") => {
                self.skip(Silence::Skipped, &Node::bool(true), at)
            }
            Some(Op::Exit) => {}
            Some(Op::Focus) => self.found.focus = (super::truth(first) != Some(false)).then(|| self.place(at)),
            Some(Op::Swallow) => {
                if first.names().any(|name| self.catches_failures(name)) {
                    self.mute(Silence::Swallowed, Node::bool(true), self.place(at), Extent::Block);
                }
            }
            Some(Op::Mock) => self.mock_target(first, second, effect.child(3)),
            Some(Op::Stub) => {
                match first.spine().find(|it| it.is_op(Op::Spy) || it.is_call_to("when") || it.is_call_to("given")) {
                    Some(spy) if spy.is_op(Op::Spy) => self.mock(spy.child(1).clone(), &spy.child(2).text),
                    Some(when) => self.mock(when.child(1).child(0).child(0).clone(), when.child(1).last_name()),
                    None => {}
                }
            }
            _ => {
                let place = if at.span.start >= self.statement.0.span.start
                    && !self.language.features().assertions_are_statements
                {
                    self.place(at)
                } else {
                    self.statement.0.clone()
                };
                self.assert(effect, &place, hash_of((at.hash, effect.last_name(), &effect.text)));
            }
        }
    }

    pub(super) fn catches_failures(&self, error: &str) -> bool {
        matches!(error, "AssertionError" | "BaseException" | "Throwable" | "Error" | "AssertionFailedError")
            || self.language.conventions().is_base_of_failures(error)
    }

    /// The conditions of the branches that this code is in, all together.
    pub(super) fn path_condition(&self, from: usize) -> Node {
        let guards =
            self.mutes.iter().skip(from).filter(|it| it.silence == Silence::Guarded && it.extent == Extent::Block);
        let conditions: Vec<Node> = guards.map(|guard| guard.condition.negated()).collect();
        Node::joined("&&", &conditions).unwrap_or(Node::bool(true))
    }

    fn skip(&mut self, silence: Silence, condition: &Node, at: &Node) {
        // A helper that has found what it needs returns before it gets here.
        let is_way_out = |it: &&Mute| {
            it.silence == Silence::Guarded && it.extent == Extent::Function && it.depth == self.helper_depth
        };
        let passed =
            self.mutes.iter().filter(is_way_out).filter(|_| self.helper_depth > 0).map(|it| it.condition.negated());
        let here = passed.fold(self.path_condition(0), |all, next| super::fold(&Node::binary("&&", all, next)));
        let condition = super::fold(&Node::binary("&&", here, condition.clone()));
        self.mute(silence, condition, self.place(at), Extent::Test);
    }

    /// Failing in a branch asserts that the branch is not taken.
    pub(super) fn fail(&mut self) {
        self.failures += 1;
        let is_branch = |it: &Mute| it.silence == Silence::Guarded && it.extent == Extent::Block;
        // A search returns when it finds what it is after, and fails once it has run out.
        let is_way_out = |it: &Mute| {
            it.silence == Silence::Guarded && it.extent == Extent::Function && it.depth == self.helper_depth
        };
        let Some(at) = self.mutes.iter().rposition(is_branch).or_else(|| self.mutes.iter().rposition(is_way_out))
        else {
            return;
        };
        let guard = self.mutes.remove(at);
        if !guard.condition.walk().any(|it| it.is_placeholder(Placeholder::Unknown)) {
            let wording = hash_of(guard.place.excerpt().lines().next());
            if self.helper_depth == 0 {
                self.entry = guard.place.clone();
            }
            self.assert(&guard.condition, &guard.place, wording);
        }
        self.mutes.insert(at, guard);
    }

    pub(super) fn mock(&mut self, owner: Node, name: &str) {
        self.found.mocks.push(Mock { owner, name: name.to_owned(), place: self.statement.0.clone() });
    }

    /// The path of the production module that an argument names.
    pub(super) fn mocked_module(&self, written: &Node) -> Option<Node> {
        let file = &self.here().file;
        let written = if written.is_call_to("import") { written.child(1) } else { written };
        let module = match written.kind {
            Kind::Text if self.language.features().mocks_modules_by_path => {
                self.sources.resolve(self.side, file, &written.text)?
            }
            Kind::Name if !self.is_local(&written.text) => match self.sources.origin(self.side, file, &written.text) {
                Origin::Module(module) => module,
                _ => return None,
            },
            _ => return None,
        };
        Some(Node::text(module.path()))
    }

    fn mock_target(&mut self, target: &Node, name: &Node, factory: &Node) {
        let factory = self.callable_of(factory).map_or(factory, |it| &it.function).clone();
        // What Vitest passes to a factory is a loader of the real module.
        let takes_loader = factory.kind == Kind::Lambda && !factory.child(0).children.is_empty();
        let keeps_the_rest = takes_loader
            || factory.names().any(|it| matches!(it, "requireActual" | "importActual"))
            || factory.entry("spy").is_some();
        if keeps_the_rest {
            let replaced = factory.walk().filter(|it| it.kind == Kind::Record).take(1).flat_map(|it| &it.children);
            return replaced
                .filter(|it| it.kind == Kind::Pair)
                .for_each(|entry| self.mock(target.clone(), &entry.child(0).text));
        }
        match target.text.rsplit_once('.').filter(|_| target.kind == Kind::Text && name.is_empty()) {
            Some((owner, name)) => {
                let module = self.sources.resolve(self.side, &self.here().file, owner);
                let class = owner.rsplit('.').next().unwrap_or_default();
                self.mock(module.map_or_else(|| Node::name(class), |module| Node::text(module.path())), name);
            }
            None => self.mock(target.clone(), if name.kind == Kind::Text { &name.text } else { "" }),
        }
    }

    /// Runs a test, a row or a subtest. One that asserts nothing still checks that its code runs.
    pub(super) fn run_or_note(&mut self, work: impl FnOnce(&mut Self)) {
        let (assertions, steps, stored) = (self.found.assertions.len(), self.found.steps.len(), self.stored.len());
        let entry = self.entry.clone();
        work(self);
        self.run_stored_callbacks(stored);
        self.promote_last_guards(assertions);
        if self.found.assertions[assertions..].iter().all(|it| it.is_incidental || it.claim.is(Relation::Vacuous)) {
            self.fits(self.found.steps.len() - steps, caps::STEPS);
            let latest = self.found.steps[steps..].iter().rev().take(caps::STEPS.limit());
            let actions = latest.map(|step| step.action.clone()).collect();
            self.entry = entry.clone();
            self.record(vec![Claim::new(&Node::list(actions), Relation::Runs, true, &Node::default())], &entry, 0);
        }
    }
}
