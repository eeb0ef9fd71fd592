//! Talking to GitHub: publishing, comment commands and waiting.
