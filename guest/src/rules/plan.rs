//! What a confined program may do: the policy's rules on paths and variables, asked one file at a time.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::index::{Damaged, Index};
use super::judge::{Hit, Judge};
use super::model::{PerLayer, View};
use super::places::{self, Aliases};
use super::request::{Confined, Heeded, Request};
use super::{caches, shadows};
use crate::Resolve;
use crate::action::{Action, PathUse, Purpose, Step, Weight};
use crate::invocation::Invocation;
use crate::json::Object;
use crate::listed::is_in;
use crate::path::{Folders, beneath, segments};
use crate::shell::is_secret;
use crate::wild::{self, Fit, WildStr, WildString, plain};
use crate::wit::confinement::{FileUse, Operation};
use crate::wit::{Access, Location, Reach, Verdict};

/// No program starts without these, so only a rule keeps one from reading there, and no default does.
const SYSTEM_FOLDERS: &str = "bin dev etc gnu lib lib32 lib64 nix opt proc run sbin snap sys usr";

/// Where one of these in a root of the workspace is a link, the rules on it also bind what it leads to.
const OFTEN_LINKED: [&str; 6] = ["/.env", "/.env.local", "/.git", "/.git/hooks", "/.githooks", "/.husky"];

/// The rules of a policy, as they bind a confined program in one workspace.
pub(crate) struct Bounds {
    workspace: Vec<WildString>,
    caches: Vec<WildString>,
    /// Empty if the policy confines nothing, so that the agent gains nothing by planting a program.
    search_path: Vec<WildString>,
    aliases: Aliases,
    /// Where folders lead. The engine asks about the same few for every file.
    locations: RefCell<BTreeMap<String, Location>>,
}

/// A loaded policy.
#[derive(Clone, Copy)]
pub(crate) struct Loaded<'a> {
    pub(crate) index: &'a Index,
    pub(crate) folders: &'a Folders,
}

impl Loaded<'_> {
    /// Whether the command does not get a variable: a rule keeps it from being printed, or it is named like a secret
    /// and the policy says nothing of such names.
    pub(crate) fn withholds(self, name: &str, resolve: Resolve) -> Result<bool, Damaged> {
        let args = Object::default();
        let aliases = Aliases::default();
        let request = Request { workspace: &[], args: &args, read_only: false, activity: None, confined: None };
        let judge = Judge::new(self.index, &aliases, self.folders, request, resolve);
        let is_kept_from_agent = |name: &str| {
            let mut run = Invocation::parse(vec![plain("printenv").into(), wild::literal(name).into_owned()]);
            run.shows_secret = is_secret(name);
            let hit = *judge.step(&Step { action: Action::Run(run), weight: Weight::Named })?.of(self.view());
            Ok(hit.is_some_and(|hit: Hit| hit.rule().is_some() && hit.verdict >= Verdict::Ask))
        };
        Ok(is_kept_from_agent(name)? || is_secret(name) && !is_kept_from_agent("ANY_SECRET")?)
    }

    /// Whoever runs a command confined wants the rules applied, also where they only observe the agent.
    fn view(self) -> View {
        if self.index.header.enforces_nothing { View::Observed } else { View::Enforced }
    }
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(folder, _)| folder)
}

fn is_in_system_folder(path: &WildStr) -> bool {
    segments(path).next().is_some_and(|top| is_in(SYSTEM_FOLDERS, top))
}

impl Bounds {
    pub(crate) fn new(policy: Loaded, aliases: &Aliases, workspace: Vec<WildString>, resolve: Resolve) -> Self {
        let mut aliases = aliases.clone();
        for root in &workspace {
            let real = places::alias(root, resolve).map_or_else(|| root.clone(), |link| link.real);
            let paths = OFTEN_LINKED.iter().map(|name| WildString::concat([&real, plain(name)]));
            aliases.guarded.extend(paths.filter_map(|path| places::alias(&path, resolve)));
        }
        let caches = caches::find(&policy.folders.home, &workspace, resolve);
        let search_path = if policy.index.header.confines { shadows::search_path(resolve) } else { Vec::new() };
        Self { workspace, caches, search_path, aliases, locations: RefCell::default() }
    }

