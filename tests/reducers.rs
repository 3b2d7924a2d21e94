//! The reducers, through the component.

use std::time::{Duration, UNIX_EPOCH};

use base64::Engine;
use callgate::Gate;
use callgate::progress::{CallStatus, Options, Reducer, Session, Summary, TodoStatus, ToolCall};
use serde_json::{Value, json};

use crate::support::{Machine, cases, stream};

fn options(value: Value) -> Options {
    serde_json::from_value(value).unwrap()
}

fn open(gate: &Gate, options: &Options) -> Reducer {
    let mut reducer = gate.reducer(options).unwrap();
    reducer.set_clock(UNIX_EPOCH);
    reducer
}

fn fold(gate: &Gate, options: &Options, events: &[Value]) -> Reducer {
    let mut reducer = open(gate, options);
    events.iter().for_each(|event| reducer.feed(format!("{event}\n").as_bytes()).unwrap());
    reducer
}

fn todos(session: Option<&Session>) -> Value {
    let name = |status| match status {
        TodoStatus::InProgress => "in_progress".into(),
        status => format!("{status:?}").to_lowercase().replace("todostatus::", ""),
    };
    let todos = session.into_iter().flat_map(|session| session.todos.clone().unwrap());
    Value::Object(todos.map(|todo| (todo.id, json!({"content": todo.content, "status": name(todo.status)}))).collect())
}

fn counts(summary: &Summary) -> Value {
    let usage = &summary.usage;
    json!({
        "inputTokens": usage.total - usage.output, "outputTokens": usage.output, "cacheReadTokens": usage.cache_read,
        "cacheWriteTokens": usage.cache_write, "totalTokens": usage.total, "turnCount": usage.turns,
    })
}

#[test]
fn todo_cases() {
    let machine = Machine::new();
    let gate = machine.builder().build().unwrap();
    for case in cases("todos.jsonl") {
        let mut reducer = open(&gate, &Options::default());
        for (at, event) in case["events"].as_array().unwrap().iter().enumerate() {
            reducer.set_clock(UNIX_EPOCH + Duration::from_secs(1_767_225_600 + at as u64));
            reducer.feed(format!("{event}\n").as_bytes()).unwrap();
            if case["persistAfter"].as_array().is_some_and(|after| after.contains(&json!(at))) {
                reducer.mark_persisted().unwrap();
            }
        }
        let session = reducer.summary().unwrap().sessions.remove(0);
        let times = session
            .todos
            .iter()
            .flatten()
            .map(|todo| (todo.id.clone(), json!({"createdAt": todo.created_at, "updatedAt": todo.updated_at})));
        let got = json!([todos(Some(&session)), session.dirty, Value::Object(times.collect())]);
        assert_eq!(got, json!([case["todos"], case["dirty"], case["times"]]), "{}", case["name"]);
    }
}

#[test]
fn a_malformed_item_changes_no_todo() {
    let machine = Machine::new();
    let gate = machine.builder().build().unwrap();
    let event =
        |list| json!({"type": "tool_call", "name": "TodoWrite", "status": "completed", "args": {"todos": list}});
    for bad in [json!([{"id": "b"}, null]), json!([{"id": "b", "status": 3}]), json!([{"content": {}}]), json!("x")] {
        let summary = fold(&gate, &Options::default(), &[event(json!([{"id": "a", "content": "A"}])), event(bad)])
            .summary()
            .unwrap();
        assert_eq!(todos(summary.sessions.first()), json!({"a": {"content": "A", "status": "pending"}}));
    }
}

