//! Programs that copy, move, link and make files.

use crate::action::Weight;
use crate::invocation::Invocation;
use crate::invocation::table::{Handler, Role};
use crate::patch;
use crate::path::{file_name, join};
use crate::shell::{Reader, Stream, UNKNOWN};
use crate::wild;
use crate::wit::{Access, Reach};

impl Reader<'_> {
    /// `cp`, `mv`, `ln`, `rsync` and their kin: sources, and then a destination.
    pub(super) fn transfer(&mut self, run: &Invocation, handler: Handler) {
        let mut sources: Vec<&str> = run.own_operands().collect();
        if run.name() == "install" && run.has("-d") {
            return sources.iter().for_each(|folder| self.path(Access::Write, folder, Reach::One));
        }
        let named = run.flags.iter().filter(|flag| flag.role() == Role::Target).find_map(|flag| run.value(flag));
        let target = match (named, sources.last().copied()) {
            (Some(target), _) => target,
            (None, Some(_)) if sources.len() == 1 && handler == Handler::Link => ".",
            (None, Some(last)) => {
                // A glob in the last place gives sources too.
                if wild::is_exact(last) || !last.contains([wild::STAR, wild::NAME, wild::SPLIT, wild::ONE, wild::OPEN])
                {
                    sources.pop();
                }
                last
            }
            (None, None) => return,
        };
        let remote = |word: &str| {
            word.split_once(':')
                .filter(|(host, _)| handler == Handler::Remote && !host.contains('/'))
                .map(|(host, _)| host.to_owned())
        };
        let is_folder = named.is_some()
            || sources.len() > 1
            || target.ends_with('/')
            || matches!(file_name(target), "." | "..")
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
            let inside = if contents { target.into() } else { [target.trim_end_matches('/'), "/", name].concat() };
            // A target that is no folder now can be one by the time that this runs.
            let mut places = vec![inside];
            if !is_folder {
                places.insert(0, target.into());
            }
            for (index, place) in places.iter().enumerate() {
                let is_symbolic = handler == Handler::Link && run.has("-s") && !run.has("-r");
                // A symbolic link's text is read from the folder that the link is in.
                let from =
                    join(place.rsplit_once('/').filter(|_| is_symbolic).map_or(".", |(folder, _)| folder), source);
                if let Some(host) = remote(source) {
                    self.fetch(&format!("ssh://{host}/"));
                } else if index == 0 {
                    // A link copies nothing, and what is later read through it is judged then.
                    self.path(Access::Read, &from, if handler == Handler::Link { Reach::Search } else { reach });
                }
                if let Some(host) = remote(target) {
                    self.fetch(&format!("ssh://{host}/"));
                    break;
                }
                let weight = if index == 0 { Weight::Full } else { Weight::Named };
                self.weighted_path(Access::Write, place, if reach == Reach::One { reach } else { Reach::Tree }, weight);
                for suffix in run.values("--suffix") {
                    self.path(Access::Write, &[place, suffix].concat(), Reach::One);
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
            }
        }
        if run.flags.iter().any(|flag| flag.name.starts_with("--del")) && remote(target).is_none() {
            self.path(Access::Delete, target, Reach::Tree);
        }
    }

    pub(super) fn dd(&mut self, run: &Invocation) {
        for word in run.own_operands() {
            if let Some(path) = word.strip_prefix("if=") {
                self.path(Access::Read, path, Reach::One);
            } else if let Some(path) = word.strip_prefix("of=") {
                self.path(Access::Write, path, Reach::One);
            }
            if word.contains(wild::SPLIT) || !wild::is_exact(word.split('=').next().unwrap_or(word)) {
                self.path(Access::Write, UNKNOWN, Reach::One);
            }
        }
    }

    pub(super) fn mkdir(&mut self, run: &Invocation) {
        for folder in run.own_operands() {
            self.path(Access::Write, folder, Reach::One);
            // Without `-p` it fails under a missing parent, and with it on a file in the way.
            if run.has("-p") && !run.has("-m") || self.is_folder(&join(folder, "..")) && !folder.contains('/') {
                self.made_folder(folder);
            }
        }
    }

    pub(super) fn mktemp(&mut self, run: &Invocation) {
        let template = run.own_operands().next();
        let temp = self
            .world
            .machine
            .temp
            .first()
            .filter(|_| self.state.variable("TMPDIR").is_none())
            .map_or(UNKNOWN, String::as_str);
        let given = run.values("-p").chain(run.values("--tmpdir")).find(|folder| !folder.is_empty());
        let in_temp = template.is_none() || run.has("-t") || run.has("--tmpdir");
        let folder = given.unwrap_or(if in_temp { temp } else { "." });
        let suffix = run.values("--suffix").next().unwrap_or_default();
        let path = join(
            folder,
            &[&template.unwrap_or("tmp.XXX").replace("XXX", "\x07").replace("\x07X", "\x07"), suffix].concat(),
        );
        self.path(Access::Write, &path, Reach::One);
        if run.has("-d") && !run.has("-u") {
            self.made_folder(&path);
        }
        self.output = Stream::Word(path);
    }

    /// Codex's `apply_patch`, run through the shell.
    pub(super) fn apply_patch(&mut self, run: &Invocation) {
        let text = run.words.get(1).map(String::as_str).or(run.input.as_deref()).filter(|text| !wild::is_unknown(text));
        match patch::changes(text.unwrap_or_default()) {
            Ok(changes) => changes.into_iter().for_each(|(access, path)| self.path(access, path, Reach::One)),
            Err(why) => self.unknown(why),
        }
    }
}
