//! A reducer's options, and each of its methods.

use std::time::{Duration, UNIX_EPOCH};

use callgate::progress::{CallStatus, Options, Reading, TodoStatus};
use serde_json::{Value, from_value, json};

use crate::released::{gate, shell};
use crate::support::Machine;

/// A line of Codex's stream, which names no session, model or time.
const USAGE: &[u8] = b"{\"type\":\"turn.completed\",\"usage\":{\"input_tokens\":9,\"output_tokens\":4}}\n";

/// A line of Claude Code's transcript.
fn said(id: &str, block: &Value) -> Vec<u8> {
    let message = json!({"id": id, "model": "own-model", "content": [block], "usage": {"output_tokens": 1}});
    format!("{}\n", json!({"type": "assistant", "sessionId": "s1", "cwd": "/srv/app", "message": message})).into()
}

#[test]
fn options_have_their_fields_and_their_json() {
    let Options { prices, model, utc_offset, turns, calls, texts, bounded, approval, .. } = Options::default();
    assert_eq!([prices, model, approval], [None::<String>, None, None]);
    assert_eq!(utc_offset, None::<i32>);
    assert_eq!([turns, calls, texts, bounded], [false; 4]);

    let all = json!({
        "prices": "p", "model": "m", "approval": "a", "utc_offset": -60,
        "turns": true, "calls": true, "texts": true, "bounded": true,
    });
    let Options { prices, model, utc_offset, turns, calls, texts, bounded, approval, .. } = from_value(all).unwrap();
    assert_eq!([prices, model, approval].map(Option::unwrap), ["p", "m", "a"]);
    assert_eq!(utc_offset, Some(-60));
    assert_eq!([turns, calls, texts, bounded], [true; 4]);

    assert!(from_value::<Options>(json!({})).is_ok());
    assert!(from_value::<Options>(json!({"no_such_option": true})).is_err());
}

#[test]
fn a_stream_takes_its_name_time_model_and_price_from_the_caller() {
    let machine = Machine::new();
    let mut options = Options::default();
    options.prices = Some(json!({"own-model": {"input_cost_per_token": 0, "output_cost_per_token": 0.5}}).to_string());
    options.model = Some("own-model".into());
    options.utc_offset = Some(-3_600);
    let mut reducer = gate(&machine).reducer(&options).unwrap();
    reducer.set_clock(UNIX_EPOCH + Duration::from_secs(86_400));
    reducer.select("build.log").unwrap();
    reducer.feed(USAGE).unwrap();
    reducer.feed(b"{not JSON}\n").unwrap();
    let reading = Reading { known: true, empty: false, broken: 1, first_broken: Some(2), unfinished: false };
    assert_eq!(reducer.flush().unwrap(), reading);

    let session = reducer.summary().unwrap().sessions.remove(0);
    assert_eq!(session.id, "build.log");
    assert_eq!(session.agent, "codex");
    assert_eq!(session.usage.total, 13);
    assert_eq!(session.usage.cost_usd, Some(2.0));
    assert_eq!(session.rows[0].day, "1970-01-01");
    assert_eq!(session.started, 86_400_000);
}

#[test]
fn a_snapshot_can_be_taken_in_the_middle_of_a_line() {
    let machine = Machine::new();
    let gate = gate(&machine);
    let (start, rest) = USAGE.split_at(20);
    let mut first = gate.reducer(&Options::default()).unwrap();
    first.feed(start).unwrap();
    let mut second = gate.resume(&Options::default(), &first.snapshot().unwrap()).unwrap();
    second.feed(rest).unwrap();
    assert_eq!(second.summary().unwrap().usage.total, 13);
}

#[test]
fn todos_are_dirty_until_they_are_marked_persisted() {
    let machine = Machine::new();
    let mut reducer = gate(&machine).reducer(&Options::default()).unwrap();
    let todos = json!([{"id": "a", "content": "Test", "status": "in_progress"}]);
    let event = json!({"type": "tool_call", "name": "TodoWrite", "status": "completed", "args": {"todos": todos}});
    reducer.feed(format!("{event}\n").as_bytes()).unwrap();
    let session = reducer.summary().unwrap().sessions.remove(0);
    assert!(session.dirty);
    assert_eq!(session.todos.unwrap()[0].status, TodoStatus::InProgress);

    reducer.mark_persisted().unwrap();
    assert!(!reducer.summary().unwrap().sessions[0].dirty);
}

#[test]
fn a_denial_in_the_ledger_is_joined_to_its_call() {
    let machine = Machine::new();
    let gate = gate(&machine);
    let options = from_value(json!({"turns": true, "calls": true, "texts": true})).unwrap();
    let mut reducer = gate.reducer(&options).unwrap();
    let call = json!({"type": "tool_use", "id": "c1", "name": "Bash", "input": {"command": "reboot"}});
    reducer.feed(&said("m1", &json!({"type": "text", "text": "Rebooting."}))).unwrap();
    reducer.feed(&said("m2", &call)).unwrap();
    let session = reducer.summary().unwrap().sessions.remove(0);
    assert_eq!(session.turns.len(), 2);
    assert_eq!(session.texts[0].content, "Rebooting.");
    assert_eq!(session.calls[0].status, CallStatus::Running);

    gate.decide(&shell("reboot").id("c1"));
    reducer.join(&machine.read("state/ledger/ledger.jsonl")).unwrap();
    assert_eq!(reducer.summary().unwrap().sessions[0].calls[0].status, CallStatus::Denied);
}
