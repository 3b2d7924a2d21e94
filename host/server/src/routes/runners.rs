//! Heartbeats, and how each runner stands.

use aide::axum::routing::{get_with, post_with};
use axum::extract::State;
use callgate_fleet::wire::{Heartbeat, HeartbeatReply, lenient};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Routes;
use crate::app::{App, Shared};
use crate::data::{LastHeartbeat, Recipient};
use crate::http::{Approvers, Caller, Handled, JsonBody, Reply, Runners};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api_route("/v1/heartbeat", post_with(heartbeat, |doc| doc.summary("Say that a runner is alive")))
        .api_route("/v1/runners", get_with(list, |doc| doc.summary("Each runner's version and policy digest")))
}

/// Any JSON is a sign of life.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
struct SignOfLife(#[serde(deserialize_with = "lenient")] Heartbeat);

async fn heartbeat(
    State(app): Shared,
    Caller { who, .. }: Caller<Runners>,
    body: JsonBody<SignOfLife>,
) -> Handled<HeartbeatReply> {
    app.blocking(move |app| {
        let pending = app.data.note_heartbeat(&who, &body.parse()?.0)?;
        Reply::of(&HeartbeatReply {
            role: who.role.name().into(),
            revision: app.data.shelf()?.revision(Recipient::from(&who)),
            pending,
        })
    })
    .await
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Runner {
    #[serde(flatten)]
    last: LastHeartbeat,
    pub(super) alive: bool,
    /// It has the policy that it is handed.
    pub(super) current: bool,
    /// It is handed the version that is on trial.
    on_trial: bool,
}

pub(super) fn all(app: &App) -> Result<Vec<Runner>, callgate_core::Error> {
    let shelf = app.data.shelf()?;
    let mut runners = Vec::new();
    for last in app.data.runners()? {
        let recipient = Recipient::Runner { owner: &last.owner, runner: &last.runner };
        let current = last.policy == shelf.policy_digest(recipient) && last.problem.is_empty();
        runners.push(Runner { alive: app.is_alive(last.seen), current, on_trial: shelf.is_on_trial(recipient), last });
    }
    Ok(runners)
}

async fn list(State(app): Shared, _: Caller<Approvers>) -> Handled<Vec<Runner>> {
    app.blocking(|app| Reply::of(&all(app)?)).await
}
