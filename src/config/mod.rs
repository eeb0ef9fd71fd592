//! The policy file, `.patchgate.toml`. It is optional, and never read from the pull request.

pub mod behaviour;
pub mod delta;
pub mod github;
pub mod holdout;
pub mod mutation;
pub mod repository;
pub mod run;
pub mod tamper;

use std::collections::BTreeMap;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{Error, Result};
pub use crate::model::review::HumanLanguage;
use crate::model::{Check, Rule, Severity};

pub const POLICY_FILE: &str = ".patchgate.toml";
const POLICY_VERSION: u32 = 1;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Policy {
    /// The version of this format: 1.
    pub version: Option<u32>,
    /// The language of the pull request comment.
    pub language: HumanLanguage,
    /// Checks to switch off.
    pub skip: Vec<Check>,
    pub paths: PathPolicy,
    /// A severity for each rule that should not have its default.
    pub rules: BTreeMap<String, Level>,
    #[serde(alias = "behavior-changes")]
    pub behaviour_changes: behaviour::BehaviourPolicy,
    pub tamper: tamper::TamperPolicy,
    pub delta: delta::DeltaPolicy,
    pub repository: repository::RepositoryPolicy,
    pub run: run::RunPolicy,
    pub holdout: holdout::HoldoutPolicy,
    pub mutation: mutation::MutationPolicy,
    pub github: github::GithubPolicy,
}

/// Globs that give files a role, ahead of the conventions.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PathPolicy {
    pub tests: Globs,
    pub snapshots: Globs,
    pub production: Globs,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Off,
    Note,
    Warn,
    Block,
}

impl Level {
    pub fn severity(self) -> Option<Severity> {
        match self {
            Self::Off => None,
            Self::Note => Some(Severity::Note),
            Self::Warn => Some(Severity::Warn),
            Self::Block => Some(Severity::Block),
        }
    }
}

/// Path patterns from the repository's root. A pattern that names a folder covers what is in it.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<String>")]
#[schemars(with = "Vec<String>")]
pub struct Globs {
    pub patterns: Vec<String>,
    set: GlobSet,
}

impl TryFrom<Vec<String>> for Globs {
    type Error = globset::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        let mut set = GlobSetBuilder::new();
        for pattern in &patterns {
            let pattern = pattern.trim_start_matches("./").trim_matches('/');
            for glob in [pattern.to_owned(), format!("{pattern}/**")] {
                set.add(GlobBuilder::new(&glob).literal_separator(true).build()?);
            }
        }
        Ok(Self { set: set.build()?, patterns })
    }
}

impl Globs {
    pub fn matches(&self, path: &str) -> bool {
        self.set.is_match(path)
    }
}

impl Policy {
    pub fn parse(text: &str) -> Result<Self> {
        let mut policy: Self = toml::from_str(text).map_err(|error| describe(text, &error))?;
        if let Some(version) = policy.version.filter(|&version| version != POLICY_VERSION) {
            return Err(Error::new(
                format!("{POLICY_FILE} has version {version}, and this patchgate reads version {POLICY_VERSION}"),
                "Upgrade patchgate, or correct `version`.",
            ));
        }
        let line_with = |name: &str| text.lines().position(|line| line.contains(name)).map_or(1, |index| index + 1);
        if let Some(name) = policy.rules.keys().find(|name| Rule::named(name).is_none()) {
            let line = line_with(name);
            let nearest = nearest(name, Rule::names()).unwrap_or_default();
            return Err(Error::new(
                format!("{POLICY_FILE}, line {line}: unknown rule `{name}`"),
                format!("Did you mean `{nearest}`? `patchgate explain` lists the rules."),
            ));
        }
        policy.tamper.assertion_lines = policy.tamper.assertions.keys().map(|name| line_with(name)).collect();
        Ok(policy)
    }

    pub fn level_of(&self, rule: Rule) -> Option<Level> {
        self.rules.get(rule.name()).copied()
    }
}

pub fn nearest<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |other: &str| strsim::jaro_winkler(&word.to_lowercase(), &other.to_lowercase());
    known.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

fn describe(text: &str, error: &toml::de::Error) -> Error {
    let offset = error.span().map_or(0, |span| span.start);
    let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
    let message = error.message().trim_end();
    let mut quoted = message.split('`').skip(1).step_by(2);
    let noun = [("unknown field", "key"), ("unknown variant", "value")]
        .into_iter()
        .find_map(|(prefix, noun)| message.starts_with(prefix).then_some(noun));
    if let (Some(noun), Some(word)) = (noun, quoted.next())
        && let Some(nearest) = nearest(word, quoted)
    {
        return Error::new(
            format!("{POLICY_FILE}, line {line}: unknown {noun} `{word}`"),
            format!("Did you mean `{nearest}`? The policy is read from the base, so correct it there."),
        );
    }
    Error::new(
        format!("{POLICY_FILE}, line {line}: {message}"),
        "The policy is read from the base, so correct it there. docs/configuration.md lists the keys.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_key_names_its_line_and_the_nearest_key() {
        let error = Policy::parse("version = 1\n\n[paths]\ntets = []\n").unwrap_err();
        assert_eq!(error.cause, ".patchgate.toml, line 4: unknown key `tets`");
        assert!(error.remedy.starts_with("Did you mean `tests`?"), "{}", error.remedy);
    }

    #[test]
    fn a_value_in_capitals_is_led_to_its_own_spelling() {
        let error = Policy::parse("[[run.project]]\nrunner = 'BUN'").unwrap_err();
        assert!(error.remedy.starts_with("Did you mean `bun`?"), "{}", error.remedy);
    }

    #[test]
    fn a_newer_format_is_refused() {
        assert!(Policy::parse("version = 2").unwrap_err().cause.contains("version 2"));
    }

    #[test]
    fn a_glob_that_names_a_folder_covers_its_files() {
        let tests = Policy::parse("[paths]\ntests = ['qa/', '*.check']").unwrap().paths.tests;
        assert!(tests.matches("qa/deep/a.py") && tests.matches("a.check"));
        assert!(!tests.matches("src/qa/a.py") && !tests.matches("src/a.check"));
    }
}
