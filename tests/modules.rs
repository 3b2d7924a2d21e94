//! Rule modules and replacement engines.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use callgate::{Call, Verdict};
use serde_json::{Value, json};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};

use crate::support::{Machine, eventually, reason, said};

/// Its arguments have the length that the modules here react to.
pub(crate) const TRIGGER: &str = "echo 0123456789012345678901234567890123456789012345678901234567890123456789012345678901234567890123456789012345678901234567890123456789";

/// A rule module that runs `body` on [`TRIGGER`], or with `always`, on every call. `text` is at address 64.
pub(crate) fn module(body: &str, text: &str, always: bool) -> Vec<u8> {
    let length = json!({"command": TRIGGER}).to_string().len();
    let core = format!(
        r#"(module (memory (export "memory") 64) (global $next (mut i32) (i32.const 8192)) (data (i32.const 64) "{text}")
            (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) (global.get $next)
                (global.set $next (i32.and (i32.add (i32.add (global.get $next) (local.get 3)) (i32.const 15)) (i32.const -8))))
            (func $object (param $case i32) (param $at i32) (param $length i32)
                (i32.store (i32.const 0) (i32.const 1)) (i32.store (i32.const 4) (local.get $case))
                (i32.store (i32.const 8) (local.get $at)) (i32.store (i32.const 12) (local.get $length)))
            (func $deep (call $deep) (call $deep))
            (func (export "judge") (param $call i32) (result i32)
                (if (i32.or (i32.const {always}) (i32.eq (i32.load offset=32 (local.get $call)) (i32.const {length}))) (then {body}))
                (i32.const 0)))"#,
        always = u8::from(always),
    );
    let (mut core, mut wit) = (wat::parse_str(core).unwrap(), wit_parser::Resolve::new());
    let (package, _) = wit.push_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/wit")).unwrap();
    embed_component_metadata(
        &mut core,
        &wit,
        wit.select_world(&[package], Some("rule")).unwrap(),
        StringEncoding::UTF8,
    )
    .unwrap();
    ComponentEncoder::default().module(&core).unwrap().validate(true).encode().unwrap()
}

fn object(case: u32, at: i32, length: usize) -> String {
    format!("(call $object (i32.const {case}) (i32.const {at}) (i32.const {length}))")
}

pub(crate) fn denying(text: &str) -> Vec<u8> {
    module(&object(1, 64, text.len()), text, false)
}

pub(crate) fn asking(text: &str) -> Vec<u8> {
    module(&object(0, 64, text.len()), text, false)
}

fn add(machine: &Machine, name: &str, wasm: &[u8]) -> crate::support::Ran {
    machine.run(&["module", "add", &machine.write("m.wasm", wasm), "--name", name])
}

fn why(machine: &Machine) -> Value {
    machine.decide(&[], &[json!(TRIGGER)])[0]["reason"].clone()
}

#[test]
fn a_running_gate_follows_add_rollback_and_remove() {
    let machine = Machine::new();
    machine.hook(&machine.payload(TRIGGER));
    let mut child = machine.command(&["check", "--json", "--calls", "-"]).spawn().unwrap();
    let (mut input, mut answers) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut ask = || {
        writeln!(input, "{}", json!({"command": TRIGGER})).unwrap();
        let decision: Value = serde_json::from_str(&answers.next().unwrap().unwrap()).unwrap();
        format!("{} {}", decision["verdict"].as_str().unwrap(), decision["reason"].as_str().unwrap())
    };
    let before = ask();
    machine.run(&["module", "add", &machine.write("guard.wasm", denying("One.")), "--dry-run"]).ok();
    assert_eq!(ask(), before);
    assert!(add(&machine, "guard", &denying("One.")).ok().contains("allow -> deny  [module:guard] Bash echo 0123"));
    assert_eq!(ask(), "deny One.");
    add(&machine, "guard", &asking("Two.")).ok();
    assert_eq!(ask(), "ask Two.");
    machine.hook(&machine.payload(TRIGGER));
    let (listed, entry) = (machine.run(&["module", "list", "--json"]).json(), machine.ledger(&[]).pop().unwrap());
    assert_eq!(json!([entry["rule"], entry["modules"]]), json!(["module:guard", {"guard": listed[0]["digest"]}]));
    machine.run(&["module", "rollback", "guard"]).ok();
    assert_eq!(ask(), "deny One.");
    machine.run(&["module", "rollback", "guard"]).fails_with("no earlier version");
    machine.run(&["module", "remove", "guard"]).ok();
    assert_eq!(ask(), before);
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(fs::read_dir(machine.path("state/modules")).unwrap().count(), 2, "only the index and the lock are left");
    assert!(machine.run(&["ledger", "show"]).ok().contains("module guard was rolled back by"));
}

