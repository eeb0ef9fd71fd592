//! One build of a project's prerequisites serves every tree that differs only within the project, or in tests.

use super::cache;
use crate::change::path::is_within;
use crate::change::{Role, Side};
use crate::error::Result;
use crate::evidence::plan::project::Project;
use crate::evidence::runner;
use crate::evidence::session::Session;
use crate::evidence::trees::effects::Snapshot;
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
    let mut kept = session.prebuilt.borrow_mut();
    if let Some(effects) = kept.get(&key) {
        workspace.builds().touch();
        if effects.apply(workspace.root()).is_ok() {
            for built in &project.prerequisites {
                workspace.builds().note(&built.folder, &built.script, Some(&project.root));
            }
        }
        return Ok(());
    }
    // Watching the first of them on its own would change the times that the snapshot goes by.
    workspace.builds().touch();
    let before = Snapshot::of(workspace.root());
    if runner::build(workspace, &Project { build: None, ..project.clone() }, Check::Tests)?.is_none() {
        let store = &session.host()?.scratch.path;
        kept.extend(before.and_then(|before| before.effects(workspace.root(), store)).map(|effects| (key, effects)));
    }
    Ok(())
}
