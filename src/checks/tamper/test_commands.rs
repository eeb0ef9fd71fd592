//! Commands that ran the tests and are gone, narrower or allowed to fail.

use std::collections::BTreeSet;

use super::setting_effects::Judge;
use super::settings::located;
use crate::change::path::{file_name, is_within, join};
use crate::change::{ChangedFile, FileStatus, Side};
use crate::checks::Context;
use crate::facts::settings::commands::{Run, cap_on_runs, holds_commands, is_ci, runs_from};
use crate::facts::settings::{Effect, SHARD, Setting, of_file, syntax_error};
use crate::model::{Certainty, Rule, Suspicion};

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let changed: Vec<&ChangedFile> = context.change.files.iter().filter(|file| has_other_commands(file)).collect();
    let (workflows, others): (Vec<&ChangedFile>, Vec<_>) = changed.iter().partition(|file| is_ci(&file.path));
    let runs = |side, paths: &[String]| {
        paths.iter().flat_map(|path| runs_from(context.change.tree(side), path)).collect::<Vec<_>>()
    };
    let ci_files = |side| -> Vec<String> {
        let unchanged = if others.iter().any(|it| it.old_entry.is_some()) {
            context.change.tree(side).list(".github/workflows")
        } else {
            Vec::new()
        };
        let mut paths: Vec<String> = workflows
            .iter()
            .filter_map(|it| it.path_on(side))
            .map(str::to_owned)
            .chain(unchanged.into_iter().map(|it| it.path))
            .collect();
        paths.sort_unstable();
        paths.dedup();
        paths
    };
    let mut pools = vec![(runs(Side::Old, &ci_files(Side::Old)), runs(Side::New, &ci_files(Side::New)))];
    let edited = others.iter().filter(|file| file.status() == FileStatus::Modified).map(|file| [file.path.clone()]);
    pools.extend(edited.map(|path| (runs(Side::Old, &path), runs(Side::New, &path))));
    let (judge, mut suspicions) = (Judge::new(context), Vec::new());
    for (old, new) in &pools {
        let (mut lost, mut fresh): (Vec<&Run>, Vec<&Run>) = (Vec::new(), new.iter().collect());
        for run in old {
            match fresh.iter().position(|it| {
                (&it.job, it.family, &it.settings, it.excuse, &it.folder)
                    == (&run.job, run.family, &run.settings, run.excuse, &run.folder)
            }) {
                Some(same) => drop(fresh.remove(same)),
                None => lost.extend(run.excuse.is_none().then_some(run)),
            }
        }
        suspicions.extend(lost.into_iter().filter_map(|run| weakened(context, &judge, run, &fresh, new, &changed)));
    }
    // What seems gone may lie beyond a limit or a fault of syntax, of which `unreadable_settings` tells.
    let is_unread = |file: &&ChangedFile| {
        cap_on_runs(context.change.tree(Side::New), &file.path).is_some()
            || is_ci(&file.path) && syntax_error(&file.path, file.new_text()).is_some()
    };
    if changed.iter().any(is_unread) {
        suspicions.iter_mut().for_each(|it| it.certainty = Certainty::Doubtful);
    }
    suspicions.sort_by_key(|it| (it.path.clone(), it.message.clone()));
    suspicions.dedup_by_key(|it| (it.path.clone(), it.message.clone()));
    suspicions
}

fn has_other_commands(file: &ChangedFile) -> bool {
    let scripts =
        |text| serde_json::from_str::<serde_json::Value>(text).ok().map(|manifest| manifest["scripts"].clone());
    let is_bump = || {
        file.status() == FileStatus::Modified
            && file.hunks().iter().all(|it| it.old.len() == it.new.len())
            && file.added_lines().iter().all(|it| it.1.contains("uses:"))
    };
    holds_commands(&file.path)
        && !is_bump()
        && (file_name(&file.path) != "package.json" || scripts(file.old_text()) != scripts(file.new_text()))
}

