//! Merging into an admin's file, and taking the hook out of one that has no record of its bytes.

use serde_json::{Value, json};

use super::merge;
use crate::agent::Agent;
use crate::found::hooks_in;
use crate::install::Entry;

const PROGRAM: &str = "/opt/our tools/callgate";

struct File {
    entry: Entry,
}

impl File {
    fn of(name: &str) -> Self {
        let entry = Entry::managed(Agent::all().find(|agent| agent.name() == name).unwrap()).unwrap();
        Self { entry }
    }

    fn install(&self, text: &str) -> Result<String, String> {
        let bytes = merge::install(text.as_bytes(), &self.entry, &format!("'{PROGRAM}' hook --entry admin"))?;
        Ok(String::from_utf8(bytes).unwrap())
    }

    fn uninstall(&self, text: &str, before: Option<&str>) -> Option<String> {
        let before = before.map(|text| self.value(text));
        let bytes = merge::uninstall(text.as_bytes(), &self.entry, before.as_ref()).unwrap()?;
        Some(String::from_utf8(bytes).unwrap())
    }

    fn value(&self, text: &str) -> Value {
        merge::value(text.as_bytes(), &self.entry).unwrap()
    }
}

#[test]
fn a_new_file_has_a_hook_for_each_event_and_goes_with_it() {
    for agent in Agent::all().filter(|agent| agent.has_managed_hook()) {
        let file = File::of(agent.name());
        let installed = file.install("").unwrap();
        let value = file.value(&installed);
        let words: Vec<_> = hooks_in(&value).into_iter().map(|hook| hook.words).collect();
        let events = (agent.profile().settings.hooks)("").len();
        assert_eq!(words, vec![[PROGRAM, "hook", "--entry", "admin"]; events], "{installed}");
        assert_eq!(file.uninstall(&installed, None), None, "{installed}");
    }
}

#[test]
fn toml_keeps_its_text_however_it_is_written() {
    let file = File::of("codex");
    for text in [
        "# Only a comment.\n",
        "allowed_sandbox_modes = [\n  'read-only', # Why.\n]\n\n[features] # Ours.\napps = false\n\n[rules]\n# The end.\n",
        "\u{feff}# Ours.\r\nnote = \"\"\"\r\na\r\nb\"\"\"\r\n\r\n[features]\r\nhooks = true # Stays.\r\n",
        "features.apps = false\nhooks.managed_dir = '/opt/hooks'\n",
        "features = { hooks = true }\nhooks = { Stop = [] }\n",
        "[hooks]\nPreToolUse = [{ hooks = [{ command = 'audit' }] }]\n",
        "# Audit.\n[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ncommand = 'callgate hook --policy /etc/own.toml'\n\n[z]\n",
    ] {
        let installed = file.install(text).unwrap();
        let value = file.value(&installed);
        assert_eq!(value["features"]["hooks"], true, "{installed}");
        assert_eq!(hooks_in(&value).iter().filter(|hook| hook.words[0] == PROGRAM).count(), 2, "{installed}");
        assert_eq!(installed.replace("\r\n", "").contains('\n'), !text.contains('\r'), "{installed:?}");
        let restored = file.uninstall(&installed, Some(text)).unwrap();
        assert_eq!(restored.replace(' ', ""), text.replace(' ', ""), "{installed}");
    }
}

#[test]
fn json_keeps_its_text() {
    let file = File::of("gemini");
    for text in [
        "\u{feff}// Ours.\r\n{\r\n\t\"big\":  12345678901234567890123 /* Why. */\r\n}\r\n",
        "{\n  \"hooksConfig\": {\n    \"notifications\": false\n  }\n}",
        "{\n  \"hooksConfig\": {\"enabled\": true},\n  \"hooks\": {\n    \"BeforeTool\": [\n      {\"command\": \"callgate hook\"}\n    ]\n  }\n}",
    ] {
        let installed = file.install(text).unwrap();
        assert_eq!(file.value(&installed)["hooksConfig"]["enabled"], true, "{installed}");
        assert_eq!(installed.replace("\r\n", "").contains('\n'), !text.contains('\r'), "{installed:?}");
        assert_eq!(file.uninstall(&installed, Some(text)).as_deref(), Some(text));
    }
}

#[test]
fn what_an_admin_has_added_since_stays_with_the_switch_that_it_needs() {
    let file = File::of("codex");
    let installed =
        file.install("").unwrap().replace("[[hooks.PermissionRequest]]", "# Ticket 7.\n[[hooks.PermissionRequest]]");
    let edited = installed.replacen("hooks = [{", "hooks = [{ command = 'audit' }, {", 1);
    let rest = file.uninstall(&edited, Some("")).unwrap();
    let group = json!({"matcher": "*", "hooks": [{"command": "audit"}]});
    assert_eq!(file.value(&rest), json!({"features": {"hooks": true}, "hooks": {"PreToolUse": [group]}}));
    assert!(rest.contains("# Ticket 7.\n"), "{rest}");
}

#[test]
fn a_file_that_cannot_take_the_hook_is_refused() {
    for (agent, text, cause) in [
        ("codex", "a = 1\nkey = secret", "line 2 is not valid TOML"),
        ("codex", "[features]\nhooks = false", "switches all hooks off with `features.hooks`"),
        ("codex", "features = 1", "its `features` is not a table"),
        ("codex", "hooks = []", "its `hooks` is not a table"),
        ("codex", "[hooks.PreToolUse]", "its `hooks.PreToolUse` is not a list"),
        ("gemini", r#"{"hooksConfig": {"enabled": false}}"#, "switches all hooks off with `hooksConfig.enabled`"),
        ("gemini", r#"{"hooksConfig": []}"#, "its `hooksConfig` is not an object"),
        ("cursor", "// A comment.\n{}", "not valid JSON"),
    ] {
        let refusal = File::of(agent).install(text).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
