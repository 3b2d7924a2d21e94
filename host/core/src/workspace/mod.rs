//! The folders that a session works in. `docs/workspace.md` gives the rules.

pub(crate) mod added;
mod folder;
mod git;
mod repository;

use std::path::{Path, PathBuf};

pub use self::added::{AddedFolder, FindAdded};
use self::folder::Home;
pub use self::folder::{tidy, unreadable_name};
use self::git::{Checkout, Link, WorktreeList};
pub(crate) use self::repository::Repository;
use crate::error::Error;
pub use crate::git_files::path_in as path_in_git_file;
use crate::wit;
use crate::world::Observations;

/// The most checkouts that are followed from the roots, through superprojects and main checkouts.
const PROJECTS: usize = 32;

/// The repository that holds `cwd`, or else `cwd`. Neither `/` nor the home folder is ever taken for
/// a workspace, since everything in one may be edited.
pub fn around(cwd: &str, home: &str) -> Option<String> {
    let home = Home::new(home);
    let named = folder::without_climbs(cwd);
    if !named.is_absolute() || folder::is_garbled(&named) {
        // What is in it cannot be looked at, and `Workspace::find` refuses a garbled name.
        return (!cwd.is_empty()).then(|| cwd.into());
    }
    // git looks upwards from where a link leads.
    let real = folder::real(&named);
    let mut narrow = real.ancestors().take_while(|folder| !home.is_within(folder));
    let root = narrow.clone().find(|folder| folder.join(".git").exists()).or_else(|| narrow.next())?;
    let as_named = named.ancestors().find(|folder| *folder == root || real != named && folder::real(folder) == root);
    Some(as_text(as_named.unwrap_or(root)))
}

fn as_text(path: &Path) -> String {
    path.to_string_lossy().into()
}

/// A folder whose policy binds the session.
#[derive(Clone, PartialEq)]
pub struct Project {
    pub folder: PathBuf,
    /// The same, with no link in it.
    pub(crate) real: PathBuf,
    /// Otherwise only a file that an agent can write ties it to the session, and its policy can only tighten.
    pub(crate) is_confirmed: bool,
}

/// What follows from the roots that a session names.
#[derive(Clone, Default, PartialEq)]
pub struct Workspace {
    /// Those that can be a workspace.
    pub roots: Vec<String>,
    /// Those that cannot.
    pub refused: Vec<String>,
    /// Superprojects and other worktrees, which are further roots for the engine.
    pub(crate) related: Vec<String>,
    /// The nearest first.
    pub projects: Vec<Project>,
    lists: Vec<WorktreeList>,
}

impl Workspace {
    /// Fails if a root's policy could not be looked for.
    pub fn find(named: &[String], home: &str) -> Result<Self, Error> {
        let home = Home::new(home);
        let mut workspace = Self::default();
        for root in named {
            workspace.add_root(root, &home)?;
        }
        let mut followed = 0;
        while let Some(project) = workspace.projects.get(followed).cloned() {
            workspace.follow(&project, &home);
            followed += 1;
        }
        for worktree in workspace.lists.iter().flat_map(WorktreeList::worktrees) {
            if !home.is_within(&worktree) && workspace.projects.iter().all(|project| project.real != worktree) {
                workspace.related.push(as_text(&worktree));
            }
        }
        Ok(workspace)
    }

    fn add_root(&mut self, root: &str, home: &Home) -> Result<(), Error> {
        let folder = folder::without_climbs(root);
        let real = folder::real(&folder);
        if home.is_named_by(root) || home.is_within(&real) {
            self.refused.push(root.into());
        } else if !folder.is_absolute() {
            self.roots.push(root.into());
        } else if folder::is_garbled(&folder) {
            return Err(unreadable_name(&folder));
        } else {
            self.roots.push(as_text(&folder));
            self.projects.push(Project { folder, real, is_confirmed: true });
        }
        Ok(())
    }

    fn follow(&mut self, project: &Project, home: &Home) {
        let Some(checkout) = Checkout::at(&project.real, home) else { return };
        if let Some(list) = checkout.worktrees.filter(|list| project.is_confirmed && !self.lists.contains(list)) {
            self.lists.push(list);
        }
        let Some(Link { to, is_mutual }) = checkout.parent else { return };
        if home.is_within(&to) || self.projects.iter().any(|known| known.real == to) {
            return;
        }
        if self.projects.len() >= self.roots.len() + PROJECTS {
            return;
        }
        let is_confirmed = project.is_confirmed && is_mutual;
        if is_confirmed {
            self.related.push(as_text(&to));
        }
        self.projects.push(Project { folder: to.clone(), real: to, is_confirmed });
    }

    /// Whether no worktree has been added or removed since.
    pub(crate) fn stands(&self) -> bool {
        self.lists.iter().all(WorktreeList::stands)
    }

    /// Gives a call these roots in place of those that it names.
    pub(crate) fn place(&self, call: &mut wit::Call) {
        // A folder that is no workspace is still where relative paths start.
        if let Some(first) = call.workspace.first().filter(|first| call.cwd.is_empty() && self.refused.contains(first))
        {
            call.cwd.clone_from(first);
        }
        call.workspace = [self.roots.as_slice(), &self.related].concat();
    }

    /// Whether [`Self::place`] would leave the call as it is.
    pub(crate) fn fits(&self, call: &wit::Call) -> bool {
        self.related.is_empty() && self.roots == call.workspace
    }

    /// The related roots that a call names, starts in, or has made the engine look in or above.
    pub(crate) fn touched_by(&self, call: &wit::Call, seen: &Observations) -> Vec<String> {
        if self.related.is_empty() {
            return Vec::new();
        }
        // The engine asks about every root, to learn its other names.
        let asked = seen.paths.iter().filter(|answer| !call.workspace.contains(&answer.path));
        let paths = asked.flat_map(|answer| answer.real.iter().chain([&answer.path]));
        let paths: Vec<PathBuf> = paths.map(|path| folder::tidy(Path::new(path))).collect();
        let is_touched = |root: &&String| {
            let is_named = root.rsplit('/').next().is_some_and(|name| call.args.contains(name));
            let is_looked_at = paths.iter().any(|path| path.starts_with(root) || Path::new(root).starts_with(path));
            is_named || is_looked_at || Path::new(&call.cwd).starts_with(root)
        };
        self.related.iter().filter(is_touched).cloned().collect()
    }

    /// The workspace of a call on another machine, of which only the names are known.
    pub(crate) fn remote(named: &[String], home: &str) -> Self {
        let home = Home::new(home);
        let (refused, roots) = named.iter().cloned().partition(|root| home.is_named_by(root));
        Self { roots, refused, ..Self::default() }
    }
}
