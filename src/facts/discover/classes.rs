//! Tests that are functions and methods: Python's and Java's.

use super::{FileFacts, Kind, Node, Test, Vocabulary, definitions, has_mark, skip_mark};
use crate::facts::syntax::Map;

pub fn collect_python(block: &Node, around: &Test, vocabulary: &Vocabulary, tests: &mut Vec<Test>) {
    let mut around = around.clone();
    around.scopes.push(block.clone());
    for statement in &block.children {
        let (target, value) = (statement.child(0), statement.child(1));
        match statement.kind {
            Kind::Assign if target.is(Kind::Name, "pytestmark") => around.marks.push(value.clone()),
            Kind::Assign if target.last_name() == "__test__" && value.is(Kind::Bool, "false") => {
                around.marks.push(skip_mark(Node::bool(true), statement.span.clone()));
            }
            Kind::Assign if value.is_call_to("importorskip") || target.kind != Kind::Name => {
                around.before.push(statement.clone())
            }
            Kind::Call | Kind::Throw => around.before.push(statement.clone()),
            Kind::If | Kind::Try if !statement.names().any(|name| name == "__name__") => {
                around.before.push(statement.clone())
            }
            Kind::Define if vocabulary.before.contains(&*statement.text) || is_autouse(statement) => {
                around.before.push(statement.clone())
            }
            _ => {}
        }
    }
    // A later definition of a name replaces the earlier one.
    let last: Map<&str, u32> =
        block.children.iter().filter(|it| it.kind == Kind::Define).map(|it| (&*it.text, it.span.start)).collect();
    for statement in &block.children {
        let value = statement.child(1);
        match statement.kind {
            Kind::If if statement.walk().any(|it| it.kind == Kind::Define) => {
                for (branch, runs_unless) in [(1, statement.child(0).negated()), (2, statement.child(0).clone())] {
                    let mut guarded = around.clone();
                    guarded.marks.push(skip_mark(runs_unless, statement.child(0).span.clone()));
                    collect_python(statement.child(branch), &guarded, vocabulary, tests);
                }
            }
            Kind::Define if last.get(&*statement.text) != Some(&statement.span.start) => {}
            Kind::Define if value.kind == Kind::Class && is_collected_class(statement, block) => {
                let mut inner = around.inside(&statement.text, &statement.child(0).children);
                for base in definitions(block, Kind::Class)
                    .filter(|base| value.child(0).names().any(|name| *name == *base.text))
                {
                    let body = base.child(1).child(1);
                    inner.scopes.push(body.clone());
                    inner
                        .before
                        .extend(body.children.iter().filter(|it| vocabulary.before.contains(&*it.text)).cloned());
                }
                collect_python(value.child(1), &inner, vocabulary, tests);
            }
            Kind::Define
                if value.kind == Kind::Lambda
                    && statement.text.starts_with("test")
                    && !has_mark(statement, |mark| matches!(mark, "fixture" | "property")) =>
            {
                tests.push(around.defined_by(statement));
            }
            _ => {}
        }
    }
}

pub fn is_autouse(definition: &Node) -> bool {
    definition.child(0).children.iter().any(|mark| mark.entry("autouse").is_some_and(|it| it.is(Kind::Bool, "true")))
}

fn is_collected_class(class: &Node, block: &Node) -> bool {
    let (name, bases) = (&*class.text, class.child(1).child(0));
    let has_constructor = class.child(1).child(1).children.iter().any(|it| it.is(Kind::Define, "__init__"));
    let is_inherited =
        definitions(block, Kind::Class).any(|other| other.child(1).child(0).names().any(|base| base == name));
    bases.names().any(|base| base != "object")
        || is_inherited
        || ["Mixin", "Base"].iter().any(|word| name.contains(word))
        || (name.starts_with("Test") && !has_constructor)
}

pub fn collect_java(file: &FileFacts, block: &Node, around: &Test, vocabulary: &Vocabulary, tests: &mut Vec<Test>) {
    let is_jupiter = file.imports.iter().any(|import| import.module.contains("jupiter"));
    for class in definitions(block, Kind::Class) {
        let (bases, body) = (class.child(1).child(0), class.child(1).child(1));
        let is_inner = !around.suite.is_empty() && class.child(1).text.as_ref() == "class";
        if is_inner && !has_mark(class, |mark| matches!(mark, "Nested" | "static" | "abstract")) {
            continue;
        }
        let mut inner = around.inside(&class.text, &class.child(0).children);
        inner.scopes.push(body.clone());
        inner.before.extend(
            definitions(body, Kind::Lambda).filter(|it| has_mark(it, |mark| vocabulary.before.contains(mark))).cloned(),
        );
        let is_junit3 = bases.names().any(|base| base == "TestCase");
        let is_test = |method: &&Node| {
            let is_marked = has_mark(method, |mark| vocabulary.tests.contains(mark) || mark.ends_with("Test"));
            let is_hidden = has_mark(method, |mark| mark == "private" || (is_jupiter && mark == "static"));
            (is_marked || (is_junit3 && method.text.starts_with("test"))) && !is_hidden
        };
        let count_before = tests.len();
        tests.extend(definitions(body, Kind::Lambda).filter(is_test).map(|method| {
            // JUnit 5 takes no notice of JUnit 4's `@Ignore`.
            let mut test = inner.defined_by(method);
            let is_jupiter = has_mark(method, |mark| {
                mark.ends_with("Test") && file.import(mark).is_some_and(|it| it.module.contains("jupiter"))
            });
            test.marks.retain(|mark| !(is_jupiter && mark.is_call_to("Ignore")));
            test
        }));
        let inherits_tests = bases.names().any(|base| base.ends_with("Test") || base.ends_with("Tests"));
        if inherits_tests && tests.len() == count_before {
            let function = Node::new(
                Kind::Lambda,
                "",
                vec![
                    Node::list(Vec::new()),
                    Node::new(Kind::Block, "", vec![Node::call("inherited", bases.children.clone())]),
                ],
            );
            tests.push(Test {
                name: "inherited tests".to_owned(),
                span: class.span.clone(),
                function,
                ..inner.clone()
            });
        }
        collect_java(file, body, &inner, vocabulary, tests);
    }
}
