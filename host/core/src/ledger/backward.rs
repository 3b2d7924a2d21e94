//! Reads the ledger from its end, at a cost that does not depend on what lies before.

use std::fs::File;
use std::io;
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;

use cap_std::fs::Dir;

use super::link::{self, trimmed};
use super::segments::Snapshot;
use crate::files;

const BLOCK_BYTES: u64 = 32 << 10;

/// Visits the lines that are not blank, newest first.
pub(super) fn each_line(dir: &Dir, mut visit: impl FnMut(&[u8]) -> ControlFlow<()>) -> io::Result<()> {
    let Snapshot { full, current } = Snapshot::take(dir)?;
    if let Some((file, size)) = current
        && lines_of(&file, size, &mut visit)?.is_break()
    {
        return Ok(());
    }
    for name in full.iter().rev() {
        // It has just been pruned, and so have all before it.
        let Some(file) = files::if_present(dir.open(name))? else { break };
        let file = file.into_std();
        if lines_of(&file, file.metadata()?.len(), &mut visit)?.is_break() {
            break;
        }
    }
    Ok(())
}

fn lines_of(
    file: &File,
    mut end: u64,
    visit: &mut impl FnMut(&[u8]) -> ControlFlow<()>,
) -> io::Result<ControlFlow<()>> {
    while end > 0 {
        let (start, bytes) = whole_lines_before(file, end)?;
        for line in bytes.rsplit(|&byte| byte == b'\n').map(trimmed) {
            if !line.is_empty() && visit(line).is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        end = start;
    }
    Ok(ControlFlow::Continue(()))
}

/// A block of lines that ends at `end`, and where it starts. It has at least one.
fn whole_lines_before(file: &File, end: u64) -> io::Result<(u64, Vec<u8>)> {
    let start = end.saturating_sub(BLOCK_BYTES);
    let mut bytes = vec![0; usize::try_from(end - start).map_err(io::Error::other)?];
    file.read_exact_at(&mut bytes, start)?;
    match bytes.iter().position(|&byte| byte == b'\n') {
        _ if start == 0 => Ok((0, bytes)),
        Some(at) if at + 1 < bytes.len() => Ok((start + at as u64 + 1, bytes.split_off(at + 1))),
        _ => link::line_before(file, end),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::ops::ControlFlow;

    use proptest::prelude::*;

    use super::{BLOCK_BYTES, lines_of};

    proptest! {
        #[test]
        fn backwards_gives_the_same_lines(
            lengths in prop::collection::vec(prop_oneof![0..3_u64, 0..9_000_u64, BLOCK_BYTES - 3..BLOCK_BYTES + 3], 0..12),
            ending in "\n|\r\n|\n\n",
            is_cut in any::<bool>(),
        ) {
            let letters = ('a'..='z').map(String::from);
            let mut lines: Vec<_> = letters.zip(lengths).map(|(letter, length)| letter.repeat(length as usize)).collect();
            let text = lines.join(&ending) + if is_cut { "" } else { &ending };
            let mut file = tempfile::tempfile().unwrap();
            file.write_all(text.as_bytes()).unwrap();
            let mut read = Vec::new();
            let mut visit = |line: &[u8]| {
                read.insert(0, String::from_utf8(line.into()).unwrap());
                ControlFlow::Continue(())
            };
            prop_assert!(lines_of(&file, text.len() as u64, &mut visit).unwrap().is_continue());
            lines.retain(|line| !line.is_empty());
            prop_assert!(read == lines);
        }
    }
}
