//! Go's tests, suite methods, fuzz targets and examples.

use super::constraints::build_constraints;
use crate::facts::op::Op;
use crate::facts::syntax::{Kind, Node};
use crate::facts::{FileFacts, Symbol, SymbolKind, Test};

pub fn collect(file: &FileFacts, tests: &mut Vec<Test>) {
    if !file.path.ends_with("_test.go") {
        return;
    }
    let around = Test { scopes: vec![file.root.clone()], marks: build_constraints(file), ..Test::default() };
    for symbol in file.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function) {
        let follows =
            |prefix| symbol.name.strip_prefix(prefix).is_some_and(|rest| !rest.starts_with(char::is_lowercase));
        let mut test = around.defined_by(&symbol.definition);
        if let Some(owner) = &symbol.owner {
            test.suite.push(owner.clone());
            let hooks = file.symbols.iter().filter(|hook| hook.owner == symbol.owner && hook.name.starts_with("Setup"));
            test.before.extend(hooks.map(|hook| hook.definition.clone()));
        }
        if (follows("Test") && symbol.name != "TestMain") || follows("Fuzz") {
            tests.push(test);
        } else if let Some(function) = follows("Example").then(|| with_output_check(file, symbol)).flatten() {
            tests.push(Test { function, ..test });
        }
    }
}

/// An example runs only if it has an output comment, which is its assertion.
fn with_output_check(file: &FileFacts, example: &Symbol) -> Option<Node> {
    let (function, span) = (example.value(), &example.definition.span);
    let source = file.source.get(span.start as usize..span.end as usize)?;
    let start = source.find("// Output:").or(source.find("// Unordered output:"))?;
    let comment = source[start..]
        .lines()
        .filter_map(|line| line.trim().strip_prefix("//"))
        .map(str::trim)
        .collect::<Vec<_>>()
        .join("\n");
    let output = Node::text(comment.split_once(':')?.1.trim());
    let mut statements = function.child(1).children.clone();
    let printed =
        Op::Printed.of(statements.iter().filter(|it| it.kind == Kind::Call).flat_map(|call| call.rest().to_vec()));
    statements.push(Op::Assert.of([Node::binary("==", printed, output)]).at(span.start + start as u32..span.end - 1));
    Some(function.with_children(vec![function.child(0).clone(), function.child(1).with_children(statements)]))
}

pub fn uses_ginkgo(file: &FileFacts) -> bool {
    file.imports.iter().any(|import| import.module.contains("onsi/ginkgo"))
}
