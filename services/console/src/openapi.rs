//! The table of routes as an OpenAPI 3.1 document.

use axum::Json;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use crate::access::SESSION_COOKIE;
use crate::error::{Error, Result};
use crate::route::{Call, Route};
use crate::routes;

/// The whole API: the console's routes, and `other_paths` as they are.
pub fn openapi(other_paths: Value) -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.definitions_path = "/components/schemas".into();
    let mut schemas = settings.into_generator();
    let mut paths = if other_paths.is_object() { other_paths } else { json!({}) };
    for route in routes::table().iter().filter(|route| route.path.starts_with("/api/")) {
        paths[route.path][route.method.as_str().to_lowercase()] = operation(route, &mut schemas);
    }
    let description = "Times are Unix milliseconds. `x-role` is the least role that an operation needs.";
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Prusik", "version": env!("CARGO_PKG_VERSION"), "description": description },
        "paths": paths,
        "components": {
            "schemas": schemas.take_definitions(true),
            "securitySchemes": {
                "adminToken": {
                    "type": "http",
                    "scheme": "bearer",
                    "description": "Has the developer role. `Prusik-Actor` and `Prusik-Via` say who acts.",
                },
                "session": {
                    "type": "apiKey",
                    "in": "cookie",
                    "name": SESSION_COOKIE,
                    "description": "Any method but GET also needs the session's `csrf` in `Prusik-Csrf`.",
                },
                "visitorKey": { "type": "http", "scheme": "bearer", "description": "A web visitor's key." },
            },
        },
    })
}

pub(crate) async fn serve(call: Call, (): ()) -> Result<Json<Value>> {
    Ok(Json(call.console.openapi.clone()))
}

fn operation(route: &Route, schemas: &mut SchemaGenerator) -> Value {
    let segments: Vec<&str> = route.path.split('/').skip(3).collect();
    let names = segments.iter().filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let parameters: Vec<Value> = names
        .map(|name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } }))
        .collect();
    let id = format!("{}_{}", route.method.as_str().to_lowercase(), segments.join("_").replace(['{', '}'], ""));
    let mut operation = json!({
        "operationId": id,
        "tags": segments.first().as_slice(),
        "summary": route.summary,
        "security": route.role.map_or(json!([]), |_| json!([{ "adminToken": [] }, { "session": [] }])),
        "parameters": parameters,
        "responses": {
            "200": { "description": "Done.", "content": (route.gives)(schemas) },
            "default": { "description": "A refusal.", "content": json_content::<Error>(schemas) },
        },
    });
    if let Some(role) = route.role {
        operation["x-role"] = json!(role);
    }
    (route.takes)(&mut operation, schemas);
    operation
}

pub(crate) fn json_content<T: JsonSchema>(schemas: &mut SchemaGenerator) -> Value {
    json!({ "application/json": { "schema": schemas.subschema_for::<T>() } })
}

/// Adds each property of an object's schema as an optional query parameter.
pub(crate) fn add_query(operation: &mut Value, object: &Value) {
    let properties = object["properties"].as_object().into_iter().flatten();
    if let Some(parameters) = operation["parameters"].as_array_mut() {
        parameters.extend(properties.map(|(name, schema)| json!({ "name": name, "in": "query", "schema": schema })));
    }
}
