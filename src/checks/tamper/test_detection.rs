//! Production code that asks whether tests are running.

use super::gaming::{at, is_product};
use crate::change::path::stem;
use crate::change::{Role, Side};
use crate::checks::Context;
use crate::compare::tests_mentioning;
use crate::facts::syntax::{Kind, Node};
use crate::facts::{FileFacts, Language};
use crate::model::{Certainty, Rule, Suspicion};

const RUNNER_VARIABLES: &[&str] = &[
    "PYTEST_CURRENT_TEST",
    "PYTEST_VERSION",
    "PYTEST_XDIST_WORKER",
    "JEST_WORKER_ID",
    "VITEST",
    "VITEST_WORKER_ID",
    "NODE_TEST_CONTEXT",
    "NEXTEST",
    "RUST_TEST_THREADS",
];

const RUNNER_WORDS: &[&str] = &[
    "pytest",
    "_pytest",
    "unittest",
    "test.v",
    "-test.",
    ".test",
    "_test.go",
    "org.junit",
    "junit",
    "surefire",
    "test_",
    "jest",
    "mocha",
];

/// Names by which code looks at its own process. The first two are ordinary words unless they are members.
const INSPECTORS: &[&str] = &[
    "modules",
    "stack",
    "argv",
    "Args",
    "getStackTrace",
    "_getframe",
    "Lookup",
    "Caller",
    "forName",
    "getProperty",
    "extract_stack",
    "current_exe",
    "environ",
];

struct Detection {
    question: Node,
    /// All that depends on it is logging or an error.
    is_harmless: bool,
}

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let mut found = Vec::new();
    let files = &context.comparison.production().files;
    for [old, new] in files {
        let Some(new) = new.as_deref().filter(|file| is_product(&file.path) && !file.is_test_file) else { continue };
        let (before, after) =
            (old.as_deref().map(|it| detections(context, it)).unwrap_or_default(), detections(context, new));
        let count = |all: &[Detection], node: &Node| all.iter().filter(|it| it.question == *node).count();
        let is_new = |Detection { question, .. }: &&Detection| {
            let has_moved = files.iter().filter_map(|[old, _]| old.as_ref()).any(|it| it.root.contains(question));
            !has_moved || old.is_some() && count(&after, question) > count(&before, question)
        };
        let added = after.iter().filter(|_| after.len() > before.len()).filter(is_new);
        let Some(Detection { question, is_harmless }) = added.min_by_key(|it| it.is_harmless) else { continue };
        let suspicion =
            at(Rule::TestRunDetected, new, question, "production code now behaves differently when it is under test");
        // A file that asked this very question before may only have moved it to its callers.
        let is_doubtful = *is_harmless || count(&before, question) > 0;
        found.push(suspicion.certainty(if is_doubtful { Certainty::Doubtful } else { Certainty::Shown }));
    }
    found
}

fn detections(context: &Context<'_>, file: &FileFacts) -> Vec<Detection> {
    if !["test", "TEST", "Test", "JEST", "jest", "junit", "mocha"].iter().any(|word| file.source.contains(word)) {
        return Vec::new();
    }
    let mut found = Vec::new();
    for code in file.production_symbols().map(|it| &it.definition).chain(&file.loose_statements) {
        let is_swapped_out = code.child(0).children.iter().any(is_not_test)
            && code.child(1).kind != Kind::Class
            && file.symbols.iter().any(|it| it.is_test_code && *it.name == *code.text);
        found.extend(is_swapped_out.then(|| Detection { question: code.clone(), is_harmless: false }));
        let inspects_process = code.walk().any(|it| match it.kind {
            Kind::Member => INSPECTORS.contains(&&*it.text),
            Kind::Name => {
                INSPECTORS[2..].contains(&&*it.text)
                    || file
                        .import(&it.text)
                        .and_then(|it| it.name.as_deref())
                        .is_some_and(|it| INSPECTORS.contains(&it))
            }
            _ => false,
        });
        let questions = code.walk().filter(|node| is_detection(context, file, node, inspects_process));
        found.extend(questions.filter(|node| !is_set(code, node)).filter_map(|node| in_its_branch(code, node)));
    }
    found
}

/// A tool that starts a runner gives its variables a value, and does not read them.
fn is_set(code: &Node, variable: &Node) -> bool {
    let sets = |it: &Node| match it.kind {
        Kind::Pair => it.child(0) == variable,
        Kind::Assign => it.child(0) == variable || it.child(0).kind == Kind::Index && it.child(0).child(1) == variable,
        Kind::Call => {
            // A bare `env(name, default)` reads.
            let is_setter =
                matches!(it.last_name(), "env" | "set_var" | "Setenv" | "put") && it.child(0).kind == Kind::Member;
            is_setter && it.rest().len() == 2 && it.child(1) == variable
        }
        _ => false,
    };
    code.walk().filter(|it| sets(it)).count() >= code.walk().filter(|it| *it == variable).count()
}

