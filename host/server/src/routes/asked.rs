//! What a handler is given.

use std::collections::BTreeMap;

use axum::body::Bytes;
use axum::http::HeaderMap;
use callgate_core::text;
use serde::de::DeserializeOwned;

use crate::refusal::Refusal;
use crate::who::Who;

/// A number in a query is read as a float, which is exact up to this.
pub(super) const LARGEST_NUMBER: f64 = 9e15;

/// A request that has passed the guard.
pub(crate) struct Asked {
    pub(crate) who: Who,
    /// What the path has in place of its `{…}`.
    pub(crate) name: String,
    pub(crate) query: BTreeMap<String, String>,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

impl Asked {
    /// An empty body is `{}`.
    pub(super) fn json<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        let body = text::without_bom(&self.body).trim_ascii();
        let json = if body.is_empty() { b"{}" } else { body };
        serde_json::from_slice(json).map_err(|error| {
            Refusal::bad_request(format!("the body cannot be read: {}", text::start(&error.to_string(), 300)))
        })
    }

    pub(super) fn parameter(&self, key: &str) -> Option<&str> {
        self.query.get(key).map(String::as_str)
    }

    pub(crate) fn number(&self, key: &str, default: f64, most: f64) -> Result<f64, Refusal> {
        let Some(text) = self.parameter(key) else { return Ok(default) };
        match text.parse() {
            Ok(number) if (0.0..=most).contains(&number) => Ok(number),
            _ => Err(Refusal::bad_request(format!("`{key}` must be a number from 0 to {most}"))),
        }
    }

    /// The most items on a page.
    pub(super) fn limit(&self) -> Result<usize, Refusal> {
        Ok(self.number("limit", 50.0, 1_000.0)? as usize)
    }
}
