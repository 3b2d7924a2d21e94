//! Edits a policy so that a call stops prompting. The engine works out the rules, and this puts them in the file.

mod file;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod layout;
pub mod prompted;
mod tables;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use callgate_core::policy::{Allowing, Generation, Policies};
use callgate_core::remedy::Edited;
use callgate_core::state::Area;
use callgate_core::wit::{self, Amendment, Destination};
use callgate_core::{Error, State, files};

use self::file::PolicyFile;

/// How long an edit waits for another.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Write,
    DryRun,
}

pub struct Editor<'a> {
    pub state: &'a State,
    pub policies: &'a Policies,
    pub workspace: &'a [String],
    pub edited: &'a Edited,
    pub mode: Mode,
}

/// A change to a policy file.
pub struct Edit {
    pub path: PathBuf,
    /// In the unified format.
    pub diff: String,
}

/// A file's new text, and the policy that it would give.
struct Draft {
    file: PolicyFile,
    text: String,
    policy: Arc<Generation>,
}

fn refusal(why: impl Into<String>) -> Error {
    Error::Input(why.into())
}

impl Editor<'_> {
    /// Has the call allowed. There is no edit if it is allowed already.
    pub fn allow(&self, call: &wit::Call) -> Result<Option<Edit>, Error> {
        let _lock = self.lock()?;
        let present = self.policies.current(self.workspace)?;
        let amendments = match present.allowing(call)? {
            Allowing::Allowed => return Ok(None),
            Allowing::Needs(amendments) => amendments,
            Allowing::Refused(why) => return Err(refusal(why)),
        };
        let draft = self.draft(&present, &amendments, "Added by `callgate allow`.")?;
        match draft.policy.allowing(call)? {
            Allowing::Allowed => self.keep(draft),
            Allowing::Refused(why) => Err(refusal(why)),
            Allowing::Needs(_) => Err(refusal(format!(
                "the narrowest rules in {} would not be enough. `callgate check` shows which rules apply",
                draft.file.path.display()
            ))),
        }
    }

    /// Adds what `policy suggest` proposes. There is no edit if the file has all of it.
    pub fn apply(
        &self,
        propose: impl FnOnce(&Generation) -> Result<Vec<Amendment>, Error>,
    ) -> Result<Option<Edit>, Error> {
        let _lock = self.lock()?;
        let present = self.policies.current(self.workspace)?;
        let amendments = propose(&present)?;
        if amendments.is_empty() {
            return Ok(None);
        }
        self.keep(self.draft(&present, &amendments, "Added by `callgate policy suggest`.")?)
    }

    /// Keeps other edits out until it is dropped, and has the files read afresh.
    fn lock(&self) -> Result<Option<std::fs::File>, Error> {
        let lock = match self.mode {
            Mode::Write => Some(self.state.folder(Area::Trust).within(|folder| files::lock(folder, "lock", PATIENCE))?),
            Mode::DryRun => None,
        };
        self.policies.forget();
        Ok(lock)
    }

    fn draft(&self, present: &Generation, amendments: &[Amendment], comment: &str) -> Result<Draft, Error> {
        let file = PolicyFile::open(self.edited, present, self.state.places())?;
        for amendment in amendments {
            if let Destination::OwnRule(rule) = &amendment.destination {
                file.check_holds(rule, self.state.places())?;
            }
        }
        let text = layout::keeping(&file.text, |text| tables::add(text, amendments, comment))
            .map_err(|why| Error::bad_file(&file.path, why))?;
        let drafted = self.policies.drafting(&file.path, &text);
        let policy = drafted.current(self.workspace)?;
        if *self.edited == Edited::User {
            // The user's file holds in every project, so it must stand without this one's.
            drafted.current(&[]).map_err(|error| {
                refusal(format!("your own policy would fail outside this project, so use --project ({error})"))
            })?;
        }
        let new_rules = amendments.iter().filter(|amendment| amendment.destination == Destination::NewRule).count();
        if !file.exists && policy.allows()?.len() > present.allows()?.len() + new_rules {
            return Err(refusal(
                "a new policy of your own would add `balanced` to this project's, and allow more than was asked. Use --project",
            ));
        }
        Ok(Draft { file, text, policy })
    }

    fn keep(&self, Draft { file, text, .. }: Draft) -> Result<Option<Edit>, Error> {
        if text == file.text {
            return Ok(None);
        }
        if self.mode == Mode::Write {
            file.write(&text, self.state)?;
            self.policies.forget();
        }
        let before = if file.exists { file.text.as_str() } else { "" };
        Ok(Some(Edit { diff: layout::diff(&file.path.to_string_lossy(), before, &text), path: file.path }))
    }
}
