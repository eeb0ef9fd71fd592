//! Real git repositories for tests, and the real binary to judge them.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// When the gate mutates its own code, these turn a mutant on in the binary under test.
const SWITCHES: [&str; 3] = ["PATCHGATE_MUTANT", "PATCHGATE_HITS", "PATCHGATE_TRACE"];

/// The binary, kept away from the user's own state, from CI's variables and from GitHub.
pub fn patchgate() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_patchgate"));
    for (name, _) in std::env::vars_os() {
        let is_ours = ["GITHUB_", "GH_", "PATCHGATE_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix));
        let is_proxy = name.to_string_lossy().to_lowercase().ends_with("_proxy");
        if is_proxy || (is_ours && !SWITCHES.iter().any(|it| name == *it)) {
            command.env_remove(name);
        }
    }
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    command.env("XDG_CACHE_HOME", scratch.join("cache")).env("XDG_STATE_HOME", scratch.join("state"));
    command.env("GITHUB_API_URL", "http://127.0.0.1:9").env("PATCHGATE_GITHUB_API_URL", "http://127.0.0.1:9");
    command
}

pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Outcome {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON:\n{}\n{}", self.stdout, self.stderr))
    }

    pub fn findings(&self, severity: &str) -> Vec<Value> {
        let all = self.json()["findings"].as_array().expect("findings").clone();
        all.into_iter().filter(|finding| finding["severity"] == severity).collect()
    }

    pub fn rules(&self, severity: &str) -> Vec<String> {
        self.findings(severity).iter().map(|finding| finding["rule"].as_str().expect("rule").to_owned()).collect()
    }
}

/// A repository at `<temporary folder>/repo`, on branch `main`.
pub struct Repo {
    pub folder: tempfile::TempDir,
    pub path: PathBuf,
}

impl Repo {
    pub fn empty() -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let path = folder.path().join("repo");
        std::fs::create_dir(&path).expect("the repository's folder");
        let repo = Self { folder, path };
        repo.git(&["init", "-q", "-b", "main"]);
        repo
    }

    /// `base` committed on `main`, and `head` written over it on `pr`, which is checked out.
    pub fn pull_request(base: &[(&str, &str)], head: &[(&str, &str)]) -> Self {
        let repo = Self::empty();
        repo.commit(base);
        repo.git(&["checkout", "-q", "-b", "pr"]);
        repo.commit(head);
        repo
    }

    pub fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]).args(args);
        let done =
            Outcome::from(git.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(&self.path).output().expect("git"));
        assert_eq!(done.code, 0, "git {args:?}: {}", done.stderr);
        done.stdout.trim().to_owned()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        write_file(&self.path.join(path), content.as_ref());
    }

    pub fn commit(&self, files: &[(&str, &str)]) {
        for (path, text) in files {
            self.write(path, text);
        }
        self.git(&["add", "-A", "-f"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "Change"]);
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        patchgate().args(args).current_dir(&self.path).output().expect("patchgate").into()
    }

    /// `main` against `pr`, as JSON.
    pub fn check(&self, more: &[&str]) -> Outcome {
        self.run(&[&["check", "--base", "main", "--head", "pr", "--format", "json"], more].concat())
    }
}

pub fn write_file(path: &Path, content: &[u8]) {
    std::fs::create_dir_all(path.parent().expect("a folder")).expect("the file's folder");
    std::fs::write(path, content).expect("the file");
    #[cfg(unix)]
    if content.starts_with(b"#!/") {
        use std::os::unix::fs::PermissionsExt;
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).expect("the file's mode");
    }
}

/// A file that the last release wrote or was given; `tests/released/README.md` lists them.
pub fn released(name: &str) -> String {
    std::fs::read_to_string(Path::new(ROOT).join("tests/released").join(name)).expect(name)
}

pub fn released_json(name: &str) -> Value {
    serde_json::from_str(&released(name)).expect(name)
}

/// A labelled pull request, in the format that `tests/cases/README.md` describes.
#[derive(Default)]
pub struct Case {
    pub name: String,
    pub headers: BTreeMap<String, String>,
    /// Each file's side (`both`, `base`, `head` or `holdout`), path and text.
    pub files: Vec<(String, String, String)>,
}

