//! Examples in Rust's doc comments and Python's docstrings.

use super::{FileFacts, Kind, Language, Node, Test, skip_mark};

struct Line<'s> {
    start: u32,
    end: u32,
    text: &'s str,
}

pub fn collect(file: &FileFacts, tests: &mut Vec<Test>) {
    let mut position = 0;
    let lines = file.source.split_inclusive('\n').map(|line| {
        position += line.len() as u32;
        Line {
            start: position - line.trim_start().len() as u32,
            end: position - u32::from(line.ends_with('\n')),
            text: line.trim(),
        }
    });
    match file.language {
        Language::Rust if !file.is_test_file && file.source.contains("```") => fences(file, lines, tests),
        Language::Python if file.source.contains(">>> ") => prompts(file, &lines.collect::<Vec<_>>(), tests),
        _ => {}
    }
}

fn fences<'s>(file: &FileFacts, lines: impl Iterator<Item = Line<'s>>, tests: &mut Vec<Test>) {
    let mut open: Option<(Line<'s>, String)> = None;
    for line in lines {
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

/// Each prompt with output becomes an assertion on the text that it prints.
fn prompts(file: &FileFacts, lines: &[Line<'_>], tests: &mut Vec<Test>) {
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

fn doctest(item: &str, code: &str, span: std::ops::Range<u32>, skip: Option<Node>) -> Test {
    let function = Node::spanning(Kind::Snippet, code, Vec::new(), span.clone());
    Test { name: format!("doctest of {item}"), span, function, marks: skip.into_iter().collect(), ..Test::default() }
}
