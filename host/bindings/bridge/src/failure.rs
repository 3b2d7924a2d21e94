//! An error, in the form from which a package makes its own.

use std::any::Any;

use callgate::{Error, Refusal, ServerFailure};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Failure {
    message: String,
    #[serde(flatten)]
    kind: Kind,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", content = "details", rename_all = "snake_case")]
enum Kind {
    Policy { source: String, line: u32, message: String },
    File { path: String },
    Input {},
    Engine {},
    Server { failure: &'static str, status: Option<u16> },
    Module { module: String },
    Request { refusal: &'static str },
}

fn failure_word(failure: ServerFailure) -> &'static str {
    match failure {
        ServerFailure::Rejected => "rejected",
        ServerFailure::Shed => "shed",
        ServerFailure::BadResponse => "bad_response",
        _ => "unavailable",
    }
}

fn refusal_word(refusal: Refusal) -> &'static str {
    match refusal {
        Refusal::Unknown => "unknown",
        Refusal::Expired => "expired",
        Refusal::Answered => "answered",
        Refusal::NoLease => "no_lease",
        Refusal::Spent => "spent",
        Refusal::NeedsApprover => "needs_approver",
        _ => "conflict",
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        let kind = match error {
            Error::Policy { file, line, message, .. } => Kind::Policy { source: file, line, message },
            Error::File { path, .. } => Kind::File { path: path.to_string_lossy().into() },
            Error::Input(_) => Kind::Input {},
            Error::Server { failure, status, .. } => Kind::Server { failure: failure_word(failure), status },
            Error::Module { name, .. } | Error::NotCompiled { name, .. } => Kind::Module { module: name },
            Error::Request { refusal, .. } => Kind::Request { refusal: refusal_word(refusal) },
            _ => Kind::Engine {},
        };
        Self { message, kind }
    }
}

/// The caller has given a value of the wrong type. Its place in JSON that they never saw would not help them.
impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        let place = format!(" at line {} column {}", error.line(), error.column());
        let message = error.to_string();
        Self { message: message.trim_end_matches(&place).into(), kind: Kind::Input {} }
    }
}

impl Failure {
    pub(crate) fn of_panic(_: Box<dyn Any + Send>) -> Self {
        Self { message: "callgate has met a fault of its own".into(), kind: Kind::Engine {} }
    }

    pub fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }
}
