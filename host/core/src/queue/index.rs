//! What each request's file is about, so that an ask reads only those that bear on it.
//!
//! The files alone count. The index is checked against a listing of the folder before each use, so it takes no lock,
//! and it can be lost, stale, or unknown to the version that wrote a request.

use std::collections::HashMap;
use std::io;

use cap_std::fs::Dir;
use jiff::Timestamp;
use rustix::fs::{AtFlags, Mode, OFlags};
use serde::{Deserialize, Serialize};

use super::request::Request;
use super::stopwatch::Stopwatch;
use super::stored::{self, Concern, Subject, Unreadable};
use crate::answer::{Extent, Status};
use crate::files;

pub(super) const FILE: &str = "index";
/// It starts the file, and names the layout of what follows.
const HEADER: &[u8] = b"callgate index 1\n";
/// An expired request is kept this long, so that deciding it late is told why it fails.
const KEPT_SECONDS: i64 = 600;

/// Why a request can matter to other calls than its own in its scope.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
pub(super) enum Role {
    /// It counts towards the limit.
    Pending,
    Lease,
    /// The proxy can use it in any scope.
    Claimed,
    Other,
}

impl Role {
    fn of(request: &Request) -> Self {
        match (request.status, request.extent) {
            (Status::Pending, _) => Self::Pending,
            (Status::Approved, Some(Extent::Lease)) => Self::Lease,
            _ if request.is_claimed() => Self::Claimed,
            _ => Self::Other,
        }
    }
}

#[derive(Deserialize, Serialize)]
pub(super) struct Entry {
    /// Each change gives a request a new file.
    inode: u64,
    pub(super) subject: Subject,
    pub(super) role: Role,
    /// In seconds, rounded down.
    expires: i64,
    /// By the stopwatch, when it has had all its time even if the clock has jumped.
    kept_until: u64,
}

impl Entry {
    pub(super) fn may_be_live(&self, now: Timestamp) -> bool {
        self.expires >= now.as_second()
    }
}

#[derive(Default, Deserialize, Serialize)]
struct Stored {
    stopwatch: Stopwatch,
    entries: HashMap<String, Entry>,
}

impl Stored {
    fn read(dir: &Dir) -> Option<Self> {
        let bytes = files::read_private(dir, FILE).ok()?;
        let (body, checksum) = bytes.strip_prefix(HEADER)?.split_last_chunk()?;
        (*checksum == crc32fast::hash(body).to_le_bytes()).then(|| postcard::from_bytes(body).ok())?
    }

    fn write(&self, dir: &Dir) -> io::Result<()> {
        let body = postcard::to_allocvec(self).map_err(|error| io::Error::other(error.to_string()))?;
        files::replace(dir, FILE, &[HEADER, &body, &crc32fast::hash(&body).to_le_bytes()].concat())
    }
}

/// It is written back when it is dropped, if it has changed.
pub(super) struct Index<'a> {
    dir: &'a Dir,
    stored: Stored,
    has_changed: bool,
    /// The files that could not be read, of those that were tried.
    pub(super) unreadable: Vec<Unreadable>,
}

impl<'a> Index<'a> {
    /// As it was left, which is enough for adding to it.
    pub(super) fn load(dir: &'a Dir, uptime: u64) -> Self {
        let mut stored = Stored::read(dir).unwrap_or_default();
        stored.stopwatch.wind_on(uptime);
        Self { dir, stored, has_changed: false, unreadable: Vec::new() }
    }

    /// With an entry or a place in `unreadable` for every request's file, and without the requests that are long over.
    pub(super) fn current(dir: &'a Dir, now: Timestamp, uptime: u64) -> io::Result<Self> {
        let mut index = Self::load(dir, uptime);
        index.follow_folder()?;
        index.prune(now);
        Ok(index)
    }

