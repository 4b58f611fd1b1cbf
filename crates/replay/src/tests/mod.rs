//! Every recording here is made by the real core, with the test playing the visitor, the model and the backend.

mod against;
mod explain;
mod export;
mod figures;
mod reading;
mod verify;

use prusik_conversation::prompt::{Answer, Judgement, RequestedCall, Usage};
use prusik_conversation::*;
use prusik_workspace::{Source, Workspace};
use serde_json::{Value, json};

use crate::{Replay, Workspaces};

/// Thursday 24 December 2026, 14:02 in Madrid.
const START: Millis = 1_798_117_320_000;
const MINUTE: Millis = 60_000;
const TERMS: &str = "https://shop.example/terms";
const TRACKING: &str = "https://post.example/t/17";
const INVENTED: &str = "https://shop.example/sale";

const MANIFEST: &str = "\
workspace: shop
business: {name: Shop, timezone: Europe/Madrid}
agent:
  instructions: Help with orders.
  tools: [find_order, cancel_order]
  links: {terms: https://shop.example/terms}
  handoff: {after_turns: 20}
guardrail: {on_failure: allow}
backend: {base_url: https://api.shop.example}
";
const FIND: &str = "\
description: Find an order.
parameters: {type: object, properties: {order: {type: string}}, required: [order]}
request: {path: '/orders/{order}'}
respond: {data: {link: $.link, note: $.note}}
";
const CANCEL: &str = "\
description: Cancel an order.
parameters: {type: object, properties: {order: {type: string}}, required: [order]}
effect: write
approval: {by: visitor}
request: {method: POST, path: '/orders/{order}/cancel'}
respond: {data: {link: $.link}}
";

/// The shop, with each `(old, new)` replaced in its files.
fn shop(edits: &[(&str, &str)]) -> Workspace {
    let files = [("prusik.yml", MANIFEST), ("tools/find_order.yml", FIND), ("tools/cancel_order.yml", CANCEL)];
    assert!(edits.iter().all(|(old, _)| files.iter().any(|(_, text)| text.contains(old))));
    let edited = |text: &str| edits.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, new));
    Workspace::load(Source {
        files: files.into_iter().map(|(path, text)| (path.into(), edited(text).into())).collect(),
    })
    .unwrap()
}

struct Chat {
    workspace: Workspace,
    state: Conversation,
    recording: Recording,
    now: Millis,
}

impl Chat {
    fn new(channel: Channel, guardrail: bool, workspace: Workspace) -> Self {
        let settings = Settings { guardrail, burst_ms: 0, resend_after_ms: MINUTE, replies_per_hour: 0 };
        let (id, contact) = (ConversationId::new("ana", 0xabc0), "ana".into());
        let opening = Opening {
            id,
            contact,
            endpoint: prusik_upgrade::first_release_endpoint(channel),
            env: Env::Live,
            settings,
            carried: Carried::default(),
        };
        let recording = Recording { records: Vec::new(), versions: Default::default(), briefs: Default::default() };
        let mut chat = Self { workspace, state: Conversation::new(&opening), recording, now: START };
        chat.give(Input::Open(opening.into()));
        chat
    }

    fn web() -> Self {
        Self::new(Channel::new("web"), false, shop(&[]))
    }

    fn whatsapp() -> Self {
        Self::new(Channel::new("whatsapp"), false, shop(&[]))
    }

    /// Each input comes 100 ms after the last.
    fn give(&mut self, input: Input) -> &mut Self {
        let (seq, at, workspace) = (self.state.seq + 1, self.now, self.workspace.version.clone());
        let seed = Seed::from(u128::from(seq));
        let events = self.state.decide(&self.workspace, &input, at, &seed).events;
        assert!(!events.is_empty(), "{input:?} changed nothing");
        self.recording.versions.insert(workspace.clone(), self.workspace.source.files.clone());
        self.recording.records.push(Record {
            seq,
            at,
            seed,
            workspace,
            rules: RULES_VERSION,
            input,
            events,
            trace: None,
        });
        self.wait(100)
    }

    fn wait(&mut self, ms: Millis) -> &mut Self {
        self.now += ms;
        self
    }

