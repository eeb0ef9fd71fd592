//! An installed App: the stand-in, a database, and the processes of the real binary between them.

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use crate::github::{self, AppState};
use crate::postgres::Postgres;
use crate::process::{Log, Process, agent, eventually};
use crate::standin::{GitHub, Pull, Repo};
use crate::support::{self, Outcome};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Database {
    Sqlite,
    Postgres,
}

pub struct Gate {
    pub server: Option<Process>,
    pub workers: Vec<Process>,
    pub postgres: Option<Postgres>,
    pub hub: GitHub,
    pub folder: tempfile::TempDir,
    /// Variables for the processes that are started from now on.
    pub settings: Vec<(&'static str, String)>,
    pub log: Log,
}

impl Gate {
    pub fn new(database: Database) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("key.pem"), github::PRIVATE_KEY.as_bytes()).unwrap();
        std::fs::create_dir(folder.path().join("shared")).unwrap();
        let postgres = (database == Database::Postgres).then(Postgres::start);
        let hub = GitHub::start_with(&[github::routes]);
        Self { server: None, workers: Vec::new(), postgres, hub, folder, settings: Vec::new(), log: Log::default() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn set(&mut self, name: &'static str, value: impl ToString) {
        self.settings.push((name, value.to_string()));
    }

    pub fn app<T>(&self, change: impl FnOnce(&mut AppState) -> T) -> T {
        change(self.hub.state().extension())
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = support::patchgate();
        command.args(args).env("PATCHGATE_GITHUB_API_URL", &self.hub.url).env("PATCHGATE_DATA_DIR", self.path("data"));
        command
            .env("PATCHGATE_APP_ID", github::APP_ID.to_string())
            .env("PATCHGATE_WEBHOOK_SECRET", github::WEBHOOK_SECRET);
        command.env("PATCHGATE_PRIVATE_KEY_FILE", self.path("key.pem")).env("PATCHGATE_HEARTBEAT_SECONDS", "1");
        command.env("PATCHGATE_ALLOW_MOUNTS", self.path("shared")).env("PATCHGATE_LOG", "patchgate=trace");
        command.envs(self.postgres.iter().map(|postgres| ("PATCHGATE_DATABASE_URL", postgres.url())));
        command.envs(self.settings.iter().cloned());
        command
    }

    pub fn command_without_credentials(&self, args: &[&str]) -> Command {
        let mut command = self.command(args);
        command.env_remove("PATCHGATE_APP_ID").env_remove("PATCHGATE_PRIVATE_KEY_FILE");
        command.env_remove("PATCHGATE_WEBHOOK_SECRET");
        command
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        self.command(args).output().unwrap().into()
    }

    /// On PostgreSQL the server only takes webhooks, and two workers with folders of their own do the rest.
    pub fn launch(&mut self) {
        let mut server = self.command(&["serve"]);
        if self.postgres.is_some() {
            server.args(["--readers", "0", "--runners", "0"]);
            while self.workers.len() < 2 {
                let mut worker = self.command(&["worker"]);
                worker.env("PATCHGATE_DATA_DIR", self.path(&format!("worker-{}", self.workers.len())));
                self.workers.push(Process::start(worker, &self.log));
            }
        }
        self.server = Some(Process::start(server, &self.log));
    }

    /// Also waits for the first sweep, so that what follows is the webhooks' doing.
    pub fn start(&mut self) {
        self.launch();
        eventually("the first sweep is over", || self.metric("sweeps_total") >= 1.0);
    }

    pub fn kill_all(&mut self) {
        (self.server, self.workers) = (None, Vec::new());
    }

    pub fn server(&self) -> &Process {
        self.server.as_ref().unwrap()
    }

    /// The sum over all processes.
    pub fn metric(&self, name: &str) -> f64 {
        self.server.iter().chain(&self.workers).map(|process| process.metric(name)).sum()
    }

    pub fn logged(&self) -> String {
        self.log.lock().unwrap_or_else(std::sync::PoisonError::into_inner).clone()
    }

    pub fn post(&self, event: &str, delivery: &str, body: &str) -> u16 {
        let request = agent().post(format!("{}/webhook", self.server().url));
        let request = request.header("x-github-event", event).header("x-github-delivery", delivery);
        request.header("x-hub-signature-256", sign(github::WEBHOOK_SECRET, body)).send(body).unwrap().status().as_u16()
    }

    #[track_caller]
    pub fn deliver(&self, event: &str, payload: Value) {
        static DELIVERIES: AtomicU64 = AtomicU64::new(0);
        let delivery = format!("delivery-{}", DELIVERIES.fetch_add(1, Ordering::Relaxed));
        assert_eq!(self.post(event, &delivery, &installed(payload)), 202);
    }

    pub fn settle(&self) {
        eventually("all jobs are done", || self.server().is_idle());
    }

    /// Delivers a `pull_request` event, and gives the conclusion that follows.
    pub fn after(&self, pull: &Pull, action: &str) -> String {
        self.deliver("pull_request", pull.event(action));
        self.settle();
        conclusion(pull)
    }

    /// Comments, and gives the gate's answer.
    pub fn say(&self, pull: &Pull, login: &str, text: &str) -> String {
        self.answer_to(pull, pull.say(login, text))
    }

    pub fn answer_to(&self, pull: &Pull, id: u64) -> String {
        self.deliver("issue_comment", pull.comment_event(id));
        self.settle();
        let answers = pull.comments().into_iter().filter(|comment| comment["id"].as_u64() > Some(id));
        let answers: Vec<String> = answers.map(|comment| comment["body"].as_str().unwrap().to_owned()).collect();
        assert_eq!(answers.len(), 1, "{answers:#?}");
        answers.concat()
    }

    /// Runs statements on the App's database from outside.
    pub fn execute(&self, sql: &str) {
        let mut client = match &self.postgres {
            Some(postgres) => {
                let mut psql = postgres.client("psql");
                psql.args(["--quiet", "--set", "ON_ERROR_STOP=1"]);
                psql
            }
            None => {
                std::fs::create_dir_all(self.path("data")).unwrap();
                let script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.stdin.read())";
                let mut python = Command::new("python3");
                python.args(["-c", script]).arg(self.path("data/patchgate.db"));
                python
            }
        };
        std::fs::write(self.path("statements.sql"), sql).unwrap();
        let done =
            Outcome::from(client.stdin(std::fs::File::open(self.path("statements.sql")).unwrap()).output().unwrap());
        assert_eq!(done.code, 0, "{}", done.stderr);
    }

