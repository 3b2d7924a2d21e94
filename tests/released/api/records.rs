//! The records of `progress`. Callers build them with literals, so none can gain or lose a field.

use std::fmt::Debug;

use callgate::progress::{
    CallStatus, Reading, Row, Session, SubAgent, Summary, Text, Todo, TodoStatus, ToolCall, Turn, Usage,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json};

/// The value is written as this JSON, with its keys in this order, and is read back from it.
#[track_caller]
fn assert_json<T: Debug + PartialEq + Serialize + DeserializeOwned>(value: T, expected: Value) {
    assert_eq!(serde_json::to_string(&value).unwrap(), expected.to_string());
    assert_eq!(from_value::<T>(expected).unwrap(), value);
}

fn usage() -> Usage {
    Usage {
        input: 1_u64,
        cache_read: 2_u64,
        cache_write: 3_u64,
        output: 4_u64,
        total: 10_u64,
        turns: 5_u64,
        cost_usd: Some(0.5_f64),
        unpriced: vec![String::from("new")],
        fallback: vec![String::from("other")],
    }
}

fn row() -> Row {
    Row { day: String::from("1970-01-01"), model: String::from("m"), usage: usage() }
}

fn turn() -> Turn {
    Turn { sequence: 1_u64, time: 1_000_u64, model: String::from("m"), usage: usage() }
}

fn todo() -> Todo {
    Todo {
        id: String::from("t1"),
        content: String::from("Test"),
        status: TodoStatus::InProgress,
        created_at: String::from("then"),
        updated_at: String::from("now"),
    }
}

fn tool_call() -> ToolCall {
    ToolCall {
        id: String::from("c1"),
        name: String::from("post"),
        server: Some(String::from("slack")),
        args: Some(String::from("{}")),
        cwd: String::from("/w"),
        status: CallStatus::WaitingApproval,
        output: String::from("out"),
        error: String::from("err"),
        approval_message: Some(String::from("Post?")),
        prompted: true,
        started: 1_000_u64,
        ended: Some(2_000_u64),
        sub_agent: Some(String::from("a1")),
    }
}

fn sub_agent() -> SubAgent {
    SubAgent { id: String::from("a1"), name: String::from("explore"), subject: String::from("Look") }
}

fn text() -> Text {
    Text { thinking: true, content: String::from("Hm."), sub_agent: Some(String::from("a1")) }
}

fn session() -> Session {
    Session {
        id: String::from("s1"),
        agent: String::from("claude"),
        project: String::from("/w"),
        started: 1_000_u64,
        updated: 2_000_u64,
        usage: usage(),
        rows: vec![row()],
        todos: Some(vec![todo()]),
        dirty: true,
        call_count: 1_u64,
        turns: vec![turn()],
        calls: vec![tool_call()],
        sub_agents: vec![sub_agent()],
        texts: vec![text()],
    }
}

fn summary() -> Summary {
    Summary { usage: usage(), sessions: vec![session()] }
}

#[test]
fn each_record_has_its_json() {
    assert_json(
        usage(),
        json!({
            "input": 1, "cache_read": 2, "cache_write": 3, "output": 4, "total": 10, "turns": 5,
            "cost_usd": 0.5, "unpriced": ["new"], "fallback": ["other"],
        }),
    );
    assert_json(row(), json!({"day": "1970-01-01", "model": "m", "usage": usage()}));
    assert_json(turn(), json!({"sequence": 1, "time": 1000, "model": "m", "usage": usage()}));
    assert_json(
        todo(),
        json!({"id": "t1", "content": "Test", "status": "InProgress", "created_at": "then", "updated_at": "now"}),
    );
    assert_json(
        tool_call(),
        json!({
            "id": "c1", "name": "post", "server": "slack", "args": "{}", "cwd": "/w", "status": "WaitingApproval",
            "output": "out", "error": "err", "approval_message": "Post?", "prompted": true,
            "started": 1000, "ended": 2000, "sub_agent": "a1",
        }),
    );
    assert_json(sub_agent(), json!({"id": "a1", "name": "explore", "subject": "Look"}));
    assert_json(text(), json!({"thinking": true, "content": "Hm.", "sub_agent": "a1"}));
    assert_json(
        session(),
        json!({
            "id": "s1", "agent": "claude", "project": "/w", "started": 1000, "updated": 2000, "usage": usage(),
            "rows": [row()], "todos": [todo()], "dirty": true, "call_count": 1,
            "turns": [turn()], "calls": [tool_call()], "sub_agents": [sub_agent()], "texts": [text()],
        }),
    );
    assert_json(summary(), json!({"usage": usage(), "sessions": [session()]}));
    assert_json(
        Reading { known: true, empty: false, broken: 2_u64, first_broken: Some(3_u64), unfinished: true },
        json!({"known": true, "empty": false, "broken": 2, "first_broken": 3, "unfinished": true}),
    );
}

#[test]
fn a_summary_also_has_the_json_of_a_report() {
    let first = "1970-01-01T00:00:01.000Z";
    let second = "1970-01-01T00:00:02.000Z";
    let call = json!({
        "id": "c1", "name": "post", "server": "slack", "args": {}, "cwd": "/w", "status": "waiting_approval",
        "output": "out", "error": "err", "approval_message": "Post?", "prompted": true,
        "started": first, "ended": second, "sub_agent": "a1",
    });
    let session = json!({
        "id": "s1", "agent": "claude", "project": "/w", "started": first, "updated": second, "usage": usage(),
        "rows": [row()], "call_count": 1, "dirty": true,
        "todos": [{"id": "t1", "content": "Test", "status": "in_progress", "created_at": "then", "updated_at": "now"}],
        "turns": [{"sequence": 1, "time": first, "model": "m", "usage": usage()}],
        "calls": [call], "sub_agents": [sub_agent()], "texts": [text()],
    });
    assert_eq!(summary().to_json().to_string(), json!({"usage": usage(), "sessions": [session]}).to_string());
}

#[test]
fn a_todo_has_five_statuses() {
    use TodoStatus::{Blocked, Cancelled, Completed, InProgress, Pending};

    for status in [Pending, InProgress, Completed, Cancelled, Blocked] {
        let (number, name, in_report) = match status {
            Pending => (0, "Pending", "pending"),
            InProgress => (1, "InProgress", "in_progress"),
            Completed => (2, "Completed", "completed"),
            Cancelled => (3, "Cancelled", "cancelled"),
            Blocked => (4, "Blocked", "blocked"),
        };
        assert_eq!(status as u8, number);
        assert_json(status, json!(name));
        let mut summary = summary();
        summary.sessions[0].todos = Some(vec![Todo { status, ..todo() }]);
        assert_eq!(summary.to_json()["sessions"][0]["todos"][0]["status"], in_report);
    }
}

#[test]
fn a_call_has_five_statuses() {
    use CallStatus::{Completed, Denied, Failed, Running, WaitingApproval};

    for status in [Running, WaitingApproval, Completed, Failed, Denied] {
        let (number, name, in_report) = match status {
            Running => (0, "Running", "running"),
            WaitingApproval => (1, "WaitingApproval", "waiting_approval"),
            Completed => (2, "Completed", "completed"),
            Failed => (3, "Failed", "failed"),
            Denied => (4, "Denied", "denied"),
        };
        assert_eq!(status as u8, number);
        assert_json(status, json!(name));
        let mut summary = summary();
        summary.sessions[0].calls[0].status = status;
        assert_eq!(summary.to_json()["sessions"][0]["calls"][0]["status"], in_report);
    }
}
