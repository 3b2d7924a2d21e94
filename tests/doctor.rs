//! `doctor` on hooks that are installed and skipped. `external/test_skips.py` has the real agents and admins' files.

use std::fs;
use std::os::unix::fs::symlink;

use callgate_core::text::sha256;
use serde_json::{Value, json};

use crate::support::{BINARY, Machine, Ran};

fn with_hook(words: &[&str]) -> Machine {
    let machine = Machine::new();
    machine.run(&[&["install"], words].concat()).ok();
    machine
}

pub(crate) fn run_in(machine: &Machine, folder: &str, words: &[&str]) -> Ran {
    let folder = machine.root.join(folder);
    fs::create_dir_all(&folder).unwrap();
    Ran::of(machine.command(words).current_dir(folder).spawn().unwrap())
}

fn edit(machine: &Machine, file: &str, change: impl FnOnce(&mut Value)) {
    let text = fs::read_to_string(machine.path(file)).unwrap_or_else(|_| "{}".into());
    let mut settings = serde_json::from_str(&text).unwrap();
    change(&mut settings);
    machine.write(file, settings.to_string());
}

fn set(machine: &Machine, file: &str, key: &str, value: Value) {
    edit(machine, file, |settings| settings[key] = value);
}

#[test]
fn claude_codes_off_switch_counts_in_each_file_that_it_reads() {
    let user = "home/.claude/settings.json";
    let shared = "project/.claude/settings.json";
    let personal = "project/.claude/settings.local.json";
    for (off, on, is_sound) in [
        (user, None, false),
        (shared, None, false),
        (personal, Some(shared), false),
        (user, Some(shared), false),
        (user, Some(personal), true),
        (shared, Some(personal), true),
    ] {
        let machine = with_hook(&["claude", "--user"]);
        set(&machine, off, "disableAllHooks", json!(true));
        if let Some(on) = on {
            set(&machine, on, "disableAllHooks", json!(false));
        }
        let ran = machine.run(&["doctor"]);
        if is_sound {
            ran.ok();
        } else {
            ran.fails_with(&format!("{off} switches all hooks off with `disableAllHooks`. Remove that."));
        }
    }
}

#[test]
fn a_variable_can_switch_claude_codes_hooks_off() {
    let mut machine = with_hook(&["claude"]);
    machine.env.push(("CLAUDE_CODE_SIMPLE", "0".into()));
    machine.run(&["doctor"]).ok();
    machine.env.push(("CLAUDE_CODE_SIMPLE", "1".into()));
    machine.run(&["doctor"]).fails_with("CLAUDE_CODE_SIMPLE switches all hooks off. Unset it.");
}

#[test]
fn the_switch_of_an_agent_that_has_no_hook_is_no_problem() {
    let machine = with_hook(&["cursor"]);
    set(&machine, "home/.claude/settings.json", "disableAllHooks", json!(true));
    machine.write("home/.codex/config.toml", "not TOML");
    machine.run(&["doctor"]).ok();
}

#[test]
fn gemini_skips_a_hook_that_any_of_its_settings_disable() {
    for (file, config, cause) in [
        ("home/.gemini/settings.json", json!({"disabled": ["callgate"]}), "lists `callgate` in `hooksConfig.disabled`"),
        ("project/.gemini/settings.json", json!({"enabled": false}), "with `hooksConfig.enabled`"),
        ("system/settings.json", json!({"enabled": false}), "Ask your admin"),
        ("system/system-defaults.json", json!({"disabled": ["callgate"]}), "Take it out"),
    ] {
        let mut machine = with_hook(&["gemini", "--user"]);
        machine.env.push(("GEMINI_CLI_SYSTEM_SETTINGS_PATH", machine.root.join("system/settings.json")));
        set(&machine, file, "hooksConfig", json!({"enabled": true, "disabled": ["another"]}));
        machine.run(&["doctor"]).ok();
        set(&machine, file, "hooksConfig", config);
        machine.write(file, format!("\u{feff}// Mine.\r\n{}\r\n", machine.read(file)));
        machine.run(&["doctor"]).fails_with(cause);
    }
}

#[test]
fn gemini_has_no_hook_in_a_subfolder_or_a_folder_that_it_distrusts() {
    let machine = Machine::new();
    assert!(machine.run(&["install", "gemini"]).err.contains("no hook when it is started in a subfolder"));
    machine.run(&["install", "claude"]).ok();
    machine.run(&["doctor"]).ok();
    run_in(&machine, "project/src", &["doctor"]).fails_with("only from the folder where it starts");
    machine.run(&["install", "gemini", "--user"]).ok();
    run_in(&machine, "project/src", &["doctor"]).ok();

    let record = "home/.gemini/trustedFolders.json";
    set(&machine, record, &machine.path(""), json!("DO_NOT_TRUST"));
    machine.run(&["doctor"]).fails_with("runs no hook there");
    set(&machine, record, &machine.path("project/src"), json!("TRUST_PARENT"));
    assert!(!machine.run(&["doctor"]).ok().contains("trust"));
}

