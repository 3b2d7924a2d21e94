//! The agents: what each sends and obeys, and how callgate's hook gets into its settings.
//!
//! All that is known of one agent is in its module in `profiles/`.

#![allow(missing_docs, reason = "an inner crate documents what its names do not say")]

mod agent;
mod confining;
mod dialect;
pub mod discovery;
pub mod doctor;
mod form;
mod found;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod guarded;
pub mod hook;
pub mod install;
mod jsonc;
mod loading;
mod on_path;
mod payload;
mod plugin;
mod profile;
mod profiles;
mod prompts;
mod repository;
pub mod run;
mod sender;
mod sessions;
mod standing;
mod survey;
#[cfg(test)]
mod tests;
mod transcripts;
mod witness;
mod words;

pub use agent::Agent;
pub use confining::WhereSure;
pub use dialect::PromptAnswers;
pub use guarded::{guarded, settings_variables};
pub use prompts::{Prompts, Unwritten};
pub use sessions::transcript_folders;
pub use standing::Standing;
pub use words::quoted;
