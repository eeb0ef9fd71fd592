//! The files to compare: those that changed, and the dbt models whose macros or settings did.

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use super::repository::{Interest, Repository, Source, dispatched_name};
use crate::change::path::{extension, file_name, stem};
use crate::change::{ChangedFile, Role, Side};
use crate::checks::Context;
use crate::delta::dbt::{Dbt, PROJECT_FILE, described_models, document, macro_names};
use crate::delta::{is_host, may_matter};

pub struct Subject<'c> {
    pub old_path: &'c str,
    pub new_path: &'c str,
    pub old_text: &'c str,
    pub new_text: &'c str,
    pub is_test: bool,
    /// The changed file that alters it, if it has not changed itself.
    pub cause: Option<&'c str>,
}

/// Tests come last.
pub fn gather<'c>(
    context: &Context<'c>,
    repository: &'c Repository<'_>,
    (base, head): (&Dbt<'_>, &Dbt<'_>),
) -> Vec<Subject<'c>> {
    let mut subjects: Vec<Subject<'c>> = changed_files(context).filter(|file| matters(file)).map(Subject::of).collect();
    let mut seen: HashSet<&str> = context.change.files.iter().map(|file| file.path.as_str()).collect();
    let is_dbt_file = |file: &&ChangedFile| {
        matches!(extension(&file.path), "sql" | "yml" | "yaml") && head.root(&file.path).is_some()
    };
    for file in changed_files(context).filter(is_dbt_file) {
        let models = match extension(&file.path) {
            "sql" => callers(file, repository),
            _ => reconfigured(file, repository, base, head),
        };
        for Source { path, text, .. } in
            models.into_iter().filter(|it| head.model(&it.path).is_some() && seen.insert(&it.path))
        {
            let text: &'c Rc<str> = text;
            subjects.push(Subject {
                old_path: path,
                new_path: path,
                old_text: text,
                new_text: text,
                is_test: false,
                cause: Some(&file.path),
            });
        }
    }
    subjects.sort_by_key(|subject| subject.is_test);
    subjects
}

pub fn changed_files<'c>(context: &Context<'c>) -> impl Iterator<Item = &'c ChangedFile> + use<'c> {
    let left_out = &context.policy.delta.other_paths;
    context.change.files.iter().filter(move |file| file.role != Role::Snapshot && !left_out.matches(&file.path))
}

pub fn matters(file: &ChangedFile) -> bool {
    let is_unreadable = is_host(&file.path) && file.new.obstacle().is_some();
    is_unreadable || may_matter(&file.path, file.new_text()) || may_matter(old_path(file), file.old_text())
}

fn old_path(file: &ChangedFile) -> &str {
    file.path_on(Side::Old).unwrap_or(&file.path)
}

impl<'c> Subject<'c> {
    fn of(file: &'c ChangedFile) -> Self {
        let (old_text, new_text) = (file.old_text(), file.new_text());
        Self {
            old_path: old_path(file),
            new_path: &file.path,
            old_text,
            new_text,
            is_test: file.role == Role::Test,
            cause: None,
        }
    }
}

/// The files that call a macro of this one, directly or not.
fn callers<'r>(file: &ChangedFile, repository: &'r Repository<'_>) -> Vec<&'r Source> {
    let names = macro_names(file.old_text()).chain(macro_names(file.new_text()));
    let names: BTreeSet<String> = names.map(|name| dispatched_name(name).to_owned()).collect();
    if names.is_empty() {
        Vec::new()
    } else {
        repository.mentioning(&names, Interest::Readers, |source| extension(&source.path) == "sql")
    }
}

/// The models whose settings or contract this YAML file changes.
fn reconfigured<'r>(
    file: &ChangedFile,
    repository: &'r Repository<'_>,
    base: &Dbt<'_>,
    head: &Dbt<'_>,
) -> Vec<&'r Source> {
    let (old, new) = (document(file.old_text()), document(file.new_text()));
    let is_project = file_name(&file.path) == PROJECT_FILE;
    let (before, after) = (described_models(&old), described_models(&new));
    let edited = before.iter().chain(&after).filter(|model| before.contains(model) != after.contains(model));
    let names: HashSet<&str> = edited.filter_map(|model| model["name"].as_str()).collect();
    let has_new_defaults =
        is_project && !old.is_null() && ["models", "snapshots"].iter().any(|key| old[key] != new[key]);
    if names.is_empty() && !has_new_defaults {
        return Vec::new();
    }
    let settings = |dbt: &Dbt<'_>, path: &str| dbt.model(path).map(|model| model.settings());
    let candidates =
        repository.sources().iter().filter(|source| has_new_defaults || names.contains(stem(&source.path)));
    candidates.filter(|source| settings(base, &source.path) != settings(head, &source.path)).collect()
}
