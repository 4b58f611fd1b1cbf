use super::*;
use crate::lines::Language;
use crate::syntax::yaml::{Bounds, parse};
use crate::{AuthKeys, Line, placeholder, slug_for, starter};

#[test]
fn the_starter_loads_cleanly_under_any_folder_name() {
    for (folder, slug) in [("Café Río (2)", "cafe-rio-2"), ("null", "null"), ("店", "my-business"), ("", "my-business")]
    {
        assert_eq!(slug_for(folder), slug);
        let workspace = Workspace::load(starter(slug)).unwrap();
        assert_warnings(&workspace, &[]);
        assert_eq!(workspace.slug, slug);
        assert!(
            workspace.tool(crate::KNOWLEDGE_LOOKUP).is_some()
                && !workspace.knowledge.is_empty()
                && workspace.tool_files().count() == 0
        );
    }
}

#[test]
fn a_minimal_manifest_gets_defaults_and_can_be_shared_between_threads() {
    let workspace = std::sync::Arc::new(manifest("  handoff:\n").unwrap());
    let workspace = std::thread::spawn(move || workspace).join().unwrap();
    assert_eq!((&*workspace.business.name, &*workspace.agent.name), ("shop", "shop"));
    assert_eq!(workspace.agent.handoff.as_ref().unwrap().return_after_ms, 12 * 3_600_000);
    assert_eq!((workspace.version.len(), &workspace.amounts), (12, &None));
    assert_eq!(manifest("  name: Ada\n").unwrap().business.name, "Ada");
}

#[test]
fn every_problem_in_a_file_is_reported_once() {
    let text = "workspace: My Shop\nagent:\n  instructons: Help.\n  tools: [knowledge_lookpu, [x], handoff]\n  \
        handoff: {after_turns: many, return_after: 12}\n  follow_ups: []\n  checks: [amount]\npersonality: Kind.\n\
        business:\n  timezone: Europe/Londn\nwidget:\n  accent_color: #0a7\n  allowed_origins:\n    - shop.example\n    \
        - https://shop.example/chat\nguardrail: {on_failure: deny}\nwhatsapp: {reopen_template: {name: hello}}\n";
    let expected = [
        (1, "`my-shop`"),
        (3, "Did you mean `instructions`?"),
        (4, "cannot be a list"),
        (4, "Did you mean `knowledge_lookup`?"),
        (4, "agent.handoff"),
        (5, "a whole number"),
        (5, "`12h`"),
        (6, "not supported"),
        (7, "`amounts`"),
        (8, "Move it under `agent`"),
        (10, "`Europe/London`"),
        (12, "starts a comment"),
        (14, "not a web address"),
        (15, "Write `https://shop.example`"),
        (16, "`allow` or `block`"),
        (17, "language` is missing"),
    ];
    assert_errors(Workspace::load(source(&[("prusik.yml", text)])), &expected);
}

#[test]
fn vatio_keys_with_no_effect_only_warn() {
    let rest = "  key: main\n  hours: {mon: x}\nwidget: {logo: a, about: b}";
    let expected = [(4, "agent.key"), (5, "business.hours"), (6, "logo"), (6, "about")];
    assert_warnings(&manifest(rest).unwrap(), &expected);
}

#[test]
fn allowed_urls_come_with_their_origins_and_templates_allow_nothing() {
    let rest = "  personality: See https://a.example/tone, or [yours](https://a.example/orders/{id}).\n  links:\n    \
        shop: {url: 'https://a.example/{l}/{t}', values: {l: en, t: [york, 10]}}\n\
        business: {description: 'At https://a.example/en/york and https://a.example/about.'}";
    let workspace = manifest(rest).unwrap();
    let found: Vec<_> = workspace.allowed_urls.iter().map(|allowed| (&*allowed.url, &*allowed.origin)).collect();
    let expected = [
        ("https://a.example/en/york", "agent.links.shop"),
        ("https://a.example/en/10", "agent.links.shop"),
        ("https://a.example/tone", "agent.personality"),
        ("https://a.example/about", "business.description"),
    ];
    assert_eq!(found, expected);
    assert_warnings(&workspace, &[(4, "allows no link")]);
}

#[test]
fn links_are_whole_web_addresses_and_at_most_a_hundred() {
    let grid = |names: &str| {
        let path: String = names.chars().map(|name| format!("/{{{name}}}")).collect();
        let values: String = names.chars().map(|name| format!("{name}: [0,1,2,3,4,5,6,7,8,9],")).collect();
        format!("  links:\n    grid: {{url: 'https://a.example{path}', values: {{{values}}}}}\n")
    };
    assert_eq!(manifest(&grid("ab")).unwrap().allowed_urls.len(), 100);
    assert_errors(manifest(&(grid("ab") + "    more: https://b.example\n")), &[(4, "101 URLs")]);
    assert_errors(manifest(&grid("abcdefghijklmnopqrstuvwxyz")), &[(4, "limit of 100")]);
    let bad = "  links:\n    a: javascript:alert(1)\n    b: https://a.example/{town}\n    c: {when: Never.}\n    d: $env.URL\n";
    assert_errors(manifest(bad), &[(5, "web address"), (6, "no values"), (7, "url` is missing"), (8, "only `{name}`")]);
}

