//! `serve --setup`: registers the App through GitHub's manifest flow, and keeps its credentials.

use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::Html;
use axum::routing::get;
use html_escape::{encode_double_quoted_attribute as attribute, encode_text};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::sync::Notify;
use url::Url;

use super::listen;
use super::settings::{Settings, StoredCredentials};
use crate::error::{Error, Explain, Result};
use crate::github::client::Client;

#[derive(Debug, clap::Args)]
pub struct SetupOptions {
    /// With --setup: where GitHub reaches this server, such as https://gate.example.com
    #[arg(long, value_name = "URL", requires = "setup")]
    public_url: Option<Url>,
    /// With --setup: the organisation that will own the App [default: your own account]
    #[arg(long, value_name = "NAME", requires = "setup")]
    org: Option<String>,
}

struct Flow {
    api: Url,
    form_target: Url,
    public_url: Url,
    /// Only the operator's terminal has shown it, so nobody else can plant an App of their own here.
    state: String,
    credentials_file: PathBuf,
    done: Notify,
}

#[derive(Deserialize)]
struct Visit {
    #[serde(default)]
    state: String,
    #[serde(default)]
    code: String,
}

#[derive(Deserialize)]
struct Registration {
    id: i64,
    pem: String,
    webhook_secret: String,
    html_url: String,
}

type Page = (StatusCode, Html<String>);

pub async fn run(settings: &Settings, address: &str, options: SetupOptions, say: fn(&str) -> Result<()>) -> Result<()> {
    let public_url = options.public_url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        Error::new(
            "GitHub has to know where to send webhooks",
            "Add `--public-url https://HOST`, this server's address.",
        )
    })?;
    let credentials_file = settings.credentials_file()?;
    if credentials_file.exists() {
        return Err(Error::new(
            format!("{} already holds an App's credentials", credentials_file.display()),
            "Start that App with `patchgate serve`, or move the file away to register another.",
        ));
    }
    let mut secret = [0; 16];
    getrandom::fill(&mut secret).explain("get random numbers", "Check the system's source of randomness.")?;
    let api = settings.github_api_url.clone();
    let (form_target, state) = (form_target(&api, options.org.as_deref()), hex::encode(secret));
    let flow = Arc::new(Flow { api, form_target, public_url, state, credentials_file, done: Notify::new() });

    let listener = listen(address).await?;
    let local = listener.local_addr().explain("listen", "Choose another `--listen`.")?;
    let host = if local.ip().is_unspecified() { format!("127.0.0.1:{}", local.port()) } else { local.to_string() };
    say(&format!("To register the App, open this in a browser:\n\n    http://{host}/?state={}\n\n", flow.state))?;
    let router = Router::new().route("/", get(start)).route("/registered", get(finish)).with_state(flow.clone());
    let waiting = flow.clone();
    let served = axum::serve(listener, router).with_graceful_shutdown(async move { waiting.done.notified().await });
    served.await.explain("serve the set-up page", "Run it again.")?;
    say(&format!(
        "The credentials are in {}, for this user alone.\n\
         Next: run `patchgate serve`, install the App on your repositories, and make its check `patchgate` required.\n",
        flow.credentials_file.display()
    ))
}

/// The website is at `HOST` for both `api.HOST` and `HOST/api/v3`.
fn form_target(api: &Url, organisation: Option<&str>) -> Url {
    let mut url = api.clone();
    if let Some(host) = api.host_str().and_then(|host| host.strip_prefix("api.")).filter(|_| api.path() == "/") {
        let _ = url.set_host(Some(host));
    }
    if let Ok(mut path) = url.path_segments_mut() {
        let owner = organisation.into_iter().flat_map(|name| ["organizations", name]);
        path.clear().extend(owner).extend(["settings", "apps", "new"]);
    }
    url
}

