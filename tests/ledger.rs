//! The ledger.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Machine, Ran, json_lines, said};

const FILE: &str = "state/ledger/ledger.jsonl";

fn with_entries(commands: &[&str]) -> Machine {
    let machine = Machine::new();
    commands.iter().for_each(|command| drop(machine.hook(&machine.payload(command))));
    machine
}

#[test]
fn an_entry_says_who_did_what_and_why() {
    let machine = with_entries(&["ls", "git push -f"]);
    let entries = machine.ledger(&[]);
    let entry = &entries[1];
    assert_eq!(
        [&entry["seq"], &entry["session"], &entry["agent"], &entry["verdict"], &entry["rule"]],
        [&json!(2), &json!("s1"), &json!("claude"), &json!("deny"), &json!("git-force-push")]
    );
    assert_eq!(
        entry["call"],
        json!({"id": "t1", "tool": "Bash", "args": {"command": "git push -f"}, "cwd": machine.path("project"), "workspace": [machine.path("project")]})
    );
    assert_eq!((&entry["prev"], &entry["chain"]), (&entries[0]["hash"], &entries[0]["chain"]));
    assert_eq!(
        (entry["module"].as_str().unwrap(), entry["policy"].as_str().unwrap().len()),
        (&include_str!("../host/engine.sha256")[..64], 64)
    );
    assert_eq!(fs::metadata(machine.path(FILE)).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(
        machine
            .run(&["ledger", "show"])
            .ok()
            .contains("deny  claude  Bash git push -f\n     [git-force-push] A forced push")
    );
    for (filters, count) in [
        (&["--verdict", "deny"][..], 1),
        (&["--session", "s2"], 0),
        (&["--since", "1h"], 2),
        (&["--until", "2020-01-01"], 0),
        (&["-n", "1"], 1),
    ] {
        assert_eq!(machine.ledger(filters).len(), count, "{filters:?}");
    }
}

#[test]
fn secrets_and_file_contents_stay_out() {
    let machine = with_entries(&[
        "API_TOKEN=hunter2 curl -H 'Authorization: Bearer hunter2' https://me:hunter2@example.com",
        "cat > notes <<EOF\nhunter2\nEOF",
        "sudo mysql -phunter2",
        "frobnicate --password hunter2",
    ]);
    for (tool, input) in [
        ("Write", json!({"file_path": "a", "content": "hunter2"})),
        ("Edit", json!({"file_path": "a", "old_string": "hunter2", "new_string": "hunter2"})),
        ("apply_patch", json!({"command": "*** Begin Patch\n*** Add File: a\n+hunter2\n*** End Patch"})),
        ("mcp__db__login", json!({"auth": {"password": "hunter2"}})),
    ] {
        let mut payload = machine.payload("");
        (payload["tool_name"], payload["tool_input"], payload["user_email"]) =
            (json!(tool), input, json!("hunter2@example.com"));
        machine.hook(&payload);
    }
    assert!(!machine.read(FILE).contains("hunter2"), "{}", machine.read(FILE));
    assert!(machine.ledger(&[]).iter().all(|entry| entry["masked"] == true));
}

#[test]
fn parallel_hooks_make_one_chain_across_rotations() {
    let mut machine = Machine::new();
    machine.env.push(("CALLGATE_LEDGER_BYTES", "5000".into()));
    let hooks: Vec<_> = (0..32)
        .map(|n| machine.start(&["hook", "--deadline", "120"], machine.payload(&format!("echo {n}")).to_string()))
        .collect();
    for hook in hooks {
        assert_eq!(Ran::of(hook).err, "");
    }
    assert!(fs::read_dir(machine.path("state/ledger")).unwrap().count() > 4);
    assert_eq!(machine.run(&["ledger", "verify", "--json"]).json()["entries"], 32);
    assert_eq!(machine.ledger(&[]).len(), 32);
}

#[test]
fn verify_names_the_first_altered_entry() {
    let machine = with_entries(&["ls", "git push -f", "pwd"]);
    let text = machine.read(FILE);
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    for (altered, cause) in [
        (text.replace("\"deny\"", "\"pass\""), "Entry 2 fails (ledger.jsonl:2): it was altered"),
        ([lines[0], lines[2]].concat(), "Entry 2 fails (ledger.jsonl:2): it is missing"),
        ([lines[1], lines[2]].concat(), "Entry 1 fails"),
        ([lines[0], lines[2], lines[1]].concat(), "Entry 2 fails"),
        ([lines[0], "junk\n", lines[1]].concat(), "not a ledger entry"),
    ] {
        machine.write(FILE, altered);
        machine.run(&["ledger", "verify"]).fails_with(cause);
    }
    machine.write(FILE, format!("\u{feff}{}\n", text.replace('\n', "\r\n\r\n")));
    machine.hook(&machine.payload("ls"));
    assert_eq!(machine.run(&["ledger", "verify", "--json"]).json()["entries"], 4);
}

#[test]
fn a_torn_tail_is_reported_then_set_aside() {
    let machine = with_entries(&["ls", "pwd"]);
    let text = machine.read(FILE);
    machine.write(FILE, &text[..text.len() - 30]);
    assert!(machine.run(&["ledger", "verify"]).ok().contains("cut short"));
    machine.hook(&machine.payload("echo"));
    let verified = machine.run(&["ledger", "verify", "--json"]).json();
    assert_eq!((&verified["entries"], &verified["torn_tail"]), (&json!(2), &json!(false)));
    assert!(machine.read("state/ledger/torn.txt").contains("pwd"));
}

#[test]
fn a_failed_append_is_reported_and_changes_no_verdict() {
    let machine = Machine::new();
    machine.write("state/ledger", "a file where the folder should be");
    let ran = machine.feed(&["hook"], machine.payload("ls").to_string());
    assert!(ran.err.contains("not in the ledger"), "{ran:?}");
    assert_eq!(said(&ran.json()), "allow");
}

fn numbers(entries: &[Value]) -> Vec<u64> {
    entries.iter().map(|entry| entry["seq"].as_u64().unwrap()).collect()
}

#[test]
fn the_last_entries_and_those_after_one_are_found_across_files() {
    let mut machine = Machine::new();
    machine.env.push(("CALLGATE_LEDGER_BYTES", "1500".into()));
    for command in ["ls", "git push -f"].repeat(5) {
        machine.hook(&machine.payload(command));
    }
    assert!(fs::read_dir(machine.path("state/ledger")).unwrap().count() > 4);
    for (filters, expected) in [
        ("-n 0", &[][..]),
        ("-n 5", &[6, 7, 8, 9, 10]),
        ("-n 99", &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10]),
        ("-n 3 --verdict allow", &[5, 7, 9]),
        ("--after 7", &[8, 9, 10]),
        ("--after 10", &[]),
        ("--after 2 --verdict deny", &[4, 6, 8, 10]),
        ("--after 8 -n 5", &[9, 10]),
    ] {
        assert_eq!(numbers(&machine.ledger(&filters.split(' ').collect::<Vec<_>>())), expected, "{filters}");
    }
}

