//! One of tox's environments, as a shell script that installs and runs what it does.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::Call;
use super::tasks::MAX_WORD_BYTES;
use crate::evidence::runner::diagnosis::pattern;
use crate::evidence::sandbox::shell_line;
use crate::facts::settings::{of_ini, scalar};

const DEFAULTS: &str = "testenv";
const MAX_NAMES: usize = 500;
/// Substitutions nest, and may refer to themselves.
const MAX_NESTING: usize = 5;

static CONDITION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([\w!{}.-]+(?:, ?[\w!{}.-]+)*):(?:\s+(.*))?$"));
static BRACES: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{([^{}]*)\}"));
/// A dependency on a branch or a release candidate.
static UNRELEASED: LazyLock<Regex> = LazyLock::new(|| pattern(r"://|\d(a|b|rc|\.dev)\d"));

/// By section and key. Keys are spelled without `_`, since tox takes both ways.
#[derive(Default)]
struct Settings(BTreeMap<(String, String), String>);

pub fn script(read: &dyn Fn(&str) -> Option<String>, call: &Call, python: Option<&str>) -> Option<String> {
    let settings = Settings::find(read)?;
    let given = call.options(&[], &["-e"]).pop().or_else(|| call.env.get("TOXENV").cloned());
    let named = given.as_deref().and_then(|names| names.rsplit('=').next()?.split(',').next());
    let name = match named.filter(|name| settings.has_commands_for(name)) {
        Some(name) => name.to_owned(),
        None => settings.plainest(python),
    };
    let lines = |key: &str| settings.lines(&name, key);
    let items = |key: &str| lines(key).join(",").split(',').map(|it| it.trim().to_owned()).collect::<Vec<_>>();
    let variables = lines("setenv").into_iter().filter_map(|line| {
        let (name, value) = line.split_once('=')?;
        Some(format!("export {}={}", name.trim(), shell_line(&[value.trim()])))
    });
    let extras = items("extras").into_iter().filter(|it| !it.is_empty()).map(|extra| format!(".[{extra}]"));
    let groups = items("dependencygroups").into_iter().filter(|it| !it.is_empty()).map(|it| format!("--group={it}"));
    let wanted: Vec<String> =
        lines("deps").iter().flat_map(|line| requirement(line)).chain(extras).chain(groups).collect();
    let install = format!("pip install {}", shell_line(&wanted));
    let enter = lines("changedir").into_iter().map(|folder| format!("cd {folder}"));
    let commands = lines("commands").into_iter().map(|line| line.trim_start_matches(['-', '!', ' ']).to_owned());
    Some(variables.chain([install]).chain(enter).chain(commands).collect::<Vec<_>>().join("\n"))
}

/// As words for pip.
fn requirement(line: &str) -> Vec<String> {
    match line.split_at_checked(2) {
        Some((option @ ("-r" | "-c" | "-e"), file)) => vec![option.to_owned(), file.trim().to_owned()],
        _ => vec![line.split(" #").next().unwrap_or(line).trim().to_owned()],
    }
}

impl Settings {
    fn find(read: &dyn Fn(&str) -> Option<String>) -> Option<Self> {
        if let Some(text) = read("tox.ini").filter(|text| text.contains("[testenv")) {
            return Some(Self::of_ini(&text));
        }
        let table = |name: &str| toml::from_str::<Value>(&read(name)?).ok();
        let table = table("tox.toml").or_else(|| table("pyproject.toml")?.pointer_mut("/tool/tox").map(Value::take))?;
        Some(table["legacy_tox_ini"].as_str().map_or_else(|| Self::of_toml(&table), Self::of_indented_ini))
    }

    fn of_indented_ini(text: &str) -> Self {
        let margin = text.lines().find_map(|line| line.split_once('[')).map_or("", |(margin, _)| margin);
        Self::of_ini(
            &text.lines().map(|line| format!("{}\n", line.strip_prefix(margin).unwrap_or(line))).collect::<String>(),
        )
    }

    fn of_ini(text: &str) -> Self {
        let mut settings = Self::default();
        for entry in of_ini(text) {
            for section in expanded(entry.context.trim_start_matches('/')) {
                settings.0.insert((section, entry.key.replace('_', "")), entry.value.replace("\\\n", " "));
            }
        }
        settings
    }

    fn of_toml(table: &Value) -> Self {
        let own = table["env"].as_object().into_iter().flatten().map(|(name, it)| (format!("{DEFAULTS}:{name}"), it));
        let sections =
            [("tox".to_owned(), table), (DEFAULTS.to_owned(), &table["env_run_base"])].into_iter().chain(own);
        let entries = sections.flat_map(|(section, keys)| {
            let keys = keys.as_object().into_iter().flatten();
            keys.map(move |(key, value)| ((section.clone(), key.replace('_', "")), as_lines(value)))
        });
        Self(entries.collect())
    }

    fn get(&self, section: &str, key: &str) -> Option<&String> {
        self.0.get(&(section.to_owned(), key.to_owned()))
    }

    fn has_commands_for(&self, name: &str) -> bool {
        self.get(&format!("{DEFAULTS}:{name}"), "commands").is_some()
    }

