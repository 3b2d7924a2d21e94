//! Signatures that name a module and its version, and each way by which an old one could come into force.

use std::fs;

use callgate::{Call, ErrorKind};
use serde_json::{Value, json};

use crate::modules::{TRIGGER, denying};
use crate::support::{Machine, Ran, case_file, eventually, reason, said};

const TODAYS_ENGINE: &[u8] = include_bytes!("../host/engine.wasm");

/// A machine whose admin trusts `admin.pem`.
struct Admin {
    machine: Machine,
    key: String,
}

impl Admin {
    fn new() -> Self {
        let mut machine = Machine::new();
        let key = machine.run(&["module", "keygen", "admin.pem"]).ok().trim().to_owned();
        machine.env.push(("CALLGATE_ADMIN_POLICY", machine.root.join("admin.toml")));
        let admin = Self { machine, key };
        admin.demand("");
        admin
    }

    fn demand(&self, minimum: &str) {
        let policy = format!("default = 'allow'\n[modules]\ntrusted_keys = ['{}']\n{minimum}\n", self.key);
        self.machine.write("admin.toml", policy);
    }

    /// Writes `m.wasm` and its signature. The module denies with `text` as its reason.
    fn sign(&self, text: &str, options: &str) {
        self.sign_file(&denying(text), options);
    }

    fn sign_file(&self, wasm: &[u8], options: &str) {
        self.machine.write("project/m.wasm", wasm);
        self.module(&format!("sign m.wasm --key admin.pem {options}")).ok();
    }

    fn module(&self, words: &str) -> Ran {
        self.machine.run(&[&["module"], words.split_whitespace().collect::<Vec<_>>().as_slice()].concat())
    }

    fn release(&self, name: &str, version: u32) -> Ran {
        self.sign(&format!("{name} {version}"), &format!("--name {name} --version {version}"));
        self.module(&format!("add m.wasm --name {name}"))
    }

    fn why(&self, command: &str) -> String {
        let reply = self.machine.hook(&self.machine.payload(command));
        assert_eq!(said(&reply), "deny", "{reply}");
        reason(&reply).into()
    }

    #[track_caller]
    fn assert_in_force(&self, text: &str) {
        assert_eq!(self.machine.decide(&[], &[json!(TRIGGER)])[0]["reason"], text);
    }

    #[track_caller]
    fn assert_all_denied(&self, cause: &str) {
        let why = self.why("ls");
        assert!(why.contains(cause), "{why}");
    }

    fn json(&self, file: &str) -> Value {
        serde_json::from_str(&self.machine.read(file)).unwrap()
    }

    /// Makes an edit to the index, sees what it does, and takes it back.
    #[track_caller]
    fn assert_edit_stops_calls(&self, cause: &str, edit: impl FnOnce(&mut Value)) {
        let sound = self.json("state/modules/index.json");
        let mut edited = sound.clone();
        edit(&mut edited["modules"]);
        self.machine.write("state/modules/index.json", edited.to_string());
        self.assert_all_denied(cause);
        self.machine.write("state/modules/index.json", sound.to_string());
    }
}

#[test]
fn an_old_module_cannot_be_added_rolled_back_to_or_done_without() {
    let admin = Admin::new();
    admin.release("guard", 9).ok();
    admin.release("guard", 10).ok();
    admin.demand("minimum.guard = 10");
    admin.release("guard", 9).fails_with("it is version 9, and");
    admin.module("add m.wasm --name guard --dry-run").fails_with("signed as 10 or higher");
    admin.sign("Nameless.", "");
    admin.module("add m.wasm --name guard").fails_with("its signature names no version");
    admin.module("rollback guard").fails_with("it is version 9");
    admin.module("remove guard").fails_with("requires it");
    admin.assert_in_force("guard 10");

    // The way back is to sign the old file as a new version.
    admin.sign("guard 9", "--name guard --version 11");
    assert_eq!(admin.module("add m.wasm --name guard --json").json()["version"], 11);
    admin.assert_in_force("guard 9");
    admin.module("rollback guard").ok();
    assert_eq!(admin.module("list --json").json()[0]["version"], 10);
}

#[test]
fn without_a_minimum_any_version_and_a_released_signature_are_taken() {
    let admin = Admin::new();
    admin.sign("Nameless.", "");
    assert_eq!(admin.module("add m.wasm --name any --json").json().get("version"), None);
    assert_eq!(admin.json("project/m.wasm.sig")["version"], 1);
    assert_eq!(admin.json("state/modules/index.json")["version"], 1, "the first release can still read it");
    admin.release("guard", 2).ok();
    admin.release("guard", 1).ok();
    assert_eq!(admin.json("state/modules/index.json")["version"], 2);
    admin.demand("minimum.guard = 1");
    admin.assert_in_force("Nameless.");
}

