//! A developer's state folder in tests/fixtures/2. Its workspace was /srv/app, and its session `s1`.

use std::fs;
use std::path::{Path, PathBuf};

use callgate_confine::Ticket;
use callgate_core::progress::day_of;
use callgate_core::text::sha256;
use serde_json::{Value, json};

use super::copy;
use crate::support::{Machine, case_file, reason, said};

fn fixture(name: &str) -> PathBuf {
    case_file(&format!("../fixtures/2/{name}"))
}

fn developer() -> Machine {
    let machine = Machine::of_cases();
    copy(&fixture("developer"), &machine.root.join("state"));
    machine
}

/// The files of a store whose names hold this text.
fn stored(machine: &Machine, store: &str, part: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(machine.root.join("state").join(store)).unwrap().map(Result::unwrap);
    entries.filter(|entry| entry.file_name().to_str().unwrap().contains(part)).map(|entry| entry.path()).collect()
}

fn replace_in(file: &Path, old: &str, new: &str) {
    fs::write(file, fs::read_to_string(file).unwrap().replace(old, new)).unwrap();
}

/// Requests expire, so their copies are moved nine centuries on.
fn keep_requests_alive(machine: &Machine) {
    for request in stored(machine, "approvals", ".json") {
        replace_in(&request, "_at\":\"20", "_at\":\"29");
    }
}

fn payload(machine: &Machine, command: &str) -> Value {
    let mut payload = machine.payload(command);
    payload["cwd"] = "/srv/app".into();
    payload
}

fn columns(rows: &[Value], pointers: &[&str]) -> Value {
    rows.iter().map(|row| pointers.iter().map(|at| json!(row.pointer(at))).collect::<Value>()).collect()
}

#[test]
fn its_ledger() {
    let machine = developer();
    assert_eq!(machine.run(&["ledger", "verify", "--json"]).json()["entries"], 9);
    let entries = machine.ledger(&["--person", "dev", "--repository", "example.com/acme/app"]);
    assert_eq!(
        columns(&entries, &["/kind", "/verdict", "/confined", "/status", "/cause"]),
        json!([
            ["decision", "allow", "files", null, null],
            ["decision", "ask", null, null, null],
            ["prompt", null, null, "approved", null],
            ["decision", "ask", null, null, null],
            ["decision", "ask", null, null, null],
            ["approval", null, null, "denied", null],
            ["decision", "deny", null, null, "denied"],
            ["decision", "ask", null, null, null],
            ["decision", "ask", null, null, null],
        ])
    );
    let shown = machine.run(&["ledger", "show"]).ok();
    for line in ["npm test (confined)", "in entry 2 was approved by a person", "was denied by dev: npm publish"] {
        assert!(shown.contains(line), "{shown}");
    }
    // Without the recorded facts, the allow would be a pass and the bare push would be in doubt.
    let replay = machine.run(&["policy", "replay", "--json"]).json();
    assert_eq!(json!([replay["calls"], replay["changes"]]), json!([7, []]));
}

#[test]
fn its_requests() {
    let mut machine = developer();
    keep_requests_alive(&machine);
    let pending = machine.pending();
    assert_eq!(
        columns(&pending, &["/subject", "/approvers/0/names", "/remedy/command"]),
        json!([["npm run deploy", ["reviewer"], null], ["git push upstream topic", null, "git push upstream topic"]])
    );
    let id = |place: usize| pending[place]["id"].as_str().unwrap();
    machine.run(&["approvals", "approve", id(0)]).fails_with("needs a team server's approver: reviewer");
    machine.run(&["allow", "--request", id(1)]).ok();
    machine.expect(&[], &[("allow", "git push upstream topic")]);
    machine.env.push(("CALLGATE_TASK", "release".into()));
    assert!(reason(&machine.hook(&payload(&machine, "npm publish"))).contains("Not today."));
}

#[test]
fn its_index_says_what_a_damaged_request_was_about() {
    let machine = developer();
    for request in stored(&machine, "approvals", ".json") {
        fs::write(request, "garbage").unwrap();
    }
    let notes = machine.run(&["approvals", "list"]).err;
    assert_eq!(notes.matches("its call is denied in its session\n").count(), 3, "{notes}");
}

