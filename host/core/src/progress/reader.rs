//! Reads many files into one reducer. Each core decodes chunks, and they are folded in order.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::SystemTime;
use std::{mem, thread};

use super::cursor::{Cursor, check_encoding};
use super::days::Days;
use super::packed::{Unpacker, is_packed};
use super::reducer::{CHUNK_BYTES, Options, Reducer, Setup};
use super::reducers::Reducers;
use super::transcripts::{self, Found};
use crate::error::Error;
use crate::wit::accounting::Omission;
use crate::wit::progress::Reading;

pub(crate) const UNKNOWN_FORMAT: &str = "it is in no format that callgate knows";
const THREADS: usize = 8;
/// Less than this is read sooner than a second decoder starts.
const SMALL_BYTES: u64 = 1 << 20;
/// The most that a chunk is made longer by.
const OVERRUN_BYTES: u64 = 768 << 10;

/// A file that has gained something.
struct Grown<'a> {
    found: &'a Found,
    cursor: Cursor,
}

enum Piece<'a> {
    Begin {
        found: &'a Found,
        restart: bool,
        changed: Option<SystemTime>,
    },
    /// The bytes are decoded on their way, and `size` is what they were in the file.
    Bytes {
        bytes: Vec<u8>,
        size: u64,
    },
    End {
        found: &'a Found,
        outcome: io::Result<Cursor>,
    },
}

pub struct Reader {
    reducers: Reducers,
    setup: Setup,
    pub reducer: Reducer,
    cursors: BTreeMap<PathBuf, Cursor>,
    /// How each file stands, or why it cannot be read.
    pub readings: BTreeMap<PathBuf, Result<Reading, String>>,
}

/// A pipe has no folder to be opened through.
fn open(path: &Path) -> io::Result<File> {
    if path == Path::new("-") {
        Ok(File::from(std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?))
    } else if path.is_file() {
        transcripts::open(path)
    } else {
        File::open(path)
    }
}

/// Sends what a file has gained, for as long as `send` says that anyone listens.
fn send_file<'a>(grown: &Grown<'a>, send: &mut impl FnMut(Piece<'a>) -> bool) -> io::Result<Cursor> {
    let Grown { found, cursor } = *grown;
    let mut file = open(&found.path)?;
    let about = file.metadata()?;
    // A pipe has no place to go back to.
    let is_regular = about.is_file() && found.path != Path::new("-");
    let mut offset = 0;
    if is_regular && cursor.fits(&file) {
        offset = file.seek(SeekFrom::Start(cursor.offset))?;
    }
    let changed = about.modified().ok().filter(|_| is_regular);
    send(Piece::Begin { found, restart: offset == 0, changed });
    let mut start = Vec::new();
    (&file).take(4).read_to_end(&mut start)?;
    let rest = start.as_slice().chain(&file);
    let text: Box<dyn Read> = if is_packed(&start) { Box::new(Unpacker::new(rest)) } else { Box::new(rest) };
    let mut text = BufReader::new(text);
    loop {
        let bytes = next_chunk(&mut text)?;
        if offset == 0 {
            check_encoding(&bytes)?;
        }
        let is_last = bytes.len() < CHUNK_BYTES;
        let end = if is_regular { (&file).stream_position()? } else { offset + bytes.len() as u64 };
        let size = end - mem::replace(&mut offset, end);
        if bytes.is_empty() || !send(Piece::Bytes { bytes, size }) || is_last {
            break;
        }
    }
    if is_regular { Cursor::at(&file, offset) } else { Ok(Cursor::default()) }
}

/// A line that is cut in two is left to the one thread that folds, so a chunk goes on to the end of its last line.
fn next_chunk(text: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(CHUNK_BYTES + CHUNK_BYTES / 8);
    if text.take(CHUNK_BYTES as u64).read_to_end(&mut bytes)? == CHUNK_BYTES {
        text.take(OVERRUN_BYTES).read_until(b'\n', &mut bytes)?;
    }
    Ok(bytes)
}

/// Pieces go to the decoders in turn, and the turn moves on after each chunk.
fn deal<'a>(files: &[Grown<'a>], decoders: &[SyncSender<Piece<'a>>]) {
    let mut turn = 0;
    let mut send = |piece: Piece<'a>| {
        let decoder = &decoders[turn % decoders.len()];
        turn += usize::from(matches!(piece, Piece::Bytes { .. }));
        decoder.send(piece).is_ok()
    };
    for grown in files {
        let outcome = send_file(grown, &mut send);
        if !send(Piece::End { found: grown.found, outcome }) {
            return;
        }
    }
}

fn decode<'a>(mut decoder: Reducer, pieces: Receiver<Piece<'a>>, results: &SyncSender<Result<Piece<'a>, Error>>) {
    for piece in pieces {
        let result = match piece {
            Piece::Bytes { bytes, size } => decoder.decode(&bytes).map(|bytes| Piece::Bytes { bytes, size }),
            other => Ok(other),
        };
        if results.send(result).is_err() {
            return;
        }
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
            if cursor.is_none_or(|cursor| cursor.offset != found.size) {
                files.push(Grown { found, cursor: cursor.unwrap_or_default() });
            }
        }
        if files.is_empty() {
            return Ok(false);
        }
        let setup = self.setup.for_decoding();
        let decoders = (0..threads_for(&files)).map(|_| self.reducers.open(&setup, None));
        let decoders = decoders.collect::<Result<Vec<_>, _>>()?;
        thread::scope(|scope| {
            let mut inputs = Vec::new();
            let mut outputs = Vec::new();
            for decoder in decoders {
                let (input, pieces) = mpsc::sync_channel(4);
                let (results, output) = mpsc::sync_channel(4);
                scope.spawn(move || decode(decoder, pieces, &results));
                inputs.push(input);
                outputs.push(output);
            }
            scope.spawn(move || deal(&files, &inputs));
            self.fold(&outputs, advance)
        })?;
        Ok(true)
    }

    /// Takes the pieces in the turns in which they were dealt.
    fn fold(&mut self, decoders: &[Receiver<Result<Piece, Error>>], mut advance: impl FnMut(u64)) -> Result<(), Error> {
        let mut turn = 0;
        while let Ok(piece) = decoders[turn % decoders.len()].recv() {
            match piece? {
                Piece::Begin { found, restart, changed } => {
                    let source = found.path.to_string_lossy();
                    self.reducer.clock = changed;
                    if restart { self.reducer.restart(&source) } else { self.reducer.select(&source) }?;
                }
                Piece::Bytes { bytes, size } => {
                    self.reducer.fold(&bytes)?;
                    advance(size);
                    turn += 1;
                }
                Piece::End { found, outcome: Ok(cursor) } => {
                    self.cursors.insert(found.path.clone(), cursor);
                    self.readings.insert(found.path.clone(), Ok(self.reducer.flush()?));
                }
                Piece::End { found, outcome: Err(error) } => {
                    self.cursors.insert(found.path.clone(), Cursor::skipping(found.size));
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
