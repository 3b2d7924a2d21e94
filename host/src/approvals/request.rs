//! A request for approval, and the changes that it can go through.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::context::Context;
use crate::Error;
use crate::runtime::wit::{Cover, Grant, Identity};

pub(super) const VERSION: u32 = 1;
/// For so long after its first use, a grant passes the same call at the doors that it has not been through.
const ECHO_SECONDS: u64 = 10;
/// The proxy is not told the agent's session, so its door matches a hook's in any scope.
pub(crate) const PROXY_DOOR: &str = "mcp";

pub(crate) fn after(time: Timestamp, seconds: u64) -> Timestamp {
    time.checked_add(SignedDuration::from_secs(seconds.cast_signed())).unwrap_or(time)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Pending,
    Approved,
    Skipped,
    Denied,
    Revoked,
}

impl Status {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Approved => "approved",
            Self::Skipped => "skipped",
            Self::Denied => "denied",
            Self::Revoked => "revoked",
        }
    }
}

/// How much an approval opens, within its task or session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Extent {
    /// This call, once.
    Once,
    /// This call, any number of times.
    Session,
    /// Every call of its category or server.
    Lease,
}

/// What a person says to a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// The call may run.
    Approve(Extent),
    /// It may not, and the agent should carry on without it.
    Skip,
    /// It may not.
    Deny,
}

const ANSWERS: [(&str, Answer); 5] = [
    ("approve", Answer::Approve(Extent::Once)),
    ("approve-session", Answer::Approve(Extent::Session)),
    ("approve-lease", Answer::Approve(Extent::Lease)),
    ("skip", Answer::Skip),
    ("deny", Answer::Deny),
];

impl Answer {
    pub(crate) fn word(self) -> &'static str {
        ANSWERS.iter().find(|(_, answer)| *answer == self).map_or("deny", |(word, _)| word)
    }
}

impl std::str::FromStr for Answer {
    type Err = Error;

    /// `approve`, `approve-session`, `approve-lease`, `skip` or `deny`.
    fn from_str(word: &str) -> Result<Self, Error> {
        let found = ANSWERS.iter().find(|(known, _)| *known == word).map(|(_, answer)| *answer);
        found.ok_or_else(|| Error::Input(format!("an answer is one of: {}", ANSWERS.map(|(word, _)| word).join(", "))))
    }
}

/// What can happen to a request.
pub(crate) enum Change {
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
#[serde(rename_all = "lowercase")]
pub(crate) enum Lease {
    Category(String),
    Server(String),
}

impl Lease {
    pub(super) fn of(cover: &Cover) -> Option<Self> {
        match cover {
            Cover::Category(name) => Some(Self::Category(name.clone())),
            Cover::Server(name) => Some(Self::Server(name.clone())),
            Cover::Call(_) => None,
        }
    }

    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Category(name) => format!("every {name} call"),
            Self::Server(name) => format!("every tool of {name}"),
        }
    }
}

/// A call that waits for a person. As JSON it has every field of `callgate approvals list --json`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Request {
    pub(crate) version: u32,
    /// For [`crate::Gate::answer`].
    pub id: String,
    pub(crate) status: Status,
    pub(crate) created_at: Timestamp,
    /// Of the request while it is pending, and then of the decision.
    pub(crate) expires_at: Timestamp,
    /// Who makes the call.
    pub agent: String,
    /// In which session.
    pub session: Option<String>,
    pub(crate) task: Option<String>,
    pub(crate) run: Option<String>,
    /// The tool, by the agent's name for it.
    pub tool: String,
    pub(crate) server: Option<String>,
    pub(crate) cwd: String,
    /// The whole call, unmasked: a mask could hide a part of what is approved.
    pub preview: String,
    /// The rule that asks.
    pub rule: String,
    /// Why it does.
    pub reason: String,
    #[serde(flatten)]
    pub(crate) context: Context,
    pub(crate) scope: String,
    pub(crate) key: String,
    /// What approving it as a lease would open.
    pub(crate) lease: Option<Lease>,
    pub(crate) grant_seconds: u64,
    pub(crate) extent: Option<Extent>,
    pub(crate) decided_by: Option<String>,
    pub(crate) decided_at: Option<Timestamp>,
    pub(crate) note: Option<String>,
    /// The doors that a single-use grant has been through.
    pub(crate) claims: Vec<String>,
    /// The id of each of those claims, after its runner's name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) attempts: Vec<String>,
    /// On a server: the token that asked, and from which machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) owner: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) runner: Option<String>,
}

impl Request {
    pub(crate) fn is_current(&self) -> bool {
        self.version == VERSION
    }

