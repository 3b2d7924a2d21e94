//! What keeps an agent from running a command confined, though it takes a hook's rewrite.

use std::env;
use std::path::{Path, PathBuf};

use callgate_core::places::path_in;
use callgate_core::policy::Wrapper;
use callgate_core::wit::Call;
use serde_json::Value;

use crate::agent::Agent;
use crate::found::{command_of, each_hook, our_words};
use crate::loading::{Layer, last_set};
use crate::survey::Survey;

/// With this set to `harmless`, the user says that no other hook rewrites a command.
const OTHER_HOOKS: &str = "CALLGATE_OTHER_HOOKS";
/// The agents' tools that run commands, in lower case.
const SHELL_TOOLS: [&str; 4] = ["bash", "execute", "monitor", "run_shell_command"];

/// A wrapper that is offered only where the agent's settings let it take effect.
pub struct WhereSure<W> {
    pub wrapper: W,
    pub home: String,
}

impl<W: Wrapper> Wrapper for WhereSure<W> {
    fn words(&self, call: &Call, roots: &[String]) -> Option<Vec<String>> {
        let agent = Agent::all().find(|agent| agent.name() == call.agent)?;
        let start = path_in("CLAUDE_PROJECT_DIR").or_else(|| env::current_dir().ok())?;
        let root = roots.first().map_or_else(|| start.clone(), PathBuf::from);
        let is_clear = |folder: &Path| hindrance(agent, &Survey::new(agent, &root, folder, &self.home)).is_none();
        if is_clear(&root) && (start == root || is_clear(&start)) { self.wrapper.words(call, roots) } else { None }
    }
}

/// Why an allow that needs confinement is a pass in this agent, if it is.
pub(crate) fn hindrance(agent: Agent, survey: &Survey) -> Option<String> {
    if let Some(why) = agent.profile().cannot_confine {
        return Some(why.into());
    }
    let sandbox = agent.profile().loading.own_sandbox.and_then(|key| last_set(survey.layers(), key));
    if let Some((layer, _)) = sandbox.filter(|(_, value)| **value == true) {
        return Some(format!("{} turns on its own sandbox, in which no other can start", layer.file.display()));
    }
    if env::var_os(OTHER_HOOKS).is_some_and(|value| value == "harmless") {
        return None;
    }
    let layer = survey.layers().iter().find(|layer| layer.holds_hooks && has_rival(agent, layer))?;
    Some(format!(
        "{} has another hook for commands, whose rewrite could replace callgate's. If it changes no command, set \
        {OTHER_HOOKS}=harmless for the agent",
        layer.file.display()
    ))
}

fn has_rival(agent: Agent, layer: &Layer) -> bool {
    let comes_before_tool =
        |event: &str| agent.profile().protocol.events.iter().any(|it| it.eq_ignore_ascii_case(event));
    let mut hooks = each_hook(&layer.value).into_iter();
    hooks.any(|it| comes_before_tool(it.event) && it.matcher.is_none_or(may_match_shell) && may_rewrite(it.hook))
}

/// A matcher is a list of names or a regular expression. Only plain names rule anything out.
fn may_match_shell(matcher: &str) -> bool {
    matcher.split('|').map(|part| part.trim().to_ascii_lowercase()).any(|part| {
        let is_name = part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        !part.starts_with("mcp_") && (!is_name || SHELL_TOOLS.iter().any(|tool| tool.contains(&part)))
    })
}

fn may_rewrite(hook: &Value) -> bool {
    let is_ours =
        our_words(hook).is_some() || command_of(hook).is_some_and(|command| command.contains("callgate hook"));
    !is_ours && hook["async"] != true
}
