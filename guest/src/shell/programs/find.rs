//! find and fd, which list paths and can delete them or run commands on them.

use super::find_line::{Line, takes_word};
use crate::action::Weight;
use crate::invocation::{Gap, Invocation};
use crate::path::file_name;
use crate::shell::files::Links;
use crate::shell::outputs::found_by_fd;
use crate::shell::{Reader, Stream};
use crate::wild::Symbol::{Char, Wild};
use crate::wild::Wildcard::{Any, Name, One, Split};
use crate::wild::{self, DEEP, EMPTY, NAME, SLASH, SPLIT, UNKNOWN, WildStr, WildString, plain};
use crate::wit::{Access, Reach};

/// What the tests so far say of a path's last name.
#[derive(Clone, Default)]
struct Names {
    /// It fits one of these. With none, it can be anything.
    globs: Vec<WildString>,
    /// Some test has narrowed the paths, so they are not the whole tree.
    narrowed: bool,
}

impl Names {
    fn or(&mut self, other: &Self) {
        match self.globs.is_empty() || other.globs.is_empty() {
            true => self.globs.clear(),
            false => self.globs.extend(other.globs.iter().cloned()),
        }
        self.narrowed &= other.narrowed;
    }
}

/// One level of parentheses.
#[derive(Default)]
struct Group {
    outer: Names,
    negated: bool,
    alternatives: Option<Names>,
}

fn name_glob(word: &WildStr) -> Option<WildString> {
    let glob = word.show();
    if word.is_unknown() || glob.contains(['\\', '/', '…']) {
        return None;
    }
    let glob = match glob.find('[').zip(glob.rfind(']')).filter(|(open, close)| open < close) {
        Some((open, close)) => [&glob[..open], "*", &glob[close + 1..]].concat(),
        None => glob.into_owned(),
    };
    // Unlike the shell's, find's wildcards match a leading dot.
    let symbols = glob.char_indices().map(|(at, c)| match c {
        '*' => Wild(Name),
        '?' if at == 0 => Wild(Name),
        '?' => Wild(One),
        _ => Char(c),
    });
    Some(symbols.collect())
}

fn beneath(roots: &[&WildStr], names: &Names) -> Vec<WildString> {
    let any = [NAME.into()];
    let globs = if names.globs.is_empty() { &any[..] } else { &names.globs };
    let mut paths = Vec::new();
    for root in roots {
        let folder = root.trim_end_matches('/');
        paths.extend(globs.iter().map(|glob| WildString::concat([folder, SLASH, DEEP, SLASH, glob])));
        let fits = |glob: &WildString| wild::fit(glob, file_name(root)) != wild::Fit::No;
        if !names.narrowed || !matches!(root.as_str(), "." | "./") && names.globs.iter().any(fits) {
            paths.push((*root).into());
        }
    }
    paths
}

