//! Reads JUnit XML.

use roxmltree::Node;

use super::diagnosis;
use crate::change::path::{extension, file_name};
use crate::model::results::{Broken, Failure, Outcome, SuiteRun, TestResult};

const SUITES: [&str; 2] = ["testsuites", "testsuite"];
const FAULTS: [&str; 2] = ["failure", "error"];

/// `sources` are the files in which the tests are looked for. An error on a whole suite counts as a broken file.
pub fn read(xml: &[u8], sources: &[String]) -> Result<SuiteRun, String> {
    let text = crate::xml::decode(xml);
    let document = crate::xml::parse(&text).map_err(|error| format!("it is not XML ({error})"))?;
    if !is_one_of(document.root_element(), &SUITES) {
        return Err("it is not a JUnit report".to_owned());
    }
    let mut located = std::collections::HashMap::new();
    let mut run = SuiteRun::default();
    for node in document.descendants().filter(|node| node.has_tag_name("testcase") || is_one_of(*node, &SUITES)) {
        let file = node.ancestors().find_map(|node| node.attribute("file")).unwrap_or_default();
        if node.has_tag_name("testcase") {
            let class = node.attribute("classname").unwrap_or_default();
            let (path, suite) = located.entry((class, file)).or_insert_with(|| locate(class, file, sources)).clone();
            run.tests.push(result_of(node, class, path, suite));
        } else if let Some(failure) = failure_of_suite(node) {
            let (path, _) = locate(node.attribute("name").unwrap_or_default(), file, sources);
            run.broken.push(Broken { path, line: None, failure });
        }
    }
    Ok(run)
}

fn is_one_of(node: Node<'_, '_>, names: &[&str]) -> bool {
    names.contains(&node.tag_name().name())
}

fn result_of(case: Node<'_, '_>, class: &str, path: String, suite: Vec<String>) -> TestResult {
    let title = case.attribute("name").unwrap_or_default();
    let without_row = title.split(['(', '[']).next().unwrap_or(title);
    let name = if without_row.contains(' ') { title } else { without_row }.to_owned();
    let (id, outcome) = (format!("{class} {title}").trim().to_owned(), outcome_of(case, &path));
    TestResult { id, path, suite, name, line: None, outcome, written: None }
}

fn outcome_of(case: Node<'_, '_>, path: &str) -> Outcome {
    if let Some(fault) = case.children().find(|node| is_one_of(*node, &FAULTS)) {
        return Outcome::Failed(failure_in(fault, path));
    }
    if let Some(skipped) = case.children().find(|node| node.has_tag_name("skipped")) {
        return Outcome::Skipped(skipped.attribute("message").or(skipped.text()).unwrap_or_default().trim().to_owned());
    }
    // GoogleTest, CTest and others say it in an attribute alone.
    match case.attribute("status").unwrap_or_default().to_lowercase().as_str() {
        status @ ("fail" | "failed" | "failure" | "error") => {
            Outcome::Failed(diagnosis::failure(&format!("its status is `{status}`"), None))
        }
        "notrun" | "disabled" | "skipped" => Outcome::Skipped(String::new()),
        _ => Outcome::Passed,
    }
}

fn failure_in(fault: Node<'_, '_>, path: &str) -> Failure {
    let trace = fault.text().unwrap_or_default();
    let after_file = trace.split_once(&format!("{}:", file_name(path))).map(|(_, rest)| rest);
    let line = after_file.and_then(|rest| rest.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok());
    let message = match (fault.attribute("type"), fault.attribute("message")) {
        (Some(kind), Some(message)) => format!("{}: {message}", kind.rsplit('.').next().unwrap_or(kind)),
        (_, message) => message.unwrap_or(trace).to_owned(),
    };
    diagnosis::failure(&message, line.filter(|_| !path.is_empty()).map(|line| (path.to_owned(), line)))
}

