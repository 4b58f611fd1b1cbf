//! Checks of the token, the number and the subscription. They only read.

use prusik_meta::{Failure, Finding, Graph, json};

use crate::options::WHATSAPP;
use crate::{Options, codes};

/// Stops at the first failure, since each check needs the ones before it.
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
        findings.push(Finding::new("whatsapp subscription", subscription(&graph, options).await));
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

async fn subscription(graph: &Graph, options: &Options) -> Result<String, String> {
    let account = business_account(graph, options).await.ok_or(
        "not checked, as Meta does not say which business account holds the number. \
         Set PRUSIK_WHATSAPP_BUSINESS_ACCOUNT_ID to the id shown in WhatsApp > API Setup",
    )?;
    let apps = graph.get(&[&account, "subscribed_apps"], &[]).await.map_err(explain)?;
    let name = |app: &serde_json::Value| {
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

async fn business_account(graph: &Graph, options: &Options) -> Option<String> {
    if options.business_account_id.is_some() {
        return options.business_account_id.clone();
    }
    let about = graph.get(&[&options.settings.account_id], &[("fields", "health_status")]).await.ok()?;
    let account =
        json::list(&about["health_status"]["entities"]).iter().find(|entity| entity["entity_type"] == "WABA")?;
    json::id(&account["id"])
}

fn explain(failure: Failure) -> String {
    failure.explain(&WHATSAPP, codes::advise).1
}
