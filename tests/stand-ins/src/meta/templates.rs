//! A business account's templates, and what Meta refuses to fill one with.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::rules::list as items;
use super::{BUSINESS_ACCOUNT_ID, MetaStandIn, Refusal, Shared};

/// Fewer than were asked for, as Meta may give.
const PAGE: usize = 2;

impl MetaStandIn {
    /// `status` is `APPROVED`, `PENDING` or the like.
    pub fn add_template(&self, name: &str, language: &str, status: &str, components: Value) {
        let template = json!({"name": name, "language": language, "status": status, "category": "UTILITY", "components": components});
        self.shared.change(|world| world.templates.push(template));
    }

    /// How often the list has been begun.
    pub fn template_reads(&self) -> usize {
        self.shared.read().template_reads
    }
}

/// It ignores the filter on `status`, which a reader must not rely on.
pub(super) async fn list(
    State(shared): State<Arc<Shared>>,
    Path(node): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Result<Json<Value>, Refusal> {
    shared.change(|world| {
        world.authorise(&headers)?;
        if node != BUSINESS_ACCOUNT_ID {
            return Err(Refusal::new(100, None, "Tried accessing nonexisting field (message_templates)"));
        }
        if world.templates.is_empty() {
            return Err(Refusal::new(200, None, "Requires whatsapp_business_management permission"));
        }
        let start = query.get("after").and_then(|after| after.parse().ok()).unwrap_or(0);
        world.template_reads += usize::from(start == 0);
        let data = Vec::from_iter(world.templates.iter().skip(start).take(PAGE));
        let mut paging = json!({"cursors": {"before": start.to_string(), "after": (start + PAGE).to_string()}});
        if start + PAGE < world.templates.len() {
            paging["next"] = format!("{}/v26.0/{node}/message_templates?after={}", world.origin, start + PAGE).into();
        }
        Ok(Json(json!({"data": data, "paging": paging})))
    })
}

/// Gives the title and the payload of each quick reply.
pub(super) fn admit(known: &[Value], sent: &Value) -> Result<Vec<(String, String)>, Refusal> {
    let is_meant = |it: &&Value| {
        it["name"] == sent["name"] && it["language"] == sent["language"]["code"] && it["status"] == "APPROVED"
    };
    let Some(template) = known.iter().find(is_meant) else {
        return if known.is_empty() { Ok(Vec::new()) } else { Err(Refusal::new(132001, None, "No such template")) };
    };
    let part = |kind: &str| items(&template["components"]).iter().find(|it| it["type"] == kind).unwrap_or(&Value::Null);
    let given = |kind: &'static str| items(&sent["components"]).iter().filter(move |it| it["type"] == kind);
    let mut fits = true;
    for (kind, declared) in [("header", part("HEADER")), ("body", part("BODY"))] {
        let values = Vec::from_iter(given(kind).flat_map(|component| items(&component["parameters"])));
        fits &= match declared["format"].as_str().filter(|format| *format != "TEXT").map(str::to_lowercase) {
            Some(file) => matches!(values[..], [only] if only["type"] == *file && only[&file]["link"].is_string()),
            None => {
                let name = |(value, number): (&&Value, u32)| {
                    value["parameter_name"].as_str().map_or(number.to_string(), String::from)
                };
                BTreeSet::from_iter(values.iter().zip(1..).map(name)) == variables(&declared["text"])
            }
        };
    }
    let buttons = items(&part("BUTTONS")["buttons"]);
    let index = |button: &Value| button["index"].as_str().and_then(|index| index.parse::<usize>().ok());
    fits &= given("button").all(|button| {
        let declared = index(button).and_then(|index| buttons.get(index)?["type"].as_str());
        declared.is_some_and(|kind| button["sub_type"] == kind.to_lowercase())
    });
    let mut dynamic = buttons.iter().enumerate().filter(|(_, button)| !variables(&button["url"]).is_empty());
    fits &= dynamic.all(|(place, _)| given("button").any(|button| index(button) == Some(place)));
    let reply = |(place, button): (usize, &Value)| {
        let title = button["text"].as_str().filter(|_| button["type"] == "QUICK_REPLY")?;
        let filled = given("button").find(|button| index(button) == Some(place));
        Some((title.into(), filled.and_then(|it| it["parameters"][0]["payload"].as_str()).unwrap_or(title).into()))
    };
    let replies = buttons.iter().enumerate().filter_map(reply).collect();
    fits.then_some(replies).ok_or_else(|| Refusal::new(132000, None, "The parameters do not match the template"))
}

fn variables(text: &Value) -> BTreeSet<String> {
    let pieces = text.as_str().unwrap_or_default().split("{{").skip(1);
    pieces.filter_map(|piece| Some(piece.split_once("}}")?.0.into())).collect()
}
