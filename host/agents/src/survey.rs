//! What one agent loads in one place.

use std::env;
use std::path::{Path, PathBuf};

use callgate_core::workspace::AddedFolder;
use callgate_core::world::real_path;

use crate::agent::Agent;
use crate::found::{Found, hooks_in};
use crate::loading::{Installed, Layer, Obstacle, Owner, Site, Source, texts};
use crate::repository::Repository;

/// The most worktrees that a message lists.
const LISTED: usize = 5;

pub(crate) struct Survey<'a> {
    agent: Agent,
    home: &'a str,
    site: Site,
    layers: Vec<Layer>,
    /// The files that cannot be read, each with the cause.
    pub(crate) unreadable: Vec<(PathBuf, String)>,
}

fn has_hook(source: Source) -> bool {
    let layer = source.with_comments().read();
    layer.is_ok_and(|layer| !hooks_in(&layer.value).is_empty())
}

impl<'a> Survey<'a> {
    /// For the agent as it would be started in `folder`.
    pub(crate) fn new(agent: Agent, workspace: &Path, folder: &Path, home: &'a str) -> Self {
        let site = agent.site(workspace, folder, home);
        let mut sources: Vec<Source> = Vec::new();
        for source in (agent.profile().loading.sources)(&site) {
            // In the home folder, the project's file is the user's.
            if !sources.iter().any(|earlier| earlier.file == source.file) {
                sources.push(source);
            }
        }
        let mut survey = Self { agent, home, site, layers: Vec::new(), unreadable: Vec::new() };
        for source in sources {
            match source.read() {
                Ok(layer) => survey.layers.push(layer),
                Err(why) => survey.unreadable.push((source.file, why)),
            }
        }
        survey
    }

    /// The folders that these settings add to the workspace. `root` is the workspace as the session names it.
    pub(crate) fn added_folders(&self, root: &Path) -> Vec<AddedFolder> {
        let Some(key) = self.agent.profile().loading.added_folders else { return Vec::new() };
        let mut folders = Vec::new();
        for layer in &self.layers {
            for name in layer.value.pointer(key).into_iter().flat_map(texts) {
                let path = match Path::new(name).strip_prefix("~") {
                    Ok(rest) => Path::new(self.home).join(rest),
                    Err(_) => root.join(name),
                };
                folders.push(AddedFolder { path, is_projects: layer.owner == Owner::Project });
            }
        }
        folders
    }

    pub(crate) fn layers(&self) -> &[Layer] {
        &self.layers
    }

