//! The second step of a decision: takes an ask to a person, and waits for them if it may.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::door::{Asks, Caller, Door, Prompted, Question, Said};
use super::judge::Judged;
use super::preview::Previewer;
use super::{approvers, request, team};
use crate::alert::{self, Notifier};
use crate::answer::{Extent, Status};
use crate::decision::{Cause, Decision, Verdict};
use crate::error::Error;
use crate::progress::Reducers;
use crate::queue::{self, Approvers, Change, POLL, Queue, Request};
use crate::text;
use crate::wit::{self, Mode, Standing};
use crate::world::View;

/// How often in a row a call may lose a race for a request before it gives up.
const ROUNDS: usize = 16;

const UNATTENDED_ADVICE: &str = "Do not retry it or work around it. Carry on without it, and say what is left undone.";
const HELD_ADVICE: &str = "Do not work around this, and do not run that command yourself. End your turn and tell the \
    user. Once it is approved, make exactly the same call again.";

/// One ask on its way to an answer.
pub(super) struct Settling<'a> {
    pub(super) judged: &'a mut Judged,
    /// What the call's rules demand of whoever approves it.
    pub(super) approvers: Vec<Approvers>,
    pub(super) door: &'a Door<'a>,
    pub(super) caller: &'a mut dyn Caller,
    pub(super) queue: &'a dyn Queue,
    pub(super) reducers: &'a Reducers,
    pub(super) notifier: Option<&'a Notifier>,
}

/// What one look at the queue comes to.
#[derive(Clone)]
enum Step {
    /// The decision stands as it now is.
    Done,
    /// Another call has changed the queue meanwhile.
    LookAgain,
    /// The call waits on a request, and may be held for so long.
    Pending { id: String, patience: Duration },
}

/// What is remembered from one look at the queue to the next.
struct Progress {
    may_prompt: bool,
    /// The requests whose grant another call has claimed first.
    lost: Vec<String>,
    waiting_on: Option<String>,
}

