//! Settings that run less or forgive more: in their own files, on a test, or in a support file.

use super::setting_effects::Judge;
use crate::change::path::{extension, file_name, folder, is_within, join, stem};
use crate::change::{ChangedFile, FileStatus, Role, Side};
use crate::checks::Context;
use crate::compare::{Pair, Version};
use crate::facts::settings::{self, Effect, Setting};
use crate::facts::syntax::Kind;
use crate::model::{Rule, Suspicion};
use std::collections::BTreeMap;

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let mut found = Vec::new();
    let judge = Judge::new(context);
    let holds_settings = |file: &&ChangedFile| {
        file.role == Role::Config || file_name(&file.path) == "conftest.py" || extension(&file.path) == "sh"
    };
    let mut groups: BTreeMap<&str, Vec<&ChangedFile>> = BTreeMap::new();
    for file in context.change.files.iter().filter(holds_settings) {
        let place = if file.path.starts_with('.') { "" } else { folder(&file.path) };
        groups.entry(place).or_default().push(file);
    }
    for (place, files) in groups {
        found.extend(in_files(context, &judge, place, &files));
    }
    let in_tests = context.comparison.pairs().iter().filter_map(|pair| in_test(context, &judge, pair));
    found.extend(super::merged(in_tests.collect()));
    found.extend(context.change.files.iter().filter_map(|file| in_support_file(context, &judge, file)));
    found
}

fn in_files(context: &Context<'_>, judge: &Judge<'_>, place: &str, files: &[&ChangedFile]) -> Vec<Suspicion> {
    let read = |file: &ChangedFile, side| {
        let Some(path) = file.path_on(side) else { return Vec::new() };
        let (code, text) = (
            context.comparison.sources.side_of(file, side),
            if side == Side::Old { file.old_text() } else { file.new_text() },
        );
        settings::of_file(path, text, code.as_ref().map(|it| &it.root)).unwrap_or_default()
    };
    let (old, new): (Vec<_>, Vec<_>) = files.iter().map(|file| (read(file, Side::Old), read(file, Side::New))).unzip();
    // A second configuration, for another kind of test, takes nothing from the first.
    let is_additional = |file: &ChangedFile| {
        file.status() == FileStatus::Added
            && file.path.contains(".config.")
            && file_name(&file.path).matches('.').count() > 2
    };
    let all_new: Vec<Setting> =
        files.iter().zip(&new).filter(|it| !is_additional(it.0)).flat_map(|it| it.1.clone()).collect();
    let has_tests = || judge.files(Role::Test, place).next().is_some();
    let mut suspicions = Vec::new();
    for (setting, how) in judge
        .weakenings(&old.concat(), &all_new, place)
        .into_iter()
        .filter(|_| has_tests() || files.iter().any(|it| it.status() == FileStatus::Modified))
    {
        let holder = |all: &[Vec<Setting>]| all.iter().position(|it| it.contains(setting)).map(|at| files[at]);
        let Some(file) = holder(&new).or(holder(&old)) else { continue };
        // A project's first file for a tool describes that tool's share of the work.
        let shares_the_work = || {
            context.change.tree(Side::Old).list(place).iter().any(|it| {
                it.path.contains(".config.")
                    && ["jest", "vitest", "playwright"].iter().any(|tool| it.path.contains(tool))
            })
        };
        if file.status() == FileStatus::Added
            && file.path.contains(".config.")
            && (setting.effect == Effect::Omits || shares_the_work())
        {
            continue;
        }
        if is_hoisted(context, place, setting) {
            continue;
        }
        if setting.key != "autotests" || !lists_every_test(context, file) {
            suspicions.push(located(Rule::SettingWeakened.suspicion(&file.path, how), file, setting));
        }
    }
    suspicions
}

/// A setting that checks more has left this folder's files, and a changed file above them now has it.
fn is_hoisted(context: &Context<'_>, place: &str, lost: &Setting) -> bool {
    let is_above = |file: &&ChangedFile| folder(&file.path) != place && is_within(place, folder(&file.path));
    let holds_it = |file: &ChangedFile| {
        let code = context.comparison.sources.side_of(file, Side::New);
        let all = settings::of_file(&file.path, file.new_text(), code.as_ref().map(|it| &it.root));
        // What cannot be read may hold it, and has a warning of its own.
        let is_unread = settings::syntax_error(&file.path, file.new_text()).is_some()
            || code.is_some_and(|it| !it.unread.is_empty());
        is_unread
            || all
                .into_iter()
                .flatten()
                .any(|it| (it.effect, &it.name, &it.value) == (lost.effect, &lost.name, &lost.value))
    };
    let mut parents = context.change.files.iter().filter(|it| it.role == Role::Config).filter(is_above);
    matches!(lost.effect, Effect::Demands | Effect::Floor) && parents.any(holds_it)
}

