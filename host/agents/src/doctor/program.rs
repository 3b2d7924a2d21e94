//! What `doctor` says of the program that a hook starts. It says nothing of this program in a place that lasts.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{Checkup, Status};
use crate::install::program::{OwnCopy, are_alike, is_fleeting, this_file};
use crate::on_path::first_on_path;

impl Checkup<'_> {
    /// `word` is the first of the hook's command line. Hooks that share a program get one line.
    pub(super) fn program(&mut self, word: &str) {
        let name = if word.contains('/') { Some(PathBuf::from(word)) } else { first_on_path(word) };
        // The probe reports one that is missing.
        let Some(name) = name.filter(|name| name.is_file()) else { return };
        let Some((status, finding)) = self.finding(&name) else { return };
        let detail = format!("a hook runs {}, {finding}", name.display());
        if !self.checks.iter().any(|check| check.detail == detail) {
            self.add("program", status, detail);
        }
    }

    fn finding(&self, name: &Path) -> Option<(Status, &'static str)> {
        let this = this_file().ok()?;
        if name.canonicalize().is_ok_and(|real| real.starts_with(self.workspace)) && is_fleeting(name) {
            return Some((
                Status::Problem,
                "which an agent can replace, as it is in this project's packages. Install again",
            ));
        }
        if is_script(name) {
            return Some((
                Status::Note,
                "a script, whose start slows each call. `callgate install` names the program itself",
            ));
        }
        if is_fleeting(name) {
            return Some((
                Status::Note,
                "which a package manager may remove. Install again, and it runs a copy that stays",
            ));
        }
        if name.canonicalize().is_ok_and(|real| real == this) || are_alike(name, &this) {
            return None;
        }
        // Nothing else brings the copy up to date.
        let is_own_copy = name == OwnCopy::for_installs(self.state).path();
        let status = if is_own_copy { Status::Problem } else { Status::Note };
        Some((status, "which is another version or build than this one. To run this one, install again"))
    }
}

fn is_script(program: &Path) -> bool {
    let mut start = [0; 2];
    File::open(program).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
}
