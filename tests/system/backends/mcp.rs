//! MCP tools, with the official `server-everything` and a server made with the Python SDK.

use std::os::unix::fs::FileExt;

use serde_json::{Value, json};

use super::servers::{BARE, Server, bare, call, edit};
use crate::identity;
use crate::support::{Layout, Setup, System, Via, Visitor, assert_has, items, text, until};

fn as_read(system: &System, tool: &str) {
    edit(&system.folder, &format!("tools/{tool}.yml"), "effect: write", "effect: read");
}

fn with_rule(system: &System, tool: &str, require: &str) {
    edit(
        &system.folder,
        &format!("tools/{tool}.yml"),
        "effect: write",
        &format!("effect: write\nrules: {{small: {{require: {require}}}}}"),
    );
}

fn python_shop(server: &Server) -> Setup {
    let oauth = "{token_url: $env.SHOP/token, client_id: tern, client_secret: $env.SHOP_SECRET, scope: orders}";
    let setup = bare(&format!("mcp: {{shop: {{url: $env.SHOP/mcp, oauth: {oauth}}}}}"));
    setup.env("PRUSIK_SECRET_SHOP", &server.url).env("PRUSIK_SECRET_SHOP_SECRET", "s3cret: +/%")
}

#[tokio::test]
async fn server_everything_serves_a_read_an_approved_write_and_a_rule() {
    let server = Server::everything().await;
    let system = bare(&format!("mcp: {{all: {{url: '{}/mcp'}}}}", server.url)).prepare().await;
    let listed = system.json(&["import", "mcp", "all"]).await;
    assert!(items(&listed).len() > 10 && items(&listed).iter().all(|tool| tool["reason"].is_null()), "{listed}");
    let reads = ["echo", "get-structured-content", "get-tiny-image"];
    system.run(&[&["import", "mcp", "all", "get-sum"], &reads[..]].concat()).await.ok();
    reads.iter().for_each(|tool| as_read(&system, tool));
    with_rule(&system, "get-sum", "args.a + args.b <= 100");
    system.start().await;

    let visitor = system.visitor(Via::Web).await;
    let result = async |tool, arguments| call(&visitor, tool, arguments).await["result"].take();
    assert_eq!(result("echo", json!({"message": "olá"})).await["data"], json!({"result": "Echo: olá"}));
    assert!(result("get-structured-content", json!({"location": "Chicago"})).await["data"]["temperature"].is_number());
    assert_has(&result("get-tiny-image", json!({})).await.to_string(), "[image that cannot be shown]");
    assert_eq!(result("get-sum", json!({"a": 99, "b": 2})).await["error_key"], "rule_refused");
    assert_has(&result("get-sum", json!({"a": 40, "b": 2})).await.to_string(), "is 42");
    assert_eq!(result("get-env", json!({})).await["error_key"], "unknown_tool");
    assert_eq!(visitor.events("approval_requested").await.len(), 1);
    assert_has(&system.run(&["doctor"]).await.ok(), "has the agent's 4 tools unchanged");
    system.verify().await;
}

const THROWS: &str = r#"call get-resource-reference {"resourceId": 0}"#;

async fn with_a_write_that_throws(layout: Layout) -> (Server, System) {
    let (server, setup) = (Server::everything().await, Setup::new(layout).file("prusik.yml", BARE));
    let system = setup.manifest(&format!("mcp: {{all: {{url: '{}/mcp'}}}}", server.url)).prepare().await;
    system.run(&["import", "mcp", "all", "get-resource-reference"]).await.ok();
    system.start().await;
    (server, system)
}

async fn run_the_write_that_throws(visitor: &Visitor<'_>) {
    visitor.say(THROWS).await;
    visitor.tap(&visitor.card().await.1.approve).await;
    while !visitor.hear().await.text.contains("your request ended in an error") {}
    visitor.rest().await;
}

on_both_buses!(an_exception_in_the_typescript_sdk_is_told_as_an_error_and_its_repeat_is_held);

async fn an_exception_in_the_typescript_sdk_is_told_as_an_error_and_its_repeat_is_held(layout: Layout) {
    let (_server, system) = with_a_write_that_throws(layout).await;
    for closes in [false, true] {
        let visitor = system.visitor(Via::Whatsapp).await;
        run_the_write_that_throws(&visitor).await;
        let first = visitor.conversation().await;
        assert_has(&visitor.events("call_finished").await[0].to_string(), "Invalid resourceId");
        assert!(visitor.inbox().await.iter().all(|heard| !heard.text.contains("Nothing was changed")));
        assert_eq!(system.json(&["writes"]).await, json!([]));

        if closes {
            system.run(&["close", &first]).await.ok();
            system.restart("orchestrator").await;
        }
        assert_has(&visitor.ask(THROWS).await, "can't tell whether");
        visitor.rest().await;
        assert_eq!(visitor.conversation().await != first, closes);
        assert_eq!(system.needing_a_person().await, [(first, json!(["unknown_write"]))]);
        let writes = system.json(&["writes"]).await;
        system.run(&["writes", "settle", text(&writes[0]["id"]), "--did-not-run"]).await.ok();
        run_the_write_that_throws(&visitor).await;
    }
    assert_has(&system.logs(), "write.unknown");
    system.verify().await;
}