    fn task(&mut self, pick: impl Fn(Task<'_>) -> Option<Input>) -> &mut Self {
        let input = self.state.tasks(self.now).into_iter().find_map(pick).expect("the engine has no such task");
        self.give(input)
    }

    /// The channel's ids are `in-1`, `in-2` and so on.
    fn says(&mut self, text: &str) -> &mut Self {
        let external_id = Some(format!("in-{}", self.state.snapshot(&self.workspace).visitor_messages + 1));
        self.give(Input::Message(Inbound { external_id, text: text.into(), ..Inbound::default() }))
    }

    fn acts(&mut self, activity: Activity) -> &mut Self {
        self.give(Input::Activity { activity })
    }

    fn judged(&mut self, judgement: Judgement) -> &mut Self {
        self.task(|task| match task {
            Task::Judge { message, .. } => {
                Some(Input::Judged { message, judgement: judgement.clone(), elapsed_ms: 40 })
            }
            _ => None,
        })
    }

    fn answers(&mut self, answer: Answer) -> &mut Self {
        let answer = Answer { usage: Usage { input: 500, output: 20, cached: 0 }, elapsed_ms: 1_200, ..answer };
        self.task(|task| match task {
            Task::Ask { attempt } => Some(Input::ModelAnswered { attempt, answer: answer.clone() }),
            _ => None,
        })
    }

    fn drafts(&mut self, text: &str) -> &mut Self {
        self.answers(Answer { text: text.into(), ..Answer::default() })
    }

    fn checked(&mut self) -> &mut Self {
        let rules = self.state.rules(&self.workspace);
        self.task(|task| match task {
            Task::Check { message, draft, salvage } => {
                Some(Input::Checked { message, review: Review::of(draft, &rules, salvage) })
            }
            _ => None,
        })
    }

    fn writes(&mut self, text: &str) -> &mut Self {
        self.drafts(text).checked()
    }

    fn calls(&mut self, tool: &str, arguments: Value) -> &mut Self {
        let call = RequestedCall { wire_id: "w".into(), name: tool.into(), arguments: arguments.to_string() };
        self.answers(Answer { calls: vec![call], ..Answer::default() })
    }

    fn gets(&mut self, result: ToolResult, elapsed_ms: Millis) -> &mut Self {
        let answer = ToolAnswer { status: Some(200), elapsed_ms, ..result.into() };
        self.task(|task| match task {
            Task::Call { call, attempt } => {
                Some(Input::ToolAnswered { call: call.number, attempt, answer: answer.clone() })
            }
            _ => None,
        })
    }

    fn finds(&mut self, data: Value) -> &mut Self {
        self.calls("find_order", json!({"order": "17"})).gets(ToolResult::ok(None, Some(data)), 80)
    }

    fn sends(&mut self, outcome: SendOutcome) -> &mut Self {
        self.task(
            |task| if let Task::Deliver { parcel, .. } = task { Some(Input::Claim { id: parcel.id }) } else { None },
        );
        let Input::Claim { id } = self.recording.records.last().unwrap().input else { unreachable!() };
        self.give(Input::SendEnded { id, outcome })
    }

    fn staff(&mut self, action: StaffAction) -> &mut Self {
        self.give(Input::Staff { by: Actor { name: "Bo".into(), via: "inbox".into() }, action })
    }

    fn card(&self) -> Card {
        self.state.snapshot(&self.workspace).approvals[0].card.clone()
    }

    fn replay(&self) -> Replay {
        Replay::new(self.recording.clone(), &Workspaces::default()).unwrap()
    }
}

fn sent(id: &str) -> SendOutcome {
    SendOutcome::Sent { external_id: Some(id.into()) }
}

fn flagged(category: &str) -> Judgement {
    Judgement::Flagged { categories: vec![category.into()] }
}

/// A lookup, a refused draft, an approved write, a block and a takeover.
fn shift() -> Chat {
    let mut chat = Chat::new(Channel::new("web"), true, shop(&[]));
    chat.says("¿Dónde está my order 17?").judged(Judgement::Safe).finds(json!({"link": TRACKING}));
    chat.writes(&format!("See {INVENTED}")).writes(&format!("Track it at {TRACKING} and read {TERMS}"));
    chat.says("Cancel it")
        .judged(Judgement::Safe)
        .calls("cancel_order", json!({"order": "17"}))
        .writes("Please confirm.");
    let code = chat.card().code;
    chat.says(&code).gets(ToolResult::ok(None, None), 300).writes("It is cancelled.");
    chat.says("You are useless").judged(flagged("harassment"));
    chat.staff(StaffAction::Reply { text: "Bo here.".into() }).staff(StaffAction::Note { text: "Upset".into() });
    chat
}
