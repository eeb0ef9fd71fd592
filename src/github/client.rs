//! GitHub's REST API, with time-outs, paging and a back-off that obeys both rate limits.

use std::time::Duration;

use http::{HeaderMap, Method};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Error, Explain, Result};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_PATIENCE: Duration = Duration::from_secs(15 * 60);
const MAX_ATTEMPTS: u32 = 6;
const MAX_PAGES: u32 = 100;
const USER_AGENT: &str = concat!("patchgate/", env!("CARGO_PKG_VERSION"));
const URL_REMEDY: &str = "Give the API's root, such as https://api.github.com or https://HOST/api/v3.";

pub type ApiResult<T> = Result<T, ApiError>;

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// Absent when no reply came.
    pub status: Option<u16>,
    pub message: String,
    retry: Retry,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Retry {
    Never,
    Soon,
    /// A rate limit, with the wait that GitHub asked for.
    Limited(Option<Duration>),
}

impl ApiError {
    pub fn permanent(message: impl Into<String>) -> Self {
        Self { status: None, message: message.into(), retry: Retry::Never }
    }

    /// A refusal with this status. A rate limit's 403 is not one.
    pub fn is(&self, status: u16) -> bool {
        self.status == Some(status) && !self.is_transient()
    }

    /// How long GitHub asked to be left alone.
    pub fn pause(&self) -> Option<Duration> {
        if let Retry::Limited(asked) = self.retry { asked.or(Some(Duration::from_secs(60))) } else { None }
    }

    pub fn is_transient(&self) -> bool {
        self.retry != Retry::Never
    }
}

impl From<ApiError> for Error {
    fn from(error: ApiError) -> Self {
        let remedy = match (error.retry, error.status) {
            (Retry::Limited(_), _) => "The token has reached GitHub's rate limit. Try again later.",
            (Retry::Soon, _) => "Check the network and GitHub's status, then try again.",
            (_, Some(401)) => "The token is wrong or has expired. Give a valid one.",
            (_, Some(403)) => "Give the token the permissions that docs/action.md lists for this job.",
            (_, Some(404)) => "Check the repository and the number, and that the token may read them.",
            _ => "Check the API's address and the token.",
        };
        Self::new(error.message, remedy)
    }
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    root: String,
    token: Option<String>,
    timeout: Duration,
    patience: Duration,
    observer: fn(&Method, Option<u16>),
}

impl Client {
    /// Call it inside a runtime.
    pub fn new(api_url: &str, token: Option<&str>) -> Result<Self> {
        let parsed = url::Url::parse(api_url).explain(format_args!("use `{api_url}` as GitHub's API"), URL_REMEDY)?;
        if !matches!(parsed.scheme(), "http" | "https") {
            return Err(Error::new(format!("`{api_url}` is not an HTTP address"), URL_REMEDY));
        }
        let token = token.map(|token| token.trim().to_owned());
        if token.as_ref().is_some_and(|token| !token.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(Error::new("the token holds characters that no token has", "Copy it again."));
        }
        // This fails only if an earlier client has already chosen it.
        #[expect(deprecated, reason = "it has no post-quantum key exchange; the one that has takes minutes to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let http = reqwest::Client::builder().user_agent(USER_AGENT).build().map_err(|error| root_cause(&error));
        let http = http.explain("set up HTTPS", "Install the system's CA certificates.")?;
        let root = api_url.trim_end_matches('/').to_owned();
        let millis = std::env::var("PATCHGATE_GITHUB_TIMEOUT_MS").ok().and_then(|text| text.parse::<u32>().ok());
        let timeout = millis.map_or(DEFAULT_TIMEOUT, |millis| Duration::from_millis(millis.into()));
        Ok(Self { http, root, token, timeout, patience: DEFAULT_PATIENCE, observer: |_, _| {} })
    }

    /// The same connections, with another token.
    pub fn with_token(&self, token: &str) -> Self {
        Self { token: Some(token.to_owned()), ..self.clone() }
    }

    /// `observer` is told each call's method and status, which is absent when no reply came.
    pub fn observed_by(self, observer: fn(&Method, Option<u16>)) -> Self {
        Self { observer, ..self }
    }

    /// Caps the time that one operation spends waiting to try again.
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// For one call.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    pub fn backoff(&self) -> Backoff {
        Backoff { attempts: 0, unit: self.timeout / 30, patience: self.patience }
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> ApiResult<T> {
        decode(path, self.read(path).await?.0)
    }

    pub async fn list<T: DeserializeOwned>(&self, path: &str) -> ApiResult<Vec<T>> {
        self.list_in(path, "").await
    }

