//! Which server and key the settings lead to. Nothing is asked of a server that the test did not start.

use super::*;

const OPENAI: (&str, &str) = ("OPENAI_API_KEY", "sk-ambient");
const ANTHROPIC: (&str, &str) = ("ANTHROPIC_API_KEY", "sk-ant-ambient");

#[test]
fn a_key_alone_is_enough_and_nothing_means_built_in() {
    for (pairs, expected) in [
        (&[("OPENAI_API_KEY", " "), ("PRUSIK_MODEL_URL", "")][..], "the built-in responder"),
        (&[OPENAI], "gpt-5.4-mini at https://api.openai.com/v1 (responses API)"),
        (&[OPENAI, ("PRUSIK_MODEL_API", "openai")], "gpt-5.4-mini at https://api.openai.com/v1 (openai API)"),
        (&[("PRUSIK_MODEL_URL", "https://eu.api.openai.com/v1")], "gpt-5.4-mini at https://eu.api.openai.com/v1 (resp"),
        (&[("PRUSIK_MODEL_URL", "http://localhost/v1")], "default at http://localhost/v1 (openai API)"),
        (&[ANTHROPIC], "claude-sonnet-4-6 at https://api.anthropic.com/v1 (anthropic API)"),
        (&[OPENAI, ANTHROPIC, ("PRUSIK_MODEL", "claude-x")], "claude-x at https://api.anthropic.com/v1"),
        (&[OPENAI, ("PRUSIK_MODEL_KEY", "sk-ant-own")], "claude-sonnet-4-6 at"),
        (&[ANTHROPIC, ("PRUSIK_MODEL_URL", "https://api.anthropic.com/v1/")], "claude-sonnet-4-6 at"),
    ] {
        let described = Model::from_settings(&settings(pairs)).unwrap().describe();
        assert!(described.starts_with(expected), "{described}");
    }
    let body =
        Model::from_settings(&settings(&[OPENAI, ("PRUSIK_MODEL_API", "openai")])).unwrap().request_body(&hello());
    assert_eq!((body.get("max_tokens"), &body["max_completion_tokens"]), (None, &json!(4096)));
}

#[test]
fn a_bad_setting_is_named_and_a_secret_is_not_repeated() {
    for pair in [
        ("PRUSIK_MODEL_API", "hush"),
        ("PRUSIK_MODEL_URL", "localhost:11434"),
        ("PRUSIK_MODEL_URL", "http://me:hush@localhost/v1"),
        ("PRUSIK_MODEL_KEY", "hush\nhush"),
        ("PRUSIK_MODEL_WORKSPACE_ID", "my hush"),
        ("PRUSIK_MODEL_TIMEOUT_MS", "0"),
        ("PRUSIK_MODEL_MAX_TOKENS", "many"),
        ("PRUSIK_MODEL_IMAGES", "maybe"),
    ] {
        let error = Model::from_settings(&settings(&[OPENAI, pair])).err().unwrap();
        assert!(error.starts_with(pair.0) && !error.contains("hush"), "{error}");
    }
    let error = |pairs| Model::from_settings(&settings(pairs)).err().unwrap();
    assert!(error(&[("PRUSIK_MODEL", "m")]).contains("PRUSIK_MODEL_URL"));
    assert!(error(&[OPENAI, ("PRUSIK_MODEL_API", "anthropic")]).contains("ANTHROPIC_API_KEY"));
}

#[tokio::test]
async fn a_key_goes_only_to_its_own_server() {
    let (other, _) = serve("openai", |_| Reply::text("safe")).await;
    let (agent, _) = serve("openai", |_| Reply::text("safe")).await;
    let (other_url, agent_url) = (other.url(), agent.url());
    for api in APIS {
        let pairs = [OPENAI, ANTHROPIC, ("PRUSIK_MODEL_URL", &other_url), ("PRUSIK_MODEL_API", api)];
        Model::from_settings(&settings(&pairs)).unwrap().ask(&hello()).await.unwrap();
    }
    for url in [other_url.as_str(), ""] {
        let model = [OPENAI, ("PRUSIK_MODEL_URL", &agent_url), ("PRUSIK_MODEL_KEY", KEY)];
        let pairs = [&model[..], &[("PRUSIK_GUARDRAIL_API", "prompt"), ("PRUSIK_GUARDRAIL_URL", url)]].concat();
        Guardrail::from_settings(&settings(&pairs)).unwrap().unwrap().judge("Hi", None, None).await;
    }
    assert_eq!(other.headers().len(), 4);
    assert!(other.headers().iter().all(|sent| !sent.contains_key("authorization") && !sent.contains_key("x-api-key")));
    assert_eq!(agent.headers()[0]["authorization"], format!("Bearer {KEY}"));
}

#[test]
fn the_guardrail_and_transcription_default_to_the_models_server() {
    let guardrail = |pairs| Guardrail::from_settings(&settings(pairs)).map(|found| found.map(|found| found.describe()));
    assert_eq!(guardrail(&[OPENAI]), Ok(None));
    assert!(guardrail(&[("PRUSIK_GUARDRAIL_MODEL", "g")]).unwrap_err().contains("PRUSIK_GUARDRAIL_API"));
    assert!(guardrail(&[("PRUSIK_GUARDRAIL_API", "llama-guard")]).unwrap_err().contains("PRUSIK_GUARDRAIL_URL"));
    assert!(guardrail(&[ANTHROPIC, ("PRUSIK_GUARDRAIL_API", "moderations")]).unwrap_err().contains("OPENAI_API_KEY"));
    let described = guardrail(&[ANTHROPIC, ("PRUSIK_MODEL", "c"), ("PRUSIK_GUARDRAIL_API", "prompt")]);
    assert_eq!(described.unwrap().unwrap(), "c at https://api.anthropic.com/v1 (prompt)");

    let transcriber = |pairs| Transcriber::from_settings(&settings(pairs)).unwrap().map(|found| found.describe());
    assert_eq!(transcriber(&[OPENAI]).unwrap(), "gpt-transcribe at https://api.openai.com/v1");
    assert_eq!(transcriber(&[OPENAI, ("PRUSIK_TRANSCRIBE_URL", "off")]), None);
    assert_eq!(transcriber(&[OPENAI, ANTHROPIC, ("PRUSIK_MODEL_API", "anthropic")]), None);
    assert!(transcriber(&[ANTHROPIC, ("PRUSIK_TRANSCRIBE_KEY", "k")]).unwrap().ends_with("api.openai.com/v1"));
}
