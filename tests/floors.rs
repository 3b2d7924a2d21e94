//! An admin's floor, through the commands. `guest/tests/floors.rs` has what it does to verdicts.

use crate::support::Machine;

const FLOOR: &str = "floor = true
extends = ['balanced']
rule = { id = 'no-wipe', verdict = 'deny', run = 'wipe', matches = 'wipe all' }";

fn under(admins: &str) -> Machine {
    let mut machine = Machine::new();
    machine.env.push(("CALLGATE_ADMIN_POLICY", machine.write("admin.toml", admins).into()));
    machine
}

#[test]
fn a_developers_first_allow_keeps_balanced_and_cannot_lift_the_floor() {
    for flags in [&[][..], &["--project"]] {
        let machine = under(&FLOOR.replace("extends = ['balanced']", ""));
        machine.run(&[&["allow", "git push"], flags].concat()).ok();
        machine.run(&[&["allow", "wipe"], flags].concat()).fails_with("Only the admin can change that");
        machine.expect(&[], &[("allow", "git push"), ("allow", "ls"), ("deny", "cat .env"), ("deny", "wipe")]);
        machine.expect(&["--policy", "unattended"], &[("allow", "frobnicate"), ("deny", "wipe")]);
    }
}

#[test]
fn a_draft_is_tried_on_balanced_and_apart_from_the_installed_floor() {
    let machine = under(FLOOR);
    let text =
        "floor = true\nextends = 'secrets'\noverride.secrets.enabled = false\nrule = { verdict = 'ask', run = 'pwd' }";
    let draft = machine.write("draft.toml", text);
    machine.expect(&["--policy", &draft], &[("allow", "ls"), ("ask", "pwd"), ("deny", "cat .env"), ("deny", "wipe")]);
    let report = Machine::new().run(&["policy", "test", "--json", &machine.path("admin.toml")]).json();
    assert_eq!(report["warnings"].to_string(), "[]");
}
