//! The `prusik` command. It parses, wires and prints; the work is done by the crates and services.

mod cli;
mod client;
mod commands;
mod dispatch;
mod engine;
mod env_file;
mod help;
mod output;
mod place;
mod refusal;
mod settings;
mod stopped;

use std::process::ExitCode;

use clap::FromArgMatches;

use crate::cli::{Cli, Command};
use crate::output::Usage;
use crate::place::Place;

/// The system's allocator is slow at freeing on one thread what another made, which every commit does.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli = Cli::from_arg_matches(&help::grouped().get_matches()).unwrap_or_else(|error| error.exit());
    let json = cli.json;
    match run(cli) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            output::error(&error, json);
            ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
        }
    }
}

/// Gives whether the command's check, if it makes one, passed.
fn run(cli: Cli) -> anyhow::Result<bool> {
    if matches!(cli.command, Command::ReadPdf) {
        return commands::read_pdf::run();
    }
    if let Command::ReadDocument { conversion } = &cli.command {
        return commands::read_document::run(conversion);
    }
    if let Command::ReadImage { as_is_bytes_max } = cli.command {
        return commands::read_image::run(as_is_bytes_max);
    }
    // Before any thread exists, since it loads `.env` into the environment.
    let place = Place::find(cli.workspace, cli.data, cli.url, cli.json)?;
    let serves = matches!(cli.command, Command::Serve(_) | Command::Demo(_));
    // A command prints the failure of its own request, so the log need not.
    let logs = if serves { "info,async_nats=warn" } else { "warn,prusik_http=off" };
    let _telemetry = prusik_telemetry::init(logs).map_err(anyhow::Error::msg)?;
    if serves || matches!(cli.command, Command::Doctor(_) | Command::Chat(_)) {
        settings::warn_of_unknown();
    }
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(dispatch::run(cli.command, place));
    // A prompt may still be waiting for a line.
    runtime.shutdown_background();
    result
}
