//! One row of the table of routes.

use super::asked::Asked;
use super::reply::Handled;
use crate::app::App;
use crate::who::Role;

#[derive(Clone, Copy)]
pub(crate) enum Method {
    Get,
    Post,
    Put,
    Delete,
}

impl Method {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Delete => "DELETE",
        }
    }
}

pub(crate) type Handle = fn(&App, &Asked) -> Handled;

#[derive(Clone, Copy)]
pub(crate) enum Handler {
    Plain(Handle),
    /// A stream that stays open.
    Events,
    /// The document that is made from the table itself.
    OpenApi,
}

/// What a body holds. The schemas are in `schemas.json`.
#[derive(Clone, Copy)]
pub(crate) enum Shape {
    One(&'static str),
    List(&'static str),
    /// A media type, with no schema.
    Media(&'static str),
}

pub(crate) struct Route {
    pub(crate) method: Method,
    pub(crate) path: &'static str,
    pub(crate) handler: Handler,
    /// Beside the admin.
    pub(crate) roles: &'static [Role],
    pub(crate) query: &'static [&'static str],
    pub(crate) body: Option<Shape>,
    /// The most that the body may hold.
    pub(crate) mebibytes: usize,
    /// Runners send it their backlogs, so it may not take every thread.
    pub(crate) is_bulk: bool,
    pub(crate) reply: Shape,
    pub(crate) summary: &'static str,
}

impl Route {
    /// A route for the admin alone, until `roles` names others.
    pub(super) const fn new(method: Method, path: &'static str, handler: Handler) -> Self {
        let reply = Shape::Media("application/json");
        Self {
            method,
            path,
            handler,
            roles: &[],
            query: &[],
            body: None,
            mebibytes: 1,
            is_bulk: false,
            reply,
            summary: "",
        }
    }

    pub(super) const fn roles(self, roles: &'static [Role]) -> Self {
        Self { roles, ..self }
    }

    pub(super) const fn query(self, query: &'static [&'static str]) -> Self {
        Self { query, ..self }
    }

    pub(super) const fn takes(self, body: Shape) -> Self {
        Self { body: Some(body), ..self }
    }

    pub(super) const fn mebibytes(self, mebibytes: usize) -> Self {
        Self { mebibytes, ..self }
    }

    pub(super) const fn bulk(self) -> Self {
        Self { is_bulk: true, ..self }
    }

    pub(super) const fn gives(self, reply: Shape) -> Self {
        Self { reply, ..self }
    }

    pub(super) const fn summary(self, summary: &'static str) -> Self {
        Self { summary, ..self }
    }
}
