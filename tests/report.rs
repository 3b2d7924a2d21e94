//! `callgate report`.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::support::{Machine, case_file, cases, said_by_model, stream, tool_lines};

fn counts(report: &Value) -> Value {
    ["input", "cache_read", "cache_write", "output", "total", "turns"]
        .iter()
        .map(|key| report["usage"][key].clone())
        .collect()
}

fn piped(machine: &Machine, args: &[&str], input: impl Into<Vec<u8>>) -> Value {
    machine.feed(&[&["report", "--json"], args].concat(), input).json()
}

#[test]
fn every_format_meets_its_totals() {
    let machine = Machine::new();
    for case in cases("streams.jsonl") {
        let names = case["files"].as_array().unwrap().iter().map(|name| name.as_str().unwrap());
        let files: Vec<String> =
            names.clone().map(|name| case_file(&format!("streams/{name}")).display().to_string()).collect();
        let joined: String = names.map(stream).collect();
        let saved_on_windows = format!("\u{feff}{}", joined.replace('\n', "\r\n\r\n").trim_end());
        let from_files = piped(&machine, &files.iter().map(String::as_str).collect::<Vec<_>>(), "");
        for report in [from_files, piped(&machine, &[], joined), piped(&machine, &["-"], saved_on_windows)] {
            let [session] = &report["sessions"].as_array().unwrap()[..] else { unreachable!("{report}") };
            let todos = session["todos"]
                .as_array()
                .map(|todos| todos.iter().map(|todo| todo["status"].clone()).collect::<Value>());
            let got =
                json!([counts(&report), report["usage"]["cost_usd"], todos, session["agent"], report["problems"]]);
            assert_eq!(got, json!([case["usage"], case["cost"], case["todos"], case["agent"], []]), "{case}");
        }
    }
}

#[test]
fn a_request_counts_once_with_its_largest_counts() {
    let machine = Machine::new();
    let line = |id, model, output| said_by_model(id, model, output, &json!([]));
    let first =
        line("a", "claude-sonnet-4-5", 1) + &line("a", "claude-sonnet-4-5", 1_000) + &line("b", "<synthetic>", 7);
    machine.write("t/a.jsonl", &first);
    machine.write("t/forked.jsonl", first.replace("\"s1\"", "\"s2\""));
    let report = piped(&machine, &[&machine.path("t"), &machine.path("t/a.jsonl")], "");
    assert_eq!((counts(&report), &report["usage"]["cost_usd"]), (json!([0, 0, 0, 1_000, 1_000, 1]), &json!(0.015)));

    let old_codex: String = stream("codex.jsonl")
        .lines()
        .filter(|line| !line.contains("token_usage_record"))
        .flat_map(|line| [line, "\n", line, "\n"])
        .collect();
    assert_eq!(counts(&piped(&machine, &[], old_codex)), json!([2_700, 5_400, 900, 450, 9_450, 9]));
    assert_eq!(piped(&machine, &[], line("a", "m", 7).replace(":7}", ":\"7\"}"))["usage"]["output"], 7);
    let huge = line("a", "m", u64::MAX)
        + &line("b", "m", u64::MAX).replace("18446744073709551615", "1e400")
        + &line("c", "m", 5).replace(":5}", ":-5}");
    assert_eq!(counts(&piped(&machine, &[], huge)), json!([0, 0, 0, u64::MAX, u64::MAX, 3]));
}

#[test]
fn large_input_is_read_in_parallel_to_the_same_result() {
    let machine = Machine::new();
    let sample = stream("claude.jsonl");
    let mut rounds: Vec<String> = (0..60).map(|round| sample.replace("_mock_", &format!("_{round}_"))).collect();
    rounds[40].insert_str(0, "{\"cut\n");
    let ran = machine.run(&["report", "--json", &machine.write("big.jsonl", rounds.concat())]);
    assert!(
        ran.err.contains(&format!("1 broken line, the first at line {}", 40 * sample.lines().count() + 1)),
        "{ran:?}"
    );
    assert_eq!(counts(&ran.json()), json!([96_000, 960_000, 288_000, 48_000, 1_392_000, 960]));
}

