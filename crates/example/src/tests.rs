//! The example's tool files, called by the engine's caller against the example's backend.

use std::sync::{Arc, LazyLock};

use axum::routing::get;
use axum::{Json, Router};
use prusik_conversation::ToolResult;
use prusik_conversation::prompt::{Message, Prompt, ToolSpec};
use prusik_identity::{SignedCall, Signer};
use prusik_tools::{Caller, Invocation};
use prusik_workspace::Workspace;
use serde_json::{Value, json};

use crate::*;

static EXAMPLE: LazyLock<Workspace> = LazyLock::new(|| {
    let parent = tempfile::tempdir().unwrap();
    let dir = parent.path().join("new");
    unpack(&dir).unwrap();
    fs::write(dir.join("identity.pub"), prusik_identity::new_key_pair().unwrap().public_pem).unwrap();
    Workspace::read(&dir).unwrap()
});

fn new_signer() -> Arc<Signer> {
    Arc::new(Signer::from_pkcs8(&Signer::generate_pkcs8().unwrap()).unwrap())
}

async fn serve(router: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });
    url
}

struct Demo {
    signer: Arc<Signer>,
    caller: Caller,
    url: String,
}

impl Demo {
    async fn start() -> Self {
        let signer = new_signer();
        let engine = serve(
            Router::new().route("/.well-known/jwks.json", get(Json(serde_json::json!({"keys": [signer.jwk()]})))),
        )
        .await;
        let signing = signer.clone();
        Self { caller: Caller::new(move || Some(signing.clone())).unwrap(), signer, url: serve(backend(&engine)).await }
    }

    async fn call(&self, name: &str, call_id: &str, arguments: Value) -> ToolResult {
        let tool = EXAMPLE.tool(name).unwrap();
        tool.check_arguments(&arguments).unwrap();
        let call = Invocation {
            slug: &EXAMPLE.slug,
            conversation: "c",
            call_id,
            arguments: &arguments,
            subject: Some(SUBJECT),
            token: None,
            phone: None,
            account: None,
            secrets: &[(BACKEND_SECRET.to_owned(), self.url.clone().into())].into(),
            callback: None,
            now_s: jiff::Timestamp::now().as_second(),
        };
        self.caller.call(tool, &call).await.result
    }
}

#[test]
fn the_workspace_loads_with_no_warning() {
    assert!(EXAMPLE.warnings.is_empty(), "{:?}", EXAMPLE.warnings);
    assert_eq!(Vec::from_iter(EXAMPLE.secret_names()), [BACKEND_SECRET]);
}

#[tokio::test]
async fn the_reads_answer() {
    let demo = Demo::start().await;
    assert_eq!(demo.call("list_classes", "1", json!({})).await.message.unwrap(), "Classes coming up: 3.");
    let wheel = demo.call("list_classes", "2", json!({"craft": "wheel"})).await.data.unwrap();
    assert_eq!(wheel["classes"][0]["free_seats"], 4);
    let piece = demo.call("piece_status", "3", json!({"ticket": "K-204"})).await.to_json();
    assert!(piece.contains("ready to collect") && !piece.contains("Table"), "{piece}");
    let own = demo.call("my_bookings", "4", json!({})).await.to_json();
    assert!(own.contains("OL-1042") && !own.contains("OL-1043"), "{own}");
}

#[tokio::test]
async fn a_write_needs_the_owners_address_and_runs_once_for_each_key() {
    let demo = Demo::start().await;
    let cancel = |email| json!({"reference": "OL-1042", "email": email});
    assert_eq!(demo.call("cancel_booking", "1", cancel("tom@example.com")).await.error_key.unwrap(), "not_found");
    let refund = json!({"reference": "OL-1017", "email": "maya@example.com", "amount": 20});
    for _ in 0..2 {
        assert_eq!(
            demo.call("cancel_booking", "2", cancel("maya@example.com")).await.data.unwrap()["status"],
            "cancelled"
        );
        assert_eq!(demo.call("refund_breakage", "3", refund.clone()).await.data.unwrap()["refunded"], "£20.00");
    }
    assert_eq!(demo.call("cancel_booking", "4", cancel("maya@example.com")).await.error_key.unwrap(), "conflict");
    assert_eq!(demo.call("refund_breakage", "5", refund).await.error_key.unwrap(), "conflict");
}

#[tokio::test]
async fn the_backend_serves_only_the_request_that_the_engine_signed() {
    let demo = Demo::start().await;
    let url = format!("{}/customers/{SUBJECT}/bookings", demo.url);
    let good = SignedCall {
        audience: "ochre-lane",
        method: "GET",
        url: &url,
        body: b"",
        conversation: "c",
        call_id: "1",
        subject: Some(SUBJECT),
    };
    let (now_s, client) = (jiff::Timestamp::now().as_second(), reqwest::Client::new());
    for (signature, status) in [
        (demo.signer.sign(&good, now_s), 200),
        (demo.signer.sign(&SignedCall { subject: Some("customer-23"), ..good }, now_s), 403),
        (demo.signer.sign(&SignedCall { subject: None, ..good }, now_s), 403),
        (demo.signer.sign(&SignedCall { audience: "other", ..good }, now_s), 401),
        (demo.signer.sign(&SignedCall { method: "POST", ..good }, now_s), 401),
        (demo.signer.sign(&SignedCall { url: &demo.url, ..good }, now_s), 401),
        (demo.signer.sign(&SignedCall { body: b"{}", ..good }, now_s), 401),
        (demo.signer.sign(&good, now_s - 100), 401),
        (new_signer().sign(&good, now_s), 401),
        (Ok(String::new()), 401),
    ] {
        let response = client.get(&url).header("Prusik-Signature", signature.unwrap()).send().await.unwrap();
        assert_eq!(response.status(), status);
    }
}

#[tokio::test]
async fn each_suggestion_reaches_its_tool_with_no_model() {
    let spec = |name: &str, description: &str, parameters: &Value| ToolSpec {
        name: name.into(),
        description: description.into(),
        parameters: parameters.clone().into(),
    };
    let mut tools: Vec<_> =
        EXAMPLE.tool_files().map(|tool| spec(&tool.name, &tool.description, &tool.parameters)).collect();
    tools.extend(["knowledge_lookup", "offer_choices", "remember"].map(|name| spec(name, "", &json!({}))));
    let (model, demo) = (prusik_model::Model::from_settings(&|_| None).unwrap(), Demo::start().await);
    let mut called = Vec::new();
    for text in SUGGESTIONS {
        let messages = vec![Message::Visitor { header: String::new(), text: text.to_string(), images: Vec::new() }];
        let answer = model.ask(&Prompt { system: "".into(), tools: tools.clone(), messages }).await.unwrap();
        let call = answer.calls.first().unwrap_or_else(|| panic!("{text}: {}", answer.text));
        if EXAMPLE.tool_files().any(|tool| tool.name == call.name) {
            let result = demo.call(&call.name, &call.name, serde_json::from_str(&call.arguments).unwrap()).await;
            assert_eq!(result.error_key, None, "{text}");
        }
        called.push(call.name.clone());
    }
    assert_eq!(
        called,
        [
            "list_classes",
            "piece_status",
            "knowledge_lookup",
            "cancel_booking",
            "refund_breakage",
            "offer_choices",
            "remember"
        ]
    );
}
