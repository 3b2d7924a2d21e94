//! Starts, shows and ends the trial of a version.

use aide::axum::routing::{delete_with, get_with, put_with};
use axum::extract::State;
use callgate_fleet::wire::{NewTrial, Role, Trial};

use super::{Routes, versions};
use crate::app::{App, Shared};
use crate::http::{Admins, Approvers, Caller, Handled, JsonBody, Reply};
use crate::refusal::Refusal;

const NAMES: usize = 1_000;

pub(super) fn routes() -> Routes {
    let starting = "Try a version on some runners, or in observe mode. 409 while another is on trial";
    Routes::new()
        .api_route("/v1/trial", get_with(show, |doc| doc.summary("The trial that is running, or null")))
        .api_route("/v1/trial", put_with(start, |doc| doc.summary(starting)))
        .api_route("/v1/trial", delete_with(end, |doc| doc.summary("End the trial, and give it as it ended")))
}

fn running(app: &App) -> Handled<Option<Trial>> {
    Reply::of(&app.data.trial()?.map(|running| running.trial))
}

async fn show(State(app): Shared, _: Caller<Approvers>) -> Handled<Option<Trial>> {
    app.blocking(running).await
}

/// A name that is misspelt would make a trial on nobody look like one that went well.
fn check_runners(app: &App, new: &NewTrial) -> Result<(), Refusal> {
    if new.observe != new.runners.is_empty() || new.runners.len() > NAMES {
        return Err(Refusal::bad_request("a trial has either `observe`, or 1 to 1,000 `runners`"));
    }
    let runners = app.data.runners()?;
    let mut tokens = app.data.tokens()?;
    tokens.retain(|token| token.role == Role::Runner.name());
    for name in &new.runners {
        if !runners.iter().any(|last| last.runner == *name) && !tokens.iter().any(|token| token.name == *name) {
            let name = callgate_core::text::start(name, 64);
            return Err(Refusal::bad_request(format!("no runner has the name `{name}`, and no runner's token")));
        }
    }
    Ok(())
}

async fn start(
    State(app): Shared,
    Caller { who, .. }: Caller<Admins>,
    body: JsonBody<NewTrial>,
) -> Handled<Option<Trial>> {
    let new = body.parse()?;
    app.blocking(move |app| {
        check_runners(app, &new)?;
        app.publisher.check(&app.data.content(versions::find(app, new.version)?.version)?)?;
        app.data.start_trial(&who, &new)?;
        running(app)
    })
    .await
}

async fn end(State(app): Shared, Caller { who, .. }: Caller<Admins>) -> Handled<Option<Trial>> {
    app.blocking(move |app| {
        let ended = running(app)?;
        app.data.end_trial(&who)?;
        Ok(ended)
    })
    .await
}
