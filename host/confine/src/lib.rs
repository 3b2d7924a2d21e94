//! Runs a command so that the kernel holds it to a policy's plan: see docs/confinement.md.
//!
//! This is an inner part of `callgate`, and changes with it. All that is particular to a platform is behind [`Cell`].

#![allow(missing_docs, reason = "an inner crate documents what its names do not say")]

mod cell;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod linux;
mod notes;
mod probe;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only a platform that confines refuses anything"))]
mod refusals;
mod ticket;
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
mod unsupported;

pub use self::cell::{Cell, Failure, Job, Judge, Network, Outcome};
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub use self::linux::LinuxCell as NativeCell;
#[cfg(all(feature = "fuzzing", target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub use self::linux::fuzz_supervisor;
pub use self::notes::notes;
pub use self::probe::{Probed, try_here};
pub use self::ticket::{Ticket, Ticketed};
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
pub use self::unsupported::NoCell as NativeCell;
