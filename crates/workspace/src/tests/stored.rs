//! A stored version is read with no lint or limit, and keeps its meaning.

use serde_json::json;

use super::*;
use crate::{Effect, Line};

const LISTING: &str = "workspace: shop\nagent: {instructions: Help., tools: act}\nbackend: {base_url: $env.URL}";

/// Files that `load` refuses for this reason, read as a stored version.
#[track_caller]
fn refused(files: &[(&str, &str)], reason: &str) -> Workspace {
    let problems = Workspace::load(source(files)).unwrap_err();
    assert!(problems.iter().any(|problem| problem.to_string().contains(reason)), "{reason} in {problems:?}");
    let workspace = Workspace::stored(source(files)).unwrap();
    assert_eq!(workspace.version, source(files).version());
    workspace
}

#[track_caller]
fn refused_manifest(rest: &str, reason: &str) -> Workspace {
    refused(&[("prusik.yml", &format!("{HEAD}{rest}"))], reason)
}

#[track_caller]
fn refused_tool(text: &str, reason: &str) -> crate::Tool {
    refused(&[("prusik.yml", LISTING), ("tools/act.yml", &format!("description: Acts.\n{text}"))], reason)
        .tools
        .remove(0)
}

#[test]
fn a_manifest_that_the_lints_refuse_keeps_its_values() {
    let handoff = refused_manifest("  handoff: {return_after: 400d}", "365 days").agent.handoff.unwrap();
    assert_eq!(handoff.return_after_ms, 400 * 24 * 3_600_000);
    let long = "é".repeat(501);
    assert_eq!(refused_manifest(&format!("  messages: {{fallback: {long}}}"), "500").line(Line::Fallback), long);
    let digits = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10]";
    let links =
        format!("  links: {{a: {{url: 'https://a.example/{{x}}/{{y}}', values: {{x: {digits}, y: {digits}}}}}}}");
    assert_eq!(refused_manifest(&links, "limit of 100").allowed_urls.len(), 121);
    assert_eq!(
        refused_manifest("  links: {a: 'ftp://a.example'}", "web address").allowed_urls[0].url,
        "ftp://a.example"
    );
    assert_eq!(refused_manifest(&format!("  links: {{{}: 'tel:1'}}", "k".repeat(300)), "256").agent.links.len(), 1);
    let auth = refused_manifest("auth: {jwks_url: 'https://a.example', sign_in_url: a.example/in}", "web address").auth;
    assert_eq!(auth.unwrap().sign_in_url.unwrap(), "a.example/in");
    assert_eq!(refused_manifest("  nme: Ada", "unknown key").agent.instructions, "Help.");
    assert_eq!(refused(&[("prusik.yml", &HEAD.replace("shop", "my shop"))], "not a slug").slug, "my shop");
}

#[test]
fn a_tool_that_the_lints_refuse_keeps_its_meaning() {
    let private = "access: private\nparameters: {properties: {user_id: {type: string}}}\nrequest: {timeout: 45}";
    let deep = format!("request: {{body: {}{}}}", "[".repeat(40), "]".repeat(40));
    let wide: String = (0..2100).map(|n| format!("p{n}: {{type: string}},")).collect();
    let filters = format!("request: {{}}\nrespond: {{data: {{a: '${}'}}}}", "[?@.a]".repeat(9));
    let tools = [
        refused_tool(private, "cannot take `user_id`"),
        refused_tool(&deep, "32 levels"),
        refused_tool(&format!("parameters: {{properties: {{{wide}}}}}\nrequest: {{}}"), "2000 schemas"),
        refused_tool(&filters, "8 filters"),
        refused_tool("request: {method: head}", "not a supported method"),
    ];
    assert!(tools.iter().all(|tool| tool.understood));
    assert_eq!(tools[0].http().unwrap().request.timeout_ms, 45_000);
    assert!(tools[2].check_arguments(&json!({"p2099": "a"})).is_ok());
    assert!(tools[2].check_arguments(&json!({"p2099": 1})).is_err());
    assert_eq!((tools[3].http().unwrap().respond.data.len(), &*tools[4].http().unwrap().request.method), (1, "HEAD"));
}

