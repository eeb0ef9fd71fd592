//! Code that nobody should have to test: logging, metrics, debug output and tuning.

const RECEIVERS: &[&str] = &[
    "log",
    "logger",
    "logging",
    "slog",
    "glog",
    "klog",
    "zap",
    "logrus",
    "console",
    "warnings",
    "metrics",
    "metric",
    "statsd",
    "telemetry",
    "tracer",
    "tracing",
    "sentry",
    "sentry_sdk",
    "traceback",
];
const CALLS: &[&str] = &[
    "debug",
    "debugf",
    "debuglog",
    "logf",
    "warn",
    "warnf",
    "warning",
    "infof",
    "printstacktrace",
    "sleep",
    "with_capacity",
    "reserve",
    "reserve_exact",
    "ensurecapacity",
    "grow",
    "typevar",
    "getlogger",
];
const FUNCTIONS: &[&str] = &["__repr__", "__rich_repr__", "GoString"];
const CONDITIONS: &[&str] = &["TYPE_CHECKING", "__name__", "isEnabledFor", "isDebugEnabled", "isTraceEnabled"];

pub struct Arid<'a> {
    pub skip_calls: &'a [String],
}

impl Arid<'_> {
    /// `callee` is the text before the arguments, such as `self._logger.info`.
    pub fn is_call(&self, callee: &str) -> bool {
        let is_separator = |it: char| !it.is_alphanumeric() && it != '_';
        let words: Vec<&str> = callee.split(is_separator).filter(|word| !word.is_empty()).collect();
        let Some((name, receivers)) = words.split_last() else { return false };
        let plain = |word: &str| word.trim_matches('_').to_lowercase();
        let receiver = receivers.last().map(|word| plain(word)).unwrap_or_default();
        RECEIVERS.contains(&receiver.as_str())
            || receiver.ends_with("logger")
            || CALLS.contains(&plain(name).as_str())
            || callee.starts_with("System.err.")
            || self.skip_calls.iter().any(|skipped| skipped == name || skipped == callee)
    }
}

pub fn is_function(name: &str) -> bool {
    FUNCTIONS.contains(&name)
}

/// A condition that guards only imports for the type checker, a script's entry point or logging.
pub fn is_condition(text: &str) -> bool {
    CONDITIONS.iter().any(|word| text.contains(word))
}

/// A call that builds an error, whose arguments are its message.
pub fn is_message(callee: &str) -> bool {
    ["Error", "Exception", "Warning", "Errorf", "errors.New"].iter().any(|ending| callee.ends_with(ending))
}

pub fn is_generated(text: &str) -> bool {
    text.lines().take(5).any(|line| line.contains("@generated") || line.contains("DO NOT EDIT"))
}
