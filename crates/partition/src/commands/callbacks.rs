//! The result of a slow call. The orchestrator first finds the call, to read the result as its tool says.

use prusik_conversation::{Call, ConversationId, Env, Input, Outcome, ToolAnswer};
use prusik_messages::Fault;

use crate::deciding::decide;
use crate::step::{Command, Step};

/// Gives nothing if no result is awaited under this number.
#[derive(Clone)]
pub struct FindSlowCall(pub ConversationId, pub u32);

pub struct SlowCall {
    pub call: Call,
    pub contact: String,
    pub env: Env,
    pub phone: Option<String>,
}

impl Command for FindSlowCall {
    type Reply = Option<SlowCall>;

    fn run(self, step: &mut Step<'_>) -> Result<Option<SlowCall>, Fault> {
        Ok(step.load(&self.0)?.and_then(|state| {
            let (call, phone) = (state.awaited_call(self.1)?.clone(), state.address.phone.clone());
            Some(SlowCall { call, contact: state.contact.clone(), env: state.env, phone })
        }))
    }
}

/// Gives whether it was taken.
#[derive(Clone)]
pub struct EndSlowCall {
    pub conversation: ConversationId,
    pub call: u32,
    pub answer: ToolAnswer,
}

impl Command for EndSlowCall {
    type Reply = bool;

    fn run(self, step: &mut Step<'_>) -> Result<bool, Fault> {
        let input = Input::CalledBack { call: self.call, answer: self.answer };
        Ok(decide(step, &self.conversation, input)? == Some(Outcome::Accepted))
    }
}
