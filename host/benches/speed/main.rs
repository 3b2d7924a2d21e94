//! `cargo bench --bench speed [-- COMMANDS.jsonl]` prints ratios for docs/performance.md. `scripts/bench` adds the peers.
//!
//! The things that are compared take turns, so that a busy machine slows them alike.

#![allow(clippy::unwrap_used, reason = "a benchmark stops at any failure")]

mod peers;

use std::ffi::OsStr;
use std::fmt::Write;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use callgate::{Call, Gate};
use callgate_engine::wit;
use serde_json::{Value, json};
use wasmtime::component::{Component, Linker};

const RUNS: usize = 500;
const ROUNDS: usize = 5;

/// Rules of every kind. A fifth are about git, which the measured commands use too.
fn policy(folder: &Path, rules: usize) -> PathBuf {
    let mut text =
        String::from("default = 'ask'\n[[rule]]\nverdict = 'allow'\nread = '**'\nwrite = '{workspace}/**'\n");
    text += "[[rule]]\nverdict = 'allow'\nrun = ['git status', '{cat,grep,sed,nl,ls,head,find}']\n";
    for n in 2..rules {
        let (verdict, body) = match n % 5 {
            0 => ("allow", format!("run = 'tool{n} build'")),
            1 => ("deny", format!("run = 'git task{n}'\nflags = ['--force', '-f']")),
            2 => ("deny", format!("read = '**/secret{n}/**'\nwrite = '**/*.key{n}'")),
            3 => ("ask", format!("mcp = 'server{n}/post'\nargs.channel = ['#general']")),
            _ => ("ask", format!("fetch = 'host{n}.example.com'")),
        };
        writeln!(text, "[[rule]]\nid = 'rule-{n}'\nverdict = '{verdict}'\n{body}\nreason = 'The reason for rule {n}.'")
            .unwrap();
    }
    let path = folder.join(format!("{rules}.toml"));
    fs::write(&path, text).unwrap();
    path
}

fn median(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64()
}

/// A process's time from start to exit, and its peak memory in bytes.
#[allow(unsafe_code, clippy::zombie_processes, reason = "only wait4 reports one child's memory")]
fn run(command: &mut Command, payload: &Path) -> (Duration, f64) {
    command.stdin(File::open(payload).unwrap()).stdout(Stdio::null());
    let start = Instant::now();
    let child = command.spawn().unwrap();
    // SAFETY: `rusage` is plain numbers, and both pointers are to live locals.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed::<libc::rusage>() });
    assert!(unsafe { libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage) } > 0 && status == 0);
    (start.elapsed(), usage.ru_maxrss as f64 * if cfg!(target_os = "macos") { 1.0 } else { 1024.0 })
}

/// cargo's own library paths would slow both sides' start, and flatter the ratio.
fn plain(folder: &Path, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("HOME", folder.join("home")).env("CALLGATE_HOME", folder.join("state"));
    command
}

fn truth() -> &'static str {
    ["/bin/true", "/usr/bin/true"].into_iter().find(|path| Path::new(path).exists()).unwrap()
}

fn hook(folder: &Path, policy: &Path) -> Command {
    let mut command = plain(folder, env!("CARGO_BIN_EXE_callgate"));
    command.args(["hook", "claude", "--deadline", "60", "--policy"]).arg(policy);
    command
}

fn expect_allow(command: &mut Command, payload: &Path) {
    let reply = command.stdin(File::open(payload).unwrap()).output().unwrap();
    assert!(String::from_utf8_lossy(&reply.stdout).contains("\"allow\"") && reply.stderr.is_empty(), "{reply:?}");
}

fn processes(folder: &Path, policies: &[PathBuf; 2]) {
    let (payload, workspace) = (folder.join("payload.json"), folder.join("project"));
    fs::create_dir_all(workspace.join(".git")).unwrap();
    let input = json!({"command": "git status --short && grep -rn TODO src | head -n 20"});
    let request = json!({"session_id": "bench", "cwd": workspace, "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": input});
    fs::write(&payload, request.to_string()).unwrap();
    let mut commands = [
        plain(folder, truth()),
        hook(folder, &policies[0]),
        hook(folder, &policies[1]),
        hook(folder, Path::new("balanced")),
    ];
    commands[1..].iter_mut().for_each(|command| expect_allow(command, &payload));
    let mut samples = [const { Vec::new() }; 4];
    for _ in 0..RUNS {
        for (command, samples) in commands.iter_mut().zip(&mut samples) {
            samples.push(run(command, &payload));
        }
    }
    let memory = samples[1].iter().map(|(_, bytes)| *bytes).fold(0.0, f64::max);
    let [truth, small, large, balanced] =
        samples.map(|samples| median(samples.into_iter().map(|(time, _)| time).collect()));
    println!("A whole hook process, with its ledger entry (median of {RUNS}):");
    println!("  /bin/true     {:6.2} ms", truth * 1e3);
    println!("  100 rules     {:6.2} ms  {:.2} times /bin/true, in {:.1} MB", small * 1e3, small / truth, memory / 1e6);
    println!("  balanced      {:6.2} ms  {:.2} times /bin/true", balanced * 1e3, balanced / truth);
    println!("  10,000 rules  {:6.2} ms  {:.2} times 100 rules", large * 1e3, large / small);
}

