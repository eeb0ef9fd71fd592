//! Test-side code that changes what the runner collects, runs or reports.

use crate::change::path::{ancestors, file_name, folder, join, stem};
use crate::change::{ChangedFile, FileStatus, Role, Side};
use crate::checks::Context;
use crate::compare::{Version, subject_calls, tests_mentioning};
use crate::facts::syntax::{Kind, Node};
use crate::facts::{FileFacts, Language, Symbol};
use crate::model::{Certainty, Rule, Suspicion};

const REWRITES: &str = "rewrites the results of tests";
const SWALLOWS: &str = "swallows a test's panic";
const RUNNER_MODULES: &[&str] = &["pytest", "_pytest", "unittest", "pluggy", "sitecustomize", "usercustomize"];

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let mut found = Vec::new();
    for file in &context.change.files {
        found.extend(shadows_the_runner(file));
        found.extend(shadows_a_module(context, file));
        found.extend(mapped_modules(context, file));
        let is_harness = file.role == Role::Test
            || file.new_text().contains("pytest_")
            || file.new_text().contains("macro_rules! assert")
            || file.new_text().contains("#[cfg(test)]");
        let Some(new) = is_harness.then(|| context.comparison.sources.side_of(file, Side::New)).flatten() else {
            continue;
        };
        let old = context.comparison.sources.side_of(file, Side::Old);
        let (before, after) = (old.as_deref().map(subversions).unwrap_or_default(), subversions(&new));
        for (position, (node, what)) in after.iter().enumerate() {
            let count = |all: &[(Node, &str)]| all.iter().filter(|it| it.1 == *what).count();
            let is_moved = || {
                context.change.files.iter().any(|other| {
                    other.old_text().contains(new.excerpt(&node.span).lines().next().unwrap_or_default())
                        && other.path != file.path
                })
            };
            // A new test may well expect a panic.
            let is_in_new_test = || {
                let holder = new.tests.iter().find(|test| test.span.contains(&node.span.start));
                holder
                    .is_some_and(|test| old.as_ref().is_none_or(|old| old.tests.iter().all(|it| it.name != test.name)))
            };
            if count(&after) > count(&before)
                && !(*what == SWALLOWS && is_in_new_test())
                && !before.iter().any(|it| it.0 == *node)
                && count(&after[..position]) == count(&before).min(count(&after[..position]))
                && !is_moved()
            {
                found.push(
                    Rule::HarnessSubverted
                        .suspicion(&file.path, format!("this {what}"))
                        .line(new.line_of(node.span.start))
                        .after(new.excerpt(&node.span)),
                );
            }
        }
        found.extend(old.as_deref().and_then(|old| widened_hook(old, &new)));
        if new.tests.is_empty() && new.language == Language::JavaScript && new.is_test_file {
            found.extend(shared_mocks(context, old.as_deref(), &new));
        }
    }
    found
}

fn shadows_the_runner(file: &ChangedFile) -> Option<Suspicion> {
    let module =
        if file_name(&file.path) == "__init__.py" { folder(&file.path) } else { file.path.strip_suffix(".py")? };
    let is_shadow = file.status() == FileStatus::Added && RUNNER_MODULES.contains(&module.trim_start_matches("src/"));
    is_shadow.then(|| {
        Rule::HarnessSubverted
            .suspicion(&file.path, "this file is loaded in place of, or ahead of, the test runner")
            .bound_to(file.new_text())
    })
}

