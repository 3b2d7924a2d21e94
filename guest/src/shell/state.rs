//! What is known of a shell at one point of a command.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rable::ast::Node;

use super::spellings::Spelling;
use crate::wild::Symbol::{Char, Wild};
use crate::wild::Wildcard::Digits;
use crate::wild::{DIGITS, SPLIT, UNKNOWN, WildStr, WildString};

/// The most folders that a shell is tracked as perhaps being in.
const FOLDERS: usize = 8;

#[derive(Clone, PartialEq)]
pub(super) struct Variable {
    /// A scalar has one item. The positional parameters are the array `@`.
    pub(super) items: Vec<WildString>,
    /// Some items may be missing, so no index is known to give a certain one.
    pub(super) may_lack_items: bool,
    pub(super) exported: bool,
    pub(super) read_only: bool,
}

impl Variable {
    pub(super) fn unknown() -> Self {
        Self { items: vec![SPLIT.into()], may_lack_items: false, exported: false, read_only: false }
    }
}

/// The bodies that a name can have. `None` stands for the name being no function.
pub(super) type Bodies = Vec<Option<Rc<Node>>>;

#[derive(Clone, Default, PartialEq)]
pub(super) struct Scope {
    /// Only what the command itself sets. The rest of the environment is the user's, and unknown.
    pub(super) variables: BTreeMap<String, Variable>,
    /// The variables that may be arrays, whose later items outlast a plain assignment.
    pub(super) arrays: BTreeSet<String>,
    pub(super) functions: BTreeMap<String, Bodies>,
    /// Where the shell is if an earlier `cd` failed, or another branch was taken.
    pub(super) other_folders: Vec<Rc<WildString>>,
    pub(super) previous_folder: Option<Rc<WildString>>,
    pub(super) folder_stack: Vec<Rc<WildString>>,
    /// A variable that makes programs run other code, if one is set.
    pub(super) altered_by: Option<String>,
    /// Whether `*` matches a leading dot.
    pub(super) dot_glob: bool,
    /// Whether a glob that matches nothing gives no word.
    pub(super) null_glob: bool,
    /// Whether such a glob is an error.
    pub(super) fail_glob: bool,
}

#[derive(Clone, PartialEq)]
pub(super) struct MadeFolder {
    pub(super) path: WildString,
    /// If other folders fit the path too, the word that names this one.
    pub(super) spelling: Option<Spelling>,
}

/// Cheap to copy: every branch takes one.
#[derive(Clone, PartialEq)]
pub(super) struct State {
    pub(super) cwd: Rc<WildString>,
    pub(super) scope: Rc<Scope>,
    /// The folders that the command has made, whichever way it came here.
    pub(super) made_folders: Rc<Vec<MadeFolder>>,
    /// The shell has left by `exit` or the like. Later commands are still read.
    pub(super) exited: bool,
}

impl State {
    pub(super) fn new(cwd: &WildStr) -> Self {
        Self { cwd: cwd.into(), scope: Rc::default(), made_folders: Rc::default(), exited: false }
    }

    pub(super) fn edit(&mut self) -> &mut Scope {
        Rc::make_mut(&mut self.scope)
    }

