//! The policy and the modules that runners are handed.

use callgate_core::modules::Signature;
use callgate_core::swap::Candidate;
use callgate_core::text;
use jiff::Timestamp;
use serde::Serialize;

use super::asked::Asked;
use super::reply::{Handled, Reply};
use crate::app::App;
use crate::data::Record;
use crate::refusal::Refusal;

/// What an admin has done to the handout.
#[derive(Clone, Copy)]
struct Edit {
    kind: &'static str,
    status: &'static str,
}

#[derive(Serialize)]
struct EditEntry<'a> {
    id: String,
    kind: &'a str,
    time: String,
    name: &'a str,
    status: &'a str,
    by: &'a str,
    revision: &'a str,
}

pub(super) fn policy(app: &App, _: &Asked) -> Handled {
    Reply::json(&app.data.handout()?)
}

pub(super) fn set_policy(app: &App, asked: &Asked) -> Handled {
    let unreadable = |why| Refusal::bad_request(format!("the policy cannot be read: {why}"));
    app.publisher.publish(text::utf8(&asked.body).map_err(unreadable)?)?;
    conclude(app, asked, Edit { kind: "policy", status: "replaced" })
}

fn no_module() -> Refusal {
    Refusal::not_found("there is no such module")
}

pub(super) fn module(app: &App, asked: &Asked) -> Handled {
    Reply::json(&app.data.module(&asked.name)?.ok_or_else(no_module)?)
}

pub(super) fn set_module(app: &App, asked: &Asked) -> Handled {
    let signature = match asked.headers.get("x-callgate-signature") {
        Some(json) => Some(Signature::parse(json.as_bytes()).map_err(Refusal::bad_request)?),
        None => None,
    };
    // The module is tried under the latest policy, if this replica can load that.
    let _ = app.publisher.follow_handout();
    let trial = Candidate { name: &asked.name, wasm: &asked.body, signature, is_dry_run: true, ..Candidate::default() };
    app.gate.swapper().add(&trial)?;
    app.data.set_module(trial.name, trial.wasm, trial.signature.as_ref())?;
    conclude(app, asked, Edit { kind: "module", status: "added" })
}

pub(super) fn remove_module(app: &App, asked: &Asked) -> Handled {
    let handout = app.data.handout()?;
    if !handout.modules.contains_key(&asked.name) {
        return Err(no_module());
    }
    if app.publisher.required_modules(handout.policy)?.contains(&asked.name) {
        return Err(Refusal::conflict("the policy requires that module"));
    }
    app.data.remove_module(&asked.name)?;
    conclude(app, asked, Edit { kind: "module", status: "removed" })
}

/// Records an admin's change, and gives what is now handed out.
fn conclude(app: &App, asked: &Asked, edit: Edit) -> Handled {
    let time = Timestamp::now();
    let handout = app.data.handout()?;
    let entry = EditEntry {
        id: format!("{} {time}", edit.kind),
        kind: edit.kind,
        time: format!("{time:.3}"),
        name: &asked.name,
        status: edit.status,
        by: &asked.who.name,
        revision: &handout.revision,
    };
    app.data.append(&asked.who, &[Record::of(&entry)?])?;
    app.publisher.follow_handout()?;
    Reply::json(&handout)
}
