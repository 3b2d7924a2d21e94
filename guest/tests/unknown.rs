//! A policy that was written for a later engine is refused whole, and never applied in part.

#![allow(clippy::unwrap_used, clippy::panic, reason = "tests stop at any failure")]

use callgate_engine::compile;
use callgate_engine::wit::{Layer, Problem, Source};
use serde_json::{Value, json};

/// A policy with every key that the engine knows.
fn whole_policy() -> Value {
    let limit = json!({"ask": 1, "deny": 2});
    let bounds = json!({"min": 1, "max": 2});
    let condition = json!({
        "run": "git push", "read": "{workspace}/a", "write": "{tmp}/b", "delete": "~/c", "path": "{outside}",
        "fetch": "example.com", "mcp": "slack/*", "tool": "WebSearch",
        "flags": ["-f"], "only_flags": ["-v"], "exact": true, "words": "*drop*", "recursive": true, "read_only": true,
        "bulk": true, "shows_secret": true,
        "subcommand": "delete", "query": ["drop"], "help": false, "dry_run": false,
        "args": {"a": {"equals": 1, "one_of": [1], "glob": "*", "regex": "1", "min": 0, "max": 2, "exists": true}},
        "when": {
            "session_usd": bounds, "session_tokens": bounds, "session_calls": bounds,
            "day_usd": bounds, "day_tokens": bounds, "day_calls": bounds, "open_todos": bounds,
        },
    });
    let example = json!({"tool": "post", "server": "slack", "read_only": true});
    let mut rule = json!({
        "id": "all", "verdict": "deny", "reason": "No.", "observe": false, "certain": false,
        "except": [condition], "matches": ["git push", example], "misses": [example],
    });
    rule.as_object_mut().unwrap().extend(condition.as_object().unwrap().clone());
    json!({
        "version": 1, "extends": ["secrets"], "default": "ask", "observe": false,
        "wrappers": ["quietly", {"run": "retry", "options": ["-d="], "operands": 1}],
        "approvals": {"mode": "queue", "request_seconds": 1, "grant_seconds": 1, "wait_seconds": 1},
        "budget": {
            "session_usd": limit, "session_tokens": limit, "session_calls": limit,
            "day_usd": limit, "day_tokens": limit, "day_calls": limit, "unmeasured": "deny",
        },
        "modules": {
            "trusted_keys": [format!("ed25519:{}", "A".repeat(44))], "required": ["scan"], "minimum": {"scan": 2},
        },
        "override": {"secrets": {"enabled": true, "verdict": "ask", "observe": false, "except": {"read": ".env.test"}}},
        "rule": [rule],
    })
}

/// The same with no preset of its own, as a project's mostly is. Overrides are then not read until it is trusted.
fn project_policy() -> Value {
    let mut policy = whole_policy();
    policy.as_object_mut().unwrap().shift_remove("extends");
    policy.as_object_mut().unwrap().shift_remove("override");
    policy
}

fn members(table: &Value) -> Vec<String> {
    table.as_object().unwrap().iter().map(|(key, value)| format!("{key:?} = {}", inline(value))).collect()
}

fn inline(value: &Value) -> String {
    match value {
        Value::Object(_) => format!("{{ {} }}", members(value).join(", ")),
        Value::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        _ => value.to_string(),
    }
}

fn compiled(layer: Layer, policy: &Value) -> Result<Vec<u8>, Problem> {
    compile(&[Source { layer, name: "later.toml".into(), text: Some(members(policy).join("\n")), supplement: false }])
}

/// The JSON pointers of a value and of all that it holds.
fn pointers(value: &Value, own: String, found: &mut Vec<String>) {
    match value {
        Value::Object(table) => table.iter().for_each(|(key, value)| pointers(value, format!("{own}/{key}"), found)),
        Value::Array(items) => (0..).zip(items).for_each(|(at, item)| pointers(item, format!("{own}/{at}"), found)),
        _ => {}
    }
    found.push(own);
}

/// Offers each value of the policies to `change`, and fails with every changed policy that some layer accepts.
fn assert_refused(change: impl Fn(&str, &Value) -> Option<Value>) {
    let mut tried = 0;
    let mut accepted = Vec::new();
    for (layer, policy) in
        [(Layer::Admin, whole_policy()), (Layer::User, whole_policy()), (Layer::Project, project_policy())]
    {
        compiled(layer, &policy).unwrap();
        let mut all = Vec::new();
        pointers(&policy, String::new(), &mut all);
        for pointer in all {
            let Some(changed) = change(&pointer, policy.pointer(&pointer).unwrap()) else { continue };
            let mut later = policy.clone();
            *later.pointer_mut(&pointer).unwrap() = changed;
            tried += 1;
            match compiled(layer, &later) {
                Ok(_) => accepted.push(format!("{layer:?}: {pointer}")),
                Err(problem) => assert!(problem.source == "later.toml" && problem.line > 0, "{pointer}: {problem:?}"),
            }
        }
    }
    assert!(tried > 0, "nothing was changed");
    assert!(accepted.is_empty(), "these changes are accepted:\n{}", accepted.join("\n"));
}

