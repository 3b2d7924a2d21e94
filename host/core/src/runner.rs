//! Runner mode, in which a state file decides and no policy applies. `docs/runner.md` describes it.

use crate::attribution::{self, Attribution};
use crate::call::Call;
use crate::decision::{Cause, Decision, Verdict};
use crate::entry::Decided;
use crate::error::Error;
use crate::sandbox::Engine;
use crate::text;
use crate::wit::runner::Outcome;

/// Decides a hook's request under the bytes of a state file, and fills in its entry. `call` is what the request
/// holds, if that could be read.
pub fn decide(
    engine: &Engine,
    state: Option<&[u8]>,
    request: &str,
    call: Option<&Call>,
    home: &str,
    entry: &mut Decided,
) -> Result<Outcome, Error> {
    let unreadable = |why| Error::Input(format!("the state file cannot be read: {why}"));
    let state_text = state.map(text::utf8).transpose().map_err(unreadable)?;
    let mut instance = engine.instance()?;
    let outcome = instance.decide_as_runner(state_text, request)?;
    entry.policy = state.map(text::sha256);
    entry.person = attribution::this_person();
    if let Some(call) = call {
        entry.set_attribution(Attribution::local(&call.inner, home));
        entry.set_call(call, instance.redact(&call.inner).ok());
    }
    let verdict = if outcome.allowed { Verdict::Allow } else { Verdict::Deny };
    let reason = "Decided by the runner's state file.".into();
    entry.set_decision(&Decision::new(verdict, Cause::Rule, outcome.rule.clone(), reason));
    Ok(outcome)
}
