//! What a handler gives back.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use crate::refusal::Refusal;

pub(super) type Handled = Result<Reply, Refusal>;

pub(crate) struct Reply {
    status: StatusCode,
    content_type: &'static str,
    body: String,
    /// It shows a request that waits for a person, so a caller that can wait is better served later.
    pub(crate) is_pending: bool,
}

impl Reply {
    pub(crate) fn json(value: &impl Serialize) -> Handled {
        let body = serde_json::to_string(value).map_err(|_| Refusal::internal())?;
        Ok(Self { status: StatusCode::OK, content_type: "application/json", body, is_pending: false })
    }

    pub(super) fn created(value: &impl Serialize) -> Handled {
        Ok(Self { status: StatusCode::CREATED, ..Self::json(value)? })
    }

    pub(super) fn pending(value: &impl Serialize) -> Handled {
        Ok(Self { is_pending: true, ..Self::json(value)? })
    }

    pub(super) fn prometheus(body: String) -> Self {
        Self { status: StatusCode::OK, content_type: "text/plain; version=0.0.4", body, is_pending: false }
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        (self.status, [(header::CONTENT_TYPE, self.content_type)], self.body).into_response()
    }
}
