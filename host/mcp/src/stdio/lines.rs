//! Messages on a pipe, one a line.

use std::io::{BufRead, BufReader, Read};

use crate::message::{self, MESSAGE_BYTES};

pub(super) enum Line<'a> {
    Text(&'a [u8]),
    TooLong,
}

pub(super) struct Lines<R> {
    input: BufReader<R>,
    /// The rest of a line that was too long is skipped only after it has been reported, since it may never end.
    must_skip: bool,
}

impl<R: Read> Lines<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input: BufReader::with_capacity(64 << 10, input), must_skip: false }
    }

    /// The next line that is not blank, or `None` at the end.
    pub(super) fn read<'a>(&mut self, buffer: &'a mut Vec<u8>) -> Option<Line<'a>> {
        if self.must_skip {
            let _ = self.input.skip_until(b'\n');
            self.must_skip = false;
        }
        loop {
            buffer.clear();
            let mut limited = self.input.by_ref().take(MESSAGE_BYTES as u64 + 1);
            if limited.read_until(b'\n', buffer).ok()? == 0 {
                return None;
            }
            if buffer.len() > MESSAGE_BYTES && !buffer.ends_with(b"\n") {
                self.must_skip = true;
                return Some(Line::TooLong);
            }
            if !message::trimmed(buffer).is_empty() {
                return Some(Line::Text(message::trimmed(buffer)));
            }
        }
    }
}
