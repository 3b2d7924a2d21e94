//! One request's file, and what is known of a file that cannot be read as one.

use std::io;

use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::request::{Request, VERSION};
use crate::{files, text};

const MEBIBYTES: usize = 64;

pub(super) fn is_id(id: &str) -> bool {
    (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(super) fn file_name(id: &str) -> String {
    format!("{id}.json")
}

/// No version gives a request's file any other name.
pub(super) fn id_in(name: &str) -> Option<&str> {
    name.strip_suffix(".json").filter(|id| is_id(id))
}

/// Which call a request is about, and in whose scope, as digests. Two that collide only cost a needless read.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
pub(super) struct Subject {
    pub(super) scope: [u8; 8],
    pub(super) call: [u8; 8],
}

fn digest(text: &str) -> [u8; 8] {
    Sha256::digest(text).first_chunk().copied().unwrap_or_default()
}

impl Subject {
    pub(super) fn new(owner: Option<&str>, scope: &str, key: &str) -> Self {
        Self { scope: digest(&format!("{} {scope}", owner.unwrap_or_default())), call: digest(key) }
    }

    pub(super) fn of(request: &Request) -> Self {
        Self::new(request.owner.as_deref(), &request.scope, &request.key)
    }

    /// For the lock on making a request about it.
    pub(super) fn name(self) -> String {
        format!("call-{:016x}{:016x}", u64::from_be_bytes(self.scope), u64::from_be_bytes(self.call))
    }
}

/// Which call a file could hold a denial of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Concern {
    /// It was read while it was whole.
    Known(Subject),
    /// It says so itself, but another version may spell a call's key otherwise.
    Claimed(Subject),
    Unknown,
}

pub(super) struct Unreadable {
    pub(super) id: String,
    pub(super) cause: io::Error,
    pub(super) concern: Concern,
}

impl Unreadable {
    pub(super) fn subject(&self) -> Option<Subject> {
        match self.concern {
            Concern::Known(subject) | Concern::Claimed(subject) => Some(subject),
            Concern::Unknown => None,
        }
    }

    pub(super) fn may_be_in_scope_of(&self, other: Subject) -> bool {
        self.subject().is_none_or(|subject| subject.scope == other.scope)
    }

    pub(super) fn to_error(&self) -> io::Error {
        let advice = "It may hold a person's denial of this call. To have the call asked about again, remove it";
        let message = format!("{} cannot be read: {}. {advice}", file_name(&self.id), self.cause);
        io::Error::new(self.cause.kind(), message)
    }

    /// For a person who looks at the whole queue.
    pub(super) fn describe(&self) -> String {
        let effect = match self.concern {
            Concern::Known(_) => "its call is denied in its session",
            Concern::Claimed(_) => "its call is denied in its session, and no lease counts there",
            Concern::Unknown => "no lease counts in any session",
        };
        format!("{}. It may hold a denial, so until you remove it, {effect}", self.cause)
    }
}

/// As much of a request as says what it is about.
#[derive(Deserialize)]
struct Heading {
    owner: Option<String>,
    scope: String,
    key: String,
}

pub(super) fn read(dir: &Dir, id: &str) -> Result<Option<Request>, Unreadable> {
    let unreadable = |cause, concern| Unreadable { id: id.into(), cause, concern };
    let name = file_name(id);
    let bytes = match files::open_private(dir, &name).and_then(|file| files::read_up_to(file, MEBIBYTES)) {
        Ok(bytes) => bytes,
        // A link that leads nowhere is not found either.
        Err(cause) if cause.kind() == io::ErrorKind::NotFound && !is_link(dir, &name) => return Ok(None),
        Err(cause) => return Err(unreadable(cause, Concern::Unknown)),
    };
    let json = text::without_bom(&bytes);
    let why = match serde_json::from_slice::<Request>(json) {
        Ok(request) if request.version == VERSION && request.id == id => return Ok(Some(request)),
        Ok(request) if request.version == VERSION => "it holds another request than its name says",
        _ => "it is damaged, or from a later version",
    };
    let concern = match serde_json::from_slice(json) {
        Ok(Heading { owner, scope, key }) => Concern::Claimed(Subject::new(owner.as_deref(), &scope, &key)),
        Err(_) => Concern::Unknown,
    };
    Err(unreadable(io::Error::other(why), concern))
}

fn is_link(dir: &Dir, name: &str) -> bool {
    dir.symlink_metadata(name).is_ok_and(|about| about.is_symlink())
}

pub(super) fn write(dir: &Dir, request: &Request) -> io::Result<()> {
    // A spent grant must stay spent after a power cut.
    files::commit(dir, &file_name(&request.id), &serde_json::to_vec(request)?)
}