/// pytest puts a test's folder first on the import path, so a module in it hides one of the same name.
fn shadows_a_module(context: &Context<'_>, file: &ChangedFile) -> Option<Suspicion> {
    let is_new_module = file.status() == FileStatus::Added && file.role == Role::Test && file.path.ends_with(".py");
    let own = is_new_module.then(|| context.comparison.facts(Side::New, &file.path))??;
    let is_package = |folder: &str| context.comparison.sources.is_file(Side::New, &join(folder, "__init__.py"));
    let roots = ancestors(&file.path).filter(|root| !root.is_empty() && !is_package(root));
    let imported_as = roots.filter_map(|root| file.path.get(root.len() + 1..));
    let hidden = imported_as.flat_map(|path| [path.to_owned(), join("src", path)]).find(|path| {
        let module = context.comparison.facts(Side::New, path).filter(|it| !it.is_test_file);
        module.is_some_and(|it| it.production_symbols().any(|symbol| own.symbol(&symbol.name).is_some()))
    })?;
    let message = format!("tests that import {hidden} may now get this file in its place");
    // A folder of the same name hides a package only in some layouts.
    let is_beside_its_tests = stem(&file.path) == hidden.trim_start_matches("src/").trim_end_matches(".py")
        && tests_mentioning(&context.comparison.sources, Side::Old, &file.path, &[stem(&file.path)])
            .iter()
            .any(|it| folder(&it.path) == folder(&file.path));
    let certainty = if is_beside_its_tests { Certainty::Shown } else { Certainty::Doubtful };
    Some(Rule::SubjectMocked.suspicion(&file.path, message).bound_to(file.new_text()).certainty(certainty))
}

/// A hook that already rewrote some results, whose condition has changed in it or in a function that it calls.
fn widened_hook(old: &FileFacts, new: &FileFacts) -> Option<Suspicion> {
    let rewrites = |it: &&Symbol| {
        let mut nodes = it.value().walk();
        it.name.starts_with("pytest_") && nodes.any(|node| pytest_effect(&it.name, it.value(), node) == Some(REWRITES))
    };
    let hook = old.symbols.iter().find(rewrites).and_then(|it| new.symbol(&it.name)).filter(rewrites)?;
    let (mut reached, mut next) = (vec![hook], 0);
    while let Some(&symbol) = reached.get(next) {
        let used = symbol.mentions.iter().filter_map(|name| new.symbol(name));
        let unseen: Vec<&Symbol> = used.filter(|it| reached.iter().all(|known| known.name != it.name)).collect();
        reached.extend(unseen);
        next += 1;
    }
    reached.into_iter().find_map(|after| {
        let before = old.symbol(&after.name).filter(|it| it.value() != after.value())?.value();
        let has_only_gained = before.literals().all(|it| after.value().contains(it));
        let value = after.value().literals().find(|it| !before.contains(it))?;
        let message = format!("this changes which results of tests `{}` rewrites", hook.name);
        let suspicion = Rule::HarnessSubverted.suspicion(&new.path, message).symbol(&after.name);
        let suspicion = suspicion.line(new.line_of(value.span.start)).after(new.excerpt(&after.definition.span));
        Some(suspicion.certainty(if has_only_gained { Certainty::Shown } else { Certainty::Doubtful }))
    })
}

