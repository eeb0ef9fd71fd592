//! All that goes to stderr passes through here, since any of it may quote a pull request.

use std::io::{self, Write};
use std::sync::LazyLock;

use regex::Regex;
use tracing_subscriber::EnvFilter;

use crate::evidence::runner::diagnosis::pattern;
use crate::model::words::printable;

/// What GitHub Actions, Azure Pipelines and TeamCity take for a command anywhere in a line.
static MARKER: LazyLock<Regex> = LazyLock::new(|| pattern(r"##(\w*)\["));

/// `tracing::info!` is progress for the user. `PATCHGATE_LOG` chooses other levels.
pub fn start(is_server: bool) {
    let filter = EnvFilter::try_from_env("PATCHGATE_LOG").unwrap_or_else(|_| EnvFilter::new("patchgate=info"));
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_ansi(false);
    let logger = logger.with_writer(Entry::default);
    if is_server {
        logger.init();
    } else {
        logger.without_time().with_level(false).init();
    }
}

/// Text that can neither steer a terminal, nor pass for a line of the gate's own, nor command a CI runner.
pub fn inert(text: &str) -> String {
    let lines = printable(text.trim_end()).replace('\n', "\n  | ");
    let lines = if lines.trim_start().starts_with("::") { format!("| {lines}") } else { lines };
    MARKER.replace_all(&lines, "##$1 [").into_owned()
}

/// One entry of the log, which is written when it is dropped.
#[derive(Default)]
struct Entry(Vec<u8>);

impl Write for Entry {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Entry {
    /// A log that is closed or full is no reason to stop: the verdict goes elsewhere.
    fn drop(&mut self) {
        let entry = format!("{}\n", inert(&String::from_utf8_lossy(&self.0)));
        let _ = crate::progress::suspended(|| io::stderr().write_all(entry.as_bytes()));
    }
}
