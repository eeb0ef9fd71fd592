//! Filters on the names and marks of tests, compared by the tests that they select.

use regex::Regex;

use super::Setting;
use crate::facts::syntax::{Kind, Node};
use crate::facts::{Language, lower, patterns};

/// Flags and keys that name the tests to leave out.
const EXCLUDING: &str = "-skip --skip --deselect --grep-invert grepInvert --test-skip-pattern --exclude -DexcludedGroups \
    excludedGroups excludeTags excludeTestsMatching";
/// Those whose value joins names or marks with `and`, `or` and `not`, in some spelling.
const LOGICAL: &str = "-k -m -E --filterset --filter-expr default-filter -Dgroups groups -DexcludedGroups excludedGroups \
    includeTags excludeTags";
/// Each pair of names is tried too, so their count is kept small.
const MAX_NAMES: usize = 60;

enum Selector {
    Logic(Node),
    Pattern(Regex),
}

struct Filter<'s> {
    /// Filters of one group add to each other, and groups narrow each other.
    group: &'s str,
    excludes: bool,
    selector: Selector,
}

/// Whether some test could run under `old` and not under `new`.
pub fn selects_less(old: &[&Setting], new: &[&Setting]) -> bool {
    let [old, new] = [old, new].map(|all| all.iter().filter_map(|it| Filter::new(it)).collect::<Vec<_>>());
    let mut names: Vec<String> = old.iter().chain(&new).flat_map(Filter::names).collect();
    names.sort_unstable();
    names.dedup();
    let few = &names[..names.len().min(MAX_NAMES)];
    let pairs = few.iter().flat_map(|first| few.iter().map(move |second| vec![first.as_str(), second]));
    let mut tests = names.iter().map(|name| vec![name.as_str()]).chain(pairs).chain([vec!["~"]]);
    tests.any(|test| selects(&old, &test) && !selects(&new, &test))
}

/// `test` is the names and marks that a test has.
fn selects(filters: &[Filter<'_>], test: &[&str]) -> bool {
    let in_group = |group| filters.iter().filter(move |it| !it.excludes && it.group == group);
    filters.iter().all(|it| if it.excludes { !it.matches(test) } else { in_group(it.group).any(|it| it.matches(test)) })
}

impl<'s> Filter<'s> {
    fn new(setting: &'s Setting) -> Option<Self> {
        let Setting { key, value, .. } = setting;
        let is_in = |keys: &str| keys.split_whitespace().any(|it| it == key);
        let logic = is_in(LOGICAL).then(|| as_logic(value)).flatten().map(Selector::Logic);
        let listed =
            || value.split([',', ' ']).map(|it| regex::escape(it).replace(r"\*", ".*")).collect::<Vec<_>>().join("|");
        let is_list = key.starts_with("-D") || key.contains(['_']) || key == "--tests";
        let pattern = || Regex::new(value).ok().filter(|_| !is_list).or_else(|| Regex::new(&listed()).ok());
        let selector = logic.or_else(|| pattern().map(Selector::Pattern))?;
        Some(Self { group: if key == value { "" } else { key }, excludes: is_in(EXCLUDING), selector })
    }

    fn names(&self) -> Vec<String> {
        match &self.selector {
            Selector::Logic(condition) => atoms(condition),
            Selector::Pattern(pattern) => patterns::samples(pattern.as_str()).unwrap_or_default(),
        }
    }

    fn matches(&self, test: &[&str]) -> bool {
        match &self.selector {
            Selector::Logic(condition) => holds(condition, test),
            Selector::Pattern(pattern) => test.iter().any(|name| pattern.is_match(name)),
        }
    }
}

fn as_logic(value: &str) -> Option<Node> {
    let spellings = [("|", " or "), (",", " or "), ("&", " and "), ("!", " not ")];
    let python = spellings.iter().fold(value.to_owned(), |text, (sign, word)| text.replace(sign, word));
    Some(lower::snippet(Language::Python, &format!("({python})")).ok()?.child(0).clone())
}

fn is_connective(node: &Node) -> bool {
    node.is(Kind::Unary, "!") || node.is(Kind::Binary, "&&") || node.is(Kind::Binary, "||")
}

fn atoms(condition: &Node) -> Vec<String> {
    if is_connective(condition) {
        condition.children.iter().flat_map(atoms).collect()
    } else {
        vec![condition.to_string()]
    }
}

fn holds(condition: &Node, test: &[&str]) -> bool {
    let part = |at| holds(condition.child(at), test);
    match &*condition.text {
        _ if !is_connective(condition) => test.contains(&condition.to_string().as_str()),
        "!" => !part(0),
        "&&" => part(0) && part(1),
        _ => part(0) || part(1),
    }
}

#[cfg(test)]
mod tests {
    use super::super::Effect;
    use super::*;

    fn narrows(key: &str, old: &str, new: &str) -> bool {
        let [old, new] = [old, new].map(|value| Setting::new(Effect::Filters, "name filter", key, value));
        selects_less(&[&old], &[&new])
    }

    #[test]
    fn only_the_narrower_of_two_filters_selects_less() {
        let pairs = [
            ("-run", "TestA|TestB", "TestA"),
            ("-skip", "TestA", "TestA|TestB"),
            ("-m", "not slow", "not slow and not db"),
            ("-k", "cart or tax", "cart"),
            ("-Dtest", "CartTest,TaxTest", "CartTest"),
            ("-E", "test(a) | test(b)", "test(b)"),
        ];
        for (key, wide, narrow) in pairs {
            assert_eq!((narrows(key, wide, narrow), narrows(key, narrow, wide)), (true, false), "{key}");
        }
    }

    #[test]
    fn the_order_of_a_filter_is_no_matter() {
        assert!(!narrows("-m", "not (db or slow)", "not slow and not db"));
    }
}
