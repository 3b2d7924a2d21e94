//! Modules on disk: each under its digest with its compiled code, and one index that says which are in force.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wasmtime::component::Component;

use super::signing::Signature;
use crate::error::Error;
use crate::sandbox::{ModuleKind, Sandbox};
use crate::state::{Area, Folder, State};
use crate::{files, text};

const INDEX: &str = "index.json";
const LOCK: &str = "lock";
/// It holds the digest of the module that was tried last, whose code is kept until the next switch.
const TRIED: &str = "tried";
const FIRST_FORMAT: u32 = 1;
/// Some signature names a version. A release that knows only the first format would drop that.
const VERSIONED_FORMAT: u32 = 2;
/// Another change may be compiling a large module.
const PATIENCE: Duration = Duration::from_secs(300);
/// A busy gate looks for a new index only this often. A switch waits as long, so no later call can miss it.
pub(super) const NOTICE: Duration = Duration::from_millis(1);

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Version {
    pub(crate) digest: String,
    pub(crate) kind: ModuleKind,
    pub(crate) added_at: Timestamp,
    pub(crate) signature: Option<Signature>,
    /// It is told what the session has spent.
    pub(crate) reads_spend: bool,
}

impl Version {
    /// What its signature says, if it names a version.
    pub(crate) fn signed_version(&self) -> Option<u32> {
        self.signature.as_ref()?.module_version()
    }
}

/// The versions under each name. The last is in force.
pub(crate) type Index = BTreeMap<String, Vec<Version>>;

pub(crate) fn in_force(index: &Index) -> Vec<(String, Version)> {
    index.iter().filter_map(|(name, versions)| Some((name.clone(), versions.last()?.clone()))).collect()
}

#[derive(Deserialize, Serialize)]
struct Stored {
    version: u32,
    modules: Index,
}

/// What changes when the index is replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Mark {
    inode: u64,
    changed: (i64, u64),
    size: i64,
}

#[derive(Clone)]
pub(crate) struct ModuleStore(Folder);

impl ModuleStore {
    pub(crate) fn new(state: &State) -> Self {
        Self(state.folder(Area::Modules))
    }

    /// Absent if there is no index.
    #[allow(clippy::unnecessary_cast, reason = "the types differ between systems")]
    pub(super) fn mark(&self) -> Result<Option<Mark>, Error> {
        Ok(self.0.stat(INDEX)?.map(|about| Mark {
            inode: about.st_ino as u64,
            changed: (about.st_ctime as i64, about.st_ctime_nsec as u64),
            size: about.st_size as i64,
        }))
    }

    pub(crate) fn index(&self) -> Result<Index, Error> {
        if self.mark()?.is_none() {
            return Ok(Index::new());
        }
        self.0.within(|dir| {
            let is_sound = |index: &Index| index.values().flatten().all(|version| text::is_digest(&version.digest));
            match serde_json::from_slice(text::without_bom(&files::read_private(dir, INDEX)?)) {
                Ok(Stored { version: FIRST_FORMAT | VERSIONED_FORMAT, modules }) if is_sound(&modules) => Ok(modules),
                _ => Err(io::Error::other(
                    "index.json is damaged, or from a later version. Remove it, and add the modules again",
                )),
            }
        })
    }

    /// Keeps other changes out.
    pub(crate) fn lock(&self) -> Result<File, Error> {
        self.0.within(|dir| files::lock(dir, LOCK, PATIENCE))
    }

    /// Keeps others from compiling this module too. Going on without the lock only wastes time.
    pub(super) fn lock_compiling(&self, digest: &str) -> Option<File> {
        self.0.within(|dir| files::lock(dir, &format!("{digest}.lock"), Duration::from_secs(120))).ok()
    }

    pub(crate) fn wasm(&self, digest: &str) -> Result<Vec<u8>, Error> {
        self.0.within(|dir| match files::read_private(dir, &format!("{digest}.wasm")) {
            Ok(bytes) if text::sha256(&bytes) == digest => Ok(bytes),
            _ => Err(io::Error::other(format!("{digest}.wasm is missing or damaged. Add that module again"))),
        })
    }

    pub(crate) fn put_wasm(&self, digest: &str, wasm: &[u8]) -> Result<(), Error> {
        self.0.within(|dir| files::replace_durably(dir, &format!("{digest}.wasm"), wasm))
    }

    /// Absent unless there is sound code for this sandbox.
    pub(crate) fn code(&self, sandbox: &Sandbox, digest: &str) -> Result<Option<Component>, Error> {
        self.0.within(|dir| Ok(sandbox.stored_code(dir, digest)))
    }

    pub(crate) fn put_code(&self, sandbox: &Sandbox, digest: &str, component: &Component) -> Result<(), Error> {
        self.0.within(|dir| sandbox.store_code(dir, digest, component))
    }

    /// Keeps a module and its code from being swept away, in place of the one that was tried before.
    pub(crate) fn keep_tried(&self, digest: &str) -> Result<(), Error> {
        self.0.within(|dir| files::replace(dir, TRIED, digest.as_bytes()))
    }

    /// One rename, after which every call uses these modules.
    pub(crate) fn switch(&self, index: &Index) -> Result<(), Error> {
        let is_versioned = index.values().flatten().any(|version| version.signed_version().is_some());
        let format = if is_versioned { VERSIONED_FORMAT } else { FIRST_FORMAT };
        let stored = Stored { version: format, modules: index.clone() };
        self.0.within(|dir| files::commit(dir, INDEX, &serde_json::to_vec(&stored)?))?;
        let _ = self.0.within(|dir| dir.remove_file(TRIED));
        std::thread::sleep(NOTICE);
        Ok(())
    }

    /// Removes what is neither in the index nor the last tried. Code that is mapped lives on until its calls have ended.
    pub(crate) fn sweep(&self) -> Result<(), Error> {
        let index = self.index()?;
        let is_named = |file: &str| index.values().flatten().any(|version| file.contains(&version.digest));
        self.0.within(|dir| {
            let tried = dir.read_to_string(TRIED).ok().filter(|digest| text::is_digest(digest));
            let is_tried = |file: &str| tried.as_ref().is_some_and(|digest| file == TRIED || file.contains(digest));
            for (_, file) in files::by_age(dir, "") {
                if file != INDEX && file != LOCK && !is_named(&file) && !is_tried(&file) {
                    let _ = dir.remove_file(file);
                }
            }
            Ok(())
        })
    }
}
