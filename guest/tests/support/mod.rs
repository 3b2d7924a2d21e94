//! The engine, built natively, on a machine with no files or with a few.

#![allow(clippy::unwrap_used, reason = "tests stop at any failure")]

use callgate_engine::wit::{Answer, Call, Fact, Layer, Location, Machine, Question, Ruling, Source};
use callgate_engine::{Policy, compile, inquiry};
use proptest::test_runner::{Config, RngSeed};

pub(crate) fn nowhere(_: &str) -> Location {
    Location { real: None, folder: false }
}

const FOLDERS: [&str; 4] = ["/tmp", "/home/dev/project", "/home/dev/project/src", "/home/dev/project/build"];
const FILES: [&str; 2] = ["/home/dev/project/src/a.py", "/home/dev/project/api/.env"];

fn answer(question: &Question) -> Answer {
    match question {
        Question::Exists(path) if FOLDERS.contains(&path.as_str()) || FILES.contains(&path.as_str()) => Answer::Yes,
        Question::Branch(folder) if folder.starts_with("/home/dev/project") => Answer::Text("feat/cart".into()),
        Question::Variable(name) if name == "TMPDIR" => Answer::Text("/tmp".into()),
        Question::Other(named) if named.name == "added-folders" => Answer::Text("/home/dev/lib".into()),
        _ => Answer::No,
    }
}

/// Decides as a host would on a developer's machine, where `~/project` is on `feat/cart` and `~/lib` has been added.
pub(crate) fn decide_with_facts(policy: &Policy, call: &Call) -> Ruling {
    let resolve = |path: &str| Location { real: None, folder: FOLDERS.contains(&path) };
    let mut facts = Vec::new();
    inquiry::take_questions();
    loop {
        inquiry::tell(facts.clone());
        let ruling = policy.decide(call, &resolve).ruling;
        let questions = inquiry::take_questions();
        if questions.is_empty() {
            inquiry::tell(Vec::new());
            return ruling;
        }
        facts.extend(questions.into_iter().map(|question| Fact { answer: answer(&question), question }));
    }
}

pub(crate) fn source(layer: Layer, text: &str) -> Source {
    Source { layer, name: "test".into(), text: Some(text.into()), supplement: false }
}

pub(crate) fn policy(text: &str) -> Policy {
    layered(&[source(Layer::User, text)])
}

pub(crate) fn layered(sources: &[Source]) -> Policy {
    let machine = Machine { home: "/home/dev".into(), temp: vec!["/tmp".into()], gate: Vec::new() };
    Policy::load(compile(sources).unwrap(), &machine, &nowhere).unwrap()
}

pub(crate) fn shell(command: &str, cwd: &str) -> Call {
    let args = serde_json::json!({ "command": command }).to_string();
    Call {
        agent: String::new(),
        tool: "Bash".into(),
        server: None,
        args,
        cwd: cwd.into(),
        workspace: vec![cwd.into()],
        read_only: false,
        activity: None,
    }
}

/// A fixed seed. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for a longer or another search.
pub(crate) fn seeded(cases: u32) -> Config {
    let asked = |name: &str| std::env::var(name).ok().map(|value| value.parse::<u32>().unwrap());
    let (cases, seed) = (asked("PROPTEST_CASES").unwrap_or(cases), asked("PROPTEST_RNG_SEED").unwrap_or(1));
    Config { cases, rng_seed: RngSeed::Fixed(seed.into()), failure_persistence: None, ..Config::default() }
}
