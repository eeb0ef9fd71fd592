//! Streaming queries that lose their progress.

use super::file::File;
use crate::delta::text::may_fill;
use crate::delta::write::Stream;
use crate::model::{Rule, Suspicion};

/// `old[i]` and `new[i]` are the two sides of one changed file.
pub fn find(old: &[File<'_>], new: &[File<'_>]) -> Vec<Suspicion> {
    let mut found = Vec::new();
    for (index, file) in new.iter().enumerate() {
        for stream in &file.document.streams {
            // One whose tables are variables is only looked for in its own file.
            let is_named = stream.sources.iter().chain(&stream.target).any(|table| table.is_known());
            let files = old.iter().enumerate().filter(|(own, _)| is_named || *own == index);
            let earlier: Vec<&Stream> =
                files.flat_map(|(_, it)| &it.document.streams).filter(|it| is_same_query(it, stream)).collect();
            let is_in_use = |old: &Stream| {
                new.iter()
                    .flat_map(|it| &it.document.streams)
                    .any(|it| is_same_query(it, old) && it.checkpoint == old.checkpoint)
            };
            if earlier.iter().any(|it| it.checkpoint == stream.checkpoint) {
                continue;
            }
            let Some(before) = earlier.into_iter().filter(|it| !is_in_use(it)).find_map(|it| it.checkpoint.as_ref())
            else {
                continue;
            };
            let message = match &stream.checkpoint {
                Some(after) if may_be_one(before, after) => continue,
                Some(_) => "the stream's checkpoint has moved, so it starts again",
                None => "the stream has lost its checkpoint, so it starts again",
            };
            let suspicion = Rule::CheckpointMoved.suspicion("", message).before(before);
            let symbol = stream.target.as_ref().map(ToString::to_string);
            found.push(file.place(Suspicion { after: stream.checkpoint.clone(), symbol, ..suspicion }, stream.at));
        }
    }
    found
}

fn is_same_query(a: &Stream, b: &Stream) -> bool {
    a.target == b.target && a.sources == b.sources
}

/// Whether one path is the other with a part of it made a variable.
fn may_be_one(a: &str, b: &str) -> bool {
    a.matches('{').count() != b.matches('{').count() && (may_fill(a, b) || may_fill(b, a))
}
