//! Data tests of dbt that are removed or loosened.

use super::settings::located;
use crate::change::path::{extension, stem};
use crate::change::{FileStatus, Side};
use crate::checks::Context;
use crate::facts::settings::{Effect, Setting, dbt};
use crate::model::{Rule, Suspicion};

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let mut found = Vec::new();
    let files = || {
        context.change.files.iter().filter(|file| {
            matches!(extension(&file.path), "yml" | "yaml") && file.old_text().contains("columns:")
                || file.new_text().contains("data_tests:")
        })
    };
    if files().next().is_none() {
        return found;
    }
    let after: Vec<dbt::DataTest> = context
        .change
        .files
        .iter()
        .filter(|it| it.path.ends_with("ml"))
        .flat_map(|file| dbt::data_tests(file.new_text()))
        .collect();
    let model_change = |model: &str| {
        context.change.files.iter().find(|it| {
            it.path_on(Side::Old).is_some_and(|path| stem(path) == model && matches!(extension(path), "sql" | "py"))
        })
    };
    for (file, old) in
        files().flat_map(|file| dbt::data_tests(file.old_text()).into_iter().map(move |test| (file, test)))
    {
        let model = model_change(&old.model);
        let is_gone = model.is_some_and(|it| {
            it.status() != FileStatus::Modified || !old.column.is_empty() && !it.new_text().contains(&old.column)
        });
        let mut same = after
            .iter()
            .filter(|it| (&it.model, &it.column, &it.name) == (&old.model, &old.column, &old.name))
            .map(|it| it.loosened_from(&old))
            .peekable();
        let (key, how) = match same.peek().cloned() {
            _ if is_gone || same.any(|it| it.is_none()) => continue,
            Some(Some(key)) if key == "values" && model.is_some() => continue,
            Some(key) => (key.clone().unwrap_or_default(), format!("is loosened by `{}`", key.unwrap_or_default())),
            None => (old.name.clone(), "is removed".to_owned()),
        };
        let name = [old.model.as_str(), &old.column].join(".").trim_end_matches('.').to_owned();
        let suspicion =
            Rule::SettingWeakened.suspicion(&file.path, format!("the dbt test `{}` on `{name}` {how}", old.name));
        found.push(located(suspicion, file, &Setting { effect: Effect::Demands, name, value: String::new(), key }));
    }
    found
}