    pub(crate) fn hooks(&self) -> Vec<Installed<'_>> {
        let mut hooks = Vec::new();
        for layer in self.layers.iter().filter(|layer| layer.holds_hooks) {
            for found in hooks_in(&layer.value) {
                hooks.push(Installed { site: &self.site, layers: &self.layers, layer, found });
            }
        }
        hooks
    }

    /// Whether the user relies on the hook for this event: to deny calls, or to answer prompts.
    fn is_needed(&self, hook: &Found, event: &str) -> bool {
        self.agent.profile().can_deny_on(event) || hook.answers_prompts()
    }

    /// What keeps the hooks that are needed from running, each once. Where an admin's run, no other has to.
    pub(crate) fn obstacles(&self) -> Vec<Obstacle> {
        let mut hooks = self.hooks();
        // The admin's come first, since what is wrong with those matters to every user.
        hooks.sort_by_key(|hook| hook.layer.owner != Owner::Admin);
        let is_open = |obstacle: &Obstacle| matches!(obstacle, Obstacle::Possible(_));
        let runs = |hook: &Installed| {
            let can_deny = self.agent.profile().can_deny_on(hook.found.event);
            hook.layer.owner == Owner::Admin && can_deny && self.obstacles_of(hook).iter().all(is_open)
        };
        if let Some(file) = hooks.iter().find(|hook| runs(hook)).map(|hook| hook.layer.file.clone()) {
            hooks.retain(|hook| hook.layer.file == file);
        }
        let mut obstacles = Vec::new();
        for hook in hooks.iter().filter(|hook| self.is_needed(&hook.found, hook.found.event)) {
            let mut own = self.obstacles_of(hook);
            own.retain(|obstacle| !obstacles.contains(obstacle));
            obstacles.extend(own);
        }
        obstacles.extend(self.missing_events(&hooks));
        obstacles
    }

    fn obstacles_of(&self, hook: &Installed) -> Vec<Obstacle> {
        let mut obstacles = (self.agent.profile().loading.obstacles)(hook);
        obstacles.extend(self.damage(hook));
        obstacles
    }

    /// An edit by which a hook misses calls, or cannot stop them.
    fn damage(&self, hook: &Installed) -> Option<Obstacle> {
        let Found { event, hook: fields, matcher, .. } = hook.found;
        let listeners = (self.agent.profile().settings.hooks)("");
        let is_ours = listeners.iter().any(|ours| ours.event == event && ours.item["matcher"].as_str() == matcher);
        let is_narrowed = !matches!(matcher, None | Some("" | "*" | ".*")) && !is_ours;
        let fault = if is_narrowed || fields.get("if").is_some() {
            "is run for some calls only"
        } else if fields["async"] == true {
            "is run in the background, where it stops nothing"
        } else {
            return None;
        };
        Some(Obstacle::Certain(format!("{}: the hook {fault}. Install again.", hook.layer.file.display())))
    }

    /// A hook that `install` has written relies on those for the other events.
    fn missing_events(&self, hooks: &[Installed]) -> Vec<Obstacle> {
        let profile = self.agent.profile();
        let Some(written) = hooks.iter().find(|hook| hook.found.is_from_install()) else { return Vec::new() };
        let file = written.layer.file.display();
        let mut missing = Vec::new();
        for event in (profile.settings.hooks)("").iter().map(|listener| listener.event) {
            let is_present = hooks.iter().any(|hook| hook.found.event.eq_ignore_ascii_case(event));
            if self.is_needed(&written.found, event) && !is_present {
                missing.push(Obstacle::Certain(format!("{file} has lost its hook for {event}. Install again.")));
            }
        }
        missing
    }

    /// Where a hook is installed that the agent does not load here, and what to do.
    pub(crate) fn stray_hook(&self) -> Option<String> {
        if !self.hooks().is_empty() {
            return None;
        }
        self.hook_left_behind().or_else(|| self.hook_out_of_reach())
    }

    /// Present if a variable has turned the agent away from its managed hook.
    pub(crate) fn bypassed_managed_hook(&self) -> Option<String> {
        let profile = self.agent.profile();
        let file = profile.managed_file()?;
        let is_loaded = self.layers.iter().any(|layer| real_path(&layer.file) == real_path(&file));
        if is_loaded || !has_hook(Source::new(Owner::Admin, file.clone())) {
            return None;
        }
        let variable = profile.guard.file_variables.iter().find(|variable| env::var_os(variable).is_some())?;
        Some(format!(
            "the managed hook is in {}, but {variable} makes the agent read another file. Unset it.",
            file.display()
        ))
    }

    fn is_in_file(&self, file: &Path) -> bool {
        let (file, form) = self.agent.profile().settings.place(file);
        has_hook(Source::new(Owner::Project, file).in_form(form))
    }

    fn hook_left_behind(&self) -> Option<String> {
        let profile = self.agent.profile();
        let usual = profile.usual_folder(self.home)?.join(profile.settings.for_user);
        let moved = self.site.user_file(profile.settings.for_user)?;
        if usual == moved || !self.is_in_file(&usual) {
            return None;
        }
        let variable = profile.mover()?.0.variable();
        Some(format!(
            "the hook is in {}, but {variable} makes the agent read {}. Run: callgate install {} --user",
            usual.display(),
            moved.display(),
            profile.name
        ))
    }

    fn hook_out_of_reach(&self) -> Option<String> {
        let profile = self.agent.profile();
        let names = profile.project_files();
        let roots = [vec![self.site.workspace.clone()], self.other_worktrees()].concat();
        let mut files = roots.iter().flat_map(|root| names.iter().map(|name| root.join(name)));
        let file = files.find(|file| self.is_in_file(file))?;
        Some(format!(
            "the hook is in {}, and is not loaded in {}. {}",
            file.display(),
            self.site.folder.display(),
            profile.loading.reach
        ))
    }

    fn other_worktrees(&self) -> Vec<PathBuf> {
        let repository = self.site.repository.as_ref().filter(|repository| repository.root == self.site.workspace);
        repository.map(Repository::other_worktrees).unwrap_or_default()
    }

    fn is_hooked_in(&self, workspace: &Path, folder: &Path) -> bool {
        !Self::new(self.agent, workspace, folder, self.home).hooks().is_empty()
    }

    /// The other places of the project in which the agent would start with no hook, and what to do.
    pub(crate) fn gaps(&self) -> Option<String> {
        let mut places = Vec::new();
        let workspace = &self.site.workspace;
        if !self.is_hooked_in(workspace, &workspace.join("any subfolder")) {
            places.push("a subfolder".to_owned());
        }
        let mut worktrees = self.other_worktrees();
        worktrees.retain(|root| !self.is_hooked_in(root, root));
        places.extend(worktrees.iter().take(LISTED).map(|root| format!("the worktree {}", root.display())));
        if worktrees.len() > LISTED {
            places.push(format!("{} more", worktrees.len() - LISTED));
        }
        if places.is_empty() {
            return None;
        }
        let reach = self.agent.profile().loading.reach;
        Some(format!("the agent has no hook when it is started in {}. {reach}", places.join(" or ")))
    }
}