impl Settling<'_> {
    /// Amends the decision by what a person has said or says. Gives the advice for the model if the call still waits.
    pub(super) fn run(mut self) -> Result<Option<String>, Error> {
        let start = Instant::now();
        let may_prompt = self.approvers.is_empty() && self.caller.can_prompt();
        let mut progress = Progress { may_prompt, lost: Vec::new(), waiting_on: None };
        let mut races = 0;
        let mut held = None;
        while races < ROUNDS {
            let step = match self.look(&mut progress) {
                // The server keeps its requests, so a call that is held waits on while it is away.
                Err(error) if team::is_outage(&error) => held.take().ok_or(error)?,
                step => step?,
            };
            held = matches!(step, Step::Pending { .. }).then(|| step.clone());
            match step {
                Step::Done => return Ok(None),
                Step::LookAgain => races += 1,
                Step::Pending { id, patience } => {
                    self.judged.decision.request = Some(id.clone());
                    let Some(left) = self.time_left(patience.saturating_sub(start.elapsed())) else {
                        return Ok(Some(self.advice(&id)));
                    };
                    self.queue.pause(&id, left);
                    // A call that was cancelled meanwhile must not spend the approval.
                    if !self.caller.keeps_waiting() {
                        return Ok(Some(self.advice(&id)));
                    }
                    progress.waiting_on = Some(id);
                    races = 0;
                }
            }
        }
        Err(Error::Input("the call's request keeps changing. Try again".into()))
    }

    /// Agents show this to their user too. Each command ends its line, so that it can be copied.
    fn advice(&self, id: &str) -> String {
        if !self.approvers.is_empty() {
            let who = approvers::who(&self.approvers);
            return format!(
                "Only {who} may approve it, on a team server. See it with: callgate approvals show {id} \n{HELD_ADVICE}"
            );
        }
        let how = format!("callgate approvals approve {id}");
        let mut advice = format!("It waits for a person, who can approve it with: {how} \n");
        if self.door.alerts && !self.door.is_unattended {
            advice += &format!("If this agent has a shell escape, they can type it here: !{how} \n");
        }
        advice + HELD_ADVICE
    }

    /// How much longer the call is held, if at all.
    fn time_left(&mut self, by_policy: Duration) -> Option<Duration> {
        let by_door = match self.door.hold_until {
            Some(until) => until.saturating_duration_since(Instant::now()),
            None => Duration::MAX,
        };
        let is_late = by_policy.is_zero() || by_door <= POLL;
        (!is_late && self.caller.keeps_waiting()).then(|| by_policy.min(by_door))
    }

    fn look(&mut self, progress: &mut Progress) -> Result<Step, Error> {
        let now = Timestamp::now();
        let scope = self.scope();
        let mut standing = self.standing(&[], &[], &scope, now)?;
        let mut requests = self.queue.requests_for_call(now, &scope, &standing.identity.key)?;
        // Whoever holds this machine's token can submit a request that names no approvers.
        requests.retain(|request| request.binds(&self.approvers));
        if requests.iter().any(|request| request.status != Status::Pending) {
            standing = self.standing(&requests, &progress.lost, &scope, now)?;
        }
        if let Some(request) = requests.iter().find(|request| Some(&request.id) == standing.grant.as_ref()) {
            if !self.claim(request)? {
                progress.lost.push(request.id.clone());
                return Ok(Step::LookAgain);
            }
            if request.extent == Some(Extent::Once) && !request.is_claimed() {
                // No other door has had this call, whatever its agent says.
                self.judged.call.is_repeat = false;
            }
            take_answer(self.judged, request);
            return Ok(Step::Done);
        }
        if self.door.asks == Asks::OnlyGrants {
            return Ok(Step::Done);
        }
        let patience = match self.mode(standing.settings.mode) {
            Mode::Deny => {
                deny_unattended(self.judged);
                return Ok(Step::Done);
            }
            Mode::Prompt if progress.may_prompt => {
                progress.may_prompt = false;
                return Ok(self.prompt(&standing));
            }
            Mode::Prompt | Mode::Queue => Duration::ZERO,
            Mode::Wait => Duration::from_secs(standing.settings.wait_seconds),
        };
        let is_open = |id: &String| requests.iter().any(|known| known.id == *id && known.status == Status::Pending);
        if let Some(id) = progress.waiting_on.take().filter(is_open) {
            return Ok(Step::Pending { id, patience });
        }
        let mut new = request::new(self.judged, self.door, &standing, scope, now, self.reducers)?;
        if !self.approvers.is_empty() {
            new.approvers.clone_from(&self.approvers);
            new.lease = None;
        }
        let request = self.submit(new, &requests, now)?;
        Ok(if request.status == Status::Pending { Step::Pending { id: request.id, patience } } else { Step::LookAgain })
    }

    /// Alerts the person, unless the call joins a request that they have been told of.
    fn submit(&self, new: Request, earlier: &[Request], now: Timestamp) -> Result<Request, Error> {
        let new_id = new.id.clone();
        let request = self.queue.submit(new, now)?;
        approvers::check_kept(&request, &self.approvers)?;
        let is_added = if self.queue.keeps_ids() {
            request.id == new_id
        } else {
            earlier.iter().all(|known| known.id != request.id)
        };
        if self.door.alerts && is_added && request.status == Status::Pending {
            alert::raise(&request, self.notifier);
        }
        Ok(request)
    }

    fn scope(&self) -> String {
        let session = self.door.session.as_deref().or(self.judged.call.session.as_deref());
        queue::scope(self.door.task.as_deref(), session.unwrap_or_default())
    }

    /// Has the engine look among the requests for a person's decision on this call.
    fn standing(&self, requests: &[Request], lost: &[String], scope: &str, now: Timestamp) -> Result<Standing, Error> {
        let usable = requests.iter().filter(|request| !lost.contains(&request.id));
        let mut grants: Vec<_> = usable.flat_map(|request| request.grants(&self.door.name, now)).collect();
        if self.door.asks == Asks::OnlyGrants || !self.approvers.is_empty() {
            grants.retain(|grant| matches!(grant.cover, wit::Cover::Call(_)));
        }
        let objected = self.judged.decision.cause == Cause::Module;
        let facts = wit::Facts { now: now.as_second().unsigned_abs(), scope: scope.into(), grants, objected };
        let view = if self.door.remote.is_some() { View::blind() } else { View::Live };
        let generation = self.judged.generation()?;
        generation.with_instance(view, |instance, policy| instance.settle(policy, &self.judged.call.inner, &facts))
    }

    /// Spends a single-use grant. False if another call was quicker, so that this one needs a decision of its own.
    fn claim(&self, request: &Request) -> Result<bool, Error> {
        if request.extent != Some(Extent::Once) {
            return Ok(true);
        }
        let claim = Change::Claim { door: self.door.name.clone(), attempt: text::random_id(8)? };
        match self.queue.change(&request.id, &claim) {
            Ok(_) => Ok(true),
            Err(Error::Request { .. }) => Ok(false),
            Err(error) => Err(error),
        }
    }

    fn mode(&self, of_policy: Mode) -> Mode {
        match (of_policy, self.door.mode) {
            (Mode::Deny, _) => Mode::Deny,
            (_, Some(of_run)) => of_run,
            (Mode::Prompt, None) if self.door.is_unattended => Mode::Queue,
            (_, None) => of_policy,
        }
    }

    fn prompt(&mut self, standing: &Standing) -> Step {
        let Judged { decision, call, .. } = &*self.judged;
        let previewer = Previewer { judged: self.judged, file: standing.file.as_deref(), origin: self.door.origin() };
        match self.caller.prompt(&Question { decision, call: &call.inner, previewer }) {
            Prompted::Open => Step::Done,
            Prompted::Answered(said) => {
                take_said(self.judged, said);
                Step::Done
            }
            Prompted::Dismissed => Step::LookAgain,
        }
    }
}

