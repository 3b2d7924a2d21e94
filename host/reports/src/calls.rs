//! Decides a stream of calls, one JSON object a line.

use std::io::{self, BufRead, BufReader, Read, Write};

use callgate_core::fields::Fields;
use callgate_core::{Call, Decision, Error, PAYLOAD_BYTES, Verdict, text};

const BUFFER_BYTES: usize = 64 << 10;

enum Line {
    Whole,
    TooLong,
    Blank,
}

/// Has each line that is not blank decided and its decision written. Gives the strictest verdict.
///
/// A line that is no call is denied. `out` is flushed before any wait for input.
pub fn decide_each<W: Write>(
    input: impl Read,
    decide: impl Fn(Call) -> Decision,
    out: &mut W,
    write: impl Fn(&mut W, &Decision) -> io::Result<()>,
) -> io::Result<Verdict> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
    if matches!(input.fill_buf()?, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        return Err(io::Error::other("the calls are UTF-16, and must be UTF-8"));
    }
    let mut bytes = Vec::new();
    let mut strictest = Verdict::Allow;
    loop {
        // A program on the other end of a pipe waits for each answer.
        if !input.buffer().contains(&b'\n') {
            out.flush()?;
        }
        let decision = match read_line(&mut input, &mut bytes)? {
            Some(Line::Whole) => match parse(&bytes) {
                Ok(call) => decide(call),
                Err(error) => Decision::failed(&error),
            },
            Some(Line::TooLong) => Decision::failed(&Error::Input("the line is larger than 32 MiB".into())),
            Some(Line::Blank) => continue,
            None => return Ok(strictest),
        };
        strictest = strictest.max(decision.verdict);
        write(out, &decision)?;
    }
}

/// Puts the next line in `bytes`, and says what kind it is. Absent at the end of the input.
fn read_line(input: &mut impl BufRead, bytes: &mut Vec<u8>) -> io::Result<Option<Line>> {
    bytes.clear();
    if input.by_ref().take(PAYLOAD_BYTES as u64 + 1).read_until(b'\n', bytes)? == 0 {
        return Ok(None);
    }
    if bytes.len() > PAYLOAD_BYTES && !bytes.ends_with(b"\n") {
        input.skip_until(b'\n')?;
        return Ok(Some(Line::TooLong));
    }
    if text::without_bom(bytes).trim_ascii().is_empty() {
        return Ok(Some(Line::Blank));
    }
    Ok(Some(Line::Whole))
}

fn parse(line: &[u8]) -> Result<Call, Error> {
    Call::of_fields(&Fields::parse(line, "the line")?)
}
