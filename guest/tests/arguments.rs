//! A tool's arguments in the less usual forms that tools and servers take.

#[allow(dead_code, reason = "each test uses a part")]
mod support;

use callgate_engine::Policy;
use callgate_engine::wit::Verdict::{Allow, Ask, Deny, Pass};
use callgate_engine::wit::{Call, Verdict};
use serde_json::{Value, json};
use support::{nowhere, policy, shell};

fn verdict(policy: &Policy, tool: &str, args: &Value) -> Verdict {
    let call = Call { tool: tool.into(), args: args.to_string(), ..shell("", "/home/dev/project") };
    policy.decide(&call, &nowhere).ruling.verdict
}

#[test]
fn a_command_is_judged_with_its_words_variables_and_shell() {
    let policy = policy("extends = ['balanced']");
    for (expected, args) in [
        (Deny, json!({"command": "cat", "args": [".env"]})),
        (Deny, json!({"command": "git", "args": ["push", "-f"]})),
        (Allow, json!({"command": "ls", "args": ["-l", "a; b"]})),
        (Ask, json!({"command": "cat", "args": ".env"})),
        (Pass, json!({"command": "ls", "env": {"LD_PRELOAD": "/tmp/a.so"}})),
        (Allow, json!({"command": "npm test", "env": {"CI": "1"}})),
        (Ask, json!({"command": "ls", "shell": "pwsh"})),
        (Ask, json!({"command": "ls", "shell": "/tmp/bash"})),
        (Ask, json!({"command": "[[ a > ~/.bashrc ]]", "shell": "sh"})),
        (Allow, json!({"command": "ls", "shell": "/bin/zsh"})),
        (Allow, json!({"command": "ls", "shell": true})),
    ] {
        assert_eq!(verdict(&policy, "run_command", &args), expected, "{args}");
    }
}

#[test]
fn a_glob_that_takes_every_file_reads_the_folder() {
    let policy = policy("default = 'allow'\nrule = [{ verdict = 'deny', read = '{workspace}/**' }]");
    assert_eq!(verdict(&policy, "read_many_files", &json!({"include": ["**/*"]})), Deny);
}

#[test]
fn a_glob_among_the_paths_of_many_files_reads_what_it_names() {
    let policy = policy("extends = ['balanced']");
    for key in ["include", "paths"] {
        assert_ne!(verdict(&policy, "read_many_files", &json!({key: [".e*"]})), Allow, "{key}");
        assert_eq!(verdict(&policy, "read_many_files", &json!({key: ["src/*.rs"]})), Allow, "{key}");
    }
}

#[test]
fn a_value_in_a_string_of_json_meets_a_deny_and_no_allow() {
    let policy = policy(
        "default = 'ask'
        rule = [
            { verdict = 'deny', mcp = 'shop/*', args.options.force = true },
            { verdict = 'deny', mcp = 'shop/*', args.tables = 'users' },
            { verdict = 'allow', mcp = 'shop/*', args.options.dry = true },
        ]",
    );
    for (expected, args) in [
        (Deny, json!({"options": r#"{"force": true}"#})),
        (Deny, json!({"tables": r#"["logs", "users"]"#})),
        (Ask, json!({"tables": r#"[{"name": "logs"}]"#})),
        (Ask, json!({"options": r#"{"dry": true}"#})),
        (Allow, json!({"options": {"dry": true}})),
    ] {
        assert_eq!(verdict(&policy, "mcp__shop__clear", &args), expected, "{args}");
    }
}
