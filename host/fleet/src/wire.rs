//! What a runner and a server say to each other. The order of each type's fields is the order in which they are sent.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use callgate_core::modules::Signature;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// Tells apart the machines that share a token.
pub const RUNNER_HEADER: &str = "x-callgate-runner";
/// The id of the run that a request is made for.
pub const RUN_HEADER: &str = "x-callgate-run";
/// The only role whose token a machine may hold.
pub const RUNNER_ROLE: &str = "runner";

/// Reads a field of the wrong type as if it were missing.
pub fn lenient<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(deserializer: D) -> Result<T, D::Error> {
    let value = Value::deserialize(deserializer)?;
    Ok(T::deserialize(value).unwrap_or_default())
}

/// The body of every refusal.
#[derive(Deserialize, Serialize)]
pub struct ErrorBody {
    pub error: String,
}

/// A runner says that it is alive.
#[derive(Default, Deserialize, Serialize)]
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
pub struct Handout {
    /// Changes when anything here does.
    pub revision: String,
    /// Empty if the server has none.
    pub policy: String,
    pub modules: BTreeMap<String, Offer>,
}

/// A module, without its bytes.
#[derive(Deserialize, Serialize)]
pub struct Offer {
    pub digest: String,
    pub signature: Option<Signature>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct ModuleFile {
    pub name: String,
    pub digest: String,
    /// In base64.
    #[serde(deserialize_with = "lenient")]
    wasm: Option<String>,
}

impl ModuleFile {
    pub fn bytes(&self) -> Option<Vec<u8>> {
        STANDARD.decode(self.wasm.as_ref()?).ok()
    }
}

/// Entries for the server's ledger.
#[derive(Deserialize, Serialize)]
pub struct Batch<Entries> {
    pub entries: Entries,
}

#[derive(Deserialize, Serialize)]
pub struct Receipt {
    pub received: usize,
    /// How many of those were new.
    #[serde(default)]
    pub stored: usize,
}

/// A person's answer to a request. The token says whose it is.
#[derive(Deserialize, Serialize)]
pub struct AnswerBody {
    pub answer: String,
    pub note: Option<String>,
}

/// Spends a single-use grant.
#[derive(Deserialize, Serialize)]
pub struct Claim {
    #[serde(default)]
    pub door: String,
    /// A claim can be made again under the same id, as after a lost response.
    pub id: String,
}
