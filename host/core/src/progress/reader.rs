//! Reads many files into one reducer. Each core decodes chunks, and they are folded in order.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::{iter, thread};

use super::cursor::Cursor;
use super::days::Days;
use super::pieces::{Grown, Piece, Pieces};
use super::reducer::{Options, Reducer, Setup};
use super::reducers::Reducers;
use super::transcripts::Found;
use crate::error::Error;
use crate::wit::accounting::Omission;
use crate::wit::progress::Reading;

pub(crate) const UNKNOWN_FORMAT: &str = "it is in no format that callgate knows";
const THREADS: usize = 8;
/// Less than this is read sooner than a second decoder starts.
const SMALL_BYTES: u64 = 1 << 20;
/// The pieces that can wait to be folded. With few, a core idles whenever the fold is held up.
const WAITING: usize = 64;

pub struct Reader {
    reducers: Reducers,
    setup: Setup,
    pub reducer: Reducer,
    cursors: BTreeMap<PathBuf, Cursor>,
    /// How each file stands, or why it cannot be read.
    pub readings: BTreeMap<PathBuf, Result<Reading, String>>,
}

/// Where a piece will be, once it is decoded.
type Promise<'a> = Receiver<Result<Piece<'a>, Error>>;

/// Hands the pieces out, and promises them to the fold in the same order.
struct Dealer<'a> {
    pieces: Pieces<'a>,
    promises: SyncSender<Promise<'a>>,
}

impl<'a> Dealer<'a> {
    /// Absent at the end, or once the fold has stopped.
    fn deal(&mut self) -> Option<(Piece<'a>, SyncSender<Result<Piece<'a>, Error>>)> {
        let piece = self.pieces.next()?;
        let (result, promise) = mpsc::sync_channel(1);
        self.promises.send(promise).ok()?;
        Some((piece, result))
    }
}

/// The thread that decodes a chunk also reads it, so the bytes are still in its core's cache.
fn decode(mut decoder: Reducer, dealer: &Mutex<Dealer>) {
    while let Some((piece, result)) = dealer.lock().ok().and_then(|mut dealer| dealer.deal()) {
        let _ = result.send(match piece {
            Piece::Bytes { bytes, size } => decoder.decode(&bytes).map(|bytes| Piece::Bytes { bytes, size }),
            other => Ok(other),
        });
    }
}

fn threads_for(files: &[Grown]) -> usize {
    let bytes: u64 = files.iter().map(|grown| grown.found.size.saturating_sub(grown.cursor.offset)).sum();
    // A pipe has the size 0, however much comes through it.
    if bytes < SMALL_BYTES && files.iter().all(|grown| grown.found.size > 0) {
        return 1;
    }
    thread::available_parallelism().map_or(1, usize::from).min(THREADS)
}

impl Reader {
    pub fn new(reducers: &Reducers, options: &Options) -> Result<Self, Error> {
        let setup = reducers.complete(options, Days::All)?;
        let reducer = reducers.open(&setup, None)?;
        Ok(Self { reducers: reducers.clone(), setup, reducer, cursors: BTreeMap::new(), readings: BTreeMap::new() })
    }

    /// Reads what the files have gained, and says whether any had. `advance` is told of each count of bytes.
    pub fn read(&mut self, found: &[Found], advance: impl FnMut(u64)) -> Result<bool, Error> {
        let mut files = Vec::new();
        for found in found {
            let cursor = self.cursors.get(&found.path).copied();
            if cursor.is_none_or(|cursor| cursor.is_behind(found)) {
                files.push(Grown { found, cursor: cursor.unwrap_or_default() });
            }
        }
        if files.is_empty() {
            return Ok(false);
        }
        let setup = self.setup.for_decoding();
        let decoders = (0..threads_for(&files)).map(|_| self.reducers.open(&setup, None));
        let decoders = decoders.collect::<Result<Vec<_>, _>>()?;
        let (promises, promised) = mpsc::sync_channel(WAITING);
        let dealer = Arc::new(Mutex::new(Dealer { pieces: Pieces::of(files), promises }));
        thread::scope(|scope| {
            // The promises end with the last thread that holds the dealer.
            for (dealer, decoder) in iter::repeat_n(dealer, decoders.len()).zip(decoders) {
                scope.spawn(move || decode(decoder, &dealer));
            }
            self.fold(promised, advance)
        })?;
        Ok(true)
    }

    fn fold(&mut self, promised: Receiver<Promise>, mut advance: impl FnMut(u64)) -> Result<(), Error> {
        for promise in promised {
            let piece = promise.recv().map_err(|_| Error::Engine("a decoder has stopped".into()))?;
            match piece? {
                Piece::Begin { found, restart, changed } => {
                    let source = found.path.to_string_lossy();
                    self.reducer.clock = changed;
                    if restart { self.reducer.restart(&source) } else { self.reducer.select(&source) }?;
                }
                Piece::Bytes { bytes, size } => {
                    self.reducer.fold(&bytes)?;
                    advance(size);
                }
                Piece::End { found, outcome: Ok(cursor) } => {
                    self.cursors.insert(found.path.clone(), cursor);
                    self.readings.insert(found.path.clone(), Ok(self.reducer.flush()?));
                }
                Piece::End { found, outcome: Err(error) } => {
                    self.cursors.insert(found.path.clone(), Cursor::skipping(found));
                    self.readings.insert(found.path.clone(), Err(error.to_string()));
                }
            }
        }
        Ok(())
    }

    /// What the files hold that is in no figure. A source is named by its path.
    pub fn omissions(&mut self) -> Result<Vec<Omission>, Error> {
        self.reducer.omissions()
    }

    /// Why a file that was read counts for nothing.
    pub fn fault(&self, path: &Path) -> Option<&str> {
        match self.readings.get(path)? {
            Ok(reading) if reading.known || reading.empty => None,
            Ok(_) => Some(UNKNOWN_FORMAT),
            Err(why) => Some(why),
        }
    }
}
