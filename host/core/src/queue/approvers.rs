//! Who may approve a request.

use serde::{Deserialize, Serialize};

/// What one rule demands. Whoever approves a request must be named by each of its rules.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Approvers {
    /// The id of the rule.
    pub rule: String,
    /// Any one of these: the name of a token, or `group:` and the name of a group of tokens.
    pub names: Vec<String>,
}

impl Approvers {
    /// Whether everyone whom this admits is admitted by the other too.
    fn implies(&self, other: &Self) -> bool {
        self.names.iter().all(|name| other.names.contains(name))
    }
}

/// Whether anyone who satisfies all that is `carried` satisfies all that is `needed`.
pub(super) fn covers(carried: &[Approvers], needed: &[Approvers]) -> bool {
    needed.iter().all(|needed| carried.iter().any(|carried| carried.implies(needed)))
}

/// As in `ann or group:security (rule deploy)`.
pub(crate) fn describe(all: &[Approvers]) -> String {
    let one = |approvers: &Approvers| format!("{} (rule {})", approvers.names.join(" or "), approvers.rule);
    all.iter().map(one).collect::<Vec<_>>().join(", who is also ")
}
