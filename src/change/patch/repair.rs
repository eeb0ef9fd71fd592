//! Hunk headers whose line counts are wrong, as they often are in a patch that a model wrote.

pub struct Recounted {
    pub text: String,
    /// A hunk has edits beyond its stated length, which git would drop without a word.
    pub had_overflow: bool,
}

pub fn recount(patch: &str) -> Recounted {
    let lines: Vec<&str> = patch.lines().collect();
    let mut recounted = Recounted { text: String::new(), had_overflow: false };
    for (index, &line) in lines.iter().enumerate() {
        match ranges(line) {
            Some([(old_start, old_stated), (new_start, new_stated)]) => {
                let (mut old, mut new) = (0, 0);
                for line in body(&lines[index + 1..]).iter().filter(|line| !line.starts_with('\\')) {
                    recounted.had_overflow |= line.starts_with(['+', '-']) && old >= old_stated && new >= new_stated;
                    old += usize::from(!line.starts_with('+'));
                    new += usize::from(!line.starts_with('-'));
                }
                recounted.text.push_str(&format!("@@ -{old_start},{old} +{new_start},{new} @@"));
            }
            None => recounted.text.push_str(line),
        }
        recounted.text.push('\n');
    }
    recounted
}

/// The start and the length on each side.
fn ranges(header: &str) -> Option<[(usize, usize); 2]> {
    let (old, new) = header.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
    let range = |text: &str| {
        let (start, length) = text.split_once(',').unwrap_or((text, "1"));
        start.parse().ok().zip(length.parse().ok())
    };
    Some([range(old)?, range(new)?])
}

fn body<'l, 't>(rest: &'l [&'t str]) -> &'l [&'t str] {
    let is_end = |index: &usize| match rest[*index..] {
        [old, new, hunk, ..] if old.starts_with("--- ") && new.starts_with("+++ ") && hunk.starts_with("@@") => true,
        // The signature of a mail from `git format-patch`.
        ["-- " | "--", version, ..] if !version.starts_with([' ', '+', '-', '@']) => true,
        [line, ..] => !(line.is_empty() || line.starts_with([' ', '+', '-', '\\'])),
        [] => true,
    };
    let end = (0..rest.len()).find(is_end).unwrap_or(rest.len());
    let length = rest[..end].iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1);
    &rest[..length]
}
