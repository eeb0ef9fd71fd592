//! Reads the Test Anything Protocol, as tap and AVA write it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::evidence::runner::diagnosis::pattern;
use crate::facts::settings::{scalar, yaml};

const INDENT: usize = 4;
const MAX_DEPTH: usize = 32;

static POINT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(not )?ok(?: \d+)?(?: - | |$)(.*?)(?: ?# (?i:skip|todo)\b ?(.*?))?(?: # time=[\d.]+m?s)?( \{)?$")
});

#[derive(Debug, Default)]
pub struct Point {
    pub title: String,
    pub is_ok: bool,
    /// The reason, if it is skipped or still to do.
    pub excuse: Option<String>,
    pub details: Value,
    /// `None` for a single assertion.
    pub inner: Option<Vec<Point>>,
}

impl Point {
    pub fn has_failed(&self) -> bool {
        !self.is_ok && self.excuse.is_none()
    }

    pub fn detail(&self, key: &str) -> String {
        scalar(&self.details[key])
    }
}

/// The outermost points, and how many were planned. `None` if it is not TAP.
pub fn parse(text: &str) -> Option<(Vec<Point>, Option<usize>)> {
    let mut lines = text.lines().skip_while(|line| !line.starts_with("TAP version")).peekable();
    lines.next()?;
    // The points of each depth that no point further out has closed yet.
    let (mut open, mut planned): (Vec<Vec<Point>>, Option<usize>) = (vec![Vec::new()], None);
    while let Some(line) = lines.next() {
        let (content, margin) = (line.trim_start_matches(' '), line.len() - line.trim_start_matches(' ').len());
        let depth = margin / INDENT;
        let plan = content.strip_prefix("1..").and_then(|rest| rest.split(' ').next()?.parse::<usize>().ok());
        let point = POINT.captures(content);
        if margin % INDENT != 0 || depth > MAX_DEPTH || (plan.is_none() && point.is_none() && content != "}") {
            continue;
        }
        open.resize_with(open.len().max(depth + 1), Vec::new);
        let inner = open.split_off(depth + 1).into_iter().next();
        planned = plan.filter(|_| depth == 0).or(planned);
        if let Some(found) = point {
            let mut details = String::new();
            if lines.next_if(|next| next.trim() == "---").is_some() {
                let end = format!("{}  ...", " ".repeat(margin));
                details = lines.by_ref().take_while(|line| *line != end).flat_map(|line| [line, "\n"]).collect();
            }
            open[depth].push(Point {
                title: found[2].replace("\\#", "#").replace("\\\\", "\\"),
                is_ok: found.get(1).is_none(),
                excuse: found.get(3).map(|reason| reason.as_str().to_owned()),
                details: yaml(&details).unwrap_or_default(),
                inner,
            });
        } else if let Some(buffered) = open[depth].last_mut().filter(|_| content == "}") {
            // In this older form the point comes before what is inside it.
            buffered.inner = inner;
        }
    }
    Some((open.swap_remove(0), planned))
}

/// The two sides of a diff whose lines start with `-` and `+`, in that order.
pub fn sides_of(diff: &str) -> (String, String) {
    let lines = || diff.lines().filter(|line| !["--- ", "+++ ", "@@ "].iter().any(|it| line.starts_with(it)));
    let side = |other: char| {
        let own = lines().filter(|line| !line.starts_with(other)).map(|line| line.get(1..).unwrap_or_default().trim());
        own.collect::<Vec<_>>().join(" ")
    };
    (side('+'), side('-'))
}
