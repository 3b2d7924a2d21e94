//! What the server says of itself: its metrics, and its API.

use aide::axum::routing::get_with;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use callgate_core::Error;

use super::{Routes, runners};
use crate::app::{App, Shared};
use crate::data::{Selection, now};
use crate::http::{Anyone, Approvers, Caller, Document, describe_media};
use crate::metrics::Gauge;
use crate::refusal::Refusal;

pub(super) fn routes() -> Routes {
    Routes::new()
        .api_route(
            "/metrics",
            get_with(metrics, |doc| describe_media(doc, "text/plain").summary("Metrics for Prometheus")),
        )
        .api_route(
            "/v1/openapi.json",
            get_with(openapi, |doc| describe_media(doc, "application/json").summary("This document")),
        )
}

async fn openapi(_: Caller<Anyone>, Extension(document): Extension<Document>) -> Response {
    Json(&*document).into_response()
}

fn store_gauges(app: &App) -> Result<Vec<Gauge>, Error> {
    let runners = runners::all(app)?;
    let count =
        |is_counted: fn(&runners::Runner) -> bool| runners.iter().filter(|runner| is_counted(runner)).count() as i64;
    let pending = app.data.requests(Selection::PENDING)?;
    let longest_wait = pending.iter().map(|request| now() - request.created_at.as_second()).max();
    Ok(vec![
        Gauge {
            name: "pending_requests",
            help: "Requests that wait for a person, up to 1,000.",
            value: pending.len() as i64,
        },
        Gauge {
            name: "oldest_pending_seconds",
            help: "How long the oldest has waited.",
            value: longest_wait.unwrap_or(0),
        },
        Gauge { name: "runners_alive", help: "Runners with a recent heartbeat.", value: count(|runner| runner.alive) },
        Gauge {
            name: "runners_silent",
            help: "Runners with none, for up to 31 days.",
            value: count(|runner| !runner.alive),
        },
        Gauge {
            name: "runners_outdated",
            help: "Runners that are alive, and lack the policy that they are handed.",
            value: count(|runner| runner.alive && !runner.current),
        },
    ])
}

async fn metrics(State(app): Shared, _: Caller<Approvers>) -> Result<Response, Refusal> {
    let rendering = app.blocking(|app| {
        // With the store away, the counts of failed requests matter all the more.
        let mut gauges = store_gauges(app).unwrap_or_default();
        gauges.push(Gauge { name: "store_up", help: "Whether the store answers.", value: (!gauges.is_empty()).into() });
        app.metrics.render(&gauges).map_err(|_| Refusal::internal())
    });
    Ok(([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], rendering.await?).into_response())
}
