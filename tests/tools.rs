//! The engine treats each of the agents' tools as `cases/tools.toml` classes it.

use std::fs;

use callgate::{Call, Verdict};
use serde_json::{Value, json};

use crate::support::{Machine, case_file};

/// Each class has one rule that can stop it.
const POLICY: &str = "
default = 'allow'
rule = [
    { id = 'run', verdict = 'deny', run = 'shutdown' },
    { id = 'read', verdict = 'deny', read = ['**/.env', '/vault/**'] },
    { id = 'write', verdict = 'deny', write = '**/frozen' },
    { id = 'fetch', verdict = 'deny', fetch = 'closed.example' },
]";

/// A value for an argument, and the rule that must deny it, if any.
struct Trial {
    value: String,
    rule: Option<&'static str>,
}

fn trials(class: &str) -> Vec<Trial> {
    let denied = |value: &str, rule| Trial { value: value.into(), rule: Some(rule) };
    let free = |value: &str| Trial { value: value.into(), rule: None };
    let patch = |file| format!("*** Begin Patch\n*** Add File: {file}\n+x\n*** End Patch");
    match class {
        "shell" => vec![denied("shutdown", "run"), denied("cat .env", "read"), free("ls")],
        "folder" => vec![denied("/vault", "read"), free("/srv")],
        "read" | "search" | "filter" => vec![denied(".env", "read"), free("frozen")],
        "write" => vec![denied("frozen", "write"), free("notes")],
        "patch" => vec![denied(&patch("frozen"), "write"), free(&patch("notes"))],
        "fetch" => vec![denied("https://closed.example/a", "fetch"), free("https://open.example/a")],
        "list" | "other" => vec![free(".env")],
        _ => unreachable!("`{class}` is not a class"),
    }
}

fn arguments(name: &str, class: &str, value: &str) -> Value {
    let mut arguments = match (name.strip_suffix("[]"), name.split_once('.')) {
        _ if name.is_empty() => return json!(value),
        (Some(name), _) => json!({name: [value]}),
        (_, Some((name, key))) => json!({name: {key: value}}),
        _ => json!({name: value}),
    };
    match class {
        "folder" => arguments["command"] = json!("cat key"),
        "search" | "filter" => arguments["pattern"] = json!("key"),
        _ => {}
    }
    arguments
}

fn agents() -> Vec<(String, Value)> {
    let table: Value = toml::from_str(&fs::read_to_string(case_file("tools.toml")).unwrap()).unwrap();
    table.as_object().unwrap().clone().into_iter().collect()
}

#[test]
fn each_argument_is_judged_as_its_class_says() {
    let machine = Machine::new();
    let gate = machine.builder().policy_text("classes", POLICY).build().unwrap();
    let mut wrong = Vec::new();
    for (agent, classes) in agents() {
        for (tool, classed) in classes["tools"].as_object().unwrap() {
            let check =
                |args: &Value| gate.check(&Call::new(tool, args).agent(&agent).workspace(machine.path("project")));
            for (name, class) in classed.as_object().unwrap() {
                let class = class.as_str().unwrap();
                if matches!(class, "foreign-shell" | "stdin") {
                    assert_eq!(check(&arguments(name, class, "ls")).verdict, Verdict::Ask, "{agent} {tool}");
                    continue;
                }
                for Trial { value, rule } in trials(class) {
                    let args = arguments(name, class, &value);
                    let decision = check(&args);
                    let is_right = match rule {
                        Some(rule) => decision.verdict == Verdict::Deny && decision.rule == rule,
                        // Alone, it may leave the call without the file that the tool needs.
                        None if class == "other" => decision.verdict < Verdict::Deny,
                        None => decision.verdict < Verdict::Ask,
                    };
                    if !is_right {
                        wrong.push(format!("{agent} {tool} {args}: {:?} by {}", decision.verdict, decision.rule));
                    }
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn balanced_adds_no_prompt_to_the_other_tools() {
    let machine = Machine::new();
    let gate = machine.builder().build().unwrap();
    for (agent, classes) in agents() {
        for tool in classes["others"].as_array().unwrap() {
            let call = Call::new(tool.as_str().unwrap(), "{}").agent(&agent).workspace(machine.path("project"));
            assert!(gate.check(&call).verdict < Verdict::Ask, "{agent} {tool}");
        }
    }
}
