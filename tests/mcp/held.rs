//! What a client hears of a call that is held or refused.

use serde_json::{Value, json};

use super::{Session, call};
use crate::support::eventually;

fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params})
}

#[test]
fn progress_rises_while_a_call_is_held_and_after() {
    let mut session = Session::new("approvals.mode = 'wait'");
    let mut held = call(1, "post");
    held["params"]["_meta"] = json!({"progressToken": "p"});
    session.client.send(&held);
    let mut seen = vec![session.client.next(), session.client.next()];
    session.machine.answer(&["approve"]);
    assert_eq!(session.server.next(), held);
    for progress in [0, 1, 2] {
        let params = json!({"progressToken": "p", "progress": progress, "total": 2});
        session.server.send(json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params}));
    }
    while seen.last().unwrap()["params"]["progress"] != 2 {
        seen.push(session.client.next());
    }
    assert!(
        seen.iter().all(|note| note["method"] == "notifications/progress" && note["params"]["progressToken"] == "p")
    );
    let values: Vec<f64> = seen.iter().map(|note| note["params"]["progress"].as_f64().unwrap()).collect();
    assert!(values.is_sorted_by(|before, after| before < after) && values.ends_with(&[1.0, 2.0]), "{values:?}");
    session.is_quiet();
}

#[test]
fn an_approval_after_a_cancellation_runs_nothing_and_is_not_spent() {
    let mut session = Session::new("approvals.mode = 'wait'");
    session.client.send(call(1, "post"));
    eventually(|| session.machine.pending().pop());
    session.client.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}));
    session.server.next();
    session.machine.answer(&["approve"]);
    let decided = eventually(|| session.machine.ledger(&[]).into_iter().find(|entry| entry["verdict"].is_string()));
    assert_eq!(decided["verdict"], "ask");
    session.is_quiet();
    session.client.send(call(2, "post"));
    assert_eq!(session.server.next(), call(2, "post"));
}

#[test]
fn a_refused_call_that_asked_for_a_task_gets_one_that_fails() {
    let mut session = Session::new("");
    let mut refused = call(1, "wipe");
    refused["params"]["task"] = json!({"ttl": 60_000});
    session.client.send(refused);
    let created = session.client.next()["result"].clone();
    assert_eq!((&created["task"]["status"], &created["isError"]), (&json!("working"), &json!(true)));
    let task = json!({"taskId": created["task"]["taskId"]});

    session.client.send(request("tasks/get", task.clone()));
    let state = session.client.next()["result"].clone();
    assert_eq!((&state["status"], &state["statusMessage"]), (&json!("failed"), &created["content"][0]["text"]));
    session.client.send(request("tasks/result", task.clone()));
    let meta = json!({"io.modelcontextprotocol/related-task": task});
    assert_eq!(session.client.next()["result"], json!({"content": created["content"], "isError": true, "_meta": meta}));
    session.client.send(request("tasks/cancel", task));
    assert_eq!(session.client.next()["error"]["code"], -32602);

    let theirs = json!({"taskId": "theirs"});
    session.client.send(request("tasks/get", theirs.clone()));
    assert_eq!(session.server.next()["params"], theirs);
    session.client.send(request("tasks/list", json!({})));
    session.server.next();
    session.server.send(json!({"jsonrpc": "2.0", "id": "tasks/list", "result": {"tasks": [theirs]}}));
    assert_eq!(session.client.next()["result"]["tasks"], json!([theirs, state]));
}
