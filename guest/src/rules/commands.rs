//! Matches programs, their operands and their options against `run` rules.

use super::model::{Filter, FlagPattern, OperandPattern, PlacedFlag, RunPattern, Side};
use super::paths::Roots;
use super::places::Place;
use super::subcommand::Subcommand;
use super::{query, rehearsal};
use crate::invocation::{Flag, Invocation, Operand};
use crate::wild::Wildcard::Split;
use crate::wild::{self, DIGITS, Fit, NAME, WildString};

/// How many operands that may be options' values are tried both ways.
const DOUBTS: usize = 8;

pub(super) fn fit(pattern: &RunPattern, run: &Invocation, exact: bool, roots: Roots, side: Side) -> Fit {
    let mut fit = program(pattern, run, roots, side);
    if fit != Fit::No {
        fit = fit.min(Operands { run, exact, side }.fit(&pattern.operands, &run.operands, 0));
    }
    for PlacedFlag { pattern: wanted, late } in &pattern.flags {
        if fit == Fit::No {
            break;
        }
        let given = || run.flags.iter().filter(|flag| flag.late == *late);
        fit =
            fit.min(Fit::any(given().map(|flag| flag_fit(wanted, flag, run, side))).max(Fit::maybe(run.may_have_more)));
        // Given twice, the last value wins.
        let differs = |flag: &Flag| flag.is(&wanted.name) && flag_fit(wanted, flag, run, side) != Fit::Yes;
        if side == Side::Lenient && wanted.value.is_some() && (run.may_have_more || given().any(differs)) {
            fit = fit.min(Fit::Maybe);
        }
    }
    fit
}

/// Whether each operand after those of the pattern is one of these.
pub(super) fn further_operands_fit(pattern: &RunPattern, only: &[WildString], run: &Invocation) -> Fit {
    if only.is_empty() {
        return Fit::Yes;
    }
    let operand_fit = |&operand: &Operand| {
        let word = run.operand(operand);
        let fit = Fit::any(only.iter().map(|wanted| wild::fit(wanted, word)));
        // It may be no operand, or several.
        if word.is_unknown() { Fit::Maybe } else { fit.max(Fit::maybe(operand.doubtful)) }
    };
    run.operands.iter().skip(pattern.operands.len()).map(operand_fit).min().unwrap_or(Fit::Yes)
}

/// Whether the run could do other things than the rule's author had in mind.
pub(super) fn is_altered(pattern: &RunPattern, filter: &Filter, run: &Invocation) -> bool {
    let named = || {
        pattern.flags.iter().map(|flag| &flag.pattern).chain(&filter.flags).chain(filter.only_flags.iter().flatten())
    };
    run.altered
        || run
            .flags
            .iter()
            .any(|flag| flag.alters && !named().any(|wanted| flag_fit(wanted, flag, run, Side::Lenient) == Fit::Yes))
}

pub(super) fn is_named(pattern: &RunPattern, run: &Invocation, side: Side) -> bool {
    pattern.name == run.name()
        || match side {
            Side::Strict => wild::covers(
                &pattern.name.fold_case(),
                run.name().fold_case().part(|name| name.trim_end_matches(".exe")),
            ),
            Side::Lenient => wild::covers(&pattern.name, run.name()),
        }
}

fn program(pattern: &RunPattern, run: &Invocation, roots: Roots, side: Side) -> Fit {
    match (&pattern.location, &run.location) {
        _ if !is_named(pattern, run, side) => Fit::No,
        (None, _) => (side == Side::Strict || run.is_bare() || pattern.name == NAME).into(),
        (Some(wanted), Some(location)) => roots
            .fit(wanted, &Place::written(location), side)
            .max(Fit::maybe(side == Side::Strict && pattern.name.is_exact())),
        (Some(_), None) => Fit::No,
    }
}

struct Operands<'a> {
    run: &'a Invocation,
    exact: bool,
    side: Side,
}

