//! An entry of the fleet's ledger.
//!
//! The API takes any JSON with an `id`, from runners in any language, and gives it back whole. So this asks less than
//! a machine's own `Entry` does: a field that is missing or of the wrong type counts for nothing, and spoils no other.

use callgate_core::answer::Status;
use callgate_core::entry::Event;
use callgate_core::{Error, Verdict, text};
use callgate_fleet::wire::lenient;
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// No entry counts for more, so that no sum overflows.
const LARGEST_AMOUNT: f64 = 1e15;

pub(crate) struct Record {
    /// What is stored, and searched.
    pub(super) json: Value,
    pub(super) fields: Fields,
}

/// What the server acts on.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Fields {
    #[serde(deserialize_with = "lenient")]
    id: String,
    #[serde(deserialize_with = "lenient")]
    chain: Option<String>,
    #[serde(deserialize_with = "lenient")]
    seq: Option<u64>,
    /// It goes into the stored key as JSON.
    hash: Value,
    #[serde(deserialize_with = "lenient")]
    pub(super) kind: Kind,
    #[serde(deserialize_with = "lenient")]
    time: Option<String>,
    /// When a model request was made, which is before it was recorded.
    #[serde(deserialize_with = "lenient")]
    at: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub(super) session: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub(super) agent: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub(super) person: String,
    #[serde(deserialize_with = "lenient")]
    pub(super) repository: String,
    #[serde(deserialize_with = "lenient")]
    pub(super) model: String,
    #[serde(deserialize_with = "lenient")]
    pub(super) request: Option<String>,
    #[serde(deserialize_with = "lenient")]
    verdict: Option<Verdict>,
    #[serde(deserialize_with = "lenient")]
    status: Option<Status>,
    #[serde(deserialize_with = "lenient")]
    pub(super) call: CallFields,
    #[serde(deserialize_with = "lenient")]
    pub(super) usage: UsageFields,
    /// They are shown as they came.
    #[serde(deserialize_with = "lenient")]
    pub(super) todos: Option<Vec<Value>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Decision,
    Usage,
    Todos,
    Approval,
    Prompt,
    #[default]
    #[serde(other)]
    Other,
}

impl Kind {
    /// Whether it adds to its session and its hour.
    pub(super) fn is_counted(self) -> bool {
        matches!(self, Self::Decision | Self::Usage | Self::Todos)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct CallFields {
    pub(super) workspace: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct UsageFields {
    #[serde(deserialize_with = "amount")]
    pub(super) cost_usd: f64,
    #[serde(deserialize_with = "amount")]
    pub(super) input: f64,
    #[serde(deserialize_with = "amount")]
    pub(super) cache_read: f64,
    #[serde(deserialize_with = "amount")]
    pub(super) cache_write: f64,
    #[serde(deserialize_with = "amount")]
    pub(super) output: f64,
    #[serde(deserialize_with = "amount")]
    pub(super) total: f64,
    #[serde(deserialize_with = "amount")]
    pub(super) turns: f64,
    /// The models that have no price.
    #[serde(deserialize_with = "lenient")]
    pub(super) unpriced: Vec<String>,
}

fn amount<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    Ok(lenient::<D, f64>(deserializer)?.clamp(0.0, LARGEST_AMOUNT))
}

/// An event that happens on the server, and so is in no machine's chain.
#[derive(Serialize)]
struct Unchained<'a> {
    #[serde(flatten)]
    event: &'a Event,
    id: String,
    kind: &'a str,
    time: String,
}

impl Record {
    pub(crate) fn new(json: Value) -> Self {
        let fields = if json.is_object() { Fields::deserialize(&json).unwrap_or_default() } else { Fields::default() };
        Self { json, fields }
    }

    pub(crate) fn of(entry: &impl Serialize) -> Result<Self, Error> {
        match serde_json::to_value(entry) {
            Ok(json) => Ok(Self::new(json)),
            Err(error) => Err(Error::Input(format!("the entry cannot be stored: {error}"))),
        }
    }

    /// Absent unless it is a decision.
    pub(crate) fn verdict(&self) -> Option<Verdict> {
        self.fields.verdict.filter(|_| self.fields.kind == Kind::Decision)
    }

    /// For two with one identity. A turn that is noted a second time has another time and place in its chain.
    pub(super) fn tells_the_same_as(&self, other: &Self) -> bool {
        let (own, others) = (&self.fields, &other.fields);
        let are_turns = own.kind == Kind::Usage && others.kind == Kind::Usage;
        let is_same_turn = are_turns && own.session == others.session && own.usage.total == others.usage.total;
        let is_named_by_hash = own.id.is_empty() && own.hash.is_string();
        is_same_turn || is_named_by_hash || self.json == other.json
    }

    pub(crate) fn of_event(id: String, event: &Event) -> Result<Self, Error> {
        Self::of(&Unchained { event, id, kind: event.kind(), time: text::now() })
    }
}

impl Fields {
    /// What makes a retry harmless. With its hash, two copies of one machine cannot hide each other's entries.
    pub(super) fn identity(&self) -> Option<String> {
        if !self.id.is_empty() {
            return Some(self.id.clone());
        }
        Some(format!("{} {} {}", self.chain.as_ref()?, self.seq?, self.hash))
    }

    /// Whether it comes from a machine's own ledger.
    pub(super) fn is_chained(&self) -> bool {
        self.chain.is_some()
    }

    /// Whether it tells of a call that was refused at a request, or at an agent's own prompt.
    pub(super) fn is_refusal(&self) -> bool {
        let is_answer = matches!(self.kind, Kind::Approval | Kind::Prompt);
        is_answer && matches!(self.status, Some(Status::Denied | Status::Skipped))
    }

    pub(super) fn happened_at(&self) -> Timestamp {
        time_or_now(self.at.as_ref().or(self.time.as_ref()))
    }

    /// When it was recorded.
    pub(super) fn millisecond(&self) -> i64 {
        time_or_now(self.time.as_ref()).as_millisecond()
    }
}

fn time_or_now(time: Option<&String>) -> Timestamp {
    time.and_then(|time| time.parse().ok()).unwrap_or_else(Timestamp::now)
}
