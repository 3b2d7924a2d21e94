//! The branch that git checks out, and those that it pushes to.

use crate::inquiry;
use crate::invocation::{Destination, Invocation};
use crate::path::{file_name, join};
use crate::shell::Reader;
use crate::wild::{self, STAR, WildStr, WildString, plain};

/// After any other command of git, a push may go elsewhere than it would have gone before.
const KEEP_BRANCH: &[&str] = &[
    "git add",
    "git commit",
    "git diff",
    "git fetch",
    "git log",
    "git merge",
    "git mv",
    "git pull",
    "git push",
    "git rev-parse",
    "git rm",
    "git show",
    "git status",
];

/// With these, a push does more than update the branches that it names.
const BEYOND_NAMED: [&str; 8] =
    ["--all", "--branches", "--mirror", "--prune", "--tags", "--delete", "--git-dir", "--namespace"];

fn looks_like_file(word: &WildStr) -> bool {
    let ending = file_name(word).rsplit_once('.').map(|(_, ending)| ending);
    let is_version = |ending: &WildStr| ending.starts_with(|c: char| c.is_ascii_digit()) || ending == "x";
    word.starts_with(['.', '/', ':'])
        || word.ends_with('/')
        || word.contains(['*', '?', '[', '\\'])
        || ending.is_some_and(|ending| !is_version(ending))
}

impl Reader<'_> {
    /// The branch of a `git checkout` that restores no file. git takes a word for a file only if there is such a one.
    pub(super) fn checked_out_branch<'r>(&self, run: &'r Invocation) -> Option<&'r WildStr> {
        let [word] = run.own_operands().collect::<Vec<_>>()[..] else { return None };
        let is_plain =
            run.flags.iter().all(|flag| ["-C", "-q", "--detach", "--track"].iter().any(|name| flag.is(name)));
        if !is_plain || !word.is_exact() || looks_like_file(word) || run.words.iter().any(|word| word == "--") {
            return None;
        }
        let mut folders = std::iter::once(&self.state.cwd).chain(&self.state.scope.other_folders);
        let is_absent = word == "-"
            || folders.all(|folder| folder.is_exact() && inquiry::exists(&join(folder, word)) == Some(false));
        is_absent.then_some(word)
    }

    /// Notes what a run of git does with branches. The shell must be in the folder that it works in.
    pub(super) fn follow_branches(&mut self, run: &mut Invocation) {
        let name = run.program.map_or("", |program| program.name);
        if name == "git checkout"
            && let Some(branch) = self.checked_out_branch(run)
        {
            self.started =
                Some(vec![Invocation::parse(vec![plain("git").into(), plain("switch").into(), branch.into()])]);
        }
        if name == "git push" {
            run.pushes_to = self.destinations(run);
        }
        let only_shows = name == "git branch" && run.has("--show-current");
        self.may_have_switched |= !KEEP_BRANCH.contains(&name) && !only_shows;
    }

    fn destinations(&self, run: &Invocation) -> Vec<Destination> {
        let mut destinations: Vec<Destination> =
            run.own_operands().skip(1).map(|refspec| self.destination(refspec)).collect();
        let is_doubtful =
            run.may_have_more || run.altered || run.flags.iter().any(|flag| flag.alters || !flag.is_listed());
        if is_doubtful || run.has("--repo") || BEYOND_NAMED.iter().any(|name| run.has(name)) {
            destinations.push(Destination::Unknown);
        } else if destinations.is_empty() {
            destinations.push(self.current_branch());
        }
        destinations
    }

    fn destination(&self, refspec: &WildStr) -> Destination {
        let name = refspec.rsplit_once(':').map_or(refspec.trim_start_matches('+'), |(_, name)| name);
        let name = name.strip_prefix("refs/heads/").or(name.strip_prefix("heads/")).unwrap_or(name);
        match name.as_str() {
            "HEAD" | "@" if !refspec.contains(':') => self.current_branch(),
            "" | "HEAD" | "@" => Destination::Unknown,
            _ if !name.is_exact() || name.contains(['*', '{', '~', '^']) || name.starts_with("refs/") => {
                Destination::Unknown
            }
            _ => Destination::Named(name.into()),
        }
    }

    /// The name of the branch that is checked out, as far as it is known.
    pub(super) fn branch_name(&self) -> WildString {
        let Destination::CheckedOutIn(folder) = self.current_branch() else { return STAR.into() };
        inquiry::branch(&folder).map_or(STAR.into(), |name| wild::literal(&name).into_owned())
    }

    fn current_branch(&self) -> Destination {
        let is_settled = !self.may_have_switched && self.loops == 0 && self.state.scope.other_folders.is_empty();
        if is_settled && self.state.cwd.is_exact() {
            Destination::CheckedOutIn(self.state.cwd.as_text().into())
        } else {
            Destination::Unknown
        }
    }
}
