//! Opens, shows and lists sessions.

use serde::Deserialize;

use super::asked::Asked;
use super::reply::{Handled, Reply};
use crate::app::App;
use crate::data::{NewSession, Opened};
use crate::refusal::Refusal;
use crate::who::Who;

#[derive(Deserialize)]
struct Body {
    #[serde(default)]
    agent: String,
    project: Option<String>,
}

/// Opens a session, unless it is another runner's.
pub(super) fn open_own(app: &App, who: &Who, new: NewSession) -> Result<Opened, Refusal> {
    let opened = app.data.open_session(who, new)?;
    if opened.session["owner"] != who.name || opened.session["runner"] != who.runner {
        return Err(Refusal::conflict("that session is another runner's"));
    }
    Ok(opened)
}

pub(super) fn open(app: &App, asked: &Asked) -> Handled {
    let Body { agent, project } = asked.json()?;
    let new = NewSession { id: &asked.name, agent: &agent, project: &project.unwrap_or_default() };
    let Opened { session, is_new } = open_own(app, &asked.who, new)?;
    if is_new { Reply::created(&session) } else { Reply::json(&session) }
}

pub(super) fn show(app: &App, asked: &Asked) -> Handled {
    match app.data.session(&asked.name)? {
        Some(session) if asked.who.may_see(session["owner"].as_str()) => Reply::json(&session),
        _ => Err(Refusal::not_found("there is no such session")),
    }
}

pub(super) fn list(app: &App, asked: &Asked) -> Handled {
    Reply::json(&app.data.sessions(asked.limit()?)?)
}
