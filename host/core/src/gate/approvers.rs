//! Asks that only named approvers may approve. Nobody on the caller's side can answer one.

use super::judge::{Judged, Origin};
use crate::decision::{Cause, Verdict};
use crate::error::Error;
use crate::queue::{self, Approvers, Request};
use crate::world::View;
use crate::{text, wit};

/// All that the call's rules demand, from each folder that it may start in.
pub(super) fn needed(judged: &Judged, origin: Origin) -> Result<Vec<Approvers>, Error> {
    let generation = judged.generation()?;
    let view = if origin == Origin::Remote { View::blind() } else { View::Live };
    let call = &judged.call.inner;
    let mut named = generation.with_instance(view.clone(), |engine, policy| engine.approvers_of_call(policy, call))?;
    for start in judged.call.starts.iter().filter(|start| **start != call.cwd) {
        let call = wit::Call { cwd: start.clone(), ..call.clone() };
        named.extend(generation.with_instance(view.clone(), |engine, policy| engine.approvers_of_call(policy, &call))?);
    }
    let mut needed = Vec::new();
    for approvers in named.into_iter().map(|named| Approvers { rule: named.rule, names: named.names }) {
        if !needed.contains(&approvers) {
            needed.push(approvers);
        }
    }
    Ok(needed)
}

/// For a door that would hand the ask to its caller, who would put it to whoever is there.
pub(super) fn deny_unless_anyone_may_approve(judged: &mut Judged) -> Result<(), Error> {
    let needed = needed(judged, Origin::Local)?;
    if needed.is_empty() {
        return Ok(());
    }
    let decision = &mut judged.decision;
    decision.verdict = Verdict::Deny;
    decision.cause = Cause::Unattended;
    decision.reason += &format!(" Only {} may approve this, so the call must be submitted to the queue.", who(&needed));
    Ok(())
}

/// A server of an earlier release drops a request's approvers, and would let anyone approve it.
pub(super) fn check_kept(request: &Request, needed: &[Approvers]) -> Result<(), Error> {
    if request.binds(needed) {
        return Ok(());
    }
    let who = who(needed);
    Err(Error::Input(format!("only {who} may approve this call, and the team server cannot enforce that. Upgrade it")))
}

pub(super) fn who(needed: &[Approvers]) -> String {
    text::printable(&queue::describe_approvers(needed)).into()
}