impl Reader<'_> {
    pub(super) fn find(&mut self, run: &Invocation) {
        let Line { mut roots, expression, strange } = Line::read(&run.words[1..]);
        self.gaps.extend(strange.into_iter().map(|word| Gap::Word(word.into())));
        let mut words = expression.into_iter().peekable();
        if run.words.iter().any(|word| word == "-files0-from") || roots.len() > 64 {
            roots = vec![UNKNOWN];
        }
        let mut doubt = run.words.iter().any(|word| word.has(Split)) || roots.iter().any(|root| root.may_be_option());
        let mut names = Names::default();
        let mut groups = vec![Group::default()];
        let mut negated = false;
        let mut printed = Vec::new();
        let mut acts = false;
        let mut only_paths = true;
        while let Some(word) = words.next().filter(|_| self.spend(16 * names.globs.len() * roots.len())) {
            let is_negated = std::mem::take(&mut negated);
            match word.as_str() {
                "!" | "-not" | "-exclude" => negated = !is_negated,
                "(" => groups.push(Group { outer: names.clone(), negated: is_negated, alternatives: None }),
                "-o" | "-or" | "," | ")" => {
                    let Some(group) = groups.last_mut() else { break };
                    let ended = std::mem::replace(&mut names, group.outer.clone());
                    group.alternatives.get_or_insert_with(|| ended.clone()).or(&ended);
                    if word == ")"
                        && groups.len() > 1
                        && let Some(group) = groups.pop()
                    {
                        names = group
                            .alternatives
                            .filter(|_| !group.negated)
                            .unwrap_or(Names { narrowed: true, ..group.outer });
                    }
                }
                "-print" | "-print0" => printed.extend(beneath(&roots, &names)),
                "-delete" | "-rm" => {
                    acts = true;
                    let reach = if names.globs.is_empty() { Reach::Tree } else { Reach::One };
                    beneath(&roots, &names).iter().for_each(|path| self.path(Access::Delete, path, reach));
                }
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    acts = true;
                    only_paths = false;
                    let mut command: Vec<&WildStr> = Vec::new();
                    while let Some(word) = words
                        .next()
                        .filter(|&word| word != ";" && !(word == "+" && command.last() == Some(&plain("{}"))))
                    {
                        // An unknown word could be the `;` that ends the command.
                        doubt |= word == UNKNOWN
                            && words.peek().is_some_and(|next| next.starts_with('-') || next.starts_with_any(&[Any]));
                        command.push(word);
                    }
                    self.for_found(&command, &beneath(&roots, &names), word.ends_with("dir"));
                }
                "-fprint" | "-fprint0" | "-fls" | "-fprintf" => {
                    self.path(Access::Write, words.next().unwrap_or(EMPTY), Reach::One);
                    words.next_if(|_| word == "-fprintf");
                }
                "-files0-from" => self.path(Access::Read, words.next().unwrap_or(EMPTY), Reach::One),
                _ if takes_word(word) => {
                    let value = words.next().unwrap_or(EMPTY);
                    only_paths &= word != "-printf";
                    names.narrowed |= !matches!(word.as_str(), "-maxdepth" | "-regextype" | "-printf")
                        && (word != "-name" || value != "*");
                    if matches!(word.as_str(), "-name" | "-iname") && !is_negated && names.globs.is_empty() {
                        names.globs.extend(name_glob(value));
                    }
                }
                _ => {
                    only_paths &= word != "-ls";
                    names.narrowed |= word == "-empty";
                    doubt |= word.may_be_option() || word.starts_with('-') && !word.is_exact();
                }
            }
        }
        if doubt {
            self.unknown("an unknown word could make find delete files or run commands");
        }
        if printed.is_empty() && !acts {
            if let Some(alternatives) = groups.first().and_then(|group| group.alternatives.as_ref()) {
                names.or(alternatives);
            }
            printed = beneath(&roots, &names);
        }
        self.output = if only_paths && !doubt { Stream::Paths(printed) } else { Stream::Unknown };
    }

    /// Runs a command with `{}` standing for each path, perhaps in the folder that holds it.
    fn for_found(&mut self, command: &[&WildStr], paths: &[WildString], in_folder: bool) {
        for path in paths {
            self.aside(|reader| {
                let path = if in_folder { crate::path::join(&reader.state.cwd, path) } else { path.clone() };
                if in_folder {
                    reader.enter(&WildString::concat([&path, plain("/..")]), Links::Logical);
                }
                reader.wrapped(command.iter().map(|word| word.replace(plain("{}"), &path)).collect(), Weight::Full);
            });
        }
    }

    pub(super) fn fd(&mut self, run: &Invocation) {
        let starts = |word: &WildString| {
            word.starts_with("--exec") || word.starts_with('-') && !word.starts_with("--") && word.contains(['x', 'X'])
        };
        let Some(at) = run.words.iter().position(starts) else {
            self.output = found_by_fd(run).map_or(Stream::Unknown, Stream::Paths);
            return;
        };
        let command = &run.words[at + 1..];
        let is_plain = matches!(run.words[at].as_str(), "-x" | "-X" | "--exec" | "--exec-batch")
            && command.iter().all(|word| word != ";" && !word.replace(plain("{}"), EMPTY).contains('{'));
        match found_by_fd(&Invocation::parse(run.words[..at].to_vec())).filter(|_| is_plain) {
            Some(paths) => {
                let mut command: Vec<&WildStr> = command.iter().map(WildString::as_text).collect();
                if !command.iter().any(|word| word.contains("{}")) {
                    command.push(plain("{}"));
                }
                self.for_found(&command, &paths, false);
            }
            None => {
                self.unknown("fd runs a command on paths that are not known");
                let command = command.iter().map(|word| if word.contains('{') { UNKNOWN.into() } else { word.clone() });
                self.wrapped(command.chain([SPLIT.into()]).collect(), Weight::Full);
            }
        }
        self.output = Stream::Unknown;
    }
}
