//! Retries, recoveries and what a final failure says.

use prusik_stand_ins::gate::Gate;

use super::*;
use crate::endpoint::ANSWER_BYTES_MAX;

/// The reason, and how many requests were made.
async fn failure(api: &str, reply: Reply) -> (String, usize) {
    let (server, model) = serve(api, move |_| reply.clone()).await;
    (model.ask(&hello()).await.unwrap_err().reason, server.requests().len())
}

#[tokio::test]
async fn transient_errors_are_retried_as_often_as_is_set() {
    let retried = [408, 409, 429, 500, 503, 529].map(|status| {
        tokio::spawn(async move {
            let script = move |asked: &Asked| if asked.index < 2 { Reply::status(status) } else { Reply::text("Hi.") };
            let (_server, model) = serve("anthropic", script).await;
            assert_eq!(model.ask(&hello()).await.unwrap().text, "Hi.");
            assert_eq!(failure("openai", Reply::status(status)).await.1, 3);
        })
    });
    for checks in retried {
        checks.await.unwrap();
    }
    assert_eq!(failure("openai", Reply::status(400).header("x-should-retry", "true")).await.1, 3);
    assert_eq!(failure("openai", error(200, json!({"message": "Upstream is down."}))).await.1, 3);
    let (reason, requests) = failure("openai", Reply::raw(502, "<html>").header("retry-after", "0.001")).await;
    assert!(requests == 3 && reason.contains("502 (Bad Gateway)"), "{reason}");
}

#[tokio::test]
async fn lasting_errors_are_asked_once_and_give_a_remedy() {
    let withheld = json!({"choices": [{"finish_reason": "content_filter", "message": {"content": "Half"}}]});
    for (api, reply, expected) in [
        ("openai", Reply::status(401), "PRUSIK_MODEL_KEY"),
        ("openai", Reply::status(404).header("x-request-id", "req_7"), "request req_7"),
        ("openai", Reply::status(500).header("x-should-retry", "false"), "status page"),
        ("openai", error(429, json!({"type": "insufficient_quota"})), "Add credit"),
        ("openai", error(429, json!({"code": "project_spend_limit_exceeded"})), "Add credit"),
        ("anthropic", error(429, json!({"details": {"error_code": "enforced_spend_limit_reached"}})), "Add credit"),
        ("openai", Reply::raw(429, "").header("retry-after", "31"), "rate limit"),
        ("openai", Reply::raw(429, "").header("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"), "rate limit"),
        ("openai", Reply::raw(400, json!([{"error": {"code": 400, "message": "Wrapped."}}])), "Wrapped."),
        ("openai", Reply::raw(400, json!({"object": "error", "message": "Flat.", "code": 400})), "Flat."),
        ("openai", error(400, json!({"code": "context_length_exceeded"})), "larger context"),
        ("openai", Reply::raw(307, "").header("location", "/v1/chat/completions"), "Redirects are not followed"),
        ("openai", Reply::raw(200, "<html>"), "PRUSIK_MODEL_URL"),
        ("anthropic", Reply::raw(200, "[]"), "not in the API's format"),
        ("openai", Reply::text("a".repeat(ANSWER_BYTES_MAX)), "more than"),
        ("openai", Reply::raw(200, withheld), "withheld"),
        ("anthropic", Reply::raw(200, json!({"stop_reason": "refusal", "content": []})), "withheld"),
    ] {
        let (reason, requests) = failure(api, reply).await;
        assert!(requests == 1 && reason.contains(expected), "{requests} requests; {expected} in {reason}");
    }
}

#[tokio::test]
async fn an_echoed_key_is_masked_even_where_the_message_is_cut() {
    let message = format!("Bad key {KEY}. {}{KEY}", "-".repeat(275));
    let (reason, _) = failure("openai", error(401, json!({"message": message}))).await;
    assert!(reason.contains("Bad key [key].") && !reason.contains("sk-test"), "{reason}");
}

