//! Python's runners, and what they share: the order for our plug-ins, and the installation.

mod detect;
mod packages;
pub mod pytest;
pub mod reports;
pub mod unittest;

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Order, Selection};
use crate::change::path::{extension, join, stem};
use crate::error::Result;
use crate::evidence::plan::project::Project;
use crate::evidence::sandbox::Job;
use crate::evidence::session::Session;
use crate::evidence::trees::files;
use crate::evidence::trees::installed::site_packages;
use crate::evidence::trees::workspace::Workspace;
use crate::model::results::SuiteRun;

/// A runner's own module, which reads the order and writes the events.
struct Plugin {
    /// In the exchange folder.
    folder: &'static str,
    module: &'static str,
    source: &'static str,
}

impl Plugin {
    /// Gives the plug-in its order, and the job what it needs to load it.
    fn attach(&self, job: Job, workspace: &Workspace, project: &Project, order: &Order) -> Result<Job> {
        let inside = |path: &str| workspace.inside(path);
        let (tests, names) = match &order.selection {
            Selection::Tests(tests) => (
                Some(Vec::from_iter(tests.iter().map(|it| inside(&it.path) + "::" + reports::after_file(&it.id)))),
                None,
            ),
            _ => (
                None,
                order.names().map(|all| Vec::from_iter(all.iter().map(|(path, name)| inside(path) + "::" + name))),
            ),
        };
        let changed = order.near.iter().filter(|path| extension(path) == "py" && !is_test_file(path));
        let instructions = json!({
            "results": workspace.exchange_inside(&join(self.folder, "results")),
            "tree": inside(""),
            "files": order.files().map(|files| files.into_iter().map(inside).collect::<Vec<_>>()),
            "tests": tests,
            "names": names,
            "changed": changed.map(|path| inside(path)).collect::<Vec<_>>(),
            "canary": order.canary,
            "overrides_skips": order.overrides_skips,
            "serial": workspace.policy().serial,
        });
        workspace.give(&join(self.folder, "order.json"), instructions.to_string())?;
        workspace.give(&join(self.folder, "patchgate_order.py"), include_str!("../plugins/patchgate_order.py"))?;
        workspace.give(&join(self.folder, self.module), self.source)?;
        // Rows that come from a set must have the same ids on both sides.
        Ok(job
            .env("PYTHONPATH", import_path(workspace, project, self.folder))
            .env("PYTHONHASHSEED", "0")
            .merge_output())
    }

    fn events(&self, workspace: &Workspace) -> String {
        workspace.take(&join(self.folder, "results")).unwrap_or_default()
    }
}

/// After a collection that planted none, a canary that is absent had no module to stand in.
fn extract_canary(run: &mut SuiteRun, order: &Order, events: &str) {
    if let Some(name) = order.canary.as_ref().filter(|name| events.contains(*name) || !events.contains("\"collected\""))
    {
        run.extract_canary(name);
    }
}

fn is_test_file(path: &str) -> bool {
    let stem = stem(path);
    extension(path) == "py" && (stem.starts_with("test_") || stem.ends_with("_test") || stem == "tests")
}

/// A `src` layout comes first, so that a copy which was installed without `-e` is not the one tested.
pub fn import_path(workspace: &Workspace, project: &Project, plugins: &str) -> String {
    let source = join(&project.root, "src");
    let is_package = |folder: &Path| workspace.has(&format!("{source}/{}/__init__.py", files::name(folder)));
    let has_packages = !workspace.has(&join(&source, "__init__.py"))
        && files::list(&workspace.root().join(&source)).iter().any(|folder| is_package(folder));
    let from_ci = || project.env.iter().find(|(name, _)| name == "PYTHONPATH").map(|(_, folders)| folders);
    let own = workspace.policy().env.get("PYTHONPATH").or_else(from_ci).cloned();
    let folders = [Some(workspace.exchange_inside(plugins)), own, has_packages.then(|| workspace.inside(&source))];
    folders.into_iter().flatten().collect::<Vec<_>>().join(":")
}

fn installed_at(session: &Session<'_>, project: &Project) -> Result<Vec<PathBuf>> {
    let (host, installed) = (session.host()?, &session.environment()?.installed);
    let own = installed.virtualenv_for(&project.root).map(|path| installed.source.join(path));
    let outside = || host.outside_virtualenv(&project.root).cloned();
    let on_path = || Some(host.tools.which("python3")?.parent()?.parent()?.to_owned());
    let Some(prefix) = own.or_else(outside).or_else(on_path) else { return Ok(Vec::new()) };
    // A version manager's shim stands for whichever installation it chooses.
    let prefixes = files::list(&prefix.join("versions")).into_iter().chain([prefix]);
    let extensions = installed.generated.iter().map(|path| installed.source.join(path));
    Ok(prefixes.flat_map(|prefix| site_packages(&prefix)).chain(extensions).collect())
}

fn stale_dependencies(session: &Session<'_>, project: &Project) -> Result<Option<String>> {
    packages::stale(session, project, &installed_at(session, project)?)
}
