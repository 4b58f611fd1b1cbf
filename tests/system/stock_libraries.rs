//! Libraries that know nothing of Prusik verify what it signs.

use std::path::{Path, PathBuf};
use std::process::Command;

use prusik_stand_ins::backend::{BackendStandIn, Received, Respond};
use serde_json::{Value, json};

use crate::support::{Layout, Ran, Setup, Via, assert_has, shop, until};
use crate::{events, identity};

const BACKEND_GUIDE: &str = include_str!("../../docs/backend.md");

const VERIFY_CALL: &str = r#"
import json, sys
call = json.load(sys.stdin)
call["body"] = call["body"].encode()
print(json.dumps(verify(**call)))
"#;

const VERIFY_EVENT: &str = r#"
import json, sys
from standardwebhooks.webhooks import Webhook
event = json.load(sys.stdin)
print(json.dumps(Webhook(event["secret"]).verify(event["body"], event["headers"])))
"#;

async fn python(program: &str, input: &Value) -> Ran {
    let default = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.tools/python/bin/python");
    let interpreter = std::env::var_os("PRUSIK_TEST_PYTHON").map_or_else(default, PathBuf::from);
    assert!(interpreter.exists(), "there is no Python at {}: run scripts/test", interpreter.display());
    let mut command = Command::new(interpreter);
    command.env_clear().args(["-c", program]);
    let ran = Ran::of(command, &input.to_string()).await;
    assert!(!ran.err.contains("ModuleNotFoundError"), "a library is missing: run scripts/test\n{}", ran.err);
    ran
}

fn body(call: &Received) -> &str {
    str::from_utf8(&call.body).unwrap()
}

#[tokio::test]
async fn the_guides_snippet_verifies_a_tool_call() {
    let snippet = BACKEND_GUIDE.split_once("```python\n").and_then(|(_, rest)| rest.split_once("```")).unwrap().0;
    let program = format!("{snippet}{VERIFY_CALL}");
    let system = identity::with_private_tool(Setup::shop(Layout::OneProcess)).start().await;
    let visitor = system.visitor(Via::Web).await;
    visitor.sign_in(&identity::valid_token("ines")).await;
    visitor.ask(shop::FIND).await;
    visitor.say(r#"call cancel_order {"order": "T-100", "reason": "Já não preciso"}"#).await;
    visitor.tap(&visitor.card().await.1.approve).await;
    visitor.hear().await;

    let [read, write] = &system.backend.calls()[..] else { panic!("{:?}", system.backend.calls()) };
    let given = |call: &Received| {
        json!({
            "method": call.method, "url": call.url, "body": body(call), "signature": call.header("prusik-signature"),
            "jwks_url": format!("{}/.well-known/jwks.json", system.url("web")), "audience": "tern-tea",
        })
    };
    for call in [read, write] {
        let claims = python(&program, &given(call)).await.json();
        assert_eq!((&claims["sub"], &claims["conversation"]), (&json!("ines"), &json!(visitor.conversation().await)));
        assert_eq!(claims["call_id"].as_str(), call.header("idempotency-key"));
    }
    let mut altered = given(write);
    altered["body"] = body(write).replace("T-100", "T-101").into();
    assert_has(&python(&program, &altered).await.refused(), "for another request");
    system.verify().await;
}

#[tokio::test]
async fn calls_from_before_and_after_a_rotation_both_verify() {
    let snippet = BACKEND_GUIDE.split_once("```python\n").and_then(|(_, rest)| rest.split_once("```")).unwrap().0;
    let system = Setup::shop(Layout::SixProcesses).start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    visitor.ask(shop::FIND).await;
    let running = system.json(&["keys", "rotate", "signing"]).await;
    visitor.ask(shop::FIND).await;
    system.restart("orchestrator").await;
    visitor.ask(shop::FIND).await;

    let (calls, mut ids) = (system.backend.calls(), Vec::new());
    for call in &calls {
        let signature = call.header("prusik-signature").unwrap();
        let given = json!({
            "method": call.method, "url": call.url, "body": body(call), "signature": signature,
            "jwks_url": format!("{}/.well-known/jwks.json", system.url("web")), "audience": "tern-tea",
        });
        python(&format!("{snippet}{VERIFY_CALL}"), &given).await.ok();
        ids.push(json!(jsonwebtoken::decode_header(signature).unwrap().kid));
    }
    assert_eq!(ids.iter().map(|id| *id == running["kid"]).collect::<Vec<_>>(), [false, true, true]);
}

#[tokio::test]
async fn standardwebhooks_verifies_an_event() {
    let receiver = BackendStandIn::start(|_| Respond::raw(204, "")).await;
    let system = events::with_receiver(Setup::shop(Layout::OneProcess), &receiver).start().await;
    system.visitor(Via::Whatsapp).await.ask("I want to talk to a person").await;
    until("the event", async || !receiver.calls().is_empty()).await;

    let event = receiver.calls().remove(0);
    let headers: Value = event.headers.keys().map(|name| (name.as_str(), event.header(name.as_str()))).collect();
    let mut given = json!({"secret": events::SECRET, "body": body(&event), "headers": headers});
    assert_eq!(python(VERIFY_EVENT, &given).await.json()["type"], "handoff.requested");
    given["body"] = body(&event).replace("whatsapp", "instagram").into();
    assert_has(&python(VERIFY_EVENT, &given).await.refused(), "WebhookVerificationError");
    system.verify().await;
}
