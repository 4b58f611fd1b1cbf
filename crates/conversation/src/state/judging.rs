//! What a call's rules are judged on. The core and a backtest both get it here.

use prusik_rules::{Facts, Fault, Given, Visitor};
use prusik_workspace::{Access, Effect, Tool, Workspace};
use serde_json::Value;

use super::Conversation;
use crate::{Call, Millis};

/// A read that was made for a call, since it was last proposed or approved.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct GivenRead {
    pub name: String,
    pub version: String,
    /// Its data, or why it failed.
    pub result: Result<Value, String>,
}

pub struct Grounds<'a> {
    pub facts: Facts<'a>,
    /// The first read that has yet to be made: its name, tool and arguments.
    pub unread: Option<(&'a str, &'a Tool, Value)>,
}

impl Conversation {
    /// `look_up` gives the result of a read with these arguments, if there is one.
    pub fn grounds<'a>(
        &'a self,
        (workspace, tool): (&'a Workspace, &'a Tool),
        call: &'a Call,
        now: Millis,
        look_up: impl Fn(&Given, &Value) -> Option<Result<&'a Value, String>>,
    ) -> Grounds<'a> {
        let mut facts = Facts {
            args: &call.arguments,
            given: Vec::new(),
            calls: &self.evidence.calls,
            unsettled: self.unsettled.iter().map(|it| &it.call).chain(self.slow.writes()).map(|it| &*it.tool).collect(),
            visitor: Visitor {
                channel: self.channel.name(),
                account: self.account_name(workspace),
                subject: call.subject.as_deref(),
                phone: self.address.phone.as_ref().map(|digits| format!("+{digits}")),
            },
            said: self.evidence.said.iter().map(|(_, text)| &**text).collect(),
            now,
            zone: &workspace.business.timezone,
        };
        let mut unread = None;
        for given in &tool.policy.given {
            let failed = |reason: String| Fault::ReadFailed { name: given.name.clone(), reason };
            let data = given.arguments(&facts).and_then(|mut arguments| {
                let read = workspace.tool(&given.tool).filter(|read| may_give(read, call));
                let read = read.ok_or_else(|| failed(format!("{} cannot be read for this call", given.tool)))?;
                read.settle_arguments(&mut arguments);
                read.check_arguments(&arguments).map_err(failed)?;
                let Some(result) = look_up(given, &arguments) else {
                    unread.get_or_insert((&*given.name, read, arguments));
                    return Err(Fault::Unread(given.name.clone()));
                };
                result.map_err(failed)
            });
            facts.given.push((&given.name, data));
        }
        Grounds { facts, unread }
    }
}

fn may_give(read: &Tool, call: &Call) -> bool {
    read.http().is_some()
        && read.policy.effect == Effect::Read
        && read.policy.wait_ms.is_none()
        && (read.policy.access == Access::Public || call.subject.is_some())
}