    /// Of the environments that run the usual commands: one for this Python, with the fewest dependencies, all
    /// released. Of equals, a known Python gets the last, which has the newest of each.
    fn plainest(&self, python: Option<&str>) -> String {
        let names = expanded(&self.get("tox", "envlist").cloned().unwrap_or_default().replace('\n', ","));
        let spellings = python.map(|it| [format!("py{}", it.replace('.', "")), format!("py{it}"), it.to_owned()]);
        let rank = |(index, name): &(usize, String)| {
            let is_ours = name.split('-').any(|factor| spellings.iter().flatten().any(|it| it == factor));
            let dependencies = self.lines(name, "deps");
            let is_unreleased = dependencies.iter().any(|line| UNRELEASED.is_match(line));
            let runs_tests = self.lines(name, "commands").iter().any(|line| line.contains("test"));
            let order = if is_ours { MAX_NAMES - index } else { *index };
            let is_general = name.starts_with("py") || name.starts_with('3') || !self.has_commands_for(name);
            (!runs_tests, !is_general, !is_ours, is_unreleased, dependencies.len(), order)
        };
        names.into_iter().enumerate().min_by_key(rank).map_or("py".to_owned(), |(_, name)| name)
    }

    /// Those that apply to the environment, filled in.
    fn lines(&self, name: &str, key: &str) -> Vec<String> {
        let text = self.get(&format!("{DEFAULTS}:{name}"), key).or(self.get(DEFAULTS, key));
        let mut lines = applying(name, text.map_or("", String::as_str));
        for _ in 0..MAX_NESTING {
            let fill = |line: &String| {
                BRACES.replace_all(line, |found: &Captures<'_>| self.value(name, &found[1])).into_owned()
            };
            let short = lines.iter().filter(|line| line.len() < MAX_WORD_BYTES).take(MAX_NAMES);
            lines = short.flat_map(|line| fill(line).lines().map(str::to_owned).collect::<Vec<_>>()).collect();
        }
        lines
    }

    fn value(&self, name: &str, reference: &str) -> String {
        if let Some((section, key)) = reference.strip_prefix('[').and_then(|it| it.split_once(']')) {
            return applying(name, self.get(section, &key.replace('_', "")).map_or("", String::as_str)).join("\n");
        }
        let (kind, rest) = reference.split_once(':').unwrap_or((reference, ""));
        match kind.replace('_', "").as_str() {
            "posargs" => rest,
            "env" => rest.split_once(':').map_or("", |(_, default)| default),
            "tty" => "",
            "toxinidir" | "toxroot" => ".",
            "envpython" => "python",
            "/" => "/",
            _ => "$VALUE",
        }
        .to_owned()
    }
}

/// The lines whose conditions, such as `py312-!latest:`, hold for an environment.
fn applying(name: &str, text: &str) -> Vec<String> {
    let has = |factor: &str| name.split('-').any(|own| own == factor);
    let holds = |choice: &String| choice.split('-').all(|it| it.strip_prefix('!').map_or(has(it), |it| !has(it)));
    let applied = |line: &str| match CONDITION.captures(line) {
        Some(found) => Some(found.get(2).filter(|_| expanded(&found[1]).iter().any(holds))?.as_str().to_owned()),
        None => Some(line.to_owned()),
    };
    text.lines().map(str::trim).filter(|line| !line.is_empty()).filter_map(applied).collect()
}

/// `py{311,312}-a, lint` is `py311-a`, `py312-a` and `lint`.
fn expanded(list: &str) -> Vec<String> {
    let (mut names, mut current) = (Vec::new(), vec![String::new()]);
    let mut rest: &str = &list.replace(' ', "");
    while !rest.is_empty() && names.len() < MAX_NAMES {
        let (choices, after) = match rest.strip_prefix('{').and_then(|it| it.split_once('}')) {
            Some((choices, after)) => (choices.split(',').flat_map(range).collect(), after),
            None if rest.starts_with(',') => {
                names.append(&mut std::mem::replace(&mut current, vec![String::new()]));
                (vec![String::new()], &rest[1..])
            }
            None => {
                let end =
                    rest.char_indices().skip(1).find(|(_, it)| matches!(it, '{' | ',')).map_or(rest.len(), |it| it.0);
                (vec![rest[..end].to_owned()], &rest[end..])
            }
        };
        let longer = current.iter().flat_map(|start| choices.iter().map(move |choice| format!("{start}{choice}")));
        (current, rest) = (longer.take(MAX_NAMES).collect(), after);
    }
    names.into_iter().chain(current).filter(|name| !name.is_empty()).take(MAX_NAMES).collect()
}

fn range(choice: &str) -> Vec<String> {
    let ends = choice.split_once('-').and_then(|(low, high)| low.parse::<u16>().ok().zip(high.parse().ok()));
    ends.map_or(vec![choice.to_owned()], |(low, high)| (low..=high).take(MAX_NAMES).map(|it| it.to_string()).collect())
}

/// A value of the TOML form, as the INI form would have it.
fn as_lines(value: &Value) -> String {
    let words = |word: &Value| match word {
        Value::Object(replaced) => replaced.get("default").and_then(Value::as_array).cloned().unwrap_or_default(),
        word => vec![word.clone()],
    };
    let line = |item: &Value| match item {
        Value::Array(command) => shell_line(&command.iter().flat_map(words).map(|it| scalar(&it)).collect::<Vec<_>>()),
        Value::String(text) => text.clone(),
        _ => String::new(),
    };
    match value {
        Value::Array(items) => items.iter().map(line).collect::<Vec<_>>().join("\n"),
        Value::Object(variables) => {
            variables.iter().filter_map(|(name, it)| Some(format!("{name}={}\n", it.as_str()?))).collect()
        }
        _ => scalar(value),
    }
}
