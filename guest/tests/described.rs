//! `[tools]`: what a policy says that a tool does.

#![allow(clippy::unwrap_used, reason = "tests stop at any failure")]

#[allow(dead_code, reason = "each test uses a part")]
mod support;

use callgate_engine::wit::{Call, Cover, Facts, Layer, Location, Machine, Source, Standing, Verdict};
use callgate_engine::{Policy, compile, redact};
use support::{layered, nowhere, policy, shell, source};

const POLICY: &str = include_str!("../../tests/cases/described.toml");
const CASES: &str = include_str!("../../tests/cases/described.txt");
const TOOLS: &str = "version = 1
    [tools]
    save = { write = 'path' }
    read_file = { read = 'name' }
    execute = { run = 'instruction' }
    'files/put' = { write = 'name' }";
const CALLS: [&str; 3] = [r#"save {"path": "a"}"#, r#"read_file {"name": "a"}"#, r#"mcp__files__put {"name": "a"}"#];

/// From a tool's name and its arguments.
fn call(line: &str) -> Call {
    let (tool, args) = line.split_at(line.find('{').unwrap());
    Call { tool: tool.trim().into(), args: args.into(), ..shell("", "/home/dev/project") }
}

fn verdict(policy: &Policy, line: &str) -> Verdict {
    policy.decide(&call(line), &nowhere).ruling.verdict
}

/// As a `Gate` passes its `tools`.
fn tools() -> Source {
    Source { supplement: true, ..source(Layer::User, TOOLS) }
}

fn standing(policy: &Policy, line: &str) -> Standing {
    let facts = Facts { now: 0, scope: String::new(), grants: Vec::new(), objected: false };
    policy.settle(&call(line), &facts, &nowhere).unwrap()
}

#[test]
fn described_txt() {
    let machine =
        Machine { home: "/home/dev".into(), temp: Vec::new(), gate: vec!["/home/dev/.config/callgate".into()] };
    let folders = ["/home/dev", "/home/dev/project", "/home/dev/project/src"];
    let resolve = |path: &str| Location { real: None, folder: folders.contains(&path.trim_end_matches(['.', '/'])) };
    let policy = Policy::load(compile(&[source(Layer::User, POLICY)]).unwrap(), &machine, &resolve).unwrap();
    assert_eq!(policy.test().failures, []);
    let mut wrong = Vec::new();
    for line in CASES.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (expect, called) = line.split_once(' ').unwrap();
        let ruling = policy.decide(&call(called), &resolve).ruling;
        let verdict = ["allow", "pass", "ask", "deny"][ruling.verdict as usize];
        let is_right = expect.strip_prefix("not-").map_or(verdict == expect, |excluded| verdict != excluded);
        if !is_right || ruling.rule == "error" {
            wrong.push(format!("{line}: {ruling:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_call_that_names_its_server_is_described_by_server_and_tool() {
    let policy = layered(&[tools()]);
    for (server, line, expected) in [
        ("files", r#"put {"name": "a"}"#, Verdict::Allow),
        ("other", r#"put {"name": "a"}"#, Verdict::Pass),
        ("files", r#"save {"path": "a"}"#, Verdict::Pass),
    ] {
        let call = Call { server: Some(server.into()), ..call(line) };
        assert_eq!(policy.decide(&call, &nowhere).ruling.verdict, expected, "{server} {line}");
    }
}

#[test]
fn a_source_of_descriptions_changes_nothing_else() {
    let trusted = |text| Source { supplement: true, ..source(Layer::User, text) };
    for others in [
        vec![],
        vec![source(Layer::User, "default = 'deny'\napprovals.mode = 'queue'")],
        vec![source(Layer::User, "extends = ['balanced']\nobserve = true")],
        vec![source(Layer::Admin, "extends = ['read-only']\nobserve = true")],
        vec![source(Layer::Admin, "floor = true\nextends = ['secrets']")],
        vec![source(Layer::Admin, "default = 'allow'")],
        vec![trusted("observe = true")],
    ] {
        let without = layered(&others);
        let with = layered(&[others, vec![tools()]].concat());
        for command in ["ls", "git push", "cat .env", "frobnicate", "$program", "# nothing"] {
            let line = format!(r#"Bash {{"command": "{command}"}}"#);
            assert_eq!(with.decide(&call(&line), &nowhere), without.decide(&call(&line), &nowhere));
            assert_eq!(standing(&with, &line), standing(&without, &line));
        }
    }
}

#[test]
fn a_file_of_descriptions_replaces_balanced_as_any_other_does() {
    let saved = format!("\u{feff}{}", TOOLS.replace('\n', "\r\n"));
    assert_eq!(CALLS.map(|line| verdict(&policy(&saved), line)), [Verdict::Ask; 3]);
    let extending = saved.replace("version = 1", "extends = ['balanced']");
    assert_eq!(CALLS.map(|line| verdict(&policy(&extending), line)), [Verdict::Allow; 3]);
}

#[test]
fn an_allow_of_a_described_namesake_is_not_called_idle() {
    let admins = source(Layer::Admin, "default = 'ask'\nrule = [{ verdict = 'allow', tool = 'read_file' }]");
    assert_eq!(layered(std::slice::from_ref(&admins)).test().warnings.len(), 1);
    assert_eq!(layered(&[admins, tools()]).test().warnings, []);
}

#[test]
fn only_the_users_default_gives_way() {
    let files = "rule = [{ verdict = 'allow', path = '{workspace}/' }";
    let by_name = ", { verdict = 'allow', tool = ['save', 'read_file'], mcp = 'files/put' }";
    for (layer, head, expected) in [
        (Layer::User, "default = 'deny'", Verdict::Allow),
        (Layer::Admin, "default = 'deny'", Verdict::Deny),
        (Layer::Admin, "default = 'ask'", Verdict::Ask),
        (Layer::Admin, "floor = true\ndefault = 'deny'", Verdict::Deny),
        (Layer::User, "floor = true\ndefault = 'ask'", Verdict::Ask),
        (Layer::Project, "default = 'ask'", Verdict::Ask),
    ] {
        let policy = layered(&[source(layer, &format!("{head}\n{files}]")), tools()]);
        let naming = layered(&[source(layer, &format!("{head}\n{files}{by_name}]")), tools()]);
        for line in CALLS {
            assert_eq!(verdict(&policy, line), expected, "{head}: {line}");
            assert_eq!(verdict(&naming, line), Verdict::Allow, "{head}: {line}");
            assert_eq!(policy.allowing(&call(line), &nowhere).is_ok(), expected == Verdict::Allow, "{head}: {line}");
        }
    }
}

#[test]
fn a_source_that_cannot_allow_only_adds_actions() {
    for (layer, head) in [(Layer::Project, ""), (Layer::Admin, "floor = true"), (Layer::User, "observe = true")] {
        let own = source(Layer::User, "extends = ['balanced']\nrule = [{ verdict = 'deny', path = 'private/' }]");
        let without = layered(std::slice::from_ref(&own));
        let with = layered(&[own, source(layer, &format!("{head}\n{TOOLS}"))]);
        for line in CALLS {
            assert!(verdict(&with, line) >= verdict(&without, line).max(Verdict::Pass), "{head}: {line}");
            assert_eq!(verdict(&with, &line.replace(r#""a""#, r#""private/a""#)), Verdict::Deny, "{head}: {line}");
        }
    }
}

#[test]
fn a_grant_binds_every_argument_and_no_category_covers_a_described_tool() {
    let policy = layered(&[source(Layer::User, "default = 'ask'"), tools()]);
    let of = |line| standing(&policy, line);
    assert_ne!(of(r#"execute {"instruction": "ls"}"#).identity, of(r#"execute {"instruction": "rm a"}"#).identity);
    assert_ne!(of(r#"read_file {"name": "a"}"#).identity, of(r#"view {"name": "a"}"#).identity);
    assert_eq!(CALLS.map(|line| of(line).lease), [None, None, Some(Cover::Server("files".into()))]);

    let admins = source(Layer::Admin, "default = 'ask'\nrule = [{ verdict = 'allow', path = '{workspace}/' }]");
    assert_eq!(standing(&layered(&[admins, tools()]), CALLS[2]).lease, None);
}

#[test]
fn what_is_proposed_is_an_allow_for_the_action() {
    let policy = layered(&[source(Layer::User, "default = 'ask'"), tools()]);
    let saved = [call(CALLS[0])];
    let amendments = policy.allowing(&saved[0], &nowhere).unwrap();
    let texts: Vec<&str> = amendments.iter().map(|amendment| amendment.toml.as_str()).collect();
    assert_eq!(texts, ["verdict = \"allow\"\nwrite = \"{workspace}/a\"\nrecursive = false\n"]);
    let suggested = policy.suggested(&saved, &[], 1, &nowhere);
    let texts: Vec<&str> = suggested.iter().map(|amendment| amendment.toml.as_str()).collect();
    assert_eq!(texts, ["verdict = \"allow\"\nwrite = \"/home/dev/project/a\"\n"]);
}

#[test]
fn a_stored_call_is_masked_and_is_decided_the_same_again() {
    let policy = policy(POLICY);
    let called = call(r#"sh {"script": "API_TOKEN=hunter2hunter2 cat private/a"}"#);
    let stored = Call { args: redact(&called).args, ..called.clone() };
    assert!(!stored.args.contains("hunter2"), "{}", stored.args);
    assert_eq!(policy.decide(&stored, &nowhere).ruling.rule, "private");
}

#[test]
fn a_fault_names_its_line_and_its_cause() {
    for (text, expected) in [
        ("tools = 7", "`tools` must be a table"),
        ("tools.save = 'path'", "`tools.save` must be a table"),
        ("tools.save.writes = 'path'", "unknown key `writes`. Did you mean `write`?"),
        ("tools.save.write = true", "`write` must be a string"),
        ("tools.save.write = ''", "it is empty"),
        ("tools.save.write = 'src/**'", "the name of one of the tool's arguments"),
        ("tools.save.write = 'a, b'", "the name of one of the tool's arguments"),
        ("tools.'files/*'.write = 'path'", "no pattern"),
        ("tools.'files/'.write = 'path'", "one tool's name"),
        (&format!("tools.save.write = {:?}", ["a"; 33]), "at most 32 arguments"),
    ] {
        let problem = compile(&[source(Layer::User, &format!("version = 1\n{text}"))]).unwrap_err();
        assert!(problem.line == 2 && problem.message.contains(expected), "{text}: {problem:?}");
    }
}
