//! The adapter on the in-process bus, against the stand-in's Graph API.

mod account;
mod arrivals;
mod sending;

use std::collections::HashMap;
use std::path::Path;

use prusik_bus::Bus;
use prusik_conversation::{Address, ConversationId, Parcel, Payload, SendId, SendOutcome};
use prusik_messages::{Role, Transmit};
use prusik_stand_ins::meta::Channel::Instagram;
use prusik_stand_ins::meta::MetaStandIn;

use crate::Options;

const VISITOR: &str = "6600000000000077";

fn options(meta: &MetaStandIn, changes: &[(&str, &str)]) -> Options {
    let changes = changes.iter().map(|(name, value)| (format!("PRUSIK_INSTAGRAM_{name}"), value.to_string()));
    let settings: HashMap<_, _> = meta.settings().into_iter().chain(changes).collect();
    Options::from_settings(&|name| settings.get(name).cloned()).unwrap().unwrap()
}

async fn start(options: Options, data: &Path) -> (Bus, axum::Router) {
    let bus = Bus::in_process(Role::Orchestrator);
    let router = crate::start(options, bus.as_role(Role::of(crate::CHANNEL)), data.into()).await.unwrap();
    (bus, router)
}

fn parcel(text: &str) -> Parcel {
    Parcel {
        conversation: ConversationId::new("contact", 7),
        id: SendId { message: 1, part: 0, attempt: 0 },
        channel: crate::CHANNEL,
        to: Address { user_id: Some(VISITOR.into()), phone: None },
        payload: Payload::Text { text: text.into(), buttons: Vec::new() },
        human_agent: false,
        account: None,
    }
}

async fn send(bus: &Bus, parcel: Parcel) -> SendOutcome {
    bus.as_role(Role::Delivery)
        .request(&Transmit { parcel, deadline: prusik_meta_adapter::now() + 15_000, file: None })
        .await
        .unwrap()
}

fn kind(outcome: SendOutcome) -> String {
    serde_json::to_value(outcome).unwrap()["type"].as_str().unwrap().into()
}
