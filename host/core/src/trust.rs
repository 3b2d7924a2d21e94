//! The project policies that the user has trusted, each by its place and its exact content.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::state::{Area, Folder, State};
use crate::{files, text};

#[derive(Deserialize, Serialize)]
struct Record {
    version: u32,
    workspace: String,
    sha256: String,
}

/// The workspace's real path, and the name of its record.
fn identify(workspace: &Path) -> (String, String) {
    let real = workspace.canonicalize().unwrap_or_else(|_| workspace.into()).to_string_lossy().into_owned();
    let name = format!("{}.json", &text::sha256(&real)[..32]);
    (real, name)
}

#[derive(Clone)]
pub struct Trust(Folder);

impl Trust {
    pub fn new(state: &State) -> Self {
        Self(state.folder(Area::Trust))
    }

    pub(crate) fn trusts(&self, workspace: &Path, digest: &str) -> bool {
        let bytes = self.0.within(|folder| files::read_private(folder, &identify(workspace).1));
        let trust = bytes.ok().and_then(|bytes| serde_json::from_slice::<Record>(text::without_bom(&bytes)).ok());
        trust.is_some_and(|trust| trust.version == 1 && trust.sha256 == digest)
    }

    /// Trusts the policy with this digest, or with none, stops trusting any.
    pub fn set(&self, workspace: &Path, digest: Option<&str>) -> Result<(), Error> {
        let (workspace, name) = identify(workspace);
        self.0.within(|folder| match digest {
            Some(digest) => files::replace_durably(
                folder,
                &name,
                &serde_json::to_vec(&Record { version: 1, workspace, sha256: digest.into() })?,
            ),
            None => files::if_present(folder.remove_file(&name)).map(drop),
        })
    }
}
