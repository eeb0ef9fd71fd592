//! File operations on folders that a pull request has written to. None of them follows a link.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use walkdir::os::unix::MetadataExt;

const MAX_READ_BYTES: u64 = 256 << 20;

/// `root/relative`, unless that would pass through a link or leave `root`. Its last part may be a link.
pub fn beneath(root: &Path, relative: impl AsRef<Path>) -> io::Result<PathBuf> {
    let mut path = root.to_owned();
    for part in relative.as_ref().components() {
        if !matches!(part, Component::Normal(_)) || (path != root && path.is_symlink()) {
            let relative = relative.as_ref().display();
            return Err(io::Error::other(format!("{relative} passes through a link or leaves the tree")));
        }
        path.push(part);
    }
    Ok(path)
}

pub fn read(root: &Path, relative: impl AsRef<Path>) -> Option<String> {
    read_bytes(root, relative).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// A regular file. One past the limit is not read at all, since a part could look like the whole.
pub fn read_bytes(root: &Path, relative: impl AsRef<Path>) -> Option<Vec<u8>> {
    let path = beneath(root, relative).ok()?;
    if !path.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_READ_BYTES) {
        return None;
    }
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(MAX_READ_BYTES).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// Replaces whatever is there, and keeps a regular file's mode.
pub fn write(root: &Path, relative: impl AsRef<Path>, content: &[u8]) -> io::Result<()> {
    let path = beneath(root, relative)?;
    if !path.symlink_metadata().is_ok_and(|it| it.is_file()) {
        remove(&path);
        fs::create_dir_all(path.parent().unwrap_or(root))?;
    }
    fs::write(path, content)
}

/// Removes a file or a folder, even one whose permissions were taken away.
pub fn remove(path: &Path) {
    if !path.symlink_metadata().is_ok_and(|it| it.is_dir()) {
        let _ = fs::remove_file(path);
    } else if fs::remove_dir_all(path).is_err() {
        let mut pending = vec![path.to_owned()];
        while let Some(folder) = pending.pop() {
            let _ = fs::set_permissions(&folder, fs::Permissions::from_mode(0o700));
            let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
            pending.extend(entries.filter(|it| it.file_type().is_ok_and(|it| it.is_dir())).map(|it| it.path()));
        }
        let _ = fs::remove_dir_all(path);
    }
}

/// The bytes that the kept parts of a folder take on disk. Each entry counts as a block at least, so empty files are
/// not free.
pub fn size_of(folder: &Path, keep: &dyn Fn(&Path) -> bool) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter();
    let kept = entries.filter_entry(|entry| keep(entry.path().strip_prefix(folder).unwrap_or(entry.path())));
    kept.flatten().filter_map(|entry| entry.metadata().ok()).map(|found| (found.blocks() * 512).max(4096)).sum()
}

/// Copies a file or a folder with its times, which build tools trust. Links stay links.
pub fn copy(from: &Path, to: &Path, keep: &dyn Fn(&Path) -> bool) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    let entries = walkdir::WalkDir::new(from).follow_root_links(false).into_iter();
    for entry in entries.filter_entry(|entry| keep(entry.path().strip_prefix(from).unwrap_or(entry.path()))) {
        let entry = entry?;
        let target = match entry.path().strip_prefix(from) {
            Ok(relative) if entry.depth() > 0 => to.join(relative),
            _ => to.to_owned(),
        };
        if entry.file_type().is_dir() {
            fs::create_dir(&target)?;
        } else if entry.file_type().is_symlink() {
            symlink(fs::read_link(entry.path())?, &target)?;
        } else if entry.file_type().is_file() {
            let (mut source, mut copy) = (File::open(entry.path())?, File::create_new(&target)?);
            let metadata = source.metadata()?;
            io::copy(&mut source, &mut copy)?;
            copy.set_permissions(fs::Permissions::from_mode(metadata.permissions().mode() & 0o777))?;
            copy.set_modified(metadata.modified()?)?;
        }
    }
    Ok(())
}

/// Whether every link in the folder leads to something else in it.
pub fn is_self_contained(folder: &Path) -> bool {
    let Ok(root) = folder.canonicalize() else { return false };
    let stays_inside = |path: &Path| path.canonicalize().is_ok_and(|real| real.starts_with(&root));
    walkdir::WalkDir::new(&root).into_iter().all(|entry| entry.is_ok_and(|entry| stays_inside(entry.path())))
}

/// The entries of a folder, in order of name.
pub fn list(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.sort();
    paths
}

pub fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_neither_read_nor_written_through() {
        let (tree, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        fs::write(outside.path().join("secret"), "kept").unwrap();
        symlink(outside.path(), tree.path().join("folder")).unwrap();
        symlink(outside.path().join("secret"), tree.path().join("file")).unwrap();

        assert_eq!(read(tree.path(), "file"), None);
        assert_eq!(read(tree.path(), "folder/secret"), None);
        assert!(write(tree.path(), "folder/secret", b"lost").is_err());
        assert!(write(tree.path(), "../escape", b"lost").is_err());
        write(tree.path(), "file", b"new").unwrap();
        assert_eq!(read(tree.path(), "file").unwrap(), "new");
        assert_eq!(fs::read_to_string(outside.path().join("secret")).unwrap(), "kept");
    }
}
