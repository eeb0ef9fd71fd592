//! The first of two jobs. It runs the pull request, posts nothing, and needs no token that can write.

use super::Options;
use super::checkout::Checkout;
use super::workflow::Workflow;
use crate::error::{Error, Result};
use crate::github::model::PullRequest;
use crate::request::Request;

pub fn run(workflow: &Workflow, options: &Options) -> Result<String> {
    super::hide_environment();
    let (checkout, field) = (Checkout(workflow), |pointer: &str| workflow.field::<String>(pointer));
    let (base, head) = match workflow.event_name.as_str() {
        "pull_request" => {
            let pull: PullRequest = workflow.field("/pull_request")?;
            (checkout.tip(&pull.base.name, Some(&pull.base.sha))?, pull.head.sha)
        }
        "merge_group" => (field("/merge_group/base_sha")?, field("/merge_group/head_sha")?),
        other => {
            return Err(Error::new(
                format!("patchgate runs no tests on `{other}` events"),
                "Use `pull_request` or `merge_group`.",
            ));
        }
    };
    let policy = checkout.tip(&field("/repository/default_branch")?, None)?;
    crate::pipeline::observe(&Request { source: checkout.source(&base, &head, &policy)?, ..options.request.clone() })
}