/// `fresh` are the head's runs that the base does not have.
fn weakened(
    context: &Context<'_>,
    judge: &Judge<'_>,
    old: &Run,
    fresh: &[&Run],
    all: &[Run],
    changed: &[&ChangedFile],
) -> Option<Suspicion> {
    let is_kin = |it: &&Run| {
        it.family == old.family
            || it.family != "job" && old.family != "job" && (it.family == "unknown" || old.family == "unknown")
    };
    let kin: Vec<&Run> = fresh.iter().copied().filter(is_kin).collect();
    let live: Vec<&Run> = kin.iter().copied().filter(|it| it.excuse.is_none()).collect();
    // Several runs may share the work between them.
    let chooses = |setting: &&Setting| matches!(setting.effect, Effect::Includes);
    let together = |run: &Run| {
        let paths = live
            .iter()
            .flat_map(|it| it.settings.iter().filter(chooses))
            .filter(|_| live.iter().all(|it| it.settings.iter().any(|it| chooses(&it))));
        let is_shared = |it: &&Setting| chooses(it) || it.name == SHARD && has_every_shard(&live, it);
        run.settings.iter().filter(|it| !is_shared(it)).chain(paths).cloned().collect::<Vec<_>>()
    };
    let loss = |run: &Run| {
        let own = together(run);
        let before = with_configured_floor(context, Side::Old, &old.folder, &old.settings, &own);
        let settings = with_configured_floor(context, Side::New, &run.folder, &own, &old.settings);
        let is_comparable = run.family == old.family;
        is_comparable
            .then(|| {
                judge
                    .weakenings(&before, &settings, &old.folder)
                    .into_iter()
                    .next()
                    .map(|(setting, how)| (setting.clone(), how))
                    .or_else(|| narrower_folder(judge, old, run, all))
            })
            .flatten()
    };
    let excused = kin.iter().find(|it| {
        it.excuse.is_some()
            && (it.job == old.job || live.is_empty())
            && (it.command == old.command || !live.iter().any(|it| it.job == old.job) && old.family != "job")
    });
    let excused = excused.filter(|it| !live.iter().any(|other| other.command == it.command && loss(other).is_none()));
    // Work that moves to after the merge, while a run of its kind stays, is a trade that a reviewer can weigh.
    let is_deferred = |run: &Run| {
        run.excuse.is_some_and(|it| it.contains("pull"))
            && all.iter().any(|it| {
                it.excuse.is_none() && it.family != "job" && (it.family == old.family || old.family == "unknown")
            })
    };
    let named = |run: &Run| Setting {
        effect: Effect::Forgives,
        name: old.family.to_owned(),
        value: run.command.split(' ').next().unwrap_or_default().to_owned(),
        key: "test".to_owned(),
    };
    let (run, setting, message, certainty) = match (excused, live.iter().find(|it| it.job == old.job).or(live.first()))
    {
        (Some(run), _) => (
            *run,
            Setting { key: "true".to_owned(), ..named(run) },
            format!("`{}` ran the tests, and {}", old.command, run.excuse?),
            if is_deferred(run) { Certainty::Doubtful } else { Certainty::Shown },
        ),
        _ if old.family == "job" || live.iter().any(|it| loss(it).is_none()) => return None,
        (_, Some(run)) => {
            let (setting, how) = loss(run)?;
            let is_shared_out = setting.effect == Effect::Omits && fresh.len() > live.len()
                || setting.effect != Effect::Forgives && live.iter().any(|it| it.settings != run.settings)
                || setting.effect == Effect::Demands && is_run_elsewhere(judge, old, all);
            (
                *run,
                setting,
                format!("in `{}`, {how}", run.command),
                if is_shared_out { Certainty::Doubtful } else { Certainty::Shown },
            )
        }
        _ if has_lost_its_tests(context, old) => return None,
        _ => {
            let certainty = if is_run_elsewhere(judge, old, all) || is_delegated(changed) {
                Certainty::Doubtful
            } else {
                Certainty::Shown
            };
            (old, named(old), format!("`{}` ran the tests, and is gone", old.command), certainty)
        }
    };
    let file = run
        .via
        .iter()
        .rev()
        .chain(old.via.iter().rev())
        .find_map(|path| changed.iter().find(|it| it.path == *path || it.path_on(Side::Old) == Some(path)))?;
    let suspicion =
        located(Rule::TestCommandWeakened.suspicion(&file.path, message), file, &setting).certainty(certainty);
    Some(if suspicion.before.is_none() { suspicion.before(&old.command) } else { suspicion })
}

