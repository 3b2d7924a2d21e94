//! Bad files and locks in `spend/`.

use std::fs;

use serde_json::{Value, json};

use super::{Damage, call, findings, hold, with_policy};
use crate::support::{Machine, reason, said, said_by_model};

/// The first file of the day.
fn day_file(machine: &Machine) -> String {
    let names = fs::read_dir(machine.path("state/spend")).unwrap().map(|entry| entry.unwrap().file_name());
    let days = names.map(|name| name.into_string().unwrap()).filter(|name| name.starts_with("day-"));
    format!("spend/{}", days.min_by_key(String::len).unwrap())
}

/// Makes a call in a session that has spent USD 1.50 more, and gives its verdict, and the day's cost and earlier calls.
fn spend(machine: &Machine, session: &str) -> Value {
    let name = format!("{session}.jsonl");
    let so_far = fs::read_to_string(machine.path(&name)).unwrap_or_default();
    let request = said_by_model(&format!("{session}{}", so_far.len()), "claude-sonnet-4-5", 100_000, &json!([]));
    let mut payload = machine.payload("ls");
    payload["session_id"] = session.into();
    payload["transcript_path"] = machine.write(&name, so_far + &request).into();
    let reply = machine.feed(&["hook", "--deadline", "25"], payload.to_string()).json();
    let day = &machine.ledger(&["-n", "1"])[0]["activity"]["day"];
    json!([said(&reply), day["usd"], day["calls"]])
}

fn with_two_calls() -> Machine {
    let machine = with_policy("budget.day_usd.deny = 7");
    spend(&machine, "a");
    assert_eq!(spend(&machine, "b"), json!(["allow", 3.0, 1]));
    machine
}

#[test]
fn a_stuck_lock_on_the_day_stops_no_call_and_loses_no_count() {
    let machine = with_two_calls();
    let day = day_file(&machine);
    let held = hold(machine.path(&format!("state/{day}")));
    assert_eq!(spend(&machine, "a"), json!(["allow", 4.5, 2]));
    assert_eq!(spend(&machine, "c"), json!(["allow", 6.0, 3]));
    assert_eq!(findings(&machine), [format!("problem {day}")]);
    drop(held);
    assert_eq!(spend(&machine, "b"), json!(["deny", 7.5, 4]));
}

#[test]
fn a_damaged_day_is_counted_again_from_its_sessions() {
    for damage in [Damage::Garbage, Damage::Emptied, Damage::LaterVersion, Damage::Folder, Damage::Pipe] {
        let machine = with_two_calls();
        let day = day_file(&machine);
        damage.apply(&machine.path(&format!("state/{day}")));
        let calls = ["a", "c", "b"].map(|session| spend(&machine, session));
        assert_eq!(json!(calls), json!([["allow", 4.5, 2], ["allow", 6.0, 3], ["deny", 7.5, 4]]), "{damage:?}");
        let expected = if matches!(damage, Damage::Emptied) { vec![] } else { vec![format!("note {day}")] };
        assert_eq!(findings(&machine), expected);
    }
}

#[test]
fn a_stuck_or_damaged_account_stops_its_own_session() {
    let machine = with_policy("budget.session_calls.deny = 2");
    let [stuck, damaged, saved] = ["a", "b", "c"].map(|session| {
        call(&machine, session, "ls");
        format!("spend/{}.jsonl", &callgate_core::text::sha256(session)[..32])
    });
    let _held = hold(machine.path(&format!("state/{stuck}")));
    Damage::Garbage.apply(&machine.path(&format!("state/{damaged}")));
    assert!(reason(&call(&machine, "b", "ls")).contains("Remove it to count afresh"));

    let saved = format!("state/{saved}");
    machine.write(&saved, format!("\u{feff}\r\n{}", machine.read(&saved).replace('\n', "\r\n")));
    assert_eq!([said(&call(&machine, "c", "ls")), said(&call(&machine, "c", "ls"))], ["allow", "deny"]);

    let mut expected = [stuck, damaged].map(|file| format!("problem {file}"));
    expected.sort();
    assert_eq!(findings(&machine), expected);
}
