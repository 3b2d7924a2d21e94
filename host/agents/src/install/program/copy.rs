//! A copy of this program in the state folder, which no package manager removes and no agent's call may change.

use std::fs;
use std::path::{Path, PathBuf};

use callgate_core::state::{Area, Folder};
use callgate_core::{Error, State, files};
use rustix::fs::Access;

use super::this_file;

/// The guard knows callgate's commands by this name.
const NAME: &str = "callgate";

#[derive(Clone)]
pub(crate) struct OwnCopy {
    area: Folder,
    /// Its folder in the area.
    within: &'static str,
}

impl OwnCopy {
    /// The one that installed hooks run.
    pub(crate) fn for_installs(state: &State) -> Self {
        Self { area: state.folder(Area::Bin), within: "" }
    }

    /// Runs have their own, so that one from a project's older package does not replace the installed hooks' program.
    pub(crate) fn for_runs(state: &State) -> Self {
        Self { area: state.folder(Area::Runs), within: "bin" }
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.area.path().join(self.within).join(NAME)
    }

    pub(crate) fn is_current(&self) -> bool {
        let can_run = rustix::fs::access(self.path(), Access::EXEC_OK).is_ok();
        can_run && this_file().is_ok_and(|this| are_alike(&this, &self.path()))
    }

    /// A hook that starts meanwhile gets the old program or the new, whole.
    pub(crate) fn make(&self) -> Result<(), Error> {
        let this = this_file()?;
        let bytes = fs::read(&this).map_err(Error::file(&this))?;
        self.area.within(|area| {
            area.create_dir_all(self.within)?;
            files::replace_with_mode(&self.path(), &bytes, 0o700)?;
            files::prune(&area.open_dir(Path::new(".").join(self.within))?, NAME, 1);
            Ok(())
        })
    }
}

/// Whether two files have the same bytes. Builds of one version can differ, so its number would not tell.
pub(crate) fn are_alike(one: &Path, other: &Path) -> bool {
    let size = |path: &Path| path.metadata().map(|about| about.len()).ok();
    size(one) == size(other) && matches!((fs::read(one), fs::read(other)), (Ok(one), Ok(other)) if one == other)
}
