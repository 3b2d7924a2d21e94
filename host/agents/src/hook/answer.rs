//! Answers one payload.

use std::env;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use callgate_core::entry::{self, Answerer, Decided, Event, PromptEnded, PromptStatus};
use callgate_core::gate::{Admission, Asks, Caller, Door};
use callgate_core::ledger::Ledger;
use callgate_core::{Call, Cause, Error, ErrorKind, Gate, State, Verdict, queue, text};
use jiff::Timestamp;

use super::presence::{self, Presence};
use super::watch::{Reply, Watch};
use crate::agent::Agent;
use crate::dialect::{Dialect, PromptAnswers, no_opinion};
use crate::install::Kind;
use crate::payload::Payload;
use crate::prompts::{Left, Open, Prompts};
use crate::run::{Pointer, Runs};
use crate::sender::Sender;

/// The time left for recording and answering after a call has been held.
pub(super) const MARGIN: Duration = Duration::from_secs(1);

/// The events that say that a call has run.
const AFTER_TOOL: [&str; 2] = ["PostToolUse", "PostToolUseFailure"];

/// What a hook's command line says.
pub struct Hook {
    /// The payload's own shape wins over this.
    pub agent: Option<Agent>,
    /// Who put the hook in the agent's settings.
    pub entry: Option<Kind>,
    /// A run's wins over this.
    pub workspace: Option<PathBuf>,
    /// The longest that a call is held. The default is just under the deadline.
    pub hold: Option<Duration>,
    pub prompt_answers: PromptAnswers,
    /// It names a policy, prices or a workspace, so the managed hook may decide otherwise.
    pub has_own_options: bool,
}

/// The process that a hook answers in.
pub(super) struct Context<'a> {
    pub(super) state: &'a State,
    pub(super) watch: &'a Watch,
    pub(super) deadline: Duration,
    /// Opens the gate for a run, or for calls outside one.
    pub(super) open: &'a dyn Fn(Option<&Pointer>) -> Result<Gate, Error>,
}

/// The agent, while it waits for its hook.
struct Waiting<'a> {
    dialect: Dialect,
    watch: &'a Watch,
    hold_until: Instant,
}

impl Caller for Waiting<'_> {
    fn can_prompt(&self) -> bool {
        self.dialect.enforces_ask
    }

    fn keeps_rewrite_at_prompt(&self) -> bool {
        self.dialect.rewrites_asks
    }

    fn keeps_waiting(&mut self) -> bool {
        self.watch.extend(self.hold_until + MARGIN);
        true
    }
}

fn silence() -> Reply {
    Reply { text: no_opinion().to_string(), ..Reply::default() }
}

impl Hook {
    pub(super) fn reply(&self, bytes: &[u8], hold_until: Instant, context: &Context) -> Result<Reply, Error> {
        let began = Timestamp::now();
        let runs = Runs::new(context.state);
        let is_for_runs = self.entry == Some(Kind::Run);
        let run = if is_for_runs { runs.around_this_hook(self.service_folder())? } else { runs.around_this_process() };
        if is_for_runs && run.is_none() {
            // The user's own editor reads the same settings.
            return Ok(silence());
        }

        let payload = Payload::parse(bytes)?;
        let sender = Sender::of(&payload, self.agent);
        let dialect = sender.dialect(&payload);
        if sender.is_certain(&payload) && !dialect.needs_exit_code {
            context.watch.refuse_with(move |decision| dialect.reply(decision).to_string());
        }
        let mut door = door_of(run.as_ref(), dialect, hold_until);
        let session = sender.session(&payload);
        let mut entry = Decided::new(session.as_deref(), sender.name);
        entry.task.clone_from(&door.task);
        entry.run.clone_from(&door.run);
        context.watch.record_as(entry);

        let prompts = Prompts::new(context.state);
        if let Some(session) = &session {
            let is_after_tool = AFTER_TOOL.contains(&payload.event.as_str());
            prompts.catch_up_on(session, payload.call_id().filter(|_| is_after_tool));
        }

        let calls = sender.calls(&payload, &context.state.places().home)?;
        if calls.is_empty() || self.gives_way(&payload, sender, context) {
            return Ok(silence());
        }
        let managed = sender.agent.filter(|_| self.entry == Some(Kind::Admin));
        let presence = managed.and_then(|agent| Presence::at(&payload, agent, context.state));
        if let Some(presence) = &presence {
            presence.mark();
        }
        let gate = (context.open)(run.as_ref())?;
        gate.start_sync();
        let mut admissions = Vec::new();
        for mut call in calls {
            if let Some(root) = run.as_ref().map(|run| &run.workspace).or(self.workspace.as_ref()) {
                call.inner.workspace.clear();
                call = call.workspace(root);
            }
            door.name = self.door_name(&payload, &call);
            let mut admission = admit(&gate, &call, &door, Waiting { dialect, watch: context.watch, hold_until });
            if dialect.is_answered_by_policy(&admission.decision, self.prompt_answers) {
                let recorded = Ledger::new(context.state).append(&answer_of_policy(&call, &door, &admission));
                admission.decision.unrecorded = recorded.err().map(|error| error.to_string());
            }
            let left = Left { payload: &payload, call: &call, door: &door, admission: &admission, time: began };
            let is_announced = dialect.leaves_prompt(&admission.decision, self.prompt_answers);
            if let Some(open) = if is_announced { Open::announced(left) } else { Open::of(left) } {
                prompts.add(open);
            }
            admissions.push(admission);
        }
        // An agent that runs its hooks in turn starts the next only now, which can be minutes later.
        if let Some(presence) = presence.filter(|_| Timestamp::now().duration_since(began).unsigned_abs() > MARGIN) {
            presence.mark();
        }
        Ok(reply_to_all(&admissions, dialect, self.prompt_answers))
    }

