//! Jinja, as dbt and Airflow use it. Expressions become holes, a loop runs once, and the reader chooses the branches.

use crate::delta::dialect::Clues;
use crate::delta::document::Reader;
use crate::delta::flow::{Naming, Table, digest};
use crate::delta::sql::lexer::{self, Kind, Token, reads};
use crate::delta::text::{Text, mentions};

/// The keys of dbt's `config` that decide which rows are written.
const WRITE_SETTINGS: &[&str] = &[
    "materialized",
    "incremental_strategy",
    "unique_key",
    "partition_by",
    "incremental_predicates",
    "on_schema_change",
    "merge_update_columns",
    "merge_exclude_columns",
    "matched_condition",
    "not_matched_condition",
    "alias",
    "schema",
    "not_matched_by_source_action",
    "not_matched_by_source_condition",
    "enabled",
    "strategy",
    "check_cols",
];
/// Their bodies stand apart from the text around them.
const BLOCKS: &[&str] = &["macro", "call", "set", "materialization", "test"];

#[derive(Default)]
pub struct Rendered {
    pub text: Text,
    /// Every `ref` and `source`, wherever it is written.
    pub refs: Vec<Table>,
    /// A digest of the settings and variables that bear on the rows.
    pub settings: u64,
    pub is_ephemeral: bool,
}

struct Branch {
    is_live: bool,
    is_settled: bool,
    /// How many choices lead here.
    level: usize,
}

#[derive(Default)]
struct Renderer {
    rendered: Rendered,
    branches: Vec<Branch>,
    /// The text around each open block.
    outer: Vec<Text>,
    blocks: Text,
}

pub fn render(text: &Text, clues: Clues, reader: &mut Reader) -> Rendered {
    let mut renderer = Renderer::default();
    let closers = ["}}", "%}", "#}"].map(|closer| (closer, text.as_str().rfind(closer).unwrap_or(0)));
    let mut copied = 0;
    for (start, _) in text.as_str().match_indices('{') {
        let rest = text.get(start..text.len());
        let is_tag = || {
            rest.get(2..)
                .is_some_and(|it| it.trim_start_matches(['-', '+', ' ', '\n', '\t']).starts_with(char::is_alphabetic))
        };
        let (closer, last) = match rest.as_bytes() {
            _ if start < copied => continue,
            [_, b'{', ..] => closers[0],
            [_, b'%', ..] if is_tag() => closers[1],
            [_, b'#', ..] => closers[2],
            _ => continue,
        };
        let Some(length) = rest.get(2..).filter(|_| last > start).and_then(|it| it.find(closer)) else { continue };
        if renderer.is_live() {
            renderer.rendered.text.push_part(text, copied..start);
        }
        copied = start + length + 4;
        let (body, at) = (text.get(start + 2..copied - 2).trim_matches(['-', '+']).trim(), text.host(start));
        if closer == "#}" {
            continue;
        }
        if mentions(body, "merge into") && mentions(body, "matched") {
            reader.unread(at, clues, "a MERGE lies in a string within a Jinja tag");
        }
        let tokens = lexer::tokens(body);
        renderer.rendered.refs.extend((0..tokens.len()).filter_map(|index| reference(&tokens, index)));
        if closer == "}}" {
            renderer.expression(body, &tokens, at);
        } else {
            renderer.tag(&tokens, at, reader);
        }
    }
    renderer.rendered.text.push_part(text, copied..text.len());
    while !renderer.outer.is_empty() {
        renderer.end_block(text.host(copied));
    }
    renderer.blocks.append(&renderer.rendered.text);
    Rendered { text: renderer.blocks, ..renderer.rendered }
}

