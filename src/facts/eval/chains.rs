//! Fluent assertions, such as `expect(a).not.toBe(b)` and `assertThat(a).contains(b)`.

use super::{Evaluator, Kind, Node, Place, Silence};
use crate::facts::GapKind;
use crate::facts::op::Op;
use crate::facts::vocabulary::{Word, on_terms};

/// A name in a chain, with its arguments if it is called.
type Link<'n> = (&'n str, Option<&'n [Node]>);

impl Evaluator<'_> {
    /// Whether `end` is a fluent assertion, which is then recorded.
    pub(super) fn assert_chain(&mut self, end: &Node) -> bool {
        let mut links: Vec<Link<'_>> = Vec::new();
        let mut node = end;
        let opener = loop {
            let name = node.last_name();
            let is_opener = node.kind == Kind::Call && self.is_opener(node);
            if is_opener || node.is(Kind::Member, "should") {
                break node;
            }
            node = match (node.kind, node.child(0).kind) {
                (Kind::Call, Kind::Member) => {
                    links.push((name, Some(node.rest())));
                    node.child(0).child(0)
                }
                (Kind::Member, _) => {
                    links.push((name, None));
                    node.child(0)
                }
                _ => return false,
            };
        };
        links.reverse();
        let written = if opener.kind == Kind::Member { std::slice::from_ref(opener.child(0)) } else { opener.rest() };
        let mut operands = self.values(written);
        self.run_callbacks(&Node::default(), &mut operands, "");
        let (recorded, collector) = (self.found.assertions.len(), opener.child(0).child(0));
        match (opener.last_name(), operands.as_slice()) {
            ("verify", [mock, mode @ ..]) => self.verification(mock, mode.first(), &links, end),
            ("assertThat", [.., subject, matcher]) if links.is_empty() => {
                self.perform(&Op::Meets.of([subject.clone(), Node::list(vec![matcher.clone()])]), end);
            }
            ("should", [subject]) => self.follow(subject.clone(), &[&[("to", None)], &links[..]].concat(), end),
            (name, _) if links.first().is_some_and(|it| it.0 == "isThrownBy") => {
                let mut thrower = self.values(links[0].1.unwrap_or_default());
                self.run_callbacks(&Node::default(), &mut thrower, "");
                let error = Op::Error.of(thrower);
                let kind =
                    operands.first().cloned().unwrap_or_else(|| Node::name(name.trim_start_matches("assertThat")));
                self.perform(&Op::IsA.of([error.clone(), kind]), end);
                self.follow(error, &links[1..], end);
            }
            ("assertThatThrownBy" | "assertThatCode", [subject, ..]) => {
                self.follow(Op::Error.of([subject.clone()]), &links, end)
            }
            (_, [subject, ..]) => self.follow(subject.clone(), &links, end),
            _ => {}
        }
        if self.is_never_flushed(collector) {
            self.mute_since(recorded, Silence::Swallowed, &Node::bool(true), &self.place(end));
        }
        true
    }

    /// Cypress's `.should("have.text", "a")`, which spells a chain as a text. Gives its subject, as Cypress does.
    pub(super) fn assert_chainer(&mut self, call: &Node) -> Option<Node> {
        let (chainer, receiver) = (call.child(1), call.child(0).child(0));
        let is_chainer = matches!(call.last_name(), "should" | "and") && chainer.kind == Kind::Text;
        let is_search = call.is_call_to("contains") && call.span == self.statement.0.span;
        if !(is_chainer || is_search) || !call.spine().any(|it| it.is(Kind::Name, "cy")) {
            return None;
        }
        let subject = self.value(receiver);
        let arguments = if is_search { call.rest() } else { &call.children[2..] };
        let words = if is_search { "contain" } else { &chainer.text };
        let mut links: Vec<Link<'_>> = ["to"].into_iter().chain(words.split('.')).map(|word| (word, None)).collect();
        if let Some(last) = links.last_mut().filter(|_| !arguments.is_empty()) {
            last.1 = Some(arguments);
        }
        self.follow(subject.clone(), &links, call);
        Some(subject)
    }

    /// AssertJ's soft assertions fail only when `assertAll` is called.
    fn is_never_flushed(&self, collector: &Node) -> bool {
        let is_soft = self.here().locals.get(&collector.text).is_some_and(|it| it.is_call_to("SoftAssertions"));
        let Place { file, span } = &self.statement.0;
        let holder = file
            .symbols
            .iter()
            .find(|it| is_soft && it.value().kind == Kind::Lambda && it.definition.span.contains(&span.start));
        holder.is_some_and(|method| {
            !method.mentions.contains("assertAll") && method.value().child(0).names().all(|it| *it != *collector.text)
        })
    }

    fn is_opener(&self, call: &Node) -> bool {
        let (callee, name) = (call.child(0), call.last_name());
        let qualifier = callee.child(0).last_name();
        let is_qualified_rightly = qualifier.is_empty()
            || qualifier.starts_with("assert")
            || name.starts_with("assertThat")
            || name.starts_with(char::is_uppercase)
            || name == "that"
            || matches!(
                qualifier,
                "expect" | "chai" | "Assertions" | "Mockito" | "Truth" | "MatcherAssert" | "Assert" | "inOrder"
            );
        let is_renamed = || callee.kind == Kind::Name && self.vocabulary.openers.contains(&self.outside_name(name));
        if call.children.len() > 1 && is_renamed() {
            return true;
        }
        let names_an_error = name.starts_with("assertThat") && name.contains("Exception");
        is_qualified_rightly && (names_an_error || self.vocabulary.openers.contains(name) && call.children.len() > 1)
    }

    /// Chai's `expect(a).to.be.true`, or a matcher that is never called.
    pub(super) fn assert_property(&mut self, member: &Node) -> bool {
        let is_whole = member.span.end + 1 >= self.statement.0.span.end;
        is_whole && self.language.features().asserts_with_properties && self.assert_chain(member)
    }

    fn follow(&mut self, mut subject: Node, links: &[Link<'_>], at: &Node) {
        let vocabulary = self.vocabulary.clone();
        let is_chai = links.iter().any(|link| matches!(link.0, "to" | "be" | "is" | "have"));
        let (mut holds, mut has_claim, mut tolerance, mut is_partial) = (true, false, None, false);
        let mut terms = Vec::new();
        for (position, &(name, written)) in links.iter().enumerate() {
            let mut arguments = self.values(written.unwrap_or_default());
            self.run_callbacks(&Node::default(), &mut arguments, "");
            if vocabulary.is_option(name) {
                terms.extend(vocabulary.terms(&[Node::call(name, arguments)]));
                continue;
            }
            let form = if written.is_some() {
                vocabulary.matcher(name)
            } else {
                vocabulary.property(name).filter(|_| is_chai)
            };
            let is_in_any_order = name == "containsExactly"
                && self.file().source.contains("truth")
                && !links.iter().any(|it| it.0 == "inOrder");
            let effect = match (name, form) {
                ("of", _) if tolerance.is_some() => {
                    Op::Near.of([subject.clone(), arguments.first().cloned().unwrap_or_default()]
                        .into_iter()
                        .chain(tolerance.take()))
                }
                _ if is_in_any_order => Op::Permutes.of([subject.clone(), Node::list(arguments)]),
                ("members", _) if is_partial => Op::Subset.of(std::iter::once(subject.clone()).chain(arguments)),
                (_, Some(form)) if form.calls(Op::Throws) && subject.is_op(Op::Error) => {
                    form.apply(subject.child(1), &arguments)
                }
                (_, Some(form)) => form.apply(&subject, &arguments),
                (_, None) => {
                    match name {
                        "not" => holds = !holds,
                        "include" | "contain" => is_partial = true,
                        "rejects" => subject = Op::Error.of([subject]),
                        "length" | "lengthOf" => subject = Op::Len.of([subject]),
                        "isWithin" => tolerance = arguments.pop(),
                        _ if written.is_none() => {
                            if is_chai && position + 1 == links.len() && !vocabulary.is(Word::Link, name) {
                                self.stop_at(GapKind::UnknownMatcher(name.to_owned()));
                            }
                        }
                        _ if position + 1 == links.len() || name.starts_with("is") || name.starts_with("has") => {
                            self.stop_at(GapKind::UnknownMatcher(name.to_owned()));
                            let custom = Op::Custom.of([subject.clone(), Node::list(arguments), Node::text(name)]);
                            self.perform(&if holds { custom } else { custom.negated() }, at);
                            has_claim = true;
                        }
                        _ => {
                            subject = Node::new(
                                Kind::Call,
                                "",
                                [vec![Node::new(Kind::Member, name, vec![subject])], arguments].concat(),
                            )
                        }
                    }
                    continue;
                }
            };
            let is_claim = !effect.is_op(Op::Nothing);
            let effect = if is_claim { on_terms(self.spelled_out(&effect), &terms) } else { effect };
            self.perform(&if holds || !is_claim { effect } else { effect.negated() }, at);
            has_claim = true;
        }
        if !has_claim {
            let claim = if subject.is_op(Op::Error) {
                Op::Throws.of([subject.child(1).clone()])
            } else {
                Node::binary("==", subject.clone(), subject)
            };
            self.perform(&claim, at);
        }
    }

    /// Mockito's `verify(mock, times(2)).method(arguments)`.
    fn verification(&mut self, mock: &Node, mode: Option<&Node>, links: &[Link<'_>], at: &Node) {
        let Some(&(method, written)) = links.first() else { return };
        let calls = Op::Calls.of([Node::new(Kind::Member, method, vec![mock.clone()])]);
        let (operator, count) = match mode.map(|mode| (mode.last_name(), mode.child(1).clone())) {
            Some(("never", _)) => ("==", Node::number(0.0)),
            Some(("times", count)) => ("==", count),
            Some(("atLeastOnce", _)) => (">=", Node::number(1.0)),
            Some(("atLeast", count)) => (">=", count),
            Some(("atMost", count)) => ("<=", count),
            Some(("atMostOnce", _)) => ("<=", Node::number(1.0)),
            _ => ("==", Node::number(1.0)),
        };
        let is_never = operator == "==" && count.is(Kind::Number, "0");
        let mut claim = Node::binary(operator, Op::Len.of([calls.clone()]), count);
        let mut arguments = self.values(written.unwrap_or_default());
        self.run_callbacks(&Node::default(), &mut arguments, "");
        if !is_never && !arguments.is_empty() {
            claim = Node::binary("&&", claim, Op::Contains.of([calls, Node::list(arguments)]));
        }
        self.perform(&claim, at);
    }
}
