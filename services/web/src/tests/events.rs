use std::time::Duration;

use prusik_conversation::ConversationId;
use prusik_conversation::transcript::{Item, Shown, Speaker};
use prusik_messages::{Update, Visitor, WEB_CHANNEL};

use super::*;
use crate::hub::VISITOR_STREAMS_MAX;

const FIRST: &str = "c0000000000000001";
const SECOND: &str = "c0000000000000002";
/// Only so that a failing test ends. It is under the default heartbeat, which would hide a missed catch-up.
const PATIENCE: Duration = Duration::from_secs(12);

struct Stream {
    response: reqwest::Response,
    unread: String,
}

impl Stream {
    async fn open(site: &Site, key: &str, last_id: &str) -> Self {
        let request = site.request(Method::GET, crate::EVENTS).bearer_auth(key).header("last-event-id", last_id);
        Self { response: request.send().await.unwrap().error_for_status().unwrap(), unread: String::new() }
    }

    /// Each event is written as its name, then its id if it has one.
    async fn expect(&mut self, events: &[&str]) {
        for expected in events {
            assert_eq!(tokio::time::timeout(PATIENCE, self.next()).await.expect(expected), *expected);
        }
    }

    async fn next(&mut self) -> String {
        loop {
            let Some(end) = self.unread.find("\n\n") else {
                self.unread += str::from_utf8(&self.response.chunk().await.unwrap().unwrap()).unwrap();
                continue;
            };
            let event: String = self.unread.drain(..end + 2).collect();
            let field = |name| event.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
            if let Some(name) = field("event:") {
                let id = field("id:").unwrap_or_default().replace(FIRST, "first").replace(SECOND, "second");
                return format!("{name} {id}").trim().into();
            }
        }
    }
}

/// Commits a reply to Ana, and gives the broadcast that would follow.
fn reply(site: &Site, conversation: &str) -> Update {
    let conversation = ConversationId::parse(conversation).unwrap();
    let mut log = site.log.lock().unwrap();
    let transcript = log.transcripts.entry(ANA_ALIAS.into()).or_default();
    if transcript.conversation.replace(conversation.clone()).as_ref() != Some(&conversation) {
        transcript.items.clear();
    }
    let shown = Shown::Reply {
        from: Speaker::Agent,
        text: "**Hi**\n\n<b>".into(),
        file: None,
        link: None,
        options: Vec::new(),
    };
    let item = Item { index: transcript.items.len() as u32 + 1, at: 0, shown };
    transcript.items.push(item.clone());
    let visitor = Some(Visitor { channel: WEB_CHANNEL, alias: ANA_ALIAS.into() });
    Update { conversation, visitor, bound: false, items: vec![item], presence: transcript.presence }
}

#[tokio::test]
async fn a_stream_goes_on_after_the_last_id_and_starts_afresh_after_any_other() {
    let site = Site::start(|_| {}).await;
    reply(&site, FIRST);
    reply(&site, FIRST);
    Stream::open(&site, ANA, &format!("{FIRST}:1")).await.expect(&["item first:2", "presence"]).await;
    for id in ["", "nonsense", &format!("{SECOND}:1")] {
        Stream::open(&site, ANA, id).await.expect(&["reset first:0", "item first:1", "item first:2", "presence"]).await;
    }
}

#[tokio::test]
async fn lost_late_and_repeated_broadcasts_cause_no_gap_or_repeat() {
    let site = Site::start(|_| {}).await;
    let mut stream = Stream::open(&site, ANA, "").await;
    stream.expect(&["reset", "presence"]).await;
    let first = reply(&site, FIRST);
    site.orchestrator.broadcast(first.clone()).await;
    stream.expect(&["reset first:0", "item first:1", "presence"]).await;

    let late = reply(&site, FIRST);
    site.orchestrator.broadcast(reply(&site, FIRST)).await;
    stream.expect(&["item first:2", "item first:3"]).await;
    for update in [late, first.clone(), reply(&site, FIRST)] {
        site.orchestrator.broadcast(update).await;
    }
    stream.expect(&["item first:4"]).await;

    site.orchestrator.broadcast(reply(&site, SECOND)).await;
    stream.expect(&["reset second:0", "item second:1", "presence"]).await;
    site.orchestrator.broadcast(first).await;
    site.orchestrator.broadcast(reply(&site, SECOND)).await;
    stream.expect(&["item second:2"]).await;
}

#[tokio::test]
async fn the_heartbeat_finds_a_last_reply_that_was_never_broadcast() {
    let site = Site::start(|options| options.heartbeat = Duration::from_millis(20)).await;
    reply(&site, FIRST);
    let mut stream = Stream::open(&site, ANA, &format!("{FIRST}:1")).await;
    reply(&site, FIRST);
    stream.expect(&["presence", "item first:2"]).await;
}

#[tokio::test]
async fn signing_out_clears_every_open_stream() {
    let site = Site::start(|_| {}).await;
    let mut closing = reply(&site, FIRST);
    let mut stream = Stream::open(&site, ANA, &format!("{FIRST}:1")).await;
    site.log.lock().unwrap().transcripts.clear();
    (closing.items, closing.presence.closed) = (Vec::new(), true);
    site.orchestrator.broadcast(closing).await;
    stream.expect(&["presence", "reset", "presence"]).await;
}

#[tokio::test]
async fn a_stream_with_no_token_ends_at_a_sign_in_that_it_missed() {
    let site = Site::start(|_| {}).await;
    reply(&site, FIRST);
    let mut stream = Stream::open(&site, ANA, &format!("{FIRST}:1")).await;
    stream.expect(&["presence"]).await;
    site.log.lock().unwrap().denied = Some(Denied::TokenRequired);
    site.orchestrator.broadcast(Update { bound: true, ..reply(&site, FIRST) }).await;
    assert_eq!(stream.response.text().await.unwrap(), "");
}

#[tokio::test]
async fn a_stream_ends_once_its_token_has_run_out() {
    let site = Site::start(|options| options.heartbeat = Duration::from_millis(20)).await;
    let stream = Stream::open(&site, ANA, "").await;
    site.log.lock().unwrap().denied = Some(Denied::TokenRefused { reason: "expired".into() });
    reply(&site, FIRST);
    assert!(!stream.response.text().await.unwrap().contains("Hi"));
}

#[tokio::test]
async fn a_visitor_reads_only_their_own_conversation() {
    let site = Site::start(|_| {}).await;
    reply(&site, FIRST);
    let read = |key| answer(site.request(Method::GET, crate::MESSAGES).bearer_auth(key));
    let item = &read(ANA).await.1["items"][0];
    assert_eq!((&item["type"], &item["text"]), (&json!("reply"), &json!("**Hi**\n\n<b>")));
    let html = item["html"].as_str().unwrap();
    assert!(html.contains("<strong>Hi</strong>") && html.contains("&lt;b&gt;"), "{html}");
    for key in [BEN, ANA_ALIAS] {
        assert_eq!(read(key).await.1["items"], json!([]));
        Stream::open(&site, key, &format!("{FIRST}:0")).await.expect(&["reset", "presence"]).await;
    }
}

#[tokio::test]
async fn a_visitor_has_a_bounded_number_of_streams() {
    let site = Site::start(|_| {}).await;
    let _open = futures::future::join_all((0..VISITOR_STREAMS_MAX).map(|_| Stream::open(&site, ANA, ""))).await;
    assert_eq!(status(site.request(Method::GET, crate::EVENTS).bearer_auth(ANA)).await, 429);
    Stream::open(&site, BEN, "").await.expect(&["reset"]).await;
}
