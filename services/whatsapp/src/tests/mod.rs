//! The adapter on the in-process bus, between real HTTP from Meta and the stand-in's Graph API.

mod arrivals;
mod files;
mod receiving;
mod sending;
mod setup;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use prusik_bus::Bus;
use prusik_conversation::Envelope;
use prusik_messages::Role;
use prusik_stand_ins::meta::Channel::Whatsapp;
use prusik_stand_ins::meta::{MetaStandIn, Person};

use crate::Options;

const PHONE: &str = "447700900123";

struct Rig {
    meta: MetaStandIn,
    bus: Bus,
    url: String,
}

impl Rig {
    async fn start(changes: &[(&str, &str)]) -> Self {
        let (meta, bus) = (MetaStandIn::start().await, Bus::in_process(Role::Orchestrator));
        let router = crate::start(options(&meta, changes), bus.as_role(Role::of(crate::CHANNEL))).await.unwrap();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(async move { axum::serve(listener, router).await });
        Self { meta, bus, url }
    }

    /// Until this is called, nothing takes inputs from the bus.
    async fn record(&self) -> Arc<Mutex<Vec<Envelope>>> {
        let published = Arc::new(Mutex::new(Vec::new()));
        let sink = published.clone();
        let commit = move |inputs: Vec<(Role, Envelope)>| {
            assert!(inputs.iter().all(|(role, envelope)| role.may_publish(envelope)));
            sink.lock().unwrap().extend(inputs.into_iter().map(|(_, envelope)| envelope));
            async { Ok(()) }
        };
        self.bus.consume(commit).await.unwrap();
        published
    }
}

fn options(meta: &MetaStandIn, changes: &[(&str, &str)]) -> Options {
    let changes = changes.iter().map(|(name, value)| (format!("PRUSIK_WHATSAPP_{name}"), value.to_string()));
    let settings: HashMap<_, _> = meta.settings().into_iter().chain(changes).collect();
    Options::from_settings(&|name| settings.get(name).cloned()).unwrap().unwrap()
}

fn visitor() -> Person {
    Person::new(Whatsapp, PHONE)
}
