//! The line `Behaviour-change: <test, file or folder> <reason>`: reading it, and writing it for a remedy.

use super::BehaviourChange;
use super::words::without_comments;

const KEYS: [&str; 2] = ["Behaviour-change", "Behavior-change"];
const PLACEHOLDER: &str = "<reason>";
const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”')];
/// What runners put between a test's name and that of its file, class or suite.
const QUALIFIERS: [&str; 3] = ["::", " > ", "."];
/// A longer name would be cut where the line is shown.
const MAX_SUGGESTED_CHARS: usize = 120;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Declaration {
    target: String,
    pub reason: String,
}

impl Declaration {
    pub fn all_in(text: &str) -> Vec<Self> {
        without_comments(text).lines().filter_map(Self::parse).collect()
    }

    fn parse(line: &str) -> Option<Self> {
        let (key, rest) = without_code_span(without_bullet(line.trim())).split_once(':')?;
        if !KEYS.iter().any(|known| known.eq_ignore_ascii_case(key.trim_matches('*'))) {
            return None;
        }
        let (target, reason) = split_target(rest.strip_prefix("**").unwrap_or(rest).trim_start())?;
        let reason = reason.trim_start_matches(|it: char| it.is_whitespace() || ":,-–—".contains(it));
        let is_reason = has_words(reason) && !reason.trim_end_matches('.').eq_ignore_ascii_case(PLACEHOLDER);
        (has_words(target) && is_reason).then(|| Self { target: target.to_owned(), reason: reason.to_owned() })
    }

    pub fn covers(&self, change: &BehaviourChange) -> bool {
        self.names_test_of(change) || self.names_place_of(change)
    }

    /// With or without its file, its suite and its row.
    pub fn names_test_of(&self, change: &BehaviourChange) -> bool {
        let in_file = self.target.strip_prefix(change.path.as_str()).and_then(|rest| rest.strip_prefix("::"));
        let name = in_file.unwrap_or(&self.target);
        let without_row = change.test.split_once('[').filter(|_| change.test.ends_with(']')).map(|(test, _)| test);
        // A snapshot may be named by its file, whose extension is no name.
        let may_be_qualified = !change.path.ends_with(&change.test);
        let is_qualifier = |front: &str| may_be_qualified && QUALIFIERS.iter().any(|it| front.ends_with(it));
        let mut fronts = without_row.into_iter().chain([change.test.as_str()]).filter_map(|it| it.strip_suffix(name));
        !name.is_empty() && fronts.any(|front| front.is_empty() || is_qualifier(front))
    }

    fn names_place_of(&self, change: &BehaviourChange) -> bool {
        let place = self.target.trim_start_matches("./").trim_matches('/');
        let is_within = change.path.strip_prefix(place).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        is_within || change.path.rsplit('/').next() == Some(&self.target)
    }

    /// The line that declares this change, once its placeholder is filled in.
    pub fn line_for(change: &BehaviourChange) -> String {
        let spellings = |name: &str| [name.to_owned(), format!("\"{name}\""), format!("'{name}'")];
        let is_read_back = |target: &String| {
            let read = Self::all_in(&format!("{}: {target} why", KEYS[0]));
            matches!(&read[..], [only] if only.reason == "why" && only.covers(change))
        };
        let test = Some(&change.test).filter(|name| is_shown_as_typed(name));
        let target = test.into_iter().chain([&change.path]).flat_map(|name| spellings(name)).find(is_read_back);
        format!("{}: {} {PLACEHOLDER}", KEYS[0], target.as_deref().unwrap_or("<folder>"))
    }
}

fn has_words(text: &str) -> bool {
    text.chars().any(char::is_alphanumeric)
}

fn is_shown_as_typed(name: &str) -> bool {
    let is_altered = |it: char| it == '`' || it.is_control() || (it.is_whitespace() && it != ' ');
    name.chars().count() <= MAX_SUGGESTED_CHARS && !name.contains(is_altered) && !name.contains("  ")
}

/// A box that is not ticked stays, since it states nothing.
fn without_bullet(line: &str) -> &str {
    let is_number = |word: &str| word.strip_suffix(['.', ')']).is_some_and(|digits| digits.parse::<u32>().is_ok());
    match line.split_once(char::is_whitespace) {
        Some((mark, item)) if matches!(mark, "-" | "*" | "+" | "•") || is_number(mark) => {
            let item = item.trim_start();
            ["[x]", "[X]"].iter().find_map(|tick| item.strip_prefix(tick)).unwrap_or(item).trim_start()
        }
        _ => line,
    }
}