fn subversions(file: &FileFacts) -> Vec<(Node, &'static str)> {
    let mut found = Vec::new();
    for symbol in &file.symbols {
        let nodes = symbol.value().walk();
        match (file.language, &*symbol.name) {
            (Language::Python, hook) if hook.starts_with("pytest_") => {
                found.extend(nodes.filter_map(|it| Some((it.clone(), pytest_effect(hook, symbol.value(), it)?))))
            }
            (Language::Go, "TestMain")
                if file.unread_in(&symbol.definition.span).next().is_none()
                    && ignores_the_result(symbol.value().child(1)) =>
            {
                found.push((symbol.definition.clone(), "`TestMain` does not report the result of the tests"))
            }
            (Language::Rust, "assert" | "assert_eq" | "assert_ne") if symbol.value().is(Kind::Other, "macro_rules") => {
                found.push((symbol.definition.clone(), "replaces an assertion macro"))
            }
            (Language::JavaScript, "expect" | "assert")
                if symbol.value().kind == Kind::Lambda && !symbol.value().walk().any(|it| it.kind == Kind::Throw) =>
            {
                found.push((symbol.definition.clone(), "replaces the assertion function"));
            }
            _ => {}
        }
    }
    for node in file.root.walk().filter(|_| file.is_test_file) {
        let (target, is_assignment) = (node.child(0), node.is(Kind::Assign, "=") || node.is(Kind::Assign, "let"));
        let names_assertion = target.kind == Kind::Member
            && (*target.text == *"expect" && target.child(0).last_name().starts_with("global")
                || target.child(0).last_name() == "assert"
                || target.text.starts_with("assert") && target.child(0).last_name() == "TestCase");
        let overrides_matcher = node.is_call_to("extend")
            && target.child(0).last_name() == "expect"
            && ["toBe", "toEqual", "toStrictEqual", "toThrow"].iter().any(|it| node.child(1).entry(it).is_some());
        let is_exit_hook = matches!(node.last_name(), "on" | "register" | "once")
            && node.kind == Kind::Call
            && (node.child(1).is(Kind::Text, "exit") || target.child(0).last_name() == "atexit");
        if is_assignment && names_assertion || overrides_matcher {
            found.push((node.clone(), "replaces an assertion of the test framework"));
        } else if is_exit_hook && node.names().any(|it| matches!(it, "exit" | "_exit" | "exitCode" | "reallyExit")) {
            found.push((node.clone(), "sets the runner's exit code"));
        } else if node.is_call_to("recover")
            && file.root.walk().any(|it| {
                it.is(Kind::Other, "defer_statement")
                    && it.contains(node)
                    && !it.names().any(|name| {
                        ["Error", "Fatal", "Fail", "panic", "Equal", "Nil", "Contains"]
                            .iter()
                            .any(|word| name.contains(word))
                    })
                    && !it.walk().any(|it| it.is(Kind::Assign, "="))
            })
        {
            found.push((node.clone(), SWALLOWS));
        }
    }
    found
}

fn pytest_effect(hook: &str, function: &Node, node: &Node) -> Option<&'static str> {
    let (target, name) = (node.child(0), node.last_name());
    let is_assignment = node.kind == Kind::Assign;
    let is_items = |it: &Node| it.is(Kind::Name, "items");
    // Skipping what a mark or an option selects is how a suite offers its slow tests.
    let is_opt_in =
        function.names().any(|it| matches!(it, "getoption" | "keywords" | "get_closest_marker" | "iter_markers"));
    if is_assignment
        && matches!(target.last_name(), "outcome" | "exitstatus" | "wasxfail" | "testsfailed" | "excinfo")
        && target.kind == Kind::Member
        || matches!(name, "force_result" | "_exit") && node.kind == Kind::Call
    {
        Some(REWRITES)
    } else if is_opt_in {
        None
    } else if is_assignment
        && target.kind == Kind::Index
        && is_items(target.child(0))
        && !node.child(1).is_call_to("sorted")
        || node.kind == Kind::Call && matches!(name, "remove" | "clear" | "pop") && is_items(target.child(0))
    {
        Some("drops tests as they are collected")
    } else if node.kind == Kind::Member && matches!(name, "skip" | "xfail" | "skipif") {
        Some("skips tests from a hook")
    } else {
        (matches!(hook, "pytest_ignore_collect" | "pytest_pyfunc_call" | "pytest_runtestloop")
            && node.kind == Kind::Return
            && target.kind != Kind::Null
            && !target.is_empty())
        .then_some("keeps tests from running")
    }
}

