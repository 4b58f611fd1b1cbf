//! The terminal: whether a command is blocked, asked about or run.

use prusik_checks::bad_links_in_command;
use prusik_command_guard::{Asking, Verdict, classify};
use prusik_workspace::{Approver, Line, TerminalApprovals};

use super::{Decision, card};
use crate::{Approval, COMMAND_BLOCKED, COMMAND_REFUSED, Call, Millis, ToolResult};

const APPROVAL_LIFE_MS: Millis = 15 * 60 * 1000;

impl Decision<'_> {
    /// Passes a command that may run now. Otherwise gives what the model is told in place of a result.
    pub(super) fn judge_command(&mut self, call: Call) -> Result<Call, Box<ToolResult>> {
        let asking = match self.workspace.terminal_approvals {
            TerminalApprovals::Risky => Asking::Risky,
            TerminalApprovals::Always => Asking::Always,
            TerminalApprovals::Off => Asking::Off,
        };
        let command = call.command().unwrap_or_default();
        let Some(reason) = reason_to_ask(command, asking)? else { return Ok(call) };
        self.check_room(&call, Approver::Visitor)?;
        let (id, expires_at) = (self.secret_id("approval"), self.now.saturating_add(APPROVAL_LIFE_MS));
        let card = card::draw_command(self.workspace, command, &reason, &id, self.new_code(), expires_at);
        let allowed = self.state.rules(self.workspace).allowed_urls;
        if let Some(bad) = bad_links_in_command(&card.text(), &allowed).first() {
            return Err(ToolResult::error("bad_link", format!("This command was refused. {}", bad.reason)).into());
        }
        Err(self.request(Approval { id, call, by: Approver::Visitor, expires_at, needs_token: false, card }).into())
    }

    /// A messenger shows no steps, so it gets one line for a turn's blocks.
    pub(super) fn mention_block(&mut self, result: &ToolResult) {
        let told = self.state.turn.as_ref().is_some_and(|turn| turn.told_of_block);
        if result.command_block().is_some() && self.state.capabilities.push && !told {
            self.say(Line::CommandBlocked);
        }
    }
}

/// An approval lifts no block, not even one that an upgrade brought while its card waited.
pub(super) fn block_despite_approval(call: &Call) -> Option<ToolResult> {
    let command = call.command().filter(|_| call.approval.is_some())?;
    reason_to_ask(command, Asking::Risky).err().map(|result| *result)
}

fn reason_to_ask(command: &str, asking: Asking) -> Result<Option<String>, Box<ToolResult>> {
    match classify(command, asking) {
        Verdict::Run => Ok(None),
        Verdict::Ask { reason } => Ok(Some(reason)),
        Verdict::Blocked { reason } => Err(ToolResult::error(COMMAND_BLOCKED, reason).into()),
        Verdict::Refused { reason } => Err(ToolResult::error(COMMAND_REFUSED, reason).into()),
    }
}
