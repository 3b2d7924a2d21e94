//! Keeps `sudo callgate` from leaving files of root's in the state folder of whoever typed it.

use std::env;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use callgate_core::Places;
use callgate_core::text::printable;

use super::output;

const AS_ROOT: &str = "To act as root on root's own state, use `sudo -H`, without CALLGATE_HOME";

/// The user behind sudo, whose state folder this process would write to as root.
pub(super) struct Invoker {
    user: u32,
    group: u32,
    state: PathBuf,
}

fn id_in(variable: &str) -> Option<u32> {
    env::var(variable).ok()?.parse().ok()
}

impl Invoker {
    pub(super) fn find() -> Option<Self> {
        let user = id_in("SUDO_UID").filter(|user| *user != 0 && rustix::process::geteuid().is_root())?;
        let state = Places::find().state?;
        let theirs = state.ancestors().filter_map(|path| path.metadata().ok()).find(|about| about.uid() == user)?;
        Some(Self { user, group: id_in("SUDO_GID").unwrap_or(theirs.gid()), state })
    }

    fn note(&self, consequence: &str) {
        let state = self.state.to_string_lossy();
        output::note(&format!(
            "{} is the state of the user {}, {consequence}. {AS_ROOT}.",
            printable(&state),
            self.user
        ));
    }

    /// Starts this command over as that user. It returns only if that fails.
    pub(super) fn take_over(&self) -> anyhow::Error {
        self.note("so this runs as that user");
        let error = match env::current_exe() {
            Ok(program) => Command::new(program).args(env::args_os().skip(1)).uid(self.user).gid(self.group).exec(),
            Err(error) => error,
        };
        anyhow::Error::new(error).context("cannot run callgate as that user. Run it without sudo")
    }

    pub(super) fn warn(&self) {
        self.note("who will not be able to use what root writes there");
    }
}