/// Before each hook the transcript gains a request and its result, as it does in a session.
fn with_budget(folder: &Path, root: &Path) {
    let sample = fs::read_to_string(root.join("tests/cases/streams/claude.jsonl")).unwrap();
    let (path, payload, budget) = (folder.join("long.jsonl"), folder.join("long.json"), folder.join("budget.toml"));
    let mut transcript = File::create(&path).unwrap();
    let mut add = |text: &str, round: usize| {
        std::io::Write::write_all(&mut transcript, text.replace("_mock_", &format!("_{round}_")).as_bytes()).unwrap();
    };
    (0..=100_000_000 / sample.len()).for_each(|round| add(&sample, RUNS + round));
    fs::write(&budget, "extends = ['balanced']\n[budget]\nsession_usd.deny = 1e9\nday_tokens.deny = 1e15").unwrap();
    let request = json!({"session_id": "long", "cwd": folder.join("project"), "hook_event_name": "PreToolUse", "transcript_path": path, "tool_name": "Bash", "tool_input": {"command": "git status"}});
    fs::write(&payload, request.to_string()).unwrap();
    let step: String = sample.split_inclusive('\n').filter(|line| line.contains("_mock_5\"")).collect();
    let mut commands = [hook(folder, Path::new("balanced")), hook(folder, &budget)];
    commands.iter_mut().for_each(|command| expect_allow(command, &payload));
    let mut samples = [const { Vec::new() }; 3];
    for round in 0..RUNS {
        add(&step, round);
        for (side, samples) in samples.iter_mut().enumerate() {
            samples.push(run(&mut commands[side.min(1)], &payload).0);
        }
    }
    let [plain, grown, same] = samples.map(median);
    println!("A hook on a 100 MB transcript that it has seen, against {:.2} ms with no budget:", plain * 1e3);
    println!("  it has grown  {:6.2} ms  {:.2} times", grown * 1e3, grown / plain);
    println!("  it has not    {:6.2} ms  {:.2} times", same * 1e3, same / plain);
}

/// With the example module that `RULE_MODULE` names. A write is what it scans.
fn with_module(folder: &Path, module: &[u8]) {
    let (state, payload) = (folder.join("modular"), folder.join("write.json"));
    Gate::builder().home(&state).build().unwrap().add_module("scan", module, None).unwrap();
    let input =
        json!({"file_path": "notes.txt", "content": "A line of a source file, of a usual length.\n".repeat(100)});
    let request = json!({"session_id": "bench", "cwd": folder.join("project"), "hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": input});
    fs::write(&payload, request.to_string()).unwrap();
    let mut commands = [(); 2].map(|()| hook(folder, Path::new("balanced")));
    commands[1].env("CALLGATE_HOME", state);
    commands.iter_mut().for_each(|command| expect_allow(command, &payload));
    let rounds: Vec<_> = (0..RUNS).map(|_| commands.each_mut().map(|command| run(command, &payload).0)).collect();
    let [without, with] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side]).collect()));
    println!("A hook with a rule module: {:.2} ms, {:.2} times one without", with * 1e3, with / without);
}

/// A state folder with a million entries, 10,000 sessions and 10,000 expired requests, against a new one.
fn with_history(folder: &Path) {
    let (old, payload) = (folder.join("old"), folder.join("payload.json"));
    let gate = Gate::builder().home(&old).build().unwrap();
    let calls: Vec<_> =
        (0..10_000).map(|n| Call::shell("ls").cwd(folder.join("project")).session(format!("s{n}"))).collect();
    calls.iter().cycle().take(1_000_000).for_each(|call| assert!(gate.decide(call).unrecorded.is_none()));
    let queued = folder.join("queued.toml");
    fs::write(&queued, "extends = ['balanced']\napprovals.mode = 'queue'").unwrap();
    let mut commands = [(); 2].map(|()| hook(folder, &queued));
    commands[0].env("CALLGATE_HOME", folder.join("new"));
    commands[1].env("CALLGATE_HOME", &old);
    let push = folder.join("push.json");
    fs::write(&push, fs::read_to_string(&payload).unwrap().replace("git status --short", "git push")).unwrap();
    run(&mut commands[1], &push);
    let mut files = fs::read_dir(old.join("approvals")).unwrap().map(|entry| entry.unwrap().path());
    let sample = files.find(|path| path.extension() == Some(OsStr::new("json"))).unwrap();
    let mut request: Value = serde_json::from_slice(&fs::read(&sample).unwrap()).unwrap();
    request["expires_at"] = "2020-01-01T00:00:00Z".into();
    for n in 0..10_000 {
        request["id"] = format!("{n:08x}").into();
        let path = sample.with_file_name(format!("{n:08x}.json"));
        fs::copy(&sample, &path).and_then(|_| fs::write(path, request.to_string())).unwrap();
    }
    for (name, payload) in [("an allow", &payload), ("a held call", &push)] {
        let rounds: Vec<_> = (0..RUNS).map(|_| commands.each_mut().map(|command| run(command, payload).0)).collect();
        let [new, old] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side]).collect()));
        println!("With a long history, {name}: {:.2} ms, {:.2} times one with none", old * 1e3, old / new);
    }
}

