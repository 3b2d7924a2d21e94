//! What earlier releases stored. Each folder in tests/fixtures must open whole, for ever, and is never edited.

mod second_release;

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::modules::TRIGGER;
use crate::support::{Machine, case_file, reason, said};

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy(&entry.path(), &target);
        } else {
            fs::write(&target, fs::read(entry.path()).unwrap()).unwrap();
            fs::set_permissions(target, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
        }
    }
}

#[test]
fn a_state_folder_of_version_1() {
    let machine = Machine::of_cases();
    copy(&case_file("../fixtures/1"), &machine.root.join("state"));
    assert_eq!(machine.run(&["ledger", "verify", "--json"]).json()["pruned"], 1);
    let kinds: std::collections::BTreeSet<_> =
        machine.ledger(&[]).iter().map(|entry| entry["kind"].to_string()).collect();
    assert_eq!(kinds.len(), 5, "{kinds:?}");
    assert!(machine.run(&["policy", "replay", "--json"]).json()["calls"].as_u64() > Some(1));
    machine.run(&["policy", "test"]).ok();
    assert_eq!(machine.pending().len(), 1);
    assert_eq!(machine.run(&["token", "list", "--json"]).json().as_array().unwrap().len(), 2);
    assert!(machine.run(&["module", "list"]).ok().contains("ed25519:"));

    // The session was pinned to /srv/app, and has a grant and a budget.
    let call = |command: &str| {
        let mut payload = machine.payload(command);
        payload["cwd"] = "/srv/app/src".into();
        machine.hook(&payload)
    };
    assert!(reason(&call(TRIGGER)).contains("[module:guard]"));
    assert_eq!([said(&call("git push")), said(&call("git push"))], ["allow", "deny"]);
    let last = machine.ledger(&[]).pop().unwrap();
    assert_eq!(
        json!([last["call"]["workspace"], last["activity"]["session"]["tokens"]]),
        json!([["/srv/app"], 23_200])
    );
    assert_eq!(machine.run(&["ledger", "verify", "--json"]).json()["ok"], true);

    // The settings of a runner, and the last policy that its server gave.
    fs::rename(machine.path("state/connected.json"), machine.path("state/server.json")).unwrap();
    assert_eq!(machine.decide(&[], &[json!("make")])[0]["rule"], "fleet");
}

/// These are named for the place of a workspace, so the test gives them its own.
#[test]
fn the_records_of_trust_and_of_an_install_of_version_1() {
    let machine = Machine::new();
    let transplant = |folder: &str| {
        let only = |folder: &Path| {
            fs::read_dir(folder)
                .unwrap()
                .map(|entry| entry.unwrap().path())
                .find(|path| path.extension().is_some())
                .unwrap()
        };
        let sample = fs::read_to_string(only(&case_file(&format!("../fixtures/1/{folder}")))).unwrap();
        fs::write(only(&machine.root.join("state").join(folder)), sample.replace("/srv/app", &machine.path("project")))
            .unwrap();
    };
    machine.write("project/.callgate/policy.toml", "");
    machine.run(&["policy", "trust"]).ok();
    machine.write("project/.callgate/policy.toml", "[[rule]]\nverdict = 'allow'\nrun = 'acme'\n");
    transplant("trust");
    machine.expect(&[], &[("allow", "acme")]);

    machine.write("project/.cursor/hooks.json", "{\"version\": 1, \"mine\": true}\n");
    machine.run(&["install", "cursor"]).ok();
    transplant("installs");
    machine.run(&["uninstall", "cursor"]).ok();
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&machine.read("project/.cursor/hooks.json")).unwrap(),
        json!({"version": 1, "mine": true})
    );
}