fn manifest(public_url: &Url, redirect_url: &str) -> Value {
    let root = public_url.as_str().trim_end_matches('/');
    json!({
        "name": "patchgate",
        "description": "Asks whether a pull request's green was earned.",
        "url": root,
        "hook_attributes": { "url": format!("{root}/webhook") },
        "redirect_url": redirect_url,
        "public": false,
        "default_permissions": {
            "checks": "write",
            "pull_requests": "write",
            // Never put in a token. GitHub asks for it before a required check can be pinned to this App.
            "statuses": "write",
            "contents": "read",
            "issues": "read",
            "merge_queues": "read",
            "metadata": "read",
        },
        "default_events": ["pull_request", "issue_comment", "check_run", "check_suite", "merge_group"],
    })
}

async fn start(State(flow): State<Arc<Flow>>, headers: http::HeaderMap, Query(visit): Query<Visit>) -> Page {
    if !flow.expects(&visit) {
        return stranger();
    }
    // The browser may have come through a tunnel or a container's port, and has to come back the same way.
    let host = headers.get(http::header::HOST).and_then(|host| host.to_str().ok()).unwrap_or("127.0.0.1");
    let manifest = format!("{:#}", manifest(&flow.public_url, &format!("http://{host}/registered")));
    let form = format!(
        "<form method=\"post\" action=\"{}?state={}\"><input type=\"hidden\" name=\"manifest\" value=\"{}\">\
         <p>GitHub will ask you to confirm, and to choose a name that is free.</p>\
         <button>Register the App on GitHub</button></form><pre>{}</pre>",
        attribute(flow.form_target.as_str()),
        flow.state,
        attribute(&manifest),
        encode_text(&manifest)
    );
    page(StatusCode::OK, &form)
}

async fn finish(State(flow): State<Arc<Flow>>, Query(visit): Query<Visit>) -> Page {
    let is_code =
        !visit.code.is_empty() && visit.code.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
    if !flow.expects(&visit) || !is_code {
        return stranger();
    }
    match flow.redeem(&visit.code).await {
        Ok(app_page) => {
            flow.done.notify_one();
            let link = format!("<a href=\"{}/installations/new\">install it</a>", attribute(&app_page));
            page(StatusCode::OK, &format!("<p>Registered. Run <code>patchgate serve</code>, then {link}.</p>"))
        }
        Err(Error { cause, remedy }) => {
            page(StatusCode::BAD_GATEWAY, &format!("<p>{}</p><p>{}</p>", encode_text(&cause), encode_text(&remedy)))
        }
    }
}

impl Flow {
    /// Comparing digests keeps the time taken from telling how much was right.
    fn expects(&self, visit: &Visit) -> bool {
        Sha256::digest(&visit.state) == Sha256::digest(&self.state)
    }

    async fn redeem(&self, code: &str) -> Result<String> {
        let route = format!("/app-manifests/{code}/conversions");
        let app: Registration =
            Client::new(self.api.as_str(), None)?.send(http::Method::POST, &route, &Value::Null).await?;
        StoredCredentials::new(app.id, app.pem, app.webhook_secret).write(&self.credentials_file)?;
        Ok(app.html_url)
    }
}

fn stranger() -> Page {
    page(StatusCode::FORBIDDEN, "<p>Use the whole link that <code>patchgate serve --setup</code> printed.</p>")
}

fn page(status: StatusCode, body: &str) -> Page {
    (status, Html(format!("<!doctype html><meta charset=\"utf-8\"><title>patchgate</title><h1>patchgate</h1>{body}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_form_goes_to_the_website_of_each_kind_of_github() {
        for (api, organisation, form) in [
            ("https://api.github.com", None, "https://github.com/settings/apps/new"),
            ("https://api.acme.ghe.com/", Some("qa"), "https://acme.ghe.com/organizations/qa/settings/apps/new"),
            ("https://api.example.com/api/v3", None, "https://api.example.com/settings/apps/new"),
        ] {
            assert_eq!(form_target(&api.parse().unwrap(), organisation).as_str(), form);
        }
    }
}
