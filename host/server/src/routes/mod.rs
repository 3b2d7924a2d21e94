//! The API as one table, from which both the router and the OpenAPI document are made.

mod approvals;
mod asked;
mod carried;
mod decide;
mod feed;
mod handouts;
mod ledger;
mod reply;
mod route;
mod runners;
mod sessions;
mod submit;
mod table;

pub(crate) use self::asked::Asked;
pub(crate) use self::reply::Reply;
pub(crate) use self::route::{Handle, Handler, Method, Route, Shape};
pub(crate) use self::table::ROUTES;
