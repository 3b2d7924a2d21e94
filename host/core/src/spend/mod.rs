//! What each session and each day has spent.
//!
//! A file is written in place under its own lock, since replacing it would cost a hook more than
//! deciding does. A session's first line is its record. The second only spares reading its transcript again.

mod days;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::time::Duration;

use cap_std::fs::Dir;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::days::Part;
use crate::calendar::Calendar;
use crate::error::Error;
use crate::state::{Area, Flaw, Folder, Harm, State};
use crate::{files, sessions, text};

const VERSION: u32 = 1;
/// Another hook of the session may be reading a long transcript for the first time.
const PATIENCE: Duration = Duration::from_secs(30);
const MODELS: usize = 16;
const RECORD_BYTES: u64 = 1 << 20;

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
    /// Its calls on that day. The first release did not keep them.
    day_calls: Option<u64>,
}

#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Day {
    version: u32,
    pub(crate) calls: u64,
    pub(crate) spent: Amounts,
    /// The prices under which its unpriced models were met.
    prices: String,
    /// It began as the sum of the sessions, so it stands for the earlier parts of its day too.
    #[serde(default)]
    is_recounted: bool,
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

fn parse<T: DeserializeOwned>(line: &[u8], name: &str, version: fn(&T) -> u32) -> io::Result<Option<T>> {
    if line.trim_ascii().is_empty() {
        return Ok(None);
    }
    match serde_json::from_slice(line) {
        Ok(record) if version(&record) == VERSION => Ok(Some(record)),
        _ => Err(io::Error::other(format!("{name} is damaged, or from a later version. Remove it to count afresh"))),
    }
}

/// Reads a record without waiting for its lock.
fn peek<T: DeserializeOwned>(dir: &Dir, name: &str, version: fn(&T) -> u32) -> io::Result<Option<T>> {
    let file = dir.open_with(name, files::private().read(true))?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other(format!("{name} is not a regular file")));
    }
    for line in BufReader::new(file.take(RECORD_BYTES)).split(b'\n') {
        if let Some(record) = parse(text::without_bom(&line?), name, version)? {
            return Ok(Some(record));
        }
    }
    Ok(None)
}

fn open_in<T: DeserializeOwned>(
    dir: &Dir,
    name: &str,
    patience: Duration,
    version: fn(&T) -> u32,
) -> io::Result<Opened<T>> {
    let file = files::lock(dir, name, patience)?;
    let bytes = files::read_up_to(&file, 256)?;
    if bytes.is_empty() && name.starts_with("day-") {
        Calendar::note_today(dir).forget(dir, sessions::KEPT_DAYS);
    }
    let mut lines = text::without_bom(&bytes).trim_ascii_start().splitn(2, |&byte| byte == b'\n');
    let record = parse(lines.next().unwrap_or_default(), name, version)?;
    let rest = lines.next().unwrap_or_default().into();
    Ok(Opened { locked: Locked { file, size: bytes.len() }, record, rest })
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

    pub(crate) fn flaws(&self) -> Vec<Flaw> {
        let Ok(dir) = self.0.open() else { return Vec::new() };
        let flaw = |name: String| {
            let (harm, detail) = if name.starts_with("day-") {
                peek(&dir, &name, |day: &Day| day.version).err()?;
                (Harm::None, "it cannot be read, so its day is counted from the sessions' own records".into())
            } else if name.ends_with(".jsonl") {
                let cause = peek(&dir, &name, |session: &Session| session.version).err()?;
                (Harm::Stops, format!("its session is denied under a budget: {cause}"))
            } else {
                return None;
            };
            Some(Flaw { path: self.0.path().join(name), harm, detail })
        };
        self.0.names().into_iter().filter_map(flaw).collect()
    }

    pub(crate) fn open(&self, session: &str, now: Timestamp) -> Result<Account<'_>, Error> {
        let name = format!("{}.jsonl", &text::sha256(session)[..32]);
        let Opened { locked, record, rest } =
            self.0.within(|dir| open_in(dir, &name, PATIENCE, |session: &Session| session.version))?;
        let session = record.unwrap_or_else(|| Session {
            version: VERSION,
            began: now,
            calls: 0,
            spent: Amounts::default(),
            open_todos: Some(0),
            unmeasured: None,
            day: Default::default(),
            day_calls: None,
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

    /// Takes what the session has spent on this date, for [`Self::save`] to pass on.
    pub(crate) fn add(&mut self, date: &str, usd: f64, tokens: u64, unpriced: &[String]) {
        self.session.spent.add(usd, tokens, unpriced);
        let (last_date, added) = &self.session.day;
        let mut today = if last_date == date { added.clone() } else { Amounts::default() };
        today.add(usd, tokens, unpriced);
        self.today = Some(today);
    }

    /// Adds what is new to the day, and gives the day. That is written first, so a crash can only count too much.
    pub(crate) fn save(&mut self, date: &str, new_calls: u64, prices: Option<&str>) -> Result<Day, Error> {
        let mut part = self.folder.within(|dir| Part::open(dir, date, prices))?;
        let day = &mut part.day;
        if let Some(prices) = prices.filter(|prices| *prices != day.prices) {
            day.prices = prices.into();
            day.spent.unpriced.clear();
        }
        let (last_date, added) = &mut self.session.day;
        if last_date != date {
            *last_date = date.into();
            *added = Amounts::default();
            self.session.day_calls = Some(0);
        }
        if let Some(today) = self.today.take() {
            let usd = (today.usd - added.usd).max(0.0);
            let tokens = today.tokens.saturating_sub(added.tokens);
            day.spent.add(usd, tokens, &today.unpriced);
            added.add(usd, tokens, &[]);
        }
        day.calls = day.calls.saturating_add(new_calls);
        self.session.day_calls = self.session.day_calls.map(|calls| calls.saturating_add(new_calls));
        part.locked.write(&part.day, &[]).map_err(Error::file(self.folder.path()))?;
        self.write()?;
        Ok(part.whole_day())
    }
}
