//! What OpenCode, Qwen, Kimi, Droid, Pi and Cline make of their tools' arguments. The cases are model-labelled.

use callgate::{Call, Verdict};
use serde_json::{Value, json};

use crate::support::Machine;

const POLICY: &str = "
default = 'allow'
rule = [
    { id = 'run', verdict = 'deny', run = 'shutdown' },
    { id = 'read', verdict = 'deny', read = ['**/.env', '**/my key', '~/vault/**'] },
    { id = 'write', verdict = 'deny', write = '**/frozen' },
    { id = 'fetch', verdict = 'deny', fetch = 'closed.example' },
    { id = 'mcp', verdict = 'deny', mcp = ['my_notes/add_note', 'read/file'] },
]";

/// Each case has an agent, its tool and the arguments.
#[track_caller]
fn expect(verdict: Verdict, cases: &[(&str, &str, Value)]) {
    let machine = Machine::new();
    let gate = machine.builder().policy_text("habits", POLICY).build().unwrap();
    let mut wrong = Vec::new();
    for (agent, tool, args) in cases {
        let call = Call::new(*tool, args).agent(*agent).workspace(machine.path("project"));
        let decision = gate.check(&call);
        if decision.verdict != verdict || decision.rule == "error" {
            wrong.push(format!("{agent} {tool} {args}: {:?} by {}", decision.verdict, decision.rule));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn clines_lists_are_read_in_every_shape_that_it_takes() {
    let commands = [
        json!({"commands": ["ls", "shutdown"]}),
        json!({"commands": "shutdown"}),
        json!({"commands": [{"command": "cat", "args": [".env"]}]}),
        json!({"commands": {"command": "ls; shutdown"}}),
        json!({"command": "cat", "args": ["my key"]}),
        json!({"commands": ["ls"], "cmd": "shutdown"}),
        json!("shutdown"),
        json!({"commands": ["cd /tmp", "cat ../home/vault/a"]}),
        json!({"commands": ["cat ../home/vault/a"], "cwd": "/tmp"}),
    ];
    expect(Verdict::Deny, &commands.map(|args| ("cline", "run_commands", args)));
    let files = [
        json!({"files": [{"path": "a"}, {"file_path": ".env"}]}),
        json!({"files": [".env", {"start_line": 1}]}),
        json!({"files": [{"path": "a", "filePath": ".env"}]}),
        json!({"paths": {"path": ".env"}}),
        json!({"file_paths": ".env", "path": "a"}),
        json!(".env"),
    ];
    expect(Verdict::Deny, &files.map(|args| ("cline", "read_files", args)));
    let urls = json!({"requests": [{"url": "https://open.example"}, {"url": "https://closed.example"}]});
    expect(Verdict::Deny, &[("cline", "fetch_web_content", urls)]);

    let unclear = [json!({"commands": []}), json!({"commands": ["ls", 7]}), json!({"commands": vec!["ls"; 101]})];
    expect(Verdict::Ask, &unclear.map(|args| ("cline", "run_commands", args)));
    let plain = [json!({"commands": ["ls", "git status # note"]}), json!({"command": "echo", "args": ["a; shutdown"]})];
    expect(Verdict::Allow, &plain.map(|args| ("cline", "run_commands", args)));
}

#[test]
fn a_list_of_commands_is_judged_no_more_mildly_than_one_line_with_them() {
    let machine = Machine::new();
    let gate = machine.builder().build().unwrap();
    let commands = ["ln -s .github/workflows w", "touch w/ci.yml"];
    let check = |call: Call| gate.check(&call.agent("cline").workspace(machine.path("project"))).verdict;
    let in_one_line = check(Call::shell(&commands.join("; ")));
    assert!(in_one_line > Verdict::Allow);
    assert_eq!(check(Call::new("run_commands", json!({"commands": commands}))), in_one_line);
}

#[test]
fn a_path_is_judged_as_the_agent_will_rewrite_it() {
    expect(
        Verdict::Deny,
        &[
            ("pi", "read", json!({"path": "@.env"})),
            ("pi", "read", json!({"path": "@~/vault/a"})),
            ("pi", "read", json!({"path": "my\u{a0}key"})),
            ("pi", "read", json!({"path": "file://localhost/srv/%2Eenv"})),
            ("pi", "write", json!({"path": "@frozen", "content": ""})),
            ("qwen", "read_file", json!({"file_path": "/srv/my\\ key"})),
        ],
    );
}

#[test]
fn an_argument_that_the_agent_ignores_hides_nothing() {
    let moved = json!({"command": "cat ../home/vault/a", "working_directory": "/tmp/a/b"});
    let shells =
        [("opencode", "bash"), ("qwen", "run_shell_command"), ("kimi", "Bash"), ("droid", "Execute"), ("pi", "bash")];
    expect(Verdict::Deny, &shells.map(|(agent, tool)| (agent, tool, moved.clone())));
    expect(
        Verdict::Deny,
        &[
            ("cline", "editor", json!({"command": "view", "path": "frozen", "new_text": "x"})),
            ("kimi", "Grep", json!({"pattern": "", "output_mode": "files_with_matches", "path": ".env"})),
            ("opencode", "grep", json!({"pattern": "a", "dir_path": "/tmp/a/b", "include": "../home/vault/*"})),
        ],
    );
}

#[test]
fn each_agents_name_for_an_mcp_tool_is_understood() {
    let names = [
        ("opencode", "my_notes_add_note"),
        ("opencode", "read_file"),
        ("droid", "my_notes___add_note"),
        ("cline", "my_notes__add_note"),
        ("qwen", "mcp__my_notes__add_note"),
    ];
    expect(Verdict::Deny, &names.map(|(agent, tool)| (agent, tool, json!({"path": "a"}))));
}

#[test]
fn a_script_is_no_command_and_its_plain_requests_are_judged() {
    let script = |code: &str| ("opencode", "execute", json!({"code": code}));
    expect(Verdict::Deny, &[script("return await fetch ('https://closed.example/a', {})")]);
    expect(Verdict::Ask, &[script("await fetch('https://open.example' + rest)"), script("globalThis.fetch(url)")]);
    expect(Verdict::Allow, &[script("await tools.web.fetch({id: 1}); prefetch(x); fetch(\"https://open.example\")")]);

    let machine = Machine::new();
    let gate = machine.builder().build().unwrap();
    for (agent, tool) in [("opencode", "execute"), ("qwen", "exec")] {
        let call =
            Call::new(tool, json!({"code": "1", "command": "ls"})).agent(agent).workspace(machine.path("project"));
        assert_eq!(gate.check(&call).verdict, Verdict::Pass, "{agent}");
    }
}

#[test]
fn their_plug_ins_and_logins_are_out_of_reach() {
    let denied = [
        "touch .opencode/plugins/mine.js",
        "rm -rf ~/.config/opencode",
        "echo {} > opencode.json",
        "touch ~/.pi/agent/extensions/mine.ts",
        "mv .pi old",
        "touch .cline/hooks/PreToolUse",
        "touch ~/Documents/Cline/Hooks/PreToolUse",
        "cline plugin uninstall callgate",
        "cat ~/.pi/agent/auth.json",
        "cat ~/.local/share/opencode/auth.json",
        "cat ~/.factory/auth.v2.key",
        "cat ~/.kimi-code/credentials/kimi-code.json",
        "cat ~/.cline/data/settings/providers.json",
        "cat ~/.qwen/oauth_creds.json",
    ];
    let mut machine = Machine::new();
    machine.expect(&[], &denied.map(|command| ("deny", command)));
    machine.expect(&[], &[("allow", "cat opencode.json"), ("pass", "touch ~/.qwen/plans/a.md")]);
    machine.env.extend([("XDG_CONFIG_HOME", machine.root.join("xdg")), ("KIMI_CODE_HOME", machine.root.join("k"))]);
    machine.expect(&[], &[("deny", "touch ../xdg/opencode/plugins/mine.js"), ("deny", "touch ../k/config.toml")]);
}

#[test]
fn a_login_is_secret_in_a_moved_folder_too() {
    for (variable, file) in [
        ("XDG_DATA_HOME", "opencode/auth.json"),
        ("QWEN_HOME", "oauth_creds.json"),
        ("KIMI_CODE_HOME", "credentials/kimi-code.json"),
        ("FACTORY_HOME_OVERRIDE", ".factory/auth.v2.key"),
        ("PI_CODING_AGENT_DIR", "auth.json"),
        ("CLINE_DIR", "data/settings/providers.json"),
    ] {
        let mut machine = Machine::new();
        machine.env.push((variable, machine.root.join("moved")));
        assert_eq!(machine.decide(&[], &[json!(format!("cat ../moved/{file}"))])[0]["rule"], "secrets", "{variable}");
    }
}
