//! What a handler gives back.

use std::marker::PhantomData;

use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use callgate_core::text;
use serde::Serialize;

use crate::refusal::Refusal;

pub(crate) type Handled<T> = Result<Reply<T>, Refusal>;

/// A `T` as JSON. It is written when it is made, so that a large one holds up no thread that serves connections.
pub(crate) struct Reply<T> {
    status: StatusCode,
    json: String,
    tag: Option<String>,
    shape: PhantomData<fn() -> T>,
}

impl<T: Serialize> Reply<T> {
    pub(crate) fn of(value: &T) -> Handled<T> {
        let json = serde_json::to_string(value).map_err(|_| Refusal::internal())?;
        Ok(Self { status: StatusCode::OK, json, tag: None, shape: PhantomData })
    }

    pub(crate) fn created(value: &T) -> Handled<T> {
        Ok(Self { status: StatusCode::CREATED, ..Self::of(value)? })
    }

    /// With an `ETag`, and with no body for a client that has this one already.
    pub(crate) fn tagged(value: &T, headers: &HeaderMap) -> Handled<T> {
        let reply = Self::of(value)?;
        let tag = format!("\"{}\"", &text::sha256(&reply.json)[..32]);
        // A proxy that compresses puts `W/` before it.
        let known = headers.get(header::IF_NONE_MATCH).and_then(|known| known.to_str().ok());
        if known.is_some_and(|known| known.contains(&tag)) {
            return Ok(Self { status: StatusCode::NOT_MODIFIED, json: String::new(), tag: Some(tag), ..reply });
        }
        Ok(Self { tag: Some(tag), ..reply })
    }
}

impl<T> IntoResponse for Reply<T> {
    fn into_response(self) -> Response {
        let tag = self.tag.map(|tag| [(header::ETAG, tag)]);
        (self.status, [(header::CONTENT_TYPE, "application/json")], tag, self.json).into_response()
    }
}
