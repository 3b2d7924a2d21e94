//! What each session and each day has spent.
//!
//! A file is written in place under its own lock, since replacing it would cost a hook more than
//! deciding does. A session's first line is its record. The second only spares reading its transcript again.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Store, files, sessions};
use crate::{Error, text};

const VERSION: u32 = 1;
/// Another hook of the session may be reading a long transcript for the first time.
const PATIENCE: Duration = Duration::from_secs(30);
const MODELS: usize = 16;

#[derive(Clone, Default, Deserialize, Serialize)]
pub(crate) struct Amounts {
    pub(crate) usd: f64,
    pub(crate) tokens: u64,
    pub(crate) unpriced: Vec<String>,
}

impl Amounts {
    pub(crate) fn add(&mut self, usd: f64, tokens: u64, unpriced: &[String]) {
        (self.usd, self.tokens) = (((self.usd + usd) * 1e9).round() / 1e9, self.tokens.saturating_add(tokens));
        for model in unpriced {
            if self.unpriced.len() < MODELS && !self.unpriced.contains(model) {
                self.unpriced.push(model.clone());
            }
        }
    }
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Session {
    version: u32,
    pub(crate) began: Timestamp,
    pub(crate) calls: u64,
    pub(crate) spent: Amounts,
    pub(crate) open_todos: Option<u32>,
    pub(crate) unmeasured: Option<String>,
    /// The last day that it added to, and how much it has added.
    day: (String, Amounts),
}

#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Day {
    version: u32,
    pub(crate) calls: u64,
    pub(crate) spent: Amounts,
    /// The prices under which its unpriced models were met.
    prices: String,
}

struct Locked {
    file: File,
    size: usize,
}

impl Locked {
    /// The file's record, if it has one yet, and what follows it.
    fn open<T: DeserializeOwned>(
        store: &Store,
        name: &str,
        version: fn(&T) -> u32,
    ) -> Result<(Self, Option<T>, Vec<u8>), Error> {
        store.within("spend", |folder| {
            let file = files::lock(folder, name, PATIENCE)?;
            let bytes = files::read_up_to(&file, 256)?;
            if bytes.is_empty() && name.starts_with("day-") {
                files::forget(folder, sessions::KEPT);
            }
            let mut lines = text::without_bom(&bytes).splitn(2, |&byte| byte == b'\n');
            let damaged =
                || io::Error::other(format!("{name} is damaged, or from a later version. Remove it to count afresh"));
            let read = |line| {
                serde_json::from_slice(line).ok().filter(|record| version(record) == VERSION).ok_or_else(damaged)
            };
            let record = lines.next().filter(|line| !line.is_empty()).map(read).transpose()?;
            Ok((Self { file, size: bytes.len() }, record, lines.next().unwrap_or_default().into()))
        })
    }

    fn write(&mut self, record: &impl Serialize, rest: &[u8]) -> io::Result<()> {
        let mut bytes = [&serde_json::to_vec(record)?[..], b"\n", rest].concat();
        self.size = self.size.max(bytes.len());
        bytes.resize(self.size, b' ');
        self.file.write_all_at(&bytes, 0)
    }
}

/// A session's spend, locked for as long as this lives.
pub(crate) struct Account<'a> {
    store: &'a Store,
    locked: Locked,
    pub(crate) state: Session,
    pub(crate) progress: Vec<u8>,
    /// What it has spent today, if that was just read.
    pub(crate) today: Option<Amounts>,
}

impl Store {
    pub(crate) fn account(&self, session: &str, now: Timestamp) -> Result<Account<'_>, Error> {
        let (locked, state, progress) =
            Locked::open(self, &format!("{}.jsonl", &text::sha256(session)[..32]), |state: &Session| state.version)?;
        let (spent, day) = Default::default();
        let fresh =
            Session { version: VERSION, began: now, calls: 0, spent, open_todos: Some(0), unmeasured: None, day };
        Ok(Account { store: self, locked, state: state.unwrap_or(fresh), progress, today: None })
    }
}

impl Account<'_> {
    pub(crate) fn write(&mut self) -> Result<(), Error> {
        self.locked.write(&self.state, &self.progress).map_err(Error::file(self.store.path("spend")))
    }

    /// Adds what is new to the day, and gives the day. That is written first, so a crash can only count too much.
    pub(crate) fn save(&mut self, date: &str, is_call: bool, prices: Option<&String>) -> Result<Day, Error> {
        let (mut locked, day, _) = Locked::open(self.store, &format!("day-{date}.json"), |day: &Day| day.version)?;
        let mut day = day.unwrap_or(Day { version: VERSION, ..Day::default() });
        if let Some(prices) = prices.filter(|prices| **prices != day.prices) {
            (day.prices, day.spent.unpriced) = (prices.clone(), Vec::new());
        }
        if self.state.day.0 != date {
            self.state.day = (date.into(), Amounts::default());
        }
        if let Some(now) = self.today.take() {
            let added = &mut self.state.day.1;
            let (usd, tokens) = ((now.usd - added.usd).max(0.0), now.tokens.saturating_sub(added.tokens));
            day.spent.add(usd, tokens, &now.unpriced);
            added.add(usd, tokens, &[]);
        }
        day.calls = day.calls.saturating_add(is_call.into());
        locked.write(&day, &[]).map_err(Error::file(self.store.path("spend")))?;
        self.write().map(|()| day)
    }
}
