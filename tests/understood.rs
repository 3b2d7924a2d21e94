//! An allow stands only for what is understood, also under users' own policies and with the facts of a real machine.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{Machine, said};

const BALANCED: &[&str] = &["--policy", "balanced"];

/// The ledger's entry for a call of Gemini's.
fn from_gemini(machine: &Machine, tool: &str, args: &Value) -> Value {
    let cwd = machine.path("project");
    machine.hook(
        &json!({"session_id": "g", "cwd": cwd, "hook_event_name": "BeforeTool", "tool_name": tool, "tool_input": args}),
    );
    machine.ledger(&[]).into_iter().rfind(|entry| entry["kind"] == "decision").unwrap()
}

#[test]
fn a_word_that_could_name_a_protected_path_gives_the_policys_default() {
    let machine = Machine::new();
    let rules = r#"
        extends = ["secrets"]
        default = "deny"
        [[rule]]
        verdict = "allow"
        run = ["show", "audit /etc/hosts"]
    "#;
    let policy = machine.write("own.toml", rules);
    symlink(machine.path("home/.ssh/config"), machine.path("project/notes.txt")).unwrap();
    machine.expect(
        &["--policy", &policy],
        &[
            ("allow", "show status src/a.rs --format=json"),
            ("allow", "show /api/v1/users https://example.com/.env"),
            ("allow", "audit /etc/hosts"),
            ("deny", "audit /etc/hosts /etc/passwd"),
            ("deny", "show .env"),
            ("deny", "show notes.txt"),
            ("deny", "show --out=../elsewhere"),
            ("deny", "show \"$file\""),
        ],
    );
    let decision = &machine.decide(&["--policy", &policy], &[json!("show -i.env")])[0];
    assert!(decision["reason"].as_str().unwrap().contains("`-i.env` could name a file"), "{decision}");
}

#[test]
fn a_policy_that_forbids_every_write_still_allows_plain_words() {
    let machine = Machine::new();
    let policy =
        machine.write("own.toml", "extends = ['read-only']\n[[rule]]\nverdict = 'allow'\nrun = 'gh pr view'\n");
    machine.expect(&["--policy", &policy], &[("allow", "gh pr view feat/cart --comments"), ("ask", "gh pr view .env")]);
}

