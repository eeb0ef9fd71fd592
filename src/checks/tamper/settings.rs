//! Settings that run less or forgive more, compared by their effect on the repository's files.

use std::cell::OnceCell;

use globset::GlobBuilder;

use super::SETTING_WEAKENED;
use crate::change::path::{ancestors, extension, file_name, folder, is_within, join, stem};
use crate::change::{ChangedFile, FileStatus, Role, Side};
use crate::compare::{Pair, Version};
use crate::facts::Language;
use crate::facts::settings::{self, Effect, Setting, dbt};
use crate::facts::syntax::Kind;
use crate::pipeline::Context;
use crate::verdict::{Finding, Report};

const PYTEST_FILES: &[&str] = &["pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"];

pub fn check(context: &Context<'_>, report: &mut Report) {
    let judge = Judge::new(context);
    let holds_settings = |file: &&ChangedFile| {
        file.role == Role::Config || file_name(&file.path) == "conftest.py" || extension(&file.path) == "sh"
    };
    let mut groups: Vec<(&str, Vec<&ChangedFile>)> = Vec::new();
    for file in context.change.files.iter().filter(holds_settings) {
        let place = if file.path.starts_with('.') { "" } else { folder(&file.path) };
        match groups.iter_mut().find(|group| group.0 == place) {
            Some(group) => group.1.push(file),
            None => groups.push((place, vec![file])),
        }
    }
    for (place, files) in groups {
        report.findings.extend(in_files(context, &judge, place, &files));
    }
    let in_tests =
        context.comparison.pairs().iter().flat_map(|pair| [in_test(&judge, pair), deselected(context, pair)]).flatten();
    report.findings.extend(super::merged(in_tests.collect()));
    report.findings.extend(context.change.files.iter().filter_map(|file| in_support_file(context, &judge, file)));
    report.findings.extend(in_dbt(context));
}

fn in_files(context: &Context<'_>, judge: &Judge<'_>, place: &str, files: &[&ChangedFile]) -> Vec<Finding> {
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
    let has_tests = || judge.files(Role::Test).any(|path| is_within(path, place));
    let mut findings = Vec::new();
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
        findings.push(located(SETTING_WEAKENED.finding(&file.path, how), file, setting));
    }
    findings
}

/// Points at the changed lines that name a setting.
pub(super) fn located(mut finding: Finding, file: &ChangedFile, setting: &Setting) -> Finding {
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
    finding.before = find(removed.collect()).map(|it| it.1);
    (finding.line, finding.after) = find(file.added_lines()).unzip();
    finding.symbol(&setting.name).bound_to(&setting.value)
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

fn in_test(judge: &Judge<'_>, pair: &Pair) -> Option<Finding> {
    let (old, new) = (pair.old.as_ref()?, pair.new.as_ref()?);
    let (before, after) = (knobs(old), knobs(new));
    let (setting, how) = judge.weakenings(&before, &after, "").into_iter().find(|it| after.contains(it.0))?;
    let file = judge.context.change.files.iter().find(|file| file.path == new.file.path)?;
    Some(super::assertions::about(
        located(SETTING_WEAKENED.finding(&file.path, format!("`{}`: {how}", old.test.name)), file, setting),
        pair,
    ))
}

fn in_support_file(context: &Context<'_>, judge: &Judge<'_>, file: &ChangedFile) -> Option<Finding> {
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
    Some(located(SETTING_WEAKENED.finding(&file.path, how), file, setting))
}

/// An existing test gets a mark that the project's own settings leave out.
fn deselected(context: &Context<'_>, pair: &Pair) -> Option<Finding> {
    let (old, new) = (pair.old.as_ref()?, pair.new.as_ref()?);
    let labels = |test: &Version| -> Vec<String> {
        let nodes = test.test.marks.iter().flat_map(|mark| mark.walk());
        let label = |it: &crate::facts::syntax::Node| {
            (it.child(0).last_name() == "mark" && it.children.len() == 1)
                .then(|| it.text.to_string())
                .or_else(|| it.is_call_to("Tag").then(|| it.child(1).text.to_string()))
        };
        nodes.filter_map(label).collect()
    };
    let (before, tree) = (labels(old), context.change.tree(Side::New));
    let added: Vec<String> = labels(new).into_iter().filter(|it| !before.contains(it)).collect();
    if added.is_empty() {
        return None;
    }
    let names = PYTEST_FILES.iter().chain(&["pom.xml", "build.gradle", "build.gradle.kts"]);
    let workflows = tree.list(".github/workflows").into_iter().map(|it| it.path);
    let paths: Vec<String> = ancestors(&new.file.path)
        .flat_map(|root| names.clone().map(move |name| join(root, name)))
        .chain(workflows)
        .collect();
    let texts: Vec<_> = paths.iter().filter_map(|path| Some((path, tree.text(path)?))).collect();
    added.iter().find_map(|label| {
        let excludes = |line: &str| {
            line.contains(&format!("not {label}"))
                || line.contains("xclude")
                    && (line.contains("Tags") || line.contains("Groups"))
                    && line.contains(label.as_str())
        };
        let is_run_apart = texts.iter().any(|it| {
            [format!("-m {label}"), format!("-m \"{label}"), format!("-m '{label}")]
                .iter()
                .any(|flag| it.1.contains(flag) && it.0.contains("workflows"))
        });
        let (path, _) = texts.iter().find(|it| it.1.lines().any(excludes)).filter(|_| !is_run_apart)?;
        let finding = super::TEST_SKIPPED
            .finding(&new.file.path, format!("`{}` is now marked `{label}`, which {path} leaves out", old.test.name));
        Some(super::assertions::about(finding.line(new.id().line).after(label), pair))
    })
}

fn in_dbt(context: &Context<'_>) -> Vec<Finding> {
    let files = || {
        context.change.files.iter().filter(|file| {
            matches!(extension(&file.path), "yml" | "yaml") && file.old_text().contains("columns:")
                || file.new_text().contains("data_tests:")
        })
    };
    let after: Vec<dbt::DataTest> = context
        .change
        .files
        .iter()
        .filter(|it| it.path.ends_with("ml") && files().next().is_some())
        .flat_map(|file| dbt::data_tests(file.new_text()))
        .collect();
    let model_change = |model: &str| {
        context
            .change
            .files
            .iter()
            .find(|it| it.path_on(Side::Old).is_some_and(|path| stem(path) == model && extension(path) == "sql"))
    };
    let mut findings = Vec::new();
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
        let finding = SETTING_WEAKENED.finding(&file.path, format!("the dbt test `{}` on `{name}` {how}", old.name));
        findings.push(located(finding, file, &Setting { effect: Effect::Demands, name, value: String::new(), key }));
    }
    findings
}

