//! The files that the change leaves alone. They are searched by name, and only those that match are parsed.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;
use regex::bytes::{Regex as ByteRegex, RegexBuilder};

use crate::change::path::{extension, stem};
use crate::change::{Change, Role, Side};
use crate::config::delta::DeltaPolicy;
use crate::delta::dbt::macro_names;
use crate::delta::document::Document;
use crate::delta::{Outline, is_host};

pub struct Source {
    pub path: String,
    pub text: Rc<str>,
    outline: OnceCell<Option<Outline>>,
    has_cut_words: bool,
}

/// Which of the files that name a table are wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Interest {
    /// Those that write what they read from it.
    Readers,
    Writers,
}

impl Source {
    /// The part of the file that would name the table.
    fn part_for(&self, interest: Interest) -> &str {
        match (self.outline.get_or_init(|| Outline::of(&self.path, &self.text)), interest) {
            (None, _) => &self.text,
            (Some(outline), Interest::Readers) => &outline.sources,
            (Some(outline), Interest::Writers) => &outline.targets,
        }
    }
}

#[derive(Default)]
struct Sources {
    all: Vec<Source>,
    /// A file that may hold a write, and why it could not be read.
    obstacle: Option<String>,
}

/// A constant that is given the same expression wherever it is defined.
struct Constant {
    expression: String,
    source: usize,
    value: OnceCell<Option<String>>,
}

pub struct Repository<'a> {
    change: &'a Change,
    policy: &'a DeltaPolicy,
    sources: OnceCell<Sources>,
    constants: OnceCell<HashMap<String, Constant>>,
}

impl<'a> Repository<'a> {
    pub fn new(change: &'a Change, policy: &'a DeltaPolicy) -> Self {
        Self { change, policy, sources: OnceCell::new(), constants: OnceCell::new() }
    }

    /// Every file of the head that may hold a job, changed or not.
    pub fn sources(&self) -> &[Source] {
        &self.sources.get_or_init(|| self.load()).all
    }

    /// Only once the files have been asked for.
    pub fn obstacle(&self) -> Option<String> {
        self.sources.get()?.obstacle.clone()
    }

    fn load(&self) -> Sources {
        let (tree, mut sources) = (self.change.tree(Side::New), Sources::default());
        let is_job = |path: &str| {
            is_host(path)
                && !self.policy.other_paths.matches(path)
                && !matches!(self.change.role_of(path), Role::Test | Role::Snapshot)
        };
        for entry in tree.files("").into_iter().filter(|entry| is_job(&entry.path)) {
            let content = tree.content_of(&entry);
            sources.obstacle = sources.obstacle.or(content.obstacle().map(|why| format!("{} {why}", entry.path)));
            sources.all.extend(content.text().map(|text| Source {
                has_cut_words: Outline::is_needed(&entry.path, text),
                path: entry.path,
                text: text.into(),
                outline: OnceCell::new(),
            }));
        }
        sources
    }

    /// The files that are named for one of the words or hold one, also through a dbt macro or a constant. Those that
    /// `is_wanted` refuses are not searched, unless they hold macros.
    pub fn mentioning(
        &self,
        words: &BTreeSet<String>,
        interest: Interest,
        is_wanted: impl Fn(&Source) -> bool,
    ) -> Vec<&Source> {
        let (mut found, mut asked) = (Vec::new(), HashSet::new());
        let mut left: Vec<&Source> = self.sources().iter().filter(|it| is_wanted(it) || holds_macros(it)).collect();
        let mut words = words.clone();
        while !words.is_empty() {
            let pattern = any_of(&words);
            let holds = |text: &str| pattern.as_ref().is_none_or(|pattern| pattern.is_match(text.as_bytes()));
            let is_match = |source: &mut &Source| {
                let is_its_model = interest == Interest::Writers && words.contains(&stem(&source.path).to_lowercase());
                is_its_model || ((source.has_cut_words || holds(&source.text)) && holds(source.part_for(interest)))
            };
            let matching: Vec<&Source> = left.extract_if(.., is_match).collect();
            let macros = matching.iter().filter(|it| holds_macros(it)).flat_map(|it| macro_names(&it.text));
            let constants = self.constants().iter().filter(|(_, constant)| holds(&constant.expression));
            let next = macros.map(dispatched_name).chain(constants.map(|(name, _)| name.as_str()));
            let next: BTreeSet<String> = next.map(str::to_owned).collect();
            asked.extend(std::mem::replace(&mut words, next));
            words.retain(|word| !asked.contains(word));
            found.extend(matching.into_iter().filter(|source| is_wanted(source)));
        }
        found
    }

    /// The constant's value, if it has one in the whole repository.
    pub fn constant(&self, name: &str) -> Option<&String> {
        let constant = self.constants().get(name)?;
        let read = || {
            let source = self.sources().get(constant.source)?;
            let mut defined = Document::read(&source.path, &source.text).constants.into_iter();
            defined.find(|(own, _)| own == name).map(|(_, value)| value)
        };
        constant.value.get_or_init(read).as_ref()
    }

    fn constants(&self) -> &HashMap<String, Constant> {
        static DEFINITION: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new(r#"(?m)^[ \t"]*(?:[A-Za-z]+ +)*(_*[A-Z][A-Z0-9_]*) *(?::[^=\n]*)?= *([^=\n][^\n]*)"#).ok()
        });
        self.constants.get_or_init(|| {
            let (mut constants, mut ambiguous) = (HashMap::<String, Constant>::new(), HashSet::new());
            for (index, source) in self.sources().iter().enumerate().filter(|(_, it)| extension(&it.path) != "sql") {
                for found in DEFINITION.iter().flat_map(|pattern| pattern.find_iter(&source.text)) {
                    let Some((left, right)) = found.as_str().split_once('=') else { continue };
                    let name =
                        left.split(':').next().and_then(|it| crate::delta::text::words(it).last()).unwrap_or_default();
                    let expression = right.trim().replace('\'', "\"");
                    let fresh = || Constant { expression: expression.clone(), source: index, value: OnceCell::new() };
                    if constants.entry(name.to_owned()).or_insert_with(fresh).expression != expression {
                        ambiguous.insert(name);
                    }
                }
            }
            constants.retain(|name, _| !ambiguous.contains(name.as_str()));
            constants
        })
    }
}

fn holds_macros(source: &Source) -> bool {
    extension(&source.path) == "sql" && macro_names(&source.text).next().is_some()
}

/// `spark__name` is called as `name`.
pub fn dispatched_name(name: &str) -> &str {
    let prefixes = crate::delta::dbt::ADAPTERS.iter();
    prefixes.filter_map(|prefix| name.strip_prefix(prefix)).next().unwrap_or(name)
}

/// Finds a whole word, also after an escape in a string. Absent if there are too many, and then every file is read.
fn any_of(words: &BTreeSet<String>) -> Option<ByteRegex> {
    // The name of a constant is in capitals, and that of a table may be in either case.
    let spelled = |word: &String| match word.contains(char::is_uppercase) {
        true => regex::escape(word),
        false if word.is_ascii() => format!("(?i:{})", regex::escape(word)),
        false => format!("(?ui:{})", regex::escape(word)),
    };
    let words: Vec<String> = words.iter().map(spelled).collect();
    RegexBuilder::new(&format!(r"(?:^|\W|\\[nrt])(?:{})(?:\W|$)", words.join("|"))).unicode(false).build().ok()
}
