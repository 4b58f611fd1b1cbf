//! Checks of the token, the number, its health, the subscription and the templates. They only read.

use prusik_meta_adapter::{Account, Failure, Finding, Graph, json};
use serde_json::Value;

use crate::options::WHATSAPP;
use crate::templates::Templates;
use crate::{Options, codes};

/// In `health_status`, for a missing or failing payment method.
const NO_PAYMENT: i64 = 141006;

pub async fn diagnose(options: &Options) -> Vec<Finding> {
    let mut all = Vec::new();
    for account in &options.settings.accounts {
        let findings = diagnose_number(options, account).await;
        all.extend(findings.into_iter().map(|finding| finding.about(account, &options.settings)));
    }
    all
}

/// The other checks need the token and the number, so a failure of either ends it.
async fn diagnose_number(options: &Options, account: &Account) -> Vec<Finding> {
    let graph = match Graph::new(&options.settings, account) {
        Ok(graph) => graph,
        Err(reason) => return vec![Finding::new("whatsapp token", Err(reason))],
    };
    let accepted = graph.get(&["me"], &[]).await.map(|_| "Meta accepts it".into());
    let mut findings = vec![Finding::new("whatsapp token", accepted.map_err(explain))];
    if findings.iter().all(|finding| finding.ok) {
        findings.push(Finding::new("whatsapp number", number(&graph, &account.id).await));
    }
    if findings.iter().all(|finding| finding.ok) {
        let about = graph.get(&[&account.id], &[("fields", "health_status")]).await;
        let status = about.map(|about| about["health_status"].clone()).map_err(explain);
        findings.push(Finding::new("whatsapp health", status.clone().and_then(|status| health(&status))));
        let business = options.business_account_of(account);
        let business = business.map_or_else(|| business_account(&status.unwrap_or_default()), Ok);
        findings.push(Finding::new("whatsapp subscription", subscription(&graph, business.clone()).await));
        if let Ok(business) = business {
            // Replies need none of this, so it does not fail.
            let found = match Templates::new(graph, account.id.clone(), Some(business)).read().await {
                Ok(templates) => format!("{} approved", templates.len()),
                Err(reason) => format!("they cannot be read, so they are sent unchecked: {reason}"),
            };
            findings.push(Finding::new("whatsapp templates", Ok(found)));
        }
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

async fn subscription(graph: &Graph, account: Result<String, String>) -> Result<String, String> {
    let account = account.map_err(|reason| format!("not checked, as {reason}"))?;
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

pub(crate) fn business_account(status: &Value) -> Result<String, String> {
    let found = json::list(&status["entities"]).iter().find(|entity| entity["entity_type"] == "WABA");
    found.and_then(|entity| json::id(&entity["id"])).ok_or_else(|| {
        "Meta does not say which business account holds the number. \
         Set PRUSIK_WHATSAPP_BUSINESS_ACCOUNT_ID to the id shown in WhatsApp > API Setup"
            .into()
    })
}

pub(crate) fn explain(failure: Failure) -> String {
    failure.explain(&WHATSAPP, codes::advise).1
}
