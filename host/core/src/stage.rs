//! What a gate is doing, so that whoever runs out of time can say on what.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    FindingWorkspace,
    LoadingModules,
    CompilingModule,
    /// Another process holds the lock on the cache of code.
    AwaitingEngine,
    CompilingEngine,
    LoadingEngine,
    ReadingPolicy,
    CompilingPolicy,
    /// Another call of the session, or of the day, holds the lock on what it has spent.
    CountingSpend,
    ReadingTranscript,
    Judging,
    RunningModules,
    LocalQueue,
    TeamQueue,
    Recording,
}

/// Who is told as each stage begins.
#[derive(Clone, Copy, Default)]
pub struct Stages(pub Option<fn(Stage)>);

impl Stages {
    pub(crate) fn enter(self, stage: Stage) {
        if let Some(tell) = self.0 {
            tell(stage);
        }
    }
}
