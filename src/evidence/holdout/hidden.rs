//! What can be read from the hidden tests' source: which tests it holds, and which are about the changed code.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::change::{Role, Side};
use crate::error::Result;
use crate::evidence::runner::diagnosis::pattern;
use crate::evidence::session::Session;
use crate::facts::Language;
use crate::facts::language::parse;
use crate::model::TestId;
use crate::model::results::TestResult;

/// How far from a changed function its callers are followed.
const MAX_HOPS: usize = 4;

/// Wider than what a runner collects, so that a test under the wrong name or in the wrong place is seen.
static DECLARATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^\s*((async )?def test|#\[(\w+::)?test|func Test|@Test|(.*\) )?(test|it)\s*\()"));

/// The names of the file's tests that are not among `results`. An empty name stands for the whole file.
pub fn unreported(session: &Session<'_>, path: &str, text: &str, results: &[&TestResult]) -> Vec<String> {
    let facts = session.context.comparison.sources.outside_test_file(path, text);
    let written =
        facts.iter().flat_map(|file| file.tests.iter().filter(|it| !it.is_doctest()).map(|it| TestId::of(file, it)));
    let written: Vec<TestId> = written.collect();
    let own: Vec<&&TestResult> = results.iter().filter(|result| result.path == path).collect();
    if own.is_empty() {
        let is_inherited = written.is_empty() && results.iter().any(|it| text.contains(&format!(" {}(", it.name)));
        let has_tests = !written.is_empty() || (DECLARATION.is_match(text) && !is_inherited);
        return Vec::from_iter(has_tests.then(String::new));
    }
    // A result that reading cannot place may be that of a test whose title is computed.
    let unplaced = own.iter().filter(|result| !written.iter().any(|test| result.is(test))).count();
    let absent = written.iter().filter(|test| !own.iter().any(|result| result.is(test)));
    absent.skip(unplaced).map(|test| test.name.clone()).collect()
}

pub fn has_syntax_error(path: &str, text: &str) -> bool {
    parse(path, text).is_some_and(|tree| tree.root_node().has_error())
}

/// The names of the changed symbols, and of the production symbols that lead to them.
pub fn names_of_the_change(session: &Session<'_>, folder: &str) -> Result<BTreeSet<String>> {
    let (context, head) = (session.context, session.head()?);
    let changed = context.comparison.symbol_changes().iter().flat_map(|change| change.old.iter().chain(&change.new));
    // A constructor or an operator is used through its type.
    let name_of = |symbol: &crate::facts::Symbol| match &symbol.owner {
        Some(owner) if symbol.name.starts_with("__") || symbol.name == "constructor" => owner.clone(),
        _ => symbol.name.clone(),
    };
    let mut names: BTreeSet<String> = changed.map(name_of).collect();
    let is_source = |path: &&str| Language::of(path).is_some() && context.change.role_of(path) == Role::Production;
    let sources: Vec<_> = head.paths_in(folder).filter(is_source).filter_map(|it| Some((it, head.text(it)?))).collect();
    for _ in 0..MAX_HOPS {
        let mentioning = sources.iter().filter(|(_, text)| names.iter().any(|name| text.contains(name.as_str())));
        let facts: Vec<_> = mentioning.filter_map(|(path, _)| context.comparison.facts(Side::New, path)).collect();
        let symbols = facts.iter().flat_map(|facts| &facts.symbols);
        let is_caller = |it: &&crate::facts::Symbol| {
            !it.is_test_code && it.kind != crate::facts::SymbolKind::Type && !it.mentions.is_disjoint(&names)
        };
        let callers: Vec<String> = symbols.filter(is_caller).map(name_of).collect();
        names.extend(callers);
    }
    Ok(names)
}

/// Whether the test called `test`, or a helper in its file that it uses, mentions one of `names`.
/// If the test cannot be found, the whole file stands for it.
pub fn mentions(path: &str, text: &str, test: &str, names: &BTreeSet<String>) -> bool {
    let words_of = |text: &str| -> BTreeSet<String> {
        text.split(|it: char| !it.is_alphanumeric() && it != '_').map(str::to_owned).collect()
    };
    let tree = parse(path, text);
    let definition = |marks: &[String]| {
        let at = marks.iter().find_map(|mark| Some(text.find(mark.as_str())? + mark.len() - 1))?;
        let mut around =
            std::iter::successors(tree.as_ref()?.root_node().descendant_for_byte_range(at, at), |it| it.parent());
        let is_definition = |kind: &str| {
            ["function_", "method_decl", "call_expression", "lexical_"].iter().any(|it| kind.starts_with(it))
        };
        around.find(|node| is_definition(node.kind())).and_then(|node| text.get(node.byte_range()))
    };
    let defining = |name: &str| ["def", "fn", "func", "void", "function"].map(|keyword| format!("{keyword} {name}("));
    let titled = ['\'', '"', '`'].map(|quote| format!("({quote}{test}{quote}"));
    let Some(body) = definition(&[&defining(test)[..], &titled].concat()) else {
        return !words_of(text).is_disjoint(names);
    };
    let used = words_of(body);
    let mut helpers =
        used.iter().filter_map(|word| definition(&[&defining(word)[..], &[format!("const {word} ")]].concat()));
    !used.is_disjoint(names) || helpers.any(|helper| !words_of(helper).is_disjoint(names))
}

#[cfg(test)]
mod tests {
    use super::mentions;

    #[test]
    fn a_test_reaches_what_it_or_its_helper_names_and_not_what_its_neighbour_does() {
        let text = "from a import f, g\ndef help():\n    f()\ndef test_a():\n    help()\ndef test_b():\n    g()\n";
        let changed = ["f".to_owned()].into();
        assert!(mentions("t.py", text, "test_a", &changed));
        assert!(!mentions("t.py", text, "test_b", &changed));
        assert!(!mentions("t.js", "const {f} = a;\ntest('b', () => g());\ntest('a', () => f());", "b", &changed));
    }
}