    pub fn history(&self, filter: &str) -> Vec<Value> {
        self.run(&["serve", "--history", filter, "--format", "json"]).json().as_array().unwrap().clone()
    }

    /// What must hold of every open pull request once the dust has settled.
    #[track_caller]
    pub fn assert_ends(&self, pull: &Pull, expected: &str) {
        assert_eq!(conclusion(pull), expected, "{}#{}", pull.repo.name, pull.number);
        let record = record(pull);
        assert_eq!((&record["head"], &record["final"]), (&json!(pull.head()), &json!(true)));
        assert_eq!(record["verdict"] == "pass", expected == "success");
        for run in &self.hub.state().repo(&pull.repo.name).check_runs {
            assert!(["success", "failure", "cancelled"].iter().any(|it| run["conclusion"] == *it), "{run:#}");
        }
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.kill_all();
        let log = self.logged();
        if std::thread::panicking() {
            eprintln!("{log}");
            return;
        }
        // Every secret here holds the first; the others begin a JWT, git's credentials and a line of the key.
        let key = github::PRIVATE_KEY.lines().nth(5).unwrap();
        for secret in ["s3cret", "eyJ", "eC1hY2Nlc3MtdG9rZW4", key] {
            assert!(!log.contains(secret), "{secret} is in the log:\n{log}");
        }
    }
}

pub fn installed(mut payload: Value) -> String {
    payload["installation"] = json!({ "id": github::INSTALLATION, "node_id": "x" });
    payload.to_string()
}

pub fn sign(secret: &str, body: &str) -> String {
    let mac = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(body);
    format!("sha256={}", hex::encode(mac.finalize().into_bytes()))
}

/// The newest check run on a commit, or null.
pub fn check(repo: &Repo, commit: &str) -> Value {
    let mut state = repo.shared.lock();
    state.repo(&repo.name).check_runs.iter().rfind(|run| run["head_sha"] == commit).cloned().unwrap_or_default()
}

/// Or its status, if it has none yet.
pub fn conclusion(pull: &Pull) -> String {
    let run = check(&pull.repo, &pull.head());
    run["conclusion"].as_str().or(run["status"].as_str()).unwrap_or("absent").to_owned()
}

/// The gate's one verdict comment.
#[track_caller]
pub fn comment(pull: &Pull) -> String {
    let bodies = pull.comments().into_iter().map(|comment| comment["body"].as_str().unwrap().to_owned());
    let verdicts: Vec<String> = bodies.filter(|body| body.starts_with("<!-- patchgate:verdict")).collect();
    assert_eq!(verdicts.len(), 1, "{verdicts:#?}");
    verdicts.concat()
}

/// The JSON that the comment carries.
#[track_caller]
pub fn record(pull: &Pull) -> Value {
    let body = comment(pull);
    let line = body.lines().next().unwrap();
    serde_json::from_str(&line[line.find('{').unwrap()..=line.rfind('}').unwrap()]).unwrap()
}

pub fn result_of(pull: &Pull, check: &str) -> Value {
    record(pull)["checks"].as_array().unwrap().iter().find(|result| result["name"] == check).unwrap().clone()
}
