//! Reads a session's usage and todos from the stream that a runner feeds.

use aide::axum::routing::post_with;
use axum::extract::{Path, Query, State};
use callgate_core::progress::{Options, Reducer};
use callgate_core::{Error, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::gains::Stretch;
use super::{Id, Routes, sessions};
use crate::app::{App, Shared};
use crate::data::{Counted, Fed, NewSession, Session};
use crate::http::{Caller, Count, Given, Handled, Media, Reply, Runners, Upload};
use crate::refusal::Refusal;
use crate::who::Who;

pub(super) fn routes() -> Routes {
    Routes::new()
        .api_route("/v1/sessions/{id}/events", post_with(feed, |doc| doc.summary("Feed bytes of the agent's stream")))
}

struct Stream;

impl Media for Stream {
    const TYPES: &[&str] = &["application/x-ndjson"];
    const MEBIBYTES: usize = 8;
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Feeding {
    /// The place of these bytes in the stream. With it a retry counts once, and a gap is a 409.
    offset: Given<Count>,
    /// For a stream that names none.
    model: Given<String>,
}

#[derive(Serialize, JsonSchema)]
struct FedSession {
    #[serde(flatten)]
    session: Session,
    /// What the reducer has made of the stream's lines.
    reading: Value,
}

async fn feed(
    State(app): Shared,
    Caller { who, .. }: Caller<Runners>,
    Path(Id { id }): Path<Id>,
    Query(feeding): Query<Feeding>,
    Upload { bytes, .. }: Upload<Stream>,
) -> Handled<FedSession> {
    app.in_turn(move |app| read(app, &who, &id, &feeding, &bytes)).await
}

fn read(app: &App, who: &Who, id: &str, feeding: &Feeding, body: &[u8]) -> Handled<FedSession> {
    let session = sessions::open_own(app, who, NewSession { id, ..NewSession::default() })?.session;
    let fed = app.data.fed(id)?;
    let bytes = new_bytes(body, feeding, fed.bytes)?;
    let end = fed.bytes + bytes.len() as u64;
    let (mut reducer, carried) = resume(app, feeding, &fed, &session)?;
    let before = &reducer.summary()?;
    reducer.feed(bytes)?;
    let reading = reducer.flush()?;
    let after = &reducer.summary()?;
    let records = Stretch { session: &session, end, before, after, carried }.records(app.gate.reducers())?;
    if !bytes.is_empty() {
        let next = Fed { bytes: end, snapshot: reducer.snapshot()?, carried };
        if !app.data.advance_fed(who, id, fed.bytes, &next, &records)? {
            return Err(Refusal::conflict("other events came first. Send these again"));
        }
    }
    Reply::of(&FedSession { session: app.data.session(id)?.unwrap_or(session), reading: json!(reading) })
}

/// The body, without what an earlier request has fed already.
fn new_bytes<'a>(body: &'a [u8], feeding: &Feeding, fed: u64) -> Result<&'a [u8], Refusal> {
    let Some(repeated) = fed.checked_sub(feeding.offset.count().unwrap_or(fed)) else {
        return Err(Refusal::conflict(format!("bytes are missing: the next offset is {fed}")));
    };
    Ok(body.get(repeated as usize..).unwrap_or_default())
}

/// Gives the reducer, and what was counted before it began.
fn resume(app: &App, feeding: &Feeding, fed: &Fed, session: &Session) -> Result<(Reducer, Counted), Error> {
    if let Some(reducer) = app.engines.resume(&app.gate, &options(feeding, fed.carried), &fed.snapshot)? {
        return Ok((reducer, fed.carried));
    }
    let carried =
        if fed.bytes > 0 { Counted { tokens: session.tokens.0, usd: session.usd } } else { Counted::default() };
    Ok((app.gate.reducers().start(&options(feeding, carried))?, carried))
}

fn options(feeding: &Feeding, carried: Counted) -> Options {
    let mut options = Options::default();
    options.bounded = true;
    options.turns = carried.tokens > 0;
    options.utc_offset = Some(0);
    options.model = feeding.model.0.as_ref().map(|model| text::start(model, 200).into());
    options
}
