//! Cuts what files have gained into chunks, one file after another.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;
use std::{mem, vec};

use super::cursor::{Cursor, check_encoding};
use super::layout::Form;
use super::packed::{Unpacker, is_packed};
use super::reducer::CHUNK_BYTES;
use super::rewritten::{self, Update};
use super::transcripts::{self, Found};

/// The most that a chunk is made longer by.
const OVERRUN_BYTES: u64 = 768 << 10;

/// A file that has gained something.
pub(super) struct Grown<'a> {
    pub(super) found: &'a Found,
    pub(super) cursor: Cursor,
}

pub(super) enum Piece<'a> {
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

/// A pipe has no folder to be opened through.
fn open(path: &Path) -> io::Result<File> {
    if path == Path::new("-") {
        Ok(File::from(io::stdin().as_fd().try_clone_to_owned()?))
    } else if path.is_file() {
        transcripts::open(path)
    } else {
        File::open(path)
    }
}

/// The file that is being read.
struct Source<'a> {
    found: &'a Found,
    file: Arc<File>,
    /// A pipe has no place to go back to.
    is_regular: bool,
    text: BufReader<Box<dyn Read + Send>>,
    offset: u64,
    has_ended: bool,
}

impl<'a> Source<'a> {
    /// With the piece that begins it.
    fn open(Grown { found, cursor }: &Grown<'a>) -> io::Result<(Self, Piece<'a>)> {
        let mut file = Arc::new(open(&found.path)?);
        let about = file.metadata()?;
        let is_regular = about.is_file() && found.path != Path::new("-");
        let mut offset = 0;
        if is_regular && cursor.fits(&file) {
            offset = file.seek(SeekFrom::Start(cursor.offset))?;
        }
        let mut start = Vec::new();
        file.clone().take(4).read_to_end(&mut start)?;
        let is_packed = is_packed(&start);
        let rest = io::Cursor::new(start).chain(file.clone());
        let text: Box<dyn Read + Send> = if is_packed { Box::new(Unpacker::new(rest)) } else { Box::new(rest) };
        let begin = Piece::Begin { found, restart: offset == 0, changed: about.modified().ok().filter(|_| is_regular) };
        Ok((Self { found, file, is_regular, text: BufReader::new(text), offset, has_ended: false }, begin))
    }

    fn next_piece(&mut self) -> io::Result<Piece<'a>> {
        if self.has_ended {
            let cursor = if self.is_regular { Cursor::at(&self.file, self.offset)? } else { Cursor::default() };
            return Ok(Piece::End { found: self.found, outcome: Ok(cursor) });
        }
        let bytes = next_chunk(&mut self.text)?;
        if self.offset == 0 {
            check_encoding(&bytes)?;
        }
        self.has_ended = bytes.len() < CHUNK_BYTES;
        let end = if self.is_regular { self.file.stream_position()? } else { self.offset + bytes.len() as u64 };
        Ok(Piece::Bytes { bytes, size: end - mem::replace(&mut self.offset, end) })
    }
}

/// A line that is cut in two is left to the one thread that folds, so a chunk goes on to the end of its last line.
fn next_chunk(text: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(CHUNK_BYTES + CHUNK_BYTES / 8);
    if text.take(CHUNK_BYTES as u64).read_to_end(&mut bytes)? == CHUNK_BYTES {
        text.take(OVERRUN_BYTES).read_until(b'\n', &mut bytes)?;
    }
    Ok(bytes)
}

/// All the pieces of a transcript that does not simply grow.
fn pieces_of_update<'a>(&Grown { found, cursor }: &Grown<'a>) -> io::Result<Vec<Piece<'a>>> {
    let Update { text, cursor, restart } = rewritten::read(found, cursor)?;
    let mut pieces = vec![Piece::Begin { found, restart, changed: Some(found.changed) }];
    let mut rest = text.as_slice();
    while !rest.is_empty() {
        let bytes = next_chunk(&mut rest)?;
        pieces.push(Piece::Bytes { bytes, size: if rest.is_empty() { found.size } else { 0 } });
    }
    pieces.push(Piece::End { found, outcome: Ok(cursor) });
    Ok(pieces)
}

pub(super) struct Pieces<'a> {
    files: vec::IntoIter<Grown<'a>>,
    /// The rest of a transcript that was read at once.
    ready: vec::IntoIter<Piece<'a>>,
    source: Option<Source<'a>>,
}

impl<'a> Pieces<'a> {
    pub(super) fn of(files: Vec<Grown<'a>>) -> Self {
        Self { files: files.into_iter(), ready: Vec::new().into_iter(), source: None }
    }

    fn begin(&mut self, grown: &Grown<'a>) -> io::Result<Option<Piece<'a>>> {
        if grown.found.form != Form::Lines {
            self.ready = pieces_of_update(grown)?.into_iter();
            return Ok(self.ready.next());
        }
        let (source, begin) = Source::open(grown)?;
        self.source = Some(source);
        Ok(Some(begin))
    }
}

impl<'a> Iterator for Pieces<'a> {
    type Item = Piece<'a>;

    fn next(&mut self) -> Option<Piece<'a>> {
        if let Some(piece) = self.ready.next() {
            return Some(piece);
        }
        let Some(source) = &mut self.source else {
            let grown = self.files.next()?;
            let failed = |error| Some(Piece::End { found: grown.found, outcome: Err(error) });
            return self.begin(&grown).unwrap_or_else(failed);
        };
        let piece = source.next_piece().unwrap_or_else(|error| Piece::End { found: source.found, outcome: Err(error) });
        if matches!(piece, Piece::End { .. }) {
            self.source = None;
        }
        Some(piece)
    }
}
