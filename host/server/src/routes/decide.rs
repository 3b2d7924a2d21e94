//! The server's door: it decides a call that is made on another machine.

use callgate_core::entry::Event;
use callgate_core::gate::{Asks, Door, Immediate, Remote};
use callgate_core::wit::Needs;
use callgate_core::{Call, Decision, Error, text};
use callgate_fleet::wire::RUN_HEADER;
use serde::Serialize;

use super::asked::Asked;
use super::reply::{Handled, Reply};
use super::sessions;
use crate::app::App;
use crate::changes::Notice;
use crate::data::{NewSession, Record};
use crate::refusal::Refusal;
use crate::who::Who;

#[derive(Serialize)]
struct Decided<'a> {
    #[serde(flatten)]
    decision: &'a Decision,
    request: Option<&'a str>,
    unrecorded: Option<&'a str>,
}

pub(super) fn decide(app: &App, asked: &Asked) -> Handled {
    let who = &asked.who;
    let mut call = Call::from_json(&asked.body)?;
    join_session(app, who, &mut call)?;
    let door = Door {
        name: "api".into(),
        asks: if asked.parameter("queue") == Some("true") { Asks::Settle } else { Asks::Return },
        run: run_of(asked),
        is_unattended: true,
        remote: Some(Remote { queue: &app.data.queue(who), record: &|event| record(app, who, event) }),
        ..Door::default()
    };
    let decision = app.gate.admit(&call, &door, &mut Immediate).decision;
    if let Some(id) = &decision.request {
        app.changes.send(Notice::Request(id.clone()));
    }
    let request = decision.request.as_deref();
    Reply::json(&Decided { decision: &decision, request, unrecorded: decision.unrecorded.as_deref() })
}

/// Opens the call's session, and tells the call what has been spent if the policy needs that.
fn join_session(app: &App, who: &Who, call: &mut Call) -> Result<(), Refusal> {
    let mut session = None;
    if let Some(id) = &call.session {
        let project = call.inner.workspace.first().map(String::as_str).unwrap_or_default();
        let opened = sessions::open_own(app, who, NewSession { id, agent: &call.inner.agent, project })?;
        session = Some(opened.session);
    }
    // A policy that cannot be loaded is left for the decision to report.
    if app.gate.policies().current(&[]).is_ok_and(|generation| generation.needs != Needs::Nothing) {
        call.inner.activity = Some(app.data.activity(who, session.as_ref())?);
    }
    Ok(())
}

fn run_of(asked: &Asked) -> Option<String> {
    let run = asked.headers.get(RUN_HEADER)?.to_str().ok()?;
    Some(text::start(run, 100).into())
}

fn record(app: &App, who: &Who, event: &Event) -> Result<(), Error> {
    let record = Record::of_event(text::random_id(16)?, event)?;
    app.data.append(who, &[record])?;
    Ok(())
}
