//! What is sent, and how answers are read.

use prusik_conversation::prompt::{Answer, Usage};

use super::*;
use crate::reasoning;

async fn answer_to(api: &str, body: Value) -> Answer {
    let (_server, model) = serve(api, move |_| Reply::raw(200, &body)).await;
    model.ask(&hello()).await.unwrap()
}

fn completion(message: Value) -> Value {
    json!({"choices": [{"finish_reason": "stop", "message": message}], "usage": null, "id": null})
}

fn round() -> Prompt {
    prompt(vec![photo("image/png"), called(&[("call_1", Some("w1"))], None), result("call_1"), note("Be brief.")])
}

#[tokio::test]
async fn openai_request() {
    let (server, model) = serve("openai", |_| Reply::text("Shipped.")).await;
    let answer = model.ask(&round()).await.unwrap();
    assert_eq!((answer.text.as_str(), answer.opaque), ("Shipped.", None));
    let expected = json!({
        "model": "m", "max_tokens": 4096,
        "tools": [{"type": "function", "function": round().tools[0]}],
        "messages": [
            {"role": "system", "content": "Help the shop's customers."},
            {"role": "user", "content": [
                {"type": "text", "text": format!("{HEADER}\nIs this broken?")},
                {"type": "image_url", "image_url": {"url": "data:image/png;base64,AQID"}},
            ]},
            {"role": "assistant", "content": null, "tool_calls": [
                {"type": "function", "id": "w1", "function": {"name": "order_status", "arguments": "{\"order\":\"A-17\"}"}},
            ]},
            {"role": "tool", "tool_call_id": "w1", "content": "{\"result\":\"ok\"}"},
            {"role": "user", "content": "[engine] Be brief."},
        ],
    });
    assert_eq!(model.request_body(&round()), expected);
    assert_eq!(server.requests(), [expected]);
    assert_eq!(server.headers()[0]["authorization"], format!("Bearer {KEY}"));
}

#[tokio::test]
async fn anthropic_request() {
    let (server, model) = serve("anthropic", |_| Reply::text("Shipped.")).await;
    assert_eq!(model.ask(&round()).await.unwrap().text, "Shipped.");
    let cache = json!({"type": "ephemeral"});
    let expected = json!({
        "model": "m", "max_tokens": 4096,
        "system": [{"type": "text", "text": "Help the shop's customers.", "cache_control": cache}],
        "tools": [{"name": "order_status", "description": "Look up an order.", "input_schema": round().tools[0].parameters}],
        "messages": [
            {"role": "user", "content": [
                {"type": "text", "text": format!("{HEADER}\nIs this broken?")},
                {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AQID"}},
            ]},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "w1", "name": "order_status", "input": {"order": "A-17"}}]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "w1", "content": "{\"result\":\"ok\"}", "is_error": false},
                {"type": "text", "text": "[engine] Be brief.", "cache_control": cache},
            ]},
        ],
    });
    assert_eq!(model.request_body(&round()), expected);
    assert_eq!(server.requests(), [expected]);
    assert_eq!(server.headers()[0]["x-api-key"], KEY);
}

