//! The assets of a private repository's release, at the addresses that are not the API's.

use axum::response::Response;

use super::{Request, State};

/// Where the API sends a caller who may have the asset.
pub fn signed_url(state: &State, repo: &str, asset: &str) -> String {
    format!("{}/storage/{repo}/{asset}", state.url)
}

pub fn download(state: &State, request: &Request) -> Option<Response> {
    let (status, body) = match request.route().1[..] {
        // The address for browsers takes no token.
        [_, _, "releases", "download", ..] => (404, String::new()),
        ["storage", owner, name, asset] => {
            (200, state.repos[&format!("{owner}/{name}")].assets.get(asset.parse::<usize>().ok()?)?.1.clone())
        }
        _ => return None,
    };
    Response::builder().status(status).body(body.into()).ok()
}
