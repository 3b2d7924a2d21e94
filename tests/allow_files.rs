//! `callgate allow` keeps the file that it edits as its owner wrote it.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::allow::POLICY;
use crate::support::{Machine, Ran};

const COMMAND: &str = "git push origin feat && shopctl up";

/// Ways to write an ask about `shopctl`, and an override. Each comment is `# ` and one letter.
const LAYOUTS: &[&str] = &[
    "# a\n[[rule]] # b\nverdict = 'ask'\nrun = 'shopctl' # c\n\n# d\n[[rule]]\nverdict = 'deny'\nrun = 'halt'\n# e",
    "[[rule]]\nverdict = 'ask'\n# a\nexcept.run = 'shopctl list' # b\nrun = 'shopctl'\n[override.push]\n# c\nexcept.run = 'git push x' # d\n",
    "[[rule]]\nverdict = 'ask'\nrun = 'shopctl'\n# a\n[rule.except] # b\nrun = 'shopctl list'\n[override.push.except] # c\nrun = 'git push x'\n",
    "[[rule]]\nverdict = 'ask'\nrun = 'shopctl'\n[[rule.except]] # a\nrun = 'shopctl list'\n[[rule]]\nverdict = 'deny'\nrun = 'halt'\n[[override.push.except]]\nrun = 'git push x'\n",
    "[[rule]]\nverdict = 'ask'\nrun = 'shopctl'\nexcept = { run = 'shopctl list' } # a\n[override.push]\nexcept = [\n  # b\n  { run = 'git push x' } # c\n]\n",
    "rule = [\n  { verdict = 'deny', run = 'halt' }, # a\n  { verdict = 'ask', run = 'shopctl', except.run = 'shopctl list' }, # b\n]\noverride = { secrets = { observe = false } } # c\n",
    "rule = [{ id = 'a', verdict = 'deny', run = 'halt' }, { id = 'b', verdict = 'ask', run = 'shopctl' }]\noverride.push.except.run = 'git push x' # a\n",
    "rule = { verdict = 'ask', run = 'shopctl' } # a\noverride.push.verdict = 'ask'\n",
    "# a\n[rule] # b\nverdict = 'ask'\nrun = 'shopctl'\n",
];

#[test]
fn every_layout_keeps_its_comments_and_its_other_rules() {
    let machine = Machine::new();
    for layout in LAYOUTS {
        machine.write(POLICY, format!("extends = 'balanced'\n{layout}"));
        let others = ["shopctl list", "shopctl down", "git push x", "git push y", "halt"].map(Into::into);
        let verdicts = || machine.decide(&[], &others).iter().map(|found| found["verdict"].clone()).collect::<Vec<_>>();
        let before = verdicts();
        let ran = machine.run(&["allow", COMMAND]);
        assert_eq!(ran.code, 0, "{layout}\n{ran:?}");
        let text = machine.read(POLICY);
        for comment in ["# a", "# b", "# c", "# d", "# e"] {
            assert_eq!(text.matches(comment).count(), layout.matches(comment).count(), "{text}");
        }
        machine.expect(&[], &[("allow", COMMAND)]);
        assert_eq!(verdicts(), before, "{text}");
    }
}

#[test]
fn new_rules_follow_all_that_was_there() {
    let machine = Machine::new();
    machine.run(&["policy", "init", "--user"]).ok();
    let before = machine.read(POLICY);
    machine.run(&["allow", COMMAND]).ok();
    assert!(machine.read(POLICY).starts_with(&before));
}

#[test]
fn the_byte_order_mark_line_ends_mode_and_link_stay() {
    let machine = Machine::new();
    let start = "\u{feff}extends = 'balanced'\r\n# mixed\n[[rule]]\r\nverdict = 'ask'\r\nrun = 'shopctl'\r\n";
    let real = machine.write("home/dotfiles/callgate.toml", start);
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    symlink(&real, machine.root.join(POLICY)).unwrap();
    machine.run(&["allow", COMMAND]).ok();
    let text = machine.read(POLICY);
    let added = text.strip_prefix(start).unwrap();
    assert!(
        added.starts_with("except = [{ run = \"shopctl up\"") && !added.replace("\r\n", "").contains('\n'),
        "{text}"
    );
    assert!(machine.root.join(POLICY).is_symlink());
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(fs::read_dir(machine.root.join("home/dotfiles")).unwrap().count(), 1);

    fs::set_permissions(&real, Permissions::from_mode(0o444)).unwrap();
    machine.run(&["allow", "shopctl down"]).fails_with("read-only");
}

#[test]
fn a_file_with_a_fault_is_left_alone() {
    let machine = Machine::new();
    machine.write(POLICY, "extends = 'balanced'\ndefualt = 'ask'\n");
    machine.run(&["allow", COMMAND]).fails_with("policy.toml:2: unknown key");
    assert_eq!(machine.read(POLICY), "extends = 'balanced'\ndefualt = 'ask'\n");
}

#[test]
fn edits_at_the_same_time_are_all_kept() {
    let machine = Machine::new();
    let commands: Vec<String> = (0..6).map(|number| format!("git push origin topic-{number}")).collect();
    let children: Vec<_> = commands.iter().map(|command| machine.start(&["allow", command], "")).collect();
    for child in children {
        Ran::of(child).ok();
    }
    machine.expect(&[], &commands.iter().map(|command| ("allow", command.as_str())).collect::<Vec<_>>());
}
