//! What a command in a temporary tree sees: its mounts and its variables.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{EXCHANGE, Purpose, Workspace};
use crate::change::path::{ancestors, join};
use crate::error::Result;
use crate::evidence::machine::host::HOME;
use crate::evidence::machine::{cache, gradle, mirrors, rustup};
use crate::evidence::sandbox::{Job, Mount, View};
use crate::evidence::trees::files;

/// Where in its home folder the set-up command can install programs.
pub const HOME_PROGRAMS: [&str; 3] = [".local/bin", ".cargo/bin", "go/bin"];

/// Their tools fail unless they can write there, so each command starts with empty ones.
const CACHES_IN_USE: &[&str] = &["go-build", ".npm/_cacache", ".npm/_logs"];

impl Workspace {
    /// `own` holds the command's own home and temporary folders.
    pub(super) fn view(&self, job: &Job, own: &Path) -> io::Result<View> {
        let host = &self.host;
        let home = if self.purpose == Purpose::Setup { self.kept_home() } else { own.join("home") };
        let temporary = own.join("tmp");
        fs::create_dir_all(&home)?;
        fs::create_dir(&temporary)?;
        let mut view = View {
            mounts: self.mounts(&home, &temporary)?,
            env: host.tools.env.clone(),
            folder: self.inside(&job.folder).into(),
            has_network: match self.purpose {
                Purpose::Ordinary => host.policy.network,
                Purpose::Setup => host.setup_has_network,
                Purpose::Hidden => false,
            },
        };
        view.mounts.extend(job.shown.iter().map(|it| Mount::ReadOnly { from: it.clone(), at: it.clone() }));
        if self.purpose == Purpose::Setup && view.has_network {
            let (variables, certificates) = mirrors::find();
            view.env.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
            // The policy's own choices stand.
            view.env.extend(host.tools.env.clone());
            let unseen = certificates
                .into_iter()
                .filter(|it| !it.starts_with("/etc/ssl/certs") && !crate::evidence::sandbox::is_system(it));
            view.mounts.extend(unseen.map(|it| Mount::ReadOnly { from: it.clone(), at: it }));
        }
        let virtualenv = self.virtualenv(&job.folder).map(|(inside, _)| inside);
        let folders = [job.folder.as_str()].into_iter().chain(ancestors(&job.folder));
        let modules = folders.map(|folder| join(folder, "node_modules"));
        let modules = modules.filter(|path| self.environment.installed.node_modules.contains(path));
        let local = modules.map(|path| Path::new(&self.inside(&path)).join(".bin"));
        let (home, temporary) = match (host.sandbox.is_enabled(), &self.environment.setup_home) {
            (true, _) => (HOME.into(), "/tmp".into()),
            (false, kept) => (kept.clone().unwrap_or(home), temporary),
        };
        let has_setup = self.purpose == Purpose::Setup || self.environment.setup_home.is_some();
        let by_setup = HOME_PROGRAMS.iter().filter(|_| has_setup).map(|folder| home.join(folder));
        let path = virtualenv
            .iter()
            .map(|prefix| prefix.join("bin"))
            .chain(local)
            .chain(by_setup)
            .chain(host.tools.path.clone());
        if has_setup && host.lacks_rust_toolchain {
            view.env.insert("RUSTUP_HOME".into(), home.join(rustup::OWN_HOME).into());
        }
        if view.mounts.iter().any(|mount| mount.at().starts_with(home.join(gradle::DOWNLOADS))) {
            view.env.insert("GRADLE_RO_DEP_CACHE".into(), home.join(gradle::DOWNLOADS).into());
        }
        let mut set = |name: &str, value: std::ffi::OsString| view.env.entry(name.into()).or_insert(value).clone();
        set("PATH", std::env::join_paths(path).map_err(io::Error::other)?);
        set("HOME", home.into());
        set("TMPDIR", temporary.into());
        set("RUSTUP_AUTO_INSTALL", if self.purpose == Purpose::Setup { "1" } else { "0" }.into());
        if let Some(prefix) = virtualenv {
            set("VIRTUAL_ENV", prefix.into());
        }
        if !view.has_network {
            for (name, value) in [("CARGO_NET_OFFLINE", "true"), ("UV_NO_SYNC", "1"), ("GOPROXY", "off")] {
                set(name, value.into());
            }
        }
        view.env.extend(job.env.iter().map(|(name, value)| (name.into(), value.into())));
        Ok(view)
    }