impl Operands<'_> {
    fn fit(&self, wanted: &[OperandPattern], given: &[Operand], doubts: usize) -> Fit {
        let Some((&operand, rest)) = given.split_first() else {
            return wanted.is_empty().into();
        };
        let word = self.run.operand(operand);
        let Some((OperandPattern { word: pattern, doubtful: expects_doubt }, more)) = wanted.split_first() else {
            let may_vanish = |&operand: &Operand| operand.doubtful || self.run.operand(operand).may_be_option();
            return if self.exact { Fit::maybe(given.iter().all(may_vanish)) } else { Fit::Yes };
        };
        if word.has(Split) || doubts > DOUBTS {
            return Fit::Maybe;
        }
        let mut fit = wild::fit(pattern, word);
        if fit != Fit::No {
            fit = fit.min(self.fit(more, rest, doubts));
        }
        // If it is an option's value, the next operand takes its place.
        let may_vanish = operand.doubtful && !expects_doubt || word.may_be_option();
        match self.side {
            Side::Lenient if may_vanish && given.len() > wanted.len() => fit.min(Fit::Maybe),
            // `*` does not let a path climb out of where the rule put it.
            Side::Lenient
                if fit == Fit::Yes
                    && pattern != word
                    && !pattern.contains("..")
                    && word.split('/').any(|segment| segment == "..") =>
            {
                Fit::Maybe
            }
            // `$!` and `$(pgrep a)` can be no word at all.
            Side::Strict if (may_vanish || word == DIGITS) && fit == Fit::No => {
                self.fit(wanted, rest, doubts + 1).min(Fit::Maybe)
            }
            _ => fit,
        }
    }
}

fn flag_fit(wanted: &FlagPattern, flag: &Flag, run: &Invocation, side: Side) -> Fit {
    let name = if run.is_single_dash() && wanted.name.starts_with("--") { &wanted.name[1..] } else { &wanted.name };
    let is_start =
        || run.abbreviates() && !flag.is_listed() && flag.name.len() > 2 && name.starts_with(flag.name.as_str());
    let fit = if flag.is(name) { Fit::Yes } else { wild::fit(name, &flag.name).max(Fit::maybe(is_start())) };
    match (&wanted.value, run.value(flag)) {
        _ if side == Side::Lenient && flag.guessed => fit.min(Fit::Maybe),
        (None, _) => fit,
        (Some(wanted), Some(value)) => fit.min(wild::fit(wanted, value)),
        // The value of an option that is not listed may be the next word.
        (Some(wanted), None) => {
            let values = run.operands.iter().filter(|operand| operand.doubtful);
            fit.min(Fit::any(values.map(|&operand| wild::fit(wanted, run.operand(operand)))))
                .min(if side == Side::Strict { Fit::Yes } else { Fit::Maybe })
        }
    }
}

/// The filters on a run. Options after a script count only if the rule names the script.
pub(super) fn filter_fit(filter: &Filter, run: &Invocation, with_late: bool, side: Side) -> Fit {
    let given = || run.flags.iter().filter(|flag| with_late || !flag.late);
    if filter.shows_secret.is_some_and(|wanted| wanted != run.shows_secret) {
        return Fit::No;
    }
    let mut fit = Fit::Yes;
    if !filter.flags.is_empty() {
        let fits = filter.flags.iter().flat_map(|wanted| given().map(move |flag| flag_fit(wanted, flag, run, side)));
        fit = Fit::any(fits).max(Fit::maybe(run.may_have_more));
    }
    if let Some(only) = &filter.only_flags {
        let is_listed = |flag: &Flag| only.iter().any(|wanted| flag_fit(wanted, flag, run, Side::Strict) == Fit::Yes);
        // An unlisted program's `-ab` is that word, and then its letters. Either reading will do.
        let flags: Vec<&Flag> = given().collect();
        let fits = flags
            .chunk_by(|_, next| next.guessed)
            .all(|word| is_listed(word[0]) || word.len() > 1 && word[1..].iter().all(|flag| is_listed(flag)));
        fit = fit.min(if fits && run.may_have_more { Fit::Maybe } else { fits.into() });
    }
    if let Some(wanted) = filter.help {
        fit = fit.min((wanted == rehearsal::is_help(run)).into());
    }
    if let Some(wanted) = filter.dry_run {
        fit = fit.min((wanted == rehearsal::is_dry_run(run)).into());
        // An unknown word could turn the dry run off again.
        if wanted && run.may_have_more {
            fit = fit.min(Fit::Maybe);
        }
    }
    if !filter.branch.is_empty() && fit != Fit::No {
        fit = fit.min(filter.branch.fit(&run.pushes_to, side));
    }
    if !filter.subcommand.is_empty() && fit != Fit::No {
        let subcommand = Subcommand::of(run);
        fit = fit.min(Fit::any(filter.subcommand.iter().map(|phrase| subcommand.fit(phrase, side))));
    }
    if !filter.query.is_empty() && fit != Fit::No {
        fit = fit.min(query::run_fit(&filter.query, run));
    }
    if !filter.words.is_empty() && fit != Fit::No {
        let texts = run.words()[1..].iter().chain(run.input.as_deref());
        let texts = texts.map(|text| {
            WildString::join(text.fold_case().split_where(char::is_whitespace).filter(|word| !word.is_empty()), ' ')
        });
        fit = fit.min(Fit::any(texts.map(|text| Fit::any(filter.words.iter().map(|wanted| wild::fit(wanted, &text))))));
    }
    fit
}
