//! Usage goes to the right session, day and price, and what cannot be counted is said.

mod agents;
mod compressed;
mod days;
mod forks;
mod gaps;
mod prices;
mod recorded;
mod requests;
mod rewritten;
mod runs;

use std::fs;

use serde_json::{Value, json};

use crate::support::{Machine, case_file};

fn fault_path(name: &str) -> String {
    case_file(&format!("usage-faults/{name}")).display().to_string()
}

fn fault(name: &str) -> String {
    fs::read_to_string(fault_path(name)).unwrap()
}

fn report(machine: &Machine, args: &[&str]) -> Value {
    machine.run(&[&["report", "--json"], args].concat()).json()
}

fn report_on(machine: &Machine, lines: &str) -> Value {
    machine.feed(&["report", "--json", "-"], lines).json()
}

/// The input tokens of each of a report's `sessions`, `days` or `models`, under its name.
fn inputs(report: &Value, list: &str, name: &str) -> Value {
    let entry = |group: &Value| (group[name].as_str().unwrap().into(), group["usage"]["input"].clone());
    Value::Object(report[list].as_array().unwrap().iter().map(entry).collect())
}

fn budgeted(budget: &str) -> Machine {
    let machine = Machine::new();
    machine.write("state/policy.toml", format!("extends = ['balanced']\n[budget]\n{budget}"));
    machine
}

/// The hook's reply to a harmless call, in a session that is named for its transcript.
fn call(machine: &Machine, transcript: &str) -> Value {
    let mut payload = machine.payload("ls");
    payload["session_id"] = transcript.into();
    payload["transcript_path"] = transcript.into();
    machine.hook(&payload)
}

/// A line of Claude Code's transcript.
fn response(id: &str, model: &str, usage: &Value) -> Value {
    let message = json!({"id": id, "model": model, "usage": usage});
    json!({"type": "assistant", "sessionId": "s1", "timestamp": "2026-12-20T10:00:00Z", "message": message})
}

fn lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}
