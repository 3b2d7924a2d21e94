//! The queue on disk: one file for each request, changed under one lock.

use std::io;
use std::time::Duration;

use cap_std::fs::Dir;
use jiff::Timestamp;

use super::request::{Change, Request, VERSION};
use super::{Changed, Queue};
use crate::answer::Status;
use crate::error::{Error, Refusal};
use crate::ledger::Ledger;
use crate::state::{Area, Folder, State};
use crate::{files, text};

const PATIENCE: Duration = Duration::from_secs(5);
/// The most requests that can be pending at once.
const PENDING: usize = 1_000;
/// An expired request is kept this long, so that deciding it late is told why it fails.
const KEPT_SECONDS: i64 = 600;

#[derive(Clone)]
pub struct LocalQueue {
    folder: Folder,
    ledger: Ledger,
}

fn file_name(id: &str) -> String {
    format!("{id}.json")
}

fn read(dir: &Dir, name: &str) -> io::Result<Option<Request>> {
    let Some(bytes) = files::if_present(files::read_private(dir, name))? else { return Ok(None) };
    match serde_json::from_slice::<Request>(text::without_bom(&bytes)) {
        Ok(request) if request.version == VERSION && name == file_name(&request.id) => Ok(Some(request)),
        // Leaving it out could drop a person's denial.
        _ => Err(io::Error::other(format!("{name} is damaged, or from a later version. Remove it to go on"))),
    }
}

fn all(dir: &Dir) -> io::Result<Vec<Request>> {
    let mut requests = Vec::new();
    for entry in dir.entries()? {
        if let Some(name) = entry?.file_name().to_str().filter(|name| name.ends_with(".json")) {
            requests.extend(read(dir, name)?);
        }
    }
    requests.sort_by_key(|request| request.created_at);
    Ok(requests)
}

fn write(dir: &Dir, request: &Request) -> io::Result<()> {
    // A spent grant must stay spent after a power cut.
    files::commit(dir, &file_name(&request.id), &serde_json::to_vec(request)?)
}

fn is_id(id: &str) -> bool {
    (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl LocalQueue {
    pub fn new(state: &State) -> Self {
        Self { folder: state.folder(Area::Approvals), ledger: Ledger::new(state) }
    }

    /// A request, even one that has just expired.
    pub fn request(&self, id: &str) -> Result<Option<Request>, Error> {
        if !is_id(id) {
            return Ok(None);
        }
        self.folder.within(|dir| read(dir, &file_name(id)))
    }

    /// What changes with each request that is written.
    pub fn mark(&self) -> Option<std::time::SystemTime> {
        self.folder.path().metadata().and_then(|about| about.modified()).ok()
    }

    /// The clock is read once the lock is held.
    pub(super) fn apply(&self, id: &str, change: &Change, clock: impl Fn() -> Timestamp) -> Result<Request, Error> {
        let unknown = || {
            let message = format!("there is no request `{}`. See: callgate approvals list", text::start(id, 64));
            Error::request(Refusal::Unknown, message)
        };
        if !is_id(id) {
            return Err(unknown());
        }
        let _lock = self.folder.within(|dir| files::lock(dir, "lock", PATIENCE))?;
        let mut request = self.request(id)?.ok_or_else(unknown)?;
        request.apply(change, clock())?;
        self.folder.within(|dir| write(dir, &request))?;
        Ok(request)
    }
}

impl Queue for LocalQueue {
    fn requests(&self, now: Timestamp, scope: Option<&str>) -> Result<Vec<Request>, Error> {
        self.folder.within(|dir| {
            let (mut live, expired): (Vec<_>, Vec<_>) =
                all(dir)?.into_iter().partition(|request| request.expires_at > now);
            for request in expired {
                if now.as_second() - request.expires_at.as_second() > KEPT_SECONDS {
                    let _ = dir.remove_file(file_name(&request.id));
                }
            }
            // What a server keeps here for other machines is not for the calls of this one.
            if scope.is_some() {
                live.retain(|request| request.owner.is_none());
            }
            Ok(live)
        })
    }

    fn submit(&self, request: Request, now: Timestamp) -> Result<Request, Error> {
        self.folder.within(|dir| {
            let _lock = files::lock(dir, "lock", PATIENCE)?;
            let mut live = all(dir)?;
            live.retain(|known| known.expires_at > now);
            if let Some(known) = live.iter().find(|known| known.stands_for(&request)) {
                return Ok(known.clone());
            }
            if live.iter().filter(|known| known.status == Status::Pending).count() >= PENDING {
                return Err(io::Error::other("1,000 requests are pending, and no more are taken"));
            }
            write(dir, &request)?;
            Ok(request)
        })
    }

    fn change(&self, id: &str, change: &Change) -> Result<Changed, Error> {
        let request = self.apply(id, change, Timestamp::now)?;
        let unrecorded = request.event(change).and_then(|event| self.ledger.append(&event).err());
        Ok(Changed { request, unrecorded })
    }
}
