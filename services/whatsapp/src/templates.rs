//! The templates that Meta has approved for a number's business account, read when they are needed.

use std::time::{Duration, Instant};

use prusik_conversation::{ButtonKind, HeaderKind};
use prusik_messages::{ApprovedTemplate, TemplateButton, TemplateHeader};
use prusik_meta_adapter::{Graph, json};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::doctor::{business_account, explain};

/// Meta limits how often an account may be read, and a campaign asks once for each message.
const KEEP: Duration = Duration::from_secs(300);
const KEEP_FAILURE: Duration = Duration::from_secs(60);
/// Within the bus's time-out for `ListTemplates`.
const READ_TIMEOUT: Duration = Duration::from_secs(12);
/// An account has at most 6,000 templates.
const PAGES_MAX: usize = 60;
const PAGE: [(&str, &str); 3] =
    [("fields", "name,language,status,category,components"), ("status", "APPROVED"), ("limit", "100")];

pub(crate) struct Templates {
    graph: Graph,
    number: String,
    business_account: Option<String>,
    copy: Mutex<Option<Copy>>,
}

struct Copy {
    read_at: Instant,
    list: Result<Vec<ApprovedTemplate>, String>,
}

impl Templates {
    pub fn new(graph: Graph, number: String, business_account: Option<String>) -> Self {
        Self { graph, number, business_account, copy: Mutex::default() }
    }

    /// A name that the copy lacks may have been approved since, so Meta is asked again.
    pub async fn list(&self, wanted: Option<&(String, String)>) -> Result<Vec<ApprovedTemplate>, String> {
        let find = |list: &[ApprovedTemplate]| {
            let (name, language) = wanted?;
            list.iter().find(|template| template.name == *name && template.language == *language).cloned()
        };
        let asked_at = Instant::now();
        let mut kept = self.copy.lock().await;
        let will_do = |copy: &Copy| match &copy.list {
            Ok(list) => copy.read_at >= asked_at || copy.read_at.elapsed() < KEEP && find(list).is_some(),
            Err(_) => copy.read_at.elapsed() < KEEP_FAILURE,
        };
        let copy = match &mut *kept {
            Some(copy) if will_do(copy) => copy,
            stale => {
                let list = tokio::time::timeout(READ_TIMEOUT, self.read()).await;
                let list = list.unwrap_or_else(|_| Err("Meta took too long to list them. Try again".into()));
                if let Err(reason) = &list {
                    tracing::warn!(reason, "WhatsApp's templates cannot be read, so they are sent unchecked");
                }
                stale.insert(Copy { read_at: Instant::now(), list })
            }
        };
        let list = copy.list.as_ref()?;
        Ok(find(list).map_or_else(|| list.clone(), |template| vec![template]))
    }

    pub async fn read(&self) -> Result<Vec<ApprovedTemplate>, String> {
        let account = match &self.business_account {
            Some(account) => account.clone(),
            None => {
                let about = self.graph.get(&[&self.number], &[("fields", "health_status")]).await.map_err(explain)?;
                business_account(&about["health_status"])?
            }
        };
        let (mut list, mut after) = (Vec::new(), None::<String>);
        for _ in 0..PAGES_MAX {
            let query = Vec::from_iter(PAGE.into_iter().chain(after.as_deref().map(|after| ("after", after))));
            let page = self.graph.get(&[&account, "message_templates"], &query).await.map_err(|failure| {
                format!("{}. Reading templates needs the permission whatsapp_business_management", explain(failure))
            })?;
            list.extend(json::list(&page["data"]).iter().filter_map(approved));
            after = json::id(&page["paging"]["cursors"]["after"]).filter(|_| page["paging"]["next"].is_string());
            if after.is_none() {
                break;
            }
        }
        Ok(list)
    }
}

fn approved(template: &Value) -> Option<ApprovedTemplate> {
    let word = |value: &Value| value.as_str().unwrap_or_default().to_ascii_lowercase();
    let part = |kind: &str| json::list(&template["components"]).iter().find(|part| word(&part["type"]) == kind);
    let header = part("header").map(|header| TemplateHeader {
        kind: match &*word(&header["format"]) {
            "text" => Some(HeaderKind::Text),
            "image" => Some(HeaderKind::Image),
            "video" => Some(HeaderKind::Video),
            "document" => Some(HeaderKind::Document),
            _ => None,
        },
        text: json::text(&header["text"]).unwrap_or_default(),
    });
    let button = |button: &Value| TemplateButton {
        kind: match &*word(&button["type"]) {
            "quick_reply" => Some(ButtonKind::QuickReply),
            "url" => Some(ButtonKind::Url),
            _ => None,
        },
        label: json::phrase(&button["text"]).unwrap_or_default(),
        url: json::id(&button["url"]),
    };
    let buttons = part("buttons").map_or(&[][..], |part| json::list(&part["buttons"]));
    (word(&template["status"]) == "approved").then_some(ApprovedTemplate {
        name: json::id(&template["name"])?,
        language: json::id(&template["language"])?,
        category: word(&template["category"]),
        header,
        body: part("body").and_then(|body| json::text(&body["text"])).unwrap_or_default(),
        footer: part("footer").and_then(|footer| json::text(&footer["text"])),
        buttons: buttons.iter().map(button).collect(),
    })
}
