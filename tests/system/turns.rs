//! A message becomes a tool call and a checked reply, and replay explains it.

use serde_json::json;

use crate::support::{Layout, Setup, Via, assert_has, items, shop};

on_both_buses!(every_channel_gets_a_tool_call_and_a_reply);

async fn every_channel_gets_a_tool_call_and_a_reply(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    for (earlier, via) in Via::ALL.into_iter().enumerate() {
        let visitor = system.visitor(via).await;
        assert_eq!(visitor.ask(shop::FIND).await, format!("Result: ok shipped {}", shop::TRACKING_URL));
        assert_eq!(visitor.rest().await, [""; 0]);

        let calls = system.backend.calls();
        assert_eq!(calls.len(), earlier + 1);
        assert_eq!(calls[earlier].header("authorization"), Some(format!("Bearer {}", shop::KEY).as_str()));

        let state = system.json(&["replay", &visitor.conversation().await]).await["state"].take();
        assert_eq!((&state["channel"], &state["handoff"]), (&json!(via.name()), &json!("agent")));
        let origin = |url: &str| {
            let allowed = items(&state["allowed_urls"]).iter().find(|allowed| allowed["url"] == url);
            allowed.unwrap_or_else(|| panic!("{url} is not allowed in {state}"))["origin"].to_string()
        };
        assert_has(&origin(shop::TRACKING_URL), "find_order");
        assert_has(&origin("https://tern-tea.example/account"), "agent.links");
    }
    assert!(!json!(system.model.requests()).to_string().contains("Quay Lane"), "an unmapped field reached the model");
    assert_eq!(system.meta.refusals(), [0; 0]);
    system.verify().await;
}

#[tokio::test]
async fn a_link_from_the_knowledge_is_allowed_where_it_was_looked_up() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    let (reader, other) = (system.visitor(Via::Whatsapp).await, system.visitor(Via::Whatsapp).await);
    let link = "https://tern-tea.example/oolong";

    assert_eq!(reader.ask(r#"call knowledge_lookup {"query": "steep oolong"}"#).await, "Result: ok");
    assert_has(&system.model.requests().pop().unwrap().to_string(), "three minutes");
    system.idle(&reader.conversation().await).await;
    system.restart("orchestrator").await;
    assert_eq!(reader.ask(&format!("say {link}")).await, link);
    assert_eq!(other.ask(&format!("say {link}")).await, "Noted.");
    system.verify().await;
}

#[tokio::test]
async fn a_message_carries_its_local_date_and_time() {
    let zone = "Pacific/Kiritimati";
    let system = Setup::shop(Layout::OneProcess).edit("prusik.yml", "Europe/Lisbon", zone).start().await;
    let visitor = system.visitor(Via::Web).await;
    visitor.ask("Are you open tomorrow?").await;

    let at_ms = visitor.transcript().await["items"][0]["at"].as_i64().unwrap();
    let zone = jiff::tz::TimeZone::get(zone).unwrap();
    let (local, prompt) =
        (zone.to_datetime(jiff::Timestamp::from_millisecond(at_ms).unwrap()), system.model.requests()[0].to_string());
    for part in ["%A", "%Y", "%H:%M"] {
        assert_has(&prompt, &local.strftime(part).to_string());
    }
    system.verify().await;
}