#[test]
fn usage_cases() {
    let machine = Machine::new();
    let gate = machine.builder().build().unwrap();
    for case in cases("usage.jsonl") {
        let named = |model: &Value| {
            Value::Object(
                case["price"]
                    .as_object()
                    .unwrap()
                    .clone()
                    .into_iter()
                    .chain([("model".into(), model.clone())])
                    .collect(),
            )
        };
        let mut table = case["table"].as_array().cloned().unwrap_or_else(|| vec![named(&case["model"])]);
        let events: Vec<_> = case["turns"]
            .as_array()
            .unwrap()
            .iter()
            .map(|usage| json!({"type": "turn-ended", "usage": usage}))
            .collect();
        let run = |table: &[Value]| {
            fold(
                &gate,
                &options(json!({"prices": json!(table).to_string(), "model": case["model"], "turns": true})),
                &events,
            )
            .summary()
            .unwrap()
        };
        let mut summary = run(&table);
        if case["price"]["inputPricePerMillion"] == 1.25 {
            assert_eq!((summary.usage.cost_usd, summary.usage.unpriced.len()), (None, 1), "{}", case["name"]);
            table.push(named(&json!("default")));
            summary = run(&table);
            assert_eq!(summary.usage.fallback.len(), 1);
        }
        let mut expected = case["snapshot"].clone();
        expected["totalTokens"] = case["correctedTotalTokens"].clone();
        counts(&summary)
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(key, got)| assert_eq!(*got, expected[key], "{} {key}", case["name"]));
        assert!(
            (summary.usage.cost_usd.unwrap() - expected["estimatedCostUsd"].as_f64().unwrap()).abs() < 1e-9,
            "{}",
            case["name"]
        );
        let records = summary.sessions.iter().flat_map(|session| &session.turns).map(|turn| {
            json!({
                "sequence": turn.sequence, "inputTokens": turn.usage.total - turn.usage.output, "outputTokens": turn.usage.output,
                "cacheReadTokens": turn.usage.cache_read, "cacheWriteTokens": turn.usage.cache_write,
            })
        });
        assert_eq!(records.collect::<Value>(), case["records"], "{}", case["name"]);
    }
}

fn status(call: &ToolCall) -> String {
    ["running", "waiting_approval", "completed", "failed", "denied"][call.status as usize].into()
}

fn calls(session: &Session, owner: Option<&String>) -> Value {
    let calls = session.calls.iter().filter(|call| call.sub_agent.as_ref() == owner).map(|call| {
        let status = status(call);
        let args = call.args.as_ref().map(|args| serde_json::from_str::<Value>(args).unwrap());
        let mut value = json!({"id": call.id, "name": call.name, "status": status, "args": args, "result": call.output, "error": call.error});
        call.approval_message.iter().for_each(|message| value["approvalMessage"] = json!(message));
        value
    });
    calls.collect()
}

fn texts(session: &Session, owner: Option<&String>) -> Value {
    let texts = session.texts.iter().filter(|text| text.sub_agent.as_ref() == owner);
    texts.map(|text| json!({"type": if text.thinking { "thinking" } else { "ai" }, "content": text.content})).collect()
}

#[test]
fn v3_cases() {
    let machine = Machine::new();
    let gate = machine.builder().build().unwrap();
    for case in cases("v3.jsonl") {
        let (events, approval) = (case["events"].as_array().unwrap(), case.get("approval").map(Value::to_string));
        let usage = Some(&case["correctedUsage"])
            .filter(|usage| usage.is_object())
            .cloned()
            .unwrap_or_else(|| counts(&fold(&gate, &Options::default(), &[]).summary().unwrap()));
        let lean = fold(&gate, &Options::default(), events).summary().unwrap();
        let whole = fold(&gate, &options(json!({"calls": true, "texts": true, "approval": approval})), events)
            .summary()
            .unwrap();
        for summary in [&lean, &whole] {
            assert_eq!(
                json!([counts(summary), todos(summary.sessions.first())]),
                json!([usage, case["todos"]]),
                "{}",
                case["name"]
            );
        }
        assert!(lean.sessions.iter().all(|session| session.calls.is_empty() && session.texts.is_empty()));
        let got = whole.sessions.first().map_or(json!([[], [], []]), |session| {
            let agents = session.sub_agents.iter().map(|agent| {
                let call = session.calls.iter().find(|call| call.id == agent.id).unwrap();
                let status = status(call).replace("running", "in_progress");
                json!({
                    "id": agent.id, "name": agent.name, "subject": agent.subject, "status": status, "output": call.output, "error": call.error,
                    "toolCalls": calls(session, Some(&agent.id)), "texts": texts(session, Some(&agent.id)),
                })
            });
            json!([calls(session, None), texts(session, None), agents.collect::<Value>()])
        });
        assert_eq!(got, json!([case["toolCalls"], case["texts"], case["subAgents"]]), "{}", case["name"]);
    }
}

