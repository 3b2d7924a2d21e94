//! Reads a session's usage and todos from the stream that a runner feeds.

use callgate_core::entry::MaskedTodo;
use callgate_core::progress::{Options, Reducer, Summary, Todo, Usage};
use callgate_core::{Error, text};
use serde::Serialize;
use serde_json::json;

use super::asked::{Asked, LARGEST_NUMBER};
use super::reply::{Handled, Reply};
use super::sessions;
use crate::app::App;
use crate::data::{Fed, NewSession, Record};
use crate::refusal::Refusal;

/// What some bytes of a stream have added.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Gain {
    Usage(Usage),
    Todos(Vec<MaskedTodo>),
}

#[derive(Serialize)]
struct GainEntry<'a> {
    id: String,
    kind: &'a str,
    time: String,
    session: &'a str,
    agent: Option<&'a str>,
    #[serde(flatten)]
    gain: Gain,
}

impl Gain {
    /// `end` is the offset that the stream has reached.
    fn into_record(self, session: &str, end: u64, summary: &Summary) -> Result<Record, Error> {
        let kind = match self {
            Self::Usage(_) => "usage",
            Self::Todos(_) => "todos",
        };
        let id = format!("{session} {end} {kind}");
        let agent = summary.sessions.last().map(|session| session.agent.as_str());
        Record::of(&GainEntry { id, kind, time: text::now(), session, agent, gain: self })
    }
}

pub(super) fn feed(app: &App, asked: &Asked) -> Handled {
    let id = &asked.name;
    sessions::open_own(app, &asked.who, NewSession { id, agent: "", project: "" })?;
    let fed = app.data.fed(id)?;
    let bytes = new_bytes(asked, fed.bytes)?;
    let end = fed.bytes + bytes.len() as u64;
    let mut reducer = resume(app, asked, &fed.snapshot)?;
    let before = reducer.summary()?;
    reducer.feed(bytes)?;
    let reading = reducer.flush()?;
    let after = reducer.summary()?;
    let mut records = Vec::new();
    for gain in gains(app, &before, &after)? {
        records.push(gain.into_record(id, end, &after)?);
    }
    if !bytes.is_empty() {
        let next = Fed { bytes: end, snapshot: reducer.snapshot()? };
        if !app.data.advance_fed(&asked.who, id, fed.bytes, &next, &records)? {
            return Err(Refusal::conflict("other events came first. Send these again"));
        }
    }
    let mut session = app.data.session(id)?.unwrap_or_default();
    session["reading"] = json!(reading);
    Reply::json(&session)
}

/// The body, without what an earlier request has fed already.
fn new_bytes(asked: &Asked, fed: u64) -> Result<&[u8], Refusal> {
    let offset = asked.number("offset", fed as f64, LARGEST_NUMBER)? as u64;
    let Some(repeated) = fed.checked_sub(offset) else {
        return Err(Refusal::conflict(format!("bytes are missing: the next offset is {fed}")));
    };
    Ok(asked.body.get(repeated as usize..).unwrap_or_default())
}

fn resume(app: &App, asked: &Asked, snapshot: &[u8]) -> Result<Reducer, Error> {
    let mut options = Options::default();
    options.bounded = true;
    options.utc_offset = Some(0);
    options.model = asked.parameter("model").map(|model| text::start(model, 200).into());
    let reducers = app.gate.reducers();
    // After a change of engine the stream is taken up afresh. What it has spent is in the ledger already.
    reducers.resume(&options, snapshot).or_else(|_| reducers.start(&options))
}

fn gains(app: &App, before: &Summary, after: &Summary) -> Result<Vec<Gain>, Error> {
    let mut gains = Vec::new();
    if after.usage.total > before.usage.total {
        gains.push(Gain::Usage(usage_between(&before.usage, &after.usage)));
    }
    if todos(after) != todos(before) {
        gains.push(Gain::Todos(app.gate.reducers().mask(todos(after))?));
    }
    Ok(gains)
}

fn todos(summary: &Summary) -> &[Todo] {
    summary.sessions.last().and_then(|session| session.todos.as_deref()).unwrap_or_default()
}

fn usage_between(before: &Usage, after: &Usage) -> Usage {
    Usage {
        input: after.input.saturating_sub(before.input),
        cache_read: after.cache_read.saturating_sub(before.cache_read),
        cache_write: after.cache_write.saturating_sub(before.cache_write),
        output: after.output.saturating_sub(before.output),
        total: after.total.saturating_sub(before.total),
        turns: after.turns.saturating_sub(before.turns),
        cost_usd: after.cost_usd.map(|usd| usd - before.cost_usd.unwrap_or(0.0)),
        ..after.clone()
    }
}
