//! A stand-in for both of Meta's Graph APIs, as strict as Meta is documented to be, and the webhooks that Meta sends.

mod account;
mod media;
mod rules;
mod sending;
mod templates;
#[cfg(test)]
mod tests;
mod uploads;
pub mod webhooks;

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post as on_post};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::watch;

pub use self::media::{Hosted, MediaFault};
pub use self::webhooks::{Person, post, post_bytes, sign};
use crate::gate::Gate;

pub const PHONE_NUMBER_ID: &str = "770000000000011";
pub const BUSINESS_ACCOUNT_ID: &str = "770000000000022";
pub const INSTAGRAM_ACCOUNT_ID: &str = "17849990000000033";
pub const VERIFY_TOKEN: &str = "stand-in-verify-token";

/// Only a test that is failing waits this long.
const WAIT_MAX: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Channel {
    Whatsapp,
    Instagram,
}

impl Channel {
    pub const ALL: [Self; 2] = [Self::Whatsapp, Self::Instagram];

    pub fn name(self) -> &'static str {
        match self {
            Self::Whatsapp => "whatsapp",
            Self::Instagram => "instagram",
        }
    }

    pub fn account_id(self) -> &'static str {
        match self {
            Self::Whatsapp => PHONE_NUMBER_ID,
            Self::Instagram => INSTAGRAM_ACCOUNT_ID,
        }
    }

    pub fn app_secret(self) -> String {
        format!("stand-in-{}-secret", self.name())
    }

    /// The one in `settings`.
    pub fn token(self) -> String {
        format!("stand-in-{}-token", self.name())
    }
}

/// A message that was accepted and delivered.
#[derive(Debug, Clone, PartialEq)]
pub struct Sent {
    pub channel: Channel,
    /// The id of the account that sent it.
    pub from: String,
    /// A phone's digits, or a user id.
    pub to: String,
    /// Empty for a template, and the upload's id for a file.
    pub text: String,
    /// Title and id, or title and URL. A list's rows count too.
    pub buttons: Vec<(String, String)>,
    pub id: String,
    pub body: Value,
}

/// A read mark or a typing indicator.
#[derive(Debug, Clone, PartialEq)]
pub struct Signal {
    pub channel: Channel,
    /// The message's id on WhatsApp, and the person's on Instagram.
    pub about: String,
    pub read: bool,
    pub typing: bool,
}

/// What happens to one send.
#[derive(Debug, Clone)]
pub enum Fault {
    /// Refused with this code.
    Error(i64),
    /// Refused with this code and subcode.
    Suberror(i64, i64),
    /// Refused with this HTTP status and no error object.
    Http(u16),
    /// Neither accepted nor answered until the gate opens. It is accepted then even if the caller has left.
    Delay(Gate),
    /// Accepted at once and answered when the gate opens, so that a status or an echo can come first.
    AcceptThenDelay(Gate),
    AcceptThenDrop,
    /// The connection is dropped, and nothing is accepted.
    Drop,
}

#[derive(Default)]
struct World {
    origin: String,
    tokens: HashSet<(Channel, String)>,
    other_accounts: HashSet<(Channel, String)>,
    next_id: Option<String>,
    faults: VecDeque<Fault>,
    refused_recipients: HashMap<String, Fault>,
    closed_windows: HashSet<(Channel, String)>,
    rates: Option<rules::Rates>,
    attempts: usize,
    sent: Vec<Sent>,
    signals: Vec<Signal>,
    refusals: Vec<i64>,
    files: HashMap<String, media::File>,
    uploads: HashMap<String, uploads::Uploaded>,
    unsubscribed: HashSet<Channel>,
    /// With none, the token may not read them, and any is sent.
    templates: Vec<Value>,
    template_reads: usize,
    human_agent_unreviewed: bool,
    business_unverified: bool,
    /// `None` while the WhatsApp account has a payment method.
    free_messages_left: Option<usize>,
    refreshable: bool,
    refreshed_tokens: Vec<String>,
}

