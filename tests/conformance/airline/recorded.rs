//! The recordings, as steps in order.

use serde_json::Value;

use crate::support::{items, text};

pub const TRANSFER: &str = "transfer_to_human_agents";

pub struct Recorded {
    pub name: String,
    pub steps: Vec<Step>,
}

pub enum Step {
    Customer(String),
    Call(Call),
    Reply(String),
}

#[derive(Clone)]
pub struct Call {
    pub tool: String,
    pub arguments: Value,
    /// What the model wrote beside the call.
    pub said: String,
    pub result: String,
}

impl Call {
    /// Such a result stands for a status outside 2xx.
    pub fn failed(&self) -> bool {
        self.result.starts_with("Error")
    }
}

pub fn is_write(tool: &str) -> bool {
    matches!(tool, "book_reservation" | "cancel_reservation" | "send_certificate")
        || tool.starts_with("update_reservation_")
}

impl Recorded {
    pub fn all() -> Vec<Self> {
        let lines = crate::read("tau-airline/conversations.jsonl");
        lines.lines().map(|line| Self::of(&line.parse().expect("a line of JSON"))).collect()
    }

    fn of(line: &Value) -> Self {
        let messages = items(&line["messages"]);
        let steps = messages.iter().enumerate().filter_map(|(index, message)| {
            let said = message["content"].as_str().unwrap_or_default().to_owned();
            match (text(&message["role"]), message["tool_calls"].as_array().map_or(&[][..], Vec::as_slice)) {
                ("user", _) => Some(Step::Customer(said)),
                ("tool", _) => None,
                (_, []) => Some(Step::Reply(said)),
                (_, [call]) => Some(Step::Call(Call {
                    tool: text(&call["function"]["name"]).into(),
                    arguments: text(&call["function"]["arguments"]).parse().expect("arguments in JSON"),
                    said,
                    result: text(&messages[index + 1]["content"]).into(),
                })),
                _ => panic!("a message with several calls"),
            }
        });
        Self { name: format!("task {} trial {}", line["task"], line["trial"]), steps: steps.collect() }
    }

    pub fn opening(&self) -> &str {
        match &self.steps[0] {
            Step::Customer(words) => words,
            Step::Call(_) | Step::Reply(_) => panic!("{} does not start with the customer", self.name),
        }
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.steps.iter().filter_map(|step| if let Step::Call(call) = step { Some(call) } else { None })
    }
}
