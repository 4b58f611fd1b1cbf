//! Getting a reply out: its form, its pace, Meta's refusals, and what Meta later says of it.

use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::meta::{Channel, Fault};
use prusik_stand_ins::model::Reply;
use serde_json::json;

use super::{MESSENGERS, delivery, greeted, handoff, replies, setup, times};
use crate::support::{Via, assert_has, text, until};

#[tokio::test]
async fn markdown_becomes_each_channels_own_marks_and_links_and_code_stay_whole() {
    const DRAFT: &str =
        "# Oolong\n\n**Hot**, *not* ~~boiling~~, `2*3_x`. See [the guide](https://tern-tea.example/a_b_c).";
    let setup = setup().edit("prusik.yml", "tern-tea.example/account", "tern-tea.example/a_b_c");
    let system = setup.model(|_| Reply::text(DRAFT)).start().await;
    for (via, marks) in MESSENGERS.into_iter().zip(["*Hot*, _not_ ~boiling~, `2*3_x`.", "Hot, not ~boiling~, 2*3_x."]) {
        let shown = system.visitor(via).await.ask("How?").await;
        assert_has(&shown, marks);
        assert_has(&shown, "https://tern-tea.example/a_b_c");
        assert!(!["**", "#", "]("].iter().any(|raw| shown.contains(raw)), "{shown}");
    }
}

#[tokio::test]
async fn long_text_and_cards_arrive_whole_and_a_template_that_cannot_says_why() {
    let system = setup().start().await;
    let words: Vec<String> = (0..900).map(|number| format!("chá🍵{number}")).collect();
    for via in MESSENGERS {
        let visitor = system.visitor(via).await;
        visitor.say(&format!("say {}", words.join(" "))).await;
        let parts = visitor.rest().await;
        assert!(parts.len() > 1);
        assert_eq!(parts.join(" "), words.join(" "));

        let reason = words[..300].join(" ");
        visitor.say(&format!("call cancel_order {}", json!({"order": "T-100", "reason": reason}))).await;
        assert_has(&visitor.rest().await.concat(), &reason);
    }
    let visitor = greeted(&system, Via::Whatsapp).await;
    let (attempts, long) = (system.meta.attempts(), "x".repeat(600));
    system.run(&["send", "--to", &visitor.id, "--template", "news", "--param", &long, "--param", &long]).await.ok();
    let (status, reason) = delivery(&system, &visitor).await;
    assert_eq!((status.as_str(), system.meta.attempts()), ("failed", attempts));
    assert_has(&reason, "1024");
    assert!(system.meta.refusals().is_empty());
    system.verify().await;
}

#[tokio::test]
async fn statuses_end_the_same_in_every_order() {
    let system = setup().start().await;
    let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    let read = orders.map(|order| (order.map(|index| ["sent", "delivered", "read"][index]).to_vec(), "read"));
    let failed = [(vec!["failed", "sent"], "failed"), (vec!["sent", "failed"], "failed")];
    for (order, last) in read.into_iter().chain(failed) {
        let visitor = greeted(&system, Via::Whatsapp).await;
        let sent = system.meta.sent().pop().expect("a reply");
        for status in &order {
            visitor.deliver(&if *status == "failed" { sent.failed(131026) } else { sent.status(status) }).await;
        }
        let (status, reason) = delivery(&system, &visitor).await;
        assert_eq!((status.as_str(), reason.contains("131026")), (last, last == "failed"), "{order:?}");
    }
    system.verify().await;
}

#[tokio::test]
async fn a_status_that_beats_the_answer_to_its_send_is_kept() {
    let system = setup().start().await;
    for (index, (via, reference)) in
        [(Via::Whatsapp, true), (Via::Whatsapp, false), (Via::Instagram, false)].into_iter().enumerate()
    {
        let (visitor, gate) = (system.visitor(via).await, Gate::new());
        system.meta.fail_next(Fault::AcceptThenDelay(gate.clone()));
        visitor.say("Hello").await;
        let mut sent = system.meta.wait_for_sent(index + 1).await.remove(index);
        if !reference {
            sent.body = json!({});
        }
        visitor.deliver(&sent.status("read")).await;
        gate.open();
        assert_eq!(delivery(&system, &visitor).await.0, "read", "{via:?}");
    }
    system.verify().await;
}

