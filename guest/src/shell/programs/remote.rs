//! Commands that run in a container or on another machine.

use std::rc::Rc;

use crate::action::{Action, PathUse, Step, Weight};
use crate::invocation::Invocation;
use crate::invocation::table::Program;
use crate::path::{beneath, file_name, join, normalize};
use crate::shell::{Reader, State, Stream};
use crate::wild::{WildStr, WildString};
use crate::wit::{Access, Reach};

/// A folder of this machine that a container sees.
struct Mount {
    outside: WildString,
    inside: WildString,
}

/// The two folders in `a:b:ro` or `type=bind,source=a,target=b`.
fn mounted(value: &WildStr) -> Option<(&WildStr, &WildStr)> {
    let field = |names: &[&str]| {
        let mut fields = value.split(',').filter_map(|field| field.split_once('='));
        fields.find(|(name, _)| names.contains(&name.as_str())).map(|(_, folder)| folder)
    };
    let mut parts = value.split(':');
    let (outside, inside) = field(&["source", "src"])
        .zip(field(&["target", "dst", "destination"]))
        .or_else(|| parts.next().zip(parts.next()))?;
    // Any other text names a volume.
    outside.starts_with(['/', '.']).then_some((outside, inside))
}

fn is_lone_shell(words: &[WildString]) -> bool {
    let is_shell = |word: &WildString| matches!(file_name(word).as_str(), "sh" | "bash" | "ash" | "dash" | "zsh");
    matches!(words, [shell, options @ ..] if is_shell(shell) && options.iter().all(|word| word.starts_with('-')))
}

impl Reader<'_> {
    /// Reads what happens elsewhere, where none of this shell's variables is set.
    fn remotely(&mut self, cwd: &WildStr, read: impl FnOnce(&mut Self)) {
        let weigh = |step: &Step| match step.weight {
            Weight::Tentative => None,
            Weight::Guessed => Some(Weight::Guessed),
            _ if matches!(step.action, Action::Unknown(_)) => Some(Weight::Full),
            _ => Some(Weight::Remote),
        };
        let afresh = |reader: &mut Self| {
            reader.state = State::new(cwd);
            // This machine's branch says nothing of the one there.
            reader.may_have_switched = true;
            read(reader);
        };
        self.reweighed(afresh, weigh);
    }

    /// A remote shell that is given no command runs what is on its input.
    fn remote_input(&mut self) {
        match std::mem::replace(&mut self.input, Stream::Inherited) {
            Stream::Text(text) => self.handed_to_shell(&text),
            Stream::Inherited | Stream::File => {}
            _ => self.unknown("commands are piped into a shell"),
        }
    }

    /// Uses the path in `host:path`.
    pub(super) fn remote_path(&mut self, access: Access, address: &WildStr, reach: Reach) {
        let Some((_, path)) = address.split_once(':') else { return };
        let path = join(self.context.home(), path.strip_prefix("~/").unwrap_or(path));
        self.weighted_path(access, &path, reach, Weight::Remote);
    }

    pub(super) fn ssh(&mut self, run: &Invocation) {
        for setting in run.values("-o") {
            let (name, command) = setting.split_at(setting.find(['=', ' ']).map_or(0, |at| at + 1));
            if name.to_ascii_lowercase().contains("command") {
                self.handed_to_shell(command);
            }
        }
        let words = &run.words[run.command_at.unwrap_or(run.words.len())..];
        // This user's home stands in for the one there.
        let home = self.context.home().to_owned();
        self.remotely(&home, |reader| match words {
            _ if words.is_empty() || is_lone_shell(words) => reader.remote_input(),
            _ => reader.handed_to_shell(&WildString::join(words.iter().map(WildString::as_text), ' ')),
        });
    }

    /// `docker exec`, `docker run`, `kubectl exec` and their kin.
    pub(super) fn container(&mut self, run: &Invocation, program: &Program) {
        let after_dashes = run.words.iter().position(|word| word == "--").map(|at| at + 1);
        let start = match program.wraps {
            Some(_) => run.command_at,
            None if program.wraps_after_dashes => {
                after_dashes.or(run.operands.get(run.subcommands + 1).map(|next| next.at))
            }
            None => return,
        };
        let mut words: Vec<WildString> = run.values("--entrypoint").last().map(Into::into).into_iter().collect();
        let image = run.operands.get(run.subcommands).filter(|_| program.name.ends_with(" run"));
        // All that follows an image is the container's, options too.
        let start = image.filter(|_| program.wraps.is_some()).map(|image| image.at + 1).or(start);
        words.extend(run.words[start.unwrap_or(run.words.len())..].iter().cloned());
        // A container mostly works in a copy of the project.
        let cwd = run
            .values("--workdir")
            .last()
            .map_or(self.state.cwd.clone(), |folder| Rc::new(join(&self.state.cwd, folder)));
        let first = self.steps.len();
        self.remotely(&cwd, |reader| {
            reader.contained(&words);
            if let Some(&image) = image.filter(|_| !run.has("--entrypoint")) {
                reader.guess_entrypoint(run.operand(image), &words);
            }
            // An option that is not listed may have taken the container's name for its value.
            if run.operands.iter().skip(run.subcommands).take(2).any(|operand| operand.doubtful) {
                reader.guess_at(run, run.operands.iter().skip(run.subcommands + 2).take(4));
            }
        });
        let mounts =
            run.values("--volume").chain(run.values("--mount")).filter_map(mounted).map(|(outside, inside)| Mount {
                outside: join(&self.state.cwd, outside),
                inside: normalize(inside).into_owned(),
            });
        let mounts: Vec<Mount> = mounts.take(64).collect();
        self.through_mounts(first, &mounts);
    }

    fn contained(&mut self, words: &[WildString]) {
        match words.first() {
            _ if is_lone_shell(words) => self.remote_input(),
            // Options are for the image's own program.
            Some(first) if !first.starts_with('-') => self.wrapped(words.to_vec(), Weight::Named),
            _ => {}
        }
    }

    /// An image mostly runs the program that it is named after.
    fn guess_entrypoint(&mut self, image: &WildStr, arguments: &[WildString]) {
        let name = file_name(image).split(':').take(1).map(WildStr::to_owned);
        let words: Vec<WildString> = name.chain(arguments.iter().cloned()).collect();
        if !arguments.is_empty() {
            self.guess(|reader| reader.launch(&words, Weight::Named));
        }
    }

    /// Adds the paths on this machine that the steps from `first` on reach through the mounts.
    fn through_mounts(&mut self, first: usize, mounts: &[Mount]) {
        let mut local = Vec::new();
        for step in self.steps[first..].iter().filter(|step| step.weight == Weight::Remote) {
            let Action::Path(used) = &step.action else { continue };
            let path = normalize(&used.path).into_owned();
            let holding = mounts.iter().filter_map(|mount| Some((mount, beneath(&path, &mount.inside)?)));
            if let Some((mount, rest)) = holding.min_by_key(|(_, rest)| rest.len()) {
                local.push(PathUse { path: WildString::concat([&mount.outside, rest]), ..*used });
            }
        }
        for PathUse { access, path, reach, .. } in local {
            self.weighted_path(access, &path, reach, Weight::Named);
        }
    }
}
