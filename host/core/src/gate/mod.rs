//! The gate. Every door makes one call on it, [`Gate::admit`], which judges, settles and records.

mod approvers;
mod context;
mod door;
mod judge;
mod masked;
mod options;
mod preview;
mod request;
mod settle;
mod team;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use self::door::{Admission, Asks, Caller, Door, Immediate, Prompted, Question, Remote, Said};
use self::judge::{Judge, Judged};
pub use self::options::{Options, Role};
use self::settle::Settling;
use self::team::Team;
pub use self::team::{Exchange, TeamClient, is_outage};
use crate::alert::Notifier;
use crate::cache::Cache;
use crate::call::Call;
use crate::connection::Connection;
use crate::decision::{Decision, Finding, Rewritten, Verdict};
use crate::entry::Event;
use crate::error::Error;
use crate::ledger::Ledger;
use crate::meter::Meter;
use crate::modules::{Installed, Loader, ModuleStore};
use crate::places::POLICY_FILE;
use crate::policy::{Policies, Served, Sources, Surroundings};
use crate::progress::Reducers;
use crate::queue::{LocalQueue, Queue};
use crate::remedy::Remedy;
use crate::sandbox::Sandbox;
use crate::sessions::Sessions;
use crate::stage::{Stage, Stages};
use crate::state::{Area, State};
use crate::swap::Swapper;
use crate::trust::Trust;

/// What one exchange with a server may take, so that a hook can still say why it failed.
const HOOK_PATIENCE: Duration = Duration::from_secs(6);
/// The time after a hold for a last look at a server.
const LAST_LOOK: Duration = Duration::from_millis(700);

/// Clones share one engine, and any number of threads can use it at once.
#[derive(Clone)]
pub struct Gate(Arc<Parts>);

struct Parts {
    judge: Judge,
    reducers: Reducers,
    swapper: Swapper,
    local_queue: LocalQueue,
    notifier: Option<Notifier>,
    team: Team,
    ledger: Ledger,
    stages: Stages,
}

fn open_policies(state: &State, options: &Options, cache: Cache) -> Result<Policies, Error> {
    let stages = options.stages;
    let sandbox = Arc::new(Sandbox::new(cache.clone(), stages)?);
    let loader = Loader { store: ModuleStore::new(state), sandbox, missing_code: options.missing_code };
    let sources = Sources {
        served: match options.role {
            Role::Machine => Served::Connected(Connection::new(state)),
            Role::Server => Served::Own(state.folder(Area::Server)),
        },
        chosen: options.policies.clone(),
        tools: options.tools.clone(),
        user_policy: state.places().config.as_ref().map(|folder| folder.join(POLICY_FILE)),
        draft: None,
        surroundings: Surroundings::new(state.places(), options.all_guarded()),
        trust: Trust::new(state),
        cache,
        stages,
    };
    Ok(Policies::new(sources, Installed::new(loader, stages)))
}

impl Gate {
    /// Loads no policy yet, so a fault in one is left for decisions to report.
    pub fn open(state: &State, options: Options, client: Option<Arc<dyn TeamClient>>) -> Result<Self, Error> {
        let cache = Cache::new(state);
        let stages = options.stages;
        let policies = open_policies(state, &options, cache.clone())?;
        let reducers = Reducers::new(policies.clone(), state.places(), options.prices, cache);
        let judge = Judge {
            policies: policies.clone(),
            meter: Meter::new(state, reducers.clone(), stages),
            sessions: Sessions::new(state),
            state: state.clone(),
            wrapper: options.wrapper,
            stages,
        };
        Ok(Self(Arc::new(Parts {
            judge,
            reducers,
            swapper: Swapper::new(state, policies),
            local_queue: LocalQueue::new(state),
            notifier: Notifier::of_user(state.places()),
            team: Team::new(Connection::new(state), client, options.program),
            ledger: Ledger::new(state),
            stages,
        })))
    }

    /// Judges a call, settles an ask as the door says, and records the decision.
    ///
    /// Any failure gives a deny that says why, but for a failure to record, which changes no verdict.
    pub fn admit(&self, call: &Call, door: &Door, caller: &mut dyn Caller) -> Admission {
        let mut judged = self.0.judge.judge(call, door.origin());
        judged.entry.set_attribution(door.attribution(&judged.call.inner, self.0.judge.home()));
        if let Some(by) = caller.refused_by().filter(|_| judged.decision.verdict != Verdict::Deny) {
            settle::take_said(&mut judged, Said::Denied { by });
        }
        let mut held = None;
        let remedy = self.offer_remedy(&mut judged, door);
        let rewritten = judged.decision.rewritten.take();
        if judged.decision.verdict == Verdict::Ask {
            match self.settle(&mut judged, door, caller) {
                Ok(advice) => held = advice,
                Err(error) => judged.decision = unsettled(judged.decision, &error),
            }
        }
        if let Some(rewritten) = rewritten.filter(|_| held.is_none()) {
            keep_rewrite(&mut judged.decision, rewritten, caller);
        }
        let attribution = judged.entry.attribution();
        let mut admission = Admission { decision: judged.decision.clone(), held, remedy, attribution, seq: None };
        caller.before_recording(&admission);
        if door.asks != Asks::OnlyGrants || !judged.call.is_repeat {
            match self.record(judged, door) {
                Ok(seq) => admission.seq = seq,
                Err(error) => admission.decision.unrecorded = Some(error.to_string()),
            }
        }
        admission
    }

