//! Rust keeps tests in the files that they test: inline modules, and examples in doc comments.

use std::collections::BTreeMap;
use std::ops::Range;

use tree_sitter::Node;

use crate::facts::language::parse;

const MAX_DEPTH: usize = 32;

/// The test parts of a file. Modules and `impl` blocks are known by the headers that lead to them.
#[derive(Default)]
struct Parts {
    /// Test items with their attributes, by the container that holds them.
    tests: BTreeMap<String, Vec<Range<usize>>>,
    /// Where a container's items end.
    ends: BTreeMap<String, usize>,
    /// Each item's doc comment; an empty range before the item if it has none.
    docs: BTreeMap<String, Range<usize>>,
}

/// `host` with the tests of `donor` in place of its own. Without a donor it just loses its tests.
pub fn graft(host: &str, donor: Option<&str>) -> Option<String> {
    let donor = donor.unwrap_or_default();
    let (ours, theirs) = (parts_of(host)?, parts_of(donor)?);
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    for (container, &end) in &ours.ends {
        let own = ours.tests.get(container).map_or(&[][..], Vec::as_slice);
        let given = theirs.tests.get(container).map_or(&[][..], Vec::as_slice);
        // One for one where that is possible, so that macros stay ahead of their uses and lines stay near.
        for (index, range) in own.iter().enumerate() {
            edits.push((range.clone(), given.get(index).map_or("", |it| &donor[it.clone()]).to_owned()));
        }
        let more: String = given.iter().skip(own.len()).map(|it| format!("\n{}\n", &donor[it.clone()])).collect();
        edits.push((end..end, more));
    }
    for (item, own) in &ours.docs {
        let given = theirs.docs.get(item).map_or("", |it| &donor[it.clone()]);
        if theirs.docs.contains_key(item) && (given.contains("```") || host[own.clone()].contains("```")) {
            // A lint may require that the item keeps some documentation.
            edits.push((own.clone(), if given.is_empty() { "/// .\n" } else { given }.to_owned()));
        }
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut grafted, mut done) = (String::new(), 0);
    for (range, text) in edits {
        grafted.push_str(host.get(done..range.start)?);
        grafted.push_str(&text);
        done = range.end;
    }
    Some(grafted + host.get(done..)?)
}

fn parts_of(text: &str) -> Option<Parts> {
    let tree = parse("lib.rs", text)?;
    let mut parts = Parts::default();
    parts.ends.insert(String::new(), text.len());
    collect(tree.root_node(), text, "", 0, &mut parts);
    Some(parts)
}

fn collect(container: Node<'_>, text: &str, name: &str, depth: usize, parts: &mut Parts) {
    let (mut start, mut doc, mut is_test) = (None, None::<Range<usize>>, false);
    for node in container.named_children(&mut container.walk()) {
        let source = &text[node.byte_range()];
        if source.starts_with("//!") {
            extend(parts.docs.entry(format!("{name}/!")).or_insert(node.byte_range()), node, text);
        } else if source.starts_with("///") {
            start.get_or_insert(node.start_byte());
            extend(doc.get_or_insert(node.byte_range()), node, text);
        } else if node.kind() == "attribute_item" {
            start.get_or_insert(node.start_byte());
            is_test |= marks_test(source);
        } else if !node.kind().ends_with("comment") {
            let start = start.take().unwrap_or(node.start_byte());
            let doc = doc.take().unwrap_or(start..start);
            if std::mem::take(&mut is_test) {
                parts.tests.entry(name.to_owned()).or_default().push(start..node.end_byte());
                continue;
            }
            let body = node.child_by_field_name("body").filter(|body| body.kind() == "declaration_list");
            let header = node.child_by_field_name("name").map(|it| it.byte_range());
            let Some(header) = header.or(body.map(|body| node.start_byte()..body.start_byte())) else { continue };
            let mut item = format!("{name}/{} {}", node.kind(), text[header].split_whitespace().collect::<String>());
            while parts.docs.contains_key(&item) {
                item.push('+');
            }
            parts.docs.insert(item.clone(), doc);
            if let Some(body) = body.filter(|_| depth < MAX_DEPTH) {
                parts.ends.insert(item.clone(), body.end_byte().saturating_sub(1));
                collect(body, text, &item, depth + 1, parts);
            }
        }
    }
}

/// Takes in a comment line that follows directly.
fn extend(comment: &mut Range<usize>, line: Node<'_>, text: &str) {
    if text.get(comment.end..line.start_byte()).is_some_and(|between| between.trim().is_empty()) {
        comment.end = line.end_byte();
    }
}

/// Whether the attribute makes its item a test, or compiles it for tests alone.
pub fn marks_test(attribute: &str) -> bool {
    let attribute: String = attribute.split_whitespace().collect();
    let inner = attribute.trim_start_matches("#[").trim_end_matches(']');
    let name = inner.split('(').next().unwrap_or_default().rsplit("::").next().unwrap_or_default();
    let all = inner.strip_prefix("cfg(all(").and_then(|rest| rest.strip_suffix("))"));
    let needs_test = all.is_some_and(|it| it == "test" || it.starts_with("test,") || it.ends_with(",test"));
    inner == "cfg(test)" || needs_test || matches!(name, "test" | "rstest" | "test_case")
}

#[cfg(test)]
mod tests {
    use super::graft;

    #[test]
    fn inline_tests_and_examples_come_from_the_donor_and_code_from_the_host() {
        let host = "/// ```\n/// new();\n/// ```\npub fn f() { 2 }\nmod a {\n fn g() { 2 }\n}\n#[cfg(test)]\nmod tests { fn new() {} }\n";
        let donor = "/// ```\n/// old();\n/// ```\npub fn f() { 1 }\nmod a {\n #[test]\n fn inner() {}\n}\n#[cfg(test)]\nmod tests { fn old() {} }\n";
        let expected = "/// ```\n/// old();\n/// ```\npub fn f() { 2 }\nmod a {\n fn g() { 2 }\n\n#[test]\n fn inner() {}\n}\n#[cfg(test)]\nmod tests { fn old() {} }\n";
        assert_eq!(graft(host, Some(donor)).unwrap(), expected);
    }

    #[test]
    fn code_that_is_only_sometimes_for_tests_stays() {
        let host = "#[cfg(not(test))]\nfn a() {}\n#[cfg(any(test, unix))]\nfn b() {}\n";
        assert_eq!(graft(&format!("{host}#[cfg(all(test, unix))]\nfn c() {{}}"), None).unwrap(), host);
    }
}