#[test]
fn a_version_past_the_limits_on_size_keeps_every_file() {
    let (manifest, page) = (format!("{HEAD}  knowledge: help\n#{}", "-".repeat(300_000)), "a".repeat(67 << 20));
    let workspace = refused(&[("prusik.yml", &manifest), ("kb/help/a.md", &page)], "66 MiB");
    assert_eq!(workspace.knowledge[0].text.len(), page.len());
}

#[test]
fn what_has_no_meaning_here_loads_and_is_not_trusted() {
    for (text, reason) in [
        ("request: {}\nquota: {daily: 5}", "unknown key"),
        ("request: {}\naccess: members", "cannot be `members`"),
        ("request: {}\nparameters: {$ref: '#'}", "refers to itself"),
        ("request: {}\nrespond: {data: {a: nowhere}}", "not a JSONPath"),
    ] {
        assert!(!refused_tool(text, reason).understood, "{text}");
    }
    assert_eq!(refused_manifest("auth: {jwks_url: 'https://a.example', algorithm: HS256}", "HS256").auth, None);
}

#[test]
fn a_made_up_version_cannot_exhaust_the_stack_or_the_memory() {
    let stored = |rest: String| Workspace::stored(source(&[("prusik.yml", &format!("{HEAD}{rest}"))]));
    assert!(stored(format!("x: {}", "[".repeat(100_000))).is_err());
    let doubling: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    assert!(stored(format!("a0: &a0 x\n{doubling}")).is_err());
    let list = format!("[{}]", "a,".repeat(5000));
    let link = format!("  links: {{a: {{url: 'tel:{{x}}{{y}}{{z}}', values: {{x: {list}, y: {list}, z: {list}}}}}}}");
    assert_eq!(stored(link).unwrap().allowed_urls, []);
}

#[test]
fn a_vatio_post_is_approved_in_a_new_version_and_not_in_a_stored_one() {
    for text in [
        "description: Acts.\nrequest: {method: POST}",
        "---\n  description: |\n    Acts.\n  request:\n    method: POST\n...\n",
        "description: Acts.\neffect:\napproval:\nrequest: {method: DELETE}\n",
        "# {a comment}\n{\"description\": \"Acts.\", \"request\": {\"method\": \"PUT\"}}",
        "{\n  description: Acts.,\n  request: {method: PUT}\n}",
    ] {
        let files = source(&[("vatio.yml", LISTING), ("tools/act.yml", text)]);
        let (old, new) = (Workspace::stored(files.clone()).unwrap(), Workspace::load(files).unwrap());
        assert_eq!((old.tools[0].policy.effect, &old.tools[0].policy.approval), (Effect::Write, &None));
        assert!(new.tools[0].policy.approval.is_some() && new.version != old.version, "{text}");
        assert_eq!(new.tools[0].description, old.tools[0].description);
        assert_warnings(&new, &[(new.warnings[0].line, "effect: read")]);
        for again in [Workspace::stored(new.source.clone()).unwrap(), Workspace::load(new.source.clone()).unwrap()] {
            assert_eq!(
                (&again.version, &again.tools[0].policy.approval),
                (&new.version, &new.tools[0].policy.approval)
            );
        }
    }
}

#[test]
fn files_whose_meaning_is_unchanged_keep_their_version() {
    let post = "request: {method: POST}";
    for (manifest, keys) in [("prusik.yml", ""), ("vatio.yml", "effect: read"), ("vatio.yml", "approval: none")] {
        let files = source(&[(manifest, LISTING), ("tools/act.yml", &format!("description: Acts.\n{post}\n{keys}"))]);
        assert_eq!(Workspace::load(files.clone()).unwrap().version, files.version());
    }
}
