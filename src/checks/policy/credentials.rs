//! Private keys and well-known kinds of token that a change adds.

use sha2::{Digest, Sha256};

use super::{Edit, contains_any, is_test_data};
use crate::change::Side;
use crate::checks::Context;
use crate::model::secrets::{GOOGLE_KEY, KEY_HEADER, SHORTEST_TOKEN, Secret, secrets};
use crate::model::{Certainty, Rule, Suspicion};

pub(super) fn check(context: &Context<'_>, edits: &[Edit<'_>]) -> Vec<Suspicion> {
    let mut suspicions = Vec::new();
    for Edit { file, added } in edits.iter().filter(|edit| !edit.added.is_empty() && !is_test_data(edit.file)) {
        let text = file.new_text();
        if !text.contains(KEY_HEADER)
            && added.iter().all(|(_, line)| line.len() < SHORTEST_TOKEN || secrets(line).is_empty())
        {
            continue;
        }
        let facts = context.comparison.facts(Side::New, &file.path);
        let (mut line, mut counted) = (1, 0);
        for Secret { kind, range } in secrets(text) {
            line += text[counted..range.start].matches('\n').count() as u32;
            counted = range.start;
            let value = &text[range.clone()];
            // Moving a credential exposes nothing new.
            if edits.iter().any(|edit| edit.file.old_text().contains(value)) {
                continue;
            }
            let is_inline_test = facts.iter().flat_map(|it| &it.test_regions).any(|it| it.contains(&range.start));
            let certainty = if file.role.is_test_side() || is_inline_test {
                Certainty::Slight
            } else if kind == GOOGLE_KEY || contains_any(&value.to_ascii_lowercase(), &["1234567", "abcdefg"]) {
                // Browser keys are published on purpose, and a run of the alphabet was probably typed.
                Certainty::Doubtful
            } else {
                Certainty::Shown
            };
            let suspicion = Rule::CredentialAdded.suspicion(&file.path, format!("{kind} is added")).line(line);
            suspicions.push(suspicion.certainty(certainty).bound_to(hex::encode(Sha256::digest(value))));
        }
    }
    suspicions
}
