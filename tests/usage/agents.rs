//! The records of OpenCode, Qwen Code, Kimi Code, Droid, Pi and Cline give the mock model's numbers.

use std::fs;
use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::recorded::{DATABASE, database, edit, file_of, folder_of, lay_out, lay_out_changed};
use super::{lines, report, report_on};
use crate::support::Machine;

const IN_FILES: [&str; 5] = ["cline", "droid", "kimi", "pi", "qwen"];
const FORK: RangeInclusive<u64> = 101..=101;

/// Input, cached input and output of the requests with these numbers.
fn spent(numbers: RangeInclusive<u64>) -> Value {
    let requests = numbers.clone().count();
    json!([numbers.map(|number| 700 + number).sum::<u64>(), 300 * requests, 50 * requests])
}

/// The same for each session, the largest first.
fn sessions(report: &Value) -> Vec<Value> {
    let usages = report["sessions"].as_array().unwrap().iter().map(|session| &session["usage"]);
    let mut all: Vec<_> = usages.map(|usage| json!([usage["input"], usage["cache_read"], usage["output"]])).collect();
    all.sort_by_key(|counts| std::cmp::Reverse(counts[0].as_u64()));
    all
}

fn expected(agent: &str) -> Vec<Value> {
    match agent {
        // It does not store the 20 tokens of reasoning.
        "cline" => vec![json!([4_928, 7 * 300, 7 * 30])],
        "droid" | "pi" => vec![spent(1..=4), spent(FORK)],
        _ => vec![spent(1..=8), spent(FORK)],
    }
}

fn largest(report: &Value) -> &Value {
    report["sessions"].as_array().unwrap().iter().max_by_key(|session| session["usage"]["input"].as_u64()).unwrap()
}

/// Each shell command of a session with its status. A star marks a sub-agent's.
fn commands(session: &Value) -> Vec<String> {
    let describe = |call: &Value| {
        let command = call["args"]["command"].as_str().or(call["args"]["commands"][0].as_str())?;
        let star = if call["sub_agent"].is_null() { "" } else { "*" };
        Some(format!("{command}{star} {}", call["status"].as_str()?))
    };
    let mut commands: Vec<_> = session["calls"].as_array().unwrap().iter().filter_map(describe).collect();
    commands.sort();
    commands
}

fn todos(session: &Value) -> Value {
    session["todos"].as_array().unwrap().iter().map(|todo| json!([todo["content"], todo["status"]])).collect()
}

fn written_todos() -> Value {
    json!([["Read", "completed"], ["Write", "in_progress"]])
}

#[test]
fn each_is_found_by_default_and_in_a_folder_that_is_named() {
    for agent in IN_FILES {
        let machine = Machine::new();
        lay_out(&machine, agent);
        for args in [&["--calls"][..], &["--calls", &machine.path(folder_of(agent))]] {
            let report = report(&machine, args);
            assert_eq!((sessions(&report), &report["problems"]), (expected(agent), &json!([])), "{agent}");
            let session = largest(&report);
            assert_eq!(json!([session["agent"], session["project"]]), json!([agent, "/home/dev/project"]));
            let mut wanted = vec!["echo 1 completed", "echo 2* completed", "echo 3 completed", "false failed"];
            wanted.retain(|command| !matches!(agent, "droid" | "pi") || !command.contains('*'));
            assert_eq!(commands(session), wanted, "{agent}");
            for session in report["sessions"].as_array().unwrap() {
                let wanted = if matches!(agent, "kimi" | "qwen") { written_todos() } else { json!([]) };
                assert_eq!(todos(session), wanted, "{agent}");
            }
        }
    }
}

#[test]
fn sessions_are_found_where_a_variable_has_moved_them() {
    for (agent, variable, inside) in [
        ("cline", "CLINE_DATA_DIR", "sessions"),
        ("cline", "CLINE_SESSION_DATA_DIR", ""),
        ("opencode", "XDG_DATA_HOME", "opencode"),
        ("pi", "PI_CODING_AGENT_SESSION_DIR", ""),
        ("qwen", "QWEN_RUNTIME_DIR", "projects"),
    ] {
        let mut machine = Machine::new();
        if agent == "opencode" {
            drop(database(&machine, &["version-1"]))
        } else {
            lay_out(&machine, agent)
        }
        let before = sessions(&report(&machine, &[]));
        let moved = machine.root.join("moved");
        fs::create_dir(&moved).unwrap();
        fs::rename(machine.path(folder_of(agent)), moved.join(inside)).unwrap();
        machine.env.push((variable, moved));
        assert!(!before.is_empty() && sessions(&report(&machine, &[])) == before, "{variable}");
    }
}

#[test]
fn files_that_were_saved_on_windows_give_the_same() {
    for agent in IN_FILES {
        let machine = Machine::new();
        lay_out_changed(&machine, agent, |text| format!("\u{feff}{}", text.replace('\n', "\r\n\r\n").trim_end()));
        let report = report(&machine, &[&machine.path(folder_of(agent))]);
        assert_eq!((sessions(&report), &report["problems"]), (expected(agent), &json!([])), "{agent}");
    }
}

