//! Engines of other versions. Each is made from a real one, and has one test, since compiling it is slow.

use callgate::{Call, Cause, ErrorKind, ModuleKind, Verdict};
use serde_json::{Value, json};
use wasm_encoder::{
    Alias, ComponentAliasSection, ComponentExportKind, ComponentExportSection, ComponentInstanceSection,
    ComponentSection, ComponentSectionId, RawSection,
};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};

use crate::support::{Machine, reason, said};

const TODAYS: &[u8] = include_bytes!("../host/engine.wasm");
const RELEASED: &[u8] = include_bytes!("fixtures/release-1/engine.wasm");
const INQUIRY: &str = "callgate:policy/inquiry@0.1.0";

fn replaced(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    let places: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(old.as_bytes())).collect();
    assert!(!places.is_empty(), "{old}");
    for at in places {
        bytes[at..at + old.len()].copy_from_slice(new.as_bytes());
    }
    bytes
}

/// The cases of `inquiry.question`.
#[derive(Clone, Copy)]
enum Asks {
    Branch,
    Shell,
    Variable,
    Exists,
    Applies,
    Other,
}

/// A component that exports `inquiry`, and asks these questions in every call.
///
/// It traps if the answer to the first is `no`, and never stops asking if the answer to the second is.
fn asker(questions: &[(Asks, &str)]) -> Vec<u8> {
    let mut data = String::new();
    for (index, (case, text)) in questions.iter().enumerate() {
        let text_at = 1_024 * (index + 1);
        let fields = [*case as usize, text_at, text.len(), text_at, 0].map(|field| field as u32);
        let bytes: String =
            fields.iter().flat_map(|field| field.to_le_bytes()).map(|byte| format!("\\{byte:02x}")).collect();
        data += &format!(r#"(data (i32.const {}) "{bytes}") (data (i32.const {text_at}) "{text}")"#, 64 + 20 * index);
    }
    let count = questions.len();
    let core = format!(
        r#"(module (memory (export "memory") 64) {data}
            (global $next (mut i32) (i32.const 65536)) (global $is_told (mut i32) (i32.const 0))
            (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) (global.get $next)
                (global.set $next (i32.and (i32.add (i32.add (global.get $next) (local.get 3)) (i32.const 7)) (i32.const -8))))
            (func $is_no (param $facts i32) (param $index i32) (result i32)
                (i32.eq (i32.const 1) (i32.load8_u offset=20 (i32.add (local.get $facts) (i32.mul (local.get $index) (i32.const 32))))))
            (func (export "{INQUIRY}#take-questions") (result i32)
                (i32.store (i32.const 0) (i32.const 64))
                (i32.store (i32.const 4) (select (i32.const 0) (i32.const {count}) (global.get $is_told)))
                (i32.const 0))
            (func (export "{INQUIRY}#tell") (param $facts i32) (param $count i32)
                (global.set $next (i32.const 65536)) (global.set $is_told (i32.const 0))
                (if (i32.eqz (local.get $count)) (then (return)))
                (if (call $is_no (local.get $facts) (i32.const 0)) (then unreachable))
                (global.set $is_told (i32.eqz (call $is_no (local.get $facts) (i32.const 1))))))"#
    );
    let mut core = wat::parse_str(core).unwrap();
    let mut wit = wit_parser::Resolve::new();
    wit.push_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/wit")).unwrap();
    let package =
        wit.push_str("asker.wit", &format!("package test:asker; world asker {{ export {INQUIRY}; }}")).unwrap();
    let world = wit.select_world(&[package], None).unwrap();
    embed_component_metadata(&mut core, &wit, world, StringEncoding::UTF8).unwrap();
    ComponentEncoder::default().module(&core).unwrap().validate(true).encode().unwrap()
}

/// The engine with the asker inside. It exports the asker's interface, and once more under a name that no host knows.
fn joined(engine: &[u8], asker: &[u8]) -> Vec<u8> {
    let types = wasmparser::Validator::new().validate_all(engine).unwrap();
    let asker_index = types.as_ref().component_count();
    let instance = types.as_ref().component_instance_count();
    let kind = ComponentExportKind::Instance;

    let mut engine = engine.to_vec();
    RawSection { id: ComponentSectionId::Component as u8, data: asker }.append_to_component(&mut engine);
    let no_imports: [(&str, ComponentExportKind, u32); 0] = [];
    ComponentInstanceSection::new().instantiate(asker_index, no_imports).append_to_component(&mut engine);
    let interface = Alias::InstanceExport { instance, kind, name: INQUIRY };
    ComponentAliasSection::new().alias(interface).append_to_component(&mut engine);
    let mut exports = ComponentExportSection::new();
    exports.export(INQUIRY, kind, instance + 1, None);
    exports.export("callgate:policy/yet-to-come@0.1.0", kind, instance + 1, None);
    exports.append_to_component(&mut engine);
    engine
}

