//! Makes the request for an ask.

use jiff::Timestamp;

use super::context;
use super::door::Door;
use super::judge::Judged;
use super::preview::{Detail, Previewer};
use crate::error::Error;
use crate::progress::Reducers;
use crate::queue::{self, Context, Lease, Request};
use crate::text;
use crate::wit::Standing;

pub(super) fn new(
    judged: &Judged,
    door: &Door,
    standing: &Standing,
    scope: String,
    now: Timestamp,
    reducers: &Reducers,
) -> Result<Request, Error> {
    let call = &judged.call.inner;
    let cwd = if call.cwd.is_empty() { call.workspace.first().cloned().unwrap_or_default() } else { call.cwd.clone() };
    let previewer = Previewer { judged, file: standing.file.as_deref(), origin: door.origin() };
    let mut context = Context::default();
    if door.remote.is_none() {
        context = context::gather(reducers, &cwd, judged.call.transcript.clone());
    }
    if let Some(masked) = &judged.masked {
        masked.hide(&mut context.message);
    }
    Ok(Request {
        id: text::random_id(5)?,
        created_at: now,
        expires_at: queue::after(now, standing.settings.request_seconds),
        agent: call.agent.clone(),
        session: judged.entry.session.clone(),
        task: door.task.clone(),
        run: door.run.clone(),
        tool: text::start(&call.tool, 1_024).into(),
        server: standing.identity.server.clone(),
        cwd,
        preview: previewer.preview(Detail::Diff)?,
        rule: judged.decision.rule.clone(),
        reason: judged.decision.reason.clone(),
        context,
        scope,
        lease: standing.lease.as_ref().and_then(Lease::of),
        person: judged.entry.person.clone(),
        repository: judged.entry.repository.clone(),
        subject: judged.subject(),
        remedy: judged.remedy.clone().map(Box::new),
        ..Request::blank(standing.identity.key.clone(), standing.settings.grant_seconds)
    })
}
