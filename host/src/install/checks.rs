//! Tries each installed hook, and checks the agents' trust settings, the policy and the server.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use clap::ValueEnum;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Entry, Kind, Program, hooks_in, value_of};
use crate::Builder;
use crate::agents::Agent;
use crate::store::{Places, files};

#[derive(Serialize)]
pub(crate) struct Check {
    pub(crate) subject: String,
    /// `ok`, `note` or `problem`.
    pub(crate) status: &'static str,
    pub(crate) detail: String,
}

#[derive(Default)]
struct Checks(Vec<Check>);

/// A call that every policy denies, as the agent would send it.
fn sample(agent: Agent, event: &str, workspace: &str) -> Value {
    let mut payload = (agent.profile().sample)(event, json!({"command": "callgate policy trust"}));
    payload["cwd"] = workspace.into();
    payload
}

/// Runs a hook's words, with no shell, and says what is wrong with its answer.
fn try_hook(words: &[String], payload: &Value, workspace: &str) -> Result<(), String> {
    let program = Path::new(&words[0]);
    let is_this = Program::find().is_ok_and(|this| this.path.canonicalize().ok() == program.canonicalize().ok());
    // A repository's own settings must not get its own programs run by a check-up.
    if words[0].contains('/')
        && !is_this
        && (program.is_relative() || program.canonicalize().is_ok_and(|real| real.starts_with(workspace)))
        || !words[0].rsplit('/').next().is_some_and(|name| name.starts_with("callgate")) && !is_this
    {
        return Err(format!("it names {}, which was not tried since it may not be callgate. Install again", words[0]));
    }
    let run = || {
        let mut child = Command::new(program)
            .args(&words[1..])
            .current_dir(workspace)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(payload.to_string().as_bytes()));
        child.wait_with_output()
    };
    let output = run().map_err(|error| format!("{} cannot be run: {error}. Install again", words[0]))?;
    let (reply, complaint) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    match reply.contains("\"deny\"")
        && reply.contains("callgate blocked")
        && !reply.contains("[error]")
        && complaint.is_empty()
    {
        true => Ok(()),
        false => Err(format!("a sample call got the wrong answer: {} {}", reply.trim(), complaint.trim())),
    }
}

impl Checks {
    fn add(&mut self, subject: &str, status: &'static str, detail: impl Into<String>) {
        self.0.push(Check { subject: subject.into(), status, detail: detail.into() });
    }

    fn server(&mut self) {
        let reach = || {
            let gate = crate::Gate::builder().build_unchecked()?;
            gate.remote()?.map(|remote| crate::remote::sync::heartbeat(&gate, &remote)).transpose()
        };
        match reach() {
            Ok(Some(_)) => self.add("server", "ok", "it answers, and its policy is in force"),
            Ok(None) => {}
            Err(error) => self.add("server", "problem", error.to_string()),
        }
    }

    fn policy(&mut self, builder: Builder, workspace: &str) {
        let tested = builder.build_unchecked().and_then(|gate| {
            let generation = gate.generation(&[workspace.into()])?;
            Ok((generation.with_instance(|instance, policy| instance.test(policy))?, generation.untrusted.clone()))
        });
        match tested {
            Err(error) => self.add("policy", "problem", error.to_string()),
            Ok((report, untrusted)) => {
                match report.failures.len() {
                    0 => self.add("policy", "ok", format!("{} rules pass their examples", report.rules)),
                    failed => {
                        self.add("policy", "problem", format!("{failed} examples fail. See: callgate policy test"))
                    }
                }
                untrusted.iter().for_each(|file| {
                    self.add("policy", "note", format!("{file} is not trusted, so only its asks and denies count"))
                });
            }
        }
    }

    /// Says whether the file has callgate's hook.
    fn entry(&mut self, entry: &Entry, workspace: &str, home: &str) -> bool {
        let (name, file) = (entry.agent.name(), entry.file.display());
        let bytes = files::read_ambient(&entry.file, 16).map_err(|error| error.to_string());
        let settings = match bytes
            .and_then(|bytes| value_of(&bytes.unwrap_or_default(), entry.agent.profile().settings.allows_comments))
        {
            Ok(settings) => settings,
            Err(why) => {
                self.add(name, "problem", format!("{file}: {why}"));
                return false;
            }
        };
        if settings["disableAllHooks"] == true || settings["hooksConfig"]["enabled"] == false {
            self.add(name, "problem", format!("{file} switches all hooks off"));
        }
        let hooks = hooks_in(&settings);
        for (event, hook, words) in hooks.iter().filter(|(event, ..)| *event != "PermissionRequest") {
            let fails_closed = (entry.agent.profile().settings.fails_closed)(hook);
            match try_hook(words, &sample(entry.agent, event, workspace), workspace) {
                Err(why) => self.add(name, "problem", format!("{file}, {event}: {why}")),
                Ok(()) if !fails_closed => {
                    self.add(name, "problem", format!("{file}, {event}: a crash would let the call run. Install again"))
                }
                Ok(()) => self.add(name, "ok", format!("{file}, {event}: the hook denied a sample call")),
            }
        }
        match (entry.trust_step().filter(|_| !hooks.is_empty()), entry.is_trusted(home)) {
            (Some(step), Some(false)) => self.add(name, "problem", format!("{file} is not trusted yet. {step}")),
            (Some(step), None) => self.add(name, "note", format!("If you have not yet: {step}")),
            _ => {}
        }
        !hooks.is_empty()
    }
}

pub(crate) fn check_up(builder: Builder, workspace: &str) -> Vec<Check> {
    let (home, mut checks) = (Places::find().home, Checks::default());
    checks.server();
    checks.policy(builder, workspace);
    let mut is_installed = false;
    for &agent in Agent::value_variants() {
        let mut entries: Vec<Entry> = [Kind::Project, Kind::User]
            .into_iter()
            .filter_map(|kind| Entry::new(agent, kind, Path::new(workspace), &home).ok())
            .collect();
        if agent == Agent::Claude {
            entries.push(Entry {
                agent,
                kind: Kind::Project,
                file: Path::new(workspace).join(".claude/settings.json"),
                workspace: None,
            });
        }
        if entries.iter().filter(|entry| checks.entry(entry, workspace, &home)).count() > 0 {
            checks.add(agent.name(), "note", agent.profile().limits);
            is_installed = true;
        }
    }
    if !is_installed {
        checks.add("hooks", "problem", "no agent here has the hook. Run: callgate install AGENT");
    }
    checks.0
}
