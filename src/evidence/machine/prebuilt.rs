//! One build of a project's prerequisites serves every tree that differs only within the project, or in tests.

use std::io;
use std::path::Path;

use super::cache;
use crate::change::path::{is_within, on_disk};
use crate::change::{Role, Side};
use crate::error::Result;
use crate::evidence::plan::project::Project;
use crate::evidence::runner;
use crate::evidence::session::Session;
use crate::evidence::trees::files;
use crate::evidence::trees::layout::Layout;
use crate::evidence::trees::workspace::Workspace;
use crate::model::Check;

/// `workspace` is new, so no test has touched what is kept. A build that fails is left for the run to report.
pub fn share(session: &Session<'_>, workspace: &Workspace, layout: &Layout<'_>, project: &Project) -> Result<()> {
    if project.prerequisites.is_empty() {
        return Ok(());
    }
    let (change, comparison) = (session.context.change, session.context.comparison);
    // No other package imports these, and a replay swaps them.
    let holds_changed_tests = |path: &str| {
        let holds = |side| change.file(side, path).is_some() && !comparison.tests_in(side, path).is_empty();
        change.role_of(path) == Role::Test && (holds(Side::Old) || holds(Side::New))
    };
    let is_input = |path: &str| {
        !is_within(path, &project.root)
            && !matches!(change.role_of(path), Role::Docs | Role::Snapshot)
            && !holds_changed_tests(path)
    };
    let key = cache::key(&[&layout.fingerprint_of(is_input), &format!("{:?}", project.prerequisites)]);
    let kept = session.host()?.scratch.path.join(format!("built-{key}"));
    if kept.is_dir() {
        if plant(&kept, workspace).is_ok() {
            project
                .prerequisites
                .iter()
                .for_each(|it| workspace.builds().note(&it.folder, &it.script, Some(&project.root)));
        }
    } else if runner::build(workspace, &Project { build: None, ..project.clone() }, Check::Tests)?.is_none() {
        let is_wanted = |name: &str| name != "node_modules";
        let all = project.prerequisites.iter().flat_map(|it| workspace.files_under(&it.folder, is_wanted));
        let mut outputs = all.filter(|path| !layout.has(path)).map(|path| on_disk(&path));
        if outputs
            .try_for_each(|path| files::copy(&workspace.root().join(&path), &kept.join(&path), &|_| true))
            .is_err()
        {
            files::remove(&kept);
        }
    }
    Ok(())
}

fn plant(kept: &Path, workspace: &Workspace) -> io::Result<()> {
    for entry in walkdir::WalkDir::new(kept) {
        let entry = entry?;
        if let (true, Ok(path)) = (entry.file_type().is_file(), entry.path().strip_prefix(kept)) {
            let target = files::beneath(workspace.root(), path)?;
            files::remove(&target);
            files::copy(entry.path(), &target, &|_| true)?;
        }
    }
    Ok(())
}
