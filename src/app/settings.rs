//! What the operator sets. Secrets come from the environment or from `--setup`, never from a flag.

use std::path::{Path, PathBuf};
use std::time::Duration;

use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Explain, Result};
use crate::evidence::sandbox::is_system;

const CREDENTIALS_FILE: &str = "credentials.json";
const CREDENTIALS_VERSION: u32 = 1;
pub const DATA_REMEDY: &str = "Set PATCHGATE_DATA_DIR to a folder that this user can write, on a disk with room.";

#[derive(Debug, Clone, clap::Args)]
pub struct Settings {
    /// The App's id
    #[arg(long, env = "PATCHGATE_APP_ID", value_name = "ID")]
    app_id: Option<i64>,
    /// The App's private key, as GitHub issued it
    #[arg(long, env = "PATCHGATE_PRIVATE_KEY_FILE", value_name = "FILE")]
    private_key_file: Option<PathBuf>,
    /// https://HOST/api/v3 for GitHub Enterprise Server
    #[arg(long, env = "PATCHGATE_GITHUB_API_URL", value_name = "URL", default_value = "https://api.github.com")]
    pub github_api_url: url::Url,
    /// Holds the SQLite database, mirrors and caches [default: patchgate/app in the user's data folder]
    #[arg(long, env = "PATCHGATE_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Hidden tests, in a folder OWNER/REPOSITORY for each repository
    #[arg(long, env = "PATCHGATE_HOLDOUT_DIR", value_name = "DIR")]
    pub holdout_dir: Option<PathBuf>,
    /// How often one pull request may run the hidden tests
    #[arg(long, env = "PATCHGATE_HOLDOUT_RUNS", value_name = "N", default_value_t = 10)]
    pub holdout_runs: u32,
    /// Pull requests that this process reads and answers at once
    #[arg(long, env = "PATCHGATE_READERS", value_name = "N", default_value_t = 4)]
    pub readers: u16,
    /// Pull requests whose tests this process runs at once
    #[arg(long, env = "PATCHGATE_RUNNERS", value_name = "N", default_value_t = 1)]
    pub runners: u16,
    /// What a repository's policy may open the network for
    #[arg(long, env = "PATCHGATE_ALLOW_NETWORK", value_enum, default_value_t = Network::None)]
    pub allow_network: Network,
    /// Variables of this process that a repository's policy may pass to its tests
    #[arg(long, env = "PATCHGATE_ALLOW_ENV", value_name = "NAME,..", value_delimiter = ',')]
    pub allow_env: Vec<String>,
    /// Folders that a repository's policy may mount in the sandbox
    #[arg(long, env = "PATCHGATE_ALLOW_MOUNTS", value_name = "DIR,..", value_delimiter = ',')]
    pub allow_mounts: Vec<PathBuf>,
    /// The longest that all the checks of one commit may run
    #[arg(long, env = "PATCHGATE_RUN_SECONDS", value_name = "N", default_value_t = 3600, value_parser = positive())]
    pub run_seconds: u64,
    /// The most memory that a repository's policy may give its tests
    #[arg(long, env = "PATCHGATE_RUN_MEMORY_MB", value_name = "N", default_value_t = 4096, value_parser = positive())]
    pub run_memory_mb: u64,
    /// Disk for mirrors and caches; the least recently used go first
    #[arg(long, env = "PATCHGATE_DISK_MB", value_name = "N", default_value_t = 20_480, value_parser = positive())]
    pub disk_mb: u64,
    /// A process that misses three heartbeats loses its jobs to the others
    #[arg(long, env = "PATCHGATE_HEARTBEAT_SECONDS", value_name = "N", default_value_t = 10, value_parser = positive())]
    heartbeat_seconds: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Network {
    /// Nothing
    None,
    /// The set-up command, which installs dependencies
    Setup,
    /// The set-up command and the visible tests
    Tests,
}

pub fn positive() -> clap::builder::RangedU64ValueParser {
    clap::value_parser!(u64).range(1..=u64::from(u32::MAX))
}

pub struct Credentials {
    pub app_id: i64,
    pub private_key: SecretString,
    /// A worker has no need of it.
    pub webhook_secret: Option<SecretString>,
}

/// What `--setup` leaves in the data folder.
#[derive(Serialize, Deserialize)]
pub struct StoredCredentials {
    version: u32,
    app_id: i64,
    private_key: String,
    webhook_secret: String,
}

impl Settings {
    pub fn heartbeat(&self) -> Duration {
        Duration::from_secs(self.heartbeat_seconds)
    }

    /// Made if it is missing, for this user alone.
    pub fn data_dir(&self) -> Result<PathBuf> {
        let default = || dirs::data_local_dir().map(|folder| folder.join("patchgate/app"));
        let folder = self.data_dir.clone().or_else(default);
        let folder = folder.ok_or_else(|| Error::new("this user has no data folder", DATA_REMEDY))?;
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let made = builder.recursive(true).create(&folder).and_then(|()| folder.canonicalize());
        made.explain(format_args!("make {}", folder.display()), DATA_REMEDY)
    }

