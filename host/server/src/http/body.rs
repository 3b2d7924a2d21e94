//! Bodies, bounded in size and in time. None needs a `Content-Type`, so that a bare `curl -d` works.

use std::marker::PhantomData;
use std::time::Duration;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::{MediaType, Operation, RequestBody, SchemaObject};
use aide::operation::set_body;
use axum::body::{Bytes, HttpBody, to_bytes};
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use callgate_core::text;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::refusal::Refusal;

const PATIENCE: Duration = Duration::from_secs(60);

async fn read(request: Request, mebibytes: usize) -> Result<Bytes, Refusal> {
    let limit = mebibytes << 20;
    let too_large = || Refusal::too_large(format!("the body is larger than {mebibytes} MiB, or was cut short"));
    if request.body().size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    match timeout(PATIENCE, to_bytes(request.into_body(), limit)).await {
        Ok(body) => body.map_err(|_| too_large()),
        Err(_) => Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time")),
    }
}

fn describe(types: &[&str], schema: Option<Schema>, mebibytes: usize) -> RequestBody {
    let schema = schema.map(|json_schema| SchemaObject { json_schema, example: None, external_docs: None });
    let media = MediaType { schema, ..MediaType::default() };
    let content = types.iter().map(|&name| (name.into(), media.clone())).collect();
    RequestBody { description: Some(format!("Up to {mebibytes} MiB")), content, ..RequestBody::default() }
}

/// What a body holds that is taken as bytes.
pub(crate) trait Media {
    const TYPES: &[&str];
    const MEBIBYTES: usize;

    fn schema(_: &mut GenContext) -> Option<Schema> {
        None
    }
}

pub(crate) struct Upload<M> {
    pub(crate) bytes: Bytes,
    media: PhantomData<fn(M)>,
}

impl<S: Sync, M: Media> FromRequest<S> for Upload<M> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self, Refusal> {
        Ok(Self { bytes: read(request, M::MEBIBYTES).await?, media: PhantomData })
    }
}

impl<M: Media> OperationInput for Upload<M> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let body = describe(M::TYPES, M::schema(context), M::MEBIBYTES);
        set_body(context, operation, body);
    }
}

/// It is parsed only when it is asked for, so that a large one holds up no thread that serves connections.
pub(crate) struct JsonBody<T, const MEBIBYTES: usize = 1> {
    bytes: Bytes,
    shape: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned, const MEBIBYTES: usize> JsonBody<T, MEBIBYTES> {
    /// An empty body is `{}`.
    pub(crate) fn parse(&self) -> Result<T, Refusal> {
        let body = text::without_bom(&self.bytes).trim_ascii();
        let json = if body.is_empty() { b"{}" } else { body };
        serde_json::from_slice(json).map_err(|error| {
            Refusal::bad_request(format!("the body cannot be read: {}", text::start(&error.to_string(), 300)))
        })
    }
}

impl<S: Sync, T, const MEBIBYTES: usize> FromRequest<S> for JsonBody<T, MEBIBYTES> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self, Refusal> {
        Ok(Self { bytes: read(request, MEBIBYTES).await?, shape: PhantomData })
    }
}

impl<T: JsonSchema, const MEBIBYTES: usize> OperationInput for JsonBody<T, MEBIBYTES> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let body = describe(&["application/json"], Some(context.schema.subschema_for::<T>()), MEBIBYTES);
        set_body(context, operation, body);
    }
}
