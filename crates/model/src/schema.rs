//! The tools in a form that every provider accepts. The core still checks each call against the real schema.
//!
//! There is one form for all, because a gateway does not say which provider is behind it.

mod inline;
mod names;
mod portable;
mod walk;

use std::borrow::Cow;
use std::sync::{Arc, Mutex, PoisonError};

use prusik_conversation::prompt::{PastCall, RequestedCall, ToolSpec};
use serde_json::Value;

use names::Names;

pub(crate) struct Tools {
    pub specs: Vec<ToolSpec>,
    /// Only for the tools that have a property sent under another name.
    renamed: Vec<(String, Names)>,
}

/// The latest tools as written and in that form, since nearly every request has the same ones.
#[derive(Default)]
pub(crate) struct LatestTools(Mutex<Option<(Vec<ToolSpec>, Arc<Tools>)>>);

impl LatestTools {
    pub fn portable(&self, tools: &[ToolSpec]) -> Arc<Tools> {
        // Schemas are told apart by address, since equal ones may list their properties in another order.
        let same =
            |(one, other): (&ToolSpec, &ToolSpec)| Arc::ptr_eq(&one.parameters, &other.parameters) && one == other;
        let mut latest = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        latest.take_if(|(written, _)| written.len() != tools.len() || !written.iter().zip(tools).all(same));
        latest.get_or_insert_with(|| (tools.to_vec(), Arc::new(Tools::new(tools, true)))).1.clone()
    }
}

impl Tools {
    /// Without `portable` they are as written.
    pub fn new(tools: &[ToolSpec], portable: bool) -> Self {
        let (mut specs, mut renamed) = (tools.to_vec(), Vec::new());
        for ToolSpec { name, parameters, .. } in specs.iter_mut().filter(|_| portable) {
            let parameters = Arc::make_mut(parameters);
            inline::references(parameters);
            renamed.extend(Names::replace_in(parameters).map(|names| (name.clone(), names)));
            portable::make(parameters);
        }
        Self { specs, renamed }
    }

    /// An earlier call's arguments, under the names that the model knows.
    pub fn arguments<'a>(&self, call: &'a PastCall) -> Cow<'a, Value> {
        let sent = self.names(&call.name).map(|names| names.to_sent(&call.arguments.to_string()));
        sent.and_then(|json| serde_json::from_str(&json).ok()).map_or(Cow::Borrowed(&call.arguments), Cow::Owned)
    }

    /// Gives a new call's arguments their real names.
    pub fn restore(&self, call: &mut RequestedCall) {
        if let Some(names) = self.names(&call.name) {
            call.arguments = names.to_real(&call.arguments);
        }
    }

    fn names(&self, tool: &str) -> Option<&Names> {
        self.renamed.iter().find(|(name, _)| name == tool).map(|(_, names)| names)
    }
}
