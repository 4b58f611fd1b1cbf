//! Wiring: starts the chosen services on one bus and one listener.

pub mod channels;
pub mod data;
mod folder;
mod health;
mod live;
mod server;

use std::sync::Arc;

use anyhow::{Context, Error, Result, bail};
use axum::Router;
use prusik_bus::{Bus, NatsOptions};
use prusik_conversation::Endpoints;
use prusik_messages::Role;
use prusik_store::Store;
use prusik_workspace::Workspace;
use tokio::net::TcpListener;
use tokio::sync::watch;

use crate::place::Place;
use crate::settings::Settings;

const LISTEN_DEFAULT: &str = "127.0.0.1:7700";

pub struct Plan {
    /// None means all whose settings are there.
    pub roles: Vec<Role>,
    pub workspace: Workspace,
    pub listener: TcpListener,
}

pub struct Engine {
    pub url: String,
    /// One line for each thing that an operator would want to know at start-up.
    pub notes: Vec<String>,
    /// Which model answers, if this process runs the orchestrator.
    pub model: Option<String>,
    orchestrator: Option<prusik_orchestrator::Handle>,
    bus: Bus,
    _advertised: Option<data::Advertised>,
}

pub async fn listen(settings: &Settings) -> Result<TcpListener> {
    let address = settings.get("PRUSIK_LISTEN").unwrap_or_else(|| LISTEN_DEFAULT.into());
    TcpListener::bind(&address).await.map_err(|error| match error.kind() {
        std::io::ErrorKind::AddrInUse => {
            Error::msg(format!("{address} is in use. Stop what listens there, or choose another port with --listen"))
        }
        _ => Error::msg(format!(
            "cannot listen on {address}: {error}. Give --listen an address such as {LISTEN_DEFAULT}"
        )),
    })
}

pub fn nats_options(settings: &Settings, slug: &str) -> Result<Option<NatsOptions>> {
    let Some(url) = settings.get("PRUSIK_NATS") else { return Ok(None) };
    let replicas = settings.get("PRUSIK_NATS_REPLICAS").map(|text| {
        let number = text.parse().ok().filter(|number| (1..=5).contains(number));
        number.context("PRUSIK_NATS_REPLICAS must be a number from 1 to 5. Leave it out for three in a cluster")
    });
    Ok(Some(NatsOptions {
        url,
        slug: slug.into(),
        credentials_file: settings.get("PRUSIK_NATS_CREDENTIALS").map(Into::into),
        ca_file: settings.get("PRUSIK_NATS_CA").map(Into::into),
        replicas: replicas.transpose()?,
        roles: channels::roles(),
    }))
}

struct Wiring<'a> {
    place: &'a Place,
    bus: Bus,
    workspace: watch::Receiver<Arc<Workspace>>,
    live: watch::Receiver<Arc<Workspace>>,
    endpoints: Endpoints,
    over_nats: bool,
    notes: Vec<String>,
    model: Option<String>,
}

impl Engine {
    pub async fn start(place: &Place, Plan { roles, workspace, listener }: Plan) -> Result<Self> {
        let server = server::Server::from_settings(&place.settings)?;
        let nats = nats_options(&place.settings, &workspace.slug)?;
        let bus = match &nats {
            Some(options) => Bus::over_nats(Role::Console, options).await?,
            None => Bus::in_process(Role::Console),
        };
        let workspace = folder::follow(place.folder.clone(), workspace);
        let (live_sender, live) = watch::channel(workspace.borrow().clone());
        let endpoints = channels::CHANNELS.clone();
        // Each starts at zero, so that an alert on an increase sees the first message.
        for endpoint in endpoints.iter().filter(|endpoint| !endpoint.capabilities.for_testing) {
            prusik_telemetry::metrics::METRICS.messages.add(endpoint.channel.name(), 0);
        }
        let mut wiring = Wiring {
            place,
            bus,
            workspace,
            live,
            endpoints,
            over_nats: nats.is_some(),
            notes: Vec::new(),
            model: None,
        };
        let runs = |role: Role| roles.is_empty() || roles.contains(&role);

        // The data folder's lock comes first, so that a second engine starts nothing.
        let log = runs(Role::Orchestrator).then(|| data::open_log(place, wiring.over_nats)).transpose()?;
        let mut router = Router::new();
        for role in channels::roles().into_iter().filter(|role| runs(*role)) {
            router = router.merge(wiring.start(role, !roles.is_empty()).await?);
        }
        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(std::net::Ipv4Addr::LOCALHOST.into());
        }
        let url = format!("http://{address}");
        let orchestrator = match log {
            Some(log) => Some(wiring.start_orchestrator(log, runs(Role::Console).then_some(&*url)).await?),
            None => None,
        };
        if let Some(role) = [Role::Console, Role::Web].into_iter().find(|role| runs(*role)) {
            live::follow(wiring.bus.as_role(role), live_sender).await;
        }
        let role = roles.first().copied().unwrap_or(Role::Console);
        let app = health::around(router, wiring.bus.as_role(role), orchestrator.clone());

