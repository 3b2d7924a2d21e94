//! jq and yq, whose filters can print the environment and read further files.

use crate::invocation::table::Program;
use crate::invocation::{Gap, Invocation};
use crate::shell::Reader;
use crate::wild::Wildcard::Split;
use crate::wild::{self, EMPTY, UNKNOWN, WildStr, WildString};
use crate::wit::{Access, Reach};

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
                "--arg" | "--argjson" => {
                    let name = rest.next();
                    let value = rest.next();
                    if [name, value].into_iter().flatten().any(|word| word.has(Split)) {
                        self.path(Access::Read, UNKNOWN, Reach::One);
                    }
                }
                "--slurpfile" | "--rawfile" => {
                    self.path(Access::Read, rest.nth(1).map_or(EMPTY, WildString::as_text), Reach::One)
                }
                _ => words.push(word.clone()),
            }
        }
        let run = Invocation::parse(words);
        self.operands(&run, program);
        let filter = run.own_operands().next().filter(|_| !run.has("-f"));
        for name in filter.into_iter().flat_map(|filter| bare_names(filter)) {
            match name {
                "env" | "$ENV" | "ENV" => self.gaps.push(Gap::ShowsEnvironment),
                // These read files that the command does not name.
                "load" | "load_str" => self.gaps.push(Gap::Word(wild::literal(name).into_owned())),
                _ => {}
            }
        }
        let starts_import = |part: &str| ["import", "include"].iter().any(|word| part.trim_start().starts_with(word));
        let imports = filter.is_some_and(|filter| filter.as_str().split([';', '\n']).any(starts_import));
        if imports || filter.is_some_and(WildStr::is_unknown) || run.has("-f") {
            self.gaps.extend(run.words.last().cloned().map(Gap::Word));
        }
    }
}