#[test]
fn every_command_follows_a_moved_folder() {
    for (agent, variable, file) in [
        ("claude", "CLAUDE_CONFIG_DIR", "moved/settings.json"),
        ("codex", "CODEX_HOME", "moved/hooks.json"),
        ("gemini", "GEMINI_CLI_HOME", "moved/.gemini/settings.json"),
        ("copilot", "COPILOT_HOME", "moved/hooks/callgate.json"),
    ] {
        let mut machine = with_hook(&[agent, "--user"]);
        machine.run(&["install", "cursor"]).ok();
        machine.env.push((variable, machine.root.join("moved")));
        machine.run(&["doctor"]).fails_with(&format!("{variable} makes the agent read {}", machine.path(file)));

        machine.run(&["install", agent, "--user"]).ok();
        let checked = machine.run(&["doctor"]).out;
        assert!(checked.lines().any(|line| line.starts_with("ok") && line.contains(file)), "{checked}");
        machine.run(&["uninstall", agent, "--user"]).ok();
        assert!(!machine.root.join("moved").exists());

        // Claude Code gets a run's hook in the workspace.
        if agent != "claude" {
            machine.env.push((variable, "../moved".into()));
            let during = machine.run(&["run", "--agent", agent, "--", "cat", &machine.path(file)]).ok();
            assert!(during.contains("--entry run"), "{during}");
        }
    }
}

/// Codex's record of trust in the hook that `install` writes.
fn codex_trust(machine: &Machine, file: &str, entry: &str) -> String {
    let command = format!("{BINARY} hook codex --entry {entry} --hold 285");
    let hook = json!({"async": false, "command": command, "onFailure": "block", "timeout": 300, "type": "command"});
    let digest = sha256(json!({"event_name": "pre_tool_use", "hooks": [hook], "matcher": "*"}).to_string());
    format!("[hooks.state.'{}:pre_tool_use:0:0']\ntrusted_hash = 'sha256:{digest}'\n", machine.path(file))
}

#[test]
fn codex_runs_a_hook_only_as_it_was_trusted() {
    let hooks = "home/.codex/hooks.json";
    let config = "home/.codex/config.toml";
    let machine = with_hook(&["codex", "--user"]);
    let trust = codex_trust(&machine, hooks, "user");
    for (text, cause) in [
        (format!("{trust}enabled = false"), "enable it in /hooks"),
        (format!("features.hooks = false\n{trust}"), "`features.hooks = false`"),
        (format!("{trust}[features]\ncodex_hooks = false"), "`features.codex_hooks = false`"),
        (trust.replace("sha256:", "sha256:0"), "`trusted_hash` is stale"),
        (trust.replace(":0:0", ":1:0"), "is not trusted yet"),
        (format!("# {}", trust.replace('\n', " ")), "is not trusted yet"),
        (format!("{trust}oops"), "config.toml: line 3 is not valid TOML"),
    ] {
        machine.write(config, text);
        machine.run(&["doctor"]).fails_with(cause);
    }
    machine.write(config, format!("\u{feff}# features.hooks = false\n{trust}").replace('\n', "\r\n"));
    machine.run(&["doctor"]).ok();
    machine.run(&["install", "codex", "--user", "--policy", "read-only"]).ok();
    machine.run(&["doctor"]).fails_with("trust it again in /hooks");
}

#[test]
fn the_hook_that_answers_codexs_prompts_is_named_and_must_run() {
    let hooks = "home/.codex/hooks.json";
    let machine = with_hook(&["codex", "--user", "--answer-prompts"]);
    let command = format!("{BINARY} hook codex --entry user --hold 285 --answer-prompts");
    let trust = |event: &str, hook: Value| {
        let digest = sha256(json!({"event_name": event, "hooks": [hook], "matcher": "*"}).to_string());
        format!("[hooks.state.'{}:{event}:0:0']\ntrusted_hash = 'sha256:{digest}'\n", machine.path(hooks))
    };
    let hook = json!({"async": false, "command": command, "onFailure": "block", "timeout": 300, "type": "command"});
    machine.write("home/.codex/config.toml", trust("pre_tool_use", hook));
    machine.run(&["doctor"]).fails_with("is not trusted yet");
    let hook = json!({"async": false, "command": command, "timeout": 10, "type": "command"});
    machine.append("home/.codex/config.toml", trust("permission_request", hook));
    assert_eq!(machine.run(&["doctor"]).ok().matches("can run outside the agent's sandbox").count(), 1);
    edit(&machine, hooks, |settings| settings["hooks"]["PermissionRequest"] = json!([]));
    machine.run(&["doctor"]).fails_with("has lost its hook for PermissionRequest");
}