    /// For an ask that a person on this machine may see. Only this machine's own queue keeps it with the request.
    fn offer_remedy(&self, judged: &mut Judged, door: &Door) -> Option<Remedy> {
        if door.asks != Asks::Settle || door.remote.is_some() {
            return None;
        }
        let remedy = self.0.judge.remedy_of(judged)?;
        if matches!(self.0.team.server(), Ok(None)) {
            judged.remedy = Some(remedy.clone());
        }
        Some(remedy)
    }

    fn settle(&self, judged: &mut Judged, door: &Door, caller: &mut dyn Caller) -> Result<Option<String>, Error> {
        if door.asks == Asks::Return {
            // A server adds the approvers to the request that its client makes next.
            if door.remote.is_none() {
                approvers::deny_unless_anyone_may_approve(judged)?;
            }
            return Ok(None);
        }
        let said = caller.begin_ask()?;
        let approvers = approvers::needed(judged, door.origin())?;
        if let Some(said) = said.filter(|said| approvers.is_empty() || !matches!(said, Said::Approved { .. })) {
            settle::take_said(judged, said);
            return Ok(None);
        }
        let own_queue;
        let queue = match door.remote {
            Some(remote) => remote.queue,
            None => {
                own_queue = self.queue_for(Exchange {
                    run: door.run.clone(),
                    patience: door.hold_until.map(|_| HOOK_PATIENCE),
                    deadline: door.hold_until.map(|until| until + LAST_LOOK),
                })?;
                &*own_queue
            }
        };
        let notifier = self.0.notifier.as_ref();
        Settling { judged, approvers, door, caller, queue, reducers: self.reducers(), notifier }.run()
    }

    fn record(&self, judged: Judged, door: &Door) -> Result<Option<u64>, Error> {
        self.0.stages.enter(Stage::Recording);
        let mut entry = self.0.judge.entry(judged);
        entry.task.clone_from(&door.task);
        entry.run.clone_from(&door.run);
        let event = Event::Decision(Box::new(entry));
        match door.remote {
            Some(remote) => (remote.record)(&event).map(|()| None),
            None => self.0.ledger.append(&event).map(Some),
        }
    }

    /// Decides a call as in a session that has just begun, and records nothing.
    pub fn check(&self, call: &Call) -> Decision {
        self.0.judge.check(call)
    }

    /// The deny for a held call whose request has expired or was withdrawn.
    ///
    /// The ledger has the ask already, and admitting the call again would only make another request.
    pub fn unanswered(&self, call: &Call, request: &str) -> Decision {
        settle::unanswered(self.check(call), request)
    }

    /// The actions of a call, each with its verdict and the rule behind it.
    pub fn explain(&self, call: &Call) -> Result<Vec<Finding>, Error> {
        self.0.judge.explain(call)
    }

    /// How `callgate allow` can end the ask about a call, if it is one that it can end.
    pub fn remedy(&self, call: &Call) -> Option<Remedy> {
        self.0.judge.remedy(call)
    }

    pub fn policies(&self) -> &Policies {
        &self.0.judge.policies
    }

    pub fn meter(&self) -> &Meter {
        &self.0.judge.meter
    }

    pub fn reducers(&self) -> &Reducers {
        &self.0.reducers
    }

    pub fn swapper(&self) -> &Swapper {
        &self.0.swapper
    }

    /// The team server's queue, or else this machine's.
    pub fn queue(&self) -> Result<Box<dyn Queue>, Error> {
        self.queue_for(Exchange::default())
    }

    fn queue_for(&self, exchange: Exchange) -> Result<Box<dyn Queue>, Error> {
        self.0.stages.enter(Stage::LocalQueue);
        let Some((server, client)) = self.0.team.server()? else { return Ok(Box::new(self.0.local_queue.clone())) };
        self.0.stages.enter(Stage::TeamQueue);
        client.queue(server, exchange)
    }

    /// Takes on the team server's policy now, with `patience` for all its requests. False if the machine has no server.
    pub fn fetch_team_policy(&self, patience: Option<Duration>) -> Result<bool, Error> {
        let Some((server, client)) = self.0.team.server()? else { return Ok(false) };
        let deadline = patience.map(|patience| Instant::now() + patience);
        client.fetch_policy(server, Exchange { deadline, ..Exchange::default() }, self.policies(), self.swapper())?;
        Ok(true)
    }

    /// Ships the ledger to the team server now, and gives how many entries that was. With no server there are none.
    pub fn ship_ledger(&self) -> Result<usize, Error> {
        let Some((server, client)) = self.0.team.server()? else { return Ok(0) };
        client.ship_ledger(server, self.reducers())
    }

    /// On a machine that had a team server when this gate was opened, sees that a process syncs with it.
    pub fn start_sync(&self) {
        self.0.team.start_sync();
    }
}

/// Gives a settled decision its rewrite back, if the call will run so.
fn keep_rewrite(decision: &mut Decision, rewritten: Rewritten, caller: &dyn Caller) {
    match decision.verdict {
        Verdict::Deny => {}
        Verdict::Ask if !caller.keeps_rewrite_at_prompt() => {
            decision.reason += " If it is approved here, no part of the command is confined.";
        }
        _ => decision.rewritten = Some(rewritten),
    }
}

/// The deny for an ask that could not be taken to a person.
fn unsettled(ask: Decision, error: &Error) -> Decision {
    let mut failed = Decision::failed(error);
    if matches!(error, Error::Server { .. } | Error::NoClient) {
        failed.reason = format!("{} This needs a person's approval, and {}", ask.reason, failed.reason);
    }
    failed.request = ask.request;
    failed
}
