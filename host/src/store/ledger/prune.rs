//! Drops the ledger's oldest files, and leaves a checkpoint from which the rest can be verified.

use std::time::Duration;
use std::{env, io};

use cap_std::fs::Dir;

use super::{Link, append, last_seq, rotated};
use crate::store::{Store, files};

const CHECKPOINT: &str = "checkpoint.json";
const DAYS: u64 = 365;

/// The last entry that was pruned.
pub(super) fn checkpoint(folder: &Dir) -> io::Result<Option<Link>> {
    let read = |bytes: Vec<u8>| Link::of(&bytes).ok_or_else(|| io::Error::other(format!("{CHECKPOINT} is damaged")));
    files::if_present(folder.read(CHECKPOINT))?.map(read).transpose()
}

impl Store {
    /// Runs under the ledger's lock, when a file has filled. What a server has not acknowledged stays.
    pub(super) fn prune_ledger(&self, folder: &Dir) -> io::Result<()> {
        let days = env::var("CALLGATE_LEDGER_DAYS").map_or(Ok(DAYS), |days| days.parse()).unwrap_or(0);
        let is_alone = self.server().is_ok_and(|server| server.is_none());
        let shipped = if is_alone { u64::MAX } else { crate::remote::shipping::shipped(self) };
        for name in rotated(folder)?.into_iter().take_while(|name| days > 0 && last_seq(name) < shipped) {
            let file = folder.open(&name)?.into_std();
            let about = file.metadata()?;
            let is_old =
                about.modified()?.elapsed().is_ok_and(|age| age > Duration::from_secs(days.saturating_mul(86_400)));
            let Some(last) = append::last_link(&file, about.len())?.filter(|_| is_old) else { break };
            // The checkpoint comes first, so that a crash leaves no gap.
            if checkpoint(folder)?.is_none_or(|known| known.seq < last.seq) {
                files::commit(folder, CHECKPOINT, &serde_json::to_vec(&last)?)?;
            }
            folder.remove_file(name)?;
        }
        Ok(())
    }
}
