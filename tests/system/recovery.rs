//! Any process can die: no acknowledged message is lost, and none is answered twice.

use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::meta::Fault;

use crate::steps::{self, REPLY, STEPS};
use crate::support::{Layout, Setup, Via, shop, until};

on_both_buses!(
    a_turn_goes_on_after_a_kill_at_each_step,
    a_message_survives_a_kill_straight_after_its_acknowledgement,
    a_send_that_arrived_before_a_kill_is_not_repeated,
    a_send_that_a_kill_lost_is_made_again,
    sigterm_lets_a_write_end,
);

async fn a_turn_goes_on_after_a_kill_at_each_step(layout: Layout) {
    let gate = Gate::new();
    let system = steps::start(layout, &gate).await;
    let mut visitors = Vec::new();
    for step in STEPS {
        for via in [Via::Whatsapp, Via::Instagram, Via::Web] {
            visitors.push((step, steps::stand_at(&system, via, step).await));
        }
    }
    system.kill_all();
    gate.open();
    system.start().await;

    for (step, visitor) in visitors {
        assert_eq!(visitor.hear().await.text, REPLY, "{step:?} on {:?}", visitor.via);
        assert_eq!(visitor.rest().await, [""; 0]);
        assert_eq!(visitor.events("turn_started").await.len(), 1);
    }
    system.verify().await;
}

async fn a_message_survives_a_kill_straight_after_its_acknowledgement(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    let visitor = system.visitor(Via::Web).await;
    for round in 0..4 {
        visitor.say(&format!("say Round {round}.")).await;
        system.restart("orchestrator").await;
        assert_eq!(visitor.hear().await.text, format!("Round {round}."));
    }
    assert_eq!(visitor.rest().await, [""; 0]);
    system.verify().await;
}

async fn a_send_that_arrived_before_a_kill_is_not_repeated(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    let visitors = [system.visitor(Via::Whatsapp).await, system.visitor(Via::Instagram).await];
    for visitor in &visitors {
        system.meta.fail_next(Fault::AcceptThenDelay(Gate::new()));
        assert_eq!(visitor.ask("say First.").await, "First.");
    }
    system.kill_all();
    system.start().await;

    let sent = system.meta.sent();
    visitors[0].deliver(&sent[0].status("delivered")).await;
    visitors[1].deliver(&sent[1].echo()).await;
    for visitor in &visitors {
        assert_eq!(visitor.ask("say Second.").await, "Second.");
        assert_eq!(visitor.rest().await, [""; 0]);
    }
    assert_eq!(system.meta.attempts(), 4);
    system.verify().await;
}

async fn a_send_that_a_kill_lost_is_made_again(layout: Layout) {
    let system = Setup::shop(layout).env("PRUSIK_RESEND_AFTER_MS", "100").start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    system.meta.fail_next(Fault::Delay(Gate::new()));
    visitor.say("say Only once.").await;
    system.meta.wait_until(|meta| meta.attempts() == 1).await;
    system.restart("delivery").await;

    assert_eq!(visitor.hear().await.text, "Only once.");
    assert_eq!(visitor.rest().await, [""; 0]);
    assert_eq!(system.meta.attempts(), 2);
    system.verify().await;
}

async fn sigterm_lets_a_write_end(layout: Layout) {
    let gate = Gate::new();
    let held = gate.clone();
    let system = Setup::shop(layout).backend(move |call| shop::backend(call).after(held.clone())).start().await;
    let visitor = system.visitor(Via::Web).await;
    visitor.say(shop::CANCEL).await;
    visitor.tap(&visitor.card().await.1.approve).await;
    until("the write", async || system.backend.calls().len() == 1).await;

    let answering = async {
        until("the signal to be noticed", async || system.logs().contains("stopping")).await;
        gate.open();
    };
    assert!(tokio::join!(system.terminate("orchestrator"), answering).0.success());
    system.start().await;

    assert_eq!(visitor.hear().await.text, "Noted.");
    assert_eq!(visitor.events("call_finished").await[0]["answer"]["result"]["result"], "ok");
    assert_eq!(system.backend.calls().len(), 1);
    system.verify().await;
}

#[tokio::test]
async fn work_waits_for_whichever_service_is_missing() {
    let system = Setup::shop(Layout::SixProcesses).start().await;
    let visitor = system.visitor(Via::Whatsapp).await;

    system.kill("orchestrator");
    for word in ["one", "two", "three"] {
        visitor.say(word).await;
    }
    system.start().await;
    let said = visitor.wait_for(3, "visitor_said").await;
    assert_eq!(said.iter().map(|said| &said["inbound"]["text"]).collect::<Vec<_>>(), ["one", "two", "three"]);
    assert!(!visitor.rest().await.is_empty());

    system.kill("delivery");
    let answers = visitor.events("model_answered").await.len();
    visitor.say("say Checked late.").await;
    visitor.wait_for(answers + 1, "model_answered").await;
    system.kill("whatsapp");
    system.start().await;
    assert_eq!(visitor.rest().await, ["Checked late."]);

    system.kill("whatsapp");
    system.run(&["reply", &visitor.conversation().await, "Sent late."]).await.ok();
    system.start().await;
    assert_eq!(visitor.rest().await, ["Sent late."]);
    system.verify().await;
}
