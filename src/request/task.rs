//! What is known about the task behind a change.

use crate::config::Globs;

#[derive(Debug, Clone, Default, clap::Args)]
pub struct TaskOptions {
    /// The description of the pull request; its claims are compared with the evidence
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub description: Option<String>,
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

pub fn valid_glob(pattern: &str) -> Result<String, globset::Error> {
    Globs::try_from(vec![pattern.to_owned()]).map(|_| pattern.to_owned())
}
