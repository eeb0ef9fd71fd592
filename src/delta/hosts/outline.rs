//! A first look at a notebook, which is far cheaper than reading it: where a table's name would have to stand.

use std::sync::LazyLock;

use regex::Regex;

use super::{Language, cells_of, is_inert, is_notebook};

/// A file that writes from a table has that table's name in `sources`, and one that writes to it, in `targets`.
pub struct Outline {
    pub sources: String,
    pub targets: String,
}

impl Outline {
    /// Whether a word of the code may not stand whole in the file. Some tools save a cell one character to a string.
    pub fn is_needed(path: &str, text: &str) -> bool {
        static CUT_WORD: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#"(?-u)[\[,]\s*"\w",\s*"\w""#).ok());
        is_notebook(path, text) && CUT_WORD.as_ref().is_none_or(|pattern| pattern.is_match(text))
    }

    /// Absent for a file that is no notebook, where the name may stand anywhere.
    pub fn of(path: &str, text: &str) -> Option<Self> {
        static TARGET: LazyLock<Option<Regex>> = LazyLock::new(|| {
            let verb = r"\b(?:into|delete\s+from|(?:replace|create|alter|drop|truncate|overwrite)\s+table(?:\s+if(?:\s+not)?\s+exists)?)";
            Regex::new(&format!(r"(?i-u){verb}\s+[\w.`]+")).ok()
        });
        let mut outline = Self { sources: String::new(), targets: String::new() };
        for cell in cells_of(path, text)? {
            let text = cell.text.as_str();
            let sources = match cell.language {
                Language::Code(_) => text.into(),
                Language::Sql if !is_inert(text) => TARGET.as_ref()?.replace_all(text, " "),
                Language::Sql | Language::Other => continue,
            };
            outline.sources.extend([&sources, "\n"]);
            outline.targets.extend([text, "\n"]);
        }
        Some(outline)
    }
}
