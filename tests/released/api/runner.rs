//! The `runner` module.

use callgate::runner::{Turn, build_state, merge_policies};
use serde_json::json;

use crate::released::gate;
use crate::support::Machine;

#[test]
fn policies_are_merged() {
    let machine = Machine::new();
    let gate = gate(&machine);
    let servers = json!([{"slug": "db", "toolApprovals": [{"toolName": "drop", "message": "Drop?"}]}]);
    let gated = json!({"db/drop": {"requiresApproval": true, "message": "Drop?"}});
    assert_eq!(merge_policies(&gate, &servers, false).unwrap(), gated);
    assert_eq!(merge_policies(&gate, &servers, true).unwrap(), json!({}));
}

#[test]
fn a_turn_has_its_fields_and_is_saved() {
    let machine = Machine::new();
    let decisions = json!([{"toolName": "shell", "action": "REJECT"}]);
    let turn = build_state(&gate(&machine), &json!({}), &decisions, false).unwrap();
    turn.save(machine.path("turn.json")).unwrap();

    let Turn { state, rejected, .. } = turn;
    let state: String = state;
    assert_eq!(machine.read("turn.json"), state);
    assert!(rejected);
}
