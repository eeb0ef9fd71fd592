//! What people do on GitHub, and the webhook payloads that follow.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::git::git;
use super::{PullState, RepoState, Shared, schema, user};
use crate::support::write_file;

#[derive(Clone)]
pub struct Repo {
    pub name: String,
    /// The bare repository that is served.
    pub path: PathBuf,
    /// Where commits are made before they are pushed.
    work: PathBuf,
    pub shared: Shared,
}

impl Repo {
    pub(super) fn create(shared: Shared, name: &str, files: &[(&str, &str)]) -> Self {
        let root = shared.lock().root.clone();
        let (path, work) = (root.join(format!("{name}.git")), root.join(format!("{name}.work")));
        git(&root, &["init", "-q", "--bare", "-b", "main", &format!("{name}.git")]);
        git(&root, &["init", "-q", "-b", "main", &format!("{name}.work")]);
        let repo = Self { name: name.to_owned(), path, work, shared };
        repo.commit(files, "Start");
        repo.publish("refs/heads/main");
        let id = repo.shared.lock().next_id();
        repo.shared.lock().repos.insert(name.into(), RepoState { id, name: name.into(), ..RepoState::default() });
        repo
    }

    /// Runs git in the served repository.
    pub fn git(&self, args: &[&str]) -> String {
        git(&self.path, args)
    }

    pub fn grant(&self, login: &str, role: &str) {
        self.shared.lock().repo(&self.name).roles.insert(login.into(), role.into());
    }

    /// A branch that does not exist starts from `main`.
    pub fn push_to(&self, branch: &str, files: &[(&str, &str)]) -> String {
        let is_new = self.git(&["branch", "--list", branch]).is_empty();
        self.switch_to(if is_new { "main" } else { branch });
        self.commit(files, "Change");
        self.publish(&format!("refs/heads/{branch}"))
    }

    pub fn push_bytes_to(&self, branch: &str, path: &str, content: &[u8]) {
        self.switch_to(branch);
        write_file(&self.work.join(path), content);
        self.commit(&[], "Change");
        self.publish(&format!("refs/heads/{branch}"));
    }

    pub fn open(&self, author: &str, branch: &str, files: &[(&str, &str)]) -> Pull {
        self.open_with(PullState { author: author.into(), branch: branch.into(), ..PullState::default() }, files)
    }

    pub fn open_from_fork(&self, author: &str, branch: &str, files: &[(&str, &str)]) -> Pull {
        self.open_with(
            PullState { author: author.into(), branch: branch.into(), is_fork: true, ..PullState::default() },
            files,
        )
    }

    fn open_with(&self, pull: PullState, files: &[(&str, &str)]) -> Pull {
        let pull = self.add_pull(PullState { base: "main".into(), head: self.git(&["rev-parse", "main"]), ..pull });
        pull.push(files);
        pull
    }

    /// A pull request from a commit that is already there.
    pub fn add_pull(&self, pull: PullState) -> Pull {
        let mut state = self.shared.lock();
        let pulls = &mut state.repo(&self.name).pulls;
        let number = pulls.len() as u64 + 1;
        pulls.insert(number, PullState { number, ..pull });
        Pull { repo: self.clone(), number }
    }

    /// Replaces the history with one that has the same commits every time: `main`, and a pull request by `agent`
    /// from each of `branches`. `stream` is for `git fast-import`.
    pub fn import(&self, stream: &str, branches: &[&str]) -> Vec<Pull> {
        let mut import = std::process::Command::new("git");
        import.args(["fast-import", "--quiet", "--force"]).current_dir(&self.path);
        let mut import = import.stdin(std::process::Stdio::piped()).spawn().expect("git");
        std::io::Write::write_all(&mut import.stdin.take().expect("stdin"), stream.as_bytes()).expect("the stream");
        assert!(import.wait().expect("git fast-import").success());
        git(&self.work, &["fetch", "-q", &self.path.to_string_lossy(), "+refs/heads/*:refs/imported/*"]);
        let open = |branch: &&str| {
            let [head, base_sha] = [branch, "main"].map(|name| self.git(&["rev-parse", name]));
            let (author, branch, base) = ("agent".into(), (*branch).into(), "main".into());
            self.add_pull(PullState {
                author,
                branch,
                before: base_sha.clone(),
                head,
                base,
                base_sha,
                ..PullState::default()
            })
        };
        branches.iter().map(open).collect()
    }

    /// The newest status of a context on a commit.
    pub fn status(&self, commit: &str, context: &str) -> Option<Value> {
        let mut state = self.shared.lock();
        let mut statuses = state.repo(&self.name).statuses.iter().rev();
        statuses.find(|(sha, status)| sha == commit && status["context"] == context).map(|it| it.1.clone())
    }

    fn switch_to(&self, revision: &str) {
        git(&self.work, &["checkout", "-q", "--detach", &self.git(&["rev-parse", revision])]);
    }

    fn commit(&self, files: &[(&str, &str)], message: &str) {
        for (path, text) in files {
            write_file(&self.work.join(path), text.as_bytes());
        }
        git(&self.work, &["add", "-A", "-f"]);
        git(&self.work, &["commit", "-q", "--allow-empty", "-m", message]);
    }

    fn publish(&self, reference: &str) -> String {
        git(&self.work, &["push", "-q", "-f", &self.path.to_string_lossy(), &format!("HEAD:{reference}")]);
        git(&self.work, &["rev-parse", "HEAD"])
    }

    fn payload(&self, webhook: &str, sender: &str, mut payload: Value) -> Value {
        payload["repository"] = self.shared.lock().repository_json(&self.name);
        payload["sender"] = user(sender);
        schema::webhook(&webhook.replace('_', "-"), payload)
    }
}

