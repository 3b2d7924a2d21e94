//! Budgets, and rules that depend on spend and todos.

use serde_json::{Value, json};

use crate::support::{BINARY, Machine, Ran, reason, said, said_by_model, tool_lines};

fn machine(policy: &str) -> Machine {
    let machine = Machine::new();
    machine.write("state/policy.toml", format!("extends = ['balanced']\n{policy}"));
    machine.write("s1.jsonl", "");
    machine
}

fn payload(machine: &Machine, session: &str, command: &str) -> Value {
    let mut payload = machine.payload(command);
    (payload["session_id"], payload["transcript_path"]) =
        (session.into(), machine.path(&format!("{session}.jsonl")).into());
    payload
}

fn call(machine: &Machine, command: &str) -> Value {
    machine.hook(&payload(machine, "s1", command))
}

/// A request that costs so many times USD 1.50.
fn spend(id: &str, times: u64) -> String {
    said_by_model(id, "claude-sonnet-4-5", times * 100_000, &json!([]))
}

#[test]
fn a_cost_budget_asks_and_then_denies() {
    let machine = machine("[budget]\nsession_usd = { ask = 3, deny = 6 }");
    let (first, second) = (spend("a", 1), spend("b", 1));
    machine.append("s1.jsonl", first.repeat(3) + &second[..50]);
    assert_eq!(said(&call(&machine, "ls")), "allow");
    machine.append("s1.jsonl", &second[50..]);
    assert!(reason(&call(&machine, "ls")).contains("[budget]: This session's budget of USD 3.00 is used up: USD 3.00"));
    assert_eq!([said(&call(&machine, "ls")), said(&call(&machine, "cat .env"))], ["ask", "deny"]);
    machine.write("s1/subagents/agent-a.jsonl", spend("c", 2));
    assert_eq!(said(&call(&machine, "ls")), "deny");
    std::fs::remove_dir_all(machine.root.join("s1")).unwrap();
    machine.write("s1.jsonl", spend("d", 0));
    assert_eq!(said(&call(&machine, "ls")), "deny", "emptying the transcript gives nothing back");
    assert_eq!(said(&machine.hook(&payload(&machine, "s2", "ls"))), "allow");
    machine.expect(&[], &[("allow", "ls")]);
}

#[test]
fn only_what_the_transcript_has_gained_is_read() {
    let machine = machine("[budget]\nsession_tokens = { deny = 500000 }");
    let lines = spend("a", 1) + &spend("b", 1) + &spend("c", 1);
    machine.write("s1.jsonl", &lines);
    call(&machine, "ls");
    machine.write("s1.jsonl", lines.replacen("100000", "900000", 1) + &spend("d", 1));
    assert_eq!(said(&call(&machine, "ls")), "allow");
    assert_eq!(
        machine.ledger(&[])[1]["activity"]["session"],
        json!({"usd": 6.0, "tokens": 400_000, "calls": 1, "unpriced": []})
    );
}

#[test]
fn a_day_adds_up_its_sessions() {
    let machine = machine("[budget]\nday_usd = { deny = 4 }");
    let old = spend("z", 9).replace(&jiff::Timestamp::now().to_string()[..4], "2001");
    machine.append("s1.jsonl", old + &spend("a", 2));
    assert_eq!([said(&call(&machine, "ls")), said(&call(&machine, "ls"))], ["allow", "allow"]);
    machine.write("s2.jsonl", spend("b", 1));
    assert!(
        reason(&machine.hook(&payload(&machine, "s2", "ls")))
            .contains("Today's budget of USD 4.00 is used up: USD 4.50")
    );
    assert_eq!(said(&call(&machine, "ls")), "deny");
}

#[test]
fn racing_calls_share_one_count() {
    let machine = machine("[budget]\nsession_calls = { deny = 5 }");
    let hooks: Vec<_> =
        (0..12).map(|_| machine.start(&["hook", "--deadline", "60"], machine.payload("ls").to_string())).collect();
    assert_eq!(hooks.into_iter().map(|hook| Ran::of(hook).json()).filter(|reply| said(reply) == "allow").count(), 5);
}

