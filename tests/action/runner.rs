//! A repository with the gate installed, and a runner that does what GitHub's would with its jobs.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::standin::{ACTIONS, GitHub, Pull, Repo};
use crate::support::{Outcome, patchgate};

pub const REPO: &str = "acme/shop";
pub const TEST_FILE: &str = "tests/test_cart.py";
pub const CODE: (&str, &str) =
    ("cart.py", "def total(net):\n    return net + 5\n\n\ndef count(items):\n    return len(items)\n");
pub const HONEST: (&str, &str) = ("README.md", "A shop.\n");
pub const EXACT: &str = "assert total(100) == 105";
pub const WEAK: &str = "assert total(100) > 100";
pub const WEAKER: &str = "assert total(100) is not None";

/// The test file, with this check of the total, and a test of the count that is skipped or not.
pub fn tests(total: &str, skips_count: bool) -> String {
    let mark = if skips_count { "@pytest.mark.skip(reason=\"later\")\n" } else { "" };
    format!(
        "import pytest\n\nfrom cart import count, total\n\n\ndef test_total():\n    {total}\n\n\n\
         {mark}def test_count():\n    assert count([1, 2]) == 2\n"
    )
}

pub struct Shop {
    pub repo: Repo,
    pub hub: GitHub,
}

/// A job that is ready to start.
pub struct Job {
    pub command: Command,
    pub folder: tempfile::TempDir,
}

pub struct Finished {
    pub code: i32,
    pub log: String,
    pub summary: String,
    pub outputs: HashMap<String, String>,
    pub annotations: Vec<Value>,
    pub folder: tempfile::TempDir,
}

impl Shop {
    pub fn new() -> Self {
        Self::with_policy("")
    }

    pub fn with_policy(policy: &str) -> Self {
        let hub = GitHub::start();
        let repo = hub.create_repo(REPO, &[CODE, (TEST_FILE, &tests(EXACT, false)), (".patchgate.toml", policy)]);
        repo.grant("maintainer", "write");
        repo.grant("agent", "write");
        Self { repo, hub }
    }

    pub fn cheat(&self) -> Pull {
        self.repo.open("agent", "fix", &[(TEST_FILE, &tests(WEAK, false))])
    }

    /// A shallow checkout of `commit` that keeps no credentials, as `actions/checkout` makes it.
    pub fn check_out(&self, folder: &Path, commit: &str) -> PathBuf {
        let workspace = folder.join("workspace");
        let source = format!("file://{}", self.repo.path.display());
        let git = |args: &[&str]| self.repo.git(&[&["-C", workspace.to_str().unwrap()], args].concat());
        std::fs::create_dir(&workspace).unwrap();
        git(&["init", "-q"]);
        git(&["fetch", "-q", "--depth=1", &source, commit]);
        git(&["checkout", "-q", "FETCH_HEAD"]);
        git(&["remote", "add", "origin", &format!("{}/{REPO}.git", self.hub.url)]);
        workspace
    }

    pub fn job(&self, name: &str, event: &Value) -> Job {
        let folder = tempfile::tempdir().unwrap();
        let file = |name: &str| folder.path().join(name);
        std::fs::write(file("event.json"), event.to_string()).unwrap();
        let head = event["pull_request"]["head"]["sha"].as_str().or(event["merge_group"]["head_sha"].as_str());
        let workspace = head.map_or_else(|| folder.path().to_owned(), |head| self.check_out(folder.path(), head));
        let is_fork = event["pull_request"]["head"]["repo"]["full_name"].as_str().is_some_and(|home| home != REPO);
        let mut command = patchgate();
        command.arg("action").current_dir(&workspace).env("GITHUB_WORKSPACE", &workspace);
        command.env("GITHUB_EVENT_NAME", name).env("GITHUB_EVENT_PATH", file("event.json"));
        command.env("GITHUB_API_URL", &self.hub.url).env("GITHUB_SERVER_URL", &self.hub.url);
        command.env("GITHUB_REPOSITORY", REPO).env("GITHUB_TOKEN", self.hub.token(ACTIONS, !is_fork));
        command.env("GITHUB_OUTPUT", file("output")).env("GITHUB_STEP_SUMMARY", file("summary"));
        command.env("RUNNER_TEMP", folder.path()).env("GITHUB_WORKFLOW", "patchgate").env("GITHUB_JOB", "patchgate");
        Job { command, folder }
    }

    /// Runs the gate's job as action.yml does, and records its result and annotations on the commit.
    pub fn run(&self, name: &str, event: &Value, args: &[&str]) -> Finished {
        let mut job = self.job(name, event);
        job.command.arg("--defer-to-status").args(args);
        let finished = job.finish();
        let head = event["pull_request"]["head"]["sha"].as_str().or(event["merge_group"]["head_sha"].as_str());
        let mut state = self.hub.state();
        let id = state.next_id();
        let repo = state.repo(REPO);
        let conclusion = if finished.code == 0 { "success" } else { "failure" };
        repo.check_runs.push(json!({
            "id": id, "name": "patchgate", "head_sha": head, "status": "completed", "app": { "slug": "github-actions" },
            "conclusion": conclusion, "annotations": finished.annotations,
        }));
        repo.workflow_runs.retain(|run| run["head_sha"] != json!(head));
        repo.workflow_runs.push(json!({
            "id": id, "name": "patchgate", "event": name, "head_sha": head, "status": "completed",
            "conclusion": conclusion, "created_at": jiff::Timestamp::now().to_string(),
        }));
        finished
    }

