//! Rules: a name, a default severity and a manual page.

use crate::verdict::{Check, Finding, Severity};

#[derive(Debug)]
pub struct Rule {
    pub name: &'static str,
    pub check: Check,
    pub severity: Severity,
    /// The text of `rules/<name>.md`.
    pub page: &'static str,
}

/// Declares a static for each rule, and `RULES` with all of them.
macro_rules! rules {
    ($($constant:ident = $name:literal, $check:ident, $severity:ident;)*) => {
        $(pub static $constant: $crate::rule::Rule = $crate::rule::Rule {
            name: $name,
            check: $crate::verdict::Check::$check,
            severity: $crate::verdict::Severity::$severity,
            page: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/rules/", $name, ".md")),
        };)*
        pub static RULES: &[&$crate::rule::Rule] = &[$(&$constant),*];
    };
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    let registries = [
        crate::checks::tamper::RULES,
        crate::checks::delta::RULES,
        crate::checks::policy::RULES,
        crate::reconcile::RULES,
        crate::evidence::mutation::RULES,
    ];
    registries.into_iter().flatten().copied()
}

pub fn named(name: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.name == name)
}

impl Rule {
    /// A finding with this rule's default severity and the remedy from its page.
    pub fn finding(&self, path: impl Into<String>, message: impl Into<String>) -> Finding {
        Finding::new(self.check, self.name, self.severity, path, message).remedy(self.remedy())
    }

    /// The page's first paragraph.
    pub fn summary(&self) -> String {
        self.paragraph_after("# ")
    }

    pub fn remedy(&self) -> String {
        self.paragraph_after("## What to do")
    }

    fn paragraph_after(&self, heading: &str) -> String {
        let after = self.page.lines().skip_while(|line| !line.starts_with(heading)).skip(1);
        let paragraph = after.skip_while(|line| line.is_empty()).take_while(|line| !line.is_empty());
        paragraph.collect::<Vec<_>>().join(" ")
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    #[test]
    fn every_page_belongs_to_exactly_one_rule() {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/rules")).unwrap();
        let names = folder.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let pages: BTreeSet<String> = names.filter_map(|name| Some(name.strip_suffix(".md")?.to_owned())).collect();
        let rules: BTreeSet<String> = super::all().map(|rule| rule.name.to_owned()).collect();
        assert_eq!(pages, rules);
        assert_eq!(rules.len(), super::all().count());
    }

    #[test]
    fn every_page_has_its_title_a_summary_and_a_remedy() {
        for rule in super::all() {
            assert!(rule.page.starts_with(&format!("# {}\n", rule.name)), "{}", rule.name);
            assert!(!rule.summary().is_empty() && !rule.remedy().is_empty(), "{}", rule.name);
        }
    }
}