    /// Under Yarn's Plug'n'Play, has Node load the project's resolutions. Gives the words to put before the job's own.
    pub(super) fn plug_and_play(&self, job: &Job, view: &mut View) -> Result<Vec<String>> {
        let mut folders = [job.folder.as_str()].into_iter().chain(ancestors(&job.folder));
        let Some(root) = folders.find(|at| self.has(&join(at, ".pnp.cjs")) && self.purpose != Purpose::Setup) else {
            return Ok(Vec::new());
        };
        let (resolutions, loader) = (self.inside(&join(root, ".pnp.cjs")), join(root, ".pnp.loader.mjs"));
        let options = view.env.entry("NODE_OPTIONS".into()).or_default();
        options.push(format!(" --require {resolutions:?}"));
        if self.has(&loader) {
            options.push(format!(" --experimental-loader {:?}", self.inside(&loader)));
        }
        let lister = self.give("programs.cjs", include_str!("../../runner/plugins/programs.cjs"))?;
        let programs = self.exchange_inside(&format!("programs/{}", cache::key(&[&job.folder])));
        let script = r#"[ -d "$2" ] || node "$0" "$1" "$2" >&2; PATH=$2:$PATH; shift 2; exec "$@""#;
        Ok(["sh", "-c", script, &lister, &resolutions, &programs].map(str::to_owned).into())
    }

    fn mounts(&self, home: &Path, temporary: &Path) -> io::Result<Vec<Mount>> {
        let host = &self.host;
        let writable = |from: &Path, at: &Path| Mount::Writable { from: from.to_owned(), at: at.to_owned() };
        let mut mounts = vec![
            writable(temporary, Path::new("/tmp")),
            writable(home, Path::new(HOME)),
            writable(&self.exchange(), Path::new(EXCHANGE)),
            writable(&self.root, &host.mount_point),
        ];
        mounts.extend(host.tools.shown.iter().map(|it| Mount::ReadOnly { from: it.clone(), at: it.clone() }));
        let reaches_out = |mount: &&Mount| self.purpose == Purpose::Hidden && holds_socket(mount);
        mounts.extend(host.mounts.iter().filter(|mount| !reaches_out(mount)).cloned());
        for (path, from) in &self.lent {
            mounts.push(Mount::ReadOnly { from: from.clone(), at: host.mount_point.join(path) });
        }
        mounts.extend(self.compiled_mounts(&mounts));
        if let Some(kept) = &self.environment.setup_home {
            let is_real = |path: &PathBuf| !path.is_symlink();
            mounts.extend(gradle::mounts(kept));
            let entries = files::list(kept).into_iter().filter(is_real).filter(|it| !it.ends_with(gradle::USER_HOME));
            let holds_caches = |it: &PathBuf| it.ends_with(".cache") || it.ends_with(".npm");
            let split = |it: PathBuf| if holds_caches(&it) { files::list(&it) } else { vec![it] };
            let is_lent = |it: &PathBuf| !CACHES_IN_USE.iter().any(|cache| it.ends_with(cache));
            for from in entries.flat_map(split).filter(is_real).filter(is_lent) {
                mounts
                    .push(Mount::ReadOnly { at: Path::new(HOME).join(from.strip_prefix(kept).unwrap_or(&from)), from });
            }
        }
        // Bubblewrap follows links on the way to a mount point, and an earlier command may have planted one.
        for path in mounts.iter().filter_map(|mount| mount.at().strip_prefix(&host.mount_point).ok()) {
            if host.sandbox.is_enabled() && files::beneath(&self.root, path)?.is_symlink() {
                return Err(io::Error::other(format!("{} has become a link", path.display())));
            }
        }
        Ok(mounts)
    }
}

fn holds_socket(mount: &Mount) -> bool {
    use walkdir::os::unix::FileTypeExt;
    let Mount::ReadOnly { from, .. } = mount else { return false };
    walkdir::WalkDir::new(from).max_depth(2).into_iter().flatten().any(|entry| entry.file_type().is_socket())
}

impl Drop for Workspace {
    fn drop(&mut self) {
        files::remove(&self.folder);
    }
}
