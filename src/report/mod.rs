//! A report in each format, one to a file.

pub mod agent;
pub mod behaviour;
pub mod github;
pub mod html;
pub mod markdown;
pub mod sarif;
pub mod text;
pub mod viewer;

use crate::model::Report;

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
