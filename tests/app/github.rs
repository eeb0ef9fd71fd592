//! The stand-in as an App sees it: its key, its one installation, tokens that are narrow and expire, and check runs.

use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use serde_json::{Value, json};

use crate::standin::{Reply, Request, State, Token};

pub const APP_ID: u64 = 4242;
pub const INSTALLATION: u64 = 77;
pub const WEBHOOK_SECRET: &str = "s3cret-of-the-webhook";
pub const MANIFEST_CODE: &str = "one-time-code";

const SLUG: &str = "acme-gate";
const MAX_ANNOTATIONS: usize = 50;
const MAX_SUMMARY_BYTES: usize = 65_535;

/// In PKCS #1, as GitHub issues it.
pub static PRIVATE_KEY: LazyLock<String> = LazyLock::new(new_key);
static PUBLIC_KEY: LazyLock<String> = LazyLock::new(|| openssl(&["rsa", "-RSAPublicKey_out"], &PRIVATE_KEY));

pub fn new_key() -> String {
    openssl(&["genrsa", "-traditional", "2048"], "")
}

fn openssl(args: &[&str], input: &str) -> String {
    let mut openssl = Command::new("openssl");
    openssl.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = openssl.spawn().expect("openssl");
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
}

#[derive(Default)]
pub struct AppState {
    /// Every token that was issued.
    pub grants: HashMap<String, Grant>,
    /// An hour when absent.
    pub token_seconds: Option<i64>,
    pub calls_with_expired_tokens: usize,
    pub is_uninstalled: bool,
    pub is_git_down: bool,
    pub public: BTreeSet<String>,
    /// Every conclusion in the order of its writing, with its commit.
    pub conclusions: Vec<(String, String)>,
    is_code_spent: bool,
}

pub struct Grant {
    request: Value,
    pub expires_at: i64,
}

pub fn routes(state: &mut State, request: &Request) -> Option<Reply> {
    let (method, segments) = request.route();
    match (method, &segments[..]) {
        ("POST", ["app-manifests", code, "conversions"]) => Some(convert(state, code)),
        (_, ["app", ..]) if !is_signed_by_app(request) => {
            Some(Reply::error(401, "A JSON web token could not be decoded"))
        }
        ("GET", ["app"]) => Some(Reply::json(200, app_json())),
        ("GET", ["app", "installations"]) => {
            let all = (!state.extension::<AppState>().is_uninstalled).then(|| json!({ "id": INSTALLATION }));
            Some(state.page(request, all.into_iter().collect(), None))
        }
        ("POST", ["app", "installations", id, "access_tokens"]) => Some(issue_token(state, id, &request.body)),
        _ => as_installation(state, request),
    }
}

fn as_installation(state: &mut State, request: &Request) -> Option<Reply> {
    let (method, segments) = request.route();
    let app = state.extension::<AppState>();
    let Grant { request: granted, expires_at } = app.grants.get(request.token.as_ref()?)?;
    let granted = granted.clone();
    if app.is_uninstalled || *expires_at <= jiff::Timestamp::now().as_second() {
        app.calls_with_expired_tokens += 1;
        return Some(Reply::error(401, "Bad credentials"));
    }
    if request.path.contains(".git/") {
        let is_down = app.is_git_down;
        if granted["permissions"] != json!({ "contents": "read" }) || granted["repository_ids"].is_null() {
            state.violations.push(format!("git was given a wider token than it needs: {granted}"));
        }
        return is_down.then(|| Reply::error(503, "Service Unavailable"));
    }
    if segments == ["installation", "repositories"] {
        let all = state.repos.keys().map(|name| state.repository_json(name)).collect();
        return Some(state.page(request, all, Some("repositories")));
    }
    let ["repos", owner, name, rest @ ..] = &segments[..] else { return None };
    let repo = format!("{owner}/{name}");
    state.caller(request, &repo).filter(|_| state.repos.contains_key(&repo))?;
    let permission = match rest {
        ["check-runs", ..] | ["commits", _, "check-runs"] => "checks",
        ["issues" | "pulls", ..] => "pull_requests",
        ["contents" | "git", ..] => "contents",
        ["statuses", ..] => "statuses",
        _ => "metadata",
    };
    let level = &granted["permissions"][permission];
    if !(level == "write" || (method == "GET" && (level == "read" || permission == "metadata"))) {
        return Some(Reply::error(403, "Resource not accessible by integration"));
    }
    match (method, rest) {
        ("GET", []) if state.extension::<AppState>().public.contains(&repo) => {
            let mut repository = state.repository_json(&repo);
            repository["private"] = false.into();
            Some(Reply::json(200, repository))
        }
        ("GET", ["git", "matching-refs", prefix @ ..]) => {
            let served = git2::Repository::open_bare(state.root.join(format!("{repo}.git"))).unwrap();
            let found = served.references_glob(&format!("refs/{}*", prefix.join("/"))).unwrap().flatten();
            let as_json = |it: git2::Reference<'_>| {
                let object = json!({ "type": "commit", "sha": it.target().unwrap().to_string() });
                json!({ "ref": String::from_utf8_lossy(it.name_bytes()), "object": object })
            };
            Some(Reply::json(200, found.map(as_json).collect()))
        }
        ("POST", ["check-runs"]) => Some(write_check(state, &repo, None, &request.body)),
        ("PATCH", ["check-runs", id]) => Some(write_check(state, &repo, id.parse().ok(), &request.body)),
        _ => None,
    }
}