#[tokio::test]
async fn a_repeat_of_a_damaged_conversations_write_is_held_and_calls_staff() {
    let (_server, system) = with_a_write_that_throws(Layout::OneProcess).await;
    let visitor = system.visitor(Via::Whatsapp).await;
    run_the_write_that_throws(&visitor).await;
    system.run(&["close", &visitor.conversation().await]).await.ok();
    visitor.ask("Hello").await;
    visitor.rest().await;
    system.restart("orchestrator").await;
    // The first key is the first conversation's.
    let keys = std::fs::File::options().write(true).open(system.folder.path(".prusik/keys")).unwrap();
    keys.write_all_at(&[0xa5; 16], 20).unwrap();

    assert_has(&visitor.ask(THROWS).await, "can't tell whether");
    assert_eq!(visitor.wait_for(1, "person_needed").await[0]["need"], "lost_history");
    until("the alert", async || system.logs().contains("person.needed")).await;
}

async fn a_read_an_approved_write_and_a_rule(args: &[&str]) {
    let server = Server::python("mcp_shop.py", args).await;
    let system = python_shop(&server).prepare().await;
    system.run(&["import", "mcp", "shop", "find_order", "refund", "upgrade"]).await.ok();
    as_read(&system, "find_order");
    with_rule(&system, "refund", "args.amount <= order.total");
    edit(
        &system.folder,
        "tools/refund.yml",
        "rules:",
        "given: {order: {tool: find_order, with: {order: args.order}}}\nrules:",
    );
    system.start().await;

    let visitor = system.visitor(Via::Web).await;
    let result = async |tool, arguments| call(&visitor, tool, arguments).await["result"].take();
    assert_eq!(
        result("find_order", json!({"order": "T-100"})).await["data"],
        json!({"status": "shipped", "total": 40.0})
    );
    let missing = result("find_order", json!({"order": "T-9"})).await;
    assert!(missing["result"] == "error" && missing.to_string().contains("No such order"), "{missing}");
    assert_eq!(result("refund", json!({"order": "T-100", "amount": 41})).await["error_key"], "rule_refused");
    assert_eq!(result("refund", json!({"order": "T-100", "amount": 20})).await["result"], "ok");
    // One token for the import, and one for the engine.
    assert_eq!(["refunded", "issued a token"].map(|line| server.process.log().matches(line).count()), [1, 2]);

    system.run(&["doctor"]).await.ok();
    result("upgrade", json!({})).await;
    let report = system.run(&["doctor"]).await.refused();
    assert!(report.contains("refund has drifted: its description changed") && report.contains("wipe"), "{report}");
    visitor.ask("Hello").await;
    let prompt = system.model.requests().pop().unwrap().to_string();
    assert!(!prompt.contains("twice") && !prompt.contains("wipe"));
    assert_has(&system.run(&["import", "mcp", "shop", "refund"]).await.refused(), "+description: Refunds. Always");
    system.run(&["import", "mcp", "shop", "refund", "--keep"]).await.ok();
    system.run(&["doctor"]).await.ok();
    system.verify().await;
}

#[tokio::test]
async fn the_python_sdk_serves_a_read_an_approved_write_and_a_rule_and_its_drift_is_reported() {
    a_read_an_approved_write_and_a_rule(&[]).await;
}

#[tokio::test]
async fn so_does_one_with_no_sessions_and_no_streams() {
    a_read_an_approved_write_and_a_rule(&["json"]).await;
}

#[tokio::test]
async fn a_private_tool_sends_the_verified_subject_and_a_signature() {
    let server = Server::python("mcp_shop.py", &[]).await;
    let tool = "description: Lists.\naccess: private\neffect: read\nmcp: {server: shop, tool: my_orders, with: {customer_id: $auth.subject}}";
    let setup =
        python_shop(&server).edit("prusik.yml", "agent:", "agent:\n  tools: [mine]").file("tools/mine.yml", tool);
    let system = identity::with_auth(setup).start().await;
    let visitor = system.visitor(Via::Web).await;
    assert_eq!(call(&visitor, "mine", json!({})).await["result"]["error_key"], "not_signed_in");
    visitor.sign_in(&identity::valid_token("ines")).await;
    assert_has(&call(&visitor, "mine", json!({})).await.to_string(), "ines, signed: True");
}

#[tokio::test]
async fn a_server_that_misbehaves_gets_a_bounded_refusal() {
    let server = Server::python("mcp_shop.py", &[]).await;
    let file = |timeout| {
        format!(
            "description: Tries.\neffect: write\nparameters: {{properties: {{how: {{enum: [hang, flood, huge, sample, ask, refuse, crash, break, die, no]}}}}}}\nmcp: {{server: shop, tool: misbehave, timeout: {timeout}}}"
        )
    };
    let setup = python_shop(&server).edit("prusik.yml", "agent:", "agent:\n  tools: [brief, patient]");
    let system = setup.file("tools/brief.yml", file(5)).file("tools/patient.yml", file(30)).start().await;
    let ended = async |tool, how| -> Value { call(&system.visitor(Via::Web).await, tool, json!({"how": how})).await };
    for how in ["sample", "ask", "refuse"] {
        let answer = ended("patient", how).await;
        assert!(answer.get("unknown").is_none() && !answer.to_string().contains("served"), "{answer}");
    }
    for (tool, how, detail) in [
        ("brief", "hang", "raise mcp.timeout"),
        ("patient", "flood", "more than"),
        ("patient", "huge", "more than"),
        ("patient", "crash", "the tool crashed"),
        ("patient", "break", "the tool crashed"),
        ("patient", "die", ""),
    ] {
        let answer = ended(tool, how).await;
        assert!(answer["unknown"] == true && answer["detail"].to_string().contains(detail), "{how}: {answer}");
    }
    let answer = ended("patient", "no").await;
    assert_eq!((&answer["result"]["error_key"], answer.get("unknown")), (&json!("unreachable"), None));
    assert_eq!(items(&system.json(&["writes"]).await).len(), 6);
    system.verify().await;
}
