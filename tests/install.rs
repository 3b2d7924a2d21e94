//! `install`, `uninstall` and `doctor`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::{BINARY, Machine};

const FILES: [(&str, &str); 5] = [
    ("claude", "project/.claude/settings.local.json"),
    ("codex", "project/.codex/hooks.json"),
    ("cursor", "project/.cursor/hooks.json"),
    ("gemini", "project/.gemini/settings.json"),
    ("copilot", "project/.github/hooks/callgate.json"),
];
const MINE: &str = "\u{feff}{\r\n\t\"big\":  12345678901234567890123,\r\n\t\"hooks\": {\"Stop\": [ {\"command\": \"./mine.sh\"} ]}\r\n}";

#[test]
fn twice_is_once_and_uninstalling_restores_the_exact_bytes() {
    for ((agent, file), original) in
        FILES.into_iter().flat_map(|pair| [None, Some(""), Some(MINE)].map(|original| (pair, original)))
    {
        let machine = Machine::new();
        machine.write("project/.git/info/exclude", "# mine");
        original.map(|text| machine.write(file, text));
        let look = || machine.snapshot(&["project", "home"]);
        let before = look();
        assert!(machine.run(&["install", agent, "--dry-run"]).ok().contains(&format!("hook {agent}")));
        assert_eq!(look(), before);
        for scope in [&[][..], &["--user"]] {
            machine.run(&[&["install", agent], scope].concat()).ok();
            let once = look();
            assert_eq!(machine.run(&[&["install", agent, "--json"], scope].concat()).json()["changed"], false);
            assert!(once != before && look() == once);
        }
        if original == Some(MINE) {
            let text = machine.read(file);
            assert!(
                text.starts_with('\u{feff}')
                    && text.contains("\"big\":  12345678901234567890123,")
                    && !text.replace("\r\n", "").contains('\n'),
                "{text}"
            );
        }
        machine.run(&["uninstall", agent]).ok();
        machine.run(&["uninstall", agent, "--user"]).ok();
        assert_eq!(look(), before, "{agent} {original:?}");
    }
}

#[test]
fn stale_entries_go_and_later_edits_stay() {
    let machine = Machine::new();
    let theirs = json!({"type": "command", "command": "echo callgate hook"});
    let group = |hooks: Value| json!({"hooks": {"PreToolUse": [{"matcher": "*", "hooks": hooks}]}});
    machine.write(
        FILES[0].1,
        group(json!([{"type": "command", "command": "/old/callgate hook claude"}, theirs])).to_string(),
    );
    machine.run(&["install", "claude"]).ok();
    let mut settings: Value = serde_json::from_str(&machine.read(FILES[0].1)).unwrap();
    let ours = json!({"type": "command", "command": format!("{BINARY} hook claude --entry project --hold 285"), "timeout": 300, "onFailure": "block"});
    assert_eq!(
        settings["hooks"]["PreToolUse"],
        json!([{"matcher": "*", "hooks": [theirs]}, {"matcher": "*", "hooks": [ours]}])
    );
    settings["model"] = json!("mine");
    machine.write(FILES[0].1, settings.to_string());
    machine.run(&["uninstall", "claude"]).ok();
    let mut expected = group(json!([theirs]));
    expected["model"] = json!("mine");
    assert_eq!(serde_json::from_str::<Value>(&machine.read(FILES[0].1)).unwrap(), expected);
}

#[test]
fn answering_codexs_prompts_is_an_opt_in_that_can_be_taken_back() {
    let machine = Machine::new();
    let look = || machine.snapshot(&["project", "home"]);
    let before = look();
    machine.run(&["install", "claude", "--answer-prompts"]).fails_with("--answer-prompts is only for codex");
    machine.run(&["install", "codex"]).ok();
    let plain = look();
    assert!(!machine.read(FILES[1].1).contains("--answer-prompts"));

    assert!(machine.run(&["install", "codex", "--answer-prompts"]).err.contains("outside Codex's sandbox"));
    let settings: Value = serde_json::from_str(&machine.read(FILES[1].1)).unwrap();
    let [listener] = settings["hooks"]["PermissionRequest"].as_array().unwrap().as_slice() else {
        unreachable!("{settings}")
    };
    assert!(listener["hooks"][0]["command"].as_str().unwrap().ends_with(" --answer-prompts"));
    machine.run(&["install", "codex"]).ok();
    assert_eq!(look(), plain);

    machine.run(&["install", "codex", "--answer-prompts"]).ok();
    machine.run(&["uninstall", "codex"]).ok();
    assert_eq!(look(), before);
}

