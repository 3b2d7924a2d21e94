//! Finds a call that prompted, in the ledger or in this machine's queue.

use std::path::Path;

use callgate_core::answer::Status;
use callgate_core::ledger::Ledger;
use callgate_core::past::{self, Past};
use callgate_core::policy::Policies;
use callgate_core::queue::{LocalQueue, Queue, Request};
use callgate_core::remedy::{self, Remedy};
use callgate_core::{Error, State, Verdict, wit};
use jiff::{SignedDuration, Timestamp};

use super::refusal;
use crate::subject;

/// How far back a prompt is looked for. The short look spares reading a long ledger.
const LOOKS: [SignedDuration; 2] = [SignedDuration::from_hours(1), SignedDuration::from_hours(30 * 24)];

/// The last call that was asked about, or was left to the agent's own prompt. With a workspace, the last one there.
pub fn last(state: &State, policies: &Policies, workspace: Option<&str>) -> Result<wit::Call, Error> {
    let now = Timestamp::now();
    let is_there = |roots: &[String]| workspace.is_none_or(|wanted| roots.iter().any(|root| root == wanted));
    let recorded = last_recorded(&Ledger::new(state), policies, now, is_there)?;
    let recorded_at = recorded.as_ref().and_then(|past| past.time.parse::<Timestamp>().ok());
    // A call that is still held is not in the ledger yet.
    let is_later = |request: &Request| {
        request.status == Status::Pending
            && Some(request.created_at) > recorded_at
            && recorded.as_ref().is_none_or(|past| past.request.as_ref() != Some(&request.id))
            && workspace.is_none_or(|wanted| Path::new(&request.cwd).starts_with(wanted))
    };
    if let Some(held) = LocalQueue::new(state).requests(now, None)?.into_iter().rfind(is_later) {
        return Ok(remedy_of(held)?.call);
    }
    let past = recorded.ok_or_else(|| refusal("no call has prompted in the last 30 days. Name the command instead"))?;
    let call = past.call.inner;
    if remedy::has_masked_secret(&call.args, past.is_masked) {
        return Err(refusal(format!(
            "the last call that prompted has secrets in it, which the ledger has masked ({}). Name the command without them",
            subject::of_json(call.server.as_deref(), &call.tool, &call.args)
        )));
    }
    Ok(call)
}

fn last_recorded(
    ledger: &Ledger,
    policies: &Policies,
    now: Timestamp,
    is_there: impl Fn(&[String]) -> bool,
) -> Result<Option<Past>, Error> {
    for look in LOOKS {
        let mut since_last_ask = Vec::new();
        past::each_recorded(ledger, now.checked_sub(look).ok(), |past| {
            let Some(ruled) = past.ruled.as_ref().filter(|_| is_there(&past.call.inner.workspace)) else {
                return Ok(());
            };
            if ruled.verdict == Verdict::Ask {
                since_last_ask.clear();
            }
            if matches!(ruled.verdict, Verdict::Ask | Verdict::Pass) {
                since_last_ask.push(past);
            }
            Ok(())
        })?;
        for past in since_last_ask.into_iter().rev() {
            // Agents do not prompt for their own tools that touch nothing, such as a list of todos.
            let is_ask = past.ruled.as_ref().is_some_and(|ruled| ruled.verdict == Verdict::Ask);
            if is_ask || policies.current(&[])?.has_effects(&past.call.inner)? {
                return Ok(Some(past));
            }
        }
    }
    Ok(None)
}

/// How the ask of a request in this machine's queue can be ended.
pub fn requested(state: &State, id: &str) -> Result<Remedy, Error> {
    let request = LocalQueue::new(state).request(id)?;
    remedy_of(request.ok_or_else(|| refusal(format!("this machine's queue has no request `{id}`")))?)
}

fn remedy_of(request: Request) -> Result<Remedy, Error> {
    let Request { id, rule, remedy, .. } = request;
    remedy.map(|remedy| *remedy).ok_or_else(|| {
        refusal(format!(
            "no narrow rule of yours can lift the ask of request {id} [{rule}], or its call has secrets in it"
        ))
    })
}
