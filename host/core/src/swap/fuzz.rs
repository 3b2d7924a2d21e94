//! Looks for generated calls on which a module misbehaves.

use serde::Serialize;
use serde_json::Value;

use super::dice::Dice;
use crate::decision::{Cause, Decision, Verdict};
use crate::error::Error;
use crate::past::Past;
use crate::policy::Policies;
use crate::text;

/// It stops after so many, since each that loops takes its whole limit.
const FINDINGS: usize = 5;

#[derive(Default, Serialize)]
pub struct Fuzzed {
    pub calls: u64,
    /// The calls on which its verdict differs from the built-in engine's alone.
    pub changed: u64,
    pub findings: Vec<FuzzFinding>,
}

/// As JSON, `check --calls` can take it again.
#[derive(Serialize)]
pub struct FuzzFinding {
    problem: String,
    tool: String,
    args: Value,
}

/// `tried` has the module in force, and `plain` has none.
pub(super) fn run(tried: &Policies, plain: &Policies, calls: u64, seed: u64) -> Result<Fuzzed, Error> {
    let mut dice = Dice(seed);
    let mut fuzzed = Fuzzed::default();
    while fuzzed.calls < calls && fuzzed.findings.len() < FINDINGS {
        let past = Past::imagined(dice.call().inner);
        let without = past.replay(plain)?;
        let with = past.replay(tried)?;
        fuzzed.calls += 1;
        fuzzed.changed += u64::from(with.verdict != without.verdict);
        if let Some(problem) = problem(&without, &with, || past.replay(tried))? {
            let call = past.call.inner;
            let args = serde_json::from_str(&call.args).unwrap_or_else(|_| text::start(&call.args, 200).into());
            fuzzed.findings.push(FuzzFinding { problem, tool: call.tool, args });
        }
    }
    Ok(fuzzed)
}

fn problem(
    without: &Decision,
    with: &Decision,
    again: impl FnOnce() -> Result<Decision, Error>,
) -> Result<Option<String>, Error> {
    if with.is_failure() && !without.is_failure() {
        return Ok(Some(with.reason.clone()));
    }
    if *with != again()? {
        return Ok(Some("it gives two answers to one call".into()));
    }
    let is_unreadable = without.cause == Cause::Unknown || without.is_failure();
    if is_unreadable && with.verdict < Verdict::Ask {
        return Ok(Some("it lets through a call that cannot be read".into()));
    }
    Ok(None)
}