#[tokio::test]
async fn an_awkward_history_is_accepted_by_every_api() {
    let mut invented = called(&[("call_9", None)], None);
    if let Message::Agent { calls, .. } = &mut invented {
        calls[0].name = "functions.order status".into();
    }
    let ids = [("call_1", Some("same")), ("call_2", Some("same")), ("call_3", Some("")), ("call_4", Some("call_9"))];
    let mut messages = vec![said("A reminder."), visitor(""), said(" "), note("Not sent."), called(&ids, None)];
    messages.extend(ids.map(|(id, _)| result(id)));
    messages.extend([invented, result("call_9"), called(&[("call_10", Some("a:b"))], None), result("call_10")]);
    let prompt = Prompt { system: "".into(), tools: Vec::new(), messages };
    for api in APIS {
        let (server, model) = serve(api, |asked| Reply::text(asked.last_result().unwrap().to_string())).await;
        assert_eq!(model.ask(&prompt).await.unwrap().text, r#"{"result":"ok"}"#);
        let sent = server.requests()[0].to_string();
        for id in ["\"same\"", "\"call_2\"", "\"call_3\"", "\"call_4\"", "\"call_9\""] {
            assert_eq!(sent.matches(id).count(), 2, "{id} in {sent}");
        }
        assert_eq!(sent.contains("a:b"), api == "openai");
    }
}

#[tokio::test]
async fn the_stand_in_refuses_a_call_without_its_result() {
    for api in APIS {
        let (server, model) = serve(api, |_| Reply::text("Unreached.")).await;
        let broken = prompt(vec![visitor("Hi"), called(&[("call_1", None)], None), note("Well?")]);
        assert!(model.ask(&broken).await.unwrap_err().reason.contains("400"));
        assert_eq!(server.refusals().len(), 1);
    }
}

#[tokio::test]
async fn calls_and_cut_offs_are_read_alike() {
    for api in APIS {
        let (_server, model) = serve(api, |asked| match asked.index {
            0 => Reply::calls([("a", json!({"n": 1})), ("b", json!({}))]).saying("Looking."),
            _ => Reply::cut_off("It is"),
        })
        .await;
        let answer = model.ask(&hello()).await.unwrap();
        let calls: Vec<_> = answer.calls.iter().map(|call| (call.name.as_str(), call.arguments.as_str())).collect();
        assert_eq!(calls, [("a", r#"{"n":1}"#), ("b", "{}")]);
        assert_eq!((answer.text.as_str(), answer.cut_off, answer.opaque), ("Looking.", false, None));
        assert_eq!(answer.usage, Usage { input: 100, output: 10, cached: 0 });
        assert!(model.ask(&hello()).await.unwrap().cut_off);
    }
}

#[tokio::test]
async fn the_dialects_of_compatible_servers_are_read() {
    let calls = json!([
        {"id": "", "function": {"name": "a", "arguments": {"n": 1}}},
        {"function": {"name": "b", "arguments": ""}},
        {"id": "x", "function": {"name": "c", "arguments": "{\"n\":"}},
    ]);
    let answer = answer_to("openai", completion(json!({"tool_calls": calls, "reasoning": "Hm."}))).await;
    let arguments: Vec<_> = answer.calls.iter().map(|call| call.arguments.as_str()).collect();
    assert_eq!(arguments, [r#"{"n":1}"#, "{}", "{\"n\":"]);
    assert_eq!((answer.text.as_str(), answer.model.as_str(), answer.opaque), ("", "m", None));

    for message in [
        json!({"content": "<think>Hm.</think>\nNo.", "reasoning_content": "Hm.", "tool_calls": []}),
        json!({"content": [{"type": "thinking", "text": "Hm."}, {"type": "text", "text": "No."}], "tool_calls": null}),
        json!({"content": null, "refusal": "No."}),
    ] {
        let answer = answer_to("openai", completion(message)).await;
        assert_eq!((answer.text.as_str(), answer.calls.len(), answer.opaque), ("No.", 0, None));
    }
}

#[tokio::test]
async fn a_long_number_in_a_call_keeps_its_digits() {
    let body = r#"{"content": [{"type": "tool_use", "name": "a", "input": {"n":1234567890123456789012}}]}"#;
    let (_server, model) = serve("anthropic", move |_| Reply::raw(200, body)).await;
    assert_eq!(model.ask(&hello()).await.unwrap().calls[0].arguments, r#"{"n":1234567890123456789012}"#);
}

#[test]
fn thoughts_are_stripped() {
    for text in ["<think>a</think>Yes.", "a</think> Yes.", "Yes.<think>a", "Y<think>a</think>es.<thinking>b</thinking>"]
    {
        assert_eq!(reasoning::strip(text), "Yes.");
    }
    assert_eq!(reasoning::strip("I think 1 < 2."), "I think 1 < 2.");
}

#[tokio::test]
async fn signatures_of_compatible_servers_go_back_unchanged() {
    let extra = json!({"google": {"thought_signature": "c2ln"}});
    let blocks = json!([{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}]);
    let call = json!({"id": "w1", "function": {"name": "order_status", "arguments": "{}"}, "extra_content": extra});
    let answer = answer_to("openai", completion(json!({"tool_calls": [call], "thinking_blocks": blocks}))).await;

    let (server, model) = serve("openai", |_| Reply::text("Done.")).await;
    model
        .ask(&prompt(vec![visitor("Hi"), called(&[("call_1", Some("w1"))], answer.opaque), result("call_1")]))
        .await
        .unwrap();
    let sent = &server.requests()[0]["messages"][2];
    assert_eq!((&sent["tool_calls"][0]["extra_content"], &sent["thinking_blocks"]), (&extra, &blocks));
}

#[tokio::test]
async fn thinking_goes_back_in_place_until_the_server_disowns_it() {
    let content = json!([
        {"type": "thinking", "thinking": "", "signature": "c2ln"},
        {"type": "text", "text": "Looking."},
        {"type": "redacted_thinking", "data": "eA=="},
        {"type": "tool_use", "id": "w1", "name": "order_status", "input": {"order": "A-17"}},
    ]);
    let usage = json!({"input_tokens": 1, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 300});
    let answer = answer_to("anthropic", json!({"content": content, "stop_reason": "tool_use", "usage": usage})).await;
    assert_eq!((answer.text.as_str(), answer.usage), ("Looking.", Usage { input: 321, output: 0, cached: 300 }));

    let (server, model) = serve("anthropic", |asked| match asked.index {
        0 => error(400, json!({"message": "This block is bound to a different conversation."})),
        _ => Reply::text("Done."),
    })
    .await;
    model
        .ask(&prompt(vec![visitor("Hi"), called(&[("call_1", Some("w1"))], answer.opaque), result("call_1")]))
        .await
        .unwrap();
    let requests = server.requests();
    assert_eq!(requests[0]["messages"][1]["content"], content);
    assert_eq!(requests[1]["messages"][1]["content"], json!([content[3]]));
}

#[tokio::test]
async fn an_image_that_cannot_be_sent_is_announced() {
    for (api, mime, images) in [("openai", "image/png", "off"), ("anthropic", "image/heic", "on")] {
        let server = ModelStandIn::start(|asked| Reply::text(asked.last_text())).await;
        let model = model_at(&server.url(), api, &[("PRUSIK_MODEL_IMAGES", images)]);
        assert!(model.ask(&prompt(vec![photo(mime)])).await.unwrap().text.ends_with("which you cannot see.]"));
        assert!(!server.requests()[0].to_string().contains("AQID"));
    }
}

#[tokio::test]
async fn a_long_number_in_a_calls_input_keeps_its_digits() {
    let body =
        r#"{"content": [{"type": "tool_use", "id": "w1", "name": "pay", "input": {"n": 1234567890123456789012}}]}"#;
    let (_server, model) = serve("anthropic", move |_| Reply::raw(200, body)).await;
    assert_eq!(model.ask(&hello()).await.unwrap().calls[0].arguments, r#"{"n": 1234567890123456789012}"#);
}
