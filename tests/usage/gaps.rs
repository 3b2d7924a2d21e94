//! What looks like usage and is not counted is reported, by `report` and by a budget.

use serde_json::json;

use super::{budgeted, call, fault, lines, report, response};
use crate::support::{Machine, reason, said, stream, tool_lines};

#[test]
fn usage_that_is_not_counted_is_reported() {
    let counts = json!({"input_tokens": 900, "output_tokens": 9});
    let with_usage = |usage| response("m2", "claude-sonnet-4-6", &usage).to_string();
    for odd in [
        json!({"type": "side-request", "message": {"usage": counts}}).to_string(),
        json!({"type": "system", "subtype": "new", "requests": [counts]}).to_string(),
        json!({"type": "event_msg", "payload": {"type": "new_count", "info": counts}}).to_string(),
        json!({"type": "session.new", "data": {"usage": {"inputTokens": 900}}}).to_string(),
        json!({"type": "gemini-2", "tokens": {"input": 900}}).to_string(),
        with_usage(json!({"prompt_tokens": 900})),
        with_usage(json!({"input_tokens": 1, "output_tokens": "many"})),
        with_usage(json!({"input_tokens": 1, "output_tokens": -9})),
        with_usage(json!({"input_tokens": 1, "sub_requests": [counts]})),
        with_usage(json!({"input_tokens": 1, "iterations": [{"type": "new", "usage": counts}]})),
        with_usage(counts.clone()).replace("}}}", "}"),
    ] {
        let machine = budgeted("session_usd = { deny = 20 }");
        let file = machine.write("s1.jsonl", fault("retired.jsonl"));
        assert_eq!(said(&call(&machine, &file)), "allow");
        machine.append("s1.jsonl", format!("{odd}\n"));
        let problem = &report(&machine, &[&file])["problems"][0];
        assert_eq!(json!([problem["uncounted_lines"], problem["first_uncounted"]]), json!([1, 2]), "{odd}");
        let ran = machine.run(&["report", &file]);
        assert!(ran.err.contains("the first at line 2") && ran.out.contains("Not counted: 1 line"), "{ran:?}");
        machine.append("s1.jsonl", fault("summer.jsonl"));
        let reply = call(&machine, &file);
        assert!(said(&reply) == "ask" && reason(&reply).contains("line 2 of"), "{odd}: {reply}");
    }
}

#[test]
fn a_gap_in_a_sub_agents_transcript_stays_known_to_the_budget() {
    let machine = budgeted("day_tokens = { deny = 1000000 }\nunmeasured = 'deny'");
    let file = machine.write("s1.jsonl", fault("retired.jsonl"));
    machine.write("s1/subagents/agent-a.jsonl", lines(&[json!({"usage": {"input_tokens": 5}})]));
    for _ in 0..2 {
        let reply = call(&machine, &file);
        assert!(said(&reply) == "deny" && reason(&reply).contains("agent-a.jsonl"), "{reply}");
        machine.append("s1.jsonl", fault("summer.jsonl"));
    }
}

#[test]
fn the_line_is_named_when_many_threads_read() {
    let machine = Machine::new();
    let sample = stream("claude.jsonl");
    let text = sample.repeat(20) + &lines(&[json!({"usage": {"input_tokens": 5}})]) + &sample.repeat(10);
    let report = report(&machine, &[&machine.write("big.jsonl", text)]);
    assert_eq!(report["problems"][0]["first_uncounted"], 20 * sample.lines().count() + 1);
}

#[test]
fn repeats_and_a_tools_own_data_are_no_gap() {
    let machine = budgeted("session_usd = { deny = 20 }");
    let usage = json!({"usage": {"input_tokens": 900}});
    let harmless = [
        json!({"type": "cost-state", "modelUsage": {"m": {"inputTokens": 900}}}),
        json!({"type": "stream_event", "event": usage}),
        json!({"type": "user", "message": {"content": "hi"}, "toolUseResult": usage}),
        json!({"type": "event_msg", "payload": {"type": "mcp_tool_call_end", "result": usage}}),
        json!({"type": "new-kind", "text": usage.to_string(), "usage": {"input_tokens": 0, "total_tokens": 9}}),
    ];
    let text = tool_lines("t", "Write", &usage, None) + &lines(&harmless) + "{\"cut\n";
    let file = machine.write("s1.jsonl", text);
    assert_eq!(report(&machine, &[&file])["problems"][0]["uncounted_lines"], 0);
    assert_eq!(said(&call(&machine, &file)), "allow");
}
