//! What a server and its clients say to each other. The order of each type's fields is the order in which they are sent.

mod audit;
mod rollout;
mod tokens;

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use callgate_core::modules::Signature;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

pub use self::audit::{Fields, Spend, SpendRow, Stored, StoredAnswer, Sum};
pub use self::rollout::{Changed, NewTrial, Outcome, Trial, Version, VersionDetail, VersionState};
pub use self::tokens::{MadeToken, NewToken, Role, TokenInfo};

/// Tells apart the machines that share a token.
pub const RUNNER_HEADER: &str = "x-callgate-runner";
/// The id of the run that a request is made for.
pub const RUN_HEADER: &str = "x-callgate-run";
/// The text of a module's `.sig` file, on one line.
pub const SIGNATURE_HEADER: &str = "x-callgate-signature";

/// Reads a field of the wrong type as if it were missing.
pub fn lenient<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(deserializer: D) -> Result<T, D::Error> {
    let value = Value::deserialize(deserializer)?;
    Ok(T::deserialize(value).unwrap_or_default())
}

/// The body of every refusal.
#[derive(Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Error"))]
pub struct ErrorBody {
    pub error: String,
    /// Of a policy, where the fault is in one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

/// A runner says that it is alive.
#[derive(Default, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Heartbeat {
    #[serde(deserialize_with = "lenient")]
    pub version: String,
    /// The digest of the server's policy, as the runner has it.
    #[serde(deserialize_with = "lenient")]
    pub policy: Option<String>,
    /// Why it could not take on the latest.
    #[serde(deserialize_with = "lenient")]
    pub problem: Option<String>,
}

#[derive(Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Pulse"))]
pub struct HeartbeatReply {
    /// Of the token.
    pub role: String,
    /// Of the [`Handout`].
    pub revision: String,
    /// How many of this runner's requests wait for a person.
    pub pending: u64,
}

/// The policy and the modules that a server hands out.
#[derive(Default, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Handout {
    /// Changes when anything here does.
    pub revision: String,
    /// Empty if the server has none.
    pub policy: String,
    pub modules: BTreeMap<String, Offer>,
}

/// A module, without its bytes.
#[derive(Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Offer {
    pub digest: String,
    pub signature: Option<Signature>,
}

#[derive(Default, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Module"))]
#[serde(default)]
pub struct ModuleFile {
    pub name: String,
    pub digest: String,
    /// In base64.
    #[serde(deserialize_with = "lenient")]
    pub wasm: Option<String>,
}

impl ModuleFile {
    pub fn bytes(&self) -> Option<Vec<u8>> {
        STANDARD.decode(self.wasm.as_ref()?).ok()
    }
}

/// Entries for the server's ledger.
#[derive(Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Entries"))]
pub struct Batch<Entries> {
    /// Up to 1,000, as in docs/ledger.md. Each needs an `id`, or `chain` and `seq`.
    pub entries: Entries,
}

#[derive(Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Receipt {
    pub received: usize,
    /// How many of those were new.
    #[serde(default)]
    pub stored: usize,
}

/// A person's answer to a request. The token says whose it is.
#[derive(Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Answer"))]
pub struct AnswerBody {
    #[cfg_attr(
        feature = "schema",
        schemars(extend("enum" = ["approve", "approve-session", "approve-lease", "skip", "deny"]))
    )]
    pub answer: String,
    /// For the model, up to 2,000 bytes.
    pub note: Option<String>,
}

/// Spends a single-use grant.
#[derive(Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Claim {
    /// One call passes once through each of its doors.
    #[serde(default)]
    pub door: String,
    /// A claim can be made again under the same id, as after a lost response.
    pub id: String,
}
