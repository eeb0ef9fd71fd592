//! What is known about the task behind a change.

#[derive(Debug, Clone, Default, clap::Args)]
pub struct TaskOptions {
    /// The description of the pull request, whose claims are compared with the evidence.
    #[arg(skip)]
    pub description: Option<String>,
}
