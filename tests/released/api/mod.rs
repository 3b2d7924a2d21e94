//! The whole public interface of the `callgate` crate. Much of it is checked by compiling at all.

mod approvals;
mod builder;
mod calls;
mod decisions;
mod errors;
mod folders;
mod modules;
mod records;
mod reducers;
mod runner;
mod signatures;
mod traits;
