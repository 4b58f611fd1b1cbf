//! Calls to the Cloud API: sends, read marks and media.

use prusik_conversation::{Envelope, MEDIA_BYTES_MAX, Millis, Parcel, SendOutcome, SentFile};
use prusik_messages::{ApprovedTemplate, Typing};
use prusik_meta_adapter::{
    Account, Action, Adapter, Downloader, Failure, Graph, Unavailable, Upload, check_hash, json, now,
};
use serde_json::{Value, json};

use crate::options::WHATSAPP;
use crate::templates::Templates;
use crate::{Options, codes, outgoing};

const TYPING_MS_MAX: Millis = 5000;
/// After the pair rate is hit, Meta asks for 4^n seconds. This stops the wait at about four minutes.
const PAIR_RATE_STEPS_MAX: u32 = 4;

pub(crate) struct CloudApi {
    graph: Graph,
    downloader: Downloader,
    number: String,
    templates: Templates,
    drop_mobile_prefix: bool,
}

impl CloudApi {
    pub fn new(options: &Options, account: &Account) -> Result<Self, String> {
        let graph = Graph::new(&options.settings, account)?;
        Ok(Self {
            templates: Templates::new(graph.clone(), account.id.clone(), options.business_account_of(account)),
            graph,
            downloader: Downloader::new(&options.settings.api_url)?,
            number: account.id.clone(),
            drop_mobile_prefix: options.drop_mobile_prefix,
        })
    }

    async fn post(&self, body: &Value, deadline: Millis) -> Result<Value, Failure> {
        self.graph.post(&[&self.number, "messages"], body, deadline).await
    }
}

impl Adapter for CloudApi {
    const RECIPIENT_GAP_MS: Millis = 6000;
    /// Meta allows 45. The rest is room for sends that pacing has not seen, such as those before a restart.
    const RECIPIENT_BURST: u32 = 40;

    fn read_webhook(body: &[u8], accounts: &[String]) -> Result<Vec<Envelope>, String> {
        crate::read_webhook(body, accounts)
    }

    async fn upload(&self, file: &SentFile, bytes: Vec<u8>, deadline: Millis) -> Result<String, SendOutcome> {
        let (mime, path) = (&file.media.mime, [&self.number, "media"]);
        let fields = [("messaging_product", "whatsapp".into()), ("type", mime.clone())];
        let upload = Upload { fields, file_field: "file", mime, bytes, id_field: "id" };
        self.graph.upload(&path, upload, deadline).await.map_err(|failure| failure.outcome(&WHATSAPP, codes::advise))
    }

    async fn transmit(&self, parcel: &Parcel, uploaded: Option<&str>, deadline: Millis) -> SendOutcome {
        let body = match outgoing::request(parcel, uploaded, self.drop_mobile_prefix) {
            Ok(body) => body,
            Err(reason) => return SendOutcome::Failed { reason },
        };
        match self.post(&body, deadline).await {
            Ok(answer) => SendOutcome::Sent { external_id: json::id(&answer["messages"][0]["id"]) },
            Err(mut failure) => {
                if let Failure::Refused(refusal) = &mut failure
                    && refusal.code == codes::PAIR_RATE
                {
                    let steps = parcel.id.attempt.min(PAIR_RATE_STEPS_MAX);
                    refusal.after_ms = refusal.after_ms.max(1000 * Millis::pow(4, steps));
                }
                failure.outcome(&WHATSAPP, codes::advise)
            }
        }
    }

    async fn show_typing(&self, typing: &Typing) -> Result<(), Failure> {
        let body = json!({
            "messaging_product": "whatsapp",
            "status": "read",
            "message_id": typing.external_id,
            "typing_indicator": {"type": "text"},
        });
        self.post(&body, now() + TYPING_MS_MAX).await.map(drop)
    }

    async fn templates(&self, wanted: Option<&(String, String)>) -> Result<Vec<ApprovedTemplate>, String> {
        self.templates.list(wanted).await
    }

    /// A media id lasts a week and its URL five minutes, so each try asks for a new URL.
    async fn fetch(&self, media_id: &str) -> Result<Vec<u8>, Unavailable> {
        let about = self.graph.get(&[media_id], &[]).await.map_err(why_unavailable)?;
        if json::integer(&about["file_size"]).is_some_and(|size| size > MEDIA_BYTES_MAX as i64) {
            return Err(Unavailable::TooLarge);
        }
        let url = about["url"].as_str().ok_or(Unavailable::Expired)?;
        let bytes = self.downloader.download(url, Some(&self.graph.token())).await?;
        if let Some(claimed) = json::id(&about["sha256"]) {
            check_hash(&bytes, &claimed)?;
        }
        Ok(bytes)
    }
}

fn why_unavailable(failure: Failure) -> Unavailable {
    match (failure.explain(&WHATSAPP, codes::advise), failure) {
        ((Action::Retry | Action::Unknown, _), _) => Unavailable::Interrupted,
        ((Action::Pause, reason), Failure::Refused(refusal)) => {
            tracing::warn!(reason, "a visitor's file could not be downloaded");
            Unavailable::Denied { code: refusal.code }
        }
        _ => Unavailable::Expired,
    }
}
