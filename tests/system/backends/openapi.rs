//! `import openapi`, with a FastAPI app behind oauthlib.

use prusik_stand_ins::backend::Respond;
use serde_json::{Value, json};

use super::servers::{Server, bare, call, edit};
use crate::support::{Via, assert_has, items, text};

#[tokio::test]
async fn a_fastapi_backend_behind_oauth_needs_no_glue() {
    let shop = Server::python("shop.py", &[]).await;
    let setup = bare("").env("PRUSIK_SECRET_API_TERN_TEA_CLIENT_ID", "tern");
    let system = setup.env("PRUSIK_SECRET_API_TERN_TEA_CLIENT_SECRET", "s3cret: +/%").prepare().await;
    let source = format!("{}/openapi.json", shop.url);
    let listed = system.json(&["import", "openapi", &source]).await;
    assert!(system.folder.files("tools").is_empty());
    let names = Vec::from_iter(items(&listed).iter().map(|operation| text(&operation["name"])));
    let report = system.run(&[&["import", "openapi", &source], &names[..]].concat()).await.ok();
    for said in [
        "upload_photo (POST /photos): it is an upload",
        "add_category (POST /categories): it has a recursive schema",
        "`customer_id` names a user",
        "`lines.download_token`, `payment_secret` looks like a credential",
        "7 tools added",
    ] {
        assert_has(&report, said);
    }
    assert!(!system.folder.read("prusik.yml").contains("customer_orders"));
    system.run(&["check"]).await.ok();

    system.start().await;
    let visitor = system.visitor(Via::Web).await;
    let result = async |tool, arguments| call(&visitor, tool, arguments).await["result"].take();
    let order = json!({"id": 7, "status": "open", "lines": [{"sku": "oolong", "quantity": 2}], "meta": {"a": [{"apiKey": "[secret]"}]}});
    assert_eq!(result("get_order", json!({"order_id": 7})).await["data"], order);
    assert_eq!(result("get_order", json!({"order_id": 8})).await["message"], "No such order");
    let found = result("search_products", json!({"tag": ["a b", "c&d"], "limit": null})).await;
    assert_eq!(found["data"]["result"], json!({"tags": ["a b", "c&d"], "limit": null}));
    let refund =
        json!({"order_id": 7, "amount": 12.5, "on": "2031-05-04", "lines": [{"sku": "oolong", "quantity": 1}]});
    assert_eq!(result("refund_order", refund).await["data"]["on"], "2031-05-04");
    assert_eq!(result("cancel_order", json!({"order_id": 7})).await["result"], "ok");
    let form = json!({"topic": "chá & café", "weekly": true});
    assert_eq!(result("subscribe", form.clone()).await["data"]["result"], form);
    let parts = json!({"text": "--a\r\n\"olá\""});
    assert_eq!(result("leave_message", parts.clone()).await["data"]["result"], parts);

    assert_eq!(visitor.events("approval_requested").await.len(), 4);
    let counts =
        ["issued a token", "refunded 12.5 on 7", "cancelled 7"].map(|line| shop.process.log().matches(line).count());
    assert_eq!(counts, [1, 1, 1]);
    system.verify().await;
}

fn file(summary: &str) -> Value {
    let operation =
        |id| json!({"get": {"operationId": id, "summary": summary, "parameters": [{"name": "q", "in": "query"}]}});
    json!({"openapi": "3.1.0", "info": {"title": "Shop"}, "paths": {"/a": operation("plain"), "/b": operation("edited")}})
}

#[tokio::test]
async fn importing_again_shows_the_change_and_keeps_an_edit() {
    let system =
        bare("backend: {base_url: $env.BACKEND_URL}").file("api.json", file("Finds").to_string()).prepare().await;
    let import =
        async |more: &[&str]| system.run(&[&["import", "openapi", "api.json", "plain", "GET /b"], more].concat()).await;
    import(&[]).await.ok();
    edit(&system.folder, "tools/edited.yml", "  path: /b", "  path: /b\n  timeout: 3");
    let edited = system.folder.read("tools/edited.yml");
    assert_has(&import(&[]).await.ok(), "2 unchanged");

    system.folder.write("api.json", file("Searches").to_string());
    let report = import(&[]).await.refused();
    assert_eq!((report.matches("+description: Searches").count(), report.matches("timeout").count()), (2, 0));
    assert_has(&system.folder.read("tools/plain.yml"), "Searches");
    assert_eq!(system.folder.read("tools/edited.yml"), edited);
    import(&["--merge"]).await.ok();
    assert_eq!(system.folder.read("tools/edited.yml"), edited.replace("Finds", "Searches"));
    assert_eq!(import(&["plian"]).await.code, Some(2));

    system.folder.write("api.json", file("Searches").to_string().replace("plain", "renamed"));
    assert_has(&import(&[]).await.refused(), "tools/plain.yml (gone): its source no longer has it");
}

#[tokio::test]
async fn no_ref_leads_to_another_host() {
    let system = bare("").backend(|_| Respond::json(200, json!({}))).prepare().await;
    let mut api = file("Finds");
    api["paths"]["/b"]["get"]["parameters"][0] = json!({"$ref": format!("{}/parameter.json", system.backend.url())});
    system.folder.write("api.json", api.to_string());
    let report = system.run(&["import", "openapi", "api.json", "--all"]).await.ok();
    assert!(report.contains("another host") && report.contains("1 tool added"), "{report}");
    assert!(system.backend.calls().is_empty());
}
