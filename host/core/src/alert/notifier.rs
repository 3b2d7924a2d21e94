//! The user's own program for notices. It is in their config folder, where no call can change it.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{io, thread};

use rustix::fs::Access;

use crate::places::{NOTIFIER_FILE, Places};
use crate::queue::Request;
use crate::text;

const REASON_BYTES: usize = 1_000;
const WRITABLE_BY_ALL: u32 = 0o002;

pub struct Notifier {
    folder: PathBuf,
    program: PathBuf,
}

impl Notifier {
    /// Where it would be. Nothing on disk is looked at.
    pub fn of_user(places: &Places) -> Option<Self> {
        let folder = places.config.clone()?;
        Some(Self { program: folder.join(NOTIFIER_FILE), folder })
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    /// Fails with the reason why it would not be run.
    pub fn check(&self) -> io::Result<()> {
        let about = self.program.metadata()?;
        if !about.is_file() || rustix::fs::access(&self.program, Access::EXEC_OK).is_err() {
            return Err(io::Error::other("it is not an executable file"));
        }
        if about.permissions().mode() & WRITABLE_BY_ALL != 0 {
            return Err(io::Error::other("every user can change it"));
        }
        Ok(())
    }

    /// Its arguments are a title and a text. It shares no stream with this process, and may outlive it.
    pub(super) fn start(&self, request: &Request) -> io::Result<()> {
        self.check()?;
        let id = text::printable(&request.id);
        let title = format!("callgate held a call from {}", text::printable(&request.agent));
        let rule = text::printable(&request.rule);
        // The reason is masked, and the preview is not.
        let reason = text::printable(text::start(&request.reason, REASON_BYTES));
        let mut command = Command::new(&self.program);
        command.arg(title).arg(format!("[{rule}] {reason}\nSee: callgate approvals show {id}"));
        command.env("CALLGATE_REQUEST", &*id);
        // In the workspace, an interpreter could load what the agent has written.
        command.current_dir(&self.folder);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        let mut child = command.spawn()?;
        // The proxy lives long, and must leave no zombies.
        thread::Builder::new().spawn(move || child.wait())?;
        Ok(())
    }
}