#[test]
fn codex_reads_a_projects_files_once_its_folder_is_trusted() {
    let machine = with_hook(&["codex"]);
    let trust = codex_trust(&machine, "project/.codex/hooks.json", "project");
    let config = machine.write("home/.codex/config.toml", &trust);
    machine.run(&["doctor"]).fails_with("trust the folder");
    machine.write(&config, format!("{trust}[projects.'{}']\ntrust_level = 'trusted'", machine.path("project")));
    run_in(&machine, "project/src", &["doctor"]).ok();
    machine.write("project/src/.codex/config.toml", "[features]\nhooks = false");
    machine.run(&["doctor"]).ok();
    run_in(&machine, "project/src", &["doctor"]).fails_with("src/.codex/config.toml switches all hooks off");
}

#[test]
fn copilots_off_switch_counts_in_its_own_files_and_a_trusted_projects() {
    for (file, needs_trust) in [
        ("home/.copilot/settings.json", false),
        ("home/.copilot/hooks/callgate.json", false),
        ("project/.github/copilot/settings.json", true),
        ("project/.claude/settings.local.json", true),
    ] {
        let machine = with_hook(&["copilot", "--user"]);
        set(&machine, file, "disableAllHooks", json!(true));
        assert_eq!(machine.run(&["doctor"]).code == 0, needs_trust, "{file}");
        set(&machine, "home/.copilot/config.json", "trustedFolders", json!([machine.root]));
        machine.run(&["doctor"]).fails_with(&format!("{file} switches all hooks off"));
    }
}

#[test]
fn copilot_can_disable_one_hook_by_its_digest() {
    let machine = with_hook(&["copilot", "--user"]);
    set(&machine, "home/.copilot/settings.json", "disabledHooks", json!([sha256("another")]));
    assert!(!machine.run(&["doctor"]).ok().contains("disabledHooks"));
    let hook =
        json!({"type": "command", "bash": format!("{BINARY} hook copilot --entry user --hold 285"), "timeoutSec": 300});
    set(&machine, "home/.copilot/settings.json", "disabledHooks", json!([sha256(format!("preToolUse\0{hook}"))]));
    machine.run(&["doctor"]).fails_with("lists the hook in `disabledHooks`");
}

#[test]
fn cursor_ignores_a_linked_file() {
    let machine = Machine::new();
    let real = machine.write("home/dotfiles/hooks.json", "{}");
    fs::create_dir(machine.path("home/.cursor")).unwrap();
    symlink(real, machine.path("home/.cursor/hooks.json")).unwrap();
    assert!(machine.run(&["install", "cursor", "--user"]).err.contains("is a symbolic link, which Cursor ignores"));
    machine.run(&["doctor"]).fails_with("Put a copy in its place");
}

#[test]
fn a_hook_that_was_edited_to_miss_calls_is_found() {
    let claude = "project/.claude/settings.local.json";
    let machine = with_hook(&["claude"]);
    edit(&machine, claude, |settings| settings["hooks"]["PreToolUse"][0]["matcher"] = json!("Read"));
    machine.run(&["doctor"]).fails_with("is run for some calls only");
    machine.run(&["install", "claude"]).ok();
    edit(&machine, claude, |settings| settings["hooks"]["PreToolUse"][0]["hooks"][0]["async"] = json!(true));
    machine.run(&["doctor"]).fails_with("where it stops nothing");

    let machine = with_hook(&["cursor"]);
    edit(&machine, "project/.cursor/hooks.json", |settings| settings["hooks"]["beforeShellExecution"] = json!([]));
    machine.run(&["doctor"]).fails_with("has lost its hook for beforeShellExecution");
    machine.run(&["install", "cursor"]).ok();
    machine.run(&["doctor"]).ok();
}

#[test]
fn a_policys_warnings_are_shown_and_fail_nothing() {
    let machine = with_hook(&["claude"]);
    let rules = "[[rule]]\nverdict = 'deny'\nrun = 'make'\n[[rule]]\nid = 'idle'\nverdict = 'allow'\nrun = 'make test'";
    machine.write("state/policy.toml", rules);
    let checked = machine.run(&["doctor"]).ok();
    assert!(checked.contains("policy.toml:4: warning: rule `idle` can never matter"), "{checked}");
}
