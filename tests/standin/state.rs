//! What the stand-in remembers.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Fault, Reply, Request, Routes};

pub struct Token {
    pub login: String,
    pub can_write: bool,
    /// The only repository that it opens; all when absent.
    pub repo: Option<String>,
}

pub struct State {
    pub url: String,
    /// Holds `<owner>/<name>.git`.
    pub root: PathBuf,
    pub repos: BTreeMap<String, RepoState>,
    pub tokens: HashMap<String, Token>,
    /// The most items on a page, whatever is asked for.
    pub page_size: usize,
    /// The method and path of every call.
    pub log: Vec<String>,
    pub violations: Vec<String>,
    pub faults: Vec<(String, String, Fault)>,
    pub limited_until: Option<std::time::Instant>,
    /// Calls that came before a rate limit's wait was over.
    pub calls_while_limited: usize,
    pub routes: Vec<Routes>,
    last_id: u64,
    extensions: HashMap<TypeId, Box<dyn Any + Send>>,
}

#[derive(Default)]
pub struct RepoState {
    pub id: u64,
    pub name: String,
    /// Each collaborator's `role_name`.
    pub roles: HashMap<String, String>,
    pub pulls: BTreeMap<u64, PullState>,
    /// With their commits, oldest first.
    pub statuses: Vec<(String, Value)>,
    /// Each may hold its `annotations`.
    pub check_runs: Vec<Value>,
    pub workflow_runs: Vec<Value>,
    /// The name and the content of each asset of its one release.
    pub assets: Vec<(String, String)>,
}

#[derive(Debug, Default, Clone)]
pub struct PullState {
    pub number: u64,
    pub author: String,
    pub body: Option<String>,
    pub branch: String,
    pub head: String,
    /// The head before the last push.
    pub before: String,
    pub base: String,
    /// As on GitHub, it trails the base's tip until the next push.
    pub base_sha: String,
    pub is_fork: bool,
    pub is_draft: bool,
    pub is_closed: bool,
    /// Its conversation takes no comment through the API.
    pub is_locked: bool,
    pub labels: Vec<String>,
    pub comments: Vec<Value>,
}

pub fn user(login: &str) -> Value {
    json!({ "login": login, "type": if login.ends_with("[bot]") { "Bot" } else { "User" } })
}

impl State {
    pub(super) fn new(url: &str, root: &Path, routes: &[Routes]) -> Self {
        Self {
            url: url.to_owned(),
            root: root.to_owned(),
            repos: BTreeMap::new(),
            tokens: HashMap::new(),
            page_size: 100,
            log: Vec::new(),
            violations: Vec::new(),
            faults: Vec::new(),
            limited_until: None,
            calls_while_limited: 0,
            routes: routes.to_vec(),
            last_id: 1000,
            extensions: HashMap::new(),
        }
    }

    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    /// The objects of a list that was recorded. Whatever is made from now on gets a higher id.
    pub fn adopt(&mut self, recorded: &Value) -> Vec<Value> {
        let objects = recorded.as_array().expect("a list").clone();
        self.last_id = objects.iter().filter_map(|it| it["id"].as_u64()).fold(self.last_id, u64::max);
        objects
    }

    /// A second later at every call, so that no test depends on the clock.
    pub fn now(&mut self) -> String {
        jiff::Timestamp::from_second(1_790_000_000 + self.next_id().cast_signed()).expect("a time").to_string()
    }

