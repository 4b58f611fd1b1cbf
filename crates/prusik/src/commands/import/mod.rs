//! `prusik import`

mod choices;
pub mod mcp;
mod openapi;
mod writing;

use anyhow::Result;

use self::choices::Choices;
use crate::place::Place;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a tool file for each operation that you name. With none, list them
    #[command(
        after_help = "Examples:\n  prusik import openapi https://shop.example/openapi.json\n  prusik import openapi openapi.yml get_order \"POST /refunds\""
    )]
    Openapi {
        /// OpenAPI 3.0 or 3.1, as JSON or YAML
        #[arg(value_name = "FILE|URL")]
        source: String,
        /// A name from the list, an operationId, or a method and a path
        #[arg(value_name = "OPERATION")]
        operations: Vec<String>,
        /// Where the calls go [default: backend.base_url, or the file's server]
        #[arg(long, value_name = "URL")]
        base_url: Option<String>,
        #[command(flatten)]
        choices: Choices,
    },
    /// Write a tool file for each tool of an MCP server that you name. With none, list them
    #[command(after_help = "Examples:\n  prusik import mcp shop\n  prusik import mcp shop find_order refund")]
    Mcp {
        /// A name under `mcp` in the manifest
        server: String,
        #[arg(value_name = "TOOL")]
        tools: Vec<String>,
        #[command(flatten)]
        choices: Choices,
    },
}

pub async fn run(command: Command, place: &Place) -> Result<bool> {
    match command {
        Command::Openapi { source, operations, base_url, choices } => {
            openapi::run(&source, &operations, base_url.as_deref(), &choices, place).await
        }
        Command::Mcp { server, tools, choices } => mcp::run(&server, &tools, &choices, place).await,
    }
}