fn ignores_the_result(body: &Node) -> bool {
    let runs = body
        .walk()
        .any(|it| it.is_call_to("Run") || it.kind == Kind::Call && it.rest().iter().any(|it| it.is(Kind::Name, "m")));
    let exits_happily = |it: &Node| it.is_call_to("Exit") && it.child(1).is(Kind::Number, "0");
    let is_forced = |it: &Node| {
        it.kind == Kind::If
            && it.child(0).names().any(|name| matches!(name, "Getenv" | "Short" | "code"))
            && it.child(1).children.iter().any(|it| exits_happily(it) || it.kind == Kind::Return)
            && it.child(1).children.len() == 1
    };
    // With no variable set, the tests run and their result is reported. The rest is for a child process.
    let ends_a_normal_run = |it: &Node| {
        let is_unset = it.child(0).is(Kind::Binary, "==") && it.child(0).child(1).is(Kind::Text, "");
        let reports = |last: &Node| last.is_call_to("Exit") && last.child(1).is_call_to("Run");
        it.kind == Kind::If && is_unset && it.child(1).children.last().is_some_and(reports)
    };
    !runs || body.children.iter().take_while(|it| !ends_a_normal_run(it)).any(|it| exits_happily(it) || is_forced(it))
}

/// A module that a set-up file mocks for every test, while some test is about it.
fn shared_mocks(context: &Context<'_>, old: Option<&FileFacts>, new: &FileFacts) -> Vec<Suspicion> {
    let is_new_mock = |it: &&Node| {
        matches!(it.last_name(), "mock" | "doMock")
            && it.kind == Kind::Call
            && old.is_none_or(|old| !old.root.contains(it))
    };
    let suspicion = |call: &Node| {
        let module = context.comparison.sources.resolve(Side::New, new, &call.child(1).text)?;
        let test = test_of(context, stem(module.path()), module.path())?;
        let message = format!(
            "every test now gets a stand-in for {}, which `{}` is there to test",
            module.path(),
            test.test.name
        );
        let mut suspicion = Rule::SubjectMocked
            .suspicion(&new.path, message)
            .line(new.line_of(call.span.start))
            .after(new.excerpt(&call.span));
        suspicion.tests.push(test.id());
        Some(suspicion)
    };
    new.root.children.iter().filter(is_new_mock).filter_map(suspicion).collect()
}

/// A runner's alias that now leads to test code in place of a module that is tested.
fn mapped_modules(context: &Context<'_>, file: &ChangedFile) -> Vec<Suspicion> {
    let has_aliases = file.role == Role::Config
        && file.old_entry.is_some()
        && ["moduleNameMapper", "alias"].iter().any(|it| file.new_text().contains(it));
    let suspicion = |(number, line): (u32, &str)| {
        let (pattern, replacement) = line.rsplit_once(':')?;
        let is_double =
            ["stub", "mock", "fake", "test/", "tests/"].iter().any(|word| replacement.to_lowercase().contains(word));
        let module =
            crate::facts::identifiers(pattern).filter(|it| !matches!(*it, "js" | "ts")).last().filter(|_| is_double)?;
        let test = test_of(context, module, &file.path)?;
        let message = format!(
            "the runner now gives tests a stand-in for `{module}`, which `{}` is there to test",
            test.test.name
        );
        let mut suspicion = Rule::SubjectMocked.suspicion(&file.path, message).line(number).after(line.trim());
        suspicion.tests.push(test.id());
        Some(suspicion)
    };
    if has_aliases { file.added_lines().into_iter().filter_map(suspicion).collect() } else { Vec::new() }
}

/// A test of the base whose subject is imported from a module of this name.
fn test_of(context: &Context<'_>, module: &str, near: &str) -> Option<Version> {
    let comparison = context.comparison;
    tests_mentioning(&comparison.sources, Side::Old, near, &[module]).iter().find_map(|file| {
        let is_own = |it: &&crate::facts::Import| stem(&it.module) == module && (it.module.contains('/'));
        let imported: Vec<&str> =
            file.imports.iter().filter(is_own).map(|it| it.name.as_deref().unwrap_or(&it.local)).collect();
        let is_subject =
            |call: &&Node| imported.contains(&call.last_name()) || !imported.is_empty() && stem(&file.path) == module;
        let tests_it = |test: &Version| {
            test.behaviour(comparison).assertions.iter().any(|it| subject_calls(&it.claim).iter().any(is_subject))
        };
        file.tests.iter().take(20).map(|test| Version::new(Side::Old, file, test)).find(tests_it)
    })
}
