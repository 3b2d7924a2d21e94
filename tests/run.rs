//! `callgate run`, with shell scripts in the agent's place.

use std::fs;
use std::process::{Child, Command};

use serde_json::{Value, json};

use crate::support::{Machine, Ran, cases, eventually, json_lines, said};

const CURSOR: &str = "project/.cursor/hooks.json";

/// Shell text that makes a call as Claude Code would: through the hook that its settings name.
fn call(machine: &Machine, name: &str, command: &str) -> String {
    let payload = machine.write(&format!("{name}.json"), machine.payload(command).to_string());
    format!("eval \"$(sed -n 's/.*\"command\": \"\\(.*\\)\",/\\1/p' .claude/settings.local.json)\" < {payload}")
}

fn start(machine: &Machine, options: &[&str], script: &str) -> Child {
    machine.start(&[&["run", "--agent", "claude"], options, &["--", "sh", "-c", script]].concat(), "")
}

/// Shell text that says that it has begun, and waits to be let go.
fn pause(machine: &Machine, name: &str) -> String {
    format!("touch {0}.up; until [ -e {0}.go ]; do sleep 0.02; done", machine.path(name))
}

fn has_begun(machine: &Machine, name: &str) {
    eventually(|| fs::metadata(machine.path(&format!("{name}.up"))).ok());
}

fn signal(child: &Child, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().unwrap().success());
}

/// The settings without the gate's entries, and without lists that held only those.
fn the_rest(mut settings: Value) -> Value {
    let is_gate = |hook: &Value| {
        hook["command"]
            .as_str()
            .is_some_and(|command| command.contains("--entry run") || command.contains("/sessions/s2/"))
    };
    settings["hooks"].as_object_mut().unwrap().retain(|_, list| {
        list.as_array_mut().unwrap().retain(|hook| !is_gate(hook));
        list != &json!([])
    });
    settings
}

#[test]
fn the_runners_installer_cases_hold() {
    let machine = Machine::new();
    for case in cases("install.jsonl").iter().filter(|case| case.get("quirk").is_none()) {
        let _ = fs::remove_file(machine.path(CURSOR));
        case["original"].as_str().map(|text| machine.write(CURSOR, text));
        let during = machine.run(&["run", "--agent", "cursor", "--", "cat", ".cursor/hooks.json"]).json();
        assert_eq!(during["hooks"]["preToolUse"].as_array().unwrap().last().unwrap()["failClosed"], true);
        assert_eq!(
            the_rest(during),
            the_rest(serde_json::from_str(case["merged"].as_str().unwrap()).unwrap()),
            "{}",
            case["name"]
        );
        let after = fs::read_to_string(machine.path(CURSOR)).ok();
        if case["name"].as_str().unwrap().starts_with("stale") {
            assert_eq!(
                serde_json::from_str::<Value>(&after.unwrap()).unwrap(),
                serde_json::from_str::<Value>(case["restoreTo"].as_str().unwrap()).unwrap()
            );
        } else {
            assert_eq!(json!(after), case["restoreTo"], "{}", case["name"]);
        }
    }
}

#[test]
fn two_runs_share_a_workspace_and_the_users_editor_is_not_gated() {
    let machine = Machine::new();
    let before = machine.snapshot(&["project", "home"]);
    let script = |name| format!("{}; {}", pause(&machine, name), call(&machine, "touch", "touch a"));
    let first = start(&machine, &["--policy", "read-only"], &script("first"));
    let second = start(&machine, &["--policy", "unattended"], &script("second"));
    ["first", "second"].iter().for_each(|name| has_begun(&machine, name));
    let editor = Command::new("sh")
        .args(["-c", &call(&machine, "editor", "git push -f")])
        .env_clear()
        .envs(machine.env.clone())
        .current_dir(machine.path("project"))
        .output();
    assert_eq!(editor.unwrap().stdout, b"{}\n");
    machine.write("first.go", "");
    assert_eq!(said(&Ran::of(first).json()), "deny");
    machine.write("second.go", "");
    assert_eq!(said(&Ran::of(second).json()), "allow");
    assert_eq!(machine.snapshot(&["project", "home"]), before);
}