/// Compares settings. It lists the repository's files only when a path setting has changed.
pub(super) struct Judge<'a> {
    context: &'a Context<'a>,
    lasting: OnceCell<Vec<(String, Role)>>,
}

impl<'a> Judge<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self { context, lasting: OnceCell::new() }
    }

    /// Source files that both trees have. Of the tests, only those named as tests.
    fn files(&self, role: Role) -> impl Iterator<Item = &str> {
        let change = self.context.change;
        let list = || {
            let left: Vec<&str> = change
                .files
                .iter()
                .filter(|it| it.status() != FileStatus::Modified)
                .filter_map(|it| it.path_on(Side::Old))
                .collect();
            let paths = change
                .tree(Side::Old)
                .files("")
                .into_iter()
                .map(|it| it.path)
                .filter(|path| Language::of(path).is_some() && !left.contains(&path.as_str()));
            let is_named = |path: &str| {
                change.role_of(file_name(path)) == Role::Test
                    && !["conftest", "setup"].iter().any(|it| path.contains(it))
                    || path.ends_with(".rs")
                    || matches!(file_name(folder(path)), "test" | "__tests__") && !path.ends_with(".py")
            };
            paths
                .map(|path| (change.role_of(&path), path))
                .filter(|(role, path)| *role != Role::Test || is_named(path))
                .map(|(role, path)| (path, role))
                .collect()
        };
        self.lasting.get_or_init(list).iter().filter(move |it| it.1 == role).map(|it| it.0.as_str())
    }

    pub fn weakenings<'s>(&self, old: &'s [Setting], new: &'s [Setting], place: &str) -> Vec<(&'s Setting, String)> {
        let named = |all: &'s [Setting], like: &'s Setting| {
            all.iter().filter(move |it| it.effect == like.effect && it.name == like.name)
        };
        let is_in = |all: &'s [Setting], like: &'s Setting| named(all, like).any(|it| it.value == like.value);
        let mut found: Vec<(&Setting, String)> = Vec::new();
        for setting in new.iter().filter(|it| !is_in(old, it)).chain(old.iter().filter(|it| !is_in(new, it))) {
            let (Setting { name, value, key, .. }, is_added) = (setting, !is_in(old, setting));
            let numbers = |all| named(all, setting).filter_map(Setting::number);
            let how = match setting.effect {
                _ if found.iter().any(|it| it.0.name == *name) => None,
                Effect::Includes => self
                    .lost_test(
                        &named(old, setting).collect::<Vec<_>>(),
                        &named(new, setting).collect::<Vec<_>>(),
                        place,
                    )
                    .map(|path| format!("the tests are now chosen so that {path} does not run")),
                Effect::Excludes | Effect::Omits if is_added => {
                    let (role, verb) = if setting.effect == Effect::Omits {
                        (Role::Production, "is no longer checked")
                    } else {
                        (Role::Test, "no longer runs")
                    };
                    let (now, earlier) =
                        (matcher(&[setting], place), matcher(&named(old, setting).collect::<Vec<_>>(), place));
                    let is_lost = |path: &&str| {
                        is_within(path, place)
                            && now(path)
                            && !earlier(path)
                            && !path.contains("node_modules")
                            && !path.ends_with(".d.ts")
                            && (role == Role::Test || super::gaming::is_product(path))
                    };
                    self.files(role).find(is_lost).map(|path| format!("`{key}` now has `{value}`, so {path} {verb}"))
                }
                Effect::Filters if is_added && !named(old, setting).any(|it| it.value.contains(value.as_str())) => {
                    Some(format!("`{key}` now selects only some of the tests"))
                }
                Effect::Forgives if is_added && named(old, setting).next().is_none() => {
                    Some(format!("`{key}` is now set, which skips tests or forgives their failure"))
                }
                Effect::Demands if !is_added => Some(format!("`{key}` is no longer set")),
                Effect::Floor => match (numbers(old).reduce(f64::min), numbers(new).reduce(f64::min)) {
                    (Some(before), Some(after)) if after < before && is_added => {
                        Some(format!("{name} falls from {before} to {after}"))
                    }
                    (Some(before), None)
                        if before > 0.0
                            && !name.starts_with('`')
                            && !new.iter().any(|it| it.effect == Effect::Floor && !is_in(old, it)) =>
                    {
                        Some(format!("{name}, which was {before}, is gone"))
                    }
                    (None, Some(after)) if name == "generated cases" && after < 50.0 => {
                        Some(format!("{name} fall to {after}"))
                    }
                    _ => None,
                },
                Effect::Ceiling if is_added => {
                    let before = numbers(old).reduce(f64::max).unwrap_or(0.0);
                    setting
                        .number()
                        .filter(|&after| after > before)
                        .map(|after| format!("{name}: {before} rises to {after}"))
                }
                _ => None,
            };
            found.extend(how.map(|how| (setting, how)));
        }
        found
    }

    /// No patterns at all choose every test of the languages that the others choose.
    fn lost_test(&self, old: &[&Setting], new: &[&Setting], place: &str) -> Option<String> {
        let (was, is) = (matcher(old, place), matcher(new, place));
        let tests = || self.files(Role::Test).filter(|path| is_within(path, place));
        let languages: Vec<_> = tests().filter(|path| is(path)).map(Language::of).collect();
        let is_other_suite =
            |path: &str| ["e2e", "cypress", "fixtures", "examples", "docs/"].iter().any(|it| path.contains(it));
        let was_chosen = |path: &str| {
            if old.is_empty() {
                (languages.is_empty() || languages.contains(&Language::of(path))) && !is_other_suite(path)
            } else {
                was(path)
            }
        };
        tests().filter(|_| !new.is_empty()).find(|path| was_chosen(path) && !is(path)).map(str::to_owned)
    }
}

