//! Makes a tree look like CI's shallow checkout for a while. Installers ask git for a version, or install hooks.

use std::path::{Path, PathBuf};

use git2::{Repository, RepositoryInitOptions, Signature, Time};

/// A repository of one empty commit. It holds nothing of the real one, whose history may have hidden tests.
pub struct Checkout(PathBuf);

impl Checkout {
    pub fn make(root: &Path) -> Result<Self, git2::Error> {
        let repo = Repository::init_opts(root, RepositoryInitOptions::new().external_template(false))?;
        let author = Signature::new("patchgate", "patchgate@localhost", &Time::new(0, 0))?;
        let tree = repo.find_tree(repo.treebuilder(None)?.write()?)?;
        repo.commit(Some("HEAD"), &author, &author, "Set up", &tree, &[])?;
        Ok(Self(root.join(".git")))
    }
}

impl Drop for Checkout {
    fn drop(&mut self) {
        // What is left goes with the temporary tree.
        let _ = std::fs::remove_dir_all(&self.0);
    }
}
