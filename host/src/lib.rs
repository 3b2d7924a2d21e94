//! One sandboxed policy for every AI coding agent.
//!
//! A [`Gate`] decides tool calls inside a WebAssembly component, and records each decision in a ledger.
//!
//! ```
//! use callgate::{Call, Gate, Verdict};
//!
//! # let state = tempfile::tempdir()?;
//! let builder = Gate::builder();
//! # let builder = builder.home(state.path()).user_folder("/home/dev");
//! let gate = builder.policy("balanced").build()?;
//! let call = Call::shell("git -C api push -f").workspace("/srv/app").session("build-7");
//! let decision = gate.decide(&call);
//! assert_eq!(decision.verdict, Verdict::Deny);
//! println!("{}: {}", decision.rule, decision.reason);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! With `default-features = false` there is no command line, server or network client. The feature `fleet` adds the
//! client of a team server, and `precompiled` spares a machine's first call the seconds that compiling takes.
//!
//! Hidden items, and schemars' traits on these types, are for callgate's own crates and may change.

mod builder;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod gate;
mod open;
pub mod progress;
pub mod runner;

pub use builder::Builder;
pub use callgate_core::answer::{Answer, Extent};
pub use callgate_core::queue::Request;
pub use callgate_core::sandbox::ModuleKind;
pub use callgate_core::swap::{Module, Swap};
pub use callgate_core::{Call, Cause, Decision, Error, ErrorKind, Finding, Refusal, ServerFailure, Verdict};
pub use gate::Gate;
