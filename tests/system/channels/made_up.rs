//! A channel that the rest of the code has never heard of. This file holds all that it takes: its service and the wiring.

use std::net::SocketAddr;
use std::sync::Arc;

use prusik_bus::Bus;
use prusik_conversation::{Channel, Endpoints};
use prusik_identity::SealingKey;
use prusik_messages::Role;
use prusik_store::Store;
use prusik_workspace::{Source, Workspace};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;

use crate::support::{ADMIN_TOKEN, answer, assert_has, eventually, http, items, text, until};

/// Short plain texts, at any time.
mod pager {
    use prusik_bus::Bus;
    use prusik_conversation::{
        Address, Capabilities, Channel, Endpoint, Envelope, Inbound, Input, Length, Markup, Parcel, Payload,
        SendOutcome, Surface,
    };
    use prusik_messages::{Limits, Pace, Transmit};
    use tokio::sync::watch;

    pub const CHANNEL: Channel = Channel::new("pager");
    pub const TEXT_BYTES_MAX: u32 = 120;

    pub fn endpoint() -> Endpoint {
        let surface =
            Surface { markup: Markup::Plain, text_max: Some(Length::Bytes(TEXT_BYTES_MAX)), ..Surface::default() };
        let capabilities = Capabilities { push: true, surface, ..Capabilities::default() };
        Endpoint { channel: CHANNEL, account: None, capabilities }
    }

    pub struct Service {
        bus: Bus,
        sent: watch::Receiver<Vec<Parcel>>,
    }

    pub async fn start(bus: Bus) -> Service {
        let (sender, sent) = watch::channel(Vec::new());
        bus.serve(|_, _: Limits| async { Ok(Pace::default()) }).await.unwrap();
        let transmit = move |_, Transmit { parcel, .. }| {
            sender.send_modify(|sent| sent.push(parcel));
            async { Ok(SendOutcome::Sent { external_id: None }) }
        };
        bus.serve(transmit).await.unwrap();
        Service { bus, sent }
    }

    impl Service {
        pub async fn receive(&self, from: &str, id: &str, text: &str) {
            let address = Address { user_id: Some(from.into()), phone: None };
            let input = Input::Message(Inbound { address, text: text.into(), ..Inbound::default() });
            let envelope = Envelope {
                channel: CHANNEL,
                aliases: vec![from.into()],
                dedup_key: Some(id.into()),
                input,
                account: Some("mast-1".into()),
            };
            self.bus.publish(vec![envelope]).await.unwrap();
        }

        pub fn sent_to(&self, user: &str) -> Vec<String> {
            let text = |parcel: &Parcel| match &parcel.payload {
                Payload::Text { text, .. } => text.clone(),
                _ => panic!("a pager has no templates"),
            };
            self.sent.borrow().iter().filter(|parcel| parcel.to.user_id.as_deref() == Some(user)).map(text).collect()
        }
    }
}

struct Wired {
    pager: pager::Service,
    url: String,
    orchestrator: prusik_orchestrator::Handle,
    _data: tempfile::TempDir,
}

fn shipped() -> [prusik_conversation::Endpoint; 4] {
    [prusik_whatsapp::endpoint(), prusik_instagram::endpoint(), prusik_web::endpoint(), prusik_console::endpoint()]
}

impl Wired {
    async fn start() -> Self {
        let endpoints: Endpoints = shipped().into_iter().chain([pager::endpoint()]).collect();
        let manifest = "workspace: tea\nagent: {instructions: Help.}\n";
        let workspace = Workspace::load(Source { files: [("prusik.yml".into(), manifest.into())].into() }).unwrap();
        let (_, workspace) = watch::channel(Arc::new(workspace));
        let (bus, data) = (Bus::in_process(Role::Console), tempfile::tempdir().unwrap());

        let pager = pager::start(bus.as_role(Role::of(pager::CHANNEL))).await;
        prusik_delivery::start(bus.as_role(Role::Delivery)).await.unwrap();
        let store = Arc::new(Store::open(data.path(), SealingKey::generate()).unwrap());
        let mut options = prusik_orchestrator::Options::from_settings(&|_| None, store, workspace.clone()).unwrap();
        options.endpoints = endpoints.clone();
        let orchestrator = prusik_orchestrator::start(options, bus.as_role(Role::Orchestrator)).await.unwrap();
        let options = prusik_console::Options {
            admin_token: ADMIN_TOKEN.into(),
            workspace: Some(workspace),
            endpoints,
            file_limits: Vec::new(),
            prices: None,
            other_paths: json!({}),
        };
        let console = prusik_console::start(options, bus).await.unwrap();

        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/api/v1", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, console.into_make_service_with_connect_info::<SocketAddr>()).into_future());
        Self { pager, url, orchestrator, _data: data }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        http().request(method, format!("{}{path}", self.url)).bearer_auth(ADMIN_TOKEN)
    }

