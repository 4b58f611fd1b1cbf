//! What Meta says about accounts, subscriptions and tokens.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::{
    BUSINESS_ACCOUNT_ID, Channel, INSTAGRAM_ACCOUNT_ID, PHONE_NUMBER_ID, Refusal, Shared, World, media, unique,
};

pub(super) async fn describe(
    State(shared): State<Arc<Shared>>,
    Path(node): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Result<Json<Value>, Refusal> {
    let channel = shared.read().authorise(&headers)?;
    let is_number = node == PHONE_NUMBER_ID || shared.read().other_accounts.contains(&(channel, node.clone()));
    let about = match (channel, node.as_str()) {
        (Channel::Whatsapp, "me") => Some(json!({"id": "770000000000044", "name": "Stand-in system user"})),
        (Channel::Whatsapp, id) if is_number => {
            let mut about = json!({"id": id});
            for field in query.get("fields").map_or("display_phone_number", String::as_str).split(',') {
                about[field] = match field {
                    "display_phone_number" => "+44 20 7946 0000".into(),
                    "health_status" => health(&shared.read()),
                    _ => return Err(Refusal::new(100, None, "No such field")),
                };
            }
            Some(about)
        }
        (Channel::Whatsapp, media_id) => shared.change(|world| media::describe(world, media_id)),
        // As at Meta, `id` is not the one that webhooks carry.
        (Channel::Instagram, "me" | INSTAGRAM_ACCOUNT_ID) => {
            Some(json!({"id": "9990000000000055", "user_id": INSTAGRAM_ACCOUNT_ID, "username": "stand.in"}))
        }
        (Channel::Instagram, _) => None,
    };
    about.map(Json).ok_or_else(|| Refusal::new(100, Some(33), "No such object"))
}

/// The whole is as healthy as its worst part. As at Meta, a number that can send still lists errors about calls.
fn health(world: &World) -> Value {
    let part = |kind, id, status| json!({"entity_type": kind, "id": id, "can_send_message": status});
    let errors =
        |code, what, remedy| json!([{"error_code": code, "error_description": what, "possible_solution": remedy}]);
    let mut number = part("PHONE_NUMBER", PHONE_NUMBER_ID, "AVAILABLE");
    number["can_receive_call_sip"] = "BLOCKED".into();
    number["errors"] = errors(138024, "SIP is off.", "Turn SIP on.");
    let mut account = part("WABA", BUSINESS_ACCOUNT_ID, "AVAILABLE");
    let mut business = part("BUSINESS", "770000000000055", "AVAILABLE");
    let mut whole = "AVAILABLE";
    if world.business_unverified {
        whole = "LIMITED";
        business["can_send_message"] = whole.into();
        business["errors"] = errors(141010, "The business is not verified.", "Start its verification.");
        business["additional_info"] = json!(["Fewer people can be reached."]);
    }
    if world.free_messages_left.is_some() {
        whole = "BLOCKED";
        account["can_send_message"] = whole.into();
        account["errors"] = errors(141006, "Payment has a problem.", "Add a way to pay.");
    }
    json!({"can_send_message": whole, "entities": [number, account, business, part("APP", "66", "AVAILABLE")]})
}

pub(super) async fn subscribed_apps(
    State(shared): State<Arc<Shared>>,
    Path(node): Path<String>,
    headers: HeaderMap,
) -> Result<Json<Value>, Refusal> {
    let world = shared.read();
    let channel = world.authorise(&headers)?;
    let app = match (channel, node.as_str()) {
        (Channel::Whatsapp, BUSINESS_ACCOUNT_ID) => {
            json!({"whatsapp_business_api_data": {"id": "66", "name": "Stand-in app"}})
        }
        (Channel::Instagram, "me" | INSTAGRAM_ACCOUNT_ID) => json!({"id": "66", "subscribed_fields": ["messages"]}),
        _ => return Err(Refusal::new(100, Some(33), "No such object")),
    };
    let apps = if world.unsubscribed.contains(&channel) { Vec::new() } else { vec![app] };
    Ok(Json(json!({"data": apps})))
}

/// The old token stays valid until a test revokes it.
pub(super) async fn refresh(
    State(shared): State<Arc<Shared>>,
    Query(query): Query<HashMap<String, String>>,
) -> Result<Json<Value>, Refusal> {
    let given = |name| query.get(name).map_or("", String::as_str);
    shared.change(|world| {
        if world.owner_of(given("access_token"))? != Channel::Instagram || given("grant_type") != "ig_refresh_token" {
            return Err(Refusal::new(100, None, "Invalid parameter"));
        }
        if !std::mem::take(&mut world.refreshable) {
            return Err(Refusal::new(100, None, "The token is less than 24 hours old"));
        }
        let token = unique("stand-in-refreshed-");
        world.tokens.insert((Channel::Instagram, token.clone()));
        world.refreshed_tokens.push(token.clone());
        Ok(Json(json!({"access_token": token, "token_type": "bearer", "expires_in": 5_184_000})))
    })
}
