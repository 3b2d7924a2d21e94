//! What a runner keeps of its dealings with a server, and the locks by which its processes take turns.

use std::fs::File;
use std::io;
use std::time::{Duration, Instant};

use callgate_core::places::POLICY_FILE;
use callgate_core::state::{Area, Folder};
use callgate_core::{Error, State, files, text};

const ID_FILE: &str = "id";
const REVISION_FILE: &str = "revision";
const PROBLEM_FILE: &str = "problem";
const SYNC_LOCK: &str = "sync.lock";
/// Another process may be in the middle of an exchange with the server.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct RunnerStore(Folder);

fn new_runner_id() -> Result<String, Error> {
    let system = rustix::system::uname();
    let host = system.nodename().to_string_lossy();
    let host: String = host.chars().filter(char::is_ascii_alphanumeric).take(32).collect();
    let name = if host.is_empty() { "runner" } else { &host };
    Ok(format!("{name}-{}", text::random_id(6)?))
}

impl RunnerStore {
    pub(crate) fn new(state: &State) -> Self {
        Self(state.folder(Area::Remote))
    }

    /// It also holds the server's last good policy, and the cursor over the ledger.
    pub(crate) fn folder(&self) -> Folder {
        self.0.clone()
    }

    /// A name for this state folder that no other runner has.
    pub(crate) fn runner_id(&self) -> Result<String, Error> {
        // Only making it takes the lock, so a stuck one stops no runner that has a name.
        if let Some(id) = self.read(ID_FILE).filter(|id| text::is_name(id)) {
            return Ok(id);
        }
        self.0.within(|dir| {
            let _lock = files::lock(dir, "id.lock", Duration::from_secs(3))?;
            if let Some(bytes) = files::if_present(files::read_private(dir, ID_FILE))?
                && let Ok(id) = String::from_utf8(bytes)
                && text::is_name(&id)
            {
                return Ok(id);
            }
            let id = new_runner_id().map_err(io::Error::other)?;
            files::replace_durably(dir, ID_FILE, id.as_bytes())?;
            Ok(id)
        })
    }

    pub(crate) fn policy_digest(&self) -> Option<String> {
        self.read(POLICY_FILE).map(text::sha256)
    }

    pub(crate) fn has_adopted(&self, revision: &str) -> bool {
        self.read(REVISION_FILE).as_deref() == Some(revision) && self.read(POLICY_FILE).is_some()
    }

    pub(crate) fn set_adopted(&self, revision: &str) -> Result<(), Error> {
        self.set_problem("")?;
        self.0.within(|dir| files::replace(dir, REVISION_FILE, revision.as_bytes()))
    }

    /// Why the last attempt to take on the server's policy failed.
    pub(crate) fn problem(&self) -> Option<String> {
        self.read(PROBLEM_FILE).filter(|problem| !problem.is_empty())
    }

    pub(crate) fn set_problem(&self, problem: &str) -> Result<(), Error> {
        self.0.within(|dir| files::replace(dir, PROBLEM_FILE, problem.as_bytes()))
    }

    pub(crate) fn lock_policy(&self, deadline: Option<Instant>) -> Result<File, Error> {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        self.lock("policy.lock", left.unwrap_or(PATIENCE))
    }

    pub(crate) fn lock_shipping(&self) -> Result<File, Error> {
        self.lock("ship.lock", PATIENCE)
    }

    /// The one process that syncs holds this for as long as it runs.
    pub(crate) fn lock_sync(&self, patience: Duration) -> Option<File> {
        self.lock(SYNC_LOCK, patience).ok()
    }

    /// False once someone has removed the state folder.
    pub(crate) fn has_sync_lock(&self) -> bool {
        self.0.path().join(SYNC_LOCK).exists()
    }

    fn lock(&self, name: &str, patience: Duration) -> Result<File, Error> {
        self.0.within(|dir| files::lock(dir, name, patience))
    }

    fn read(&self, name: &str) -> Option<String> {
        let bytes = self.0.within(|dir| files::read_private(dir, name)).ok()?;
        String::from_utf8(bytes).ok()
    }
}
