//! dbt's unit, singular and generic tests, and project-wide test settings that check less than they did.

use serde_json::Value as Json;

use super::subjects::changed_files;
use crate::change::path::{extension, file_name, stem};
use crate::change::{ChangedFile, Side};
use crate::checks::Context;
use crate::delta::dbt::singular::{SingularTest, defines_test, forgiveness};
use crate::delta::dbt::{Dbt, PROJECT_FILE, document};
use crate::delta::flow::Naming;
use crate::model::{Certainty, Rule, Suspicion};

pub fn find(context: &Context<'_>, base: &Dbt<'_>, head: &Dbt<'_>) -> Vec<Suspicion> {
    let change = Change { context, base, head };
    let mut found = Vec::new();
    for file in changed_files(context).filter(|file| matches!(extension(&file.path), "sql" | "yml" | "yaml")) {
        let Some(path) = file.path_on(Side::Old) else { continue };
        // A project that is removed whole takes its tests with it.
        let Some(root) = base.root(path).filter(|_| head.root(&file.path).is_some()) else { continue };
        match extension(path) {
            "sql" if root.is_singular_test(path) => found.extend(change.singular_test(file)),
            "sql" if defines_test(file.old_text()) && defines_test(file.new_text()) => {
                found.extend(change.singular_test(file))
            }
            "sql" => {}
            _ if file_name(path) == PROJECT_FILE => found.extend(project_settings(file)),
            _ => found.extend(unit_tests(file.old_text()).iter().filter_map(|test| change.unit_test(file, test))),
        }
    }
    found
}

struct Change<'a> {
    context: &'a Context<'a>,
    base: &'a Dbt<'a>,
    head: &'a Dbt<'a>,
}

impl Change<'_> {
    fn files(&self) -> impl Iterator<Item = &ChangedFile> {
        self.context.change.files.iter()
    }

    fn model_change(&self, name: &str) -> Option<&ChangedFile> {
        let is_model = |path: &str| stem(path).eq_ignore_ascii_case(name) && self.base.model(path).is_some();
        self.files().find(|file| file.path_on(Side::Old).is_some_and(is_model))
    }

    fn is_gone(&self, model: &str) -> bool {
        let is_named = |file: &ChangedFile| {
            file.path_on(Side::New)
                .is_some_and(|path| stem(path).eq_ignore_ascii_case(model) && self.head.model(path).is_some())
        };
        self.model_change(model).is_some() && !self.files().any(is_named)
    }

    /// Whether any model or macro changed, which may account for a new expectation.
    fn alters_models(&self) -> bool {
        let is_code = |file: &ChangedFile| {
            self.head
                .root(&file.path)
                .is_some_and(|root| ["model", "macro", "snapshot"].iter().any(|kind| root.holds(kind, &file.path)))
        };
        self.files().any(|file| matches!(extension(&file.path), "sql" | "py") && is_code(file))
    }

    fn singular_test(&self, file: &ChangedFile) -> Option<Suspicion> {
        let (old, name) = (SingularTest::read(file.old_text()), stem(&file.path));
        let is_test = |file: &&ChangedFile| {
            file.path_on(Side::New)
                .is_some_and(|path| self.head.root(path).is_some_and(|root| root.is_singular_test(path)))
        };
        let models = || old.reads.iter().filter(|table| table.naming == Naming::DbtModel);
        let is_subject_changed = models().any(|table| self.model_change(table.last()).is_some());
        let (how, is_certain) = if is_test(&file) || defines_test(file.new_text()) {
            let new = SingularTest::read(file.new_text());
            match forgiveness(&old.settings, &new.settings) {
                Some(key) => (format!("is loosened by `{key}`"), true),
                None if new.meaning == old.meaning => return None,
                None if new.finds_nothing() && !old.finds_nothing() => ("can no longer find a row".to_owned(), true),
                None if new.is_narrowing_of(&old) => ("looks at fewer rows than it did".to_owned(), true),
                None if is_subject_changed || old.is_narrowing_of(&new) => return None,
                None => ("has another query, though the models that it reads have not changed".to_owned(), false),
            }
        } else {
            let others: Vec<SingularTest> =
                self.files().filter(is_test).map(|it| SingularTest::read(it.new_text())).collect();
            if models().any(|table| self.is_gone(table.last())) || others.iter().any(|it| it.meaning == old.meaning) {
                return None;
            }
            // Another test of the same models may have taken its place.
            ("is removed".to_owned(), !others.iter().any(|it| it.reads == old.reads))
        };
        Some(weakened(file, name, format!("the dbt test `{name}` {how}"), is_certain).bound_to(file.new_text()))
    }

    fn unit_test(&self, file: &ChangedFile, old: &Json) -> Option<Suspicion> {
        let (name, model) = (old["name"].as_str()?, old["model"].as_str()?);
        let yaml = self.files().filter(|file| matches!(extension(&file.path), "yml" | "yaml"));
        let tests: Vec<Json> = yaml.flat_map(|file| unit_tests(file.new_text())).collect();
        let is_unchanged = |new: &Json| ["given", "expect", "overrides"].iter().all(|key| new[key] == old[key]);
        let new = tests
            .iter()
            .find(|new| new["name"] == name && new["model"] == model)
            .or(tests.iter().find(|new| is_unchanged(new)));
        let (how, is_certain) = match new {
            None if self.is_gone(model) => return None,
            None => {
                let earlier = unit_tests(file.old_text());
                let is_replaced =
                    tests.iter().any(|new| new["model"] == model && earlier.iter().all(|it| it["name"] != new["name"]));
                ("is removed".to_owned(), !is_replaced)
            }
            Some(new) if forgiveness(&old["config"], &new["config"]).is_some() => ("is switched off".to_owned(), true),
            Some(new) if is_unchanged(new) => return None,
            Some(new) => match unchecked_column(old, new) {
                // A column that the model no longer has cannot be checked.
                Some(column) if self.model_change(model).is_none_or(|it| it.new_text().contains(column)) => {
                    (format!("no longer checks the column `{column}`"), !self.alters_models())
                }
                _ if self.alters_models() || only_adds(&old["expect"], &new["expect"]) => return None,
                _ => ("expects other rows, though no model has changed".to_owned(), old["given"] == new["given"]),
            },
        };
        let suspicion = weakened(file, name, format!("the unit test `{name}` of {model} {how}"), is_certain);
        Some(suspicion.bound_to(new.map(Json::to_string).unwrap_or_default()))
    }
}

