//! Prometheus metrics. No label names a repository, since the route is not authenticated.

use std::sync::LazyLock;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

type Label = [(&'static str, &'static str); 1];

/// For the whole process, since the client reports to a plain function.
static GITHUB_CALLS: LazyLock<Family<[(&str, String); 2], Counter>> = LazyLock::new(Family::default);

pub fn count_call(method: &http::Method, status: Option<u16>) {
    let status = status.map_or_else(|| "none".to_owned(), |status| status.to_string());
    GITHUB_CALLS.get_or_create(&[("method", method.to_string()), ("status", status)]).inc();
}

pub struct Metrics {
    registry: Registry,
    deliveries: Family<Label, Counter>,
    acknowledgement: Histogram,
    verdicts: Family<Label, Counter>,
    backlog: Family<Label, Gauge>,
    pub reading: Histogram,
    pub running: Histogram,
    pub setbacks: Counter,
    pub cancelled: Counter,
    pub rate_limits: Counter,
    pub sweeps: Counter,
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("patchgate");
        registry.register("github_calls", "Calls to GitHub's API", GITHUB_CALLS.clone());
        macro_rules! metric {
            ($name:literal, $help:literal, $metric:expr) => {{
                let metric = $metric;
                registry.register($name, $help, metric.clone());
                metric
            }};
        }
        let seconds_from = |least| Histogram::new(exponential_buckets(least, 2.0, 13));
        Self {
            deliveries: metric!("deliveries", "Webhooks, by outcome", Family::<Label, Counter>::default()),
            acknowledgement: metric!("acknowledgement_seconds", "Time to answer a webhook", seconds_from(0.001)),
            verdicts: metric!("verdicts", "Checks concluded, by verdict", Family::<Label, Counter>::default()),
            backlog: metric!("backlog", "Work waiting or under way, by queue", Family::<Label, Gauge>::default()),
            reading: metric!("reading_seconds", "Time to fetch and read a commit", seconds_from(0.05)),
            running: metric!("running_seconds", "Time to run a commit's checks", seconds_from(1.0)),
            setbacks: metric!("setbacks", "Jobs that failed and will be tried again", Counter::<u64>::default()),
            cancelled: metric!("cancelled_runs", "Runs stopped as out of date", Counter::<u64>::default()),
            rate_limits: metric!("rate_limits", "Times that GitHub asked for a pause", Counter::<u64>::default()),
            sweeps: metric!("sweeps", "Installations compared with GitHub", Counter::<u64>::default()),
            registry,
        }
    }

    pub fn delivery(&self, outcome: &'static str, took: Duration) {
        self.deliveries.get_or_create(&[("outcome", outcome)]).inc();
        self.acknowledgement.observe(took.as_secs_f64());
    }

    pub fn verdict(&self, verdict: &'static str) {
        self.verdicts.get_or_create(&[("verdict", verdict)]).inc();
    }

    /// The backlog is left out when the database cannot tell it.
    pub fn render(&self, backlog: Option<(i64, i64)>) -> String {
        match backlog {
            Some((reading, running)) => {
                self.backlog.get_or_create(&[("queue", "read")]).set(reading);
                self.backlog.get_or_create(&[("queue", "run")]).set(running);
            }
            None => self.backlog.clear(),
        }
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
