//! What a check is given.

use crate::change::Change;
use crate::compare::Comparison;
use crate::config::Policy;
use crate::model::Check;
use crate::request::Request;

/// Everything that has been read.
pub struct Context<'a> {
    pub request: &'a Request,
    pub change: &'a Change,
    pub policy: &'a Policy,
    pub comparison: &'a Comparison<'a>,
}

impl Context<'_> {
    pub fn wants(&self, check: Check) -> bool {
        self.reason_to_skip(check).is_none()
    }

    /// The limit that the change is past.
    pub fn excess(&self) -> Option<String> {
        let compares_tests = [Check::Tamper, Check::Replay, Check::Mutation].into_iter().any(|it| self.wants(it));
        self.change.excess.clone().or_else(|| compares_tests.then(|| self.comparison.excess()).flatten())
    }

    pub fn reason_to_skip(&self, check: Check) -> Option<&'static str> {
        let Request { only, skip, no_run, .. } = self.request;
        if skip.contains(&check) || !(only.is_empty() || only.contains(&check)) {
            Some("not selected")
        } else if self.policy.skip.contains(&check) && !only.contains(&check) {
            Some("switched off by the policy")
        } else if *no_run && check.runs_code() {
            Some("running code is switched off")
        } else {
            None
        }
    }
}
