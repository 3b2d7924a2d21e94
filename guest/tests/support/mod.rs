//! The engine, built natively, on a machine with no files.

#![allow(clippy::unwrap_used, reason = "tests stop at any failure")]

use callgate_engine::wit::{Call, Layer, Location, Machine, Source};
use callgate_engine::{Policy, compile};
use proptest::test_runner::{Config, RngSeed};

pub(crate) fn nowhere(_: &str) -> Location {
    Location { real: None, folder: false }
}

pub(crate) fn policy(text: &str) -> Policy {
    let source = Source { layer: Layer::User, name: "test".into(), text: Some(text.into()), supplement: false };
    let machine = Machine { home: "/home/dev".into(), temp: vec!["/tmp".into()], gate: Vec::new() };
    Policy::load(compile(&[source]).unwrap(), &machine, &nowhere).unwrap()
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
