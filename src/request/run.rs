//! Options for running the pull request's tests.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::config::run::{Caps, SandboxMode};

#[derive(Debug, Clone, Default, clap::Args)]
pub struct RunOptions {
    /// Hidden tests, laid over the head: a folder, or a bare git repository
    #[arg(long, value_name = "DIR")]
    pub holdout: Option<PathBuf>,
    /// Take the hidden tests from this revision of the `--holdout` repository
    #[arg(long, value_name = "REV", requires = "holdout")]
    pub holdout_rev: Option<String>,
    /// Write the names and messages of failing hidden tests to this file, for a maintainer
    #[arg(long, value_name = "FILE", requires = "holdout")]
    pub holdout_log: Option<PathBuf>,
    /// The head's JUnit XML from your own CI job, in place of running the suite again
    #[arg(long, value_name = "FILE")]
    pub results: Option<PathBuf>,
    /// Whether code may run without a sandbox [default: the policy's choice, or auto]
    #[arg(long, value_enum, value_name = "MODE", env = "PATCHGATE_SANDBOX")]
    pub sandbox: Option<SandboxMode>,
    /// Where this repository's base results and builds are kept [default: under the user's cache folder]
    #[arg(long, value_name = "DIR", env = "PATCHGATE_CACHE_DIR")]
    pub cache_dir: Option<PathBuf>,
    /// What another job observed, in place of running anything here.
    #[arg(skip)]
    pub observed: Option<PathBuf>,
    /// What the policy may ask for. With it, the sandbox is required.
    #[arg(skip)]
    pub allowance: Option<Allowance>,
    /// A front end that passes this handles SIGINT and SIGTERM itself.
    #[arg(skip)]
    pub cancel: Option<Cancel>,
}

/// The bounds that whoever operates the gate sets on a repository's policy. The default allows no loosening.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Allowance {
    /// The set-up command has the network.
    pub setup_network: bool,
    /// `run.network` is honoured.
    pub test_network: bool,
    /// The names that `run.pass-env` may list.
    pub variables: Vec<String>,
    /// The folders within which `run.mounts` may lie.
    pub mounts: Vec<PathBuf>,
    /// The highest value of each cap.
    pub caps: Caps,
}

/// Stops a run from another thread. The checks that had not finished are undecided.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    #[cfg(any(feature = "mcp", feature = "github"))]
    pub fn cancel(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    /// Setting it cancels the run, which is all that a signal's handler can do.
    #[cfg(feature = "github")]
    pub fn flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.0)
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}
