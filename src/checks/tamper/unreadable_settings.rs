//! Changed settings of runners and CI that could not be compared.

use crate::change::{ChangedFile, Content, Role, Side};
use crate::checks::Context;
use crate::facts::settings;
use crate::model::{Rule, Suspicion};

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let mut found = Vec::new();
    let is_changed = |file: &&ChangedFile| file.role == Role::Config && file.old != file.new;
    for file in context.change.files.iter().filter(is_changed).filter(|it| settings::bears_on_tests(&it.path)) {
        if let Some(why) = obstacle(context, file) {
            let suspicion =
                Rule::SettingUnreadable.suspicion(&file.path, format!("these settings were not compared: {why}"));
            found.push(suspicion.bound_to(file.new_text()));
        }
    }
    found
}

fn obstacle(context: &Context<'_>, file: &ChangedFile) -> Option<String> {
    if let Some(cap) = settings::commands::cap_on_runs(context.change.tree(Side::New), &file.path) {
        return Some(format!("reading stopped at {cap}"));
    }
    match &file.new {
        Content::Symlink(target) => Some(format!("the file is a link to {target}")),
        Content::Binary | Content::Submodule => Some("the file is not text".to_owned()),
        Content::Text(_) => syntax_error(context, file, Side::New)
            .or_else(|| syntax_error(context, file, Side::Old).map(|why| format!("in the base's version, {why}"))),
        Content::Absent | Content::TooLarge | Content::Missing => None,
    }
}

fn syntax_error(context: &Context<'_>, file: &ChangedFile, side: Side) -> Option<String> {
    match context.comparison.sources.side_of(file, side) {
        Some(code) => code.unread.first().map(|it| format!("line {} cannot be parsed", code.line_of(it.start))),
        None => settings::syntax_error(
            file.path_on(side)?,
            if side == Side::Old { file.old_text() } else { file.new_text() },
        ),
    }
}