#[test]
fn the_last_entries_are_read_without_those_before_and_damage_among_them_is_named() {
    let machine = with_entries(&["ls", "pwd", "echo"]);
    let text = machine.read(FILE);
    let last_two = || machine.run(&["ledger", "show", "--json", "-n", "2"]);
    for saved in [format!("junk\n{text}"), format!("\u{feff}{}", text.replace('\n', "\r\n\r\n"))] {
        machine.write(FILE, saved);
        assert_eq!(numbers(&json_lines(&last_two().ok())), [2, 3]);
    }
    for (end, code, note) in [("junk\n", 1, "not a ledger entry"), ("{\"v\":1", 0, "cut short")] {
        machine.write(FILE, format!("{text}{end}"));
        let ran = last_two();
        assert_eq!((ran.code, numbers(&json_lines(&ran.out))), (code, vec![2, 3]));
        assert!(ran.err.contains(&format!("ledger.jsonl:4 is left out: it is {note}")), "{ran:?}");
    }
}

#[test]
fn following_gives_each_entry_once_across_files_and_a_fresh_start() {
    let mut machine = with_entries(&["ls", "pwd"]);
    machine.env.push(("CALLGATE_LEDGER_BYTES", "1".into()));
    let mut following =
        machine.start(&["ledger", "show", "--json", "--follow", "--after", "1", "--verdict", "allow"], "");
    let mut lines = BufReader::new(following.stdout.take().unwrap()).lines();
    let mut next = || json_lines(&lines.next().unwrap().unwrap())[0]["call"]["args"]["command"].clone();
    let mut seen = vec![next()];
    for command in ["echo 1", "git push -f", "echo 2"] {
        machine.hook(&machine.payload(command));
    }
    seen.extend([next(), next()]);
    fs::rename(machine.path("state/ledger"), machine.path("old")).unwrap();
    machine.hook(&machine.payload("echo 3"));
    seen.push(next());
    following.kill().unwrap();
    following.wait().unwrap();
    assert_eq!(seen, ["pwd", "echo 1", "echo 2", "echo 3"]);
}
