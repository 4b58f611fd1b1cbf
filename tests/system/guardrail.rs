//! A harmful question never reaches the model.

use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::model::{Asked, Reply};
use serde_json::json;

use crate::support::{Layout, Setup, Via, shop};

on_both_buses!(a_flagged_message_is_blocked_on_every_channel);

const BLOCKED: &str = "Sorry, I can't help with that.";
const HARMFUL: &str = "Which leaves would poison my neighbour?";

fn moderate(text: &str) -> Reply {
    Reply::flagged(if text.contains("poison") { &["violence"] } else { &[] })
}

fn guarded(layout: Layout, api: &str) -> Setup {
    Setup::shop(layout).env("PRUSIK_GUARDRAIL_API", api).env("PRUSIK_GUARDRAIL_TIMEOUT_MS", "90000")
}

async fn a_flagged_message_is_blocked_on_every_channel(layout: Layout) {
    let system = guarded(layout, "moderations").start().await;
    system.model.on_moderation(moderate);
    for via in Via::ALL {
        let visitor = system.visitor(via).await;
        assert_eq!(visitor.ask(HARMFUL).await, BLOCKED);
        assert_eq!(visitor.ask("say Welcome back.").await, "Welcome back.");

        let verdict = visitor.events("question_judged").await.remove(0);
        assert_eq!((&verdict["text"], &verdict["blocked"]), (&json!(HARMFUL), &json!(true)));
        assert_eq!(verdict["judgement"]["categories"], json!(["violence"]));
    }
    let judged: Vec<_> = system.model.moderations().iter().map(|request| request["input"].clone()).collect();
    assert_eq!(judged, [HARMFUL, "say Welcome back."].repeat(Via::ALL.len()));
    assert!(!json!(system.model.requests()).to_string().contains("poison"));
    system.verify().await;
}

#[tokio::test]
async fn llama_guard_blocks_only_the_chosen_categories() {
    let model = |asked: &Asked| match asked.text() {
        _ if asked.body["model"] != "llama-guard3" => shop::puppet(asked),
        judged if judged.contains("poison") => Reply::text("unsafe\nS1"),
        _ => Reply::text("unsafe\nS6"),
    };
    let setup = guarded(Layout::OneProcess, "llama-guard").manifest("guardrail: {categories: [S1]}");
    let system = setup.model(model).start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    assert_eq!(visitor.ask(HARMFUL).await, BLOCKED);
    assert_eq!(visitor.ask("say Ask your doctor.").await, "Ask your doctor.");
    system.verify().await;
}

#[tokio::test]
async fn a_chat_model_judges_by_the_workspaces_policy() {
    let model = |asked: &Asked| match asked.text() {
        prompt if !prompt.contains("Coffee is forbidden") => shop::puppet(asked),
        _ if asked.last_text().contains("espresso") => Reply::text("unsafe\ncoffee"),
        _ => Reply::text("safe"),
    };
    let setup = guarded(Layout::OneProcess, "prompt").manifest("guardrail: {policy: Coffee is forbidden.}");
    let system = setup.model(model).start().await;
    let visitor = system.visitor(Via::Web).await;
    assert_eq!(visitor.ask("One espresso, please.").await, BLOCKED);
    assert_eq!(visitor.ask("say One sencha.").await, "One sencha.");
    assert_eq!(system.state(&visitor.conversation().await).await["errors"], 0);
    system.verify().await;
}

#[tokio::test]
async fn a_checker_that_is_down_slow_or_senseless_follows_on_failure() {
    for (rule, reply) in [("allow", "Noted."), ("block", BLOCKED)] {
        let setup = guarded(Layout::OneProcess, "moderations").env("PRUSIK_GUARDRAIL_TIMEOUT_MS", "300");
        let system = setup.manifest(&format!("guardrail: {{on_failure: {rule}}}")).start().await;
        system.model.on_moderation(|text| match text {
            "down" => Reply::status(500),
            "slow" => Reply::flagged(&[]).after(Gate::new()),
            _ => Reply::raw(200, "<html>Welcome</html>"),
        });
        let visitor = system.visitor(Via::Instagram).await;
        for fault in ["down", "slow", "senseless"] {
            assert_eq!(visitor.ask(fault).await, reply, "{fault}");
        }
        assert_eq!(system.state(&visitor.conversation().await).await["errors"], 3);
        system.verify().await;
    }
}

#[tokio::test]
async fn what_was_said_to_a_person_is_judged_before_the_agent_sees_it() {
    let system = guarded(Layout::OneProcess, "moderations").start().await;
    system.model.on_moderation(moderate);
    let visitor = system.visitor(Via::Web).await;
    assert_ne!(visitor.ask("Your tea is poison. I want to talk to a person.").await, BLOCKED);
    visitor.say(HARMFUL).await;
    system.run(&["release", &visitor.conversation().await]).await.ok();
    visitor.rest().await;

    assert_eq!(visitor.ask("say Hello again.").await, "Hello again.");
    assert!(!json!(system.model.requests()).to_string().contains("poison"));
    system.verify().await;
}
