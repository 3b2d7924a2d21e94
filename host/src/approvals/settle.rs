//! Takes an ask to the queue, and waits there if it may.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::{Change, Door, Extent, POLL, Queue, Request, Status, after, context, request};
use crate::gate::Judged;
use crate::remote::Remote;
use crate::runtime::wit::{self, Mode};
use crate::{Decision, Error, Gate, Verdict, text};

/// Ends the reason of an ask that is denied for want of a person. A replay knows such asks by it.
pub(crate) const NOBODY: &str = "It needs a person's approval, and nobody is there. Do not retry it or work around it. Carry on without it, and say what is left undone.";
/// What one exchange with a server may take, so that a hook can still say why it failed.
const HOOK_PATIENCE: Duration = Duration::from_secs(6);
/// The time after a hold for a last look at a server.
const LAST_LOOK: Duration = Duration::from_millis(700);
/// How often in a row a call may lose a race for a request before it gives up.
const ROUNDS: usize = 16;

/// How an ask ended.
#[derive(PartialEq, Eq)]
pub(crate) enum Outcome {
    /// The decision stands as it now is. If it is still an ask, the caller prompts.
    Decided,
    /// It is an ask that must be blocked for now, with this advice for the model.
    Blocked(String),
}

impl Gate {
    /// Takes an ask to the queue, and amends the decision by what a person has said or says.
    pub(crate) fn settle(&self, judged: &mut Judged, door: &Door) -> Outcome {
        if judged.decision.verdict != Verdict::Ask {
            return Outcome::Decided;
        }
        match self.remote() {
            Ok(None) => self.settle_in(&*self.0.store, judged, door),
            Ok(Some(mut remote)) => {
                (remote.run, remote.patience) = (judged.record.run.clone(), door.hold_until.map(|_| HOOK_PATIENCE));
                remote.deadline = door.hold_until.map(|until| until + LAST_LOOK);
                self.settle_in(&remote, judged, door)
            }
            Err(error) => {
                judged.decision = Decision::failed(&error);
                Outcome::Decided
            }
        }
    }

    /// The team server, if this machine has one.
    pub(crate) fn remote(&self) -> Result<Option<Remote>, Error> {
        self.0.store.server()?.map(|settings| crate::remote::sync::connect(self, settings)).transpose()
    }

    /// The server's queue, or else this machine's.
    pub(crate) fn queue(&self) -> Result<Arc<dyn Queue>, Error> {
        Ok(self.remote()?.map_or_else(|| self.0.store.clone() as Arc<dyn Queue>, |remote| Arc::new(remote)))
    }

    pub(crate) fn settle_in(&self, queue: &dyn Queue, judged: &mut Judged, door: &Door) -> Outcome {
        if judged.decision.verdict != Verdict::Ask {
            return Outcome::Decided;
        }
        self.consult(queue, judged, door).unwrap_or_else(|error| {
            let asked = std::mem::replace(&mut judged.decision, Decision::failed(&error));
            if matches!(error, Error::Server { .. }) {
                judged.decision.reason =
                    format!("{} This needs a person's approval, and {}", asked.reason, judged.decision.reason);
            }
            Outcome::Decided
        })
    }