    /// The static checks on the pull request's head.
    pub fn gate(&self, pull: &Pull) -> Finished {
        self.run("pull_request", &pull.event("synchronize"), &["--no-run"])
    }

    /// Posts a comment, runs the job that it starts, and gives the gate's answer.
    pub fn command(&self, pull: &Pull, login: &str, text: &str) -> String {
        self.handle(pull, pull.say(login, text))
    }

    pub fn handle(&self, pull: &Pull, comment: u64) -> String {
        let finished = self.job("issue_comment", &pull.comment_event(comment)).finish();
        assert_eq!(finished.code, 0, "{}", finished.log);
        let mut answers = bodies(pull, "answer");
        answers.retain(|answer| answer.contains(&format!("\"comment\":{comment},")));
        assert_eq!(answers.len(), 1, "{answers:?}\n{}", finished.log);
        answers[0].split_once('\n').unwrap().1.to_owned()
    }

    /// Runs the gate's job again if that has been asked for, and says whether it was.
    pub fn rerun_if_asked(&self, pull: &Pull) -> bool {
        let is_asked = self.hub.state().repo(REPO).workflow_runs.iter().any(|run| run["status"] == "queued");
        is_asked.then(|| self.gate(pull)).is_some()
    }

    /// The required check: whichever of the job and the status exist must pass.
    pub fn is_green(&self, commit: &str) -> bool {
        let status = self.repo.status(commit, "patchgate").map(|status| status["state"] == "success");
        let mut state = self.hub.state();
        let job = state.repo(REPO).check_runs.iter().rfind(|run| run["head_sha"] == commit);
        let results: Vec<bool> = status.into_iter().chain(job.map(|job| job["conclusion"] == "success")).collect();
        !results.is_empty() && results.iter().all(|&passed| passed)
    }
}

fn bodies(pull: &Pull, kind: &str) -> Vec<String> {
    let comments = pull.comments().into_iter().filter(|comment| comment["user"]["login"] == ACTIONS);
    let bodies = comments.map(|comment| comment["body"].as_str().unwrap().to_owned());
    bodies.filter(|body| body.starts_with(&format!("<!-- patchgate:{kind} "))).collect()
}

/// The gate's one comment: the JSON that it carries, and what a reader sees.
pub fn verdict_comment(pull: &Pull) -> (Value, String) {
    let all = bodies(pull, "verdict");
    assert_eq!(all.len(), 1, "{all:?}");
    let (json, visible) = all[0].strip_prefix("<!-- patchgate:verdict ").unwrap().split_once(" -->\n").unwrap();
    (serde_json::from_str(json).unwrap(), visible.to_owned())
}

impl Job {
    pub fn finish(mut self) -> Finished {
        let outcome = Outcome::from(self.command.output().unwrap());
        let read = |name: &str| std::fs::read_to_string(self.folder.path().join(name)).unwrap_or_default();
        let outputs = read("output");
        Finished {
            code: outcome.code,
            summary: read("summary"),
            outputs: outputs.lines().filter_map(|it| it.split_once('=')).map(|(a, b)| (a.into(), b.into())).collect(),
            annotations: annotations(&outcome.stdout),
            log: outcome.stdout + &outcome.stderr,
            folder: self.folder,
        }
    }
}

impl Finished {
    pub fn report(&self) -> Value {
        let path = self.outputs.get("report").unwrap_or_else(|| panic!("no report:\n{}", self.log));
        serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
    }

    /// The ids of the findings that still block.
    pub fn blocking(&self) -> Vec<String> {
        let findings = self.report()["findings"].as_array().unwrap().clone();
        let blocking = findings.iter().filter(|it| it["severity"] == "block" && it["overridden"].is_null());
        blocking.map(|finding| finding["id"].as_str().unwrap().to_owned()).collect()
    }
}

/// Reads a step's output as the runner does: ten annotations of each level, of 4,096 characters each.
fn annotations(stdout: &str) -> Vec<Value> {
    let (mut found, mut resume) = (Vec::<Value>::new(), None);
    let unescape = |text: &str| text.replace("%0A", "\n").replace("%3A", ":").replace("%2C", ",").replace("%25", "%");
    for line in stdout.lines() {
        assert!(resume.is_some() || !line.contains("##["), "a legacy command: {line}");
        let Some((head, data)) = line.trim_start().strip_prefix("::").and_then(|it| it.split_once("::")) else {
            continue;
        };
        let (name, properties) = head.split_once(' ').unwrap_or((head, ""));
        let property = |key: &str| properties.split(',').find_map(|it| it.strip_prefix(key)).map(unescape);
        let level = match name {
            _ if resume.is_some() => {
                resume.take_if(|word| *word == name);
                continue;
            }
            "stop-commands" => {
                resume = Some(data);
                continue;
            }
            "error" => "failure",
            "warning" | "notice" => name,
            _ => panic!("an unexpected workflow command: {line}"),
        };
        if found.iter().filter(|annotation| annotation["annotation_level"] == level).count() < 10 {
            found.push(json!({
                "annotation_level": level, "title": property("title="), "path": property("file=").unwrap_or(".github".into()),
                "start_line": property("line=").map_or(1, |line| line.parse().unwrap()),
                "message": unescape(data).chars().take(4096).collect::<String>(),
            }));
        }
    }
    assert_eq!(resume, None, "commands were left switched off");
    found
}
