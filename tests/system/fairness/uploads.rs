//! Files have quotas, leave a reserve on the disk, and take turns.

use prusik_stand_ins::meta::Channel;
use reqwest::Method;
use serde_json::Value;

use super::{begin, head, status, upload};
use crate::channels::files::{self, PNG};
use crate::support::{Layout, Setup, Via, Visitor, answer, assert_has, text};

on_both_buses!(below_the_reserve_files_are_refused_and_text_and_erasing_go_on);

#[tokio::test]
async fn a_key_and_an_address_have_a_quota_of_bytes() {
    let setup = Setup::shop(Layout::OneProcess).env("PRUSIK_WEB_UPLOAD_MB", "1").env("PRUSIK_WEB_PROXIES", "1");
    let system = setup.start().await;
    let send = async |visitor: &Visitor<'_>, from: &str| -> (u16, Value) {
        answer(upload(visitor, &vec![0xfe; 900_000]).header("x-forwarded-for", from)).await
    };
    let first = system.visitor(Via::Web).await;
    assert_eq!(send(&first, "2001:db8::1").await.0, 202);
    let (status, refusal) = send(&first, "192.0.2.1").await;
    assert_eq!((status, refusal["code"].as_str()), (429, Some("upload_quota")));
    assert_has(text(&refusal["error"]), "One visitor may upload 1 MiB a day");

    for (from, expected) in [("2001:db8::2", 202), ("2001:db8::3", 202), ("2001:db8::4", 429), ("192.0.2.1", 202)] {
        assert_eq!(send(&system.visitor(Via::Web).await, from).await.0, expected, "{from}");
    }
    assert_eq!(first.rest().await, ["Noted."]);
    assert_eq!(first.ask("say Text goes on.").await, "Text goes on.");
}

async fn below_the_reserve_files_are_refused_and_text_and_erasing_go_on(layout: Layout) {
    // More than any disk has free.
    let system = Setup::shop(layout).env("PRUSIK_DISK_RESERVE_MB", "4000000000").start().await;
    let (on_web, on_whatsapp) = (system.visitor(Via::Web).await, system.visitor(Via::Whatsapp).await);
    let (status, refusal) = answer(upload(&on_web, PNG)).await;
    assert_eq!((status, refusal["code"].as_str()), (507, Some("no_room")));
    assert_eq!(on_web.ask("Hello").await, "Noted.");

    let hosted = system.meta.host_media(Channel::Whatsapp, "image/png", PNG);
    on_whatsapp.deliver(&on_whatsapp.person().media(&hosted, None)).await;
    assert_eq!(on_whatsapp.hear().await.text, "Noted.");
    assert_has(&system.model.requests().last().unwrap().to_string(), "no room for files");
    assert!(system.folder.files(".prusik/media").is_empty());
    assert_has(&system.logs(), "PRUSIK_DISK_RESERVE_MB");
    system.json(&["contacts", "erase", &on_web.conversation().await]).await;
    system.verify().await;
}

#[tokio::test]
async fn neither_a_key_nor_an_address_takes_all_the_room_for_uploads() {
    let system = Setup::shop(Layout::OneProcess).env("PRUSIK_WEB_PROXIES", "1").start().await;
    let mut stalled = Vec::new();
    // The server asks for a body, with 100, only once its upload has room.
    let mut stall = async |visitor: &Visitor<'_>, address: usize| {
        let headers = format!(
            "authorization: Bearer {}\r\nx-forwarded-for: 192.0.2.{address}\r\nexpect: 100-continue\r\n",
            visitor.id
        );
        stalled.push(begin(&system, &head("/api/v1/chat/uploads", &headers, 22_400_000)).await);
        status(stalled.last_mut().unwrap()).await
    };
    let greedy = system.visitor(Via::Web).await;
    for number in 0..16 {
        assert_eq!(stall(&greedy, 1).await, if number < 2 { 100 } else { 429 });
    }
    assert_eq!(
        answer(upload(&system.visitor(Via::Web).await, PNG).header("x-forwarded-for", "192.0.2.1")).await.0,
        202
    );
    for expected in [100, 100, 429] {
        assert_eq!(stall(&system.visitor(Via::Web).await, 1).await, expected);
    }
    for address in 2..=14 {
        assert_eq!(stall(&system.visitor(Via::Web).await, address).await, if address < 14 { 100 } else { 503 });
    }
    assert_eq!(greedy.ask("Hello").await, "Noted.");
}

#[tokio::test]
async fn slow_pdfs_make_nobody_else_wait_however_many_keys_send_them() {
    let system = Setup::shop(Layout::OneProcess).env("PRUSIK_WEB_PROXIES", "1").start().await;
    let mut slow = Vec::new();
    for _ in 0..17 {
        slow.push(system.visitor(Via::Web).await);
    }
    for visitor in &slow {
        assert_eq!(answer(upload(visitor, &files::endless_pdf())).await.0, 202);
    }
    let other = system.visitor(Via::Web).await;
    let invoice = upload(&other, &files::pdf("Invoice 7781")).header("x-forwarded-for", "192.0.2.1");
    assert_eq!(answer(invoice).await.0, 202);
    assert_eq!(other.wait_for(1, "attachments_read").await[0]["readings"][0]["content"]["text"], "Invoice 7781");
    // Had it waited for places, at least eight of these would have ended before it.
    let mut ended = 0;
    for visitor in &slow {
        ended += visitor.events("attachments_read").await.len();
        // So that its parser ends with the test.
        answer(visitor.request(Method::POST, "new")).await;
    }
    assert!(ended < 8, "{ended}");
}
