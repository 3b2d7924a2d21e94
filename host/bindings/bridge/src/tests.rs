//! What the packages' own tests cannot bring about, or need not repeat in each language.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::guard::guarded;
use crate::{Gate, SentCall};

struct Opened {
    gate: Gate,
    home: TempDir,
}

fn open(policy: &str) -> Opened {
    let home = tempfile::tempdir().unwrap();
    let text = format!("extends = ['balanced']\n{policy}");
    let options = json!({"policy": [], "policy_text": text, "home": home.path(), "user_folder": "/home/dev"});
    Opened { gate: Gate::open(&options.to_string()).unwrap(), home }
}

fn shell(command: &str, session: &str) -> SentCall {
    let args = json!({ "command": command }).to_string();
    let call = json!({
        "tool": "Bash", "args": args, "workspace": ["/srv/app"], "cwd": "", "agent": "", "read_only": false,
        "session": session,
    });
    SentCall::from_json(&call.to_string()).unwrap()
}

fn answered(approved: bool) -> Value {
    json!({"answered": {"approved": approved, "by": "ada"}})
}

impl Opened {
    fn run(&self, operation: Value) -> Value {
        serde_json::from_str(&self.gate.run(&operation.to_string()).unwrap()).unwrap()
    }

    fn decide(&self, door: Value, call: SentCall) -> Value {
        json!(self.gate.decide(&door.to_string(), call).unwrap())
    }

    fn admit(&self, command: &str, prompt: Value) -> Value {
        self.decide(json!({"admit": {"prompt": prompt}}), shell(command, "s"))
    }

    fn resume(&self, command: &str, request: &Value) -> Value {
        self.decide(json!({"resume": {"prompt": "queue", "request": request}}), shell(command, "s"))
    }

    fn verdict(&self, session: &str) -> Value {
        self.decide(json!("decide"), shell("ls", session))["verdict"].clone()
    }

    fn add_usage(&self, session: &str, model: &str, [input, output, cache_read, cache_write]: [u64; 4]) -> Value {
        self.run(json!({"add_usage": {
            "session": session, "model": model,
            "input": input, "output": output, "cache_read": cache_read, "cache_write": cache_write,
        }}))
    }

    fn recorded(&self) -> Vec<Value> {
        let entries = self.run(json!({"ledger": {"after": 0, "limit": 100}}));
        let decisions = entries.as_array().unwrap().iter().filter(|entry| entry["kind"] == "decision");
        decisions.map(|entry| json!([entry["verdict"], entry["by"]])).collect()
    }
}

fn outcome(decision: &Value) -> (&str, &str, bool) {
    (decision["verdict"].as_str().unwrap(), decision["cause"].as_str().unwrap(), decision["request"].is_string())
}

#[test]
fn a_panic_is_a_failure_and_holds_back_no_fork() {
    let failure = guarded::<()>(|| std::panic::resume_unwind(Box::new("fault"))).unwrap_err();
    let expected = json!({"message": "callgate has met a fault of its own", "kind": "engine", "details": {}});
    assert_eq!(failure.to_json(), expected.to_string());
    crate::before_fork();
    crate::after_fork_in_parent();
}

#[test]
fn a_persons_answer_is_recorded_and_never_beats_a_deny() {
    let gate = open("");
    assert_eq!(outcome(&gate.admit("git push", json!("offer"))), ("ask", "rule", false));
    assert_eq!(outcome(&gate.admit("git push", answered(true))), ("allow", "approved", false));
    assert_eq!(outcome(&gate.admit("git push -f", answered(true))), ("deny", "rule", false));
    assert_eq!(outcome(&gate.admit("ls", answered(false))), ("deny", "denied", false));
    let recorded = json!([["ask", null], ["allow", "ada"], ["deny", null], ["deny", "ada"]]);
    assert_eq!(json!(gate.recorded()), recorded);
    assert_eq!(gate.run(json!("requests")), json!([]));
}

