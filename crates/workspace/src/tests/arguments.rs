use serde_json::{Value, json};

use super::*;
use crate::Tool;
use crate::numbers::{is_long, quote_long};

fn tool(parameters: &str) -> Tool {
    let file = format!("description: Acts.\nparameters: {parameters}\nrequest: {{base_url: $env.URL}}");
    let manifest = format!("{HEAD}  tools: [act]");
    Workspace::load(source(&[("prusik.yml", &manifest), ("tools/act.yml", &file)])).unwrap().tools.remove(0)
}

/// The arguments as they are stored, if they are valid.
fn read(tool: &Tool, written: &str) -> Result<String, String> {
    let mut arguments: Value = serde_json::from_str(&quote_long(written)).unwrap();
    tool.settle_arguments(&mut arguments);
    tool.check_arguments(&arguments).map(|()| arguments.to_string())
}

#[test]
fn null_is_absent_unless_the_schema_allows_it() {
    for (schema, kept) in [
        ("{type: string}", false),
        ("{enum: [a, b]}", false),
        ("{const: 1}", false),
        ("{$ref: '#/$defs/text'}", false),
        ("{allOf: [{minLength: 1}, {type: string}]}", false),
        ("{oneOf: [{type: string}, {type: integer}]}", false),
        ("{type: [string, 'null'], enum: [a]}", false),
        ("{type: [string, 'null']}", true),
        ("{anyOf: [{$ref: '#/$defs/text'}, {type: 'null'}]}", true),
        ("{enum: [a, null]}", true),
        ("{}", true),
    ] {
        let row = format!("{{type: object, properties: {{x: {schema}}}}}");
        let tool = tool(&format!(
            "{{properties: {{x: {schema}, list: {{items: {row}}}, maybe: {{anyOf: [{{$ref: '#/$defs/row'}}, {{type: 'null'}}]}}, \
             map: {{additionalProperties: {schema}}}}}, $defs: {{text: {{type: string}}, row: {row}}}}}"
        ));
        let written = r#"{"x":null,"list":[{"x":null}],"maybe":{"x":null},"map":{"x":null}}"#;
        let expected = if kept { written } else { r#"{"list":[{}],"maybe":{},"map":{}}"# };
        assert_eq!(read(&tool, written).as_deref(), Ok(expected), "{schema}");
    }
}

#[test]
fn an_argument_that_only_a_branch_declares_is_declared() {
    let tool = tool(
        "{oneOf: [{properties: {email: {type: string}}, required: [email]}, {$ref: '#/$defs/phone'}], \
         $defs: {phone: {properties: {phone: {type: string}}, required: [phone]}}}",
    );
    for (written, valid) in [
        (r#"{"email": "a"}"#, true),
        (r#"{"phone": "1", "email": null}"#, true),
        (r#"{"phone": "1", "email": "a"}"#, false),
        (r#"{"phone": "1", "admin": true}"#, false),
        ("{}", false),
    ] {
        assert_eq!(read(&tool, written).is_ok(), valid, "{written}");
    }
}

#[test]
fn null_fills_no_required_argument_and_no_list() {
    let tool = tool("{properties: {a: {type: string}, b: {items: {type: string}}}, required: [a]}");
    assert!(read(&tool, r#"{"a": null}"#).unwrap_err().contains("required"));
    assert!(read(&tool, r#"{"a": "", "b": [null]}"#).unwrap_err().contains("b/0"));
    assert!(read(&tool, r#"{"a": "", "admin": null}"#).unwrap_err().contains("admin"));
}

#[test]
fn a_whole_number_loses_its_point_and_no_digit() {
    let tool = tool("{properties: {n: {items: {type: integer}}}}");
    for (written, expected) in [
        ("2.0", "2"),
        ("-3.00", "-3"),
        ("-0.0", "0"),
        ("1e3", "1000"),
        ("9007199254740993.0", "9007199254740993"),
        ("18446744073709551615", "18446744073709551615"),
        ("1234567890123456789012.0", "\"1234567890123456789012\""),
        ("\"1234567890123456789012\"", "\"1234567890123456789012\""),
    ] {
        assert_eq!(read(&tool, &format!(r#"{{"n": [{written}]}}"#)), Ok(format!(r#"{{"n":[{expected}]}}"#)));
    }
    for written in ["2.5", "2.0000000000000000000001", "\"2\"", "1e999"] {
        assert!(read(&tool, &format!(r#"{{"n": [{written}]}}"#)).is_err(), "{written}");
    }
}

#[test]
fn rounding_takes_no_long_number_past_a_bound() {
    let mut tool = tool("{properties: {n: {type: number, minimum: 0, maximum: 200}}}");
    let limits = [("n".into(), crate::Limit { min: Some(0.0), max: Some(200.0) })].into();
    tool.policy.approval = Some(crate::Approval { by: Default::default(), summary: None, expires_in_ms: 1, limits });
    for (written, fits) in [
        ("19.990000000000000000001", true),
        ("200.00000000000000000001", false),
        ("-1e-999", false),
        ("1234567890123456789012", false),
    ] {
        assert_eq!(read(&tool, &format!(r#"{{"n": {written}}}"#)).is_ok(), fits, "{written}");
        assert_eq!(tool.policy.exceeded_limit(&json!({"n": written})).is_none(), fits, "{written}");
    }
}

#[test]
fn only_numbers_that_would_change_are_quoted() {
    for kept in
        ["0", "-0", "0.1", "19.990000000000000000", "0.30000000000000004", "1E+21", "-9223372036854775808", "007"]
    {
        assert!(!is_long(kept), "{kept}");
    }
    for long in ["18446744073709551616", "1000000000000000000000", "-0.10000000000000001", "1e999", "1e-999"] {
        let json = format!(r#"{{"é\"{long}\\": [{long},1], "b": {long}}}"#);
        assert_eq!(quote_long(&json), format!(r#"{{"é\"{long}\\": ["{long}",1], "b": "{long}"}}"#));
    }
    for broken in ["{18446744073709551616: 1}", "\"\\", "\"\\é", "-", "18446744073709551616-"] {
        assert_eq!(quote_long(broken), broken);
    }
}