#[test]
fn the_next_run_cleans_up_after_a_kill() {
    let machine = Machine::new();
    machine.write(CURSOR, "{oops");
    let before = machine.snapshot(&["project", "home"]);
    let mut killed = machine.start(&["run", "--", "sh", "-c", &pause(&machine, "agent")], "");
    has_begun(&machine, "agent");
    killed.kill().unwrap();
    killed.wait().unwrap();
    machine.write("agent.go", "");
    assert_ne!(machine.snapshot(&["project", "home"]), before);
    Ran::of(start(&machine, &[], "true")).ok();
    assert_eq!(machine.snapshot(&["project", "home"]), before);
}

#[test]
fn edits_made_during_a_run_are_kept_and_so_is_a_file_that_was_set_aside() {
    let machine = Machine::new();
    machine.write(CURSOR, "{oops");
    machine.run(&["run", "--agent", "cursor", "--", "sh", "-c", "echo '{\"mine\":1}' > .cursor/hooks.json"]).ok();
    assert_eq!([machine.read(CURSOR), machine.read(&format!("{CURSOR}.before-callgate"))], ["{\"mine\":1}\n", "{oops"]);
}

#[test]
fn a_failure_reaches_the_runs_ledger_when_the_agent_strips_the_environment() {
    let machine = Machine::new();
    let script = format!("unset CALLGATE_HOME; {}", call(&machine, "cut", "ls"));
    machine.write("cut.json", "{");
    assert_eq!(Ran::of(start(&machine, &[], &script)).code, 2);
    assert_eq!(machine.ledger(&["--rule", "error"]).len(), 1);
}

#[test]
fn sigterm_ends_the_agent_restores_and_exports() {
    let machine = Machine::new();
    let before = machine.snapshot(&["project"]);
    let script = format!("{}; {}", call(&machine, "push", "git push"), pause(&machine, "agent"));
    let run = start(&machine, &["--approvals", "deny", "--export", &machine.path("out.jsonl")], &script);
    has_begun(&machine, "agent");
    signal(&run, "TERM");
    assert_eq!(Ran::of(run).code, 143);
    assert_eq!(json_lines(&machine.read("out.jsonl"))[0]["verdict"], "deny");
    assert_eq!(machine.snapshot(&["project"]), before);
}

#[test]
fn exit_codes_tell_waiting_and_ungated_from_the_agents_own() {
    let machine = Machine::new();
    let push = call(&machine, "push", "git push");
    let code = |options: &[&str], script: &str| Ran::of(start(&machine, options, script)).code;
    assert_eq!(
        [code(&[], "exit 9"), code(&["--task", "t"], &push), code(&[], "echo '{\"type\":\"tool_use\"}'")],
        [9, 75, 78]
    );
    machine.answer(&["approve"]);
    let ran = Ran::of(start(&machine, &["--task", "t"], &push));
    assert!(ran.err.contains("1 allowed, 0 passed, 0 asked, 0 denied") && ran.code == 0, "{ran:?}");
    machine.run(&["run", "--", "no-such-agent"]).fails_with("cannot start no-such-agent");
    assert_eq!(machine.snapshot(&["project"]).len(), 2);
}

#[test]
fn a_parked_run_resumes_on_approval_and_ends_on_denial() {
    for (answer, code, replies) in
        [("approve", 0, &["deny", "allow"][..]), ("skip", 0, &["deny", "deny"]), ("deny", 77, &["deny"])]
    {
        let machine = Machine::new();
        let push = call(&machine, "push", "git push");
        let run = start(&machine, &["--resume", &format!("[ \"$CALLGATE_SESSION\" = s1 ] && {push}")], &push);
        machine.answer(&[answer]);
        let ran = Ran::of(run);
        assert_eq!(
            (ran.code, json_lines(&ran.out).iter().map(said).collect::<Vec<_>>()),
            (code, replies.to_vec()),
            "{ran:?}"
        );
    }
}

fn summary(ran: &Ran) -> Value {
    serde_json::from_str(ran.err.lines().last().unwrap()).unwrap()
}

