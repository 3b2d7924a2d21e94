//! Reads many files into one reducer. Each core decodes chunks, and they are folded in order.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};
use std::thread;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::transcripts::{self, Found};
use super::{CHUNK_BYTES, Options, Reading, Reducer};
use crate::runtime::wit::progress;
use crate::{Error, Gate};

const THREADS: usize = 8;

/// How far a file has been read.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub(crate) struct Cursor {
    pub(super) offset: u64,
    /// A checksum of the bytes just before, which shows whether the file was written anew.
    mark: u32,
}

impl Cursor {
    pub(super) fn at(file: &File, offset: u64) -> io::Result<Self> {
        let mut last = vec![0; offset.min(256) as usize];
        file.read_exact_at(&mut last, offset.saturating_sub(256))?;
        Ok(Self { offset, mark: crc32fast::hash(&last) })
    }

    pub(super) fn fits(self, file: &File) -> bool {
        Self::at(file, self.offset).is_ok_and(|now| now.mark == self.mark)
    }
}

pub(super) fn check_encoding(start: &[u8]) -> io::Result<()> {
    match start {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Err(io::Error::other("it is UTF-16, and must be UTF-8")),
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            Err(io::Error::other("it is compressed. Unpack it into standard input"))
        }
        _ if !start.contains(&b'\n') && start.windows(3).any(|three| three == b"}\r{") => {
            Err(io::Error::other("its lines end in a carriage return alone, and must end in a line feed"))
        }
        _ => Ok(()),
    }
}

enum Piece {
    Begin { file: usize, restart: bool, changed: Option<SystemTime> },
    Bytes { bytes: Vec<u8>, size: usize },
    End { file: usize, outcome: io::Result<Cursor> },
}

pub(crate) struct Reader {
    gate: Gate,
    options: progress::Options,
    pub(crate) reducer: Reducer,
    cursors: BTreeMap<PathBuf, Cursor>,
    /// How each file stands, or why it cannot be read.
    pub(crate) readings: BTreeMap<PathBuf, Result<Reading, String>>,
}

/// Sends what a file has gained, and says whether anyone still listens.
fn send(file: usize, path: &Path, cursor: Cursor, next: &mut impl FnMut(Piece) -> bool) -> bool {
    let mut read = || {
        // A pipe has no folder to be opened through, and no place to go back to.
        let mut source = match path.to_str() {
            Some("-") => File::from(std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?),
            _ if path.is_file() => transcripts::open(path)?,
            _ => File::open(path)?,
        };
        let about = Some(source.metadata()?).filter(|about| about.is_file() && path != Path::new("-"));
        let start =
            if about.is_some() && cursor.fits(&source) { source.seek(SeekFrom::Start(cursor.offset))? } else { 0 };
        let (mut offset, changed) = (start, about.as_ref().and_then(|about| about.modified().ok()));
        let mut is_heard = next(Piece::Begin { file, restart: start == 0, changed });
        while is_heard {
            let mut bytes = Vec::with_capacity(CHUNK_BYTES);
            let size = (&source).take(CHUNK_BYTES as u64).read_to_end(&mut bytes)?;
            if offset == 0 {
                check_encoding(&bytes)?;
            }
            offset += size as u64;
            is_heard = size > 0 && next(Piece::Bytes { bytes, size }) && size == CHUNK_BYTES;
        }
        about.map_or(Ok(Cursor::default()), |_| Cursor::at(&source, offset))
    };
    let outcome = read();
    next(Piece::End { file, outcome })
}

impl Reader {
    pub(crate) fn new(gate: &Gate, options: &Options) -> Result<Self, Error> {
        let options = gate.settled(options)?;
        let (cursors, readings) = Default::default();
        Ok(Self { gate: gate.clone(), reducer: Reducer::open(gate, &options, None)?, options, cursors, readings })
    }

    /// Reads what the files have gained, and says whether any had. `advance` is told of each count of bytes.
    pub(crate) fn read(&mut self, found: &[Found], mut advance: impl FnMut(u64)) -> Result<bool, Error> {
        let cursor = |found: &Found| self.cursors.get(&found.path).copied();
        let changed = found.iter().filter(|found| cursor(found).is_none_or(|cursor| cursor.offset != found.size));
        let files: Vec<(&Found, Cursor)> = changed.map(|found| (found, cursor(found).unwrap_or_default())).collect();
        let is_small =
            files.iter().map(|(found, cursor)| found.size.saturating_sub(cursor.offset)).sum::<u64>() < 1 << 20;
        let cores = thread::available_parallelism().map_or(1, usize::from).min(THREADS);
        let threads =
            if is_small && files.iter().all(|(found, _)| found.size > 0) { files.len().min(1) } else { cores };
        let plain = progress::Options { prices: None, ..self.options.clone() };
        let decoders = (0..threads).map(|_| Reducer::open(&self.gate, &plain, None)).collect::<Result<Vec<_>, _>>()?;
        let files = &files;
        thread::scope(|scope| {
            let start = |mut decoder: Reducer| {
                let ((input, pieces), (results, output)) = (mpsc::sync_channel(4), mpsc::sync_channel(4));
                let decode = move |piece| match piece {
                    Piece::Bytes { bytes, size } => Ok(Piece::Bytes { bytes: decoder.decode(&bytes)?, size }),
                    piece => Ok::<_, Error>(piece),
                };
                scope.spawn(move || pieces.into_iter().map(decode).all(|result| results.send(result).is_ok()));
                (input, output)
            };
            let (inputs, outputs): (Vec<SyncSender<Piece>>, Vec<_>) = decoders.into_iter().map(start).unzip();
            // Pieces go to the decoders in turn, and the turn moves on after each chunk.
            scope.spawn(move || {
                let mut turn = 0;
                let mut next = |piece: Piece| {
                    let input = &inputs[turn % inputs.len()];
                    turn += usize::from(matches!(piece, Piece::Bytes { .. }));
                    input.send(piece).is_ok()
                };
                files.iter().enumerate().all(|(at, (found, cursor))| send(at, &found.path, *cursor, &mut next))
            });
            let mut turn = 0;
            while let Some(piece) = outputs.get(turn % threads.max(1)).and_then(|output| output.recv().ok()) {
                match piece? {
                    Piece::Begin { file, restart, changed } => {
                        self.reducer.clock = changed;
                        self.reducer.enter(&files[file].0.path.to_string_lossy(), restart)?;
                    }
                    Piece::Bytes { bytes, size } => {
                        self.reducer.fold(&bytes)?;
                        advance(size as u64);
                        turn += 1;
                    }
                    Piece::End { file, outcome } => {
                        let found = files[file].0;
                        self.cursors.insert(
                            found.path.clone(),
                            *outcome.as_ref().unwrap_or(&Cursor { offset: found.size, mark: 0 }),
                        );
                        let reading = outcome.map_err(|error| error.to_string()).map(|_| self.reducer.flush());
                        self.readings
                            .insert(found.path.clone(), reading.map_or_else(|why| Ok(Err(why)), |read| read.map(Ok))?);
                    }
                }
            }
            Ok(!files.is_empty())
        })
    }

    /// Why a file that was read counts for nothing.
    pub(crate) fn fault(&self, path: &Path) -> Option<&str> {
        match self.readings.get(path)? {
            Ok(reading) if reading.known || reading.empty => None,
            Ok(_) => Some(super::meter::UNKNOWN),
            Err(why) => Some(why),
        }
    }
}