/// A fault that belongs to none of its tests: one that it holds itself, or one that it counts and does not show.
fn failure_of_suite(suite: Node<'_, '_>) -> Option<Failure> {
    if let Some(fault) = suite.children().find(|node| is_one_of(*node, &FAULTS)) {
        return Some(failure_in(fault, ""));
    }
    let counts_faults = |node: Node<'_, '_>| {
        let count = |name| node.attribute(name).and_then(|it| it.trim().parse::<u64>().ok());
        is_one_of(node, &SUITES) && ["errors", "failures"].into_iter().any(|name| count(name) > Some(0))
    };
    let shows_fault = |node: Node<'_, '_>| {
        let has_failed = node.has_tag_name("testcase") && matches!(outcome_of(node, ""), Outcome::Failed(_));
        has_failed || is_one_of(node, &FAULTS) || counts_faults(node)
    };
    let is_unexplained = counts_faults(suite) && !suite.descendants().skip(1).any(shows_fault);
    is_unexplained.then(|| diagnosis::failure("the suite counts errors or failures, and shows none", None))
}

/// The file that a class name or a file attribute stands for, and the classes within it.
fn locate(class: &str, file: &str, sources: &[String]) -> (String, Vec<String>) {
    let ends_with =
        |long: &str, short: &str| long.strip_suffix(short).is_some_and(|it| it.is_empty() || it.ends_with('/'));
    let named = [file, class].map(|it| it.trim_start_matches("./"));
    if let Some(path) = sources.iter().find(|path| named.iter().any(|it| ends_with(path, it) || ends_with(it, path))) {
        return (path.clone(), Vec::new());
    }
    let parts: Vec<&str> = class.split(['.', '$']).collect();
    let at_length = |length: usize| {
        let wanted = parts[..length].join("/");
        let is_it = |path: &&String| {
            crate::change::is_code(path) && path.rsplit_once('.').is_some_and(|(bare, _)| ends_with(bare, &wanted))
        };
        let path = sources.iter().find(is_it)?;
        let first_class = if extension(path) == "py" { length } else { length - 1 };
        Some((path.clone(), parts[first_class..].iter().map(|part| (*part).to_owned()).collect()))
    };
    (1..=parts.len()).rev().find_map(at_length).unwrap_or_else(|| (String::new(), vec![class.to_owned()]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cases_are_traced_to_their_files_and_failing_lines() {
        let xml = r#"<testsuites><testsuite>
            <testcase classname="shop.CartTest$Empty" name="total(int)[2]">
              <failure type="org.opentest4j.AssertionFailedError" message="expected 1">at x(CartTest.java:14)</failure>
            </testcase>
            <testcase classname="tests.test_cart.TestTax" name="test_rate[0]"><skipped message="later"/></testcase>
        </testsuite></testsuites>"#;
        let tests = read(xml.as_bytes(), &["src/test/java/shop/CartTest.java".into(), "tests/test_cart.py".into()])
            .unwrap()
            .tests;
        assert_eq!(
            tests[0].function(),
            ("src/test/java/shop/CartTest.java", &["CartTest".into(), "Empty".into()][..], "total")
        );
        assert_eq!(tests[0].failure().unwrap().cause.line, Some(14));
        assert_eq!(tests[1].function(), ("tests/test_cart.py", &["TestTax".into()][..], "test_rate"));
        assert_eq!(tests[1].outcome, Outcome::Skipped("later".into()));
    }

    #[test]
    fn a_fault_is_found_wherever_the_report_puts_it() {
        for (xml, failed, broken) in [
            ("<testsuite errors='1'><testcase name='a'/><error message='in teardown'/></testsuite>", 0, 1),
            ("<testsuites><failure/><testsuite><testcase name='a'/></testsuite></testsuites>", 0, 1),
            ("<testsuites failures='2'><testsuite failures='2'><testcase name='a'/></testsuite></testsuites>", 0, 1),
            ("<testsuites errors='1'><testsuite errors='0'><testcase name='a'/></testsuite></testsuites>", 0, 1),
            ("<testsuite failures='1'><testcase name='a' status='FAILED'/></testsuite>", 1, 0),
            ("<testsuite errors='1'><testcase name='a'><error/></testcase></testsuite>", 1, 0),
            ("<testsuite errors='0' failures='0'><testcase name='a' status='run'/></testsuite>", 0, 0),
        ] {
            let run = read(xml.as_bytes(), &[]).unwrap();
            assert_eq!((run.failed().count(), run.broken.len()), (failed, broken), "{xml}");
        }
    }

    #[test]
    fn other_documents_are_refused() {
        assert!(read(b"<project/>", &[]).is_err() && read(b"<testsuite>", &[]).is_err());
    }
}