fn app_json() -> Value {
    json!({ "id": APP_ID, "slug": SLUG, "html_url": format!("https://github.invalid/apps/{SLUG}") })
}

fn signed_claims(token: &str) -> Option<Value> {
    let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, pem::parse(&*PUBLIC_KEY).unwrap().into_contents());
    let (message, signature) = token.rsplit_once('.')?;
    key.verify(message.as_bytes(), &URL_SAFE_NO_PAD.decode(signature).ok()?).ok()?;
    let decoded = |part: &str| serde_json::from_slice::<Value>(&URL_SAFE_NO_PAD.decode(part).ok()?).ok();
    let (header, claims) = message.split_once('.')?;
    decoded(claims).filter(|_| decoded(header).is_some_and(|header| header["alg"] == "RS256"))
}

fn is_signed_by_app(request: &Request) -> bool {
    signed_claims(request.token.as_deref().unwrap_or_default()).is_some_and(|claims| {
        let ahead = |claim: &str| claims[claim].as_i64().map(|time| time - jiff::Timestamp::now().as_second());
        claims["iss"] == APP_ID.to_string().as_str()
            && ahead("iat").is_some_and(|seconds| seconds <= 0)
            && ahead("exp").is_some_and(|seconds| (1..=600).contains(&seconds))
    })
}

fn convert(state: &mut State, code: &str) -> Reply {
    if code != MANIFEST_CODE || std::mem::replace(&mut state.extension::<AppState>().is_code_spent, true) {
        return Reply::error(404, "Not Found");
    }
    let mut app = app_json();
    (app["pem"], app["webhook_secret"]) = (PRIVATE_KEY.as_str().into(), WEBHOOK_SECRET.into());
    Reply::json(201, app)
}

fn issue_token(state: &mut State, installation: &str, request: &Value) -> Reply {
    if installation != INSTALLATION.to_string() || state.extension::<AppState>().is_uninstalled {
        return Reply::error(404, "Not Found");
    }
    let wanted = request["repository_ids"][0].as_u64();
    let repo = state.repos.values().find(|repo| Some(repo.id) == wanted).map(|repo| repo.name.clone());
    if wanted.is_some() && repo.is_none() {
        return Reply::error(422, "There is at least one repository that does not exist or is not accessible");
    }
    let token = format!("ghs_{APP_ID}_s3cret{}", state.next_id());
    state.tokens.insert(token.clone(), Token { login: format!("{SLUG}[bot]"), can_write: true, repo });
    let app = state.extension::<AppState>();
    let expires_at = jiff::Timestamp::now().as_second() + app.token_seconds.unwrap_or(3600);
    app.grants.insert(token.clone(), Grant { request: request.clone(), expires_at });
    let expires_at = jiff::Timestamp::from_second(expires_at).unwrap().to_string();
    Reply::json(201, json!({ "token": token, "expires_at": expires_at }))
}

fn write_check(state: &mut State, repo: &str, id: Option<u64>, request: &Value) -> Reply {
    let added = request["output"]["annotations"].as_array().cloned().unwrap_or_default();
    let summary = request["output"]["summary"].as_str().unwrap_or_default();
    let new_id = state.next_id();
    let runs = &mut state.repo(repo).check_runs;
    let known = runs.iter().position(|run| run["id"].as_u64() == id);
    let is_reopening = known.is_some_and(|it| runs[it]["status"] == "completed") && request["status"] == "in_progress";
    if added.len() > MAX_ANNOTATIONS || summary.len() > MAX_SUMMARY_BYTES || is_reopening {
        state.violations.push(format!("a check run was refused: {request}"));
        return Reply::error(422, "Validation Failed");
    }
    let index = match (id, known) {
        (_, Some(index)) => index,
        (Some(_), None) => return Reply::error(404, "Not Found"),
        (None, None) => {
            runs.push(json!({ "id": new_id, "app": app_json(), "conclusion": null, "annotations": [] }));
            runs.len() - 1
        }
    };
    let run = &mut runs[index];
    for key in ["name", "head_sha", "external_id", "details_url", "status", "conclusion"] {
        if let Some(value) = request.get(key) {
            run[key] = value.clone();
        }
    }
    let annotations = run["annotations"].as_array_mut().unwrap();
    annotations.extend(added);
    let count = annotations.len();
    run["output"] = json!({ "title": request["output"]["title"], "summary": summary, "annotations_count": count });
    let mut reply = run.clone();
    reply.as_object_mut().unwrap().remove("annotations");
    if let (Some(head), Some(conclusion)) = (reply["head_sha"].as_str(), request["conclusion"].as_str()) {
        state.extension::<AppState>().conclusions.push((head.to_owned(), conclusion.to_owned()));
    }
    Reply::json(if id.is_some() { 200 } else { 201 }, reply)
}
