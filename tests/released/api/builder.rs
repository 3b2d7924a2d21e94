//! What each choice of a builder does. `folders.rs` has those that depend on the environment.

use callgate::progress::Options;
use callgate::{Builder, Call, Verdict};
use serde_json::json;

use crate::released::{POLICY, shell};
use crate::support::Machine;

#[test]
fn home_holds_the_policy_and_the_state() {
    let machine = Machine::new();
    machine.write("state/policy.toml", POLICY);
    let gate = Builder::default().home(machine.path("state")).user_folder(machine.path("home")).build().unwrap();
    assert_eq!(gate.decide(&shell("ls")).rule, "look");
    assert_eq!(machine.read("state/ledger/ledger.jsonl").lines().count(), 1);
}

#[test]
fn user_folder_is_the_meaning_of_a_tilde() {
    let machine = Machine::new();
    let policy = "default = 'allow'\n[[rule]]\nverdict = 'deny'\nread = '~/diary'";
    let gate = machine.builder().user_folder("/home/ada").policy_text("own", policy).build().unwrap();
    let read = |path: &str| gate.check(&Call::new("Read", json!({"file_path": path})).workspace("/srv/app")).verdict;
    assert_eq!(read("/home/ada/diary"), Verdict::Deny);
    assert_eq!(read("/home/bob/diary"), Verdict::Allow);
}

#[test]
fn chosen_policies_add_up_and_replace_the_users() {
    let machine = Machine::new();
    machine.write("state/policy.toml", "[[rule]]\nverdict = 'deny'\nrun = 'ls'");
    let file = machine.write("chosen.toml", POLICY);
    let text = "[[rule]]\nid = 'acme'\nverdict = 'deny'\nrun = 'acme'";
    let gate = machine.builder().policy(file).policy_text("more", text).build().unwrap();
    assert_eq!(gate.check(&shell("ls")).rule, "look");
    assert_eq!(gate.check(&shell("acme")).rule, "acme");
}

#[test]
fn a_bare_name_is_a_preset() {
    let machine = Machine::new();
    let gate = machine.builder().policy("read-only").build().unwrap();
    assert_eq!(gate.check(&shell("echo x > notes")).verdict, Verdict::Deny);
}

#[test]
fn prices_come_from_the_named_file() {
    let machine = Machine::new();
    let table = json!({"own-model": {"input_cost_per_token": 0, "output_cost_per_token": 0.5}});
    let gate = machine.builder().prices(machine.write("table.json", table.to_string())).build().unwrap();
    let mut options = Options::default();
    options.model = Some("own-model".into());
    let mut reducer = gate.reducer(&options).unwrap();
    reducer.feed(b"{\"type\":\"turn.completed\",\"usage\":{\"output_tokens\":4}}\n").unwrap();
    assert_eq!(reducer.summary().unwrap().usage.cost_usd, Some(2.0));
}
