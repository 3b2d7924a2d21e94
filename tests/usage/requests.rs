//! The requests inside one response, and the calls that were refused.

use serde_json::{Value, json};

use super::{budgeted, call, fault, fault_path, inputs, lines, report, report_on, response};
use crate::support::{Machine, said, tool_lines};

fn step(kind: &str, model: Option<&str>, input: u64, output: u64) -> Value {
    json!({"type": kind, "model": model, "input_tokens": input, "output_tokens": output})
}

#[test]
fn an_advisor_is_counted_once_at_its_own_price() {
    let machine = budgeted("session_usd = { deny = 0.5 }");
    let placeholder =
        lines(&[response("m1", "claude-sonnet-4-6", &json!({"input_tokens": 1_000, "output_tokens": 1}))]);
    for text in [fault("advisor.jsonl"), placeholder + &fault("advisor.jsonl").repeat(2)] {
        let report = report_on(&machine, &text);
        let usage = &report["usage"];
        assert_eq!(json!([usage["output"], usage["cost_usd"], report["problems"]]), json!([5_200, 0.634, []]));
        assert_eq!(inputs(&report, "models", "model"), json!({"claude-opus-4-7": 100_000, "claude-sonnet-4-6": 2_000}));
    }
    assert_eq!(said(&call(&machine, &fault_path("advisor.jsonl"))), "deny");
}

#[test]
fn every_kind_of_iteration_is_counted() {
    let machine = Machine::new();
    let (sonnet, opus) = ("claude-sonnet-4-6", "claude-opus-4-7");
    let answer = step("message", None, 100, 10);
    let fallback = [step("message", Some(opus), 70, 0), step("fallback_message", Some(sonnet), 100, 10)];
    for (named, steps, expected) in [
        (sonnet, json!([answer]), json!({sonnet: 100})),
        (sonnet, json!([answer, answer]), json!({sonnet: 200})),
        (sonnet, json!([step("compaction", None, 9_000, 30), answer]), json!({sonnet: 9_100})),
        (sonnet, json!([step("advisor_message", Some(sonnet), 50, 5), answer]), json!({sonnet: 150})),
        (sonnet, json!([step("new_kind", Some("new"), 7, 1), answer]), json!({sonnet: 100, "new": 7})),
        (sonnet, json!(fallback), json!({sonnet: 100, opus: 70})),
        (opus, json!(fallback), json!({sonnet: 100, opus: 70})),
    ] {
        let early = response("m", named, &json!({"input_tokens": 70, "output_tokens": 1}));
        let last = response("m", named, &json!({"input_tokens": 100, "output_tokens": 10, "iterations": steps}));
        assert_eq!(inputs(&report_on(&machine, &lines(&[early, last])), "models", "model"), expected, "{steps}");
    }
}

#[test]
fn short_iterations_do_not_add_up_to_a_long_context() {
    let steps = [step("message", None, 60_000, 0), step("message", None, 60_000, 0)];
    let line = response("m", "claude-haiku-5-5", &json!({"input_tokens": 120_000, "iterations": steps}));
    assert_eq!(report_on(&Machine::new(), &lines(&[line]))["usage"]["cost_usd"], 0.012);
}

#[test]
fn a_workflows_agents_count_and_its_journal_is_no_problem() {
    let machine = Machine::new();
    for name in ["workflow", "workflow/s1.jsonl"] {
        let report = report(&machine, &[&fault_path(name)]);
        assert_eq!(json!([inputs(&report, "sessions", "id"), report["problems"]]), json!([{"s1": 2_000}, []]));
    }
}

fn status(machine: &Machine, lines: String) -> Value {
    machine.feed(&["report", "--json", "--calls", "-"], lines).json()["sessions"][0]["calls"][0]["status"].clone()
}

#[test]
fn output_that_only_mentions_a_denial_is_none() {
    let machine = Machine::new();
    for (error, expected) in [
        ("Exit code 101\n   Compiling callgate v0.1.0", "failed"),
        ("callgate v0.1.0 is not installed", "failed"),
        ("Exit code 1\nexpected: callgate blocked this call [no]: x", "failed"),
        ("Exit code 1\nhusky: pre-commit hook error: User denied", "failed"),
        ("PreToolUse:Bash hook error: callgate blocked this call [no]: x", "denied"),
        ("callgate held this call [push]: x", "denied"),
        ("callgate [push]: x", "denied"),
        ("The user doesn't want to proceed with this tool use.", "denied"),
    ] {
        assert_eq!(status(&machine, tool_lines("t", "Bash", &json!({}), Some(error))), expected, "{error}");
    }
    let block = |text: &str| json!({"type": "input_text", "text": text});
    let blocked = "Command blocked by PreToolUse hook: no";
    for (output, expected) in [
        (json!("Exit code: 0\nWall time: 1 seconds\nOutput:\n   Compiling callgate v0.1.0"), "completed"),
        (json!("Wall time: 1 seconds\nOutput:\n[{\"type\":\"text\",\"text\":\"callgate is a gate\"}]"), "completed"),
        (json!([block("Script completed\n"), block(blocked)]), "completed"),
        (json!([block("Script failed\n"), block(&format!("Script error:\n{blocked}"))]), "denied"),
        (json!("Wall time: 1 seconds\nOutput:\n[{\"text\":\"callgate blocked this call [no]: x\"}]"), "denied"),
        (json!(blocked), "denied"),
        (json!("exec command rejected by user"), "denied"),
    ] {
        let start = json!({"type": "function_call", "call_id": "c", "name": "exec_command"});
        let end = json!({"type": "function_call_output", "call_id": "c", "output": output});
        let items = [start, end].map(|payload| json!({"type": "response_item", "payload": payload}));
        assert_eq!(status(&machine, lines(&items)), expected, "{output}");
    }
    for (error, expected) in [("File not found: callgate notes", "failed"), ("Tool execution blocked: no", "denied")] {
        let start = json!({"type": "tool_use", "tool_id": "t", "tool_name": "read_file"});
        let end = json!({"type": "tool_result", "tool_id": "t", "status": "error", "output": error});
        assert_eq!(status(&machine, lines(&[start, end])), expected, "{error}");
    }
}
