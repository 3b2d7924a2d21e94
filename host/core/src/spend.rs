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

use crate::error::Error;
use crate::state::{Area, Folder, State};
use crate::{files, sessions, text};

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
        self.usd = ((self.usd + usd) * 1e9).round() / 1e9;
        self.tokens = self.tokens.saturating_add(tokens);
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

struct Opened<T> {
    locked: Locked,
    /// Absent in a new file.
    record: Option<T>,
    /// What follows the record's line.
    rest: Vec<u8>,
}

fn open<T: DeserializeOwned>(folder: &Folder, name: &str, version: fn(&T) -> u32) -> Result<Opened<T>, Error> {
    folder.within(|dir| {
        let file = files::lock(dir, name, PATIENCE)?;
        let bytes = files::read_up_to(&file, 256)?;
        if bytes.is_empty() && name.starts_with("day-") {
            files::forget(dir, sessions::KEPT);
        }
        let mut lines = text::without_bom(&bytes).splitn(2, |&byte| byte == b'\n');
        let damaged =
            || io::Error::other(format!("{name} is damaged, or from a later version. Remove it to count afresh"));
        let read =
            |line| serde_json::from_slice(line).ok().filter(|record| version(record) == VERSION).ok_or_else(damaged);
        let record = lines.next().filter(|line| !line.is_empty()).map(read).transpose()?;
        let rest = lines.next().unwrap_or_default().into();
        Ok(Opened { locked: Locked { file, size: bytes.len() }, record, rest })
    })
}

impl Locked {
    fn write(&mut self, record: &impl Serialize, rest: &[u8]) -> io::Result<()> {
        let mut bytes = [&serde_json::to_vec(record)?[..], b"\n", rest].concat();
        self.size = self.size.max(bytes.len());
        bytes.resize(self.size, b' ');
        self.file.write_all_at(&bytes, 0)
    }
}

pub(crate) struct Accounts(Folder);

impl Accounts {
    pub(crate) fn new(state: &State) -> Self {
        Self(state.folder(Area::Spend))
    }

    pub(crate) fn open(&self, session: &str, now: Timestamp) -> Result<Account<'_>, Error> {
        let name = format!("{}.jsonl", &text::sha256(session)[..32]);
        let Opened { locked, record, rest } = open(&self.0, &name, |session: &Session| session.version)?;
        let session = record.unwrap_or_else(|| Session {
            version: VERSION,
            began: now,
            calls: 0,
            spent: Amounts::default(),
            open_todos: Some(0),
            unmeasured: None,
            day: Default::default(),
        });
        Ok(Account { folder: &self.0, locked, session, bookmark: rest, today: None })
    }
}

/// A session's spend, locked for as long as this lives.
pub(crate) struct Account<'a> {
    folder: &'a Folder,
    locked: Locked,
    pub(crate) session: Session,
    /// How far its transcripts have been read.
    pub(crate) bookmark: Vec<u8>,
    /// What it has spent today, if that was just read.
    pub(crate) today: Option<Amounts>,
}

impl Account<'_> {
    pub(crate) fn write(&mut self) -> Result<(), Error> {
        self.locked.write(&self.session, &self.bookmark).map_err(Error::file(self.folder.path()))
    }

    /// Adds what is new to the day, and gives the day. That is written first, so a crash can only count too much.
    pub(crate) fn save(&mut self, date: &str, new_calls: u64, prices: Option<&str>) -> Result<Day, Error> {
        let Opened { mut locked, record, .. } =
            open(self.folder, &format!("day-{date}.json"), |day: &Day| day.version)?;
        let mut day = record.unwrap_or(Day { version: VERSION, ..Day::default() });
        if let Some(prices) = prices.filter(|prices| *prices != day.prices) {
            day.prices = prices.into();
            day.spent.unpriced.clear();
        }
        let (last_date, added) = &mut self.session.day;
        if last_date != date {
            *last_date = date.into();
            *added = Amounts::default();
        }
        if let Some(today) = self.today.take() {
            let usd = (today.usd - added.usd).max(0.0);
            let tokens = today.tokens.saturating_sub(added.tokens);
            day.spent.add(usd, tokens, &today.unpriced);
            added.add(usd, tokens, &[]);
        }
        day.calls = day.calls.saturating_add(new_calls);
        locked.write(&day, &[]).map_err(Error::file(self.folder.path()))?;
        self.write()?;
        Ok(day)
    }
}
