//! Runner mode, in which a state file decides. `docs/runner.md` describes it.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use callgate_core::entry::{Decided, Event};
use callgate_core::ledger::Ledger;
use callgate_core::{Decision, Error, files, runner, text};
use serde_json::json;

use super::answer::Context;
use super::watch::Reply;
use crate::agent::Agent;
use crate::payload::Payload;
use crate::sender::Sender;

const STATE_MEBIBYTES: usize = 32;

#[derive(Clone)]
pub struct Runner {
    pub state_file: PathBuf,
    pub denials_file: PathBuf,
}

impl Runner {
    /// The reply to a call that could not be decided.
    pub(super) fn refuse(&self, decision: &Decision, note: fn(&str)) -> String {
        let denial = json!({"toolName": "", "token": "", "kind": "fail-closed", "reason": decision.reason});
        self.add_denial(&denial.to_string(), note);
        let advice = "STIGMER_APPROVAL_REQUIRED: This call cannot run. Do not try another way to the same effect.";
        let notice = format!("callgate blocked this call: {}", decision.reason);
        json!({"permission": "deny", "agent_message": advice, "user_message": notice}).to_string()
    }

    pub(super) fn reply(&self, bytes: &[u8], context: &Context, note: fn(&str)) -> Result<Reply, Error> {
        let request = text::utf8(bytes).map_err(|why| Error::Input(format!("the payload cannot be read: {why}")))?;
        let sender = Sender::from(Agent::of_runner());
        let payload = Payload::parse(bytes).ok();
        let mut entry = Decided::new(payload.as_ref().and_then(Payload::session).as_deref(), sender.name);
        context.watch.record_as(entry.clone());

        let state = files::read_ambient(&self.state_file, STATE_MEBIBYTES).map_err(Error::file(&self.state_file))?;
        let home = &context.state.places().home;
        let call = payload.and_then(|payload| sender.calls(&payload, home).ok()?.pop());
        let engine = (context.open)(None)?.policies().engine()?;
        let outcome = runner::decide(&engine, state.as_deref(), request, call.as_ref(), home, &mut entry)?;
        if let Some(line) = &outcome.denial {
            self.add_denial(line, note);
        }
        let recorded = Ledger::new(context.state).append(&Event::Decision(Box::new(entry)));
        Ok(Reply { text: outcome.reply, unrecorded: recorded.err().map(|error| error.to_string()), ..Reply::default() })
    }

    /// A failure changes no reply.
    fn add_denial(&self, line: &str, note: fn(&str)) {
        if let Err(error) = append(&self.denials_file, line) {
            note(&format!("the denial is not in {}: {error}", self.denials_file.display()));
        }
    }
}

/// One write of a whole line, so that parallel hooks do not interleave.
fn append(path: &Path, line: &str) -> io::Result<()> {
    let mut options = File::options();
    options.read(true).append(true).create(true).mode(0o600).custom_flags(libc::O_NONBLOCK);
    let mut file = options.open(path)?;
    let mut last = [b'\n'];
    if let Some(end) = file.metadata()?.len().checked_sub(1) {
        file.read_exact_at(&mut last, end)?;
    }
    let missing_end = if last == *b"\n" { "" } else { "\n" };
    file.write_all([missing_end, line, "\n"].concat().as_bytes())
}
