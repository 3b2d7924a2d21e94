//! The caps that `ulimit` or a batch system has put on this process's memory.

use std::io;

use rustix::process::{Resource, getrlimit};

const CAPS: [(Resource, &str); 2] = [(Resource::As, "ulimit -v"), (Resource::Data, "ulimit -d")];

/// Such a cap counts addresses that are only reserved, too.
pub fn is_address_space_capped() -> bool {
    getrlimit(Resource::As).current.is_some()
}

/// What to tell someone whose process has run out of memory. Absent if it has no cap.
pub fn advice() -> Option<String> {
    let set = CAPS.iter().filter_map(|(cap, command)| Some(format!("`{command} {}`", getrlimit(*cap).current? >> 10)));
    let set: Vec<String> = set.collect();
    (!set.is_empty()).then(|| format!("This process's memory is capped by {}. Raise that cap", set.join(" and ")))
}

/// A message about a lack of memory, with the cap if there is one.
pub fn with_advice(message: String) -> String {
    match advice() {
        Some(advice) => format!("{message}. {advice}"),
        None => message,
    }
}

pub(crate) fn explain(error: io::Error) -> io::Error {
    match error.kind() {
        kind @ io::ErrorKind::OutOfMemory => io::Error::new(kind, with_advice(error.to_string())),
        _ => error,
    }
}
