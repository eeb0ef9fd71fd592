//! Tests that are calls, such as `it(…)`, inside suites, loops and functions.

use std::cell::RefCell;

use crate::facts::caps;
use crate::facts::discover::skip_mark;
use crate::facts::op::Op;
use crate::facts::syntax::{Kind, Map, Node};
use crate::facts::vocabulary::{Vocabulary, Word};
use crate::facts::{FileFacts, Import, Test};

struct Collector<'a> {
    file: &'a FileFacts,
    vocabulary: &'a Vocabulary,
    tests: &'a mut Vec<Test>,
    definitions: Definitions,
}

#[derive(Clone, Copy, PartialEq)]
enum Declared {
    Test,
    Suite,
    Hook,
}

pub fn collect(file: &FileFacts, block: &Node, around: &Test, vocabulary: &Vocabulary, tests: &mut Vec<Test>) {
    Collector { file, vocabulary, tests, definitions: Definitions::default() }.visit(block, around);
}

impl Collector<'_> {
    fn visit(&mut self, node: &Node, around: &Test) {
        match node.kind {
            Kind::Block => self.visit_block(node, around),
            Kind::For => self.visit(
                node.child(2),
                &with_mark(around, Node::new(Kind::For, &node.text, node.children[..2].to_vec())),
            ),
            Kind::If => {
                let condition = node.child(0);
                self.visit(node.child(1), &with_mark(around, skip_mark(condition.negated(), condition.span.clone())));
                self.visit(node.child(2), &with_mark(around, skip_mark(condition.clone(), condition.span.clone())));
            }
            Kind::Define
                if node.child(0).children.is_empty() && self.file.source.matches(&*node.text).nth(1).is_none() => {}
            Kind::Call => match self.declared_by(node, around) {
                Some((declared, marks)) => self.visit_declaration(node, declared, marks, around),
                None if node.is_call_to("forEach") && node.child(1).kind == Kind::Lambda => {
                    let table = vec![node.child(1).child(0).child(0).clone(), node.child(0).child(0).clone()];
                    self.visit(node.child(1), &with_mark(around, Node::new(Kind::For, "", table)));
                }
                None => node.children.iter().for_each(|child| self.visit(child, around)),
            },
            _ => node.children.iter().for_each(|child| self.visit(child, around)),
        }
    }

    fn visit_block(&mut self, block: &Node, around: &Test) {
        let mut around = around.clone();
        around.scopes.push(block.clone());
        for statement in &block.children {
            let declares = |node: &Node| node.kind == Kind::Call && self.declared_by(node, &around).is_some();
            // A function that declares tests is a suite, and calling it sets none of them up.
            let starts_suite = || {
                let callee = Some(statement.child(0)).filter(|it| it.kind == Kind::Name);
                callee.and_then(|it| self.definitions.of(&it.text, &around)).is_some_and(|it| it.walk().any(declares))
            };
            let is_set_up = || !statement.walk().any(declares) && !starts_suite();
            if let Some((Declared::Hook, _)) = self.declared_by(statement, &around) {
                let hooks = statement.rest().iter().filter(|it| it.kind == Kind::Lambda).cloned();
                around.before.extend(hooks.filter(|_| self.vocabulary.before.contains(statement.last_name())));
            } else if matches!(statement.kind, Kind::Call | Kind::Await) && is_set_up() {
                around.before.push(statement.clone());
            }
        }
        for statement in &block.children {
            self.visit(statement, &around);
            let leaves = |branch: &Node| {
                branch.kind == Kind::Return
                    || branch.children.last().is_some_and(|it| it.kind == Kind::Return || it.is_call_to("exit"))
            };
            if statement.kind == Kind::Return && statement.children.is_empty() {
                around.marks.push(skip_mark(Node::bool(true), statement.span.clone()));
            } else if statement.kind == Kind::If && leaves(statement.child(1)) {
                around.marks.push(skip_mark(statement.child(0).clone(), statement.span.clone()));
            }
        }
    }

    fn visit_declaration(&mut self, call: &Node, declared: Declared, mut marks: Vec<Node>, around: &Test) {
        let named =
            |argument: &Node| self.definitions.of(&argument.text, around).filter(|_| argument.kind == Kind::Name);
        let function = call
            .rest()
            .iter()
            .rev()
            .find_map(|it| Some(named(it).unwrap_or(it.clone())).filter(|it| it.kind == Kind::Lambda));
        let wrapped = call.rest().iter().skip(1).find(|it| matches!(it.kind, Kind::Call | Kind::Name));
        let wrapped = wrapped.map(|it| {
            Node::new(Kind::Lambda, "", vec![Node::list(Vec::new()), Node::new(Kind::Block, "", vec![it.clone()])])
        });
        // AVA passes what follows a macro on to it.
        let is_macro = call.child(2).kind == Kind::Name
            && call.children.len() > 3
            && call.child(3).kind != Kind::Lambda
            && self.file.imports.iter().any(|it| it.module == "ava");
        let applied = is_macro.then(|| {
            Node::new(Kind::Call, "", [&call.children[2..3], &[Node::name("t")], &call.children[3..]].concat())
        });
        let applied = applied.map(|it| {
            Node::new(
                Kind::Lambda,
                "",
                vec![Node::list(Vec::new()), Node::new(Kind::Block, "", vec![it.at(call.span.clone())])],
            )
        });
        let Some(function) = applied.or(function).or(wrapped) else { return };
        let options = call.rest().iter().filter(|it| it.kind == Kind::Record).flat_map(|record| &record.children);
        marks.extend(
            options.map(|option| Node::call(&option.child(0).text, [option.child(1).clone()]).at(option.span.clone())),
        );
        for table in marks.iter_mut().filter(|mark| matches!(mark.last_name(), "each" | "for")) {
            let spread = if table.is_call_to("each") { "spread" } else { "" };
            let pattern = if spread.is_empty() { function.child(0).child(0) } else { function.child(0) };
            *table = Node::new(Kind::For, spread, vec![pattern.clone(), table.child(1).clone()]);
        }
        marks.extend(self.marks_among(call.rest(), &function));
        let title = if call.child(1).kind == Kind::Text {
            call.child(1).text.to_string()
        } else {
            self.file.excerpt(&call.child(1).span)
        };
        match declared {
            Declared::Suite => self.visit(function.child(1), &around.inside(&title, &marks)),
            Declared::Test => {
                let marks = [around.marks.clone(), marks].concat();
                self.tests.push(Test { name: title, span: call.span.clone(), function, marks, ..around.clone() });
            }
            Declared::Hook => {}
        }
    }

    /// Ginkgo passes a test its marks and its rows as arguments. A pending row is left out.
    fn marks_among(&self, arguments: &[Node], function: &Node) -> Vec<Node> {
        let is_mark =
            |it: &&Node| matches!(it.kind, Kind::Name | Kind::Member) && self.vocabulary.mark(&it.text).is_some();
        let is_skipped = |it: &Node| self.vocabulary.mark(it.last_name()).is_some_and(|form| form.calls(Op::Skip));
        let mut marks: Vec<Node> = arguments.iter().filter(is_mark).cloned().collect();
        let entries: Vec<&Node> = arguments.iter().filter(|it| self.vocabulary.is(Word::Row, it.last_name())).collect();
        if !entries.is_empty() {
            let running = entries.iter().filter(|entry| !entry.children.iter().any(is_skipped));
            let rows = running.map(|entry| Node::list(entry.children.get(2..).unwrap_or_default().to_vec()));
            marks.push(Node::new(Kind::For, "spread", vec![function.child(0).clone(), Node::list(rows.collect())]));
            marks.extend(
                entries.iter().map(|entry| entry.child(0)).filter(|it| is_mark(it) && !is_skipped(it)).cloned(),
            );
        }
        marks
    }

    fn declared_by(&self, call: &Node, around: &Test) -> Option<(Declared, Vec<Node>)> {
        if call.kind != Kind::Call {
            return None;
        }
        let mut marks = Vec::new();
        let declared = self
            .follow(call.child(0), around, &mut marks, &mut Vec::new())
            .or_else(|| self.declared_by_wrapper(call, around))?;
        let has_title = matches!(
            call.child(1).kind,
            Kind::Text | Kind::Template | Kind::Name | Kind::Member | Kind::Binary | Kind::Call
        );
        let is_skip_call = call.child(2).kind == Kind::Text && call.children.len() == 3;
        let is_declaration = declared == Declared::Hook
            || call.child(1).kind == Kind::Lambda && !is_skip_call
            || (has_title && call.children.len() > 2 && !is_skip_call);
        is_declaration.then_some((declared, marks))
    }

    /// A function from another file of the project that is given a title and a body is the runner's, under another name.
    fn declared_by_wrapper(&self, call: &Node, around: &Test) -> Option<Declared> {
        let has_shape =
            |it: &Node| it.kind == Kind::Call && it.child(1).kind == Kind::Text && it.child(2).kind == Kind::Lambda;
        let is_own = |it: &Node| {
            let import = it.spine().last().and_then(|root| self.file.import(&root.text));
            has_shape(it) && import.is_some_and(|import| import.module.starts_with('.') && import.name.is_some())
        };
        let is_statement = around.scopes.last().is_some_and(|block| block.children.contains(call));
        if !is_statement || !is_own(call) {
            return None;
        }
        let declares = |it: &Node| is_own(it) || has_shape(it) && self.kind_of(it.last_name()).is_some();
        Some(if call.child(2).walk().any(declares) { Declared::Suite } else { Declared::Test })
    }

    /// What a callee such as `it.skip.each(rows)` declares, through aliases, gathering its modifiers.
    fn follow(&self, callee: &Node, around: &Test, marks: &mut Vec<Node>, aliases: &mut Vec<Node>) -> Option<Declared> {
        match callee.kind {
            Kind::Member | Kind::Call => {
                let member = if callee.kind == Kind::Call { callee.child(0) } else { callee };
                let outer = self.follow(member.children.first()?, around, marks, aliases);
                let is_of_module = self.file.import(&member.child(0).text).is_some_and(|it| it.name.is_none());
                if let Some(declared) = self.kind_of(&member.text).filter(|_| is_of_module && outer.is_none()) {
                    marks.extend(
                        self.vocabulary
                            .mark(&member.text)
                            .map(|_| Node::call(&member.text, []).at(callee.span.clone())),
                    );
                    return Some(declared);
                }
                if let Some(declared) =
                    self.kind_of(&member.text).filter(|_| outer.is_some() || member.child(0).is(Kind::Name, "t"))
                {
                    return Some(declared);
                }
                let arguments = if callee.kind == Kind::Call { callee.rest() } else { &[] };
                marks.push(Node::call(&member.text, arguments.to_vec()).at(callee.span.clone()));
                outer.filter(|_| {
                    !matches!(&*member.text, "step" | "macro" | "use" | "configure" | "mock" | "info")
                        && (callee.kind == Kind::Call || *member.text != *"extend")
                })
            }
            Kind::If => {
                let (mut when_true, mut when_false) = (Vec::new(), Vec::new());
                let declared = self.follow(callee.child(1), around, &mut when_true, aliases).or(self.follow(
                    callee.child(2),
                    around,
                    &mut when_false,
                    aliases,
                ));
                let condition = if when_true.is_empty() { callee.child(0).negated() } else { callee.child(0).clone() };
                marks.push(skip_mark(condition, callee.span.clone()));
                declared
            }
            Kind::Name => {
                let name = self.file.import(&callee.text).and_then(imported_name).unwrap_or(&callee.text);
                match self.definitions.of(&callee.text, around).filter(|_| !aliases.contains(callee)) {
                    // A local function of the same name declares nothing, unless it passes the test on.
                    Some(local) if local.kind == Kind::Lambda => self.kind_of(name).filter(|_| local.size > 12),
                    // It may be a test, and to leave it out would hide it.
                    Some(_) if aliases.len() >= caps::ALIASES.limit() => {
                        marks.push(Op::Untraced.of([]).at(callee.span.clone()));
                        self.kind_of(name).or(Some(Declared::Test))
                    }
                    Some(alias) => {
                        aliases.push(callee.clone());
                        self.follow(&alias, around, marks, aliases).or(self.kind_of(name))
                    }
                    None => {
                        marks.extend(self.vocabulary.mark(name).map(|_| Node::call(name, []).at(callee.span.clone())));
                        self.kind_of(name).or(self.kind_of(&callee.text))
                    }
                }
            }
            _ => None,
        }
    }

    fn kind_of(&self, name: &str) -> Option<Declared> {
        let Vocabulary { tests, suites, before, after, .. } = self.vocabulary;
        let kinds =
            [(tests, Declared::Test), (suites, Declared::Suite), (before, Declared::Hook), (after, Declared::Hook)];
        kinds.into_iter().find_map(|(names, declared)| names.contains(name).then_some(declared))
    }
}

