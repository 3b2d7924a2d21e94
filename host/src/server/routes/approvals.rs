//! Decisions, and requests for approval.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{App, Asked, Refusal, Reply, sessions};
use crate::approvals::{self, Change, Door, Queue, Request};
use crate::runtime::wit::Needs;
use crate::server::data::{Role, now};
use crate::{Call, Error, text};

const LONGEST_SECONDS: i64 = 30 * 86_400;

pub(super) fn decide(app: &App, asked: &Asked) -> Reply {
    let (mut call, who) = (Call::from_json(&asked.body)?, &asked.who);
    let session = call
        .session
        .as_deref()
        .map(|id| sessions::own(app, who, id, &call.inner.agent, call.inner.workspace.first()))
        .transpose()?;
    if app.gate.generation(&[]).is_ok_and(|generation| generation.needs != Needs::Nothing) {
        call.inner.activity = Some(app.data.activity(who, &session.map(|(session, _)| session).unwrap_or_default())?);
    }
    let mut judged = app.gate.judge_from_afar(&call);
    judged.record.run =
        asked.headers.get("x-callgate-run").and_then(|run| Some(text::start(run.to_str().ok()?, 100).into()));
    if asked.query.get("queue").is_some_and(|queue| queue == "true") {
        let door = Door {
            is_afar: true,
            ..Door::queueing("api", approvals::scope(None, call.session.as_deref().unwrap_or_default()))
        };
        app.gate.settle_in(&app.data.queue(who), &mut judged, &door);
        let _ = judged.record.request.clone().map(|id| app.changes.send(id));
    }
    let (decision, record) = app.gate.describe(judged);
    let mut entry = json!(record.with(&decision));
    entry["id"] = json!(text::random_id(16)?);
    (entry["kind"], entry["time"]) = (json!("decision"), json!(text::now()));
    let mut reply = json!(decision);
    (reply["request"], reply["unrecorded"]) =
        (json!(decision.request), json!(app.data.append(who, &[entry]).err().map(|error| error.to_string())));
    Ok((200, reply))
}

pub(super) fn list(app: &App, asked: &Asked) -> Reply {
    let (is_runner, only_pending) =
        (asked.who.role == Role::Runner, asked.query.get("status").is_none_or(|status| status != "all"));
    let requests = app.data.requests(
        is_runner.then_some(&asked.who),
        asked.query.get("scope").map(String::as_str),
        only_pending,
    )?;
    if is_runner || requests.is_empty() {
        return Ok((200, json!(requests)));
    }
    let runners = app.data.runners()?;
    let seen: BTreeMap<_, _> =
        runners.iter().map(|row| ((row["owner"].as_str(), row["runner"].as_str()), row["seen"].as_i64())).collect();
    let mark = |request: &Request| {
        let heard = seen
            .get(&(request.owner.as_deref(), request.runner.as_deref()))
            .copied()
            .flatten()
            .max(Some(request.created_at.as_second()));
        let mut value = json!(request);
        value["runner_gone"] = json!(request.runner.is_some() && heard < Some(now() - app.options.dead_after));
        value
    };
    Ok((200, requests.iter().map(mark).collect()))
}

/// Only what a runner may say of a request is taken. Its id, its state and its times are the server's.
pub(super) fn submit(app: &App, asked: &Asked) -> Reply {
    let (given, now): (BTreeMap<String, Value>, _) = (asked.json()?, Timestamp::now());
    let time = |key: &str| given.get(key)?.as_str()?.parse::<Timestamp>().ok().map(Timestamp::as_second);
    let seconds =
        time("expires_at").zip(time("created_at")).map_or(86_400, |(end, start)| end - start).clamp(1, LONGEST_SECONDS);
    let grant_seconds = given.get("grant_seconds").and_then(Value::as_i64).unwrap_or(3_600).clamp(1, LONGEST_SECONDS);
    let mut request = json!({
        "version": 1, "id": text::random_id(5)?, "status": "pending", "claims": [],
        "created_at": now, "expires_at": approvals::after(now, seconds.unsigned_abs()), "grant_seconds": grant_seconds,
        "agent": "", "cwd": "", "rule": "", "reason": "", "message": "", "branch": "", "commit": "",
    });
    for key in
        "agent session task run tool server cwd preview rule reason message branch commit scope key lease".split(' ')
    {
        if let Some(value) = given.get(key).filter(|value| !value.is_null()) {
            if value.to_string().len() > if key == "preview" { 7 << 20 } else { 32 << 10 } {
                return Err(Refusal::new(413, format!("`{key}` is too long")));
            }
            request[key] = value.clone();
        }
    }
    let request = Request::deserialize(request)
        .map_err(|error| Refusal::new(400, format!("the request cannot be read: {error}")))?;
    let (made, request) = (request.id.clone(), app.data.queue(&asked.who).submit(request, now)?);
    let _ = app.changes.send(request.id.clone());
    Ok((if request.id == made { 201 } else { 200 }, json!(request)))
}

fn find(app: &App, asked: &Asked) -> Result<Request, Refusal> {
    let is_visible =
        |request: &Request| asked.who.role != Role::Runner || request.owner.as_ref() == Some(&asked.who.name);
    app.data.request(&asked.name)?.filter(is_visible).ok_or_else(|| Refusal::new(404, "there is no such request"))
}

pub(super) fn show(app: &App, asked: &Asked) -> Reply {
    Ok((200, json!(find(app, asked)?)))
}

fn change(app: &App, asked: &Asked, change: &Change) -> Reply {
    let is_own = find(app, asked)?.owner.as_ref() == Some(&asked.who.name);
    match change {
        Change::Answer { .. } if is_own => return Err(Refusal::new(403, "a token cannot decide its own request")),
        Change::Claim { .. } if !is_own => {
            return Err(Refusal::new(403, "only the token that asked can spend an approval"));
        }
        _ => {}
    }
    let changed = app.data.queue(&asked.who).change(&asked.name, change);
    let _ = app.changes.send(asked.name.clone());
    changed
        .map(|request| (200, json!(request)))
        .map_err(|error| if let Error::Input(why) = error { Refusal::new(409, why) } else { error.into() })
}

pub(super) fn answer(app: &App, asked: &Asked) -> Reply {
    #[derive(Deserialize)]
    struct Body {
        answer: String,
        note: Option<String>,
    }
    let Body { answer, note } = asked.json()?;
    if note.as_ref().is_some_and(|note| note.len() > 2_000) {
        return Err(Refusal::new(400, "the note is longer than 2,000 bytes"));
    }
    change(
        app,
        asked,
        &Change::Answer {
            answer: answer.parse()?,
            by: asked.who.name.clone(),
            note: note.filter(|note| !note.is_empty()),
        },
    )
}

pub(super) fn revoke(app: &App, asked: &Asked) -> Reply {
    change(app, asked, &Change::Revoke { by: asked.who.name.clone() })
}

pub(super) fn claim(app: &App, asked: &Asked) -> Reply {
    #[derive(Deserialize)]
    struct Body {
        id: String,
        #[serde(default)]
        door: String,
    }
    let Body { id, door } = asked.json()?;
    if id.is_empty() || id.len().max(door.len()) > 200 {
        return Err(Refusal::new(400, "a claim's `id` has 1 to 200 bytes, and its `door` up to 200"));
    }
    change(app, asked, &Change::Claim { door, attempt: format!("{} {id}", asked.who.runner) })
}
