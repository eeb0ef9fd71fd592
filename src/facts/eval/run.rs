//! Running a whole test: its marks first, then its set-up, then its body.

use std::rc::Rc;

use super::functions::respanned;
use super::names::definitions_in;
use super::values::TEST_HANDLE;
use crate::facts::form::Form;
use crate::facts::{GapKind, caps};

use super::{Evaluator, Extent, FileFacts, Kind, Language, Node, Silence, Test};
use crate::facts::op::Op;

impl Evaluator<'_> {
    pub(super) fn run_test(&mut self, file: &Rc<FileFacts>, test: &Test) {
        self.enter(file, test.scopes.clone());
        for part in [&test.function].into_iter().chain(&test.marks).chain(&test.before) {
            self.note_unread(file, &part.span);
        }
        self.note_unread(file, &test.span);
        let function =
            if test.is_doctest() { as_function(self.language, &test.function) } else { Ok(test.function.clone()) };
        let function = function.map_err(|why| self.stop_at(why)).unwrap_or_default();
        self.survey_variables(function.child(1));
        let (mut tables, mut cases, mut expected_errors) = (Vec::new(), Vec::new(), Vec::new());
        let mut marks: Vec<(Node, Node)> = test.marks.iter().map(|mark| (mark.clone(), mark.clone())).collect();
        let mut position = 0;
        while let Some((mark, at)) = marks.get(position).filter(|_| self.fits(position + 1, caps::MARKS)).cloned() {
            position += 1;
            self.statement.0 = self.place(&at);
            match self.meaning_of(&mark) {
                several if several.kind == Kind::List => {
                    marks.extend(several.children.iter().map(|it| (it.clone(), at.clone())))
                }
                table if table.kind == Kind::For => {
                    let written = table.child(1);
                    let iterable = if written.kind == Kind::Template {
                        written.with_children(self.values(&written.children))
                    } else {
                        self.value(written)
                    };
                    tables.push((table.child(0).clone(), self.rows_of(&iterable, &table.text)));
                }
                effect if effect.last_name().is_empty() => {}
                effect => match effect.op() {
                    Some(Op::Rows | Op::Csv | Op::Source) => tables.push(self.table(&effect, &function, &test.name)),
                    Some(Op::Row) => cases.push(effect.child(1).clone()),
                    Some(Op::Throws) => expected_errors.push((effect, at)),
                    _ => self.perform(&effect, &at),
                },
            }
        }
        tables.extend(self.parameter_tables(&function, cases));
        self.statement.0 = self.entry.clone();
        self.set_up(file, test, &function, &tables);
        if tables.is_empty() {
            self.bind_test_handle(&function);
        }
        self.run_rows(&tables, &mut |this| {
            let before = this.found.assertions.len();
            let returned = this.within(Extent::Function, |this| this.value(function.child(1)));
            if let Some(expected) = this.row.as_ref().and_then(|row| row.entry("returns")).cloned() {
                this.perform(&Node::binary("==", returned, expected), &Node::default());
            }
            for (effect, at) in &expected_errors {
                this.mute_since(before, Silence::Inverted, &Node::bool(true), &this.place(at));
                let last = this
                    .found
                    .assertions
                    .get(before..)
                    .and_then(<[_]>::last)
                    .map_or_else(|| this.last_step(), |it| it.claim.subject.clone());
                this.statement.0 = this.place(at);
                this.perform(&Op::Throws.of([last, effect.child(2).clone(), effect.child(3).clone()]), at);
            }
        });
    }

    /// A first parameter through which the test asserts is its handle, whatever it is called.
    fn bind_test_handle(&mut self, function: &Node) {
        let parameter = function.child(0).child(0).child(0);
        let asserts_through_it = |it: &Node| {
            it.kind == Kind::Member
                && it.child(0) == parameter
                && self.vocabulary.call(TEST_HANDLE, &it.text).is_some_and(Form::asserts)
        };
        let is_passed_in = parameter.kind == Kind::Name && self.language.features().titles_are_values;
        if is_passed_in && function.walk().any(asserts_through_it) {
            self.bind(parameter, Node::name(TEST_HANDLE));
        }
    }

    /// What a decorator, attribute or annotation does, through aliases and home-made wrappers.
    pub(super) fn meaning_of(&mut self, mark: &Node) -> Node {
        if matches!(mark.kind, Kind::For | Kind::List) {
            return mark.clone();
        }
        if mark.is_synthetic() {
            return self.value(mark);
        }
        let callee = if mark.kind == Kind::Call { mark.child(0) } else { mark };
        let vocabulary = self.vocabulary.clone();
        if let Some(form) = vocabulary.mark(&self.spelling(callee).1) {
            let written = if mark.kind == Kind::Call { mark.rest() } else { &[] };
            let mut arguments = self.values(written);
            if form.calls(Op::Mock)
                && let (Some(first), Some(target)) = (arguments.first_mut(), written.first())
            {
                *first = self.mocked_module(target).unwrap_or(first.clone());
            }
            return form.apply(&Node::default(), &arguments);
        }
        if !self.language.features().marks_are_values {
            return Node::default();
        }
        let wrapper = self.value(callee);
        if let Some(function) = self.callable_of(&wrapper).map(|it| it.function.clone()) {
            let skips = function.names().any(|name| {
                vocabulary.mark(name).is_some_and(|it| it.calls(Op::Skip) || it.calls(Op::Invert)) || name == "SkipTest"
            });
            let condition = function
                .walk()
                .find(|it| it.kind == Kind::If)
                .map(|it| it.child(0))
                .or(function.walk().find(|it| it.is_call_to("skipif")).map(|it| it.child(1)));
            return if skips { Op::Skip.of([condition.cloned().unwrap_or(Node::bool(true))]) } else { Node::default() };
        }
        if wrapper.kind == Kind::List || vocabulary.mark(wrapper.last_name()).is_some() {
            Node::list(vec![wrapper])
        } else {
            Node::default()
        }
    }
}

fn as_function(language: Language, snippet: &Node) -> Result<Node, GapKind> {
    let mut body = language.conventions().doctest_body(&snippet.text)?;
    let main = definitions_in(&body, "main").next().cloned();
    if let Some(main) = main {
        body = body.with_children([body.children.clone(), main.child(1).child(1).children.clone()].concat());
    }
    Ok(respanned(&Node::new(Kind::Lambda, "", vec![Node::list(Vec::new()), body]), &snippet.span))
}
