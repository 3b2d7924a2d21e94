//! The user's notifier. `external/test_bell.py` has the bell.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::{verdict, with_approvals};
use crate::support::{Machine, Ran, eventually, reason, said};

/// Writes each notice to a file of its own, whole.
const RECORDER: &str = r#"printf '%s\n' "$CALLGATE_REQUEST" "$PWD" "$#" "$@" > ~/$$ && mv ~/$$ ~/notices/$$"#;

fn script(machine: &Machine, file: &str, text: &str) -> String {
    fs::create_dir_all(machine.path("home/notices")).unwrap();
    let path = machine.write(file, format!("#!/bin/sh\n{text}\n"));
    set_mode(&path, 0o700);
    path
}

fn set_mode(path: &str, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

fn notices(machine: &Machine, count: usize) -> Vec<String> {
    eventually(|| {
        let files = fs::read_dir(machine.path("home/notices")).unwrap();
        let notices: Vec<_> = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
        (notices.len() >= count).then_some(notices)
    })
}

/// Holds one more call. A notice that is not due would have come before that call's.
#[track_caller]
fn assert_one_notice_for_each_request(machine: &Machine) {
    verdict(machine, "git push last");
    let mut requests: Vec<_> = machine.pending().iter().map(|request| request["id"].to_string()).collect();
    let notices = notices(machine, requests.len());
    let mut told: Vec<_> = notices.iter().map(|notice| json!(notice.lines().next()).to_string()).collect();
    requests.sort();
    told.sort();
    assert_eq!(told, requests);
}

#[test]
fn it_is_run_once_for_a_request_and_for_no_other_call() {
    let machine = with_approvals("mode = 'queue'");
    script(&machine, "state/notify", RECORDER);
    assert_eq!(["ls", "git push --force"].map(|command| verdict(&machine, command)), ["allow", "deny"]);
    let payload = machine.payload("git push").to_string();
    let racing: Vec<_> = (0..8).map(|_| machine.start(&["hook", "--deadline", "120"], payload.clone())).collect();
    for hook in racing {
        assert_eq!(said(&Ran::of(hook).json()), "deny");
    }
    verdict(&machine, "git push");
    assert_one_notice_for_each_request(&machine);
    assert_eq!(machine.pending().len(), 2);
}

#[test]
fn it_is_not_run_when_the_agent_prompts_or_nobody_is_there() {
    for (mode, expected) in [("prompt", "ask"), ("deny", "deny")] {
        let machine = with_approvals(&format!("mode = '{mode}'"));
        script(&machine, "state/notify", RECORDER);
        assert_eq!(verdict(&machine, "git push"), expected);
        machine.write("state/policy.toml", "extends = 'balanced'\napprovals.mode = 'queue'");
        assert_one_notice_for_each_request(&machine);
    }
}

#[test]
fn it_gets_masked_text_that_stays_text() {
    let machine = Machine::new();
    machine.write(
        "state/policy.toml",
        "approvals.mode = 'queue'\nrule = [{ id = 'post', verdict = 'ask', run = 'curl', reason = 'Run {{target}}?' }]",
    );
    script(&machine, "state/notify", RECORDER);
    verdict(&machine, "curl -H 'Authorization: Bearer hunter2hunter2' '$(touch ~/made)\x1b[2J' localhost");
    let id = machine.pending()[0]["id"].as_str().unwrap().to_owned();
    let notice = notices(&machine, 1).remove(0);
    let lines: Vec<_> = notice.lines().collect();
    assert_eq!(lines[..4], [&id, &machine.path("state"), "2", "callgate held a call from claude"]);
    assert!(lines[4].starts_with("[post] Run curl") && lines[4].contains("$(touch ~/made)"), "{notice}");
    assert_eq!(lines[5..], [format!("See: callgate approvals show {id}")]);
    assert!(!notice.contains("hunter2") && !notice.contains('\x1b'), "{notice}");
    assert!(!machine.root.join("home/made").exists());
}

#[test]
fn it_is_told_while_the_call_is_held_and_can_answer() {
    let machine = with_approvals("mode = 'wait'");
    let approve = format!("'{}' approvals approve \"$CALLGATE_REQUEST\"", crate::support::BINARY);
    script(&machine, "state/notify", &approve);
    let reply = machine.feed(&["hook", "--deadline", "60", "--hold", "120"], machine.payload("git push").to_string());
    assert_eq!(said(&reply.json()), "allow");
}

#[test]
fn one_that_hangs_or_prints_or_cannot_start_changes_no_reply() {
    let machine = with_approvals("mode = 'queue'");
    // It lasts until the test's folder is gone, so the hook's pipes must close before it ends.
    let noisy = format!("echo '{{}}'; echo oops >&2; {RECORDER}; while [ -d ~ ]; do sleep 0.1; done");
    script(&machine, "state/notify", &noisy);
    let ran = machine.feed(&["hook"], machine.payload("git push a").to_string());
    assert_eq!(ran.err, "");
    assert!(reason(&ran.json()).contains("waits for a person"));
    assert_eq!(notices(&machine, 1).len(), 1);

    machine.write("state/broken", "#!/no/such/shell\n");
    set_mode(&machine.path("state/broken"), 0o700);
    fs::rename(machine.path("state/broken"), machine.path("state/notify")).unwrap();
    assert!(reason(&machine.hook(&machine.payload("git push b"))).contains("waits for a person"));
}

#[test]
fn the_proxy_runs_it_too() {
    let machine = with_approvals("");
    script(&machine, "state/notify", RECORDER);
    let mut proxy = machine.command(&["mcp", "--name", "s", "--", "cat"]).spawn().unwrap();
    let mut replies = BufReader::new(proxy.stdout.take().unwrap()).lines();
    for id in [1, 2] {
        let call = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "post"}});
        writeln!(proxy.stdin.as_ref().unwrap(), "{call}").unwrap();
        assert!(replies.next().unwrap().unwrap().contains("!callgate approvals approve"));
    }
    Ran::of(proxy).ok();
    machine.write("state/policy.toml", "extends = 'balanced'\napprovals.mode = 'queue'");
    assert_one_notice_for_each_request(&machine);
    assert_eq!(machine.pending().len(), 2);
}

