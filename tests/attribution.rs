//! Entries and requests name the person and the repository.

use std::fs;
use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::server::Serving;
use crate::support::{Machine, eventually, tool_lines};
use crate::worktrees::{git, with_worktree};

const QUEUE: &str = "extends = ['balanced']\napprovals.mode = 'queue'";
const API: &str = "example.com/acme/api";

fn anns_machine() -> Machine {
    let mut machine = Machine::new();
    machine.env.push(("USER", "ann".into()));
    machine.write("project/.git/config", "\u{feff}[remote \"origin\"]\r\n\turl = git@example.com:acme/api.git\r\n");
    machine
}

fn names(entry: &Value) -> Value {
    json!([entry["person"], entry["repository"]])
}

/// The entry for the first call of a session that starts in a folder.
fn entry_from(machine: &Machine, folder: &str) -> Value {
    let mut payload = machine.payload("ls");
    payload["session_id"] = format!("s{}", machine.ledger(&[]).len()).into();
    payload["cwd"] = machine.path(folder).into();
    machine.hook(&payload);
    machine.ledger(&[]).pop().unwrap()
}

#[test]
fn the_person_is_the_named_one_then_the_actor_of_a_job_then_the_login() {
    let mut machine = Machine::new();
    assert_eq!(entry_from(&machine, "project").get("person"), None);
    for (variable, value, expected) in [
        ("LOGNAME", "log", "log"),
        ("USER", "runner", "runner"),
        ("GITLAB_USER_LOGIN", "bob", "bob"),
        ("GITHUB_ACTOR", "cy", "cy"),
        ("CALLGATE_PERSON", " ", "cy"),
        ("CALLGATE_PERSON", "Zoë Li\n", "Zoë Li"),
    ] {
        machine.env.push((variable, value.into()));
        assert_eq!(entry_from(&machine, "project")["person"], expected, "{variable}");
    }
    machine.feed(&["hook"], "[]");
    assert_eq!(names(&machine.ledger(&[]).pop().unwrap()), json!(["Zoë Li", null]));
}

#[test]
fn every_worktree_has_the_name_of_its_origin_or_else_of_its_main_checkout() {
    let machine = with_worktree();
    fs::create_dir(machine.path("hotfix/src")).unwrap();
    let in_each =
        || ["project", "hotfix", "hotfix/src"].map(|folder| entry_from(&machine, folder)["repository"].take());
    assert_eq!(in_each(), [machine.path("project").as_str(); 3]);
    git(&machine, "hotfix", &["remote", "add", "origin", "https://ann:hunter2;@example.com:8443/acme/api.git"]);
    assert_eq!(in_each(), [API; 3]);
    assert!(!machine.read("state/ledger/ledger.jsonl").contains("hunter2"));
}

#[test]
fn a_submodule_is_its_own_repository_and_a_plain_folder_is_none() {
    let machine = with_worktree();
    git(&machine, "project", &["submodule", "add", &machine.path("hotfix"), "lib"]);
    assert_eq!(entry_from(&machine, "project/lib")["repository"], machine.path("project/lib"));
    git(&machine, "project/lib", &["remote", "set-url", "origin", "ssh://git@example.com/acme/lib"]);
    assert_eq!(entry_from(&machine, "project/lib")["repository"], "example.com/acme/lib");

    git(&machine, "home", &["init"]);
    machine.write("home/notes/today", "");
    for folder in ["home", "home/notes"] {
        assert_eq!(entry_from(&machine, folder).get("repository"), None, "{folder}");
    }
}

#[test]
fn an_answer_names_the_masked_command_and_a_refusal_is_found_as_a_deny() {
    let mut machine = anns_machine();
    machine.write("state/policy.toml", QUEUE);
    let long = format!("git push origin {}", "é".repeat(900));
    let calls = [("API_TOKEN=hunter2 git push\nls", "deny"), (long.as_str(), "skip"), ("git push", "approve")];
    for (command, answer) in calls {
        machine.hook(&machine.payload(command));
        machine.env.push(("USER", "bob".into()));
        assert_eq!(names(&machine.answer(&[answer])), json!(["ann", API]));
        machine.env.pop();
    }
    let refusals = machine.ledger(&["--verdict", "deny", "--tool", "Bash"]);
    let rows: Vec<_> = refusals.iter().map(|entry| json!([entry["by"], entry["subject"], names(entry)])).collect();
    let cut = format!("git push origin {}…", "é".repeat(490));
    assert_eq!(rows, [json!(["bob", "API_TOKEN=*** git push\\nls", ["ann", API]]), json!(["bob", cut, ["ann", API]])]);
    assert!(!machine.read("state/ledger/ledger.jsonl").contains("hunter2"));
}

#[test]
fn a_refusal_at_the_agents_prompt_is_the_callers_and_is_found_as_a_deny() {
    let mut machine = anns_machine();
    let mut payload = machine.payload("git push");
    payload["transcript_path"] = machine.write("home/s1.jsonl", "").into();
    machine.hook(&payload);
    let block = json!({"type": "tool_result", "tool_use_id": "t1", "is_error": true, "content": "no"});
    let line = json!({"type": "user", "message": {"content": [block]}, "toolUseResult": "User rejected tool use"});
    machine.append("home/s1.jsonl", format!("{line}\n"));
    machine.env.push(("USER", "auditor".into()));
    let refusals = machine.ledger(&["--verdict", "deny"]);
    let rows: Vec<_> = refusals.iter().map(|entry| json!([entry["kind"], names(entry)])).collect();
    assert_eq!(rows, [json!(["prompt", ["ann", API]])]);
}

#[test]
fn usage_and_todos_are_named_as_their_sessions_decisions_are() {
    let server = Machine::new();
    let mut runner = anns_machine();
    let todos = json!({"todos": [{"content": "Test", "status": "pending"}]});
    let lines = ["a", "b"].map(|id| tool_lines(id, "TodoWrite", &todos, None));
    let mut payload = runner.payload("ls");
    payload["transcript_path"] = runner.write("home/s1.jsonl", lines.concat()).into();
    runner.hook(&payload);

    let token = runner.write("token", server.run(&["token", "add", "ci", "--role", "runner"]).ok());
    let mut serving = Serving(server.start(&["serve", "--listen", "127.0.0.1:0"], ""));
    let mut log = BufReader::new(serving.0.stderr.take().unwrap()).lines();
    let ready = log.next().unwrap().unwrap();
    runner.env.push(("USER", "daemon".into()));
    runner.run(&["connect", ready.rsplit(' ').next().unwrap(), "--token-file", &token]).ok();
    runner.run(&["sync"]).ok();
    for kind in ["usage", "todos"] {
        let entry = eventually(|| runner.ledger(&[]).into_iter().find(|entry| entry["kind"] == kind));
        assert_eq!(names(&entry), json!(["ann", API]), "{kind}");
    }
}

#[test]
fn entries_are_found_by_person_and_by_repository() {
    let mut machine = anns_machine();
    machine.write("other/.git/config", "");
    entry_from(&machine, "project");
    entry_from(&machine, "other");
    machine.env.push(("USER", "bob".into()));
    entry_from(&machine, "project");
    for (filters, expected) in [
        (&["--person", "ann"][..], &[1, 2][..]),
        (&["--repository", API], &[1, 3]),
        (&["--person", "bob", "--repository", API], &[3]),
        (&["--person", "an"], &[]),
    ] {
        let found: Vec<_> = machine.ledger(filters).iter().map(|entry| entry["seq"].as_u64().unwrap()).collect();
        assert_eq!(found, expected, "{filters:?}");
    }
}
