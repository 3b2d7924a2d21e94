//! The checks that need the host. libFuzzer calls them, and so does a quick seeded test.

use std::cell::RefCell;

use callgate::Gate;
use callgate::fuzzing::Component;
pub use callgate::fuzzing::{framing, payload as payloads, settings};
use guest_fuzz::{POLICY, PRESET, call_of, fold, machine, nowhere, options, source};
use serde_json::json;
use tempfile::TempDir;

thread_local! {
    static FOLDER: TempDir = TempDir::new().unwrap();
    static COMPONENT: RefCell<Component> = FOLDER.with(|folder| {
        let gate = Gate::builder().home(folder.path()).user_folder("/home/dev").build().unwrap();
        Component::new(&gate, json!(source(PRESET, None)), json!(machine())).into()
    });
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

pub fn ledger(bytes: &[u8]) {
    FOLDER.with(|folder| callgate::fuzzing::ledger(folder.path(), bytes));
}

#[test]
fn the_checks_hold_for_seeds_and_their_mutations() {
    for (name, check) in [
        ("agreement", agreement as fn(&[u8])),
        ("payloads", payloads),
        ("ledger", ledger),
        ("framing", framing),
        ("settings", settings),
    ] {
        guest_fuzz::seeds::replay(name, check, 500);
    }
}