    /// Whether it makes another request for this call needless.
    pub(crate) fn stands_for(&self, other: &Self) -> bool {
        let is_unused = self.status != Status::Revoked && self.claims.is_empty();
        is_unused
            && self.owner == other.owner
            && (&self.key, &self.server, &self.scope) == (&other.key, &other.server, &other.scope)
    }

    fn check_live(&self, now: Timestamp) -> Result<(), Error> {
        if self.expires_at > now { Ok(()) } else { Err(Error::Input(format!("request {} has expired", self.id))) }
    }

    pub(crate) fn apply(&mut self, change: &Change, now: Timestamp) -> Result<(), Error> {
        match change {
            Change::Answer { answer, by, note } => self.answer(*answer, by, note.as_deref(), now),
            Change::Revoke { by } => self.revoke(by, now),
            Change::Claim { attempt, .. } if self.status == Status::Approved && self.attempts.contains(attempt) => {
                Ok(())
            }
            Change::Claim { door, attempt } => self.claim(door, attempt, now),
        }
    }

    /// The ledger's entry for a change that a person has made.
    pub(crate) fn entry(&self, change: &Change) -> Option<Value> {
        (!matches!(change, Change::Claim { .. })).then(|| json!({
            "request": self.id, "status": self.status, "extent": self.extent, "by": self.decided_by, "note": self.note,
            "session": self.session, "task": self.task, "run": self.run, "agent": self.agent, "rule": self.rule,
        }))
    }

    fn answer(&mut self, answer: Answer, by: &str, note: Option<&str>, now: Timestamp) -> Result<(), Error> {
        if self.status != Status::Pending {
            let by = self.decided_by.as_deref().unwrap_or("someone");
            return Err(Error::Input(format!("request {} was already {} by {by}", self.id, self.status.name())));
        }
        self.check_live(now)?;
        (self.status, self.extent) = match answer {
            Answer::Approve(Extent::Lease) if self.lease.is_none() => {
                let why = "it has no category or server, or is an admin's ask, or has a part that callgate cannot read";
                return Err(Error::Input(format!("no lease can cover request {}: {why}", self.id)));
            }
            Answer::Approve(extent) => (Status::Approved, Some(extent)),
            Answer::Skip => (Status::Skipped, None),
            Answer::Deny => (Status::Denied, None),
        };
        (self.decided_by, self.decided_at, self.note) = (Some(by.into()), Some(now), note.map(Into::into));
        self.expires_at = after(now, self.grant_seconds);
        Ok(())
    }

    fn revoke(&mut self, by: &str, now: Timestamp) -> Result<(), Error> {
        self.check_live(now)?;
        (self.status, self.decided_by, self.decided_at, self.expires_at) =
            (Status::Revoked, Some(by.into()), Some(now), now);
        Ok(())
    }

    fn claim(&mut self, door: &str, attempt: &str, now: Timestamp) -> Result<(), Error> {
        self.check_live(now)?;
        // A second door is the same call only on the same machine.
        let machine = |attempt: &str| attempt.split_once(' ').map(|(runner, _)| runner.to_owned());
        let is_elsewhere = self.attempts.first().is_some_and(|first| machine(first) != machine(attempt));
        if self.status != Status::Approved
            || is_elsewhere
            || self.claims.len() >= 8
            || self.claims.iter().any(|used| used == door)
        {
            return Err(Error::Input(format!("the grant of request {} is spent", self.id)));
        }
        self.claims.push(door.into());
        self.attempts.push(attempt.into());
        self.expires_at = if self.claims.len() == 1 { after(now, ECHO_SECONDS) } else { self.expires_at };
        Ok(())
    }

    /// What this request offers to a call at a door.
    pub(super) fn grants(&self, door: &str, now: Timestamp) -> Vec<Grant> {
        if matches!(self.status, Status::Pending | Status::Revoked)
            || self.claims.iter().any(|used| used == door)
            || self.expires_at <= now
        {
            return Vec::new();
        }
        let crosses = door == PROXY_DOOR && !self.claims.is_empty();
        let lease = self.lease.clone().filter(|_| self.extent == Some(Extent::Lease)).map(|lease| match lease {
            Lease::Category(name) => Cover::Category(name),
            Lease::Server(name) => Cover::Server(name),
        });
        let covers =
            std::iter::once(Cover::Call(Identity { key: self.key.clone(), server: self.server.clone() })).chain(lease);
        // Rounded up, since the check above is the exact one.
        let expires = self.expires_at.as_second().unsigned_abs() + 1;
        let (scope, refuses) = ((!crosses).then(|| self.scope.clone()), self.status != Status::Approved);
        covers.map(|cover| Grant { id: self.id.clone(), cover, scope: scope.clone(), expires, refuses }).collect()
    }
}
