//! The versions of a fleet's policy and modules, and how one is tried.

use callgate_core::past::Ruled;
use callgate_core::tally::Tally;
use serde::{Deserialize, Serialize};

/// One version of the policy, or of a module. All share one sequence of numbers.
#[derive(Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Version {
    pub version: u64,
    /// Absent for the policy.
    pub module: Option<String>,
    /// The SHA-256 of its content.
    pub digest: String,
    /// The name of the token that made it.
    pub author: String,
    pub note: String,
    /// In seconds since 1970.
    pub created: i64,
    pub state: VersionState,
    /// The version that it replaced when it was last published, to which a rollback goes.
    pub replaced: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum VersionState {
    Draft,
    Trial,
    Published,
    Retired,
}

impl VersionState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Draft => "draft",
            Self::Trial => "trial",
            Self::Published => "published",
            Self::Retired => "retired",
        }
    }
}

#[derive(Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct VersionDetail {
    #[serde(flatten)]
    pub version: Version,
    /// Absent for a module.
    pub text: Option<String>,
    /// The version that `diff` starts from. Absent if it starts from nothing.
    pub against: Option<u64>,
    /// In the unified format. For a module it compares the digests and the signers.
    pub diff: String,
}

/// It has either `runners` or `observe`.
#[derive(Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct NewTrial {
    pub version: u64,
    /// It is enforced on these machines, and on those of these tokens.
    #[serde(default)]
    pub runners: Vec<String>,
    /// It is enforced nowhere. The server judges each new call by it.
    #[serde(default)]
    pub observe: bool,
}

#[derive(Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Trial {
    pub version: u64,
    pub module: Option<String>,
    pub runners: Vec<String>,
    pub observe: bool,
    pub author: String,
    /// In seconds since 1970.
    pub started: i64,
    /// Absent unless it observes.
    pub outcome: Option<Outcome>,
}

/// How the verdicts on some of the fleet's calls differ between what is published and a draft.
#[derive(Clone, Default, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Outcome {
    pub calls: u64,
    /// How many of them had contents or secrets removed, so that a rule on those can differ.
    pub masked: u64,
    /// How many get another verdict.
    pub changed: u64,
    pub before: Tally,
    pub after: Tally,
    /// The latest 200 of those, the latest first.
    pub changes: Vec<Changed>,
}

#[derive(Clone, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Changed {
    /// Its id in the ledger.
    pub entry: u64,
    pub time: String,
    pub runner: String,
    pub session: Option<String>,
    pub person: Option<String>,
    pub repository: Option<String>,
    pub tool: String,
    /// The command, path or URL.
    pub subject: String,
    pub masked: bool,
    pub before: Ruled,
    pub after: Ruled,
}
