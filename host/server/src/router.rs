//! The API, the routes that need no token, and what answers any other path.

use std::net::IpAddr;
use std::sync::Arc;

use aide::axum::routing::get_with;
use aide::openapi::OpenApi;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router, middleware};
use schemars::JsonSchema;
use serde::Serialize;

use crate::app::{App, Shared};
use crate::http::{self, Document, Handled, Reply, Unrouted, describe_api, identify, without_token};
use crate::refusal::Refusal;
use crate::{inbox, routes};

type Peer = Extension<IpAddr>;

pub(crate) fn router(app: Arc<App>) -> Router {
    let mut document = OpenApi::default();
    routes::api()
        .api_route("/healthz", get_with(health, |doc| without_token(doc).summary("Whether the process serves")))
        .api_route("/readyz", get_with(ready, |doc| without_token(doc).summary("Whether the database answers too")))
        .finish_api_with(&mut document, describe_api)
        .route("/", get(page))
        .route("/inbox/{name}", get(script))
        .fallback(no_route)
        .method_not_allowed_fallback(no_method)
        .layer(Extension(Document::new(document)))
        .layer(middleware::from_fn_with_state(app.clone(), http::finish))
        .with_state(app)
}

#[derive(Serialize, JsonSchema)]
struct Health {
    ok: bool,
}

async fn health() -> Handled<Health> {
    Reply::of(&Health { ok: true })
}

/// It needs no token, so the cause goes to the log alone.
async fn ready(State(app): Shared) -> Handled<Health> {
    if app.is_stopping() || !app.readiness.store_answers(app.data.clone()).await {
        return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "the database is away, or this replica is stopping"));
    }
    health().await
}

/// The page holds no data, and is its own sign-in form. A browser comes with no token, and so gets it as a 401.
async fn page(State(app): Shared, Extension(peer): Peer, headers: HeaderMap) -> Response {
    let is_known = identify(&app, &headers, peer).await.is_ok();
    let status = if is_known { StatusCode::OK } else { StatusCode::UNAUTHORIZED };
    let headers = [
        (header::CONTENT_TYPE, "text/html; charset=utf-8"),
        (header::CONTENT_SECURITY_POLICY, &inbox::PAGE.security_policy),
        (header::WWW_AUTHENTICATE, "Bearer"),
    ];
    (status, headers, inbox::PAGE.html.as_str()).into_response()
}

async fn script(Path(name): Path<String>) -> Result<impl IntoResponse, Refusal> {
    let script = inbox::script(&name).ok_or_else(|| Refusal::not_found("the inbox has no such script"))?;
    Ok(([(header::CONTENT_TYPE, "text/javascript; charset=utf-8")], script))
}

async fn no_route(State(app): Shared, Extension(peer): Peer, headers: HeaderMap) -> Refusal {
    let refused = identify(&app, &headers, peer).await.err();
    refused.unwrap_or_else(|| Refusal::not_found("there is no such route. See /v1/openapi.json"))
}

async fn no_method(State(app): Shared, Extension(peer): Peer, headers: HeaderMap) -> (Extension<Unrouted>, Refusal) {
    let refused = identify(&app, &headers, peer).await.err();
    let no_method = || Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "this route has no such method");
    (Extension(Unrouted), refused.unwrap_or_else(no_method))
}
