//! The result that a backend posts to a slow call's callback URL.

use prusik_conversation::{ToolAnswer, ToolResult};
use prusik_workspace::Tool;

use crate::answer::{Body, quoted_reason, success};
use crate::mask::Mask;
use crate::shown::shown;
use crate::{Caller, Invocation};

#[derive(Debug, thiserror::Error)]
#[error(r#"the body is not a result. Post {{"result": "ok", "data": ...}} or {{"result": "error", "message": "..."}} as JSON"#)]
pub struct NotAResult;

impl Caller {
    /// Reads what was posted for `call` as it would read an answer.
    pub fn called_back(&self, tool: &Tool, call: &Invocation<'_>, posted: String) -> Result<ToolAnswer, NotAResult> {
        let (http, posted) = (tool.http().ok_or(NotAResult)?, Body::parse(posted).map_err(|_| NotAResult)?);
        let mask = Mask::new(&http.request, call, self.tokens.known());
        // What stands beside `result` was meant to be the data, and would be lost.
        let mut names = posted.exact.as_object().into_iter().flatten().map(|(name, _)| &**name);
        let is_misplaced =
            posted.exact.get("data").is_none() && names.any(|name| !["result", "message"].contains(&name));
        match posted.exact["result"].as_str() {
            Some("ok") if is_misplaced => Err(NotAResult),
            Some("ok") => {
                let (result, detail) = success(tool.policy.effect, http, Ok(posted.into_field("data")), &mask);
                Ok(ToolAnswer { detail, ..result.into() })
            }
            Some("error") => {
                let reason = crate::reason::usual(&posted.exact);
                let reason = quoted_reason(reason, &mask).unwrap_or("The backend could not do it.".into());
                let request = Some(mask.text(&shown(http, call)));
                Ok(ToolAnswer { request, ..ToolResult::error("rejected", reason).into() })
            }
            _ => Err(NotAResult),
        }
    }
}
