//! Takes out of a test file the parts that no longer build, so that the tests beside them can still run.

use std::ops::Range;

use tree_sitter::Node;

use super::graft::marks_test;
use crate::facts::language::parse;

const CONTAINERS: &[&str] = &["source_file", "module", "program", "declaration_list", "class_body", "import_spec_list"];
const IMPORT_LISTS: &[&str] = &["use_list", "named_imports", "import_from_statement"];

/// `text` with the item at each error blanked, so that lines keep their numbers. `None` if nothing can go.
/// In a production file only inline tests can.
pub fn prune(path: &str, text: &str, is_test_file: bool, errors: &[(u32, &str)]) -> Option<String> {
    let tree = parse(path, text)?;
    let mut blanked: Vec<Range<usize>> = Vec::new();
    for &(line, message) in errors {
        let items = items_at(tree.root_node(), line.saturating_sub(1) as usize);
        let is_test =
            is_test_file || items.iter().any(|item| attributes(*item).any(|it| marks_test(&text[it.byte_range()])));
        let Some(&item) = items.last().filter(|item| is_test && !has_effects(**item, path)) else { continue };
        let named = named_imports(item, text, message);
        let start = attributes(item).last().unwrap_or(item).start_byte();
        blanked.extend(if named.is_empty() { std::iter::once(start..item.end_byte()).collect() } else { named });
    }
    let keep = |(at, character): (usize, char)| {
        if character != '\n' && blanked.iter().any(|range| range.contains(&at)) { ' ' } else { character }
    };
    (!blanked.is_empty()).then(|| text.char_indices().map(keep).collect())
}

/// The items around a row, outermost first.
fn items_at(root: Node<'_>, row: usize) -> Vec<Node<'_>> {
    let covers = |node: &Node<'_>| (node.start_position().row..=node.end_position().row).contains(&row);
    let (mut items, mut container) = (Vec::new(), Some(root));
    while let Some(current) = container {
        let children: Vec<Node<'_>> = current.named_children(&mut current.walk()).collect();
        let is_item = |node: &&Node<'_>| node.kind() != "attribute_item" && !node.kind().ends_with("comment");
        let from_row = children.iter().skip_while(|node| !covers(node));
        let Some(&item) = from_row.into_iter().find(is_item) else { break };
        items.push(item);
        container = item.named_children(&mut item.walk()).find(|it| CONTAINERS.contains(&it.kind()) && covers(it));
    }
    items
}

fn attributes(item: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let earlier = std::iter::successors(item.prev_named_sibling(), Node::prev_named_sibling);
    earlier.take_while(|node| node.kind() == "attribute_item" || node.kind().ends_with("comment"))
}

/// Without a statement that sets something up, the other tests could fail for no fault of the code.
fn has_effects(item: Node<'_>, path: &str) -> bool {
    let is_call = item.kind() == "expression_statement" && item.named_child(0).is_some_and(|it| it.kind() == "call");
    path.ends_with(".py") && is_call
}

/// The names that the error quotes in an import of several, each with its comma.
fn named_imports(item: Node<'_>, text: &str, message: &str) -> Vec<Range<usize>> {
    let quoted = message.split(['`', '\'', '"']).skip(1).step_by(2).filter_map(|it| it.rsplit("::").next());
    let quoted: Vec<&str> = quoted.collect();
    let is_import = item.kind().starts_with("import") || item.kind() == "use_declaration";
    let (mut found, mut pending) = (Vec::new(), Vec::from_iter(is_import.then_some(item)));
    while let Some(node) = pending.pop() {
        let children: Vec<Node<'_>> = node.named_children(&mut node.walk()).collect();
        pending.extend(&children);
        let names = children.iter().skip(usize::from(node.kind() == "import_from_statement"));
        if !IMPORT_LISTS.contains(&node.kind()) || names.len() < 2 {
            continue;
        }
        for name in names {
            let imported = text[name.byte_range()].split_whitespace().next().and_then(|it| it.rsplit("::").next());
            if imported.is_some_and(|imported| quoted.contains(&imported)) {
                let comma =
                    [name.next_sibling(), name.prev_sibling()].into_iter().flatten().find(|it| it.kind() == ",");
                found.extend(comma.iter().chain([name]).map(Node::byte_range));
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::prune;

    fn words(text: Option<String>) -> String {
        text.unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn only_the_missing_name_leaves_an_import() {
        let python = prune("t.py", "from a import b, c\n", true, &[(1, "cannot import name 'c' from 'a'")]);
        assert_eq!(words(python), "from a import b");
        let rust = prune("t.rs", "use a::{b, c};\n", true, &[(1, "unresolved import `a::b`")]);
        assert_eq!(words(rust), "use a::{ c};");
    }

    #[test]
    fn an_inline_test_goes_with_its_attributes_and_production_code_stays() {
        let text = "fn f() {}\n#[cfg(test)]\nmod t {\n#[test]\nfn a() {\nf(1)\n}\n#[test]\nfn b() {}\n}\n";
        assert_eq!(words(prune("l.rs", text, false, &[(6, "")])), "fn f() {} #[cfg(test)] mod t { #[test] fn b() {} }");
        assert_eq!(prune("l.rs", text, false, &[(1, "")]), None);
    }
}
