//! The queue on disk: one file for each request, each changed under a lock of its own.

use std::fs::File;
use std::io;
use std::time::Duration;

use cap_std::fs::Dir;
use jiff::Timestamp;

use super::index::{self, Entry, Index, Role};
use super::request::{Change, Request};
use super::stopwatch::uptime;
use super::stored::{self, Concern, Subject, Unreadable, is_id};
use super::{Changed, Queue};
use crate::answer::{Answer, Extent};
use crate::error::{Error, Refusal};
use crate::files::{self, Turn};
use crate::ledger::Ledger;
use crate::state::{Area, Flaw, Folder, Harm, State};
use crate::text;

const PATIENCE: Duration = Duration::from_secs(5);
/// The most requests that can be pending at once.
const PENDING: usize = 1_000;
/// It only keeps that limit exact, so a call that cannot get it soon goes on without it.
const COUNT_LOCK: &str = "count.lock";
const COUNT_PATIENCE: Duration = Duration::from_secs(1);
/// The first release changes every request under this one lock.
const RELEASED_LOCK: &str = "lock";

#[derive(Clone)]
pub struct LocalQueue {
    folder: Folder,
    ledger: Ledger,
    /// Whoever changes a request has been checked against its approvers.
    is_servers: bool,
}

/// Keeps a process of the first release from spending the same grant. Those of this one do not wait for each other.
fn keep_out_the_first_release(dir: &Dir) -> io::Result<Option<File>> {
    match files::share_lock(dir, RELEASED_LOCK, PATIENCE) {
        Err(error) if error.kind() == files::STUCK => Err(error),
        // What this process cannot lock, that one cannot either.
        result => Ok(result.ok()),
    }
}

/// A lease would let through a call that an unreadable file may deny. So it covers only the call that it was given for.
fn narrow_leases(requests: &mut [Request], doubts: &[&Unreadable]) {
    for request in requests.iter_mut().filter(|request| request.extent == Some(Extent::Lease)) {
        if doubts.iter().any(|doubt| doubt.may_be_in_scope_of(Subject::of(request))) {
            request.extent = Some(Extent::Session);
        }
    }
}

/// A machine cannot tell who is at its keyboard, so it takes nobody for a named approver.
fn check_anyone_may_make(change: &Change, request: &Request) -> Result<(), Error> {
    let is_approval = matches!(change, Change::Answer { answer: Answer::Approve(_), .. });
    let Some(who) = request.who_may_approve().filter(|_| is_approval) else { return Ok(()) };
    let message = format!(
        "request {} needs a team server's approver: {}. It can be denied or skipped here, but not approved. \
        See: callgate connect --help",
        request.id,
        text::printable(&who)
    );
    Err(Error::request(Refusal::NeedsApprover, message))
}

fn is_own_file(name: &str) -> bool {
    let is_passing = name.ends_with(".lock") || name.starts_with(".new-");
    stored::id_in(name).is_some() || is_passing || [RELEASED_LOCK, index::FILE].contains(&name)
}

impl LocalQueue {
    pub fn new(state: &State) -> Self {
        Self { folder: state.folder(Area::Approvals), ledger: Ledger::new(state), is_servers: false }
    }

    /// For a team server, which checks each approver's token against a request's approvers itself.
    pub fn for_server(state: &State) -> Self {
        Self { is_servers: true, ..Self::new(state) }
    }

    /// A request, even one that has just expired.
    pub fn request(&self, id: &str) -> Result<Option<Request>, Error> {
        if !is_id(id) {
            return Ok(None);
        }
        self.folder.within(|dir| stored::read(dir, id).map_err(|unreadable| unreadable.to_error()))
    }

    /// What changes with each request that is written.
    pub fn mark(&self) -> Option<std::time::SystemTime> {
        self.folder.path().metadata().and_then(|about| about.modified()).ok()
    }

    /// The live requests of every owner, as far as calls may rely on them.
    pub fn usable(&self, now: Timestamp) -> Result<Vec<Request>, Error> {
        let (mut requests, unreadable) = self.live(now, |_| true)?;
        narrow_leases(&mut requests, &Vec::from_iter(&unreadable));
        Ok(requests)
    }

    fn live(&self, now: Timestamp, wanted: impl Fn(&Entry) -> bool) -> Result<(Vec<Request>, Vec<Unreadable>), Error> {
        self.folder.within(|dir| {
            let mut index = Index::current(dir, now, uptime())?;
            let mut requests = index.read_all(wanted);
            requests.retain(|request| request.expires_at > now);
            Ok((requests, std::mem::take(&mut index.unreadable)))
        })
    }