#[tokio::test]
async fn a_passing_refusal_is_tried_again_and_a_lasting_one_is_explained() {
    let system = setup().start().await;
    let cases = [
        (Via::Whatsapp, Fault::Error(130429), None),
        (Via::Whatsapp, Fault::Error(131056), None),
        (Via::Instagram, Fault::Http(429), None),
        (Via::Instagram, Fault::Suberror(613, 2534040), None),
        (Via::Whatsapp, Fault::Error(131026), Some("131026")),
        (Via::Whatsapp, Fault::Error(987654), Some("987654")),
        (Via::Instagram, Fault::Error(551), Some("551")),
        (Via::Instagram, Fault::Suberror(10, 2534022), Some("2534022")),
    ];
    for (via, fault, lasting) in cases {
        let (visitor, before) = (system.visitor(via).await, system.meta.attempts());
        system.meta.fail_next(fault);
        visitor.say("Hello").await;
        let (status, reason) = delivery(&system, &visitor).await;
        let expected = if lasting.is_some() { ("failed", 1) } else { ("sent", 2) };
        assert_eq!((status.as_str(), system.meta.attempts() - before), expected, "{reason}");
        assert_has(&reason, lasting.unwrap_or_default());
        visitor.rest().await;
        assert_eq!(visitor.ask("say Next").await, "Next");
    }
    system.verify().await;
}

#[tokio::test]
async fn a_send_of_unknown_outcome_is_settled_by_its_status_or_echo_and_holds_back_the_next() {
    let system = setup().env("PRUSIK_RESEND_AFTER_MS", "600000").start().await;
    for via in MESSENGERS {
        let visitor = system.visitor(via).await;
        system.meta.fail_next(Fault::AcceptThenDrop);
        visitor.say("say First").await;
        assert_eq!(visitor.wait_for(1, "send_ended").await[0]["outcome"]["type"], "unknown");
        visitor.say("say Second").await;
        visitor.wait_for(2, "draft_passed").await;
        let sent = system.meta.sent().pop().expect("the first");
        assert_eq!(sent.text, "First");
        visitor.deliver(&if via == Via::Whatsapp { sent.status("sent") } else { sent.echo() }).await;
        assert_eq!(visitor.rest().await, ["First", "Second"]);
        assert_eq!(handoff(&system, &visitor).await, "agent");
    }
    system.verify().await;
}

#[tokio::test]
async fn with_no_word_of_it_a_send_is_repeated_once_and_then_reported() {
    let system = setup().env("PRUSIK_RESEND_AFTER_MS", "100").start().await;
    for via in MESSENGERS {
        for (faults, status) in [(vec![Fault::Drop], "sent"), (vec![Fault::Http(502), Fault::Error(1)], "unknown")] {
            let (visitor, before) = (system.visitor(via).await, system.meta.attempts());
            faults.into_iter().for_each(|fault| system.meta.fail_next(fault));
            visitor.say("Hello").await;
            assert_eq!((delivery(&system, &visitor).await.0.as_str(), system.meta.attempts() - before), (status, 2));
        }
    }
    assert_eq!(system.logs().matches("send.failed").count(), 2);
    system.verify().await;
}

