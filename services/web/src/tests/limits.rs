use std::time::Duration;

use axum::body::Body;
use axum::response::IntoResponse;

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
async fn a_file_that_was_not_kept_uses_up_no_quota() {
    let site = Site::start(|options| (options.visitor_upload_mb, options.address_upload_mb) = (1, 1)).await;
    let upload = |key| answer(site.post(UPLOADS, key, json!({"name": "a", "data": "YWFh".repeat(200_000)})));
    site.log.lock().unwrap().denied = Some(Denied::NoRoom);
    assert_eq!(upload(ANA).await.0, 507);
    site.log.lock().unwrap().denied = None;
    assert_eq!(upload(ANA).await.0, 202);
    for (key, who) in [(ANA, "One visitor"), (BEN, "One address"), (BEN, "One address")] {
        let (status, refusal) = upload(key).await;
        assert!(status == 429 && refusal["error"].as_str().unwrap().starts_with(who), "{refusal}");
    }
}

#[tokio::test]
async fn a_body_that_stalls_is_refused_when_its_time_is_up() {
    let body = Body::from_stream(futures::stream::pending::<Result<Vec<u8>, std::io::Error>>());
    let refusal = crate::extract::read_body(axum::extract::Request::new(body), 9, Duration::from_millis(1), "")
        .await
        .unwrap_err();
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
