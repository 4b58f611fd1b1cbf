//! Requests that never finish hold neither a connection nor memory.

use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use reqwest::Method;
use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::{begin, head, status};
use crate::support::{ADMIN_TOKEN, Layout, Setup, Via, until};

const UNSIGNED: &str = "x-hub-signature-256: sha256=00\r\n";

#[tokio::test]
async fn what_stalls_is_ended_while_a_slow_upload_and_a_stream_go_on() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    let (visitor, other) = (system.visitor(Via::Web).await, system.visitor(Via::Web).await);
    let bearer = |key: &str| format!("authorization: Bearer {key}\r\n");
    let mut events = visitor.request(Method::GET, "events").send().await.unwrap();
    let file = json!({"name": "slow.txt", "data": "dGVh".repeat(200_000)}).to_string();
    let mut slow = begin(&system, &head("/api/v1/chat/uploads", &bearer(&visitor.id), file.len())).await;

    let mut stalled = vec![(String::new(), 0), ("GET /healthz HTTP/1.1\r\nhost: sh".into(), 0)];
    for (path, headers) in [
        ("/webhooks/whatsapp", UNSIGNED.into()),
        ("/webhooks/instagram", String::new()),
        ("/api/v1/session", String::new()),
        ("/api/v1/sign-in", String::new()),
        ("/api/v1/versions/push", bearer(ADMIN_TOKEN)),
        ("/api/v1/chat/messages", bearer(&other.id)),
        ("/api/v1/chat/uploads", bearer(&other.id)),
    ] {
        stalled.push((head(path, &headers, 1000) + "{", 408));
    }
    let ended = join_all(stalled.iter().map(async |(start, expected)| {
        assert_eq!(status(&mut begin(&system, start).await).await, *expected, "{start}");
    }));
    let mut dripping = begin(&system, &head("/webhooks/whatsapp", UNSIGNED, 100_000)).await;
    let mut pieces = file.as_bytes().chunks(1000);
    let trickle = async {
        // Until the server gives up on the one that sends a byte at a time.
        while dripping.write_all(b" ").await.is_ok() {
            slow.write_all(pieces.next().expect("the end of the dripping")).await.unwrap();
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::join!(ended, trickle);

    slow.write_all(&pieces.collect::<Vec<_>>().concat()).await.unwrap();
    assert_eq!(status(&mut slow).await, 202);
    let mut streamed = String::new();
    while !streamed.contains("<p>Noted.") {
        streamed += &String::from_utf8_lossy(&events.chunk().await.unwrap().expect("an open stream"));
    }
    system.verify().await;
}

#[tokio::test]
async fn unsigned_bodies_have_bounded_room_and_ordinary_webhooks_need_none() {
    let system = Setup::shop(Layout::OneProcess).env("PRUSIK_WEB_PROXIES", "1").start().await;
    let body = vec![b' '; 3 * 1024 * 1024 - 1];
    // At most this many fit: from one address, and from all.
    for (addresses, held_max) in [(1, 11), (200, 33)] {
        let send = async |number: usize| {
            let headers = format!("{UNSIGNED}x-forwarded-for: 192.0.2.{}\r\n", number % addresses);
            let mut stream = begin(&system, &head("/webhooks/whatsapp", &headers, body.len() + 1)).await;
            // A refusal may close the connection first.
            let _ = stream.write_all(&body).await;
            status(&mut stream).await
        };
        let mut waiting: FuturesUnordered<_> = (0..200).map(send).collect();
        while waiting.len() > held_max {
            assert!(matches!(waiting.next().await, Some(0 | 503)));
        }
        assert_eq!(system.visitor(Via::Whatsapp).await.ask("Hello").await, "Noted.");
    }
}

#[tokio::test]
async fn an_address_has_a_bounded_number_of_connections() {
    rlimit::increase_nofile_limit(4096).unwrap();
    let system = Setup::shop(Layout::OneProcess).start().await;
    let health = async || {
        let mut stream = begin(&system, "").await;
        let _ = stream.write_all(b"GET /healthz HTTP/1.1\r\nhost: shop\r\n\r\n").await;
        (status(&mut stream).await, stream)
    };
    let mut open = Vec::new();
    while let (200, stream) = health().await {
        open.push(stream);
        assert!(open.len() < 2000, "no connection was refused");
    }
    assert!(open.len() >= 1024);
    open.pop();
    until("a connection to be taken again", async || health().await.0 == 200).await;
}
