//! Examples in doc comments.

use crate::facts::discover::{Line, doctest, lines, skip_mark};
use crate::facts::syntax::Node;
use crate::facts::{FileFacts, Test};

pub fn collect(file: &FileFacts, tests: &mut Vec<Test>) {
    if file.is_test_file || !file.source.contains("```") {
        return;
    }
    let mut open: Option<(Line<'_>, String)> = None;
    for line in lines(file) {
        let Some(text) = line.text.strip_prefix("///").or(line.text.strip_prefix("//!")).map(str::trim) else {
            open = None;
            continue;
        };
        match (text.strip_prefix("```"), &mut open) {
            (Some(options), None) => open = Some((Line { text: options, ..line }, String::new())),
            (Some(_), Some((fence, code))) => {
                let options = || fence.text.split([',', ' ']).filter(|option| !option.is_empty());
                let runs = options()
                    .all(|option| option == "rust" || option.starts_with("edition") || option.starts_with("ignore-"));
                let marks = (!runs).then(|| skip_mark(Node::bool(true), fence.start..fence.end));
                let line_number = file.line_of(line.start);
                let item =
                    file.symbols.iter().filter(|it| *it.lines.start() > line_number).min_by_key(|it| *it.lines.start());
                let name = item.filter(|_| line.text.starts_with("///")).map_or("module", |item| &item.name);
                tests.push(doctest(name, code, fence.start..line.end, marks));
                open = None;
            }
            (None, Some((_, code))) => {
                code.extend([text.strip_prefix("# ").unwrap_or(if text == "#" { "" } else { text }), "\n"])
            }
            (None, None) => {}
        }
    }
}
