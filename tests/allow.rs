//! `callgate allow`: what it allows, and what it refuses.

use std::fs;
use std::os::unix::process::CommandExt;

use serde_json::json;

use crate::support::{Machine, Ran, eventually, said};

pub(crate) const POLICY: &str = "state/policy.toml";
const PROJECT: &str = "project/.callgate/policy.toml";
const ASK: &str = "[[rule]]\nid = 'careful'\nverdict = 'ask'\nrun = 'shopctl'\n";

impl Machine {
    fn has(&self, name: &str) -> bool {
        self.root.join(name).exists()
    }

    fn use_tool(&self, tool: &str, args: serde_json::Value) -> serde_json::Value {
        let mut payload = self.payload("");
        payload["tool_name"] = tool.into();
        payload["tool_input"] = args;
        self.hook(&payload)
    }
}

#[test]
fn a_command_is_allowed_once_and_the_preset_stays() {
    let machine = Machine::new();
    let command = "git push origin feat && python x.py > ~/out.txt";
    let shown = machine.run(&["allow", command, "--dry-run"]).ok();
    assert!(shown.contains("+[[override.push.except]]") && shown.contains("Nothing was written"), "{shown}");
    assert!(!machine.has(POLICY));

    let result = machine.run(&["allow", command, "--json"]).json();
    assert_eq!(json!([result["changed"], result["file"]]), json!([true, machine.path(POLICY)]));
    assert!(shown.starts_with(result["diff"].as_str().unwrap()));
    machine.expect(
        &[],
        &[
            ("allow", command),
            ("allow", "cat README.md"),
            ("ask", "git push origin main"),
            ("deny", "git push origin feat -f"),
            ("not-allow", "python -c 'print(1)'"),
            ("ask", "echo > ~/other.txt"),
            ("deny", "cat .env"),
        ],
    );
    assert!(machine.run(&["policy", "test"]).ok().contains("0 failed, 0 warnings"));

    let text = machine.read(POLICY);
    assert!(machine.run(&["allow", command]).ok().starts_with("Already allowed"));
    assert_eq!(machine.read(POLICY), text);
    assert_eq!(machine.ledger(&[]).len(), 0);
}

#[test]
fn a_command_starts_where_it_is_told_to_and_links_are_followed() {
    let machine = Machine::new();
    let place = ["--workspace", "/work/shop", "--cwd", "/work/shop/api"];
    machine.run(&[&["allow", "./up && rm -r old"], &place[..]].concat()).ok();
    machine.expect(&place, &[("allow", "./up && rm -r old"), ("not-allow", "../up"), ("not-allow", "rm -r ../old")]);

    std::os::unix::fs::symlink(machine.root.join("home"), machine.root.join("project/link")).unwrap();
    machine.run(&["allow", "touch link/a"]).ok();
    machine.expect(&[], &[("allow", "touch link/a"), ("ask", "touch link/b")]);
}

#[test]
fn a_new_file_changes_nothing_else() {
    let mut machine = Machine::new();
    machine.write(POLICY, "# Only my own rules.\n");
    machine.run(&["allow", "shopctl up"]).ok();
    machine.expect(&[], &[("allow", "shopctl up"), ("ask", "ls")]);

    fs::remove_file(machine.root.join(POLICY)).unwrap();
    machine.run(&["policy", "init", "--preset", "read-only"]).ok();
    machine.run(&["allow", "shopctl up"]).fails_with("Use --project");
    fs::remove_file(machine.root.join(PROJECT)).unwrap();

    let admin = machine.write("admin.toml", "[[rule]]\nverdict = 'deny'\nrun = 'halt'\n");
    machine.env.push(("CALLGATE_ADMIN_POLICY", admin.into()));
    machine.run(&["allow", "shopctl up"]).ok();
    machine.expect(&[], &[("allow", "shopctl up"), ("ask", "ls")]);
}

