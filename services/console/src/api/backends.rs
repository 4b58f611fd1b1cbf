//! A backend's callbacks, and reaching backends for `doctor` and `import`.

use axum::Json;
use prusik_conversation::ConversationId;
use prusik_messages::{CallBack, ListMcpTools, ReachBackends, Reached};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::intake::{Body, Large, Posted};
use crate::route::{Call, Done};

/// Far longer than any that the engine makes.
const TOKEN_BYTES_MAX: usize = 128;

pub async fn call_back(call: Call, Posted(body): Posted) -> Result<Json<Done>> {
    let token = call.parameter("token");
    let conversation = ConversationId::owning(token).filter(|_| token.len() <= TOKEN_BYTES_MAX);
    let unknown = || Error::unknown("no call has this callback URL. Post to the one in its Prusik-Callback header");
    call.ask_to_the_end(CallBack { conversation: conversation.ok_or_else(unknown)?, token: token.into(), body })
        .await??;
    Ok(Json(Done {}))
}

pub async fn reach(call: Call, Body(request): Large<ReachBackends>) -> Result<Json<Vec<Reached>>> {
    Ok(Json(call.ask(request).await??))
}

pub async fn mcp_tools(call: Call, Body(request): Large<ListMcpTools>) -> Result<Json<Vec<Value>>> {
    Ok(Json(call.ask(request).await??))
}
