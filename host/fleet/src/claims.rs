//! Claims on single-use grants that the server may have taken, and whose call has not been let through.
//!
//! A claim is noted here before it is sent. A server takes the same claim any number of times, so the next call can
//! send it again when the answer was lost. Only the process that removes the note may let its call through, so one
//! claim never passes two calls.

use callgate_core::state::Folder;
use callgate_core::{Error, files, text};
use serde::{Deserialize, Serialize};

const PREFIX: &str = "claim-";
const VERSION: u32 = 1;
/// The most notes that are kept.
const KEPT: usize = 200;

/// It says nothing of what was approved. That always comes from the server.
#[derive(Deserialize, Serialize)]
pub(crate) struct OpenClaim {
    version: u32,
    pub(crate) request: String,
    /// Of the call that made it.
    pub(crate) scope: String,
    pub(crate) door: String,
    secret: String,
}

impl OpenClaim {
    pub(crate) fn new(request: &str, scope: &str, door: &str, secret: &str) -> Self {
        Self {
            version: VERSION,
            request: request.into(),
            scope: scope.into(),
            door: door.into(),
            secret: secret.into(),
        }
    }

    /// The server shows a spent claim's id. This is a digest, so that no note can be made again from it.
    pub(crate) fn id(&self) -> String {
        text::sha256(&self.secret)[..32].into()
    }

    fn file_name(&self) -> String {
        format!("{PREFIX}{}.json", self.id())
    }
}

pub(crate) struct OpenClaims(pub(crate) Folder);

impl OpenClaims {
    /// A note that cannot be read costs its approval, and nothing else.
    pub(crate) fn list(&self) -> Vec<OpenClaim> {
        let listed = self.0.within(|dir| {
            let mut claims = Vec::new();
            for (_, name) in files::by_age(dir, PREFIX) {
                if let Ok(bytes) = files::read_private(dir, &name)
                    && let Ok(claim) = serde_json::from_slice::<OpenClaim>(&bytes)
                    && claim.version == VERSION
                    && claim.file_name() == name
                {
                    claims.push(claim);
                }
            }
            Ok(claims)
        });
        listed.unwrap_or_default()
    }

    pub(crate) fn note(&self, claim: &OpenClaim) -> Result<(), Error> {
        self.0.within(|dir| {
            // No call comes back for the notes of a session that has ended.
            for (_, name) in files::by_age(dir, PREFIX).into_iter().skip(KEPT) {
                let _ = dir.remove_file(name);
            }
            files::replace(dir, &claim.file_name(), &serde_json::to_vec(claim)?)
        })
    }

    /// Removes the note, for good. False if another process was quicker.
    pub(crate) fn take(&self, claim: &OpenClaim) -> Result<bool, Error> {
        self.0.within(|dir| {
            let is_ours = files::if_present(dir.remove_file(claim.file_name()))?.is_some();
            dir.open(".")?.sync_all()?;
            Ok(is_ours)
        })
    }
}
