//! The policy that would mend an undecided verdict, where its reason and the repository's CI tell.
//!
//! It goes by the reason's words. That is enough for advice, and no verdict turns on it.

use std::sync::LazyLock;

use regex::Regex;
use toml::{Table, Value};

use crate::cli::init::setup;
use crate::cli::trial::NO_RUNNER;
use crate::error::Result;
use crate::evidence::plan::recipe::{Recipe, Versions};
use crate::evidence::runner::diagnosis::pattern;
use crate::evidence::session::Session;

static CAP: LazyLock<Regex> = LazyLock::new(|| pattern(r"`run\.limits\.([a-z-]+)`"));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:KeyError: |[Ee]nvironment variable |Set the )[`'"]?([A-Z][A-Z0-9_]+)|([A-Z][A-Z0-9_]+)[`'"]? (?:must be set|is not set)"#,
    )
});
static SERVICE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)connection ?refused|ECONNREFUSED|(could not|unable to) connect|name resolution|unreachable|EAI_AGAIN")
});
static UNINSTALLED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)not installed|is installed|cannot be started|no module named|cannot find (module|package)|offline|GOPROXY=off|pins Rust",
    )
});

pub fn policy(session: &Session<'_>, problems: &[String]) -> Result<Option<String>> {
    let (said, now, base) = (problems.join("\n"), &session.context.policy.run, session.base()?);
    // With the variables that the policy keeps the session's own from using.
    let recipe = Recipe::read(base, &Versions::installed());
    let (mut policy, mut run) = (Table::new(), Table::new());
    let mut set = |key: &str, value: Value| drop(run.insert(key.to_owned(), value));
    if UNINSTALLED.is_match(&said) && now.setup.is_none() {
        let paths: Vec<String> = session.head()?.paths().map(str::to_owned).collect();
        let read = |path: &str| session.head().ok()?.text(path);
        if let Some(script) = setup::candidates(&setup::projects(&paths, &read, &recipe)).into_iter().next() {
            set("setup", script.into());
        }
    }
    if let Some(name) = VARIABLE.captures(&said).and_then(|found| Some(found.get(1).or(found.get(2))?.as_str())) {
        let mut in_ci = recipe.routines.iter().flat_map(|it| &it.calls).filter_map(|call| call.env.get(name));
        match in_ci.find(|value| !value.contains('$')) {
            Some(value) => set("env", Table::from_iter([(name.to_owned(), value.as_str().into())]).into()),
            None => set("pass-env", vec![name].into()),
        }
    }
    if SERVICE.is_match(&said) && !now.network {
        set("network", true.into());
    }
    if let Some(found) = CAP.captures(&said) {
        let doubled = serde_json::json!(now.limits)[&found[1]].as_i64().unwrap_or_default().saturating_mul(2);
        set("limits", Table::from_iter([(found[1].to_owned(), doubled.into())]).into());
    }
    if said.contains(NO_RUNNER) || said.contains("Add a `[[run.project]]`") {
        let project =
            toml::toml! { runner = "junit" command = "YOUR TEST COMMAND, WRITING JUNIT XML" reports = ["junit.xml"] };
        set("project", vec![project].into());
    }
    policy.extend((!run.is_empty()).then(|| ("run".to_owned(), run.into())));
    if said.contains("`mutation.time-budget`") {
        let seconds = session.context.policy.mutation.time_budget.map_or(1200, |it| it.get().saturating_mul(2));
        policy.insert(
            "mutation".to_owned(),
            Table::from_iter([("time-budget".to_owned(), i64::try_from(seconds).unwrap_or(i64::MAX).into())]).into(),
        );
    }
    Ok((!policy.is_empty()).then(|| policy.to_string()))
}
