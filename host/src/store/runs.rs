//! A pointer for each run, by which a hook learns that it is part of one.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};

use super::{Store, files};
use crate::Error;
use crate::runtime::wit::Mode;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Approvals {
    Prompt,
    Queue,
    Wait,
    Deny,
}

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Pointer {
    pub(crate) version: u32,
    pub(crate) id: String,
    /// The process of `callgate run`, whose descendants belong to the run.
    pub(crate) pid: u32,
    pub(crate) task: String,
    pub(crate) workspace: PathBuf,
    pub(crate) policies: Vec<PathBuf>,
    pub(crate) prices: Option<PathBuf>,
    pub(crate) approvals: Option<Approvals>,
    /// No terminal is there for the agent to prompt on.
    pub(crate) unattended: bool,
    /// The agents' settings that hold its hook.
    pub(crate) files: Vec<PathBuf>,
}

impl Pointer {
    pub(crate) fn mode(&self) -> Option<Mode> {
        self.approvals.map(|approvals| match approvals {
            Approvals::Prompt => Mode::Prompt,
            Approvals::Queue => Mode::Queue,
            Approvals::Wait => Mode::Wait,
            Approvals::Deny => Mode::Deny,
        })
    }
}

/// The pointers of the runs that are alive, which are those whose file is locked.
fn alive(folder: &Dir, prune: bool) -> io::Result<Vec<Pointer>> {
    let mut pointers = Vec::new();
    for entry in folder.entries()? {
        let Some(name) = entry?.file_name().into_string().ok().filter(|name| name.ends_with(".json")) else { continue };
        let Some(file) = files::if_present(files::open_private(folder, &name))? else { continue };
        if file.try_lock_shared().is_err() {
            pointers.push(serde_json::from_slice(&files::read_up_to(file, 1)?)?);
        } else if prune {
            folder.remove_file(name)?;
        }
    }
    Ok(pointers)
}

impl Store {
    pub(crate) fn runs(&self) -> Result<Vec<Pointer>, Error> {
        self.within("runs", |folder| alive(folder, false))
    }

    /// Keeps other runs from starting or ending, and gives those that are alive.
    pub(crate) fn lock_runs(&self) -> Result<(File, Vec<Pointer>), Error> {
        self.within("runs", |folder| Ok((files::lock(folder, "lock", Duration::from_secs(30))?, alive(folder, true)?)))
    }

    /// Announces a run, for as long as the file that this returns is open.
    pub(crate) fn begin_run(&self, pointer: &Pointer) -> Result<File, Error> {
        self.within("runs", |folder| {
            let name = format!("{}.json", pointer.id);
            files::replace(folder, &name, &serde_json::to_vec(pointer)?)?;
            files::lock(folder, &name, Duration::from_secs(5))
        })
    }
}
