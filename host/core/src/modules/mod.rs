//! Rule modules and replacement engines: which are in force, and what they say.

mod demands;
mod installed;
mod set;
mod signing;
mod store;

pub(crate) use self::demands::Checked;
pub(crate) use self::installed::Installed;
pub use self::set::MissingCode;
pub(crate) use self::set::{Loader, ModuleSet};
pub use self::signing::{Key, Release, Signature};
pub(crate) use self::store::{Index, ModuleStore, Version, in_force};