/// What a name is called where it comes from. These runners export their `test` as a whole module.
fn imported_name(import: &Import) -> Option<&str> {
    let is_runner = matches!(&*import.module, "ava" | "tape" | "node:test");
    import.name.as_deref().filter(|name| *name != "default").or(is_runner.then_some("test"))
}

fn with_mark(around: &Test, mark: Node) -> Test {
    let mut marked = around.clone();
    marked.marks.push(mark);
    marked
}

/// What each block defines, found once for all the tests in it.
#[derive(Default)]
struct Definitions(RefCell<Map<(u64, u32), ByName>>);

type ByName = Map<Box<str>, Node>;

impl Definitions {
    fn of(&self, name: &str, around: &Test) -> Option<Node> {
        let named = |it: &Node| {
            let is_variable = it.is(Kind::Assign, "let") && it.child(0).kind == Kind::Name;
            let name = (it.kind == Kind::Define).then_some(&it.text).or(is_variable.then_some(&it.child(0).text))?;
            Some((name.clone(), it.child(1).clone()))
        };
        let mut known = self.0.borrow_mut();
        around.scopes.iter().rev().find_map(|scope| {
            // Backwards, so that the first of two definitions stays.
            let index = || scope.children.iter().rev().filter_map(named).collect();
            known.entry((scope.hash, scope.span.start)).or_insert_with(index).get(name).cloned()
        })
    }
}
