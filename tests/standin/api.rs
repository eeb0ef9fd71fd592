//! The REST routes that the Action and `wait` use, with GitHub's documented limits.

use base64::Engine;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::git::try_git;
use super::{PullState, Reply, Request, State, user};

const MAX_COMMENT_CHARS: usize = 65_536;
const MAX_DESCRIPTION_CHARS: usize = 140;
const MAX_STATUSES: usize = 1000;
const MAX_LISTED_COMMITS: usize = 250;
const MAX_RERUN_AGE: SignedDuration = SignedDuration::from_hours(30 * 24);
pub const FINE_GRAINED: &str = "github_pat_";

pub fn answer(state: &mut State, request: &Request) -> Reply {
    if !request.headers.contains_key("user-agent") {
        return Reply::error(403, "Request forbidden by administrative rules");
    }
    if request.token.as_ref().is_some_and(|token| !state.tokens.contains_key(token)) {
        return Reply::error(401, "Bad credentials");
    }
    let (method, segments) = request.route();
    let not_found = || Reply::error(404, "Not Found");
    let ["repos", owner, name, rest @ ..] = &segments[..] else { return not_found() };
    let repo = format!("{owner}/{name}");
    let Some(caller) = state.caller(request, &repo).filter(|_| state.repos.contains_key(&repo)) else {
        return not_found();
    };
    let login = caller.login.clone();
    let is_fine_grained = request.token.as_ref().is_some_and(|token| token.starts_with(FINE_GRAINED));
    match method {
        _ if is_fine_grained && rest.contains(&"check-runs") => {
            Some(Reply::error(403, "Resource not accessible by personal access token"))
        }
        "GET" => read(state, request, &repo, rest),
        _ if !caller.can_write => Some(Reply::error(403, "Resource not accessible by integration")),
        _ => write(state, request, &repo, &login, rest),
    }
    .unwrap_or_else(not_found)
}

fn read(state: &State, request: &Request, name: &str, path: &[&str]) -> Option<Reply> {
    let repo = &state.repos[name];
    let git = |args: &[&str]| try_git(&state.root.join(format!("{name}.git")), args).ok();
    let pull = |number: &str| repo.pulls.get(&number.parse().ok()?);
    let wants = |key: &str, value: &Value| request.query.get(key).is_none_or(|wanted| value == wanted.as_str());
    let list = |items: Vec<Value>| state.page(request, items, None);
    Some(match path {
        [] => Reply::json(200, state.repository_json(name)),
        ["pulls"] => {
            let pulls = repo.pulls.values().filter(|pull| {
                let owner = if pull.is_fork { &pull.author } else { name.split('/').next().unwrap_or_default() };
                !pull.is_closed && wants("head", &format!("{owner}:{}", pull.branch).into())
            });
            list(pulls.map(|pull| state.simple_pull_json(name, pull.number)).collect())
        }
        ["pulls", number] => Reply::json(200, state.pull_json(name, pull(number)?.number)),
        ["pulls", number, "commits"] => {
            let pull = pull(number)?;
            let log = git(&["log", "-z", "--format=%B", &format!("{}..{}", pull.base_sha, pull.head)])?;
            let commits = log.split_terminator('\0').map(|message| json!({ "commit": { "message": message } }));
            list(commits.take(MAX_LISTED_COMMITS).collect())
        }
        ["issues", number, "comments"] => list(pull(number)?.comments.clone()),
        ["commits", sha, "pulls"] => list(
            repo.pulls
                .values()
                .filter(|it| it.head == *sha)
                .map(|it| state.simple_pull_json(name, it.number))
                .collect(),
        ),
        ["commits", sha, "statuses"] => {
            list(repo.statuses.iter().rev().filter(|it| it.0 == *sha).map(|it| it.1.clone()).collect())
        }
        ["commits", sha, "check-runs"] => {
            let runs =
                repo.check_runs.iter().filter(|run| run["head_sha"] == *sha && wants("check_name", &run["name"]));
            let mut runs: Vec<Value> = runs.rev().cloned().collect();
            for run in &mut runs {
                run.as_object_mut()?.remove("annotations");
            }
            state.page(request, runs, Some("check_runs"))
        }
        ["check-runs", id, "annotations"] => {
            let run = repo.check_runs.iter().find(|run| run["id"].as_u64() == id.parse().ok())?;
            list(run["annotations"].as_array().cloned().unwrap_or_default())
        }
        ["actions", "runs"] => {
            let runs =
                repo.workflow_runs.iter().filter(|run| ["event", "head_sha"].iter().all(|it| wants(it, &run[it])));
            state.page(request, runs.rev().cloned().collect(), Some("workflow_runs"))
        }
        ["releases", "tags", tag] => {
            let assets = repo.assets.iter().enumerate().map(|(id, (name, _))| json!({ "id": id, "name": name }));
            Reply::json(200, json!({ "tag_name": tag, "assets": assets.collect::<Vec<_>>() }))
        }
        ["releases", "assets", id] if request.headers["accept"] == "application/octet-stream" => {
            Reply::json(302, Value::Null).header("location", super::releases::signed_url(state, name, id))
        }
        ["collaborators", login, "permission"] => {
            let is_owner = name.starts_with(&format!("{login}/"));
            let role = repo.roles.get(*login).map_or(if is_owner { "admin" } else { "read" }, String::as_str);
            let permission = match role {
                "maintain" => "write",
                "triage" => "read",
                "unknown" => return None,
                other => other,
            };
            Reply::json(200, json!({ "permission": permission, "role_name": role, "user": user(login) }))
        }
        ["contents", file @ ..] => {
            let revision = request.query.get("ref").map_or("main", String::as_str);
            let served = git2::Repository::open_bare(state.root.join(format!("{name}.git"))).ok()?;
            let blob = served.revparse_single(&format!("{revision}:{}", file.join("/"))).ok()?.peel_to_blob().ok()?;
            let encoded = base64::prelude::BASE64_STANDARD.encode(blob.content());
            let lines: Vec<_> = encoded.as_bytes().chunks(60).map(String::from_utf8_lossy).collect();
            Reply::json(200, json!({ "type": "file", "encoding": "base64", "content": lines.join("\n") + "\n" }))
        }
        ["git", "ref", reference @ ..] => {
            let reference = format!("refs/{}", reference.join("/"));
            let sha = git(&["rev-parse", "--verify", &reference])?;
            Reply::json(200, json!({ "ref": reference, "object": { "type": "commit", "sha": sha } }))
        }
        _ => return None,
    })
}