#[test]
fn a_blocked_call_fails_the_run_if_that_is_asked_for() {
    let machine = Machine::new();
    let [list, force, push, cut] = [("list", "ls"), ("force", "git push -f"), ("push", "git push"), ("cut", "")]
        .map(|(name, command)| call(&machine, name, command));
    machine.write("cut.json", "{");
    for (approvals, script, code) in [
        ("deny", &list, 0),
        ("deny", &format!("{list}; exit 9"), 9),
        ("deny", &format!("{force}; {list}"), 81),
        ("deny", &push, 81),
        ("deny", &format!("{cut}; true"), 81),
        ("prompt", &push, 81),
        ("queue", &push, 75),
    ] {
        let ran = Ran::of(start(&machine, &["--fail-on", "denied", "--approvals", approvals], script));
        assert_eq!((ran.code, ran.err.contains("1 call was blocked")), (code, code > 9), "{script}: {ran:?}");
    }
    assert_eq!(Ran::of(start(&machine, &[], &force)).code, 0);
}

#[test]
fn a_call_that_went_ahead_after_its_approval_was_not_blocked() {
    let machine = Machine::new();
    let push = call(&machine, "push", "git push");
    let run = start(&machine, &["--fail-on", "denied", "--resume", &push], &push);
    machine.answer(&["approve"]);
    assert_eq!(Ran::of(run).code, 0);
}

#[test]
fn entries_that_could_not_be_written_are_in_the_summary_and_the_export() {
    let machine = Machine::new();
    let [list, force] = [("list", "ls"), ("force", "git push -f")].map(|(name, command)| call(&machine, name, command));
    let lock = machine.path("state/ledger/lock");
    let script = format!("{list}; rm {lock}; mkdir {lock}; {force}; {list}; rmdir {lock}");
    let options = ["--fail-on", "denied", "--export", &machine.path("out.jsonl")];
    let ran = Ran::of(start(&machine, &[&options[..], &["--json"]].concat(), &script));
    let summary = summary(&ran);
    assert_eq!(["allow", "deny", "unrecorded", "exit_code"].map(|key| &summary[key]), [2, 1, 2, 81]);
    assert!(summary["unrecorded_why"].as_str().unwrap().contains("directory"), "{summary}");

    let exported = json_lines(&machine.read("out.jsonl"));
    let brief = |line: &Value| json!([line["kind"], line["verdict"], line["run"] == summary["run"]]);
    assert_eq!(
        exported.iter().map(brief).collect::<Value>(),
        json!([["decision", "allow", true], ["unrecorded", "deny", true], ["unrecorded", "allow", true]])
    );
    assert_eq!([&exported[1]["rule"], &exported[1]["tool"]], ["git-force-push", "Bash"]);
    Ran::of(start(&machine, &options, &script)).fails_with("2 entries could not be written to the ledger");
    assert_eq!(machine.snapshot(&["state/runs"]).len(), 2, "only the folder and its lock are left");
}

#[test]
fn a_run_with_no_ledger_at_all_is_still_gated_and_says_so() {
    let machine = Machine::new();
    machine.write("state/ledger", "a file where the folder should be");
    let script = format!("{}; echo '{{\"type\":\"tool_use\"}}'", call(&machine, "list", "ls"));
    let ran = Ran::of(start(&machine, &["--json", "--export", &machine.path("out.jsonl")], &script));
    assert_eq!(["allow", "unrecorded", "exit_code"].map(|key| summary(&ran)[key].clone()), [1, 1, 0]);
    assert!(machine.read("out.jsonl").contains("the ledger cannot be read"));
    assert_eq!(Ran::of(start(&machine, &["--fail-on", "denied"], &script)).code, 81);
}

#[test]
fn a_refusal_that_cannot_wait_for_the_ledger_is_told_to_the_run() {
    let machine = Machine::new();
    let script = format!("{}; {}; {}", pause(&machine, "agent"), call(&machine, "cut", ""), pause(&machine, "end"));
    machine.write("cut.json", "{");
    let run = start(&machine, &["--json"], &script);
    has_begun(&machine, "agent");
    let lock = fs::File::open(machine.path("state/ledger/lock")).unwrap();
    lock.lock().unwrap();
    machine.write("agent.go", "");
    has_begun(&machine, "end");
    drop(lock);
    machine.write("end.go", "");
    let summary = summary(&Ran::of(run));
    assert_eq!(["deny", "unrecorded"].map(|key| &summary[key]), [1, 1]);
}
