//! What was said and returned in the whole conversation. The model's history is trimmed, and this is not.

use prusik_rules::PastCall;

use crate::{
    Activity, AttachmentKind, Author, Body, Call, Content, Event, Extra, KNOWLEDGE_LOOKUP, Millis, ResultKind,
    ToolResult,
};

use super::Conversation;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Evidence {
    /// The model's calls that succeeded.
    pub calls: Vec<PastCall>,
    /// What the visitor typed or spoke, with the channel's id for the message.
    pub said: Vec<(Option<String>, String)>,
    /// What else the business, the visitor or a backend wrote.
    pub remarks: Vec<Remark>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Remark {
    pub text: String,
    /// As JSON, those of the call that a backend answered with it.
    pub arguments: Option<String>,
}

impl Evidence {
    pub fn bytes(&self) -> usize {
        let calls = self.calls.iter().map(|call| size_of::<PastCall>() + call.args.len() + call.data.len());
        let remarks =
            self.remarks.iter().map(|remark| remark.text.len() + remark.arguments.as_ref().map_or(0, String::len));
        calls.chain(remarks).chain(self.said.iter().map(|(_, text)| text.len())).sum()
    }

    /// Remarks are searched only for numbers and addresses.
    pub(super) fn remark(&mut self, text: &str, call: Option<&Call>) {
        if text.contains(|c: char| c.is_numeric() || c == '@') {
            self.remarks.push(Remark { text: text.into(), arguments: call.map(|call| call.arguments.to_string()) });
        }
    }

    fn answered(&mut self, at: Millis, call: &Call, result: &ToolResult) {
        result.message.iter().for_each(|message| self.remark(message, Some(call)));
        if result.result == ResultKind::Ok {
            // The workspace holds what a search of it finds.
            let data = result.data.as_ref().filter(|_| call.tool != KNOWLEDGE_LOOKUP);
            let data = data.map_or_else(|| "null".into(), |data| data.to_string().into());
            self.calls.push(PastCall { tool: call.tool.clone(), args: call.arguments.to_string().into(), data, at });
        }
    }

    fn withdraw(&mut self, target: &str) {
        self.said.retain(|(id, _)| id.as_deref() != Some(target));
    }
}

impl Conversation {
    /// To be called before the event changes the rest of the state.
    pub(super) fn gather_evidence(&mut self, at: Millis, event: &Event) {
        if let Event::CallFinished { call, answer, .. } = event
            && let Some(call) = self.unfinished_call(*call).filter(|call| call.given.is_none()).cloned()
        {
            self.evidence.answered(at, &call, &answer.result);
        }
        let evidence = &mut self.evidence;
        match event {
            Event::VisitorSaid { inbound, handled: false, framing, .. } => {
                match inbound.choice {
                    // A button's words are the business's.
                    Some(_) => evidence.remark(&inbound.text, None),
                    None => evidence.said.push((inbound.external_id.clone(), inbound.text.clone())),
                }
                let lines = framing.iter().flat_map(|framing| &framing.lines);
                lines
                    .chain(inbound.context.iter().filter(|_| framing.is_none()))
                    .for_each(|line| evidence.remark(line, None));
            }
            Event::VisitorActed { activity: Activity::Unsent { target } } => evidence.withdraw(target),
            Event::VisitorActed { activity: Activity::Edited { target, text } } => {
                evidence.withdraw(target);
                evidence.said.push((Some(target.clone()), text.clone()));
            }
            Event::AttachmentsRead { message, readings } => {
                let Some(arrival) = self.waiting.get(*message) else { return };
                for (file, reading) in arrival.attachments.iter().zip(readings) {
                    match (&reading.content, file.kind) {
                        (Content::Text { text }, AttachmentKind::Audio) => {
                            evidence.said.push((arrival.external_id.clone(), text.clone()));
                        }
                        (Content::Text { text }, _) => evidence.remark(text, None),
                        (Content::Image | Content::Unreadable { .. }, _) => {}
                    }
                }
            }
            Event::Prompted { text, .. }
            | Event::Attached { extra: Extra::Note { text }, .. }
            | Event::Queued {
                author: Author::Business | Author::Staff { .. }, body: Body::Markdown { text }, ..
            } => {
                evidence.remark(text, None);
            }
            Event::Queued { body: Body::Template(template), .. } => {
                template.texts().for_each(|text| evidence.remark(text, None));
            }
            Event::StaffSaidElsewhere { echo, .. } => evidence.remark(&echo.text, None),
            Event::WriteSettled { call, result: Some(result), .. } => {
                self.slow.overdue(*call).into_iter().for_each(|call| evidence.answered(at, call, result));
            }
            Event::WriteSettled { call, ran: true, .. } => {
                if let Some(write) = self.unsettled.iter().find(|write| write.call.number == *call) {
                    evidence.answered(write.at, &write.call, &ToolResult::ok(None, None));
                    evidence.calls.sort_by_key(|call| call.at);
                }
            }
            _ => {}
        }
    }
}