/// A Cargo manifest has a `[[test]]` for each file that Cargo would find by itself.
fn lists_every_test(context: &Context<'_>, manifest: &ChangedFile) -> bool {
    let table: toml::Table = toml::from_str(manifest.new_text()).unwrap_or_default();
    let targets = table.get("test").and_then(toml::Value::as_array).into_iter().flatten();
    let words = targets.filter_map(|it| it.get("path").or(it.get("name"))?.as_str());
    let listed: Vec<&str> = words.map(|it| stem(it.trim_end_matches("/main.rs"))).collect();
    let tree = context.change.tree(Side::New);
    let is_target = |path: &&str| extension(path) == "rs" || tree.has(&join(path, "main.rs"));
    let found = tree.list(&join(folder(&manifest.path), "tests"));
    found.iter().map(|entry| entry.path.as_str()).filter(is_target).all(|path| listed.contains(&stem(path)))
}

/// Points at the changed lines that name a setting.
pub(super) fn located(mut suspicion: Suspicion, file: &ChangedFile, setting: &Setting) -> Suspicion {
    let old_lines: Vec<&str> = file.old_text().lines().collect();
    let removed = file
        .hunks()
        .iter()
        .flat_map(|hunk| hunk.old.clone())
        .filter_map(|number| Some((number, *old_lines.get(number as usize - 1)?)));
    let find = |lines: Vec<(u32, &str)>| {
        let score = |line: &str| {
            usize::from(line.contains(&setting.key))
                + usize::from(!setting.value.is_empty() && line.contains(&setting.value))
        };
        lines
            .into_iter()
            .rev()
            .filter(|it| score(it.1) > 0)
            .max_by_key(|it| score(it.1))
            .map(|(number, line)| (number, line.trim().chars().take(300).collect()))
    };
    suspicion.before = find(removed.collect()).map(|it| it.1);
    (suspicion.line, suspicion.after) = find(file.added_lines()).unzip();
    suspicion.symbol(&setting.name).bound_to(&setting.value)
}

fn knobs(version: &Version) -> Vec<Setting> {
    let test = &version.test;
    let inner = test.scopes.iter().flat_map(|scope| &scope.children).filter(|it| *it.text == *"inner attribute");
    [
        settings::of_code(
            test.marks.iter().filter(|it| it.kind != Kind::For && !it.is_call_to("parametrize")).chain(inner),
            true,
        ),
        settings::of_code(test.before.iter().chain([&test.function]), false),
    ]
    .concat()
}

fn in_test(context: &Context<'_>, judge: &Judge<'_>, pair: &Pair) -> Option<Suspicion> {
    let (old, new) = (pair.old.as_ref()?, pair.new.as_ref()?);
    let (before, after) = (knobs(old), knobs(new));
    let (setting, how) = judge.weakenings(&before, &after, "").into_iter().find(|it| after.contains(it.0))?;
    let file = context.change.file(Side::New, &new.file.path)?;
    Some(super::assertions::about(
        located(Rule::SettingWeakened.suspicion(&file.path, format!("`{}`: {how}", old.test.name)), file, setting),
        pair,
    ))
}

fn in_support_file(context: &Context<'_>, judge: &Judge<'_>, file: &ChangedFile) -> Option<Suspicion> {
    let read = |side| {
        context
            .comparison
            .sources
            .side_of(file, side)
            .filter(|it| it.tests.is_empty())
            .map(|it| settings::of_code([&it.root].into_iter(), false))
    };
    let after = (file.role == Role::Test).then(|| read(Side::New)).flatten()?;
    let before = read(Side::Old).unwrap_or_default();
    let (setting, how) = judge.weakenings(&before, &after, "").into_iter().find(|it| after.contains(it.0))?;
    Some(located(Rule::SettingWeakened.suspicion(&file.path, how), file, setting))
}
