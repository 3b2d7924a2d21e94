//! A reducer's results as `report --json` gives them.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::wit::progress::{CallStatus, Session, Summary, Todo, TodoStatus, ToolCall};

pub fn time(milliseconds: u64) -> String {
    format!("{:.3}", Timestamp::from_millisecond(milliseconds.cast_signed()).unwrap_or_default())
}

pub fn todo_status(status: TodoStatus) -> &'static str {
    match status {
        TodoStatus::Pending => "pending",
        TodoStatus::InProgress => "in_progress",
        TodoStatus::Completed => "completed",
        TodoStatus::Cancelled => "cancelled",
        TodoStatus::Blocked => "blocked",
    }
}

pub fn call_status(status: CallStatus) -> &'static str {
    match status {
        CallStatus::Running => "running",
        CallStatus::WaitingApproval => "waiting_approval",
        CallStatus::Completed => "completed",
        CallStatus::Failed => "failed",
        CallStatus::Denied => "denied",
    }
}

pub fn todo(todo: &Todo) -> Value {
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
pub fn session(session: &Session) -> Value {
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
