//! Checks of the token, the account id and the subscription. They only read.

use prusik_meta_adapter::{Account, Failure, Finding, Graph, json};
use serde_json::Value;

use crate::options::INSTAGRAM;
use crate::{Options, codes};

const FIELDS: &str = "messages,messaging_postbacks,messaging_seen,message_reactions,messaging_referral,message_edit";

pub async fn diagnose(options: &Options) -> Vec<Finding> {
    let mut all = Vec::new();
    for account in &options.settings.accounts {
        let findings = diagnose_account(options, account).await;
        all.extend(findings.into_iter().map(|finding| finding.about(account, &options.settings)));
    }
    all
}

async fn diagnose_account(options: &Options, configured: &Account) -> Vec<Finding> {
    let (graph, account) = match sign_in(options, configured).await {
        Ok(signed_in) => signed_in,
        Err(reason) => return vec![Finding::new("instagram token", Err(reason))],
    };
    vec![
        Finding::new("instagram token", Ok("Meta accepts it".into())),
        Finding::new("instagram account", same_account(&account, &configured.id)),
        Finding::new("instagram subscription", subscription(&graph).await),
    ]
}

/// Also gives the id that the token's account has in webhooks.
async fn sign_in(options: &Options, account: &Account) -> Result<(Graph, Value), String> {
    let graph = Graph::new(&options.settings, account)?;
    let (fields, pointer) = if options.uses_instagram_login() {
        ("user_id,username", "/user_id")
    } else {
        ("instagram_business_account", "/instagram_business_account/id")
    };
    let me = graph.get(&["me"], &[("fields", fields)]).await.map_err(explain)?;
    Ok((graph, me.pointer(pointer).cloned().unwrap_or_default()))
}

fn same_account(account: &Value, configured: &str) -> Result<String, String> {
    match json::id(account) {
        Some(id) if id == configured => Ok(format!("the token belongs to {id}")),
        Some(id) => Err(format!("webhooks will name {id}, not {configured}. Set PRUSIK_INSTAGRAM_ACCOUNT_ID={id}")),
        None => Err(format!("the token belongs to no professional Instagram account. {}", INSTAGRAM.where_token)),
    }
}

async fn subscription(graph: &Graph) -> Result<String, String> {
    let apps = graph.get(&["me", "subscribed_apps"], &[]).await.map_err(explain)?;
    let fields = json::list(&apps["data"]).iter().flat_map(|app| json::list(&app["subscribed_fields"]));
    let fields: Vec<String> = fields.map(json::label).collect();
    if fields.iter().any(|field| field == "messages") {
        return Ok(format!("subscribed to {}", fields.join(", ")));
    }
    Err(format!(
        "the account is not subscribed to `messages`, so none arrives. \
         With the same token, POST to /me/subscribed_apps?subscribed_fields={FIELDS}"
    ))
}

fn explain(failure: Failure) -> String {
    failure.explain(&INSTAGRAM, codes::advise).1
}
