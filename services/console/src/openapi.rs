//! What the OpenAPI 3.1 document says beyond the handlers' types.

use aide::axum::ApiRouter;
use aide::generate::in_context;
use aide::openapi::{OpenApi, ReferenceOr};
use aide::operation::{ParamLocation, parameters_from_schema};
use aide::transform::TransformOperation;
use axum::{Json, Router};
use prusik_http::ErrorBody;
use schemars::generate::SchemaSettings;
use schemars::json_schema;
use serde_json::{Value, json};

use crate::access::{Rights, Role, SESSION_COOKIE};
use crate::route::Call;

/// aide collects schemas on this thread while `routes` runs. `other_paths` join the document as they are.
pub(crate) fn document(other_paths: Value, routes: impl FnOnce() -> ApiRouter) -> (Router, Value) {
    let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "#/components/schemas/".into());
    in_context(|context| context.schema = settings.into_generator());
    let (mut api, description) =
        (OpenApi::default(), "Times are Unix milliseconds. `x-role` is the least role that an operation needs.");
    let router = routes().finish_api_with(&mut api, |api| {
        api.title("Prusik").version(env!("CARGO_PKG_VERSION")).description(description)
    });
    let mut document = json!(api);
    if let Some(paths) = document["paths"].as_object_mut() {
        paths.retain(|path, _| path.starts_with("/api/"));
        paths.extend(other_paths.as_object().cloned().unwrap_or_default());
    }
    document["components"]["securitySchemes"] = json!({
        "adminToken": {
            "type": "http",
            "scheme": "bearer",
            "description": "Has the developer role. `Prusik-Actor` and `Prusik-Via` say who acts.",
        },
        "apiToken": {
            "type": "http",
            "scheme": "bearer",
            "description": "From `prusik tokens add`. An operation's `x-scope` is the scope that it needs.",
        },
        "session": {
            "type": "apiKey",
            "in": "cookie",
            "name": SESSION_COOKIE,
            "description": "Signing in sets it, with a suffix to its name. Any method but GET also needs the session's `csrf` in `Prusik-Csrf`.",
        },
        "visitorKey": { "type": "http", "scheme": "bearer", "description": "A web visitor's key." },
    });
    (router, document)
}

pub(crate) async fn serve(call: Call) -> Json<Value> {
    Json(call.console.openapi.clone())
}

pub(crate) fn operation(
    method: &str,
    path: &str,
    role: Option<Role>,
    summary: &str,
) -> impl FnOnce(TransformOperation) -> TransformOperation {
    move |operation| {
        let segments: Vec<&str> = path.split('/').skip(3).collect();
        let id = format!("{}_{}", method.to_lowercase(), segments.join("_").replace(['{', '}'], ""));
        let mut operation = operation.id(&id).summary(summary).tag(segments.first().unwrap_or(&""));
        let inner = operation.inner_mut();
        let names = segments.iter().filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
        let parameters = names.flat_map(|name| {
            let schema = json_schema!({ "properties": { name: { "type": "string" } }, "required": [name] });
            in_context(|context| parameters_from_schema(context, schema, ParamLocation::Path))
        });
        inner.parameters.splice(..0, parameters.map(ReferenceOr::Item));
        // As an extension, since aide leaves out an empty `security`.
        inner.extensions.extend([role.map_or(("security".into(), json!([])), |role| ("x-role".into(), json!(role)))]);
        let scope = role.and_then(|least| Rights::of(method, path, least).scope);
        inner.extensions.extend(scope.map(|scope| ("x-scope".into(), json!(scope))));
        // aide says nothing of a file or a stream, whose type the summary names.
        let file = json!({ "200": { "description": "", "content": { "*/*": { "schema": { "type": "string" } } } } });
        let answers = inner.responses.get_or_insert_with(|| serde_json::from_value(file).unwrap_or_default());
        answers
            .responses
            .values_mut()
            .filter_map(ReferenceOr::as_item_mut)
            .for_each(|it| it.description = "Done.".into());
        let schemes = ["adminToken", "session"].into_iter().filter(|_| role.is_some()).chain(scope.map(|_| "apiToken"));
        schemes
            .fold(operation, TransformOperation::security_requirement)
            .default_response_with::<Json<ErrorBody>, _>(|response| response.description("A refusal."))
    }
}
