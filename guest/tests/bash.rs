//! Runs generated scripts in real bash, and compares what happened with what the engine predicted.
//!
//! The scripts can reach only stubs that record their arguments and a few wrappers, and name no path
//! outside their own folder. It needs bash and GNU tools: `cargo test --workspace --test bash`.

#![allow(clippy::unwrap_used, reason = "tests stop at any failure")]

#[allow(dead_code, reason = "each test uses a part")]
mod support;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use callgate_engine::wit::{Access, Action};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use support::{nowhere, policy, seeded, shell};

const WORDS: &[&str] = &[
    "a",
    "-b",
    "'c d'",
    "\"e f\"",
    "g\\ h",
    "''",
    "$v",
    "\"$v\"",
    "${v}x",
    "$w",
    "\"${w:-i}\"",
    "{j,k}",
    "l{1..2}",
    "$'m\\x6e'",
    "\"$@\"",
    "$1",
    "\"${r[@]}\"",
    "${r[1]}",
    "$((1+2))",
    "#",
    "o#p",
    "'$(p0 no)'",
    "\\$v",
    "\"\\\"\"",
    "${v%b}",
    "$\"q\"",
    "*",
    "\"$(p1 in)\"",
    "`p2 tick`",
    "${u:-$(p1 default)}",
    "<(p2 process)",
    "$(( $(p0 sum) 1 ))",
    "> out",
    ">> \"o$v\"",
    "2>&1",
    "<<< $v",
];
const PREFIXES: &[&str] = &[
    "",
    "",
    "",
    "",
    "env ",
    "v=pre ",
    "env A=1 ",
    "timeout 5 ",
    "nice -n 1 ",
    "command ",
    "! ",
    "time ",
    "echo x y | xargs ",
    "echo z | xargs -I{} ",
];
const STATEMENTS: &[&str] = &[
    "v=one",
    "v='a b'",
    "v=$v$w",
    "w=-z",
    "v+=b",
    "r=(s 't u')",
    "set -- x 'y z'",
    "shift",
    "cd sub",
    "cd missing",
    "false",
    "true",
    "export v=two",
    "unset v",
    "break",
    "continue",
    "return",
    "read v <<< typed",
    "local v=inner",
    "(( v = 3 ))",
    "exit",
];
/// `A` and `B` stand for scripts.
const FORMS: &[&str] = &[
    "A; B",
    "A; B",
    "A\nB",
    "A && B",
    "A || B",
    "A | B",
    "A & B",
    "( A ); B",
    "{ A; }; B",
    "if A; then B; fi",
    "if A; then :; else B; fi",
    "for v in m 'n o'; do A; done; B",
    "for i in 1 2; do A; B; done",
    "case $v in one) A;; *) B;; esac",
    "while A; do B; break; done",
    "f() { A; }; f s t; B",
    "p0 \"$( A )\"; B",
    "w=$( A ); B",
    "p1 <<EOF\n$( A )\nEOF\nB",
    "p1 <<'EOF'\nA\nEOF\nB",
    "[[ -n $( A ) ]] && B",
    "A # B",
    "bash -c 'p2 $v \"$1\"' _ arg; A",
    "eval 'v=ev; p2 $v'; A",
    "trap 'p2 bye $v' EXIT; A",
];
const NOISE: &[&str] = &[
    "", "'", "\"", "\\", "`", "(", ")", "{", "}", ";", "&", "|", "\n", " ", "#", "$", "<", "\\\n", "[", "]", "!", "=",
];

/// It ends only when the script's background jobs have, so the timeout around it stops those too.
const OUTER: &str = "bash --norc \"$@\" 2>&1 | while read -r _; do :; done";

fn script() -> impl Strategy<Value = String> {
    let stub =
        (select(PREFIXES), select(&["p0", "p1", "p2", "'p'0", "p\\1"][..]), prop::collection::vec(select(WORDS), 0..3));
    let stub = stub.prop_map(|(prefix, name, words)| format!("{prefix}{name} {}", words.join(" ")));
    let leaf = prop_oneof![3 => stub, 2 => select(STATEMENTS).prop_map(String::from)];
    let tree = leaf.prop_recursive(4, 12, 2, |inner| {
        (select(FORMS), inner.clone(), inner).prop_map(|(form, a, b)| {
            form.replace('A', "\x01").replace('B', "\x02").replace('\x01', &a).replace('\x02', &b)
        })
    });
    let edits = prop_oneof![Just(Vec::new()), prop::collection::vec((any::<Index>(), select(NOISE), 0..2usize), 1..3)];
    (tree, edits).prop_map(|(mut script, edits)| {
        for (at, noise, removed) in edits {
            let start = at.index(script.len() + 1);
            script.replace_range(start..script.len().min(start + removed), noise);
        }
        script + "\np0 end $v"
    })
}

