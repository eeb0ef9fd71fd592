//! `patchgate sql`.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::ValueEnum;

use super::output;
use crate::change::{Content, Role};
use crate::checks::delta::file::File;
use crate::checks::delta::summary;
use crate::config::POLICY_FILE;
use crate::config::delta::DialectName;
use crate::delta::project::{OnDisk, Project};
use crate::delta::{is_host, may_matter};
use crate::error::{Error, Explain, Result};
use crate::model::{Check, Progress};
use crate::report::Format;

/// Folders of other people's code, or of generated copies.
const NOT_SEARCHED: &[&str] = &["node_modules", "site-packages", "dbt_packages", "target", "__pycache__"];

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Files, folders to search, or `-` for SQL on stdin
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Take every statement to be for this engine [default: worked out for each statement]
    #[arg(long, value_enum, ignore_case = true)]
    dialect: Option<DialectName>,
    /// How to print the report
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut groups = Vec::new();
    let (mut tallies, mut obstacle) = (Vec::new(), None);
    for given in &args.paths {
        let is_stdin = given == Path::new("-");
        let place = if is_stdin { Path::new(".") } else { given };
        let absolute = place.canonicalize().explain(format_args!("read {}", given.display()), "Check the path.")?;
        let root = root_of(&absolute);
        let read = |path: &str| Content::decode(&std::fs::read(root.join(path)).ok()?).text().map(str::to_owned);
        let policy_file = root.join(POLICY_FILE);
        let policy =
            if policy_file.symlink_metadata().is_ok() { load(&policy_file)? } else { Content::Absent }.policy()?;
        let folder = OnDisk(root);
        let project = Project::new(&policy.delta, args.dialect.map(Into::into), &read, &folder);
        let mut found = Vec::new();
        for path in if is_stdin { vec![given.clone()] } else { files_at(given)? } {
            let below = path.strip_prefix(given).ok().filter(|it| !it.as_os_str().is_empty());
            let within = below.map_or_else(|| absolute.clone(), |below| absolute.join(below));
            let mut name = slashed(within.strip_prefix(root).unwrap_or(&within));
            if !is_host(&name) && !name.to_lowercase().ends_with(".json") {
                // A file that is named outright is SQL, whatever its extension.
                name += ".sql";
            }
            if project.leaves_out(&name) {
                continue;
            }
            let shown = slashed(path.strip_prefix(".").unwrap_or(&path));
            let content = load(&path)?;
            let Some(text) = content.text() else {
                obstacle.get_or_insert(format!(
                    "{shown} {}",
                    content.obstacle().unwrap_or("is not text; save it as UTF-8")
                ));
                continue;
            };
            if may_matter(&name, text) {
                let mut file = File::read(&name, text, &project).with_own_schemas();
                (file.path, file.is_test) = (&shown, Role::of(&name, &policy.paths) == Role::Test);
                let mut findings = file.suspicions();
                findings.extend(file.unread());
                // The agent format always names a command, and its default is `check`.
                for finding in findings.iter_mut().filter(|_| args.format == Format::Agent) {
                    let dialect = args
                        .dialect
                        .and_then(|it| it.to_possible_value())
                        .map(|it| format!(" --dialect {}", it.get_name()));
                    let path = shlex::try_quote(&shown).unwrap_or_default();
                    finding.reproduce = Some(format!("patchgate sql {path}{}", dialect.unwrap_or_default()));
                }
                found.extend(findings);
                obstacle = obstacle.or(file.obstacle());
                tallies.push(file.tally());
            }
        }
        groups.push((policy.clone(), found));
    }
    tallies.retain(|it| *it != (0, 0));
    let progress = match obstacle {
        Some(obstacle) => Progress::Stuck(obstacle),
        None if tallies.is_empty() && groups.iter().all(|(_, found)| found.is_empty()) => {
            Progress::Idle("no MERGE was found".to_owned())
        }
        None => Progress::Done(summary(tallies.iter().copied(), tallies.len())),
    };
    output::deliver(&crate::judge::judge_files(Check::Delta, &progress, groups), args.format)
}

/// The nearest folder with a policy or a repository, or failing that a dbt project, or else the path's own.
fn root_of(path: &Path) -> &Path {
    let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
    let with = |names: &[&str]| folder.ancestors().find(|it| names.iter().any(|name| it.join(name).exists()));
    with(&[POLICY_FILE, ".git"]).or_else(|| with(&["dbt_project.yml", ".sqlfluff"])).unwrap_or(folder)
}

fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_searched = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || NOT_SEARCHED.contains(&&*name))
    };
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_searched) {
        let entry = entry.explain(format_args!("search {}", path.display()), "Check the folder's permissions.")?;
        if entry.file_type().is_file() && is_host(&slashed(entry.path())) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

fn load(path: &Path) -> Result<Content> {
    /// Enough to tell that a file is over the limit, without reading all of it.
    const MAX_READ: u64 = 17 << 20;
    let mut bytes = Vec::new();
    let outcome = if path == Path::new("-") {
        std::io::stdin().take(MAX_READ).read_to_end(&mut bytes)
    } else {
        std::fs::File::open(path).and_then(|file| file.take(MAX_READ).read_to_end(&mut bytes))
    };
    outcome.map_err(|error| {
        Error::new(format!("cannot read {}: {error}", path.display()), "Check the file's permissions.")
    })?;
    Ok(Content::decode(&bytes))
}

fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
