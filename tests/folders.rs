//! Which folders a builder's choices move.

use std::process::Command;

use callgate::{Call, Gate, Verdict};

use crate::support::Machine;

const DENIES: &str = "default = 'allow'\n[[rule]]\nid = 'notes'\nverdict = 'deny'\nread = '~/notes.txt'";

/// The variables that choose folders belong to a process, so this test starts itself again with its own.
#[test]
fn user_folder_stands_in_for_home_and_tilde_moves_nothing() {
    let Ok(root) = std::env::var("FOLDERS_UNDER") else {
        let machine = Machine::new();
        machine.write("home/.config/callgate/policy.toml", DENIES);
        machine.write("other/.config/callgate/policy.toml", DENIES.replace("'notes'", "'others'"));
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.args(["--exact", "folders::user_folder_stands_in_for_home_and_tilde_moves_nothing"]);
        let ran =
            again.env_clear().env("HOME", machine.path("home")).env("FOLDERS_UNDER", &machine.root).output().unwrap();
        assert!(ran.status.success(), "{ran:?}");
        for (folder, rule) in [("home", "notes"), ("other", "others")] {
            let ledger = machine.read(&format!("{folder}/.local/state/callgate/ledger/ledger.jsonl"));
            assert!(ledger.lines().count() == 1 && ledger.contains(&format!("\"rule\":\"{rule}\"")), "{ledger}");
        }
        return;
    };
    let other = format!("{root}/other");
    let call = Call::shell(&format!("cat {other}/notes.txt")).workspace("/srv/app");
    assert_eq!(Gate::builder().build().unwrap().check(&call).verdict, Verdict::Allow);
    assert_eq!(Gate::builder().user_folder(&other).build().unwrap().decide(&call).rule, "others");
    assert_eq!(Gate::builder().tilde(&other).build().unwrap().decide(&call).rule, "notes");
    assert!(Gate::builder().tilde("other").build().unwrap_err().to_string().contains("absolute"));
}
