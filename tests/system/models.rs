//! Both model APIs, and a model that fails or misbehaves.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use prusik_stand_ins::backend::Respond;
use prusik_stand_ins::model::{Asked, Reply};
use serde_json::json;

use crate::support::{Layout, MODEL_KEY, Setup, Via, assert_has, shop, text};

#[tokio::test]
async fn anthropic_takes_a_tool_call_an_approval_and_a_correction() {
    let system = Setup::shop(Layout::OneProcess).env("PRUSIK_MODEL_API", "anthropic").start().await;
    let visitor = system.visitor(Via::Whatsapp).await;

    assert_has(&visitor.ask(shop::FIND).await, shop::TRACKING_URL);
    assert_eq!(visitor.ask("say https://elsewhere.example").await, "Noted.");
    visitor.say(shop::CANCEL).await;
    visitor.tap(&visitor.card().await.1.approve).await;
    assert_eq!(visitor.hear().await.text, "Noted.");

    assert_eq!(system.backend.calls().len(), 2);
    assert!(system.model.headers().iter().all(|headers| headers["x-api-key"] == MODEL_KEY));
    system.verify().await;
}

#[tokio::test]
async fn a_model_that_is_down_gives_the_fallback_and_a_person_can_still_be_reached() {
    let system = Setup::shop(Layout::OneProcess).model(|_| Reply::status(503)).start().await;
    for via in Via::ALL {
        let visitor = system.visitor(via).await;
        assert_eq!(visitor.ask("Do you sell matcha?").await, shop::FALLBACK);
        assert_has(text(&visitor.events("model_failed").await[0]["reason"]), "503");
        assert_has(&visitor.ask("I want to talk to a person").await, "passed this conversation to our team");
    }
    assert_eq!(system.model.requests().len(), 3 * Via::ALL.len());
    assert_has(&system.logs(), "model.down");
    system.verify().await;
}

#[tokio::test]
async fn a_passing_failure_is_retried() {
    let model = |asked: &Asked| if asked.index == 0 { Reply::status(429) } else { shop::puppet(asked) };
    let system = Setup::shop(Layout::OneProcess).model(model).start().await;
    assert_eq!(system.visitor(Via::Web).await.ask("say Good morning.").await, "Good morning.");
    system.verify().await;
}

#[tokio::test]
async fn with_default_settings_everyone_is_answered_after_five_seconds_of_refusals() {
    let first = OnceLock::new();
    let model = move |asked: &Asked| match first.get_or_init(Instant::now).elapsed() < Duration::from_secs(5) {
        true => Reply::raw([429, 529, 503][asked.index % 3], ""),
        false => shop::puppet(asked),
    };
    let system = Setup::shop(Layout::OneProcess).env("PRUSIK_MODEL_RETRIES", "").model(model).start().await;
    let ask = async |via| system.visitor(via).await.ask("say Good morning.").await;
    assert_eq!(futures::future::join_all(Via::ALL.map(ask)).await, Via::ALL.map(|_| "Good morning."));
    system.verify().await;
}

#[tokio::test]
async fn retries_end_with_their_period() {
    let setup = Setup::shop(Layout::OneProcess).env("PRUSIK_MODEL_RETRIES", "").env("PRUSIK_MODEL_RETRY_MS", "200");
    let system = setup.model(|_| Reply::status(429)).start().await;
    assert_has(&system.visitor(Via::Web).await.ask("Hello").await, shop::FALLBACK);
    assert_eq!(system.model.requests().len(), 2);
}

#[tokio::test]
async fn a_bad_call_goes_back_to_the_model_as_an_error() {
    let setup = Setup::shop(Layout::OneProcess);
    let system = setup.backend(|_| Respond::json(200, json!({"status": "x".repeat(40_000)}))).start().await;
    let visitor = system.visitor(Via::Web).await;
    for (call, error) in [
        ("call empty_the_till {}", "unknown_tool"),
        (r#"call find_order {"order": "#, "invalid_arguments"),
        (r#"call find_order {"order": 100, "email": "a@mail.example"}"#, "invalid_arguments"),
        (r#"call find_order {"order": "..", "email": "a@mail.example"}"#, "invalid_arguments"),
        (shop::FIND, "too_large"),
    ] {
        assert_eq!(visitor.ask(call).await, format!("Result: error {error}"));
    }
    assert_eq!(system.backend.calls().len(), 1);
    system.verify().await;
}

#[tokio::test]
async fn a_model_that_never_recovers_is_asked_a_bounded_number_of_times() {
    let model = |asked: &Asked| match asked.text() {
        prompt if prompt.contains("ramble") => Reply::cut_off("The history of tea begins"),
        prompt if prompt.contains("garble") => Reply::raw_call("find_order", "{"),
        prompt if prompt.contains("mumble") => Reply::text("\u{200b} "),
        _ => Reply::call("knowledge_lookup", json!({"query": "oolong"})),
    };
    let system = Setup::shop(Layout::OneProcess).model(model).start().await;
    for (fault, asks) in [("ramble", 4), ("garble", 4), ("mumble", 3), ("circle", 31)] {
        let visitor = system.visitor(Via::Web).await;
        assert_eq!(visitor.ask(fault).await, shop::FALLBACK);
        assert_eq!(visitor.events("model_asked").await.len(), asks, "{fault}");
    }
    system.verify().await;
}
