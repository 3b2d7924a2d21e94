//! The OpenAPI document. aide makes it from the handlers' types, and this says how ours appear in it.

use std::sync::Arc;

use aide::OperationOutput;
use aide::generate::GenContext;
use aide::openapi::{MediaType, OpenApi, Operation, ReferenceOr, Response, SecurityScheme, StatusCode};
use aide::transform::{TransformOpenApi, TransformOperation};
use axum::Json;
use callgate_fleet::wire::ErrorBody;
use schemars::JsonSchema;

use super::reply::Reply;
use crate::refusal::Refusal;

pub(crate) type Document = Arc<OpenApi>;

const SCHEME: &str = "token";

pub(crate) fn describe_api(api: TransformOpenApi) -> TransformOpenApi {
    let bearer = SecurityScheme::Http {
        scheme: "bearer".into(),
        bearer_format: None,
        description: None,
        extensions: Default::default(),
    };
    api.title("callgate").version("1").security_scheme(SCHEME, bearer).security_requirement(SCHEME)
}

/// For a route that needs no token. An empty requirement is met by anyone.
pub(crate) fn without_token(mut operation: TransformOperation) -> TransformOperation {
    operation.inner_mut().security.push(Default::default());
    operation
}

fn set_success(operation: &mut Operation, response: Response) {
    let response = ReferenceOr::Item(Response { description: "Done".into(), ..response });
    operation.responses.get_or_insert_default().responses.insert(StatusCode::Range(2), response);
}

/// For a route that gives something other than JSON of a known shape.
pub(crate) fn describe_media<'a>(mut operation: TransformOperation<'a>, media: &str) -> TransformOperation<'a> {
    let content = [(media.into(), MediaType::default())].into();
    set_success(operation.inner_mut(), Response { content, ..Response::default() });
    operation
}

impl<T: JsonSchema> OperationOutput for Reply<T> {
    type Inner = T;

    fn inferred_responses(context: &mut GenContext, operation: &mut Operation) -> Vec<(Option<u16>, Response)> {
        let response = Json::<T>::operation_response(context, operation).unwrap_or_default();
        set_success(operation, response);
        Vec::new()
    }
}

impl OperationOutput for Refusal {
    type Inner = ErrorBody;

    fn inferred_responses(context: &mut GenContext, operation: &mut Operation) -> Vec<(Option<u16>, Response)> {
        let response = Json::<ErrorBody>::operation_response(context, operation).unwrap_or_default();
        vec![(None, Response { description: "Refused. After 429 or 503, try again".into(), ..response })]
    }
}
