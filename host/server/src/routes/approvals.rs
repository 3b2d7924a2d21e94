//! Lists, shows and changes requests for approval.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use aide::axum::routing::{get_with, post_with};
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use callgate_core::answer::{Answer, Status};
use callgate_core::queue::{Change, Queue, Request};
use callgate_core::text;
use callgate_fleet::wire::{AnswerBody, Claim, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::{Id, Routes};
use crate::app::{App, Shared};
use crate::changes::{self, Notice};
use crate::data::{Selection, Stage};
use crate::http::{Anyone, Approvers, Caller, Fraction, Given, Handled, JsonBody, Reply, Runners};
use crate::refusal::Refusal;
use crate::who::Who;

const NOTE_BYTES: usize = 2_000;
const CLAIM_BYTES: usize = 200;
/// A waiter looks again this often, in case a notification was lost.
const RECHECK: Duration = Duration::from_secs(2);

pub(super) fn routes() -> Routes {
    let listing = "The pending requests, oldest first. A runner sees its token's";
    let claiming = "Spend a single-use approval. 409 if it is spent, unless by a claim with the same id";
    Routes::new()
        .api_route("/v1/approvals", get_with(list, |doc| doc.summary(listing)))
        .api_route("/v1/leases", get_with(leases, |doc| doc.summary("The approvals that hold for more than one call")))
        .api_route("/v1/approvals/{id}", get_with(show, |doc| doc.summary("One request")))
        .api_route(
            "/v1/approvals/{id}/answer",
            post_with(answer, |doc| doc.summary("Decide a request. 409 if it was decided before")),
        )
        .api_route(
            "/v1/approvals/{id}/revoke",
            post_with(revoke, |doc| doc.summary("Withdraw a request, or a decision that still holds")),
        )
        .api_route("/v1/approvals/{id}/claim", post_with(claim, |doc| doc.summary(claiming)))
}

/// A request, with what a person is told about it.
#[derive(Serialize, JsonSchema)]
struct ShownRequest {
    #[serde(flatten)]
    request: Request,
    /// Its runner has stopped sending heartbeats.
    #[serde(skip_serializing_if = "Option::is_none")]
    runner_gone: Option<bool>,
    /// If not, this token may only deny it or skip it.
    #[serde(skip_serializing_if = "Option::is_none")]
    may_approve: Option<bool>,
}

fn show_to(app: &App, who: &Who, requests: Vec<Request>) -> Result<Vec<ShownRequest>, Refusal> {
    if who.role == Role::Runner || requests.is_empty() {
        let bare = |request| ShownRequest { request, runner_gone: None, may_approve: None };
        return Ok(requests.into_iter().map(bare).collect());
    }
    let runners = app.data.runners()?;
    let heartbeats: BTreeMap<_, _> = runners.iter().map(|last| ((&last.owner, &last.runner), last.seen)).collect();
    let mut shown = Vec::new();
    for request in requests {
        let machine = request.owner.as_ref().zip(request.runner.as_ref());
        let heartbeat = machine.and_then(|machine| heartbeats.get(&machine).copied()).unwrap_or(0);
        // Making the request was a sign of life too.
        let heard_at = heartbeat.max(request.created_at.as_second());
        let runner_gone = Some(request.runner.is_some() && !app.is_alive(heard_at));
        let may_approve = Some(!who.is(request.owner.as_deref()) && check_approver(who, &request).is_ok());
        shown.push(ShownRequest { request, runner_gone, may_approve });
    }
    Ok(shown)
}

fn check_approver(who: &Who, request: &Request) -> Result<(), Refusal> {
    let Some(unmet) = request.approvers.iter().find(|approvers| !who.is_among(approvers)) else { return Ok(()) };
    let names = unmet.names.join(", ");
    let message = format!("{} may not approve this. The rule `{}` leaves that to: {names}", who.name, unmet.rule);
    Err(Refusal::forbidden(text::start(&message, 2_000)))
}

#[derive(Deserialize, JsonSchema)]
struct Listing {
    /// With `all`, the decisions that hold are listed too.
    status: Option<String>,
    /// Only those that a call in this task or session can use.
    scope: Option<String>,
}

async fn list(
    State(app): Shared,
    Caller { who, .. }: Caller<Anyone>,
    Query(listing): Query<Listing>,
    headers: HeaderMap,
) -> Handled<Vec<ShownRequest>> {
    app.blocking(move |app| {
        let requests = app.data.requests(Selection {
            asker: (who.role == Role::Runner).then_some(&who),
            scope: listing.scope.as_deref(),
            stage: if listing.status.as_deref() == Some("all") { Stage::Any } else { Stage::Pending },
        })?;
        Reply::tagged(&show_to(app, &who, requests)?, &headers)
    })
    .await
}

async fn leases(State(app): Shared, _: Caller<Approvers>) -> Handled<Vec<Request>> {
    app.blocking(|app| Reply::of(&app.data.requests(Selection { stage: Stage::Leased, ..Selection::PENDING })?)).await
}

fn find(app: &App, who: &Who, id: &str) -> Result<Request, Refusal> {
    match app.data.request(id)? {
        Some(request) if who.may_see(request.owner.as_deref()) => Ok(request),
        _ => Err(Refusal::not_found("there is no such request")),
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Waiting {
    /// While the request is pending, the reply is held for up to so many seconds.
    wait: Given<Fraction<30>>,
}

async fn show(
    State(app): Shared,
    Caller { who, .. }: Caller<Anyone>,
    Path(Id { id }): Path<Id>,
    Query(waiting): Query<Waiting>,
) -> Handled<ShownRequest> {
    let patience = Duration::from_secs_f64(waiting.wait.0.map_or(0.0, |seconds| seconds.0));
    let request = wait_for_answer(&app, &who, &id, patience).await?;
    app.blocking(move |app| Reply::of(&show_to(app, &who, vec![request])?.pop().ok_or_else(Refusal::internal)?)).await
}

async fn wait_for_answer(app: &Arc<App>, who: &Who, id: &str, patience: Duration) -> Result<Request, Refusal> {
    let start = Instant::now();
    let mut notices = app.changes.subscribe();
    loop {
        let (asker, wanted) = (who.clone(), id.to_owned());
        let request = app.blocking(move |app| find(app, &asker, &wanted)).await?;
        let left = patience.saturating_sub(start.elapsed());
        if request.status != Status::Pending || left.is_zero() || app.is_stopping() {
            return Ok(request);
        }
        tokio::select! {
            () = changes::wait_for(&mut notices, id) => {}
            () = app.stop_signal() => {}
            () = sleep(left.min(RECHECK)) => {}
        }
    }
}

async fn answer(
    State(app): Shared,
    Caller { who, .. }: Caller<Approvers>,
    Path(Id { id }): Path<Id>,
    body: JsonBody<AnswerBody>,
) -> Handled<Request> {
    let AnswerBody { answer, note } = body.parse()?;
    if note.as_ref().is_some_and(|note| note.len() > NOTE_BYTES) {
        return Err(Refusal::bad_request("the note is longer than 2,000 bytes"));
    }
    let note = note.filter(|note| !note.is_empty());
    let answer = answer.parse()?;
    app.blocking(move |app| {
        let request = find(app, &who, &id)?;
        if who.is(request.owner.as_deref()) {
            return Err(Refusal::forbidden("a token cannot decide its own request"));
        }
        // A request's approvers never change, so this need not be in the transaction.
        if matches!(answer, Answer::Approve(_)) {
            check_approver(&who, &request)?;
        }
        let answered = apply(app, &who, &id, &Change::Answer { answer, by: who.name.clone(), note })?;
        app.metrics.count_answer(&answered);
        Reply::of(&answered)
    })
    .await
}

async fn revoke(
    State(app): Shared,
    Caller { who, .. }: Caller<Approvers>,
    Path(Id { id }): Path<Id>,
) -> Handled<Request> {
    app.blocking(move |app| {
        find(app, &who, &id)?;
        Reply::of(&apply(app, &who, &id, &Change::Revoke { by: who.name.clone() })?)
    })
    .await
}

async fn claim(
    State(app): Shared,
    Caller { who, .. }: Caller<Runners>,
    Path(Id { id }): Path<Id>,
    body: JsonBody<Claim>,
) -> Handled<Request> {
    let Claim { door, id: attempt } = body.parse()?;
    if attempt.is_empty() || attempt.len() > CLAIM_BYTES || door.len() > CLAIM_BYTES {
        return Err(Refusal::bad_request("a claim's `id` has 1 to 200 bytes, and its `door` up to 200"));
    }
    app.blocking(move |app| {
        if !who.is(find(app, &who, &id)?.owner.as_deref()) {
            return Err(Refusal::forbidden("only the token that asked can spend an approval"));
        }
        Reply::of(&apply(app, &who, &id, &Change::Claim { door, attempt: format!("{} {attempt}", who.runner) })?)
    })
    .await
}

fn apply(app: &App, who: &Who, id: &str, change: &Change) -> Result<Request, Refusal> {
    let changed = app.data.queue(who).change(id, change);
    app.changes.send(Notice::Request(id.into()));
    let changed = changed?;
    if let Some(error) = &changed.unrecorded {
        crate::log::failure(error);
    }
    Ok(changed.request)
}
