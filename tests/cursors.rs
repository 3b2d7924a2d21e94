//! Reading the ledger forwards from a cursor.

use std::fs;
use std::io::{BufRead, BufReader};
use std::thread;

use crate::server::Serving;
use crate::support::{Machine, eventually, json_lines};

const WRITERS: u64 = 4;
const CALLS: u64 = 40;

fn numbers(listing: &str) -> Vec<u64> {
    json_lines(listing).iter().map(|entry| entry["seq"].as_u64().unwrap()).collect()
}

/// Each entry has a file to itself.
fn with_entries(count: usize) -> Machine {
    let mut machine = Machine::new();
    machine.env.push(("CALLGATE_LEDGER_BYTES", "1".into()));
    for _ in 0..count {
        machine.hook(&machine.payload("ls"));
    }
    machine
}

fn remove_entry(machine: &Machine, seq: u64) {
    fs::remove_file(machine.path(&format!("state/ledger/ledger-{seq:012}.jsonl"))).unwrap();
}

fn write_calls(machine: &Machine) {
    for _ in 0..CALLS {
        assert_eq!(machine.feed(&["hook", "--deadline", "120"], machine.payload("ls").to_string()).err, "");
    }
}

#[test]
fn busy_writers_and_files_that_roll_over_leave_no_gap_and_no_repeat() {
    let mut machine = with_entries(1);
    machine.env.push(("CALLGATE_LEDGER_BYTES", "2500".into()));
    let all: Vec<u64> = (1..=1 + WRITERS * CALLS).collect();
    let follow = || Serving(machine.start(&["ledger", "show", "--json", "--follow", "--after", "0"], ""));
    let mut followers = vec![follow()];
    let mut polled = Vec::new();
    thread::scope(|scope| {
        for _ in 0..WRITERS {
            scope.spawn(|| write_calls(&machine));
        }
        eventually(|| {
            let cursor = polled.last().unwrap_or(&0).to_string();
            polled.extend(numbers(&machine.run(&["ledger", "show", "--json", "--after", &cursor]).ok()));
            if followers.len() < 4 {
                followers.push(follow());
            }
            (polled.len() >= all.len()).then_some(())
        });
    });
    assert_eq!(polled, all);
    assert!(fs::read_dir(machine.path("state/ledger")).unwrap().count() > 20);
    for follower in &mut followers {
        let lines = BufReader::new(follower.0.stdout.take().unwrap()).lines().take(all.len());
        assert_eq!(numbers(&lines.map(Result::unwrap).collect::<Vec<_>>().join("\n")), all);
    }
}

#[test]
fn entries_that_are_gone_after_a_cursor_are_reported() {
    let machine = with_entries(7);
    for seq in [1, 2, 3, 5] {
        remove_entry(&machine, seq);
    }
    for (flags, listed, notes) in [
        ("--after 1", &[4, 6, 7][..], &["entries 2 to 3 ", "entries 5 to 5 "][..]),
        ("--after 1 -n 9", &[4, 6, 7], &["entries 2 to 3 ", "entries 5 to 5 "]),
        ("--after 3 --verdict deny", &[], &["entries 5 to 5 "]),
        ("--after 4 -n 9", &[6, 7], &["entries 5 to 5 "]),
        ("--after 8", &[], &["ends at entry 7, before 8"]),
        ("--after 1 -n 2", &[6, 7], &[]),
        ("--after 5", &[6, 7], &[]),
        ("--after 7", &[], &[]),
        ("--after 0", &[4, 6, 7], &[]),
    ] {
        let ran = machine.run(&["ledger", "show", "--json"].into_iter().chain(flags.split(' ')).collect::<Vec<_>>());
        assert_eq!(numbers(&ran.out), listed, "{flags}");
        assert_eq!((ran.code, ran.err.lines().count()), (i32::from(!notes.is_empty()), notes.len()), "{flags}");
        assert!(notes.iter().all(|note| ran.err.contains(note)), "{flags}: {ran:?}");
    }
}

#[test]
fn a_follower_reports_what_was_pruned_before_it_looked() {
    let machine = with_entries(1);
    let mut follower = Serving(machine.start(&["ledger", "show", "--json", "--follow"], ""));
    let mut lines = BufReader::new(follower.0.stdout.take().unwrap()).lines();
    assert_eq!(numbers(&lines.next().unwrap().unwrap()), [1]);

    // The ledger grows elsewhere, so that the follower cannot look in between.
    let elsewhere = with_entries(0);
    elsewhere.write("state/ledger/ledger.jsonl", machine.read("state/ledger/ledger.jsonl"));
    for _ in 0..3 {
        elsewhere.hook(&elsewhere.payload("ls"));
    }
    fs::rename(elsewhere.path("state/ledger/ledger.jsonl"), machine.path("state/ledger/ledger.jsonl")).unwrap();
    assert_eq!(numbers(&lines.next().unwrap().unwrap()), [4]);
    let note = BufReader::new(follower.0.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(note.contains("entries 2 to 3 "), "{note}");
}
