//! `patchgate serve`.

use std::process::ExitCode;

use super::output;
use crate::app::{self, Settings, SetupOptions};
use crate::error::Result;

#[derive(Debug, clap::Args)]
#[command(after_help = SECRETS)]
pub struct Args {
    /// Where to serve /webhook, /healthz and /metrics
    #[arg(long, env = "PATCHGATE_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    /// Register a new App with GitHub, store its credentials, and exit
    #[arg(long)]
    setup: bool,
    #[command(flatten)]
    setup_options: SetupOptions,
    /// List the verdicts and overrides of all repositories, of one, or of one pull request, and exit
    #[arg(long, value_name = "OWNER/REPO[#N]", num_args = 0..=1, default_missing_value = "", conflicts_with = "setup")]
    history: Option<String>,
    /// With --history: how many entries
    #[arg(long, value_name = "N", default_value_t = 100, requires = "history")]
    last: u32,
    /// With --history: how to print them
    #[arg(long, value_enum, default_value_t = HistoryFormat::Text, requires = "history")]
    format: HistoryFormat,
    /// How often to compare open pull requests with GitHub, to make up for lost webhooks
    #[arg(long, env = "PATCHGATE_SWEEP_SECONDS", value_name = "N", default_value_t = 600, value_parser = app::positive())]
    sweep_seconds: u64,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum HistoryFormat {
    Text,
    Json,
}

const SECRETS: &str = "\
Read from the environment alone:
  PATCHGATE_WEBHOOK_SECRET  the secret on the App's settings page
  PATCHGATE_DATABASE_URL    postgres://USER:PASSWORD@HOST/DATABASE [default: SQLite in the data folder]";

pub fn run(args: Args) -> Result<ExitCode> {
    if args.setup {
        app::block_on(app::set_up(&args.settings, &args.listen, args.setup_options, output::print))?;
    } else if let Some(filter) = &args.history {
        let entries = app::block_on(app::history::read(&args.settings, filter, args.last))?;
        output::print(&match args.format {
            HistoryFormat::Text => app::history::render(&entries),
            HistoryFormat::Json => format!("{:#}\n", serde_json::json!(entries)),
        })?;
    } else {
        app::block_on(app::serve(args.settings, &args.listen, std::time::Duration::from_secs(args.sweep_seconds)))?;
    }
    Ok(ExitCode::SUCCESS)
}
