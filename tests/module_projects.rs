//! `module new` and `module test`. `external/test_module_projects.py` builds each language's project.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use serde_json::{Value, json};

use crate::modules::{TRIGGER, asking, denying, module};
use crate::support::{Machine, Ran};

fn test(machine: &Machine, wasm: &[u8], cases: impl AsRef<[u8]>, options: &[&str]) -> Ran {
    machine.write("project/m.wasm", wasm);
    machine.write("project/cases.toml", cases);
    machine.run(&[&["module", "test", "m.wasm"], options].concat())
}

fn case(command: &str, expect: &str) -> String {
    format!("[[case]]\ncommand = '{command}'\nexpect = '{expect}'\n")
}

#[test]
fn a_new_project_has_the_contract_its_own_name_and_a_script_that_can_be_run() {
    let machine = Machine::new();
    for (language, source) in [("rust", "src/lib.rs"), ("python", "rule.py"), ("js", "rule.js")] {
        let name = format!("9-{language}.x");
        let made = machine.run(&["module", "new", &name, "--lang", language, "--json"]).json();
        let files: Vec<String> = serde_json::from_value(made["files"].clone()).unwrap();
        assert!(files.iter().any(|file| file == source), "{files:?}");
        let read = |file: &str| machine.read(&format!("project/{name}/{file}"));
        for file in &files {
            assert!(!read(file).contains("MODULE_NAME") && !read(file).contains("LANGUAGE_SETUP"), "{file}");
        }
        let mut wit = wit_parser::Resolve::new();
        let (package, _) = wit.push_dir(machine.path(&format!("project/{name}/wit"))).unwrap();
        assert_eq!(wit.select_world(&[package], None).map(|world| wit.worlds[world].name.as_str()).unwrap(), "rule");
        assert!(read("build").contains(&format!(" {name}.wasm")));
        assert_ne!(fs::metadata(machine.path(&format!("project/{name}/build"))).unwrap().mode() & 0o100, 0);
    }
}

#[test]
fn a_new_project_overwrites_nothing() {
    let machine = Machine::new();
    machine.write("project/folder/README.md", "Mine.");
    machine.write("project/file", "Mine.");
    symlink(machine.path("home"), machine.path("project/link")).unwrap();
    symlink(machine.path("home/nothing"), machine.path("project/dangling")).unwrap();
    let before = machine.snapshot(&["project", "home"]);
    for name in ["folder", "file", "link", "dangling"] {
        machine.run(&["module", "new", name, "--lang", "js"]).fails_with("exists already");
    }
    for name in ["../up", "a/b", ".", "", "a b", "$(x)"] {
        machine.run(&["module", "new", name, "--lang", "js"]).fails_with("a name is");
    }
    machine.run(&["module", "new", "a", "--lang", "go"]).fails_with("rust, python, js");
    assert_eq!(machine.snapshot(&["project", "home"]), before);
}

#[test]
fn each_failure_is_shown_with_its_line_and_the_modules_actions() {
    let machine = Machine::new();
    let cases = [
        case(TRIGGER, "deny") + "reason = 'ver'\n",
        case("ls", "nothing"),
        case("rm -r ../a ~/b", "ask") + "cwd = '/srv/app'\nname = \"two\\u001b[2J\"\n",
        case(TRIGGER, "deny") + "reason = 'Always'\nname = 'its reason'\n",
    ]
    .concat();
    let ran = test(&machine, &denying("Never."), &cases, &[]);
    let expected = format!(
        r#"cases.toml:8: two\u{{1b}}[2J
  expected  ask
  got       nothing
  action    tool "Bash"
  action    run ["rm", "-r", "../a", "/home/dev/b"]
  action    path "/srv/a", access delete, reach tree
  action    path "/home/dev/b", access delete, reach tree

cases.toml:13: its reason
  expected  deny, with a reason that has: Always
  got       deny: Never.
  action    tool "Bash"
  action    run ["echo", "{}"]

4 cases: 2 passed, 2 failed.
"#,
        &TRIGGER["echo ".len()..]
    );
    assert_eq!((ran.code, ran.out.as_str()), (1, expected.as_str()));

    let ran = test(&machine, &denying("Never."), &cases, &["--json"]);
    let mut report: Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!(json!([ran.code, report["passed"], report["failed"]]), json!([1, 2, 2]));
    assert_eq!(report["cases"][3]["actions"].take()[0], json!({"Tool": "Bash"}));
    let last = json!({
        "line": 13, "name": "its reason", "passed": false, "expected": "deny", "expected_reason": "Always",
        "got": "deny", "reason": "Never.", "actions": null,
    });
    assert_eq!(report["cases"][3], last);
}

