//! A bare mirror of one repository, filled by commit with the git program.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use base64::Engine;
use secrecy::{ExposeSecret, SecretString};
use tokio::process::Command;

use super::disk::Claim;
use super::queue::Setback;
use super::settings::DATA_REMEDY;
use crate::change::{Content, Repo};
use crate::error::{Error, Explain, Result};
use crate::evidence::trees::files;
use crate::model::Report;

const GIT_TIME: Duration = Duration::from_secs(30 * 60);
/// Beyond this, a job gives up its slot rather than wait behind a long fetch.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
/// A file in the mirror that tells it from the one that it replaced.
const EDITION: &str = "edition";
const REMEDY: &str = "Check that the App can read the repository's contents, and that this machine reaches GitHub.";

/// What git needs to reach a server from behind a proxy or with a private authority.
const PASSED_VARIABLES: [&str; 13] = [
    "PATH",
    "ALL_PROXY",
    "all_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "HTTPS_PROXY",
    "https_proxy",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "GIT_SSL_CAINFO",
    "GIT_EXEC_PATH",
];

const CONFIGURATION: [(&str, &str); 6] = [
    // Always a pack, which arrives whole or not at all: a commit that is here has everything that it needs.
    ("fetch.unpackLimit", "1"),
    ("gc.autoDetach", "false"),
    ("gc.packRefs", "false"),
    ("maintenance.autoDetach", "false"),
    ("http.followRedirects", "false"),
    ("http.lowSpeedLimit", "1000"),
];

pub enum Export {
    Absent,
    Whole,
    /// It is or holds a submodule, which is not fetched, or a link that would be followed on the App's own machine.
    LeadsElsewhere,
}

pub struct Mirror {
    claim: Claim,
}

impl Mirror {
    pub fn new(claim: Claim) -> Self {
        Self { claim }
    }

    pub fn path(&self) -> PathBuf {
        self.claim.path.join("mirror.git")
    }

    /// For this repository's runs alone.
    pub fn cache(&self) -> PathBuf {
        self.claim.path.join("cache")
    }

    pub fn has(&self, commits: &[&str]) -> bool {
        git2::Repository::open_bare(self.path())
            .is_ok_and(|repo| commits.iter().all(|it| it.parse().and_then(|id| repo.find_commit(id)).is_ok()))
    }