#[test]
fn its_open_prompt_gets_an_answer() {
    let machine = developer();
    let mut has_run = payload(&machine, "git push origin topic");
    has_run["hook_event_name"] = "PostToolUse".into();
    has_run["tool_use_id"] = "t3".into();
    machine.hook(&has_run);
    assert_eq!(
        columns(&machine.ledger(&["--after", "9"]), &["/kind", "/status", "/decisions", "/rule", "/person"]),
        json!([["prompt", "approved", [4], "push", "dev"]])
    );
}

#[test]
fn its_spend_and_its_days_of_use() {
    let machine = developer();
    let day = stored(&machine, "spend", "day-").pop().unwrap();
    fs::rename(&day, day.with_file_name(format!("day-{}.json", day_of(jiff::Timestamp::now())))).unwrap();
    let days_before = machine.read("state/sessions/.days");
    assert_eq!(said(&machine.hook(&payload(&machine, "ls"))), "allow");
    let counts = ["/activity/session/calls", "/activity/session/tokens", "/activity/day/calls", "/activity/day/tokens"];
    assert_eq!(columns(&machine.ledger(&["--after", "9"]), &counts), json!([[3, 23_200, 7, 23_200]]));

    let mut in_new_session = payload(&machine, "ls");
    in_new_session["session_id"] = "s3".into();
    machine.hook(&in_new_session);
    assert!(machine.read("state/sessions/.days").contains(&days_before));
}

#[test]
fn its_ticket() {
    let machine = developer();
    let ticket = Ticket::read(&stored(&machine, "tickets", "").pop().unwrap()).unwrap();
    assert!(ticket.policies().is_empty());
    assert_eq!(json!([ticket.workspace, ticket.state]), json!([["/srv/app"], "/home/dev/state"]));
}

#[test]
fn its_run_gates_the_hooks_that_belong_to_it() {
    let mut machine = developer();
    let pointer = stored(&machine, "runs", ".json").pop().unwrap();
    let id = pointer.file_stem().unwrap().to_str().unwrap();
    let alive = fs::File::open(&pointer).unwrap();
    alive.lock().unwrap();
    machine.env.push(("CALLGATE_RUN", format!("{id} {}", machine.path("state")).into()));
    let hook = || machine.feed(&["hook", "--entry", "run"], machine.payload("make").to_string());

    // Its policy is `read-only`, and its asks are denied.
    assert_eq!(said(&hook().json()), "deny");
    assert_eq!(
        columns(&machine.ledger(&["--after", "9"]), &["/run", "/task", "/cause", "/call/workspace"]),
        json!([[id, "nightly", "unattended", ["/srv/app"]]])
    );
    replace_in(&pointer, "\"version\":1", "\"version\":2");
    hook().fails_with("its run may be alive");
}

/// A record is named for the place of its file, so the test gives each its own.
#[test]
fn its_installs_are_undone() {
    let machine = Machine::new();
    copy(&fixture("developer/installs"), &machine.root.join("state/installs"));
    for file in stored(&machine, "installs", ".json") {
        replace_in(&file, "/srv/app", &machine.path("project"));
        let record: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        let place = sha256(record["file"].as_str().unwrap());
        let name = format!("{}-{}.json", record["kind"].as_str().unwrap(), &place[..32]);
        fs::rename(&file, file.with_file_name(name)).unwrap();
    }
    for (name, place) in [
        ("claude.json", ".claude/settings.local.json"),
        ("opencode.js.txt", ".opencode/plugins/callgate.js"),
        ("cursor.json", ".cursor/hooks.json"),
        ("exclude", ".git/info/exclude"),
    ] {
        machine.write(&format!("project/{place}"), fs::read(fixture(&format!("settings/{name}"))).unwrap());
    }
    machine.run(&["uninstall"]).ok();
    // The run that left its hook in Cursor's file is gone, so the next one takes that out.
    machine.run(&["run", "--agent", "codex", "--", "true"]).ok();
    assert_eq!(machine.read("project/.claude/settings.local.json"), "{ \"model\" : \"opus\" }\n");
    assert_eq!(machine.read("project/.cursor/hooks.json"), "{\"version\": 1, \"mine\": true}\n");
    assert_eq!(machine.read("project/.git/info/exclude"), "*.log\n");
    assert!(!machine.root.join("project/.opencode").exists());
}
