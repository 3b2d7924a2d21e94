//! Drops the ledger's oldest files, and leaves a checkpoint from which the rest can be verified.

use std::{env, io};

use cap_std::fs::Dir;

use super::link::Link;
use super::segments;
use crate::calendar::Calendar;
use crate::files;

const CHECKPOINT: &str = "checkpoint.json";
const DAYS: u64 = 365;

/// The last entry that was pruned.
pub(super) fn checkpoint(dir: &Dir) -> io::Result<Option<Link>> {
    let Some(bytes) = files::if_present(dir.read(CHECKPOINT))? else { return Ok(None) };
    Link::of(&bytes).map(Some).ok_or_else(|| io::Error::other(format!("{CHECKPOINT} is damaged")))
}

/// For how many days entries are kept. Absent means for ever, as it does when the setting cannot be read.
fn retention() -> Option<u64> {
    let days = match env::var("CALLGATE_LEDGER_DAYS") {
        Ok(days) => days.parse().ok()?,
        Err(_) => DAYS,
    };
    (days > 0).then_some(days)
}

/// Runs under the ledger's lock, when a file has filled. Entries from the one numbered `shipped` on stay.
pub(super) fn prune(dir: &Dir, shipped: u64) -> io::Result<()> {
    let Some(days) = retention() else { return Ok(()) };
    let calendar = Calendar::of(dir);
    for name in segments::full(dir)?.into_iter().take_while(|name| segments::last_seq(name) < shipped) {
        let file = dir.open(&name)?.into_std();
        let about = file.metadata()?;
        if !calendar.is_older(about.modified()?, days) {
            break;
        }
        let Some(last) = Link::last_in(&file, about.len())? else { break };
        // The checkpoint comes first, so that a crash leaves no gap.
        if checkpoint(dir)?.is_none_or(|known| known.seq < last.seq) {
            files::commit(dir, CHECKPOINT, &serde_json::to_vec(&last)?)?;
        }
        dir.remove_file(name)?;
    }
    Ok(())
}
