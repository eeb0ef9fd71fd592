//! Settings of runners, builds and CI, reduced to what they do to the tests.

mod arguments;
mod ci;
pub mod commands;
pub mod dbt;
mod documents;
pub mod filters;
pub mod matrix;
pub mod shell;

use super::syntax::{Kind, Node};
use crate::change::path::file_name;
use documents::Entry;
pub use documents::{of_ini, scalar, syntax_error, yaml};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Effect {
    /// Only tests at these paths run.
    Includes,
    /// Tests at this path do not run.
    Excludes,
    /// Code at this path is not measured.
    Omits,
    /// Tests are chosen by name or mark.
    Filters,
    /// A number that must not fall.
    Floor,
    /// A number that must not rise.
    Ceiling,
    /// Its presence checks less.
    Forgives,
    /// Its absence checks less.
    Demands,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Setting {
    pub effect: Effect,
    /// The same for every spelling of one setting.
    pub name: String,
    pub value: String,
    /// As the file spells it, to find its line.
    pub key: String,
}

impl Setting {
    fn new(effect: Effect, name: &str, key: &str, value: &str) -> Self {
        Self { effect, name: name.to_owned(), value: value.to_owned(), key: key.to_owned() }
    }

    pub fn number(&self) -> Option<f64> {
        self.value.trim().trim_end_matches('%').parse().ok()
    }
}

/// A switch has its effect when it has the given value.
enum Meaning {
    Value(Effect),
    Switch(Effect, bool),
    /// It checks more while one of its lines is this word.
    Line(&'static str),
    Arguments,
}

use Effect::{Ceiling, Demands, Excludes, Filters, Floor, Forgives, Includes, Omits};
use Meaning::{Arguments, Line, Switch, Value};

/// The name of the settings that switch coverage on or off, which matter only under a floor.
pub const MEASURING: &str = "coverage measurement";
/// The name of a setting that runs one part of the tests, such as `2/4`.
pub const SHARD: &str = "shard";

const SCRIPT_RUNNERS: &str = "jest vitest vite.config mocha ava.config /ava playwright cypress karma";
const JVM_RUNNERS: &str = "surefire failsafe gradle/test gradle/tasks kts/test kts/tasks";
const COVERAGE: &str = "coverage nyc c8 jacoco codecov tarpaulin";

/// One of the words that the file's name or the enclosing keys hold; the keys; the meaning; the shared name.
/// The first row that fits decides.
const KNOWN: &[(&str, &str, Meaning, &str)] = &[
    ("", "failunder", Value(Floor), "coverage floor"),
    (COVERAGE, "lines statements branches functions minimum target", Value(Floor), ""),
    ("codecov", "threshold", Value(Ceiling), "coverage tolerance"),
    ("codecov", "informational", Switch(Forgives, true), "informational coverage"),
    (COVERAGE, "omit exclude excludes ignore excludefiles", Value(Omits), "coverage exclusions"),
    ("jest", "collectcoverage", Switch(Demands, true), MEASURING),
    ("/coverage", "enabled", Switch(Demands, true), MEASURING),
    (COVERAGE, "include includes enabled", Value(Demands), "-"),
    ("jest", "coveragepathignorepatterns", Value(Omits), "coverage exclusions"),
    ("stryker", "break", Value(Floor), "mutation floor"),
    ("pitest", "mutationthreshold coveragethreshold", Value(Floor), ""),
    ("pytest", "addopts", Arguments, ""),
    ("pytest", "testpaths", Value(Includes), "test paths"),
    ("pytest", "pythonfiles", Value(Includes), "test file names"),
    ("pytest", "pythonfunctions pythonclasses", Value(Filters), "test names"),
    ("pytest conftest", "norecursedirs collectignore collectignoreglob", Value(Excludes), "excluded tests"),
    ("pytest", "xfailstrict strictxfail strict", Switch(Demands, true), "strict expected failures"),
    ("pytest", "filterwarnings", Line("error"), "warnings as errors"),
    ("tox", "ignoreoutcome", Switch(Forgives, true), "ignored outcome"),
    ("optimizedeps /deps /typecheck /benchmark /rollup", "include exclude", Value(Demands), "-"),
    (SCRIPT_RUNNERS, "testmatch testregex include spec files specpattern", Value(Includes), "test file names"),
    (SCRIPT_RUNNERS, "roots testdir", Value(Includes), "test paths"),
    (
        SCRIPT_RUNNERS,
        "testpathignorepatterns modulepathignorepatterns exclude ignore testignore excludespecpattern",
        Value(Excludes),
        "excluded tests",
    ),
    (SCRIPT_RUNNERS, "testnamepattern grep fgrep grepinvert match", Value(Filters), "name filter"),
    (
        SCRIPT_RUNNERS,
        "passwithnotests update ignoresnapshots dangerouslyignoreunhandlederrors",
        Switch(Forgives, true),
        "",
    ),
    (SCRIPT_RUNNERS, "updatesnapshots", Value(Forgives), "snapshot updating"),
    (SCRIPT_RUNNERS, "forbidonly", Switch(Demands, true), "forbidden focus"),
    (SCRIPT_RUNNERS, "maxdiffpixels maxdiffpixelratio threshold", Value(Ceiling), ""),
    (
        "jest vitest vite.config mocha playwright cypress nextest surefire failsafe gradle",
        "retry retries maxretries rerunfailingtestscount",
        Value(Ceiling),
        "retries",
    ),
    ("nextest", "defaultfilter", Value(Filters), "name filter"),
    ("cargo.toml/lib cargo.toml/test cargo.toml/package", "test doctest autotests", Switch(Forgives, false), ""),
    ("cargo.toml/test", "requiredfeatures", Value(Filters), "required features"),
    ("cargo.toml/workspace", "defaultmembers members", Value(Includes), ""),
    ("config.toml/env", "instaupdate instaforcepass", Value(Forgives), "snapshot updating"),
    (
        "pom.xml/project/properties pom.xml/project/build gradle",
        "skiptests maven.test.skip testfailureignore maven.test.failure.ignore",
        Switch(Forgives, true),
        "",
    ),
    (JVM_RUNNERS, "skip ignorefailures", Switch(Forgives, true), ""),
    (JVM_RUNNERS, "enabled", Switch(Forgives, false), "disabled tests"),
    (JVM_RUNNERS, "onlyif", Value(Forgives), "conditional tests"),
    (JVM_RUNNERS, "exclude", Value(Excludes), "excluded tests"),
    (JVM_RUNNERS, "include", Value(Includes), "test file names"),
    (
        JVM_RUNNERS,
        "excludedgroups groups excludetags includetags excludetestsmatching includetestsmatching",
        Value(Filters),
        "name filter",
    ),
    ("gradle", "usejunitplatform", Value(Demands), "JUnit 5 platform"),
    ("dbtproject.yml/tests dbtproject.yml/datatests", "+severity severity", Value(Forgives), "test severity"),
    ("dbtproject.yml/tests dbtproject.yml/datatests", "+enabled enabled", Switch(Forgives, false), "disabled tests"),
];

/// The same in test code: the keys or functions, their effect, the shared name.
const KNOBS: &[(&str, Effect, &str)] = &[
    ("max_examples with_cases cases numRuns tries MaxCount", Floor, "generated cases"),
    ("retryTimes retries retry reruns max_runs flaky Retry RetryingTest", Ceiling, "retries"),
    ("maxDiffPixels maxDiffPixelRatio failureThreshold", Ceiling, "image tolerance"),
];

fn plain(word: &str) -> String {
    word.to_lowercase().replace(['-', '_'], "")
}

/// Whether a settings file is one that can choose tests or forgive them.
pub fn bears_on_tests(path: &str) -> bool {
    const MANIFESTS: &str = "package.json pyproject.toml setup.cfg Cargo.toml pom.xml .gradle dbt_project";
    let tools = [SCRIPT_RUNNERS, COVERAGE, MANIFESTS, "pytest tox.ini nextest stryker"];
    ci::is_ci(path) || tools.iter().flat_map(|it| it.split(' ')).any(|word| file_name(path).contains(word))
}

/// What a file sets, or nothing if it is not one that can be parsed.
pub fn of_file(path: &str, text: &str, syntax: Option<&Node>) -> Option<Vec<Setting>> {
    let mut settings = shell::coverage_floors(path, text);
    let name = if path.contains("nextest") { "nextest" } else { file_name(path) };
    for Entry { context, key, value } in documents::entries(path, text, syntax)? {
        let (context, plain_key) = (plain(&format!("{name}{context}")), plain(&key));
        let is_other_tool = context.starts_with("vite.config") && !context.contains("/test")
            || context.starts_with("package.json") && context.contains("ependencies");
        let fits = |row: &&(&str, &str, Meaning, &str)| {
            row.1.split(' ').any(|it| it == plain_key)
                && (row.0.is_empty() || row.0.split(' ').any(|it| context.contains(it)))
        };
        let Some((_, _, meaning, name)) = KNOWN.iter().find(fits).filter(|row| row.3 != "-" && !is_other_tool) else {
            continue;
        };
        let name = if name.is_empty() { &key } else { *name };
        match meaning {
            Arguments => settings.extend(arguments::settings("python", &shell::words(&value))),
            Switch(effect, when) if value.eq_ignore_ascii_case(&when.to_string()) => {
                settings.push(Setting::new(*effect, name, &key, ""))
            }
            Line(word) if value.lines().any(|line| line.trim() == *word) => {
                settings.push(Setting::new(Demands, name, &key, word))
            }
            Switch(..) | Line(_) => {}
            Value(Forgives) if matches!(&*value, "error" | "no" | "none" | "missing" | "0") => {}
            Value(effect @ (Includes | Excludes | Omits)) => {
                let is_separator = |it: char| it.is_whitespace() || (it == ',' && !value.contains('{'));
                for item in value.split(is_separator).filter(|it| !it.is_empty()) {
                    let negated = item.strip_prefix('!').filter(|_| *effect == Includes);
                    settings.push(negated.map_or_else(
                        || Setting::new(*effect, name, &key, item),
                        |item| Setting::new(Excludes, "excluded tests", &key, item),
                    ));
                }
            }
            Value(effect) => settings.push(Setting::new(*effect, name, &key, &value)),
        }
    }
    Some(settings)
}

/// What test code sets for itself. A name that production code could use counts only in a mark, an option or a known call.
pub fn of_code<'n>(nodes: impl Iterator<Item = &'n Node>, are_marks: bool) -> Vec<Setting> {
    let knob = |node: &Node| {
        let (key, value) = match node.kind {
            Kind::Pair => (&*node.child(0).text, node.child(1)),
            Kind::Call => (node.last_name(), node.child(1)),
            _ => return None,
        };
        let (_, effect, name) = KNOBS.iter().find(|knob| knob.0.split(' ').any(|it| it == key))?;
        let is_unambiguous = key.len() > 7 || node.child(0).child(0).last_name() == "this";
        let value = if value.is_empty() && key == "flaky" {
            "1"
        } else {
            Some(&*value.text).filter(|_| value.kind == Kind::Number)?
        };
        (are_marks || is_unambiguous).then(|| Setting::new(*effect, name, key, value))
    };
    let configures = |node: &&Node| {
        matches!(node.last_name(), "configure" | "settings" | "register_profile")
            || node.kind == Kind::Record && node.text.ends_with("Config") && node.text.contains("Prop")
    };
    let mut found: Vec<Setting> = Vec::new();
    for node in nodes.flat_map(Node::walk) {
        found.extend(knob(node));
        if !are_marks && configures(&node) {
            found.extend(of_code(node.children.iter(), true));
        }
    }
    found
}
