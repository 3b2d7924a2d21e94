//! jq and yq, whose filters can print the environment and read further files.

use crate::action::Weight;
use crate::inquiry;
use crate::invocation::table::Program;
use crate::invocation::{Gap, Invocation};
use crate::listed::is_in;
use crate::path::join;
use crate::shell::{Reader, Stream};
use crate::wild::Wildcard::{One, Open, Split, Star};
use crate::wild::{self, EMPTY, UNKNOWN, WildStr, WildString};
use crate::wit::{Access, Reach};

/// These read files that the command does not name, or run further code. yq also takes them with an underscore.
const LOADERS: &str = "eval load loadbase64 loadprops loadstr loadxml strload system xmlload";

/// The functions and variables in a filter: its words, but for `.field`, `key:` and a string that is one word.
fn bare_names(filter: &str) -> impl Iterator<Item = &str> {
    let in_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '$');
    let pieces = filter.split_inclusive(move |c| !in_name(c));
    let before = [""].into_iter().chain(pieces.clone());
    before.zip(pieces).filter_map(move |(before, piece)| {
        let is_key = before.ends_with('.') || piece.ends_with(':') || before.ends_with('"') && piece.ends_with('"');
        (!is_key).then(|| piece.trim_end_matches(|c| !in_name(c)))
    })
}

impl Reader<'_> {
    /// Options of jq take two words, and after `--args` the operands are not files.
    pub(super) fn jq(&mut self, run: &Invocation, program: &Program) {
        let mut words = vec![run.words[0].clone()];
        let mut rest = run.words[1..].iter();
        while let Some(word) = rest.next() {
            match word.as_str() {
                "--" => {
                    words.push(word.clone());
                    words.extend(rest.by_ref().cloned());
                }
                "--arg" | "--argjson" => rest.by_ref().take(2).for_each(|value| self.jq_value(value)),
                "--slurpfile" | "--rawfile" => {
                    self.jq_value(rest.next().map_or(EMPTY, WildString::as_text));
                    self.path(Access::Read, rest.next().map_or(EMPTY, WildString::as_text), Reach::One);
                }
                "--run-tests" => {
                    self.gaps.push(Gap::Word(word.clone()));
                    self.path(Access::Read, rest.next().map_or(EMPTY, WildString::as_text), Reach::One);
                }
                _ => words.push(word.clone()),
            }
        }
        let run = Invocation::parse(words);
        self.operands(&run, program);
        let filter = run.own_operands().next().filter(|_| !run.has("-f"));
        match filter {
            Some(filter) => self.jq_filter(filter),
            None if run.has("-f") => self.gaps.extend(run.words.last().cloned().map(Gap::Word)),
            None => {}
        }
        // yq needs no filter, and takes a first operand for a file if there is such a one.
        if let Some(first) = filter.filter(|_| run.name() == "yq") {
            let is_alone = run.own_operands().count() == 1 && matches!(self.input, Stream::Inherited);
            if is_alone || first.is_exact() && inquiry::exists(&join(&self.state.cwd, first)) != Some(false) {
                self.suspect_word(first, first, if run.has("-i") { Access::Write } else { Access::Read });
            }
            if is_alone {
                self.weighted_path(Access::Read, first, Reach::One, Weight::Named);
            }
        }
    }

    /// A value that expands to several words leaves the later ones to be read as files.
    fn jq_value(&mut self, word: &WildStr) {
        if word.has(Split) {
            self.path(Access::Read, UNKNOWN, Reach::One);
        } else if word.has_any(&[Star, One, Open]) {
            self.suspect_word(word, word, Access::Read);
        }
    }

    pub(super) fn jq_filter(&mut self, filter: &WildStr) {
        for name in bare_names(filter) {
            match name {
                "env" | "$ENV" | "ENV" | "strenv" | "envsubst" => self.gaps.push(Gap::ShowsEnvironment),
                _ if is_in(LOADERS, &name.replace('_', "")) => {
                    self.gaps.push(Gap::Word(wild::literal(name).into_owned()));
                }
                _ => {}
            }
        }
        let starts_import = |part: &str| ["import", "include"].iter().any(|word| part.trim_start().starts_with(word));
        if filter.as_str().split([';', '\n']).any(starts_import) || filter.is_unknown() {
            self.gaps.push(Gap::Word(filter.into()));
        }
    }
}
