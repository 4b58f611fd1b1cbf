//! The manifest from Vatio's safeguards guide, unchanged. Its tools and knowledge are not published, so these are ours.

use prusik_stand_ins::backend::Respond;
use serde_json::json;

use crate::support::{Layout, Setup, Via, assert_has, items, text};

const CHECK_STOCK: &str = "\
description: Stock and price of a product.
when_to_use: The visitor asks whether something is available, or what it costs.
access: public
parameters:
  type: object
  properties: {product: {type: string}}
  required: [product]
request:
  method: GET
  base_url: $env.BACKEND_URL
  path: /stock
  query: {product: null}
respond:
  data: {products: $.products}
  message: {when_empty: Nothing matches., default: \"{{count}} found.\"}
";

const ORDER_STATUS: &str = "\
description: Where an order is.
access: public
effect: read
parameters:
  type: object
  properties: {order: {type: string}, email: {type: string}}
  required: [order, email]
request:
  method: POST
  base_url: $env.BACKEND_URL
  path: /orders/status
  body: {order: null, email: null}
  timeout: 10
respond:
  data: {status: $.status}
";

#[tokio::test]
async fn the_manifest_loads_unchanged_and_holds_a_conversation() {
    let system = Setup::new(Layout::OneProcess)
        .file("vatio.yml", crate::read("kestrel-outdoor/vatio.yml"))
        .file("tools/check_stock.yml", CHECK_STOCK)
        .file("tools/order_status.yml", ORDER_STATUS)
        .file("kb/store/ropes.md", "# Washing a rope\n\nWash it in cold water, and dry it in the shade.\n")
        .backend(|_| Respond::json(200, json!({"status": "packed", "products": [{"name": "Rope", "left": 3}]})))
        .start()
        .await;
    system.run(&["check"]).await.ok();
    system.scratch.write("vatio.yml", system.folder.read("vatio.yml"));
    system.scratch.write("tools/check_stock.yml", CHECK_STOCK);
    system.scratch.write("tools/order_status.yml", ORDER_STATUS.replace("effect: read\n", ""));
    system.scratch.write("kb/store/ropes.md", "Wash it.");
    assert_has(&system.scratch.run(&["check"]).await.ok(), "add `effect: read`");
    let visitor = system.visitor(Via::Web).await;
    let last_prompt = || system.model.requests().pop().expect("a request").to_string();

    assert_eq!(visitor.ask(r#"call check_stock {"product": "rope"}"#).await, "Result: ok");
    assert_has(&last_prompt(), "1 found.");
    // A POST that only reads runs at once if it says so.
    assert_eq!(
        visitor.ask(r#"call order_status {"order": "7", "email": "a@mail.example"}"#).await,
        "Result: ok packed"
    );
    assert_eq!(system.backend.calls()[1].json(), json!({"order": "7", "email": "a@mail.example"}));
    visitor.ask(r#"call knowledge_lookup {"query": "washing rope"}"#).await;
    assert_has(&last_prompt(), "dry it in the shade");

    let state = system.state(&visitor.conversation().await).await;
    let allowed: Vec<&str> = items(&state["allowed_urls"]).iter().map(|allowed| text(&allowed["url"])).collect();
    assert_eq!(allowed.len(), 4, "one plain link and three stores: {allowed:?}");
    for url in allowed {
        assert_eq!(visitor.ask(&format!("say {url}")).await, url);
    }
    assert_has(&visitor.ask(r#"call handoff {"reason": "A refund"}"#).await, "our team");
    system.verify().await;
}
