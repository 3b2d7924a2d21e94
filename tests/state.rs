//! The state folder under load, with age, and with names and links that try to leave it.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::time::{Duration, SystemTime};

use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};
use serde_json::json;

use crate::support::{Machine, Ran, reason, said};

fn age(path: impl AsRef<std::path::Path>, days: u64) {
    File::options()
        .write(true)
        .open(path)
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(days * 86_400))
        .unwrap();
}

/// Makes a store look as if it had been used on each of these days, counted back from today.
fn used(machine: &Machine, store: &str, days_ago: impl Iterator<Item = i64>) {
    let today = Offset::UTC.to_datetime(Timestamp::now()).date();
    let dates: String = days_ago.map(|days| format!("{}\n", today - days.days())).collect();
    machine.write(&format!("state/{store}/.days"), dates);
}

/// Its id's digest makes it the one session in 256 that clears up.
fn begin_a_session_that_clears_up(machine: &Machine) {
    let mut payload = machine.payload("ls");
    payload["session_id"] = "286".into();
    machine.hook(&payload);
}

#[test]
fn sixty_four_hooks_of_one_session_keep_one_chain_and_one_count() {
    let machine = Machine::new();
    machine.write("state/policy.toml", "extends = ['balanced']\nbudget.session_calls.deny = 40");
    let hooks: Vec<_> =
        (0..64).map(|_| machine.start(&["hook", "--deadline", "120"], machine.payload("ls").to_string())).collect();
    assert_eq!(hooks.into_iter().map(|hook| Ran::of(hook).json()).filter(|reply| said(reply) == "allow").count(), 40);
    assert_eq!(machine.run(&["ledger", "verify", "--json"]).json()["entries"], 64);
}

#[test]
fn old_ledger_files_give_way_to_a_checkpoint_unless_they_are_unshipped() {
    let mut machine = Machine::new();
    machine.env.push(("CALLGATE_LEDGER_BYTES", "1".into()));
    let pruned_after_a_call = |machine: &Machine| {
        machine.hook(&machine.payload("ls"));
        let verified = machine.run(&["ledger", "verify", "--json"]).json();
        verified["pruned"].as_u64().unwrap()
    };
    assert_eq!([(); 4].map(|()| pruned_after_a_call(&machine)), [0; 4]);
    used(&machine, "ledger", (0..500).rev());
    for (seq, days) in [(1, 400), (2, 367), (3, 364)] {
        age(machine.path(&format!("state/ledger/ledger-{seq:012}.jsonl")), days);
    }
    machine.write("state/server.json", "{");
    assert_eq!(pruned_after_a_call(&machine), 0);
    fs::remove_file(machine.path("state/server.json")).unwrap();
    assert_eq!((pruned_after_a_call(&machine), &machine.ledger(&[])[0]["seq"]), (2, &json!(3)));
    fs::remove_file(machine.path("state/ledger/ledger-000000000003.jsonl")).unwrap();
    machine.run(&["ledger", "verify"]).fails_with("Entry 3 fails");
}

#[test]
fn old_sessions_are_forgotten() {
    let machine = Machine::new();
    machine.write("state/policy.toml", "extends = ['balanced']\nbudget.day_calls.deny = 40");
    let [old, kept] = [182, 179].map(|days| {
        let paths = ["sessions", "spend"].map(|folder| machine.write(&format!("state/{folder}/{days}.json"), "{}"));
        paths.iter().for_each(|path| age(path, days));
        paths
    });
    for store in ["sessions", "spend"] {
        used(&machine, store, (1..500).rev());
    }
    begin_a_session_that_clears_up(&machine);
    assert_eq!([old, kept].map(|paths| paths.map(|path| fs::exists(path).unwrap())), [[false; 2], [true; 2]]);
}

#[test]
fn a_clock_that_jumps_deletes_nothing() {
    const JUMP: i64 = 3_000;
    let histories: [(&str, Vec<i64>); 3] = [
        ("it has jumped forward", (JUMP..JUMP + 500).rev().collect()),
        ("it was behind, and is right again", (1..500).rev().chain([JUMP]).collect()),
        ("it has jumped on the first release's state", Vec::new()),
    ];
    for (case, history) in histories {
        let mut machine = Machine::new();
        machine.env.push(("CALLGATE_LEDGER_BYTES", "1".into()));
        machine.write("state/policy.toml", "extends = ['balanced']\nbudget.session_calls.deny = 3");
        let call = || said(&machine.hook(&machine.payload("ls"))).to_owned();
        assert_eq!([call(), call(), call()], ["allow"; 3]);
        let mut files = machine.snapshot(&["state/ledger", "state/sessions", "state/spend"]);
        files.retain(|(path, _)| path.is_file());
        for (path, _) in &files {
            age(path, JUMP.unsigned_abs());
            // After a jump, the day is a new one.
            if path.to_string_lossy().contains("/day-") {
                fs::remove_file(path).unwrap();
            }
        }
        for store in ["ledger", "sessions", "spend"] {
            used(&machine, store, history.iter().copied());
        }

        begin_a_session_that_clears_up(&machine);
        let gone: Vec<_> = files.iter().filter(|(path, _)| !path.exists()).collect();
        assert!(gone.is_empty(), "{case}: {gone:?}");
        assert_eq!((call().as_str(), machine.ledger(&[]).len()), ("deny", 5), "{case}");
        assert_eq!(machine.read("state/ledger/.days").lines().count(), history.len() + 1, "{case}");
    }
}

#[test]
fn no_id_leads_out_of_the_state_folder() {
    let machine = Machine::new();
    machine
        .write("state/policy.toml", "extends = ['balanced']\napprovals.mode = 'queue'\nbudget.session_calls.deny = 9");
    let before = machine.snapshot(&["home", "project"]);
    for id in ["../../home/x", &machine.path("home/x"), "..", "a\0b", &"é".repeat(5_000)] {
        let mut payload = machine.payload("git push");
        payload["session_id"] = id.into();
        assert!(reason(&machine.hook(&payload)).contains("held this call"));
        if !id.contains('\0') {
            machine.run(&["approvals", "approve", id]).fails_with("no request");
            machine.run(&["module", "remove", id]).fails_with("a name is");
        }
    }
    assert_eq!((machine.snapshot(&["home", "project"]), fs::read_dir(&machine.root).unwrap().count()), (before, 3));
}

#[test]
fn no_link_leads_out_of_the_state_folder() {
    let places = [
        "ledger",
        "ledger/ledger.jsonl",
        "ledger/lock",
        "approvals",
        "approvals/lock",
        "sessions",
        "spend",
        "modules",
        "runs",
        "trust",
        "server",
    ];
    for (place, is_absolute) in places.into_iter().flat_map(|place| [(place, true), (place, false)]) {
        let machine = Machine::new();
        machine.write(
            "state/policy.toml",
            "extends = ['balanced']\napprovals.mode = 'queue'\nbudget.session_calls.deny = 9",
        );
        machine.write("home/outside/file", "mine\n");
        let (link, target) = (
            machine.root.join("state").join(place),
            if place.contains('/') { "home/outside/file" } else { "home/outside" },
        );
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        symlink(if is_absolute { machine.path(target) } else { "../".repeat(place.split('/').count()) + target }, link)
            .unwrap();
        let before = machine.snapshot(&["home"]);
        assert_eq!(said(&machine.hook(&machine.payload("git push"))), "deny");
        machine.run(&["token", "list"]);
        machine.run(&["module", "add", &machine.write("m.wasm", crate::modules::denying("No."))]);
        assert_eq!(machine.snapshot(&["home"]), before, "{place}");
    }
}
