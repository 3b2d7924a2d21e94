//! Why a hook has missed its deadline.

use std::time::Duration;

use callgate_core::Error;
use callgate_core::stage::Stage;

/// What the hook is doing.
#[derive(Clone, Copy)]
pub(super) enum Phase {
    AwaitingPayload,
    ReadingPayload,
    InGate(Stage),
}

impl Phase {
    /// Whether every later hook would start the same work over, unless another process finishes it.
    pub(super) fn is_compiling(self) -> bool {
        matches!(
            self,
            Self::InGate(
                Stage::CompilingEngine | Stage::LoadingEngine | Stage::CompilingModule | Stage::CompilingPolicy
            )
        )
    }

    pub(super) fn missed(self, deadline: Duration) -> Error {
        let seconds = deadline.as_secs_f64();
        let doing = match self {
            Self::AwaitingPayload => {
                return Error::Deadline(format!("the payload did not arrive within the deadline of {seconds} s"));
            }
            Self::ReadingPayload => "reading the payload, and looking for its run in the state folder",
            Self::InGate(stage) => describe(stage),
        };
        let advice = if self.is_compiling() { ". That goes on in the background, so try again" } else { "" };
        Error::Deadline(format!("no decision within the deadline of {seconds} s: callgate was still {doing}{advice}"))
    }
}

fn describe(stage: Stage) -> &'static str {
    match stage {
        Stage::FindingWorkspace => "finding the session's workspace",
        Stage::LoadingModules => "loading the modules",
        Stage::CompilingModule => "compiling a module",
        Stage::AwaitingEngine => "waiting for another process, which holds the lock on the cache of compiled code",
        Stage::CompilingEngine => "compiling the engine",
        Stage::LoadingEngine => "loading the engine",
        Stage::ReadingPolicy => "reading the policy",
        Stage::CompilingPolicy => "compiling the policy",
        Stage::CountingSpend => "waiting for the record of what the session has spent",
        Stage::ReadingTranscript => "reading the session's transcript for a budget",
        Stage::Judging => "judging the call",
        Stage::RunningModules => "running the rule modules",
        Stage::LocalQueue => "waiting for the queue of approvals",
        Stage::TeamQueue => "waiting for the team server",
        Stage::Recording => "writing to the ledger",
    }
}