#[derive(Default)]
struct Shared {
    world: Mutex<World>,
    changed: watch::Sender<()>,
}

impl Shared {
    fn read(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change<T>(&self, change: impl FnOnce(&mut World) -> T) -> T {
        let result = change(&mut self.read());
        self.changed.send_replace(());
        result
    }
}

/// Stops listening when dropped.
pub struct MetaStandIn {
    shared: Arc<Shared>,
    server: tokio::task::AbortHandle,
}

impl MetaStandIn {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.expect("a free port on loopback");
        let shared = Arc::new(Shared::default());
        shared.change(|world| {
            world.origin = format!("http://{}", listener.local_addr().expect("a bound address"));
            world.tokens = Channel::ALL.map(|channel| (channel, channel.token())).into();
        });
        let router = Router::new()
            .route("/v26.0/{node}", get(account::describe))
            .route("/v26.0/{node}/messages", on_post(sending::receive))
            .route("/v26.0/{node}/{edge}", on_post(uploads::receive).layer(DefaultBodyLimit::disable()))
            .route("/v26.0/{node}/subscribed_apps", get(account::subscribed_apps))
            .route("/v26.0/{node}/message_templates", get(templates::list))
            .route("/refresh_access_token", get(account::refresh))
            .route("/files/{id}", get(media::download))
            .with_state(shared.clone());
        let server = tokio::spawn(async move { axum::serve(listener, router).await }).abort_handle();
        Self { shared, server }
    }

    /// Every setting of both channels, with pacing off.
    pub fn settings(&self) -> Vec<(String, String)> {
        let of = |channel: Channel| {
            let id_name = if channel == Channel::Whatsapp { "PHONE_NUMBER_ID" } else { "ACCOUNT_ID" };
            [
                ("APP_SECRET", channel.app_secret()),
                ("VERIFY_TOKEN", VERIFY_TOKEN.into()),
                ("TOKEN", channel.token()),
                (id_name, channel.account_id().into()),
                ("API_URL", format!("{}/v26.0", self.shared.read().origin)),
                ("RATE", "0".into()),
            ]
            .map(|(name, value)| (format!("PRUSIK_{}_{name}", channel.name().to_uppercase()), value))
        };
        Channel::ALL.into_iter().flat_map(of).collect()
    }

    pub fn sent(&self) -> Vec<Sent> {
        self.shared.read().sent.clone()
    }

    pub fn sent_to(&self, to: &str) -> Vec<Sent> {
        self.shared.read().sent.iter().filter(|sent| sent.to == to).cloned().collect()
    }

    pub fn signals(&self) -> Vec<Signal> {
        self.shared.read().signals.clone()
    }

    /// How many sends have arrived, whatever became of them.
    pub fn attempts(&self) -> usize {
        self.shared.read().attempts
    }

    /// The error codes of sends that broke one of Meta's rules. Scripted faults are not among them.
    pub fn refusals(&self) -> Vec<i64> {
        self.shared.read().refusals.clone()
    }

    /// Everything sent, once there are at least `count` messages.
    pub async fn wait_for_sent(&self, count: usize) -> Vec<Sent> {
        self.wait_until(|meta| meta.sent().len() >= count).await;
        self.sent()
    }

    pub async fn wait_until(&self, holds: impl Fn(&Self) -> bool) {
        let mut changes = self.shared.changed.subscribe();
        let held = tokio::time::timeout(WAIT_MAX, changes.wait_for(|()| holds(self))).await.is_ok();
        assert!(held, "Meta waited in vain. Sent: {:#?}; refused: {:?}", self.sent(), self.refusals());
    }

    /// Lets the channel's token send for this account too.
    pub fn add_account(&self, channel: Channel, id: &str) {
        self.shared.change(|world| world.other_accounts.insert((channel, id.into())));
    }

    /// The id that the next send gets, for a webhook body that was written beforehand.
    pub fn name_next_send(&self, id: &str) {
        self.shared.change(|world| world.next_id = Some(id.into()));
    }

