//! What every route goes through: the origin, the token, the role, the rate and the size of the body.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use axum::body::{Body, to_bytes};
use axum::extract::{FromRequestParts, Path, Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, get, on};
use axum::{Extension, Router};
use base64::Engine;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_stream::wrappers::ReceiverStream;

use super::data::Role;
use super::routes::{Asked, Handler, ROUTES, Route};
use super::{App, guard};
use crate::Error;

const BODY_TIME: Duration = Duration::from_secs(60);
const LONGEST_WAIT: f64 = 30.0;
/// A waiter looks again this often, in case a notification was lost.
const RECHECK: Duration = Duration::from_secs(2);

pub(super) struct Refusal {
    status: u16,
    message: String,
}

impl Refusal {
    pub(super) fn new(status: u16, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            Error::Input(_) | Error::Policy { .. } | Error::Module { .. } => Self::new(400, error.to_string()),
            Error::Server { detail, .. } => Self::new(503, detail),
            _ => Self::new(503, error.to_string()),
        }
    }
}

fn reply(status: u16, value: &Value) -> Response {
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    match value {
        Value::String(text) => {
            (status, [(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text.clone()).into_response()
        }
        _ => (status, [(header::CONTENT_TYPE, "application/json")], value.to_string()).into_response(),
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = reply(self.status, &json!({"error": self.message}));
        let extra = [(401, header::WWW_AUTHENTICATE, "Bearer"), (429, header::RETRY_AFTER, "1")]
            .into_iter()
            .filter(|(status, ..)| *status == self.status);
        response.headers_mut().extend(extra.map(|(_, name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

impl App {
    /// The store and the sandbox block, so they are used off the threads that serve connections.
    pub(super) async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let app = self.clone();
        tokio::task::spawn_blocking(move || work(&app))
            .await
            .unwrap_or_else(|_| Err(Refusal::new(500, "the server has met a fault of its own")))
    }
}

async fn answer(app: &Arc<App>, route: &'static Route, peer: IpAddr, request: Request) -> Result<Response, Refusal> {
    let (mut parts, body) = request.into_parts();
    guard::check_origin(&parts.method, &parts.headers)?;
    let who = guard::identify(app, &parts.headers, peer).await?;
    if who.role != Role::Admin && !route.roles.contains(&who.role) {
        return Err(Refusal::new(
            403,
            format!("the role {} may not do this", json!(who.role).as_str().unwrap_or_default()),
        ));
    }
    let Handler::Plain(handle) = route.handler else { return Ok(events(app.clone(), parts.headers, peer)) };
    let too_large = || Refusal::new(413, format!("the body is larger than {} MiB, or was cut short", route.mebibytes));
    let stated =
        parts.headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    if stated > Some(route.mebibytes << 20) {
        return Err(too_large());
    }
    let body = timeout(BODY_TIME, to_bytes(body, route.mebibytes << 20))
        .await
        .map_err(|_| Refusal::new(408, "the body did not arrive in time"))?;
    let name = Path::<Vec<String>>::from_request_parts(&mut parts, &())
        .await
        .map_err(|_| Refusal::new(400, "the path is not UTF-8"))?
        .0
        .pop();
    let query = reqwest::Url::parse(&format!("x:?{}", parts.uri.query().unwrap_or_default()))
        .map(|url| url.query_pairs().into_owned().collect());
    let asked = Arc::new(Asked {
        who,
        name: name.unwrap_or_default(),
        query: query.unwrap_or_default(),
        headers: parts.headers,
        body: body.map_err(|_| too_large())?,
    });
    let wait = Duration::from_secs_f64(if parts.method == Method::GET {
        asked.number("wait", 0.0, LONGEST_WAIT)?
    } else {
        0.0
    });
    let (start, mut changes, mut stopping) = (Instant::now(), app.changes.subscribe(), app.stopping.subscribe());
    loop {
        let own = asked.clone();
        let (status, value) = app.blocking(move |app| handle(app, &own)).await?;
        if value.get("status").is_none_or(|status| status != "pending") || start.elapsed() >= wait || *stopping.borrow()
        {
            return Ok(reply(status, &value));
        }
        let changed = async { while changes.recv().await.is_ok_and(|id| !id.is_empty() && id != asked.name) {} };
        tokio::select! { () = changed => {}, _ = stopping.changed() => {}, () = sleep(wait.saturating_sub(start.elapsed()).min(RECHECK)) => {} }
    }
}

/// An event for each change of the queue, for as long as the token holds.
fn events(app: Arc<App>, headers: HeaderMap, peer: IpAddr) -> Response {
    let (sender, receiver) = mpsc::channel::<Result<&str, Infallible>>(1);
    let (mut changes, mut stopping) = (app.changes.subscribe(), app.stopping.subscribe());
    tokio::spawn(async move {
        while sender.send(Ok("data: changed\n\n")).await.is_ok() && guard::identify(&app, &headers, peer).await.is_ok()
        {
            tokio::select! {
                _ = changes.recv() => sleep(Duration::from_millis(100)).await,
                // Requests expire, and runners fall silent, with no notification.
                () = sleep(Duration::from_secs(10)) => {}
                () = async { drop(stopping.wait_for(|stopping| *stopping).await) } => return,
            }
            changes = changes.resubscribe();
        }
    });
    (
        [(header::CONTENT_TYPE, "text/event-stream"), (header::HeaderName::from_static("x-accel-buffering"), "no")],
        Body::from_stream(ReceiverStream::new(receiver)),
    )
        .into_response()
}

/// The inbox as one page, and the policy that lets nothing run but its own script.
static PAGE: LazyLock<(String, String)> = LazyLock::new(|| {
    let (script, style) =
        (include_str!("inbox/inbox.js").replace('\r', ""), include_str!("inbox/inbox.css").replace('\r', ""));
    let hash = |text: &str| base64::engine::general_purpose::STANDARD.encode(Sha256::digest(text));
    let policy = format!(
        "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
        hash(&script),
        hash(&style)
    );
    (include_str!("inbox/inbox.html").replace("/* style */", &style).replace("/* script */", &script), policy)
});

/// The page holds no data, and is its own sign-in form. A browser comes with no token, and so gets it as a 401.
async fn page(State(app): State<Arc<App>>, Extension(peer): Extension<IpAddr>, headers: HeaderMap) -> Response {
    let status =
        if guard::identify(&app, &headers, peer).await.is_ok() { StatusCode::OK } else { StatusCode::UNAUTHORIZED };
    let headers = [
        (header::CONTENT_TYPE, "text/html; charset=utf-8"),
        (header::CONTENT_SECURITY_POLICY, &PAGE.1),
        (header::WWW_AUTHENTICATE, "Bearer"),
    ];
    (status, headers, PAGE.0.as_str()).into_response()
}

pub(super) fn router(app: Arc<App>) -> Router {
    let mut router =
        Router::new().route("/", get(page)).route("/healthz", get(async || reply(200, &json!({"ok": true}))));
    for route in ROUTES {
        let handle = move |State(app): State<Arc<App>>, Extension(peer): Extension<IpAddr>, request: Request| async move {
            let start = Instant::now();
            let response = answer(&app, route, peer, request).await.into_response();
            app.metrics.count(route.method, route.path, response.status().as_u16(), start.elapsed());
            response
        };
        let method =
            route.method.parse::<Method>().ok().and_then(|method| method.try_into().ok()).unwrap_or(MethodFilter::GET);
        router = router.route(route.path, on(method, handle));
    }
    let otherwise = |status, message: &'static str| {
        move |State(app): State<Arc<App>>, Extension(peer): Extension<IpAddr>, headers: HeaderMap| async move {
            guard::identify(&app, &headers, peer).await.err().unwrap_or(Refusal::new(status, message))
        }
    };
    let protect = async |mut response: Response| {
        let headers = [
            (header::CACHE_CONTROL, "no-store"),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "no-referrer"),
        ];
        response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    };
    router
        .fallback(otherwise(404, "there is no such route. See /v1/openapi.json"))
        .method_not_allowed_fallback(otherwise(405, "this route has no such method"))
        .layer(axum::middleware::map_response(protect))
        .with_state(app)
}
