//! What must hold for any bytes. libFuzzer calls these checks, and so does a quick seeded test.

pub mod seeds;

use callgate_engine::wit::progress::{Options, Reading, Summary};
use callgate_engine::wit::{Action, Call, Layer, Location, Machine, Source, Verdict};
use callgate_engine::{Policy, Reducer, compile};
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// The loosest policy that still has rules, so that anything unreadable would show as an allow.
pub const PRESET: &str = "unattended";

pub fn nowhere(_: &str) -> Location {
    Location { real: None, folder: false }
}

pub fn machine() -> Machine {
    Machine { home: "/home/dev".into(), temp: vec!["/tmp".into()], gate: vec!["/home/dev/.config/callgate".into()] }
}

pub fn source(name: &str, text: Option<&str>) -> Source {
    Source { layer: Layer::User, name: name.into(), text: text.map(Into::into), supplement: false }
}

/// It describes tools too.
const DESCRIBED: &str = include_str!("../../../tests/cases/described.toml");

fn load(sources: &[Source]) -> Policy {
    Policy::load(compile(sources).unwrap(), &machine(), &nowhere).unwrap()
}

thread_local! {
    pub static POLICY: Policy = load(&[source(PRESET, None)]);
    static CONFINED: Policy = load(&[source("confined", None), source("described", Some(DESCRIBED))]);
}

fn tool_call(tool: &str, args: String) -> Call {
    let (cwd, workspace) = ("/home/dev/project".into(), vec!["/home/dev/project".into()]);
    Call {
        agent: String::new(),
        tool: tool.into(),
        server: None,
        args,
        cwd,
        workspace,
        read_only: false,
        activity: None,
    }
}

fn shell(command: &str) -> Call {
    tool_call("Bash", json!({"command": command}).to_string())
}

/// `@TOOL ARGUMENTS` or `@AGENT/TOOL ARGUMENTS`, or else a shell command.
pub fn call_of(text: &str) -> Call {
    let Some((name, args)) = text.strip_prefix('@').and_then(|rest| rest.split_once(' ')) else { return shell(text) };
    let (agent, tool) = name.split_once('/').unwrap_or(("", name));
    Call { agent: agent.into(), ..tool_call(tool, args.into()) }
}

pub fn calls(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let call = call_of(&text);
    POLICY.with(|policy| {
        let ruling = policy.decide(&call, &nowhere).ruling;
        assert!(!ruling.reason.is_empty() && !ruling.reason.contains(char::is_control), "{ruling:?}");
        let strictest = policy.inspect(&call, &nowhere).iter().map(|found| found.ruling.verdict).max();
        assert_eq!(strictest.unwrap_or(Verdict::Allow), ruling.verdict, "the explanation differs from the verdict");
        if policy.actions(&call, &nowhere).iter().any(|action| matches!(action, Action::Unknown(_))) {
            assert!(ruling.verdict >= Verdict::Ask, "something unknown is let through");
        }
        let denied_first = policy.decide(&shell(&format!("git push --force\n{text}")), &nowhere).ruling;
        assert!(denied_first.verdict >= Verdict::Ask, "what follows hides a denied command");
    });
    let stored = callgate_engine::redact(&call).args;
    assert!(!stored.contains('\n') && serde_json::from_str::<Value>(&stored).is_ok(), "{stored}");
    assert!(callgate_engine::preview(&call, Some("one\ntwo\n")).len() < 2 << 20);
}

/// A confined call is JSON with the wrapper in it, and what `callgate allow` would write is TOML.
pub fn rewrites(bytes: &[u8]) {
    let call = call_of(&String::from_utf8_lossy(bytes));
    CONFINED.with(|policy| {
        if let Some(rewritten) = policy.rewrite(&call, &["/opt/callgate".into(), "exec".into()], &nowhere) {
            assert!(serde_json::from_str::<&RawValue>(&rewritten.args).is_ok(), "{}", rewritten.args);
            assert!(rewritten.args.contains("/opt/callgate exec"), "{}", rewritten.args);
        }
        for amendment in policy.allowing(&call, &nowhere).unwrap_or_default() {
            assert!(toml::from_str::<Value>(&amendment.toml).is_ok(), "{}", amendment.toml);
        }
    });
}

/// Any text can be stored and shown, wherever in a call it stands.
pub fn redaction(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let edit = json!({"file_path": text, "old_string": text, "new_string": "x", text.as_ref(): [text]});
    for call in [shell(&text), tool_call("Edit", edit.to_string())] {
        let stored = callgate_engine::redact(&call).args;
        assert!(serde_json::from_str::<Value>(&stored).is_ok_and(|args| args.is_object()), "{stored}");
        assert!(callgate_engine::preview(&call, Some(&text)).len() < 2 << 20);
    }
    assert!(!callgate_engine::sanitize(&text).contains(char::is_control));
}

