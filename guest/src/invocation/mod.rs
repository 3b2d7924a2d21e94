//! A program's words, sorted into options and operands as the program itself would sort them.

mod altering;
mod gap;
mod site;
pub(crate) mod table;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::rc::Rc;

pub(crate) use self::gap::{Gap, Risk, Suspect};
pub(crate) use self::site::{Confining, Site};
use self::table::{Opt, Program, Role, Takes};
use crate::listed::is_in;
use crate::wild::Wildcard::{Digits, Split};
use crate::wild::{EMPTY, WildStr, WildString, plain};
use crate::wit::Level;

const SYSTEM_FOLDERS: &[&str] = &["/bin", "/usr/bin", "/usr/local/bin", "/sbin", "/usr/sbin", "/opt/homebrew/bin"];

/// Programs that run code, beyond those that the table knows to.
const LANGUAGES: &str =
    ". source eval exec python pypy ipython jupyter node nodejs deno bun tsx ts-node ruby irb perl php
    lua luajit r rscript julia tclsh wish expect osascript java jshell groovy scala kotlin clojure clj racket guile sbcl
    ghci runghc erl elixir iex ocaml swift dart octave gdb lldb sqlite psql mysql mongosh vim nvim emacs nu xonsh elvish
    tmux screen parallel ssh";

#[derive(Clone)]
pub(crate) struct Flag {
    /// As it was written, or its full name if it was abbreviated.
    pub(crate) name: Cow<'static, WildStr>,
    pub(crate) option: Option<&'static Opt>,
    /// The word that holds it.
    pub(crate) at: usize,
    /// The word that holds its value, and where in that word the value starts.
    value: Option<(usize, usize)>,
    /// It follows the script or command that the program hands its further words to.
    pub(crate) late: bool,
    /// It makes the program run other code or undoes another option, so only a rule that names it can allow it.
    pub(crate) alters: bool,
    /// One letter of a word that an unlisted program may read as a whole.
    pub(crate) guessed: bool,
}

impl Flag {
    pub(crate) fn is(&self, name: &str) -> bool {
        *self.name == *name || self.option.is_some_and(|option| option.names.contains(&name))
    }

    pub(crate) fn is_listed(&self) -> bool {
        self.option.is_some()
    }

    /// Whether its value is the next word.
    pub(crate) fn takes_next_word(&self) -> bool {
        self.value.is_some_and(|(at, _)| at > self.at)
    }

    pub(crate) fn role(&self) -> Role {
        self.option.map_or(Role::Plain, |option| option.role)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub(crate) at: usize,
    /// It follows an option that is not listed, so it may be that option's value.
    pub(crate) doubtful: bool,
}

/// The table's entries in which an option is looked up.
#[derive(Clone, Copy, Default)]
struct Tables {
    own: Option<&'static Program>,
    /// The program whose subcommand `own` is, if its options can follow the subcommand.
    parent: Option<&'static Program>,
}

/// What a word of options makes of the word after it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum NextWord {
    Free,
    Value,
    /// The option is not listed, so it may take a value.
    PerhapsValue,
}

/// The commands that a run amounts to: what a launcher starts, or the same in its usual spelling.
pub(crate) struct StandsFor {
    pub(crate) runs: Vec<Invocation>,
    /// Kept, since launchers nest and several rules can want to know.
    pub(crate) allowed: OnceCell<Option<Allowed>>,
}

/// Every one of some commands is allowed.
#[derive(Clone, Copy)]
pub(crate) struct Allowed {
    pub(crate) confine: Option<Level>,
}

impl StandsFor {
    pub(crate) fn new(runs: Vec<Invocation>) -> Rc<Self> {
        Rc::new(Self { runs, allowed: OnceCell::new() })
    }
}

/// A branch that a push changes.
#[derive(Clone)]
pub(crate) enum Destination {
    Named(WildString),
    /// The one that is checked out in this folder.
    CheckedOutIn(WildString),
    Unknown,
}

#[derive(Clone)]
pub(crate) struct Invocation {
    pub(crate) words: Vec<WildString>,
    /// Where the program's name starts in the first word.
    name_at: usize,
    pub(crate) flags: Vec<Flag>,
    pub(crate) operands: Vec<Operand>,
    /// The table's entry for the program, or for its subcommand.
    pub(crate) program: Option<&'static Program>,
    /// How many operands are subcommands.
    pub(crate) subcommands: usize,
    /// Where the command that a wrapper runs starts.
    pub(crate) command_at: Option<usize>,
    /// Its last words belong to a script or a command that it runs.
    pub(crate) ends_late: bool,
    /// An unknown word stands where it could be an option.
    pub(crate) may_have_more: bool,
    /// The environment or an unknown word can make it run other code, so no rule allows it.
    pub(crate) altered: bool,
    /// The program's absolute path, if it is named by one outside the system's folders.
    pub(crate) location: Option<WildString>,
    /// The text on its standard input, where the command shows it.
    pub(crate) input: Option<Rc<WildString>>,
    pub(crate) gaps: Vec<Gap>,
    /// It stands for a command that shows the agent a variable which is named like a secret.
    pub(crate) shows_secret: bool,
    pub(crate) stands_for: Option<Rc<StandsFor>>,
    pub(crate) pushes_to: Vec<Destination>,
    /// Present if the command's own shell starts it.
    pub(crate) site: Option<Rc<Site>>,
    /// Present if it is `callgate exec`.
    pub(crate) confining: Option<Rc<Confining>>,
}

