//! Modules on disk: each under its digest with its compiled code, and one index that says which are in force.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Store, files};
use crate::modules::{ModuleKind, Signature};
use crate::{Error, text};

const INDEX: &str = "index.json";
const VERSION: u32 = 1;
/// Another change may be compiling a large module.
const PATIENCE: Duration = Duration::from_secs(300);
/// A busy gate looks for a new index only this often. A switch waits as long, so no later call can miss it.
pub(crate) const NOTICE: Duration = Duration::from_millis(1);

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Version {
    pub(crate) digest: String,
    pub(crate) kind: ModuleKind,
    pub(crate) added_at: Timestamp,
    pub(crate) signature: Option<Signature>,
    /// It is told what the session has spent.
    pub(crate) reads_spend: bool,
}

/// The versions under each name. The last is in force.
pub(crate) type Index = BTreeMap<String, Vec<Version>>;

#[derive(Deserialize, Serialize)]
struct Stored {
    version: u32,
    modules: Index,
}

/// What changes when the index is replaced. Absent if there is none.
pub(crate) type Mark = Option<(u64, i64, u64, i64)>;

impl Store {
    pub(crate) fn module_mark(&self) -> Result<Mark, Error> {
        // With no state folder there are no modules, and decisions go on unrecorded.
        let Ok(root) = self.root() else { return Ok(None) };
        let about = files::if_present(
            rustix::fs::statat(root, "modules/index.json", rustix::fs::AtFlags::SYMLINK_NOFOLLOW).map_err(Into::into),
        );
        #[allow(clippy::unnecessary_cast, reason = "the types differ between systems")]
        let mark = |about: rustix::fs::Stat| {
            (about.st_ino as u64, about.st_ctime as i64, about.st_ctime_nsec as u64, about.st_size as i64)
        };
        Ok(about.map_err(Error::file(self.path("modules")))?.map(mark))
    }

    pub(crate) fn module_index(&self) -> Result<Index, Error> {
        if self.module_mark()?.is_none() {
            return Ok(Index::new());
        }
        self.within("modules", |folder| {
            let is_digest = |version: &Version| {
                version.digest.len() == 64 && version.digest.bytes().all(|byte| byte.is_ascii_hexdigit())
            };
            match serde_json::from_slice(text::without_bom(&files::read_private(folder, INDEX)?)) {
                Ok(Stored { version: VERSION, modules }) if modules.values().flatten().all(is_digest) => Ok(modules),
                _ => Err(io::Error::other(
                    "index.json is damaged, or from a later version. Remove it, and add the modules again",
                )),
            }
        })
    }

    /// Keeps other changes out.
    pub(crate) fn lock_modules(&self) -> Result<File, Error> {
        self.within("modules", |folder| files::lock(folder, "lock", PATIENCE))
    }

    pub(crate) fn module_bytes(&self, digest: &str) -> Result<Vec<u8>, Error> {
        self.within("modules", |folder| {
            let bytes = files::read_private(folder, &format!("{digest}.wasm"))
                .ok()
                .filter(|bytes| text::sha256(bytes) == digest);
            bytes.ok_or_else(|| io::Error::other(format!("{digest}.wasm is missing or damaged. Add that module again")))
        })
    }

    /// The switch: one rename, after which every call uses these modules.
    pub(crate) fn switch_modules(&self, index: &Index) -> Result<(), Error> {
        self.within("modules", |folder| {
            files::commit(folder, INDEX, &serde_json::to_vec(&Stored { version: VERSION, modules: index.clone() })?)
        })?;
        std::thread::sleep(NOTICE);
        Ok(())
    }

    /// Removes what the index does not name. Code that is mapped lives on until its calls have ended.
    pub(crate) fn sweep_modules(&self) -> Result<(), Error> {
        let index = self.module_index()?;
        self.within("modules", |folder| {
            for (_, name) in files::by_age(folder, "") {
                if ![INDEX, "lock"].contains(&name.as_str())
                    && !index.values().flatten().any(|version| name.contains(&version.digest))
                {
                    let _ = folder.remove_file(name);
                }
            }
            Ok(())
        })
    }
}