#[tokio::test]
async fn a_dead_token_alerts_and_loses_nothing_while_the_other_channel_carries_on() {
    for (channel, [dead, alive]) in Channel::ALL.into_iter().zip([MESSENGERS, [Via::Instagram, Via::Whatsapp]]) {
        let setup = setup().env("PRUSIK_EVENTS_URL", "{backend}/events");
        let mut system = setup.env("PRUSIK_EVENTS_SECRET", &format!("whsec_{}", "dGVh".repeat(11))).start().await;
        system.meta.revoke_token(channel, &channel.token());
        let visitor = system.visitor(dead).await;
        visitor.say("say First").await;
        let alert = system.backend.wait_for_calls(1).await[0].json();
        assert_eq!((text(&alert["type"]), text(&alert["data"]["channel"])), ("channel.paused", channel.name()));
        assert_has(text(&alert["data"]["reason"]), "190");
        visitor.say("say Second").await;
        visitor.wait_for(2, "draft_passed").await;
        greeted(&system, alive).await;

        let (id, conversation) = (visitor.id.clone(), visitor.conversation().await);
        assert!(system.terminate("orchestrator").await.success());
        system.meta.accept_token(channel, "a-new-token");
        system.folder.env.insert(format!("PRUSIK_{}_TOKEN", channel.name().to_uppercase()), "a-new-token".into());
        system.start().await;
        system.idle(&conversation).await;
        let sent: Vec<_> = system.meta.sent().into_iter().filter(|sent| sent.to == id).map(|sent| sent.text).collect();
        assert_eq!(sent, ["First", "Second"]);
        assert!(!system.logs().contains(&channel.token()));
        system.verify().await;
    }
}

#[tokio::test]
async fn instagrams_refreshed_token_outlives_the_one_in_the_settings() {
    let system = setup().prepare().await;
    system.meta.age_instagram_token();
    system.start().await;
    until("the token to be saved", async || {
        system
            .folder
            .path(&format!(".prusik/instagram-token-{}.json", prusik_stand_ins::meta::INSTAGRAM_ACCOUNT_ID))
            .exists()
    })
    .await;
    system.meta.revoke_token(Channel::Instagram, &Channel::Instagram.token());
    system.restart("instagram").await;
    greeted(&system, Via::Instagram).await;
    system.run(&["doctor"]).await.ok();
    assert!(!system.logs().contains(&system.meta.refreshed_tokens()[0]));
}

#[tokio::test]
async fn sends_keep_to_the_accounts_rate() {
    let system = setup().env("PRUSIK_WHATSAPP_RATE", "5").env("PRUSIK_INSTAGRAM_RATE", "5").start().await;
    for via in MESSENGERS {
        let visitors = futures::future::join_all((0..8).map(|_| system.visitor(via))).await;
        let answers = futures::future::join_all(visitors.iter().map(|visitor| visitor.ask("Hello"))).await;
        assert_eq!(answers, ["Noted."; 8]);
        let (mut first, mut last) = (i64::MAX, 0);
        for visitor in &visitors {
            // The first send is booked as its draft is checked, which is before the verdict is recorded.
            first = first.min(times(&system, visitor, "model_answered").await[0]);
            last = last.max(times(&system, visitor, "claimed").await[0]);
        }
        assert!(last - first >= 7 * 200, "eight sends within {} ms", last - first);
    }
}

#[tokio::test]
async fn one_recipient_who_is_throttled_or_failing_holds_up_no_other() {
    let system = setup().env("PRUSIK_WHATSAPP_RATE", "1000").start().await;
    system.meta.enforce_rates(1000);
    let (flooded, failing) = (greeted(&system, Via::Whatsapp).await, system.visitor(Via::Whatsapp).await);
    system.meta.fail_recipient(&failing.id, Some(Fault::Error(131016)));
    failing.say("Hello").await;
    let path = format!("/conversations/{}/reply", flooded.conversation().await);
    for number in 0..40 {
        assert_eq!(system.post(&path, json!({"text": format!("Line {number}")})).await.0, 200);
    }
    greeted(&system, Via::Whatsapp).await;
    assert!(failing.inbox().await.is_empty());
    system.meta.fail_recipient(&failing.id, None);

    assert_eq!(flooded.rest().await, Vec::from_iter((0..40).map(|number| format!("Line {number}"))));
    let (asked, claimed) = (times(&system, &flooded, "model_asked").await, times(&system, &flooded, "claimed").await);
    assert!(claimed[40] - asked[0] >= 6000, "the one after a burst of 40 waits its turn");
    assert_eq!(replies(&system, &failing).await[0]["delivery"]["status"], "sent");
    assert!(system.meta.refusals().is_empty());
    system.verify().await;
}
