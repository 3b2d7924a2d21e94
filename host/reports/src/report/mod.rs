//! Tokens, cost, todos and decisions of sessions.

mod decisions;
mod json;
mod problems;
mod reporter;
mod selection;
mod totals;

pub use self::decisions::{Approval, Decisions};
pub use self::reporter::{Query, Reporter};
pub use self::selection::Selection;
pub use self::totals::{Group, Grouping, Report};
