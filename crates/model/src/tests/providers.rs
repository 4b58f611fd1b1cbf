//! What single providers need, and overflows in any words.

use prusik_conversation::prompt::{LeftOut, Usage};
use prusik_stand_ins::model::{DEEPSEEK, MISTRAL, SPANNING_KEY};

use super::*;
use crate::posted_body;

fn two_turns() -> Prompt {
    let earlier = [visitor("Old."), called(&[("call_1", None)], None), result("call_1"), said("Done.")];
    let ids = [("call_7", Some("D681PevKs")), ("call_8", Some("chatcmpl-tool-8"))];
    let now = [visitor("New."), called(&ids, None), result("call_7"), result("call_8"), note("Be brief.")];
    prompt([&earlier[..], &now].concat())
}

/// Asks, and checks that the recorded options give the very request that was answered.
async fn ask_exactly(server: &ModelStandIn, model: &Model, prompt: &Prompt) -> Value {
    let (answer, posted) = model.ask_noting(prompt).await;
    answer.unwrap();
    let answered = server.requests().pop().unwrap();
    assert_eq!(posted_body(prompt, &posted.options, posted.left_out), (answered.clone(), posted.body));
    answered
}

#[tokio::test]
async fn responses_request() {
    let (server, model) = serve("responses", |_| Reply::text("Shipped.")).await;
    let round =
        prompt(vec![photo("image/png"), said("Hm."), called(&[("call_1", Some("w1"))], None), result("call_1")]);
    let expected = json!({
        "model": "m", "store": false, "include": ["reasoning.encrypted_content"], "max_output_tokens": 4096,
        "instructions": "Help the shop's customers.",
        "tools": [{
            "type": "function", "name": "order_status", "description": "Look up an order.",
            "parameters": round.tools[0].parameters, "strict": false,
        }],
        "input": [
            {"type": "message", "role": "user", "content": [
                {"type": "input_text", "text": format!("{HEADER}\nIs this broken?")},
                {"type": "input_image", "image_url": "data:image/png;base64,AQID", "detail": "auto"},
            ]},
            {"type": "message", "role": "assistant", "content": "Hm."},
            {"type": "function_call", "call_id": "w1", "name": "order_status", "arguments": "{\"order\":\"A-17\"}"},
            {"type": "function_call_output", "call_id": "w1", "output": "{\"result\":\"ok\"}"},
        ],
    });
    assert_eq!(ask_exactly(&server, &model, &round).await, expected);
    assert_eq!(server.headers()[0]["authorization"], format!("Bearer {KEY}"));
    assert_eq!(model.provider(), "openai");
}

#[tokio::test]
async fn encrypted_reasoning_goes_back_in_place_until_the_server_disowns_it() {
    let (server, model) = serve("responses", |asked| match asked.index {
        0 => Reply::call("order_status", json!({})).saying("Looking.").thinking("Hm."),
        1 => error(400, json!({"code": "invalid_encrypted_content", "message": "It could not be verified."})),
        _ => Reply::text("Done."),
    })
    .await;
    let answer = model.ask(&hello()).await.unwrap();
    let round = [visitor("Hi"), called(&[("call_1", Some("w1"))], answer.opaque), result("call_1")];
    ask_exactly(&server, &model, &prompt(round.to_vec())).await;
    let types = |index: usize| -> Vec<Value> {
        server.requests()[index]["input"].as_array().unwrap().iter().map(|item| item["type"].clone()).collect()
    };
    assert_eq!(types(1), ["message", "reasoning", "message", "function_call", "function_call_output"]);
    assert_eq!(server.requests()[1]["input"][2]["phase"], "commentary");
    assert_eq!(types(2), ["message", "function_call", "function_call_output"]);
    assert!(server.refusals().is_empty());
}

#[tokio::test]
async fn of_a_response_only_the_final_answer_is_text() {
    let message = |phase, part| json!({"type": "message", "phase": phase, "content": [part]});
    let output = json!([
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
        message("commentary", json!({"type": "output_text", "text": "Let me see."})),
        message("final_answer", json!({"type": "refusal", "refusal": "No."})),
    ]);
    let usage = json!({"input_tokens": 9, "output_tokens": 2, "input_tokens_details": {"cached_tokens": 4}});
    let (_server, model) = serve("responses", move |asked| match asked.index {
        0 => error(400, json!({"param": "include", "message": "Encrypted content is not supported with this model."})),
        1 if asked.body.get("include").is_none() => {
            Reply::raw(200, json!({"error": null, "output": output, "usage": usage}))
        }
        _ => Reply::raw(200, json!({"output": [], "incomplete_details": {"reason": "content_filter"}})),
    })
    .await;
    let answer = model.ask(&hello()).await.unwrap();
    assert_eq!((answer.text.as_str(), answer.usage), ("No.", Usage { input: 9, output: 2, cached: 4 }));
    assert!(model.ask(&hello()).await.unwrap_err().reason.contains("withheld"));
}

