//! The OpenAPI document, made from the table of routes.

use serde_json::{Value, json};

use super::routes::{ROUTES, Route};

fn content(shape: &str) -> Value {
    let named = |name: &str| json!({"$ref": format!("#/components/schemas/{name}")});
    match shape.strip_prefix('[') {
        Some(item) => json!({"application/json": {"schema": {"type": "array", "items": named(item)}}}),
        None if shape.contains('/') => json!({shape: {}}),
        None => json!({"application/json": {"schema": named(shape)}}),
    }
}

fn operation(Route { path, roles, mebibytes, shapes: [body, reply], query, summary, .. }: &Route) -> Value {
    let parameter = |name: &str, place: &str| json!({"name": name, "in": place, "required": place == "path", "schema": {"type": "string"}});
    let named = path.split(['{', '}']).nth(1).map(|name| parameter(name, "path"));
    let parameters = named.into_iter().chain(query.split_whitespace().map(|name| parameter(name, "query")));
    let mut operation = json!({
        "summary": summary,
        "x-roles": roles.iter().map(|role| json!(role)).chain([json!("admin")]).collect::<Value>(),
        "parameters": parameters.chain([parameter("X-Callgate-Runner", "header")]).collect::<Value>(),
        "responses": {
            "2XX": {"description": "Done", "content": content(reply)},
            "default": {"description": "Refused. After 429 or 503, try again", "content": content("Error")},
        },
    });
    if !body.is_empty() {
        operation["requestBody"] = json!({"description": format!("Up to {mebibytes} MiB"), "content": content(body)});
    }
    operation
}

pub(super) fn document() -> Value {
    let mut paths = json!({"/healthz": {"get": {"summary": "Whether the process serves", "security": [], "responses": {"200": {"description": "It does"}}}}});
    ROUTES.iter().for_each(|route| paths[route.path][route.method.to_lowercase()] = operation(route));
    json!({
        "openapi": "3.1.0",
        "info": {"title": "callgate", "version": "1", "description": "X-Callgate-Runner tells apart the machines that share a token."},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": serde_json::from_str::<Value>(include_str!("routes/schemas.json")).unwrap_or_default(),
        },
    })
}
