//! The file in which the switches say what happened, a line at a time.
//!
//! `t NAME` starts a test, `f` fails it, `c CPU WALL` gives its seconds and `n HITS` its passes through switches.
//! `r FIRST COUNT` reaches mutants, `s FIRST COUNT` says that their results outlive the test, and `j [..]` reaches
//! them from a named JavaScript test. `a` says that the mutant ran, `h` that it hangs, `x TEXT` gives a
//! reason for doubt and `d` is the orderly end.

use std::collections::BTreeSet;
use std::ops::Range;

/// More switches than any site has; the file is written by the code under test.
const MAX_SITE: usize = 4096;

#[derive(Debug, Clone, Default)]
pub struct Section {
    pub name: String,
    pub reached: BTreeSet<usize>,
    pub hits: u64,
    pub cpu: f64,
    pub wall: f64,
    pub failed: bool,
}

#[derive(Debug, Default)]
pub struct Trace {
    /// What came before the first test.
    pub start: Section,
    pub tests: Vec<Section>,
    pub shared: BTreeSet<usize>,
    /// Mutants, with the file and the name of a test that reaches them.
    pub named: Vec<(Range<usize>, String, String)>,
    pub doubt: Option<String>,
    pub was_active: bool,
    pub hung: bool,
    pub done: bool,
}

impl Trace {
    pub fn parse(text: &str) -> Self {
        let mut trace = Self::default();
        for line in text.lines() {
            let (tag, rest) = line.split_once(' ').unwrap_or((line, ""));
            let number = |nth| rest.split(' ').nth(nth).and_then(|word| word.parse::<f64>().ok()).unwrap_or_default();
            let site = |first: usize, count: usize| first..first.saturating_add(count.min(MAX_SITE));
            let section = trace.tests.last_mut().unwrap_or(&mut trace.start);
            match tag {
                "t" => trace
                    .tests
                    .push(Section { name: serde_json::from_str(rest).unwrap_or_default(), ..Section::default() }),
                "r" => section.reached.extend(site(number(0) as usize, number(1) as usize)),
                "s" => trace.shared.extend(site(number(0) as usize, number(1) as usize)),
                "n" => section.hits = section.hits.max(number(0) as u64),
                "c" => (section.cpu, section.wall) = (number(0), number(1)),
                "f" => section.failed = true,
                "j" => {
                    if let Ok((first, count, file, name)) = serde_json::from_str(rest) {
                        section.reached.extend(site(first, count));
                        trace.named.push((site(first, count), file, name));
                    }
                }
                "x" => trace.doubt = serde_json::from_str(rest).ok(),
                "a" => trace.was_active = true,
                "h" => trace.hung = true,
                "d" => trace.done = true,
                _ => {}
            }
        }
        trace
    }
}
