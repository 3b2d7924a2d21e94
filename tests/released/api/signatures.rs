//! The exact type of each public function.

#![allow(clippy::type_complexity, reason = "each type is spelled out on purpose")]

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use callgate::progress::{Options, Reading, Reducer, Summary};
use callgate::runner::{self, Turn};
use callgate::{Answer, Builder, Call, Decision, Error, Finding, Gate, Module, Request, Swap};
use serde_json::Value;

#[test]
fn of_a_gate() {
    let _: fn() -> Builder = Gate::builder;
    let _: fn(&Gate, &Call) -> Decision = Gate::check;
    let _: fn(&Gate, &Call) -> Decision = Gate::decide;
    let _: fn(&Gate, &Call) -> Decision = Gate::submit;
    let _: fn(&Gate, &Call) -> Result<Vec<Finding>, Error> = Gate::explain;
    let _: fn(&Gate, u64, usize) -> Result<Vec<Value>, Error> = Gate::ledger;
    let _: fn(&Gate) -> Result<Vec<Request>, Error> = Gate::requests;
    let _: fn(&Gate, &str, Answer, &str, Option<&str>) -> Result<Request, Error> = Gate::answer;
    let _: fn(&Gate) -> Result<Vec<Module>, Error> = Gate::modules;
    let _: fn(&Gate, &str, &[u8], Option<&[u8]>) -> Result<Swap, Error> = Gate::add_module;
    let _: fn(&Gate, &str) -> Result<Module, Error> = Gate::rollback_module;
    let _: fn(&Gate, &str) -> Result<Module, Error> = Gate::remove_module;
    let _: fn(&Gate, &Options) -> Result<Reducer, Error> = Gate::reducer;
    let _: fn(&Gate, &Options, &[u8]) -> Result<Reducer, Error> = Gate::resume;
}

#[test]
fn of_a_builder() {
    // A generic function is pinned by a caller that knows only the released bounds.
    fn generic<P: Into<PathBuf>, S: Into<String>, T: Into<String>>() {
        let _: fn(Builder, P) -> Builder = Builder::home;
        let _: fn(Builder, P) -> Builder = Builder::user_folder;
        let _: fn(Builder, P) -> Builder = Builder::policy;
        let _: fn(Builder, P) -> Builder = Builder::prices;
        let _: fn(Builder, S, T) -> Builder = Builder::policy_text;
    }
    generic::<&Path, &str, String>();
    let _: fn(Builder) -> Result<Gate, Error> = Builder::build;
}

#[test]
fn of_a_call() {
    fn generic<S: Into<String>, A: ToString, P: AsRef<Path>>() {
        let _: fn(S, A) -> Call = Call::new;
        let _: fn(Call, S) -> Call = Call::server;
        let _: fn(Call, S) -> Call = Call::agent;
        let _: fn(Call, S) -> Call = Call::session;
        let _: fn(Call, S) -> Call = Call::id;
        let _: fn(Call, P) -> Call = Call::transcript;
        let _: fn(Call, P) -> Call = Call::cwd;
        let _: fn(Call, P) -> Call = Call::workspace;
    }
    generic::<&str, Value, &Path>();
    let _: fn(&str) -> Call = Call::shell;
    let _: fn(&[u8]) -> Result<Call, Error> = Call::from_json;
}

#[test]
fn of_a_reducer() {
    let _: fn(&mut Reducer, SystemTime) = Reducer::set_clock;
    let _: fn(&mut Reducer, &str) -> Result<(), Error> = Reducer::select;
    let _: fn(&mut Reducer, &[u8]) -> Result<(), Error> = Reducer::feed;
    let _: fn(&mut Reducer) -> Result<Reading, Error> = Reducer::flush;
    let _: fn(&mut Reducer, &str) -> Result<(), Error> = Reducer::join;
    let _: fn(&mut Reducer) -> Result<(), Error> = Reducer::mark_persisted;
    let _: fn(&mut Reducer) -> Result<Summary, Error> = Reducer::summary;
    let _: fn(&mut Reducer) -> Result<Vec<u8>, Error> = Reducer::snapshot;
    let _: fn(&Summary) -> Value = Summary::to_json;
}

#[test]
fn of_the_runner() {
    fn generic<P: AsRef<Path>>() {
        let _: fn(&Turn, P) -> Result<(), Error> = Turn::save;
    }
    generic::<&str>();
    let _: fn(&Gate, &Value, bool) -> Result<Value, Error> = runner::merge_policies;
    let _: fn(&Gate, &Value, &Value, bool) -> Result<Turn, Error> = runner::build_state;
}
