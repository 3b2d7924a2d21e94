//! The queue, for programs that embed a gate.

use jiff::Timestamp;

use super::{Answer, Door, Queue, Request, Status};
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
        let door = Door {
            name: "library".into(),
            prompts: false,
            only_grants: false,
            mode: None,
            unattended: true,
            scope: super::scope(task.as_deref(), call.session.as_deref().unwrap_or_default()),
            transcript: call.transcript.clone(),
            hold_until: None,
            is_wanted: &|| false,
        };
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
            .0
            .store
            .requests(Timestamp::now())?
            .into_iter()
            .filter(|request| request.status == Status::Pending)
            .collect())
    }

    /// Gives a person's answer to a request, and records it under the name `by`.
    ///
    /// # Errors
    /// When the request is unknown, has expired, or was answered before.
    pub fn answer(&self, id: &str, answer: Answer, by: &str, note: Option<&str>) -> Result<Request, Error> {
        let (by, note) = (text::start(by, 200), note.map(|note| text::start(note, 2_000)));
        Ok(self.0.store.answer(id, &|request| request.answer(answer, by, note, Timestamp::now()))?.0)
    }
}