    async fn get(&self, path: &str) -> Value {
        let (status, body) = answer(self.request(Method::GET, path)).await;
        assert_eq!(status, 200, "{path}: {body}");
        body
    }

    async fn listed(&self, query: &str) -> Vec<String> {
        let page = self.get(&format!("/conversations?{query}")).await;
        items(&page["conversations"]).iter().map(|row| text(&row["id"]).into()).collect()
    }
}

#[tokio::test]
async fn a_made_up_channel_is_answered_listed_searched_exported_and_erased() {
    let wired = Wired::start().await;
    for _delivery in 0..2 {
        wired.pager.receive("ana", "m1", "Do you stock marmalade?").await;
    }
    until("the whole answer", async || wired.pager.sent_to("ana").concat().contains("restart")).await;
    let parts = wired.pager.sent_to("ana");
    let fits = |part: &String| part.len() <= pager::TEXT_BYTES_MAX as usize && !part.contains(['*', '`']);
    assert!(parts.len() > 1 && parts.iter().all(fits), "{parts:?}");

    let id = eventually("its row", async || wired.listed("channel=pager").await.pop()).await;
    for query in ["", "contact=ana", "text=marmalade", "text=marmalade&channel=pager"] {
        until(query, async || wired.listed(query).await == [id.clone()]).await;
    }
    assert!(wired.listed("channel=web").await.is_empty());
    let state = wired.get(&format!("/conversations/{id}")).await;
    assert_eq!((text(&state["channel"]), &state["visitor_messages"]), ("pager", &json!(1)));
    assert!(items(&wired.get("/session").await["channels"]).contains(&json!("pager")));

    let export = wired.request(Method::GET, &format!("/conversations/{id}/export")).send().await.unwrap();
    let export = export.text().await.unwrap();
    ["marmalade", r#""channel":"pager""#, r#""account":"mast-1""#].iter().for_each(|part| assert_has(&export, part));
    assert_eq!(wired.get("/contacts/ana").await["conversations"][0]["id"], id);

    let (status, erased) = answer(wired.request(Method::DELETE, "/contacts/ana")).await;
    assert_eq!((status, &erased["conversations"]), (200, &json!(1)), "{erased}");
    for query in ["", "channel=pager", "contact=ana", "text=marmalade"] {
        assert!(wired.listed(query).await.is_empty(), "{query}");
    }
    for path in [format!("/conversations/{id}"), "/contacts/ana".into()] {
        assert_eq!(answer(wired.request(Method::GET, &path)).await.0, 404, "{path}");
    }
    wired.orchestrator.drain().await;
}

#[tokio::test]
async fn with_no_window_the_business_writes_first_and_an_unknown_channel_is_refused() {
    let wired = Wired::start().await;
    let send =
        |to: Value| answer(wired.request(Method::POST, "/messages").json(&json!({"to": to, "text": "**Tea** is in"})));
    let (status, sent) = send(json!({"channel": "pager", "user_id": "bo"})).await;
    assert_eq!(status, 200, "{sent}");
    until("the message", async || wired.pager.sent_to("bo") == ["Tea is in"]).await;

    let (status, refusal) = send(json!({"channel": "pager", "phone": "+447700900123"})).await;
    assert_eq!(status, 400);
    assert_has(text(&refusal["error"]), "`channel` pager with a `user_id`");
    let filtered = answer(wired.request(Method::GET, "/conversations?channel=Fax")).await;
    for (status, refusal) in [filtered, send(json!({"channel": "fax", "user_id": "bo"})).await] {
        assert_eq!(status, 400);
        assert_has(text(&refusal["error"]), "whatsapp, instagram, web, terminal, pager");
    }
    wired.orchestrator.drain().await;
}

/// The core's own tests run on the first release's endpoints, since it cannot depend on a service. Those offer no
/// options to tap, which `choices.rs` tests.
#[test]
fn the_shipped_endpoints_are_those_that_the_core_is_tested_on() {
    let names = ["whatsapp", "instagram", "web", "terminal"].map(Channel::new);
    let mut shipped = shipped();
    shipped.iter_mut().for_each(|endpoint| endpoint.capabilities.taps = Default::default());
    assert_eq!(shipped, names.map(prusik_upgrade::first_release_endpoint));
}
