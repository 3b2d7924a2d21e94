//! Parks a run while a person decides, and takes it up again.

use std::path::Path;
use std::thread;
use std::time::Duration;

use jiff::Timestamp;

use super::{Ended, Run, Signals};
use crate::approvals::{self, Request, Status};
use crate::store::runs::Pointer;
use crate::{Error, Gate};

impl Run<'_> {
    /// After the agent has ended, runs the shell command `resume` for each round of decisions. `waits` is told of each
    /// request that is waited for.
    pub(crate) fn resume(
        &self,
        mut ended: Ended,
        resume: &str,
        cwd: &Path,
        gate: &Gate,
        signals: &Signals,
        waits: fn(&str),
    ) -> Result<Ended, Error> {
        let mut answered: Vec<String> = Vec::new();
        while signals.caught().is_none() {
            // A decision can come before the agent has stopped, and still be unused.
            let is_open = |request: &Request| {
                request.run.as_ref() == Some(&self.pointer.id)
                    && request.claims.is_empty()
                    && !answered.contains(&request.id)
            };
            let open = || {
                requests_of(gate, &self.pointer)
                    .map(|requests| requests.into_iter().filter(is_open).collect::<Vec<_>>())
            };
            let mut requests = open()?;
            for request in requests.iter().filter(|request| request.status == Status::Pending) {
                waits(&request.id);
            }
            while requests.iter().any(|request| request.status == Status::Pending)
                && !requests.iter().any(|request| request.status == Status::Denied)
                && signals.caught().is_none()
            {
                thread::sleep(Duration::from_millis(200));
                // A server that is away for a while does not end the wait.
                requests = open().unwrap_or(requests);
            }
            if requests.is_empty()
                || signals.caught().is_some()
                || requests.iter().any(|request| request.status == Status::Denied)
            {
                break;
            }
            let said = requests.iter().map(|request| {
                format!(
                    "The {} call in request {} was {}. {}",
                    request.tool,
                    request.id,
                    request.status.name(),
                    request.note.as_deref().unwrap_or_default()
                )
            });
            let message = format!(
                "{} Make each approved call again, exactly as before, and carry on.",
                said.collect::<Vec<_>>().join(" ")
            );
            let session = requests.iter().rev().find_map(|request| request.session.clone()).unwrap_or_default();
            answered.extend(requests.into_iter().map(|request| request.id));
            let again = self
                .execute(
                    &["sh".into(), "-c".into(), resume.into()],
                    cwd,
                    &[("CALLGATE_SESSION", session), ("CALLGATE_MESSAGE", message)],
                    signals,
                )
                .map_err(Error::file("sh"))?;
            ended = Ended { used_tools: ended.used_tools || again.used_tools, ..again };
        }
        Ok(ended)
    }
}

/// The requests of a run's task.
pub(crate) fn requests_of(gate: &Gate, run: &Pointer) -> Result<Vec<Request>, Error> {
    let requests = gate.queue()?.requests(Timestamp::now(), Some(&approvals::scope(Some(&run.task), "")))?;
    Ok(requests.into_iter().filter(|request| request.task.as_ref() == Some(&run.task)).collect())
}
