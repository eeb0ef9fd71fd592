//! Finding a repository's hidden tests.
//!
//! Where they are kept says whose they are. No policy can name them, so no repository can borrow another's.

use std::path::{Path, PathBuf};

use super::App;
use super::auth::Scope;
use super::mirror::{Export, Mirror};
use super::queue::Setback;
use super::reading::{self, Repository};
use super::store::subjects::Subject;
use crate::error::{Explain, Result};

/// In the same account, with a folder for each repository.
const REPOSITORY: &str = "patchgate-holdout";

pub enum Holdout {
    None,
    Ready(PathBuf),
    /// There are some, and this is why they will not run.
    Withheld(String),
}

pub async fn prepare(app: &App, subject: &Subject, scratch: &Path) -> Result<Holdout, Setback> {
    let Some(row) = app.store.row_of(subject).await? else { return Ok(Holdout::None) };
    let Some((owner, name)) = row.subject.repository.split_once('/') else { return Ok(Holdout::None) };
    let in_folder = match &app.settings.holdout_dir {
        Some(root) => child(root, owner)?.map(|folder| child(&folder, name)).transpose()?.flatten(),
        None => None,
    };
    let holdout = match in_folder {
        Some(folder) => Holdout::Ready(folder),
        None => from_repository(app, &row.subject, owner, name, scratch).await?,
    };
    let allowed = app.settings.holdout_runs;
    Ok(match holdout {
        Holdout::Ready(_) if row.holdout_runs >= i64::from(allowed) => Holdout::Withheld(format!(
            "this pull request has used all its runs of the hidden tests ({allowed}). \
             A maintainer can review the change and override `holdout`."
        )),
        other => other,
    })
}

/// GitHub's names ignore case. A folder that cannot be read is an error, not an absence.
fn child(parent: &Path, name: &str) -> Result<Option<PathBuf>> {
    let entries = std::fs::read_dir(parent).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let entries =
        entries.explain("read the folder of hidden tests", "Let the App's user read PATCHGATE_HOLDOUT_DIR.")?;
    Ok(entries.iter().find(|entry| entry.file_name().eq_ignore_ascii_case(name)).map(std::fs::DirEntry::path))
}

async fn from_repository(app: &App, of: &Subject, owner: &str, name: &str, scratch: &Path) -> Result<Holdout, Setback> {
    let Some(client) = app.github.client(of.installation, Scope::Survey).await? else {
        return Ok(Holdout::Withheld("the App has lost its access to this account".to_owned()));
    };
    let source: Repository = match client.get(&format!("/repos/{owner}/{REPOSITORY}")).await {
        Err(error) if error.is(404) => return Ok(Holdout::None),
        found => found?,
    };
    if !source.private {
        return Ok(Holdout::Withheld(format!("{owner}/{REPOSITORY} is public, so it hides nothing. Make it private.")));
    }
    let mirror = Mirror::new(app.disk.repository(source.id).await?);
    let branch = format!("refs/heads/{}", source.default_branch);
    let subject = Subject { repository_id: source.id, ..of.clone() };
    let folder = scratch.join("holdout");
    let export = async {
        let [commit] = reading::fetch(app, &subject, &mirror, &source.clone_url, [&branch]).await?;
        Ok(mirror.export(&commit, name, &folder).await?)
    };
    Ok(match mirror.guard(export, |_| true).await? {
        Export::Absent => Holdout::None,
        Export::Whole => Holdout::Ready(folder),
        Export::LeadsElsewhere => Holdout::Withheld(format!(
            "a link or a submodule in {owner}/{REPOSITORY} leads nowhere, or out of `{name}`. Commit the files there."
        )),
    })
}
