//! Rule modules and replacement engines: which are in force, and what they say.

mod installed;
mod set;
mod signing;
mod store;

pub(crate) use self::installed::Installed;
pub use self::set::MissingCode;
pub(crate) use self::set::{Completeness, Loader, ModuleSet};
pub use self::signing::{Key, Signature};
pub(crate) use self::store::{Index, ModuleStore, Version, in_force};
