//! Accepts connections, and keeps idle or slow clients from using up the descriptors that webhooks need.

use std::collections::VecDeque;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};

const HEADER_TIME: Duration = Duration::from_secs(10);
/// For the headers, the body, the database and the reply together. A connection carries one request.
const CONNECTION_TIME: Duration = Duration::from_secs(50);
/// When there is no room for another connection, one that is older than this makes way.
const TIME_WHEN_FULL: Duration = Duration::from_secs(2);
const MAX_CONNECTIONS: u64 = 1024;

pub async fn serve(mut listener: TcpListener, routes: Router) {
    let (mut open, most) = (VecDeque::<(Instant, JoinHandle<()>)>::new(), most_connections());
    loop {
        // This `accept` waits and tries again after an error.
        let (stream, _) = Listener::accept(&mut listener).await;
        open.retain(|(_, connection)| !connection.is_finished());
        if open.len() as u64 >= most
            && let Some((since, mut oldest)) = open.pop_front()
        {
            let _ = timeout_at(since + TIME_WHEN_FULL, &mut oldest).await;
            oldest.abort();
        }
        open.push_back((Instant::now(), tokio::spawn(answer(stream, routes.clone()))));
    }
}

/// The other half of the descriptors is for the database, git and GitHub.
fn most_connections() -> u64 {
    let descriptors = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    descriptors.map_or(MAX_CONNECTIONS, |all| MAX_CONNECTIONS.min(all / 2))
}

async fn answer(stream: TcpStream, routes: Router) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME).keep_alive(false);
    let exchange = http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes));
    if !matches!(timeout(CONNECTION_TIME, exchange).await, Ok(Ok(()))) {
        tracing::debug!("closed a connection that was slow or broken");
    }
}