#[test]
fn a_module_that_misbehaves_costs_one_call() {
    let machine = Machine::new();
    let gate = machine.builder().policy_text("open", "default = 'allow'").build().unwrap();
    let fill = "(loop $again (memory.fill (i32.const 8192) (i32.const 1) (i32.const 4000000)) (br $again))";
    for (body, cause) in [
        ("(loop $again (br $again))", "more work than its limit"),
        (fill, "more work than its limit"),
        ("(loop $again (drop (memory.grow (i32.const 100))) (br $again))", "limit of 256 MiB"),
        ("(call $deep)", "nested deeper"),
        ("unreachable", "unreachable"),
        (&object(7, 64, 1), "discriminant"),
        (&object(1, -16, 64), "out of bounds"),
        (&object(1, 64, 2), "utf-8"),
        (&object(0, 64, 0), "reason is empty"),
        (&object(0, 100, 4_000), "longer than 2,000"),
    ] {
        gate.add_module("bad", &module(body, r"\ff\fe", false), None).unwrap();
        let decision = gate.check(&Call::shell(TRIGGER));
        assert!(
            decision.verdict == Verdict::Deny
                && decision.reason.contains("module `bad`")
                && decision.reason.contains(cause),
            "{body}: {decision:?}"
        );
        assert_eq!(gate.check(&Call::shell("ls")).verdict, Verdict::Allow);
    }
}

