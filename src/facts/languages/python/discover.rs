//! The functions and methods that pytest and unittest collect.

use crate::facts::Test;
use crate::facts::discover::{definitions, has_mark, skip_mark};
use crate::facts::syntax::{Kind, Map, Node};
use crate::facts::vocabulary::Vocabulary;

pub fn collect(block: &Node, around: &Test, vocabulary: &Vocabulary, tests: &mut Vec<Test>) {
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
                    collect(statement.child(branch), &guarded, vocabulary, tests);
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
                collect(value.child(1), &inner, vocabulary, tests);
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
