use serde_json::json;

use super::*;
use crate::{Approver, Effect};

fn under(manifest_name: &str, tool: &str) -> Result<Workspace, Vec<Diagnostic>> {
    let rest = "  tools: [act]\nauth: {jwks_url: 'https://a.example/keys'}\n\
        backend: {base_url: $env.URL, headers: {Authorization: Bearer $env.KEY, X-Shop: one}}";
    let tool = format!("description: Acts.\n{tool}");
    Workspace::load(source(&[(manifest_name, &format!("{HEAD}{rest}")), ("tools/act.yaml", &tool)]))
}

/// The text starts on line 2.
fn tool(text: &str) -> Result<Workspace, Vec<Diagnostic>> {
    under("prusik.yml", text)
}

fn taking(parameters: &str) -> Result<Workspace, Vec<Diagnostic>> {
    tool(&format!("parameters: {parameters}\naccess: private\nrequest: {{path: /}}"))
}

#[test]
fn a_tool_takes_the_backends_defaults_and_keeps_its_order() {
    let text = "access: private\nwhen_to_use: See https://a.example/how.\nparameters: {properties: {z: {}, a: {}}, required: [z]}\n\
        request:\n  path: orders/{z}\n  query: {a: null, tag: [x$env.TAG]}\n  headers: {authorization: Bearer $auth.token}\n  \
        timeout: 2.5\n  requires: $contact.phone_number\nrespond: {data: {z: $.z, a: $}, message: '{{count}} found.'}";
    let workspace = tool(text).unwrap();
    assert_warnings(&workspace, &[]);
    let act = workspace.tool("act").unwrap();
    assert_eq!(act.parameters.to_string(), r#"{"properties":{"z":{},"a":{}},"required":["z"],"type":"object"}"#);
    assert_eq!(act.http().unwrap().respond.data.iter().map(|(name, _)| name).collect::<Vec<_>>(), ["z", "a"]);
    assert_eq!(act.http().unwrap().request.headers.keys().collect::<Vec<_>>(), ["X-Shop", "authorization"]);
    assert_eq!((&*act.http().unwrap().request.path, act.http().unwrap().request.timeout_ms), ("/orders/{z}", 2_500));
    assert_eq!(act.http().unwrap().request.requires, ["contact.phone_number"]);
    assert!(act.uses_token() && act.policy.effect == Effect::Read && act.policy.approval.is_none());
    assert_eq!(workspace.secret_names().into_iter().collect::<Vec<_>>(), ["TAG", "URL"]);
    assert_eq!(workspace.allowed_urls[0].origin, "tools/act.yaml when_to_use");
}

#[test]
fn a_write_needs_approval_unless_waived() {
    let outcome = |manifest_name, keys: &str| {
        let workspace = under(manifest_name, &format!("{keys}\nrequest: {{method: post}}")).unwrap();
        assert_eq!(workspace.tools[0].policy.effect, Effect::Write);
        let approval = workspace.tools[0].policy.approval.as_ref();
        (approval.map(|approval| (approval.by, approval.expires_in_ms / 60_000)), workspace.warnings.len())
    };
    assert_eq!(outcome("prusik.yml", ""), (Some((Approver::Visitor, 15)), 1));
    assert_eq!(outcome("vatio.yml", ""), (Some((Approver::Visitor, 15)), 1));
    assert_eq!(outcome("vatio.yml", "approval: none"), (None, 1));
    assert_eq!(outcome("vatio.yml", "effect: write"), (Some((Approver::Visitor, 15)), 0));
    assert_eq!(outcome("vatio.yml", "approval: {by: staff}"), (Some((Approver::Staff, 24 * 60)), 1));
    assert_eq!(outcome("prusik.yml", "effect: write\napproval: {expires_in: 1d 2h}").0.unwrap().1, 26 * 60);
    assert_eq!(outcome("prusik.yml", "effect: write\napproval: none"), (None, 0));
    assert_errors(tool("approval: {by: staff}\nrequest: {path: /}"), &[(2, "effect: write")]);
    assert_errors(tool("approval: nope\nrequest: {method: PUT}"), &[(2, "`none`")]);
}

#[test]
fn every_problem_in_a_tool_is_reported_once() {
    let text = "async: {expires_in: soon}\nparameters: {properties: {order: {type: string}}}\napproval:\n  summary: Cancel {oder}\n  \
        limits: {order: {min: 2, max: 1}}\nrequest:\n  method: POST\n  base_url: https://{order}.example\n  path: /a?b=1\n  \
        headers:\n    X-Order: '{order}'\n    Idempotency-Key: a\n  body:\n    deep: [{mail: null}]\n    who: $auth.subject\n    \
        what: $params.order\n  requires: [contact.email]\n  timeout: 31\nrespond:\n  data: {status: status}\n  links: [state]";
    let expected = [
        (2, "must be a duration"),
        (5, "Did you mean `order`?"),
        (6, "`min` is above"),
        (9, "change the host"),
        (10, "under `query`"),
        (12, "header cannot take"),
        (13, "engine sets"),
        (15, "no parameter `mail`"),
        (16, "access: private"),
        (17, "unknown placeholder"),
        (18, "contact.phone_number"),
        (19, "at most 30"),
        (21, "not a JSONPath"),
        (22, "no field `state`"),
    ];
    assert_errors(tool(text), &expected);
}

#[test]
fn a_private_tool_cannot_take_an_identity() {
    for parameters in [
        "{properties: {user_id: {}}}",
        "{properties: {Customer-ID: {}}}",
        "{properties: {a: {items: {anyOf: [{properties: {accountId: {}}}]}}}}",
        "{properties: {a: {$ref: '#/$defs/b'}}, $defs: {b: {properties: {SUBJECT: {}}}}}",
    ] {
        assert_errors(taking(parameters), &[(2, "$auth.subject")]);
    }
    let open = taking("{properties: {filter: {type: object}}}").unwrap();
    assert!(open.tools[0].check_arguments(&json!({"filter": {"colour": "red"}})).is_ok());
    assert!(open.tools[0].check_arguments(&json!({"filter": {"member_id": 7}})).is_err());
    assert_errors(tool("parameters: {properties: {user_id: {}}}\nrequest: {query: {user_id: null}}"), &[]);
}

#[test]
fn parameters_are_a_finite_local_schema() {
    assert_errors(taking("{type: string}"), &[(2, "type: object")]);
    assert_errors(taking("{order: {type: string}}"), &[(2, "under `properties`")]);
    assert_errors(taking("{properties: {a: {type: text}, b: {required: true}}}"), &[(2, "`integer`"), (2, "[a, b]")]);
    assert_errors(taking("{properties: {a: {}}, required: [b]}"), &[(2, "no parameter `b`")]);
    assert_errors(taking("{properties: {a: {pattern: '('}}}"), &[(2, "parameters")]);
    assert_errors(taking("{properties: {a: {$ref: 'other.json'}}}"), &[(2, "cannot be resolved")]);
    assert_errors(taking("{$ref: '#'}"), &[(2, "refers to itself")]);
    let sloppy = tool("parameters: {properties: {a: {maxLenght: 3}}}\nrequest: {path: /}\nrespond: {message: Done.}");
    assert_warnings(&sloppy.unwrap(), &[(2, "`maxLength`"), (2, "never reaches")]);
}

#[test]
fn arguments_must_fit_the_schema_and_add_nothing() {
    let schema = "{properties: {day: {type: string, format: date}, rows: {items: {$ref: '#/$defs/row'}}}, required: [day], \
        $defs: {row: {properties: {n: {type: integer}}}}}";
    let workspace = taking(schema).unwrap();
    let check = |arguments| workspace.tools[0].check_arguments(&arguments);
    assert_eq!(check(json!({"day": "2026-02-01", "rows": [{"n": 1}]})), Ok(()));
    for (arguments, words) in [
        (json!([]), "JSON object"),
        (json!({}), "\"day\" is a required"),
        (json!({"day": "tomorrow".repeat(9_999)}), "day: the value is not a \"date\""),
        (json!({"day": "2026-02-01", "admin": true}), "'admin'"),
        (json!({"day": "2026-02-01", "rows": [{"price": 0}]}), "rows/0: "),
    ] {
        let problem = check(arguments).unwrap_err();
        assert!(problem.contains(words) && problem.len() < 300, "{problem}");
    }
}

#[test]
fn limits_hold_however_the_number_is_written() {
    let text = "parameters: {properties: {sum: {}}, required: [sum]}\napproval: {limits: {sum: {min: 1, max: 200}}}\n\
        request: {method: POST, body: {sum: null}}";
    let workspace = tool(text).unwrap();
    let refused = |sum: &serde_json::Value| workspace.tools[0].policy.exceeded_limit(&json!({"sum": sum})).is_some();
    for sum in json!([1, 200, "200", " 12.5 "]).as_array().unwrap() {
        assert!(!refused(sum), "{sum}");
    }
    for sum in json!([0, 200.01, "201", "1e3", "NaN", "inf", "1,000", "", null, true, [5]]).as_array().unwrap() {
        assert!(refused(sum), "{sum}");
    }
}

#[test]
fn unlisted_tools_are_checked_but_not_offered() {
    let good = "description: A.\nrequest: {base_url: $env.URL}\nrespond: {message: Done.}";
    let workspace = Workspace::load(source(&[("prusik.yml", HEAD), ("tools/a.yml", good)])).unwrap();
    assert!(workspace.tools.is_empty() && workspace.secret_names().is_empty());
    assert_warnings(&workspace, &[(1, "Add `a` to `agent.tools`")]);
    let files = [
        ("prusik.yml", "agent: ["),
        ("tools/a.yaml", good),
        ("tools/a.yml", good),
        ("tools/b.yml", "request: {path: /}"),
        ("tools/handoff.yml", good),
    ];
    let expected =
        [(1, "not valid YAML"), (1, "tools/a.yaml defines"), (1, "`description` is missing"), (1, "built-in")];
    assert_errors(Workspace::load(source(&files)), &expected);
}

#[test]
fn a_public_tool_that_takes_a_persons_id_is_warned_of() {
    let warnings = |name: &str| {
        let parameters = format!("parameters: {{properties: {{a: {{properties: {{{name}: {{}}}}}}}}}}");
        tool(&format!("{parameters}\nrequest: {{query: {{a: null}}}}\nrespond: {{message: Done.}}")).unwrap()
    };
    let names = "customer_id userId Account-ID patient_number client_uuid shopify_customer_id member_ids id_cliente \
        id_del_usuario código_do_paciente";
    names.split_whitespace().for_each(|name| assert_warnings(&warnings(name), &[(2, "access: private")]));
    for name in ["order_id", "subject", "customer_name", "discount_code", "id", "number_of_guests", "user_note"] {
        assert_warnings(&warnings(name), &[]);
    }
}

#[test]
fn quotes_around_a_number_or_a_boolean_are_named_as_the_cause() {
    for quoted in ["\"12\"", "'12'", "“12”"] {
        let result = manifest(&format!("  handoff:\n    after_turns: {quoted}"));
        assert_errors(result, &[(5, "Remove the quotes, and write `12`")]);
    }
    assert_errors(manifest("  handoff: {after_turns: \"twelve\"}"), &[(4, "a whole number")]);
    let text = "idempotent: \"true\"\napproval: {limits: {n: {max: '9.5'}}}\nrequest: {method: PUT, timeout: \"5\"}\n\
        parameters:\n  additionalProperties: 'false'\n  properties:\n    n: {maximum: \"9\"}\n    m: {type: \"1\"}";
    let expected = [(2, "quotes"), (3, "quotes"), (4, "quotes"), (6, "quotes"), (8, "quotes"), (9, "`integer`")];
    assert_errors(tool(text), &expected);
}

#[test]
fn a_number_that_would_be_rounded_and_a_bad_error_path_are_errors() {
    let text =
        "request:\n  query: {a: 1234567890123456789012, b: '1234567890123456789012', c: 0.1}\nrespond: {error: detail}";
    assert_errors(tool(text), &[(3, "Put quotes"), (4, "not a JSONPath")]);
}
