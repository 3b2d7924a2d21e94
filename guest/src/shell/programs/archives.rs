//! Programs that pack and unpack. What an archive or a diff holds is not read, so unpacking one
//! counts as writing the folder that it lands in.

use crate::invocation::Invocation;
use crate::invocation::table::Role;
use crate::shell::Reader;
use crate::shell::files::Links;
use crate::wild::Symbol::Char;
use crate::wild::{EMPTY, HERE, UNKNOWN, WildStr, WildString};
use crate::wit::{Access, Reach};

/// The letters of tar's options that take a value.
const VALUED: &str = "bfgCFHIKLNTVX";

/// Rewrites tar's old style, `tar czf out.tgz src`, as options.
pub(super) fn prepare(run: &mut Invocation) {
    let Some(letters) = run.words.get(1).filter(|word| word.bytes().all(|byte| byte.is_ascii_alphabetic())) else {
        return;
    };
    let mut words = vec![run.words[0].clone()];
    let mut rest = run.words[2..].iter().cloned();
    for letter in letters.chars() {
        words.push(WildString::from_iter([Char('-'), Char(letter)]));
        if VALUED.contains(letter) {
            words.extend(rest.next());
        }
    }
    words.extend(rest);
    super::reparse(run, words);
}

impl Reader<'_> {
    pub(super) fn tar(&mut self, run: &Invocation) {
        let packs = run.has("-c") || run.has("-r") || run.has("-u") || run.has("-A");
        for archive in run.values("-f").filter(|archive| *archive != "-") {
            match archive.split_once(':').filter(|(host, _)| !host.contains('/') && !run.has("--force-local")) {
                Some((host, _)) => self.fetch_over_ssh(host, EMPTY),
                None => self.path(
                    if packs || run.has("--delete") { Access::Write } else { Access::Read },
                    archive,
                    Reach::One,
                ),
            }
        }
        if run.has("-x") && (run.has("-P") || run.has("--transform")) {
            self.path(Access::Write, UNKNOWN, Reach::One);
        }
        // `-C` applies to the operands after it, and each adds to the one before.
        let last_move = run.words.iter().rposition(|word| {
            word.starts_with("--dir") || word.starts_with('-') && !word.starts_with("--") && word.contains('C')
        });
        let stays = last_move.is_none_or(|at| run.operands.first().is_some_and(|first| first.at < at));
        let start = self.state.clone();
        let folders: Vec<Option<&WildStr>> =
            stays.then_some(None).into_iter().chain(run.values("-C").map(Some)).collect();
        for folder in folders {
            if let Some(folder) = folder {
                self.enter(folder, Links::Physical);
            }
            if run.has("-x") && !run.has("-O") {
                self.path(Access::Write, HERE, Reach::Tree);
            }
            for member in run.own_operands().chain(run.has_role(Role::List).then_some(UNKNOWN)) {
                if packs || run.has("-d") {
                    self.path(Access::Read, member, Reach::Tree);
                } else if run.has("-x") && !run.has("-O") {
                    self.path(Access::Write, member.trim_start_matches('/'), Reach::Tree);
                }
                if run.has("--remove-files") {
                    self.path(Access::Delete, member, Reach::Tree);
                }
            }
        }
        self.state = start;
    }

    /// `unzip` and `patch`.
    pub(super) fn unpack(&mut self, run: &Invocation) {
        let is_patch = run.name() == "patch";
        // After the archive, unzip takes such an option for the name of a member.
        let options_end = run.operands.first().filter(|_| !is_patch).map_or(usize::MAX, |archive| archive.at);
        let writes = !run.flags.iter().any(|flag| flag.role() == Role::Inert && flag.at < options_end);
        for (index, file) in run.own_operands().enumerate().take(1 + usize::from(is_patch)) {
            self.path(Access::Read, file, Reach::One);
            if is_patch && index == 0 && writes {
                self.path(Access::Write, file, Reach::One);
            }
        }
        if writes {
            let folder = run.flags.iter().filter(|flag| flag.role() == Role::Target).find_map(|flag| run.value(flag));
            self.path(Access::Write, if run.has("-:") { UNKNOWN } else { folder.unwrap_or(HERE) }, Reach::Tree);
        }
    }
}