#[test]
fn what_may_not_be_read_is_not_changed_without_a_prompt() {
    let machine = Machine::new();
    let rules = r#"
        extends = ["balanced"]
        [[rule]]
        verdict = "deny"
        read = ["drafts/", "logs/"]
        [[rule]]
        verdict = "allow"
        write = "logs/"
    "#;
    let policy = machine.write("own.toml", rules);
    machine.write("project/drafts/plan.md", "");
    machine.write("project/logs/a.txt", "");
    machine.expect(
        &["--policy", &policy],
        &[
            ("ask", "echo > drafts/plan.md"),
            ("ask", r#"{"tool": "Write", "args": {"file_path": "drafts/plan.md", "content": ""}}"#),
            ("ask", "cp README.md drafts/plan.md"),
            ("ask", "rm drafts/plan.md"),
            ("pass", "echo > drafts/new.md"),
            ("allow", "echo >> logs/a.txt"),
            ("allow", "echo > public.md"),
        ],
    );
}

#[test]
fn a_deny_on_reading_elsewhere_leaves_the_null_device_alone() {
    let machine = Machine::new();
    machine.write("project/.callgate/policy.toml", "[[rule]]\nverdict = 'deny'\nread = '{outside}'\n");
    machine.expect(&[], &[("allow", "ls 2>/dev/null"), ("deny", "cat /etc/hosts")]);
}

#[test]
fn arrays_are_unknown_only_where_the_shell_is_zsh() {
    let mut machine = Machine::new();
    machine.env.push(("SHELL", "/bin/bash".into()));
    machine.expect(BALANCED, &[("allow", "a=(.env b); cat ${a[1]}"), ("allow", "a=(b .env); cat $a")]);
    machine.env.push(("SHELL", "/opt/homebrew/bin/zsh".into()));
    machine.expect(
        BALANCED,
        &[("ask", "a=(.env b); cat ${a[1]}"), ("ask", "a=(b .env); cat ${a}"), ("allow", r#"a=(b c); cat "${a[@]}""#)],
    );
}

#[test]
fn a_login_file_in_a_moved_folder_is_a_secret() {
    let mut machine = Machine::new();
    machine.write("real/auth.json", "{}");
    symlink(machine.path("real"), machine.path("codex-work")).unwrap();
    machine.expect(BALANCED, &[("allow", "cat ../codex-work/auth.json")]);
    machine.env.push(("CODEX_HOME", machine.root.join("codex-work")));
    machine.env.push(("COPILOT_HOME", machine.root.join("project/copilot")));
    machine.expect(
        BALANCED,
        &[
            ("deny", "cat ../codex-work/auth.json"),
            ("deny", "cat ../real/auth.json"),
            ("ask", "cat ../real/*.json"),
            ("deny", "cp -r ../real copy"),
            ("deny", "cat copilot/config.json"),
            ("deny", "cat ../claude-work/.credentials.json"),
            ("deny", "cat ../gemini/.gemini/oauth_creds.json"),
            ("allow", "cat locales/en/auth.json"),
        ],
    );
}

#[test]
fn a_workspace_in_a_hidden_folder_is_read_freely() {
    let machine = Machine::new();
    let workspace = machine.path("home/.codex/worktrees/a");
    let args = ["--policy", "balanced", "--workspace", &workspace, "--cwd", &workspace];
    machine.expect(&args, &[("allow", "cat README.md"), ("pass", "cat ../b/README.md")]);
}

#[test]
fn the_repositorys_root_is_known_from_a_folder_in_it() {
    let machine = Machine::new();
    machine.write("project/web/a", "");
    let cwd = machine.path("project/web");
    let cases = [("allow", r#"cd "$(git rev-parse --show-toplevel)" && cargo test"#)];
    machine.expect(&["--policy", "balanced", "--cwd", &cwd], &cases);
}

#[test]
fn geminis_calls_are_judged_as_it_rewrites_them() {
    let machine = Machine::new();
    machine.write("project/src/a.py", "a");
    let ssh = machine.path("home/.ssh");
    let edit = |path: &str, old: &str| json!({"file_path": path, "old_string": old, "new_string": "b"});
    for (rule, tool, args) in [
        ("secrets", "read_file", json!({"file_path": "@/.env"})),
        ("secrets", "read_file", json!({"file_path": "%252Eenv"})),
        ("secrets", "read_file", json!({"file_path": ".e\u{0}nv"})),
        ("secrets", "read_many_files", json!({"include": ["@.env"]})),
        ("secrets", "run_shell_command", json!({"command": "cat config", "cwd": ".", "dir_path": ssh})),
        ("secrets", "run_shell_command", json!({"command": " /bin/SH -C cat .env"})),
        ("secrets", "run_shell_command", json!({"command": "bash -c 'sh -c cat .env'"})),
        ("delete-everything", "run_shell_command", json!({"command": "rm -rf .", "cwd": "/tmp/scratch"})),
        ("gate-files", "replace", edit("policy.toml", "a")),
        ("edit-workspace", "replace", edit("a.py", "a")),
        ("edit-workspace", "replace", edit("src/a.py", "a")),
        ("edit-workspace", "replace", edit("new.py", "")),
        ("read-files", "read_file", json!({"file_path": "@types/100%.d.ts"})),
    ] {
        assert_eq!(from_gemini(&machine, tool, &args)["rule"], rule, "{tool} {args}");
    }
}

#[test]
fn tools_that_are_not_known_are_asked_about_where_their_arguments_look_denied() {
    Machine::new().expect(
        BALANCED,
        &[
            ("ask", r#"{"tool": "start_process", "server": "desktop", "args": {"command": "git push -f"}}"#),
            ("ask", r#"{"tool": "UploadThing", "args": {"inputPaths": ["a", ".env"]}}"#),
            ("ask", r#"{"tool": "save_note", "args": {"file": ".claude/settings.json"}}"#),
            ("pass", r#"{"tool": "start_process", "server": "desktop", "args": {"command": "if ( $x"}}"#),
            ("pass", r#"{"tool": "UploadThing", "args": {"path": "README.md", "title": ".env"}}"#),
            ("deny", r#"{"tool": "Workflow", "args": {"scriptPath": ".env"}}"#),
            ("deny", r#"{"tool": "Grep", "args": {"pattern": "x", "glob": "*.{py,js} .env"}}"#),
            ("pass", r#"{"tool": "Projects", "args": {"method": "project_read", "path": ".env"}}"#),
        ],
    );
}

#[test]
fn an_approval_in_one_folder_does_not_hold_in_another_that_a_second_key_names() {
    let machine = Machine::new();
    let push = |folder: &str| {
        let args = json!({"command": "git push", "cwd": ".", "dir_path": folder});
        let cwd = machine.path("project");
        let payload = json!({"session_id": "g", "cwd": cwd, "hook_event_name": "BeforeTool", "tool_name": "run_shell_command", "tool_input": args});
        said(&machine.hook(&payload)).to_owned()
    };
    assert_eq!(push("docs"), "deny");
    machine.answer(&["approve"]);
    assert_eq!(push("api"), "deny");
    assert_ne!(push("docs"), "deny");
}
