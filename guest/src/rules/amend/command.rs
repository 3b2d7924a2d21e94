//! The condition that matches one command: all its words, no other option, and no further operand.

use std::collections::BTreeSet;

use super::Refusal;
use super::condition::{Narrowest, anchored};
use super::text::{self, Texts};
use crate::inquiry;
use crate::invocation::table::Takes;
use crate::invocation::{Destination, Flag, Invocation};
use crate::rules::judge::Judge;
use crate::rules::{rehearsal, spelling};
use crate::wild::{EMPTY, WildStr, WildString};

/// The options as they were written. The letters of a bundle that may be one word are left out.
fn options(run: &Invocation) -> impl Iterator<Item = &Flag> {
    run.flags.iter().filter(|flag| !flag.guessed)
}

/// Whether `run` cannot hold the option's value: it is empty, or the option comes again with another.
fn is_set_apart(run: &Invocation, flag: &Flag) -> bool {
    let Some(value) = run.value(flag) else { return false };
    value.is_empty() || options(run).any(|other| other.is(&flag.name) && run.value(other) != Some(value))
}

fn with_value(run: &Invocation, flag: &Flag) -> Result<String, Refusal> {
    Ok(format!("{}={}", text::pattern(&flag.name)?, text::pattern(run.value(flag).unwrap_or(EMPTY))?))
}

/// Whether it is an interpreter that has been given no code, and so runs whatever comes on its input.
fn waits_for_code(run: &Invocation) -> bool {
    let is_switch = |flag: &Flag| flag.name.len() == 2 && run.value(flag).is_none() && !flag.is("--version");
    let has_no_script = match run.own_operands().next() {
        Some(script) => script == "-" || script == "/dev/stdin",
        None => run.subcommands == 0 && options(run).all(is_switch),
    };
    run.runs_code() && run.input.is_none() && has_no_script
}

fn check(run: &Invocation, texts: &Texts) -> Result<(), Refusal> {
    for word in run.words() {
        text::pattern(word)?;
        texts.check(&word.show())?;
        // In a rule, `m*` would also match `main`, where the shell would find only files.
        if !word.is_exact() && !word.contains(['/', '.']) {
            return Err("one of its words is a glob that could stand for any name. Write the names out".into());
        }
    }
    if run.altered {
        return Err("a variable makes it run other code".into());
    }
    if waits_for_code(run) {
        return Err("it runs whatever code is sent to its input".into());
    }
    Ok(())
}

fn command_line(judge: &Judge, run: &Invocation) -> Result<String, Refusal> {
    let program = match &run.location {
        Some(path) => {
            let (anchor, rest) = anchored(judge, path);
            format!("{anchor}/{}", spelling::word(&text::pattern(rest.trim_start_matches('/'))?))
        }
        None => spelling::word(&text::pattern(run.name())?),
    };
    let mut left_out = BTreeSet::new();
    for flag in options(run).filter(|flag| is_set_apart(run, flag)) {
        left_out.insert(flag.at);
        left_out.extend(flag.takes_next_word().then_some(flag.at + 1));
    }
    let mut words = vec![program];
    for (_, word) in run.words().iter().enumerate().skip(1).filter(|(at, _)| !left_out.contains(at)) {
        words.push(spelling::word(&text::pattern(word)?));
    }
    Ok(words.join(" "))
}

/// The branch that a push goes to though its words do not name it.
fn unnamed_branch(run: &Invocation) -> Option<String> {
    let [Destination::CheckedOutIn(folder)] = &run.pushes_to[..] else { return None };
    inquiry::branch(folder).filter(|name| !name.starts_with('!'))
}

pub(super) fn narrowest(judge: &Judge, run: &Invocation, texts: &Texts) -> Result<Narrowest, Refusal> {
    check(run, texts)?;
    let mut set_apart = BTreeSet::new();
    let mut only_flags = BTreeSet::new();
    for flag in options(run) {
        if is_set_apart(run, flag) {
            set_apart.insert(with_value(run, flag)?);
        } else {
            only_flags.insert(text::pattern(&flag.name)?);
        }
    }
    let mut narrowest = Narrowest::naming("run", &command_line(judge, run)?);
    narrowest.add("exact", "true");
    narrowest.add("only_flags", &spelling::list(only_flags.union(&set_apart)));
    if !set_apart.is_empty() {
        narrowest.add("flags", &spelling::list(&set_apart));
    }
    if let Some(branch) = unnamed_branch(run) {
        narrowest.add("branch", &spelling::string(&spelling::escaped(&branch)));
    }
    if rehearsal::is_dry_run(run) {
        narrowest.add("dry_run", "true");
    }
    match run.input.as_deref().filter(|input| !input.trim().is_empty()) {
        Some(input) => narrowest.add("words", &spelling::string(&input_pattern(input, texts)?)),
        None => narrowest.unless_words = valued_switches(run)?,
    }
    Ok(narrowest)
}

/// What a program is sent can be its code or its orders, so it is a part of the command.
fn input_pattern(input: &WildStr, texts: &Texts) -> Result<String, Refusal> {
    if !input.is_exact() {
        return Err(text::UNKNOWN_PART.into());
    }
    texts.check(input)?;
    Ok(spelling::escaped(&input.split_whitespace().collect::<Vec<_>>().join(" ")))
}

/// An option in a pattern takes any value, and `--check=false` can mean the opposite of `--check`.
fn valued_switches(run: &Invocation) -> Result<BTreeSet<String>, Refusal> {
    let may_take_value = |flag: &Flag| flag.option.is_none_or(|option| option.takes == Takes::Attached);
    let has_no_value = |flag: &Flag| options(run).all(|other| !other.is(&flag.name) || run.value(other).is_none());
    let switches = options(run).filter(|flag| flag.name.len() > 2 && may_take_value(flag) && has_no_value(flag));
    switches.map(|flag| Ok(text::pattern(&flag.name)? + "=*")).collect()
}

/// Whether the condition for this run spells the word.
pub(super) fn holds(run: &Invocation, word: &WildStr) -> bool {
    let mut words = run.words().iter().map(WildString::as_text).chain(options(run).filter_map(|flag| run.value(flag)));
    word.is_exact() && words.any(|own| own == word)
}
