//! The callgate engine: every judgement, with no clock, file, network or randomness.
//!
//! It ships as a WebAssembly component (`wit/callgate.wit`) and also builds natively for tests.

mod action;
mod call;
#[cfg(target_arch = "wasm32")]
mod component;
mod grants;
mod import;
pub mod inquiry;
mod invocation;
mod json;
mod limits;
mod listed;
mod models;
mod patch;
mod path;
mod policy;
mod preview;
mod prices;
mod progress;
mod redact;
mod rewrite;
mod rules;
pub mod runner;
mod secrets;
mod shell;
mod stream;
mod template;
mod wild;

/// The types of the contract.
#[allow(missing_docs, unsafe_code, unreachable_pub, clippy::crate_in_macro_def, reason = "generated from the WIT")]
pub mod wit {
    wit_bindgen::generate!({
        path: "../wit",
        // The benchmarks' baseline is no part of the contract, so no other engine needs it.
        inline: "package callgate:built-in;
            world built-in {
                include callgate:policy/engine@0.1.0;
                export callgate:policy/inquiry@0.1.0;
                export callgate:policy/amendments@0.1.0;
                export callgate:policy/accounting@0.1.0;
                export callgate:policy/confinement@0.1.0;
                export callgate:policy/approvers@0.1.0;
                export callgate:policy/floors@0.1.0;
                export callgate:policy/minimums@0.1.0;
                export parse-only: func(command: string) -> bool;
            }",
        world: "callgate:built-in/built-in",
        generate_all,
        additional_derives: [PartialEq, serde::Deserialize, serde::Serialize],
        pub_export_macro: true,
        default_bindings_module: "crate::wit",
    });

    pub use self::callgate::policy::{paths::Location, types::*};
    pub use self::exports::callgate::policy::amendments::{Amendment, Destination, OwnRule};
    pub use self::exports::callgate::policy::approval::{
        Cover, Decision, Facts, Finding, Grant, Identity, Layer, Machine, Mode, Needs, Problem, Redacted, Ruling,
        Settings, Source, Standing, Suggestion, TestReport,
    };
    pub use self::exports::callgate::policy::confinement::{self, Level};
    pub use self::exports::callgate::policy::inquiry::{Answer, Fact, Question};
    pub use self::exports::callgate::policy::minimums::Minimum;
    pub use self::exports::callgate::policy::{accounting, approvers, progress};
    pub use self::exports::callgate::policy::{authoring::Demand, authoring::Imported, runner::Outcome, runner::Turn};
}

pub use import::convert;
pub use policy::{Plan, Policy};
pub use preview::preview;
pub use prices::{compile_prices, price_source};
pub use progress::Reducer;
pub use redact::redact;
pub use rules::{compile, demands, minimums};
pub use template::sanitize;

/// Follows a path through symlinks: the `paths` import of the contract.
pub type Resolve<'a> = &'a dyn Fn(&str) -> wit::Location;