fn reference(tokens: &[Token<'_>], index: usize) -> Option<Table> {
    let is_ref = reads(tokens, index, &["ref", "("]);
    if !is_ref && !reads(tokens, index, &["source", "("]) {
        return None;
    }
    let arguments = tokens.get(index + 2..)?.iter().take_while(|token| token.kind == Kind::String || token.is(","));
    let mut parts: Vec<String> =
        arguments.filter(|it| it.kind == Kind::String).map(|it| it.contents().to_lowercase()).collect();
    let last = parts.pop()?;
    let (parts, naming) =
        if is_ref { (vec![last], Naming::DbtModel) } else { ([parts, vec![last]].concat(), Naming::DbtSource) };
    Some(Table { parts, naming })
}

fn spelled(tokens: &[Token<'_>]) -> String {
    tokens.iter().map(|token| if token.kind == Kind::String { token.contents() } else { token.text }).collect()
}

impl Renderer {
    fn is_live(&self) -> bool {
        self.branches.last().is_none_or(|branch| branch.is_live)
    }

    fn expression(&mut self, body: &str, tokens: &[Token<'_>], at: usize) {
        if reads(tokens, 0, &["config", "("]) {
            return self.config(tokens);
        }
        let is_separator = body.contains("loop.") && body.contains(" if ");
        if !self.is_live() || is_separator || ["log", "return", "exceptions"].iter().any(|it| reads(tokens, 0, &[it])) {
            return;
        }
        let name = match reference(tokens, 0) {
            Some(table) if table.naming == Naming::DbtModel => format!("ref:{table}"),
            Some(table) => format!("source:{table}"),
            None => spelled(tokens),
        };
        self.rendered.text.push_hole(&name, at);
    }

    fn config(&mut self, tokens: &[Token<'_>]) {
        let keys: Vec<usize> = (0..tokens.len()).filter(|&index| reads(tokens, index + 1, &["="])).collect();
        for (number, &key) in keys.iter().enumerate() {
            let setting = tokens.get(key..keys.get(number + 1).copied().unwrap_or(tokens.len())).unwrap_or_default();
            if setting.first().is_some_and(|name| name.is_any(WRITE_SETTINGS)) {
                let setting = spelled(setting).replace([',', ')', '[', ']'], "");
                self.rendered.is_ephemeral |= setting == "materialized=ephemeral";
                self.rendered.settings = self.rendered.settings.wrapping_add(digest(&setting, []));
            }
        }
    }

    fn tag(&mut self, tokens: &[Token<'_>], at: usize, reader: &mut Reader) {
        let word = tokens.first().map(Token::name).unwrap_or_default();
        let level = self.branches.last().map_or(0, |branch| branch.level);
        let mut takes = |level| match spelled(tokens.get(1..).unwrap_or_default()).as_str() {
            "loop.last" | "loop.first" => (true, level),
            test if test.contains("loop.") => (false, level),
            _ => (reader.takes_branch(level), level + 1),
        };
        let is_assignment = word == "set" && tokens.iter().any(|token| token.is("="));
        if is_assignment || matches!(word.as_str(), "if" | "elif" | "for") {
            self.rendered.settings = self.rendered.settings.wrapping_add(digest(&spelled(tokens), []));
        }
        match word.as_str() {
            "if" => {
                let (is_taken, level) = takes(level);
                let is_live = self.is_live();
                self.branches.push(Branch { is_live: is_live && is_taken, is_settled: is_taken || !is_live, level });
            }
            "for" => self.branches.push(Branch { is_live: self.is_live(), is_settled: true, level }),
            "elif" | "else" => {
                let (is_taken, level) = if word == "else" { (true, level) } else { takes(level) };
                if let Some(branch) = self.branches.last_mut() {
                    *branch = Branch {
                        is_live: is_taken && !branch.is_settled,
                        is_settled: branch.is_settled || is_taken,
                        level,
                    };
                }
            }
            "endif" | "endfor" => drop(self.branches.pop()),
            "include" if self.is_live() => self.rendered.text.push_hole("include", at),
            word if BLOCKS.contains(&word) && !is_assignment => {
                self.outer.push(std::mem::take(&mut self.rendered.text))
            }
            word if word.strip_prefix("end").is_some_and(|block| BLOCKS.contains(&block)) => self.end_block(at),
            _ => {}
        }
    }

    fn end_block(&mut self, at: usize) {
        if let Some(outer) = self.outer.pop() {
            self.blocks.append(&std::mem::replace(&mut self.rendered.text, outer));
            // The empty statement keeps a block of clauses apart from a MERGE in the block before it.
            self.blocks.push("\n;;", at);
        }
    }
}
