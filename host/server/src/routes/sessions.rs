//! Opens, shows and lists sessions.

use aide::axum::routing::{get_with, put_with};
use axum::extract::{Path, Query, State};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Id, Routes};
use crate::app::{App, Shared};
use crate::data::{NewSession, Opened, Session, SessionSearch};
use crate::http::{Anyone, Approvers, Caller, Count, Given, Handled, JsonBody, LARGEST_NUMBER, Limit, Reply, Runners};
use crate::refusal::Refusal;
use crate::who::Who;

pub(super) fn routes() -> Routes {
    let opening = "Open a session. Twice is the same as once, and another runner's id is a 409";
    Routes::new()
        .api_route("/v1/sessions", get_with(list, |doc| doc.summary("The sessions, the latest first")))
        .api_route("/v1/sessions/{id}", get_with(show, |doc| doc.summary("One session")))
        .api_route("/v1/sessions/{id}", put_with(open, |doc| doc.summary(opening)))
}

/// Opens a session, unless it is another runner's.
pub(super) fn open_own(app: &App, who: &Who, new: NewSession) -> Result<Opened, Refusal> {
    let opened = app.data.open_session(who, new)?;
    if opened.session.owner != who.name || opened.session.runner != who.runner {
        return Err(Refusal::conflict("that session is another runner's"));
    }
    Ok(opened)
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "NewSession")]
struct Opening {
    #[serde(default)]
    agent: String,
    project: Option<String>,
    person: Option<String>,
    repository: Option<String>,
}

async fn open(
    State(app): Shared,
    Caller { who, .. }: Caller<Runners>,
    Path(Id { id }): Path<Id>,
    body: JsonBody<Opening>,
) -> Handled<Session> {
    let opening = body.parse()?;
    app.blocking(move |app| {
        let new = NewSession {
            id: &id,
            agent: &opening.agent,
            project: opening.project.as_deref().unwrap_or_default(),
            person: opening.person.as_deref().unwrap_or_default(),
            repository: opening.repository.as_deref().unwrap_or_default(),
        };
        let Opened { session, is_new } = open_own(app, &who, new)?;
        if is_new { Reply::created(&session) } else { Reply::of(&session) }
    })
    .await
}

async fn show(State(app): Shared, Caller { who, .. }: Caller<Anyone>, Path(Id { id }): Path<Id>) -> Handled<Session> {
    app.blocking(move |app| match app.data.session(&id)? {
        Some(session) if who.may_see(Some(&session.owner)) => Reply::of(&session),
        _ => Err(Refusal::not_found("there is no such session")),
    })
    .await
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Listing {
    person: Given<String>,
    repository: Given<String>,
    runner: Given<String>,
    /// For the next page, the `updated` of the last session of this one.
    before: Given<Count>,
    /// And its `id`.
    before_id: String,
    limit: Limit,
}

async fn list(State(app): Shared, _: Caller<Approvers>, Query(listing): Query<Listing>) -> Handled<Vec<Session>> {
    let search = SessionSearch {
        before: listing.before.count().unwrap_or(LARGEST_NUMBER),
        before_id: listing.before_id,
        limit: listing.limit.or_default(),
        person: listing.person.0,
        repository: listing.repository.0,
        runner: listing.runner.0,
    };
    app.blocking(move |app| Reply::of(&app.data.sessions(&search)?)).await
}
