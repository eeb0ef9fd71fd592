//! A stateful stand-in for GitHub on loopback, with real git repositories behind it.
//!
//! Every request, reply and webhook payload is checked against GitHub's published schemas. A violation fails
//! the test when the stand-in is dropped.
#![allow(dead_code, unused_imports, reason = "each test binary uses a part")]

mod api;
mod git;
mod people;
mod releases;
pub mod schema;
mod server;
mod state;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use people::{Pull, Repo};
pub use server::{Fault, Reply, Request, Routes};
pub use state::{PullState, RepoState, State, Token, user};

pub const ACTIONS: &str = "github-actions[bot]";

#[derive(Clone)]
pub struct Shared(Arc<Mutex<State>>);

impl Shared {
    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct GitHub {
    pub url: String,
    pub shared: Shared,
    runtime: Option<tokio::runtime::Runtime>,
    folder: tempfile::TempDir,
}

impl GitHub {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// `routes` are asked first, before authentication.
    pub fn start_with(routes: &[Routes]) -> Self {
        schema::load();
        let listener = std::net::TcpListener::bind("127.0.0.1:0").expect("a port");
        let url = format!("http://{}", listener.local_addr().expect("the address"));
        let folder = tempfile::tempdir().expect("a folder");
        let shared = Shared(Arc::new(Mutex::new(State::new(&url, folder.path(), routes))));
        Self { runtime: Some(server::start(listener, shared.clone())), url, shared, folder }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.shared.lock()
    }

    pub fn create_repo(&self, name: &str, files: &[(&str, &str)]) -> Repo {
        Repo::create(self.shared.clone(), name, files)
    }

    /// A new token for every repository.
    pub fn token(&self, login: &str, can_write: bool) -> String {
        let mut state = self.state();
        let token = format!("standin-token-{}", state.next_id());
        state.tokens.insert(token.clone(), Token { login: login.into(), can_write, repo: None });
        token
    }

    /// A personal token of the kind that may not use the Checks API.
    pub fn fine_grained_token(&self, login: &str) -> String {
        let token = format!("{}{login}", api::FINE_GRAINED);
        self.state().tokens.insert(token.clone(), Token { login: login.into(), can_write: false, repo: None });
        token
    }

    /// The next `times` calls with this method, whose path contains `path`, meet the fault.
    pub fn fail(&self, method: &str, path: &str, fault: Fault, times: usize) {
        self.state().faults.extend(std::iter::repeat_n((method.to_owned(), path.to_owned(), fault), times));
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
        let violations = self.state().violations.join("\n");
        assert!(violations.is_empty() || std::thread::panicking(), "GitHub's contract was broken:\n{violations}");
    }
}
