//! The options that both kinds of import take.

use prusik_import::Edits;

#[derive(clap::Args)]
pub struct Choices {
    /// Import them all, and add none to agent.tools
    #[arg(long)]
    pub all: bool,
    /// Put this before each tool's name
    #[arg(long, default_value = "", hide_default_value = true)]
    pub prefix: String,
    /// Bring a change into a file that you edited, keeping your edit
    #[arg(long)]
    merge: bool,
    /// Leave a file that you edited as it is, and stop reporting the change
    #[arg(long, conflicts_with = "merge")]
    keep: bool,
}

impl Choices {
    pub fn edits(&self) -> Edits {
        match (self.merge, self.keep) {
            (true, _) => Edits::Merge,
            (_, true) => Edits::Keep,
            _ => Edits::Report,
        }
    }
}
