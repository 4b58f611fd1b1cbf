//! `prusik kb`

mod importing;
mod report;
mod searching;

use anyhow::Result;

use crate::place::Place;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Import a site, or PDF, HTML, DOCX, XLSX or CSV files, as Markdown under kb/
    #[command(
        after_help = "Examples:\n  prusik kb add https://shop.example/help/\n  prusik kb add prices.xlsx terms.pdf --base shop"
    )]
    Add(importing::AddArgs),
    /// Import everything again, and show what changed
    #[command(after_help = "Example:\n  prusik kb refresh")]
    Refresh(importing::RefreshArgs),
    /// Show what the agent would find, with scores
    #[command(after_help = "Example:\n  prusik kb search \"is there wifi\"")]
    Search(searching::SearchArgs),
    /// List what visitors asked that the knowledge could not answer, the most frequent first
    #[command(after_help = "Example:\n  prusik kb gaps --since 7d")]
    Gaps(searching::GapsArgs),
}

/// Gives whether every site and file could be read.
pub async fn run(command: Command, place: &Place) -> Result<bool> {
    match command {
        Command::Add(args) => importing::add(args, place).await,
        Command::Refresh(args) => importing::refresh(args, place).await,
        Command::Search(args) => searching::search(args, place).await.map(|()| true),
        Command::Gaps(args) => searching::gaps(args, place).await.map(|()| true),
    }
}
