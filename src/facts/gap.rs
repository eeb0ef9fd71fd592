//! Places where reading stopped, so that what lies beyond is not known.

use super::caps::Cap;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Gap {
    /// In the test's own file. For a gap in another file, it is the line that leads there.
    pub line: u32,
    pub kind: GapKind,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum GapKind {
    Cap(Cap),
    /// A link of a known assertion chain that no vocabulary has, so its strength is not known.
    UnknownMatcher(String),
    /// Code that the grammar rejected.
    Syntax,
}

/// Completes the sentence "reading stopped at …".
impl std::fmt::Display for GapKind {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Cap(cap) => cap.fmt(out),
            Self::UnknownMatcher(name) => write!(out, "the unknown matcher `{name}`"),
            Self::Syntax => write!(out, "syntax that could not be parsed"),
        }
    }
}

/// Completes the sentence "reading stopped at …".
impl std::fmt::Display for Gap {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}, on line {}", self.kind, self.line)
    }
}
