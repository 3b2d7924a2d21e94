//! Bad files and locks in `approvals/`.

use std::fs;
use std::io::{BufRead, BufReader};

use callgate::{Call, Verdict};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Damage, call, findings, hold, with_policy};
use crate::server::Serving;
use crate::support::{Machine, reason, said};

fn queueing() -> Machine {
    with_policy("approvals.mode = 'queue'")
}

/// Has a call held, and gives the id of its request.
#[track_caller]
fn ask(machine: &Machine, session: &str, command: &str) -> String {
    let reply = call(machine, session, command);
    let (_, rest) = reason(&reply).split_once("approvals approve ").ok_or(&reply).unwrap();
    rest.split(' ').next().unwrap().into()
}

fn decide(machine: &Machine, session: &str, command: &str, words: &[&str]) -> String {
    let id = ask(machine, session, command);
    machine.run(&[&["approvals"], words, &[&id]].concat()).ok();
    id
}

fn file_of(machine: &Machine, id: &str) -> String {
    machine.path(&format!("state/approvals/{id}.json"))
}

fn verdict(machine: &Machine, session: &str, command: &str) -> String {
    said(&call(machine, session, command)).into()
}

/// Sessions `a` and `b` have a lease on the shell, which in `a` only a denial keeps from `git push`. Gives its id.
fn deny_beneath_a_lease(machine: &Machine) -> String {
    let denial = decide(machine, "a", "git push", &["deny"]);
    for session in ["a", "b"] {
        decide(machine, session, "sudo ls", &["approve", "--lease"]);
    }
    denial
}

#[test]
fn a_damaged_denial_stops_its_own_call_and_no_other() {
    let machine = queueing();
    let id = deny_beneath_a_lease(&machine);
    let waiting = ask(&machine, "c", "git push");
    let file = file_of(&machine, &id);
    let whole = fs::read(&file).unwrap();
    for damage in Damage::ALL {
        damage.apply(&file);
        let reply = call(&machine, "a", "git push");
        assert!(said(&reply) == "deny" && reason(&reply).contains(&format!("{id}.json cannot be read")), "{reply}");
        assert_eq!([verdict(&machine, "a", "npm publish"), verdict(&machine, "b", "git push")], ["allow"; 2]);
        assert_eq!(ask(&machine, "c", "git push"), waiting, "{damage:?}");

        let listed = machine.run(&["approvals", "list"]);
        assert!(listed.code == 0 && listed.out.contains(&waiting) && listed.err.contains(&file), "{listed:?}");
        assert_eq!(findings(&machine), [format!("problem approvals/{id}.json")], "{damage:?}");

        fs::remove_file(&file).or_else(|_| fs::remove_dir(&file)).unwrap();
        fs::write(&file, &whole).unwrap();
    }
    assert!(reason(&call(&machine, "a", "git push")).contains("Denied by"));
}

#[test]
fn a_denial_that_was_never_seen_whole_is_not_lost_to_a_lease() {
    for (damage, lease_elsewhere) in
        [(Damage::CutShort, "deny"), (Damage::Folder, "deny"), (Damage::LaterVersion, "allow")]
    {
        let machine = queueing();
        let id = deny_beneath_a_lease(&machine);
        decide(&machine, "c", "git push", &["approve"]);
        // The first release kept no index.
        fs::remove_file(machine.path("state/approvals/index")).unwrap();
        damage.apply(&file_of(&machine, &id));

        assert_eq!([verdict(&machine, "a", "git push"), verdict(&machine, "a", "npm publish")], ["deny"; 2]);
        assert_eq!(verdict(&machine, "b", "git push"), lease_elsewhere, "{damage:?}");
        // What a person has approved by name still runs, and new asks still reach one.
        decide(&machine, "d", "git push", &["approve"]);
        for (session, command) in [("a", "sudo ls"), ("c", "git push"), ("d", "git push")] {
            assert_eq!(verdict(&machine, session, command), "allow", "{damage:?} {session}");
        }
        assert_eq!(findings(&machine), [format!("problem approvals/{id}.json")]);
    }
}

