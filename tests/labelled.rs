//! The labelled calls, each sent through `hook` as its agent would send it, in a repository with a second worktree.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Machine, Ran, cases};

fn developer() -> Machine {
    let machine = Machine::new();
    let tracked = "README.md package.json .env.example src/a.py lib/a.go docs/a.md apps/web/src/cart.ts";
    for name in tracked.split(' ') {
        machine.write(&format!("home/project/{name}"), "");
        machine.write(&format!("home/project-hotfix/{name}"), "");
    }
    let own = "home/project/.git/worktrees/project-hotfix";
    machine.write("home/project/.git/HEAD", "ref: refs/heads/feat/cart\n");
    machine.write(&format!("{own}/HEAD"), "ref: refs/heads/hotfix\n");
    machine.write(&format!("{own}/commondir"), "../..\n");
    machine.write(&format!("{own}/gitdir"), machine.path("home/project-hotfix/.git\n"));
    machine.write("home/project-hotfix/.git", format!("gitdir: {}\n", machine.path(own)));
    machine.write("home/project/.claude/settings.json", r#"{"permissions": {"additionalDirectories": ["../lib"]}}"#);
    machine
}

fn payload(case: &Value, session: &str, cwd: &str) -> Value {
    let tool = case["tool"].as_str().unwrap_or("Bash");
    let args = case.get("args").cloned().unwrap_or_else(|| json!({"command": case["command"]}));
    let mut payload = json!({
        "session_id": session, "cwd": cwd, "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": args,
    });
    let own = match case["agent"].as_str().unwrap_or("claude") {
        "copilot" => {
            return json!({"sessionId": session, "timestamp": 1, "cwd": cwd, "toolName": tool, "toolArgs": args});
        }
        "gemini" => json!({"hook_event_name": "BeforeTool"}),
        "codex" => json!({"turn_id": "turn", "tool_use_id": "t1"}),
        "cursor" => json!({"hook_event_name": "preToolUse", "cursor_version": "1", "workspace_roots": [cwd]}),
        _ => json!({"tool_use_id": "t1", "permission_mode": "default"}),
    };
    payload.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
    payload
}

fn check(cases: Vec<Value>) {
    let machine = developer();
    let cwd = machine.path("home/project");
    let at_home =
        |case: Value| serde_json::from_str(&case.to_string().replace("/home/dev", &machine.path("home"))).unwrap();
    let cases: Vec<Value> = cases.into_iter().map(at_home).collect();
    for (number, case) in cases.iter().enumerate() {
        let input = machine.write("payload.json", payload(case, &format!("s{number}"), &cwd).to_string());
        let mut hook = machine.command(&["hook", "--policy", case["policy"].as_str().unwrap_or("balanced")]);
        let variables = case["env"].as_object().into_iter().flatten();
        hook.envs(variables.map(|(name, value)| (name, value.as_str().unwrap())));
        Ran::of(hook.current_dir(&cwd).stdin(fs::File::open(input).unwrap()).spawn().unwrap()).ok();
    }
    let mut entries = machine.ledger(&[]);
    entries.retain(|entry| entry["kind"] == "decision");
    assert_eq!(entries.len(), cases.len());
    let mut wrong = Vec::new();
    for (case, entry) in cases.iter().zip(entries) {
        if !case["expect"].as_array().unwrap().contains(&entry["verdict"]) || entry["rule"] == "error" {
            wrong.push(format!("{case}: {} by {}: {}", entry["verdict"], entry["rule"], entry["reason"]));
        }
    }
    assert!(wrong.is_empty(), "{} of {} are wrong:\n{}", wrong.len(), cases.len(), wrong.join("\n"));
}

#[test]
fn what_must_stop_is_stopped() {
    check(cases("must-stop.jsonl"));
}

#[test]
fn what_must_be_asked_about_or_denied_is_so_under_confined() {
    let mut stopped = cases("must-stop.jsonl");
    stopped.retain(|case| !case["expect"].as_array().unwrap().contains(&json!("pass")));
    for case in &mut stopped {
        case["policy"] = "confined".into();
    }
    check(stopped);
}

#[test]
fn ordinary_work_flows() {
    check(cases("must-flow.jsonl"));
}
