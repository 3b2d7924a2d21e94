//! Adding, listing, rolling back and removing modules.

use std::fs;

use callgate::{Module, ModuleKind, Swap, Verdict};
use serde_json::{Value, from_slice, from_value, json};

use crate::modules::{TRIGGER, denying};
use crate::released::{gate, repository_file, shell};
use crate::support::Machine;

/// A small rule module in `tests/fixtures/1`, which denies [`TRIGGER`].
const DIGEST: &str = "846458ee2662d3f5881d11049ec134b5223bfdf79c50665ea2c9f27bfabf30d1";

fn stored(name: &str) -> Vec<u8> {
    fs::read(repository_file(&format!("tests/fixtures/1/modules/{name}"))).unwrap()
}

#[test]
fn kinds_have_their_words() {
    for (word, kind) in [("rule", ModuleKind::Rule), ("engine", ModuleKind::Engine)] {
        assert_eq!(json!(kind), word);
        assert_eq!(from_value::<ModuleKind>(json!(word)).unwrap(), kind);
    }
}

#[test]
fn a_signed_module_has_its_fields_and_its_json() {
    let machine = Machine::new();
    let index: Value = from_slice(&stored("index.json")).unwrap();
    let signature = &index["modules"]["guard"][0]["signature"];
    let wasm = stored(&format!("{DIGEST}.wasm"));
    let swap = gate(&machine).add_module("guard", &wasm, Some(signature.to_string().as_bytes())).unwrap();

    let Swap { module, .. } = swap;
    let expected =
        json!({"name": "guard", "kind": "rule", "digest": DIGEST, "signed_by": signature["key"], "earlier": []});
    assert_eq!(json!(module).to_string(), expected.to_string());

    let Module { name, kind, digest, signed_by, earlier, .. } = module;
    let texts: [String; 2] = [name, digest];
    assert_eq!(texts, ["guard", DIGEST]);
    assert_eq!(kind, ModuleKind::Rule);
    assert_eq!(signed_by, signature["key"].as_str().map(String::from));
    assert_eq!(earlier, Vec::<String>::new());
}

#[test]
fn the_json_of_a_swap_has_its_trial() {
    let machine = Machine::new();
    let gate = machine.builder().policy_text("open", "default = 'allow'").build().unwrap();
    gate.decide(&shell(TRIGGER));
    let swap = json!(gate.add_module("guard", &denying("No."), None).unwrap());
    assert_eq!(swap["name"], "guard");
    assert_eq!(swap["kind"], "rule");

    // The trial also runs the guard's examples, whose number can change.
    let trial = &swap["trial"];
    assert!(trial["calls"].is_u64() && trial["masked"].is_u64(), "{trial}");
    for counts in [&trial["before"], &trial["after"]] {
        for field in ["allow", "pass", "ask", "deny", "prompt_rate"] {
            assert!(counts[field].is_number(), "{field} in {counts}");
        }
    }
    let change = json!({
        "seq": 1, "time": gate.ledger(0, 1).unwrap()[0]["time"], "session": "s1", "agent": "mine",
        "tool": "Bash", "server": null, "args": {"command": TRIGGER}, "masked": false,
        "before": {"verdict": "allow", "rule": "default"},
        "after": {"verdict": "deny", "rule": "module:guard", "reason": "No."},
    });
    assert_eq!(trial["changes"], json!([change]));
}

#[test]
fn a_module_is_replaced_rolled_back_and_removed() {
    let machine = Machine::new();
    let gate = gate(&machine);
    let first = gate.add_module("guard", &denying("One."), None).unwrap().module;
    let second = gate.add_module("guard", &denying("Two."), None).unwrap().module;
    assert_eq!(second.earlier, [first.digest.as_str()]);
    assert_eq!(gate.modules().unwrap(), [second]);
    assert_eq!(gate.check(&shell(TRIGGER)).reason, "Two.");

    assert_eq!(gate.rollback_module("guard").unwrap(), first);
    assert_eq!(gate.check(&shell(TRIGGER)).reason, "One.");

    assert_eq!(gate.remove_module("guard").unwrap(), first);
    assert!(gate.modules().unwrap().is_empty());
    assert_eq!(gate.check(&shell(TRIGGER)).verdict, Verdict::Pass);
}
