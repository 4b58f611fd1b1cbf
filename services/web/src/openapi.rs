//! The routes, described for OpenAPI 3.1.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::{chat, files, identity, view};

/// The `paths` of the web channel, with every schema inline but `Error`, which the whole document declares.
pub fn openapi_paths() -> Value {
    let accepted = || ("202", json_of::<chat::Accepted>("The message is durable."));
    let done = || ("204", json!({ "description": "Done." }));
    let events = json!({
        "description": "`reset` (forget every item), `item` (as in the transcript) and `presence` events. \
                        Send `Last-Event-ID` to go on after an earlier stream's last event.",
        "content": { "text/event-stream": { "schema": { "type": "string" } } },
    });
    let key = ("201", json_of::<identity::NewVisitor>("A new visitor's key."));
    let transcript = ("200", json_of::<view::Transcript>("The visitor's latest conversation."));
    let code = ("200", json_of::<identity::Code>("The token is valid. The sign-in ends when the code is typed."));
    let listed = ("200", json_of::<prusik_messages::Output>("Empty unless the visitor is signed in."));
    let bytes = ("200", json!({ "description": "The file.", "content": { "application/octet-stream": {} } }));
    json!({
        crate::VISITORS: { "post": operation("createVisitor", "Become a visitor", key) },
        crate::SITE: { "get": operation("checkSite", "See whether this origin may use the chat", done()) },
        crate::MESSAGES: {
            "get": proven(operation("readTranscript", "Read the conversation", transcript)),
            "post": proven(taking::<chat::NewMessage>(operation("sendMessage", "Send a message", accepted()))),
        },
        crate::EVENTS: { "get": proven(operation("followEvents", "Follow the conversation", ("200", events))) },
        crate::UPLOADS: { "post": proven(taking::<chat::NewFile>(operation("sendFile", "Send a file", accepted()))) },
        crate::FILES: { "get": proven(operation("listFiles", "List the terminal's output folder", listed)) },
        crate::DOWNLOADS: { "post": proven(taking::<files::Wanted>(operation("downloadFile", "Download from it, or a file from staff", bytes))) },
        crate::IDENTITY: {
            "put": keyed(taking::<identity::SignIn>(operation("signIn", "Sign in, or renew the token", done()))),
            "delete": keyed(operation("signOut", "Sign out, which ends the conversation", done())),
        },
        crate::NEW: { "post": proven(operation("startOver", "End the conversation", done())) },
        crate::SIGN_IN: {
            "post": taking::<identity::HandBack>(operation("handBackToken", "Sign in a messenger's visitor", code)),
        },
    })
}

fn operation(id: &str, summary: &str, (status, success): (&str, Value)) -> Value {
    let refusal = json!({
        "description": "A refusal. 429 and 503 carry `Retry-After`.",
        "content": { "application/json": { "schema": { "$ref": "#/components/schemas/Error" } } },
    });
    let responses = json!({ status: success, "default": refusal });
    json!({ "operationId": id, "tags": ["web"], "summary": summary, "security": [], "responses": responses })
}

/// Refers to the `visitorKey` scheme (HTTP bearer), which the whole document declares.
fn keyed(mut operation: Value) -> Value {
    operation["security"] = json!([{ "visitorKey": [] }]);
    operation
}

fn proven(mut operation: Value) -> Value {
    operation["parameters"] = json!([{
        "name": "Prusik-Token",
        "in": "header",
        "description": "The visitor's token. Needed from signing in until signing out.",
        "schema": { "type": "string" },
    }]);
    keyed(operation)
}

fn taking<T: JsonSchema>(mut operation: Value) -> Value {
    operation["requestBody"] = json!({ "required": true, "content": content::<T>(SchemaSettings::draft2020_12()) });
    operation
}

fn json_of<T: JsonSchema>(description: &str) -> Value {
    json!({ "description": description, "content": content::<T>(SchemaSettings::draft2020_12().for_serialize()) })
}

fn content<T: JsonSchema>(mut settings: SchemaSettings) -> Value {
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    json!({ "application/json": { "schema": settings.into_generator().into_root_schema_for::<T>() } })
}
