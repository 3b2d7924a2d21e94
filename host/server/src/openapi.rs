//! The OpenAPI document, made from the table of routes.

use serde_json::{Value, json};

use crate::routes::{ROUTES, Route, Shape};
use crate::who::Role;

const SCHEMAS: &str = include_str!("routes/schemas.json");

fn reference(schema: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{schema}")})
}

fn content(shape: Shape) -> Value {
    match shape {
        Shape::One(schema) => json!({"application/json": {"schema": reference(schema)}}),
        Shape::List(schema) => json!({"application/json": {"schema": {"type": "array", "items": reference(schema)}}}),
        Shape::Media(media_type) => json!({media_type: {}}),
    }
}

fn parameter(name: &str, place: &str) -> Value {
    json!({"name": name, "in": place, "required": place == "path", "schema": {"type": "string"}})
}

fn parameters(route: &Route) -> Vec<Value> {
    let mut parameters = Vec::new();
    if let Some(name) = route.path.split(['{', '}']).nth(1) {
        parameters.push(parameter(name, "path"));
    }
    parameters.extend(route.query.iter().map(|name| parameter(name, "query")));
    parameters.push(parameter("X-Callgate-Runner", "header"));
    parameters
}

fn operation(route: &Route) -> Value {
    let roles = [route.roles, &[Role::Admin]].concat();
    let mut operation = json!({
        "summary": route.summary,
        "x-roles": roles,
        "parameters": parameters(route),
        "responses": {
            "2XX": {"description": "Done", "content": content(route.reply)},
            "default": {"description": "Refused. After 429 or 503, try again", "content": content(Shape::One("Error"))},
        },
    });
    if let Some(body) = route.body {
        let description = format!("Up to {} MiB", route.mebibytes);
        operation["requestBody"] = json!({"description": description, "content": content(body)});
    }
    operation
}

pub(crate) fn document() -> Value {
    let health = json!({
        "summary": "Whether the process serves",
        "security": [],
        "responses": {"200": {"description": "It does"}},
    });
    let readiness = json!({
        "summary": "Whether the database answers too",
        "security": [],
        "responses": {"200": {"description": "It does"}, "503": {"description": "It does not, within two seconds"}},
    });
    let mut paths = json!({"/healthz": {"get": health}, "/readyz": {"get": readiness}});
    for route in ROUTES {
        paths[route.path][route.method.name().to_lowercase()] = operation(route);
    }
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "callgate",
            "version": "1",
            "description": "X-Callgate-Runner tells apart the machines that share a token.",
        },
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": serde_json::from_str::<Value>(SCHEMAS).unwrap_or_default(),
        },
    })
}
