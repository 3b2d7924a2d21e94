//! Finds the run that this process descends from.

use std::process::Command;
use std::{env, fs};

use crate::Error;
use crate::store::Store;
use crate::store::runs::Pointer;

fn parent(pid: u32) -> Option<u32> {
    let text = if cfg!(target_os = "linux") {
        // The program's name comes before, in parentheses, and can hold anything.
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?.to_owned()
    } else {
        String::from_utf8(Command::new("ps").args(["-o", "ppid=", "-p", &pid.to_string()]).output().ok()?.stdout)
            .ok()?
    };
    text.trim().parse().ok().filter(|&parent| parent != 0)
}

/// The innermost run around this process. With `required`, a process whose run has ended is an error.
pub(crate) fn current(store: &Store, required: bool) -> Result<Option<Pointer>, Error> {
    let named = env::var(super::VARIABLE).ok();
    let mut runs = if required { store.runs()? } else { store.runs().unwrap_or_default() };
    let ancestors =
        std::iter::successors((!runs.is_empty()).then(std::os::unix::process::parent_id), |&pid| parent(pid));
    let found = ancestors.take(256).find_map(|pid| runs.iter().position(|run| run.pid == pid));
    // In a process namespace of its own, a hook cannot see its ancestors.
    let found = found.or_else(|| runs.iter().position(|run| named.as_deref() == Some(&marker(store, &run.id))));
    match (found, named) {
        (None, Some(named)) if required && named.split_once(' ').is_some_and(|(id, _)| named == marker(store, id)) => {
            Err(Error::Input("the run that this agent belongs to has ended".into()))
        }
        (found, _) => Ok(found.map(|at| runs.swap_remove(at))),
    }
}

/// The value of the variable that names a run.
pub(super) fn marker(store: &Store, id: &str) -> String {
    format!("{id} {}", store.places.state.clone().unwrap_or_default().display())
}
