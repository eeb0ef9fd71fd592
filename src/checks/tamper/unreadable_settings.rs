//! Changed settings of runners and CI that could not be compared.

use super::SETTING_UNREADABLE;
use crate::change::{ChangedFile, Content, Role, Side};
use crate::facts::settings;
use crate::pipeline::Context;
use crate::verdict::Report;

pub fn check(context: &Context<'_>, report: &mut Report) {
    let is_changed = |file: &&ChangedFile| file.role == Role::Config && file.old != file.new;
    for file in context.change.files.iter().filter(is_changed).filter(|it| settings::bears_on_tests(&it.path)) {
        if let Some(why) = obstacle(context, file) {
            let finding = SETTING_UNREADABLE.finding(&file.path, format!("these settings were not compared: {why}"));
            report.findings.push(finding.bound_to(file.new_text()));
        }
    }
}

fn obstacle(context: &Context<'_>, file: &ChangedFile) -> Option<String> {
    match &file.new {
        Content::Symlink(target) => Some(format!("the file is a link to {target}")),
        Content::Binary | Content::Submodule => Some("the file is not text".to_owned()),
        Content::Text(text) => match context.comparison.sources.side_of(file, Side::New) {
            Some(code) => code.unread.first().map(|it| format!("line {} cannot be parsed", code.line_of(it.start))),
            None => settings::syntax_error(&file.path, text),
        },
        Content::Absent | Content::TooLarge | Content::Missing => None,
    }
}