fn installed(name: &str) -> PathBuf {
    let found = std::env::split_paths(&std::env::var_os("PATH").unwrap())
        .map(|folder| folder.join(name))
        .find(|path| path.exists());
    found.ok_or(format!("this test needs {name}")).unwrap()
}

fn stubs(root: &Path) {
    fs::create_dir(root.join("bin")).unwrap();
    for name in ["bash", "env", "timeout", "nice", "xargs", "echo"] {
        symlink(installed(name), root.join("bin").join(name)).unwrap();
    }
    for (name, status) in [("p0", 0), ("p1", 0), ("p2", 1)] {
        let (stub, log) = (root.join("bin").join(name), root.join("log"));
        fs::write(&stub, format!("#!/bin/sh\nprintf '%s\\037' {name} \"$@\" >> {}/$$\nexit {status}\n", log.display()))
            .unwrap();
        fs::set_permissions(stub, fs::Permissions::from_mode(0o755)).unwrap();
    }
}

fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect()
}

/// The stubs that ran and the files that were written, or `None` if bash rejects the syntax.
fn observe(root: &Path, script: &str) -> Option<(Vec<Vec<String>>, Vec<PathBuf>)> {
    for folder in ["log", "work", "work/sub"].map(|name| root.join(name)) {
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(folder).unwrap();
    }
    let bash = |options: &[&str]| {
        let mut command = Command::new(root.join("bin/timeout"));
        command
            .args(["-s", "KILL", "2", "bash", "--norc", "-o", "pipefail", "-c", OUTER, "bash"])
            .args(options)
            .args(["--", script])
            .current_dir(root.join("work"))
            .stdin(Stdio::null());
        command
            .env_clear()
            .env("PATH", root.join("bin"))
            .env("HOME", root.join("work"))
            .env("FUNCNEST", "3")
            .output()
            .unwrap()
    };
    if !bash(&["-n", "-c"]).status.success() {
        return None;
    }
    bash(&["-c"]);
    let runs = files(&root.join("log"))
        .into_iter()
        .map(|log| fs::read_to_string(log).unwrap().split_terminator('\x1f').map(String::from).collect());
    Some((runs.collect(), [files(&root.join("work")), files(&root.join("work/sub"))].concat()))
}

/// Whether predicted text, with its wildcards, stands for the real one.
fn fits(predicted: &str, real: &str) -> bool {
    let Some((start, rest)) = predicted.split_once(['…', '*', '?', '[']) else { return predicted == real };
    let end = rest.rsplit(['…', '*', '?', ']']).next().unwrap();
    real.starts_with(start.trim_end_matches(' ')) && real.ends_with(end.trim_start_matches(' '))
}

/// How a prediction was wrong, if it was.
fn fault(root: &Path, script: &str, actions: &[Action]) -> Option<String> {
    let Some((runs, written)) = observe(root, script) else { return Some("bash rejects it".into()) };
    let is_run = |action: &Action, run: &[String]| match action {
        // Descriptors are numbered as they come, and a wildcard can stand for several words.
        Action::Run(words) if run.concat().contains("/fd/") => words[0] == run[0],
        Action::Run(words) if words.concat().contains(['…', '*', '?', '[']) => fits(&words.join(" "), &run.join(" ")),
        Action::Run(words) => words == run,
        _ => false,
    };
    let is_write = |action: &Action, file: &Path| matches!(action, Action::Path(used) if used.access == Access::Write && fits(&used.path, &file.to_string_lossy()));
    let run = runs.iter().find(|run| !run.is_empty() && !actions.iter().any(|action| is_run(action, run)));
    let file = written.iter().find(|file| !actions.iter().any(|action| is_write(action, file)));
    run.map(|run| format!("{run:?} ran")).or(file.map(|file| format!("{} was written", file.display())))
}

#[test]
fn everything_that_bash_does_was_predicted() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    stubs(&root);
    let policy = policy("default = 'allow'\n[[rule]]\nverdict = 'allow'\nrun = '*'");
    let (mut runner, scripts) = (TestRunner::new(seeded(3_000)), script());
    let (cases, mut compared, mut faults) = (runner.config().cases, 0, Vec::new());
    for _ in 0..cases {
        let script = scripts.new_tree(&mut runner).unwrap().current();
        let call = shell(&script, &root.join("work").to_string_lossy());
        let actions: Vec<Action> = policy.inspect(&call, &nowhere).into_iter().map(|found| found.action).collect();
        if !actions.iter().any(|action| matches!(action, Action::Unknown(_))) {
            compared += 1;
            faults.extend(fault(&root, &script, &actions).map(|fault| format!("{fault}: {script:?}")));
        }
    }
    faults.sort_by_key(String::len);
    assert!(
        faults.is_empty(),
        "{} wrong predictions. The shortest:\n{}",
        faults.len(),
        faults[..faults.len().min(40)].join("\n")
    );
    assert!(compared > cases / 2, "only {compared} of {cases} scripts were known well enough to compare");
    println!("{compared} of {cases} scripts were compared");
}