#[tokio::test]
async fn deepseek_and_mistral_are_refused_only_until_their_wants_are_learnt() {
    for name in [DEEPSEEK, MISTRAL] {
        let server = ModelStandIn::start(|_| Reply::text("Hi.")).await;
        let model = model_at(&server.url(), "openai", &[("PRUSIK_MODEL", name)]);
        for _ in 0..2 {
            ask_exactly(&server, &model, &two_turns()).await;
            assert_eq!(server.refusals().len(), 1, "{:?}", server.refusals());
        }
    }
}

#[tokio::test]
async fn call_ids_are_shortened_for_a_mistral_model_under_any_name() {
    let (server, model) = serve("openai", |asked| match asked.body.to_string().contains("call_1") {
        true => error(500, json!({"message": "Tool call IDs should be alphanumeric strings with length 9!"})),
        false => Reply::text("Hi."),
    })
    .await;
    let sent = ask_exactly(&server, &model, &two_turns()).await.to_string();
    assert_eq!(["c00000001", "D681PevKs", "c00000008"].map(|id| sent.matches(id).count()), [2, 2, 2]);
    assert_eq!(server.requests().len(), 2);
}

#[tokio::test]
async fn a_key_that_spans_workspaces_names_one() {
    let server = ModelStandIn::start(|_| Reply::text("Hi.")).await;
    let key = ("PRUSIK_MODEL_KEY", SPANNING_KEY);
    let reason = model_at(&server.url(), "anthropic", &[key]).ask(&hello()).await.unwrap_err().reason;
    assert!(reason.contains("PRUSIK_MODEL_WORKSPACE_ID"), "{reason}");
    for name in ["PRUSIK_MODEL_WORKSPACE_ID", "ANTHROPIC_WORKSPACE_ID"] {
        for api in APIS {
            model_at(&server.url(), api, &[key, (name, "wrkspc_01")]).ask(&hello()).await.unwrap();
            assert_eq!(server.headers().pop().unwrap().contains_key("anthropic-workspace-id"), api == "anthropic");
        }
    }
}

#[tokio::test]
async fn an_overflow_is_recovered_from_whatever_its_words() {
    let mut prompt = two_turns();
    prompt.messages[4] = photo("image/png");
    for api in APIS {
        for refusal in [
            error(500, json!({"message": "Context size has been exceeded."})),
            error(400, json!({"message": "输入内容过长"})),
            error(500, json!({"message": "Oops."})),
            error(200, json!({"message": "Provider returned error"})),
            error(429, json!({"message": "Request too large for m on tokens per min."})),
            Reply::raw(200, json!({"error": "No room."})),
            Reply::raw(422, json!({"detail": [{"msg": "No room."}]})),
            Reply::raw(413, "<html>"),
        ] {
            let script = move |asked: &Asked| match asked.text().contains("Old.") {
                true => refusal.clone().header("retry-after-ms", "1"),
                false => Reply::text("Hi."),
            };
            let server = ModelStandIn::start(script).await;
            let model = model_at(&server.url(), api, &[("PRUSIK_MODEL_RETRIES", "0")]);
            assert!(ask_exactly(&server, &model, &prompt).await.to_string().contains("AQID"));
        }
    }
}

#[tokio::test]
async fn a_server_error_is_waited_out_before_history_is_dropped_unless_that_size_has_overflowed() {
    let (server, model) = serve("openai", |asked| match asked.index {
        0 | 2..=4 | 6 => Reply::status(500),
        _ => Reply::text("Hi."),
    })
    .await;
    for (requests, dropped) in [(2, 0), (6, 4), (8, 4), (9, 0)] {
        let (answer, posted) = model.ask_noting(&two_turns()).await;
        assert_eq!((answer.is_ok(), server.requests().len(), posted.left_out.messages), (true, requests, dropped));
    }
    for (status, requests) in [(401, 1), (404, 1), (429, 3), (503, 3), (500, 4)] {
        let (server, model) = serve("openai", move |_| Reply::status(status)).await;
        assert!(model.ask(&two_turns()).await.is_err());
        assert_eq!(server.requests().len(), requests, "{status}");
    }
}

#[tokio::test]
async fn a_message_too_long_to_be_answered_does_not_stop_the_next() {
    let script = |asked: &Asked| if asked.text().contains("Huge.") { Reply::status(400) } else { Reply::text("Hi.") };
    let (server, model) = serve("openai", script).await;
    ask_exactly(&server, &model, &prompt(vec![visitor("Huge."), note("Answer."), visitor("Hello?")])).await;
}

#[test]
fn options_recorded_without_the_later_ones_give_the_request_of_their_day() {
    let options = json!({
        "api": "openai", "model": "m", "max_tokens": 9, "tokens_field": "max_tokens", "effort": null, "alternate": false,
    });
    let mut prompt = hello();
    prompt.tools[0].parameters = json!({"type": "object", "anyOf": [{"required": ["año"]}]}).into();
    let (body, _) = posted_body(&prompt, &options, LeftOut::default());
    assert_eq!(body["tools"][0]["function"]["parameters"], *prompt.tools[0].parameters);
}
