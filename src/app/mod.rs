//! The GitHub App: a gate that the pull request cannot edit.
//!
//! A webhook (`server`, `event`) or a `sweep` marks a pull request or merge group as due a `look`. A look reads its
//! present state from GitHub, judges a new commit by reading, and posts. It queues a `run` for the checks that execute
//! code, and the finished run asks for another look. Only a look writes to GitHub, and only one at a time for each
//! subject, so an old result cannot land on a new one.

mod auth;
mod check_run;
mod connections;
mod disk;
mod event;
pub mod history;
mod holdout;
pub mod judge;
mod jwt;
mod look;
mod metrics;
mod mirror;
mod queue;
mod reading;
mod run;
mod server;
mod settings;
mod setup;
mod store;
mod sweep;

use std::sync::Arc;
use std::time::Duration;

use secrecy::SecretString;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::error::{Error, Explain, Result};
pub use settings::{Settings, positive};
pub use setup::{SetupOptions, run as set_up};

/// Housekeeping comes once in this many heartbeats.
const HOUSEKEEPING_BEATS: u32 = 6;

/// What every job and route shares.
struct App {
    settings: Settings,
    store: store::Store,
    github: auth::GitHub,
    disk: disk::Disk,
    metrics: metrics::Metrics,
}

pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Runtime::new().explain("start threads", "Raise the limit on processes.")?;
    let result = runtime.block_on(work);
    runtime.shutdown_timeout(Duration::from_secs(1));
    result
}

pub async fn serve(settings: Settings, address: &str, sweep_interval: Duration) -> Result<()> {
    let (app, webhook_secret) = App::start(settings, true).await?;
    let mut tasks = app.start_working();
    answer(&mut tasks, address, server::routes(app.clone(), webhook_secret)).await?;
    tasks.spawn(sweep::repeat(app, sweep_interval));
    until_stopped(tasks).await
}

pub async fn work(settings: Settings, address: Option<&str>) -> Result<()> {
    if !settings::is_database_shared() {
        return Err(Error::new(
            "a worker needs the PostgreSQL database that the server uses",
            "Set PATCHGATE_DATABASE_URL for both. On SQLite, `patchgate serve` runs the jobs itself.",
        ));
    }
    let (app, _) = App::start(settings, false).await?;
    let mut tasks = app.start_working();
    if let Some(address) = address {
        answer(&mut tasks, address, server::routes(app, None)).await?;
    }
    until_stopped(tasks).await
}

impl App {
    async fn start(settings: Settings, takes_webhooks: bool) -> Result<(Arc<Self>, Option<SecretString>)> {
        let credentials = settings.credentials(takes_webhooks)?;
        settings.check_folders()?;
        settings.check_privacy()?;
        which::which("git").explain("find git", "Install git 2.31 or later.")?;
        let github = auth::GitHub::new(&settings.github_api_url, &credentials)?;
        let data_dir = settings.data_dir()?;
        let store = store::Store::open(settings::database_url().as_ref(), &data_dir).await?;
        tracing::info!(app = credentials.app_id, data = %data_dir.display(), "starting");
        let disk = disk::Disk::new(data_dir, settings.disk_mb);
        let app = Self { settings, store, github, disk, metrics: metrics::Metrics::new() };
        Ok((Arc::new(app), credentials.webhook_secret))
    }

    fn start_working(self: &Arc<Self>) -> JoinSet<()> {
        let mut tasks = JoinSet::new();
        for (queue, slots) in [(queue::READING, self.settings.readers), (queue::RUNNING, self.settings.runners)] {
            if slots > 0 {
                tasks.spawn(queue::work(self.clone(), queue, slots.into()));
            } else if !settings::is_database_shared() {
                tracing::warn!(queue, "no slots, and no workers on SQLite: these jobs will wait");
            }
        }
        if self.settings.runners > 0 {
            judge::warn_if_no_sandbox();
        }
        tasks.spawn(self.clone().keep_house());
        tasks
    }

    async fn keep_house(self: Arc<Self>) {
        loop {
            let disk = self.disk.clone();
            let _ = tokio::task::spawn_blocking(move || disk.tidy()).await;
            if let Err(error) = self.store.prune().await {
                tracing::warn!(cause = error.cause, "cannot prune the database");
            }
            tokio::time::sleep(self.settings.heartbeat() * HOUSEKEEPING_BEATS).await;
        }
    }
}

async fn listen(address: &str) -> Result<TcpListener> {
    let remedy = "Give `--listen` a free address, such as 127.0.0.1:8080.";
    TcpListener::bind(address).await.explain(format_args!("listen on {address}"), remedy)
}

async fn answer(tasks: &mut JoinSet<()>, address: &str, routes: axum::Router) -> Result<()> {
    let listener = listen(address).await?;
    if let Ok(address) = listener.local_addr() {
        tracing::info!("listening on http://{address}");
    }
    tasks.spawn(connections::serve(listener, routes));
    Ok(())
}

/// Jobs under way are dropped. Another process, or this one's successor, takes them up when their leases end.
async fn until_stopped(mut tasks: JoinSet<()>) -> Result<()> {
    tokio::select! {
        () = stop_signal() => {
            tracing::info!("stopping");
            tasks.shutdown().await;
            Ok(())
        }
        ended = tasks.join_next() => {
            Err(Error::new(format!("a part of the App has stopped: {ended:?}"), "Start it again, and report this."))
        }
    }
}

async fn stop_signal() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        return tokio::select! { _ = terminate.recv() => (), _ = tokio::signal::ctrl_c() => () };
    }
    let _ = tokio::signal::ctrl_c().await;
}

/// Starts a child below this process's priority, so that webhooks are answered at once on a busy machine.
fn spawn_politely(command: &mut tokio::process::Command) -> std::io::Result<tokio::process::Child> {
    let child = command.spawn()?;
    #[cfg(unix)]
    if let Some(pid) = child.id().and_then(|id| rustix::process::Pid::from_raw(id.cast_signed())) {
        let own = rustix::process::getpriority_process(None).unwrap_or_default();
        let _ = rustix::process::setpriority_process(Some(pid), own + 10);
    }
    Ok(child)
}

/// Unique, but no secret.
fn random_id() -> String {
    format!("{:016x}", getrandom::u64().unwrap_or_else(|_| fastrand::u64(..)))
}
