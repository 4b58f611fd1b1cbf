//! Staff at the console: they settle refunds, take conversations over, and erase a contact.

use std::sync::Arc;
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use crate::world::{MESSAGES_PER_CONTACT, World, answer};

pub const ADMIN_TOKEN: &str = "admin-token-of-the-chaos-run";
pub const STAFF_REPLY: &str = "From the team";
const LOOK_EVERY: Duration = Duration::from_secs(1);

impl World {
    async fn api(&self, console: &str, method: Method, path: &str, body: Value) -> (u16, Value) {
        answer(self.http.request(method, format!("{console}/api/v1{path}")).json(&body).bearer_auth(ADMIN_TOKEN)).await
    }

    /// Repeats it until it is done, or is refused because it has been.
    async fn act(&self, path: &str) {
        let post = |console: String| async move {
            matches!(self.api(&console, Method::POST, path, json!({})).await.0, 200 | 409).then_some(())
        };
        self.insist("console", path, post).await;
    }

    /// It has the journal trimmed. It may fail, since the last fault's partitions can still be changing hands.
    pub async fn erase_someone(&self) {
        let (console, path) = (&self.urls["console"][0], "/contacts/+447700900777");
        self.api(console, Method::POST, &format!("{path}/opt-in"), json!({})).await;
        self.api(console, Method::DELETE, path, json!({})).await;
    }

    /// Two people approve the same refund at once, or one denies it.
    pub async fn settle_refunds(self: Arc<Self>) {
        let (world, mut settled) = (&*self, std::collections::BTreeSet::new());
        for look in 0.. {
            tokio::time::sleep(LOOK_EVERY).await;
            let list = |console: String| async move {
                world.api(&console, Method::GET, "/approvals", json!({})).await.1.as_array().cloned()
            };
            for approval in self.insist("console", look, list).await {
                let (id, whole) = (approval["id"].as_str().expect("an id").to_owned(), approval.to_string());
                let digits = whole.split_once("order-").and_then(|(_, rest)| rest.split('"').next());
                let contact: u64 = digits.and_then(|digits| digits.parse().ok()).expect("an order");
                if !whole.contains("refund_order") || !settled.insert(id.clone()) {
                    continue;
                }
                let verdicts: &[_] = if self.pick(("refund", contact), 3) == 0 { &["deny"] } else { &["approve"; 2] };
                self.seen().approved.extend((verdicts[0] == "approve").then_some(contact));
                for verdict in verdicts {
                    let (world, path) = (self.clone(), format!("/approvals/{id}/{verdict}"));
                    tokio::spawn(async move { world.act(&path).await });
                }
            }
        }
    }

    /// Once the agent has answered everything: finds the conversation, takes it over, replies and releases it.
    pub async fn step_in(self: Arc<Self>, contact: u64) {
        tokio::time::sleep(Duration::from_millis(self.pick(("staff", contact), 3000))).await;
        while !self.seen().is_answered((contact, MESSAGES_PER_CONTACT - 1)) {
            tokio::time::sleep(LOOK_EVERY).await;
        }
        let (world, search) = (&*self, &format!("/conversations?text=visitor{contact}x"));
        let find = |console: String| async move {
            let (_, page) = world.api(&console, Method::GET, search, json!({})).await;
            page["conversations"][0]["id"].as_str().map(|id| format!("/conversations/{id}"))
        };
        let (path, mut tries) = (self.insist("console", contact, find).await, 0);
        self.act(&format!("{path}/takeover")).await;
        // A reply that got no answer may have been taken, so each try has words of its own.
        let reply = |console: String| {
            tries += 1;
            let (path, text) = (format!("{path}/reply"), format!("{STAFF_REPLY} to {contact}, try {tries}"));
            async move { (world.api(&console, Method::POST, &path, json!({"text": text})).await.0 == 200).then_some(text) }
        };
        let text = self.insist("console", contact, reply).await;
        self.act(&format!("{path}/release")).await;
        self.seen().staff_replies.insert(text);
    }
}
