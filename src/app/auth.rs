//! Signing in as the App, and the narrow, short-lived tokens that it works with.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use http::Method;
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::jwt::SigningKey;
use super::queue::Setback;
use super::settings::Credentials;
use crate::error::{Error, Explain, Result};
use crate::github::client::Client;

/// A token is renewed this long before it expires, so that it outlasts the job that takes it.
const MARGIN_SECONDS: i64 = 600;
/// A longer wait is spent in the queue, where it holds no slot.
const PATIENCE: Duration = Duration::from_secs(3);
const KEY_REMEDY: &str = "Use the .pem file from the App's settings page, unchanged.";

/// What a token is for. Each has only the repository and the permissions that this takes.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Scope {
    /// Listing an installation's repositories, open pull requests and queues.
    Survey,
    /// Commenting and checking in one repository.
    Post(i64),
    /// Fetching one repository. The only kind that git is given.
    Fetch(i64),
}

impl Scope {
    fn request(&self) -> Value {
        match self {
            Self::Survey => json!({ "permissions": { "contents": "read", "pull_requests": "read" } }),
            Self::Post(id) => json!({
                "repository_ids": [id],
                "permissions": { "checks": "write", "contents": "read", "pull_requests": "write" },
            }),
            Self::Fetch(id) => json!({ "repository_ids": [id], "permissions": { "contents": "read" } }),
        }
    }
}

pub struct GitHub {
    pub app_id: i64,
    key: SigningKey,
    client: Client,
    login: OnceCell<String>,
    installations: Mutex<HashMap<i64, Installation>>,
}

#[derive(Default)]
struct Installation {
    /// Each with the second at which to renew it.
    tokens: HashMap<Scope, (SecretString, i64)>,
    paused_until: Option<Instant>,
}

impl GitHub {
    pub fn new(api: &url::Url, credentials: &Credentials) -> Result<Self> {
        let key = SigningKey::from_pem(credentials.private_key.expose_secret());
        let key = key.ok_or_else(|| Error::new("the App's private key is not an RSA key in PEM form", KEY_REMEDY))?;
        let client = Client::new(api.as_str(), None)?.with_patience(PATIENCE).observed_by(super::metrics::count_call);
        let github =
            Self { app_id: credentials.app_id, key, client, login: OnceCell::new(), installations: Mutex::default() };
        github.as_app()?;
        Ok(github)
    }

    pub fn as_app(&self) -> Result<Client> {
        // Dated back, and short of the ten minutes allowed, in case the clocks differ.
        let now = Timestamp::now().as_second();
        let claims = json!({ "iss": self.app_id.to_string(), "iat": now - 60, "exp": now + 480 });
        let jwt = self.key.sign(&claims);
        Ok(self.client.with_token(&jwt.explain("sign with the App's private key", KEY_REMEDY)?))
    }

    /// The account that the App comments as.
    pub async fn login(&self) -> Result<&str, Setback> {
        #[derive(Deserialize)]
        struct Identity {
            slug: String,
        }
        let ask = || async { Ok(format!("{}[bot]", self.as_app()?.get::<Identity>("/app").await?.slug)) };
        self.login.get_or_try_init(ask).await.map(String::as_str)
    }

    /// None if the App has been removed or suspended there.
    pub async fn client(&self, installation: i64, scope: Scope) -> Result<Option<Client>, Setback> {
        Ok(self.token(installation, scope).await?.map(|token| self.client.with_token(token.expose_secret())))
    }

    pub async fn token(&self, installation: i64, scope: Scope) -> Result<Option<SecretString>, Setback> {
        #[derive(Deserialize)]
        struct Grant {
            token: String,
            expires_at: String,
        }
        let now = Timestamp::now().as_second();
        if let Some(known) = self.installations().get_mut(&installation) {
            if let Some(left) = known.paused_until.and_then(|until| until.checked_duration_since(Instant::now())) {
                return Err(Setback::Wait(left));
            }
            known.tokens.retain(|_, (_, renew_at)| now < *renew_at);
            if let Some((token, _)) = known.tokens.get(&scope) {
                return Ok(Some(token.clone()));
            }
        }
        let path = format!("/app/installations/{installation}/access_tokens");
        let grant: Grant = match self.as_app()?.send(Method::POST, &path, &scope.request()).await {
            Err(error) if [403, 404, 422].into_iter().any(|status| error.is(status)) => {
                tracing::warn!(?scope, cause = error.message, "the App has no access");
                return Ok(None);
            }
            reply => reply?,
        };
        let renew_at = grant.expires_at.parse::<Timestamp>().map_or(now, |it| it.as_second() - MARGIN_SECONDS);
        let token = SecretString::from(grant.token);
        self.installations().entry(installation).or_default().tokens.insert(scope, (token.clone(), renew_at));
        Ok(Some(token))
    }

    /// They may have been revoked before their time.
    pub fn forget_tokens(&self, installation: i64) {
        self.installations().entry(installation).or_default().tokens.clear();
    }

    /// A rate limit is the installation's, so its other jobs must not keep asking.
    pub fn pause(&self, installation: i64, time: Duration) {
        self.installations().entry(installation).or_default().paused_until = Instant::now().checked_add(time);
    }

    fn installations(&self) -> MutexGuard<'_, HashMap<i64, Installation>> {
        self.installations.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
