//! The queue, for programs that embed a gate.

use jiff::Timestamp;

use super::{Answer, Change, Door, Queue, Request, Status};
use crate::{Call, Decision, Error, Gate, text};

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
        let (mut judged, task) = (self.judge(call), super::task());
        let scope = super::scope(task.as_deref(), call.session.as_deref().unwrap_or_default());
        let door = Door { transcript: call.transcript.clone(), ..Door::queueing("library", scope) };
        judged.record.task = task;
        self.settle(&mut judged, &door);
        self.record(judged)
    }

    /// The requests that wait for a person, oldest first.
    ///
    /// # Errors
    /// When the queue cannot be read.
    pub fn requests(&self) -> Result<Vec<Request>, Error> {
        Ok(self
            .queue()?
            .requests(Timestamp::now(), None)?
            .into_iter()
            .filter(|request| request.status == Status::Pending)
            .collect())
    }

    /// Gives a person's answer to a request, and records it under the name `by`.
    ///
    /// # Errors
    /// When the request is unknown, has expired, or was answered before. A machine with a team server has
    /// a runner's token, which can never answer.
    pub fn answer(&self, id: &str, answer: Answer, by: &str, note: Option<&str>) -> Result<Request, Error> {
        let change = Change::Answer {
            answer,
            by: text::start(by, 200).into(),
            note: note.map(|note| text::start(note, 2_000).into()),
        };
        match self.remote()? {
            Some(remote) => remote.change(id, &change),
            None => Ok(self.0.store.change_and_record(id, &change)?.0),
        }
    }
}
