//! The ledger: one hash-chained JSON line for each decision. docs/ledger.md gives the format.

mod append;
mod prune;
mod read;

use std::collections::BTreeMap;
use std::io;

use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub(crate) use self::read::{Line, Verified};
use crate::runtime::{Answers, wit};
use crate::text;

const CURRENT: &str = "ledger.jsonl";
const VERSION: u32 = 1;
/// What an entry's line ends with: this, the hash of all before it, and `"}`.
const HASH_KEY: &str = ",\"hash\":\"";
const NO_HASH: &str = "0000000000000000000000000000000000000000000000000000000000000000";

/// What is recorded of a call, besides the decision on it.
#[derive(Default, Serialize)]
pub(crate) struct Record {
    pub(crate) session: Option<String>,
    agent: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) task: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) run: Option<String>,
    /// The request that the call waits on, or that decided it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) request: Option<String>,
    /// Who decided it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) by: Option<String>,
    pub(crate) call: Option<Described>,
    #[serde(skip)]
    id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    transcript: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    activity: Option<wit::Activity>,
    /// The digest of the policy, if it could be loaded.
    pub(crate) policy: Option<String>,
    /// The digest of the engine, likewise.
    pub(crate) module: Option<String>,
    /// The digest of each rule module that was in force.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) modules: BTreeMap<String, String>,
    #[serde(skip)]
    pub(crate) paths: Answers,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    masked: bool,
}

/// A call as an entry holds it.
#[derive(Deserialize, Serialize)]
pub(crate) struct Described {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) id: Option<String>,
    pub(crate) tool: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) server: Option<String>,
    pub(crate) args: Option<Box<RawValue>>,
    pub(crate) cwd: String,
    pub(crate) workspace: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) read_only: bool,
}

fn name(text: &str) -> String {
    text::start(text, 4_096).into()
}

impl Record {
    pub(crate) fn new(session: Option<&str>, agent: &str) -> Self {
        Self { session: session.map(name), agent: name(agent), ..Self::default() }
    }

    /// Notes where the call is in the agent's own record.
    pub(crate) fn locate(&mut self, call: &crate::Call) {
        self.id = call.id.as_deref().map(name);
        self.transcript = call.transcript.as_deref().map(|path| name(&path.to_string_lossy()));
    }

    /// Adds the call. Its arguments are kept only as the engine has redacted them.
    pub(crate) fn describe(&mut self, call: &wit::Call, redacted: Option<wit::Redacted>) {
        self.masked = redacted.as_ref().is_none_or(|redacted| redacted.masked);
        self.activity.clone_from(&call.activity);
        self.call = Some(Described {
            id: self.id.take(),
            read_only: call.read_only,
            tool: name(&call.tool),
            server: call.server.as_deref().map(name),
            args: redacted
                .filter(|redacted| !redacted.args.contains(['\n', '\r']))
                .and_then(|redacted| RawValue::from_string(redacted.args).ok()),
            cwd: name(&call.cwd),
            workspace: call.workspace.iter().take(64).map(|root| name(root)).collect(),
        });
    }
}

/// The fields that chain an entry to the one before.
#[derive(Deserialize, Serialize)]
struct Link {
    v: u32,
    chain: String,
    seq: u64,
    prev: String,
    hash: String,
}

/// A line as it was written, whatever an editor has since put around it.
fn trimmed(line: &[u8]) -> &[u8] {
    text::without_bom(line).trim_ascii()
}

impl Link {
    fn of(line: &[u8]) -> Option<Self> {
        serde_json::from_slice(trimmed(line)).ok()
    }
}

/// The names of the full files, oldest first.
fn rotated(folder: &Dir) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in folder.entries()? {
        names.extend(
            entry?
                .file_name()
                .into_string()
                .ok()
                .filter(|name| name.starts_with("ledger-") && name.ends_with(".jsonl")),
        );
    }
    names.sort();
    Ok(names)
}

/// The number of the last entry in a full file.
fn last_seq(name: &str) -> u64 {
    name.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(u64::MAX)
}
