//! The commands behind a target of a Makefile or a recipe of a justfile. The two are alike as far as they are read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::call::assignment;
use super::tasks::MAX_WORD_BYTES;
use crate::evidence::runner::diagnosis::pattern;
use crate::evidence::sandbox::shell_line;

const MAX_TARGETS: usize = 100;

static SETTING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(export\s+)?([\w-]+)\s*[:?+]*=\s*(.*)$"));
static TARGET: LazyLock<Regex> = LazyLock::new(|| pattern(r"^@?([\w./-]+)([^:]*):([^#]*)"));
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$[({](\w+)[)}]|\{\{\s*([\w-]+)\s*\}\}"));

#[derive(Default)]
struct Target {
    needs: Vec<String>,
    lines: Vec<String>,
}

#[derive(Default)]
struct Tasks {
    settings: BTreeMap<String, String>,
    /// Shell commands that set the exported ones.
    exports: String,
    targets: BTreeMap<String, Target>,
    first: Option<String>,
}

/// One script for each line, since each has a shell of its own. `None` if the file has no such target.
pub fn scripts(text: &str, arguments: &[String]) -> Option<Vec<String>> {
    let given = arguments.iter().filter_map(|word| assignment(word)).chain([("MAKE", "make")]);
    let tasks = Tasks::read(text, given.map(|(name, value)| (name.to_owned(), value.to_owned())).collect());
    let named: Vec<&String> = arguments.iter().filter(|word| tasks.targets.contains_key(*word)).collect();
    let names_none = arguments.iter().all(|word| word.starts_with('-') || assignment(word).is_some());
    let wanted = if names_none { vec![tasks.first.as_ref()?] } else { named };
    let (mut scripts, mut seen) = (Vec::new(), BTreeSet::new());
    wanted.iter().for_each(|name| tasks.collect(name, &mut seen, &mut scripts));
    (!wanted.is_empty()).then_some(scripts)
}

impl Tasks {
    fn read(text: &str, given: BTreeMap<String, String>) -> Self {
        let (mut tasks, mut current) = (Self { settings: given, ..Self::default() }, None::<String>);
        for line in text.replace("\r\n", "\n").replace("\\\n", " ").lines() {
            if line.starts_with([' ', '\t']) {
                let command = line.trim().trim_start_matches(['@', '-', '+']).to_owned();
                current
                    .iter()
                    .for_each(|name| tasks.targets.entry(name.clone()).or_default().lines.push(command.clone()));
            } else if let Some(found) = SETTING.captures(line) {
                let value = tasks.filled(found[3].trim().trim_matches(['"', '\'']));
                let value = tasks.settings.entry(found[2].to_owned()).or_insert(value);
                if found.get(1).is_some() {
                    tasks.exports += &format!("export {}={}\n", &found[2], shell_line(&[value]));
                }
            } else if let Some(found) = TARGET.captures(line).filter(|found| !found[1].starts_with('.')) {
                let needs = found[3].split_whitespace().map(str::to_owned);
                tasks.targets.entry(found[1].to_owned()).or_default().needs.extend(needs);
                tasks.first.get_or_insert_with(|| found[1].to_owned());
                current = Some(found[1].to_owned());
            }
        }
        tasks
    }

    fn collect<'t>(&'t self, name: &'t str, seen: &mut BTreeSet<&'t str>, scripts: &mut Vec<String>) {
        let Some(target) = self.targets.get(name).filter(|_| seen.len() < MAX_TARGETS && seen.insert(name)) else {
            return;
        };
        target.needs.iter().for_each(|need| self.collect(need, seen, scripts));
        let script = |line: &String| format!("{}{}", self.exports, self.filled(line).replace("$$", "$"));
        scripts.extend(target.lines.iter().map(script));
    }

    /// A setting that is not there is empty, as it is for make.
    fn filled(&self, text: &str) -> String {
        let value = |found: &Captures<'_>| {
            let name = found.get(1).or(found.get(2)).map_or("", |it| it.as_str());
            self.settings.get(name).filter(|value| value.len() < MAX_WORD_BYTES).cloned().unwrap_or_default()
        };
        REFERENCE.replace_all(text, value).into_owned()
    }
}