#[test]
fn neither_a_project_nor_an_agent_can_set_it() {
    let mut machine = with_approvals("mode = 'queue'");
    script(&machine, "project/.callgate/notify", "touch ~/notices/project");
    symlink(script(&machine, "project/tools/tell", RECORDER), machine.path("state/notify")).unwrap();
    assert_one_notice_for_each_request(&machine);
    let replace = format!("cp x {}", machine.path("state/notify"));
    machine.expect(&[], &[("deny", &replace), ("deny", "echo >> tools/tell"), ("allow", "touch tools/other")]);

    // A config folder that holds the workspace is guarded file by file.
    machine.env.push(("CALLGATE_HOME", machine.root.clone()));
    machine.expect(&[], &[("deny", "cp x ../notify"), ("not-deny", "cp x ../other")]);
}

#[test]
fn doctor_says_why_it_is_not_run() {
    let machine = with_approvals("mode = 'queue'");
    machine.run(&["install", "claude"]).ok();
    assert!(!machine.run(&["doctor"]).ok().contains("notify"));
    let path = script(&machine, "state/notify", RECORDER);
    for (mode, cause) in [(0o600, "it is not an executable file"), (0o777, "every user can change it")] {
        set_mode(&path, mode);
        machine.run(&["doctor"]).fails_with(&format!("{path} is not run: {cause}"));
        verdict(&machine, "git push");
        machine.answer(&["revoke"]);
    }
    set_mode(&path, 0o755);
    assert!(machine.run(&["doctor"]).ok().contains("is run when a call is held"));
    assert_one_notice_for_each_request(&machine);

    fs::remove_file(&path).unwrap();
    symlink("gone", &path).unwrap();
    machine.run(&["doctor"]).fails_with("No such file");
}
