//! What an auditor reads from a server, and what an admin changes on it.

use callgate_core::Error;
use callgate_core::connection::ServerSettings;
use callgate_core::gate::Exchange;
use callgate_core::modules::Signature;
use jiff::Timestamp;
use reqwest::{Method, RequestBuilder};
use serde::Serialize;

use crate::api::Api;
use crate::wire::{
    Fields, Handout, MadeToken, NewToken, NewTrial, Outcome, SIGNATURE_HEADER, Spend, Stored, TokenInfo, Trial,
    Version, VersionDetail,
};

/// A server's API, with a person's token.
pub struct Operator(Api);

/// Which entries are wanted.
pub struct Wanted {
    pub fields: Fields,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

/// Where a page of entries starts.
#[derive(Clone, Copy)]
pub enum Start {
    /// Oldest first, with no gap.
    After(u64),
    /// Latest first.
    Before(Option<u64>),
}

pub enum Draft {
    Policy(Vec<u8>),
    Module { name: String, wasm: Vec<u8>, signature: Option<Signature> },
}

/// The server takes an empty parameter for one that is not given.
fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn json(value: &impl Serialize) -> String {
    serde_json::json!(value).to_string()
}

fn with_json(value: &impl Serialize) -> impl FnOnce(RequestBuilder) -> RequestBuilder {
    |request| request.header("content-type", "application/json").body(json(value))
}

impl Operator {
    /// The most entries on a page.
    pub const PAGE: usize = 500;

    pub fn new(server: ServerSettings) -> Result<Self, Error> {
        Api::new(server, None, Exchange::default()).map(Self)
    }

    pub fn entries(&self, wanted: &Wanted, start: Start) -> Result<Vec<Stored>, Error> {
        let (direction, id) = match start {
            Start::After(id) => ("after", id.to_string()),
            Start::Before(id) => ("before", or_empty(id)),
        };
        let (since, until, limit) = (or_empty(wanted.since), or_empty(wanted.until), Self::PAGE.to_string());
        let mut query = Vec::from(wanted.fields.each());
        query.extend([
            ("q", &*wanted.fields.q),
            ("since", &since),
            ("until", &until),
            ("limit", &limit),
            (direction, &id),
        ]);
        query.retain(|(_, value)| !value.is_empty());
        let page: Vec<Stored> = self.0.get(&["ledger"], &query)?;
        // A server of an earlier release ignores `after`, and reading on from its answer would never end.
        if let Start::After(after) = start
            && !(page.iter().all(|stored| stored.id > after) && page.is_sorted_by_key(|stored| stored.id))
        {
            return Err(crate::api::bad_response("it cannot read forwards. It may need an upgrade"));
        }
        Ok(page)
    }

    /// From the first to the last of these days in UTC.
    pub fn spend(&self, since: Option<&str>, until: Option<&str>) -> Result<Spend, Error> {
        self.0.get(&["spend"], &[("since", &or_empty(since)), ("until", &or_empty(until))])
    }

    pub fn tokens(&self) -> Result<Vec<TokenInfo>, Error> {
        self.0.get(&["tokens"], &[])
    }

    pub fn add_token(&self, new: &NewToken) -> Result<MadeToken, Error> {
        self.0.change(Method::POST, &["tokens"], with_json(new))
    }

    pub fn remove_token(&self, name: &str) -> Result<TokenInfo, Error> {
        self.0.change(Method::DELETE, &["tokens", name], |request| request)
    }

    /// The latest first.
    pub fn versions(&self, module: Option<&str>, limit: u64) -> Result<Vec<Version>, Error> {
        self.0.get(&["versions"], &[("module", &or_empty(module)), ("limit", &limit.to_string())])
    }

    /// The published version of a module, or else of the policy.
    pub fn published(&self, module: Option<&str>) -> Result<Option<Version>, Error> {
        let subject = module.map_or(("policy", "true"), |module| ("module", module));
        Ok(self.0.get::<Vec<Version>>(&["versions"], &[subject, ("published", "true")])?.pop())
    }

    pub fn version(&self, version: u64, against: Option<u64>) -> Result<VersionDetail, Error> {
        self.0.get(&["versions", &version.to_string()], &[("against", &or_empty(against))])
    }

    pub fn draft(&self, draft: Draft, note: &str) -> Result<Version, Error> {
        self.0.change(Method::POST, &["versions"], |request| match draft {
            Draft::Policy(text) => request.query(&[("note", note)]).body(text),
            Draft::Module { name, wasm, signature } => {
                let request = request.query(&[("note", note), ("module", &name)]).body(wasm);
                match signature {
                    Some(signature) => request.header(SIGNATURE_HEADER, json(&signature)),
                    None => request,
                }
            }
        })
    }

    pub fn replay(&self, version: u64, since: Option<Timestamp>, limit: Option<u64>) -> Result<Outcome, Error> {
        let query = [("since", or_empty(since)), ("limit", or_empty(limit))];
        self.0.change(Method::POST, &["versions", &version.to_string(), "replay"], |request| request.query(&query))
    }

    pub fn publish(&self, version: u64) -> Result<Handout, Error> {
        self.0.change(Method::POST, &["versions", &version.to_string(), "publish"], |request| request)
    }

    pub fn roll_back(&self, version: u64) -> Result<Handout, Error> {
        self.0.change(Method::POST, &["versions", &version.to_string(), "rollback"], |request| request)
    }

    pub fn trial(&self) -> Result<Option<Trial>, Error> {
        self.0.get(&["trial"], &[])
    }

    pub fn start_trial(&self, new: &NewTrial) -> Result<Option<Trial>, Error> {
        self.0.change(Method::PUT, &["trial"], with_json(new))
    }

    /// Gives it as it ended.
    pub fn end_trial(&self) -> Result<Option<Trial>, Error> {
        self.0.change(Method::DELETE, &["trial"], |request| request)
    }
}