#[test]
fn a_trap_fails_its_case_whatever_that_expects_and_the_others_go_on() {
    let cases = ["deny", "nothing"].map(|expect| case(TRIGGER, expect)).concat() + &case("ls", "nothing");
    let ran = test(&Machine::new(), &module("unreachable", "", false), cases, &[]);
    assert!(ran.out.contains("got       an error: module `m`: it stopped"), "{ran:?}");
    ran.fails_with("3 cases: 1 passed, 2 failed.");
}

#[test]
fn no_policy_and_no_module_in_force_has_a_part() {
    let machine = Machine::new();
    machine.run(&["module", "add", &machine.write("guard.wasm", denying("In force."))]).ok();
    let index = machine.read("state/modules/index.json");
    let signed_only = format!("default = 'deny'\nmodules.trusted_keys = ['ed25519:{}']", "A".repeat(44));
    for policy in [signed_only.as_str(), "not TOML"] {
        machine.write("state/policy.toml", policy);
        assert_eq!(test(&machine, &asking("Hm."), case(TRIGGER, "ask"), &[]).ok(), "1 case: 1 passed, 0 failed.\n");
    }
    assert_eq!(machine.read("state/modules/index.json"), index);

    machine.write("state/policy.toml", signed_only);
    assert!(machine.run(&["module", "fuzz", "m.wasm", "--calls", "5"]).ok().contains("0 problems"));
}

#[test]
fn the_module_that_was_tested_last_is_not_compiled_again() {
    let machine = Machine::new();
    let code = || -> Vec<_> {
        let files = fs::read_dir(machine.path("state/modules")).unwrap().map(Result::unwrap);
        let code = files.filter(|file| file.file_name().to_string_lossy().starts_with("engine-"));
        code.map(|file| (file.file_name(), file.metadata().unwrap().modified().unwrap())).collect()
    };
    test(&machine, &denying("One."), case("ls", "nothing"), &[]).ok();
    test(&machine, &denying("Two."), case("ls", "nothing"), &[]).ok();
    let compiled = code();
    assert_eq!(compiled.len(), 1);
    machine.run(&["module", "test", "m.wasm"]).ok();
    machine.run(&["module", "add", "m.wasm"]).ok();
    assert_eq!(code(), compiled);
    machine.run(&["module", "remove", "m"]).ok();
    assert_eq!(code(), []);
}

#[test]
fn cases_are_read_as_they_are_saved_and_a_mistake_is_named() {
    let machine = Machine::new();
    let wasm = denying("No.");
    let windows = format!("\u{feff}\n\n{}", case(TRIGGER, "deny").trim_end()).replace('\n', "\r\n");
    test(&machine, &wasm, windows, &[]).ok();
    let elsewhere = machine.write("home/other.toml", case(TRIGGER, "deny"));
    test(&machine, &wasm, "", &["--cases", &elsewhere]).ok();

    let tool = |rest: &str| format!("\n[[case]]\ntool = 'Write'\nexpect = 'nothing'\n{rest}");
    for (cases, cause) in [
        (String::new(), "cases.toml: it has no cases"),
        ("# [[case]]\ncase = []".into(), "it has no cases"),
        ("[[cases]]".into(), "line 1: unknown field `cases`"),
        ("\n[[case]]\ncommand = 'ls'".into(), "line 2: missing field `expect`"),
        ("[[case]]\nexpect = 'ask'".into(), "line 1: a case has either"),
        (case("ls", "allow"), "line 3: unknown variant `allow`"),
        (case("ls", "error"), "line 3: unknown variant `error`"),
        (case("ls", "ask") + "reasn = 'a'", "line 4: unknown field `reasn`"),
        (case("ls", "ask") + "reason = 'cut sh", "line 4:"),
        (case("ls", "nothing") + "reason = 'a'", "cannot have a `reason`"),
        (tool("command = 'ls'"), "line 2: a case has either"),
        (tool("args = 1"), "a table or a string"),
        (tool("args.a = nan"), "JSON cannot hold"),
        (tool("cwd = 'src'"), "must be absolute"),
        (tool("activity.usd = 1"), "line 5: unknown field `usd`"),
        (" ".repeat((16 << 20) + 1), "larger than 16 MiB"),
    ] {
        test(&machine, &wasm, cases, &[]).fails_with(cause);
    }
    test(&machine, &wasm, b"\xff\xfe[\0", &[]).fails_with("UTF-16");
    test(&machine, b"text", case("ls", "nothing"), &[]).fails_with("not a WebAssembly file");
    machine.run(&["module", "test", "m.wasm", "--cases", "missing.toml"]).fails_with("missing.toml");
}
