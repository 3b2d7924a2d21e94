//! The checks that need the host. libFuzzer calls them, and so does a quick seeded test.

mod component;
mod edits;
mod modules;
mod stores;

use std::cell::RefCell;
use std::fs;
use std::path::Path;

pub use callgate_agents::fuzzing::{answers, payload as payloads, settings};
use callgate_core::entry::{Event, Other};
use callgate_core::ledger::Ledger;
use callgate_core::{Places, State, past};
pub use callgate_mcp::fuzzing::framing;
use guest_fuzz::{POLICY, PRESET, call_of, fold, machine, nowhere, options, source};
use serde_json::json;
use tempfile::TempDir;

use crate::component::Component;
pub use crate::edits::edits;
pub use crate::modules::modules;
pub use crate::stores::stores;

thread_local! {
    static FOLDER: TempDir = TempDir::new().unwrap();
    static COMPONENT: RefCell<Component> = Component::new(&state(), json!(source(PRESET, None)), json!(machine())).into();
}

fn state() -> State {
    FOLDER.with(|folder| State::new(Places::with(Some(folder.path().into()), Some("/home/dev".into()))))
}

fn in_new_folder(check: impl FnOnce(&Path)) {
    let folder = TempDir::new().unwrap();
    check(&folder.path().canonicalize().unwrap());
}

pub fn git(bytes: &[u8]) {
    in_new_folder(|folder| callgate_core::fuzzing::git(folder, bytes));
}

pub fn database(bytes: &[u8]) {
    in_new_folder(|folder| callgate_core::fuzzing::database(folder, bytes));
}

#[cfg(target_os = "linux")]
pub fn supervisor(bytes: &[u8]) {
    in_new_folder(|folder| callgate_confine::fuzz_supervisor(folder, bytes));
}

/// The component and the native build give the same answers, and the component meets no limit of its sandbox.
pub fn agreement(bytes: &[u8]) {
    COMPONENT.with_borrow_mut(|component| {
        if bytes.starts_with(b"{\"") {
            return assert_eq!(component.fold(bytes, json!(options(false))), json!(fold(bytes, options(false))));
        }
        let call = call_of(&String::from_utf8_lossy(bytes));
        let native = POLICY.with(|policy| {
            json!([policy.decide(&call, &nowhere), policy.actions(&call, &nowhere), callgate_engine::redact(&call)])
        });
        assert_eq!(component.judge(json!(call)), native);
    });
}

/// Whatever a ledger holds, a new entry can be read back, and does not break a sound chain.
pub fn ledger(bytes: &[u8]) {
    let folder = FOLDER.with(|folder| folder.path().join("ledger"));
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("ledger.jsonl"), bytes).unwrap();
    let ledger = Ledger::new(&state());
    let before = ledger.verify().unwrap();
    past::each_recorded(&ledger, None, |_| Ok(())).unwrap();
    if ledger.append(&Event::Other(Other { kind: "probe".into(), ..Other::default() })).is_ok() {
        let after = ledger.verify().unwrap();
        assert!(!before.ok || after.ok && after.entries == before.entries + 1, "the append broke the chain");
        let last = ledger.entries_after(0, usize::MAX).unwrap().pop();
        assert!(last.is_some_and(|entry| entry.event.kind() == "probe"));
    }
}

#[test]
fn the_checks_hold_for_seeds_and_their_mutations() {
    for (name, check) in [
        ("agreement", agreement as fn(&[u8])),
        ("payloads", payloads),
        ("ledger", ledger),
        ("framing", framing),
        ("modules", modules),
        ("settings", settings),
        ("answers", answers),
        ("database", database),
        ("edits", edits),
        ("git", git),
        ("stores", stores),
        #[cfg(target_os = "linux")]
        ("supervisor", supervisor),
    ] {
        guest_fuzz::seeds::replay(name, check, 500);
    }
}
