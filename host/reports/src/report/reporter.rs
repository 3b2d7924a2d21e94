//! Makes reports from transcripts: once, or each time that they grow.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use callgate_core::ledger::Ledger;
use callgate_core::progress::transcripts::{self, Found};
use callgate_core::progress::{Options, Reader, Reducers, Session};
use callgate_core::{Error, State, files, text};

use super::decisions::{self, Decisions};
use super::problems::Problem;
use super::selection::Selection;
use super::totals::Report;
use crate::reading::{self, Observer, STDIN};

const REFRESH: Duration = Duration::from_millis(500);
const DENIALS_MEBIBYTES: usize = 64;
/// Every agent puts at least so much of a session's id in its transcript's path.
const ID_BYTES_IN_PATH: usize = 8;
/// The most chunks of standard input that are added to the first before a report is made.
const CHUNKS_A_REPORT: usize = 256;

pub struct Query {
    /// With none, the installed agents' transcripts are read.
    pub paths: Vec<PathBuf>,
    pub selection: Selection,
    /// Calls that are kept are joined to the ledger's denials.
    pub options: Options,
    /// The runner's denial ledger, which is joined to them too.
    pub denials: Option<PathBuf>,
}

pub struct Reporter {
    query: Query,
    reducers: Reducers,
    reader: Reader,
    ledger: Ledger,
    home: String,
}

/// What the transcripts and the ledger hold of the selected sessions.
struct Selected {
    sessions: Vec<Session>,
    decisions: Option<Decisions>,
}

impl Reporter {
    pub fn new(state: &State, reducers: &Reducers, query: Query) -> Result<Self, Error> {
        Ok(Self {
            reader: Reader::new(reducers, &query.options)?,
            query,
            reducers: reducers.clone(),
            ledger: Ledger::new(state),
            home: state.places().home.clone(),
        })
    }

    /// Reports on the transcripts as they are. What was asked for by name must be there.
    pub fn once(mut self, observer: &mut dyn Observer) -> Result<Report, Error> {
        let found = self.read_all(observer)?;
        self.account_for(&found, observer)?;
        let all_failed = !found.is_empty() && found.iter().all(|found| self.reader.fault(&found.path).is_some());
        if all_failed && !self.query.paths.is_empty() {
            return Err(Error::Input("no file there is in a format that callgate knows".into()));
        }
        let selected = self.select()?;
        if let Some(id) = &self.query.selection.session
            && selected.sessions.is_empty()
            && selected.decisions.is_none()
        {
            return Err(Error::Input(format!("no transcript or ledger entry has the session `{id}`")));
        }
        self.complete(selected)
    }

    /// Shows a report now, and another whenever the files have changed. Only an error ends it.
    pub fn follow_files<E: From<Error>>(
        mut self,
        observer: &mut dyn Observer,
        mut show: impl FnMut(&Report) -> Result<(), E>,
    ) -> Result<(), E> {
        self.read_all(observer)?;
        show(&self.report()?)?;
        loop {
            thread::sleep(REFRESH);
            let found = self.find()?;
            if self.reader.read(&found, drop)? {
                show(&self.report()?)?;
            }
        }
    }

    /// Shows a report whenever standard input has brought more, until it ends.
    pub fn follow_input<E: From<Error>>(
        mut self,
        observer: &mut dyn Observer,
        mut show: impl FnMut(&Report) -> Result<(), E>,
    ) -> Result<(), E> {
        let chunks = chunks_of_input();
        self.reader.reducer.select(STDIN)?;
        while let Ok(first) = chunks.recv() {
            self.reader.reducer.feed(&first)?;
            for chunk in chunks.try_iter().take(CHUNKS_A_REPORT) {
                self.reader.reducer.feed(&chunk)?;
            }
            let reading = self.reader.reducer.flush()?;
            self.reader.readings.insert(STDIN.into(), Ok(reading));
            show(&self.report()?)?;
        }
        Ok(self.account_for(&self.find()?, observer)?)
    }

    fn account_for(&mut self, found: &[Found], observer: &mut dyn Observer) -> Result<(), Error> {
        reading::account_for(&self.reader, found, observer)?;
        for problem in Problem::all_of(&mut self.reader)? {
            problem.tell_uncounted(observer);
        }
        Ok(())
    }

    fn find(&self) -> Result<Vec<Found>, Error> {
        if !self.query.paths.is_empty() {
            return transcripts::under(&self.query.paths);
        }
        let mut found = transcripts::under(&callgate_agents::transcript_folders(&self.home))?;
        if self.query.options.calls
            && let Some(id) = &self.query.selection.session
        {
            let has_id = |found: &Found| found.path.to_string_lossy().contains(text::start(id, ID_BYTES_IN_PATH));
            if found.iter().any(has_id) {
                found.retain(has_id);
            }
        }
        Ok(found)
    }

    fn read_all(&mut self, observer: &mut dyn Observer) -> Result<Vec<Found>, Error> {
        let found = self.find()?;
        observer.begin(reading::total_size(&found));
        let read = self.reader.read(&found, |bytes| observer.advance(bytes));
        observer.end();
        read?;
        Ok(found)
    }

    fn report(&mut self) -> Result<Report, Error> {
        let selected = self.select()?;
        self.complete(selected)
    }

    fn sessions(&mut self) -> Result<Vec<Session>, Error> {
        Ok(self.query.selection.apply(self.reader.reducer.summary()?.sessions))
    }

    fn select(&mut self) -> Result<Selected, Error> {
        let sessions = self.sessions()?;
        let only = match sessions.as_slice() {
            [session] => Some(session.id.as_str()),
            [] => self.query.selection.session.as_deref(),
            _ => None,
        };
        let decisions = match only {
            Some(id) => Decisions::of(&self.ledger, id)?,
            None => None,
        };
        Ok(Selected { sessions, decisions })
    }

    fn complete(&mut self, selected: Selected) -> Result<Report, Error> {
        let Selected { mut sessions, decisions } = selected;
        if self.query.options.calls {
            self.join_denials(&sessions)?;
            sessions = self.sessions()?;
        }
        let prices = self.reducers.price_source()?;
        Ok(Report { sessions, decisions, prices, problems: Problem::all_of(&mut self.reader)? })
    }

    fn join_denials(&mut self, sessions: &[Session]) -> Result<(), Error> {
        if let Some(path) = &self.query.denials {
            let bytes = files::read_ambient(path, DENIALS_MEBIBYTES).map_err(Error::file(path))?;
            self.reader.reducer.join(&String::from_utf8_lossy(&bytes.unwrap_or_default()))?;
        }
        self.reader.reducer.join(&decisions::denials(&self.ledger, sessions)?)
    }
}

/// Standard input is read on a thread of its own, so that what comes during one report is taken together.
fn chunks_of_input() -> Receiver<Vec<u8>> {
    let (sender, chunks) = mpsc::sync_channel(64);
    thread::spawn(move || {
        let mut chunk = [0; 64 << 10];
        while let Ok(size @ 1..) = io::stdin().read(&mut chunk) {
            if sender.send(chunk[..size].to_vec()).is_err() {
                break;
            }
        }
    });
    chunks
}
