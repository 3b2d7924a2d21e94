//! Reads the transcripts that do not simply grow: documents that are written anew, and rows of a database.

use std::io;

use super::cursor::{Cursor, check_encoding};
use super::database::Database;
use super::layout::{self, Form};
use super::transcripts::{self, Found};
use crate::files;

/// The most that the engine takes as one document.
const DOCUMENT_MEBIBYTES: usize = 64;

/// What there is to feed after a change.
pub(crate) struct Update {
    pub(crate) text: Vec<u8>,
    pub(crate) cursor: Cursor,
    /// The text is all of the transcript, from its start.
    pub(crate) restart: bool,
}

pub(crate) fn read(found: &Found, cursor: Cursor) -> io::Result<Update> {
    let whole = |text| Update { text, cursor: Cursor::default(), restart: true };
    let mut update = match layout::in_database(&found.path) {
        Some((database, session)) => Database::open(database)?.read(session, cursor)?,
        // A database is found in place of its sessions only if those could not be listed. This says why.
        None if found.form == Form::Rows => Database::open(&found.path)?.all().map(|_| whole(Vec::new()))?,
        None => whole(files::read_up_to(&transcripts::open(&found.path)?, DOCUMENT_MEBIBYTES)?),
    };
    check_encoding(&update.text)?;
    update.cursor.revision = found.revision();
    Ok(update)
}

/// Whether what was read before a change still stands, so that an update can be added to it.
pub(crate) fn can_go_on(found: &Found, cursor: Cursor) -> bool {
    match layout::in_database(&found.path) {
        Some((database, session)) => Database::open(database).and_then(|it| it.fits(session, cursor)).unwrap_or(false),
        None => found.form == Form::Status,
    }
}
