//! Tools that a policy describes: it says which of their arguments hold what they run, read, write, delete or fetch.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::commands::command_text;
use super::tools::{self, Kind};
use super::{Reader, mcp};
use crate::action::Weight;
use crate::json::{self, Object};
use crate::wit::{Access, Reach};
use crate::{shell, wild};

/// What a tool does with an argument.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) enum Effect {
    Run,
    Path(Access),
    Fetch,
}

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Argument {
    /// Dots reach into objects.
    pub(crate) name: String,
    pub(crate) effect: Effect,
    /// A call may leave it out.
    pub(crate) is_optional: bool,
}

/// One description of the tool that is called.
pub(crate) struct Description<'a> {
    pub(crate) arguments: &'a [Argument],
    /// It is trusted to say all that the tool does. Any other only adds actions.
    pub(crate) is_complete: bool,
}

/// What the descriptions make of a call.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Account {
    /// None is complete, so the call is also read as it would be without them.
    Partial,
    /// One is complete, and finds no action in the call.
    Empty,
    Whole,
}

impl Reader<'_> {
    /// Adds the actions that a description finds.
    pub(super) fn described(&mut self, description: &Description) -> Account {
        let mut names_something = false;
        for argument in description.arguments {
            names_something |= self.argument(argument);
        }
        let required = description.arguments.iter().find(|argument| !argument.is_optional);
        if let Some(Argument { name, .. }) = required.filter(|_| !names_something) {
            self.unknown(&format!("the argument `{name}` names nothing"));
        }
        match (description.is_complete, names_something) {
            (false, _) => Account::Partial,
            (true, false) => Account::Empty,
            (true, true) => Account::Whole,
        }
    }

    /// Says whether the argument has given an action, if only an unknown one.
    fn argument(&mut self, Argument { name, effect, is_optional }: &Argument) -> bool {
        let Some(value) = self.args.nested(name) else {
            // A null says that there is none, but a missing argument may be a slip in the description.
            let is_missing = !is_optional && !is_null(self.args, name);
            if is_missing {
                self.unknown(&format!("the argument `{name}` is missing"));
            }
            return is_missing;
        };
        let texts = match effect {
            Effect::Run => command_text(value.get()).map(|command| vec![command]),
            Effect::Path(_) | Effect::Fetch => texts_of(value.get()),
        };
        let Some(texts) = texts else {
            self.unknown(&format!("the argument `{name}` is not text"));
            return true;
        };
        for text in &texts {
            match effect {
                Effect::Run if self.is_read_as_command(name) => {}
                Effect::Run => self.described_command(text),
                Effect::Path(access) => self.described_path(*access, text),
                Effect::Fetch => self.steps.push(shell::fetch(&wild::literal(text)).into()),
            }
        }
        !texts.is_empty()
    }

    /// Whether a built-in shell tool has its command there. Read twice, it could not be confined.
    fn is_read_as_command(&self, name: &str) -> bool {
        let is_shell = tools::kind_of(self.call) == Some(Kind::Shell) && mcp::name(self.call).is_none();
        is_shell && tools::COMMANDS.contains(&name)
    }

    /// An argument such as `cwd` may or may not say where the command starts, so both are judged.
    fn described_command(&mut self, command: &str) {
        let mut folders = self.shell_folders();
        if folders.iter().all(|folder| **folder != *self.cwd) {
            folders.push(self.cwd.into());
        }
        for folder in folders {
            shell::read(command, &folder, self.habits.shell, self.context, &mut self.steps);
        }
    }

    /// A tool that is given a folder to read may read all that is in it.
    fn described_path(&mut self, access: Access, path: &str) {
        let path = if path.is_empty() { "." } else { path };
        let searches = access == Access::Read && (self.context.resolve)(&self.absolute(path)).folder;
        self.path(access, path, if searches { Reach::Search } else { Reach::One }, Weight::Full);
    }
}

/// A text, or a list of nothing but texts.
fn texts_of(raw: &str) -> Option<Vec<Cow<'_, str>>> {
    match json::items(raw) {
        Some(items) => items.into_iter().map(|item| json::string(item.get())).collect(),
        None => Some(vec![json::string(raw)?]),
    }
}

/// Whether an argument with no value is given as null, or lies in an object that is.
fn is_null(args: &Object, name: &str) -> bool {
    let is_given = |name: &str| args.0.iter().any(|(key, _)| key == name);
    let Some((first, rest)) = name.split_once('.').filter(|_| !is_given(name)) else { return is_given(name) };
    match args.get(first) {
        Some(inner) => Object::parse(inner.get()).is_ok_and(|inner| is_null(&inner, rest)),
        None => is_given(first),
    }
}
