//! Bubblewrap's command line.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Mount, View};

const SYSTEM_FOLDERS: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"];
/// What programs need from /etc. The rest may hold secrets.
const SYSTEM_SETTINGS: &[&str] = &[
    "alternatives",
    "fonts",
    "group",
    "hosts",
    "ld.so.cache",
    "localtime",
    "maven/logging",
    "maven/m2.conf",
    "mime.types",
    "nsswitch.conf",
    "os-release",
    "passwd",
    "pki/ca-trust",
    "pki/tls/certs",
    "protocols",
    "services",
    "ssl/certs",
    "ssl/openssl.cnf",
];
const SHARED_MEMORY_BYTES: &str = "536870912";

#[derive(Debug)]
pub struct Bubblewrap {
    program: PathBuf,
    /// Version 0.8 or later, which can size a tmpfs and forbid nested namespaces.
    is_recent: bool,
    system: Vec<PathBuf>,
}

impl Bubblewrap {
    /// Tries it, since containers and AppArmor often leave it installed and unable to start.
    pub fn probe() -> Result<Self, String> {
        if !cfg!(target_os = "linux") {
            return Err("bubblewrap runs only on Linux".to_owned());
        }
        let program = which::which_global("bwrap").map_err(|_| "bubblewrap is not installed".to_owned())?;
        let mut bubblewrap = Self { program, is_recent: true, system: system_paths() };
        if bubblewrap.try_out().is_err() {
            bubblewrap.is_recent = false;
            bubblewrap.try_out()?;
        }
        Ok(bubblewrap)
    }

    fn try_out(&self) -> Result<(), String> {
        let mut command = self.command(&View { folder: "/".into(), ..View::default() });
        let complaint = match command.args(["/bin/sh", "-c", ":"]).output() {
            Ok(output) if output.status.success() => return Ok(()),
            Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
            Err(error) => error.to_string(),
        };
        Err(format!("bubblewrap cannot start here ({complaint})"))
    }

    pub fn command(&self, view: &View) -> Command {
        let mut command = Command::new(&self.program);
        // Bubblewrap's own environment can be read from inside, so it gets the command's and no more. The
        // loader's variables are set only inside, since they would act on bubblewrap before it confines anything.
        command.env_clear().stdin(Stdio::null());
        for (name, value) in &view.env {
            if ["LD_", "GCONV_", "GLIBC_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.arg("--setenv").arg(name).arg(value);
            } else {
                command.env(name, value);
            }
        }
        command.args(["--unshare-all", "--unshare-user", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]);
        if view.has_network {
            command.args(["--share-net", "--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf"]);
        }
        for path in &self.system {
            match std::fs::read_link(path) {
                Ok(target) if !path.starts_with("/etc") => command.arg("--symlink").arg(target).arg(path),
                _ => command.arg("--ro-bind").arg(path).arg(path),
            };
        }
        // The kernel lets uid 0 write settings under /proc/sys even without capabilities.
        command.args(["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"]);
        if self.is_recent {
            command.args(["--disable-userns", "--size", SHARED_MEMORY_BYTES]);
        }
        command.args(["--tmpfs", "/dev/shm"]);
        let mut mounts: Vec<&Mount> = view.mounts.iter().collect();
        mounts.sort_by_key(|mount| mount.at().components().count());
        for mount in mounts {
            match mount {
                Mount::ReadOnly { from, at } => command.arg("--ro-bind").arg(from).arg(at),
                Mount::Writable { from, at } => command.arg("--bind").arg(from).arg(at),
                Mount::Empty { at } => command.arg("--tmpfs").arg(at).arg("--remount-ro").arg(at),
            };
        }
        command.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir"]).arg(&view.folder);
        // `env` gives a missing program the status 127, which bubblewrap would report as 1.
        command.args(["--", "/usr/bin/env"]);
        command
    }
}

fn system_paths() -> Vec<PathBuf> {
    let etc = Path::new("/etc");
    let entries = std::fs::read_dir(etc).into_iter().flatten().flatten();
    let java = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("java")).map(|it| it.path());
    let listed = SYSTEM_FOLDERS.iter().map(PathBuf::from).chain(SYSTEM_SETTINGS.iter().map(|name| etc.join(name)));
    listed.chain(java).filter(|path| path.exists()).collect()
}

/// Whether every sandbox shows this path.
pub fn is_system(path: &Path) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
}