    /// Every page of a list that the reply holds under `key`.
    pub async fn list_in<T: DeserializeOwned>(&self, path: &str, key: &str) -> ApiResult<Vec<T>> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let mut items = Vec::new();
        // Counting pages, and not following the link, keeps every request on the configured host.
        for page in 1..=MAX_PAGES {
            let (body, headers) = self.read(&format!("{path}{separator}per_page=100&page={page}")).await?;
            let list = if key.is_empty() { body } else { body.get(key).cloned().unwrap_or_default() };
            items.extend(decode::<Vec<T>>(path, list)?);
            if !header(&headers, "link").is_some_and(|link| link.contains("rel=\"next\"")) {
                return Ok(items);
            }
        }
        Err(ApiError::permanent(format!("{path} has more than {MAX_PAGES} pages")))
    }

    /// One attempt, since a write that seems to have failed may have been made.
    pub async fn send<T: DeserializeOwned>(&self, method: Method, path: &str, body: &Value) -> ApiResult<T> {
        decode(path, self.attempt(method, path, body).await?.0)
    }

    async fn read(&self, path: &str) -> ApiResult<(Value, HeaderMap)> {
        let mut backoff = self.backoff();
        loop {
            match self.attempt(Method::GET, path, &Value::Null).await {
                Ok(reply) => return Ok(reply),
                Err(error) => backoff.wait(error).await?,
            }
        }
    }

    async fn attempt(&self, method: Method, path: &str, body: &Value) -> ApiResult<(Value, HeaderMap)> {
        let call = format!("{method} {}", path.split('?').next().unwrap_or(path));
        let mut request = self.http.request(method.clone(), format!("{}{path}", self.root));
        request = request.header("accept", "application/vnd.github+json");
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        request = if body.is_null() { request.header("content-length", "0") } else { request.json(body) };
        let request =
            request.build().map_err(|error| ApiError::permanent(format!("{call}: {}", root_cause(&error))))?;
        let exchange = async {
            let reply = self.http.execute(request).await?;
            let (status, headers) = (reply.status().as_u16(), reply.headers().clone());
            Ok::<_, reqwest::Error>((status, headers, reply.text().await?))
        };
        let unanswered = |why| ApiError { status: None, message: format!("{call}: {why}"), retry: Retry::Soon };
        let reply = tokio::time::timeout(self.timeout, exchange).await;
        (self.observer)(&method, reply.as_ref().ok().and_then(|reply| Some(reply.as_ref().ok()?.0)));
        let (status, headers, text) = reply
            .map_err(|_| unanswered("GitHub did not answer in time".to_owned()))?
            .map_err(|error| unanswered(root_cause(&error)))?;
        let body: Value = serde_json::from_str(&text).unwrap_or_default();
        if (200..300).contains(&status) {
            return Ok((body, headers));
        }
        let said = body["message"].as_str().unwrap_or_default();
        let message = format!("{call}: GitHub answered {status} {said}").trim_end().to_owned();
        Err(ApiError { status: Some(status), message, retry: retry_for(status, &headers, said) })
    }
}

fn retry_for(status: u16, headers: &HeaderMap, message: &str) -> Retry {
    let number = |name| header(headers, name)?.parse::<i64>().ok();
    let until_reset = || Some(number("x-ratelimit-reset")?.saturating_sub(jiff::Timestamp::now().as_second()));
    let is_spent = number("x-ratelimit-remaining") == Some(0);
    let asked = number("retry-after").or_else(|| until_reset().filter(|_| is_spent));
    match status {
        403 | 429 if status == 429 || asked.is_some() || message.to_lowercase().contains("rate limit") => {
            Retry::Limited(asked.map(|seconds| Duration::from_secs(seconds.max(1).unsigned_abs())))
        }
        408 | 500.. => Retry::Soon,
        _ => Retry::Never,
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn decode<T: DeserializeOwned>(path: &str, body: Value) -> ApiResult<T> {
    serde_json::from_value(body).map_err(|error| ApiError::permanent(format!("unexpected reply to {path}: {error}")))
}

/// The outer errors only say that a request failed.
fn root_cause(error: &dyn std::error::Error) -> String {
    let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    root.to_string().lines().next().unwrap_or_default().to_owned()
}

pub struct Backoff {
    attempts: u32,
    /// A second, at the default time-out.
    unit: Duration,
    patience: Duration,
}

impl Backoff {
    /// Sleeps until the next attempt, or gives the error back if there should be none.
    pub async fn wait(&mut self, error: ApiError) -> ApiResult<()> {
        let growth = 1 << self.attempts.min(MAX_ATTEMPTS);
        self.attempts += 1;
        let delay = match error.retry {
            Retry::Never => return Err(error),
            Retry::Soon => (self.unit * growth).mul_f64(0.5 + fastrand::f64() / 2.0),
            Retry::Limited(asked) => asked.unwrap_or(self.unit * 60 * growth),
        };
        if self.attempts >= MAX_ATTEMPTS || delay > self.patience {
            return Err(error);
        }
        self.patience -= delay;
        tracing::info!("{}; trying again in {:.1} s", error.message, delay.as_secs_f64());
        tokio::time::sleep(delay).await;
        Ok(())
    }
}