fn write(state: &mut State, request: &Request, repo: &str, login: &str, path: &[&str]) -> Option<Reply> {
    let text = |key: &str| request.body[key].as_str().unwrap_or_default();
    if text("body").chars().count() > MAX_COMMENT_CHARS {
        return Some(Reply::error(422, "Body is too long (maximum is 65536 characters)"));
    }
    let is_locked = |pull: &PullState| match path {
        ["issues", "comments", id] => {
            pull.is_locked && pull.comments.iter().any(|it| it["id"].as_u64() == id.parse().ok())
        }
        ["issues", number, "comments"] => pull.is_locked && number.parse() == Ok(pull.number),
        _ => false,
    };
    if state.repo(repo).pulls.values().any(is_locked) {
        return Some(Reply::error(403, "Unable to create comment because issue is locked."));
    }
    Some(match (request.method.as_str(), path) {
        ("POST", ["issues", number, "comments"]) => {
            let number = state.repo(repo).pulls.get(&number.parse().ok()?)?.number;
            Reply::json(201, state.add_comment(repo, number, login, text("body")))
        }
        ("PATCH", ["issues", "comments", id]) => {
            Reply::json(200, state.edit_comment(repo, id.parse().ok()?, text("body"))?)
        }
        ("DELETE", ["issues", "comments", id]) => {
            let id = id.parse().ok()?;
            state.repo(repo).comment(id)?;
            state.repo(repo).delete_comment(id);
            Reply::json(204, Value::Null)
        }
        ("POST", ["statuses", sha]) => {
            let earlier =
                state.repo(repo).statuses.iter().filter(|it| it.0 == *sha && it.1["context"] == text("context"));
            let is_full = earlier.count() >= MAX_STATUSES;
            let description = text("description");
            if is_full
                || description.chars().count() > MAX_DESCRIPTION_CHARS
                || description.chars().any(|it| it.len_utf8() > 3)
            {
                return Some(Reply::error(422, "Validation Failed"));
            }
            let mut status = request.body.clone();
            (status["id"], status["creator"]) = (state.next_id().into(), user(login));
            state.repo(repo).statuses.push(((*sha).to_owned(), status.clone()));
            Reply::json(201, status)
        }
        ("POST", ["actions", "runs", id, "rerun"]) => {
            let run = state.repo(repo).workflow_runs.iter_mut().find(|run| run["id"].as_u64() == id.parse().ok())?;
            if run["status"] != "completed" {
                return Some(Reply::error(403, "This workflow is already running"));
            }
            let created = run["created_at"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
            if created.is_some_and(|created| Timestamp::now().duration_since(created) > MAX_RERUN_AGE) {
                return Some(Reply::error(
                    403,
                    "Unable to retry this workflow run because it was created over a month ago",
                ));
            }
            // By some reports this holds for a run that awaits approval too, which then needs none.
            run["status"] = "queued".into();
            Reply::json(201, json!({}))
        }
        _ => return None,
    })
}