#[test]
fn a_named_transcript_brings_the_other_files_of_its_session() {
    for (agent, id, end, calls) in [
        ("cline", "1798751798114_t0d8p", "t0d8p.messages", 5),
        ("droid", "537cd9cf", ".jsonl", 3),
        ("kimi", "session_267366ca", "main/wire", 6),
        ("qwen", "07d41858", "chats/", 6),
    ] {
        let machine = Machine::new();
        lay_out(&machine, agent);
        let report = report(&machine, &[&file_of(&machine, agent, &[id, end])]);
        assert_eq!(sessions(&report), expected(agent)[..1], "{agent}");
        let session = largest(&report);
        assert!(session["id"].as_str().unwrap().starts_with(id), "{session}");
        assert_eq!(json!([session["call_count"], session["project"]]), json!([calls, "/home/dev/project"]));
    }
}

#[test]
fn a_fork_alone_has_only_its_own_requests_and_names_its_origin() {
    for (agent, parts, origin) in [
        ("kimi", ["session_2ba3eab4", "main/wire"], "session_267366ca-f3cd-4f40-b5e1-81bcc272621d"),
        ("pi", ["01a2cdf6", ".jsonl"], "01a2cdf4-83a5-7616-9f3f-87ff0f427a14"),
        ("qwen", ["0cc31d95", "chats/"], "07d41858-0cfb-4ece-9b9e-f641fd0c9e2c"),
    ] {
        let machine = Machine::new();
        lay_out(&machine, agent);
        let report = report(&machine, &[&file_of(&machine, agent, &parts)]);
        assert_eq!(sessions(&report), [spent(FORK)], "{agent}");
        assert_eq!(report["problems"][0]["missing_origins"], json!([origin]));
    }
}

#[test]
fn a_fork_of_cline_has_only_what_came_after_it() {
    let machine = Machine::new();
    lay_out(&machine, "cline");
    let messages = file_of(&machine, "cline", &["t0d8p.messages"]);
    fs::remove_file(file_of(&machine, "cline", &["agent_"])).unwrap();
    let mut last_time = 0;
    edit(&messages, |json| last_time = json["messages"].as_array().unwrap().last().unwrap()["ts"].as_i64().unwrap());
    let forked = jiff::Timestamp::from_millisecond(last_time).unwrap();
    edit(&file_of(&machine, "cline", &["t0d8p.json"]), |manifest| {
        manifest["metadata"]["fork"] = json!({"forkedFromSessionId": "earlier", "forkedAt": forked});
    });
    assert_eq!(sessions(&report(&machine, &[&messages])), [json!([707, 300, 30])]);
}

#[test]
fn a_replay_judges_each_call_once_and_in_its_project() {
    let draft = "extends = ['balanced']\n[[rule]]\nverdict = 'deny'\nrun = 'echo'";
    for (agent, calls, echoes) in
        [("cline", 5, 3), ("droid", 3, 2), ("kimi", 6, 3), ("opencode", 6, 3), ("pi", 3, 2), ("qwen", 6, 3)]
    {
        let machine = Machine::new();
        if agent == "opencode" {
            drop(database(&machine, &["version-1"]))
        } else {
            lay_out(&machine, agent)
        }
        let draft = machine.write("draft.toml", draft);
        let replay = machine.run(&["policy", "replay", "--json", &draft, "--transcripts"]).json();
        let changes = replay["changes"].as_array().unwrap();
        assert_eq!(json!([replay["calls"], changes.len()]), json!([calls, echoes]), "{agent}: {replay}");
    }
}

#[test]
fn both_versions_of_opencode_are_read_while_they_write() {
    let upgraded_fork = json!([2 * 801, 600, 100]);
    for (scripts, wanted, wanted_todos) in [
        (&["version-1"][..], [spent(2..=9), spent(FORK)], written_todos()),
        (&["version-2"], [spent(2..=8), spent(FORK)], json!([])),
        (&["version-1", "upgrade"], [spent(2..=9), upgraded_fork], written_todos()),
    ] {
        let machine = Machine::new();
        let writer = database(&machine, scripts);
        writer.execute_batch("BEGIN IMMEDIATE").unwrap();
        machine.write("home/.local/share/opencode/worktree/app/data.jsonl", "{\"no\": \"session\"}\n");
        let stored = || ["", "-wal"].map(|end| fs::read(machine.path(DATABASE) + end).unwrap());
        let before = stored();
        for args in [&["--calls"][..], &["--calls", &machine.path(DATABASE)]] {
            let report = report(&machine, args);
            assert_eq!((&sessions(&report)[..], &report["problems"]), (&wanted[..], &json!([])), "{scripts:?}");
            let session = largest(&report);
            assert_eq!(json!([session["agent"], session["project"]]), json!(["opencode", "/home/dev/project"]));
            assert_eq!(todos(session), wanted_todos);
            assert_eq!(commands(session), ["echo 1", "echo 2*", "echo 3", "false"].map(|it| format!("{it} completed")));
            let id = session["id"].as_str().unwrap();
            let alone = super::report(&machine, &["--calls", "--session", id]);
            assert_eq!(alone["sessions"], json!([session]));
        }
        assert!(before == stored(), "the database was written to");
    }
}

