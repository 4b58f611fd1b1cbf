//! What one run of one case is given, and why it may prove nothing.

use prusik_conversation::prompt::{Answer, Judgement, Prompt};
use prusik_conversation::{Call, Conversation, Endpoints, Millis, ToolAnswer};
use prusik_workspace::Workspace;

use crate::Case;

/// All that a run can do outside itself. An `Err` gives the cause and the remedy.
pub trait World: Sync {
    fn ask(&self, prompt: &Prompt) -> impl Future<Output = Result<Answer, String>> + Send;
    /// Whether `ask` reaches a model that can judge a note.
    fn can_judge(&self) -> bool;
    /// The guardrail's word, which is `Safe` when there is none.
    fn screen(&self, text: &str) -> impl Future<Output = Judgement> + Send;
    fn look_up(&self, call: &Call) -> impl Future<Output = ToolAnswer> + Send;
    /// Calls the backend, or says why it may not. Only a trial with `live_tools` asks.
    fn call(&self, call: &Call, state: &Conversation) -> impl Future<Output = Result<ToolAnswer, String>> + Send;
}

pub struct Trial<'a> {
    pub name: &'a str,
    pub case: &'a Case,
    pub workspace: &'a Workspace,
    pub endpoints: &'a Endpoints,
    pub live_tools: bool,
    pub now: Millis,
    pub random: u128,
}

/// Why a run proves nothing.
pub(crate) struct Doubt {
    pub reason: String,
    pub outage: bool,
    /// The turn under test stopped at a call that the case has no answer to.
    pub at_call: bool,
}

impl Doubt {
    /// Another run would end the same way.
    pub fn lasting(reason: String) -> Self {
        Self { reason, outage: false, at_call: false }
    }

    pub fn outage(reason: String) -> Self {
        Self { reason, outage: true, at_call: false }
    }
}