    /// The session's folder, if the agent may have started this hook from a service that is no part of any run.
    fn service_folder(&self) -> Option<PathBuf> {
        self.agent.filter(|agent| agent.profile().has_service).and_then(|_| env::current_dir().ok())
    }

    /// Whether the managed hook is deciding this call just as this one would.
    fn gives_way(&self, payload: &Payload, sender: Sender, context: &Context) -> bool {
        if self.entry == Some(Kind::Admin) || self.has_own_options {
            return false;
        }
        let Some(agent) = sender.agent.filter(|agent| presence::is_installed(*agent)) else { return false };
        // A hook that is borrowed from another agent's settings can be run for an event that comes earlier.
        let is_borrowed = self.agent.is_some_and(|named| named.name() != agent.name());
        let patience = if is_borrowed { Duration::ZERO } else { context.deadline / 4 };
        Presence::at(payload, agent, context.state).is_some_and(|presence| presence.is_marked_within(patience))
    }

    /// A request stores the doors that its grant has been through, so this spelling is a stored format. With another,
    /// a grant would pass once more for the hook of another version.
    fn door_name(&self, payload: &Payload, call: &Call) -> String {
        // Codex reports a patch that is run through its shell a second time, as this tool.
        let is_patch = call.inner.tool == "apply_patch";
        let agent = in_door_name(self.agent.map(Agent::name));
        let entry = in_door_name(self.entry.map(Kind::name));
        format!("{} {is_patch} {agent} {entry}", payload.event)
    }
}

/// A call that its agent will send again is counted and recorded then. One that is stopped does not come again.
fn admit(gate: &Gate, call: &Call, door: &Door, mut waiting: Waiting) -> Admission {
    if waiting.dialect.precedes_call {
        let mut early = call.clone();
        early.is_repeat = true;
        let admission = gate.admit(&early, &Door { asks: Asks::OnlyGrants, ..door.clone() }, &mut waiting);
        if admission.decision.verdict < Verdict::Ask {
            return admission;
        }
    }
    gate.admit(call, door, &mut waiting)
}

fn answer_of_policy(call: &Call, door: &Door, admission: &Admission) -> Event {
    Event::Prompt(PromptEnded {
        decisions: Vec::new(),
        status: PromptStatus::Approved,
        by: Some(Answerer::Policy),
        session: call.session.as_deref().map(entry::name),
        agent: entry::name(&call.inner.agent),
        person: admission.attribution.person.clone(),
        repository: admission.attribution.repository.clone(),
        task: door.task.clone(),
        run: door.run.clone(),
        rule: admission.decision.rule.clone(),
        tool: entry::name(&call.inner.tool),
        call_id: None,
    })
}

/// One reply stands for all the calls of a payload, so it is that to the strictest.
fn reply_to_all(admissions: &[Admission], dialect: Dialect, answers: PromptAnswers) -> Reply {
    let strictest = admissions.iter().max_by_key(|admission| admission.decision.verdict);
    let Some(admission) = strictest else { return silence() };
    let Admission { decision, held, .. } = &with_remedy(admission);
    let reply = match held {
        _ if dialect.leaves_prompt(decision, answers) => no_opinion(),
        Some(advice) => dialect.hold(decision, advice),
        None => dialect.reply(decision),
    };
    Reply {
        text: reply.to_string(),
        complaint: dialect.complaint(&reply),
        unrecorded: admissions.iter().find_map(|admission| admission.decision.unrecorded.clone()),
        lacks_code: decision.cause == Cause::Failure(ErrorKind::NotCompiled),
    }
}

/// Adds the line that says how to stop an ask from coming again, to the prompt or to the advice on a held call.
fn with_remedy(admission: &Admission) -> Admission {
    let mut told = admission.clone();
    let Some(remedy) = admission.remedy.as_ref().filter(|_| admission.decision.verdict == Verdict::Ask) else {
        return told;
    };
    let how = text::printable(&remedy.after_prompt()).into_owned();
    match &mut told.held {
        Some(advice) => *advice += &format!(" \nTo stop this ask coming again, the user can run: {how}"),
        None => told.decision.reason += &format!(" To stop this ask coming again: {how}"),
    }
    told
}

fn in_door_name(name: Option<&str>) -> String {
    match name.and_then(|name| name.split_at_checked(1)) {
        Some((initial, rest)) => format!("Some({}{rest})", initial.to_ascii_uppercase()),
        None => "None".into(),
    }
}

/// All of the door but its name.
fn door_of(run: Option<&Pointer>, dialect: Dialect, hold_until: Instant) -> Door<'static> {
    let asks = if dialect.only_grants { Asks::OnlyGrants } else { Asks::Settle };
    let door = Door { asks, alerts: true, hold_until: Some(hold_until), ..Door::default() };
    match run {
        Some(run) => Door {
            task: Some(run.task.clone()),
            run: Some(run.id.clone()),
            mode: run.mode(),
            is_unattended: run.unattended,
            ..door
        },
        None => Door { task: queue::task_of_this_process(), ..door },
    }
}