        tokio::spawn(server.run(listener, app));
        let advertised = runs(Role::Console).then(|| data::advertise(&place.data()?, &url)).transpose()?;
        let Wiring { notes, model, bus, .. } = wiring;
        Ok(Self { url, notes, model, orchestrator, bus, _advertised: advertised.flatten() })
    }

    pub async fn stop(self) {
        if let Some(orchestrator) = &self.orchestrator {
            orchestrator.drain().await;
        }
        self.bus.drain().await;
    }
}

impl Wiring<'_> {
    async fn start(&mut self, role: Role, named: bool) -> Result<Router> {
        let (bus, workspace, place) = (self.bus.as_role(role), self.live.clone(), self.place);
        let get = |name: &str| place.settings.get(name);
        let warn_of_unlisted = |settings: &prusik_meta_adapter::Settings| {
            channels::unlisted_accounts(&workspace.borrow(), settings)
                .iter()
                .for_each(|problem| tracing::warn!("{problem}"));
        };
        let started = match role {
            Role::Adapter(prusik_whatsapp::CHANNEL) => {
                let options = prusik_whatsapp::Options::from_settings(&get).map_err(Error::msg)?;
                let Some(options) = options else { return self.unconfigured(role, named) };
                warn_of_unlisted(options.settings());
                prusik_whatsapp::start(options, bus).await
            }
            Role::Adapter(prusik_instagram::CHANNEL) => {
                let options = prusik_instagram::Options::from_settings(&get).map_err(Error::msg)?;
                let Some(options) = options else { return self.unconfigured(role, named) };
                warn_of_unlisted(options.settings());
                prusik_instagram::start(options, bus, place.data()?).await
            }
            Role::Adapter(channel) => bail!("{channel} has an endpoint and no service. Start one in `Wiring::start`"),
            Role::Web => {
                let options = prusik_web::Options::from_settings(&get, workspace).map_err(Error::msg)?;
                prusik_web::start(options, bus).await
            }
            Role::Console => {
                let (admin_token, other_paths) = (data::admin_token(place, true)?, prusik_web::openapi_paths());
                let (endpoints, prices) =
                    (self.endpoints.clone(), prusik_console::Prices::from_settings(&get).map_err(Error::msg)?);
                let options = prusik_console::Options {
                    admin_token,
                    workspace: Some(workspace),
                    endpoints,
                    file_limits: channels::file_limits(),
                    prices,
                    other_paths,
                };
                prusik_console::start(options, bus).await
            }
            Role::Delivery => {
                prusik_delivery::start(bus).await.map(|()| Router::new()).map_err(|error| error.to_string())
            }
            // It starts last, so that the work it resumes finds the others there.
            Role::Orchestrator => Ok(Router::new()),
        };
        started.map_err(Error::msg)
    }

    fn unconfigured(&mut self, role: Role, named: bool) -> Result<Router> {
        let prefix = format!("PRUSIK_{}", role.name().to_uppercase());
        let remedy = format!(
            "{role} is off. Set {prefix}_APP_SECRET, _VERIFY_TOKEN, _TOKEN and its id, as docs/{role}.md shows"
        );
        if named {
            bail!(remedy);
        }
        self.notes.push(format!("{role}: off"));
        Ok(health::switched_off(&format!("/webhooks/{role}"), remedy))
    }

    async fn start_orchestrator(&mut self, log: Store, console: Option<&str>) -> Result<prusik_orchestrator::Handle> {
        let get = |name: &str| self.place.settings.get(name);
        let options = prusik_orchestrator::Options::from_settings(&get, Arc::new(log), self.workspace.clone());
        let mut options = options.map_err(Error::msg)?;
        options.environment_secrets = self.place.settings.tool_secrets();
        let assumed = console.map(|url| prusik_orchestrator::PublicUrl { url: url.into(), is_assumed: true });
        options.public_url = options.public_url.or(assumed);
        (options.folder_path, options.endpoints) = (self.place.folder.clone(), self.endpoints.clone());
        self.notes.push(format!("model: {}", self.model.insert(options.model.describe())));
        self.notes.push(format!("guardrail: {}", options.guardrail.as_ref().map_or("off".into(), |g| g.describe())));
        let handle =
            prusik_orchestrator::start(options, self.bus.as_role(Role::Orchestrator)).await.map_err(Error::msg)?;
        for name in handle.missing_secrets() {
            tracing::warn!("the secret {name} is not set, so its tools will fail. Run `prusik secrets set {name}`");
        }
        Ok(handle)
    }
}
