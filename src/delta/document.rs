//! Everything that one file says about tables.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::dbt::{Draft, Model};
use super::dialect::Clues;
use super::flow::{Flow, Session, Table};
use super::hosts::Host;
use super::hosts::template::Config;
use super::merge::{Code, Merge};
use super::problem::{Fault, Problem};
use super::text::{Text, mentions};
use super::write::{Branch, Stream, Write};
use super::{MAX_CODE_BYTES, MAX_DEPTH, MAX_READS, MAX_STATEMENT_TOKENS};

/// Delta's default, below which it wants its safety check switched off.
const SAFE_RETENTION_HOURS: f64 = 168.0;
const MAX_REMARKS: usize = 200;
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
    pub streams: Vec<Stream>,
    /// Problems that belong to no MERGE, each with its table.
    pub remarks: Vec<(Table, Clues, Problem)>,
    /// Settings that turn on schema evolution for the session.
    pub evolution_settings: Vec<Code>,
    /// Short strings that are given to constants, which other files may import as the names of tables.
    pub constants: Vec<(String, String)>,
    /// The first limit that was passed, and where.
    pub exceeded: Option<(Limit, usize)>,
}

impl Document {
    pub fn read(path: &str, text: &str) -> Self {
        Self::read_model(path, text, &Model::at(path))
    }

    pub fn read_model(path: &str, text: &str, model: &Model) -> Self {
        let mut reader = Reader::default();
        let host = Host::open(path, text, &mut reader);
        while let Some(host) = host.as_ref().filter(|_| reader.rendering < 1 << reader.choice_levels) {
            host.read(model, &mut reader);
            reader.rendering += 1;
            reader.session = Session::default();
            reader.seen.clear();
            if reader.document.exceeded.is_some() {
                break;
            }
        }
        let every_rendering = u8::MAX >> (8 - reader.rendering.clamp(1, 8));
        let of_one_rendering = reader.document.writes.len();
        reader.rendering = 0;
        std::mem::take(&mut reader.draft).add_writes(model, &mut reader);
        for (index, write) in reader.document.writes.iter_mut().enumerate() {
            if write.renderings == every_rendering || index >= of_one_rendering {
                write.renderings = u8::MAX;
            }
        }
        reader.report_unread();
        reader.document
    }
}

/// A document while it is read. A file with conditional text is read once for each way through its conditions.
#[derive(Default)]
pub struct Reader {
    pub document: Document,
    pub session: Session,
    pub branch: Branch,
    draft: Draft,
    rendering: usize,
    choice_levels: usize,
    seen: HashSet<usize>,
    /// Where each write is in the document.
    written: HashMap<(usize, u64, String), usize>,
    /// Where strings start a MERGE. The clues are absent once the string is known not to run.
    sightings: BTreeMap<usize, Option<Clues>>,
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

    pub fn add_merge(&mut self, merge: Merge) {
        self.add_write(Write::of_merge(&merge));
        self.add_statement(merge);
    }

    /// A MERGE whose write is added apart.
    pub fn add_statement(&mut self, merge: Merge) {
        self.document.merges.push(Merge { rendering: self.rendering, ..merge });
    }

    pub fn add_write(&mut self, write: Write) {
        self.seen.insert(write.code.at);
        if write.flow.reads.len() >= MAX_READS {
            self.exceed(Limit::Reads, write.code.at);
        }
        if write.table.parts.is_empty() {
            return;
        }
        let writes = &mut self.document.writes;
        let identity = (write.code.at, write.meaning(), write.table.to_string());
        let index = *self.written.entry(identity).or_insert(writes.len());
        if index == writes.len() {
            writes.push(Write { branch: self.branch.clone(), ..write });
        }
        if let Some(write) = writes.get_mut(index) {
            write.renderings |= 1 << self.rendering;
        }
    }

    /// The file's last query. In a dbt project, that is the model.
    pub fn add_query(&mut self, rows: Flow, config: Config, at: usize, clues: Clues) {
        if self.rendering == 0 {
            self.draft = Draft { queries: Vec::new(), config, at, clues };
        }
        self.draft.queries.push(rows);
    }

    pub fn add_stream(&mut self, stream: Stream) {
        if self.rendering == 0 {
            self.document.streams.push(stream);
        }
    }

    pub fn remark(&mut self, table: Table, clues: Clues, problem: Problem) {
        let remarks = &mut self.document.remarks;
        let is_known = remarks.iter().any(|(_, _, known)| (known.at, known.fault) == (problem.at, problem.fault));
        if !is_known && remarks.len() < MAX_REMARKS {
            remarks.push((table, clues, problem));
        }
    }

    pub fn vacuum(&mut self, table: Table, hours: f64, code: &Code, clues: Clues) {
        if hours < SAFE_RETENTION_HOURS {
            let message = format!("VACUUM keeps the old files of {table} for {hours} hours");
            self.remark(table, clues, Problem::new(Fault::ShortRetention, code.at, code.to_string(), message));
        }
    }

    /// Records something that may be a MERGE and cannot be read.
    pub fn unread(&mut self, at: usize, clues: Clues, why: &str) {
        self.remark(Table::default(), clues, Problem { fault: Fault::Unread, ..Problem::not_checked(at, "", why) });
    }

    /// Notes each MERGE in a string, so that one which is never read is not passed in silence.
    pub fn sight_merges(&mut self, string: &Text, clues: Clues) {
        for at in merge_starts(string) {
            self.sightings.entry(at).or_insert(Some(clues));
        }
    }

    /// The string is only shown or compared.
    pub fn dismiss_merges(&mut self, string: &Text) {
        self.sightings.extend(merge_starts(string).map(|at| (at, None)));
    }

    fn report_unread(&mut self) {
        let read: HashSet<usize> = self.document.merges.iter().map(|merge| merge.code.at).collect();
        for (at, clues) in std::mem::take(&mut self.sightings) {
            if let Some(clues) = clues.filter(|_| !read.contains(&at)) {
                self.unread(at, clues, "this MERGE is put together or run in a way that patchgate cannot follow");
            }
        }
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

/// Where the text has `MERGE INTO` and a table, followed by nothing that makes it prose.
fn merge_starts(text: &Text) -> impl Iterator<Item = usize> {
    static START: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let opening = r#"(?im)(?:^|[;)"'])[\s|]*(merge)\s+(?:with\s+schema\s+evolution\s+)?into"#;
        Regex::new(&format!(
            r"{opening}(?:\s*\z|\s+\S+(?:\s+as)?(?:\s+\S+)?\s+using\b|\s+identifier\b|\s+\S+\s+as\s+\w+\s*\z)"
        ))
        .ok()
    });
    let found = START.iter().flat_map(|pattern| pattern.captures_iter(text.as_str()));
    found.filter_map(|found| Some(text.host(found.get(1)?.start())))
}
