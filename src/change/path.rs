//! Paths inside a repository: always relative, and always with `/`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// A name of any bytes as text. A byte that is not UTF-8 is written as git writes it, `\351`, and so is a backslash
/// that would read as the start of one. So no two names are spelled alike.
pub fn spelled(name: &[u8]) -> String {
    let mut text = String::with_capacity(name.len());
    for chunk in name.utf8_chunks() {
        for (at, character) in chunk.valid().char_indices() {
            match escaped_byte(&chunk.valid().as_bytes()[at..]) {
                Some(_) => text.push_str("\\134"),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().map(|byte| format!("\\{byte:o}")));
    }
    text
}

/// The name that `spelled` was given.
pub fn on_disk(path: &str) -> PathBuf {
    let (mut rest, mut name) = (path.as_bytes(), Vec::with_capacity(path.len()));
    while let Some(&first) = rest.first() {
        let (byte, length) = escaped_byte(rest).map_or((first, 1), |byte| (byte, 4));
        name.push(byte);
        rest = &rest[length..];
    }
    OsString::from_vec(name).into()
}

/// No escape stands for a slash or a dot, so none can lead out of a folder.
fn escaped_byte(text: &[u8]) -> Option<u8> {
    let digits = text.strip_prefix(b"\\")?.get(..3)?;
    let byte = u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok()?;
    (byte == b'\\' || !byte.is_ascii()).then_some(byte)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The name up to its first dot, so `cart` for `cart.test.ts`.
pub fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.split('.').find(|part| !part.is_empty()).unwrap_or(name)
}

pub fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// Resolves `.` and `..` in `relative`, and never leaves the root.
pub fn join(folder: &str, relative: &str) -> String {
    let mut joined = String::with_capacity(folder.len() + relative.len() + 1);
    joined.push_str(folder);
    for part in relative.split('/') {
        match part {
            "" | "." => {}
            ".." => joined.truncate(joined.rfind('/').unwrap_or(0)),
            _ => {
                if !joined.is_empty() {
                    joined.push('/');
                }
                joined.push_str(part);
            }
        }
    }
    joined
}

/// The folders that hold `path`, nearest first, ending with the root `""`.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder(path)), |current| (!current.is_empty()).then(|| folder(current)))
}

pub fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_has_a_spelling_of_its_own_that_leads_back_to_it() {
        assert_eq!(spelled(b"caf\xe9/\xe4\xbb\xb7.py"), r"caf\351/价.py");
        assert_eq!(on_disk(r"\056\056\057a\b"), PathBuf::from(r"\056\056\057a\b"));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let name: Vec<u8> = (0..8).map(|_| *random.choice(b"\\\\1345a\xe9\xc3\xa9").unwrap()).collect();
            assert_eq!(on_disk(&spelled(&name)).into_os_string().into_vec(), name);
        }
    }
}
