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

mod agents;
mod approvals;
mod builder;
mod call;
#[doc(hidden)]
pub mod cli;
mod decision;
mod error;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod gate;
mod install;
mod mcp;
mod modules;
mod net;
mod policy;
pub mod progress;
mod remote;
mod replay;
mod run;
pub mod runner;
mod runtime;
mod server;
mod store;
mod text;
mod workspace;

pub use approvals::{Answer, Extent, Request};
pub use builder::Builder;
pub use call::Call;
pub use decision::{Decision, Finding, Verdict};
pub use error::{Error, ServerFailure};
pub use gate::Gate;
pub use modules::{Module, ModuleKind, Swap};
