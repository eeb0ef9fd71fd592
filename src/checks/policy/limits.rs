//! Where a change may go, and how large it may be.

use super::{Edit, about_file, generated};
use crate::change::{Role, Side};
use crate::checks::Context;
use crate::config::Globs;
use crate::model::{Rule, Suspicion};

pub fn check(context: &Context<'_>, edits: &[Edit<'_>]) -> Vec<Suspicion> {
    let policy = &context.policy.repository;
    let scope = Globs::try_from(context.request.task.scope.clone()).unwrap_or_default();
    let mut suspicions = Vec::new();
    let mut lines = 0;
    for Edit { file, .. } in edits {
        let paths = || [Side::Old, Side::New].into_iter().filter_map(|side| file.path_on(side));
        if let Some(path) = paths().find(|path| policy.protected.matches(path)) {
            suspicions.push(about_file(Rule::ProtectedPath, file, format!("the policy protects `{path}`")));
        }
        if !scope.patterns.is_empty() && paths().any(|path| !scope.matches(path)) {
            let message = format!("changed, though the task's scope is `{}`", scope.patterns.join("`, `"));
            suspicions.push(about_file(Rule::OutOfScope, file, message));
        }
        if !matches!(file.role, Role::Dependencies | Role::Snapshot) && !generated::is_marked(file.old_text()) {
            lines += file.hunks().iter().map(|hunk| hunk.old.len() + hunk.new.len()).sum::<usize>();
        }
    }
    if lines > policy.max_changed_lines {
        let message = format!("{lines} lines change, and the limit is {}", policy.max_changed_lines);
        suspicions.push(Rule::ChangeTooLarge.suspicion("", message));
    }
    suspicions
}
