//! The fleet's ledger and its spend, as they are read.

use callgate_core::answer::{Extent, Status};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What a search asks of an entry. Each field but `q` must match exactly, and an empty one asks nothing.
#[derive(Clone, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Fields {
    /// Whole words, all of which the entry must have.
    pub q: String,
    pub kind: String,
    /// `deny` also finds a denial or a skip by a person.
    pub verdict: String,
    pub rule: String,
    pub session: String,
    pub agent: String,
    pub task: String,
    pub run: String,
    pub request: String,
    /// Who approved or denied.
    pub by: String,
    /// Whose agent it was, as the runner says.
    pub person: String,
    pub repository: String,
    /// The machine that sent it.
    pub runner: String,
}

impl Fields {
    /// The name and the value of each but `q`.
    pub fn each(&self) -> [(&'static str, &str); 12] {
        [
            ("kind", &self.kind),
            ("verdict", &self.verdict),
            ("rule", &self.rule),
            ("session", &self.session),
            ("agent", &self.agent),
            ("task", &self.task),
            ("run", &self.run),
            ("request", &self.request),
            ("by", &self.by),
            ("person", &self.person),
            ("repository", &self.repository),
            ("runner", &self.runner),
        ]
    }
}

/// An entry of the fleet's ledger.
#[derive(Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Stored {
    /// Its place on the server, for `after` and `before`.
    pub id: u64,
    /// The name of the token that sent it.
    pub owner: String,
    pub runner: String,
    pub entry: Value,
    /// For a decision that has waited on a request: what became of that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<StoredAnswer>,
}

/// The first answer to a request, as the server took it.
#[derive(Clone, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct StoredAnswer {
    pub status: Status,
    pub by: Option<String>,
    pub extent: Option<Extent>,
    pub time: Option<String>,
}

/// The four kinds of token are disjoint.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Sum {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
    pub total: u64,
    pub turns: u64,
    pub cost_usd: f64,
    /// Those of models with no price, which `cost_usd` leaves out.
    pub unpriced_tokens: u64,
}

impl Sum {
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            cache_read: self.cache_read.saturating_add(other.cache_read),
            cache_write: self.cache_write.saturating_add(other.cache_write),
            output: self.output.saturating_add(other.output),
            total: self.total.saturating_add(other.total),
            turns: self.turns.saturating_add(other.turns),
            cost_usd: self.cost_usd + other.cost_usd,
            unpriced_tokens: self.unpriced_tokens.saturating_add(other.unpriced_tokens),
        }
    }
}

#[derive(Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SpendRow {
    /// Empty if unknown.
    pub name: String,
    #[serde(flatten)]
    pub sum: Sum,
}

/// Days are in order, and the other lists have the dearest first.
#[derive(Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Spend {
    /// The time zone of the days.
    pub zone: String,
    pub total: Sum,
    pub people: Vec<SpendRow>,
    pub repositories: Vec<SpendRow>,
    pub models: Vec<SpendRow>,
    pub days: Vec<SpendRow>,
}