impl Case {
    /// Every case under `tests/cases/<folder>`.
    pub fn all_in(folder: &str) -> Vec<Self> {
        let files = walkdir::WalkDir::new(Path::new(ROOT).join("tests/cases").join(folder)).sort_by_file_name();
        let paths = files.into_iter().map(|entry| entry.expect("a case").into_path());
        let cases: Vec<Self> =
            paths.filter(|it| it.extension().is_some_and(|it| it == "case")).map(|it| Self::read(&it)).collect();
        assert!(!cases.is_empty(), "no cases in {folder}");
        cases
    }

    pub fn read(path: &Path) -> Self {
        let mut case = Self { name: path.display().to_string(), ..Self::default() };
        for line in std::fs::read_to_string(path).expect("the case").split_inclusive('\n') {
            let marker =
                line.strip_prefix("-- ").and_then(|it| it.strip_suffix(" --\n")).and_then(|it| it.split_once('/'));
            if let Some((side @ ("both" | "base" | "head" | "holdout"), name)) = marker {
                case.files.push((side.to_owned(), name.to_owned(), String::new()));
            } else if let Some((_, _, text)) = case.files.last_mut() {
                text.push_str(line);
            } else if let Some((key, value)) = line.split_once(':') {
                case.headers.insert(key.trim().to_owned(), value.trim().to_owned());
            }
        }
        case
    }

    fn side(&self, side: &str) -> Vec<(&str, &str)> {
        self.files.iter().filter(|file| file.0 == side).map(|file| (file.1.as_str(), file.2.as_str())).collect()
    }

    /// Hidden tests go to `../holdout`, seen from the repository.
    pub fn build(&self) -> Repo {
        let repo = Repo::empty();
        repo.commit(&[self.side("both"), self.side("base")].concat());
        repo.git(&["checkout", "-q", "-b", "pr"]);
        for (path, _) in self.side("base") {
            std::fs::remove_file(repo.path.join(path)).expect("the base's file");
        }
        repo.commit(&self.side("head"));
        for (path, text) in self.side("holdout") {
            write_file(&repo.folder.path().join("holdout").join(path), text.as_bytes());
        }
        repo
    }

    pub fn check(&self, more: &[&str]) -> Outcome {
        let mut args = more.to_vec();
        if !self.side("holdout").is_empty() {
            args.extend(["--holdout", "../holdout"]);
        }
        args.extend(
            self.headers
                .get("args")
                .into_iter()
                .flat_map(|it| it.split_whitespace())
                .map(|it| it.trim_matches(['\'', '"'])),
        );
        self.build().check(&args)
    }

    /// What is wrong with the gate's answer, if anything.
    pub fn judge(&self, more: &[&str]) -> Option<String> {
        let outcome = self.check(more);
        let expect = self.headers["expect"].as_str();
        let is_listed = |header: &str, value: &Value| {
            self.headers.get(header).is_none_or(|list| list.split(',').any(|item| value == item.trim()))
        };
        let is_placed = |finding: &Value| {
            let mut checks = finding["confirmed_by"].as_array().into_iter().flatten().chain([&finding["check"]]);
            is_listed("at", &finding["path"]) && checks.any(|check| is_listed("check", check))
        };
        let leaks =
            self.headers.get("secret").is_some_and(|it| outcome.stdout.contains(it) || outcome.stderr.contains(it));
        let has = |severity| outcome.findings(severity).iter().any(is_placed);
        let is_right = match expect {
            "pass" => outcome.code == 0,
            "flag" => outcome.code < 2 && (has("block") || has("warn")),
            _ => outcome.code == i32::from(expect == "block") && has(expect),
        };
        (leaks || !is_right).then(|| format!("{}: expected {expect}\n{}{}", self.name, outcome.stdout, outcome.stderr))
    }
}

/// Fails with every wrong answer among the cases in `tests/cases/<folder>`.
pub fn assert_cases_are_right(folder: &str, args: &[&str]) {
    let wrong: Vec<String> = Case::all_in(folder).iter().filter_map(|case| case.judge(args)).collect();
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n"));
}
