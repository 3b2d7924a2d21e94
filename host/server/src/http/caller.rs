//! The extractor that every route of the API starts with. Its type says which roles may call the route.

use std::marker::PhantomData;
use std::net::IpAddr;
use std::sync::Arc;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use aide::operation::{ParamLocation, add_parameters, parameters_from_schema};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use callgate_fleet::wire::Role;
use schemars::json_schema;

use super::auth;
use crate::app::App;
use crate::refusal::Refusal;
use crate::who::Who;

pub(crate) trait Audience {
    const ROLES: &[Role];
}

pub(crate) struct Runners;
pub(crate) struct Approvers;
pub(crate) struct Anyone;
pub(crate) struct Admins;

impl Audience for Runners {
    const ROLES: &[Role] = &[Role::Runner, Role::Admin];
}

impl Audience for Approvers {
    const ROLES: &[Role] = &[Role::Approver, Role::Admin];
}

impl Audience for Anyone {
    const ROLES: &[Role] = &[Role::Runner, Role::Approver, Role::Admin];
}

impl Audience for Admins {
    const ROLES: &[Role] = &[Role::Admin];
}

/// A request from this site, with a token that holds, is within its rate, and has one of the audience's roles.
pub(crate) struct Caller<A> {
    pub(crate) who: Who,
    audience: PhantomData<fn(A)>,
}

impl<A: Audience> FromRequestParts<Arc<App>> for Caller<A> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Refusal> {
        auth::check_origin(&parts.method, &parts.headers)?;
        let peer = *parts.extensions.get::<IpAddr>().ok_or_else(Refusal::internal)?;
        let who = auth::identify(app, &parts.headers, peer).await?;
        if !A::ROLES.contains(&who.role) {
            return Err(Refusal::forbidden(format!("the role {} may not do this", who.role.name())));
        }
        Ok(Self { who, audience: PhantomData })
    }
}

impl<A: Audience> OperationInput for Caller<A> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        operation.extensions.insert("x-roles".into(), A::ROLES.iter().map(|role| role.name()).collect());
        let runner = json_schema!({"type": "string", "description": "Tells apart the machines that share a token"});
        let headers = json_schema!({"properties": {"X-Callgate-Runner": runner}});
        let parameters = parameters_from_schema(context, headers, ParamLocation::Header);
        add_parameters(context, operation, parameters);
    }
}
