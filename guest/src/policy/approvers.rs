//! Asks that only some may approve: `wit/approvers.wit`.

use super::Policy;
use crate::action::Step;
use crate::rules::{self, Damaged, Judge};
use crate::wit::approvers::Named;
use crate::wit::{Call, Ruling, Verdict};
use crate::{Resolve, inquiry};

const INTERFACE: &str = "callgate:policy/approvers@0.1.0";
const UNENFORCED: &str = "Only named approvers may approve this, and this host cannot check who approves.";

/// Makes an ask about these steps a deny, where the host would let anyone approve it and a rule does not.
pub(super) fn fail_closed<'s>(
    ruling: Ruling,
    judge: &Judge,
    steps: impl IntoIterator<Item = &'s Step>,
) -> Result<Ruling, Damaged> {
    if ruling.verdict != Verdict::Ask || judge.approvers(steps)?.is_empty() || inquiry::applies(INTERFACE) {
        return Ok(ruling);
    }
    Ok(Ruling { verdict: Verdict::Deny, reason: format!("{} {UNENFORCED}", ruling.reason), ..ruling })
}

impl Policy {
    /// What each rule demands that names approvers and asks, or might ask, about the call.
    ///
    /// # Errors
    /// When the call's arguments cannot be read.
    pub fn approvers_of_call(&self, call: &Call, resolve: Resolve) -> Result<Vec<Named>, String> {
        if self.index.header.with_approvers.is_empty() {
            return Ok(Vec::new());
        }
        self.with_steps(call, resolve, |judge, steps| judge.approvers(steps))
    }

    /// What each rule with this id demands, if it names approvers.
    ///
    /// # Errors
    /// When the compiled policy is damaged.
    pub fn approvers_of_rule(&self, id: &str) -> Result<Vec<Named>, String> {
        Ok(rules::approvers_of_rule(&self.index, id)?)
    }
}
