//! A request for approval, and the changes that it can go through.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::approvers::{self, Approvers};
use crate::answer::{Answer, Extent, Status};
use crate::attribution::Attribution;
use crate::entry::{self, Answered, Event};
use crate::error::{Error, Refusal};
use crate::remedy::Remedy;
use crate::subject;
use crate::wit::{Cover, Grant, Identity};

pub(super) const VERSION: u32 = 1;
/// For so long after its first use, a grant passes the same call at the doors that it has not been through.
pub(super) const ECHO_SECONDS: u64 = 10;
const DOORS: usize = 8;
/// The proxy is not told the agent's session, so its door matches a hook's in any scope.
pub const PROXY_DOOR: &str = "mcp";

pub fn after(time: Timestamp, seconds: u64) -> Timestamp {
    time.checked_add(SignedDuration::from_secs(seconds.cast_signed())).unwrap_or(time)
}

/// What can happen to a request.
#[derive(Clone, Debug)]
pub enum Change {
    Answer {
        answer: Answer,
        by: String,
        note: Option<String>,
    },
    /// Withdraws a request or a decision.
    Revoke {
        by: String,
    },
    /// Spends a single-use grant at a door. The same attempt can be made again, as after a lost response.
    Claim {
        door: String,
        attempt: String,
    },
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Lease {
    Category(String),
    Server(String),
}

impl Lease {
    pub(crate) fn of(cover: &Cover) -> Option<Self> {
        match cover {
            Cover::Category(name) => Some(Self::Category(name.clone())),
            Cover::Server(name) => Some(Self::Server(name.clone())),
            Cover::Call(_) => None,
        }
    }

    fn cover(&self) -> Cover {
        match self {
            Self::Category(name) => Cover::Category(name.clone()),
            Self::Server(name) => Cover::Server(name.clone()),
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Category(name) => format!("every {name} call"),
            Self::Server(name) => format!("every tool of {name}"),
        }
    }
}

/// What helps a person to decide. A part that could not be found is empty.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Context {
    /// The end of the agent's last message.
    pub message: String,
    pub branch: String,
    pub commit: String,
}

/// A call that waits for a person. As JSON it has every field of `callgate approvals list --json`.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Request {
    pub(crate) version: u32,
    /// For `Gate::answer`.
    pub id: String,
    #[doc(hidden)]
    pub status: Status,
    #[doc(hidden)]
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub created_at: Timestamp,
    /// Of the request while it is pending, and then of the decision.
    #[doc(hidden)]
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub expires_at: Timestamp,
    /// Who makes the call.
    pub agent: String,
    /// In which session.
    pub session: Option<String>,
    #[doc(hidden)]
    pub task: Option<String>,
    #[doc(hidden)]
    pub run: Option<String>,
    /// The tool, by the agent's name for it.
    pub tool: String,
    #[doc(hidden)]
    pub server: Option<String>,
    #[doc(hidden)]
    pub cwd: String,
    /// The whole call, unmasked: a mask could hide a part of what is approved.
    pub preview: String,
    /// The rule that asks.
    pub rule: String,
    /// Why it does.
    pub reason: String,
    #[doc(hidden)]
    #[serde(flatten)]
    pub context: Context,
    #[doc(hidden)]
    pub scope: String,
    pub(crate) key: String,
    /// What approving it as a lease would open.
    #[doc(hidden)]
    pub lease: Option<Lease>,
    pub(crate) grant_seconds: u64,
    #[doc(hidden)]
    pub extent: Option<Extent>,
    #[doc(hidden)]
    pub decided_by: Option<String>,
    #[doc(hidden)]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    pub decided_at: Option<Timestamp>,
    #[doc(hidden)]
    pub note: Option<String>,
    /// The doors that a single-use grant has been through.
    pub(crate) claims: Vec<String>,
    /// The id of each of those claims, after its runner's name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) attempts: Vec<String>,
    /// Whose call it is.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub person: Option<String>,
    /// In which repository it is made.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    /// What the call acts on, in one line and with its secrets masked.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// Whoever approves it must satisfy each of these. With none, any approver may.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvers: Vec<Approvers>,
    /// On a server: the token that asked.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// On a server: the machine that asked.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runner: Option<String>,
    /// In this machine's own queue: how `callgate allow` can end its ask.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    pub remedy: Option<Box<Remedy>>,
}

