//! A report in each format, one to a file.

pub mod agent;
pub mod github;
pub mod html;
pub mod markdown;
pub mod sarif;
pub mod text;

use crate::verdict::Report;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    #[default]
    Text,
    /// For scripts
    Json,
    /// The pull request comment
    Markdown,
    /// For code scanning
    Sarif,
    /// Annotations, as GitHub workflow commands
    Github,
    /// Short plain text for a coding agent
    Agent,
    /// One self-contained page
    Html,
}

/// Text carries colour codes, which the output stream drops where they are not wanted.
pub fn render(report: &Report, format: Format) -> String {
    match format {
        Format::Text => text::render(report),
        Format::Json => format!("{:#}\n", serde_json::json!(report)),
        Format::Markdown => markdown::render(report),
        Format::Sarif => sarif::render(report),
        Format::Github => github::render(report),
        Format::Agent => agent::render(report),
        Format::Html => html::render(report),
    }
}

/// Text from a repository with the characters that could steer a terminal, or reorder what it shows, spelled out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let is_hidden =
            matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}');
        if is_hidden || (character.is_control() && !matches!(character, '\n' | '\t')) {
            shown.extend(character.escape_unicode());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// "1 test", "2 tests".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// At most `limit` characters, the last of which shows that there were more.
pub fn shortened(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit.saturating_sub(1)) {
        Some((end, last)) if end + last.len_utf8() < text.len() => format!("{}…", &text[..end]),
        _ => text.to_owned(),
    }
}
