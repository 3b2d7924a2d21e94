//! Writes the entries that `ledger show` lists, and notes how far it has got.

use std::io::{self, BufWriter, StdoutLock, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use callgate_core::entry::Entry;
use callgate_core::{Error, files, text};
use callgate_fleet::wire::Stored;

use super::{row, sheet};
use crate::cli::output::{self, Paint};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Rows,
    Json,
    Csv,
}

pub(super) struct Printer {
    out: BufWriter<StdoutLock<'static>>,
    format: Format,
    paint: Paint,
    cursor_file: Option<PathBuf>,
    /// The number of the last entry that was written, until the cursor's file has it.
    unsaved: Option<u64>,
}

/// The number that an earlier run has left in a cursor's file. Absent if there is no such file yet.
pub(super) fn saved_cursor(path: &Path) -> Result<Option<u64>, Error> {
    let Some(bytes) = files::read_ambient(path, 1).map_err(Error::file(path))? else { return Ok(None) };
    let number = text::utf8(&bytes).map_err(|why| Error::bad_file(path, why))?.trim().parse();
    number.map(Some).map_err(|_| Error::bad_file(path, "it must hold the number of an entry, and nothing else"))
}

impl Printer {
    pub(super) fn start(format: Format, cursor_file: Option<PathBuf>) -> io::Result<Self> {
        let mut out = BufWriter::new(io::stdout().lock());
        if format == Format::Csv {
            sheet::write_heading(&mut out)?;
        }
        Ok(Self { out, format, paint: Paint::for_stdout(), cursor_file, unsaved: None })
    }

    /// `stored` is the same entry as a server has it, if it is from one.
    pub(super) fn write(&mut self, entry: &Entry, stored: Option<&Stored>) -> io::Result<()> {
        match (self.format, stored) {
            (Format::Json, Some(stored)) => output::json(&mut self.out, stored)?,
            (Format::Json, None) => writeln!(self.out, "{}", entry.line())?,
            (Format::Rows, _) => writeln!(self.out, "{}", row::of(entry, stored, self.paint))?,
            (Format::Csv, _) => sheet::write_entry(&mut self.out, entry, stored)?,
        }
        self.unsaved = Some(entry.seq);
        Ok(())
    }

    /// The cursor moves only once the entries are out, so a crash can repeat some and never skip one.
    pub(super) fn flush(&mut self) -> Result<()> {
        self.out.flush()?;
        if let Some((path, seq)) = self.cursor_file.as_ref().zip(self.unsaved.take()) {
            files::replace_at(path, format!("{seq}\n").as_bytes())
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }
}
