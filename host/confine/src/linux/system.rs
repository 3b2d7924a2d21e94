//! What the calls have in common that rustix does not offer.

use std::io;

use rustix::io::Errno;

/// The result of a C function that gives -1 and sets `errno` when it fails.
pub(super) fn checked(result: impl Into<i64>) -> Result<i64, Errno> {
    match result.into() {
        -1 => Err(errno_of(&io::Error::last_os_error())),
        value => Ok(value),
    }
}

pub(super) fn errno_of(error: &io::Error) -> Errno {
    Errno::from_io_error(error).unwrap_or(Errno::IO)
}
