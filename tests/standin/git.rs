//! Real git: running it, and serving repositories through its own HTTP back end.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use axum::response::Response;

use super::{Reply, Request, State};

pub fn try_git(folder: &Path, args: &[&str]) -> Result<String, String> {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]).args(args);
    let output = git.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(folder).output().expect("git");
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

pub fn git(folder: &Path, args: &[&str]) -> String {
    try_git(folder, args).unwrap_or_else(|error| panic!("git {args:?}: {error}"))
}

/// Every repository is private.
pub fn refusal(state: &State, request: &Request) -> Option<Reply> {
    let repo = request.path.trim_start_matches('/').split(".git/").next().unwrap_or_default();
    if request.headers.get_all("authorization").iter().count() > 1 {
        return Some(Reply::error(400, "Duplicate header: Authorization"));
    }
    let challenge = || Reply::error(401, "Authentication failed").header("www-authenticate", "Basic realm=\"GitHub\"");
    state.caller(request, repo).is_none().then(challenge)
}

pub fn serve(root: &Path, request: &Request, query: &str, body: &[u8]) -> Response {
    let mut backend = Command::new("git");
    backend.args(["-c", "uploadpack.allowAnySHA1InWant=true", "-c", "uploadpack.allowFilter=true", "http-backend"]);
    backend.env("GIT_PROJECT_ROOT", root).env("GIT_HTTP_EXPORT_ALL", "1").env("GIT_CONFIG_GLOBAL", "/dev/null");
    backend.env("REQUEST_METHOD", &request.method).env("PATH_INFO", &request.path).env("QUERY_STRING", query);
    backend.env("CONTENT_LENGTH", body.len().to_string());
    for (variable, header) in [
        ("CONTENT_TYPE", "content-type"),
        ("HTTP_CONTENT_ENCODING", "content-encoding"),
        ("GIT_PROTOCOL", "git-protocol"),
    ] {
        backend.envs(request.headers.get(header).and_then(|value| Some((variable, value.to_str().ok()?))));
    }
    let mut child = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("git");
    // The back end may refuse before it has read; its reply says so.
    let _ = child.stdin.take().expect("stdin").write_all(body);
    let output = child.wait_with_output().expect("git http-backend").stdout;
    let end = output.windows(4).position(|window| window == b"\r\n\r\n").expect("CGI headers");
    let mut response = Response::builder();
    for (name, value) in String::from_utf8_lossy(&output[..end]).lines().filter_map(|line| line.split_once(": ")) {
        response = if name == "Status" { response.status(&value[..3]) } else { response.header(name, value) };
    }
    response.body(output[end + 4..].to_vec().into()).expect("a response")
}
