//! The error that ends a command: what went wrong, and what to do about it.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    pub cause: String,
    pub remedy: String,
}

impl Error {
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: remedy.into() }
    }
}

/// Turns a library's error into one that a user can act on.
pub trait Explain<T> {
    fn explain(self, failed_to: impl std::fmt::Display, remedy: &str) -> Result<T>;
}

impl<T, E: std::fmt::Display> Explain<T> for Result<T, E> {
    fn explain(self, failed_to: impl std::fmt::Display, remedy: &str) -> Result<T> {
        self.map_err(|error| Error::new(format!("cannot {failed_to}: {error}"), remedy))
    }
}