#[test]
fn chunks_and_snapshots_change_nothing() {
    let machine = Machine::new();
    let gate = machine.builder().build().unwrap();
    for case in cases("streams.jsonl") {
        let bytes: String =
            case["files"].as_array().unwrap().iter().map(|name| stream(name.as_str().unwrap())).collect();
        for options in
            [options(json!({"bounded": true})), options(json!({"calls": true, "texts": true, "turns": true}))]
        {
            let (mut whole, mut pieces) = (open(&gate, &options), open(&gate, &options));
            whole.feed(bytes.as_bytes()).unwrap();
            for (at, chunk) in bytes.as_bytes().chunks(97).enumerate() {
                pieces.feed(chunk).unwrap();
                if at % 23 == 0 {
                    pieces.flush().unwrap();
                    pieces = gate.resume(&options, &pieces.snapshot().unwrap()).unwrap();
                    pieces.set_clock(UNIX_EPOCH);
                }
            }
            assert_eq!(whole.summary().unwrap(), pieces.summary().unwrap(), "{case}");
            let mut snapshot = whole.snapshot().unwrap();
            snapshot[80] ^= 1;
            assert!(gate.resume(&options, &snapshot).unwrap_err().to_string().contains("damaged"));
        }
    }
}

#[test]
fn a_bounded_snapshot_stays_small() {
    let machine = Machine::new();
    let mut reducer = open(&machine.builder().build().unwrap(), &options(json!({"bounded": true})));
    let sample = stream("claude.jsonl");
    (0..200).for_each(|round| reducer.feed(sample.replace("_mock_", &format!("_{round}_")).as_bytes()).unwrap());
    assert_eq!(reducer.summary().unwrap().usage.turns, 16 * 200);
    assert!(reducer.snapshot().unwrap().len() < 8_000);
}

#[test]
fn the_runners_denials_are_joined_to_their_calls() {
    let machine = Machine::new();
    let call = |id, name, args| json!({"type": "tool_call", "call_id": id, "name": name, "status": "completed", "args": args, "result": "done"});
    let events = [
        call("1", "edit", json!({"path": "a"})),
        call("2", "edit", json!({"path": "a"})),
        call("3", "shell", json!({"command": "ls"})),
    ];
    let mut reducer =
        fold(&machine.builder().build().unwrap(), &options(json!({"calls": true, "texts": true})), &events);
    let token = |text: &str| base64::engine::general_purpose::STANDARD.encode(text);
    let line = |tool: &str, value, kind| {
        json!({"toolName": tool, "token": token(&format!("{tool}\n{value}")), "kind": kind}).to_string()
    };
    let lines = [
        line("Write", "a", "approval"),
        line("Write", "a", "approval"),
        "{".into(),
        line("Delete", "b", "approval"),
        line("Shell", "ls", "disabled"),
    ];
    reducer.join(&lines.join("\r\n")).unwrap();
    let calls = reducer.summary().unwrap().sessions.remove(0).calls;
    let got: Vec<_> =
        calls.iter().map(|call| (call.id.as_str(), call.status, call.output.as_str(), call.ended.is_some())).collect();
    let stand_in = format!("approval:{}", token("Delete\nb"));
    let waiting = CallStatus::WaitingApproval;
    assert_eq!(
        got,
        [
            ("1", waiting, "", false),
            ("2", CallStatus::Completed, "done", true),
            ("3", CallStatus::Denied, "", true),
            (&stand_in, waiting, "", false)
        ]
    );
}
