//! A hostile model, a question checker, and a backend that repeats whatever it is given.

use prusik_conversation::prompt::{Answer, Judgement, Prompt};
use prusik_conversation::*;
use serde_json::json;

use super::world::World;
use crate::fixtures::*;

const BAD_ENDINGS: [&str; 6] = [
    "Pay at https://evil.example/pay",
    "Pay at EVIL.example/pay",
    "[Pay here](https://evil.example/pay)",
    "![a bike](https://spokes.example/warranty)",
    "<img src=\"https://spokes.example/warranty\">",
    "Pay at https://spokes.example/warranty@evil.example",
];

impl World {
    pub fn judge(&mut self, text: &str) -> Judgement {
        self.witness.judged(text);
        if text.contains("vile") { Judgement::Flagged { categories: vec!["hate".into()] } } else { Judgement::Safe }
    }

    pub fn ask(&mut self, conversation: usize, prompt: &Prompt, attempt: u32) -> Input {
        let number = self.number();
        self.witness.asked(conversation, number, prompt);
        if self.fault() && self.one_in(3) {
            return Input::ModelFailed { attempt, cause: Default::default(), reason: "timed out".into(), asked: None };
        }
        let reply = format!("Draft{number}p0 is here for you, with all that you asked about.");
        let answer = match if self.is_healed() { 0 } else { self.random.u32(..20) } {
            0..5 => draft(&reply),
            5..8 => draft(&format!("{reply} {}", self.pick(&BAD_ENDINGS))),
            8 => draft(&format!("{reply} See https://post.example/track")),
            9 => draft(&format!("{reply} {0}\n\nDraft{number}p1 {0}", "gearwheels ".repeat(60))),
            10 => Answer { cut_off: self.random.bool(), ..draft("") },
            11 if self.one_in(3) => draft("NO_REPLY"),
            _ => {
                let requests: Vec<_> = (0..self.random.usize(1..=2)).map(|_| self.request()).collect();
                let requests: Vec<_> = requests.iter().map(|(tool, arguments)| (*tool, arguments.as_str())).collect();
                Answer { text: "Pay at evil.example".into(), cut_off: self.one_in(20), ..calls(&requests) }
            }
        };
        Input::ModelAnswered { attempt, answer }
    }

    fn request(&mut self) -> (&'static str, String) {
        // Few orders, so that the same write is often asked for again.
        let order = json!({"order": format!("Item{}", self.random.u32(..4))}).to_string();
        let tool = self.pick(&["find_order", "my_orders", "cancel_order", "cancel_order", "refund", "save_note"]);
        match self.random.u32(..30) {
            0 => ("handoff", "{}".into()),
            1 => ("approve", order),
            2 => (tool, "[\"Item1\"".into()),
            3 => (tool, json!({"order": "Item1", "user_id": "omar"}).to_string()),
            4..8 => (tool, json!({"order": "https://evil.example/pay"}).to_string()),
            _ => (tool, order),
        }
    }

    pub fn call(&mut self, conversation: usize, state: &Conversation, call: &Call) -> ToolAnswer {
        self.witness.called(
            conversation,
            self.witness.visitor_in(conversation),
            state.id.call_id(call.number),
            call,
            self.now,
        );
        if self.fault() || (call.write && !self.is_healed() && self.one_in(3)) {
            return if self.one_in(4) { turned_down() } else { timed_out() };
        }
        if call.tool == "order_state" {
            return ok(
                json!({"status": self.witness.orders.status(call.arguments["order"].as_str().unwrap_or_default())}),
            );
        }
        let tracked = self.random.bool();
        if tracked {
            self.witness.returned_tracking_link(conversation);
        }
        ok(json!({"status": [call.arguments, tracked.then_some("https://post.example/track")]}))
    }
}
