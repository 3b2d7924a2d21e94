//! Sessions, and the events that are fed to them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{App, Asked, Refusal, Reply};
use crate::progress::{Options, Summary};
use crate::server::data::{Role, Who};
use crate::text;

/// Opens a session unless it is another runner's, and says whether it is new.
pub(super) fn own(
    app: &App,
    who: &Who,
    id: &str,
    agent: &str,
    project: Option<&String>,
) -> Result<(Value, bool), Refusal> {
    let opened = app.data.open_session(who, id, agent, project.map_or("", String::as_str))?;
    match opened.0["owner"] == who.name && opened.0["runner"] == who.runner {
        true => Ok(opened),
        false => Err(Refusal::new(409, "that session is another runner's")),
    }
}

pub(super) fn open(app: &App, asked: &Asked) -> Reply {
    #[derive(Deserialize)]
    struct Body {
        #[serde(default)]
        agent: String,
        project: Option<String>,
    }
    let Body { agent, project } = asked.json()?;
    own(app, &asked.who, &asked.name, &agent, project.as_ref())
        .map(|(session, is_new)| (if is_new { 201 } else { 200 }, session))
}

pub(super) fn show(app: &App, asked: &Asked) -> Reply {
    let session = app
        .data
        .session(&asked.name)?
        .filter(|session| asked.who.role != Role::Runner || session["owner"] == asked.who.name);
    Ok((200, session.ok_or_else(|| Refusal::new(404, "there is no such session"))?))
}

pub(super) fn list(app: &App, asked: &Asked) -> Reply {
    Ok((200, app.data.sessions(asked.number("limit", 50.0, 1_000.0)? as usize)?.into()))
}

pub(super) fn feed(app: &App, asked: &Asked) -> Reply {
    let (id, who) = (&asked.name, &asked.who);
    own(app, who, id, "", None)?;
    let (fed, snapshot) = app.data.fed(id)?;
    let offset = asked.number("offset", fed as f64, 9e15)? as u64;
    let skipped = fed
        .checked_sub(offset)
        .ok_or_else(|| Refusal::new(409, format!("bytes are missing: the next offset is {fed}")))?;
    let bytes = asked.body.get(skipped as usize..).unwrap_or_default();
    let model = asked.query.get("model").map(|model| text::start(model, 200).into());
    let options = Options { bounded: true, utc_offset: Some(0), model, ..Options::default() };
    // After a change of engine the stream is taken up afresh. What it has spent is in the ledger already.
    let resumed = STANDARD.decode(snapshot).ok().and_then(|snapshot| app.gate.resume(&options, &snapshot).ok());
    let mut reducer = resumed.map_or_else(|| app.gate.reducer(&options), Ok)?;
    let before = reducer.summary()?;
    reducer.feed(bytes)?;
    let (reading, after, end) = (reducer.flush()?, reducer.summary()?, fed + bytes.len() as u64);
    let entry = |kind: &str, body: Value| {
        let (time, agent) = (text::now(), after.sessions.last().map(|session| &session.agent));
        json!({"id": format!("{id} {end} {kind}"), "kind": kind, "time": time, "session": id, "agent": agent, kind: body})
    };
    let (old, new, mut entries) = (&before.usage, &after.usage, Vec::new());
    if new.total > old.total {
        let mut gained = json!(new);
        for key in ["input", "cache_read", "cache_write", "output", "total", "turns"] {
            gained[key] =
                json!(gained[key].as_u64().zip(json!(old)[key].as_u64()).map(|(new, old)| new.saturating_sub(old)));
        }
        gained["cost_usd"] = json!(new.cost_usd.map(|usd| usd - old.cost_usd.unwrap_or(0.0)));
        entries.push(entry("usage", gained));
    }
    let todos =
        |summary: &Summary| summary.sessions.last().and_then(|session| session.todos.clone()).unwrap_or_default();
    if todos(&after) != todos(&before) {
        entries.push(entry("todos", app.gate.masked_todos(&todos(&after))?));
    }
    if !bytes.is_empty() && !app.data.keep_fed(who, id, [fed, end], &STANDARD.encode(reducer.snapshot()?), &entries)? {
        return Err(Refusal::new(409, "other events came first. Send these again"));
    }
    let mut session = app.data.session(id)?.unwrap_or_default();
    session["reading"] = json!(reading);
    Ok((200, session))
}