/// The engine as a native library under `balanced`. As in the sandbox, each path costs a system call.
fn native() -> impl Fn(&wit::Call) -> wit::Decision {
    let resolve = |path: &str| wit::Location { real: None, folder: Path::new(path).is_dir() };
    let source = wit::Source { layer: wit::Layer::User, name: "balanced".into(), text: None, supplement: false };
    let machine = wit::Machine { home: "/home/dev".into(), temp: vec!["/tmp".into()], gate: vec!["/gate".into()] };
    let policy =
        callgate_engine::Policy::load(callgate_engine::compile(&[source]).unwrap(), &machine, &resolve).unwrap();
    move |call| policy.decide(call, &resolve)
}

/// Parses a command in the sandbox, with fuel, and does nothing else.
fn bare_parse<'a>() -> impl FnMut(&'a str) {
    let engine = wasmtime::Engine::new(wasmtime::Config::new().consume_fuel(true)).unwrap();
    let component = Component::new(&engine, include_bytes!("../../engine.wasm")).unwrap();
    let (mut linker, mut store) = (Linker::new(&engine), wasmtime::Store::new(&engine, ()));
    linker.define_unknown_imports_as_traps(&component).unwrap();
    store.set_fuel(u64::MAX).unwrap();
    let instance = linker.instantiate(&mut store, &component).unwrap();
    let parse = instance.get_typed_func::<(&str,), (bool,)>(&mut store, "parse-only").unwrap();
    move |command| {
        parse.call(&mut store, (command,)).unwrap();
    }
}

fn in_process(folder: &Path, policies: &[PathBuf; 2], commands: &[String]) {
    let open = |policy: &Path| Gate::builder().home(folder.join("state")).policy(policy).build().unwrap();
    let gates = [open(Path::new("balanced")), open(&policies[0]), open(&policies[1])];
    let calls: Vec<Call> =
        commands.iter().map(|command| Call::shell(command).workspace("/testbed").cwd("/testbed")).collect();
    let (mut samples, native, mut parse) = ([const { Vec::new() }; 5], native(), bare_parse());
    for _ in 0..ROUNDS {
        let mut timed = |side: usize, work: &mut dyn FnMut()| {
            let start = Instant::now();
            work();
            samples[side].push(start.elapsed());
        };
        for (commands, calls) in commands.chunks(500).zip(calls.chunks(500)) {
            commands.iter().for_each(|command| timed(0, &mut || parse(command)));
            for (side, gate) in gates.iter().enumerate() {
                calls.iter().for_each(|call| timed(side + 1, &mut || assert_ne!(gate.check(call).rule, "error")));
            }
            for command in commands {
                let call = json!({"agent": "", "tool": "Bash", "args": json!({"command": command}).to_string(), "cwd": "/testbed", "workspace": ["/testbed"], "read_only": false});
                let call = serde_json::from_value(call).unwrap();
                timed(4, &mut || assert_ne!(native(&call).ruling.rule, "error"));
            }
        }
    }
    let [parse, balanced, small, large, native] = samples.map(median);
    println!("One command through the sandbox (median of {} commands):", commands.len());
    println!("  bare parse    {:6.2} µs", parse * 1e6);
    println!("  balanced      {:6.2} µs  {:.2} times a bare parse", balanced * 1e6, balanced / parse);
    println!("  no sandbox    {:6.2} µs  the sandbox takes {:.2} times that", native * 1e6, balanced / native);
    println!("  100 rules     {:6.2} µs  {:.2} times a bare parse", small * 1e6, small / parse);
    println!("  10,000 rules  {:6.2} µs  {:.2} times 100 rules", large * 1e6, large / small);
}

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let corpus = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let corpus = root.join(corpus.as_deref().unwrap_or("tests/cases/shell.jsonl"));
    let folder = tempfile::tempdir().unwrap();
    let policies = [policy(folder.path(), 100), policy(folder.path(), 10_000)];
    // First, while this process is small: a child's peak memory starts from its parent's.
    processes(folder.path(), &policies);
    with_budget(folder.path(), &root);
    match std::env::var_os("RULE_MODULE") {
        Some(path) => with_module(folder.path(), &fs::read(path).unwrap()),
        None => println!("A hook with a rule module is not measured, as RULE_MODULE names none."),
    }
    match std::env::var_os("PEERS").zip(std::env::var_os("BUILT")) {
        Some((tools, built)) => {
            peers::race(folder.path(), &policies[0], Path::new(&tools));
            peers::languages(folder.path(), &policies[0], Path::new(&tools), Path::new(&built));
        }
        None => println!("The peers and the other languages are not measured: scripts/bench installs them."),
    }
    let lines = fs::read_to_string(corpus).unwrap();
    let commands =
        lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["command"].as_str().unwrap().to_owned());
    in_process(folder.path(), &policies, &commands.collect::<Vec<_>>());
    with_history(folder.path());
}
