//! Running a whole test: its marks, its set-up, and each row of its tables.

use std::rc::Rc;

use super::functions::respanned;
use super::names::definitions_in;
use super::{Evaluator, Extent, FileFacts, Kind, Language, Node, Silence, Test, fold};
use crate::change::path::{ancestors, join};
use crate::facts::discover::is_autouse;
use crate::facts::lower;
use crate::facts::op::Op;

const MAX_ROWS: usize = 5_000;

/// A pattern, and the values that it takes in turn.
type Table = (Node, Vec<Node>);

impl Evaluator<'_> {
    pub(super) fn run_test(&mut self, file: &Rc<FileFacts>, test: &Test) {
        self.enter(file, test.scopes.clone());
        let function =
            if test.is_doctest() { as_function(self.language, &test.function) } else { test.function.clone() };
        self.find_volatile_variables(function.child(1));
        let (mut tables, mut cases, mut expected_errors) = (Vec::new(), Vec::new(), Vec::new());
        let mut marks: Vec<(Node, Node)> = test.marks.iter().map(|mark| (mark.clone(), mark.clone())).collect();
        let mut position = 0;
        while let Some((mark, at)) = marks.get(position).filter(|_| position < MAX_ROWS).cloned() {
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

    /// What a decorator, attribute or annotation does, through aliases and home-made wrappers.
    fn meaning_of(&mut self, mark: &Node) -> Node {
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
        if self.language != Language::Python {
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

    fn set_up(&mut self, file: &Rc<FileFacts>, test: &Test, function: &Node, tables: &[Table]) {
        self.is_setting_up = true;
        let shared: Vec<Rc<FileFacts>> = match self.language {
            Language::Python => {
                ancestors(&file.path).filter_map(|it| self.sources.facts(self.side, &join(it, "conftest.py"))).collect()
            }
            _ => Vec::new(),
        };
        for holder in &shared {
            for fixture in holder.root.children.iter().filter(|it| is_autouse(it)) {
                self.fixture(&fixture.text, &shared);
            }
        }
        for hook in &test.before {
            let body = match hook.kind {
                Kind::Define if is_autouse(hook) => {
                    self.fixture(&hook.text, &shared);
                    continue;
                }
                Kind::Define => hook.child(1).child(1).clone(),
                Kind::Lambda => hook.child(1).clone(),
                _ => Node::new(Kind::Block, "", vec![hook.clone()]),
            };
            let entry = self.entry.clone();
            self.within(Extent::Function, |this| this.value(&body));
            (self.returned, self.entry) = (None, entry);
        }
        let used = test.marks.iter().filter(|mark| mark.is_call_to("usefixtures")).flat_map(Node::rest);
        for parameter in function.child(0).children.iter().map(|it| it.child(0)).chain(used) {
            let is_column = tables.iter().any(|(pattern, _)| pattern.contains(parameter));
            let has_fixtures = matches!(self.language, Language::Python | Language::Rust) && !is_column;
            let value = has_fixtures.then(|| self.fixture(&parameter.text, &shared)).flatten();
            self.bind(parameter, value.unwrap_or_default());
        }
        self.is_setting_up = false;
    }

    fn fixture(&mut self, name: &str, shared: &[Rc<FileFacts>]) -> Option<Node> {
        let key = Node::leaf(Kind::Parameter, name).hash;
        if let Some(known) = self.assigned.get(&key) {
            return Some(known.clone());
        }
        self.assigned.insert(key, Node::name(name));
        let closure = self.in_scopes(name).or_else(|| {
            let holder = shared.iter().find(|it| definitions_in(&it.root, name).next().is_some())?;
            self.defined_in(holder, std::slice::from_ref(&holder.root), name, None)
        })?;
        let parameters = self.callable_of(&closure)?.function.child(0).clone();
        let wanted = parameters.children.iter().map(|it| it.child(0)).filter(|it| *it.text != *"self");
        let arguments: Vec<Node> = wanted.map(|it| self.fixture(&it.text, shared).unwrap_or_default()).collect();
        let value = self.invoke(&closure, None, &arguments)?;
        let value = if value.size == 1 && matches!(value.kind, Kind::List | Kind::Record) {
            Op::Changed.of([value])
        } else {
            value
        };
        self.assigned.insert(key, value.clone());
        Some(value)
    }

    fn table(&mut self, effect: &Node, function: &Node, test_name: &str) -> Table {
        let (first, second, parameters) = (effect.child(1), effect.child(2), function.child(0));
        match effect.op() {
            Some(Op::Csv) => {
                let lines = if first.kind == Kind::List {
                    first.children.iter().map(|it| &*it.text).collect()
                } else {
                    first.text.lines().collect::<Vec<_>>()
                };
                let cell = |(text, parameter): (&str, &Node)| {
                    let text = text.trim().trim_matches('\'');
                    let typed = lower::snippet(Language::JavaScript, text)
                        .map(|it| fold(it.child(0)))
                        .filter(|it| matches!(it.kind, Kind::Number | Kind::Bool));
                    typed.filter(|_| !parameter.names().any(|it| it == "String")).unwrap_or_else(|| Node::text(text))
                };
                let row =
                    |line: &str| Node::list(line.split(&*second.text).zip(&parameters.children).map(cell).collect());
                (
                    parameters.clone(),
                    lines
                        .into_iter()
                        .filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#'))
                        .map(row)
                        .collect(),
                )
            }
            Some(Op::Source) => {
                let provided =
                    self.value(&Node::call(if first.kind == Kind::Text { &first.text } else { test_name }, []));
                (parameters.clone(), self.rows_of(&provided, "spread"))
            }
            _ if first.kind == Kind::Null => (parameters.child(0).clone(), self.rows_of(second, "")),
            _ => {
                let names: Vec<Node> = first
                    .literals()
                    .flat_map(|it| it.text.split(','))
                    .map(str::trim)
                    .filter(|it| !it.is_empty())
                    .map(Node::name)
                    .collect();
                let is_single = names.len() == 1 && first.kind == Kind::Text;
                (if is_single { names[0].clone() } else { Node::list(names) }, self.rows_of(second, ""))
            }
        }
    }

    /// Rust's cases and value lists, which attach to the parameters.
    fn parameter_tables(&mut self, function: &Node, cases: Vec<Node>) -> Vec<Table> {
        let parameters = &function.child(0).children;
        let marked = |name: &'static str| {
            parameters
                .iter()
                .filter_map(move |it| Some((it, it.children.iter().skip(3).find(|mark| mark.is_call_to(name))?)))
        };
        let mut tables: Vec<Table> =
            marked("values").map(|(parameter, values)| (parameter.clone(), self.values(values.rest()))).collect();
        if !cases.is_empty() {
            let columns: Vec<Node> = marked("case").map(|(parameter, _)| parameter.clone()).collect();
            tables.push((
                Node::list(if columns.is_empty() { parameters.clone() } else { columns }),
                cases.iter().map(with_result).collect(),
            ));
        }
        tables
    }

    fn run_rows(&mut self, tables: &[Table], body: &mut dyn FnMut(&mut Self)) {
        let Some(((pattern, rows), inner)) = tables.split_first().filter(|_| tables.len() < 16) else {
            return self.within(Extent::Test, |this| this.run_or_note(|this| body(this)));
        };
        let (locals, trail, entry) = (self.here().locals.clone(), self.trail, self.entry.clone());
        self.unroll(rows.clone(), |this, row| {
            (this.frames[this.frame].locals, this.trail, this.entry) = (locals.clone(), trail, entry.clone());
            this.within(Extent::Test, |this| {
                let is_wrapped = row.is_call_to("param");
                for mark in row
                    .entry("marks")
                    .filter(|_| is_wrapped)
                    .into_iter()
                    .flat_map(|it| if it.kind == Kind::List { &it.children[..] } else { std::slice::from_ref(it) })
                {
                    let effect = this.meaning_of(mark);
                    if !effect.is_empty() {
                        this.perform(&effect, &row);
                    }
                }
                let values: Vec<Node> = row.rest().iter().filter(|it| it.kind != Kind::Pair).cloned().collect();
                let row = if !is_wrapped {
                    row
                } else if pattern.kind == Kind::List {
                    Node::list(values)
                } else {
                    row.child(1).clone()
                };
                this.bind(pattern, row);
                this.run_rows(inner, body);
            });
        });
    }

    /// `style` is "entries" for key and value, "keys" for keys alone, and "spread" for argument lists.
    pub(super) fn rows_of(&mut self, iterable: &Node, style: &str) -> Vec<Node> {
        let argument = iterable.children.get(1).unwrap_or(iterable.child(0).child(0));
        let rows = match (iterable.kind, iterable.last_name()) {
            (Kind::Call, "items" | "entries" | "enumerate") if matches!(argument.kind, Kind::List | Kind::Record) => {
                return self.rows_of(argument, "entries");
            }
            (Kind::Call, "zip") if iterable.rest().iter().all(|it| it.kind == Kind::List) => {
                (0..argument.children.len())
                    .map(|at| Node::list(iterable.rest().iter().map(|it| it.child(at).clone()).collect()))
                    .collect()
            }
            _ if iterable.is_op(Op::Changed) && argument.size > 1 => return self.rows_of(argument, style),
            (Kind::List | Kind::Record, _) if style == "entries" => {
                let entry = |(at, it): (usize, &Node)| {
                    Node::list(if it.kind == Kind::Pair {
                        it.children.clone()
                    } else {
                        vec![Node::number(at as f64), it.clone()]
                    })
                };
                iterable.children.iter().enumerate().map(entry).collect()
            }
            (Kind::List, _) if style != "keys" => iterable.children.clone(),
            (Kind::Template, _) if style == "spread" => tagged_table(iterable),
            _ if style == "entries" => {
                vec![Node::list(vec![Op::Key.of([iterable.clone()]), Op::Each.of([iterable.clone()])])]
            }
            _ => return vec![Op::Each.of([iterable.clone()])],
        };
        let spread = |row: Node| if style == "spread" && row.kind != Kind::List { Node::list(vec![row]) } else { row };
        rows.into_iter().map(spread).collect()
    }

    pub(super) fn unroll(&mut self, rows: Vec<Node>, mut body: impl FnMut(&mut Self, Node)) {
        let outer = self.row.clone();
        self.found.is_partial |= rows.len() > MAX_ROWS;
        for row in rows.into_iter().take(MAX_ROWS) {
            if self.fuel == 0 || self.leaving.is_some() {
                break;
            }
            self.fuel -= 1;
            let (assertions, trail) = (self.found.assertions.len(), self.trail);
            let is_opaque = row.is_op(Op::Each) || row.child(1).is_op(Op::Each);
            let own = if row.kind == Kind::List
                && row.children.len() == 2
                && row.child(1).kind == Kind::Record
                && row.child(0).kind == Kind::Number
                || row.children.len() == 1 && row.kind == Kind::List
            {
                row.children.last().unwrap_or(&row)
            } else {
                &row
            };
            self.row = if is_opaque { outer.clone() } else { Some(own.clone()) };
            self.within(Extent::Loop, |this| body(this, row));
            // Rows that assert are cases of their own; the others are set-up, which adds up.
            if self.found.assertions.len() > assertions {
                self.trail = trail;
            }
        }
        self.row = outer;
    }
}

/// Jest's table in a template: a line of headings, then the cells.
fn tagged_table(template: &Node) -> Vec<Node> {
    let headings: Vec<&str> = template.child(0).text.split('|').map(str::trim).collect();
    let cells: Vec<&Node> = template.children.iter().skip(1).step_by(2).collect();
    let entry =
        |(heading, cell): (&&str, &&Node)| Node::new(Kind::Pair, "", vec![Node::text(heading), (*cell).clone()]);
    cells
        .chunks(headings.len())
        .map(|row| Node::new(Kind::Record, "", headings.iter().zip(row).map(entry).collect()))
        .collect()
}

/// test-case writes `input => result; "name"`, which comes as a list of tokens.
fn with_result(case: &Node) -> Node {
    let Some((tokens, first)) = case.children.split_last().filter(|(last, _)| last.kind == Kind::List) else {
        return case.clone();
    };
    let Some(arrow) = tokens.children.iter().position(|it| *it.text == *"=>") else { return case.clone() };
    let result = Node::new(Kind::Pair, "", vec![Node::text("returns"), tokens.child(arrow + 1).clone()]);
    Node::list([first, &tokens.children[..arrow], &[result]].concat())
}

fn as_function(language: Language, snippet: &Node) -> Node {
    let source = if language == Language::Rust {
        format!("fn doctest() {{\n{}\n}}", snippet.text)
    } else {
        snippet.text.to_string()
    };
    let parsed = lower::snippet(language, &source).unwrap_or_default();
    let mut body = if language == Language::Rust { parsed.child(0).child(1).child(1).clone() } else { parsed };
    let main = definitions_in(&body, "main").next().cloned();
    if let Some(main) = main {
        body = body.with_children([body.children.clone(), main.child(1).child(1).children.clone()].concat());
    }
    respanned(&Node::new(Kind::Lambda, "", vec![Node::list(Vec::new()), body]), &snippet.span)
}
