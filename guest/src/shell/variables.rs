//! Assignments to the shell's variables.

use rable::ast::NodeKind;

use super::expand::Place;
use super::state::Variable;
use super::{Reader, Stream, environment};
use crate::wild::Wildcard::{Any, Digits, Split};
use crate::wild::{EMPTY, SPLIT, UNKNOWN, WildStr, WildString, plain};

const ZSH_TABLES: &[&str] =
    &["aliases", "argv", "commands", "dirstack", "functions", "galiases", "nameddirs", "options"];
/// Bash gives these its own values, whatever has been assigned to them.
const SET_BY_BASH: &[&str] = &[
    "EPOCHREALTIME",
    "EPOCHSECONDS",
    "FUNCNAME",
    "GROUPS",
    "HISTCMD",
    "MAPFILE",
    "OPTARG",
    "PIPESTATUS",
    "SRANDOM",
    "_",
];

pub(super) fn is_name(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with(|c: char| c.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Splits `name=value`, `name+=value` or `name[index]=value` into its target and value.
pub(super) fn split_assignment(raw: &WildStr) -> Option<(&WildStr, &WildStr)> {
    let (target, value) = raw.split_once('=')?;
    let name = target.strip_suffix("+").unwrap_or(target);
    is_name(name.split_once('[').map_or(name, |(name, _)| name)).then_some((target, value))
}

/// The right side of an assignment, expanded.
pub(super) enum Assigned {
    Scalar(WildString),
    Array(Vec<WildString>),
}

impl Reader<'_> {
    pub(super) fn assign(&mut self, name: &str, mut items: Vec<WildString>) {
        if !is_name(name) && !matches!(name, "@" | "0") {
            return self.unknown("a variable's name is not plain, which can run commands");
        }
        self.copy_secret(name);
        let value = items.first().map_or(EMPTY, WildString::as_text);
        if environment::holds_command(name, value) && value.is_exact() {
            self.handed_to_shell(value.trim_start_matches('|'));
        }
        if matches!(name, "RANDOM" | "SRANDOM" | "OPTIND" | "HISTCMD" | "SECONDS") {
            self.expression(value);
        }
        if matches!(name, "PS4" | "BASH_ENV" | "ENV" | "BASH_ALIASES" | "BASH_CMDS")
            && (name != "ENV" && name != "PS4" || value.contains(['$', '`']))
        {
            self.unknown("the variable makes the shell run commands that callgate cannot see");
        }
        // Once `PWD` differs from the folder, `cd -` follows the variable while `pwd` and `pushd` do not.
        if name == "DIRSTACK" || name == "PWD" && self.scalar("PWD") != value {
            self.unknown("the variable changes the shell's record of its folders");
        }
        if ZSH_TABLES.contains(&name) && self.may_be_zsh() {
            self.unknown("zsh keeps its options, functions, folders or arguments in a variable of this name");
        }
        if self.state.variable(name).is_some_and(|variable| variable.read_only) {
            self.may_abort_line();
        }
        self.spend(self.state.size());
        self.state.lose_made_folders(name);
        let scope = self.state.edit();
        if environment::alters_programs(name, value) {
            scope.altered_by = Some(name.into());
        }
        scope.dot_glob |= name == "GLOBIGNORE";
        let variable = scope.variables.entry(name.into()).or_insert_with(Variable::unknown);
        if variable.read_only || SET_BY_BASH.contains(&name) {
            items = Variable::unknown().items;
        }
        variable.items = items;
        variable.may_lack_items = false;
        variable.exported |= name == "HOME";
    }

    /// Sets the positional parameters to words of the command that is being read.
    pub(super) fn assign_arguments(&mut self, words: &[WildString]) {
        self.assign("@", words.to_vec());
        if self.may_lack_word {
            self.doubt_items("@");
        }
    }

    fn doubt_items(&mut self, name: &str) {
        if let Some(variable) = self.state.edit().variables.get_mut(name) {
            variable.may_lack_items = true;
        }
    }

    pub(super) fn forget(&mut self, name: &str) {
        self.assign(name, Variable::unknown().items);
    }

    pub(super) fn note_array(&mut self, name: &str) {
        self.state.edit().arrays.insert(name.into());
    }

    pub(super) fn export(&mut self, name: &str) {
        if let Some(variable) = self.state.edit().variables.get_mut(name) {
            variable.exported = true;
        }
    }

    pub(super) fn unexport(&mut self, name: &str) {
        if let Some(variable) = self.state.edit().variables.get_mut(name) {
            variable.exported = false;
        }
    }

    pub(super) fn restore(&mut self, name: &str, earlier: Option<Variable>) {
        let variables = &mut self.state.edit().variables;
        match earlier {
            Some(variable) => variables.insert(name.into(), variable),
            None => variables.remove(name),
        };
    }

    /// Carries out an assignment as it is written, and gives the variable's name.
    pub(super) fn assignment<'r>(&mut self, raw: &'r WildStr) -> Option<&'r str> {
        let Some((target, value)) = split_assignment(raw) else {
            self.expand_one(raw, Place::Loose);
            self.unknown("an assignment has a form that callgate does not read");
            return None;
        };
        let is_array = value.starts_with('(') && value.ends_with(')');
        self.may_lack_word = false;
        let value = if is_array {
            Assigned::Array(self.array(&value[1..value.len() - 1]))
        } else {
            Assigned::Scalar(self.expand_one(value, Place::Word))
        };
        Some(self.store(target, value))
    }

    /// Sets `name`, `name+` or `name[index]`, and gives the name.
    pub(super) fn store<'t>(&mut self, target: &'t WildStr, value: Assigned) -> &'t str {
        let name = target.strip_suffix("+").unwrap_or(target);
        if let Some((name, index)) = name.split_once('[') {
            self.arithmetic(index.trim_end_matches(']'));
            // The index may be out of range.
            self.may_abort_line();
            self.forget(name);
            self.note_array(name);
            return name;
        }
        let earlier =
            self.state.variable(name).map_or_else(|| Variable::unknown().items, |variable| variable.items.clone());
        let appends = name != target;
        let keeps_doubt = appends && self.state.variable(name).is_some_and(|variable| variable.may_lack_items);
        let may_lack_items = matches!(value, Assigned::Array(_)) && (self.may_lack_word || keeps_doubt);
        if matches!(value, Assigned::Array(_)) {
            self.note_array(name);
        }
        let items = match value {
            Assigned::Array(items) if appends => earlier.into_iter().chain(items).collect(),
            Assigned::Array(items) => items,
            Assigned::Scalar(_) if appends && self.may_be_dash() => Variable::unknown().items,
            Assigned::Scalar(text) => {
                let first = if appends { WildString::concat([&self.scalar(name), &text]) } else { text };
                // An array's first item stays too if it can stand for several.
                let is_several = self.state.scope.arrays.contains(name.as_str())
                    && earlier.first().is_some_and(|item| !item.is_exact_but_for(&[Any, Digits]));
                std::iter::once(first).chain(earlier.into_iter().skip(usize::from(!is_several))).collect()
            }
        };
        self.assign(name, items);
        if may_lack_items {
            self.doubt_items(name);
        }
        name
    }

    fn array(&mut self, text: &WildStr) -> Vec<WildString> {
        let words = text.as_str().replace("\\\n", "").replace('\n', " ");
        let parsed = super::parse(&format!("for _ in {words} ; do :; done"));
        match parsed.as_deref() {
            Ok([node]) if !(text.contains("]=") || text.contains('\n') && text.contains(['#', '\'', '"'])) => {
                if let NodeKind::For { words, .. } = &node.kind {
                    return self.words(words.as_deref().unwrap_or_default());
                }
            }
            _ => {}
        }
        self.expand_one(text, Place::Loose);
        if text.contains("]=") || text.contains('#') || parsed.is_err() {
            self.unknown("an array has a form that callgate does not read");
        }
        Variable::unknown().items
    }

    /// Reads text that some program gives to a shell of its own.
    pub(super) fn handed_to_shell(&mut self, text: &WildStr) {
        self.child_shell(text, &[UNKNOWN.into(), SPLIT.into()]);
    }

    /// Reads `sh -c TEXT ARGUMENTS`.
    pub(super) fn child_shell(&mut self, text: &WildStr, arguments: &[WildString]) {
        // It is in no function, so `return` and `local` fail there.
        let calls = std::mem::take(&mut self.calls);
        self.subshell(|reader| {
            reader.state.edit().folder_stack.clear();
            reader.state.lose_values(|variable| variable.exported);
            reader.state.lose_made_folders("$");
            reader.restore("IFS", None);
            // A function may have been exported, or not.
            for bodies in reader.state.edit().functions.values_mut().filter(|bodies| !bodies.contains(&None)) {
                bodies.push(None);
            }
            let shifts = arguments.first().is_some_and(|first| first.has(Split));
            reader.assign("0", vec![arguments.first().cloned().unwrap_or_else(|| plain("sh").into())]);
            reader.assign("@", arguments.iter().skip(usize::from(!shifts)).cloned().collect());
            reader.code(text);
        });
        self.calls = calls;
        self.output = Stream::Unknown;
    }

    /// Reads a value as shell code. An unknown part could be any code, and the rest is read too.
    pub(super) fn code(&mut self, text: &WildStr) {
        if !text.is_exact_but_for(&[Digits]) {
            self.unknown("part of a command that is given to a shell is not known");
        }
        self.nested(|reader| reader.script(text));
    }
}
