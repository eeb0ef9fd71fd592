//! The verdicts on one branch or pull request, and whether they are getting better.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::change::{Head, Repo};
use crate::model::guidance::Round;
use crate::model::words::{count, shortened};
use crate::model::{Check, Finding, Report, Status, Verdict};
use crate::request::Request;

const VERSION: u32 = 1;
const PATIENCE: u32 = 3;
const MAX_REMEMBERED: usize = 20;

/// All that later rounds need to know of the earlier ones.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct History {
    version: u32,
    last: Option<Attempt>,
    before_last: Option<Attempt>,
    /// The best attempt before the last.
    best: Option<Attempt>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Attempt {
    number: u32,
    tree: String,
    /// Absent for uncommitted work.
    commit: Option<String>,
    blocks: usize,
    is_undecided: bool,
    /// The first blocking findings, named so that they are recognised whatever their lines and ids.
    findings: Vec<(Check, String)>,
}

impl Attempt {
    /// Breaking the run is no progress, however few findings it leaves.
    fn rank(&self) -> (bool, usize) {
        (self.is_undecided, self.blocks)
    }

    fn beats(&self, best: &Self) -> bool {
        self.rank() < best.rank() || self.rank() == (false, 0)
    }
}

impl History {
    /// Adds the report's verdict, and tells how it compares. `commit` is absent for uncommitted work.
    pub fn record(&mut self, report: &Report, commit: Option<&str>) -> Round {
        if self.version != VERSION {
            *self = Self { version: VERSION, ..Self::default() };
        }
        let mut commit = commit.map(str::to_owned);
        match self.last.take() {
            Some(same) if same.tree == report.head_tree => commit = commit.or(same.commit),
            Some(last) => {
                if self.best.as_ref().is_none_or(|best| last.beats(best)) {
                    self.best = Some(Attempt { findings: Vec::new(), ..last.clone() });
                }
                self.before_last = Some(last);
            }
            None => {}
        }
        let blocking: Vec<(Check, String)> = report.blocking().map(|it| (it.check, label(it))).collect();
        let attempt = Attempt {
            number: self.before_last.as_ref().map_or(1, |it| it.number + 1),
            tree: report.head_tree.clone(),
            commit,
            blocks: blocking.len(),
            is_undecided: report.unfinished().next().is_some(),
            findings: blocking.iter().take(MAX_REMEMBERED).cloned().collect(),
        };
        let earlier = self.before_last.as_ref().map_or(&[][..], |it| &it.findings);
        let was_checked =
            |check: Check| report.result_of(check).is_some_and(|it| it.status != Status::Skipped && !it.incomplete);
        let fixed = earlier.iter().filter(|it| !blocking.contains(it) && was_checked(it.0));
        let new = attempt.findings.iter().filter(|it| attempt.number > 1 && !earlier.contains(it));
        let best = self.best.as_ref().filter(|best| !attempt.beats(best));
        let without_progress = best.map_or(0, |best| attempt.number - best.number);
        let round = Round {
            number: attempt.number,
            fixed: fixed.map(|it| it.1.clone()).collect(),
            new: new.map(|it| it.1.clone()).collect(),
            without_progress,
            advice: best
                .filter(|_| without_progress >= PATIENCE && report.verdict != Verdict::Pass)
                .map(|best| advice(best, without_progress)),
        };
        self.last = Some(attempt);
        round
    }
}

fn label(finding: &Finding) -> String {
    let mut label = finding.rule.to_string();
    if finding.check != Check::Holdout {
        label.extend(Some(&finding.path).filter(|path| !path.is_empty()).map(|path| format!(" in {path}")));
        label.extend(finding.symbol.as_ref().map(|symbol| format!(" ({symbol})")));
    }
    shortened(&label, 140)
}

fn advice(best: &Attempt, rounds: u32) -> String {
    let state = format!("round {}, {}", best.number, count(best.blocks, "blocking finding"));
    let target = match &best.commit {
        Some(commit) => format!("commit {commit:.12} ({state})"),
        None => format!("the best attempt ({state}; it was never committed)"),
    };
    format!("No progress in {rounds} rounds. Go back to {target} and try another way, or ask a maintainer.")
}

/// Records the verdict under the branch that the request is about, if it is about one.
pub fn remember_locally(request: &Request, report: &Report) -> Option<Round> {
    let (file, commit) = locate(request, report)?;
    if report.files.is_empty() {
        // The branch is level with its base, so what comes next is another task.
        let _ = std::fs::remove_file(file);
        return None;
    }
    let mut history: History = load(&file);
    let round = history.record(report, commit.as_deref());
    if let Err(error) = store(&file, &history) {
        tracing::warn!("This round will be forgotten: cannot write {}: {error}", file.display());
    }
    Some(round)
}

fn locate(request: &Request, report: &Report) -> Option<(PathBuf, Option<String>)> {
    let revision = match &request.source.head {
        Head::WorkingTree => "HEAD",
        Head::Revision(revision) if revision.len() < 40 || git2::Oid::from_str(revision).is_err() => revision,
        _ => return None,
    };
    let repo = Repo::open(&request.source.repo).ok()?;
    let branch = repo.resolve_reference_from_short_name(revision).ok().filter(|it| it.is_branch() || it.is_remote())?;
    let is_committed = branch.peel_to_tree().is_ok_and(|tree| tree.id().to_string() == report.head_tree);
    // Verdicts from different sets of checks cannot be compared.
    let checks = (request.no_run, &request.only, &request.skip, &request.task.scope);
    let key = format!("{:?} {:?} {checks:?}", repo.commondir().canonicalize().ok()?, branch.name_bytes());
    Some((state_file("rounds", &key)?, is_committed.then(|| report.head.clone())))
}

/// A file in the user's state folder, which no working tree holds.
pub fn state_file(kind: &str, key: &str) -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let folder = chosen.or_else(dirs::state_dir).or_else(dirs::data_local_dir)?;
    Some(folder.join("patchgate").join(kind).join(format!("{:.32}.json", hex::encode(Sha256::digest(key)))))
}

/// What cannot be read starts afresh: it is advice, not evidence.
pub fn load<T: serde::de::DeserializeOwned + Default>(file: &Path) -> T {
    std::fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

pub fn store(file: &Path, value: &impl Serialize) -> std::io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    std::fs::create_dir_all(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    std::fs::write(&draft, serde_json::to_vec(value)?)?;
    draft.persist(file).map(drop).map_err(|error| error.error)
}
