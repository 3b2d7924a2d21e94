//! Policies: reading them, compiling them to an index, and judging actions by them.

mod approvals;
mod args;
mod budget;
mod commands;
mod condition;
mod demands;
mod document;
mod examples;
mod index;
mod judge;
mod layers;
mod matching;
mod model;
mod names;
mod paths;
mod places;
mod query;
mod reading;
mod rehearsal;
mod subcommand;
mod suggest;
mod summary;

pub(crate) use self::budget::Reached;
pub use self::demands::demands;
pub(crate) use self::examples::{examples, test};
pub(crate) use self::index::{Damaged, Index};
pub(crate) use self::judge::{Hit, Judge, Request};
pub(crate) use self::layers::check;
pub use self::layers::compile;
pub(crate) use self::model::View;
pub(crate) use self::places::Aliases;
pub(crate) use self::suggest::{Answer, Proposals};
pub(crate) use self::summary::allows;
