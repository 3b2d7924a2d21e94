//! Sends an installed hook a call that every policy denies.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::SystemTime;

use callgate_core::ledger::Ledger;
use callgate_core::{Error, State, Verdict, text};
use serde_json::{Value, json};

use crate::agent::Agent;
use crate::install::program::{OwnCopy, this_file};
use crate::payload::Payload;
use crate::sender::Sender;
use crate::words::is_named_callgate;

pub(super) struct Probe<'a> {
    agent: Agent,
    workspace: &'a str,
    payload: Value,
}

impl<'a> Probe<'a> {
    /// Absent if the event denies nothing.
    pub(super) fn new(agent: Agent, event: &str, workspace: &'a str) -> Option<Self> {
        let mut payload = (agent.profile().sample)(event, json!({"command": "callgate policy trust"}))?;
        payload["cwd"] = workspace.into();
        Some(Self { agent, workspace, payload })
    }

    /// Runs a hook's words, with no shell, and says what is wrong with its answer.
    pub(super) fn send(mut self, words: &[String], state: &State) -> Result<(), String> {
        let (program, arguments) = words.split_first().ok_or("it has no command")?;
        if !self.may_run(program, state) {
            return Err(format!("it names {program}, which was not tried since it may not be callgate. Install again"));
        }
        let id = format!("doctor-{}", text::random_id(8).map_err(|error| error.to_string())?);
        self.payload["tool_use_id"] = id.as_str().into();
        let started = SystemTime::now();
        let output =
            self.run(program, arguments).map_err(|error| format!("{program} cannot be run: {error}. Install again"))?;
        let is_blocked = self.is_blocked_by(&output);
        if is_blocked && is_denied_by_a_rule(&Ledger::new(state), &id, started).map_err(|error| error.to_string())? {
            return Ok(());
        }
        let reply = String::from_utf8_lossy(&output.stdout);
        let complaint = String::from_utf8_lossy(&output.stderr);
        Err(format!("a sample call got the wrong answer: {} {}", reply.trim(), complaint.trim()))
    }

    /// A repository's own settings must not get its own programs run by a check-up.
    fn may_run(&self, program: &str, state: &State) -> bool {
        let real = Path::new(program).canonicalize().ok();
        if this_file().is_ok_and(|this| Some(this) == real) || Path::new(program) == OwnCopy::for_installs(state).path()
        {
            return true;
        }
        let is_in_workspace = Path::new(program).is_relative() || real.is_some_and(|it| it.starts_with(self.workspace));
        is_named_callgate(program) && !(program.contains('/') && is_in_workspace)
    }

    fn run(&self, program: &str, arguments: &[String]) -> io::Result<Output> {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.workspace);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            // A hook that ends early is judged by what it has said.
            let _ = stdin.write_all(self.payload.to_string().as_bytes());
        }
        child.wait_with_output()
    }

    fn is_blocked_by(&self, output: &Output) -> bool {
        let sent = self.payload.to_string();
        let Ok(payload) = Payload::parse(sent.as_bytes()) else { return false };
        let Ok(reply) = serde_json::from_slice(&output.stdout) else { return false };
        let dialect = Sender::from(self.agent).dialect(&payload);
        let complaint = dialect.complaint(&reply).unwrap_or_default();
        dialect.blocks(&reply) && output.stderr.trim_ascii() == complaint.trim().as_bytes()
    }
}

/// A hook that fails blocks too, and only its entry tells the two apart.
fn is_denied_by_a_rule(ledger: &Ledger, id: &str, since: SystemTime) -> Result<bool, Error> {
    let mut is_denied = false;
    ledger.find(Some(since), id, |entry| {
        if let Some(decided) = entry.event.decision() {
            is_denied |= decided.verdict == Verdict::Deny && !decided.is_failure();
        }
    })?;
    Ok(is_denied)
}
