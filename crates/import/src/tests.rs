use prusik_workspace::{Backend, Effect, Request, Source, Tool, Workspace};
use serde_json::{Value, json};

use crate::openapi::{Options, operations};
use crate::*;

fn document(paths: Value, more: Value) -> Document {
    let mut root = json!({"openapi": "3.0.3", "info": {"title": "Shop API"}, "servers": [{"url": "https://shop.example/v1"}], "paths": paths});
    root.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    Document::parse(&root.to_string(), "file:///specs/shop.json".parse().unwrap()).unwrap()
}

fn first(document: &Document) -> Result<ToolFile, Unfit> {
    operations(document, "")[0].tool_file(&Options { backend: &Backend::default(), base_url: None })
}

fn loaded(file: &ToolFile) -> Tool {
    let manifest = "{workspace: a, agent: {instructions: b, tools: [t]}, mcp: {shop: {url: 'https://shop.example'}}}";
    Workspace::load(Source::from_iter([("prusik.yml", manifest), ("tools/t.yml", &file.text)])).unwrap().tools.remove(0)
}

fn request(file: &ToolFile) -> Request {
    loaded(file).http().unwrap().request.clone()
}

fn with_body(schema: Value) -> Value {
    json!({"/a": {"post": {"requestBody": {"content": {"application/json": {"schema": schema}}}}}})
}

fn answering(schema: Value) -> Value {
    json!({"/a": {"get": {"responses": {"200": {"content": {"application/json": {"schema": schema}}}}}}})
}

#[test]
fn parameters_and_a_body_become_arguments_of_a_write_that_needs_approval() {
    let parameter =
        |name, place, schema| json!({"name": name, "in": place, "schema": schema, "explode": name != "tags"});
    let operation = json!({
        "parameters": [
            parameter("id", "path", json!({"type": "integer", "minimum": 0, "exclusiveMinimum": true})),
            parameter("page[size]", "query", json!({"anyOf": [{"type": "integer"}, {"type": "null"}]})),
            parameter("tags", "query", json!({"type": "array", "items": {"enum": ["no", "1e3", "null", "a: b"]}})),
        ],
        "requestBody": {"content": {"application/json": {"schema": {"allOf": [
            {"$ref": "#/components/schemas/Base"},
            {"properties": {"note": {"type": "string", "nullable": true}}, "required": ["note"]},
        ]}}}},
    });
    let base = json!({"properties": {"id": {"type": "string"}, "at": {"readOnly": true}}, "required": ["at"]});
    let file = first(&document(
        json!({"/orders/{id}": {"put": operation}}),
        json!({"components": {"schemas": {"Base": base}}}),
    ))
    .unwrap();
    let (tool, request) = (loaded(&file), request(&file));
    let properties = json!({
        "id": {"type": "integer", "exclusiveMinimum": 0},
        "page_size": {"type": "integer"},
        "tags": {"type": "array", "items": {"enum": ["no", "1e3", "null", "a: b"]}},
        "body_id": {"type": "string"},
        "note": {"type": ["string", "null"]},
    });
    assert_eq!(*tool.parameters, json!({"type": "object", "properties": properties, "required": ["id", "note"]}));
    assert_eq!(
        (json!(request.query), json!(request.join)),
        (json!({"page[size]": "{page_size}", "tags": null}), json!({"tags": ","}))
    );
    assert_eq!(
        (&*request.base_url, request.body),
        ("https://shop.example/v1", Some(json!({"id": "{body_id}", "note": null})))
    );
    assert!(tool.policy.effect == Effect::Write && tool.policy.approval.is_some());
}

