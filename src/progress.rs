//! Shows how far long work has come: as a bar on a terminal, and elsewhere as a line now and then.

use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::model::words::printable;

const COUNTED: &str = "{msg} [{bar:24}] {pos}/{len} {elapsed}";
const UNCOUNTED: &str = "{msg} {spinner} {elapsed}";
const LINE_INTERVAL: Duration = Duration::from_secs(10);

/// It draws to stderr, and only if that is a terminal.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Takes the bars off the screen while something else is written.
pub fn suspended<T>(write: impl FnOnce() -> T) -> T {
    BARS.suspend(write)
}

/// It leaves the screen when it is dropped.
pub struct Meter {
    bar: ProgressBar,
    last_line: Mutex<Instant>,
}

impl Meter {
    /// Work whose steps are not known shows only its time.
    pub fn start(label: &str, steps: Option<usize>) -> Self {
        let bar = ProgressBar::hidden().with_message(printable(label).replace('\n', " "));
        steps.iter().for_each(|&steps| bar.set_length(steps as u64));
        if let Ok(style) = ProgressStyle::with_template(if steps.is_some() { COUNTED } else { UNCOUNTED }) {
            bar.set_style(style.progress_chars("=> "));
        }
        let bar = if tracing::enabled!(tracing::Level::INFO) { BARS.add(bar) } else { bar };
        bar.tick();
        Self { bar, last_line: Mutex::new(Instant::now()) }
    }

    pub fn set(&self, done: u64) {
        self.bar.set_position(self.bar.length().map_or(0, |steps| steps.min(done)));
        self.show();
    }

    pub fn advance(&self) {
        self.bar.inc(1);
        self.show();
    }

    fn show(&self) {
        self.bar.tick();
        let mut last_line = self.last_line.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(steps) = self.bar.length().filter(|_| BARS.is_hidden() && last_line.elapsed() >= LINE_INTERVAL) {
            *last_line = Instant::now();
            tracing::info!("{}: {} of {steps}", self.bar.message(), self.bar.position());
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
        BARS.remove(&self.bar);
    }
}
