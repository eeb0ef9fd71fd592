//! Examples in docstrings.

use crate::facts::discover::{Line, doctest, lines, skip_mark};
use crate::facts::syntax::Node;
use crate::facts::{FileFacts, Test};

/// Each prompt with output becomes an assertion on the text that it prints.
pub fn collect(file: &FileFacts, tests: &mut Vec<Test>) {
    if !file.source.contains(">>> ") {
        return;
    }
    let lines: Vec<Line<'_>> = lines(file).collect();
    let is_gap =
        |line: &Line<'_>| line.text.is_empty() || line.text.starts_with("\"\"\"") || line.text.starts_with("'''");
    for paragraph in lines.split(is_gap) {
        let paragraph =
            &paragraph[paragraph.iter().position(|line| line.text.starts_with(">>> ")).unwrap_or(paragraph.len())..];
        let (Some(first), Some(last)) = (paragraph.first(), paragraph.last()) else { continue };
        let mut code = String::new();
        for example in paragraph.chunk_by(|_, next| !next.text.starts_with(">>> ")) {
            let statement = example[0].text.trim_start_matches(">>> ").split("  #").next().unwrap_or_default();
            match example[1..].iter().map(|line| line.text).collect::<Vec<_>>().join(" ") {
                output if output.starts_with("... ") => {}
                output if output.is_empty() => code.extend([statement, "\n"]),
                output => code.push_str(&format!("assert repr({statement}) == {output:?}\n")),
            }
        }
        let skip = paragraph.iter().find(|line| line.text.contains("+SKIP"));
        let line = file.line_of(first.start);
        let item = file.symbols.iter().find(|symbol| symbol.lines.contains(&line)).map_or("module", |it| &it.name);
        tests.push(doctest(
            item,
            &code,
            first.start..last.end,
            skip.map(|it| skip_mark(Node::bool(true), it.start..it.end)),
        ));
    }
}