/// For the queues of callgate's own crates.
#[doc(hidden)]
impl Request {
    /// A pending request that says nothing yet.
    pub fn blank(key: String, grant_seconds: u64) -> Self {
        Self {
            version: VERSION,
            id: String::new(),
            status: Status::Pending,
            created_at: Timestamp::UNIX_EPOCH,
            expires_at: Timestamp::UNIX_EPOCH,
            agent: String::new(),
            session: None,
            task: None,
            run: None,
            tool: String::new(),
            server: None,
            cwd: String::new(),
            preview: String::new(),
            rule: String::new(),
            reason: String::new(),
            context: Context::default(),
            scope: String::new(),
            key,
            lease: None,
            grant_seconds,
            extent: None,
            decided_by: None,
            decided_at: None,
            note: None,
            claims: Vec::new(),
            attempts: Vec::new(),
            person: None,
            repository: None,
            subject: None,
            approvers: Vec::new(),
            owner: None,
            runner: None,
            remedy: None,
        }
    }

    pub fn is_claimed(&self) -> bool {
        !self.claims.is_empty()
    }

    /// Shows a grant as it was before a claim whose call was never let through.
    pub fn unclaim(&mut self, door: &str) {
        if let Some(decided_at) = self.decided_at.filter(|_| self.status == Status::Approved) {
            self.claims.retain(|used| used != door);
            self.expires_at = after(decided_at, self.grant_seconds);
        }
    }

    /// Whether it makes another request for this call needless.
    pub fn stands_for(&self, other: &Self) -> bool {
        let is_unused = self.status != Status::Revoked && !self.is_claimed();
        let is_same_call = self.key == other.key && self.server == other.server;
        let is_same_asker = self.scope == other.scope && self.owner == other.owner;
        is_unused && is_same_call && is_same_asker && self.binds(&other.approvers)
    }

    /// Whether it is refused already, or only someone who satisfies `needed` can have approved it or can still do so.
    pub(crate) fn binds(&self, needed: &[Approvers]) -> bool {
        matches!(self.status, Status::Denied | Status::Skipped) || approvers::covers(&self.approvers, needed)
    }

    /// Who may approve it, in words. Absent if any approver may.
    pub fn who_may_approve(&self) -> Option<String> {
        (!self.approvers.is_empty()).then(|| approvers::describe(&self.approvers))
    }

    pub fn apply(&mut self, change: &Change, now: Timestamp) -> Result<(), Error> {
        match change {
            Change::Answer { answer, by, note } => self.answer(*answer, by, note.as_deref(), now),
            Change::Revoke { by } => self.revoke(by, now),
            Change::Claim { door, attempt } => self.claim(door, attempt, now),
        }
    }

    /// What the ledger gets for a change that has been applied. A claim is no person's, and gets nothing.
    pub fn event(&self, change: &Change) -> Option<Event> {
        if matches!(change, Change::Claim { .. }) {
            return None;
        }
        // On a server, all of these are a runner's word.
        let Attribution { person, repository } =
            Attribution::stated(self.person.as_deref(), self.repository.as_deref());
        Some(Event::Approval(Answered {
            request: self.id.clone(),
            status: self.status,
            extent: self.extent,
            by: self.decided_by.clone(),
            note: self.note.clone(),
            session: self.session.clone(),
            task: self.task.clone(),
            run: self.run.clone(),
            agent: self.agent.clone(),
            rule: self.rule.clone(),
            tool: Some(entry::name(&self.tool)),
            subject: self.subject.as_deref().map(subject::one_line),
            person,
            repository,
        }))
    }
}

/// The runner whose name a server has put before an attempt.
fn runner_of(attempt: &str) -> Option<&str> {
    attempt.split_once(' ').map(|(runner, _)| runner)
}

