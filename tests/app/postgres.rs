//! A real PostgreSQL server for one test, reached only through a socket in its own folder.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::process::{eventually, signal};

pub const PASSWORD: &str = "s3cret-of-the-database";
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Postgres {
    folder: tempfile::TempDir,
    server: Option<Child>,
}

impl Postgres {
    pub fn start() -> Self {
        let mut postgres = Self { folder: tempfile::tempdir().unwrap(), server: None };
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(postgres.folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let options = ["-D", "data", "-U", "patchgate", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"];
        let made = postgres.program("initdb").args(options).output().unwrap();
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        postgres.resume();
        postgres
    }

    pub fn url(&self) -> String {
        format!("postgres://patchgate:{PASSWORD}@localhost/postgres?host={}", self.folder.path().display())
    }

    /// Without a checkpoint or a word to its clients.
    pub fn crash(&mut self) {
        if let Some(mut server) = self.server.take() {
            signal(&server, rustix::process::Signal::QUIT);
            server.wait().unwrap();
        }
    }

    pub fn resume(&mut self) {
        let mut server = self.program("postgres");
        server.args(["-D", "data", "-c", "listen_addresses=", "-c", "shared_buffers=16MB", "-k"]);
        self.server = Some(server.arg(self.folder.path()).stderr(Stdio::null()).spawn().unwrap());
        eventually("PostgreSQL is ready", || {
            let mut probe = self.program("pg_isready");
            probe.args(["-q", "-U", "patchgate", "-d", "postgres", "-h"]).arg(self.folder.path());
            probe.status().unwrap().success()
        });
    }

    /// One of PostgreSQL's clients, connected to this server.
    pub fn client(&self, name: &str) -> Command {
        let mut client = self.program(name);
        client.args(["-U", "patchgate", "-d", "postgres", "-h"]).arg(self.folder.path());
        client
    }

    fn program(&self, name: &str) -> Command {
        let folder = std::env::var("TEST_POSTGRES_BIN").expect("TEST_POSTGRES_BIN: run the tests with scripts/test");
        let mut command = Command::new(Path::new(&folder).join(name));
        command.current_dir(self.folder.path()).env_clear();
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}
