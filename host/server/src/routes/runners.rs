//! How the runners, the caller's token and the server itself stand.

use callgate_core::{Error, text};
use callgate_fleet::wire::{Heartbeat, HeartbeatReply};
use serde_json::{Value, json};

use super::asked::Asked;
use super::reply::{Handled, Reply};
use crate::app::App;
use crate::data::Selection;
use crate::metrics::Gauge;

pub(super) fn heartbeat(app: &App, asked: &Asked) -> Handled {
    let who = &asked.who;
    // Any JSON is a sign of life.
    let heartbeat: Heartbeat = serde_json::from_value(asked.json()?).unwrap_or_default();
    app.data.note_heartbeat(who, &heartbeat)?;
    Reply::json(&HeartbeatReply {
        role: who.role.name().into(),
        revision: app.data.revision()?,
        pending: app.data.pending(who)?,
    })
}

fn is_alive(app: &App, runner: &Value) -> bool {
    runner["seen"].as_i64().is_some_and(|seen| app.is_alive(seen))
}

pub(super) fn list(app: &App, _: &Asked) -> Handled {
    let mut runners = app.data.runners()?;
    let current_policy = text::sha256(app.data.handout()?.policy);
    for runner in &mut runners {
        runner["alive"] = json!(is_alive(app, runner));
        runner["current"] = json!(runner["policy"] == current_policy && runner["problem"] == "");
    }
    Reply::json(&runners)
}

pub(super) fn me(_: &App, asked: &Asked) -> Handled {
    Reply::json(&json!({"name": asked.who.name, "role": asked.who.role}))
}

fn count_alive(app: &App) -> Result<usize, Error> {
    Ok(app.data.runners()?.iter().filter(|runner| is_alive(app, runner)).count())
}

pub(super) fn metrics(app: &App, _: &Asked) -> Handled {
    // With the store away, the counts of failed requests matter all the more.
    let alive = count_alive(app).ok();
    let pending = app.data.requests(Selection::PENDING).ok().map(|requests| requests.len());
    let gauges = [
        Gauge { name: "store_up", help: "Whether the store answers.", value: Some(usize::from(alive.is_some())) },
        Gauge { name: "pending_requests", help: "Requests that wait for a person, up to 1,000.", value: pending },
        Gauge { name: "runners_alive", help: "Runners with a recent heartbeat.", value: alive },
    ];
    Ok(Reply::prometheus(app.metrics.render(&gauges)))
}
