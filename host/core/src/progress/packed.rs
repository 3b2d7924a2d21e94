//! Transcripts in Zstandard, as Codex keeps its old ones.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read};

use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

/// Whether bytes begin with a frame of data, or with one that is to be skipped.
pub(crate) fn is_packed(start: &[u8]) -> bool {
    matches!(start, [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

fn damaged(why: impl Display) -> io::Error {
    io::Error::other(format!("its compressed data is damaged or cut short ({why})"))
}

/// Gives the text of one frame after another.
pub(crate) struct Unpacker<R> {
    source: BufReader<R>,
    frame: FrameDecoder,
}

impl<R: Read> Unpacker<R> {
    pub(crate) fn new(source: R) -> Self {
        Self { source: BufReader::new(source), frame: FrameDecoder::new() }
    }

    fn check_frame(&self) -> io::Result<()> {
        match self.frame.get_checksum_from_data() {
            Some(stated) if Some(stated) != self.frame.get_calculated_checksum() => Err(damaged("a checksum is wrong")),
            _ => Ok(()),
        }
    }

    fn begin_frame(&mut self) -> io::Result<()> {
        match self.frame.reset(&mut self.source) {
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame { length, .. })) => {
                let skipped = io::copy(&mut self.source.by_ref().take(length.into()), &mut io::sink())?;
                if skipped == u64::from(length) { Ok(()) } else { Err(damaged("a frame has no end")) }
            }
            begun => begun.map_err(damaged),
        }
    }
}

impl<R: Read> Read for Unpacker<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.frame.can_collect() == 0 {
            if !self.frame.is_finished() {
                self.frame.decode_blocks(&mut self.source, BlockDecodingStrategy::UptoBlocks(1)).map_err(damaged)?;
                continue;
            }
            self.check_frame()?;
            if self.source.fill_buf()?.is_empty() {
                return Ok(0);
            }
            self.begin_frame()?;
        }
        self.frame.read(buffer)
    }
}