#[test]
fn amounts_come_from_prose_and_listed_knowledge() {
    let text = format!("{HEAD}  checks: [amounts]\n  knowledge: help\n  personality: Fitting is $15.\n# Was $77.\n");
    let files = [("prusik.yml", &*text), ("kb/help/a.md", "Post is $4.50."), ("kb/old/a.md", "Post is $99.")];
    let amounts = Workspace::load(source(&files)).unwrap().amounts.unwrap();
    let known = |sum| amounts.contains(&prusik_checks::known_amounts(sum)[0]);
    assert_eq!(["$15", "$4.50", "$77", "$99"].map(known), [true, true, false, false]);
}

#[test]
fn auth_takes_one_source_of_public_keys() {
    let auth = manifest("auth: {supabase: 'https://p.example/'}").unwrap().auth.unwrap();
    let url = "https://p.example/auth/v1/.well-known/jwks.json".to_owned();
    assert_eq!(auth.keys, AuthKeys::Jwks { url, algorithm: None });
    assert_eq!((auth.issuer.as_deref(), &*auth.audience), (Some("https://p.example/auth/v1"), "authenticated"));

    let with_key = |auth: &str| {
        Workspace::load(source(&[("prusik.yml", &format!("{HEAD}auth: {{{auth}}}")), ("id.pub", EC_PUBLIC_KEY)]))
    };
    let auth = with_key("public_key: ./id.pub, algorithm: ES256").unwrap().auth.unwrap();
    assert_eq!(auth.keys, AuthKeys::Pem { pem: EC_PUBLIC_KEY.into(), algorithm: "ES256".into() });
    assert_eq!(auth.audience, "shop");
    assert_errors(with_key("public_key: id.pub"), &[(4, "public key for RS256")]);
    assert_errors(with_key("public_key: id.pub, algorithm: HS256"), &[(4, "`HS256` is not")]);
    assert_errors(with_key("public_key: ../id.pub"), &[(4, "in the workspace")]);
    assert_errors(with_key("public_key: other.pub"), &[(4, "--new-key")]);
    assert_errors(with_key("public_key: id.pub, jwks_url: 'https://a.example'"), &[(4, "exactly one")]);
}

#[test]
fn every_line_has_the_same_placeholders_in_each_language() {
    for line in Line::ALL {
        assert_eq!(serde_json::to_value(line).unwrap(), line.key());
        let names = |language| placeholder::arguments(line.text(language)).collect::<Vec<_>>();
        assert_eq!(names(Language::Spanish), names(Language::English));
        assert_eq!(names(Language::Portuguese), names(Language::English));
    }
}

#[test]
fn lines_follow_the_language_and_can_be_reworded() {
    let workspace = manifest("  messages: {deny: 👎}\nbusiness: {language: pt-BR}").unwrap();
    assert_eq!((workspace.line(Line::Approve), workspace.line(Line::Deny)), ("Aprovar", "👎"));
    assert_eq!(manifest("business: {language: es_MX}").unwrap().line(Line::Yes), "Sí");
    let french = manifest("business: {language: fr}").unwrap();
    assert_eq!(french.line(Line::Yes), "Yes");
    assert_warnings(&french, &[(4, "in English")]);

    let bad = "  messages:\n    fallback: ' '\n    blocked:\n    card_code: Type {cod}.\n    approve: decline\n    \
        handof: Bye.\n";
    let expected =
        [(5, "empty"), (6, "empty"), (7, "lost `{code}`"), (7, "`{cod}`"), (8, "the same"), (9, "`handoff`")];
    assert_errors(manifest(bad), &expected);
    assert_errors(manifest("  messages: {approve: Yes please go right ahead}"), &[(4, "20 characters")]);
}

#[test]
fn the_editor_schemas_agree_with_the_loader() {
    let accepts =
        |schema, text: &str| jsonschema::is_valid(&schema, &parse("a.yml", text, Bounds::LIMITS).unwrap().0.to_json());
    assert!(accepts(crate::manifest_schema(), &starter("shop").files["prusik.yml"]));
    assert!(!accepts(crate::manifest_schema(), &format!("{HEAD}  nme: Ada")));
    assert!(accepts(crate::tool_schema(), "description: A.\napproval: none\nrequest: {body: {a: null}}"));
    assert!(!accepts(crate::tool_schema(), "request: {path: /}"));
}

#[test]
fn the_country_is_two_letters_and_norway_is_not_false() {
    let country = |code: &str| manifest(&format!("business: {{country: {code}}}"));
    for (code, expected) in [("BR", crate::Country::BR), ("NO", crate::Country::NO), ("no", crate::Country::NO)] {
        assert_eq!(country(code).unwrap().business.country, Some(expected));
    }
    for code in ["UK", "Brazil", "55", "false"] {
        assert_errors(country(code), &[(4, "ISO 3166")]);
    }
}
