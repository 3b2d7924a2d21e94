//! The API. Each module has its own routes, and a handler's types say who may call it, with what, and what it gives.

mod approvals;
mod carried;
mod decide;
mod events;
mod feed;
mod gains;
mod handouts;
mod ledger;
mod runners;
mod sessions;
mod status;
mod submit;
mod tokens;
mod trial;
mod versions;

use std::sync::Arc;

use aide::axum::ApiRouter;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::app::App;

type Routes = ApiRouter<Arc<App>>;

#[derive(Deserialize, JsonSchema)]
struct Id {
    id: String,
}

#[derive(Deserialize, JsonSchema)]
struct Name {
    name: String,
}

pub(crate) fn api() -> Routes {
    let parts = [
        decide::routes(),
        approvals::routes(),
        submit::routes(),
        events::routes(),
        ledger::routes(),
        sessions::routes(),
        feed::routes(),
        runners::routes(),
        handouts::routes(),
        versions::routes(),
        trial::routes(),
        tokens::routes(),
        status::routes(),
    ];
    parts.into_iter().fold(Routes::new(), Routes::merge)
}
