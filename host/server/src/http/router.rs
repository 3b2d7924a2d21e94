//! The routes of the table, the inbox, and what answers any other path.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, get, on};
use axum::{Extension, Router, middleware};
use serde_json::json;

use super::{auth, dispatch};
use crate::app::App;
use crate::inbox::PAGE;
use crate::metrics::Labels;
use crate::refusal::Refusal;
use crate::routes::{Method, ROUTES, Reply, Route};

type Shared = State<Arc<App>>;
type Peer = Extension<IpAddr>;

pub(super) fn router(app: Arc<App>) -> Router {
    let mut router = Router::new().route("/", get(inbox)).route("/healthz", get(health)).route("/readyz", get(ready));
    for route in ROUTES {
        router = router.route(route.path, counted(route));
    }
    router
        .fallback(no_route)
        .method_not_allowed_fallback(no_method)
        .layer(middleware::map_response(protect))
        .with_state(app)
}

fn counted(route: &'static Route) -> MethodRouter<Arc<App>> {
    let filter = match route.method {
        Method::Get => MethodFilter::GET,
        Method::Post => MethodFilter::POST,
        Method::Put => MethodFilter::PUT,
        Method::Delete => MethodFilter::DELETE,
    };
    on(filter, move |State(app): Shared, Extension(peer): Peer, request: Request| async move {
        let start = Instant::now();
        let response = dispatch::answer(&app, route, peer, request).await.into_response();
        let labels = Labels { method: route.method.name(), route: route.path };
        app.metrics.count(labels, response.status().as_u16(), start.elapsed());
        response
    })
}

async fn health() -> Result<Reply, Refusal> {
    Reply::json(&json!({"ok": true}))
}

/// It needs no token, so the cause goes to the log alone.
async fn ready(State(app): Shared) -> Result<Reply, Refusal> {
    if app.is_stopping() || !app.readiness.store_answers(app.data.clone()).await {
        return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "the database is away, or this replica is stopping"));
    }
    health().await
}

/// The page holds no data, and is its own sign-in form. A browser comes with no token, and so gets it as a 401.
async fn inbox(State(app): Shared, Extension(peer): Peer, headers: HeaderMap) -> Response {
    let is_known = auth::identify(&app, &headers, peer).await.is_ok();
    let status = if is_known { StatusCode::OK } else { StatusCode::UNAUTHORIZED };
    let headers = [
        (header::CONTENT_TYPE, "text/html; charset=utf-8"),
        (header::CONTENT_SECURITY_POLICY, &PAGE.security_policy),
        (header::WWW_AUTHENTICATE, "Bearer"),
    ];
    (status, headers, PAGE.html.as_str()).into_response()
}

async fn no_route(State(app): Shared, Extension(peer): Peer, headers: HeaderMap) -> Result<(), Refusal> {
    auth::identify(&app, &headers, peer).await?;
    Err(Refusal::not_found("there is no such route. See /v1/openapi.json"))
}

async fn no_method(State(app): Shared, Extension(peer): Peer, headers: HeaderMap) -> Result<(), Refusal> {
    auth::identify(&app, &headers, peer).await?;
    Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "this route has no such method"))
}

async fn protect(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    response
}