    fn follow_folder(&mut self) -> io::Result<()> {
        let mut unlisted = std::mem::take(&mut self.stored.entries);
        self.stored.entries.reserve(unlisted.len());
        let mut changed = Vec::new();
        // A listing gives each inode, with no system call for each file.
        let folder = rustix::fs::openat(self.dir, ".", OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
        for file in rustix::fs::Dir::new(folder)? {
            let file = file?;
            let Some(id) = file.file_name().to_str().ok().and_then(stored::id_in) else { continue };
            let known = unlisted.remove_entry(id);
            if known.as_ref().is_none_or(|(_, entry)| entry.inode != file.ino()) {
                changed.push((id.to_owned(), file.ino()));
            }
            self.stored.entries.extend(known);
        }
        // A listing can miss a file that is replaced meanwhile, so only failing to find it shows that it is gone.
        for (id, entry) in unlisted {
            changed.push((id.clone(), entry.inode));
            self.stored.entries.insert(id, entry);
        }
        for (id, inode) in changed {
            if let Some(request) = self.read(&id) {
                self.enter(&request, inode);
            }
        }
        Ok(())
    }

    /// A clock that has jumped says that everything has expired, so the stopwatch must agree.
    fn prune(&mut self, now: Timestamp) {
        let is_over = |expires: i64| now.as_second() - expires > KEPT_SECONDS;
        let seconds = self.stored.stopwatch.seconds;
        for request in self.read_all(|entry| is_over(entry.expires) && entry.kept_until <= seconds) {
            if is_over(request.expires_at.as_second()) && self.dir.remove_file(stored::file_name(&request.id)).is_ok() {
                self.forget(&request.id);
            }
        }
    }

    fn forget(&mut self, id: &str) {
        self.has_changed |= self.stored.entries.remove(id).is_some();
    }

    fn enter(&mut self, request: &Request, inode: u64) {
        let expires = request.expires_at.as_second();
        let lifetime = expires - request.decided_at.unwrap_or(request.created_at).as_second();
        let kept = u64::try_from(lifetime + KEPT_SECONDS).unwrap_or(0);
        let kept_until = self.stored.stopwatch.seconds.saturating_add(kept);
        let entry = Entry { inode, subject: Subject::of(request), role: Role::of(request), expires, kept_until };
        self.stored.entries.insert(request.id.clone(), entry);
        self.has_changed = true;
    }

    fn read(&mut self, id: &str) -> Option<Request> {
        match stored::read(self.dir, id) {
            Ok(Some(request)) => {
                self.correct(&request);
                return Some(request);
            }
            Ok(None) => self.forget(id),
            Err(_) if self.unreadable.iter().any(|known| known.id == id) => {}
            Err(mut unreadable) => {
                if let Some(entry) = self.stored.entries.get(id) {
                    unreadable.concern = Concern::Known(entry.subject);
                }
                self.unreadable.push(unreadable);
            }
        }
        None
    }

    /// A file system can give a new file the inode of an earlier one.
    fn correct(&mut self, request: &Request) {
        let Some(entry) = self.stored.entries.get(&request.id) else { return };
        if entry.role != Role::of(request) || entry.expires != request.expires_at.as_second() {
            self.enter(request, entry.inode);
        }
    }

    pub(super) fn count(&self, is_counted: impl Fn(&Entry) -> bool) -> usize {
        self.stored.entries.values().filter(|entry| is_counted(entry)).count()
    }

    /// Oldest first. Those that cannot be read go to `unreadable`.
    pub(super) fn read_all(&mut self, is_wanted: impl Fn(&Entry) -> bool) -> Vec<Request> {
        let wanted = self.stored.entries.iter().filter(|(_, entry)| is_wanted(entry));
        let ids: Vec<String> = wanted.map(|(id, _)| id.clone()).collect();
        let mut requests: Vec<Request> = ids.iter().filter_map(|id| self.read(id)).collect();
        requests.sort_by(|one, other| (one.created_at, &one.id).cmp(&(other.created_at, &other.id)));
        requests
    }

    /// The request is entered at once, so that it is known what it was about if its file is damaged later.
    pub(super) fn write(&mut self, request: &Request) -> io::Result<()> {
        stored::write(self.dir, request)?;
        let about = rustix::fs::statat(self.dir, stored::file_name(&request.id), AtFlags::SYMLINK_NOFOLLOW);
        self.enter(request, about.map_or(0, |about| about.st_ino));
        Ok(())
    }
}

impl Drop for Index<'_> {
    fn drop(&mut self) {
        if self.has_changed {
            // The next call reads what this leaves out.
            let _ = self.stored.write(self.dir);
        }
    }
}
