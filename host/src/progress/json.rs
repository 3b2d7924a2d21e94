//! A reducer's results as `report --json` gives them.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{CallStatus, Session, Summary, Todo, TodoStatus, ToolCall, Usage};

pub(crate) fn time(milliseconds: u64) -> String {
    format!("{:.3}", Timestamp::from_millisecond(milliseconds.cast_signed()).unwrap_or_default())
}

pub(crate) fn todo_status(status: TodoStatus) -> &'static str {
    ["pending", "in_progress", "completed", "cancelled", "blocked"][status as usize]
}

pub(crate) fn call_status(status: CallStatus) -> &'static str {
    ["running", "waiting_approval", "completed", "failed", "denied"][status as usize]
}

pub(crate) fn todo(todo: &Todo) -> Value {
    let Todo { id, content, status, created_at, updated_at } = todo;
    json!({"id": id, "content": content, "status": todo_status(*status), "created_at": created_at, "updated_at": updated_at})
}

fn call(call: &ToolCall) -> Value {
    let args = call.args.as_ref().map(|args| serde_json::from_str(args).unwrap_or_else(|_| json!(args)));
    json!({
        "id": call.id, "name": call.name, "server": call.server, "args": args, "cwd": call.cwd, "status": call_status(call.status),
        "output": call.output, "error": call.error, "approval_message": call.approval_message, "prompted": call.prompted,
        "started": time(call.started), "ended": call.ended.map(time), "sub_agent": call.sub_agent,
    })
}

/// Lists that were not asked for are left out.
pub(crate) fn session(session: &Session) -> Value {
    let mut value = json!({
        "id": session.id, "agent": session.agent, "project": session.project, "started": time(session.started), "updated": time(session.updated),
        "usage": session.usage, "rows": session.rows, "call_count": session.call_count, "dirty": session.dirty,
        "todos": session.todos.as_ref().map(|todos| todos.iter().map(todo).collect::<Value>()),
    });
    let turns = session.turns.iter().map(
        |turn| json!({"sequence": turn.sequence, "time": time(turn.time), "model": turn.model, "usage": turn.usage}),
    );
    for (key, list) in [
        ("turns", turns.collect()),
        ("calls", session.calls.iter().map(call).collect()),
        ("sub_agents", json!(session.sub_agents)),
        ("texts", json!(session.texts)),
    ] {
        if list.as_array().is_some_and(|list| !list.is_empty()) {
            value[key] = list;
        }
    }
    value
}

impl Summary {
    /// `usage` and `sessions`, as `callgate report --json` gives them.
    pub fn to_json(&self) -> Value {
        json!({"usage": self.usage, "sessions": self.sessions.iter().map(session).collect::<Value>()})
    }
}

/// Adds usages for a table. The cost is absent if none of it has a price.
pub(crate) fn sum<'a>(parts: impl IntoIterator<Item = &'a Usage>) -> Usage {
    let (mut counts, mut usd, mut unpriced, mut fallback) = ([0_u64; 6], 0.0, Vec::new(), Vec::new());
    for part in parts {
        let theirs = [part.input, part.cache_read, part.cache_write, part.output, part.total, part.turns];
        counts = std::array::from_fn(|at| counts[at].saturating_add(theirs[at]));
        usd += part.cost_usd.unwrap_or(0.0);
        for (known, met) in [(&mut unpriced, &part.unpriced), (&mut fallback, &part.fallback)] {
            for model in met {
                if let Err(at) = known.binary_search(model) {
                    known.insert(at, model.clone());
                }
            }
        }
    }
    let [input, cache_read, cache_write, output, total, turns] = counts;
    let cost_usd = (usd > 0.0 || unpriced.is_empty()).then(|| (usd * 1e9).round() / 1e9);
    Usage { input, cache_read, cache_write, output, total, turns, cost_usd, unpriced, fallback }
}
