//! Puts callgate's hook into the agents' settings, and takes it out again.

mod checks;
mod edits;
mod entry;
pub(crate) mod settings;

pub(crate) use self::checks::check_up;
pub(crate) use self::edits::{Edit, restore_abandoned};
pub(crate) use self::entry::{Entry, Kind, Program};
pub(crate) use self::settings::{hooks_in, value_of};