#[test]
fn a_bad_module_leaves_the_old_one_serving() {
    let machine = Machine::new();
    add(&machine, "guard", &denying("Old.")).ok();
    let component = |text: &str| wat::parse_str(format!("(component {text})")).unwrap();
    let wrong_type = r#"(core module $m (func (export "f"))) (core instance $i (instantiate $m)) (func (export "judge") (canon lift (core func $i "f")))"#;
    for (wasm, cause) in [
        (module("unreachable", "", true), "it fails on the call Bash"),
        (
            component(r#"(import "wasi:sockets/tcp@0.2.0" (instance (export "connect" (func))))"#),
            "imports wasi:sockets/tcp@0.2.0",
        ),
        (component(r#"(import "now" (func))"#), "imports now"),
        (component(""), "neither `rule`"),
        (component(wrong_type), "module `guard`"),
        (wat::parse_str("(module)").unwrap(), "core module"),
        (denying("New.")[..200].to_vec(), "not a valid component"),
        (b"text".to_vec(), "not a WebAssembly file"),
    ] {
        add(&machine, "guard", &wasm).fails_with(cause);
        assert_eq!(why(&machine), "Old.");
    }
    for name in ["../x", "a/b", "", ".hidden", &"n".repeat(65)] {
        add(&machine, name, &denying("New.")).fails_with("a name is");
    }
    assert_eq!(fs::read_dir(machine.path("state/modules")).unwrap().count(), 5);
}

#[test]
fn a_modules_ask_needs_its_own_approval_and_its_text_stays_text() {
    let machine = Machine::new();
    machine.write("state/policy.toml", "extends = ['balanced']\napprovals.mode = 'queue'");
    let text = r"\1b[2J PASSWORD=hunter2hunter2";
    add(&machine, "guard", &module(&object(0, 64, text.len() - 2), text, false)).ok();
    machine.hook(&machine.payload("git push"));
    machine.answer(&["approve", "--lease"]);
    let reply = machine.hook(&machine.payload(TRIGGER));
    assert!(reason(&reply).contains("held this call [module:guard]: \\u{1b}[2J PASSWORD=***"), "{reply}");
    machine.answer(&["approve"]);
    assert_eq!([(); 2].map(|()| said(&machine.hook(&machine.payload(TRIGGER))).to_owned()), ["allow", "deny"]);
}

#[test]
fn a_hook_never_compiles_a_module() {
    let machine = Machine::new();
    add(&machine, "guard", &denying("No.")).ok();
    let files = || fs::read_dir(machine.path("state/modules")).unwrap().map(|entry| entry.unwrap().path());
    files()
        .filter(|path| path.to_string_lossy().contains("engine-"))
        .for_each(|path| fs::write(path, "damaged").unwrap());
    assert!(reason(&machine.hook(&machine.payload("ls"))).contains("must be compiled again"));
    eventually(|| (said(&machine.hook(&machine.payload("ls"))) == "allow").then_some(()));
    machine.write("state/modules/index.json", "{");
    assert!(reason(&machine.hook(&machine.payload("ls"))).contains("index.json is damaged"));
}

#[test]
fn an_admin_can_require_modules_and_trusted_keys() {
    let mut machine = Machine::new();
    let [trusted, _] = ["admin.pem", "other.pem"].map(|file| machine.run(&["module", "keygen", file]).ok());
    machine.run(&["module", "keygen", "admin.pem"]).fails_with("exists");
    add(&machine, "early", &asking("Early.")).ok();
    let policy = machine.write(
        "admin.toml",
        format!("default = 'allow'\n[modules]\ntrusted_keys = ['{}']\nrequired = ['guard']", trusted.trim()),
    );
    machine.env.push(("CALLGATE_ADMIN_POLICY", policy.into()));
    assert!(reason(&machine.hook(&machine.payload("ls"))).contains("requires it"));
    machine.run(&["module", "remove", "early"]).ok();
    let (wasm, sign) =
        (denying("Signed."), |key| machine.run(&["module", "sign", &machine.path("m.wasm"), "--key", key]).ok());
    add(&machine, "guard", &wasm).fails_with("not signed by a key that");
    sign("other.pem");
    add(&machine, "guard", &wasm).fails_with("not signed by a key that");
    sign("admin.pem");
    add(&machine, "guard", &denying("Forged.")).fails_with("signature is not of this file");
    add(&machine, "guard", &wasm).ok();
    assert_eq!(why(&machine), "Signed.");
    machine.run(&["module", "remove", "guard"]).fails_with("requires it");
}

#[test]
fn an_engine_can_be_replaced() {
    let machine = Machine::new();
    let mut engine = include_bytes!("../host/engine.wasm").to_vec();
    let at = engine.windows(13).position(|bytes| bytes == b"A forced push").unwrap();
    engine[at..at + 13].make_ascii_uppercase();
    let added = machine.run(&["module", "add", &machine.write("next.wasm", engine), "--json"]).json();
    assert_eq!(json!([added["kind"], added["trial"]["changes"]]), json!(["engine", []]));
    assert!(reason(&machine.hook(&machine.payload("git push -f"))).contains("A FORCED PUSH"));
    assert_eq!(machine.ledger(&[]).pop().unwrap()["module"], added["digest"]);
    machine.run(&["module", "add", &machine.path("next.wasm"), "--name", "second"]).fails_with("is the engine already");
    machine.write("cases.toml", "[[case]]\ncommand = 'ls'\nexpect = 'nothing'");
    machine.run(&["module", "test", &machine.path("next.wasm")]).fails_with("it is an engine");
    machine.run(&["module", "remove", "next"]).ok();
    assert!(reason(&machine.hook(&machine.payload("git push -f"))).contains("A forced push"));
}

#[test]
fn fuzzing_finds_a_trap_and_installs_nothing() {
    let machine = Machine::new();
    let fuzz = |wasm| machine.run(&["module", "fuzz", &machine.write("m.wasm", wasm), "--calls", "400"]);
    assert!(fuzz(module(&object(0, 64, 1), "x", true)).ok().contains("400 calls: 0 problems"));
    fuzz(module(
        "(if (i32.eqz (i32.and (i32.load offset=32 (local.get $call)) (i32.const 31))) (then unreachable))",
        "",
        true,
    ))
    .fails_with("it stopped");
    assert_eq!(machine.run(&["module", "list", "--json"]).json(), json!([]));
}

#[test]
fn the_first_call_after_a_swap_has_it_in_a_gate_that_is_busy() {
    let machine = Machine::new();
    let open = || machine.builder().policy_text("open", "default = 'allow'").build().unwrap();
    let (admin, gate, is_over) = (open(), open(), AtomicBool::new(false));
    let verdict = || gate.check(&Call::shell(TRIGGER)).verdict;
    let versions = [(denying("A"), Verdict::Deny), (asking("B"), Verdict::Ask)];
    let seen: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| (0..).take_while(|_| !is_over.load(Ordering::Relaxed)).map(|_| verdict()).max());
        let swap = |(wasm, _): &(Vec<u8>, _)| admin.add_module("m", wasm, None).ok().map(|_| verdict());
        let seen = versions.iter().cycle().take(20).map(swap).collect();
        is_over.store(true, Ordering::Relaxed);
        seen
    });
    assert_eq!(seen, versions.map(|(_, verdict)| Some(verdict)).repeat(10));
}

