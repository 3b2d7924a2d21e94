//! The hook. `Hook::reply` is bytes in and a reply out, and [`serve`] makes a process of that.

mod answer;
mod late;
mod presence;
mod process;
mod runner;
mod watch;

pub use self::answer::Hook;
pub use self::process::{BLOCKING_EXIT, Mode, Process, serve};
pub use self::runner::Runner;
