//! Programs that copy, move, link and make files.

use crate::action::{Purpose, Weight};
use crate::invocation::Invocation;
use crate::invocation::table::{Handler, Role};
use crate::path::{file_name, join, normalize};
use crate::shell::{Reader, Stream};
use crate::wild::Wildcard::{Name, One, Open, Split, Star};
use crate::wild::{DIGITS, EMPTY, HERE, SLASH, UNKNOWN, WildStr, WildString, plain};
use crate::wit::{Access, Reach};
use crate::{inquiry, patch};

fn is_plain_copy(run: &Invocation) -> bool {
    run.name() == "cp" && !run.has_role(Role::Recursive) && !run.has("-s") && !run.has("-l")
}

fn is_example(file: &WildStr) -> bool {
    let mut parts = file_name(file).as_str().split(['.', '-', '_']);
    file.is_exact() && parts.any(|part| matches!(part, "defaults" | "dist" | "example" | "sample" | "template"))
}

impl Reader<'_> {
    /// `cp`, `mv`, `ln`, `rsync` and their kin: sources, and then a destination.
    pub(super) fn transfer(&mut self, run: &Invocation, handler: Handler) {
        let mut sources: Vec<&WildStr> = run.own_operands().collect();
        if run.name() == "install" && run.has("-d") {
            return sources.iter().for_each(|folder| self.path(Access::Write, folder, Reach::One));
        }
        let named = run.flags.iter().filter(|flag| flag.role() == Role::Target).find_map(|flag| run.value(flag));
        let target = match (named, sources.last().copied()) {
            (Some(target), _) => target,
            (None, Some(_)) if sources.len() == 1 && handler == Handler::Link => HERE,
            (None, Some(last)) => {
                // A glob in the last place gives sources too.
                if last.is_exact() || !last.has_any(&[Star, Name, Split, One, Open]) {
                    sources.pop();
                }
                last
            }
            (None, None) => return,
        };
        let remote = |word: &WildStr| {
            word.split_once(':')
                .filter(|(host, _)| handler == Handler::Remote && !host.contains('/'))
                .map(|(host, _)| host.to_owned())
        };
        let is_folder = named.is_some()
            || sources.len() > 1
            || target.ends_with('/')
            || matches!(file_name(target).as_str(), "." | "..")
            || self.is_folder(target);
        let reach = match handler {
            Handler::Move | Handler::Link => Reach::Carry,
            _ if run.has_role(Role::Recursive) => Reach::Tree,
            _ => Reach::One,
        };
        if run.has_role(Role::List) {
            sources.push(UNKNOWN);
        }
        for source in sources {
            let name = if run.has("--parents") || run.has("--relative") {
                source.trim_start_matches('/')
            } else {
                file_name(source)
            };
            let contents = handler == Handler::Remote && source.ends_with('/') || run.has("-T");
            let inside =
                if contents { target.into() } else { WildString::concat([target.trim_end_matches('/'), SLASH, name]) };
            let is_twin = !is_folder && self.keeps_name(run, source, target);
            // A target that is no folder now can be one by the time that this runs.
            let mut places = vec![inside];
            if !is_folder {
                places.insert(0, target.into());
            }
            for (index, place) in places.iter().enumerate() {
                let is_symbolic = handler == Handler::Link && run.has("-s") && !run.has("-r");
                // A symbolic link's text is read from the folder that the link is in.
                let from =
                    join(place.rsplit_once('/').filter(|_| is_symbolic).map_or(HERE, |(folder, _)| folder), source);
                if let Some(host) = remote(source) {
                    self.fetch_over_ssh(&host, EMPTY);
                    self.remote_path(Access::Read, source, reach);
                } else if index == 0 {
                    // A link copies nothing, and what is later read through it is judged then.
                    let reach = if handler == Handler::Link { Reach::Search } else { reach };
                    if is_twin {
                        self.for_purpose(Purpose::Load, |reader| reader.path(Access::Read, &from, reach));
                    } else {
                        self.path(Access::Read, &from, reach);
                    }
                }
                if let Some(host) = remote(target) {
                    self.fetch_over_ssh(&host, EMPTY);
                    self.remote_path(Access::Write, place, Reach::One);
                    break;
                }
                let weight = if index == 0 { Weight::Full } else { Weight::Named };
                if is_twin || is_plain_copy(run) && is_example(source) {
                    self.seed(run, place, weight);
                } else {
                    let reach = if reach == Reach::One { reach } else { Reach::Tree };
                    self.weighted_path(Access::Write, place, reach, weight);
                }
                for suffix in run.values("--suffix") {
                    self.path(Access::Write, &WildString::concat([place, suffix]), Reach::One);
                }
                let keeps_link =
                    handler == Handler::Copy && (run.has("-s") || run.has("-l")) || handler == Handler::Link;
                if keeps_link || handler == Handler::Move && self.may_hold_link(source) {
                    self.link(place, &from);
                }
                // A hard link is the file itself, and no later call could tell.
                if keeps_link && !run.has("-s") && index == 0 {
                    self.path(Access::Write, source, Reach::One);
                }
            }
            if handler == Handler::Move || run.has("--remove-source-files") {
                self.path(Access::Delete, source, Reach::Carry);
                // What is in a temporary folder may be deleted without a prompt.
                if self.is_temporary(target)
                    && !self.is_temporary(source)
                    && (!source.is_exact() || self.is_folder(source))
                {
                    self.path(Access::Delete, source, Reach::Tree);
                }
            }
        }
        if run.flags.iter().any(|flag| flag.name.starts_with("--del")) && remote(target).is_none() {
            self.path(Access::Delete, target, Reach::Tree);
        }
    }

    /// Whether one file is copied or linked under its own name, so that the same rules bind both.
    fn keeps_name(&self, run: &Invocation, source: &WildStr, target: &WildStr) -> bool {
        let duplicates = is_plain_copy(run) || run.name() == "ln" && run.has("-s");
        duplicates && source.is_exact() && file_name(source) == file_name(target) && !self.is_temporary(target)
    }

    /// Copies an example file, or one of the same name, to a place.
    fn seed(&mut self, run: &Invocation, place: &WildStr, weight: Weight) {
        // In BSD's cp, a later option undoes `-n`.
        let keeps_file = run.has("-n") && !run.has("-f") && !run.has("-i") && !self.disk.may_lack_folders;
        let path = join(&self.state.cwd, place);
        let is_sure = path.is_exact() && self.state.scope.other_folders.is_empty();
        if !(keeps_file && is_sure && inquiry::exists(&path) == Some(true)) {
            self.for_purpose(Purpose::Seed, |reader| reader.weighted_path(Access::Write, place, Reach::One, weight));
        }
    }

    pub(super) fn dd(&mut self, run: &Invocation) {
        for word in run.own_operands() {
            if let Some(path) = word.strip_prefix("if=") {
                self.path(Access::Read, path, Reach::One);
            } else if let Some(path) = word.strip_prefix("of=") {
                self.path(Access::Write, path, Reach::One);
            }
            if word.has(Split) || !word.split('=').next().unwrap_or(word).is_exact() {
                self.path(Access::Write, UNKNOWN, Reach::One);
            }
        }
    }

    pub(super) fn mkdir(&mut self, run: &Invocation) {
        for folder in run.own_operands() {
            self.path(Access::Write, folder, Reach::One);
            // Without `-p` it fails under a missing parent, and with it on a file in the way.
            if run.has("-p") && !run.has("-m") || self.is_folder(&join(folder, plain(".."))) && !folder.contains('/') {
                self.made_folder(folder);
            }
        }
    }

    pub(super) fn mktemp(&mut self, run: &Invocation) {
        let template = run.own_operands().next();
        let temp = self
            .context
            .folders
            .temp
            .first()
            .filter(|_| self.state.variable("TMPDIR").is_none())
            .map_or(UNKNOWN, WildString::as_text);
        let given = run.values("-p").chain(run.values("--tmpdir")).find(|folder| !folder.is_empty());
        let in_temp = template.is_none() || run.has("-t") || run.has("--tmpdir");
        let folder = given.unwrap_or(if in_temp { temp } else { HERE });
        let suffix = run.values("--suffix").next().unwrap_or(EMPTY);
        let name = template.unwrap_or(plain("tmp.XXX")).replace(plain("XXX"), DIGITS);
        let name = name.replace(&WildString::concat([DIGITS, plain("X")]), DIGITS);
        let path = join(folder, &WildString::concat([&name, suffix]));
        self.path(Access::Write, &path, Reach::One);
        // It fails in a folder that is missing, and prints nothing.
        if self.may_lack_parent(&path) {
            return;
        }
        if run.has("-d") && !run.has("-u") {
            self.made_random_folder(&path);
        }
        self.output = Stream::Word(path);
    }

    fn may_lack_parent(&self, path: &WildStr) -> bool {
        let path = join(&self.state.cwd, path);
        let parent = normalize(&join(&path, plain(".."))).into_owned();
        let is_usual = parent == *self.state.cwd || self.context.folders.temp.contains(&parent);
        !is_usual && parent.is_exact() && !self.is_folder(&parent)
    }

    /// Codex's `apply_patch`, run through the shell.
    pub(super) fn apply_patch(&mut self, run: &Invocation) {
        let text = run.words.get(1).or(run.input.as_deref()).filter(|text| !text.is_unknown());
        match patch::changes(text.map_or("", |text| text.as_str())) {
            Ok(changes) => {
                for (access, path) in changes {
                    self.path(access, WildStr::from_marked(path), Reach::One);
                }
            }
            Err(why) => self.unknown(why),
        }
    }
}
