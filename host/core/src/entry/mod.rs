//! The ledger's entries. `docs/ledger.md` gives the format.

mod decided;
mod event;
mod prompt;
mod settlement;

use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

pub use self::decided::{Decided, Described, Ruling, name};
pub use self::event::{Answered, Event, MaskedTodo, Other, Spent, SwapStatus, Swapped, TodoList};
pub use self::prompt::{Answerer, PromptEnded, PromptStatus};
pub use self::settlement::Settlement;

/// An entry that was read back.
///
/// It keeps its line, and is written out as that. So the fields of a later version survive, and its hash still holds.
#[derive(Clone, Debug)]
pub struct Entry {
    pub seq: u64,
    /// Absent only if it was altered.
    pub time: Option<Timestamp>,
    pub hash: String,
    pub event: Event,
    line: Box<RawValue>,
}

/// What entries of every kind have.
#[derive(Deserialize)]
struct Header {
    seq: u64,
    #[serde(default)]
    time: String,
    #[serde(default)]
    hash: String,
    kind: Option<String>,
}

impl Entry {
    /// Absent unless the line is a JSON object with a sequence number.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let line: Box<RawValue> = serde_json::from_slice(line).ok()?;
        let header: Header = serde_json::from_str(line.get()).ok()?;
        let event = Event::parse(header.kind.as_deref(), line.get());
        Some(Self { seq: header.seq, time: header.time.parse().ok(), hash: header.hash, event, line })
    }

    /// An entry of a server's ledger, under the server's number for it. It may be any JSON, and be in no chain.
    pub fn numbered(seq: u64, json: &Value) -> Option<Self> {
        let line = serde_json::value::to_raw_value(json).ok()?;
        let event = Event::parse(Some(json["kind"].as_str().unwrap_or("unknown")), line.get());
        let time = json["time"].as_str().and_then(|time| time.parse().ok());
        Some(Self { seq, time, hash: json["hash"].as_str().unwrap_or_default().into(), event, line })
    }

    /// Its JSON, as it was written.
    pub fn line(&self) -> &str {
        self.line.get()
    }
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.line.serialize(serializer)
    }
}
