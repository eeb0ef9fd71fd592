//! `patchgate wait`.

use std::process::ExitCode;
use std::time::Duration;

use git2::{Oid, Repository};

use super::output;
use crate::change::Repo;
use crate::error::{Error, Result};
use crate::github::client::Client;
use crate::github::locate::Location;
use crate::github::settings::Settings;
use crate::github::thread::Thread;
use crate::github::wait::{self, Patience};
use crate::report::Format;

const MIN_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A number, a URL or a branch [default: the current branch]
    #[arg(value_name = "PR")]
    pull_request: Option<String>,
    /// The repository [default: GH_REPO, or the git remote that `gh` would choose]
    #[arg(long, short = 'R', value_name = "[HOST/]OWNER/NAME")]
    repo: Option<String>,
    /// Give up after this long: seconds, or a time such as 90s or 10m
    #[arg(long, value_name = "TIME", default_value = "30m", value_parser = duration)]
    timeout: Duration,
    /// The first pause between polls; it grows to 30s
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = duration)]
    interval: Duration,
    /// Trust only this account [default: GitHub Actions, and an App that runs the `patchgate` check]
    #[arg(long, value_name = "LOGIN")]
    login: Option<String>,
    /// How to print the report
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let with_unit = if text.ends_with(|last: char| last.is_ascii_digit()) { format!("{text}s") } else { text.into() };
    let parsed = with_unit.parse::<jiff::SignedDuration>().ok().and_then(|time| Duration::try_from(time).ok());
    parsed.ok_or("give seconds, or a time such as 90s or 10m")
}

pub fn run(args: Args) -> Result<ExitCode> {
    let local = Repo::open(".".as_ref()).ok();
    let given = args.pull_request.as_deref();
    let in_url = given.filter(|text| text.contains("://")).and_then(|url| url.split_once("/pull/"));
    let location = Location::find(in_url.map(|(repo, _)| repo).or(args.repo.as_deref()), local.as_deref())?;
    let digits = in_url.and_then(|(_, rest)| rest.split(['/', '#', '?']).next()).or(given);
    let number = digits.and_then(|digits| digits.trim_start_matches('#').parse::<u64>().ok());
    let patience = Patience { timeout: args.timeout, interval: args.interval.max(MIN_INTERVAL) };

    let report = crate::github::runtime()?.block_on(async {
        let client = Client::new(&location.api_url(), location.token().as_deref())?.with_patience(args.timeout);
        let (number, pushed) = match number {
            Some(number) => (number, None),
            None => {
                let branch = Branch::find(local.as_deref(), given, &location)?;
                (wait::pull_request_from(&client, &location.repo, &branch.owner, &branch.name).await?, branch.pushed)
            }
        };
        let is_stale = |head: &str| match (&local, pushed, Oid::from_str(head)) {
            (Some(local), Some(pushed), Ok(head)) => local.graph_descendant_of(pushed, head).unwrap_or(false),
            _ => false,
        };
        let login = args.login.unwrap_or_default();
        let thread = Thread::new(client, &location.repo, number, &login, Settings::default());
        wait::for_verdict(&thread, &patience, is_stale).await
    })?;
    if report.review.abridged {
        tracing::info!("Details were left out to fit a comment; `patchgate check` gives all of them.");
    }
    output::deliver(&report, args.format)
}

/// A branch as GitHub knows it.
struct Branch {
    owner: String,
    name: String,
    /// What this clone last pushed to it.
    pushed: Option<Oid>,
}

impl Branch {
    fn find(local: Option<&Repository>, given: Option<&str>, base: &Location) -> Result<Self> {
        if let Some((owner, name)) = given.and_then(|text| text.split_once(':')) {
            return Ok(Self { owner: owner.to_owned(), name: name.to_owned(), pushed: None });
        }
        let current = || {
            let head = local?.head().ok().filter(git2::Reference::is_branch)?;
            Some(String::from_utf8_lossy(head.shorthand_bytes()).into_owned())
        };
        let name = given.map(str::to_owned).or_else(current);
        let name = name.ok_or_else(|| Error::new("no branch is checked out", "Give the pull request's number."))?;
        let setting = |key: &str| local?.config().ok()?.get_string(key).ok();
        let keys = [format!("branch.{name}.pushRemote"), "remote.pushDefault".into(), format!("branch.{name}.remote")];
        let remote = keys.iter().find_map(|key| setting(key)).unwrap_or_else(|| "origin".into());
        let home = setting(&format!("remote.{remote}.url")).and_then(|url| Location::parse(&url));
        let owner = home.as_ref().unwrap_or(base).repo.split('/').next().unwrap_or_default().to_owned();
        let pushed = local.and_then(|local| local.refname_to_id(&format!("refs/remotes/{remote}/{name}")).ok());
        Ok(Self { owner, name, pushed })
    }
}
