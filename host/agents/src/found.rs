//! Finds callgate's hooks in an agent's settings.

use serde_json::Value;

use crate::dialect::PromptAnswers;
use crate::words::{is_named_callgate, option};

/// The value of `--entry` in the hook of a run.
pub(crate) const RUN_ENTRY: &str = "run";
/// The same in the managed hook.
pub(crate) const MANAGED_ENTRY: &str = "admin";
/// After a hook's command, this turns its crash into the exit code that blocks. Qwen obeys that only with a message.
pub(crate) const OR_BLOCK: &str = " || { [ $? = 2 ] || echo callgate failed, so this call is blocked. >&2; exit 2; }";

/// One of callgate's hooks in a file.
pub(crate) struct Found<'a> {
    pub(crate) event: &'a str,
    pub(crate) hook: &'a Value,
    pub(crate) words: Vec<String>,
    pub(crate) matcher: Option<&'a str>,
    /// The place of its item in the event's list.
    pub(crate) group: usize,
    /// Its place in that item.
    pub(crate) index: usize,
}

impl Found<'_> {
    pub(crate) fn is_from_install(&self) -> bool {
        option(&self.words, "--entry").is_some()
    }

    /// Whether the policy's allows are to answer the agent's own prompts.
    pub(crate) fn answers_prompts(&self) -> bool {
        self.words.iter().any(|word| word == PromptAnswers::FLAG)
    }
}

/// Any hook in a file, with its place as in [`Found`].
pub(crate) struct Listed<'a> {
    pub(crate) event: &'a str,
    pub(crate) hook: &'a Value,
    pub(crate) matcher: Option<&'a str>,
    group: usize,
    index: usize,
}

pub(crate) fn command_of(hook: &Value) -> Option<&str> {
    hook["command"].as_str().or(hook["bash"].as_str())
}

/// A hook has a command line for a shell, or else a program and its `args`.
fn words_of(hook: &Value) -> Option<Vec<String>> {
    let Some(arguments) = hook["args"].as_array() else {
        let command = command_of(hook)?;
        return shlex::split(command.strip_suffix(OR_BLOCK).unwrap_or(command));
    };
    let program = hook.get("exec").unwrap_or(&hook["command"]);
    [program].into_iter().chain(arguments).map(|word| word.as_str().map(String::from)).collect()
}

/// A hook's words, if it is callgate's own and nothing more.
pub(crate) fn our_words(hook: &Value) -> Option<Vec<String>> {
    let words = words_of(hook)?;
    let is_plain = !words.iter().any(|word| matches!(word.as_str(), "|" | "||" | "&&" | ";" | "--state"));
    let is_callgate = is_named_callgate(words.first()?) || words.iter().any(|word| word == "--entry");
    (is_plain && is_callgate && words.get(1)? == "hook").then_some(words)
}

pub(crate) fn is_for_runs(words: &[String]) -> bool {
    option(words, "--entry") == Some(RUN_ENTRY)
}

pub(crate) fn is_managed(words: &[String]) -> bool {
    option(words, "--entry") == Some(MANAGED_ENTRY)
}

pub(crate) fn each_hook(settings: &Value) -> Vec<Listed<'_>> {
    let mut listed = Vec::new();
    for (event, list) in settings["hooks"].as_object().into_iter().flatten() {
        for (group, item) in list.as_array().into_iter().flatten().enumerate() {
            // An item is a group of hooks, or one by itself.
            let hooks = item["hooks"].as_array().map_or(std::slice::from_ref(item), Vec::as_slice);
            for (index, hook) in hooks.iter().enumerate() {
                listed.push(Listed { event, hook, matcher: item["matcher"].as_str(), group, index });
            }
        }
    }
    listed
}

/// callgate's hooks in a file's value, but for those of runs.
pub(crate) fn hooks_in(settings: &Value) -> Vec<Found<'_>> {
    let mut found = Vec::new();
    for Listed { event, hook, matcher, group, index } in each_hook(settings) {
        if let Some(words) = our_words(hook).filter(|words| !is_for_runs(words)) {
            found.push(Found { event, hook, words, matcher, group, index });
        }
    }
    found
}
