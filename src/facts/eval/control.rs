//! Blocks, branches, loops and error handling: what decides whether an assertion runs and can fail.

use super::{Evaluator, Extent, Kind, Mute, Node, Place, Silence, truth};
use crate::facts::caps;
use crate::facts::claim::{Relation, claims_of};
use crate::facts::form::Hole;
use crate::facts::op::{Op, Placeholder};
use crate::facts::vocabulary::Word;

impl Evaluator<'_> {
    pub(super) fn control(&mut self, node: &Node) -> Node {
        match node.kind {
            Kind::Block => return self.block(node),
            Kind::If => return self.branch(node),
            Kind::Match => return self.within(Extent::Arm, |this| this.arms(node)),
            Kind::For => {
                let iterable = self.value(node.child(1));
                let rows = self.rows_of(
                    &iterable,
                    if node.child(0).kind == Kind::List { &node.text } else { node.text.trim_start_matches("entries") },
                );
                self.unroll(rows, |this, row| {
                    this.bind(node.child(0), row);
                    this.value(node.child(2));
                });
            }
            Kind::While => self.repeat(node),
            Kind::Try => self.attempt(node),
            Kind::With => self.within(Extent::Block, |this| this.with(&node.child(0).children, node.child(1))),
            Kind::Return => {
                let value = self.awaiting(true, |this| this.value(node.child(0)));
                self.returned.get_or_insert(value);
                self.leave(Extent::Function);
            }
            Kind::Throw => {
                let error = self.value(node.child(0));
                if !node.child(0).names().any(|name| name.contains("Skip")) && !error.is_empty() {
                    self.fail();
                }
            }
            Kind::Jump => self.leave(if *node.text == *"case" { Extent::Arm } else { Extent::Loop }),
            _ if node.child(1).kind == Kind::Lambda => {
                let closure = self.close_over(node.child(1), &node.text);
                let is_registered = !node.child(0).children.is_empty();
                self.store_callbacks(&Vec::from_iter(is_registered.then(|| closure.clone())));
                self.bind(&Node::name(&node.text), closure);
            }
            _ if node.child(1).kind == Kind::Class => self.bind(&Node::name(&node.text), Node::default()),
            _ => {
                let value = self.value(node.child(1));
                self.bind(&Node::name(&node.text), value);
            }
        }
        Node::default()
    }

    /// A loop that counts through a known list is unrolled. Any other runs once.
    fn repeat(&mut self, node: &Node) {
        let (condition, body, start) = (node.child(0), node.child(1), node.child(2));
        let start = if start.kind == Kind::Block { start.child(0) } else { start };
        let is_counting = condition.is(Kind::Binary, "<")
            && condition.child(0) == start.child(0)
            && start.child(1).is(Kind::Number, "0");
        let count = is_counting.then(|| self.value(condition.child(1)).as_number()).flatten();
        match count.filter(|&count| {
            let is_length = !condition.child(1).is_literal() && condition.child(1).kind != Kind::Name;
            count == 0.0 || is_length && self.fits(count as usize, caps::TURNS)
        }) {
            Some(count) => (0..count as usize).for_each(|index| {
                self.frames[self.frame].locals.insert(start.child(0).text.clone(), Node::number(index as f64));
                self.within(Extent::Loop, |this| this.value(body));
            }),
            None => self.within(Extent::Loop, |this| {
                this.value(start);
                if truth(&this.value(condition)) != Some(false) {
                    this.value(body);
                }
            }),
        }
    }

    fn block(&mut self, block: &Node) -> Node {
        let (outer, mut last) = (self.statement.clone(), Node::default());
        for statement in &block.children {
            if self.leaving.is_some() {
                break;
            }
            self.statement = (self.place(statement), statement.clone());
            if self.helper_depth == 0 {
                self.entry = self.statement.0.clone();
            }
            self.found.read.insert(statement.hash);
            let assertions = self.found.assertions.len();
            last = self.awaiting(false, |this| this.value(statement));
            if matches!(statement.kind, Kind::Call | Kind::Await | Kind::Unary) {
                self.demand(statement, &last);
                self.step(last.clone());
            }
            self.mute_lost_failures(statement, assertions);
        }
        self.statement = outer;
        last
    }

    /// A search that stands alone asserts that it finds something.
    fn demand(&mut self, statement: &Node, found: &Node) {
        if found.kind == Kind::Call && self.vocabulary.is(Word::Finder, found.last_name()) {
            self.perform(&Node::binary("!=", found.clone(), Node::leaf(Kind::Null, "")), statement);
        }
    }

    /// Failures that a statement's promise, or a deferred `recover`, keeps from the runner.
    fn mute_lost_failures(&mut self, statement: &Node, from: usize) {
        let place = self.place(statement);
        let chain = if statement.kind == Kind::Call { statement } else { statement.child(0) };
        let handler = chain.spine().find(|it| it.is_call_to("catch")).map(|call| call.child(1));
        let passes_on = |handler: &Node| handler.kind != Kind::Lambda || self.reports_failure(handler.child(1));
        let is_floating = statement.kind == Kind::Call
            && chain
                .spine()
                .any(|it| matches!(it.last_name(), "then" | "setTimeout" | "resolves" | "rejects" | "throwsAsync"))
            && !self.has_completion_callback
            && !self.signals_completion(statement)
            && !self.here().file.source.contains(".plan(");
        let silence = match handler {
            _ if !self.language.features().has_promises => return,
            Some(handler) if !passes_on(handler) => Silence::Swallowed,
            _ if is_floating => Silence::Unawaited,
            _ => return,
        };
        self.mute_since(from, silence, &Node::bool(true), &place);
    }

    pub(super) fn mute_since(&mut self, from: usize, silence: Silence, condition: &Node, place: &Place) {
        let mute = Mute {
            silence,
            condition: condition.clone(),
            place: place.clone(),
            depth: self.helper_depth,
            extent: Extent::Block,
        };
        self.found.assertions.iter_mut().skip(from).for_each(|assertion| assertion.mutes.push(mute.clone()));
    }

    /// Whether a statement tells whoever waits that it has finished.
    fn signals_completion(&self, statement: &Node) -> bool {
        let is_signal = |it: &Node| it.is(Kind::Member, "end") || it.is(Kind::Member, "plan");
        let calls_back = |it: &Node| it.kind == Kind::Call && self.is_given_function(it.child(0));
        let passes_on =
            |call: &Node| call.kind == Kind::Call && call.rest().iter().any(|it| self.is_given_function(it));
        statement.walk().any(|it| is_signal(it) || calls_back(it)) || statement.spine().any(passes_on)
    }

    /// Whether a name holds something that the runner or a promise passed in, such as `done` or `reject`.
    pub(super) fn is_given_function(&self, name: &Node) -> bool {
        let held = self.here().locals.get(&name.text).filter(|_| name.kind == Kind::Name);
        held.is_some_and(|it| {
            matches!(it.placeholder(), Some(Placeholder::Argument(_)))
                || self.has_completion_callback && it.kind == Kind::Name
        })
    }

    /// Whether a statement fails the test, by itself or as a helper that does so in its straight line.
    fn always_fails(&self, statement: &Node) -> bool {
        let fails = |it: &Node| {
            let form = || {
                let (qualifier, name) = self.spelling(it.child(0));
                self.vocabulary.call(&qualifier, &name)
            };
            it.kind == Kind::Throw
                || it.is_call_to("fail")
                || it.kind == Kind::Call && form().is_some_and(|form| form.calls(Op::Fail))
        };
        let helpers = self.found.files.iter().flat_map(|file| &file.symbols);
        let mut called = helpers.filter(|it| it.is_test_code && statement.is_call_to(&it.name));
        fails(statement)
            || statement.kind == Kind::Call && called.any(|helper| helper.value().child(1).children.iter().any(fails))
    }

    fn reports_failure(&self, handler: &Node) -> bool {
        let is_report = |it: &Node| {
            let name = it.last_name();
            it.kind == Kind::Throw
                || (it.kind == Kind::Call
                    && (self.always_fails(it)
                        || self.is_given_function(it.child(0))
                        || matches!(name, "append" | "push" | "add")
                        || name.starts_with("assert")
                        || self.vocabulary.openers.contains(name)))
        };
        handler.walk().any(is_report)
    }

    /// An exit in a test's own straight line hides what follows. In a helper or a row it is ordinary flow.
    fn leave(&mut self, extent: Extent) {
        let is_in_branch = self
            .mutes
            .iter()
            .any(|it| it.silence == Silence::Guarded && it.extent == Extent::Block && it.depth == self.helper_depth);
        if self.helper_depth == 0 && self.row.is_none() && !is_in_branch {
            self.mute(Silence::Guarded, Node::bool(true), self.statement.0.clone(), extent);
        } else {
            self.leaving = Some(extent);
        }
    }

    fn branch(&mut self, node: &Node) -> Node {
        let (condition, place) = (self.value(node.child(0)), self.place(node));
        let Some(known) = truth(&condition) else {
            let start = self.found.assertions.len();
            let (then, has_failed) = self.guarded(&condition, node.child(1), &place);
            let middle = self.found.assertions.len();
            let (otherwise, else_fails) = if has_failed {
                (self.value(node.child(2)), false)
            } else {
                self.guarded(&condition.negated(), node.child(2), &place)
            };
            if start < middle && middle < self.found.assertions.len() {
                for assertion in &mut self.found.assertions[start..] {
                    let is_own = |mute: &Mute| mute.silence == Silence::Guarded && mute.place.key() == place.key();
                    assertion.mutes.retain(|mute| !(else_fails && is_own(mute)));
                    assertion
                        .mutes
                        .iter_mut()
                        .filter(|mute| is_own(mute))
                        .for_each(|mute| mute.silence = Silence::Alternative);
                }
            }
            return if then.is_empty() { otherwise } else { node.with_children(vec![condition, then, otherwise]) };
        };
        let (taken, dead) = if known { (1, 2) } else { (2, 1) };
        if self.helper_depth == 0 && self.row.is_none() && node.child(dead).kind == Kind::Block {
            let locals = self.here().locals.clone();
            self.guarded(&Node::bool(false), node.child(dead), &place);
            self.frames[self.frame].locals = locals;
        }
        self.value(node.child(taken))
    }

    /// Runs a branch that may not be taken, and says whether it is one that fails the test.
    fn guarded(&mut self, condition: &Node, body: &Node, place: &Place) -> (Node, bool) {
        let (failures, assertions, mutes) = (self.failures, self.found.assertions.len(), self.mutes.len());
        let had_returned = self.returned.is_some();
        let value = self.within(Extent::Block, |this| {
            this.mute(Silence::Guarded, condition.negated(), place.clone(), Extent::Block);
            this.value(body)
        });
        let is_failure = |it: &Node| matches!(it.kind, Kind::Call | Kind::Macro | Kind::Throw | Kind::Return);
        let has_failed = self.failures > failures && body.children.iter().any(is_failure);
        let has_asserted = self.found.assertions[assertions..].iter().any(|it| !it.claim.is(Relation::Vacuous));
        // `if (error) return done(error)` fails the test through its runner.
        let hands_on_an_error = |it: &Node| {
            it.kind == Kind::Call
                && self.is_given_function(it.child(0))
                && it.rest().len() == 1
                && self.here().locals.get(&it.child(1).text).is_some_and(|held| condition.contains(held))
        };
        let is_silent = self.failures == failures
            && !has_asserted
            && !body.walk().any(hands_on_an_error)
            && self.mutes.len() == mutes;
        if let Some(extent) = self.leaving.take().filter(|_| is_silent && !self.has_just_ruled_out(condition)) {
            self.mute(Silence::Guarded, condition.clone(), place.clone(), extent);
        }
        // A helper that returns one of several values is not looked into.
        if !had_returned && self.returned.as_ref().is_some_and(|it| !it.is_empty()) {
            self.returned = (self.failures == failures).then(|| Placeholder::Unknown.node());
        } else if !had_returned {
            self.returned = None;
        }
        (value, has_failed)
    }

    /// Whether the test has already failed if this condition holds.
    fn has_just_ruled_out(&self, condition: &Node) -> bool {
        let latest = || self.found.assertions.iter().rev().take_while(|it| it.trail == self.trail);
        let (opposite, _) = claims_of(&condition.negated(), self.language);
        opposite.iter().all(|claim| latest().any(|it| it.claim == *claim && it.mutes.len() <= self.mutes.len()))
    }

    fn arms(&mut self, node: &Node) -> Node {
        let (subject, place) = (self.value(node.child(0)), self.place(node));
        let (mut earlier, mut result) = (Vec::<Node>::new(), Node::default());
        let fails = |arm: &Node| {
            arm.child(1)
                .children
                .iter()
                .any(|it| matches!(it.last_name(), "panic!" | "unreachable!" | "Fatal" | "Fatalf" | "Errorf" | "fail"))
        };
        let is_assertion = node.rest().iter().filter(|arm| !fails(arm)).count() == 1 && node.rest().len() > 1;
        self.fits(node.rest().len(), caps::ARMS);
        for arm in node.rest().iter().take(caps::ARMS.limit()) {
            self.found.read.extend(arm.child(1).children.iter().filter(|_| fails(arm)).map(|it| it.hash));
            let pattern = arm.child(0);
            let condition = match pattern.kind {
                _ if pattern.is_empty() || pattern.is(Kind::Name, "_") => earlier
                    .iter()
                    .map(Node::negated)
                    .reduce(|all, next| Node::binary("&&", all, next))
                    .unwrap_or(Node::bool(true)),
                Kind::Assign | Kind::Other if subject.is_empty() => {
                    self.value(pattern);
                    Placeholder::Unknown.node()
                }
                _ if subject.is_empty() => self.value(pattern),
                _ => Node::binary("let", subject.clone(), self.pattern(pattern, &subject)),
            };
            earlier.push(condition.clone());
            let value = if is_assertion && !subject.is_empty() {
                // The one arm that does not fail says what the subject must be.
                if fails(arm) {
                    continue;
                }
                self.perform(&condition, node);
                self.value(arm.child(1))
            } else if is_assertion && !fails(arm) {
                self.value(arm.child(1))
            } else {
                self.guarded(&condition, arm.child(1), &place).0
            };
            result = if result.is_empty() { value } else { result };
        }
        result
    }

    fn with(&mut self, items: &[Node], body: &Node) {
        let Some((item, inner)) = items.split_first().filter(|_| self.fits(items.len(), caps::CONTEXT_MANAGERS)) else {
            self.value(body);
            return;
        };
        let (target, manager) =
            if item.kind == Kind::Assign { (item.child(0), item.child(1)) } else { (item.child(usize::MAX), item) };
        let held =
            self.here().locals.get(&manager.text).filter(|it| manager.kind == Kind::Name && it.kind == Kind::Call);
        let manager = &held.filter(|it| self.vocabulary.knows(it.last_name())).unwrap_or(manager).clone();
        let ((qualifier, name), vocabulary) = (self.spelling(manager.child(0)), self.vocabulary.clone());
        match vocabulary
            .call(&qualifier, &name)
            .filter(|form| manager.kind == Kind::Call && form.uses(Hole::Named("body")))
        {
            Some(form) => {
                let (trail, assertions) = (self.trail, self.found.assertions.len());
                self.with(inner, body);
                let last = match self.found.assertions.get(assertions..) {
                    _ if self.trail != trail => self.last_step(),
                    // The subject of the only assertion is what fails, so that assertion is never made.
                    Some([only]) if self.row.is_some() => {
                        let subject = only.claim.subject.clone();
                        self.found.assertions.truncate(assertions);
                        subject
                    }
                    _ => Node::standing_for(body, Kind::Other, "…"),
                };
                let error = self.known_call(form, manager, &last);
                self.bind(target, error);
            }
            None => {
                let value = self.value(manager);
                self.bind(target, value);
                self.with(inner, body);
            }
        }
    }

    fn attempt(&mut self, node: &Node) {
        let (assertions, failures, place) = (self.found.assertions.len(), self.failures, self.place(node));
        let is_fail = |it: &Node| {
            self.always_fails(it) || it.literals().eq([&Node::bool(false)]) && it.last_name().starts_with("assert")
        };
        let (body, on_success, catches) = (node.child(0), node.child(1), node.children.get(3..).unwrap_or_default());
        let expects_error = !catches.is_empty()
            && (body.children.last().is_some_and(is_fail) || on_success.children.iter().any(is_fail));
        let kept = body.children.iter().filter(|it| !(expects_error && is_fail(it))).cloned().collect();
        let implied = body.children.iter().chain(&on_success.children).filter(|it| expects_error && is_fail(it));
        let implied: Vec<u64> = implied.map(|it| it.hash).collect();
        self.found.read.extend(implied);
        self.value(&body.with_children(kept));
        let (attempted, until) = (self.last_step(), self.found.assertions.len());
        let error = Op::Error.of([attempted.clone()]);
        for (position, catch) in catches.iter().enumerate() {
            let (types, handler) = (self.value(catch.child(0)), catch.child(1));
            self.bind(&Node::name(&catch.text), error.clone());
            if expects_error && position == 0 {
                let expected = if types.children.len() == 1 { types.child(0).clone() } else { types.clone() };
                self.perform(
                    &Op::Throws
                        .of([attempted.clone(), if types.children.is_empty() { Node::default() } else { expected }]),
                    node,
                );
                self.value(handler);
                continue;
            }
            let mutes = self.mutes.len();
            self.guarded(&Node::binary("!=", error.clone(), Node::leaf(Kind::Null, "")), handler, &self.place(catch));
            let skip = self.mutes.get(mutes).filter(|it| it.silence == Silence::Skipped).cloned();
            let catches_failures = types.children.is_empty() || types.names().any(|name| self.catches_failures(name));
            let later = self.found.assertions.split_off(until);
            if let Some(skip) = skip {
                self.mute_since(assertions, Silence::Skipped, &skip.condition, &skip.place);
            } else if catches_failures && !self.reports_failure(handler) && self.failures == failures {
                self.mute_since(assertions, Silence::Swallowed, &Node::bool(true), &place);
            }
            self.found.assertions.extend(later);
        }
        if !expects_error {
            self.value(on_success);
        }
        let leaving = self.leaving.take();
        self.value(node.child(2));
        self.leaving = self.leaving.or(leaving);
        if node.child(2).children.iter().any(|it| it.kind == Kind::Return) {
            self.mute_since(assertions, Silence::Swallowed, &Node::bool(true), &place);
        }
    }
}
