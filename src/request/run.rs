//! Options for running the pull request's tests.

#[derive(Debug, Clone, Default, clap::Args)]
pub struct RunOptions {
    /// A folder of hidden tests, laid over the head
    #[arg(long, value_name = "DIR")]
    pub holdout: Option<std::path::PathBuf>,
}
