//! The bus over NATS. Subjects name the sender's role, so that the server's permissions can hold each role to its own.

mod bucket;
mod inputs;
mod journal;
mod lanes;
mod large;
mod objects;
mod queue;
mod reader;
mod requests;
mod sealing;
mod streams;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, RwLock};

use async_nats::connection::State;
use async_nats::{Client, ConnectOptions, Message, RequestErrorKind, ServerAddr, Subject, jetstream};
use bytes::Bytes;
use futures::{Stream, StreamExt};
use tokio::sync::watch;

pub use self::bucket::{Bucket, Stored};
pub use self::inputs::Router;
pub use self::journal::{Appended, Entries, Extent, Journal, JournalEntry, NewEntry};
pub use self::objects::Objects;
pub use self::requests::{Held, hedged};
use self::streams::Kept;
pub use self::streams::patiently;
use crate::{Consumer, EncodedHandler, Error, Role, decode, encode};
use prusik_messages::Update;

/// For what the server itself answers. A request that a restart of the server lost would otherwise wait for ever.
const SERVER_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(5);
/// A frozen server accepts a connection and then says nothing, so this is what trying it costs.
const CONNECT_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(2);
const INBOX: &str = "_INBOX.";
/// Older servers can lose a stream in a crash.
const SERVER_VERSION_MIN: (i64, i64, i64) = (2, 10, 23);

#[derive(Clone, Default)]
pub struct NatsOptions {
    /// One URL, or several with commas between. It may hold a user and password.
    pub url: String,
    /// The workspace's slug, which lets deployments share a cluster.
    pub slug: String,
    pub credentials_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    /// Copies of each stream. The default is three in a cluster.
    pub replicas: Option<usize>,
    /// Every role that there is, since a NATS user may be named after one.
    pub roles: Vec<Role>,
}

pub(crate) struct Nats {
    client: Client,
    jetstream: jetstream::Context,
    slug: String,
    replicas: Option<usize>,
    keys: sealing::Keys,
    /// Names this connection's inboxes, so that the server's permissions can keep its replies from other users.
    user: String,
    /// Cloned by whatever a drain must wait for.
    busy: Arc<()>,
    draining: watch::Sender<bool>,
    pub intake: inputs::Intake,
    /// The orchestrator's, which serve the partitions that it holds.
    handlers: RwLock<HashMap<String, EncodedHandler>>,
    consumer: RwLock<Option<Consumer>>,
}

impl Nats {
    pub async fn connect(options: &NatsOptions) -> Result<Self, Error> {
        let servers: Vec<ServerAddr> =
            options.url.split(',').map(|url| url.trim().parse()).collect::<Result<_, _>>().map_err(|_| {
                Error::Transport("--nats is not a NATS URL. Write it like nats://127.0.0.1:4222".into())
            })?;
        // Named without credentials, since this goes into errors.
        let place = servers.iter().map(|s| format!("{}:{}", s.host(), s.port())).collect::<Vec<_>>().join(", ");

        let mut connect = ConnectOptions::new().name("prusik").request_timeout(Some(SERVER_TIMEOUT));
        // A frozen server answers nothing, and is left after two missed pings.
        connect = connect.ping_interval(std::time::Duration::from_secs(1));
        let login = servers.iter().find_map(|server| server.username().zip(server.password()));
        let file_name = options.credentials_file.as_ref().and_then(|file| file.file_stem()?.to_str());
        let user = login.map(|(user, _)| user).or(file_name).unwrap_or("anyone").replace(|c| !fits_a_subject(c), "_");
        connect = connect.custom_inbox_prefix(format!("{INBOX}{user}")).connection_timeout(CONNECT_TIMEOUT);
        if let Some((user, password)) = login {
            connect = connect.user_and_password(user.into(), password.into());
        }
        if let Some(file) = &options.credentials_file {
            connect = connect.credentials_file(file).await.map_err(|error| {
                Error::Transport(format!("{} cannot be read: {error}. Check --nats-credentials", file.display()))
            })?;
        }
        if let Some(file) = &options.ca_file {
            connect = connect.add_root_certificates(file.clone()).require_tls(true);
        }
        let client = connect.connect(servers).await.map_err(|error| {
            let remedy = match error.kind() {
                async_nats::ConnectErrorKind::AuthorizationViolation => "Correct the user and password in PRUSIK_NATS",
                _ => "Start it with `nats-server -js`, or correct --nats",
            };
            Error::Transport(format!("NATS at {place} cannot be reached: {error}. {remedy}"))
        })?;

        let (major, minor, patch) = SERVER_VERSION_MIN;
        if !client.is_server_compatible(major, minor, patch) {
            return Err(Error::Transport(format!(
                "NATS at {place} is version {}, which is too old. Upgrade it to {major}.{minor}.{patch} or later",
                client.server_info().version
            )));
        }

        let jetstream = jetstream::new(client.clone());
        let (slug, replicas) = (options.slug.clone(), options.replicas);
        let (keys, busy, draining, intake, handlers, consumer) = Default::default();
        let nats = Self { client, jetstream, slug, replicas, keys, user, busy, draining, intake, handlers, consumer };
        // A user that is named after another role has no access to JetStream's API.
        if !options.roles.iter().any(|role| *role != Role::Orchestrator && role.name() == nats.user) {
            nats.stream_at_start(Kept::Inputs).await?;
        }
        Ok(nats)
    }

    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    fn subject(&self, rest: &str) -> String {
        format!("prusik.{}.{rest}", self.slug)
    }

    /// The client would buffer while it reconnects, and a send must not leave long after it was asked for.
    fn require_connection(&self) -> Result<(), Error> {
        let lost = || Error::Transport("the connection to NATS is down. Check that the server is running".into());
        self.is_connected().then_some(()).ok_or_else(lost)
    }

    /// The role in the fourth token, which every subject has.
    fn sender(subject: &str) -> Option<Role> {
        Role::parse(subject.split('.').nth(3)?)
    }

    /// Where to answer. Any other subject would let the asker publish with our permissions.
    fn inbox(request: &Message) -> Option<Subject> {
        request.reply.clone().filter(|reply| reply.starts_with(INBOX))
    }

    /// A round trip, after which the server knows of every earlier subscription.
    pub(super) async fn settle(&self) -> Result<(), Error> {
        match self.client.request(self.client.new_inbox(), Bytes::new()).await {
            Err(error) if error.kind() != RequestErrorKind::NoResponders => Err(transport(error)),
            _ => Ok(()),
        }
    }

    pub async fn broadcast(&self, update: &Update) {
        if let (Ok(body), true) = (encode(update), self.is_connected())
            && let Err(error) = self.client.publish(self.subject("update.orchestrator"), body).await
        {
            tracing::debug!(%error, "an update was dropped");
        }
    }

    pub async fn updates(&self) -> Result<impl Stream<Item = Arc<Update>> + use<>, Error> {
        let messages = self.client.subscribe(self.subject("update.orchestrator")).await.map_err(transport)?;
        self.settle().await?;
        Ok(messages.filter_map(|message| async move { decode(&message.payload).ok().map(Arc::new) }))
    }
}

fn fits_a_subject(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}

fn transport(error: impl std::fmt::Display) -> Error {
    Error::Transport(format!("NATS failed: {error}. Check the server's log"))
}
