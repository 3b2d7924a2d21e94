//! `callgate hook cursor --state FILE --denials FILE`.

use std::convert::Infallible;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{hook, output, watchdog};
use crate::agents::{Agent, Payload};
use crate::store::files;
use crate::store::ledger::Record;
use crate::{Decision, Error, Gate, Verdict, text};

/// One write of a whole line, so that parallel hooks do not interleave. A failure changes no reply.
fn append(denials: &Path, line: &str) {
    let appended = File::options()
        .read(true)
        .append(true)
        .create(true)
        .mode(0o600)
        .custom_flags(libc::O_NONBLOCK)
        .open(denials)
        .and_then(|mut file| {
            let mut last = [b'\n'];
            if let Some(end) = file.metadata()?.len().checked_sub(1) {
                file.read_exact_at(&mut last, end)?;
            }
            file.write_all([if last == *b"\n" { "" } else { "\n" }, line, "\n"].concat().as_bytes())
        });
    if let Err(error) = appended {
        output::note(&format!("the denial is not in {}: {error}", denials.display()));
    }
}

pub(super) fn answer(state: &Path, denials: PathBuf) -> Result<Infallible, Error> {
    let fallback = denials.clone();
    watchdog::refuse_with(Box::new(move |decision| {
        append(
            &fallback,
            &json!({"toolName": "", "token": "", "kind": "fail-closed", "reason": decision.reason}).to_string(),
        );
        let advice = "STIGMER_APPROVAL_REQUIRED: This call cannot run. Do not try another way to the same effect.";
        json!({"permission": "deny", "agent_message": advice, "user_message": format!("callgate blocked this call: {}", decision.reason)}).to_string()
    }));
    let bytes = hook::read_payload()?;
    let request = text::utf8(&bytes).map_err(|why| Error::Input(format!("the payload cannot be read: {why}")))?;
    let payload = Payload::parse(&bytes, "the payload").ok();
    let record = || Record::new(payload.as_ref().and_then(Payload::session).as_deref(), "cursor");
    watchdog::record_as(record());
    let state_bytes = files::read_ambient(state, 32).map_err(Error::file(state))?;
    let state_text = state_bytes
        .as_deref()
        .map(text::utf8)
        .transpose()
        .map_err(|why| Error::Input(format!("the state file cannot be read: {why}")))?;

    let gate = Gate::builder().build_unchecked()?;
    let mut instance = gate.engine()?.instance()?;
    let outcome = instance.decide_as_runner(state_text, request)?;
    if let Some(line) = &outcome.denial {
        append(&denials, line);
    }
    let mut record = record();
    record.policy = state_bytes.as_ref().map(text::sha256);
    if let Some(call) = payload.as_ref().and_then(|payload| Agent::Cursor.call(payload).ok()?) {
        record.describe(&call.inner, instance.redact(&call.inner).ok());
    }
    let verdict = if outcome.allowed { Verdict::Allow } else { Verdict::Deny };
    if let Err(error) = gate
        .0
        .store
        .record(&record, &Decision::new(verdict, outcome.rule, "Decided by the runner's state file.".into()))
    {
        output::unrecorded(&error);
    }
    watchdog::answer(&outcome.reply)
}