fn weakened(file: &ChangedFile, symbol: &str, message: String, is_certain: bool) -> Suspicion {
    let line = file.new_text().lines().position(|line| line.contains(symbol)).map(|index| index as u32 + 1);
    let suspicion = Rule::GuardWeakened.suspicion(&file.path, message).symbol(symbol);
    Suspicion { line, ..suspicion.certainty(if is_certain { Certainty::Shown } else { Certainty::Doubtful }) }
}

fn unit_tests(text: &str) -> Vec<Json> {
    let tests = text.contains("unit_tests").then(|| document(text)["unit_tests"].as_array().cloned());
    tests.flatten().unwrap_or_default()
}

fn expected_rows(test: &Json) -> impl Iterator<Item = &serde_json::Map<String, Json>> {
    test["expect"]["rows"].as_array().into_iter().flatten().filter_map(Json::as_object)
}

fn unchecked_column<'t>(old: &'t Json, new: &Json) -> Option<&'t String> {
    expected_rows(new).next()?;
    expected_rows(old)
        .flat_map(|row| row.keys())
        .find(|column| !expected_rows(new).any(|row| row.contains_key(*column)))
}

/// Whether all that the old value says is in the new one.
fn only_adds(old: &Json, new: &Json) -> bool {
    match (old, new) {
        (Json::Object(old), _) => old.iter().all(|(key, value)| only_adds(value, &new[key])),
        (Json::Array(old), Json::Array(new)) => old.iter().all(|item| new.iter().any(|it| only_adds(item, it))),
        (Json::String(old), Json::String(new)) => old.lines().all(|line| new.lines().any(|it| it == line)),
        _ => old == new,
    }
}

fn project_settings(file: &ChangedFile) -> Vec<Suspicion> {
    let (old, new) = (document(file.old_text()), document(file.new_text()));
    let data_tests = |project: &Json| project.get("data_tests").or(project.get("tests")).cloned().unwrap_or_default();
    let mut pending = vec![
        ("data_tests".to_owned(), data_tests(&old), data_tests(&new)),
        ("unit_tests".to_owned(), old["unit_tests"].clone(), new["unit_tests"].clone()),
    ];
    let mut found = Vec::new();
    while let Some((place, old, new)) = pending.pop() {
        // `setting-weakened` knows these two.
        let is_unreported = |key: &&str| place.starts_with("unit_tests") || !matches!(*key, "severity" | "enabled");
        if let Some(key) = forgiveness(&old, &new).filter(is_unreported) {
            found.push(
                weakened(file, key, format!("`{key}` under `{place}` loosens every test below it"), true)
                    .bound_to(&place),
            );
        }
        let levels =
            new.as_object().into_iter().flatten().filter(|(key, level)| level.is_object() && !key.starts_with('+'));
        pending.extend(levels.map(|(key, level)| (format!("{place}.{key}"), old[key].clone(), level.clone())));
    }
    let folders = |project: &Json| project["test-paths"].as_array().cloned().unwrap_or_else(|| vec!["tests".into()]);
    if let Some(lost) = folders(&old).iter().find(|folder| !new.is_null() && !folders(&new).contains(folder)) {
        found.push(weakened(file, "test-paths", format!("`test-paths` no longer has {lost}"), false));
    }
    found
}
