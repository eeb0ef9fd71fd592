//! The methods that JUnit and TestNG collect.

use crate::facts::discover::{definitions, has_mark};
use crate::facts::syntax::{Kind, Node};
use crate::facts::vocabulary::Vocabulary;
use crate::facts::{FileFacts, Test};

pub fn collect(file: &FileFacts, block: &Node, around: &Test, vocabulary: &Vocabulary, tests: &mut Vec<Test>) {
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
        // JUnit 3 needs no marks, and its base class may lie behind one of the project's own.
        let has_marks = file
            .imports
            .iter()
            .any(|it| it.local == "*" && it.module.contains("junit") || vocabulary.tests.contains(&it.local));
        let is_junit3 = bases.names().any(|base| base == "TestCase" || !has_marks);
        let is_named_as_a_test = |method: &Node| {
            method.text.starts_with("test")
                && method.child(1).child(0).children.is_empty()
                && has_mark(method, |mark| mark == "public")
        };
        let is_test = |method: &&Node| {
            let is_marked = has_mark(method, |mark| vocabulary.tests.contains(mark) || mark.ends_with("Test"));
            let is_hidden = has_mark(method, |mark| mark == "private" || (is_jupiter && mark == "static"));
            (is_marked || (is_junit3 && is_named_as_a_test(method))) && !is_hidden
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
        collect(file, body, &inner, vocabulary, tests);
    }
}
