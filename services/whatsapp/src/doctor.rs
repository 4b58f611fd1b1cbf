//! Checks of the token, the number, its health and the subscription. They only read.

use prusik_meta_adapter::{Failure, Finding, Graph, json};
use serde_json::Value;

use crate::options::WHATSAPP;
use crate::{Options, codes};

/// In `health_status`, for a missing or failing payment method.
const NO_PAYMENT: i64 = 141006;

/// The other checks need the token and the number, so a failure of either ends it.
pub async fn diagnose(options: &Options) -> Vec<Finding> {
    let graph = match Graph::new(&options.settings) {
        Ok(graph) => graph,
        Err(reason) => return vec![Finding::new("whatsapp token", Err(reason))],
    };
    let accepted = graph.get(&["me"], &[]).await.map(|_| "Meta accepts it".into());
    let mut findings = vec![Finding::new("whatsapp token", accepted.map_err(explain))];
    if findings.iter().all(|finding| finding.ok) {
        findings.push(Finding::new("whatsapp number", number(&graph, &options.settings.account_id).await));
    }
    if findings.iter().all(|finding| finding.ok) {
        let about = graph.get(&[&options.settings.account_id], &[("fields", "health_status")]).await;
        let status = about.map(|about| about["health_status"].clone()).map_err(explain);
        findings.push(Finding::new("whatsapp health", status.clone().and_then(|status| health(&status))));
        let account = options.business_account_id.clone().or_else(|| business_account(&status.ok()?));
        findings.push(Finding::new("whatsapp subscription", subscription(&graph, account).await));
    }
    findings
}

async fn number(graph: &Graph, id: &str) -> Result<String, String> {
    let wrong = || {
        format!("PRUSIK_WHATSAPP_PHONE_NUMBER_ID ({id}) is no number that this token reaches. {}", WHATSAPP.where_id)
    };
    match graph.get(&[id], &[("fields", "display_phone_number")]).await {
        Ok(about) => {
            json::phrase(&about["display_phone_number"]).map(|phone| format!("{id} is {phone}")).ok_or_else(wrong)
        }
        Err(Failure::Refused(refusal)) if refusal.code == 100 => Err(wrong()),
        Err(failure) => Err(explain(failure)),
    }
}

/// A limit passes, since every new business starts with one.
fn health(status: &Value) -> Result<String, String> {
    let parts = json::list(&status["entities"]);
    let mut errors = parts.iter().flat_map(|part| json::list(&part["errors"]));
    let unpaid = errors.any(|error| json::integer(&error["error_code"]) == Some(NO_PAYMENT));
    // A part that can send may still list errors, which are about calls.
    let causes = parts.iter().filter(|part| part["can_send_message"] != "AVAILABLE").map(|part| {
        let errors = json::list(&part["errors"]).iter();
        let said = errors.flat_map(|error| [&error["error_description"], &error["possible_solution"]]);
        let said = json::join(said.chain(json::list(&part["additional_info"])).map(json::phrase), " ")?;
        Some(format!("{}: {said}", json::label(&part["entity_type"])))
    });
    let causes = json::join(causes, " ").map(|causes| format!(" (Meta says: {causes})")).unwrap_or_default();
    let Some(whole) = json::phrase(&status["can_send_message"]) else {
        return Ok("Meta gives no health_status. See the number's state in WhatsApp Manager".into());
    };
    let found = format!("health_status is {whole}{causes}");
    match whole.as_str() {
        _ if unpaid => Err(format!(
            "{found}. Add a payment method in WhatsApp Manager: \
             without one, delivery stops after 1,000 service messages in a month"
        )),
        "BLOCKED" => Err(format!("{found}. The number cannot send until that is resolved in WhatsApp Manager")),
        _ => Ok(found),
    }
}

async fn subscription(graph: &Graph, account: Option<String>) -> Result<String, String> {
    let account = account.ok_or(
        "not checked, as Meta does not say which business account holds the number. \
         Set PRUSIK_WHATSAPP_BUSINESS_ACCOUNT_ID to the id shown in WhatsApp > API Setup",
    )?;
    let apps = graph.get(&[&account, "subscribed_apps"], &[]).await.map_err(explain)?;
    let name = |app: &Value| {
        let app = &app["whatsapp_business_api_data"];
        json::phrase(&app["name"]).or_else(|| Some(json::label(&app["id"])))
    };
    match json::join(json::list(&apps["data"]).iter().map(name), ", ") {
        Some(names) => Ok(format!("business account {account} sends its webhooks to: {names}")),
        None => Err(format!(
            "no app is subscribed to business account {account}, so no message arrives. \
             With the same token, POST to /{account}/subscribed_apps"
        )),
    }
}

fn business_account(status: &Value) -> Option<String> {
    json::id(&json::list(&status["entities"]).iter().find(|entity| entity["entity_type"] == "WABA")?["id"])
}

fn explain(failure: Failure) -> String {
    failure.explain(&WHATSAPP, codes::advise).1
}