#[test]
fn the_last_call_that_prompted_is_allowed() {
    let machine = Machine::new();
    machine.hook(&machine.payload("ls"));
    machine.run(&["allow", "--last"]).fails_with("no call has prompted");

    for command in ["git push origin old", "git push origin feat", "ls", "cat .env"] {
        machine.hook(&machine.payload(command));
    }
    machine.use_tool("Oddity", json!({}));
    machine.run(&["allow", "--last", "--workspace", "/work/other"]).fails_with("no call has prompted");
    assert!(machine.run(&["allow", "--last"]).ok().ends_with("Now allowed: Bash git push origin feat\n"));
    machine.expect(&[], &[("allow", "git push origin feat"), ("ask", "git push origin old")]);

    for (tool, args) in [
        ("Bash", json!({"command": "shopctl up"})),
        ("Write", json!({"file_path": machine.path("home/notes.txt"), "content": "a"})),
        ("WebFetch", json!({"url": "https://a.example/docs"})),
        ("mcp__hub__list", json!({"page": 1})),
    ] {
        assert_ne!(said(&machine.use_tool(tool, args.clone())), "allow");
        machine.run(&["allow", "--last"]).ok();
        assert_eq!(said(&machine.use_tool(tool, args)), "allow", "{tool}");
    }
}

#[test]
fn the_last_call_is_refused_where_a_part_of_it_was_not_recorded() {
    let machine = Machine::new();
    machine.hook(&machine.payload("shopctl login --password=hunter2hunter2"));
    machine.run(&["allow", "--last"]).fails_with("which the ledger has masked");
    machine.hook(&machine.payload("python3 - <<EOF\nprint(1)\nEOF"));
    machine.run(&["allow", "--last"]).fails_with("only a digest");
    assert!(!machine.has(POLICY));
}

#[test]
fn a_call_that_is_still_held_is_the_last() {
    let machine = Machine::new();
    machine.write(POLICY, "extends = 'balanced'\napprovals.mode = 'wait'\n");
    machine.hook(&machine.payload("shopctl up"));
    let hook = machine.start(&["hook"], machine.payload("git push origin feat").to_string());
    eventually(|| machine.pending().pop());
    machine.run(&["allow", "--last"]).ok();
    machine.answer(&["approve"]);
    Ran::of(hook).ok();
    machine.expect(&[], &[("allow", "git push origin feat"), ("pass", "shopctl up")]);
}

#[test]
fn what_is_not_the_users_to_lift_is_refused() {
    let mut machine = Machine::new();
    let admin = machine.write("admin.toml", "[[rule]]\nid = 'ops'\nverdict = 'ask'\nrun = 'opsctl'\n");
    machine.env.push(("CALLGATE_ADMIN_POLICY", admin.into()));
    let own =
        "extends = 'balanced'\nbudget.session_calls.ask = 1\n[[rule]]\nid = 'never'\nverdict = 'deny'\nrun = 'halt'\n";
    machine.write(POLICY, own);
    machine.write(PROJECT, ASK);
    for (command, cause) in [
        ("opsctl up", "the admin's rule `ops`"),
        ("echo > .callgate/policy.toml", "the guard's rule `gate-files`"),
        ("shopctl up", "the untrusted project's rule `careful`"),
        ("$PROGRAM up", "cannot read"),
        ("git push origin feat && halt", "rule `never`"),
        ("git push -f", "`[override.git-force-push]`"),
        (" ", "the command is empty"),
    ] {
        machine.run(&["allow", command]).fails_with(cause);
    }
    machine.hook(&machine.payload("ls"));
    machine.hook(&machine.payload("ls"));
    machine.run(&["allow", "--last"]).fails_with("no rule lifts a budget");
    machine.run(&["allow", "ls", "--policy", "balanced"]).fails_with("must name one file");
    assert_eq!(machine.read(POLICY), own);
}

/// An exception affects only its own layer, and an untrusted project is one.
#[test]
fn an_untrusted_project_that_extends_a_preset_asks_again_until_it_is_trusted() {
    let machine = Machine::new();
    let command = "git push origin feat";
    machine.run(&["allow", command]).ok();
    machine.write(PROJECT, "extends = ['balanced']\n");
    machine.expect(&[], &[("ask", command)]);
    machine.run(&["allow", command]).fails_with("callgate policy trust");
    machine.run(&["policy", "trust"]).ok();
    machine.expect(&[], &[("allow", command), ("ask", "git push origin main")]);
}

#[test]
fn a_projects_policy_stays_trusted_only_if_it_was() {
    let machine = Machine::new();
    machine.run(&["allow", "--project", "git push origin feat"]).ok();
    machine.run(&["allow", "--project", "shopctl up"]).ok();
    machine.expect(&[], &[("allow", "git push origin feat"), ("allow", "shopctl up"), ("deny", "cat .env")]);
    machine.expect(&["--workspace", "/work/other"], &[("ask", "git push origin feat")]);
    assert!(!machine.has(POLICY));

    machine.append(PROJECT, "\n[[rule]]\nverdict = 'allow'\nrun = 'planted'\n");
    let text = machine.read(PROJECT);
    machine.run(&["allow", "--project", "shopctl down"]).fails_with("is not trusted");
    assert_eq!(machine.read(PROJECT), text);
    machine.expect(&[], &[("pass", "planted")]);
}

