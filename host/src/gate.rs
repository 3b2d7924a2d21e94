//! The public face of the core's gate.

use std::fmt;

use callgate_core::answer::{Answer, Status, stated_person};
use callgate_core::gate::{Door, Immediate};
use callgate_core::ledger::Ledger;
use callgate_core::modules::Signature;
use callgate_core::progress::{Options, Reducer};
use callgate_core::queue::{Change, Request};
use callgate_core::sandbox::Instance;
use callgate_core::swap::{Candidate, Module, Swap};
use callgate_core::{Call, Decision, Error, Finding, State, text};
use jiff::Timestamp;
use serde_json::Value;

/// Decides tool calls. Clones share one engine, and any number of threads can use it at once.
///
/// A changed policy file applies within a second, and a swapped module as soon as the swap has returned. A decision
/// takes microseconds, but recording it locks a file: from async code, use `spawn_blocking`.
#[derive(Clone)]
pub struct Gate {
    core: callgate_core::Gate,
    state: State,
}

impl fmt::Debug for Gate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Gate").field("state", &self.state.places().state).finish_non_exhaustive()
    }
}

/// Deciding.
impl Gate {
    pub(crate) fn new(core: callgate_core::Gate, state: State) -> Self {
        Self { core, state }
    }

    /// For callgate's own bindings, which have doors of their own.
    #[doc(hidden)]
    pub fn core(&self) -> &callgate_core::Gate {
        &self.core
    }

    /// An instance of the engine that is in force.
    pub(crate) fn instance(&self) -> Result<Instance, Error> {
        self.core.policies().engine()?.instance()
    }

    /// Decides a call, and records the decision in the ledger. Any failure gives a deny that says why.
    ///
    /// An ask whose rule names its approvers is a deny here, since only [`Self::submit`] can take it to them.
    pub fn decide(&self, call: &Call) -> Decision {
        self.core.admit(call, &Door::default(), &mut Immediate).decision
    }

    /// Decides a call as [`Self::decide`] would in a session that has just begun, and records nothing.
    pub fn check(&self, call: &Call) -> Decision {
        self.core.check(call)
    }

    /// The actions of a call, each with its verdict and the rule behind it.
    ///
    /// # Errors
    /// When the policy has a fault, or the call is past a limit.
    pub fn explain(&self, call: &Call) -> Result<Vec<Finding>, Error> {
        self.core.explain(call)
    }

    /// Up to `limit` entries of the ledger that follow the one numbered `after`. `docs/ledger.md` gives their fields.
    ///
    /// # Errors
    /// When the ledger cannot be read.
    pub fn ledger(&self, after: u64, limit: usize) -> Result<Vec<Value>, Error> {
        let entries = Ledger::new(&self.state).entries_after(after, limit)?;
        Ok(entries.iter().filter_map(|entry| serde_json::from_str(entry.line()).ok()).collect())
    }
}

/// Approvals.
impl Gate {
    /// Like [`Self::decide`], and takes an ask to the queue. It never waits.
    ///
    /// An ask then names its [`Decision::request`]. Once a person has answered that, the same call in
    /// the same session gets an allow or a deny.
    ///
    /// ```
    /// use callgate::{Answer, Call, Extent, Gate, Verdict};
    ///
    /// # let state = tempfile::tempdir()?;
    /// # let gate = Gate::builder().home(state.path()).build()?;
    /// let call = Call::shell("git push").workspace("/srv/app").session("build-7");
    /// let id = gate.submit(&call).request.ok_or("it was not held")?;
    /// gate.answer(&id, Answer::Approve(Extent::Once), "alice", None)?;
    /// assert_eq!(gate.submit(&call).verdict, Verdict::Allow);
    /// assert_eq!(gate.submit(&call).verdict, Verdict::Ask);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn submit(&self, call: &Call) -> Decision {
        self.core.admit(call, &Door::of_library(&Immediate), &mut Immediate).decision
    }

    /// The requests that wait for a person, oldest first.
    ///
    /// # Errors
    /// When the queue cannot be read.
    pub fn requests(&self) -> Result<Vec<Request>, Error> {
        let mut requests = self.core.queue()?.requests(Timestamp::now(), None)?;
        requests.retain(|request| request.status == Status::Pending);
        Ok(requests)
    }

    /// Gives a person's answer to a request, and records it under the name `by`.
    ///
    /// # Errors
    /// When the request is unknown, has expired, or was answered before, an [`Error::Input`]. [`Self::try_answer`]
    /// tells these apart. A machine with a team server has a runner's token, which can never answer.
    pub fn answer(&self, id: &str, answer: Answer, by: &str, note: Option<&str>) -> Result<Request, Error> {
        match self.try_answer(id, answer, by, note) {
            Err(Error::Request { message, .. }) => Err(Error::Input(message)),
            result => result,
        }
    }

    /// Like [`Self::answer`], for a caller that must know why an answer was not taken.
    ///
    /// # Errors
    /// An [`Error::Request`] with its [`Refusal`](crate::Refusal), when the request cannot be answered so.
    pub fn try_answer(&self, id: &str, answer: Answer, by: &str, note: Option<&str>) -> Result<Request, Error> {
        let by = stated_person(by);
        let note = note.map(|note| text::start(note, 2_000).into());
        Ok(self.core.queue()?.change(id, &Change::Answer { answer, by, note })?.request)
    }
}

/// Modules.
impl Gate {
    /// The modules that are in force.
    ///
    /// # Errors
    /// When their index cannot be read.
    pub fn modules(&self) -> Result<Vec<Module>, Error> {
        self.core.swapper().list()
    }

    /// Checks, compiles and tries a rule module or an engine, and then puts it in force under `name`, for
    /// every gate with this state folder. `signature` is the file that `callgate module sign` wrote.
    ///
    /// # Errors
    /// When the module is refused. What was in force then stays so.
    pub fn add_module(&self, name: &str, wasm: &[u8], signature: Option<&[u8]>) -> Result<Swap, Error> {
        let signature = signature.map(Signature::parse).transpose().map_err(|why| Error::module(name, why))?;
        self.core.swapper().add(&Candidate { name, wasm, signature, ..Candidate::default() })
    }

    /// Puts the version before back in force, and gives it.
    ///
    /// # Errors
    /// When there is none, or the policy does not trust it.
    pub fn rollback_module(&self, name: &str) -> Result<Module, Error> {
        self.core.swapper().rollback(name)
    }

    /// Stops using a module, forgets its earlier versions, and gives what was in force.
    ///
    /// # Errors
    /// When there is no such module, or the policy requires it.
    pub fn remove_module(&self, name: &str) -> Result<Module, Error> {
        self.core.swapper().remove(name)
    }
}

/// Todos and usage.
impl Gate {
    /// Starts a reducer.
    ///
    /// # Errors
    /// When the price table or `approval` has a fault.
    pub fn reducer(&self, options: &Options) -> Result<Reducer, Error> {
        self.core.reducers().start(options)
    }

    /// Goes on from [`Reducer::snapshot`], with the options that it was made under.
    ///
    /// # Errors
    /// When the snapshot is damaged, or another engine made it. Feed the stream again from its start.
    pub fn resume(&self, options: &Options, snapshot: &[u8]) -> Result<Reducer, Error> {
        self.core.reducers().resume(options, snapshot)
    }
}
