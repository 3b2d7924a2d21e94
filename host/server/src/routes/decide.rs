//! The server's door: it decides a call that is made on another machine.

use aide::axum::routing::post_with;
use aide::generate::GenContext;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use callgate_core::entry::Event;
use callgate_core::gate::{Asks, Door, Immediate, Remote};
use callgate_core::wit::Needs;
use callgate_core::{Call, Decision, Error, text};
use callgate_fleet::wire::RUN_HEADER;
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Routes, sessions};
use crate::app::{App, Shared};
use crate::changes::Notice;
use crate::data::{NewSession, Record, Session};
use crate::http::{Caller, Given, Handled, Media, Reply, Runners, Upload};
use crate::refusal::Refusal;
use crate::who::Who;

pub(super) fn routes() -> Routes {
    let summary = "Decide a call and record it, with no file system";
    Routes::new().api_route("/v1/decide", post_with(decide, |doc| doc.summary(summary)))
}

/// A tool call.
#[derive(JsonSchema)]
#[schemars(rename = "Call")]
#[expect(dead_code, reason = "it describes what `Call::from_json` reads, as at every other door")]
struct CallBody {
    /// A shell command, in place of `tool` and `args`.
    command: Option<String>,
    tool: Option<String>,
    /// An object, or its JSON.
    args: Option<Value>,
    server: Option<String>,
    agent: Option<String>,
    session: Option<String>,
    id: Option<String>,
    cwd: Option<String>,
    /// A folder, or a list of them.
    workspace: Option<Value>,
}

impl Media for CallBody {
    const TYPES: &[&str] = &["application/json"];
    const MEBIBYTES: usize = 8;

    fn schema(context: &mut GenContext) -> Option<Schema> {
        Some(context.schema.subschema_for::<Self>())
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Deciding {
    /// With `true`, an ask makes a request, or spends its grant.
    queue: String,
    /// Whose agent makes the call. By default its session's.
    person: Given<String>,
    /// Likewise.
    repository: Given<String>,
}

#[derive(Serialize, JsonSchema)]
struct Decided {
    #[serde(flatten)]
    decision: Decision,
    request: Option<String>,
    /// Why it is missing from the ledger, if it is.
    unrecorded: Option<String>,
}

async fn decide(
    State(app): Shared,
    Caller { who, .. }: Caller<Runners>,
    Query(deciding): Query<Deciding>,
    headers: HeaderMap,
    Upload { bytes, .. }: Upload<CallBody>,
) -> Handled<Decided> {
    let run = headers.get(RUN_HEADER).and_then(|run| run.to_str().ok()).map(|run| text::start(run, 100).into());
    app.blocking(move |app| admit(app, &who, Call::from_json(&bytes)?, deciding, run)).await
}

fn admit(app: &App, who: &Who, mut call: Call, deciding: Deciding, run: Option<String>) -> Handled<Decided> {
    let session = open_session(app, who, &call, &deciding)?;
    // A policy that cannot be loaded is left for the decision to report.
    if app.gate.policies().current(&[]).is_ok_and(|generation| generation.needs != Needs::Nothing) {
        call.inner.activity = Some(app.data.activity(who, session.as_ref())?);
    }
    let (person, repository) = session.map(|session| (session.person, session.repository)).unwrap_or_default();
    let known = |name: String| Some(name).filter(|name| !name.is_empty());
    let door = Door {
        name: "api".into(),
        asks: if deciding.queue == "true" { Asks::Settle } else { Asks::Return },
        run,
        person: deciding.person.0.or(known(person)),
        repository: deciding.repository.0.or(known(repository)),
        is_unattended: true,
        remote: Some(Remote { queue: &app.data.queue(who), record: &|event| record(app, who, event) }),
        ..Door::default()
    };
    let decision = app.gate.admit(&call, &door, &mut Immediate).decision;
    if let Some(id) = &decision.request {
        app.changes.send(Notice::Request(id.clone()));
    }
    Reply::of(&Decided { request: decision.request.clone(), unrecorded: decision.unrecorded.clone(), decision })
}

fn open_session(app: &App, who: &Who, call: &Call, deciding: &Deciding) -> Result<Option<Session>, Refusal> {
    let Some(id) = &call.session else { return Ok(None) };
    let new = NewSession {
        id,
        agent: &call.inner.agent,
        project: call.inner.workspace.first().map(String::as_str).unwrap_or_default(),
        person: deciding.person.0.as_deref().unwrap_or_default(),
        repository: deciding.repository.0.as_deref().unwrap_or_default(),
    };
    Ok(Some(sessions::open_own(app, who, new)?.session))
}

fn record(app: &App, who: &Who, event: &Event) -> Result<(), Error> {
    app.append(who, &[Record::of_event(text::random_id(16)?, event)?])?;
    Ok(())
}
