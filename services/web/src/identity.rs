//! Who a visitor is: their key, and the business's token for them.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use prusik_conversation::Outcome;
use prusik_messages::{Identify, OfferSignIn, Visitor, WEB_CHANNEL};
use ring::rand::{SecureRandom, SystemRandom};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Web;
use crate::error::Error;
use crate::extract::{Caller, KEY_BYTES, Small};

#[derive(Serialize, JsonSchema)]
pub(crate) struct NewVisitor {
    /// Whoever holds it can read and continue the conversation, until it is signed in.
    key: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SignIn {
    /// A JWT that the business signed for this visitor.
    token: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct HandBack {
    /// The `prusik_link` parameter with which the sign-in page was opened.
    link: String,
    /// A JWT that the business signed for whoever signed in there.
    token: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Code {
    /// Show it, for the visitor to type into the chat.
    code: String,
}

pub(crate) async fn new_visitor() -> Result<(StatusCode, Json<NewVisitor>), Error> {
    let mut key = [0; KEY_BYTES];
    SystemRandom::new().fill(&mut key).map_err(|_| Error::unavailable("The system gave no random bytes."))?;
    Ok((StatusCode::CREATED, Json(NewVisitor { key: hex::encode(key) })))
}

pub(crate) async fn sign_in(
    State(web): State<Arc<Web>>,
    caller: Caller,
    Small(SignIn { token }): Small<SignIn>,
) -> Result<StatusCode, Error> {
    identify(&web, caller, Some(token)).await
}

/// Needs no token: the site's session is often gone by now, and it shows nothing.
pub(crate) async fn sign_out(State(web): State<Arc<Web>>, caller: Caller) -> Result<StatusCode, Error> {
    identify(&web, caller, None).await
}

pub(crate) async fn hand_back(
    State(web): State<Arc<Web>>,
    Small(HandBack { link, token }): Small<HandBack>,
) -> Result<Json<Code>, Error> {
    match web.bus.request(&OfferSignIn { link, token }).await? {
        Outcome::SignInCode { code } => Ok(Json(Code { code })),
        Outcome::Refused { reason } => Err(refused(reason)),
        Outcome::Accepted | Outcome::Stale | Outcome::Deferred | Outcome::Granted { .. } => {
            Err(refused("This sign-in link no longer works. Ask for a new one in the chat.".into()))
        }
    }
}

async fn identify(web: &Web, caller: Caller, token: Option<String>) -> Result<StatusCode, Error> {
    let visitor = Visitor { channel: WEB_CHANNEL, alias: caller.alias };
    match web.bus.request(&Identify { visitor, token }).await? {
        Outcome::Refused { reason } => Err(refused(reason)),
        Outcome::Accepted
        | Outcome::Stale
        | Outcome::Deferred
        | Outcome::Granted { .. }
        | Outcome::SignInCode { .. } => Ok(StatusCode::NO_CONTENT),
    }
}

/// Not 401, which would tell a client that its visitor key is at fault.
fn refused(reason: String) -> Error {
    Error::new(StatusCode::UNPROCESSABLE_ENTITY, reason).coded(prusik_http::Code::SignInRefused)
}
