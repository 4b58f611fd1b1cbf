//! Webhooks that repeat, lack their content, make no sense, or are meant for another account.

use prusik_stand_ins::meta::webhooks::{batch, message_id};
use prusik_stand_ins::meta::{Channel, INSTAGRAM_ACCOUNT_ID};
use serde_json::{Value, json};

use super::{MESSENGERS, NOTHING, conversations, greeted, last_prompt, setup, slow};
use crate::support::{Via, assert_has, items};

#[tokio::test]
async fn a_message_is_acknowledged_before_its_answer_and_counts_once_however_often_it_comes() {
    for via in MESSENGERS {
        let (setup, gate) = slow(setup());
        let system = setup.start().await;
        let visitor = system.visitor(via).await;
        let message = visitor.compose("Think slowly", None);
        let at_once = futures::future::join_all((0..5).map(|_| visitor.post(&message))).await;
        assert_eq!(at_once, [200; 5]);
        system.model.wait_for_requests(1).await;
        visitor.deliver(&batch(&[message.clone(), message.clone()])).await;
        gate.open();
        assert_eq!(visitor.rest().await, ["Noted."]);

        system.restart("orchestrator").await;
        visitor.deliver(&message).await;
        assert_eq!(visitor.rest().await, NOTHING);
        super::staff(&system, &visitor, &["takeover"]).await;
        assert_eq!(
            system.post(&format!("/conversations/{}/close", visitor.conversation().await), json!({})).await.0,
            200
        );
        visitor.deliver(&message).await;
        assert_eq!((conversations(&system).await, system.model.requests().len()), (1, 1));
        system.verify().await;
    }
}

#[tokio::test]
async fn a_first_message_whose_content_is_withheld_opens_a_conversation_and_gives_way_to_the_content() {
    let system = setup().start().await;
    let withheld = |id: &str| {
        let ad = json!({"source_type": "ad", "source_id": "4410", "headline": "Spring harvest"});
        json!({"id": id, "type": "unsupported", "errors": [{"code": 131060}], "referral": ad})
    };
    let content = |id: &str| json!({"id": id, "type": "text", "text": {"body": "say It is in stock"}});

    let visitor = system.visitor(Via::Whatsapp).await;
    visitor.deliver(&visitor.person().message(withheld("wamid.A"))).await;
    assert_eq!(visitor.rest().await, ["Noted."]);
    assert_has(&last_prompt(&system), "has not made its content available");
    assert_has(&last_prompt(&system), "Spring harvest");
    visitor.deliver(&visitor.person().message(content("wamid.A"))).await;
    assert_eq!(visitor.rest().await, ["It is in stock"]);

    let visitor = system.visitor(Via::Whatsapp).await;
    visitor.deliver(&visitor.person().message(content("wamid.B"))).await;
    visitor.deliver(&visitor.person().message(withheld("wamid.B"))).await;
    assert_eq!(visitor.rest().await, ["It is in stock"]);
    system.verify().await;
}

#[tokio::test]
async fn items_that_make_no_sense_are_listed_and_cost_their_neighbours_nothing() {
    let system = setup().start().await;
    let (whatsapp, instagram) = (system.visitor(Via::Whatsapp).await, system.visitor(Via::Instagram).await);
    let entry = |entry: Value| json!({"object": "instagram", "entry": [entry]});
    let on_instagram = vec![
        entry(json!({"id": INSTAGRAM_ACCOUNT_ID, "changes": [{"field": "comments", "value": {"text": "Lovely"}}]})),
        instagram.person().event(json!({"sender": null, "message_edit": {"mid": "m.1", "num_edit": 0}})),
        instagram.person().event(json!({"hologram": {}})),
        entry(json!({"id": INSTAGRAM_ACCOUNT_ID, "messaging": [7]})),
        entry(json!("not an entry")),
    ];
    let on_whatsapp = vec![
        whatsapp.person().change("account_update", "items", json!({})),
        whatsapp.person().message(json!({"type": "hologram"})),
        whatsapp.person().message(json!({"id": null, "type": "text", "text": {"body": "No id"}})),
        whatsapp.person().message(json!({"type": "reaction", "reaction": []})),
        whatsapp.person().change("messages", "statuses", json!({"id": "wamid.X", "status": "melted"})),
    ];
    for (visitor, mut bodies) in [(&instagram, on_instagram), (&whatsapp, on_whatsapp)] {
        bodies.insert(2, visitor.compose("say Served", None));
        visitor.deliver(&batch(&bodies)).await;
        assert_eq!(visitor.rest().await, ["Served"]);
    }
    let skipped = system.json(&["skipped"]).await;
    assert_eq!(items(&skipped).len(), 10, "{skipped:#}");
    system.verify().await;
}

#[tokio::test]
async fn an_event_for_another_account_is_reported_with_both_ids_and_not_answered() {
    let system = setup().start().await;
    for (channel, via) in Channel::ALL.into_iter().zip(MESSENGERS) {
        let (visitor, other) = (system.visitor(via).await, format!("555000{}", channel.name().len()));
        let body = visitor.compose("A private matter", None).to_string().replace(channel.account_id(), &other);
        visitor.deliver(&body.parse().expect("JSON")).await;
        for report in [system.run(&["skipped"]).await.ok(), system.logs()] {
            assert_has(&report, &other);
            assert_has(&report, channel.account_id());
            assert!(!report.contains("A private matter"));
        }
    }
    assert_eq!((conversations(&system).await, system.meta.attempts()), (0, 0));
}

#[tokio::test]
async fn a_quote_reaches_the_agent_and_reactions_edits_and_unsends_start_no_turn() {
    let system = setup().start().await;
    for via in MESSENGERS {
        let visitor = greeted(&system, via).await;
        let (person, ours) = (visitor.person(), system.meta.sent().pop().expect("a reply").id);
        let quoting = person.message(match via {
            Via::Whatsapp => json!({"type": "text", "text": {"body": "My pin is 4471"}, "context": {"id": ours}}),
            _ => json!({"text": "My pin is 4471", "reply_to": {"mid": ours}}),
        });
        visitor.deliver(&quoting).await;
        assert_eq!(visitor.rest().await, ["Noted."]);
        assert_has(&last_prompt(&system), "In reply to: Noted.");

        let (theirs, edited) = (message_id(&quoting), json!({"type": "text", "text": {"body": "Never mind"}}));
        let activities = match via {
            Via::Whatsapp => [
                json!({"type": "reaction", "reaction": {"message_id": ours, "emoji": "🍵"}}),
                json!({"type": "edit", "edit": {"original_message_id": theirs, "message": edited}}),
                json!({"type": "revoke", "revoke": {"original_message_id": theirs}}),
            ]
            .map(|fields| person.message(fields)),
            _ => [
                json!({"reaction": {"mid": ours, "action": "react", "emoji": "🍵"}}),
                json!({"message_edit": {"mid": theirs, "text": "Never mind", "num_edit": 1}}),
                json!({"message": {"mid": theirs, "is_deleted": true}}),
            ]
            .map(|fields| person.event(fields)),
        };
        for activity in &activities {
            visitor.deliver(activity).await;
        }
        assert_eq!((visitor.rest().await.len(), visitor.events("visitor_acted").await.len()), (0, 3));
        visitor.ask("Hello again").await;
        assert!(!last_prompt(&system).contains("4471"));
    }
    system.verify().await;
}