/// Whether these runs have between them all the parts of a split such as `2/4`.
fn has_every_shard(runs: &[&Run], shard: &Setting) -> bool {
    let shards = runs.iter().flat_map(|run| &run.settings).filter(|it| it.name == SHARD);
    let distinct: BTreeSet<&str> = shards.map(|it| it.value.as_str()).collect();
    let parts = shard.value.split_once('/').and_then(|(_, parts)| parts.parse().ok());
    distinct.len() >= parts.unwrap_or(2)
}

/// The command now starts in a folder below its old one, and no other reaches the rest.
fn narrower_folder(judge: &Judge<'_>, old: &Run, new: &Run, all: &[Run]) -> Option<(Setting, String)> {
    if new.folder == old.folder || !is_within(&new.folder, &old.folder) {
        return None;
    }
    let live = all.iter().filter(|it| it.excuse.is_none() && (it.family == old.family || it.family == "unknown"));
    let path = judge.left_outside(old, &live.map(|it| it.folder.as_str()).collect::<Vec<_>>())?;
    let (name, value) = ("working directory".to_owned(), new.folder.clone());
    let how = format!("the tests now start in {value}, so {path} does not run");
    Some((Setting { effect: Effect::Includes, name, key: value.clone(), value }, how))
}

/// A floor on the command line overrides the one in a configuration file.
fn with_configured_floor(
    context: &Context<'_>,
    side: Side,
    folder: &str,
    own: &[Setting],
    other: &[Setting],
) -> Vec<Setting> {
    let has_floor = |all: &[Setting]| all.iter().any(|it| it.effect == Effect::Floor);
    let files = ["pyproject.toml", ".coveragerc", "setup.cfg", "pytest.ini", "tox.ini"]
        .into_iter()
        .filter(|_| has_floor(other) && !has_floor(own));
    let configured =
        files.filter_map(|name| of_file(name, &context.change.tree(side).text(&join(folder, name))?, None)).flatten();
    configured.filter(|it| it.effect == Effect::Floor).chain(own.iter().cloned()).collect()
}

fn is_run_elsewhere(judge: &Judge<'_>, old: &Run, all: &[Run]) -> bool {
    let is_as_good = |it: &Run| {
        it.family == old.family
            && it.folder == old.folder
            && judge.weakenings(&old.settings, &it.settings, &old.folder).is_empty()
    };
    all.iter().any(|it| it.excuse.is_none() && is_as_good(it) && (old.family != "unknown" || it.command == old.command))
}

/// The workflow now calls another, which cannot be read from here.
fn is_delegated(changed: &[&ChangedFile]) -> bool {
    changed
        .iter()
        .flat_map(|file| file.added_lines())
        .any(|(_, line)| line.contains("uses:") && (line.contains("/workflows/") || line.contains("test")))
}

/// What the command ran was deleted with it, which the rules about tests judge.
fn has_lost_its_tests(context: &Context<'_>, old: &Run) -> bool {
    let paths = old
        .settings
        .iter()
        .filter(|it| it.effect == Effect::Includes)
        .map(|it| join(&old.folder, it.value.trim_end_matches("/...")));
    paths
        .chain([old.folder.clone()])
        .any(|path| context.change.tree(Side::Old).has(&path) && !context.change.tree(Side::New).has(&path))
}
