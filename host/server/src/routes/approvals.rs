//! Lists, shows and changes requests for approval.

use std::collections::BTreeMap;

use callgate_core::answer::Status;
use callgate_core::queue::{Change, Queue, Request};
use callgate_fleet::wire::{AnswerBody, Claim};
use serde::Serialize;

use super::asked::Asked;
use super::reply::{Handled, Reply};
use crate::app::App;
use crate::changes::Notice;
use crate::data::Selection;
use crate::refusal::Refusal;
use crate::who::Role;

const NOTE_BYTES: usize = 2_000;
const CLAIM_BYTES: usize = 200;

/// A request as a person sees it in the list.
#[derive(Serialize)]
struct Listed<'a> {
    #[serde(flatten)]
    request: &'a Request,
    runner_gone: bool,
}

pub(super) fn list(app: &App, asked: &Asked) -> Handled {
    let is_runner = asked.who.role == Role::Runner;
    let requests = app.data.requests(Selection {
        asker: if is_runner { Some(&asked.who) } else { None },
        scope: asked.parameter("scope"),
        only_pending: asked.parameter("status") != Some("all"),
    })?;
    if is_runner || requests.is_empty() {
        return Reply::json(&requests);
    }
    Reply::json(&mark_gone_runners(app, &requests)?)
}

fn mark_gone_runners<'a>(app: &App, requests: &'a [Request]) -> Result<Vec<Listed<'a>>, Refusal> {
    let runners = app.data.runners()?;
    let mut heartbeats = BTreeMap::new();
    for row in &runners {
        heartbeats.insert((row["owner"].as_str(), row["runner"].as_str()), row["seen"].as_i64().unwrap_or(0));
    }
    let mut listed = Vec::new();
    for request in requests {
        let heartbeat = heartbeats.get(&(request.owner.as_deref(), request.runner.as_deref())).copied().unwrap_or(0);
        // Making the request was a sign of life too.
        let heard_at = heartbeat.max(request.created_at.as_second());
        listed.push(Listed { request, runner_gone: request.runner.is_some() && !app.is_alive(heard_at) });
    }
    Ok(listed)
}

fn find(app: &App, asked: &Asked) -> Result<Request, Refusal> {
    match app.data.request(&asked.name)? {
        Some(request) if asked.who.may_see(request.owner.as_deref()) => Ok(request),
        _ => Err(Refusal::not_found("there is no such request")),
    }
}

pub(super) fn show(app: &App, asked: &Asked) -> Handled {
    let request = find(app, asked)?;
    if request.status == Status::Pending { Reply::pending(&request) } else { Reply::json(&request) }
}

pub(super) fn answer(app: &App, asked: &Asked) -> Handled {
    let AnswerBody { answer, note } = asked.json()?;
    if note.as_ref().is_some_and(|note| note.len() > NOTE_BYTES) {
        return Err(Refusal::bad_request("the note is longer than 2,000 bytes"));
    }
    let note = note.filter(|note| !note.is_empty());
    apply(app, asked, &Change::Answer { answer: answer.parse()?, by: asked.who.name.clone(), note })
}

pub(super) fn revoke(app: &App, asked: &Asked) -> Handled {
    apply(app, asked, &Change::Revoke { by: asked.who.name.clone() })
}

pub(super) fn claim(app: &App, asked: &Asked) -> Handled {
    let Claim { door, id } = asked.json()?;
    if id.is_empty() || id.len() > CLAIM_BYTES || door.len() > CLAIM_BYTES {
        return Err(Refusal::bad_request("a claim's `id` has 1 to 200 bytes, and its `door` up to 200"));
    }
    apply(app, asked, &Change::Claim { door, attempt: format!("{} {id}", asked.who.runner) })
}

fn apply(app: &App, asked: &Asked, change: &Change) -> Handled {
    let is_own = asked.who.is(find(app, asked)?.owner.as_deref());
    match change {
        Change::Answer { .. } if is_own => return Err(Refusal::forbidden("a token cannot decide its own request")),
        Change::Claim { .. } if !is_own => {
            return Err(Refusal::forbidden("only the token that asked can spend an approval"));
        }
        _ => {}
    }
    let changed = app.data.queue(&asked.who).change(&asked.name, change);
    app.changes.send(Notice::Request(asked.name.clone()));
    Reply::json(&changed?.request)
}
