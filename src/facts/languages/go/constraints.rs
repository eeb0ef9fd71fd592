//! Build constraints, which keep a file's tests from being compiled.

use crate::change::path::stem;
use crate::facts::discover::skip_mark;
use crate::facts::syntax::{Kind, Node};
use crate::facts::{FileFacts, lower};

const SYSTEMS: &[&str] = &[
    "windows", "linux", "darwin", "freebsd", "openbsd", "netbsd", "plan9", "solaris", "aix", "android", "ios", "js",
    "wasm", "amd64", "arm", "arm64", "386", "s390x", "riscv64",
];

/// A skip for the `//go:build` line, and one for a system in the file's name.
pub fn build_constraints(file: &FileFacts) -> Vec<Node> {
    let mut marks = Vec::new();
    let header = file.source.split("\npackage ").next().unwrap_or_default();
    if let Some(start) = header.find("//go:build ").or(header.find("// +build ")) {
        let line = header[start..].lines().next().unwrap_or_default();
        let expression = line.split_once("build ").map_or("", |(_, it)| it).replace('.', "_");
        let parsed = lower::form(&expression);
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