    pub fn credentials_file(&self) -> Result<PathBuf> {
        Ok(self.data_dir()?.join(CREDENTIALS_FILE))
    }

    /// Names everything that is missing at once.
    pub fn credentials(&self, needs_webhook_secret: bool) -> Result<Credentials> {
        let stored = StoredCredentials::read(&self.credentials_file()?)?;
        let stored = stored.filter(|stored| self.app_id.is_none_or(|id| id == stored.app_id));
        let app_id = self.app_id.or(stored.as_ref().map(|it| it.app_id));
        let private_key = match &self.private_key_file {
            Some(file) => Some(std::fs::read_to_string(file).explain(
                "read the file that PATCHGATE_PRIVATE_KEY_FILE names",
                "Set it to the path of the .pem file from the App's settings page.",
            )?),
            None => stored.as_ref().map(|it| it.private_key.clone()),
        };
        let webhook_secret = variable("PATCHGATE_WEBHOOK_SECRET").or(stored.map(|it| it.webhook_secret));
        let webhook_secret = webhook_secret.filter(|secret| !secret.is_empty());
        let wanted = [
            ("PATCHGATE_APP_ID", app_id.is_none()),
            ("PATCHGATE_PRIVATE_KEY_FILE", private_key.is_none()),
            ("PATCHGATE_WEBHOOK_SECRET", needs_webhook_secret && webhook_secret.is_none()),
        ];
        let missing: Vec<&str> = wanted.into_iter().filter(|it| it.1).map(|it| it.0).collect();
        match (app_id, private_key) {
            (Some(app_id), Some(key)) if missing.is_empty() => {
                Ok(Credentials { app_id, private_key: key.into(), webhook_secret: webhook_secret.map(Into::into) })
            }
            _ => Err(Error::new(
                format!("the App cannot start without {}", missing.join(", ")),
                "Take the values from the App's settings page, or register a new App with `patchgate serve --setup`.",
            )),
        }
    }

    /// Refuses to start where a pull request's code could read the App's secrets or the hidden tests.
    pub fn check_privacy(&self) -> Result<()> {
        let real = |path: &PathBuf| path.canonicalize().ok();
        let mounts: Vec<PathBuf> = self.allow_mounts.iter().filter_map(real).collect();
        let data_dir = self.data_dir()?;
        let mut private =
            [&data_dir].into_iter().chain(&self.holdout_dir).chain(&self.private_key_file).filter_map(real);
        let is_shown =
            |path: &PathBuf| is_system(path) || mounts.iter().any(|it| path.starts_with(it) || it.starts_with(path));
        match private.find(is_shown) {
            Some(path) => Err(Error::new(
                format!("a pull request's code could read {}", path.display()),
                "Keep it outside the system's folders, such as /usr, and apart from PATCHGATE_ALLOW_MOUNTS.",
            )),
            None => Ok(()),
        }
    }

    /// A mistyped folder would otherwise pass every pull request without its hidden tests.
    pub fn check_folders(&self) -> Result<()> {
        match self.holdout_dir.iter().chain(&self.allow_mounts).find(|it| !(it.is_absolute() && it.is_dir())) {
            Some(folder) => Err(Error::new(
                format!("{} is not the absolute path of a folder", folder.display()),
                "Correct PATCHGATE_HOLDOUT_DIR or PATCHGATE_ALLOW_MOUNTS.",
            )),
            None => Ok(()),
        }
    }
}

pub fn database_url() -> Option<SecretString> {
    variable("PATCHGATE_DATABASE_URL").map(Into::into)
}

pub fn is_database_shared() -> bool {
    variable("PATCHGATE_DATABASE_URL").is_some_and(|url| url.starts_with("postgres"))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

impl StoredCredentials {
    pub fn new(app_id: i64, private_key: String, webhook_secret: String) -> Self {
        Self { version: CREDENTIALS_VERSION, app_id, private_key, webhook_secret }
    }

    fn read(file: &Path) -> Result<Option<Self>> {
        let text = match std::fs::read(file) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            other => other.explain(format_args!("read {}", file.display()), "Run as the user who ran `--setup`.")?,
        };
        // The parser's own message could quote a secret.
        let stored = serde_json::from_slice::<Self>(&text).ok().filter(|it| it.version == CREDENTIALS_VERSION);
        stored.map(Some).ok_or_else(|| {
            Error::new(
                format!("{} is damaged, or is from a newer patchgate", file.display()),
                "Upgrade patchgate, or move the file away and set the App's variables.",
            )
        })
    }

    /// Readable by this user alone, and never over another App's.
    pub fn write(&self, file: &Path) -> Result<()> {
        let write = || -> std::io::Result<()> {
            let draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
            serde_json::to_writer_pretty(&draft, self)?;
            draft.as_file().sync_all()?;
            draft.persist_noclobber(file)?;
            Ok(())
        };
        write().explain(format_args!("write {}", file.display()), DATA_REMEDY)
    }
}
