//! One build with every switch in it, reached by dropping the mutants that the compiler objects to.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Lab;
use crate::error::Result;
use crate::evidence::mutation::mutant::{Mutant, Outcome};
use crate::evidence::mutation::switch::{Weave, WovenFile};
use crate::model::mutation::Fate;

/// Compilers report type, borrow and lint errors in waves.
const MAX_ROUNDS: usize = 16;

/// A compiler's error in a woven file.
pub struct Complaint {
    pub path: String,
    pub span: Range<usize>,
    /// Rustc's code, or Go's message.
    pub kind: String,
}

/// Whether a complaint about a mutant's own code, which lies in the given range, would also come without the switch.
pub type IsGenuine = fn(&Complaint, &Mutant, &Range<usize>) -> bool;

/// `build` gives `None` when it succeeds. Whatever is dropped and not found unviable is left for a rewrite.
pub fn settle(
    lab: &mut Lab<'_, '_>,
    mut chosen: Vec<usize>,
    build: impl Fn(&Lab<'_, '_>, &Weave) -> Result<Option<Vec<Complaint>>>,
    is_genuine: IsGenuine,
) -> Result<Option<Weave>> {
    for _ in 0..MAX_ROUNDS {
        if chosen.is_empty() || lab.engine.budget.time_left().is_zero() {
            break;
        }
        let weave = lab.weave(&chosen)?;
        let Some(complaints) = build(lab, &weave)? else { return Ok(Some(weave)) };
        let (mut blamed, mut suspected) = (BTreeSet::new(), BTreeSet::new());
        for complaint in &complaints {
            let Some(file) = weave.files.iter().find(|file| file.source.path == complaint.path) else { continue };
            match file.arms.iter().find(|(_, arm)| arm.start <= complaint.span.start && complaint.span.end <= arm.end) {
                Some((index, arm)) => {
                    blamed.insert(*index);
                    if is_genuine(complaint, &lab.mutants[*index], arm) {
                        lab.tested.outcomes[*index] = Outcome::of(Fate::Unviable);
                    }
                }
                None => suspected.extend(near(file, &complaint.span)),
            }
        }
        lab.unweave(&weave)?;
        // An error outside every mutant may only be the echo of one inside.
        let dropped = if blamed.is_empty() { suspected } else { blamed };
        tracing::debug!("mutation: the compiler objects to {} of {} switches", dropped.len(), chosen.len());
        if dropped.is_empty() {
            break;
        }
        chosen.retain(|index| !dropped.contains(index));
    }
    Ok(None)
}

/// The mutants of the smallest switch that touches `span`, or else of the nearest.
fn near(file: &WovenFile, span: &Range<usize>) -> Vec<usize> {
    let distance =
        |site: &Range<usize>| (site.start.saturating_sub(span.end) + span.start.saturating_sub(site.end), site.len());
    let nearest = file.sites.iter().map(|(_, site)| site).min_by_key(|site| distance(site));
    file.sites.iter().filter(|(_, site)| Some(site) == nearest).map(|(index, _)| *index).collect()
}
