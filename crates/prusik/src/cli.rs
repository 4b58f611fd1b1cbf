//! The commands and the flags that they share.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::commands::{
    accounts, auth, backup, chat, contacts, conversations, demo, diff, doctor, eval, explain, flags, import, init, kb,
    keys, replay, reports, secrets, send, serve, staff, templates, tokens, versions, writes,
};

/// Runs a business's AI agent on WhatsApp, Instagram and the web.
#[derive(Parser)]
#[command(
    name = "prusik",
    version,
    after_help = "Start with:\n  prusik demo\n  prusik init my-shop && cd my-shop && prusik chat"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// The workspace folder [default: the one at or above the current folder]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Common")]
    pub workspace: Option<PathBuf>,
    /// The data folder [default: PRUSIK_DATA, or .prusik in the workspace]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Common")]
    pub data: Option<PathBuf>,
    /// A running console [default: PRUSIK_URL, or the one that uses the data folder]
    #[arg(long, global = true, value_name = "URL", help_heading = "Common")]
    pub url: Option<String>,
    /// Print JSON
    #[arg(long, global = true, help_heading = "Common")]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve the bundled example with its sample backend
    #[command(after_help = "Example:\n  prusik demo --listen 127.0.0.1:7701")]
    Demo(demo::Args),
    /// Write a starter workspace
    #[command(after_help = "Example:\n  prusik init my-shop")]
    Init(init::Args),
    /// Validate the workspace, offline
    #[command(after_help = "Example:\n  prusik check my-shop")]
    Check {
        /// The workspace folder, as with --workspace
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
    },
    /// Run every service in one process, or some of them over NATS
    #[command(
        after_help = "Examples:\n  prusik serve\n  prusik serve whatsapp --nats nats://127.0.0.1:4222 --listen 127.0.0.1:7701"
    )]
    Serve(serve::Args),
    /// Talk to the agent as a visitor
    #[command(
        after_help = "Examples:\n  prusik chat\n  prusik chat --new --as-subject customer-17 \"Where is my order?\"\n  prusik chat show"
    )]
    Chat(chat::Args),
    /// List conversations, the most recent first
    #[command(
        after_help = "Examples:\n  prusik conversations --needs-person\n  prusik conversations --since 2h --text refund"
    )]
    Conversations(conversations::Args),
    /// Show a conversation's timeline and state, from the log alone
    #[command(
        after_help = "Examples:\n  prusik replay ID --at 12 --prompt\n  prusik replay --verify\n  prusik replay ID --against ../fixed"
    )]
    Replay(replay::Args),
    /// Say why something was blocked, or why the agent did not reply
    #[command(
        after_help = "Examples:\n  prusik explain 14:02 --contact +447700900123\n  prusik explain https://shop.example/reset"
    )]
    Explain(explain::Args),
    /// Print a conversation as JSON Lines, for `replay --file`
    #[command(after_help = "Example:\n  prusik export ID > incident.jsonl")]
    Export { id: String },
    /// Show each tool's calls, errors and latency
    #[command(after_help = "Example:\n  prusik tools --since 24h")]
    Tools(reports::ToolsArgs),
    /// Show each rule's passes, refusals and errors, or try rules on the past
    #[command(after_help = "Examples:\n  prusik rules --since 24h\n  prusik rules --against .")]
    Rules(reports::RulesArgs),
    /// List webhook items that belong to no conversation
    #[command(after_help = "Example:\n  prusik skipped")]
    Skipped,
    /// Take a conversation from the agent
    #[command(after_help = "Example:\n  prusik takeover ID")]
    Takeover { id: String },
    /// Write to the visitor as staff, which takes the conversation over
    #[command(after_help = "Example:\n  prusik reply ID \"I am looking into it.\"")]
    Reply {
        id: String,
        text: String,
        /// Replying again under the same key sends nothing more
        #[arg(long, visible_alias = "idempotency-key")]
        key: Option<String>,
    },
    /// Give a conversation back to the agent, which answers a question that is waiting
    #[command(after_help = "Example:\n  prusik release ID")]
    Release { id: String },
    /// End a conversation
    #[command(after_help = "Example:\n  prusik close ID")]
    Close { id: String },
    /// Take a conversation off the list of those that need a person
    #[command(after_help = "Example:\n  prusik dismiss ID")]
    Dismiss { id: String },
    /// List the writes that may or may not have run, or settle one
    #[command(after_help = "Examples:\n  prusik writes\n  prusik writes settle ID --ran")]
    Writes(writes::Args),
    /// List the writes that await approval, or decide one
    #[command(after_help = "Examples:\n  prusik approvals\n  prusik approvals approve ID")]
    Approvals(staff::ApprovalsArgs),
    /// Write to a visitor first, now or at a time
    #[command(
        after_help = "Examples:\n  prusik send --to +447700900123 --template class_reminder --param Tuesday\n  prusik send --conversation ID --prompt \"Ask how the class went\" --at 2h\n  prusik send list"
    )]
    Send(Box<send::Args>),
    /// List a WhatsApp number's approved templates
    #[command(after_help = "Example:\n  prusik templates --account centro")]
    Templates(templates::Args),
    /// Write tool files from an OpenAPI file or an MCP server
    #[command(
        subcommand,
        after_help = "Examples:\n  prusik import openapi openapi.json\n  prusik import openapi openapi.json get_order\n  prusik import mcp shop refund"
    )]
    Import(import::Command),
    /// Import a site or files as knowledge, search it, and see what it lacks
    #[command(
        subcommand,
        after_help = "Examples:\n  prusik kb add https://shop.example/help/\n  prusik kb search wifi\n  prusik kb gaps"
    )]
    Kb(kb::Command),
    /// Validate the workspace and make it the preview
    #[command(after_help = "Examples:\n  prusik push\n  prusik push --keep-description")]
    Push(versions::PushArgs),
    /// Show what differs between live, preview and the folder
    #[command(after_help = "Examples:\n  prusik diff\n  prusik diff live folder")]
    Diff(diff::Args),
    /// Show which versions are live and preview, and who changed them
    #[command(after_help = "Example:\n  prusik status")]
    Status,
    /// Make the preview live, unless it fails a case that live passes
    #[command(after_help = "Examples:\n  prusik publish\n  prusik publish --force")]
    Publish(versions::PublishArgs),
    /// Restore the version that was live before
    #[command(after_help = "Example:\n  prusik rollback")]
    Rollback,
    /// List flagged replies, flag one, or write them to evals/
    #[command(
        after_help = "Examples:\n  prusik flags\n  prusik flags add ID \"It should have handed off\"\n  prusik flags export"
    )]
    Flags(flags::Args),
    /// Run every case and flag against the preview
    #[command(
        after_help = "Examples:\n  prusik eval\n  prusik eval refund --repeat 5\n  prusik eval --junit evals.xml"
    )]
    Eval(eval::Args),
    /// Set, list or remove the secrets that tools read as $env.NAME
    #[command(subcommand, after_help = "Example:\n  prusik secrets set SHOP_KEY")]
    Secrets(secrets::Command),
    /// Make, list or revoke API tokens for your backends
    #[command(subcommand, after_help = "Example:\n  prusik tokens add payments --scope send")]
    Tokens(tokens::Command),
    /// Rotate the master key, or the key that signs tool calls
    #[command(subcommand, after_help = "Example:\n  prusik keys rotate signing")]
    Keys(keys::Command),
    /// Make a key pair for visitor tokens
    #[command(after_help = "Example:\n  prusik auth --new-key")]
    Auth(auth::Args),
    /// Manage who can sign in to the inbox
    #[command(subcommand, after_help = "Example:\n  prusik staff add sam --role supervisor")]
    Staff(accounts::Command),
    /// Export or erase a person's data, record their consent, or correct what is remembered
    #[command(subcommand, after_help = "Example:\n  prusik contacts erase +447700900123")]
    Contacts(contacts::Command),
    /// Write the whole store to one sealed file, also while it serves
    #[command(after_help = "Example:\n  prusik backup shop.backup")]
    Backup(backup::BackupArgs),
    /// Fill an empty data folder from a backup
    #[command(after_help = "Example:\n  prusik restore shop.backup --data restored --key-file master.key")]
    Restore(backup::RestoreArgs),
    /// Open a damaged data folder with what is left, and name what is lost
    #[command(after_help = "Example:\n  prusik repair --data /var/lib/prusik")]
    Repair,
    /// Try the model, the backends, the guardrail, the channels, the keys and NATS
    #[command(after_help = "Example:\n  prusik doctor --nats nats://127.0.0.1:4222")]
    Doctor(doctor::Args),
    /// Print completions for a shell
    #[command(after_help = "Example:\n  prusik completions bash > ~/.local/share/bash-completion/completions/prusik")]
    Completions { shell: clap_complete::Shell },
    /// The engine runs this itself: a PDF on standard input, its text on standard output
    #[command(hide = true)]
    ReadPdf,
    /// `kb add` runs this itself: a file on standard input, its Markdown on standard output
    #[command(hide = true)]
    ReadDocument { conversion: String },
    /// The engine runs this itself: a picture on standard input, a smaller one on standard output
    #[command(hide = true)]
    ReadImage { as_is_bytes_max: usize },
}
