//! The released engine and a released rule module, in today's host.

use callgate::runner::{build_state, merge_policies};
use callgate::{Answer, Extent, Gate, ModuleKind, Verdict};
use serde_json::json;

use super::{LEAK, LEAK_REASON, POLICY, fixture, gate, shell};
use crate::support::{Machine, said};

const ENGINE_DIGEST: &str = "e49665bf1c8d72bb6e6a8e662e11e0dce7a42d1f333d63609993554a2e38326d";

/// One test has all the engine's jobs, since compiling it is slow.
#[test]
fn the_released_engine_does_every_job() {
    let machine = Machine::new();
    machine.write("state/policy.toml", POLICY);
    let gate = machine.builder().build().unwrap();
    let module = gate.add_module("released", &fixture("engine.wasm"), None).unwrap().module;
    assert_eq!(module.kind, ModuleKind::Engine);
    assert_eq!(module.digest, ENGINE_DIGEST);

    decides(&machine, &gate);
    settles_an_approval(&gate);
    let entries = gate.ledger(0, usize::MAX).unwrap();
    for decision in entries.iter().filter(|entry| entry["kind"] == "decision") {
        assert_eq!(decision["module"], ENGINE_DIGEST, "{decision}");
    }
    reports(&machine);
    serves_runner_mode(&machine, &gate);
}

fn decides(machine: &Machine, gate: &Gate) {
    let verdicts = ["ls", "true", "git push", "reboot"].map(|command| gate.decide(&shell(command)).verdict);
    assert_eq!(verdicts, [Verdict::Allow, Verdict::Pass, Verdict::Ask, Verdict::Deny]);
    assert_eq!(gate.explain(&shell("reboot")).unwrap()[0].decision.rule, "reboot");

    let reply = machine.feed(&["hook", "--deadline", "600"], machine.payload("ls").to_string()).json();
    assert_eq!(said(&reply), "allow");
    assert_eq!(machine.ledger(&[]).pop().unwrap()["module"], ENGINE_DIGEST);
}

fn settles_an_approval(gate: &Gate) {
    let push = shell("git push");
    let id = gate.submit(&push).request.unwrap();
    gate.answer(&id, Answer::Approve(Extent::Once), "ada", None).unwrap();
    assert_eq!(gate.submit(&push).verdict, Verdict::Allow);
    assert_eq!(gate.submit(&push).verdict, Verdict::Ask);
}

fn reports(machine: &Machine) {
    let line = json!({"type": "turn.completed", "usage": {"input_tokens": 900, "output_tokens": 50}});
    let stream = machine.write("stream.jsonl", format!("{line}\n"));
    assert_eq!(machine.run(&["report", "--json", &stream]).json()["usage"]["total"], 950);
}

fn serves_runner_mode(machine: &Machine, gate: &Gate) {
    let servers = json!([{"slug": "db", "toolApprovals": [{"toolName": "drop"}]}]);
    let policies = merge_policies(gate, &servers, false).unwrap();
    let decisions = json!([{"toolName": "drop", "mcpServerSlug": "db", "args": {"table": "t"}, "action": "APPROVE"}]);
    let state = machine.path("turn.json");
    build_state(gate, &policies, &decisions, false).unwrap().save(&state).unwrap();

    let denials = machine.write("denials.jsonl", "");
    let args = ["hook", "cursor", "--deadline", "600", "--state", &state, "--denials", &denials];
    for (table, expected) in [("t", "allow"), ("u", "deny")] {
        let request = json!({"tool_name": "MCP:drop", "tool_input": {"table": table}});
        assert_eq!(said(&machine.feed(&args, request.to_string()).json()), expected);
    }
    assert_eq!(machine.read("denials.jsonl").lines().count(), 1);
}

#[test]
fn the_released_rule_module_denies() {
    let machine = Machine::new();
    let gate = gate(&machine);
    assert_eq!(gate.check(&shell(LEAK)).verdict, Verdict::Pass);

    let module = gate.add_module("scan", &fixture("rule.wasm"), None).unwrap().module;
    assert_eq!(module.kind, ModuleKind::Rule);
    let denial = json!({"verdict": "deny", "rule": "module:scan", "reason": LEAK_REASON});
    assert_eq!(json!(gate.check(&shell(LEAK))), denial);
    assert_eq!(gate.check(&shell("echo hello > key")).verdict, Verdict::Pass);
}