#[test]
fn a_signature_serves_no_other_name_version_or_format() {
    let admin = Admin::new();
    admin.sign("Lint.", "");
    let nameless = admin.json("project/m.wasm.sig");
    admin.sign("Lint.", "--version 3");
    let signed = admin.json("project/m.wasm.sig");
    assert_eq!(json!([signed["version"], signed["module"]]), json!([2, {"name": "m", "version": 3}]));

    // This holds with no trusted key too.
    admin.machine.write("admin.toml", "");
    admin.module("add m.wasm --name guard").fails_with("it is signed as `m`");
    let guard = |version: Value| json!({"name": "guard", "version": version});
    for (original, format, module, cause) in [
        (&signed, 2, guard(json!(3)), "not of this file, name and version"),
        (&signed, 2, json!({"name": "m", "version": 4}), "not of this file, name and version"),
        (&signed, 1, Value::Null, "not of this file"),
        (&nameless, 2, guard(json!(3)), "not of this file, name and version"),
        (&nameless, 1, guard(json!(3)), "if its version is 2, and only then"),
        (&signed, 2, Value::Null, "if its version is 2, and only then"),
        (&signed, 2, guard(json!(0)), "cannot be read"),
        (&signed, 2, guard(json!("3")), "cannot be read"),
        (&signed, 2, json!({"name": "a version:3", "version": 3}), "a name is"),
        (&signed, 3, guard(json!(3)), "of a later version"),
    ] {
        let mut forged = original.clone();
        forged["version"] = format.into();
        forged["module"] = module;
        admin.machine.write("project/m.wasm.sig", forged.to_string());
        admin.module("add m.wasm --name guard").fails_with(cause);
    }
    assert_eq!(admin.module("list --json").json(), json!([]));

    for (options, cause) in [
        ("--version 0", "whole number"),
        ("--version 1.2", "whole number"),
        ("--version 4294967296", "whole number"),
        ("--name guard", "--version"),
        ("--name ../guard --version 1", "a name is"),
    ] {
        admin.module(&format!("sign m.wasm --key admin.pem {options}")).fails_with(cause);
    }
}

#[test]
fn a_minimum_that_rises_stops_calls_until_each_module_has_caught_up() {
    let admin = Admin::new();
    for (name, version) in [("guard", 1), ("guard", 2), ("scan", 1)] {
        admin.release(name, version).ok();
    }
    admin.assert_in_force("guard 2");
    admin.demand("minimum = { guard = 3, scan = 2 }");
    admin.assert_all_denied("module `guard`: it is version 2");

    // A gate that is broken takes any change, stays closed, and says so.
    let assert_closed = |ran: Ran, cause: &str| {
        assert!(ran.code == 0 && ran.err.contains("every call here is denied") && ran.err.contains(cause), "{ran:?}");
        admin.assert_all_denied(cause);
    };
    assert_closed(admin.module("rollback guard"), "module `guard`: it is version 1");
    assert_closed(admin.module("remove guard"), "requires it");
    assert_closed(admin.release("guard", 3), "module `scan`: it is version 1");
    assert_eq!(admin.release("scan", 2).err, "");
    admin.assert_in_force("guard 3");
}

#[test]
fn the_library_takes_both_signatures_and_a_running_gate_follows_the_minimum() {
    let admin = Admin::new();
    let gate = admin.machine.builder().policy(admin.machine.path("admin.toml")).build().unwrap();
    let add = |options| {
        admin.sign("No.", options);
        let signature = admin.machine.read("project/m.wasm.sig");
        gate.add_module("guard", &denying("No."), Some(signature.as_bytes())).map(|swap| swap.module.version)
    };
    assert_eq!(add("").unwrap(), None);
    assert_eq!(add("--name guard --version 4").unwrap(), Some(4));
    admin.demand("minimum.guard = 5");
    eventually(|| gate.check(&Call::shell("ls")).reason.contains("it is version 4").then_some(()));
    assert_eq!(add("").unwrap_err().kind(), ErrorKind::Module);
    assert_eq!(add("--name guard --version 5").unwrap(), Some(5));
    assert_eq!(gate.check(&Call::shell(TRIGGER)).reason, "No.");
}

