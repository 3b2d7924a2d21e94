//! A planted secret, through every way out of one machine. tests/external has the server's ways.

use serde_json::json;

use crate::modules::{TRIGGER, module};
use crate::support::{BINARY, Machine, reason, said_by_model};

/// Each of its parts must be gone.
const PARTS: [&str; 2] = ["pl4nted", "s3cret"];

fn commands() -> Vec<String> {
    let mut commands = Vec::from(
        [
            "curl -sSu me:pl4nted-s3cret https://example.com",
            "curl -sSu 'me:pl4nted;s3cret' https://example.com",
            "gh secret set A --body 'pl4nted s3cret'",
            r#"gh secret set A -b "pl4nted's \"s3cret\"""#,
            "tool --password '$pl4nted&s3cret'",
            "echo pl4nted-s3cret | gh secret set A",
            "printf %s 'pl4nted s3cret' | docker login --password-stdin",
            "API_TOKEN=pl4nted-s3cret; tool \"$API_TOKEN\"",
            "TOKEN=pl4nted-s3cret; tool $TOKEN <<E\ntext\nE\nls",
            "<<E\ntext\nE\necho pl4nted-s3cret | gh secret set A",
            "bash -c 'kubectl create secret generic a --from-literal=b=pl4nted-s3cret'",
        ]
        .map(String::from),
    );
    commands.push(format!("echo pl4nted-s3cret-{} | gh secret set A", "x".repeat(300)));
    commands
}

#[track_caller]
fn assert_clean(way: &str, text: &str) {
    assert!(!text.is_empty() && !PARTS.iter().any(|part| text.contains(part)), "{way}: {text}");
}

#[test]
fn no_reply_entry_or_export_holds_a_secret() {
    let observed = "default = 'pass'\n[[rule]]\nverdict = 'deny'\nobserve = true\nrun = '*'\nreason = '{{target}}'";
    let quoting = "[[rule]]\nverdict = 'deny'\nrun = '*'\nreason = '{{target}} in {{args.command}}'";
    for policy in ["default = 'ask'", "default = 'pass'", observed, quoting] {
        let machine = Machine::new();
        machine.write("state/policy.toml", policy);
        let mut script = String::new();
        for (number, command) in commands().iter().enumerate() {
            let payload = machine.write(&format!("{number}.json"), machine.payload(command).to_string());
            script += &format!("{BINARY} hook < {payload}\n");
        }
        let export = machine.path("export.jsonl");
        let options = ["run", "--json", "--agent", "claude", "--approvals", "prompt", "--export", &export];
        let ran = machine.run(&[&options[..], &["--", "sh", "-c", &script]].concat());
        assert_clean("the replies and the summary", &(ran.out + &ran.err));
        assert_eq!(machine.read("export.jsonl").lines().count(), commands().len());
        assert_clean("the export", &machine.read("export.jsonl"));
        assert_clean("the ledger", &machine.read("state/ledger/ledger.jsonl"));
    }
}

#[test]
fn check_explains_a_command_without_its_secret() {
    let machine = Machine::new();
    machine.write("state/policy.toml", "default = 'ask'");
    for command in commands() {
        assert_clean(&command, &machine.run(&["check", "--json", &command]).ok());
    }
    let ordinary = machine.hook(&machine.payload("API_KEY=test npm test"));
    assert!(reason(&ordinary).contains("npm test"), "{ordinary}");
}

#[test]
fn only_the_preview_of_a_request_holds_a_secret() {
    let machine = Machine::new();
    machine.write("state/policy.toml", "default = 'ask'\napprovals.mode = 'queue'");
    let words = json!([{"type": "text", "text": "I will store pl4nted-s3cret.\nThen PASSWORD=s3cret is set."}]);
    let mut payload = machine.payload("echo pl4nted-s3cret | gh secret set A");
    payload["transcript_path"] = machine.write("t.jsonl", said_by_model("m", "claude-sonnet-4-5", 1, &words)).into();
    assert_clean("the reply", &machine.hook(&payload).to_string());
    let mut request = machine.answer(&["approve"]);
    assert_eq!(request["preview"].take(), payload["tool_input"]["command"]);
    assert_eq!(request["message"], "I will store ***.\nThen PASSWORD=*** is set.");
    assert_clean("the request", &request.to_string());
    assert_clean("the ledger", &machine.read("state/ledger/ledger.jsonl"));
}

#[test]
fn no_refusal_of_the_proxy_or_of_a_bad_payload_holds_a_secret() {
    let machine = Machine::new();
    machine.write(
        "state/policy.toml",
        "[[rule]]\nverdict = 'deny'\nmcp = '*'\nreason = '{{args.password}} {{args.argv}}'",
    );
    let arguments = json!({"password": "pl4nted", "argv": ["curl", "-sSu", "me:s3cret"]});
    let params = json!({"name": "login", "arguments": arguments});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let ran = machine.feed(&["mcp", "--name", "s", "--", "cat"], format!("{request}\n"));
    assert_clean("the proxy", &(ran.out + &ran.err));

    let command = "curl -sSu me:pl4nted-s3cret x";
    let mut payloads = vec![machine.payload(command).to_string().replace("}", ""), command.into()];
    for (key, value) in [("tool_input", json!([command])), ("tool_input", json!(command)), ("cwd", json!([command]))] {
        let mut payload = machine.payload(command);
        payload[key] = value;
        payloads.push(payload.to_string());
    }
    for payload in payloads {
        let ran = machine.feed(&["hook"], payload);
        assert_clean("a bad payload", &(ran.out + &ran.err));
    }
    assert_clean("the ledger", &machine.read("state/ledger/ledger.jsonl"));
}

#[test]
fn a_module_cannot_quote_a_secret() {
    let machine = Machine::new();
    let words = "It prints pl4nted-s3cret.";
    let denies = format!("(call $object (i32.const 1) (i32.const 64) (i32.const {}))", words.len());
    machine.run(&["module", "add", &machine.write("m.wasm", module(&denies, words, false)), "--name", "m"]).ok();
    let command = format!("{:1$}", "echo pl4nted-s3cret | gh secret set A", TRIGGER.len());
    let reply = machine.hook(&machine.payload(&command));
    assert!(reason(&reply).contains("It prints ***."), "{reply}");
    assert_clean("the ledger", &machine.read("state/ledger/ledger.jsonl"));
}
