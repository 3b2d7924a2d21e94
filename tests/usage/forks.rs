//! A fork has its own requests, and never those that it has copied.

use std::fs::File;
use std::time::UNIX_EPOCH;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{budgeted, call, fault, fault_path, inputs, lines, report, report_on, response};
use crate::support::{Machine, reason};

const FORKED: i64 = 1_797_674_400_000;

fn sessions(report: &Value) -> Value {
    inputs(report, "sessions", "id")
}

/// A line of a rollout, so many milliseconds after the fork.
fn line(after: i64, kind: &str, payload: Value) -> Value {
    json!({"timestamp": Timestamp::from_millisecond(FORKED + after).unwrap(), "type": kind, "payload": payload})
}

fn meta(id: &str, parent: Option<&str>) -> Value {
    line(0, "session_meta", json!({"id": id, "forked_from_id": parent, "timestamp": FORKED}))
}

fn turn(after: i64, began: i64) -> Value {
    let time = format!("{:012x}", FORKED + began);
    let id = format!("{}-{}-7000-8000-000000000000", &time[..8], &time[8..]);
    line(after, "turn_context", json!({"turn_id": id, "model": "gpt-5.5"}))
}

fn count(after: i64, sum: u64, last: u64) -> Value {
    let info = json!({"total_token_usage": {"input_tokens": sum}, "last_token_usage": {"input_tokens": last}});
    line(after, "event_msg", json!({"type": "token_count", "info": info}))
}

fn record(after: i64, id: &str, input: u64) -> Value {
    line(after, "token_usage_record", json!({"response_id": id, "usage": {"input_tokens": input}}))
}

#[test]
fn the_order_of_reading_changes_no_session_and_no_day() {
    let mut machine = Machine::new();
    machine.env.push(("TZ", "UTC0".into()));
    machine.env.push(("HOME", fault_path("fork-archived").into()));
    let (parent, fork) = ("fork/p.jsonl", "fork/q.jsonl");
    for report in [
        report(&machine, &[]),
        report(&machine, &[&fault_path("fork")]),
        report(&machine, &[&fault_path(fork), &fault_path(parent)]),
        report_on(&machine, &(fault(parent) + &fault(fork))),
        report_on(&machine, &(fault(fork) + &fault(parent))),
    ] {
        assert_eq!(
            json!([sessions(&report), inputs(&report, "days", "day"), report["problems"]]),
            json!([{"p1": 3_000, "f1": 500}, {"2026-12-18": 3_000, "2026-12-19": 500}, []])
        );
    }
}

#[test]
fn a_fork_alone_has_its_own_spend_and_names_its_parent() {
    let machine = budgeted("session_tokens = { deny = 1 }");
    let fork = fault_path("fork/q.jsonl");
    let ran = machine.run(&["report", "--json", "--turns", &fork]);
    assert!(ran.err.contains("belong to session p1"), "{ran:?}");
    let report = ran.json();
    assert_eq!(
        json!([sessions(&report), report["sessions"][0]["usage"]["turns"], report["problems"][0]["missing_origins"]]),
        json!([{"f1": 500}, 1, ["p1"]])
    );
    assert!(reason(&call(&machine, &fork)).contains("550 tokens so far"));
}

#[test]
fn the_end_of_the_copy_is_found_in_each_form_of_rollout() {
    let machine = Machine::new();
    let parent = meta("p", None);
    for (name, rest) in [
        (
            "times that are kept",
            vec![parent.clone(), count(-90_000, 100, 100), count(-9, 300, 200), count(2_000, 307, 7)],
        ),
        ("a slow copy", vec![count(1, 100, 100), count(700, 200, 100), count(1_400, 300, 100), count(9_000, 307, 7)]),
        ("a fork of a fork", vec![meta("p", Some("g")), meta("g", None), count(0, 300, 300), count(5_000, 307, 7)]),
        ("a quick answer", vec![parent.clone(), turn(0, -60), count(0, 300, 300), turn(5, 5), count(9, 307, 7)]),
        ("a stall", vec![turn(0, -60), count(0, 9, 9), count(5_000, 300, 291), turn(5_001, 1), count(5_002, 307, 7)]),
        ("no copy, and the parent's sum", vec![turn(5, 5), count(9, 307, 7)]),
        ("a sum from zero", vec![parent.clone(), count(0, 5, 5), count(5_000, 7, 7)]),
        ("records", vec![parent.clone(), record(0, "a", 300), count(0, 300, 300), record(5_000, "b", 7)]),
    ] {
        let text = lines(&[meta("f", Some("p"))]) + &lines(&rest);
        assert_eq!(sessions(&report_on(&machine, &text)), json!({"f": 7}), "{name}");
    }
}

#[test]
fn a_sub_agent_of_codex_counts_for_its_parent_without_the_copy() {
    let machine = Machine::new();
    let child = |id| line(0, "session_meta", json!({"id": id, "session_id": "p", "parent_thread_id": "p"}));
    machine.write("t/a.jsonl", lines(&[child("a"), meta("p", None), count(0, 300, 300), count(5_000, 307, 7)]));
    machine.write("t/b.jsonl", lines(&[child("b"), count(10, 20, 20)]));
    machine.write("t/p.jsonl", lines(&[meta("p", None), count(-5_000, 300, 300)]));
    let report = report(&machine, &[&machine.path("t")]);
    assert_eq!(json!([sessions(&report), report["problems"]]), json!([{"p": 327}, []]));
}

#[test]
fn a_fork_of_claude_code_is_told_by_its_marks_or_else_by_its_age() {
    let original = response("m1", "claude-sonnet-4-6", &json!({"input_tokens": 300}));
    let mut own = response("m2", "claude-sonnet-4-6", &json!({"input_tokens": 7}));
    own["sessionId"] = "fork".into();
    for (key, mark, older) in [
        ("requestSessionId", json!("s1"), "t/a.jsonl"),
        ("forkedFrom", json!({"sessionId": "s1"}), "t/a.jsonl"),
        ("unmarked", Value::Null, "t/z.jsonl"),
    ] {
        let machine = Machine::new();
        let mut copy = original.clone();
        copy["sessionId"] = "fork".into();
        copy[key] = mark;
        machine.write("t/a.jsonl", lines(&[copy, own.clone()]));
        machine.write("t/z.jsonl", lines(std::slice::from_ref(&original)));
        File::open(machine.path(older)).unwrap().set_modified(UNIX_EPOCH).unwrap();
        assert_eq!(sessions(&report(&machine, &[&machine.path("t")])), json!({"s1": 300, "fork": 7}), "{key}");
    }
}
