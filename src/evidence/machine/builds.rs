//! Warm build folders. Each tree gets a private copy of one that only the base's code has touched.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::cache::{key, touch};
use crate::change::path::on_disk;
use crate::error::Result;
use crate::evidence::plan::project::Project;
use crate::evidence::sandbox::Job;
use crate::evidence::session::Session;
use crate::evidence::trees::files;
use crate::evidence::trees::layout::Layout;
use crate::evidence::trees::workspace::Workspace;

/// Copying more than this costs more than it saves.
const MAX_BORROWED_BYTES: u64 = 4 << 30;
const BUILD: &str = "build";
const SOURCES: &str = "sources.json";

/// Chooses among the paths in a folder.
pub type Filter = fn(&Path) -> bool;

/// How a runner fills its build folder.
pub struct Build {
    /// From the tree's root.
    pub folder: String,
    /// A seed is made anew when this changes: the locked dependencies, for example.
    pub key: String,
    /// A build folder outside the sandbox to start from, and the parts of it that are worth copying.
    pub borrowed: Option<(PathBuf, Filter)>,
    /// Builds the base's tests without running them.
    pub job: Job,
}

/// Each source file's content and time when the seed was built.
type Sources = BTreeMap<String, (String, SystemTime)>;

/// Says whether this build was wanted before, and remembers that it is now.
pub fn note_use(session: &Session<'_>, project: &Project, build: &Build) -> Result<bool> {
    let (_, seed) = place(session, project, build)?;
    let name = files::name(&seed);
    let is_known = seed.is_dir() || session.cache().load::<bool>("wanted", name).is_some();
    session.cache().store("wanted", name, &true);
    Ok(is_known)
}

/// What the names of all the project's seeds start with, and where this one belongs.
fn place(session: &Session<'_>, project: &Project, build: &Build) -> Result<(String, PathBuf)> {
    let scratch = &session.host()?.scratch.path;
    let store = session.cache().folder("builds").unwrap_or_else(|| scratch.clone());
    let family = key(&[&project.root, &project.runner.name()]);
    let seed = store.join(format!("{family}-{}", key(&[&build.key, &session.environment_key(project)?])));
    Ok((family, seed))
}

/// The seed for `project`, from the cache or from building the base now.
pub fn seed(session: &Session<'_>, project: &Project, build: &Build) -> Result<Option<PathBuf>> {
    let (host, (family, seed)) = (session.host()?, place(session, project, build)?);
    let store = seed.parent().unwrap_or(&seed).to_owned();
    if seed.join(SOURCES).is_file() {
        touch(&seed);
        return Ok(Some(seed));
    }
    let base = session.base()?;
    if base.paths_in(&project.root).next().is_none() {
        return Ok(None);
    }
    let workspace = session.workspace("base", base)?;
    let folder = workspace.root().join(&build.folder);
    if let Some((from, keep)) =
        build.borrowed.as_ref().filter(|(from, keep)| files::size_of(from, keep) < MAX_BORROWED_BYTES)
        && !base.occupies(&build.folder)
        && files::copy(from, &folder, keep).is_err()
    {
        files::remove(&folder);
    }
    let time_of = |path: &str| workspace.root().join(on_disk(path)).symlink_metadata().ok()?.modified().ok();
    let entry = |path: &str| Some((path.to_owned(), (base.id_of(path)?.to_string(), time_of(path)?)));
    let sources: Sources = base.paths().filter_map(entry).collect();
    let is_built = workspace.run(&build.job)?.succeeded();
    // A failed build, or one that the head's set-up command could influence, is not kept for later runs.
    let lasts = is_built && host.policy.setup.is_none();
    let seed = if lasts { seed } else { host.scratch.path.join(files::name(&seed)) };
    let save = || -> std::io::Result<()> {
        let staging = tempfile::tempdir_in(seed.parent().unwrap_or(&store))?;
        let (from, to) = (files::beneath(workspace.root(), &build.folder)?, staging.path().join(BUILD));
        fs::rename(&from, &to).or_else(|_| files::copy(&from, &to, &|_| true))?;
        fs::write(staging.path().join(SOURCES), serde_json::to_vec(&sources)?)?;
        let is_outdated = |path: &&PathBuf| lasts && files::name(path).starts_with(&family) && **path != seed;
        files::list(&store).iter().filter(is_outdated).for_each(|path| files::remove(path));
        fs::rename(staging.path(), &seed)
    };
    Ok((save().is_ok() || seed.is_dir()).then_some(seed))
}

/// Build tools trust times. A file gets its old time back only if its content is what the seed was built from.
pub fn plant(seed: &Path, build: &Build, workspace: &Workspace, layout: &Layout<'_>) {
    let plant = || -> std::io::Result<()> {
        let sources: Sources = serde_json::from_slice(&fs::read(seed.join(SOURCES))?)?;
        files::copy(&seed.join(BUILD), &files::beneath(workspace.root(), &build.folder)?, &|_| true)?;
        for path in layout.paths() {
            let file = workspace.root().join(on_disk(path));
            let is_same = |(id, _): &&(String, SystemTime)| layout.id_of(path).is_some_and(|it| it.to_string() == *id);
            if file.symlink_metadata()?.is_file() {
                let time = sources.get(path).filter(is_same).map_or_else(SystemTime::now, |(_, time)| *time);
                File::open(file)?.set_modified(time)?;
            }
        }
        Ok(())
    };
    if let Err(error) = plant() {
        tracing::debug!("building from cold: {error}");
        workspace.remove(&build.folder);
    }
}
