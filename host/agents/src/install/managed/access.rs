//! Whether only root can change a file, and every user can use it.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::words::quoted;

/// More links than this on one path are a loop.
const MOST_LINKS: usize = 40;
const WRITABLE_BY_OTHERS: u32 = 0o022;
const STICKY: u32 = 0o1000;
const READABLE: u32 = 0o044;
const RUNNABLE: u32 = 0o011;

/// The first flaw of a program, or of a folder or link on the way to it, and what to do.
pub(crate) fn program_flaw(program: &Path) -> Option<String> {
    let fault = if program.is_file() {
        way_to(program)
            .iter()
            .find_map(|(step, about)| Some(format!("{} {}", step.display(), fault(about, RUNNABLE)?)))?
    } else {
        "it is not there".into()
    };
    Some(format!(
        "the managed hook cannot rely on {}: {fault}. Copy callgate to a folder of root's, as with `sudo install -m 755 \
        callgate /usr/local/bin`, and install with that copy",
        program.display()
    ))
}

/// The same for a file of settings. What is missing has no flaw.
pub(crate) fn file_flaw(file: &Path) -> Option<String> {
    way_to(file).iter().find_map(|(step, about)| settings_flaw(step, about))
}

/// The same, but for the file itself, which is about to be replaced.
pub(super) fn folder_flaw(file: &Path) -> Option<String> {
    way_to(file).iter().filter(|(_, about)| !about.is_file()).find_map(|(step, about)| settings_flaw(step, about))
}

pub(super) fn is_readable_by_all(mode: u32) -> bool {
    mode & READABLE == READABLE
}

fn settings_flaw(step: &Path, about: &Metadata) -> Option<String> {
    // An agent lists a folder of drop-ins.
    let is_drop_ins = about.is_dir() && step.extension().is_some_and(|end| end == "d");
    let fault = fault(about, READABLE)
        .or_else(|| (is_drop_ins && !is_readable_by_all(about.mode())).then_some("cannot be listed by every user"))?;
    let name = step.to_string_lossy();
    let word = quoted(&name);
    Some(format!("{name} {fault}. Run: sudo chown -h root {word} && sudo chmod go-w,a+rX {word}"))
}

/// `needed` has the bits that a file must grant to everyone.
fn fault(about: &Metadata, needed: u32) -> Option<&'static str> {
    let mode = about.mode();
    // In a sticky folder, nobody else can replace what is root's.
    let is_sticky = about.is_dir() && mode & STICKY != 0;
    let needed = if about.is_dir() { RUNNABLE } else { needed };
    if about.uid() != 0 {
        Some("belongs to a user, who can replace it")
    } else if about.is_symlink() {
        None
    } else if mode & WRITABLE_BY_OTHERS != 0 && !is_sticky {
        Some("can be changed by others than root")
    } else if mode & needed != needed {
        Some("is closed to other users")
    } else {
        None
    }
}

/// Every folder, link and file that opening a path passes through, from the outside in.
fn way_to(path: &Path) -> Vec<(PathBuf, Metadata)> {
    let mut steps = Vec::new();
    let mut paths = vec![path.to_path_buf()];
    for _ in 0..MOST_LINKS {
        let Some(path) = paths.pop() else { break };
        let ancestors: Vec<&Path> = path.ancestors().collect();
        for step in ancestors.into_iter().rev() {
            let Ok(about) = fs::symlink_metadata(step) else { break };
            if steps.iter().any(|(seen, _)| seen == step) {
                continue;
            }
            if let Ok(target) = fs::read_link(step) {
                paths.push(step.with_file_name("").join(target));
            }
            steps.push((step.to_path_buf(), about));
        }
    }
    steps
}
