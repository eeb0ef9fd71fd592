//! HTTP, faults and the checks that every call passes through.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;
use base64::Engine;
use serde_json::{Value, json};

use super::{Shared, State, api, git, releases, schema};

pub type Routes = fn(&mut State, &Request) -> Option<Reply>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Status(u16),
    /// The call takes effect, and then its reply is this.
    StatusAfter(u16),
    Hang,
    /// The call takes effect, and its reply never comes.
    HangAfter,
    PrimaryLimit,
    SecondaryLimit,
}

pub struct Request {
    pub method: String,
    /// Decoded, and without the query.
    pub path: String,
    pub query: HashMap<String, String>,
    pub headers: HeaderMap,
    pub body: Value,
    /// From a `Bearer` or `token` header, or the password of a `Basic` one.
    pub token: Option<String>,
}

impl Request {
    fn new(method: &Method, uri: &Uri, headers: HeaderMap, body: &[u8]) -> Self {
        let pairs = |text: &str| url::form_urlencoded::parse(text.as_bytes()).into_owned().collect::<HashMap<_, _>>();
        let credentials = headers.get("authorization").and_then(|value| value.to_str().ok()?.split_once(' '));
        let token = credentials.and_then(|(scheme, value)| match scheme.to_lowercase().as_str() {
            "basic" => {
                let pair = String::from_utf8(base64::prelude::BASE64_STANDARD.decode(value).ok()?).ok()?;
                Some(pair.split_once(':')?.1.to_owned())
            }
            _ => Some(value.to_owned()),
        });
        Self {
            method: method.to_string(),
            path: pairs(&format!("path={}", uri.path())).remove("path").unwrap_or_default(),
            query: pairs(uri.query().unwrap_or_default()),
            body: serde_json::from_slice(body).unwrap_or_default(),
            headers,
            token,
        }
    }

    /// The method and the path's segments.
    pub fn route(&self) -> (&str, Vec<&str>) {
        (&self.method, self.path.trim_matches('/').split('/').collect())
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Value,
}

impl Reply {
    pub fn json(status: u16, body: Value) -> Self {
        Self { status, headers: Vec::new(), body }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::json(status, json!({ "message": message }))
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }

    fn into_response(self) -> Response {
        let mut response = Response::builder().status(self.status).header("content-type", "application/json");
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        let body = if self.body.is_null() { String::new() } else { self.body.to_string() };
        response.body(body.into()).expect("a response")
    }
}

pub fn start(listener: std::net::TcpListener, shared: Shared) -> tokio::runtime::Runtime {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().expect("tokio");
    listener.set_nonblocking(true).expect("a socket");
    let handler = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
        let work = move || respond(&shared, &Request::new(&method, &uri, headers, &body), &uri, &body);
        match tokio::task::spawn_blocking(work).await.expect("the stand-in's handler") {
            Some(response) => response,
            None => std::future::pending().await,
        }
    };
    runtime.spawn(async {
        let listener = tokio::net::TcpListener::from_std(listener).expect("a listener");
        axum::serve(listener, axum::Router::new().fallback(handler)).await
    });
    runtime
}

/// `None` is a reply that never comes.
fn respond(shared: &Shared, request: &Request, uri: &Uri, body: &[u8]) -> Option<Response> {
    let mut state = shared.lock();
    let call = format!("{} {}", request.method, request.path);
    state.log.push(call.clone());
    if let Some(response) = releases::download(&state, request) {
        return Some(response);
    }
    let meets = |(method, path, _): &(String, String, Fault)| *method == request.method && request.path.contains(path);
    let fault = state.faults.iter().position(meets).map(|index| state.faults.remove(index).2);
    let is_limited = state.limited_until.is_some_and(|until| Instant::now() < until);
    let limit = |state: &mut State, reply: Reply| {
        state.limited_until = Some(Instant::now() + Duration::from_secs(1));
        reply
    };
    let mut reply = match fault {
        _ if is_limited => {
            state.calls_while_limited += 1;
            Reply::error(403, "You have exceeded a secondary rate limit.").header("retry-after", 1)
        }
        Some(Fault::Hang) => return None,
        Some(Fault::Status(status)) => Reply::error(status, "Injected fault"),
        Some(Fault::SecondaryLimit) => {
            limit(&mut state, Reply::error(403, "You have exceeded a secondary rate limit.").header("retry-after", 1))
        }
        Some(Fault::PrimaryLimit) => {
            let reply = Reply::error(403, "API rate limit exceeded").header("x-ratelimit-remaining", 0);
            limit(&mut state, reply.header("x-ratelimit-reset", jiff::Timestamp::now().as_second() + 2))
        }
        _ => match state.routes.clone().iter().find_map(|routes| routes(&mut state, request)) {
            Some(reply) => reply,
            None if request.path.contains(".git/") => match git::refusal(&state, request) {
                Some(reply) => reply,
                None => {
                    let root = state.root.clone();
                    drop(state);
                    return Some(git::serve(&root, request, uri.query().unwrap_or_default(), body));
                }
            },
            None => api::answer(&mut state, request),
        },
    };
    if !request.path.contains(".git/") {
        let problems = schema::check_call(request, &mut reply);
        state.violations.extend(problems.into_iter().map(|problem| format!("{call}: {problem}")));
    }
    match fault {
        Some(Fault::HangAfter) => None,
        Some(Fault::StatusAfter(status)) => Some(Reply::error(status, "Injected fault").into_response()),
        _ => Some(reply.into_response()),
    }
}
