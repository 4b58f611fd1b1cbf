//! The console over HTTP, with only the orchestrator's stored values behind it. The browser tests run the whole engine.

mod input;
mod limits;
mod routes;
mod staff;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use prusik_bus::Bus;
use prusik_messages::{CompareAndSwap, List, Page, ReadValues, Role};
use prusik_workspace::{Source, Workspace};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};

use crate::Options;

const TOKEN: &str = "the admin token";
const PASSWORD: &str = "wedge and throw";
const ID: &str = "c0123456789abcdef";

struct Fixture {
    url: String,
    client: Client,
    values: Arc<Mutex<BTreeMap<String, Value>>>,
}

struct Session {
    cookie: String,
    csrf: String,
}

impl Fixture {
    async fn start() -> Self {
        let (bus, values) = (Bus::in_process(Role::Orchestrator), Arc::<Mutex<BTreeMap<String, Value>>>::default());
        let (read, swapped) = (values.clone(), values.clone());
        let reading = bus.serve(move |_, ReadValues { prefix }| {
            let all = read.lock().unwrap().clone();
            async move { Ok(all.into_iter().filter(|(name, _)| name.starts_with(&prefix)).collect()) }
        });
        reading.await.unwrap();
        let swapping = bus.serve(move |_, CompareAndSwap { name, expected, value }| {
            let mut values = swapped.lock().unwrap();
            let unchanged = values.get(&name) == expected.as_ref();
            if unchanged {
                values.remove(&name);
                values.extend(value.map(|value| (name, value)));
            }
            async move { Ok(unchanged) }
        });
        swapping.await.unwrap();
        bus.serve(async |_, _: List| Ok(Page::default())).await.unwrap();
        prusik_admin::serve_tries(&bus).await.unwrap();
        let files = [("prusik.yml".into(), "workspace: kiln\nagent: {instructions: Help.}".into())].into();
        let workspace = tokio::sync::watch::channel(Arc::new(Workspace::load(Source { files }).unwrap())).1.into();
        let endpoints = ["whatsapp", "instagram", "web", "terminal"].map(prusik_conversation::Channel::new);
        let endpoints = endpoints.map(prusik_upgrade::first_release_endpoint).into_iter().collect();
        let options = Options {
            admin_token: TOKEN.into(),
            workspace,
            endpoints,
            file_limits: Vec::new(),
            prices: None,
            other_paths: json!({}),
        };
        let router = crate::start(options, bus.as_role(Role::Console)).await.unwrap();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router.into_make_service_with_connect_info::<SocketAddr>()).into_future());
        Self { url, client: Client::builder().no_proxy().build().unwrap(), values }
    }

    /// `line` is a method, a space and a path, which is under `/api/v1` unless it starts with a slash.
    fn request(&self, line: &str) -> RequestBuilder {
        let (method, path) = line.split_once(' ').unwrap();
        let base = if path.starts_with('/') { "" } else { "/api/v1/" };
        self.client.request(method.parse::<Method>().unwrap(), format!("{}{base}{path}", self.url))
    }

    async fn admin(&self, line: &str, body: Value) -> (u16, Value) {
        answer(self.request(line).bearer_auth(TOKEN).json(&body)).await
    }

    async fn add(&self, name: &str, role: &str) {
        assert_eq!(self.admin("POST staff", json!({"name": name, "role": role, "password": PASSWORD})).await.0, 200);
    }

    async fn link(&self, role: &str) -> Value {
        let (_, link) = self.admin("POST staff/links", json!({"name": "Ana", "role": role})).await;
        json!({"link": link["path"].as_str().unwrap().strip_prefix("/inbox#link=").unwrap()})
    }

    async fn sign_in(&self, credentials: &Value) -> Result<Session, u16> {
        let response = self.request("POST session").json(credentials).send().await.unwrap();
        let cookie = response.headers().get("set-cookie").ok_or(response.status().as_u16())?;
        let cookie = cookie.to_str().unwrap().split(';').next().unwrap().to_owned();
        Ok(Session { cookie, csrf: response.json::<Value>().await.unwrap()["csrf"].as_str().unwrap().into() })
    }

    fn within(&self, session: &Session, line: &str) -> RequestBuilder {
        self.request(line).header("cookie", &session.cookie).header("prusik-csrf", &session.csrf)
    }
}

async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

async fn answer(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap())
}
