//! Keeping a visitor's file, and running a parser on it.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use prusik_store::ConversationKey;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::queues::Queue;
use crate::engine::Engine;

const PARSE_TIME_MAX: Duration = Duration::from_secs(15);
/// Most PDFs take less. One that does not starts again among the slow ones, so that the quick never wait for it.
const QUICK_TIME_MAX: Duration = Duration::from_secs(1);

// The places in all, and for one sender.
static QUICK_PDFS: Queue = Queue::new(8, 6);
static SLOW_PDFS: Queue = Queue::new(4, 2);
static IMAGES: Queue = Queue::new(4, 2);

pub(super) enum Parser {
    /// Gives the text.
    Pdf,
    /// Gives a small JPEG, or no bytes if the picture can go to the model as it is.
    Image { as_is_bytes_max: usize },
}

/// The error is for the agent.
pub(super) async fn keep(engine: &Engine, key: &ConversationKey, id: &str, bytes: &[u8]) -> Result<(), String> {
    let claim = engine.options.reserve.claim(engine.log.folder(), bytes.len());
    let _claim = claim.ok_or("there is no room for files just now. Ask the visitor to put it into words")?;
    let (key, sealed) = (key.clone(), key.seal_media(id, bytes));
    let storing = engine.commit_after_stalls(move |committer| {
        // Not for a conversation that has been erased meanwhile.
        if committer.load(key.conversation())?.is_some() {
            committer.transaction.put_media(sealed);
        }
        Ok(())
    });
    storing.await
}

pub(super) async fn stored(engine: &Arc<Engine>, key: &ConversationKey, id: &str) -> Option<Vec<u8>> {
    let (key, id) = (key.clone(), id.to_owned());
    engine.read(move |engine| engine.log.media(&key, &id)).await.ok().flatten()
}

/// In a process of its own, so that a hostile file can neither hang nor end this one.
pub(super) async fn parse(engine: &Arc<Engine>, key: &ConversationKey, id: &str, parser: Parser) -> Option<Vec<u8>> {
    let (tries, arguments): (&[_], _) = match parser {
        Parser::Pdf => (&[(&QUICK_PDFS, QUICK_TIME_MAX), (&SLOW_PDFS, PARSE_TIME_MAX)], vec!["read-pdf".into()]),
        Parser::Image { as_is_bytes_max } => {
            (&[(&IMAGES, PARSE_TIME_MAX)], vec!["read-image".into(), as_is_bytes_max.to_string()])
        }
    };
    let mut command = Command::new(&engine.options.file_reader);
    // The allocator would otherwise reserve more address space at once than the parser may have.
    command.args(arguments).env_clear().env("MIMALLOC_ARENA_RESERVE", "0").kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    for (queue, time_max) in tries {
        let _place = queue.place(key.conversation()).await;
        let bytes = stored(engine, key, id).await?;
        let parsing = async {
            let mut child = command.spawn().ok()?;
            child.stdin.take()?.write_all(&bytes).await.ok()?;
            child.wait_with_output().await.ok().filter(|output| output.status.success())
        };
        if let Ok(output) = tokio::time::timeout(*time_max, parsing).await {
            return Some(output?.stdout);
        }
    }
    None
}
