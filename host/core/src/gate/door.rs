//! The ways by which a call comes to the gate: a hook, the proxy, the server or an embedder.

use std::time::Instant;

use super::judge::Origin;
use super::preview::{Detail, Previewer};
use crate::attribution::Attribution;
use crate::decision::Decision;
use crate::entry::Event;
use crate::error::Error;
use crate::queue::{self, Queue};
use crate::remedy::Remedy;
use crate::wit::{self, Mode};

/// How a call has come, and so what can be done about an ask.
#[derive(Clone, Default)]
pub struct Door<'a> {
    /// One call can come through several doors, and passes once through each.
    pub name: String,
    pub asks: Asks,
    pub task: Option<String>,
    pub run: Option<String>,
    /// Stands for the session in the scope of grants, where calls name none.
    pub session: Option<String>,
    /// A run's mode, which replaces any of the policy's but `deny`.
    pub mode: Option<Mode>,
    /// No terminal is there to prompt on, so the mode `prompt` is `queue`.
    pub is_unattended: bool,
    /// The call is an agent's on this machine, so a new request rings the bell and runs the user's notifier.
    pub alerts: bool,
    /// When a held call must have its answer.
    pub hold_until: Option<Instant>,
    /// Present if the call is made on another machine. No file of this one is looked at, and the call brings its
    /// own activity.
    pub remote: Option<Remote<'a>>,
    /// Whose call it is, as the other machine says. It is read only with `remote`.
    pub person: Option<String>,
    /// In which repository, likewise.
    pub repository: Option<String>,
}

impl Door<'_> {
    /// An embedder's, where it has asks settled. It is the same in every language, since a claim is bound to its name.
    pub fn of_library(caller: &dyn Caller) -> Self {
        Self {
            name: "library".into(),
            asks: Asks::Settle,
            task: queue::task_of_this_process(),
            is_unattended: !caller.can_prompt(),
            ..Self::default()
        }
    }

    pub(super) fn origin(&self) -> Origin {
        if self.remote.is_some() { Origin::Remote } else { Origin::Local }
    }

    /// The call has its workspace by now.
    pub(super) fn attribution(&self, call: &wit::Call, home: &str) -> Attribution {
        match self.origin() {
            Origin::Local => Attribution::local(call, home),
            Origin::Remote => Attribution::stated(self.person.as_deref(), self.repository.as_deref()),
        }
    }
}

/// What the gate does with an ask.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Asks {
    /// Records it, and leaves it to the caller. On this machine, one that only named approvers may approve is a deny.
    #[default]
    Return,
    /// Settles it by a person's earlier answer, a prompt or the queue, as the mode says.
    Settle,
    /// The call was decided at another door. Only a person's approval of this very call settles an ask, so no request
    /// is made. Nothing is recorded a second time.
    OnlyGrants,
}

/// Where the requests and the entries of another machine's calls go.
#[derive(Clone, Copy)]
pub struct Remote<'a> {
    pub queue: &'a dyn Queue,
    pub record: &'a dyn Fn(&Event) -> Result<(), Error>,
}

/// Whoever waits at a door for the answer. The defaults neither prompt nor wait.
pub trait Caller {
    /// The person who has already said no to this call. It is then denied, whatever the policy says by now.
    fn refused_by(&self) -> Option<String> {
        None
    }

    /// The call is an ask, and settling it may take long. Gives a person's answer, if the caller has one already.
    fn begin_ask(&mut self) -> Result<Option<Said>, Error> {
        Ok(None)
    }

    fn can_prompt(&self) -> bool {
        false
    }

    /// Puts the ask to a person. It is called only where [`Self::can_prompt`] holds and the mode is `prompt`.
    fn prompt(&mut self, _question: &Question) -> Prompted {
        Prompted::Open
    }

    /// Whether a call that a person approves at the caller's own prompt still runs in its rewritten form.
    fn keeps_rewrite_at_prompt(&self) -> bool {
        false
    }

    /// Called again and again while the call is held. It says whether anyone still wants the answer.
    fn keeps_waiting(&mut self) -> bool {
        false
    }

    /// Gets the outcome before it is recorded, for a caller that should not wait for the ledger.
    fn before_recording(&mut self, _admission: &Admission) {}
}

/// A caller that takes its answer at once.
pub struct Immediate;

impl Caller for Immediate {}

/// What a person said to a caller's own prompt.
pub enum Said {
    Approved {
        by: String,
    },
    /// The call has passed the gate with an approval, and this is a further round of it.
    Continued {
        by: String,
    },
    Denied {
        by: String,
    },
}

pub enum Prompted {
    /// The ask stands, and the caller's reply puts it to a person.
    Open,
    Answered(Said),
    /// Nobody answered, so it goes to the queue.
    Dismissed,
}

/// An ask, for a caller to show.
pub struct Question<'a> {
    pub decision: &'a Decision,
    pub call: &'a wit::Call,
    pub(super) previewer: Previewer<'a>,
}

impl Question<'_> {
    /// The whole call as a person should see it.
    pub fn preview(&self) -> Result<String, Error> {
        self.previewer.preview(Detail::Size)
    }
}

/// What the gate has made of a call.
#[derive(Clone)]
pub struct Admission {
    pub decision: Decision,
    /// Present if the call waits in the queue: it must be blocked for now, with this advice for the model.
    pub held: Option<String>,
    /// Present if the call was an ask that `callgate allow` can end.
    pub remedy: Option<Remedy>,
    /// As its entry has it.
    pub attribution: Attribution,
    /// The number of its entry, once that is in this machine's ledger.
    pub seq: Option<u64>,
}