pub fn policies(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let sources = [source("fuzzed", Some(&text))];
    match compile(&sources) {
        Ok(compiled) => {
            let policy = Policy::load(compiled, &machine(), &nowhere).unwrap();
            assert!(
                policy.test().failures.iter().all(|failure| failure.line > 0)
                    && callgate_engine::demands(&sources).is_ok()
            );
            let saved = tool_call("save", json!({"path": "a", "step": {"script": ["ls", "-l"]}}).to_string());
            assert!(!policy.decide(&saved, &nowhere).ruling.reason.is_empty());
            for guarded in ["callgate approvals approve 1", "echo > ~/.config/callgate/policy.toml"] {
                // A policy's own wrappers say how commands are read.
                assert!(
                    text.contains("wrappers")
                        || policy.decide(&shell(guarded), &nowhere).ruling.verdict == Verdict::Deny,
                    "{guarded}"
                );
            }
        }
        Err(problem) => {
            assert!(!problem.message.is_empty() && problem.line as usize <= text.split('\n').count(), "{problem:?}")
        }
    }
    if let Ok(imported) = callgate_engine::convert(&text) {
        compile(&[source("imported", Some(&imported.policy))]).unwrap();
    }
}

/// A state file, a line feed, and a request.
pub fn runner(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (state, request) = text.split_once('\n').unwrap_or((&text, ""));
    let outcome = callgate_engine::runner::decide(Some(state), request);
    assert_eq!(serde_json::from_str::<Value>(&outcome.reply).unwrap()["permission"] == "allow", outcome.allowed);
    let is_json = |text: &str| serde_json::from_str::<&RawValue>(text.trim_start_matches('\u{feff}')).is_ok();
    assert!(!outcome.allowed || is_json(state) && is_json(request), "unreadable input is allowed");
    assert!(outcome.denial.is_none_or(|line| is_json(&line) && !line.trim_end().contains('\n')));
    if let Ok(turn) = callgate_engine::runner::merge_policies(state, false)
        .and_then(|merged| callgate_engine::runner::build_state(&merged, request, false))
    {
        assert!(is_json(&turn.state));
    }
}

pub fn options(bounded: bool) -> Options {
    Options {
        prices: None,
        model: None,
        utc_offset: 0,
        turns: !bounded,
        calls: !bounded,
        texts: !bounded,
        bounded,
        approval: None,
    }
}

pub fn fold(bytes: &[u8], options: Options) -> (Reading, Summary) {
    let mut reducer = Reducer::open(options, None).unwrap();
    reducer.feed(bytes, 0);
    (reducer.flush(0), reducer.summary())
}

/// Each line shows its own format, so one target covers them all, and any mixture.
pub fn streams(bytes: &[u8]) {
    let options = || options(bytes.len().is_multiple_of(2));
    let (whole, size) = (fold(bytes, options()), 1 + bytes.len() / (2 + bytes.len() % 5));
    let (mut pieces, mut decoder) = (Reducer::open(options(), None).unwrap(), Reducer::open(options(), None).unwrap());
    for chunk in bytes.chunks(size) {
        pieces.fold(&decoder.decode(chunk), 0).unwrap();
        pieces = Reducer::open(options(), Some(&pieces.snapshot())).unwrap();
    }
    assert_eq!((pieces.flush(0), pieces.summary()), whole, "chunks or snapshots change the result");
    let usage = whole.1.usage;
    assert!(usage.cost_usd.is_none_or(|usd| usd.is_finite() && usd >= 0.0) && usage.total >= usage.output, "{usage:?}");
    let text = String::from_utf8_lossy(bytes);
    pieces.join(&text, 0);
    let _ = (pieces.fold(bytes, 0), pieces.summary());
    if let Ok(prices) = callgate_engine::compile_prices(&text) {
        let line = br#"{"type":"turn-ended","usage":{"inputTokens":300000,"outputTokens":5}}"#;
        let priced = fold(line, Options { prices: Some(prices), model: Some("m".into()), ..options() }).1.usage;
        assert!(priced.cost_usd.is_none_or(|usd| usd.is_finite() && usd >= 0.0));
    }
}

#[test]
fn the_checks_hold_for_seeds_and_their_mutations() {
    for (name, check, rounds) in [
        ("calls", calls as fn(&[u8]), 1_500),
        ("policies", policies, 60),
        ("redaction", redaction, 3_000),
        ("rewrites", rewrites, 500),
        ("runner", runner, 1_500),
        ("streams", streams, 600),
    ] {
        seeds::replay(name, check, rounds);
    }
}
