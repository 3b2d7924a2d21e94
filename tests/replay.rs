//! `callgate policy replay` and `suggest`.

use serde_json::{Value, json};

use crate::support::{Machine, tool_lines};

fn changes(result: &Value) -> Value {
    let changes = result["changes"].as_array().unwrap().iter();
    changes
        .map(|change| json!([change["args"]["command"], change["before"]["verdict"], change["after"]["verdict"]]))
        .collect()
}

#[test]
fn a_draft_is_tried_on_the_ledger() {
    let machine = Machine::new();
    std::os::unix::fs::symlink(".env", machine.root.join("project/link")).unwrap();
    for command in ["ls", "git push", "cat link", "TOKEN=abcdefgh12345678 make"] {
        machine.hook(&machine.payload(command));
    }
    machine.feed(&["hook"], "{");
    std::fs::remove_file(machine.root.join("project/link")).unwrap();
    let same = machine.run(&["policy", "replay", "balanced", "--json"]).json();
    assert_eq!(
        json!([same["calls"], same["changes"], same["masked"], same["after"]["prompt_rate"]]),
        json!([4, [], 1, 0.25])
    );

    let draft = machine.write("draft.toml", "extends = ['balanced']\n[[rule]]\nverdict = 'ask'\nrun = 'ls'");
    let result = machine.run(&["policy", "replay", "--policy", &draft, "--json"]).json();
    assert_eq!(changes(&result), json!([["ls", "allow", "ask"]]));
    let text = machine.run(&["policy", "replay", &draft]).ok();
    assert!(text.contains("allow -> ask   [line-2] Bash ls") && text.contains("prompt rate 50.0%"), "{text}");
    assert_eq!(machine.ledger(&[]).len(), 5);
    machine.run(&["policy", "replay", "absent.toml"]).fails_with("absent.toml");
}

#[test]
fn a_draft_is_tried_on_transcripts() {
    let machine = Machine::new();
    let lines = tool_lines("a", "Bash", &json!({"command": "cat README.md"}), None)
        + &tool_lines("b", "Bash", &json!({"command": "touch x"}), None);
    let result = machine.run(&["policy", "replay", "read-only", &machine.write("t.jsonl", lines), "--json"]).json();
    assert_eq!(changes(&result), json!([["touch x", "allow", "deny"]]));
}

#[test]
fn rules_are_proposed_from_answers_in_the_agents_own_prompt() {
    let machine = Machine::new();
    let base = "extends = ['balanced']\ndefault = 'ask'\n";
    machine.write("state/policy.toml", base);
    let file = machine.write("t.jsonl", "");
    let code = ["python3.12 x.py", "bash deploy.sh", "sudo acme up", "lua x", "acme exec sh", "./acme up", "npx acme"];
    let mut history: Vec<(&str, Option<&str>)> = ["acme sync --fast", "git push origin", "acme drop"]
        .iter()
        .chain(&code)
        .flat_map(|command| [(*command, None); 3])
        .collect();
    history.extend([("acme drop", Some("The user doesn't want to proceed with this tool use.")), ("acme rare", None)]);
    for (at, (command, error)) in history.into_iter().enumerate() {
        let mut payload = machine.payload(command);
        (payload["tool_use_id"], payload["transcript_path"]) = (format!("t{at}").into(), file.clone().into());
        machine.hook(&payload);
        machine.append("t.jsonl", tool_lines(&format!("t{at}"), "Bash", &payload["tool_input"], error));
    }
    let rules = machine.run(&["policy", "suggest"]).ok();
    assert_eq!(rules.matches("[[rule]]").count(), 2, "{rules}");
    machine.write("state/policy.toml", base.to_owned() + &rules);
    assert!(machine.run(&["policy", "test"]).ok().contains("0 failed, 0 warnings"));
    machine.expect(
        &[],
        &[
            ("allow", "acme sync --fast"),
            ("allow", "git push origin"),
            ("ask", "acme sync --delete"),
            ("ask", "acme sync prod"),
            ("deny", "git push -f origin"),
            ("ask", "git push other"),
        ],
    );
    assert_eq!(machine.run(&["policy", "suggest"]).ok(), "");
}

#[test]
fn rules_are_proposed_from_the_queue() {
    let machine = Machine::new();
    machine.write("state/policy.toml", "default = 'ask'\napprovals.mode = 'queue'");
    for channel in ["a", "b", "c"] {
        let mut payload = machine.payload("");
        (payload["tool_name"], payload["tool_input"]) = ("mcp__chat__post".into(), json!({"channel": channel}));
        assert_eq!(machine.run(&["policy", "suggest"]).ok(), "");
        machine.hook(&payload);
        machine.answer(&["approve"]);
        machine.hook(&payload);
    }
    assert!(
        machine
            .run(&["policy", "suggest"])
            .ok()
            .starts_with("# Approved 3 times.\n[[rule]]\nverdict = \"allow\"\nmcp = \"chat/post\"\n")
    );
}