impl Request {
    fn check_live(&self, now: Timestamp) -> Result<(), Error> {
        if self.expires_at <= now {
            return Err(Error::request(Refusal::Expired, format!("request {} has expired", self.id)));
        }
        Ok(())
    }

    fn answer(&mut self, answer: Answer, by: &str, note: Option<&str>, now: Timestamp) -> Result<(), Error> {
        if self.status != Status::Pending {
            let by = self.decided_by.as_deref().unwrap_or("someone");
            let message = format!("request {} was already {} by {by}", self.id, self.status.name());
            return Err(Error::request(Refusal::Answered, message));
        }
        self.check_live(now)?;
        match answer {
            Answer::Approve(Extent::Lease) if !self.approvers.is_empty() => {
                let message = format!("no lease can cover request {}: its rule names who may approve it", self.id);
                return Err(Error::request(Refusal::NoLease, message));
            }
            Answer::Approve(Extent::Lease) if self.lease.is_none() => {
                let why = "it has no category or server, or is an admin's ask, or has a part that callgate cannot read";
                return Err(Error::request(Refusal::NoLease, format!("no lease can cover request {}: {why}", self.id)));
            }
            Answer::Approve(extent) => {
                self.status = Status::Approved;
                self.extent = Some(extent);
            }
            Answer::Skip => self.status = Status::Skipped,
            Answer::Deny => self.status = Status::Denied,
        }
        self.decided_by = Some(by.into());
        self.decided_at = Some(now);
        self.note = note.map(Into::into);
        self.expires_at = after(now, self.grant_seconds);
        Ok(())
    }

    fn revoke(&mut self, by: &str, now: Timestamp) -> Result<(), Error> {
        self.check_live(now)?;
        self.status = Status::Revoked;
        self.decided_by = Some(by.into());
        self.decided_at = Some(now);
        self.expires_at = now;
        Ok(())
    }

    fn has_passed(&self, door: &str) -> bool {
        self.claims.iter().any(|used| used == door)
    }

    fn claim(&mut self, door: &str, attempt: &str, now: Timestamp) -> Result<(), Error> {
        let is_approved = self.status == Status::Approved;
        if is_approved && self.attempts.iter().any(|made| made == attempt) {
            // The call passes its first door only now, and has the others before it.
            if self.attempts.len() == 1 {
                self.expires_at = after(now, ECHO_SECONDS);
            }
            return Ok(());
        }
        self.check_live(now)?;
        // A second door is the same call only on the same machine.
        let is_elsewhere = self.attempts.first().is_some_and(|first| runner_of(first) != runner_of(attempt));
        if !is_approved || is_elsewhere || self.claims.len() >= DOORS || self.has_passed(door) {
            return Err(Error::request(Refusal::Spent, format!("the grant of request {} is spent", self.id)));
        }
        if !self.is_claimed() {
            self.expires_at = after(now, ECHO_SECONDS);
        }
        self.claims.push(door.into());
        self.attempts.push(attempt.into());
        Ok(())
    }

    /// What this request offers to a call at a door.
    pub(crate) fn grants(&self, door: &str, now: Timestamp) -> Vec<Grant> {
        let is_decided = !matches!(self.status, Status::Pending | Status::Revoked);
        if !is_decided || self.has_passed(door) || self.expires_at <= now {
            return Vec::new();
        }
        let mut covers = vec![Cover::Call(Identity { key: self.key.clone(), server: self.server.clone() })];
        if self.extent == Some(Extent::Lease) {
            covers.extend(self.lease.as_ref().map(Lease::cover));
        }
        let holds_in_any_scope = door == PROXY_DOOR && self.is_claimed();
        let grant = |cover| Grant {
            id: self.id.clone(),
            cover,
            scope: (!holds_in_any_scope).then(|| self.scope.clone()),
            // Rounded up, since the check above is the exact one.
            expires: self.expires_at.as_second().unsigned_abs() + 1,
            refuses: self.status != Status::Approved,
        };
        covers.into_iter().map(grant).collect()
    }
}