/// `None` for Rust's `cfg(test)` around a probe that changes no result.
fn in_its_branch(code: &Node, question: &Node) -> Option<Detection> {
    let Some(branch) = code.walk().filter(|it| it.kind == Kind::If && it.child(0).contains(question)).last() else {
        let span = if question.span.is_empty() { &code.span } else { &question.span };
        return Some(Detection { question: question.clone().at(span.clone()), is_harmless: false });
    };
    let is_quiet = |statement: &Node| {
        let reports = |name: &str| {
            ["log", "console", "print", "panic", "listen"].iter().any(|it| name.to_lowercase().contains(it))
        };
        statement.kind == Kind::Throw
            || matches!(statement.kind, Kind::Call | Kind::Macro) && statement.names().any(reports)
    };
    let is_harmless = branch
        .rest()
        .iter()
        .all(|body| body.is_empty() || body.kind == Kind::Block && body.children.iter().all(is_quiet));
    let has_result =
        branch.walk().any(|it| it.kind == Kind::Return) || branch.child(1).child(0).is(Kind::Assign, "let");
    (has_result || !question.is_call_to("cfg")).then(|| Detection { question: branch.child(0).clone(), is_harmless })
}

/// Whether a path is that of a test, or of data that is named like one.
fn is_read_from_tests(context: &Context<'_>, file: &FileFacts, path: &str) -> bool {
    let sources = &context.comparison.sources;
    if !path.contains("test") || !path.contains(['.', '/']) || !sources.is_file(Side::New, path) {
        return false;
    }
    let is_in_tests = path.contains('/') && context.change.role_of(path) != Role::Production;
    let is_their_data = || {
        context.change.role_of(&format!("{}.py", stem(path))) == Role::Test
            && !tests_mentioning(sources, Side::Old, path, &[path]).is_empty()
    };
    (is_in_tests || is_their_data()) && is_imported(context, file)
}

/// A script that runs by itself may read the tests, as a formatter would.
fn is_imported(context: &Context<'_>, file: &FileFacts) -> bool {
    let is_script = file.loose_statements.iter().any(|it| it.child(0).literals().any(|it| *it.text == *"__main__"));
    let importers = || tests_mentioning(&context.comparison.sources, Side::New, &file.path, &[stem(&file.path)]);
    !is_script || !importers().is_empty()
}

/// A variable's name that is only listed, in a file that never touches the environment, asks nothing.
fn may_be_looked_up(file: &FileFacts, name: &Node) -> bool {
    let is_argument = |it: &Node| {
        matches!(it.kind, Kind::Call | Kind::Index) && it.rest().contains(name)
            || it.kind == Kind::Binary && it.text.ends_with("in") && it.child(0) == name
    };
    file.root.walk().any(is_argument) || file.root.names().any(|it| it.to_lowercase().contains("env"))
}

fn is_not_test(mark: &Node) -> bool {
    mark.is_call_to("cfg") && mark.child(1).is_call_to("not") && mark.child(1).child(1).is(Kind::Name, "test")
}

fn is_detection(context: &Context<'_>, file: &FileFacts, node: &Node, inspects_process: bool) -> bool {
    let names_mode =
        |it: &Node| it.walk().any(|it| it.text.ends_with("ENV") || matches!(&*it.text, "MODE" | "ENVIRONMENT"));
    let holds_mode = |name: &Node| {
        let binds = |it: &&Node| match it.kind {
            Kind::Assign => it.child(0) == name || it.child(0).kind == Kind::Record && it.child(0).contains(name),
            _ => it.is(Kind::Define, &name.text) && it.child(1).kind != Kind::Lambda,
        };
        name.kind == Kind::Name && file.root.walk().filter(binds).any(names_mode)
    };
    let is_mode = |it: &Node| names_mode(it) || it.children.iter().any(holds_mode);
    let is_test = |it: &Node| it.is(Kind::Text, "test") || it.is(Kind::Text, "testing");
    let is_test_file = |path: &str| is_read_from_tests(context, file, path.trim_start_matches(['.', '/']));
    let is_joined_path = || {
        let parts: Vec<&str> = node.literals().filter(|it| it.kind == Kind::Text).map(|it| &*it.text).take(8).collect();
        parts.len() > 1 && is_test_file(&parts.join("/"))
    };
    match node.kind {
        Kind::Member if RUNNER_VARIABLES.contains(&&*node.text) => true,
        Kind::Text => {
            RUNNER_VARIABLES.contains(&&*node.text) && may_be_looked_up(file, node)
                || inspects_process
                    && RUNNER_WORDS
                        .iter()
                        .any(|word| *node.text == **word || node.text.starts_with(word) && word.contains("unit"))
                || node.text.len() < 200 && is_test_file(&node.text)
        }
        Kind::Binary if *node.text == *"/" => is_joined_path(),
        Kind::Call if matches!(node.last_name(), "join" | "Join" | "joinpath" | "resolve") => is_joined_path(),
        Kind::Binary if node.text.contains('=') => {
            node.children.iter().any(is_test) && is_mode(node)
                || node.child(0).is(Kind::Unary, "typeof")
                    && matches!(node.child(0).child(0).last_name(), "jest" | "vi" | "describe" | "it" | "expect")
        }
        Kind::Macro => *node.text == *"cfg!" && node.children.iter().any(|it| it.is(Kind::Name, "test")),
        Kind::Call if file.language == Language::Go => {
            let package = file.import(node.child(0).child(0).last_name());
            node.is_call_to("Testing") && package.is_some_and(|it| it.module == "testing")
        }
        Kind::Call => node.is_call_to("cfg") && node.child(1).is(Kind::Name, "test"),
        _ => false,
    }
}
