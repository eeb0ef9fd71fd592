//! Getting the commits to judge into the job's checkout. It adds objects, and moves no ref and no file.

use std::path::Path;
use std::process::{Command, Stdio};

use base64::Engine;

use super::workflow::Workflow;
use crate::change::{Head, Repo, Source, open};
use crate::error::{Error, Explain, Result};
use crate::github::locate::{is_repository_name, variable};
use crate::github::settings::Settings;

const REMEDY: &str = "Check the repository out first, with `fetch-depth: 0`, and give the job `contents: read`.";
const FETCH_ATTEMPTS: u32 = 3;

pub fn is_commit_id(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub struct Checkout<'a>(pub &'a Workflow);

impl Checkout<'_> {
    /// The base's tip, not the event's `base.sha`, which can trail it. That serves only where `origin` is not reached.
    pub fn tip(&self, branch: &str, from_event: Option<&str>) -> Result<String> {
        let name = format!("refs/heads/{branch}");
        let listed = self.git(&["ls-remote", "origin", &name]);
        if let Err(error) = &listed {
            tracing::warn!("judging against the tip of `{branch}` that is known here: {}", error.cause);
        }
        let tip_in =
            |list: &String| Some(list.lines().find_map(|it| it.strip_suffix(&name)?.strip_suffix('\t'))?.to_owned());
        let known = || {
            let mut revisions = [format!("refs/remotes/origin/{branch}"), name.clone()].into_iter();
            revisions.find_map(|it| self.git(&["rev-parse", "--verify", "--quiet", &it]).ok())
        };
        let found = listed.as_ref().ok().and_then(tip_in).or_else(known).or_else(|| from_event.map(str::to_owned));
        found.ok_or_else(|| {
            listed.err().unwrap_or_else(|| Error::new(format!("origin has no branch `{branch}`"), REMEDY))
        })
    }

    /// Fetches what is missing, with its whole history.
    pub fn source(&self, base: &str, head: &str, policy: &str) -> Result<Source> {
        if let Some(other) = [base, head, policy].into_iter().find(|id| !is_commit_id(id)) {
            return Err(Error::new(format!("`{other}` is not a commit id"), "Check the event's payload."));
        }
        let is_shallow = self.git(&["rev-parse", "--is-shallow-repository"])? == "true";
        let is_partial = self.git(&["config", "--get", "remote.origin.partialclonefilter"]).is_ok();
        let repo = Repo::open(&self.0.workspace)?;
        if is_shallow || is_partial || [base, head, policy].iter().any(|id| open::commit(&repo, id).is_err()) {
            let mut args = vec!["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
            args.extend(is_shallow.then_some("--unshallow"));
            args.extend(is_partial.then_some(["--refetch", "--no-filter"]).into_iter().flatten());
            args.extend(["origin", base, head, policy]);
            self.fetch(&args)?;
        }
        let (base, policy_from) = (Some(base.to_owned()), Some(policy.to_owned()));
        Ok(Source { repo: self.0.workspace.clone(), base, head: Head::Revision(head.to_owned()), policy_from })
    }

    /// A commit can reach the git servers a moment after its event.
    fn fetch(&self, args: &[&str]) -> Result<()> {
        for seconds in 1..FETCH_ATTEMPTS {
            if self.git(args).is_ok() {
                return Ok(());
            }
            std::thread::sleep(std::time::Duration::from_secs(seconds.into()));
        }
        self.git(args).map(drop)
    }

    pub fn settings(&self, commit: &str) -> Settings {
        let file = Repo::open(&self.0.workspace).and_then(|repo| repo.policy_file(commit));
        file.map_or_else(|_| Settings::strictest(), |file| Settings::of(&file))
    }

    /// `None` without a token for them, which is the case on a fork.
    pub fn hidden_tests(&self, repo: &str) -> Result<Option<tempfile::TempDir>> {
        const REMEDY: &str = "Give `holdout-repository` as OWNER/NAME, and a `holdout-token` that can read it.";
        if !is_repository_name(repo) {
            return Err(Error::new(format!("`{repo}` is not a repository's name"), REMEDY));
        }
        let Some(token) = variable("PATCHGATE_HOLDOUT_TOKEN") else { return Ok(None) };
        let folder = tempfile::tempdir().explain("make a folder for the hidden tests", "Check TMPDIR.")?;
        let url = format!("{}/{repo}.git", self.0.server_url);
        let cloned = self.git_in(folder.path(), &token, &["clone", "--quiet", "--bare", "--depth=1", &url, "."]);
        cloned.map(|_| Some(folder)).map_err(|error| Error::new(error.cause, REMEDY))
    }

    fn git(&self, args: &[&str]) -> Result<String> {
        self.git_in(&self.0.workspace, &self.0.token, args)
    }

    /// The token goes to this server alone, and is neither on disk nor in a command line.
    fn git_in(&self, folder: &Path, token: &str, args: &[&str]) -> Result<String> {
        let key = format!("http.{}/.extraheader", self.0.server_url.trim_end_matches('/'));
        let credentials = base64::prelude::BASE64_STANDARD.encode(format!("x-access-token:{token}"));
        let header = format!("Authorization: Basic {credentials}");
        // The empty value drops a header that the checkout has persisted, since GitHub refuses two.
        let settings = [(key.as_str(), ""), (&key, &header), ("core.hooksPath", "/dev/null"), ("gc.auto", "0")];
        let mut git = Command::new("git");
        // The job's own settings, such as `safe.directory` or a proxy, come first.
        let inherited = variable("GIT_CONFIG_COUNT").and_then(|count| count.parse::<u16>().ok()).map_or(0, usize::from);
        for (index, (key, value)) in (inherited..).zip(settings) {
            git.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        git.env("GIT_CONFIG_COUNT", (inherited + settings.len()).to_string()).env("GIT_TERMINAL_PROMPT", "0");
        let output = git.args(args).current_dir(folder).stdin(Stdio::null()).output().explain("run git", REMEDY)?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned());
        }
        let said = String::from_utf8_lossy(&output.stderr);
        Err(Error::new(format!("`git {}` failed: {}", args.first().unwrap_or(&""), said.trim()), REMEDY))
    }
}
