//! Keeps a confined program from planting one that the agent would then run unconfined, as `git` in an active `.venv`.

use super::index::{Damaged, Index, Key};
use super::model::Target;
use super::{caches, places};
use crate::Resolve;
use crate::invocation::table::{self, Handler, Program};
use crate::listed::is_in;
use crate::path::file_name;
use crate::wild::{WildStr, WildString};
use crate::wit::Verdict;

/// Agents and git start these by themselves.
const STARTED_UNASKED: &str = "callgate claude cline codex copilot droid gemini gpg kimi less opencode pi qwen ssh";
/// Every virtual environment has some of these, and `confined` confines each use of them.
const OF_ENVIRONMENTS: &str = "pip pip3 poetry python python3 uv";

/// The folders of the user's `PATH`, also where they lead.
pub(super) fn search_path(resolve: Resolve) -> Vec<WildString> {
    let mut folders = caches::folders_in("PATH");
    let links: Vec<_> = folders.iter().filter_map(|folder| places::alias(folder, resolve)).collect();
    folders.extend(links.into_iter().map(|link| link.real));
    folders
}

/// Whether a program at this path would be found in place of one that runs unconfined.
pub(super) fn would_shadow(index: &Index, search_path: &[WildString], path: &WildStr) -> Result<bool, Damaged> {
    let name = file_name(path);
    let folder = path[..path.len() - name.len()].trim_end_matches('/');
    if !search_path.iter().any(|searched| **searched == *folder) || is_in(OF_ENVIRONMENTS, name) {
        return Ok(false);
    }
    let needs_no_allow = |program: &Program| {
        matches!(program.handler, Handler::Shell | Handler::Xargs) || program.wraps.is_some() && !program.judged
    };
    if is_in(STARTED_UNASKED, name) || table::program(name).is_some_and(needs_no_allow) {
        return Ok(true);
    }
    for number in index.list(Key::RUN.with(name).all())? {
        let clause = index.clause(u32::from_le_bytes(*number) as usize)?;
        let rule = index.rule(clause.rule)?;
        let names_it = matches!(&clause.target, Target::Run(pattern) if *pattern.name == *name);
        if names_it && rule.verdict == Verdict::Allow && rule.confine.is_none() {
            return Ok(true);
        }
    }
    Ok(false)
}