#[test]
fn a_servers_damaged_denial_is_not_lost_to_a_runners_lease() {
    let (server, runner) = (queueing(), Machine::new());
    let token = server.run(&["token", "add", "ci", "--role", "runner"]).ok();
    let policy = server.write("fleet.toml", "approvals.mode = 'queue'");
    let mut serving = Serving(server.start(&["serve", "--listen", "127.0.0.1:0", "--policy", &policy], ""));
    let ready = BufReader::new(serving.0.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    let url = ready.rsplit(' ').next().unwrap();
    runner.run(&["connect", url, "--token-file", &runner.write("token", token)]).ok();

    let _held = hold(runner.path("state/remote/id.lock"));

    let denial = ask(&runner, "a", "git push");
    server.run(&["approvals", "deny", &denial]).ok();
    for session in ["a", "b"] {
        server.run(&["approvals", "approve", "--lease", &ask(&runner, session, "sudo ls")]).ok();
    }
    Damage::Garbage.apply(&file_of(&server, &denial));
    assert_ne!(ask(&runner, "a", "git push"), denial);
    assert_eq!(verdict(&runner, "b", "git push"), "allow");
}

#[test]
fn files_that_are_not_named_as_requests_stop_nothing() {
    let machine = queueing();
    let id = decide(&machine, "a", "git push", &["approve"]);
    decide(&machine, "b", "sudo ls", &["approve", "--lease"]);
    let unspent = fs::read(file_of(&machine, &id)).unwrap();
    let mut names = [".#ID.json", ".DS_Store", ".ID.json.swp", "ID copy.json", "ID.json~", "notes.json"]
        .map(|name| format!("approvals/{}", name.replace("ID", &id)));
    names.sort();
    for name in &names {
        machine.write(&format!("state/{name}"), &unspent);
    }
    assert_eq!([verdict(&machine, "a", "git push"), verdict(&machine, "a", "git push")], ["allow", "deny"]);
    assert_eq!((verdict(&machine, "b", "git push").as_str(), machine.pending().len()), ("allow", 1));
    assert_eq!(findings(&machine), names.map(|name| format!("note {name}")));
}

#[test]
fn the_index_can_be_stale_or_damaged() {
    let machine = queueing();
    let index = machine.path("state/approvals/index");
    decide(&machine, "a", "npm publish", &["approve"]);
    let stale = fs::read(&index).unwrap();
    deny_beneath_a_lease(&machine);
    let whole = fs::read(&index).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    let holds = || {
        assert!(reason(&call(&machine, "a", "git push")).contains("Denied by"));
        assert_eq!(verdict(&machine, "b", "git push"), "allow");
    };
    for bytes in [stale, flipped, Vec::new()] {
        fs::write(&index, bytes).unwrap();
        holds();
    }
    fs::remove_file(&index).and_then(|()| fs::create_dir(&index)).unwrap();
    holds();
}

#[test]
fn a_stuck_change_of_one_request_keeps_no_other_from_being_decided() {
    let machine = queueing();
    let id = ask(&machine, "a", "git push");
    let shared = fs::File::create(machine.path("state/approvals/lock")).unwrap();
    shared.lock_shared().unwrap();
    let _held = hold(machine.path(&format!("state/approvals/{id}.lock")));
    decide(&machine, "b", "git push", &["approve"]);
    assert_eq!(verdict(&machine, "b", "git push"), "allow");
    assert_eq!(findings(&machine), [format!("problem approvals/{id}.lock")]);
}

#[test]
fn a_thousand_requests_can_be_pending_and_no_more() {
    let machine = queueing();
    let gate = machine.builder().build().unwrap();
    let submit = |session: &str| gate.submit(&Call::shell("git push").workspace("/srv/app").session(session));
    let first = submit("first").request.unwrap();
    let mut request: Value = serde_json::from_str(&fs::read_to_string(file_of(&machine, &first)).unwrap()).unwrap();
    for number in 0..998 {
        request["id"] = format!("{number:x}").into();
        request["scope"] = format!("session {number}").into();
        fs::write(file_of(&machine, &format!("{number:x}")), request.to_string()).unwrap();
    }
    assert_eq!(submit("last").verdict, Verdict::Ask);
    assert!(submit("too many").reason.contains("1,000 requests are pending"));
    assert_eq!(submit("first").request.as_ref(), Some(&first));
    machine.run(&["approvals", "deny", &first]).ok();
    assert_eq!((submit("too many").verdict, machine.pending().len()), (Verdict::Ask, 1_000));
}

/// Moves the times in every request, which is how a jump of the clock the other way looks.
fn shift(machine: &Machine, ids: &[String], by: SignedDuration) {
    for file in ids.iter().map(|id| file_of(machine, id)) {
        let mut request: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        for key in ["created_at", "decided_at", "expires_at"] {
            request[key] = json!(request[key].as_str().map(|time| time.parse::<Timestamp>().unwrap() + by));
        }
        fs::write(&file, request.to_string()).unwrap();
    }
}

#[test]
fn a_clock_that_jumps_and_is_set_right_loses_nothing() {
    let machine = queueing();
    let ids = [
        ask(&machine, "a", "git push"),
        decide(&machine, "b", "git push", &["approve"]),
        decide(&machine, "c", "git push", &["deny"]),
    ];
    let jump = SignedDuration::from_hours(24 * 400);
    shift(&machine, &ids, -jump);
    for _ in 0..2 {
        assert_eq!(machine.run(&["approvals", "list", "--all", "--json"]).json(), json!([]));
    }
    ask(&machine, "d", "git push");
    shift(&machine, &ids, jump);
    assert_eq!((&ask(&machine, "a", "git push"), verdict(&machine, "b", "git push").as_str()), (&ids[0], "allow"));
    assert!(reason(&call(&machine, "c", "git push")).contains("Denied by"));
}