    /// Fetches each commit or full ref name, and gives the commit that it is. It gives up on a server silent for `stall`.
    pub async fn fetch<const N: usize>(
        &self,
        url: &str,
        token: &SecretString,
        wanted: [&str; N],
        stall: Duration,
    ) -> Result<[String; N], Setback> {
        let lock = self.lock().await?;
        self.prepare().explain("prepare the mirror", DATA_REMEDY)?;
        // The refs also tell the server what is here already.
        let local = |index: usize| format!("refs/fetched/{index}");
        let credentials = base64::prelude::BASE64_STANDARD.encode(format!("x-access-token:{}", token.expose_secret()));
        let (header, stall) = (format!("Authorization: Basic {credentials}"), stall.as_secs().to_string());
        let mut git = self.git(&[("http.extraHeader", &header), ("http.lowSpeedTime", &stall)]);
        git.args(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--", url]);
        git.args(wanted.iter().enumerate().map(|(index, source)| format!("+{source}:{}", local(index))));
        // As its input, the lock lasts as long as git does, even if this process is killed.
        git.stdin(lock.try_clone().explain("share the mirror's lock", DATA_REMEDY)?);
        finish(git, "fetch the code").await?;

        let repo = git2::Repository::open_bare(self.path()).explain("open the mirror", DATA_REMEDY)?;
        let mut commits = [const { String::new() }; N];
        for (index, commit) in commits.iter_mut().enumerate() {
            *commit = repo.refname_to_id(&local(index)).explain("find what was fetched", REMEDY)?.to_string();
        }
        Ok(commits)
    }

    pub fn policy_file(&self, commit: &str) -> Result<Content> {
        Repo::open(&self.path())?.policy_file(commit)
    }

    /// Does work on the mirror, which is only a cache. If that goes badly and the mirror is damaged, the mirror is
    /// discarded and the result is a setback, so that the next try fetches everything anew.
    pub async fn guard<T>(
        &self,
        work: impl Future<Output = Result<T, Setback>>,
        went_well: impl Fn(&T) -> bool,
    ) -> Result<T, Setback> {
        let edition = || fs::read(self.path().join(EDITION)).ok();
        let (had_mirror, before) = (self.path().exists(), edition());
        let outcome = work.await;
        if outcome.as_ref().map_or_else(|setback| setback.weight() == 0, went_well) {
            return outcome;
        }
        if self.path().exists() && !self.is_sound().await {
            let _lock = self.lock().await?;
            if !had_mirror || edition() == before {
                files::remove(&self.path());
            }
        } else if !had_mirror || (self.path().exists() && edition() == before) {
            return outcome;
        }
        Err(Error::new("the mirror of the repository was damaged, and is fetched anew", DATA_REMEDY).into())
    }

    /// A full `git fsck` would also object to harmless oddities in the repository's history.
    async fn is_sound(&self) -> bool {
        let indexes = files::list(&self.path().join("objects/pack")).into_iter();
        let indexes: Vec<PathBuf> = indexes.filter(|file| file.extension().is_some_and(|it| it == "idx")).collect();
        let (mut history, mut packs) = (self.git(&[]), self.git(&[]));
        history.args(["fsck", "--connectivity-only", "--no-dangling"]).stdin(Stdio::null());
        packs.arg("verify-pack").args(&indexes).stdin(Stdio::null());
        git2::Repository::open_bare(self.path()).is_ok()
            && finish(history, "check the mirror").await.is_ok()
            && (indexes.is_empty() || finish(packs, "check the mirror").await.is_ok())
    }

    /// Writes the files of one top-level folder of a commit to `target`.
    pub async fn export(&self, commit: &str, folder: &str, target: &Path) -> Result<Export> {
        let find = || -> Result<Result<git2::Oid, Export>, git2::Error> {
            let repo = git2::Repository::open_bare(self.path())?;
            let root = repo.find_commit(commit.parse()?)?.tree()?;
            let entry = root.iter().find(|entry| entry.name_bytes().eq_ignore_ascii_case(folder.as_bytes()));
            let Some(entry) = entry else { return Ok(Err(Export::Absent)) };
            let is_plain =
                entry.kind() == Some(git2::ObjectType::Tree) && !has_submodule(&repo.find_tree(entry.id())?)?;
            Ok(if is_plain { Ok(entry.id()) } else { Err(Export::LeadsElsewhere) })
        };
        let tree = match find().explain("read the mirror", DATA_REMEDY)? {
            Ok(tree) => tree,
            Err(obstacle) => return Ok(obstacle),
        };
        fs::create_dir_all(target).explain("make a folder for the job", DATA_REMEDY)?;
        let mut git = self.git(&[]);
        git.env("GIT_INDEX_FILE", target.with_extension("index")).env("GIT_WORK_TREE", target);
        git.args(["read-tree", "--reset", "-u", &tree.to_string()]).stdin(Stdio::null());
        finish(git, "export the files").await?;
        Ok(if files::is_self_contained(target) { Export::Whole } else { Export::LeadsElsewhere })
    }

    async fn lock(&self) -> Result<File, Setback> {
        let file = File::options().create(true).append(true).read(true).open(self.claim.path.join("fetching"));
        let file = file.explain("lock the mirror", DATA_REMEDY)?;
        let started = Instant::now();
        while file.try_lock().is_err() {
            if started.elapsed() > LOCK_PATIENCE {
                return Err(Setback::Wait(Duration::from_secs(1)));
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        Ok(file)
    }

    /// Makes the mirror, or clears away what a killed git left in it.
    fn prepare(&self) -> Result<(), Box<dyn std::error::Error>> {
        if !self.path().exists() {
            let draft = tempfile::tempdir_in(&self.claim.path)?;
            let mut options = git2::RepositoryInitOptions::new();
            git2::Repository::init_opts(draft.path(), options.bare(true).external_template(false))?;
            fs::write(draft.path().join(EDITION), super::random_id())?;
            fs::rename(draft.keep(), self.path())?;
        }
        for folder in ["", "refs/fetched", "objects", "objects/info", "objects/pack"] {
            for entry in fs::read_dir(self.path().join(folder)).into_iter().flatten().flatten() {
                let name = entry.file_name().to_string_lossy().into_owned();
                if name.ends_with(".lock") || name.ends_with(".keep") || name.starts_with("tmp_pack") {
                    fs::remove_file(entry.path())?;
                }
            }
        }
        Ok(())
    }

    /// Settings go in the environment, which keeps a token off the disk and out of the process list.
    fn git(&self, more: &[(&str, &str)]) -> Command {
        let mut git = Command::new("git");
        git.env_clear().envs(PASSED_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        git.env("GIT_DIR", self.path()).env("GIT_ALLOW_PROTOCOL", "https:http").env("GIT_TERMINAL_PROMPT", "0");
        git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_COUNT", (CONFIGURATION.len() + more.len()).to_string());
        for (index, (key, value)) in CONFIGURATION.iter().chain(more).enumerate() {
            git.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        git.current_dir(&self.claim.path).kill_on_drop(true);
        git
    }
}

fn has_submodule(tree: &git2::Tree<'_>) -> Result<bool, git2::Error> {
    let mut index = git2::Index::new()?;
    index.read_tree(tree)?;
    Ok(index.iter().any(|entry| entry.mode == u32::from(git2::FileMode::Commit)))
}

/// Whether every check that has had its turn came to an end.
pub fn is_whole(report: &Report) -> bool {
    report.unfinished().all(|result| !report.is_final && result.name.runs_code())
}

async fn finish(mut git: Command, purpose: &str) -> Result<()> {
    let git = super::spawn_politely(git.stdout(Stdio::null()).stderr(Stdio::piped()));
    let git = git.explain("start git", "Install git 2.31 or later on the machine that runs the App.")?;
    let output = tokio::time::timeout(GIT_TIME, git.wait_with_output()).await.explain(purpose, REMEDY)?;
    let output = output.explain(purpose, REMEDY)?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let line = said.lines().find(|line| line.starts_with("fatal:")).or(said.lines().last()).unwrap_or("git failed");
    Err(Error::new(format!("cannot {purpose}: {line}"), REMEDY))
}