    pub fn extension<T: Default + Send + 'static>(&mut self) -> &mut T {
        let slot = self.extensions.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(T::default()));
        slot.downcast_mut().expect("the extension's type")
    }

    pub fn repo(&mut self, name: &str) -> &mut RepoState {
        self.repos.get_mut(name).expect("the repository")
    }

    /// The request's token, if it opens this repository.
    pub fn caller(&self, request: &Request, repo: &str) -> Option<&Token> {
        self.tokens.get(request.token.as_ref()?).filter(|token| token.repo.as_ref().is_none_or(|only| only == repo))
    }

    /// One page of a list, which is wrapped under `key` if there is one.
    pub fn page(&self, request: &Request, items: Vec<Value>, key: Option<&str>) -> Reply {
        let number = |name: &str, default| request.query.get(name).and_then(|it| it.parse().ok()).unwrap_or(default);
        let (size, page): (usize, usize) = (number("per_page", 30).min(self.page_size), number("page", 1));
        let shown: Vec<&Value> = items.iter().skip((page - 1) * size).take(size).collect();
        let body = key.map_or_else(|| json!(shown), |key| json!({ "total_count": items.len(), key: shown }));
        if page * size >= items.len() {
            return Reply::json(200, body);
        }
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(request.query.iter().filter(|(name, _)| *name != "page"));
        let next =
            format!("{}{}?{}", self.url, request.path, query.append_pair("page", &(page + 1).to_string()).finish());
        Reply::json(200, body).header("link", format!("<{next}>; rel=\"next\""))
    }

    pub fn repository_json(&self, repo: &str) -> Value {
        let (owner, name) = repo.split_once('/').expect("owner/name");
        json!({
            "id": self.repos.get(repo).map_or(1, |repo| repo.id), "name": name, "full_name": repo, "owner": user(owner),
            "private": true, "default_branch": "main", "clone_url": format!("{}/{repo}.git", self.url),
            "html_url": format!("{}/{repo}", self.url),
        })
    }

    pub fn pull_json(&self, repo: &str, number: u64) -> Value {
        let pull = &self.repos[repo].pulls[&number];
        // Whatever changes the pull request or its comments moves this, though not always forwards.
        let mut content = std::hash::DefaultHasher::new();
        std::hash::Hash::hash(&format!("{pull:?}"), &mut content);
        let updated = 1_780_000_000 + (std::hash::Hasher::finish(&content) % 10_000_000).cast_signed();
        let home = if pull.is_fork { format!("{}/fork", pull.author) } else { repo.to_owned() };
        json!({
            "number": number, "state": if pull.is_closed { "closed" } else { "open" }, "draft": pull.is_draft,
            "locked": pull.is_locked,
            "user": user(&pull.author), "title": "Change",
            "comments": pull.comments.len(), "updated_at": jiff::Timestamp::from_second(updated).expect("a time").to_string(),
            "body": pull.body,
            "labels": pull.labels.iter().map(|name| json!({ "name": name })).collect::<Vec<_>>(),
            "head": { "ref": pull.branch, "sha": pull.head, "repo": self.repository_json(&home) },
            "base": { "ref": pull.base, "sha": pull.base_sha, "repo": self.repository_json(repo) },
        })
    }

    /// As lists give it.
    pub fn simple_pull_json(&self, repo: &str, number: u64) -> Value {
        let mut pull = self.pull_json(repo, number);
        pull.as_object_mut().expect("an object").remove("comments");
        pull
    }

    pub fn add_comment(&mut self, repo: &str, number: u64, login: &str, body: &str) -> Value {
        let (id, now) = (self.next_id(), self.now());
        let app = login.strip_suffix("[bot]").map(|slug| json!({ "slug": slug }));
        let comment = json!({
            "id": id, "user": user(login), "body": body, "created_at": now, "updated_at": now,
            "html_url": format!("{}/{repo}/pull/{number}#issuecomment-{id}", self.url), "performed_via_github_app": app,
        });
        self.repo(repo).pulls.get_mut(&number).expect("the pull request").comments.push(comment.clone());
        comment
    }

    pub fn edit_comment(&mut self, repo: &str, id: u64, body: &str) -> Option<Value> {
        let now = self.now();
        let comment = self.repo(repo).comment(id)?;
        (comment["body"], comment["updated_at"]) = (body.into(), now.into());
        Some(comment.clone())
    }
}

impl RepoState {
    pub fn comment(&mut self, id: u64) -> Option<&mut Value> {
        self.pulls.values_mut().flat_map(|pull| &mut pull.comments).find(|comment| comment["id"] == id)
    }

    pub fn delete_comment(&mut self, id: u64) {
        for pull in self.pulls.values_mut() {
            pull.comments.retain(|comment| comment["id"] != id);
        }
    }
}