    fn consult(&self, queue: &dyn Queue, judged: &mut Judged, door: &Door) -> Result<Outcome, Error> {
        let generation = judged.generation.clone().ok_or_else(|| Error::Engine("an ask has no policy".into()))?;
        let start = Instant::now();
        let (mut waiting_on, mut rounds, mut lost) = (None::<String>, 0, Vec::new());
        loop {
            rounds += 1;
            if rounds > ROUNDS {
                return Err(Error::Input("the call's request keeps changing. Try again".into()));
            }
            let now = Timestamp::now();
            let requests = queue.requests(now, Some(&door.scope))?;
            let grants = requests
                .iter()
                .filter(|request| !lost.contains(&request.id))
                .flat_map(|request| request.grants(&door.name, now));
            let grants =
                grants.filter(|grant| !door.only_grants || matches!(grant.cover, wit::Cover::Call(_))).collect();
            let facts = wit::Facts {
                now: now.as_second().unsigned_abs(),
                scope: door.scope.clone(),
                grants,
                objected: judged.objected,
            };
            let standing = generation.with_instance(|instance, policy| {
                instance.recall(door.is_afar.then_some(&Vec::new()));
                let standing = instance.settle(policy, &judged.call, &facts);
                instance.recall(None);
                standing
            })?;
            if let Some(request) =
                standing.grant.as_ref().and_then(|id| requests.iter().find(|request| request.id == *id))
            {
                if request.extent == Some(Extent::Once) {
                    let attempt = text::random_id(8)?;
                    match queue.change(&request.id, &Change::Claim { door: door.name.clone(), attempt }) {
                        // Another call was quicker, so this one needs a decision of its own.
                        Err(Error::Input(_)) => {
                            lost.push(request.id.clone());
                            continue;
                        }
                        claimed => claimed?,
                    };
                }
                apply(request, judged);
                return Ok(Outcome::Decided);
            }
            let mode = match (standing.settings.mode, door.mode) {
                (Mode::Deny, _) => Mode::Deny,
                (Mode::Prompt, None) if door.unattended => Mode::Queue,
                (stated, chosen) => chosen.unwrap_or(stated),
            };
            if door.only_grants || mode == Mode::Prompt && door.prompts {
                return Ok(Outcome::Decided);
            }
            if mode == Mode::Deny {
                judged.decision.verdict = Verdict::Deny;
                judged.decision.reason = format!("{} {NOBODY}", judged.decision.reason);
                return Ok(Outcome::Decided);
            }
            let is_open =
                |id: &String| requests.iter().any(|request| request.id == *id && request.status == Status::Pending);
            let id = match waiting_on.take().filter(is_open) {
                Some(id) => id,
                None => {
                    let request = queue.submit(self.request(judged, door, &standing, now)?, now)?;
                    if request.status != Status::Pending {
                        continue;
                    }
                    request.id
                }
            };
            judged.record.request = Some(id.clone());
            let is_late = door.hold_until.is_some_and(|until| Instant::now() + POLL >= until)
                || start.elapsed().as_secs() >= standing.settings.wait_seconds;
            if mode != Mode::Wait || is_late || !(door.is_wanted)() {
                let advice = "Do not work around this, and do not run that command yourself. End your turn and tell the user. Once it is approved, make exactly the same call again.";
                return Ok(Outcome::Blocked(format!(
                    "It waits for a person, who can approve it with: callgate approvals approve {id} \n{advice}"
                )));
            }
            let left = Duration::from_secs(standing.settings.wait_seconds).saturating_sub(start.elapsed());
            queue.pause(
                &id,
                door.hold_until.map_or(left, |until| left.min(until.saturating_duration_since(Instant::now()))),
            );
            (waiting_on, rounds) = (Some(id), 0);
        }
    }

    /// The call as a person should see it. `file` is the one that it would replace.
    pub(crate) fn preview(&self, call: &wit::Call, file: Option<&str>) -> Result<String, Error> {
        self.engine()?.instance()?.preview(call, file.and_then(context::present_text).as_deref())
    }

    fn request(
        &self,
        judged: &Judged,
        door: &Door,
        standing: &wit::Standing,
        now: Timestamp,
    ) -> Result<Request, Error> {
        let Judged { call, decision, record, .. } = judged;
        let cwd = Some(&call.cwd).filter(|cwd| !cwd.is_empty()).or(call.workspace.first()).cloned().unwrap_or_default();
        Ok(Request {
            version: request::VERSION,
            id: text::random_id(5)?,
            status: Status::Pending,
            created_at: now,
            expires_at: after(now, standing.settings.request_seconds),
            agent: call.agent.clone(),
            session: record.session.clone(),
            task: record.task.clone(),
            run: record.run.clone(),
            tool: text::start(&call.tool, 1_024).into(),
            server: standing.identity.server.clone(),
            preview: self.preview(call, standing.file.as_deref().filter(|_| !door.is_afar))?,
            rule: decision.rule.clone(),
            reason: decision.reason.clone(),
            context: if door.is_afar {
                context::Context::default()
            } else {
                context::gather(self.clone(), &cwd, door.transcript.clone())
            },
            cwd,
            scope: door.scope.clone(),
            key: standing.identity.key.clone(),
            lease: standing.lease.as_ref().and_then(request::Lease::of),
            grant_seconds: standing.settings.grant_seconds,
            extent: None,
            decided_by: None,
            decided_at: None,
            note: None,
            claims: Vec::new(),
            attempts: Vec::new(),
            owner: None,
            runner: None,
        })
    }
}

fn apply(request: &Request, judged: &mut Judged) {
    let by = text::printable(request.decided_by.as_deref().unwrap_or("a person"));
    let note = request.note.as_ref().map(|note| format!(" Their note: {}", text::printable(note))).unwrap_or_default();
    (judged.record.request, judged.record.by) = (Some(request.id.clone()), request.decided_by.clone());
    (judged.decision.verdict, judged.decision.reason) = match request.status {
        Status::Approved => (Verdict::Allow, format!("Approved by {by}.{note}")),
        Status::Skipped => (Verdict::Deny, format!("Skipped by {by}. Do not retry it: carry on with the rest.{note}")),
        _ => (Verdict::Deny, format!("Denied by {by}. Do not retry it or work around it.{note}")),
    };
}
