//! What became of an ask, as an entry's `cause` says it.

use serde::{Deserialize, Serialize};

use crate::decision::{Cause, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Settlement {
    Approved,
    Skipped,
    Denied,
    Unattended,
    /// Nothing has changed the policy's own verdict. A word of a later version is read as this too.
    #[serde(other)]
    Policy,
}

/// The fields of an entry from which its settlement follows when it has no `cause`.
#[derive(Clone, Copy)]
pub(super) struct Signs<'a> {
    pub(super) verdict: Verdict,
    pub(super) by_a_person: bool,
    pub(super) reason: &'a str,
}

/// The first release wrote no `cause`, and told three kinds of deny apart by these words alone. They are a stored
/// format, for reading its ledgers, and owe nothing to how a reason is worded today.
const FIRST_RELEASE_DENIED: &str = "Denied";
const FIRST_RELEASE_UNATTENDED: &str = "It needs a person's approval, and nobody is there. Do not retry it or work \
    around it. Carry on without it, and say what is left undone.";

impl Settlement {
    pub(super) fn of(cause: Cause) -> Self {
        match cause {
            Cause::Approved => Self::Approved,
            Cause::Skipped => Self::Skipped,
            Cause::Denied => Self::Denied,
            Cause::Unattended => Self::Unattended,
            _ => Self::Policy,
        }
    }

    /// The `cause` to write. It is left out where the verdict and `by` say it, so those entries keep their bytes.
    pub(super) fn unless_implied(self, signs: Signs) -> Option<Self> {
        let needs_no_words = matches!(self, Self::Policy | Self::Approved);
        if needs_no_words && self == Self::implied(signs) { None } else { Some(self) }
    }

    pub(super) fn implied(signs: Signs) -> Self {
        match (signs.verdict, signs.by_a_person) {
            (Verdict::Allow, true) => Self::Approved,
            (Verdict::Deny, true) if signs.reason.starts_with(FIRST_RELEASE_DENIED) => Self::Denied,
            (Verdict::Deny, true) => Self::Skipped,
            (Verdict::Deny, false) if signs.reason.ends_with(FIRST_RELEASE_UNATTENDED) => Self::Unattended,
            _ => Self::Policy,
        }
    }
}