    /// The id of the rule that refuses a use of a file, if one does.
    pub(crate) fn refusal(
        &self,
        policy: Loaded,
        file: &FileUse,
        purpose: Purpose,
        resolve: Resolve,
    ) -> Result<Option<String>, Damaged> {
        let path = wild::literal(&file.path);
        let is_above_cache = || self.caches.iter().any(|cache| beneath(cache, &path).is_some());
        let access = match file.operation {
            Operation::Read if file.is_own => return Ok(None),
            Operation::MakeFolder if is_above_cache() => return Ok(None),
            Operation::Write if shadows::would_shadow(policy.index, &self.search_path, &path)? => {
                return Ok(Some("a program on the PATH".into()));
            }
            Operation::Read => Access::Read,
            Operation::Write | Operation::MakeFolder => Access::Write,
            Operation::Delete => Access::Delete,
        };
        // What is beneath a root keeps its telling names through a link to it.
        let is_link_to_root = access == Access::Write && self.is_root(&path, resolve);
        let reach = if file.is_whole && !is_link_to_root { Reach::Carry } else { Reach::One };
        let weight = if access == Access::Read && is_in_system_folder(&path) { Weight::Named } else { Weight::Full };
        let used = PathUse { access, path: path.into_owned(), reach, purpose: Some(purpose) };
        let step = Step { action: Action::Path(used), weight };

        let locate = |asked: &str| self.locate(asked, file, resolve);
        let args = Object::default();
        let cache = self.cache_around(&file.path);
        let judge_by = |heeded| {
            let confined = Confined { cache, heeded, is_own: file.is_own };
            let request = Request {
                workspace: &self.workspace,
                args: &args,
                read_only: false,
                activity: None,
                confined: Some(confined),
            };
            Judge::new(policy.index, &self.aliases, policy.folders, request, &locate)
        };
        let opened = judge_by(Heeded::Openings).opened_layers(&step.action, policy.view())?;
        let judge = judge_by(Heeded::AllButPresetsOf(opened));
        let hit = *judge.step(&step)?.of(policy.view());
        let most = if access == Access::Read { Verdict::Pass } else { Verdict::Allow };
        Ok(hit.filter(|hit| hit.verdict > most).map(|hit| judge.ruling(hit, &step, "").rule))
    }

    fn cache_around(&self, path: &str) -> &[WildString] {
        let path = wild::literal(path);
        self.caches.iter().find(|cache| beneath(&path, cache).is_some()).map_or(&[], std::slice::from_ref)
    }

    fn is_root(&self, path: &WildStr, resolve: Resolve) -> bool {
        let leads_there = |root: &WildString| self.folder(root, resolve).real.as_deref() == Some(path.as_str());
        self.workspace.iter().any(|root| **root == *path || leads_there(root))
    }

    /// The host has followed the file's own links already.
    fn locate(&self, asked: &str, file: &FileUse, resolve: Resolve) -> Location {
        let real = if asked == file.path {
            file.real.clone()
        } else if file.operation == Operation::Delete && asked == parent(&file.path) {
            file.real.as_deref().map(|real| parent(real).into())
        } else {
            return self.folder(asked, resolve);
        };
        Location { real, folder: false }
    }

    fn folder(&self, path: &str, resolve: Resolve) -> Location {
        if self.workspace.iter().all(|root| root != path) {
            return resolve(path);
        }
        self.locations.borrow_mut().entry(path.into()).or_insert_with(|| resolve(path)).clone()
    }
}

impl Judge<'_> {
    /// The layers that have an allow for confined programs alone on this path.
    fn opened_layers(&self, action: &Action, view: View) -> Result<PerLayer<bool>, Damaged> {
        let mut opened = PerLayer::default();
        self.places(action, |place| {
            self.matches(action, place, |_, rule, fit| {
                let counts = rule.layer.may_give(rule.verdict) && (view == View::Observed || !rule.observe);
                opened[rule.layer] |= counts && fit == Fit::Yes;
            })
        })?;
        Ok(opened)
    }
}