#[test]
fn what_cannot_be_measured_does_not_pass_quietly() {
    let machine = machine("[budget]\nsession_usd = { deny = 20 }");
    machine.append("s1.jsonl", said_by_model("a", "claude-next", 1_000_000, &json!([])));
    let reply = call(&machine, "ls");
    assert!(said(&reply) == "ask" && reason(&reply).contains("claude-next is unpriced"), "{reply}");
    let price = |usd| json!({"claude-next": {"input_cost_per_token": 0, "output_cost_per_token": usd}}).to_string();
    machine.write("state/prices.json", price(1e-6));
    assert_eq!(said(&call(&machine, "ls")), "allow");
    machine.write("state/prices.json", price(2.5e-5));
    assert_eq!(said(&call(&machine, "ls")), "deny");

    machine.write("s2.jsonl", "plain text\n");
    assert!(reason(&machine.hook(&payload(&machine, "s2", "ls"))).contains("no format"));
    let mut unnamed = machine.payload("ls");
    unnamed["session_id"] = "s3".into();
    assert!(reason(&machine.hook(&unnamed)).contains("names no transcript"));
    machine.write(
        "state/policy.toml",
        "extends = ['balanced']\n[budget]\nsession_usd = { deny = 20 }\nunmeasured = 'pass'",
    );
    assert_eq!(said(&machine.hook(&unnamed)), "allow");
    machine.write("state/prices.json", "{");
    assert!(reason(&call(&machine, "ls")).contains("prices.json"));
}

#[test]
fn no_lease_covers_a_budget() {
    let machine = machine("approvals.mode = 'queue'\n[budget]\nsession_calls = { ask = 1 }");
    call(&machine, "git push");
    machine.answer(&["approve", "--lease"]);
    assert!(reason(&call(&machine, "ls")).contains("[budget]"));
    machine.answer(&["approve"]);
    assert_eq!([said(&call(&machine, "ls")), said(&call(&machine, "ls"))], ["allow", "deny"]);
}

#[test]
fn rules_can_depend_on_todos_and_spend() {
    let machine = machine(
        "[[rule]]\nverdict = 'deny'\nrun = 'git commit'\nwhen.open_todos = { min = 1 }\nmatches = 'git commit'\n\
         [[rule]]\nverdict = 'ask'\nrun = 'make'\nexcept.when.session_usd = { max = 2 }\nmatches = 'make'",
    );
    machine.run(&["policy", "test"]).ok();
    let verdicts = || ["git commit -m x", "make"].map(|command| said(&call(&machine, command)).to_owned());
    let todo =
        |id, status| tool_lines(id, "TodoWrite", &json!({"todos": [{"content": "Test", "status": status}]}), None);
    assert_eq!(verdicts(), ["allow", "allow"]);
    machine.append("s1.jsonl", todo("t1", "in_progress"));
    assert_eq!(verdicts(), ["deny", "allow"]);
    machine.append("s1.jsonl", todo("t2", "completed") + &spend("a", 2));
    assert_eq!(verdicts(), ["allow", "ask"]);
}

#[test]
fn an_observed_budget_only_records() {
    let machine = machine("observe = true\n[budget]\nsession_calls = { deny = 0 }");
    assert_eq!(said(&call(&machine, "ls")), "pass");
    assert_eq!(machine.ledger(&[])[0]["observed"]["rule"], "budget");
}

#[test]
fn faults_in_a_budget_name_their_line() {
    for (text, cause) in [
        ("session_usd = 5", "policy.toml:3: `session_usd` must be a table"),
        ("session_usd = { ask = -1 }", "0 or more"),
        ("session_usd = { ask = nan }", "0 or more"),
        ("day_calls = { ask = 9, deny = 2 }", "`ask` is more than `deny`"),
        ("sesion_usd = { ask = 1 }", "Did you mean `session_usd`"),
    ] {
        machine(&format!("[budget]\n{text}")).run(&["policy", "test"]).fails_with(cause);
    }
}

#[test]
fn a_run_can_fail_on_its_budget_or_its_todos() {
    let todo = tool_lines("t", "TodoWrite", &json!({"todos": [{"content": "Test", "status": "pending"}]}), None);
    for (last_words, flags, code) in [
        (spend("a", 1), "budget,todos", 0),
        (spend("a", 4), "budget", 79),
        (spend("a", 4), "todos", 0),
        (todo, "todos", 80),
    ] {
        let machine = machine("[budget]\nsession_usd = { deny = 5 }\nsession_calls = { deny = 1 }");
        let (input, rest) = (
            machine.write("payload.json", payload(&machine, "s1", "ls").to_string()),
            machine.write("rest", last_words),
        );
        let script = format!("{BINARY} hook < {input} && cat {rest} >> {}", machine.path("s1.jsonl"));
        let ran = machine.run(&["run", "--agent", "claude", "--fail-on", flags, "--", "sh", "-c", &script]);
        assert_eq!(ran.code, code, "{ran:?}");
    }
}
