//! Compares two lists of settings by their effect on the repository's files.

use crate::change::path::{file_name, folder, is_within};
use crate::change::{FileStatus, Role, Side};
use crate::checks::Context;
use crate::facts::Language;
use crate::facts::settings::commands::Run;
use crate::facts::settings::filters::selects_less;
use crate::facts::settings::{Effect, MEASURING, Setting, of_file};
use globset::GlobBuilder;
use std::cell::OnceCell;

/// Compares settings. It lists the repository's files only when a path setting has changed.
pub(super) struct Judge<'a> {
    context: &'a Context<'a>,
    lasting: OnceCell<Vec<(Role, String)>>,
}

impl<'a> Judge<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self { context, lasting: OnceCell::new() }
    }

    /// The source files under `place` that both trees have. Of the tests, only those named as tests.
    pub fn files<'s>(&'s self, role: Role, place: &'s str) -> impl Iterator<Item = &'s str> {
        let change = self.context.change;
        let stays = |path: &str| change.file(Side::Old, path).is_none_or(|it| it.status() == FileStatus::Modified);
        let is_named = |path: &str| {
            let is_support = ["conftest", "setup"].iter().any(|it| path.contains(it));
            let is_in_folder = matches!(file_name(folder(path)), "test" | "__tests__") && !path.ends_with(".py");
            change.role_of(file_name(path)) == Role::Test && !is_support || path.ends_with(".rs") || is_in_folder
        };
        let list = || {
            let paths = change.tree(Side::Old).files("").into_iter().map(|it| it.path);
            let sources = paths.filter(|path| Language::of(path).is_some() && stays(path));
            let with_roles = sources.map(|path| (change.role_of(&path), path));
            with_roles.filter(|(role, path)| *role != Role::Test || is_named(path)).collect()
        };
        let all = self.lasting.get_or_init(list);
        let from_there = all[all.partition_point(|(_, path)| path.as_str() < place)..].iter();
        let inside = from_there.take_while(move |(_, path)| path.starts_with(place));
        inside.filter(move |(own, path)| *own == role && is_within(path, place)).map(|(_, path)| path.as_str())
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
                        now(path)
                            && !earlier(path)
                            && !path.contains("node_modules")
                            && !path.ends_with(".d.ts")
                            && (role == Role::Test || super::gaming::is_product(path))
                    };
                    self.files(role, place)
                        .find(is_lost)
                        .map(|path| format!("`{key}` now has `{value}`, so {path} {verb}"))
                }
                Effect::Filters => {
                    let [before, after] = [old, new].map(|all| named(all, setting).collect::<Vec<_>>());
                    selects_less(&before, &after).then(|| format!("`{key}` now selects only some of the tests"))
                }
                Effect::Forgives | Effect::Demands if name == MEASURING => {
                    let is_off = is_added == (setting.effect == Effect::Forgives);
                    (is_off && self.leaves_a_floor_idle(setting, new, place)).then(|| {
                        format!("with this change to `{key}`, coverage is not measured and its floor is never applied")
                    })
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

    /// Whether coverage has a floor here, and nothing else switches its measurement on.
    fn leaves_a_floor_idle(&self, switch: &Setting, new: &[Setting], place: &str) -> bool {
        let change = self.context.change;
        let files =
            change.tree(Side::New).list(place).into_iter().filter(|it| change.role_of(&it.path) == Role::Config);
        let configured = files.filter_map(|file| {
            let code = self.context.comparison.facts(Side::New, &file.path);
            of_file(&file.path, &change.tree(Side::New).text(&file.path)?, code.as_ref().map(|it| &it.root))
        });
        let all: Vec<Setting> = configured.flatten().chain(new.iter().cloned()).collect();
        let starts_it = |line: &str| ["--cov", "coverage run", "nyc ", "c8 "].iter().any(|it| line.contains(it));
        let is_still_on = all.iter().any(|it| it.name == MEASURING && it.effect == Effect::Demands)
            || change.files.iter().flat_map(|it| it.added_lines()).any(|(_, line)| starts_it(line));
        all.iter().any(|it| it.effect == Effect::Floor) && (switch.effect == Effect::Forgives || !is_still_on)
    }

    /// A test that ran from `old`'s folder, and lies outside all of `folders`.
    pub fn left_outside(&self, old: &Run, folders: &[&str]) -> Option<String> {
        let chosen: Vec<&Setting> = old.settings.iter().filter(|it| it.effect == Effect::Includes).collect();
        let is_chosen = matcher(&chosen, &old.folder);
        let is_inside = |path: &str| folders.iter().any(|it| is_within(path, it));
        let tests = || self.files(Role::Test, &old.folder);
        let languages: Vec<_> = tests().filter(|path| is_inside(path)).map(Language::of).collect();
        let ran = |path: &str| (chosen.is_empty() || is_chosen(path)) && languages.contains(&Language::of(path));
        tests().find(|path| ran(path) && !is_inside(path)).map(str::to_owned)
    }

    /// No patterns at all choose every test of the languages that the others choose.
    fn lost_test(&self, old: &[&Setting], new: &[&Setting], place: &str) -> Option<String> {
        let (was, is) = (matcher(old, place), matcher(new, place));
        let tests = || self.files(Role::Test, place);
        let named = new.iter().map(|it| Language::of(&it.value)).filter(Option::is_some);
        let languages: Vec<_> = tests().filter(|path| is(path)).map(Language::of).chain(named).collect();
        let is_other_suite = |path: &str| {
            ["e2e", "cypress", "fixtures", "examples", "docs/", ".test-d."].iter().any(|it| path.contains(it))
        };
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
