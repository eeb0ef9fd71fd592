//! Everything that one file says about tables.

use std::collections::HashSet;

use super::dialect::Clues;
use super::flow::{Flow, Mode, Session, Write};
use super::merge::{Code, Merge};
use super::problem::Problem;
use super::text::mentions;
use super::{MAX_CODE_BYTES, MAX_DEPTH, MAX_READS, MAX_STATEMENT_TOKENS, hosts};

/// Each level of nested template conditions doubles the renderings, up to this many levels.
const CHOICE_LEVELS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    Depth,
    Size,
    Code,
    Work,
    Reads,
}

impl std::fmt::Display for Limit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Depth => write!(formatter, "is nested more than {MAX_DEPTH} levels deep; flatten it"),
            Self::Size => {
                write!(formatter, "has a MERGE of more than {MAX_STATEMENT_TOKENS} tokens; move its rows to a table")
            }
            Self::Code => write!(formatter, "has more than {} MiB of code; split it", MAX_CODE_BYTES >> 20),
            Self::Work => write!(formatter, "takes too many steps to follow; split it"),
            Self::Reads => write!(formatter, "has a statement that reads {MAX_READS} tables or more; split it"),
        }
    }
}

#[derive(Debug, Default)]
pub struct Document {
    /// One statement is here once for each rendering, and for each call of the function that holds it.
    pub merges: Vec<Merge>,
    pub writes: Vec<Write>,
    /// The file's last query, as a write to no table yet. In a dbt project, that is the model.
    pub model: Option<Write>,
    /// Settings that turn on schema evolution for the session.
    pub evolution_settings: Vec<Code>,
    /// Short strings that are given to constants, which other files may import as the names of tables.
    pub constants: Vec<(String, String)>,
    /// The first limit that was passed, and where.
    pub exceeded: Option<(Limit, usize)>,
}

impl Document {
    pub fn read(path: &str, text: &str) -> Self {
        let mut reader = Reader::default();
        while reader.rendering < 1 << reader.choice_levels {
            hosts::read(path, text, &mut reader);
            reader.rendering += 1;
            reader.session = Session::default();
            reader.seen.clear();
            if reader.document.exceeded.is_some() {
                break;
            }
        }
        reader.document
    }
}

/// A document while it is read. A file with conditional text is read once for each way through its conditions.
#[derive(Default)]
pub struct Reader {
    pub document: Document,
    pub session: Session,
    rendering: usize,
    choice_levels: usize,
    seen: HashSet<usize>,
    written: HashSet<(usize, u64, String)>,
}

impl Reader {
    /// Whether this rendering takes a condition that lies within `level` others.
    pub fn takes_branch(&mut self, level: usize) -> bool {
        self.choice_levels = self.choice_levels.max((level + 1).min(CHOICE_LEVELS));
        self.rendering >> (level % CHOICE_LEVELS) & 1 == 0
    }

    pub fn has_seen(&self, at: usize) -> bool {
        self.seen.contains(&at)
    }

    pub fn add_merge(&mut self, mut merge: Merge) {
        merge.rendering = self.rendering;
        let flow = Flow { meaning: merge.meaning(), ..merge.source.clone() };
        self.add_write(Write {
            clues: merge.clues,
            ..Write::new(merge.target.clone(), Mode::Merge, flow, merge.code.clone())
        });
        self.document.merges.push(merge);
    }

    pub fn add_write(&mut self, write: Write) {
        self.seen.insert(write.code.at);
        if write.flow.reads.len() >= MAX_READS {
            self.exceed(Limit::Reads, write.code.at);
        }
        if !write.table.parts.is_empty()
            && self.written.insert((write.code.at, write.meaning(), write.table.to_string()))
        {
            self.document.writes.push(write);
        }
    }

    /// Records something that may be a MERGE and cannot be read.
    pub fn unread(&mut self, at: usize, clues: Clues, why: &str) {
        let problems = vec![Problem::not_checked(at, "", why)];
        self.add_merge(Merge { code: Code::new("", at), problems, clues, is_partial: true, ..Merge::default() });
    }

    /// Applies a Spark setting.
    pub fn configure(&mut self, key: &str, value: &str, code: &Code) {
        if mentions(key, "partitionoverwritemode") {
            self.session.overwrites_dynamically = mentions(value, "dynamic");
        }
        let settings = &mut self.document.evolution_settings;
        if mentions(key, "schema.automerge") && mentions(value, "true") && !settings.iter().any(|it| it.at == code.at) {
            settings.push(code.clone());
        }
    }

    pub fn exceed(&mut self, limit: Limit, at: usize) {
        self.document.exceeded.get_or_insert((limit, at));
    }
}
