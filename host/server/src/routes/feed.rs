//! Reads a session's usage and todos from the stream that a runner feeds.

use callgate_core::entry::MaskedTodo;
use callgate_core::progress::{Options, Reducer, Summary, Todo, Usage};
use callgate_core::{Error, text};
use serde::Serialize;
use serde_json::{Value, json};

use super::asked::{Asked, LARGEST_NUMBER};
use super::reply::{Handled, Reply};
use super::{carried, sessions};
use crate::app::App;
use crate::data::{Counted, Fed, NewSession, Record};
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
    let opened = sessions::open_own(app, &asked.who, NewSession { id, agent: "", project: "" })?;
    let fed = app.data.fed(id)?;
    let bytes = new_bytes(asked, fed.bytes)?;
    let end = fed.bytes + bytes.len() as u64;
    let (mut reducer, carried) = resume(app, asked, &fed, &opened.session)?;
    let before = reducer.summary()?;
    reducer.feed(bytes)?;
    let reading = reducer.flush()?;
    let after = reducer.summary()?;
    let mut records = Vec::new();
    for gain in gains(app, &before, &after, carried)? {
        records.push(gain.into_record(id, end, &after)?);
    }
    if !bytes.is_empty() {
        let next = Fed { bytes: end, snapshot: reducer.snapshot()?, carried };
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

/// Gives the reducer, and what was counted before it began.
fn resume(app: &App, asked: &Asked, fed: &Fed, session: &Value) -> Result<(Reducer, Counted), Error> {
    if let Some(reducer) = app.engines.resume(&app.gate, &options(asked, fed.carried), &fed.snapshot)? {
        return Ok((reducer, fed.carried));
    }
    let mut carried = Counted::default();
    if fed.bytes > 0 {
        carried.tokens = session["tokens"].as_u64().unwrap_or(0);
        carried.usd = session["usd"].as_f64().unwrap_or(0.0);
    }
    Ok((app.gate.reducers().start(&options(asked, carried))?, carried))
}

fn options(asked: &Asked, carried: Counted) -> Options {
    let mut options = Options::default();
    options.bounded = true;
    options.turns = carried.tokens > 0;
    options.utc_offset = Some(0);
    options.model = asked.parameter("model").map(|model| text::start(model, 200).into());
    options
}

fn gains(app: &App, before: &Summary, after: &Summary, carried: Counted) -> Result<Vec<Gain>, Error> {
    let mut gains = Vec::new();
    let mut usage = usage_between(&before.usage, &after.usage);
    if carried.tokens > 0 {
        usage = carried::leave_out(usage, before, after, carried);
    }
    if usage.total > 0 {
        gains.push(Gain::Usage(usage));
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
