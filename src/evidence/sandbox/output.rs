//! Collects what a command prints, up to a cap.

use std::io::{ErrorKind, PipeReader, Read};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Clone, Default)]
pub struct Collected(Arc<Mutex<Vec<u8>>>);

impl Collected {
    /// Reads until the pipe closes or holds more than `most` bytes, then drops `alive`.
    pub fn from(mut pipe: PipeReader, most: u64, alive: Sender<()>) -> std::io::Result<Self> {
        let collected = Self::default();
        let shared = collected.clone();
        std::thread::Builder::new().spawn(move || {
            let mut chunk = vec![0; 1 << 16];
            while shared.size() <= most {
                match pipe.read(&mut chunk) {
                    Ok(count @ 1..) => shared.bytes().extend_from_slice(&chunk[..count]),
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    _ => break,
                }
            }
            drop(alive);
        })?;
        Ok(collected)
    }

    pub fn size(&self) -> u64 {
        self.bytes().len() as u64
    }

    pub fn into_text(self) -> String {
        let bytes = std::mem::take(&mut *self.bytes());
        String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }

    fn bytes(&self) -> MutexGuard<'_, Vec<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
