//! What a runner's command line selects and forgives.

use super::Effect::{Ceiling, Demands, Excludes, Filters, Floor, Forgives, Includes};
use super::{Effect, MEASURING, SHARD, Setting};

/// The families that it applies to, its spellings, whether it takes a value, its effect and its shared name.
const FLAGS: &[(&str, &str, bool, Effect, &str)] = &[
    ("python", "-k -m --deselect", true, Filters, "name filter"),
    ("python", "--ignore --ignore-glob", true, Excludes, "excluded tests"),
    ("python", "--cov-fail-under --fail-under", true, Floor, "coverage floor"),
    ("python", "--reruns --retries", true, Ceiling, "retries"),
    (
        "python",
        "--co --collect-only --lf --last-failed --suppress-no-test-exit-code --suppress-tests-failed-exit-code",
        false,
        Forgives,
        "",
    ),
    ("python", "--snapshot-update --force-regen --inline-snapshot=fix", false, Forgives, "snapshot updating"),
    ("python script", "--no-cov --no-coverage --coverage=false", false, Forgives, MEASURING),
    ("script browser rust", "--shard --test-shard --partition", true, Filters, SHARD),
    ("python", "--group --shard-id", true, Filters, SHARD),
    ("python", "--doctest-modules", false, Demands, ""),
    (
        "script browser",
        "-t --testNamePattern -g --grep -f --fgrep --grep-invert --test-name-pattern --test-skip-pattern --match",
        true,
        Filters,
        "name filter",
    ),
    ("script browser", "--testPathIgnorePatterns --exclude --ignore", true, Excludes, "excluded tests"),
    ("script", "--testPathPattern --testPathPatterns --testMatch", true, Includes, "test paths"),
    (
        "script browser",
        "-u --update --updateSnapshot --update-snapshots --test-update-snapshots --ignore-snapshots",
        false,
        Forgives,
        "snapshot updating",
    ),
    (
        "script browser",
        "--passWithNoTests --pass-with-no-tests --onlyChanged --onlyFailures --changed --listTests --test-only --dry-run",
        false,
        Forgives,
        "",
    ),
    ("script browser rust", "--retry --retries", true, Ceiling, "retries"),
    ("script", "--lines --branches --functions --statements", true, Floor, ""),
    ("rust", "--skip -E --filterset --filter-expr", true, Filters, "name filter"),
    ("rust", "-p --package --test", true, Includes, "test paths"),
    ("rust", "--exclude", true, Excludes, "excluded tests"),
    ("rust", "--no-run --accept --list", false, Forgives, ""),
    ("rust", "--lib --bins --doc", false, Filters, "target filter"),
    ("rust", "--workspace --all", false, Demands, "the whole workspace"),
    ("rust", "--all-features --include-ignored", false, Demands, ""),
    ("rust", "--target", true, Demands, "target"),
    ("rust", "--fail-under --fail-under-lines", true, Floor, "coverage floor"),
    ("go", "-run -skip", true, Filters, "name filter"),
    ("go", "-short -c", false, Forgives, ""),
    ("go", "-update", false, Forgives, "snapshot updating"),
    ("go", "-race", false, Demands, ""),
    ("go", "-tags", true, Demands, "build tags"),
    ("go", "--rerun-fails", false, Forgives, "retries"),
    ("jvm", "-Dtest --tests -Dgroups -DexcludedGroups", true, Filters, "name filter"),
    ("jvm", "-Dmaven.test.failure.ignore -DtestFailureIgnore -fn --fail-never", false, Forgives, ""),
    ("jvm", "-Dsurefire.rerunFailingTestsCount", true, Ceiling, "retries"),
    ("jvm", "-pl", true, Includes, "test paths"),
    ("dbt", "--exclude --select -s", true, Filters, "name filter"),
];
/// Other flags whose value would be taken for a path.
const WITH_VALUES: &str = "-c --config -n -p -o -W -r --require --reporter --rootdir --cov --cov-report --junitxml --tb --timeout --maxWorkers \
    --project --splits --num-shards --profile --features -F --manifest-path -j --jobs -timeout -count -parallel -coverprofile -coverpkg -covermode --durations \
    --import --loader --dist --maxfail --color --env --format --test-threads --output-path --out -s --workers";

pub fn settings(family: &str, arguments: &[String]) -> Vec<Setting> {
    let (mut all, mut words) = (Vec::new(), arguments.iter());
    while let Some(word) = words.next() {
        let (flag, attached) = word
            .split_once('=')
            .filter(|_| word.starts_with('-'))
            .map_or((&**word, None), |(flag, value)| (flag, Some(value)));
        let is_known = |row: &&(&str, &str, bool, Effect, &str)| {
            row.0.contains(family) && row.1.split(' ').any(|it| it == flag || it == word)
        };
        if let Some(&(_, _, takes_value, effect, name)) = FLAGS.iter().find(is_known) {
            let value = if takes_value {
                attached.or_else(|| words.next().map(String::as_str)).unwrap_or_default()
            } else {
                ""
            };
            let name = if name.is_empty() { flag } else { name };
            let is_variable =
                value.starts_with('$') || name == SHARD && value.contains('$') || value.starts_with("{posargs");
            all.extend(
                ((attached != Some("false") || name == MEASURING) && !is_variable)
                    .then(|| Setting::new(effect, name, flag, if takes_value { value } else { flag })),
            );
        } else if word.starts_with(['>', '<']) || word.contains(">&") {
            break;
        } else if word.starts_with('-') {
            let makes_errors =
                word == "-Werror" || flag == "-W" && words.clone().next().is_some_and(|it| it == "error");
            all.extend(makes_errors.then(|| Setting::new(Demands, "warnings as errors", "-W", "error")));
            all.extend(matches!(flag, "--cov" | "--coverage").then(|| Setting::new(Demands, MEASURING, flag, "")));
            if attached.is_none()
                && WITH_VALUES.split_whitespace().any(|it| it == flag)
                && (flag != "-s" || word.len() > 2)
            {
                words.next();
            }
        } else if let Some(path) = positional(family, word) {
            let is_name = family == "rust" || path.contains("::");
            all.push(if is_name {
                Setting::new(Filters, "name filter", path, path)
            } else {
                Setting::new(Includes, "test paths", path, path)
            });
        }
    }
    all
}

fn positional<'w>(family: &str, word: &'w str) -> Option<&'w str> {
    let word = word.strip_prefix("{posargs:").map_or(word, |default| default.trim_end_matches('}'));
    let is_variable = word.contains(['$', '%']) || word.starts_with('{') || word.parse::<f64>().is_ok();
    let is_subcommand = matches!(word, "run" | "watch" | "discover" | "nextest" | "." | "./..." | "")
        || matches!(family, "jvm" | "dbt");
    (!is_variable && !is_subcommand).then_some(word)
}