    /// A request that names approvers can never be approved here, so a call that no longer needs them gets its own.
    fn joins(&self, new: &Request, known: &Request) -> bool {
        let is_outdated = !self.is_servers && new.approvers.is_empty() && !known.approvers.is_empty();
        known.stands_for(new) && !is_outdated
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
        let dir = self.folder.within(Dir::try_clone)?;
        let failed = |cause| self.folder.error(cause);
        let _shared = keep_out_the_first_release(&dir).map_err(failed)?;
        let _turn = Turn::take(&dir, id, PATIENCE).map_err(failed)?;
        let mut request = self.request(id)?.ok_or_else(unknown)?;
        request.apply(change, clock())?;
        if !self.is_servers {
            check_anyone_may_make(change, &request)?;
        }
        Index::load(&dir, uptime()).write(&request).map_err(failed)?;
        Ok(request)
    }
}

impl Queue for LocalQueue {
    fn requests(&self, now: Timestamp, scope: Option<&str>) -> Result<Vec<Request>, Error> {
        if scope.is_none() {
            return self.live(now, |_| true).map(|(requests, _)| requests);
        }
        let mut requests = self.usable(now)?;
        // What a server keeps here for other machines is not for the calls of this one.
        requests.retain(|request| request.owner.is_none());
        Ok(requests)
    }

    fn requests_for_call(&self, now: Timestamp, scope: &str, key: &str) -> Result<Vec<Request>, Error> {
        let subject = Subject::new(None, scope, key);
        let bears_on_it = |entry: &Entry| match entry.role {
            _ if entry.subject == subject => true,
            Role::Lease => entry.subject.scope == subject.scope && entry.may_be_live(now),
            Role::Claimed => entry.subject.call == subject.call && entry.may_be_live(now),
            Role::Pending | Role::Other => false,
        };
        let (mut requests, unreadable) = self.live(now, bears_on_it)?;
        if let Some(its_own) = unreadable.iter().find(|file| file.subject() == Some(subject)) {
            return Err(self.folder.error(its_own.to_error()));
        }
        requests.retain(|request| request.owner.is_none());
        let doubts: Vec<_> = unreadable.iter().filter(|file| !matches!(file.concern, Concern::Known(_))).collect();
        narrow_leases(&mut requests, &doubts);
        Ok(requests)
    }

    fn find(&self, id: &str, _: Timestamp) -> Result<Option<Request>, Error> {
        self.request(id)
    }

    fn submit(&self, request: Request, now: Timestamp) -> Result<Request, Error> {
        let subject = Subject::of(&request);
        self.folder.within(|dir| {
            let _turn = Turn::take(dir, &subject.name(), PATIENCE)?;
            let _counting = files::lock(dir, COUNT_LOCK, COUNT_PATIENCE);
            let mut index = Index::current(dir, now, uptime())?;
            let mut same = index.read_all(|entry| entry.subject == subject).into_iter();
            if let Some(known) = same.find(|known| known.expires_at > now && self.joins(&request, known)) {
                return Ok(known);
            }
            if index.count(|entry| entry.role == Role::Pending && entry.may_be_live(now)) >= PENDING {
                return Err(io::Error::other("1,000 requests are pending, and no more are taken"));
            }
            index.write(&request)?;
            Ok(request)
        })
    }

    fn change(&self, id: &str, change: &Change) -> Result<Changed, Error> {
        let request = self.apply(id, change, Timestamp::now)?;
        let unrecorded = request.event(change).and_then(|event| self.ledger.append(&event).err());
        Ok(Changed { request, unrecorded })
    }

    fn flaws(&self) -> Vec<Flaw> {
        let flaw = |name: &str, harm, detail| Flaw { path: self.folder.path().join(name), harm, detail };
        let (_, unreadable) = self.live(Timestamp::now(), |_| true).unwrap_or_default();
        let mut flaws: Vec<Flaw> =
            unreadable.iter().map(|file| flaw(&stored::file_name(&file.id), Harm::Stops, file.describe())).collect();
        for name in self.folder.names().iter().filter(|name| !is_own_file(name)) {
            flaws.push(flaw(name, Harm::None, "no request has such a name, so it is ignored".into()));
        }
        flaws.sort_by(|one, other| one.path.cmp(&other.path));
        flaws
    }
}