#[test]
fn a_config_that_cannot_be_parsed_is_left_alone() {
    let machine = Machine::new();
    for (text, cause) in [
        ("{oops", "not valid JSON"),
        ("// c\n{}", "not valid JSON"),
        ("[]", "not a JSON object"),
        ("{\"hooks\":[]}", "not an object"),
        ("{\"hooks\":{},\"hooks\":{}}", "twice"),
    ] {
        machine.write(FILES[2].1, text);
        machine.run(&["install", "cursor"]).fails_with(cause);
        assert_eq!(machine.read(FILES[2].1), text);
    }
    machine.write(FILES[3].1, "// Gemini allows comments.\n{}\n");
    machine.run(&["install", "gemini"]).ok();
    assert!(machine.read(FILES[3].1).starts_with("// Gemini"));
}

#[test]
fn the_hook_survives_an_upgrade_and_no_path_reaches_a_shared_file() {
    let mut machine = Machine::new();
    assert!(machine.run(&["install", "codex"]).err.contains("names a path on this machine"));
    fs::create_dir(machine.path("bin")).unwrap();
    symlink(BINARY, machine.path("bin/callgate")).unwrap();
    // A shell passes over a folder of that name, as in a checkout's parent.
    fs::create_dir_all(machine.path("sources/callgate")).unwrap();
    machine.env.push(("PATH", format!("{}:{}", machine.path("sources"), machine.path("bin")).into()));
    let said = machine.run(&["install", "codex"]).ok();
    assert!(
        said.contains("/hooks") && said.contains("build-and-test") && !machine.read(FILES[1].1).contains('/'),
        "{said}"
    );

    let real = machine.write("home/dotfiles/claude.json", "{}");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(machine.path("home/.claude")).unwrap();
    symlink(&real, machine.path("home/.claude/settings.json")).unwrap();
    machine.run(&["install", "claude", "--user"]).ok();
    assert!(machine.read("home/dotfiles/claude.json").contains(&machine.path("bin/callgate hook")));
    assert_eq!(fs::metadata(real).unwrap().permissions().mode() & 0o777, 0o640);
}

/// `external/test_managed.py` has all that reads or writes an admin's files.
#[test]
fn options_that_do_not_fit_a_managed_hook_are_refused() {
    let machine = Machine::new();
    for (words, cause) in [
        ("install claude --admin --user", "cannot be used with"),
        ("install claude --admin --all", "cannot be used with"),
        ("install --all", "--admin"),
        ("install claude --program /usr/bin/callgate", "--admin"),
        ("install claude --admin --policy balanced", "Put the policy in /etc/callgate/policy.toml"),
        ("install claude --admin --answer-prompts", "is only for codex"),
        ("install claude --admin --program bin/callgate", "must be an absolute path"),
        ("install claude --admin --program /usr/bin/true", "whose name starts with `callgate`"),
    ] {
        let words: Vec<_> = words.split(' ').chain(["--dry-run"]).collect();
        machine.run(&words).fails_with(cause);
    }
}

#[test]
fn doctor_tries_each_hook_and_finds_what_is_wrong() {
    let machine = Machine::new();
    machine.run(&["doctor"]).fails_with("no agent here has the hook");
    for agent in ["claude", "cursor", "gemini"] {
        machine.run(&["install", agent]).ok();
    }
    machine.run(&["install", "copilot", "--user"]).ok();
    assert_eq!(machine.run(&["doctor"]).ok().matches("the hook denied a sample call").count(), 6);
    let text = machine.read(FILES[0].1);
    for (broken, cause) in [
        (text.replace(BINARY, "/gone/callgate"), "cannot be run"),
        (text.replace(BINARY, "./callgate"), "was not tried"),
        (text.replace("\"block\"", "\"pass\""), "a crash would let the call run"),
        (text.replacen('{', "{\"disableAllHooks\":true,", 1), "switches all hooks off"),
    ] {
        machine.write(FILES[0].1, broken);
        machine.run(&["doctor"]).fails_with(cause);
    }
    machine.run(&["install", "codex"]).ok();
    machine.run(&["doctor"]).fails_with("hooks.json is not trusted yet");
    machine.write("state/policy.toml", "oops = 1");
    machine.run(&["doctor"]).fails_with("policy.toml:1: unknown key");
}
