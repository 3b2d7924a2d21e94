//! The traits of each public type, including those that the compiler gives and a private field can take away.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::str::FromStr;

use callgate::{
    Answer, Builder, Call, Decision, Error, Extent, Finding, Gate, Module, ModuleKind, Request, ServerFailure, Swap,
    Verdict, progress, runner,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Compiles only if the type has these traits, and those that every public type has.
macro_rules! has {
    ($type:ty: $($bounds:tt)+) => {{
        fn check<T: Debug + Send + Sync + Unpin + 'static + $($bounds)+>() {}
        check::<$type>();
    }};
}

/// It can be carried into `catch_unwind`, by value or by reference.
trait Unwinds: UnwindSafe + RefUnwindSafe {}
impl<T: UnwindSafe + RefUnwindSafe> Unwinds for T {}

/// What every record of `progress` has.
trait Record: Clone + PartialEq + Serialize + DeserializeOwned + Unwinds {}
impl<T: Clone + PartialEq + Serialize + DeserializeOwned + Unwinds> Record for T {}

#[test]
fn of_the_gate_and_its_decisions() {
    has!(Gate: Clone);
    has!(Builder: Clone + Default + Unwinds);
    has!(Call: Clone + Unwinds);
    has!(Decision: Clone + Eq + Serialize + Unwinds);
    has!(Finding: Clone + Eq + Serialize + Unwinds);
    has!(Verdict: Copy + Ord + Hash + Display + Serialize + DeserializeOwned + Unwinds);
}

#[test]
fn of_errors() {
    has!(Error: std::error::Error);
    has!(ServerFailure: Copy + Eq + std::error::Error + Unwinds);
}

#[test]
fn of_approvals() {
    has!(Answer: Copy + Eq + FromStr<Err = Error> + Unwinds);
    has!(Extent: Copy + Eq + Serialize + DeserializeOwned + Unwinds);
    has!(Request: Clone + Serialize + DeserializeOwned + Unwinds);
}

#[test]
fn of_modules() {
    has!(Module: Clone + Eq + Serialize + Unwinds);
    has!(ModuleKind: Copy + Eq + Serialize + DeserializeOwned + Unwinds);
    has!(Swap: Serialize + Unwinds);
}

#[test]
fn of_progress() {
    has!(progress::Options: Clone + Default + DeserializeOwned + Unwinds);
    has!(progress::Reducer: Sized);
    has!(progress::CallStatus: Record + Copy + Eq);
    has!(progress::TodoStatus: Record + Copy + Eq);
    has!(progress::Reading: Record + Copy);
    has!(progress::Row: Record);
    has!(progress::Session: Record);
    has!(progress::SubAgent: Record);
    has!(progress::Summary: Record);
    has!(progress::Text: Record);
    has!(progress::Todo: Record);
    has!(progress::ToolCall: Record);
    has!(progress::Turn: Record);
    has!(progress::Usage: Record);
}

#[test]
fn of_the_runner() {
    has!(runner::Turn: Clone + Eq + Unwinds);
}