/// A remedy shows the line as code, and it may be copied so.
fn without_code_span(line: &str) -> &str {
    line.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')).unwrap_or(line)
}

fn split_target(text: &str) -> Option<(&str, &str)> {
    let Some((quoted, close)) = QUOTES.iter().find_map(|&(open, close)| Some((text.strip_prefix(open)?, close))) else {
        let (target, reason) = text.split_once(char::is_whitespace)?;
        return Some((target.trim_end_matches([':', ',']), reason));
    };
    // An apostrophe within a word closes nothing.
    let mut splits = quoted.match_indices(close).map(|(at, mark)| (&quoted[..at], &quoted[at + mark.len()..]));
    splits.find(|(_, rest)| !rest.starts_with(char::is_alphanumeric))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(test: &str) -> BehaviourChange {
        BehaviourChange { path: "tests/unit/test_cart.py".into(), test: test.into(), ..BehaviourChange::default() }
    }

    fn reason(text: &str, test: &str) -> Option<String> {
        Declaration::all_in(text).into_iter().find(|it| it.covers(&change(test))).map(|it| it.reason)
    }

    #[test]
    fn each_usual_way_to_write_the_line_counts() {
        for text in [
            "Behaviour-change: test_total the fee rose",
            "Intro\r\n\r\nBEHAVIOR-CHANGE:test_total   the fee rose\r\nMore",
            "  - behaviour-change: `test_total` — the fee rose",
            "12. Behaviour-change: test_total: the fee rose",
            "* [x] **Behaviour-change:** \"test_total\": the fee rose",
            "`Behaviour-change: test_total the fee rose`",
            "<!-- a hint -->\nBehaviour-change: test_total the fee rose <!-- another -->",
            "Behaviour-change: tests/unit/test_cart.py::test_total the fee rose",
            "Behaviour-change: Cart::test_total[3] the fee rose",
            "Behaviour-change: tests/unit/test_cart.py the fee rose",
            "Behaviour-change: test_cart.py the fee rose",
            "Behaviour-change: ./tests/ the fee rose",
        ] {
            assert_eq!(reason(text, "Cart::test_total[3]").as_deref(), Some("the fee rose"), "{text}");
        }
        assert!(reason("Behaviour-change: 'it's a sum' 费用上调", "cart > it's a sum").is_some());
    }

    #[test]
    fn a_line_that_is_hidden_vague_or_without_a_reason_does_not() {
        let targets = [".", "/", "./", "..", "*", "**", "\"\"", "` `", "total", "test", "tests/un", "py", "tests/.."];
        let vague = targets.map(|target| format!("Behaviour-change: {target} the fee rose"));
        for text in vague.iter().map(String::as_str).chain([
            "Behaviour-change: test_total",
            "Behaviour-change: test_total - ...\nthe fee rose",
            "Behaviour-change: test_total <reason>",
            "Behaviour-change: test_total <!-- the fee rose -->",
            "Behaviour-change: \"test_total the fee rose",
            "<!--\nBehaviour-change: test_total the fee rose\n-->",
            "<!-- never closed\nBehaviour-change: test_total the fee rose",
            "> Behaviour-change: test_total the fee rose",
            "- [ ] Behaviour-change: test_total the fee rose",
            "No Behaviour-change: test_total the fee rose",
        ]) {
            assert_eq!(reason(text, "test_total"), None, "{text}");
        }
        assert_eq!(reason("Behaviour-change: py the fee rose", "test_cart.py"), None);
    }

    #[test]
    fn the_suggested_line_declares_its_change_whatever_the_name() {
        assert_eq!(Declaration::line_for(&change("adds a fee")), "Behaviour-change: \"adds a fee\" <reason>");
        for test in ["test_total", "says \"a\" b", "\"a\" 'b' c", "a `b`", "a\nb", "<!-- a", "", "+", &"a".repeat(999)]
        {
            let line = Declaration::line_for(&change(test));
            assert!(line.len() < 200 && reason(&line.replace(PLACEHOLDER, "asked for"), test).is_some(), "{line}");
        }
    }
}
