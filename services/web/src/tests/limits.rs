use std::time::Duration;

use axum::body::Body;
use axum::response::IntoResponse;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::*;
use crate::hub::Hub;
use crate::{MESSAGES, UPLOADS};

#[tokio::test]
async fn ids_and_labels_have_a_length() {
    let site = Site::start(|_| {}).await;
    for (path, field, limit, refusal) in [
        (MESSAGES, "id", 64, 400),
        (MESSAGES, "choice", 255, 413),
        (UPLOADS, "name", 255, 413),
        (UPLOADS, "mime", 255, 413),
    ] {
        for (length, expected) in [(limit, 202), (limit + 1, refusal)] {
            let mut body = if path == UPLOADS { json!({"name": "a", "data": "YQ=="}) } else { json!({"text": "Hi"}) };
            body[field] = json!("a".repeat(length));
            assert_eq!(status(site.post(path, ANA, body)).await, expected, "{field} of {length}");
        }
    }
}

#[tokio::test]
async fn the_seventeenth_upload_at_once_is_turned_away() {
    let site = Site::start(|_| {}).await;
    let head = format!(
        "POST {UPLOADS} HTTP/1.1\r\nhost: shop\r\nauthorization: Bearer {ANA}\r\n\
         expect: 100-continue\r\ncontent-length: 9\r\n\r\n"
    );
    let mut stalled = Vec::new();
    // The server asks for a body only once its upload has a place.
    for expected in ["HTTP/1.1 100"; 16].into_iter().chain(["HTTP/1.1 503"]) {
        let (mut stream, mut start) = (TcpStream::connect(&site.url["http://".len()..]).await.unwrap(), [0; 12]);
        stream.write_all(head.as_bytes()).await.unwrap();
        stream.read_exact(&mut start).await.unwrap();
        assert_eq!(str::from_utf8(&start).unwrap(), expected);
        stalled.push(stream);
    }
    assert_eq!(status(site.say(BEN)).await, 202);
}

#[tokio::test]
async fn a_body_that_stalls_is_refused_when_its_time_is_up() {
    let body = Body::from_stream(futures::stream::pending::<Result<Vec<u8>, std::io::Error>>());
    let refusal = crate::extract::read_body(body, 9, Duration::from_millis(1), "").await.unwrap_err();
    assert_eq!(refusal.into_response().status(), 408);
}

#[test]
fn past_ten_thousand_streams_the_next_needs_one_to_close() {
    let hub = Arc::new(Hub::default());
    let mut open: Vec<_> = (0..10_000).map(|visitor| hub.subscribe(&visitor.to_string(), None).unwrap()).collect();
    assert_eq!(hub.subscribe("late", None).err().unwrap().into_response().status(), 503);
    open.pop();
    assert!(hub.subscribe("late", None).is_ok());
}
