//! One bad file or lock in the state folder stops only what it could concern. `external/test_owners.py` has the files
//! of another user.

mod queue;
mod spend;

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{BINARY, Machine, json_lines, reason, said};

/// Holds a lock, as a process that is stopped would.
fn hold(path: impl AsRef<Path>) -> File {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    let file = File::options().append(true).create(true).open(path).unwrap();
    file.lock().unwrap();
    file
}

#[derive(Clone, Copy, Debug)]
enum Damage {
    Garbage,
    Emptied,
    CutShort,
    LaterVersion,
    WritableByAll,
    Folder,
    Pipe,
    BrokenLink,
}

impl Damage {
    const ALL: [Self; 8] = [
        Self::Garbage,
        Self::Emptied,
        Self::CutShort,
        Self::LaterVersion,
        Self::WritableByAll,
        Self::Folder,
        Self::Pipe,
        Self::BrokenLink,
    ];

    fn apply(self, path: &str) {
        let whole = fs::read_to_string(path).unwrap();
        if matches!(self, Self::Folder | Self::Pipe | Self::BrokenLink) {
            fs::remove_file(path).unwrap();
        }
        match self {
            Self::Garbage => fs::write(path, b"\0\xff garbage").unwrap(),
            Self::Emptied => fs::write(path, "").unwrap(),
            Self::CutShort => fs::write(path, &whole[..whole.len() / 2]).unwrap(),
            Self::LaterVersion => fs::write(path, whole.replace("\"version\":1", "\"version\":2")).unwrap(),
            Self::WritableByAll => fs::set_permissions(path, fs::Permissions::from_mode(0o666)).unwrap(),
            Self::Folder => fs::create_dir(path).unwrap(),
            Self::Pipe => assert!(Command::new("mkfifo").arg(path).status().unwrap().success()),
            Self::BrokenLink => symlink("gone", path).unwrap(),
        }
    }
}

fn with_policy(text: &str) -> Machine {
    let machine = Machine::new();
    machine.write("state/policy.toml", format!("extends = 'balanced'\n{text}"));
    machine
}

fn call(machine: &Machine, session: &str, command: &str) -> Value {
    let mut payload = machine.payload(command);
    payload["session_id"] = session.into();
    machine.hook(&payload)
}

/// What `doctor` says of the state folder: the status and the file of each finding.
fn findings(machine: &Machine) -> Vec<String> {
    let report = json_lines(&machine.run(&["doctor", "--json"]).out).remove(0);
    let of_state = report["checks"].as_array().unwrap().iter().filter(|check| check["subject"] == "state");
    let finding = |check: &Value| {
        let (path, _) = check["detail"].as_str().unwrap().split_once(": ").unwrap();
        format!("{} {}", check["status"].as_str().unwrap(), path.strip_prefix(&machine.path("state/")).unwrap())
    };
    let mut findings: Vec<_> = of_state.map(finding).collect();
    findings.sort();
    findings
}

#[test]
fn stuck_locks_on_sessions_the_cache_and_the_count_stop_no_call() {
    let machine = with_policy("approvals.mode = 'queue'");
    fs::remove_dir_all(machine.path("state/cache")).unwrap();
    let locks = ["approvals/count.lock", "approvals/lock", "cache/lock", "sessions/lock"];
    let _held = locks.map(|name| hold(machine.path(&format!("state/{name}"))));
    let hook = |command| machine.feed(&["hook", "--deadline", "50"], machine.payload(command).to_string()).json();
    assert_eq!(said(&hook("ls")), "allow");
    assert!(reason(&hook("git push")).contains("held this call"));
    assert_eq!(findings(&machine), locks.map(|name| format!("problem {name}")));
}

#[test]
fn a_damaged_pin_stops_its_own_session_and_a_file_for_a_folder_is_named() {
    let machine = with_policy("");
    call(&machine, "a", "ls");
    let pin = format!("sessions/{}.json", &callgate_core::text::sha256("a")[..32]);
    assert_eq!(findings(&machine), [""; 0]);
    Damage::Garbage.apply(&machine.path(&format!("state/{pin}")));
    machine.write("state/installs", "");
    assert_eq!([said(&call(&machine, "a", "ls")), said(&call(&machine, "b", "ls"))], ["deny", "allow"]);
    assert_eq!(findings(&machine), ["problem installs".into(), format!("problem {pin}")]);
}

/// What a hook answers in a run, after `script`. It has no variable that names its run.
fn reply_in_a_run(machine: &Machine, script: &str) -> String {
    let payload = machine.write("payload.json", machine.payload("cat .env").to_string());
    let script = format!("{script}; env -u CALLGATE_RUN {BINARY} hook claude --entry run < {payload} 2>&1; true");
    machine.run(&["run", "--agent", "claude", "--", "sh", "-c", &script]).ok()
}

#[test]
fn foreign_files_among_the_runs_stop_none() {
    let machine = with_policy("");
    for damage in Damage::ALL {
        damage.apply(&machine.write(&format!("state/runs/{damage:?}.json"), json!({"version": 1}).to_string()));
    }
    assert!(reply_in_a_run(&machine, "true").contains("[secrets]"));
    assert!(!machine.root.join("project/.claude").exists());
}

#[test]
fn a_run_whose_own_file_is_damaged_is_not_let_go() {
    let machine = with_policy("");
    let reply = reply_in_a_run(&machine, "for run in $CALLGATE_HOME/runs/*.json; do echo null > $run; done");
    assert!(reply.contains("blocked this call") && reply.contains("its run may be alive"), "{reply}");
}
