//! Every command that the gate ran, with what it takes to run it again.

use super::{definitions, escape};
use crate::model::Report;
use crate::model::run::CommandRecord;

pub fn render(report: &Report) -> String {
    let commands = &report.run.commands;
    let Some(total) = commands.iter().map(|it| it.started_ms + it.duration_ms).max() else { return String::new() };
    let sandbox = match &report.run.sandbox {
        Some(sandbox) if sandbox.enabled => {
            format!("in {}, {} the network", escape(&sandbox.detail), if sandbox.network { "with" } else { "without" })
        }
        _ => "without a sandbox".to_owned(),
    };
    let entries: String = commands.iter().map(|command| entry(command, total.max(1))).collect();
    let (base, head) = (escape(&report.base), escape(&report.head));
    format!(
        r#"<p class="dim">{} in all, {sandbox}. Each ran in a temporary tree, made from base <code>{base}</code> and head <code>{head}</code>. Hidden tests and single mutants are not listed. An exit code is not a result: the gate may plant a test that must fail.</p>{entries}"#,
        seconds(total)
    )
}

fn entry(command: &CommandRecord, total: u64) -> String {
    let (class, ending) = match (command.exit_code, &command.stopped) {
        (Some(0), _) => ("passed", "exit 0".to_owned()),
        (Some(code), _) => ("failed", format!("exit {code}")),
        (None, cap) => ("undecided", format!("stopped: {}", escape(cap.as_deref().unwrap_or("cancelled")))),
    };
    let [start, width] = [command.started_ms, command.duration_ms].map(|millis| 100.0 * millis as f64 / total as f64);
    let facts = definitions([
        ("Tree", Some(escape(&command.tree))),
        ("Started", Some(format!("after {}", seconds(command.started_ms)))),
        ("Repeat", Some(format!("<pre>{}</pre>", escape(&as_script(command))))),
    ]);
    format!(
        r#"<details class="step {class}"><summary><span>{}: {} <span class="dim">{}</span></span><span class="track" aria-hidden="true"><i style="margin-left:{start:.1}%;width:{width:.1}%"></i></span><span>{}</span><b class="tag">{ending}</b></summary>{facts}</details>"#,
        command.check.name(),
        escape(&command.label),
        escape(&command.tree),
        seconds(command.duration_ms),
    )
}

fn as_script(command: &CommandRecord) -> String {
    let quote = |word: &str| shlex::try_quote(word).map_or_else(|_| word.to_owned(), Into::into);
    let folder = Some(&command.folder).filter(|it| !it.is_empty()).map(|folder| format!("cd {} &&", quote(folder)));
    let variables = command.env.iter().map(|(name, value)| format!("{name}={}", quote(value)));
    folder.into_iter().chain(variables).chain([command.command.clone()]).collect::<Vec<_>>().join(" ")
}

fn seconds(millis: u64) -> String {
    format!("{:.2} s", millis as f64 / 1000.0)
}