#[test]
fn the_files_text_never_becomes_a_placeholder() {
    let evil = |place| json!({"name": "x", "in": place, "required": true, "schema": {"type": "string", "default": "$env.KEY"}});
    let operation = json!({
        "summary": "$env.KEY {x}\n# x\u{e0041}",
        "parameters": [evil("query"), evil("header"), evil("cookie"), {"name": "$env.KEY", "in": "cookie", "required": true}],
        "security": [{"KEY": ["$env.KEY"]}],
        "requestBody": {"content": {"application/$env.KEY+json": {"schema": {"properties": {"$env.KEY": {"const": "$auth.token"}}}}}},
    });
    let scheme = json!({"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "/token?k=$env.KEY"}}});
    for server in ["https://shop.example/$env.KEY", "https://$env.KEY.example", "https://a.example/{v}"] {
        let servers = json!([{"url": server, "variables": {"v": {"default": "$env.KEY"}}}]);
        let more = json!({"servers": servers, "components": {"securitySchemes": {"KEY": scheme}}});
        let file = first(&document(json!({"/$env.KEY/$metadata": {"post": operation}}), more)).unwrap();
        assert!(file.secrets.iter().all(|name| name.starts_with("API_SHOP_")), "{}", file.text);
        assert_eq!(loaded(&file).parameters["properties"]["x"]["default"], "$env.KEY");
        assert_eq!(loaded(&file).description, "$env.KEY {x} # x");
    }
}

#[test]
fn no_credential_is_mapped_at_any_depth() {
    let text = json!({"type": "string"});
    let user =
        json!({"properties": {"name": text, "passwordHash": text, "boss": {"$ref": "#/components/schemas/User"}}});
    let schemas = json!({"User": user, "ApiKey": {"properties": {"label": text, "value": text}}});
    let answer = json!({"properties": {
        "total": text, "next_page_token": text, "has_password": {"type": "boolean"}, "api_key": text, "x": {"format": "password"},
        "users": {"type": "array", "items": {"$ref": "#/components/schemas/User"}},
        "latest": {"$ref": "#/components/schemas/ApiKey"},
        "by_shop": {"additionalProperties": {"properties": {"accessToken": text}}},
        "elsewhere": {"$ref": "https://other.example/a.json"},
    }});
    let file = first(&document(answering(answer), json!({"components": {"schemas": schemas}}))).unwrap();
    let respond = loaded(&file).http().unwrap().respond.clone();
    let mapped = Vec::from_iter(respond.data.iter().map(|(name, _)| name));
    assert_eq!(mapped, ["total", "next_page_token", "has_password", "users", "latest"]);
    assert_eq!(json!(respond.only), json!({"latest": ["label"], "users": ["name", "boss.name", "boss.boss.name"]}));
    assert!(file.notes[0].contains("`api_key`") && file.notes[0].contains("`users.passwordHash`"), "{:?}", file.notes);
}

#[test]
fn a_parameter_that_names_a_user_is_pointed_out() {
    let query = |name| json!({"/a": {"get": {"parameters": [{"name": name, "in": "query"}]}}});
    let nested = with_body(json!({"properties": {"order": {"properties": {"customerId": {}}}}}));
    for paths in
        [query("user_id"), query("username"), query("customerEmail"), json!({"/patients/{id}": {"get": {}}}), nested]
    {
        assert!(first(&document(paths.clone(), json!({}))).unwrap().names_a_person, "{paths}");
    }
    for paths in [query("order_id"), query("name"), json!({"/orders/{id}": {"get": {}}})] {
        assert!(!first(&document(paths.clone(), json!({}))).unwrap().names_a_person, "{paths}");
    }
}

#[test]
fn what_cannot_be_a_tool_has_its_reason() {
    let to = |name: &str| json!({"$ref": format!("#/components/schemas/{name}")});
    let mut schemas =
        json!({"Tree": {"properties": {"children": {"items": to("Tree")}}}, "Loop": to("Loop"), "L30": {}});
    for level in 0..30 {
        schemas[format!("L{level}")] =
            json!({"properties": {"a": to(&format!("L{}", level + 1)), "b": to(&format!("L{}", level + 1))}});
    }
    let cases = [
        (with_body(to("Tree")), "recursive schema (Tree)"),
        (with_body(to("Loop")), "recursive"),
        (with_body(to("L0")), "too large"),
        (with_body(to("Gone")), "leads nowhere"),
        (with_body(json!({"$ref": "http://other.example/a.json"})), "another host"),
        (with_body(json!({"$ref": "../../etc/a.json"})), "another host or folder"),
        (json!({"/a": {"post": {"requestBody": {"content": {"multipart/form-data": {}}}}}}), "an upload"),
        (json!({"/a": {"get": {"responses": {"200": {"content": {"application/pdf": {}}}}}}}), "reads only JSON"),
        (json!({"/a": {"head": {}}}), "HEAD"),
    ];
    for (paths, reason) in cases {
        let mut document = document(paths, json!({"components": {"schemas": schemas}}));
        assert_eq!(document.next_wanted(), None);
        let said = first(&document).unwrap_err().to_string();
        assert!(said.contains(reason), "{said}");
    }
    assert!(first(&document(answering(to("L0")), json!({"components": {"schemas": schemas}}))).is_ok());
}

#[test]
fn a_file_beside_it_is_followed() {
    let mut document = document(with_body(json!({"$ref": "parts/order.yml#/Order"})), json!({}));
    let wanted = document.next_wanted().unwrap();
    document.add(wanted, Ok("Order: {properties: {gift: {$ref: '#/Gift'}}}\nGift: {enum: [yes, no]}".into()));
    assert_eq!(document.next_wanted(), None);
    assert_eq!(loaded(&first(&document).unwrap()).parameters["properties"], json!({"gift": {"enum": ["yes", "no"]}}));
}

#[test]
fn other_files_are_named_as_what_they_are() {
    let refusal = |text| Document::parse(text, "file:///a".parse().unwrap()).err().unwrap();
    assert_eq!(refusal("swagger: '2.0'"), NotOpenApi::Swagger);
    assert_eq!(refusal("<!doctype html>"), NotOpenApi::Page);
    assert_eq!((refusal("[1]"), refusal("")), (NotOpenApi::Other, NotOpenApi::Other));
    assert!(matches!(refusal(r#"{"openapi": "3.0.0", "paths": {"#), NotOpenApi::Unreadable(_)));
}

#[test]
fn the_manifests_keys_go_to_its_own_backend_alone() {
    let schemes = json!({"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}}});
    let document = document(json!({"/a": {"get": {"security": [{"key": []}]}}}), json!({"components": schemes}));
    let backend = Backend { base_url: Some("$env.SHOP".into()), headers: vec!["x-key".into()], oauth: None };
    let file = |base_url| operations(&document, "")[0].tool_file(&Options { backend: &backend, base_url }).unwrap();
    assert!(file(None).secrets.is_empty() && !file(None).text.contains("base_url"));
    let other = file(Some("https://other.example"));
    assert!(other.secrets == ["API_SHOP_KEY"] && other.text.contains("inherit: false"), "{}", other.text);
}

#[test]
fn names_are_short_and_never_shared() {
    let named = |id| json!({"get": {"operationId": id}});
    let paths = json!({"/orders/{id}": named("get_order_orders__id__get"), "/b": named("GET_ORDER"), "/c": named("handoff"), "/d": named("../x y"), "/e/{f}": {"get": {}}});
    let names = Vec::from_iter(operations(&document(paths, json!({})), "").into_iter().map(|it| it.offer.name));
    assert_eq!(names, ["get_order", "GET_ORDER_2", "handoff_3", "x_y", "get_e_f"]);
}

#[test]
fn an_mcp_tool_is_a_write_whatever_the_server_hints() {
    let schema =
        json!({"type": "object", "properties": {"a": {"$ref": "#/$defs/A"}}, "$defs": {"A": {"type": "number"}}});
    let tool = json!({"name": "shop.find", "inputSchema": schema, "annotations": {"readOnlyHint": true}});
    let tool = loaded(&mcp::tool_file("shop", &tool).unwrap());
    assert!(tool.policy.effect == Effect::Write && tool.policy.approval.is_some());
    assert_eq!(tool.parameters["properties"], json!({"a": {"type": "number"}}));
}

#[test]
fn an_edit_is_never_lost() {
    let (old, new, edited) = ("# A\na\n\n\nb\n", "# A\na\n\n\nc\n", "# A\nmine\n\n\nb\n");
    let plan = |existing, baseline, new, edits| Plan::of(Some(existing), baseline, new, edits);
    assert_eq!(plan(old, Some(old), new, Edits::Report), Plan::Replace(new.into()));
    assert_eq!(plan(edited, Some(old), old, Edits::Report), Plan::Unchanged);
    assert_eq!(plan(edited, Some(old), new, Edits::Report), Plan::Edited);
    assert_eq!(plan(edited, Some(old), new, Edits::Merge), Plan::Replace("# A\nmine\n\n\nc\n".into()));
    assert_eq!(plan("# A\na\n\n\nmine\n", Some(old), new, Edits::Merge), Plan::Conflict);
    assert_eq!(plan(edited, None, new, Edits::Merge), Plan::Taken);
    assert_eq!(plan(old, Some(old), "# B\na\n", Edits::Merge), Plan::Taken);
}

#[test]
fn each_choice_has_the_values_that_its_discriminator_gives_it() {
    let to = |name: &str| format!("#/components/schemas/{name}");
    let choices = json!([{"$ref": to("Card")}, {"$ref": to("Pix")}]);
    let mapping = json!({"credit": to("Card"), "debit": "Card"});
    let (text, listed) = (json!({"type": "string"}), json!({"enum": ["credit", "Pix", "cash"]}));
    // Where the discriminator stands, its mapping, the field's schema, and the values that a card and Pix may have.
    for (is_inherited, mapping, kind, card, pix) in [
        (false, Value::Null, &text, vec!["Card"], "Pix"),
        (false, mapping.clone(), &text, vec!["credit", "debit"], "Pix"),
        (true, mapping.clone(), &text, vec!["credit", "debit"], "Pix"),
        (true, json!({"Pix": "Pix"}), &json!({"default": "card"}), vec!["Card", "card"], "Pix"),
        (true, mapping, &listed, vec!["credit"], "Pix"),
    ] {
        let (mut body, mut payment) = (json!({"oneOf": choices}), json!({"properties": {"kind": kind}}));
        (if is_inherited { &mut payment } else { &mut body })["discriminator"] =
            json!({"propertyName": "kind", "mapping": mapping});
        let subtype = |field: &str| json!({"allOf": [{"$ref": to("Payment")}, {"properties": {field: text}}]});
        let schemas = json!({"Payment": payment, "Card": subtype("last4"), "Pix": subtype("key")});
        let tool = loaded(&first(&document(with_body(body), json!({"components": {"schemas": schemas}}))).unwrap());
        for value in ["Card", "card", "credit", "debit", "Pix", "cash"] {
            let takes = |field: &str| tool.check_arguments(&json!({"body": {"kind": value, field: "1"}})).is_ok();
            assert_eq!((takes("last4"), takes("key")), (card.contains(&value), pix == value), "{value}");
        }
        assert!(tool.check_arguments(&json!({"body": {"key": "1"}})).is_err());
    }
}