#[test]
fn a_thousand_swaps_under_load_lose_no_call_and_mix_no_versions() {
    let machine = Machine::new();
    // Most swaps here are the bare switch. host/benches/swaps.rs makes every one a whole change.
    let open = || machine.builder().policy_text("open", "default = 'allow'").build().unwrap();
    let (admin, gate, wasm) = (open(), open(), [denying("A"), asking("B")]);
    let digests = wasm.each_ref().map(|wasm| admin.add_module("m", wasm, None).unwrap().module.digest);
    let (index, is_over) = (machine.read("state/modules/index.json"), AtomicBool::new(false));
    let mut swapped: Value = serde_json::from_str(&index).unwrap();
    swapped["modules"]["m"].as_array_mut().unwrap().reverse();
    let mapped =
        || fs::read_to_string("/proc/self/maps").unwrap_or_default().matches(&machine.path("state/modules")).count();
    let (calls, most_mapped) = std::thread::scope(|scope| {
        let load = || {
            (0..)
                .take_while(|_| !is_over.load(Ordering::Relaxed))
                .map(|_| assert_eq!(gate.decide(&Call::shell(TRIGGER)).rule, "module:m"))
                .count()
        };
        let threads: Vec<_> = (0..3).map(|_| scope.spawn(load)).collect();
        let swap = |round: usize| {
            match round % 250 {
                0 => drop(admin.rollback_module("m").unwrap()),
                1 => drop(admin.add_module("m", &wasm[1], None).unwrap()),
                _ => {
                    let staged = machine.write(
                        "state/modules/next",
                        if round.is_multiple_of(2) { swapped.to_string() } else { index.clone() },
                    );
                    fs::rename(staged, machine.path("state/modules/index.json")).unwrap();
                }
            }
            gate.check(&Call::shell(TRIGGER));
            mapped()
        };
        let most = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| (0..1_000).map(swap).max()));
        is_over.store(true, Ordering::Relaxed);
        (threads.into_iter().map(|thread| thread.join().unwrap()).sum::<usize>(), most.unwrap().unwrap())
    });
    let entries: Vec<_> =
        gate.ledger(0, usize::MAX).unwrap().into_iter().filter(|entry| entry["kind"] == "decision").collect();
    let of = |verdict: &str, reason: &str, digest: &str| {
        entries
            .iter()
            .filter(|entry| entry["verdict"] == verdict && entry["reason"] == reason && entry["modules"]["m"] == digest)
            .count()
    };
    let (first, second) = (of("deny", "A", &digests[0]), of("ask", "B", &digests[1]));
    assert!(
        first > 0 && second > 0 && first + second == calls && entries.len() == calls,
        "{first} + {second} of {calls}"
    );
    assert!(most_mapped < 60, "old versions stay mapped: {most_mapped}");
}