#[test]
fn a_database_that_cannot_be_read_is_named_and_hides_no_other_agent() {
    let machine = Machine::new();
    lay_out(&machine, "pi");
    database(&machine, &[]).execute_batch("CREATE TABLE other (id)").unwrap();
    let file = machine.path(DATABASE);
    machine
        .run(&["report", &machine.write("any.db", fs::read(&file).unwrap())])
        .fails_with("it is not a database of OpenCode");
    machine.run(&["report", &machine.write("copy", fs::read(&file).unwrap())]).fails_with("not named `*.db`");
    fs::create_dir(file.clone() + "-wal").unwrap();
    machine.run(&["report", &file]).fails_with("Copy it to a folder that you can write to");
    fs::remove_dir(file.clone() + "-wal").unwrap();
    machine.write(DATABASE, "no database, and long enough to have a header".repeat(9));
    machine.run(&["report", &file]).fails_with("file is not a database");
    let report = report(&machine, &[]);
    assert_eq!((sessions(&report), &report["problems"][0]["file"]), (expected("pi"), &json!(file)));
}

#[test]
fn a_droid_session_that_was_compacted_into_a_new_one_counts_once() {
    let machine = Machine::new();
    let write = |id: &str, input: u64, transcript: &[Value]| {
        let usage = json!({"inputTokens": input, "outputTokens": 0, "thinkingTokens": 0});
        let start = json!({"type": "session_start", "id": id, "parent": (id != "first").then_some("first")});
        machine.write(&format!("d/{id}.jsonl"), lines(&[&[start], transcript].concat()));
        machine.write(&format!("d/{id}.settings.json"), json!({"model": "m", "tokenUsage": usage}).to_string());
    };
    let message = json!({"type": "message", "id": "1", "message": {"role": "user", "content": []}});
    let compaction = json!({"type": "compaction_state", "id": "2", "summaryKind": "llm_summary"});
    let todos_state =
        json!({"type": "todo_state", "todos": {"todos": [{"id": "1", "content": "Go", "status": "pending"}]}});
    write("first", 100, std::slice::from_ref(&message));
    write("compacted", 130, &[compaction.clone(), message.clone()]);
    write("fresh", 500, &[message, compaction, todos_state]);
    let report = report(&machine, &[&machine.path("d")]);
    assert_eq!(super::inputs(&report, "sessions", "id"), json!({"first": 100, "compacted": 30, "fresh": 500}));
    assert_eq!(todos(largest(&report)), json!([["Go", "pending"]]));
}

#[test]
fn pi_counts_summaries_and_the_requests_of_tools_and_gives_a_price_where_no_table_does() {
    let usage = |cost: f64| json!({"input": 1, "output": 4, "reasoning": 3, "cacheRead": 10, "cacheWrite": 100, "cost": {"total": cost}});
    let entries = |cost| {
        lines(&[
            json!({"type": "session", "id": "s1", "cwd": "/srv/app"}),
            json!({"type": "model_change", "modelId": "rare"}),
            json!({"type": "compaction", "id": "1", "usage": usage(cost)}),
            json!({"type": "branch_summary", "id": "2", "usage": usage(cost)}),
            json!({"type": "usage", "id": "3", "model": "rare", "usage": usage(cost)}),
            json!({"type": "message", "id": "4", "message": {"role": "toolResult", "timestamp": 1, "usage": usage(cost)}}),
        ])
    };
    let machine = Machine::new();
    let usage = &report_on(&machine, &entries(0.25))["usage"];
    let figures = ["input", "cache_read", "cache_write", "output", "cost_usd", "unpriced"].map(|key| &usage[key]);
    assert_eq!(json!(figures), json!([4, 40, 400, 16, 1.0, []]));
    assert_eq!(report_on(&machine, &entries(0.0))["usage"]["unpriced"], json!(["rare"]));
    let tabled = report_on(&machine, &entries(0.25).replace("rare", "gpt-4.1"));
    assert!(tabled["usage"]["cost_usd"].as_f64().unwrap() < 0.01, "{tabled}");
}

#[test]
fn qwen_counts_thoughts_with_any_provider_and_messages_where_there_is_no_telemetry() {
    let usage =
        json!({"promptTokenCount": 100, "candidatesTokenCount": 5, "thoughtsTokenCount": 7, "totalTokenCount": 112});
    let message = json!({"type": "assistant", "sessionId": "s1", "message": {"parts": []}, "usageMetadata": usage});
    assert_eq!(sessions(&report_on(&Machine::new(), &lines(&[message]))), [json!([100, 0, 12])]);
}