    /// Each call scripts one further send, on either channel.
    pub fn fail_next(&self, fault: Fault) {
        self.shared.change(|world| world.faults.push_back(fault));
    }

    /// Scripts every send to one person, until it is called with `None`.
    pub fn fail_recipient(&self, to: &str, fault: Option<Fault>) {
        self.shared.change(|world| match fault {
            Some(fault) => world.refused_recipients.insert(to.into(), fault),
            None => world.refused_recipients.remove(to),
        });
    }

    /// Windows are open until this closes one. Then only templates and the human-agent tag get through.
    pub fn close_window(&self, channel: Channel, to: &str) {
        self.shared.change(|world| world.closed_windows.insert((channel, to.into())));
    }

    pub fn open_window(&self, channel: Channel, to: &str) {
        self.shared.change(|world| world.closed_windows.remove(&(channel, to.into())));
    }

    /// Turns on each account's rate, and WhatsApp's rate for one recipient.
    pub fn enforce_rates(&self, sends_per_second: u32) {
        self.shared.change(|world| world.rates = Some(rules::Rates::new(sends_per_second)));
    }

    pub fn revoke_token(&self, channel: Channel, token: &str) {
        self.shared.change(|world| world.tokens.remove(&(channel, token.into())));
    }

    pub fn accept_token(&self, channel: Channel, token: &str) {
        self.shared.change(|world| world.tokens.insert((channel, token.into())));
    }

    /// Lets Instagram's token be refreshed once. Until then it counts as under a day old.
    pub fn age_instagram_token(&self) {
        self.shared.change(|world| world.refreshable = true);
    }

    pub fn refreshed_tokens(&self) -> Vec<String> {
        self.shared.read().refreshed_tokens.clone()
    }

    /// As for an app whose Human Agent feature has not passed App Review.
    pub fn withhold_human_agent(&self) {
        self.shared.change(|world| world.human_agent_unreviewed = true);
    }

    /// WhatsApp then takes no template, and only so many more of the month's 1,000 free service messages.
    pub fn remove_payment_method(&self, free_messages_left: usize) {
        self.shared.change(|world| world.free_messages_left = Some(free_messages_left));
    }

    pub fn unverify_business(&self) {
        self.shared.change(|world| world.business_unverified = true);
    }

    pub fn unsubscribe(&self, channel: Channel) {
        self.shared.change(|world| world.unsubscribed.insert(channel));
    }
}

impl Drop for MetaStandIn {
    fn drop(&mut self) {
        self.server.abort();
    }
}

/// Meta answers nearly every error with HTTP 400, and calls it an `OAuthException`.
struct Refusal {
    status: StatusCode,
    code: i64,
    subcode: Option<i64>,
    message: String,
}

impl Refusal {
    fn new(code: i64, subcode: Option<i64>, message: &str) -> Self {
        Self { status: StatusCode::BAD_REQUEST, code, subcode, message: message.into() }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut error = json!({"message": self.message, "type": "OAuthException", "code": self.code});
        if let Some(subcode) = self.subcode {
            error["error_subcode"] = subcode.into();
        }
        (self.status, Json(json!({"error": error}))).into_response()
    }
}

impl World {
    fn authorise(&self, headers: &HeaderMap) -> Result<Channel, Refusal> {
        let token = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        self.owner_of(token.unwrap_or_default())
    }

    /// The error quotes the token, as Meta's can.
    fn owner_of(&self, token: &str) -> Result<Channel, Refusal> {
        let owner = Channel::ALL.into_iter().find(|channel| self.tokens.contains(&(*channel, token.into())));
        owner.ok_or_else(|| Refusal::new(190, None, &format!("Bad access token {token}")))
    }
}

fn unique(prefix: &str) -> String {
    format!("{prefix}{:020}", fastrand::u64(..))
}

/// Ends the connection's task, so that the caller gets no byte of an answer. Unlike a panic it prints nothing.
fn drop_connection() -> ! {
    std::panic::resume_unwind(Box::new("a scripted fault"))
}