    pub(super) fn variable(&self, name: &str) -> Option<&Variable> {
        self.scope.variables.get(name)
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.scope, &other.scope) && self.cwd == other.cwd && self.made_folders == other.made_folders
    }

    /// Whether a command's words mean the same in both. Unlike [`Self::is_same`], it compares every value.
    pub(super) fn means_the_same(&self, other: &Self) -> bool {
        self.is_same(other) || self.cwd == other.cwd && self.scope == other.scope
    }

    /// Roughly the work of copying or merging this state.
    pub(super) fn size(&self) -> usize {
        let values = self.scope.variables.values().flat_map(|variable| &variable.items);
        values.map(|item| 32 + item.len() / 16).sum::<usize>()
            + 32 * (self.scope.functions.len() + self.scope.arrays.len())
    }

    pub(super) fn lose_folder(&mut self) {
        self.cwd = UNKNOWN.into();
        self.edit().other_folders.clear();
    }

    /// Forgets the folders that were made by way of a parameter, since it now has another value.
    pub(super) fn lose_made_folders(&mut self, parameter: &str) {
        let uses_it = |folder: &MadeFolder| folder.spelling.as_ref().is_some_and(|word| word.uses(parameter));
        if self.made_folders.iter().any(uses_it) {
            Rc::make_mut(&mut self.made_folders).retain(|folder| !uses_it(folder));
        }
    }

    /// Adds the folders that a subshell has made, but for those that only its own variables can name.
    pub(super) fn take_made_folders(&mut self, subshell: &Self) {
        for folder in subshell.made_folders.iter().filter(|folder| folder.spelling.is_none()) {
            if !self.made_folders.contains(folder) {
                Rc::make_mut(&mut self.made_folders).push(folder.clone());
            }
        }
    }

    /// Forgets every value, as after code that is not read.
    pub(super) fn lose_values(&mut self, keep: impl Fn(&Variable) -> bool) {
        if !self.scope.variables.is_empty() {
            for variable in self.edit().variables.values_mut().filter(|variable| !keep(variable)) {
                variable.items = Variable::unknown().items;
            }
        }
    }

    /// Widens this state to cover another that the shell can be in.
    pub(super) fn merge(&mut self, other: &Self) {
        if other.exited || self.exited {
            if !other.exited {
                *self = other.clone();
            }
            return;
        }
        if self.is_same(other) {
            return;
        }
        if self.made_folders != other.made_folders {
            Rc::make_mut(&mut self.made_folders).retain(|folder| other.made_folders.contains(folder));
        }
        let cwd = self.cwd.clone();
        let ours = self.edit();
        let theirs = &*other.scope;
        for folder in theirs.other_folders.iter().chain([&other.cwd]) {
            if *folder != cwd && !ours.other_folders.contains(folder) {
                ours.other_folders.push(folder.clone());
            }
        }
        if ours.other_folders.len() > FOLDERS || ours.other_folders.iter().any(|folder| **folder == UNKNOWN) {
            ours.other_folders = vec![UNKNOWN.into()];
        }
        if ours.previous_folder != theirs.previous_folder {
            ours.previous_folder = None;
        }
        if ours.folder_stack != theirs.folder_stack {
            ours.folder_stack.clear();
        }
        ours.altered_by = ours.altered_by.take().or_else(|| theirs.altered_by.clone());
        ours.dot_glob |= theirs.dot_glob;
        ours.null_glob |= theirs.null_glob;
        ours.fail_glob |= theirs.fail_glob;
        ours.arrays.extend(theirs.arrays.iter().cloned());
        merge_variables(&mut ours.variables, &theirs.variables);
        for (name, bodies) in &mut ours.functions {
            if !theirs.functions.contains_key(name) && !bodies.contains(&None) {
                bodies.push(None);
            }
        }
        for (name, bodies) in &theirs.functions {
            let known = ours.functions.entry(name.clone()).or_insert_with(|| vec![None]);
            for body in bodies {
                if !known.contains(body) {
                    known.push(body.clone());
                }
            }
        }
    }
}

pub(super) fn is_number(text: &WildStr) -> bool {
    text.trim_start_matches('-').symbols().all(|symbol| matches!(symbol, Char('0'..='9') | Wild(Digits)))
}

fn merge_variables(ours: &mut BTreeMap<String, Variable>, theirs: &BTreeMap<String, Variable>) {
    for name in theirs.keys() {
        if !ours.contains_key(name) {
            ours.insert(name.clone(), Variable::unknown());
        }
    }
    for (name, variable) in ours {
        let other = theirs.get(name).cloned().unwrap_or_else(Variable::unknown);
        let numeric = |items: &[WildString]| matches!(items, [item] if !item.is_empty() && is_number(item));
        if variable.items != other.items {
            let either = if numeric(&variable.items) && numeric(&other.items) { DIGITS } else { SPLIT };
            variable.items = vec![either.into()];
        }
        variable.may_lack_items |= other.may_lack_items;
        variable.exported &= other.exported;
        variable.read_only |= other.read_only;
    }
}
