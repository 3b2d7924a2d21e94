//! What a session and its day have spent, for budgets. Only what a transcript has gained is read.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::reading::{Cursor, check_encoding};
use super::{CHUNK_BYTES, Options, Reducer, Summary, Usage, day_of, is_open, transcripts};
use crate::runtime::wit::{Activity, Needs, Spend};
use crate::store::spend::{Account, Amounts};
use crate::{Call, Error, Gate};

pub(super) const UNKNOWN: &str = "it is in no format that callgate knows";
/// An agent can make its first calls before it has written its transcript.
const GRACE_SECONDS: i64 = 30;
/// A long first reading is saved this often, so that a hook which meets its deadline has not read in vain.
const SAVE_BYTES: u64 = 32 << 20;

/// What spares reading a transcript again. It is dropped when the engine or the prices change.
#[derive(Default, Deserialize, Serialize)]
struct Progress {
    key: String,
    cursors: BTreeMap<String, Cursor>,
    snapshot: String,
}

fn amounts<'a>(usages: impl Iterator<Item = &'a Usage>) -> Amounts {
    let mut sum = Amounts::default();
    usages.for_each(|usage| sum.add(usage.cost_usd.unwrap_or(0.0), usage.total, &usage.unpriced));
    sum
}

/// What stands for the session of a call that names none: its transcript, or the embedding process.
fn owner(call: &Call) -> Option<String> {
    let transcript = call.transcript.as_ref().map(|path| path.to_string_lossy().into());
    transcript.or_else(|| (!call.is_an_agents).then(|| std::process::id().to_string()))
}

impl Gate {
    /// Counts a call, and gives the facts for deciding it.
    pub(crate) fn activity(&self, call: &Call, needs: Needs) -> Result<Option<Activity>, Error> {
        if needs == Needs::Nothing {
            return Ok(None);
        }
        let (store, now) = (&self.0.store, Timestamp::now());
        let today = day_of(now);
        let name = call.session.clone().unwrap_or_else(|| format!("{} {:?} {today}", call.inner.agent, owner(call)));
        let mut account = store.account(&name, now)?;
        let prices = (needs == Needs::Everything).then(|| self.price_file()).transpose()?.flatten();
        let key = prices.map(|prices| prices.key).unwrap_or_default();
        let mut unmeasured = None;
        match call.transcript.as_deref().filter(|_| needs == Needs::Everything) {
            Some(path) => match self.catch_up(&mut account, path, &key, &today) {
                Err(Error::File { cause, .. })
                    if cause.kind() == io::ErrorKind::NotFound
                        && now.as_second() - account.state.began.as_second() < GRACE_SECONDS => {}
                Err(Error::File { path: failed, cause })
                    if failed.starts_with(path.with_extension("")) || failed == path =>
                {
                    unmeasured = Some(format!("the transcript {} cannot be read: {cause}", failed.display()));
                }
                caught_up => caught_up?,
            },
            None if call.is_an_agents && needs == Needs::Everything => {
                unmeasured = Some("the agent names no transcript".into())
            }
            None => {}
        }
        let (calls, is_counted) = (account.state.calls, !call.is_repeat);
        account.state.calls = calls.saturating_add(is_counted.into());
        let day = account.save(&today, is_counted, (needs == Needs::Everything).then_some(&key))?;
        let spend = |amounts: Amounts, calls| Spend {
            usd: amounts.usd,
            tokens: amounts.tokens,
            calls,
            unpriced: amounts.unpriced,
        };
        let state = account.state;
        Ok(Some(Activity {
            session: spend(state.spent, calls),
            day: spend(day.spent, day.calls.saturating_sub(is_counted.into())),
            open_todos: state.open_todos.filter(|_| unmeasured.is_none()),
            unmeasured: unmeasured.or(state.unmeasured),
        }))
    }

