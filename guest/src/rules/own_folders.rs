//! The places outside the workspace where an agent works without a prompt: `{notes}` and `{added}`.

use super::judge::Judge;
use super::model::Side;
use super::paths::covers;
use super::places::{self, Place};
use crate::inquiry;
use crate::path::{absolute_folders, beneath, segments};
use crate::wild::globs::{self, Subject};
use crate::wild::{WildStr, WildString, plain};

/// Each agent's folder in the home folder, and the files there that it tells its model to write.
const NOTES: [(&str, &str); 7] = [
    ("/.claude", "{plans/*.md,projects/*/memory/**}"),
    ("/.codex", "memories/**"),
    ("/.copilot", "session-state/*/{plan.md,files/**}"),
    ("/.cursor", "plans/*.md"),
    ("/.gemini", "tmp/*/{*/plans,memory}/**"),
    ("/.kimi-code", "sessions/*/*/agents/*/plans/*.md"),
    ("/.qwen", "{plans/*.md,memories/**,projects/*/memory/**}"),
];

/// Every such file has one of these in its path.
const MARKS: [&str; 5] = ["plans", "memory", "memories", "plan.md", "files"];

fn holds(folder: &WildStr, files: &str, place: &Place) -> bool {
    let Some(rest) = place.spellings(Side::Lenient).find_map(|path| beneath(path, folder)) else { return false };
    let patterns = globs::expand(files, Subject::Path).unwrap_or_default();
    patterns.iter().any(|pattern| covers(segments(pattern), rest, Side::Lenient))
}

impl Judge<'_> {
    pub(super) fn is_note(&self, place: &Place) -> bool {
        let home = &self.roots.folders.home;
        if home.is_empty() || !segments(&place.path).any(|name| MARKS.contains(&name.as_str())) {
            return false;
        }
        let usual = NOTES.map(|(folder, files)| (WildString::concat([home, plain(folder)]), files));
        if usual.iter().any(|(folder, files)| holds(folder, files, place)) {
            return true;
        }
        // Looking further takes system calls, and has the call judged twice.
        if self.workspace_root().is_some_and(|root| beneath(&place.path, root).is_some()) {
            return false;
        }
        usual.iter().any(|(folder, files)| {
            let link = places::alias(folder, self.resolve);
            let moved = self.moved_folders().iter().filter(|moved| moved.name == *folder);
            link.iter().chain(moved).any(|other| holds(&other.real, files, place))
        })
    }

    pub(super) fn is_in_added_folder(&self, place: &Place) -> bool {
        let folders = absolute_folders(&inquiry::added_folders());
        folders.iter().any(|folder| place.spellings(Side::Lenient).any(|path| beneath(path, folder).is_some()))
    }
}
