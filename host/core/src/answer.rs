//! What a person can say to a request, and how the request then stands.

use std::env;

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pending,
    Approved,
    Skipped,
    Denied,
    Revoked,
}

impl Status {
    pub fn name(self) -> &'static str {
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
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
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
    #[doc(hidden)]
    pub fn word(self) -> &'static str {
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

/// The name under which a person is recorded, where an embedder says who it was.
pub fn stated_person(name: &str) -> String {
    text::start(name, 200).into()
}

/// The name under which this process's user is recorded.
pub fn this_user() -> String {
    let named = ["USER", "LOGNAME"].iter().find_map(|name| env::var(name).ok().filter(|user| !user.is_empty()));
    named.unwrap_or_else(|| format!("uid {}", rustix::process::getuid().as_raw()))
}
