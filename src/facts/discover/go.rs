//! Go's tests, suite methods, fuzz targets and examples.

use super::{FileFacts, Kind, Node, Test, skip_mark};
use crate::change::path::stem;
use crate::facts::op::Op;
use crate::facts::{Language, Symbol, SymbolKind, lower};

const SYSTEMS: &[&str] = &[
    "windows", "linux", "darwin", "freebsd", "openbsd", "netbsd", "plan9", "solaris", "aix", "android", "ios", "js",
    "wasm", "amd64", "arm", "arm64", "386", "s390x", "riscv64",
];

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

fn build_constraints(file: &FileFacts) -> Vec<Node> {
    let mut marks = Vec::new();
    let header = file.source.split("\npackage ").next().unwrap_or_default();
    if let Some(start) = header.find("//go:build ").or(header.find("// +build ")) {
        let line = header[start..].lines().next().unwrap_or_default();
        let expression = line.split_once("build ").map_or("", |(_, it)| it).replace('.', "_");
        let parsed = lower::snippet(Language::JavaScript, &expression).map(|block| block.child(0).clone());
        let condition = parsed.unwrap_or_else(|| Node::name(&expression));
        marks.push(skip_mark(condition.replaced(&mut tag).negated(), start as u32..(start + line.len()) as u32));
    }
    let suffix = stem(&file.path).trim_end_matches("_test").rsplit_once('_').map(|(_, suffix)| suffix);
    if let Some(system) = suffix.filter(|suffix| SYSTEMS.contains(suffix)) {
        marks.push(skip_mark(Node::name(system).negated(), 0..0));
    }
    marks
}

/// A tag is unset unless someone sets it, so `!tag` holds in a plain run.
fn tag(node: &Node) -> Option<Node> {
    let is_custom =
        |name: &str| !SYSTEMS.contains(&name) && !name.starts_with("go1") && !matches!(name, "unix" | "cgo" | "race");
    (node.is(Kind::Unary, "!") && node.child(0).kind == Kind::Name && is_custom(&node.child(0).text))
        .then(|| Node::bool(true))
}