#[test]
fn a_callers_approval_does_not_stand_in_for_the_policys_mode_or_approvers() {
    let approvers = "[[rule]]\nid = 'two'\nverdict = 'ask'\nrun = 'git push'\napprovers = ['leads']";
    for (policy, expected) in [
        ("approvals.mode = 'deny'", ("deny", "unattended", false)),
        ("approvals.mode = 'queue'", ("ask", "rule", true)),
        (approvers, ("ask", "rule", true)),
    ] {
        for prompt in [json!("offer"), answered(true)] {
            assert_eq!(outcome(&open(policy).admit("git push", prompt)), expected, "{policy}");
        }
    }
}

#[test]
fn a_call_that_has_waited_or_was_answered_counts_once() {
    let gate = open("budget.session_calls.deny = 3");
    gate.admit("git push", json!("offer"));
    gate.admit("git push", answered(true));
    let request = gate.admit("git push origin", json!("queue"))["request"].clone();
    assert_eq!(gate.run(json!({"is_pending": request})), true);
    gate.run(json!({"answer": {"id": request, "answer": "approve", "by": "ada"}}));
    assert_eq!(gate.run(json!({"is_pending": request})), false);
    assert_eq!(outcome(&gate.resume("git push origin", &request)), ("allow", "approved", true));
    assert_eq!([gate.verdict("s"), gate.verdict("s")], ["allow", "deny"]);
}

#[test]
fn the_last_call_of_a_budget_can_still_be_approved() {
    let gate = open("budget.session_calls.deny = 1");
    assert_eq!(outcome(&gate.admit("git push", json!("offer"))), ("ask", "rule", false));
    assert_eq!(outcome(&gate.admit("git push", answered(true))), ("allow", "approved", false));
    assert_eq!(gate.verdict("s"), "deny");
}

#[test]
fn a_request_that_is_gone_denies_and_makes_no_other() {
    let gate = open("");
    assert_eq!(gate.run(json!({"is_pending": "0123456789"})), false);
    assert_eq!(outcome(&gate.resume("git push", &json!("0123456789"))), ("deny", "unattended", true));
    assert_eq!(gate.run(json!("requests")), json!([]));
}

#[test]
fn reported_usage_counts_for_its_session_and_for_the_day() {
    let gate = open("budget.session_tokens.ask = 2000\nbudget.day_tokens.deny = 5000");
    let usage = gate.add_usage("a", "claude-sonnet-4-5", [1000, 200, 30, 4]);
    assert_eq!(json!([usage["total"], usage["cost_usd"]]), json!([1234, 0.006024]));
    assert_eq!(gate.verdict("a"), "allow");
    gate.add_usage("a", "claude-sonnet-4-5", [766, 0, 0, 0]);
    assert_eq!([gate.verdict("a"), gate.verdict("b")], ["ask", "allow"]);
    gate.add_usage("c", "claude-sonnet-4-5", [2999, 0, 0, 0]);
    assert_eq!(gate.verdict("b"), "allow");
    gate.add_usage("c", "claude-sonnet-4-5", [0, 1, 0, 0]);
    assert_eq!(gate.verdict("b"), "deny");
}

#[test]
fn an_unpriced_model_is_asked_about_under_a_budget_in_dollars() {
    let gate = open("budget.session_usd.deny = 5");
    assert_eq!(gate.add_usage("a", "home-made", [1, 1, 0, 0])["unpriced"], json!(["home-made"]));
    assert_eq!([gate.verdict("a"), gate.verdict("b")], ["ask", "allow"]);
}

#[test]
fn usage_that_cannot_be_stored_is_an_error_only_under_a_budget() {
    for (policy, is_taken) in [("", true), ("budget.day_usd.deny = 5", false)] {
        let opened = open(policy);
        std::fs::write(opened.home.path().join("spend"), "in the folder's way").unwrap();
        let usage =
            json!({"session": "s", "model": "gpt-5.5", "input": 1, "output": 1, "cache_read": 0, "cache_write": 0});
        assert_eq!(opened.gate.run(&json!({ "add_usage": usage }).to_string()).is_ok(), is_taken);
        assert_eq!(opened.verdict("s") == "allow", is_taken);
    }
}
