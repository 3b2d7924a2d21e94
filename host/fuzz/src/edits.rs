//! The edits of `callgate allow`.

use callgate_core::wit::{Amendment, Destination, OwnRule};
use callgate_reports::allow::fuzzing::edited;
use serde_json::Value;

const ADDED: &str = "run = \"added\"\n";

fn value(text: &str) -> Option<Value> {
    toml::from_str(text).ok()
}

/// How many tables are the one that is added.
fn additions(value: &Value) -> usize {
    match value {
        Value::Object(members) => usize::from(value["run"] == "added") + members.values().map(additions).sum::<usize>(),
        Value::Array(items) => items.iter().map(additions).sum(),
        _ => 0,
    }
}

/// However a policy is written, an edit is refused, or adds one table and leaves the other keys as they are.
pub fn edits(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let Some(before) = value(&text).filter(|_| !text.contains("Added.")) else { return };
    let own_rule = |line| Destination::OwnRule(OwnRule { source: String::new(), line, id: "own".into() });
    for destination in [Destination::NewRule, Destination::PresetRule("push".into()), own_rule(1), own_rule(2)] {
        let Ok(longer) = edited(&text, &[Amendment { destination, toml: ADDED.into() }]) else { continue };
        let after = value(&longer).unwrap();
        assert_eq!(additions(&after), additions(&before) + 1, "{longer}");
        for (key, kept) in before.as_object().unwrap().iter().filter(|(key, _)| *key != "rule" && *key != "override") {
            assert_eq!(&after[key], kept);
        }
    }
}