/// Sets the values whose pointers end so.
fn assert_value_refused(end: &str, later: impl Into<Value>) {
    let later = later.into();
    assert_refused(|pointer, _| pointer.ends_with(end).then(|| later.clone()));
}

#[test]
fn a_key_or_a_table_in_any_table() {
    for later in [json!(true), json!({"later": true})] {
        assert_refused(|pointer, value| {
            // The keys of these two are names, which have their own tests.
            let holds_names = pointer.ends_with("/args") || pointer == "/override";
            let mut table = value.as_object().filter(|_| !holds_names)?.clone();
            table.insert("later".into(), later.clone());
            Some(table.into())
        });
    }
}

#[test]
fn a_table_in_place_of_any_other_value() {
    assert_refused(|_, value| (!value.is_object()).then(|| json!({"later": true})));
}

#[test]
fn a_word_in_place_of_a_switch_a_number_or_a_table() {
    assert_refused(|pointer, value| {
        let takes_any_value = ["/args/a", "/equals", "/one_of/0"].iter().any(|end| pointer.ends_with(end));
        let has_short_form = ["/wrappers/1", "/matches/1", "/misses/0"].iter().any(|end| pointer.ends_with(end));
        let takes_text = value.is_string() || value.is_array() || takes_any_value || has_short_form;
        (!pointer.is_empty() && !takes_text).then(|| json!("later"))
    });
}

#[test]
fn a_version() {
    for version in [json!(0), json!(2), json!(1.1), json!("1"), json!([1])] {
        assert_value_refused("/version", version);
    }
}

#[test]
fn a_choice() {
    for end in ["/verdict", "/default", "/unmeasured", "/mode", "/extends/0", "/query/0"] {
        assert_value_refused(end, "later");
    }
    assert_value_refused("/extends/0", "balanced@2");
    assert_value_refused("/extends/0", "./base.toml");
    assert_value_refused("/trusted_keys/0", format!("ed448:{}", "A".repeat(44)));
    let preset = Source { layer: Layer::User, name: "later".into(), text: None, supplement: false };
    assert!(compile(&[preset]).is_err());
}

#[test]
fn an_override_of_a_later_rule() {
    for layer in [Layer::Admin, Layer::User, Layer::Project] {
        let mut policy = whole_policy();
        policy["override"]["later"] = json!({"enabled": false});
        assert!(compiled(layer, &policy).is_err());
    }
}

/// The first release loads such a file. Nothing of it is lost, since no override of an untrusted project applies.
#[test]
fn an_untrusted_projects_overrides_stay_unread() {
    let mut policy = project_policy();
    policy["override"] = json!({"secrets": {"later": true}});
    assert!(compiled(Layer::Project, &policy).is_ok());
}

#[test]
fn a_placeholder_in_a_pattern() {
    let paths = ["/read", "/write", "/delete", "/path"];
    for end in paths.into_iter().chain(["/0/run", "/fetch", "/mcp", "/0/tool", "/words", "/subcommand", "/glob"]) {
        for pattern in ["{later}", "{later}/a", "a/{later}", "{later}/{a,b}", "{{later},a}", "${LATER}/a"] {
            assert_refused(|pointer, _| {
                let is_example = pointer.contains("/misses/");
                (pointer.ends_with(end) && !is_example).then(|| pattern.into())
            });
        }
    }
    for end in paths {
        for pattern in ["$LATER/a", "~later/a", "!a"] {
            assert_value_refused(end, pattern);
        }
    }
    assert_value_refused("/flags/0", "--branch={later}");
}

/// These take any text, so this engine cannot tell a later meaning from a name. A new feature must not be spelled
/// like one of them alone: it needs a new key as well, or a new `version`.
#[test]
fn what_is_taken_for_plain_text() {
    for (pointer, text) in [
        ("/rule/0/args/a", json!({"later": 1})),
        ("/rule/0/args/a", json!("{later}")),
        ("/rule/0/reason", json!("{{later}}")),
        ("/rule/0/run", json!("$LATER/tool")),
        ("/rule/0/read", json!("a/$LATER")),
        ("/wrappers/0", json!("{later}/tool")),
    ] {
        let mut policy = whole_policy();
        *policy.pointer_mut(pointer).unwrap() = text;
        compiled(Layer::User, &policy).unwrap();
    }
}
