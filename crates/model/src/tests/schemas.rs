//! Schemas that providers would refuse as they are written.

use super::*;
use crate::posted_body;

fn with(parameters: Value, messages: Vec<Message>) -> Prompt {
    let mut prompt = prompt(messages);
    prompt.tools[0].parameters = parameters.into();
    prompt
}

fn of(property: Value) -> Value {
    json!({"type": "object", "properties": {"a": property}})
}

fn sent(parameters: Value) -> Value {
    let body = model_at("http://localhost/v1", "anthropic", &[]).request_body(&with(parameters, vec![visitor("Hi")]));
    body["tools"][0]["input_schema"].clone()
}

#[tokio::test]
async fn what_the_providers_refuse_is_sent_in_a_form_that_they_take() {
    let top = |keyword: &str, rule: Value| json!({"type": "object", "properties": {"a": {}, "b": {}}, keyword: rule});
    let either = json!([{"required": ["a"]}, {"required": ["b"]}]);
    let server = ModelStandIn::start(|_| Reply::text("Hi.")).await;
    for schema in [
        top("anyOf", either.clone()),
        top("oneOf", either.clone()),
        top("allOf", either.clone()),
        top("not", json!({"required": ["a", "b"]})),
        json!({"type": "object", "$ref": "#/$defs/e", "$defs": {"e": {"anyOf": either}, "unused": {"type": "array"}}}),
        of(json!({"type": "array"})),
        of(json!({"anyOf": [{"type": ["array", "null"], "prefixItems": [{"type": "array"}]}]})),
        of(json!({"type": "string", "pattern": "^\\p{L}+$"})),
        of(json!({"type": "array", "items": {"pattern": "^(?<year>\\d{4})$"}})),
        of(json!({"type": "object", "patternProperties": {"^\\p{Lu}": {}}, "additionalProperties": false})),
        of(json!({"type": "object", "properties": {"dirección": {}, "ids[]": {}, "x".repeat(65): {}, "": {}}})),
    ] {
        let prompt = with(schema.clone(), vec![visitor("Hi")]);
        let mut refused_as_written = false;
        for api in APIS {
            let (answer, mut posted) = model_at(&server.url(), api, &[]).ask_noting(&prompt).await;
            assert!(answer.is_ok(), "{api}: {schema}: {answer:?}");
            posted.options["portable"] = json!(false);
            let path = ["chat/completions", "responses", "messages"][APIS.iter().position(|a| *a == api).unwrap()];
            let request =
                reqwest::Client::builder().no_proxy().build().unwrap().post(format!("{}/{path}", server.url()));
            let body = crate::posted_body(&prompt, &posted.options, posted.left_out).0;
            let response = request.header("anthropic-version", "2023-06-01").json(&body).send().await.unwrap();
            refused_as_written |= response.status() == 400;
        }
        assert!(refused_as_written, "{schema}");
    }
}

#[test]
fn the_model_is_told_what_was_taken_out_and_the_rest_is_untouched() {
    let either = json!({"type": "object", "properties": {}, "anyOf": [{"required": ["a"]}]});
    assert_eq!(sent(either)["description"], r#"The arguments must fit at least one of: [{"required":["a"]}]"#);
    for pattern in ["^\\p{L}+$", "^(?!0)\\d+$", "[\\w-.]+", "(a)\\1", "[[:alpha:]]"] {
        let told = json!({"description": format!("A name.\nIt must match the regular expression {pattern}")});
        assert_eq!(sent(of(json!({"description": "A name.", "pattern": pattern}))), of(told));
    }
    for property in [
        json!({"pattern": "^(?:[A-Z]\\d-\\d{4}|[\\w-]+\\.\\\\p)$"}),
        json!({"oneOf": [{"type": "string"}, {"const": {"type": "array"}}]}),
        json!({"properties": {"pattern": {"type": "string"}, "anyOf": {}, "$ref": {}}}),
    ] {
        let is_renamed = property["properties"].get("$ref").is_some();
        let sent = sent(of(property.clone()));
        assert_eq!(sent == of(property), !is_renamed, "{sent}");
    }
    assert!(!sent(of(json!({"$ref": "#"}))).to_string().contains("$ref"));
}

#[tokio::test]
async fn a_renamed_property_has_its_real_name_in_the_call_and_its_other_name_in_the_history() {
    let schema = json!({
        "type": "object", "required": ["dirección"],
        "properties": {
            "dirección": {"type": "string"}, "direccion": {"type": "integer"}, "free": {"type": "object"},
            "líneas": {"type": "array", "items": {"$ref": "#/$defs/line"}},
        },
        "$defs": {"line": {"properties": {"住所": {"$ref": "#/properties/dirección"}}}},
    });
    assert_eq!(sent(schema.clone())["required"], json!(["direccion_2"]));
    let written = r#"{"direccion":7,"direccion_2":"Rua 1","free":{"field":1},"lineas":[{"field":"京都"}]}"#;
    let real = json!({"direccion": 7, "dirección": "Rua 1", "free": {"field": 1}, "líneas": [{"住所": "京都"}]});
    for api in APIS {
        let (server, model) = serve(api, move |_| Reply::raw_call("order_status", written)).await;
        let call = model.ask(&with(schema.clone(), vec![visitor("Hi")])).await.unwrap().calls.remove(0);
        assert_eq!(serde_json::from_str::<Value>(&call.arguments).unwrap(), real);

        let past = PastCall { id: "call_1".into(), wire_id: None, name: call.name, arguments: real.clone() };
        let called = Message::Agent { text: String::new(), calls: vec![past], opaque: None };
        model.ask(&with(schema.clone(), vec![visitor("Hi"), called, result("call_1")])).await.unwrap();
        let asked = Asked { body: server.requests().pop().unwrap(), index: 1 };
        let history = asked.text().lines().find_map(|line| line.strip_prefix("order_status ").map(String::from));
        assert_eq!(history.unwrap().parse::<Value>().unwrap(), written.parse::<Value>().unwrap());
    }
    for (written, real) in [
        (r#"{"direccion_2":1234567890123456789012}"#, r#"{"dirección":1234567890123456789012}"#),
        (r#"{"direccion_2":"a","dirección":"b"}"#, r#"{"direccion_2":"a","dirección":"b"}"#),
        (r#"{"direccion_2":"#, r#"{"direccion_2":"#),
    ] {
        let (_server, model) = serve("openai", move |_| Reply::raw_call("order_status", written)).await;
        assert_eq!(model.ask(&with(schema.clone(), vec![visitor("Hi")])).await.unwrap().calls[0].arguments, real);
    }
}

#[tokio::test]
async fn each_request_has_its_own_tools_in_their_own_order() {
    let (_server, model) = serve("openai", |_| Reply::text("Hi.")).await;
    let prompts = [json!({"a": {}, "b": {}}), json!({"b": {}, "a": {}}), json!({"c": {}})]
        .map(|properties| with(json!({"type": "object", "properties": properties}), vec![visitor("Hi")]));
    let mut reworded = prompts[2].clone();
    reworded.tools[0].description += " Or a parcel.";
    for prompt in [&prompts[0], &prompts[0], &prompts[1], &prompts[2], &reworded] {
        let (_, posted) = model.ask_noting(prompt).await;
        assert_eq!(posted.body, posted_body(prompt, &posted.options, posted.left_out).1);
    }
}
