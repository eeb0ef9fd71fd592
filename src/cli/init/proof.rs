//! Runs the set-up and the tests under the policy that `init` is about to write, with nothing that is installed here.

use std::path::Path;

use super::files::Plan;
use crate::change::{Change, Content, Head, Source};
use crate::cli::trial;
use crate::evidence::explain;
use crate::evidence::plan::recipe::{Recipe, Versions};
use crate::evidence::trees::layout::Layout;
use crate::request::Request;

pub enum Outcome {
    /// The gate will run nothing.
    Needless,
    Untried,
    Worked,
    Failed(String),
}

pub struct Proof {
    request: Request,
    change: Change,
}

impl Proof {
    /// `None` in a repository that has no commit, or whose committed policy cannot be read.
    pub fn prepare(repo: &Path) -> Option<Self> {
        let source =
            Source { repo: repo.to_owned(), base: Some("HEAD".to_owned()), head: Head::WorkingTree, policy_from: None };
        let (change, _) = Change::open(&source).ok()?;
        Some(Self { request: Request { source, ..Request::default() }, change })
    }

    pub fn recipe(&self) -> Recipe {
        let layout = Layout::of(&self.change.repo, self.change.ends.new_tree);
        layout.map(|layout| Recipe::read(&layout, &Versions::installed())).unwrap_or_default()
    }

    /// Leaves in the plan the first set-up that works, or else the first.
    pub fn of_plan(&self, plan: &mut Plan, setups: &[String]) -> Outcome {
        let mut first = None;
        for setup in setups {
            plan.setup.clone_from(setup);
            match self.of_policy(&plan.policy()) {
                Outcome::Failed(why) => _ = first.get_or_insert((setup, why)),
                outcome => return outcome,
            }
        }
        let Some((setup, why)) = first else { return Outcome::Untried };
        plan.setup.clone_from(setup);
        Outcome::Failed(why)
    }

    pub fn of_policy(&self, text: &str) -> Outcome {
        let policy = match Content::decode(text.as_bytes()).policy() {
            Ok(policy) => policy,
            Err(error) => return Outcome::Failed(explain(&error)),
        };
        if policy.skip.contains(&crate::model::Check::Tests) {
            return Outcome::Needless;
        }
        let problems = trial::in_session(&self.request, &self.change, &policy, trial::try_projects);
        let problem = problems.map_or_else(|error| Some(explain(&error)), |all| all.into_iter().next());
        problem.map_or(Outcome::Worked, Outcome::Failed)
    }
}
