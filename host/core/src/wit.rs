//! The types of the contract, and a binding for each of its interfaces.

#![allow(unreachable_pub, reason = "generated from the WIT")]

wasmtime::component::bindgen!({
    path: "wit",
    // Every interface that this host knows. No engine needs more than those of `world engine`.
    inline: "package callgate:host;
        world known {
            include callgate:policy/engine@0.1.0;
            export callgate:policy/inquiry@0.1.0;
            export callgate:policy/amendments@0.1.0;
            export callgate:policy/accounting@0.1.0;
            export callgate:policy/confinement@0.1.0;
            export callgate:policy/approvers@0.1.0;
            export callgate:policy/floors@0.1.0;
            export callgate:policy/minimums@0.1.0;
        }",
    world: "callgate:host/known",
    additional_derives: [PartialEq, serde::Deserialize, serde::Serialize],
});

pub use self::callgate::policy::paths::{self, Location};
pub use self::callgate::policy::types::{self, Action, Activity, Call, Spend, Verdict};
pub use self::exports::callgate::policy::amendments::{self, Amendment, Destination, OwnRule};
pub use self::exports::callgate::policy::approval::{
    self, Cover, Decision, Facts, Finding, Grant, Identity, Layer, Machine, Mode, Needs, Problem, Redacted, Ruling,
    Source, Standing, Suggestion, TestReport,
};
pub use self::exports::callgate::policy::authoring::{self, Demand, Imported};
pub use self::exports::callgate::policy::minimums::{self, Minimum};
pub use self::exports::callgate::policy::{accounting, approvers, confinement, floors, inquiry, progress, runner};