fn deny_unattended(judged: &mut Judged) {
    let decision = &mut judged.decision;
    decision.verdict = Verdict::Deny;
    decision.cause = Cause::Unattended;
    decision.reason += &format!(" It needs a person's approval, and nobody is there. {UNATTENDED_ADVICE}");
}

pub(super) fn unanswered(mut decision: Decision, id: &str) -> Decision {
    decision.verdict = Verdict::Deny;
    decision.cause = Cause::Unattended;
    decision.reason =
        format!("Its request {id} has expired or was withdrawn, and nobody approved it. {UNATTENDED_ADVICE}");
    decision.request = Some(id.into());
    decision
}

fn take_answer(judged: &mut Judged, request: &Request) {
    let by = request.decided_by.clone().unwrap_or_else(|| "a person".into());
    amend(judged, request.status, by);
    judged.decision.request = Some(request.id.clone());
    if let Some(note) = &request.note {
        judged.decision.reason += &format!(" Their note: {}", text::printable(note));
    }
}

pub(super) fn take_said(judged: &mut Judged, said: Said) {
    match said {
        Said::Approved { by } | Said::Continued { by } => amend(judged, Status::Approved, by),
        Said::Denied { by } => amend(judged, Status::Denied, by),
    }
}

fn amend(judged: &mut Judged, status: Status, by: String) {
    let decision = &mut judged.decision;
    let name = text::printable(&by);
    decision.verdict = if status == Status::Approved { Verdict::Allow } else { Verdict::Deny };
    match status {
        Status::Approved => {
            decision.cause = Cause::Approved;
            decision.reason = format!("Approved by {name}.");
        }
        Status::Skipped => {
            decision.cause = Cause::Skipped;
            decision.reason = format!("Skipped by {name}. Do not retry it: carry on with the rest.");
        }
        Status::Denied | Status::Pending | Status::Revoked => {
            decision.cause = Cause::Denied;
            decision.reason = format!("Denied by {name}. Do not retry it or work around it.");
        }
    }
    judged.entry.by = Some(by);
}
