//! The caches of compiled code and compiled policies.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use crate::support::Machine;

fn entry(machine: &Machine, start: &str) -> PathBuf {
    let mut entries = fs::read_dir(machine.path("state/cache")).unwrap().map(Result::unwrap);
    entries.find(|entry| entry.file_name().to_str().unwrap().starts_with(start)).unwrap().path()
}

#[test]
fn a_damaged_or_exposed_entry_is_rebuilt() {
    let machine = Machine::new();
    let works = || machine.expect(&["--policy", "balanced"], &[("deny", "git push -f"), ("allow", "ls")]);
    for start in ["engine-", "policy-"] {
        let path = entry(&machine, start);
        let (whole, inode) = (fs::read(&path).unwrap(), fs::metadata(&path).unwrap().ino());
        works();
        assert_eq!(fs::metadata(&path).unwrap().ino(), inode, "a copied entry is used as it is");
        let mut damaged = whole.clone();
        damaged[whole.len() / 2] ^= 1;
        fs::write(&path, damaged).unwrap();
        works();
        assert!(fs::read(&path).unwrap() == whole);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o666)).unwrap();
        works();
        assert_eq!(fs::metadata(&path).unwrap().mode() & 0o777, 0o600);
    }
}

#[test]
fn state_is_owner_only_in_the_users_state_folder() {
    let mut machine = Machine::new();
    machine.env.pop();
    machine.feed(&["hook", "--deadline", "120"], machine.payload("ls").to_string()).ok();
    for name in ["", "cache", "ledger", "sessions"] {
        assert_eq!(
            fs::metadata(machine.path(&format!("home/.local/state/callgate/{name}"))).unwrap().mode() & 0o777,
            0o700
        );
    }
    assert_eq!(fs::read_dir(machine.path("project")).unwrap().count(), 1);
}

#[test]
fn an_edit_to_a_large_policy_applies_at_once() {
    let machine = Machine::new();
    let rules: String = (0..2_000).map(|n| format!("[[rule]]\nverdict = 'allow'\nrun = 'tool{n}'\n")).collect();
    for verdict in ["pass", "deny", "pass"] {
        machine.write("state/policy.toml", format!("default = '{verdict}'\n{rules}"));
        for _ in 0..2 {
            machine.expect(&[], &[(verdict, "other"), ("allow", "tool1999")]);
        }
    }
}

#[test]
fn entries_that_a_wrong_clock_dated_ahead_give_way_to_those_in_use() {
    let machine = Machine::new();
    let ahead = SystemTime::now() + Duration::from_secs(1_000 * 86_400);
    let in_use = entry(&machine, "policy-");
    for number in 0..70 {
        let path = machine.write(&format!("state/cache/policy-{number}"), "");
        fs::File::open(path).unwrap().set_modified(ahead).unwrap();
    }
    machine.expect(&["--policy", "read-only"], &[("allow", "ls")]);
    let stale = (0..70).filter(|number| fs::exists(machine.path(&format!("state/cache/policy-{number}"))).unwrap());
    assert!(in_use.exists() && stale.count() < 64);
}
