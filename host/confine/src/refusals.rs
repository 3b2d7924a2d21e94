//! What a confined command has been refused.

use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use callgate_core::wit::confinement::Operation;

/// More would not be read. The latest are the likeliest causes of a failure.
const KEPT: usize = 5;

/// Programs try paths with these parts, and carry on if they fail.
const OPTIONAL: [&str; 3] = ["/__pycache__", "/run/nscd/", "/run/systemd/"];

#[derive(Clone, PartialEq)]
pub(crate) enum Refusal {
    File {
        operation: Operation,
        path: PathBuf,
        rule: String,
    },
    /// The read succeeded, with other contents.
    Contents(PathBuf),
    LinkTo(PathBuf),
    Socket(PathBuf),
    Address(SocketAddr),
    GroupSignal,
}

impl Refusal {
    fn is_optional(&self) -> bool {
        let (Self::File { path, .. } | Self::Socket(path)) = self else { return false };
        OPTIONAL.iter().any(|part| path.to_string_lossy().contains(part))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { operation, path, rule } => {
                let verb = match operation {
                    Operation::Read => "read",
                    Operation::Write | Operation::MakeFolder => "write",
                    Operation::Delete => "delete or move",
                };
                write!(formatter, "{verb} {} [{rule}]", path.display())
            }
            Self::Contents(path) => write!(formatter, "read {}, which it found empty", path.display()),
            Self::LinkTo(target) => write!(formatter, "make a link to {}", target.display()),
            Self::Socket(path) => write!(formatter, "connect to the socket {}", path.display()),
            Self::Address(address) if address.port() == 53 => write!(formatter, "look up a host's name"),
            Self::Address(address) => write!(formatter, "connect to {address} outside"),
            Self::GroupSignal => write!(formatter, "signal a group that holds processes outside"),
        }
    }
}

/// Clones share one list.
#[derive(Clone, Default)]
pub(crate) struct Refusals(Arc<Mutex<Vec<Refusal>>>);

impl Refusals {
    pub(crate) fn add(&self, refusal: Refusal) {
        if refusal.is_optional() {
            return;
        }
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.retain(|earlier| *earlier != refusal);
        if kept.len() == KEPT {
            kept.remove(0);
        }
        kept.push(refusal);
    }

    pub(crate) fn latest(&self) -> Vec<Refusal> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