impl Invocation {
    /// `words` must not be empty.
    pub(crate) fn parse(words: Vec<WildString>) -> Self {
        let name_at = words.first().and_then(|word| crate::path::last(word, b'/')).map_or(0, |slash| slash + 1);
        let program = words.first().and_then(|word| table::program(&word[name_at..]));
        let mut this = Self {
            words: Vec::new(),
            name_at,
            flags: Vec::new(),
            operands: Vec::with_capacity(words.len()),
            program,
            subcommands: 0,
            command_at: None,
            ends_late: false,
            may_have_more: false,
            altered: false,
            location: None,
            input: None,
            gaps: Vec::new(),
            shows_secret: false,
            stands_for: None,
            pushes_to: Vec::new(),
            site: None,
            confining: None,
        };
        this.sort(&words);
        this.mark_altering_options();
        this.words = words;
        this
    }

    /// Whether its arguments can be, or can name, code for it to run.
    pub(crate) fn runs_code(&self) -> bool {
        use table::Handler::{Awk, Fd, Find, Foreign, Interpreter, Remote, Sed, Shell, Xargs};
        let name = self.name().as_str().to_ascii_lowercase();
        let family =
            name.trim_end_matches(".exe").trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, '.' | '-'));
        let runs = |program: &Program| {
            program.wraps.is_some()
                || program.wraps_after_dashes
                || matches!(program.handler, Awk | Fd | Find | Foreign | Interpreter | Remote | Sed | Shell | Xargs)
        };
        self.ends_late
            || self.altered
            || self.flags.iter().any(|flag| flag.alters)
            || self.program.into_iter().chain(table::program(family)).any(runs)
            || is_in(LANGUAGES, family)
    }

    fn sort(&mut self, words: &[WildString]) {
        let mut tables = Tables { own: self.program, parent: None };
        let mut at = 1;
        let mut ended = false;
        let mut doubtful = false;
        let mut late = false;
        while let Some(word) = words.get(at) {
            at += 1;
            if word == "--" && !ended {
                ended = true;
                doubtful = false;
                if self.program.is_some_and(|program| program.wraps_after_dashes) {
                    self.command_at = self.command_at.or(Some(at));
                }
                continue;
            }
            self.may_have_more |= !ended && word.may_be_option();
            if !ended && word.len() > 1 && word.starts_with('-') {
                let next = self.option(words, at - 1, tables, late);
                doubtful = next == NextWord::PerhapsValue;
                if next == NextWord::Value {
                    self.may_have_more |= words.get(at).is_some_and(|value| value.has(Split));
                    at += 1;
                }
                continue;
            }
            let operand = Operand { at: at - 1, doubtful: std::mem::take(&mut doubtful) };
            self.operands.push(operand);
            let Some(program) = tables.own else { continue };
            let own = self.operands.len() - self.subcommands;
            if own == 1 && word.starts_with('+') && program.plus_options {
                self.operands.pop();
                at += usize::from(word == "+o" || word == "+O");
            } else if let Some(sub) = program.subcommand(word).filter(|_| own == 1) {
                tables = Tables { own: Some(sub), parent: Some(program).filter(|program| !program.ordered) };
                self.program = Some(sub);
                self.subcommands = self.operands.len();
            } else if program.assigns && word.contains('=') && !word.starts_unknown() {
                continue;
            } else if program.key_ends_options && word.contains('.') {
                ended = true;
                // If the word is an option's value and no key, options can still follow.
                self.may_have_more |= operand.doubtful;
            } else if program.interleaved && !ended {
                self.command_at = self.command_at.or(Some(at - 1));
            } else if program.wraps.map_or(program.ordered, |skipped| program.assigns || own > skipped) {
                self.command_at = self.command_at.or(program.wraps.map(|_| at - 1));
                tables = Tables::default();
                late = program.subcommands.is_empty();
                ended = false;
                self.ends_late |= late;
            }
        }
    }

    /// Reads one word of options.
    fn option(&mut self, words: &[WildString], at: usize, tables: Tables, late: bool) -> NextWord {
        let word = &words[at];
        let find =
            |name: &str| [tables.own, tables.parent].into_iter().flatten().find_map(|program| program.option(name));
        let listed = |name| Cow::Borrowed(plain(name));
        let next = (at + 1 < words.len()).then_some((at + 1, 0));
        let flag = |name: Cow<'static, WildStr>, option: Option<&'static Opt>, value| {
            let alters = option.is_some_and(|option| matches!(option.role, Role::Alters | Role::Script));
            Flag { name, option, at, value, late, alters, guessed: false }
        };
        let (name, attached) = word
            .bytes()
            .position(|byte| byte == b'=')
            .map_or((&word[..], None), |end| (&word[..end], Some((at, end + 1))));
        let single_dash = tables.own.is_some_and(|program| program.single_dash);
        if word.starts_with("--") || single_dash || name.len() > 2 && find(name).is_some() {
            self.may_have_more |= !name.is_exact();
            let name = if single_dash && name.starts_with("--") { &name[1..] } else { name };
            let Some((name, option)) = find(name).or_else(|| tables.own?.abbreviated(name)) else {
                self.flags.push(flag(Cow::Owned(name.into()), None, attached));
                return if attached.is_none() { NextWord::PerhapsValue } else { NextWord::Free };
            };
            let uses_next = attached.is_none() && option.takes == Takes::Value;
            self.flags.push(flag(listed(name), Some(option), if uses_next { next } else { attached }));
            return if uses_next { NextWord::Value } else { NextWord::Free };
        }
        let guessed = tables.own.is_none() && word.len() > 2;
        if guessed {
            self.flags.push(flag(Cow::Owned(name.into()), None, attached));
        }
        let mut may_take_value = false;
        for (offset, letter) in name.char_indices().skip(1).take(64) {
            let end = offset + letter.len_utf8();
            let as_written = &name[offset..end];
            self.may_have_more |= !as_written.is_exact_but_for(&[Digits]);
            let mut spelled = [b'-'; 5];
            let length = 1 + letter.encode_utf8(&mut spelled[1..]).len();
            let spelled = str::from_utf8(&spelled[..length]).unwrap_or_default();
            may_take_value = false;
            match find(spelled) {
                Some((name, option)) if option.takes != Takes::Nothing => {
                    let uses_next = end == word.len() && option.takes == Takes::Value;
                    let skips_equals =
                        tables.own.is_some_and(|program| program.whole_names) && word[end..].starts_with('=');
                    let start = end + usize::from(skips_equals);
                    self.flags.push(flag(listed(name), Some(option), if uses_next { next } else { Some((at, start)) }));
                    return if uses_next { NextWord::Value } else { NextWord::Free };
                }
                Some((name, option)) => self.flags.push(flag(listed(name), Some(option), None)),
                None => {
                    may_take_value = end == word.len() && !letter.is_ascii_digit();
                    let value = attached.filter(|_| end == name.len());
                    let name = Cow::Owned(WildString::concat([plain("-"), as_written]));
                    self.flags.push(Flag { guessed, ..flag(name, None, value) });
                }
            }
        }
        self.may_have_more |= name.len() > 65 && tables.own.is_some();
        if may_take_value { NextWord::PerhapsValue } else { NextWord::Free }
    }

    pub(crate) fn words(&self) -> &[WildString] {
        &self.words
    }

    /// The program's name, without its folder.
    pub(crate) fn name(&self) -> &WildStr {
        self.words.first().map_or(EMPTY, |word| &word[self.name_at..])
    }

    /// Whether the name alone says which program it is: it is on the `PATH` or in a system folder.
    pub(crate) fn is_bare(&self) -> bool {
        self.name_at == 0 || SYSTEM_FOLDERS.contains(&self.words[0][..self.name_at - 1].as_str())
    }

    /// The same run, of the program of that name on the `PATH`.
    pub(crate) fn by_bare_name(&self) -> Self {
        let mut bare = Self { name_at: 0, location: None, ..self.clone() };
        bare.words[0] = self.name().into();
        bare
    }

    /// Whether the program reads `-name` and `--name` alike.
    pub(crate) fn is_single_dash(&self) -> bool {
        self.program.is_some_and(|program| program.single_dash)
    }

    /// Whether the program accepts the start of a long option for the whole.
    pub(crate) fn abbreviates(&self) -> bool {
        self.program.is_some_and(|program| !program.whole_names)
    }

    pub(crate) fn operand(&self, operand: Operand) -> &WildStr {
        &self.words[operand.at]
    }

    pub(crate) fn value(&self, flag: &Flag) -> Option<&WildStr> {
        flag.value.map(|(at, start)| &self.words[at][start..])
    }

    /// The operands after the subcommands.
    pub(crate) fn own_operands(&self) -> impl Iterator<Item = &WildStr> + Clone {
        self.operands.iter().skip(self.subcommands).map(|&operand| self.operand(operand))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.flags.iter().any(|flag| !flag.late && flag.is(name))
    }

    pub(crate) fn has_role(&self, role: Role) -> bool {
        let is_implied = role == Role::Recursive && self.program.is_some_and(|program| program.always_recursive);
        is_implied || self.flags.iter().any(|flag| flag.role() == role)
    }

    /// The values given to an option.
    pub(crate) fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a WildStr> {
        self.flags.iter().filter(move |flag| !flag.late && flag.is(name)).filter_map(|flag| self.value(flag))
    }

    /// Adds an option that the program's other words amount to.
    pub(crate) fn imply(&mut self, name: &'static str) {
        let option = self.program.and_then(|program| program.option(name)).map(|(_, option)| option);
        self.flags.push(Flag {
            name: Cow::Borrowed(plain(name)),
            option,
            at: 0,
            value: None,
            late: false,
            alters: false,
            guessed: false,
        });
    }
}