#[test]
fn a_later_engine_is_taken_and_told_its_facts() {
    let mut machine = Machine::new();
    machine.env.push(("SHELL", "/bin/zsh".into()));
    machine.env.push(("API_KEY", "not for engines".into()));
    machine.write("project/.git/HEAD", "ref: refs/heads/fix/login\r\n");
    let marker = machine.write("project/marker", "");
    let project = machine.path("project");
    let questions = [
        (Asks::Exists, marker.as_str()),
        (Asks::Shell, ""),
        (Asks::Branch, &project),
        (Asks::Variable, "TMPDIR"),
        (Asks::Variable, "API_KEY"),
        (Asks::Applies, "callgate:policy/yet-to-come"),
        (Asks::Other, "weather"),
    ];
    // The asker takes the place of the engine's own `inquiry`.
    let silent = replaced(TODAYS, "policy/inquiry", "policy/retired");
    let engine = replaced(&joined(&silent, &asker(&questions)), "@0.1.0", "@0.1.1");
    let added = machine.run(&["module", "add", &machine.write("later.wasm", engine), "--json"]).json();
    assert_eq!(json!([added["kind"], added["trial"]["changes"]]), json!(["engine", []]));

    assert_eq!(said(&machine.hook(&machine.payload("git push -f"))), "deny");
    assert_eq!(said(&machine.hook(&machine.payload("ls"))), "allow");
    let entry = machine.ledger(&[]).pop().unwrap();
    assert_eq!(entry["module"], added["digest"]);
    let fact = |name: &str, subject: &str, answer: Value| json!({"name": name, "subject": subject, "answer": answer});
    let known = json!([
        fact("exists", &marker, true.into()),
        fact("shell", "", "/bin/zsh".into()),
        fact("branch", &project, "fix/login".into()),
        fact("variable", "TMPDIR", false.into()),
        fact("applies", "callgate:policy/yet-to-come", false.into()),
    ]);
    assert_eq!(entry["facts"], known, "what is unknown is left out");

    // A live call now hears that the file is gone, and a replay still hears what was recorded.
    std::fs::remove_file(&marker).unwrap();
    assert!(reason(&machine.hook(&machine.payload("ls"))).contains("unreachable"));
    let replayed = machine.run(&["policy", "replay", "balanced", "--json"]).json();
    assert_eq!(json!([replayed["calls"], replayed["changes"]]), json!([2, []]));

    machine.write("project/marker", "");
    machine.env.retain(|(name, _)| *name != "SHELL");
    let endless = machine.hook(&machine.payload("ls"));
    assert!(said(&endless) == "deny" && reason(&endless).contains("more than 8 rounds of questions"), "{endless}");
}

#[test]
fn a_policy_that_needs_what_an_old_engine_lacks_is_refused_whole() {
    const PLAIN: &str = "default = 'allow'\n[[rule]]\nverdict = 'deny'\nrun = 'reboot'\n";
    let needy = format!("{PLAIN}[budget]\nday_tokens.deny = 1000\n");
    // To this engine, `day_tokens` is a key from the future.
    let old = replaced(RELEASED, "day_tokens", "day_pennys");
    let machine = Machine::new();
    machine.write("state/policy.toml", PLAIN);
    let gate = machine.builder().build().unwrap();
    assert_eq!(gate.add_module("old", &old, None).unwrap().module.kind, ModuleKind::Engine);
    assert_eq!(gate.check(&Call::shell("ls")).verdict, Verdict::Allow);
    machine.run(&["allow", "reboot"]).fails_with("cannot work out rules");

    let file = machine.write("state/policy.toml", &needy);
    let reply = machine.hook(&machine.payload("ls"));
    assert_eq!(said(&reply), "deny", "the rest of the policy would allow it");
    for part in [&format!("{file}:6"), "needs what the engine `old` lacks", "day_tokens"] {
        assert!(reason(&reply).contains(part), "{reply}");
    }
    assert_eq!(machine.builder().build().unwrap_err().kind(), ErrorKind::Policy);

    // A mistake is still called one.
    machine.write("state/policy.toml", "defualt = 'allow'");
    assert!(!reason(&machine.hook(&machine.payload("ls"))).contains("lacks"));

    machine.write("state/policy.toml", &needy);
    gate.remove_module("old").unwrap();
    assert_eq!(gate.check(&Call::shell("ls")).cause, Cause::Default);
}
