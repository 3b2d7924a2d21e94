//! What every route goes through: the origin, the token, the role, the rate and the size of the body.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, to_bytes};
use axum::extract::{FromRequestParts, Path, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use reqwest::Url;
use tokio::time::{sleep, timeout};

use super::{auth, events};
use crate::app::App;
use crate::refusal::Refusal;
use crate::routes::{Asked, Handle, Handler, Reply, Route};
use crate::who::{Role, Who};
use crate::{changes, openapi};

const BODY_TIME: Duration = Duration::from_secs(60);
const LONGEST_WAIT_SECONDS: f64 = 30.0;
/// A waiter looks again this often, in case a notification was lost.
const RECHECK: Duration = Duration::from_secs(2);

pub(super) async fn answer(app: &Arc<App>, route: &Route, peer: IpAddr, request: Request) -> Result<Response, Refusal> {
    let (parts, body) = request.into_parts();
    auth::check_origin(&parts.method, &parts.headers)?;
    let who = auth::identify(app, &parts.headers, peer).await?;
    if who.role != Role::Admin && !route.roles.contains(&who.role) {
        return Err(Refusal::forbidden(format!("the role {} may not do this", who.role.name())));
    }
    let handle: Handle = match route.handler {
        Handler::Plain(handle) => handle,
        Handler::OpenApi => |_, _| Reply::json(&openapi::document()),
        Handler::Events => return Ok(events::stream(app.clone(), parts.headers, peer)),
    };
    let may_wait = parts.method == Method::GET;
    let asked = read(route, who, parts, body).await?;
    if route.is_bulk {
        return Ok(in_turn(app, handle, asked).await?.into_response());
    }
    let wait_seconds = if may_wait { asked.number("wait", 0.0, LONGEST_WAIT_SECONDS)? } else { 0.0 };
    let reply = long_poll(app, handle, Arc::new(asked), Duration::from_secs_f64(wait_seconds)).await?;
    Ok(reply.into_response())
}

async fn read(route: &Route, who: Who, mut parts: Parts, body: Body) -> Result<Asked, Refusal> {
    let limit = route.mebibytes << 20;
    let too_large = || Refusal::too_large(format!("the body is larger than {} MiB, or was cut short", route.mebibytes));
    if stated_length(&parts.headers).is_some_and(|length| length > limit) {
        return Err(too_large());
    }
    let Ok(body) = timeout(BODY_TIME, to_bytes(body, limit)).await else {
        return Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time"));
    };
    let Ok(Path(mut names)) = Path::<Vec<String>>::from_request_parts(&mut parts, &()).await else {
        return Err(Refusal::bad_request("the path is not UTF-8"));
    };
    Ok(Asked {
        who,
        name: names.pop().unwrap_or_default(),
        query: query_of(&parts.uri),
        headers: parts.headers,
        body: body.map_err(|_| too_large())?,
    })
}

fn stated_length(headers: &HeaderMap) -> Option<usize> {
    headers.get(header::CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}

fn query_of(uri: &Uri) -> BTreeMap<String, String> {
    match Url::parse(&format!("x:?{}", uri.query().unwrap_or_default())) {
        Ok(url) => url.query_pairs().into_owned().collect(),
        Err(_) => BTreeMap::new(),
    }
}

/// The turn lasts as long as the handler runs, even if its client has gone.
async fn in_turn(app: &Arc<App>, handle: Handle, asked: Asked) -> Result<Reply, Refusal> {
    let turn = app.bulk_turns.clone().acquire_owned().await.map_err(|_| Refusal::internal())?;
    let handling = app.blocking(move |app| {
        let _turn = turn;
        handle(app, &asked)
    });
    handling.await
}

/// Asks the handler again while it gives a pending request, for up to `wait`.
async fn long_poll(app: &Arc<App>, handle: Handle, asked: Arc<Asked>, wait: Duration) -> Result<Reply, Refusal> {
    let start = Instant::now();
    let mut notices = app.changes.subscribe();
    loop {
        let lent = asked.clone();
        let reply = app.blocking(move |app| handle(app, &lent)).await?;
        let left = wait.saturating_sub(start.elapsed());
        if !reply.is_pending || left.is_zero() || app.is_stopping() {
            return Ok(reply);
        }
        tokio::select! {
            () = changes::wait_for(&mut notices, &asked.name) => {}
            () = app.stop_signal() => {}
            () = sleep(left.min(RECHECK)) => {}
        }
    }
}
