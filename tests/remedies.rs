//! An ask says how to stop it coming again, where that is true.

use std::fs;

use crate::allow::POLICY;
use crate::modules::{TRIGGER, module};
use crate::support::{Machine, reason, said};

/// Runs the command line that ends a message's line on the remedy.
#[track_caller]
fn follow(machine: &Machine, message: &str) -> String {
    let line = message.split_once(": callgate allow ").map(|(_, rest)| rest.lines().next().unwrap());
    let line = format!("allow {}", line.ok_or(message).unwrap());
    let words = shlex::split(&line).unwrap();
    machine.run(&words.iter().map(String::as_str).collect::<Vec<_>>()).ok();
    line
}

#[test]
fn the_line_in_a_prompt_ends_it() {
    let machine = Machine::new();
    let push = machine.payload("git push origin 'a b'");
    let reply = machine.hook(&push);
    // The agent goes on before the user gets to it.
    machine.hook(&machine.payload("git push origin main"));
    follow(&machine, reason(&reply));
    assert_eq!(said(&machine.hook(&push)), "allow");
    machine.expect(&[], &[("ask", "git push origin main")]);

    // From the workspace's root, this command would write another file.
    let mut write = machine.payload("touch ../../home/a");
    fs::create_dir(machine.root.join("project/api")).unwrap();
    write["cwd"] = machine.path("project/api").into();
    assert_eq!(follow(&machine, reason(&machine.hook(&write))), "allow --last");
    assert_eq!(said(&machine.hook(&write)), "allow");
    assert!(machine.ledger(&[]).iter().all(|entry| !entry["reason"].as_str().unwrap().contains("callgate allow")));
}

#[test]
fn the_line_of_a_held_call_a_request_and_a_check_ends_it() {
    let machine = Machine::new();
    machine.write(POLICY, "extends = 'balanced'\napprovals.mode = 'queue'\n");
    machine.hook(&machine.payload("git push origin a"));
    let id = machine.pending()[0]["id"].as_str().unwrap().to_owned();
    follow(&machine, reason(&machine.hook(&machine.payload("git push origin b"))));
    follow(&machine, &machine.run(&["approvals", "show", &id]).ok());
    follow(&machine, &machine.run(&["check", "git push origin c"]).ok());
    machine
        .expect(&[], &[("allow", "git push origin a"), ("allow", "git push origin b"), ("allow", "git push origin c")]);
    assert_eq!(machine.run(&["check", "--json", "git push"]).json()["remedy"], "callgate allow 'git push'");
    machine.run(&["allow", "--request", "0000000000"]).fails_with("has no request");
}

#[test]
fn the_line_names_the_file_that_holds_the_rule() {
    let machine = Machine::new();
    let ask = "[[rule]]\nverdict = 'ask'\nrun = 'shopctl'\n";
    machine.write("project/.callgate/policy.toml", ask);
    machine.run(&["policy", "trust"]).ok();
    assert!(follow(&machine, &machine.run(&["check", "shopctl up"]).ok()).ends_with("--project"));
    let named = machine.write("named.toml", ask);
    let payload = machine.payload("shopctl down").to_string();
    follow(&machine, reason(&machine.feed(&["hook", "--policy", &named], payload).json()));
    machine.expect(&["--policy", &named], &[("allow", "shopctl down")]);
    assert!(!machine.run(&["check", "git push", "--policy", "balanced", "--json"]).ok().contains("callgate allow"));
}

#[test]
fn an_ask_that_no_rule_of_the_users_can_lift_has_no_such_line() {
    let mut machine = Machine::new();
    let admin = machine.write("admin.toml", "[[rule]]\nverdict = 'ask'\nrun = 'opsctl'\n");
    machine.env.push(("CALLGATE_ADMIN_POLICY", admin.into()));
    machine.write(POLICY, "extends = 'balanced'\n");
    machine.write("project/.callgate/policy.toml", "[[rule]]\nverdict = 'ask'\nrun = 'shopctl'\n");
    let has_no_line = |command: &str| {
        let reply = machine.hook(&machine.payload(command));
        assert!(said(&reply) == "ask" && !reason(&reply).contains("callgate allow"), "{command}: {reply}");
        assert!(!machine.run(&["check", command]).ok().contains("callgate allow"), "{command}");
    };
    for command in [
        "opsctl up",
        "git push && opsctl up",
        "shopctl up",
        "$PROGRAM up",
        "git push origin $BRANCH",
        "touch .claude/settings.j*",
        "API_TOKEN=abcdefgh12345678 git push",
    ] {
        has_no_line(command);
    }
    machine.append(POLICY, "budget.session_calls.ask = 1\n");
    machine.hook(&machine.payload("ls"));
    has_no_line("ls");
}

#[test]
fn a_modules_ask_has_no_such_line_and_is_not_lifted() {
    let machine = Machine::new();
    machine.write(POLICY, "default = 'ask'\n");
    let asking = module("(call $object (i32.const 0) (i32.const 64) (i32.const 4))", "Why?", false);
    machine.run(&["module", "add", &machine.write("m.wasm", asking), "--name", "curious"]).ok();
    let reply = machine.hook(&machine.payload(TRIGGER));
    assert!(said(&reply) == "ask" && !reason(&reply).contains("callgate allow"), "{reply}");
    machine.run(&["allow", TRIGGER]).fails_with("`module:curious` objects");
}
