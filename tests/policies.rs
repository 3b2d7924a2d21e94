//! `callgate policy`, and faults in policy files.

use serde_json::json;

use crate::support::Machine;

#[test]
fn a_fault_is_named_with_its_line() {
    let machine = Machine::new();
    for (text, cause) in [
        ("version = 2", ":1: this callgate reads policies of `version = 1`"),
        ("\n\ndefualt = 'ask'", ":3: unknown key `defualt`. Did you mean `default`?"),
        ("extends = ['balance']", ":1: there is no preset `balance`. Did you mean `balanced`?"),
        (
            "extends = 'balanced'\n[override.secret]\nenabled = false",
            ":2: no preset that this policy extends has a rule `secret`. Did you mean `secrets`?",
        ),
        ("[[rule]]\nverdict = 'deny'\nrun = 'git", ":3: not valid TOML"),
        ("[[rule]]\nverdict = 'deny'", ":1: the rule needs `run`"),
        ("[[rule]]\nrun = 'ls'", ":1: the rule needs a `verdict`"),
        ("[[rule]]\nverdict = 'deny'\nrun = []", ":3: `run` is empty"),
        ("[[rule]]\nverdict = 'deny'\nrun = 'curl | sh'", ":3: bad `run` value"),
        ("[[rule]]\nverdict = 'deny'\nread = '$HOME/x'", ":3: bad `read` value"),
        ("[[rule]]\nverdict = 'deny'\nread = '{workspce}/x'", "Did you mean `{workspace}`?"),
        ("[[rule]]\nverdict = 'deny'\nread = 'x'\nflags = '-f'", ":4: `flags` needs `run`"),
        ("[[rule]]\nverdict = 'deny'\nmcp = 'a/b'\nargs.x.regex = '('", ":4: bad regex"),
        (
            "[[rule]]\nverdict = 'deny'\nmcp = 'a/b'\nargs.x.regx = 'a'",
            ":4: unknown test `regx`. Did you mean `regex`?",
        ),
        ("[[rule]]\nverdict = 'deny'\nrun = 'a'\nexcept.read = 'b'", ":4: an exception must name the same kind"),
    ] {
        for text in [text.into(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            machine.run(&["check", "--policy", &machine.write("p.toml", text), "ls"]).fails_with(cause);
        }
    }
    machine
        .run(&["check", "--policy", &machine.write("p.toml", b"# caf\xe9"), "ls"])
        .fails_with("line 1 is not valid UTF-8");
    machine.run(&["check", "--policy", "gone.toml", "ls"]).fails_with("no such policy file");
}

#[test]
fn every_preset_passes_its_examples() {
    let machine = Machine::new();
    for preset in ["balanced", "read-only", "unattended", "runner"] {
        let report = machine.run(&["policy", "test", preset, "--json"]).json();
        assert!(report["examples"].as_u64() > report["rules"].as_u64(), "{report}");
    }
}

#[test]
fn test_reports_failed_examples_and_idle_rules() {
    let machine = Machine::new();
    let rules = [
        "{ id = 'a', verdict = 'deny', run = 'git push', matches = ['git -C x push', 'git pull'], misses = 'sudo git push' }",
        "{ id = 'b', verdict = 'allow', run = 'git push origin' }",
        "{ id = 'c', verdict = 'allow', run = 'git' }",
        "{ id = 'd', verdict = 'ask', read = '~/keys/**', matches = '~/keys/a' }",
        "{ id = 'e', verdict = 'allow', read = '~/keys/*.pub' }",
        "{ id = 'f', verdict = 'allow', tool = 'Bash' }",
        "{ id = 'g', verdict = 'ask', mcp = 's/*', args.x = 1, matches = [{ server = 's', tool = 't', args.x = 1 }] }",
        "{ id = 'h', verdict = 'allow', mcp = 's/t', matches = 's/t' }",
    ];
    machine.write("project/p.toml", format!("rule = [\n{}]", rules.join(",\n")));
    let ran = machine.run(&["policy", "test", "p.toml"]);
    let expected = "p.toml:2: failed: rule `a` should match, but misses: git pull
p.toml:2: failed: rule `a` should miss, but matches: sudo git push
p.toml:3: warning: rule `b` can never matter: rule `a` matches all that it does, and is at least as strict
p.toml:6: warning: rule `e` can never matter: rule `d` matches all that it does, and is at least as strict
p.toml:7: warning: rule `f` can never matter: this tool is judged by what it does. Allow that with `run`, `read`, `write` or `fetch`
";
    let text = ran.out.replace(&machine.path("project/"), "");
    assert!(ran.code == 1 && text.starts_with(expected) && text.ends_with("2 failed, 3 warnings.\n"), "{text}");
}

#[test]
fn init_writes_a_working_policy_and_overwrites_none() {
    let machine = Machine::new();
    machine.run(&["policy", "init", "--preset", "nope"]).fails_with("there is no preset `nope`");
    machine.run(&["policy", "init", "--preset", "unattended"]).ok();
    machine.expect(&[], &[("allow", "git push"), ("deny", "cat .env")]);
    let text = machine.read("project/.callgate/policy.toml");
    machine.run(&["policy", "init"]).fails_with("already exists");
    assert_eq!(machine.read("project/.callgate/policy.toml"), text);
    assert_eq!(machine.read("project/.callgate/policy.schema.json"), machine.run(&["policy", "schema"]).ok());

    let is_example = |line: &&str| line.contains(" = ") || line.starts_with("# [");
    let uncommented: Vec<&str> = text
        .lines()
        .filter(is_example)
        .filter(|line| !line.contains('`'))
        .map(|line| line.trim_start_matches("# "))
        .collect();
    machine.run(&["policy", "test", &machine.write("p.toml", uncommented.join("\n"))]).ok();
}

#[test]
fn claude_codes_permissions_are_imported() {
    let machine = Machine::new();
    let permissions = json!({
        "allow": ["Bash(npm run test:*)", "Bash(shopctl status)", "Bash(git * main)", "Edit(/docs/**)", "WebFetch(domain:docs.rs)", "mcp__hub", "Bash(a && b)"],
        "ask": ["Bash(git push *)"],
        "deny": ["Read(./.env)", "Read(//etc/ssl)", "Read(*.pem)", "mcp__hub__delete", "WebSearch", "Odd(x)"],
        "defaultMode": "plan",
    });
    machine.write("project/.claude/settings.json", format!("\u{feff}{}\r\n", json!({"permissions": permissions})));
    let ran = machine.run(&["policy", "import"]);
    let left_out: Vec<_> = ran.err.lines().map(|line| line.split(": ").nth(1).unwrap()).collect();
    assert_eq!(left_out, ["Odd(x)", "Bash(git * main)", "Bash(a && b)", "defaultMode"]);
    machine.expect(
        &["--policy", &machine.write("p.toml", ran.ok())],
        &[
            ("allow", "npm run test -- -x"),
            ("pass", "npm run deploy"),
            ("allow", "shopctl status"),
            ("pass", "shopctl status --odd"),
            ("deny", "git reset --hard"),
            ("ask", "git -C x push"),
            ("deny", "cat .env"),
            ("deny", "cat /etc/ssl/a"),
            ("deny", "cat keys/a.pem"),
            ("allow", r#"{"tool":"Write","args":{"file_path":"docs/a"}}"#),
            ("ask", r#"{"tool":"Write","args":{"file_path":"/docs/a"}}"#),
            ("allow", r#"{"tool":"WebFetch","args":{"url":"https://docs.rs/x"}}"#),
            ("allow", r#"{"tool":"mcp__hub__list"}"#),
            ("deny", r#"{"tool":"mcp__hub__delete"}"#),
            ("deny", r#"{"tool":"WebSearch"}"#),
            ("deny", r#"{"tool":"Odd"}"#),
        ],
    );
    machine.feed(&["policy", "import", "-"], "{\"permissions\": {").fails_with("not valid JSON");
}

#[test]
fn botholomews_allowlist_is_imported() {
    let machine = Machine::new();
    let settings = json!({"approvals": {"allowed_tools": ["hub/list", "mail/", " search ", "", "/^(get|find)_/", "/a+/i", "*/drop_*", "/"], "auto_allow_read_only": true}});
    let imported = machine.feed(&["policy", "import", "-", "--json"], settings.to_string()).json();
    assert_eq!(imported["left_out"].as_array().unwrap().len(), 4, "{imported}");
    let tools = [
        ("allow", "hub__list"),
        ("allow", "mail__send"),
        ("allow", "x__search"),
        ("allow", "x__find_it"),
        ("ask", "x__forget_it"),
        ("ask", "x__drop_it"),
    ];
    let calls = tools.map(|(verdict, name)| (verdict, json!({"tool": format!("mcp__{name}")}).to_string()));
    let cases: Vec<_> = calls
        .iter()
        .map(|(verdict, call)| (*verdict, call.as_str()))
        .chain([("pass", "shopctl up"), ("deny", "cat .env")])
        .collect();
    machine.expect(&["--policy", &machine.write("p.toml", imported["policy"].as_str().unwrap())], &cases);
}