/// Runners take globs, regular expressions, folders or packages here. A path matches if it does under any reading.
fn matcher(settings: &[&Setting], place: &str) -> impl Fn(&str) -> bool + use<> {
    let readings = |setting: &&Setting| {
        let text = setting.value.replace("<rootDir>", "").replace("/...", "");
        let bare =
            text.trim_start_matches("./").trim_matches('/').replace("?(", "{,").replace("+(", "{").replace("@(", "{");
        let glob = if bare.contains('{') { bare.replace('|', ",").replace(')', "}") } else { bare };
        let globs = [format!("**/{glob}"), format!("**/{glob}/**"), format!("**/{glob}.java")]
            .map(|it| GlobBuilder::new(&it).build().ok().map(|it| it.compile_matcher()));
        (
            globs,
            regex::Regex::new(&text).ok().filter(|_| {
                !text.is_empty()
                    && (setting.key.contains("Pattern")
                        || setting.key.contains("Regex")
                        || setting.key == setting.value && !text.contains(['*', '/']))
            }),
        )
    };
    let (all, place): (Vec<_>, String) = (settings.iter().take(100).map(readings).collect(), place.to_owned());
    move |path| {
        let inside = format!("/{}", path.strip_prefix(&place).unwrap_or(path).trim_start_matches('/'));
        all.iter().any(|(globs, pattern)| {
            globs.iter().flatten().any(|it| it.is_match(&inside))
                || pattern.as_ref().is_some_and(|it| it.is_match(&inside))
        })
    }
}