    fn catch_up(&self, account: &mut Account, transcript: &Path, prices: &str, today: &str) -> Result<(), Error> {
        let key = format!("{} {prices} {}", self.engine()?.digest, super::utc_offset());
        let mut progress = serde_json::from_slice::<Progress>(&account.progress)
            .ok()
            .filter(|known| known.key == key)
            .unwrap_or_default();
        let found = transcripts::under(&[std::path::absolute(transcript).map_err(Error::file(transcript))?])?;
        let name = |path: &Path| path.to_string_lossy().into_owned();
        let has_changed = |progress: &Progress, found: &transcripts::Found| {
            progress.cursors.get(&name(&found.path)).is_none_or(|cursor| {
                cursor.offset != found.size
                    || found.is_named && !transcripts::open(&found.path).is_ok_and(|file| cursor.fits(&file))
            })
        };
        if !found.iter().any(|found| has_changed(&progress, found)) {
            return Ok(());
        }
        let open = |path: &Path| transcripts::open(path).map_err(Error::file(path));
        let is_rewritten = found.iter().filter(|found| has_changed(&progress, found)).any(|found| {
            progress
                .cursors
                .get(&name(&found.path))
                .is_some_and(|cursor| !open(&found.path).is_ok_and(|file| cursor.fits(&file)))
        });
        let options = self.settled(&Options { bounded: true, ..Options::default() })?;
        let snapshot = STANDARD.decode(&progress.snapshot).ok().filter(|bytes| !bytes.is_empty() && !is_rewritten);
        let mut reducer = match snapshot.and_then(|bytes| Reducer::open(self, &options, Some(&bytes)).ok()) {
            Some(reducer) => reducer,
            None => {
                progress = Progress { key, ..Progress::default() };
                Reducer::open(self, &options, None)?
            }
        };
        let mut unknown = None;
        for found in &found {
            if !has_changed(&progress, found) {
                continue;
            }
            let (file, source) = (open(&found.path)?, name(&found.path));
            reducer.select(&source)?;
            loop {
                let from = progress.cursors.get(&source).map_or(0, |cursor| cursor.offset);
                let cursor = feed(&mut reducer, &file, &found.path, from, found.size.min(from + SAVE_BYTES))?;
                progress.cursors.insert(source.clone(), cursor);
                if cursor.offset >= found.size {
                    break;
                }
                progress.keep(&mut reducer, account)?;
                account.write()?;
            }
            let reading = reducer.flush()?;
            // A line or two of a kind that is new, before the first message, is no foreign format.
            if found.is_named
                && !reading.known
                && (reading.broken > 0 || found.size > 64 << 10 || account.state.calls > 2)
            {
                unknown = Some(format!("the transcript {source} cannot be read: {UNKNOWN}"));
            }
        }
        progress.keep(&mut reducer, account)?;
        note(account, &reducer.summary()?, today);
        account.state.unmeasured = unknown.or(account.state.unmeasured.take());
        Ok(())
    }
}

impl Progress {
    fn keep(&mut self, reducer: &mut Reducer, account: &mut Account) -> Result<(), Error> {
        self.snapshot = STANDARD.encode(reducer.snapshot()?);
        account.progress = serde_json::to_vec(self).unwrap_or_default();
        Ok(())
    }
}

fn feed(reducer: &mut Reducer, file: &File, path: &Path, from: u64, to: u64) -> Result<Cursor, Error> {
    let mut chunk = Vec::new();
    for offset in (from..to).step_by(CHUNK_BYTES) {
        chunk.resize((to - offset).min(CHUNK_BYTES as u64) as usize, 0);
        let read = file.read_exact_at(&mut chunk, offset);
        read.and_then(|()| if offset == 0 { check_encoding(&chunk) } else { Ok(()) }).map_err(Error::file(path))?;
        reducer.feed(&chunk)?;
    }
    Cursor::at(file, to).map_err(Error::file(path))
}

/// Takes a reducer's totals into the account. A transcript that shrinks gives nothing back.
fn note(account: &mut Account, summary: &Summary, today: &str) {
    let (state, sessions) = (&mut account.state, &summary.sessions);
    let now = amounts([&summary.usage].into_iter());
    if now.tokens >= state.spent.tokens {
        state.spent = now;
    }
    let rows = sessions.iter().flat_map(|session| &session.rows).filter(|row| row.day == today);
    account.today = Some(amounts(rows.map(|row| &row.usage)));
    let latest = sessions.iter().max_by_key(|session| session.updated);
    state.open_todos = latest
        .map_or(Some(0), |session| Some(session.todos.as_ref()?.iter().filter(|todo| is_open(todo)).count() as u32));
    let is_silent =
        summary.usage.turns == 0 && sessions.iter().any(|session| session.call_count > 2 || session.agent == "cursor");
    state.unmeasured = is_silent.then(|| "the transcript holds no token counts".into());
}