#[test]
fn an_edited_index_brings_no_old_or_renamed_module_into_force() {
    let admin = Admin::new();
    for (name, version) in [("guard", 1), ("guard", 2), ("lint", 7)] {
        admin.release(name, version).ok();
    }
    admin.demand("minimum.guard = 2");
    admin.assert_in_force("guard 2");
    admin.assert_edit_stops_calls("it is version 1", |index| index["guard"].as_array_mut().unwrap().reverse());
    admin.assert_edit_stops_calls("not of this file", |index| {
        index["guard"][1]["digest"] = index["guard"][0]["digest"].clone();
    });
    admin.assert_edit_stops_calls("not of this file", |index| {
        index["guard"][1] = index["guard"][0].clone();
        index["guard"][1]["signature"]["module"]["version"] = 2.into();
    });
    admin.assert_edit_stops_calls("it is signed as `lint`", |index| index["guard"] = index["lint"].clone());
    admin.assert_edit_stops_calls("not signed", |index| index["guard"][1]["signature"] = Value::Null);
    admin.assert_edit_stops_calls("requires it", |index| index["guard"] = json!([]));
    admin.assert_in_force("guard 2");
    fs::remove_file(admin.machine.path("state/modules/index.json")).unwrap();
    admin.assert_all_denied("requires it");
}

#[test]
fn a_lower_layer_lowers_no_minimum_and_adds_no_key() {
    let admin = Admin::new();
    admin.release("guard", 2).ok();
    admin.demand("minimum.guard = 2");
    let own = admin.module("keygen own.pem").ok();
    let keys = format!("trusted_keys = ['{}', '{}']", own.trim(), admin.key);
    admin.machine.write("state/policy.toml", format!("[modules]\n{keys}\nminimum.guard = 1"));
    admin.release("guard", 1).fails_with("admin.toml requires");
    admin.module("sign m.wasm --key own.pem --name guard --version 3").ok();
    admin.module("add m.wasm --name guard").fails_with("not signed by a key that");

    // The key of another source does not make a minimum mean anything.
    admin.machine.write("state/policy.toml", "[modules]\nminimum.guard = 1");
    admin.assert_all_denied("policy.toml:2: `minimum` needs `trusted_keys`");
}

#[test]
fn a_minimum_is_a_whole_number() {
    let admin = Admin::new();
    for value in ["0", "-1", "1.5", "'2'", "4294967296", "[1]"] {
        admin.demand(&format!("minimum.guard = {value}"));
        admin.assert_all_denied("admin.toml:4: the minimum of `guard` must be a whole number from 1 to 4294967295");
    }
    admin.demand("minimum = { my.guard = 1 }");
    admin.assert_all_denied("Put a name that has a dot in quotes");
    admin.demand("minimum = { 'my.guard' = 4_294_967_295 }");
    admin.release("my.guard", u32::MAX).ok();
    admin.assert_in_force("my.guard 4294967295");
}

#[test]
fn a_replacement_engine_is_held_to_its_minimum_and_cannot_be_displaced() {
    let admin = Admin::new();
    admin.sign_file(TODAYS_ENGINE, "");
    let nameless = admin.json("project/m.wasm.sig");
    admin.sign_file(TODAYS_ENGINE, "--name engine --version 2");
    admin.module("add m.wasm --name engine").ok();
    admin.demand("minimum.engine = 2");
    admin.machine.expect(&[], &[("allow", "ls")]);

    admin.machine.write("project/m.wasm.sig", nameless.to_string());
    admin.module("add m.wasm --name other").fails_with("`engine` is the engine already");
    admin.assert_edit_stops_calls("`engine` is the engine already", |index| {
        index["other"] = index["engine"].clone();
        index["other"][0]["signature"] = nameless;
    });
    admin.module("remove engine").fails_with("requires it");
    admin.demand("minimum.engine = 3");
    admin.assert_all_denied("module `engine`: it is version 2");
}

#[test]
fn an_index_and_a_signature_of_version_2() {
    let machine = Machine::new();
    let fixture = |name: &str| fs::read(case_file(&format!("../fixtures/2/modules/{name}"))).unwrap();
    let index: Value = serde_json::from_slice(&fixture("index.json")).unwrap();
    let digest = index["modules"]["guard"][0]["digest"].as_str().unwrap();
    let wasm = fs::read(case_file(&format!("../fixtures/1/modules/{digest}.wasm"))).unwrap();
    machine.write("state/policy.toml", fixture("policy.toml"));
    for (name, content) in [("index.json".into(), fixture("index.json")), (format!("{digest}.wasm"), wasm.clone())] {
        let file = machine.write(&format!("state/modules/{name}"), content);
        fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
    }
    let gate = machine.builder().build().unwrap();
    assert_eq!(gate.modules().unwrap()[0].version, Some(7));
    assert_eq!(gate.check(&Call::shell(TRIGGER)).rule, "module:guard");

    let windows =
        format!("\u{feff}{}\r\n", String::from_utf8(fixture("guard.wasm.sig")).unwrap().replace('\n', "\r\n"));
    for signature in [fixture("guard.wasm.sig"), windows.into_bytes()] {
        assert_eq!(gate.add_module("guard", &wasm, Some(&signature)).unwrap().module.version, Some(8));
    }
}
