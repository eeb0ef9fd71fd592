//! The HTTP side: webhooks in, health and metrics out.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures_util::StreamExt;
use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;
use tokio::sync::Semaphore;

use super::App;
use super::event::{self, Intent};
use super::queue::Job;
use crate::error::Result;

/// GitHub sends nothing larger.
const BODY_LIMIT: usize = 25 << 20;
/// A body cannot be verified until all of it is here, so few above this size are held at once.
const LARGE_BODY: usize = 1 << 20;
static LARGE_BODIES: Semaphore = Semaphore::const_new(2);
const BODY_TIME: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Accepted,
    Repeated,
    Ignored,
    Unsigned,
    Oversized,
    Malformed,
    Unavailable,
}

impl Outcome {
    fn reply(self) -> (StatusCode, &'static str, &'static str) {
        match self {
            Self::Accepted => (StatusCode::ACCEPTED, "accepted", "stored and queued"),
            Self::Repeated => (StatusCode::OK, "repeated", "this delivery has been here before"),
            Self::Ignored => (StatusCode::OK, "ignored", "nothing to do for this event"),
            Self::Unsigned => (StatusCode::UNAUTHORIZED, "unsigned", "X-Hub-Signature-256 is missing or wrong"),
            Self::Oversized => (StatusCode::PAYLOAD_TOO_LARGE, "oversized", "the limit is 25 MiB"),
            Self::Malformed => (StatusCode::BAD_REQUEST, "malformed", "expected JSON, with GitHub's event headers"),
            Self::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "unavailable", "the database does not answer"),
        }
    }
}

/// A worker has no secret, and takes no webhooks.
pub fn routes(app: Arc<App>, webhook_secret: Option<SecretString>) -> Router {
    let mut router = Router::new().route("/healthz", get(health)).route("/metrics", get(metrics));
    if let Some(secret) = webhook_secret {
        router = router.route("/webhook", post(webhook).with_state((app.clone(), secret)));
    }
    router.with_state(app)
}

async fn health(State(app): State<Arc<App>>) -> (StatusCode, &'static str) {
    match app.store.backlog().await {
        Ok(_) => (StatusCode::OK, "ok\n"),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n"),
    }
}

async fn metrics(State(app): State<Arc<App>>) -> Response {
    let text = app.metrics.render(app.store.backlog().await.ok());
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response()
}

async fn webhook(State((app, secret)): State<(Arc<App>, SecretString)>, headers: HeaderMap, body: Body) -> Response {
    let started = Instant::now();
    let (Ok(outcome) | Err(outcome)) = receive(&app, &secret, &headers, body).await;
    let (status, name, detail) = outcome.reply();
    app.metrics.delivery(name, started.elapsed());
    (status, format!("{name}: {detail}\n")).into_response()
}

async fn receive(app: &App, secret: &SecretString, headers: &HeaderMap, body: Body) -> Result<Outcome, Outcome> {
    let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    if text("content-length").and_then(|it| it.parse::<u64>().ok()).is_some_and(|it| it > BODY_LIMIT as u64) {
        return Err(Outcome::Oversized);
    }
    let signature = text("x-hub-signature-256").ok_or(Outcome::Unsigned)?;
    let body = tokio::time::timeout(BODY_TIME, read(body)).await.map_err(|_| Outcome::Malformed)??;
    if !is_signed(secret.expose_secret(), &body, signature) {
        tracing::warn!("refused a delivery with a wrong signature; if it was GitHub's, the two secrets differ");
        return Err(Outcome::Unsigned);
    }
    let name = |header| text(header).filter(|it| (1..=100).contains(&it.len())).ok_or(Outcome::Malformed);
    let (event, delivery) = (name("x-github-event")?, name("x-github-delivery")?);
    let intent = event::interpret(event, &body, app.github.app_id).map_err(|_| Outcome::Malformed)?;
    let Some(intent) = intent else { return Ok(Outcome::Ignored) };
    tracing::debug!(event, delivery, ?intent, "received");
    store(app, delivery, event, intent).await.map_err(|error| {
        tracing::error!(
            event,
            delivery,
            cause = error.cause,
            "cannot store a delivery; the next sweep makes up for it"
        );
        Outcome::Unavailable
    })
}

async fn read(body: Body) -> Result<Vec<u8>, Outcome> {
    let (mut chunks, mut bytes, mut permit) = (body.into_data_stream(), Vec::new(), None);
    while let Some(chunk) = chunks.next().await {
        bytes.extend_from_slice(&chunk.map_err(|_| Outcome::Malformed)?);
        if bytes.len() > BODY_LIMIT {
            return Err(Outcome::Oversized);
        }
        if bytes.len() > LARGE_BODY && permit.is_none() {
            permit = LARGE_BODIES.acquire().await.ok();
        }
    }
    Ok(bytes)
}

/// `verify_slice` compares in constant time.
fn is_signed(secret: &str, body: &[u8], signature: &str) -> bool {
    let claimed = signature.strip_prefix("sha256=").and_then(|digits| hex::decode(digits).ok());
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).ok();
    claimed.zip(mac).is_some_and(|(claimed, mac)| mac.chain_update(body).verify_slice(&claimed).is_ok())
}

async fn store(app: &App, delivery: &str, event: &str, intent: Intent) -> Result<Outcome> {
    let mut transaction = app.store.begin().await?;
    if !transaction.record_delivery(delivery, event).await? {
        return Ok(Outcome::Repeated);
    }
    let to_sweep = match intent {
        Intent::Look(subject) => transaction.request_look(&subject, Duration::ZERO).await.map(|()| None)?,
        Intent::Queued(subject, base) => {
            transaction.request_look(&subject, Duration::ZERO).await?;
            transaction.set_queue_base(&subject, &base).await.map(|()| None)?
        }
        Intent::Sweep { installation } => Some(installation),
        Intent::Recheck { installation, repository_id, head } => {
            let rows = transaction.open_at_commit(repository_id, &head).await?;
            for row in &rows {
                transaction.request_recheck(&row.subject).await?;
            }
            rows.is_empty().then_some(installation)
        }
    };
    if let Some(installation) = to_sweep {
        Job::Sweep { installation, failures: 0 }.queue(&mut transaction, Duration::ZERO, 0).await?;
    }
    transaction.commit().await?;
    Ok(Outcome::Accepted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signature_in_githubs_manual_verifies_and_no_other() {
        let secret = "It's a Secret to Everybody";
        let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        assert!(is_signed(secret, b"Hello, World!", signature));
        assert!(!is_signed(secret, b"Hello, World?", signature));
        for wrong in ["", "sha256=", &signature[..69], &signature[7..]] {
            assert!(!is_signed(secret, b"Hello, World!", wrong), "{wrong}");
        }
    }
}
