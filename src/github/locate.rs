//! Finding the repository, the API and a token on a developer's machine, in the order that `gh` does.

use std::process::{Command, Stdio};

use git2::Repository;

use crate::error::{Error, Result};

const PUBLIC_HOST: &str = "github.com";
const REMEDY: &str = "Name it with `--repo [HOST/]OWNER/NAME` or GH_REPO, or give the pull request's URL.";

/// A variable that is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

pub fn is_repository_name(text: &str) -> bool {
    let is_part = |part: &str| {
        part.bytes().any(|it| it != b'.') && part.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it))
    };
    text.split_once('/').is_some_and(|(owner, name)| is_part(owner) && is_part(name))
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    pub host: String,
    /// `owner/name`.
    pub repo: String,
}

impl Location {
    /// From `[HOST/]OWNER/NAME`, or a remote's address in any of git's forms.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_end_matches('/');
        let text = text.strip_suffix(".git").unwrap_or(text);
        let (host, repo) = match url::Url::parse(text).ok().filter(url::Url::has_host) {
            Some(url) => (url.host_str()?.to_owned(), url.path().trim_matches('/').to_owned()),
            None if is_repository_name(text) => {
                (variable("GH_HOST").unwrap_or_else(|| PUBLIC_HOST.into()), text.into())
            }
            None => {
                let (host, repo) = text.split_once([':', '/'])?;
                (host.rsplit('@').next()?.to_owned(), repo.trim_start_matches('/').to_owned())
            }
        };
        let host = host.to_lowercase();
        let host = if host.ends_with(".github.com") { PUBLIC_HOST.to_owned() } else { host };
        (host.starts_with(char::is_alphanumeric) && is_repository_name(&repo)).then_some(Self { host, repo })
    }

    pub fn find(named: Option<&str>, local: Option<&Repository>) -> Result<Self> {
        if let Some(text) = named.map(str::to_owned).or_else(|| variable("GH_REPO")) {
            return Self::parse(&text).ok_or_else(|| Error::new(format!("`{text}` is not a repository"), REMEDY));
        }
        let in_workflow = || Self::parse(&variable("GITHUB_REPOSITORY")?);
        let found = local.and_then(Self::from_remotes).or_else(in_workflow);
        found.ok_or_else(|| Error::new("no git remote here names a GitHub repository", REMEDY))
    }

    fn from_remotes(local: &Repository) -> Option<Self> {
        let config = local.config().ok()?;
        let mut remotes = Vec::new();
        let mut urls = config.entries(Some(r"^remote\..*\.url$")).ok()?;
        while let Some(Ok(entry)) = urls.next() {
            let key = String::from_utf8_lossy(entry.name_bytes());
            let name = key.trim_start_matches("remote.").trim_end_matches(".url");
            let chosen = config.get_string(&format!("remote.{name}.gh-resolved")).ok();
            let usual = ["upstream", "github", "origin"].iter().position(|&usual| usual == name).unwrap_or(usize::MAX);
            if let Some(mut location) = Self::parse(&String::from_utf8_lossy(entry.value_bytes())) {
                location.repo = chosen.clone().filter(|repo| is_repository_name(repo)).unwrap_or(location.repo);
                remotes.push(((chosen.is_none(), usual), location));
            }
        }
        remotes.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, location)| location)
    }

    fn is_hosted_by_github(&self) -> bool {
        self.host == PUBLIC_HOST || self.host.ends_with(".ghe.com")
    }

    pub fn api_url(&self) -> String {
        let host = &self.host;
        let usual =
            if self.is_hosted_by_github() { format!("https://api.{host}") } else { format!("https://{host}/api/v3") };
        variable("GITHUB_API_URL").unwrap_or(usual)
    }

    /// A token for github.com is never sent to another host, unless GITHUB_API_URL pairs the two.
    pub fn token(&self) -> Option<String> {
        let own = (!self.is_hosted_by_github()).then_some(["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]);
        let is_paired = self.is_hosted_by_github() || variable("GITHUB_API_URL").is_some();
        let mut names = own.into_iter().chain(is_paired.then_some(["GH_TOKEN", "GITHUB_TOKEN"])).flatten();
        names.find_map(variable).or_else(|| {
            let mut gh = Command::new("gh");
            let output = gh.args(["auth", "token", "--hostname", &self.host]).stdin(Stdio::null()).output().ok()?;
            let token = String::from_utf8(output.stdout).ok()?.trim().to_owned();
            (output.status.success() && !token.is_empty()).then_some(token)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_a_remote_gives_its_host_and_repository() {
        for text in [
            "https://user:secret@github.com/acme/shop.git/",
            "git@github.com:acme/shop.git",
            "ssh://git@ssh.github.com:443/acme/shop",
            "github.com/acme/shop",
            "github.com:acme/shop",
        ] {
            assert_eq!(Location::parse(text), Some(Location { host: "github.com".into(), repo: "acme/shop".into() }));
        }
        for text in ["/srv/shop.git", "../acme/shop", "shop", "acme/..", "acme/shop?x=1"] {
            assert_eq!(Location::parse(text), None, "{text}");
        }
    }
}
