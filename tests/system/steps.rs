//! Turns that stand still at each of their steps, for a crash or a takeover to meet.

use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::model::{Asked, Reply};

use crate::support::{Layout, Setup, System, Via, Visitor, shop, until};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Step {
    Guardrail,
    Model,
    Tool,
    ModelWithResult,
}

pub const STEPS: [Step; 4] = [Step::Guardrail, Step::Model, Step::Tool, Step::ModelWithResult];

/// What each visitor hears if their turn goes on.
pub const REPLY: &str = "Result: error not_found";

fn mark(step: Step) -> String {
    format!("{step:?}-waits")
}

/// The shop, where a turn from [`stand_at`] waits for the gate.
pub async fn start(layout: Layout, gate: &Gate) -> System {
    let (for_model, for_backend, for_checker) = (gate.clone(), gate.clone(), gate.clone());
    let model = move |asked: &Asked| {
        let step = if asked.last_result().is_some() { Step::ModelWithResult } else { Step::Model };
        let reply = shop::puppet(asked);
        if asked.last_text().contains(&mark(step)) { reply.after(for_model.clone()) } else { reply }
    };
    let setup = Setup::shop(layout).model(model).backend(move |call| match call.path.contains(&mark(Step::Tool)) {
        true => shop::backend(call).after(for_backend.clone()),
        false => shop::backend(call),
    });
    let setup = setup.env("PRUSIK_GUARDRAIL_API", "moderations").env("PRUSIK_GUARDRAIL_TIMEOUT_MS", "90000");
    let system = setup.start().await;
    system.model.on_moderation(move |text| match text.contains(&mark(Step::Guardrail)) {
        true => Reply::flagged(&[]).after(for_checker.clone()),
        false => Reply::flagged(&[]),
    });
    system
}

/// A new visitor, whose turn has reached the step.
pub async fn stand_at(system: &System, via: Via, step: Step) -> Visitor<'_> {
    let visitor = system.visitor(via).await;
    let seen = || match step {
        Step::Guardrail => system.model.moderations().len(),
        Step::Model | Step::ModelWithResult => system.model.requests().len(),
        Step::Tool => system.backend.calls().len(),
    };
    let reached = seen() + if step == Step::ModelWithResult { 2 } else { 1 };
    visitor.say(&format!(r#"call find_order {{"order": "{}", "email": "a@mail.example"}}"#, mark(step))).await;
    until(&mark(step), async || seen() >= reached).await;
    visitor
}
