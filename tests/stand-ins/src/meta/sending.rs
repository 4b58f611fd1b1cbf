//! `POST /{node}/messages`, and its scripted faults.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{Channel, Fault, Refusal, Sent, Shared, Signal, World, drop_connection, rules};

pub(super) async fn receive(
    State(shared): State<Arc<Shared>>,
    Path(node): Path<String>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Result<Response, Refusal> {
    let is_signal = body["status"].is_string() || body["sender_action"].is_string();
    if is_signal {
        return shared.change(|world| signal(world, sender(world, &node, &headers)?, &body));
    }
    let (sent, fault) = shared.change(|world| {
        world.attempts += 1;
        let sent = sender(world, &node, &headers).and_then(|channel| rules::admit(world, channel, &node, body));
        let sent = sent.inspect_err(|refusal| world.refusals.push(refusal.code))?;
        let fault = world.refused_recipients.get(&sent.to).cloned().or_else(|| world.faults.pop_front());
        Ok::<_, Refusal>((sent, fault))
    })?;
    let answer = Json(match sent.channel {
        Channel::Whatsapp => {
            let field = if sent.to.contains('.') { "user_id" } else { "wa_id" };
            let contact = json!({"input": sent.to, field: sent.to});
            json!({"messaging_product": "whatsapp", "contacts": [contact], "messages": [{"id": sent.id}]})
        }
        Channel::Instagram => json!({"recipient_id": sent.to, "message_id": sent.id}),
    });
    match fault {
        None => deliver(&shared, sent),
        Some(Fault::Error(code)) => return Err(Refusal::new(code, None, "A scripted fault")),
        Some(Fault::Suberror(code, subcode)) => return Err(Refusal::new(code, Some(subcode), "A scripted fault")),
        Some(Fault::Http(status)) => return Ok(StatusCode::from_u16(status).expect("an HTTP status").into_response()),
        Some(Fault::Delay(gate)) => {
            let delivering = tokio::spawn(async move {
                gate.wait().await;
                deliver(&shared, sent);
            });
            let _ = delivering.await;
        }
        Some(Fault::AcceptThenDelay(gate)) => {
            deliver(&shared, sent);
            gate.wait().await;
        }
        Some(Fault::AcceptThenDrop) => {
            deliver(&shared, sent);
            drop_connection();
        }
        Some(Fault::Drop) => drop_connection(),
    }
    Ok(answer.into_response())
}

pub(super) fn sender(world: &World, node: &str, headers: &HeaderMap) -> Result<Channel, Refusal> {
    let channel = world.authorise(headers)?;
    let own = node == channel.account_id() || (channel == Channel::Instagram && node == "me");
    let own = own || world.other_accounts.contains(&(channel, node.into()));
    own.then_some(channel).ok_or_else(|| Refusal::new(100, Some(33), "No such object"))
}

/// A business-scoped id in `to` is accepted, and never arrives.
fn deliver(shared: &Shared, sent: Sent) {
    if !sent.body["to"].as_str().is_some_and(|to| to.contains('.')) {
        shared.change(|world| world.sent.push(sent));
    }
}

fn signal(world: &mut World, channel: Channel, body: &Value) -> Result<Response, Refusal> {
    let (about, read, typing) = match channel {
        Channel::Whatsapp => {
            let valid = body["messaging_product"] == "whatsapp" && body["status"] == "read";
            (body["message_id"].as_str().filter(|_| valid), true, body["typing_indicator"]["type"] == "text")
        }
        Channel::Instagram => {
            let (action, alone) = (&body["sender_action"], body["message"].is_null());
            (body["recipient"]["id"].as_str().filter(|_| alone), action == "mark_seen", action == "typing_on")
        }
    };
    let about = about.ok_or_else(|| Refusal::new(100, None, "Invalid parameter"))?.into();
    world.signals.push(Signal { channel, about, read, typing });
    Ok(Json(json!({"success": true})).into_response())
}
