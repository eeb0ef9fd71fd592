//! What is known about the task behind a change.

use crate::config::Globs;
use crate::model::BehaviourMode;

#[derive(Debug, Clone, Default, clap::Args)]
pub struct TaskOptions {
    /// The description of the pull request; its claims are compared with the evidence, and it may declare behaviour changes
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub description: Option<String>,
    #[command(flatten)]
    pub behaviour: BehaviourOption,
    /// The policy's setting for agents applies.
    #[arg(skip)]
    pub is_by_agent: bool,
    /// Paths that the task should stay within; give it once for each pattern
    #[arg(long, value_name = "GLOB", value_parser = valid_glob)]
    pub scope: Vec<String>,
    /// With --no-run, search a large repository too for the callers and tests of changed functions
    #[arg(long = "impact")]
    pub with_impact: bool,
    /// Gather the code that an agent needs for the first blocking finding.
    #[arg(skip)]
    pub with_context: bool,
    /// Keep the changed lines in the report, for the HTML page.
    #[arg(skip)]
    pub with_diffs: bool,
}

#[derive(Debug, Clone, Copy, Default, clap::Args)]
pub struct BehaviourOption {
    /// What a behaviour change needs before it may merge [default: the policy's choice, or list]
    #[arg(long = "behaviour-changes", alias = "behavior-changes", value_name = "MODE", ignore_case = true)]
    pub mode: Option<BehaviourMode>,
}

pub fn valid_glob(pattern: &str) -> Result<String, globset::Error> {
    Globs::try_from(vec![pattern.to_owned()]).map(|_| pattern.to_owned())
}