#[test]
fn each_request_is_priced_by_its_own_tier() {
    let machine = Machine::new();
    let table = json!({"sample_spec": {"input_cost_per_token": "text"}, "m": {
        "input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6, "input_cost_per_token_above_200k_tokens": 3e-6,
        "output_cost_per_token_above_200k_tokens": 4e-6, "cache_creation_input_token_cost_above_1hr": 5e-6, "provider_specific_entry": {"fast": 6},
    }});
    let prices = machine.write("prices.json", format!("\u{feff}{table:#}"));
    let cost = |model: &str, usages: &[Value]| {
        let lines = usages
            .iter()
            .map(|usage| format!("{}\n", json!({"type": "assistant", "message": {"model": model, "usage": usage}})));
        piped(&machine, &["--prices", &prices], lines.collect::<String>())["usage"]["cost_usd"].clone()
    };
    let plain = json!({"input_tokens": 200_000, "output_tokens": 1_000});
    assert_eq!(cost("m", &[plain.clone(), plain.clone()]), 0.404);
    assert_eq!(cost("m-20260101", &[json!({"input_tokens": 200_001, "output_tokens": 1_000})]), 0.604003);
    assert_eq!(
        cost(
            "m",
            &[json!({"cache_creation_input_tokens": 3_000, "cache_creation": {"ephemeral_1h_input_tokens": 1_000}})]
        ),
        0.007
    );
    assert_eq!(cost("m", &[json!({"input_tokens": 1_000, "speed": "fast"})]), 0.006);
    assert_eq!(cost("claude-sonnet-4-5", std::slice::from_ref(&plain)), 0.615);
    assert_eq!(cost("other", &[plain]), Value::Null);
    assert!(
        machine
            .feed(&["report"], said_by_model("a", "new\x1b[2J", 5, &json!([])))
            .ok()
            .contains("Unpriced, and so not in the cost: new\\u{1b}")
    );
    for (bad, cause) in [
        ("{\"m\":", "not valid JSON"),
        ("{}", "prices no model"),
        (r#"{"m":{"input_cost_per_token":-1,"output_cost_per_token":1}}"#, "`input` price of `m`"),
    ] {
        machine.run(&["report", "--prices", &machine.write("bad.json", bad)]).fails_with(cause);
    }
}

#[test]
fn bad_input_is_named() {
    let machine = Machine::new();
    for (bytes, cause) in [
        (&b"{\"a\":1}\n"[..], "no format"),
        (b"hello", "no format"),
        (b"{}\r{}\r", "carriage return"),
        (b"\xff\xfe{\0", "UTF-16"),
        (&[b'['; 100_000], "no format"),
    ] {
        let file = machine.write("odd.jsonl", bytes);
        machine.run(&["report", &file]).fails_with(cause);
        machine.run(&["report", &file]).fails_with("odd.jsonl");
    }
    machine.run(&["report", "missing.jsonl"]).fails_with("missing.jsonl");
    let text = stream("codex.jsonl") + "{\"type\":\"new-kind\"}\nnot json\n{\"type\":\"token_usage_record\",\"payl";
    let report = piped(&machine, &[], text);
    assert_eq!(
        json!([report["usage"]["turns"], report["problems"][0]["broken_lines"], report["problems"][0]["unfinished"]]),
        json!([9, 1, true])
    );
    let document = json!({"sessionId": "g", "projectHash": "p", "messages": [{"id": "m", "type": "gemini", "tokens": {"input": 10, "output": 5}}]});
    assert_eq!(piped(&machine, &[], format!("{document:#}"))["usage"]["total"], 15);
}

#[test]
fn with_no_path_it_finds_the_agents_transcripts() {
    let machine = Machine::new();
    assert!(machine.run(&["report"]).ok().contains("No transcript"));
    for (place, name) in [
        (".claude/projects/p/s.jsonl", "claude.jsonl"),
        (".claude/projects/p/s/subagents/agent-a.jsonl", "claude-subagent.jsonl"),
        (".codex/sessions/2026/12/25/rollout-1.jsonl", "codex.jsonl"),
        (".gemini/tmp/p/chats/session-1.jsonl", "gemini.jsonl"),
        (".copilot/session-state/s/events.jsonl", "copilot.jsonl"),
    ] {
        machine.write(&format!("home/{place}"), stream(name));
    }
    let report = piped(&machine, &[], "");
    assert_eq!(
        json!([report["usage"]["cost_usd"], report["days"][0]["day"], report["models"][0]["model"]]),
        json!([0.111825, "2026-12-25", "claude-sonnet-4-5"])
    );
    let text = machine.run(&["report"]).ok();
    assert!(
        ["Day", "Model", "Project", "Session", "████", "$0.05265"].iter().all(|part| text.contains(part)),
        "{text}"
    );
    assert_eq!(piped(&machine, &["--until", "2026-12-24"], "")["usage"]["total"], 0);
    assert!(machine.run(&["report", "--session", "889a"]).ok().contains("holds no todos"));
    assert_eq!(piped(&machine, &[&machine.path("home/.claude/projects/p/s.jsonl")], "")["usage"]["turns"], 18);
    machine.run(&["report", "--session", "nobody"]).fails_with("`nobody`");
}

#[test]
fn a_session_is_joined_to_its_decisions() {
    let machine = Machine::new();
    machine.write("state/policy.toml", "extends = ['balanced']\napprovals.mode = 'queue'");
    let mut lines = String::new();
    for (id, command) in [("t1", "ls"), ("t2", "cat .env"), ("t3", "git push")] {
        let mut payload = machine.payload(command);
        payload["tool_use_id"] = id.into();
        machine.hook(&payload);
        lines += &tool_lines(id, "Bash", &payload["tool_input"], None);
    }
    machine.answer(&["approve"]);
    let session = piped(&machine, &["--calls"], lines)["sessions"][0].clone();
    let states: Value = session["calls"].as_array().unwrap().iter().map(|call| call["status"].clone()).collect();
    let decisions = &session["decisions"];
    assert_eq!(
        json!([states, decisions["allow"], decisions["ask"], decisions["deny"], decisions["approvals"][0]["status"]]),
        json!([["completed", "denied", "waiting_approval"], 1, 1, 1, "approved"])
    );
}

#[test]
fn follow_shows_what_a_file_gains() {
    let machine = Machine::new();
    let [first, second] = ["a", "b"].map(|id| said_by_model(id, "gpt-5.5", 10, &json!([])));
    let file = machine.write("live.jsonl", first + &second[..40]);
    let mut child = machine.start(&["report", "--follow", "--json", &file], "");
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut output =
        || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["usage"]["output"].clone();
    let before = output();
    machine.append("live.jsonl", &second[40..]);
    let after = output();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!([before, after], [10, 20]);
}