#[tokio::test]
async fn a_silent_server_times_out_and_a_stopped_one_is_named() {
    let server = ModelStandIn::start(|_| Reply::text("Late.").after(Gate::new())).await;
    let model = model_at(&server.url(), "openai", &[("PRUSIK_MODEL_TIMEOUT_MS", "20")]);
    assert!(model.ask(&hello()).await.unwrap_err().reason.contains("raise PRUSIK_MODEL_TIMEOUT_MS"));

    // Bound but not listening, so the port is ours and refuses connections.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}/v1", socket.local_addr().unwrap());
    let model = model_at(&format!("{url}?token=hush"), "openai", &[("PRUSIK_MODEL_RETRIES", "0")]);
    let reason = model.ask(&hello()).await.unwrap_err().reason;
    assert!(reason.starts_with(&format!("{url} could not be reached")) && !reason.contains("hush"), "{reason}");
}

#[tokio::test]
async fn refused_images_are_replaced_by_a_line() {
    let llama_cpp = error(500, json!({"code": 500, "message": "image input is not supported - hint: mmproj"}));
    for (api, refusal) in [("openai", Reply::status(400)), ("anthropic", Reply::status(413)), ("openai", llama_cpp)] {
        let (server, model) = serve(api, move |asked| match asked.body.to_string().contains("AQID") {
            true => refusal.clone(),
            false => Reply::text(asked.last_text()),
        })
        .await;
        assert!(model.ask(&prompt(vec![photo("image/png")])).await.unwrap().text.contains("cannot see"));
        assert_eq!(server.requests().len(), 2);
    }
}

#[tokio::test]
async fn an_overflow_halves_the_history_down_to_the_last_message() {
    let mut messages = Vec::new();
    for turn in 0..7 {
        let id = format!("call_{turn}");
        messages.extend([visitor("Old."), called(&[(&id, None)], None), result(&id), said("Done.")]);
    }
    messages.extend([
        visitor("First of a burst."),
        visitor("Second."),
        called(&[("call_8", None)], None),
        result("call_8"),
    ]);
    let prompt = prompt(messages);
    for (api, overflow) in [
        ("openai", json!({"code": 400, "type": "exceed_context_size_error"})),
        ("anthropic", json!({"message": "prompt is too long: 9 tokens > 8 maximum"})),
    ] {
        let (server, model) = serve(api, move |_| error(400, overflow.clone())).await;
        assert!(model.ask(&prompt).await.unwrap_err().reason.contains("larger context"));
        let sent: Vec<String> = server.requests().iter().map(Value::to_string).collect();
        assert_eq!(sent.iter().map(|body| body.matches("Old.").count()).collect::<Vec<_>>(), [7, 3, 1, 0, 0]);
        assert!(sent[4].contains("Second.") && !sent[4].contains("First of a burst."));
        assert!(sent[3].contains("First of a burst.") && server.refusals().is_empty());
    }
}

#[tokio::test]
async fn what_a_server_insists_on_is_remembered_unless_a_setting_says_otherwise() {
    let (server, model) = serve("openai", |Asked { body, .. }| {
        if body.get("max_tokens").is_some() {
            error(400, json!({"param": "max_tokens", "message": "Use 'max_completion_tokens' instead."}))
        } else if body["reasoning_effort"] != "none" {
            error(400, json!({"param": "reasoning_effort", "message": "Not with function tools."}))
        } else if body["messages"].as_array().unwrap().len() > 2 {
            error(500, json!({"message": "Conversation roles must alternate user/assistant"}))
        } else {
            Reply::text("Hi.")
        }
    })
    .await;
    let burst = prompt(vec![visitor("One"), visitor("Two")]);
    for requests in [4, 5] {
        assert_eq!(model.ask(&burst).await.unwrap().text, "Hi.");
        assert_eq!(server.requests().len(), requests);
    }
    for setting in [("PRUSIK_MODEL_REASONING_EFFORT", "high"), ("PRUSIK_MODEL_TOKENS_FIELD", "max_tokens")] {
        assert!(model_at(&server.url(), "openai", &[setting]).ask(&burst).await.unwrap_err().reason.contains("400"));
    }
}
