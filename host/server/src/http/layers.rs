//! What is done with every response.

use std::time::Instant;

use axum::body::to_bytes;
use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use callgate_core::text;

use crate::app::Shared;
use crate::refusal::Refusal;

const REJECTION_BYTES: usize = 256 << 10;

pub(crate) async fn finish(State(app): Shared, request: Request, next: Next) -> Response {
    let start = Instant::now();
    let method = request.method().clone();
    let route = request.extensions().get::<MatchedPath>().cloned();
    let mut response = as_refusal(next.run(request).await).await;
    let status = response.status();
    if let Some(route) = route.filter(|_| response.extensions().get::<Unrouted>().is_none()) {
        let time = start.elapsed();
        app.metrics.count_request(&method, route.as_str(), status, time);
        tracing::debug!(%method, route = route.as_str(), status = status.as_u16(), seconds = time.as_secs_f64());
    }
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    response
}

/// Marks the answer to a method that no route has. It is not counted, since anyone can make up a method.
#[derive(Clone)]
pub(crate) struct Unrouted;

/// axum's extractors reject a bad path or query in plain text, and every refusal of ours is JSON.
async fn as_refusal(response: Response) -> Response {
    let media = response.headers().get(header::CONTENT_TYPE).map(HeaderValue::as_bytes);
    if response.status() != StatusCode::BAD_REQUEST || !media.is_some_and(|media| media.starts_with(b"text/plain")) {
        return response;
    }
    let message = to_bytes(response.into_body(), REJECTION_BYTES).await.unwrap_or_default();
    Refusal::bad_request(text::start(&String::from_utf8_lossy(&message), 500)).into_response()
}
