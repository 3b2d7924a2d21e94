//! Looks through the state folder for what stops calls, or would.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};
use std::{io, thread};

use cap_std::fs::Dir;

use crate::files;
use crate::queue::{LocalQueue, Queue};
use crate::sessions::Sessions;
use crate::spend::Accounts;
use crate::state::{self, Area, Flaw, Folder, Harm, State};

/// A lock that is not free once in this time is stuck.
const WATCH: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(5);

/// Each flaw once, under the first of its causes: its owner, its content, its kind, or its lock.
pub fn flaws(state: &State) -> Vec<Flaw> {
    let folders = Area::ALL.map(|area| (area, state.folder(area)));
    let mut flaws = Vec::from_iter(folders.iter().find_map(|(area, folder)| of_owner(state, *area, folder)));
    flaws.extend(LocalQueue::new(state).flaws());
    flaws.extend(Accounts::new(state).flaws());
    flaws.extend(Sessions::new(state).flaws());
    let mut held = Vec::new();
    // One that is missing is made when it is needed.
    for (area, folder) in folders.iter().filter(|(_, folder)| folder.path().symlink_metadata().is_ok()) {
        match folder.within(names) {
            Ok(Names { regular, others }) => {
                // Runs pass over whatever is not a file.
                let in_the_way = others.iter().filter(|name| *area != Area::Runs || *name == "lock");
                flaws.extend(in_the_way.map(|name| of_kind(folder, name)));
                held.extend(regular.into_iter().filter(|name| is_brief_lock(*area, name)).map(|name| (folder, name)));
            }
            Err(_) if state::flaw_at(state.places(), &folder.path()).is_some() => {}
            Err(error) => {
                let detail = format!("it cannot be used as a folder ({error}). Mend it, or move it away");
                flaws.push(Flaw { path: folder.path(), harm: Harm::Stops, detail });
            }
        }
    }
    flaws.extend(stuck(held));
    let mut seen = BTreeSet::new();
    flaws.retain(|flaw| seen.insert(flaw.path.clone()));
    flaws
}

/// The first is enough, since one command mends them all.
fn of_owner(state: &State, area: Area, folder: &Folder) -> Option<Flaw> {
    let path = folder.path();
    // The cache replaces what it cannot trust.
    let files = path.read_dir().ok().filter(|_| area != Area::Cache).into_iter().flatten().flatten();
    [path].into_iter().chain(files.map(|file| file.path())).find_map(|path| state::flaw_at(state.places(), &path))
}

#[derive(Default)]
struct Names {
    regular: Vec<String>,
    others: Vec<String>,
}

fn names(dir: &Dir) -> io::Result<Names> {
    let mut names = Names::default();
    for entry in dir.entries()? {
        let entry = entry?;
        let is_other = entry.metadata().is_ok_and(|about| !about.is_file());
        let list = if is_other { &mut names.others } else { &mut names.regular };
        list.push(entry.file_name().to_string_lossy().into());
    }
    Ok(names)
}

fn of_kind(folder: &Folder, name: &str) -> Flaw {
    let detail = "it is not a regular file, so callgate cannot use it or its name. Remove it".into();
    Flaw { path: folder.path().join(name), harm: Harm::Stops, detail }
}

/// The others are held for as long as a run, a sync or a compilation lasts.
fn is_brief_lock(area: Area, name: &str) -> bool {
    match area {
        Area::Spend => true,
        Area::Remote => name == "id.lock",
        Area::Modules => name == "lock",
        _ => name == "lock" || name.ends_with(".lock"),
    }
}

fn stuck(mut locks: Vec<(&Folder, String)>) -> Vec<Flaw> {
    let start = Instant::now();
    while !locks.is_empty() && start.elapsed() < WATCH {
        locks.retain(|(folder, name)| folder.open().is_ok_and(|dir| files::is_locked(&dir, name)));
        thread::sleep(PAUSE);
    }
    let flaw = |(folder, name): (&Folder, String)| {
        let path = folder.path().join(name);
        let quoted = shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned();
        let detail =
            format!("another process keeps it locked. If that goes on, end the one that this names: lsof {quoted}");
        Flaw { path, harm: Harm::Stops, detail }
    };
    locks.into_iter().map(flaw).collect()
}
