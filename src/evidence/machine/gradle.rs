//! Gradle must write to its home folder, so only what it has downloaded is shown there.

use std::path::{Path, PathBuf};

use super::host::HOME;
use crate::evidence::sandbox::Mount;
use crate::evidence::trees::files;

pub const USER_HOME: &str = ".gradle";
/// In the sandbox's home folder: the cache of dependencies, which Gradle takes as a read-only one.
pub const DOWNLOADS: &str = ".gradle-downloads";

/// `home` is the user's, or the one that the set-up command filled. No link in it is followed.
pub fn mounts(home: &Path) -> Vec<Mount> {
    let real = |path: PathBuf| Some(path).filter(|it| it.exists() && !it.is_symlink());
    let inside = |path: &str| files::beneath(home, Path::new(USER_HOME).join(path)).ok().and_then(real);
    let entries = |folder: PathBuf| files::list(&folder).into_iter().filter_map(real);
    // The wrapper locks a file beside each distribution, so their folder stays writable.
    let distributions = inside("wrapper/dists").into_iter().flat_map(entries).flat_map(entries).flat_map(entries);
    let distributions = distributions.filter(|path| path.extension().is_none_or(|it| it != "lck"));
    let shown = |from: PathBuf| Some(Mount::ReadOnly { at: Path::new(HOME).join(from.strip_prefix(home).ok()?), from });
    let downloads = inside("caches/modules-2")
        .map(|from| Mount::ReadOnly { from, at: Path::new(HOME).join(DOWNLOADS).join("modules-2") });
    distributions.filter_map(shown).chain(downloads).collect()
}