#[derive(Clone)]
pub struct Pull {
    pub repo: Repo,
    pub number: u64,
}

impl Pull {
    pub fn with<T>(&self, change: impl FnOnce(&mut PullState) -> T) -> T {
        change(self.repo.shared.lock().repo(&self.repo.name).pulls.get_mut(&self.number).expect("the pull request"))
    }

    pub fn head(&self) -> String {
        self.with(|pull| pull.head.clone())
    }

    pub fn push(&self, files: &[(&str, &str)]) {
        self.push_with_message(files, "Change");
    }

    pub fn push_with_message(&self, files: &[(&str, &str)], message: &str) {
        self.repo.switch_to(&self.head());
        self.repo.commit(files, message);
        self.move_head();
    }

    pub fn rebase(&self) {
        self.repo.switch_to(&self.head());
        git(&self.repo.work, &["rebase", "-q", &self.base_tip()]);
        self.move_head();
    }

    fn base_tip(&self) -> String {
        self.repo.git(&["rev-parse", &self.with(|pull| pull.base.clone())])
    }

    fn move_head(&self) {
        let (head, base_sha) = (self.repo.publish(&format!("refs/pull/{}/head", self.number)), self.base_tip());
        if let Some(branch) = self.with(|pull| (!pull.is_fork).then(|| pull.branch.clone())) {
            self.repo.git(&["update-ref", &format!("refs/heads/{branch}"), &head]);
        }
        self.with(|pull| (pull.before, pull.base_sha) = (std::mem::replace(&mut pull.head, head), base_sha));
    }

    /// Gives the `edited` payload.
    pub fn retarget(&self, base: &str) -> Value {
        let tip = self.repo.git(&["rev-parse", base]);
        let old =
            self.with(|it| (std::mem::replace(&mut it.base, base.into()), std::mem::replace(&mut it.base_sha, tip)));
        self.event_with(
            "edited",
            json!({ "changes": { "base": { "ref": { "from": old.0 }, "sha": { "from": old.1 } } } }),
        )
    }

    /// Gives the `edited` payload.
    pub fn describe(&self, text: &str) -> Value {
        let old = self.with(|pull| pull.body.replace(text.into()));
        self.event_with("edited", json!({ "changes": { "body": { "from": old.unwrap_or_default() } } }))
    }

    pub fn say(&self, login: &str, text: &str) -> u64 {
        self.repo.shared.lock().add_comment(&self.repo.name, self.number, login, text)["id"].as_u64().expect("an id")
    }

    /// An app posts under a user's name.
    pub fn say_through_app(&self, login: &str, text: &str) -> u64 {
        let id = self.say(login, text);
        let mut state = self.repo.shared.lock();
        state.repo(&self.repo.name).comment(id).expect("the comment")["performed_via_github_app"] =
            json!({ "slug": "helper" });
        id
    }

    pub fn edit_comment(&self, id: u64, text: &str) {
        self.repo.shared.lock().edit_comment(&self.repo.name, id, text).expect("the comment");
    }

    pub fn delete_comment(&self, id: u64) {
        self.repo.shared.lock().repo(&self.repo.name).delete_comment(id);
    }

    pub fn comments(&self) -> Vec<Value> {
        self.with(|pull| pull.comments.clone())
    }

    /// Puts back comments that were recorded.
    pub fn restore_comments(&self, comments: &Value) {
        let comments = self.repo.shared.lock().adopt(comments);
        self.with(|pull| pull.comments = comments);
    }

    /// The payload of a `pull_request` event.
    pub fn event(&self, action: &str) -> Value {
        let moved = self.with(|pull| json!({ "before": pull.before, "after": pull.head }));
        self.event_with(action, if action == "synchronize" { moved } else { json!({}) })
    }

    pub fn event_with(&self, action: &str, mut payload: Value) -> Value {
        (payload["action"], payload["number"]) = (action.into(), self.number.into());
        payload["pull_request"] = self.repo.shared.lock().pull_json(&self.repo.name, self.number);
        self.repo.payload(&format!("pull-request-{action}"), &self.with(|pull| pull.author.clone()), payload)
    }

    /// The payload of an `issue_comment` event, for a comment that was just made.
    pub fn comment_event(&self, id: u64) -> Value {
        let comment = self.comments().into_iter().find(|comment| comment["id"] == id).expect("the comment");
        let url = format!("{}/repos/{}/pulls/{}", self.repo.shared.lock().url, self.repo.name, self.number);
        let issue = json!({ "number": self.number, "user": user(&self.with(|pull| pull.author.clone())),
            "pull_request": { "url": url } });
        let sender = comment["user"]["login"].as_str().expect("a login").to_owned();
        self.repo.payload(
            "issue-comment-created",
            &sender,
            json!({ "action": "created", "issue": issue, "comment": comment }),
        )
    }

    /// Merges the head into the base's tip on a queue branch, and gives the `merge_group` payload.
    pub fn enqueue(&self) -> Value {
        let (base, base_sha) = (self.with(|pull| pull.base.clone()), self.base_tip());
        self.repo.switch_to(&base_sha);
        git(&self.repo.work, &["merge", "-q", "--no-ff", "-m", "Merge", &self.head()]);
        let head_ref = format!("refs/heads/gh-readonly-queue/{base}/pr-{}-{base_sha}", self.number);
        let group = json!({ "head_sha": self.repo.publish(&head_ref), "head_ref": head_ref, "base_sha": base_sha,
            "base_ref": format!("refs/heads/{base}") });
        self.repo.payload(
            "merge-group-checks-requested",
            "maintainer",
            json!({ "action": "checks_requested", "merge_group": group }),
        )
    }
}
