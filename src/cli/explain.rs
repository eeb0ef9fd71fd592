//! `patchgate explain`.

use std::process::ExitCode;

use super::output;
use crate::config::nearest;
use crate::error::{Error, Result};
use crate::model::Rule;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The rule's name, as a finding gives it [default: list all rules]
    rule: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Some(name) = args.rule.map(|name| name.to_lowercase()) else {
        let line = |it: &Rule| {
            format!("{:<30} {:<9} {:<6} {}\n", it.name(), it.check().name(), it.severity().name(), it.summary())
        };
        output::print(&Rule::ALL.iter().map(line).collect::<String>())?;
        return Ok(ExitCode::SUCCESS);
    };
    let rule = Rule::named(&name).ok_or_else(|| {
        let nearest = nearest(&name, Rule::names()).unwrap_or_default();
        Error::new(
            format!("there is no rule `{name}`"),
            format!("Did you mean `{nearest}`? `patchgate explain` lists the rules."),
        )
    })?;
    output::print(&format!(
        "{}\nCheck: {}. Default severity: {}.\n",
        rule.page(),
        rule.check().name(),
        rule.severity().name()
    ))?;
    Ok(ExitCode::SUCCESS)
}
