//! The command lines of the JavaScript runners, which are alike enough to be read in one way.

/// Options that take the next word as their value.
const WITH_VALUE: &str = "-c --config -r --require -R --reporter --reporters -t --timeout -g --grep -f --fgrep -u --ui \
    --import --loader --experimental-loader -C --conditions --env --environment --project --selectProjects --root --dir \
    --rootDir --file --ignore --exclude --extension -s --slow -w --maxWorkers --testTimeout --testNamePattern --mode -n \
    --pool --test-reporter --test-reporter-destination --test-name-pattern --outputFile --retries -j --jobs --globals \
    --testPathIgnorePatterns --testEnvironment --reporter-option --node-option --env-file --test-concurrency \
    --test-coverage-include --test-coverage-exclude --test-skip-pattern --test-isolation --preload --match -m --node-arg \
    --coverage-reporter --coverage-report --coverage-dir --coverage-map --reporter-outfile --nyc-arg";
/// Options that would cut the run short, keep it from ending, rewrite snapshots, take over the report or only check types.
const SPOILERS: &str = "--bail -b --watch --watchAll --coverage --collectCoverage --onlyChanged -o --onlyFailures --changed \
    --changedSince --lastCommit --updateSnapshot --update --json --ci --outputFile -R --reporter --reporter-option --reporters \
    --test-reporter --test-reporter-destination --experimental-test-coverage --test-update-snapshots --passWithNoTests --run \
    --typecheck --test-coverage-include --test-coverage-exclude --test-coverage-lines --test-coverage-branches \
    --test-coverage-functions --coverage-reporter --coverage-report --coverage-dir --coverage-map --reporter-outfile --100 \
    --check-coverage --show-full-coverage --nyc-arg --fail-fast --update-snapshots --snapshot --tap --verbose";

/// A runner's options without the spoilers, and the files or patterns that it is given.
pub fn split_files(args: &[String]) -> (Vec<String>, Vec<String>) {
    let (mut options, mut files, mut words) = (Vec::new(), Vec::new(), args.iter().peekable());
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            files.extend((!matches!(word.as_str(), "run" | "watch")).then(|| word.clone()));
            continue;
        }
        let value = words.next_if(|next| !next.starts_with('-') && (takes_value(word) || next.parse::<u32>().is_ok()));
        let is_update = word == "-u" && value.is_none();
        if !is_update && !is_in(SPOILERS, word.split(['=', '.']).next().unwrap_or(word)) {
            options.extend([word].into_iter().chain(value).cloned());
        }
    }
    (options, files)
}

pub fn takes_value(option: &str) -> bool {
    is_in(WITH_VALUE, option)
}

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|option| option == word)
}

/// A pattern for JavaScript that matches this text.
pub fn escape(text: &str) -> String {
    text.chars().flat_map(|it| "\\^$.*+?()[]{}|/".contains(it).then_some('\\').into_iter().chain([it])).collect()
}
