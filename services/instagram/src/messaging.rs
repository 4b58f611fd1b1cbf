//! Calls to Instagram: sends, read marks and media.

use prusik_conversation::{Envelope, Millis, Parcel, SendOutcome, SentFile};
use prusik_messages::Typing;
use prusik_meta_adapter::{Account, Adapter, Downloader, Failure, Graph, Unavailable, Upload, json, now};
use serde_json::{Value, json};

use crate::options::INSTAGRAM;
use crate::{Options, codes, outgoing};

const TYPING_MS_MAX: Millis = 5000;

pub(crate) struct Messaging {
    graph: Graph,
    downloader: Downloader,
    node: String,
}

impl Messaging {
    pub fn new(graph: Graph, options: &Options, account: &Account) -> Result<Self, String> {
        Ok(Self { graph, downloader: Downloader::new(&options.settings.api_url)?, node: options.node(account).into() })
    }

    async fn post(&self, body: &Value, deadline: Millis) -> Result<Value, Failure> {
        self.graph.post(&[&self.node, "messages"], body, deadline).await
    }
}

impl Adapter for Messaging {
    // Instagram publishes no rate for one recipient.
    const RECIPIENT_GAP_MS: Millis = 0;
    const RECIPIENT_BURST: u32 = 0;

    fn read_webhook(body: &[u8], accounts: &[String]) -> Result<Vec<Envelope>, String> {
        crate::read_webhook(body, accounts)
    }

    async fn upload(&self, file: &SentFile, bytes: Vec<u8>, deadline: Millis) -> Result<String, SendOutcome> {
        let kind = outgoing::kind_of(file).map_err(|reason| SendOutcome::Failed { reason })?;
        let message = json!({"attachment": {"type": kind, "payload": {"is_reusable": true}}});
        let fields = [("platform", "instagram".into()), ("message", message.to_string())];
        let upload =
            Upload { fields, file_field: "filedata", mime: &file.media.mime, bytes, id_field: "attachment_id" };
        let uploaded = self.graph.upload(&[&self.node, "message_attachments"], upload, deadline).await;
        uploaded.map_err(|failure| failure.outcome(&INSTAGRAM, codes::advise))
    }

    async fn transmit(&self, parcel: &Parcel, uploaded: Option<&str>, deadline: Millis) -> SendOutcome {
        let body = match outgoing::request(parcel, uploaded) {
            Ok(body) => body,
            Err(reason) => return SendOutcome::Failed { reason },
        };
        match self.post(&body, deadline).await {
            Ok(answer) => SendOutcome::Sent { external_id: json::id(&answer["message_id"]) },
            Err(failure) if parcel.human_agent => failure.outcome(&INSTAGRAM, codes::advise_tagged),
            Err(failure) => failure.outcome(&INSTAGRAM, codes::advise),
        }
    }

    async fn show_typing(&self, typing: &Typing) -> Result<(), Failure> {
        let Some(id) = &typing.to.user_id else { return Ok(()) };
        let deadline = now() + TYPING_MS_MAX;
        for action in ["mark_seen", "typing_on"] {
            self.post(&json!({"recipient": {"id": id}, "sender_action": action}), deadline).await?;
        }
        Ok(())
    }

    /// The link is signed, so it gets no token.
    async fn fetch(&self, url: &str) -> Result<Vec<u8>, Unavailable> {
        self.downloader.download(url, None).await
    }
}
