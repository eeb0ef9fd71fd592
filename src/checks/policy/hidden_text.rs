//! Characters that make a file read differently to a person than to a compiler or a model.

use super::{Edit, agent_files, is_test_data, quoted};
use crate::change::path::extension;
use crate::change::{Role, is_code};
use crate::checks::Context;
use crate::model::{Certainty, Rule, Suspicion};

const BLACK_FLAG: char = '\u{1f3f4}';
const TAGS: std::ops::RangeInclusive<char> = '\u{e0000}'..='\u{e007f}';
const CANCEL_TAG: char = '\u{7f}';
/// The only flags that fonts draw from tag characters. Any other name could spell a message.
const FLAGS: [&str; 3] = ["gbeng", "gbsct", "gbwls"];

pub fn check(_: &Context<'_>, edits: &[Edit<'_>]) -> Vec<Suspicion> {
    let mut suspicions = Vec::new();
    for Edit { file, added } in edits.iter().filter(|edit| !is_test_data(edit.file)) {
        let is_source = is_code(&file.path)
            || matches!(file.role, Role::Config | Role::Dependencies)
            || extension(&file.path) == "sql"
            || agent_files::steers(&file.path);
        let mut hidden = added.iter().filter(|(_, line)| !line.is_ascii()).filter_map(|&(number, line)| {
            let suspicion = if let Some(letters) = hidden_letters(line) {
                let certainty = if is_source { Certainty::Shown } else { Certainty::Doubtful };
                // The words are not repeated: they were written for the model that may read this report.
                let message = format!("{letters} invisible tag characters spell text that a reviewer cannot see");
                let visible: String = line.chars().filter(|it| !TAGS.contains(it)).collect();
                Rule::HiddenText.suspicion(&file.path, message).certainty(certainty).after(quoted(&visible))
            } else if is_source && is_reordered(line) {
                let message = "bidirectional controls show this line in another order than it is read";
                Rule::HiddenText.suspicion(&file.path, message).after(crate::model::words::printable(&quoted(line)))
            } else {
                return None;
            };
            Some(suspicion.line(number).bound_to(line))
        });
        suspicions.extend(hidden.by_ref().take(20));
    }
    suspicions
}

fn hidden_letters(line: &str) -> Option<usize> {
    let mut hidden = 0;
    for (index, part) in line.split(BLACK_FLAG).enumerate() {
        let tags = part.chars().take_while(|it| TAGS.contains(it));
        let leading: String = tags.map(|tag| char::from((u32::from(tag) & 0x7f) as u8)).collect();
        let is_flag = index > 0 && leading.strip_suffix(CANCEL_TAG).is_some_and(|name| FLAGS.contains(&name));
        hidden += part.chars().filter(|it| TAGS.contains(it)).count() - if is_flag { leading.len() } else { 0 };
    }
    (hidden > 0).then_some(hidden)
}

/// Honest right-to-left text closes each control that it opens, within one string or comment.
fn is_reordered(line: &str) -> bool {
    let mut open: Vec<char> = Vec::new();
    let mut previous = ' ';
    for character in line.chars() {
        match character {
            '\u{202a}' | '\u{202b}' | '\u{202d}' | '\u{202e}' | '\u{2066}'..='\u{2068}' => open.push(character),
            '\u{202c}' => drop(open.pop_if(|it| *it < '\u{2066}')),
            '\u{2069}' => open.truncate(open.iter().rposition(|&it| it >= '\u{2066}').unwrap_or(open.len())),
            _ if open.is_empty() => {}
            '"' | '\'' | '`' | '#' => return true,
            '/' | '*' if matches!((previous, character), ('/', _) | ('*', '/')) => return true,
            // An override turns Latin text round.
            _ if character.is_ascii_alphabetic() && open.last() == Some(&'\u{202e}') => return true,
            _ if open.len() > 8 => return true,
            _ => {}
        }
        previous = character;
    }
    !open.is_empty()
}
