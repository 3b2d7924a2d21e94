//! callgate beside other gates, each with as much of the 100 rules as it can express.

use std::fmt::Write;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use callgate::{Call, Gate, Verdict};
use serde_json::{Value, json};

use crate::{hook, median, plain, run, truth};

const ROUNDS: usize = 100;
const COMMAND: &str = "git status --short";

/// The rules of [`crate::policy`] for Codex, OPA and Cedar. None of them reads a shell command, so each is given its words.
fn translations() -> [String; 3] {
    let mut codex = String::from("prefix_rule(pattern=['git', 'status'], decision='allow')\n");
    let mut rego = String::from("package gate\nverdicts contains \"allow\" if startswith(input.path, \"/project/\")\n");
    rego += "verdicts contains \"allow\" if { input.argv[0] == \"git\"; input.argv[1] == \"status\" }\n";
    let mut cedar = String::new();
    let mut add_cedar =
        |effect: &str, when: &str| writeln!(cedar, "{effect}(principal, action, resource) when {{ {when} }};").unwrap();
    add_cedar("permit", "context.path like \"/project/*\"");
    add_cedar("permit", "context.program == \"git\" && context.verb == \"status\"");
    for n in 2..100 {
        let (verdict, in_rego, in_cedar) = match n % 5 {
            0 => {
                writeln!(codex, "prefix_rule(pattern=['tool{n}', 'build'], decision='allow')").unwrap();
                (
                    "allow",
                    format!("input.argv[0] == 'tool{n}'; input.argv[1] == 'build'"),
                    format!("context.program == 'tool{n}' && context.verb == 'build'"),
                )
            }
            1 => {
                writeln!(codex, "prefix_rule(pattern=['git', 'task{n}', ['--force', '-f']], decision='forbidden')")
                    .unwrap();
                (
                    "deny",
                    format!("input.argv[0] == 'git'; input.argv[1] == 'task{n}'; input.argv[_] in {{'--force', '-f'}}"),
                    format!(
                        "context.program == 'git' && context.verb == 'task{n}' && context.words.containsAny(['--force', '-f'])"
                    ),
                )
            }
            2 => (
                "deny",
                format!("glob.match('**/secret{n}/**', ['/'], input.path)"),
                format!("context.path like '*/secret{n}/*'"),
            ),
            3 => (
                "ask",
                format!("input.tool == 'server{n}/post'; input.channel == '#general'"),
                format!("context.tool == 'server{n}/post' && context.channel == '#general'"),
            ),
            _ => (
                "ask",
                format!("input.host == 'host{n}.example.com'"),
                format!("context.host == 'host{n}.example.com'"),
            ),
        };
        writeln!(rego, "verdicts contains \"{verdict}\" if {{ {} }}", in_rego.replace('\'', "\"")).unwrap();
        add_cedar(if verdict == "allow" { "permit" } else { "forbid" }, &in_cedar.replace('\'', "\""));
    }
    [codex, rego, cedar]
}

fn output(command: &mut Command, payload: &Path) -> String {
    let output = command.stdin(File::open(payload).unwrap()).output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn chart(title: &str, unit: &str, rows: &[(&str, f64)], ours: usize) {
    let longest = rows.iter().map(|row| row.1).fold(0.0, f64::max);
    println!("{title}");
    for (name, time) in rows {
        let bar = "█".repeat((40.0 * time / longest).ceil() as usize);
        println!("  {name:23}{time:7.1} {unit} {:6.2}×  {bar}", time / rows[ours].1);
    }
}

/// `tools` holds `codex`, `opa`, `cc-safety-net`, `node` and a `python3` that has cedarpy.
pub(crate) fn race(folder: &Path, policy: &Path, tools: &Path) {
    let peer = |program: &str, words: &[&str]| {
        let mut command = plain(folder, tools.join(program));
        command.args(words).env("PATH", tools).current_dir(folder);
        command
    };
    for (name, text) in ["gate.rules", "gate.rego", "gate.cedar"].into_iter().zip(translations()) {
        fs::write(folder.join(name), text).unwrap();
    }
    let (payload, words): (_, Vec<&str>) = (folder.join("race.json"), COMMAND.split(' ').collect());
    let request = json!({"session_id": "bench", "cwd": folder.join("project"), "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": COMMAND}});
    fs::write(&payload, request.to_string()).unwrap();
    fs::write(folder.join("input.json"), json!({"argv": words, "tool": "Bash", "path": "", "host": ""}).to_string())
        .unwrap();
    let query = ["--data", "gate.rego", "--input", "input.json", "--format", "json", "data.gate.verdicts"];
    let mut sides = [
        ("/bin/true", plain(folder, truth()), ""),
        ("callgate hook", hook(folder, policy), "\"allow\""),
        (
            "codex execpolicy check",
            peer("codex", &[&["execpolicy", "check", "--rules", "gate.rules"], &*words].concat()),
            "\"allow\"",
        ),
        ("opa eval", peer("opa", &[&["eval"], &query[..]].concat()), "\"allow\""),
        ("cc-safety-net", peer("cc-safety-net", &["hook", "--claude-code"]), ""),
    ];
    for (name, command, expected) in &mut sides {
        let said = output(command, &payload);
        assert!(said.contains(*expected) && !said.contains("deny"), "{name}: {said}");
        command.stderr(std::process::Stdio::null());
    }
    let rounds: Vec<_> = (0..ROUNDS).map(|_| sides.each_mut().map(|side| run(&mut side.1, &payload).0)).collect();
    let rows: Vec<_> = sides
        .iter()
        .enumerate()
        .map(|(at, side)| (side.0, 1e3 * median(rounds.iter().map(|round| round[at]).collect())))
        .collect();
    chart(&format!("A whole process that decides `{COMMAND}`:"), "ms", &rows, 1);

    let gate = Gate::builder().home(folder.join("state")).policy(policy).build().unwrap();
    let call = Call::shell(COMMAND).workspace(folder.join("project"));
    let timed = |_| {
        let start = Instant::now();
        assert_eq!(gate.check(&call).verdict, Verdict::Allow);
        start.elapsed()
    };
    let ours = median((0..20_000).map(timed).collect()) * 1e6;
    let opa: Value =
        serde_json::from_str(&output(&mut peer("opa", &[&["bench"], &query[..]].concat()), &payload)).unwrap();
    let opa = opa["Extra"]["histogram_timer_rego_query_eval_ns_median"].as_f64().unwrap() / 1e3;
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/cedar.py");
    let cedar =
        output(&mut peer("python3", &[&[script, "gate.cedar"], &*words].concat()), &payload).trim().parse().unwrap();
    chart("The same decision in process:", "µs", &[("callgate", ours), ("opa bench", opa), ("Cedar", cedar)], 0);
}

/// It follows [`race`], which has written Cedar's rules. `built` has a driver for each language.
pub(crate) fn languages(folder: &Path, policy: &Path, tools: &Path, built: &Path) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/languages.py");
    let mut command = Command::new(tools.join("python3"));
    command.arg(script).arg(built).arg(policy).arg(folder.join("gate.cedar"));
    assert!(command.status().unwrap().success(), "{command:?}");
}
