//! A new agent is one module here, and its place in [`ALL`] or [`BORROWERS`].

mod claude;
mod cline;
mod codex;
mod copilot;
mod cursor;
mod devin;
mod droid;
mod gemini;
mod grok;
mod kimi;
mod opencode;
mod pi;
mod qwen;
mod vscode;

use crate::profile::{Borrower, Profile};

pub(crate) static ALL: &[&Profile] = &[
    &claude::PROFILE,
    &codex::PROFILE,
    &cursor::PROFILE,
    &gemini::PROFILE,
    &copilot::PROFILE,
    &opencode::PROFILE,
    &qwen::PROFILE,
    &kimi::PROFILE,
    &droid::PROFILE,
    &pi::PROFILE,
    &cline::PROFILE,
];

pub(crate) static BORROWERS: &[&Borrower] = &[&vscode::BORROWER, &grok::BORROWER, &devin::BORROWER];

/// Most agents imitate it, so it is taken for the sender of a payload that points to none.
pub(crate) static FALLBACK: &Profile = &claude::PROFILE;

/// The runner's protocol is built on its hooks.
pub(crate) static OF_RUNNER: &Profile = &cursor::PROFILE;
