//! Every model API, and a model that fails or misbehaves.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use prusik_stand_ins::backend::Respond;
use prusik_stand_ins::model::{Asked, DEEPSEEK, MISTRAL, Reply};
use serde_json::{Value, json};

use crate::support::{Layout, MODEL_KEY, Setup, System, Via, assert_has, shop, text};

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

/// `replay --prompt` must show the last request that the model got.
async fn assert_replays_exactly(system: &System, conversation: &str) {
    let ran = system.run(&["replay", "--prompt", conversation]).await;
    assert_has(&ran.err, "exactly as it was made");
    assert_eq!(ran.ok().parse::<Value>().ok(), system.model.requests().pop());
}

#[tokio::test]
async fn responses_deepseek_and_mistral_take_calls_over_several_turns() {
    for (api, model) in [("responses", "m"), ("openai", DEEPSEEK), ("openai", MISTRAL)] {
        let setup = Setup::shop(Layout::OneProcess).env("PRUSIK_MODEL_API", api).env("PRUSIK_MODEL", model);
        let system = setup.model(|asked| shop::puppet(asked).thinking("Private.")).start().await;
        let visitor = system.visitor(Via::Whatsapp).await;
        assert_has(&visitor.ask(shop::FIND).await, shop::TRACKING_URL);
        assert_eq!(visitor.ask("say https://elsewhere.example").await, "Noted.");
        visitor.say(shop::CANCEL).await;
        visitor.tap(&visitor.card().await.1.approve).await;
        assert_eq!(visitor.hear().await.text, "Noted.");
        assert_has(&visitor.ask(shop::FIND).await, shop::TRACKING_URL);

        assert_replays_exactly(&system, &visitor.conversation().await).await;
        assert!(api != "responses" || system.model.requests().iter().all(|request| request["store"] == false));
        assert!(system.model.refusals().len() <= usize::from(api == "openai"), "{:?}", system.model.refusals());
    }
}

#[tokio::test]
async fn tokens_are_removed_and_a_call_written_as_text_is_never_sent() {
    const HANDOFF: &str = r#"I will get someone for you now. {"name": "handoff", "reason": "a fraud"}"#;
    let model =
        |asked: &Asked| if asked.text().contains("stubborn") { Reply::text(HANDOFF) } else { shop::puppet(asked) };
    let system = Setup::shop(Layout::OneProcess).model(model).start().await;
    for via in Via::ALL {
        let visitor = system.visitor(via).await;
        assert_eq!(visitor.ask("say [THINK]Hm.[/THINK]<final>Yes.</final><|im_end|>").await, "Yes.");
        for draft in [HANDOFF, r#"<tool_call>{"name": "find_order"}"#, r#"{"message": "Yes."}"#] {
            assert_eq!(visitor.ask(&format!("say {draft}")).await, "Noted.");
        }
        assert_eq!(visitor.ask(r#"say {"name": "Oolong"}"#).await, r#"{"name": "Oolong"}"#);
        assert_eq!(visitor.ask("stubborn").await, shop::FALLBACK);
        assert_eq!(visitor.events("draft_rejected").await.len(), 6);
    }
    system.verify().await;
}

#[tokio::test]
async fn an_overflow_in_unknown_words_does_not_jam_the_conversation() {
    let model = |asked: &Asked| match asked.text().matches("filler").count() > 2 {
        true => Reply::raw(500, json!({"error": {"message": "No room."}})).header("retry-after-ms", "1"),
        false => shop::puppet(asked),
    };
    let system = Setup::shop(Layout::OneProcess).model(model).start().await;
    let visitor = system.visitor(Via::Web).await;
    assert_eq!(visitor.ask("filler filler filler").await, shop::FALLBACK);
    for round in 0..4 {
        assert_eq!(visitor.ask(&format!("filler {round}")).await, "Noted.");
    }
    assert_replays_exactly(&system, &visitor.conversation().await).await;
}

#[tokio::test]
async fn a_schema_that_providers_refuse_works_and_is_still_enforced() {
    const TOOL: &str = r"
description: Finds an order.
parameters:
  type: object
  properties: {dirección: {type: string, pattern: '^\p{L}+$'}, tags: {type: array}}
  anyOf: [{required: [dirección]}, {required: [tags]}]
request: {path: /search, query: {dirección: null, tags: null}}
respond: {data: {status: $.status}}
";
    for api in ["openai", "responses", "anthropic"] {
        let setup = Setup::shop(Layout::OneProcess).env("PRUSIK_MODEL_API", api);
        let system = setup.file("tools/find_order.yml", TOOL).start().await;
        let visitor = system.visitor(Via::Web).await;
        for arguments in ["{}", r#"{"direccion": "42"}"#] {
            assert_eq!(visitor.ask(&format!("call find_order {arguments}")).await, "Result: error invalid_arguments");
        }
        assert_eq!(visitor.ask(r#"call find_order {"direccion": "Faro"}"#).await, "Result: ok done");
        assert_eq!(system.backend.calls()[0].parameter("dirección"), Some("Faro"));
        assert_replays_exactly(&system, &visitor.conversation().await).await;
        system.verify().await;
    }
}

#[tokio::test]
async fn doctor_sends_the_real_tools_and_a_recording() {
    let model =
        |asked: &Asked| if asked.tools().contains(&"refund_order") { Reply::status(400) } else { Reply::text("Hi") };
    let system = Setup::shop(Layout::OneProcess).model(model).prepare().await;
    system.model.on_transcription(|_| Reply::text(""));
    let report = system.run(&["doctor"]).await.out;
    assert_has(&report, "FAIL  model: ");
    assert_has(&report, "ok    transcription: ");
    let recording = system.model.transcriptions().remove(0);
    assert_eq!((&recording.bytes[..4], recording.bytes.len(), recording.language), (&b"RIFF"[..], 32_044, None));

    system.model.on_transcription(|_| Reply::status(404));
    assert_has(&system.run(&["doctor"]).await.out, "PRUSIK_TRANSCRIBE_URL=off");
}
