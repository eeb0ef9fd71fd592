//! Making up for lost webhooks, which GitHub does not send again: what is open there is compared with the store.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

use super::App;
use super::auth::Scope;
use super::event::MERGE_QUEUE_PREFIX;
use super::queue::{Job, Setback};
use super::reading::{PullRequest, Reference, Repository};
use super::store::subjects::{Row, Subject};
use crate::error::Result;
use crate::github::client::{ApiResult, Client};

/// After that it is left to the next sweep.
const MAX_FAILURES: i64 = 5;

/// At start, and then at each interval.
pub async fn repeat(app: Arc<App>, interval: Duration) {
    let mut failures = 0;
    loop {
        let delay;
        (delay, failures) = match queue_all(&app).await {
            Ok(()) => (interval, 0),
            Err(setback) => (setback.delay(&app, 0, failures).min(interval), failures + 1),
        };
        tokio::time::sleep(delay).await;
    }
}

async fn queue_all(app: &App) -> Result<(), Setback> {
    #[derive(Deserialize)]
    struct Installation {
        id: i64,
    }
    let installed: Vec<Installation> = app.github.as_app()?.list("/app/installations").await?;
    let mut ids = app.store.open_installations().await?;
    ids.extend(installed.iter().map(|installation| installation.id));
    for installation in ids {
        let mut transaction = app.store.begin().await?;
        Job::Sweep { installation, failures: 0 }.queue(&mut transaction, Duration::ZERO, 1).await?;
        transaction.commit().await?;
    }
    Ok(())
}

pub async fn perform(app: &App, installation: i64, failures: i64) -> Result<()> {
    let Err(setback) = sweep(app, installation).await else {
        app.metrics.sweeps.inc();
        return Ok(());
    };
    let delay = setback.delay(app, installation, failures);
    if failures >= MAX_FAILURES {
        return Ok(());
    }
    let mut transaction = app.store.begin().await?;
    Job::Sweep { installation, failures: failures + 1 }.queue(&mut transaction, delay, 1).await?;
    transaction.commit().await
}

async fn sweep(app: &App, installation: i64) -> Result<(), Setback> {
    let rows = app.store.open_in_installation(installation).await?;
    let mut known: HashMap<(i64, String), Row> =
        rows.into_iter().map(|row| ((row.subject.repository_id, row.subject.name.clone()), row)).collect();
    if let Some(client) = app.github.client(installation, Scope::Survey).await? {
        let repositories: Vec<Repository> = client.list_in("/installation/repositories", "repositories").await?;
        for repository in repositories.into_iter().filter(|it| !it.archived && it.open_issues_count != Some(0)) {
            let open = match open_in(&client, &repository.full_name).await {
                // Empty, blocked or just deleted. It must not keep the others from being swept.
                Err(error) if [403, 404, 409, 451].into_iter().any(|status| error.is(status)) => continue,
                open => open?,
            };
            for (name, mark) in open {
                let row = known.remove(&(repository.id, name.clone()));
                // One that is pending is looked at in case its run is overdue; one that is failing has its own retry.
                let is_due = |row: &Row| row.failures == 0 && (row.seen != mark || row.is_pending());
                if row.as_ref().is_none_or(is_due) {
                    let (repository_id, repository) = (repository.id, repository.full_name.clone());
                    request_look(app, &Subject { repository_id, name, repository, installation }).await?;
                }
            }
        }
    }
    // The rest have been closed, or have left the installation.
    for row in known.values() {
        request_look(app, &row.subject).await?;
    }
    Ok(())
}

/// Each subject's name and mark.
async fn open_in(client: &Client, repository: &str) -> ApiResult<Vec<(String, String)>> {
    let pulls: Vec<PullRequest> = client.list(&format!("/repos/{repository}/pulls?state=open")).await?;
    if pulls.is_empty() {
        return Ok(Vec::new());
    }
    let prefix = MERGE_QUEUE_PREFIX.trim_end_matches('/');
    let groups: Vec<Reference> = client.get(&format!("/repos/{repository}/git/matching-refs/heads/{prefix}")).await?;
    let groups = groups.into_iter().map(|it| (it.name.trim_start_matches("refs/heads/").to_owned(), it.object.sha));
    Ok(pulls.iter().map(|pull| (pull.number.to_string(), pull.mark())).chain(groups).collect())
}

async fn request_look(app: &App, subject: &Subject) -> Result<()> {
    let mut transaction = app.store.begin().await?;
    transaction.request_look(subject, Duration::ZERO).await?;
    transaction.commit().await
}
