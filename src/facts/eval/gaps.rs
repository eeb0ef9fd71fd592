//! Noting where evaluation stops.

use std::ops::Range;
use std::rc::Rc;

use super::{Evaluator, FileFacts, Place};
use crate::facts::caps::{self, Cap};
use crate::facts::{Gap, GapKind};

impl Evaluator<'_> {
    /// Whether `count` is within a cap. If it is not, the test gets a gap.
    pub(super) fn fits(&mut self, count: usize, cap: Cap) -> bool {
        let fits = count <= cap.limit();
        if !fits {
            self.stop_at(GapKind::Cap(cap));
        }
        fits
    }

    /// Whether there was any left.
    pub(super) fn spend_fuel(&mut self) -> bool {
        match self.fuel.checked_sub(1) {
            Some(left) => {
                self.fuel = left;
                true
            }
            None => {
                self.stop_at(GapKind::Cap(caps::FUEL));
                false
            }
        }
    }

    pub(super) fn stop_at(&mut self, kind: GapKind) {
        // These hide no part of the statement itself: a value that is too large is still told from any other.
        if ![caps::STEPS, caps::VALUE_SIZE, caps::VALUE_DEPTH].into_iter().any(|cap| kind == GapKind::Cap(cap)) {
            self.found.cut_short.insert(self.statement.1.hash);
        }
        let line = self.own_line();
        self.add_gap(Gap { line, kind });
    }

    /// Takes over the gaps that parsing left in code that the test runs.
    pub(super) fn note_unread(&mut self, file: &Rc<FileFacts>, span: &Range<u32>) {
        for (position, kind) in file.unread_in(span) {
            let line = if Rc::ptr_eq(file, &self.test.file) { file.line_of(position) } else { self.own_line() };
            self.add_gap(Gap { line, kind: kind.clone() });
        }
    }

    /// The line of the test's own file that is nearest to what is being evaluated.
    fn own_line(&self) -> u32 {
        let is_own = |place: &&Place| Rc::ptr_eq(&place.file, &self.test.file);
        [&self.statement.0, &self.entry].into_iter().find(is_own).unwrap_or(&self.test).line()
    }

    /// What stops reading once mostly does so on every row, so only the first place of each kind is kept.
    fn add_gap(&mut self, gap: Gap) {
        if self.gap_kinds.insert(gap.kind.clone()) {
            self.found.gaps.push(gap);
        }
    }
}