#[test]
fn an_exception_goes_only_into_the_file_that_was_chosen() {
    let machine = Machine::new();
    machine.write(POLICY, "default = 'pass'\n[[rule]]\nverdict = 'ask'\nrun = 'opsctl'\n");
    machine.write(PROJECT, format!("extends = 'balanced'\n{ASK}"));
    machine.run(&["policy", "trust"]).ok();
    machine.run(&["allow", "shopctl up"]).fails_with("Use --project");
    machine.run(&["allow", "git push origin feat"]).fails_with("would fail outside this project");
    machine.run(&["allow", "--project", "opsctl up"]).fails_with("Leave out --project");
    machine.run(&["allow", "--project", "shopctl up"]).ok();
    machine.expect(&[], &[("allow", "shopctl up"), ("ask", "shopctl down")]);

    let named = machine.write("named.toml", ASK);
    machine.run(&["allow", "shopctl down", "--policy", &named]).ok();
    machine.expect(&["--policy", &named], &[("allow", "shopctl down"), ("ask", "shopctl up")]);
}

#[test]
fn an_agent_cannot_edit_its_policy() {
    let machine = Machine::new();
    machine.expect(
        &["--policy", "unattended"],
        &[
            ("deny", "callgate allow 'git push'"),
            ("deny", "callgate allow --last"),
            ("deny", "callgate --json allow --dry-run 'git push'"),
            ("deny", "env X=1 ~/.cargo/bin/callgate allow --project ls"),
            ("deny", "/tmp/callgate2 allow ls"),
            ("deny", "callgate policy suggest --apply"),
            ("deny", "callgate policy suggest --times 1 --apply"),
            ("not-allow", "callgate policy suggest $MORE"),
            ("allow", "callgate policy suggest --times 2 --json"),
        ],
    );
    for words in [&["allow", "shopctl up"][..], &["policy", "suggest", "--apply"]] {
        let mut command = machine.command(words);
        command.arg0("/tmp/other");
        Ran::of(command.spawn().unwrap()).fails_with("only a program that is named callgate");
    }
}

#[test]
fn an_agents_text_stays_text() {
    let machine = Machine::new();
    let command = "shopctl say '\u{1b}[2J\u{202e}*\"\n[[rule]]\nverdict=\"allow\"\nrun=\"*\"'";
    machine.hook(&machine.payload(command));
    let shown = machine.run(&["allow", "--last"]).ok();
    assert!(!(shown + &machine.read(POLICY)).contains(['\u{1b}', '\u{202e}']));
    machine.expect(&[], &[("allow", command), ("pass", "shopctl say x"), ("pass", "opsctl")]);
}

#[test]
fn what_is_proposed_can_be_applied() {
    let machine = Machine::new();
    let base = format!("extends = 'balanced'\napprovals.mode = 'queue'\n{ASK}");
    machine.write(POLICY, &base);
    for command in ["shopctl orders list", "git push origin"] {
        machine.hook(&machine.payload(command));
        machine.answer(&["approve"]);
    }
    let apply = ["policy", "suggest", "--times", "1", "--apply"];
    machine.run(&["policy", "suggest", "--project"]).fails_with("go with --apply");
    assert!(machine.run(&[&apply[..], &["--dry-run"]].concat()).ok().contains("+run = \"git push origin\""));
    assert_eq!(machine.read(POLICY), base);
    machine.run(&apply).ok();
    machine.expect(
        &[],
        &[("allow", "shopctl orders list"), ("allow", "git push origin"), ("ask", "shopctl up"), ("ask", "git push")],
    );
    assert_eq!(machine.run(&apply).ok(), "There is no rule to add.\n");
}

#[test]
fn a_push_that_names_no_branch_is_allowed_for_that_branch_alone() {
    let machine = Machine::new();
    machine.write("project/.git/HEAD", "ref: refs/heads/feat/cart\n");
    machine.run(&["allow", "git push"]).ok();
    assert_eq!(said(&machine.hook(&machine.payload("git push"))), "allow");
    machine.write("project/.git/HEAD", "ref: refs/heads/main\n");
    assert_eq!(said(&machine.hook(&machine.payload("git push"))), "ask");
}
