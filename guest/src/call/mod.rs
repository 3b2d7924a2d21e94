//! Turns a tool call into actions.

mod batches;
mod command_argument;
mod commands;
mod described;
mod gemini;
mod habits;
mod launches;
pub(crate) mod mcp;
mod scripts;
mod strangers;
pub(crate) mod tools;

use std::borrow::Cow;

pub(crate) use self::command_argument::CommandArgument;
use self::described::Account;
pub(crate) use self::described::{Argument, Description, Effect};
use self::habits::Habits;
use self::tools::Kind;
use crate::action::{Action, PathUse, Step, Weight};
use crate::json::{self, Object};
use crate::path::{self, posix};
use crate::shell::{self, Context};
use crate::wild::{self, DEEP, SLASH, UNKNOWN, WildStr, WildString, globs};
use crate::wit::{Access, Call, Reach};
use crate::{inquiry, patch};

/// The arguments as the JSON of an object. Agents also send that JSON, or a patch, as a string.
pub(crate) fn object_text(args: &str) -> Cow<'_, str> {
    let args = args.trim_ascii();
    match json::string(args) {
        Some(text) if text.trim_ascii_start().starts_with('{') => text,
        Some(text) if text.is_empty() => Cow::Borrowed("{}"),
        Some(_) => Cow::Owned(format!("{{\"input\":{args}}}")),
        None if args.is_empty() || args == "null" => Cow::Borrowed("{}"),
        None => Cow::Borrowed(args),
    }
}

/// The actions of a call. There is always at least one.
pub(crate) fn actions(call: &Call, args: &Object, descriptions: &[Description], context: &Context) -> Vec<Step> {
    let start = Some(&call.cwd).filter(|cwd| !cwd.is_empty()).or(call.workspace.first());
    let cwd = start.map(|cwd| posix(cwd)).filter(|cwd| cwd.starts_with('/'));
    let cwd = cwd.as_deref().unwrap_or(UNKNOWN);
    let habits = habits::of(&call.agent);
    let mut reader =
        Reader { call, args, context, cwd, habits, account: Account::Partial, steps: Vec::with_capacity(6) };
    for description in descriptions {
        reader.account = reader.account.max(reader.described(description));
    }
    let mcp = mcp::name(call);
    let kind = tools::kind_of(call);
    // Some built-in tools are known to do what no description can say.
    let is_opaque = mcp.is_none() && matches!(kind, Some(Kind::Script | Kind::Other));
    let by_name = if is_opaque { Weight::Full } else { reader.weight_by_name() };
    let known = mcp.is_some() || kind.is_some_and(Kind::is_judged_by_effect);
    if call.server.is_none() || kind.is_none() {
        let weight = if known { Weight::Named } else { by_name };
        reader.steps.push(Step { action: Action::Tool(call.tool.clone()), weight });
    }
    if let Some(name) = mcp {
        for (key, access) in mcp::paths(&name) {
            for path in reader.strings(&[key]) {
                let reach = if access == Access::Delete { Reach::Carry } else { Reach::One };
                reader.path(access, &path, reach, Weight::Named);
            }
        }
        reader.steps.push(Step { action: Action::Mcp(name), weight: by_name });
        reader.guess_commands();
    } else if let Some(kind) = kind {
        reader.built_in(kind);
    } else {
        reader.guess_commands();
        reader.guess_paths();
    }
    reader.steps
}

struct Reader<'a> {
    call: &'a Call,
    args: &'a Object<'a>,
    context: &'a Context<'a>,
    cwd: &'a WildStr,
    habits: Habits,
    account: Account,
    steps: Vec<Step>,
}

impl<'a> Reader<'a> {
    fn built_in(&mut self, kind: Kind) {
        match kind {
            Kind::Shell => self.shell(),
            Kind::CommandBatch => self.command_batch(),
            Kind::FileBatch => self.file_batch(),
            Kind::UrlBatch => self.url_batch(),
            Kind::Script => self.script(),
            Kind::ForeignShell => self.unknown("the command is in a language that callgate does not read"),
            Kind::Stdin => self.unknown("text typed into a running program can do anything"),
            Kind::Read => {
                let globs = self.strings(&["include"]);
                // Its paths can be globs too.
                let paths = self.strings(&["paths"]);
                for glob in globs.iter().chain(paths.iter().filter(|path| path.contains(['*', '?', '[', '{']))) {
                    self.included(glob);
                }
                if globs.is_empty() || self.has(tools::PATHS) {
                    self.files(Access::Read);
                }
            }
            Kind::Editor if self.args.string("command").as_deref() == Some("view") => self.files(Access::Read),
            Kind::Write if !self.has(tools::PATHS) && self.has(tools::PATCHES) => self.patch(),
            Kind::Write | Kind::Editor => {
                self.files(Access::Write);
                self.searched_for_edit();
            }
            Kind::Delete => self.files(Access::Delete),
            Kind::Patch => self.patch(),
            Kind::Search if self.only_lists() => {}
            Kind::Search => self.search(),
            Kind::Fetch | Kind::FetchProse => self.fetch(kind),
            Kind::List => {}
            Kind::Other => {
                for &(key, access) in tools::side_paths(&self.call.tool) {
                    for path in self.strings(&[key]) {
                        self.path(access, &path, Reach::One, Weight::Full);
                    }
                }
            }
        }
    }

    fn unknown(&mut self, why: &str) {
        self.steps.push(Action::Unknown(why.into()).into());
    }

    /// How the tool itself counts, where nothing built in says what it does.
    fn weight_by_name(&self) -> Weight {
        if self.account == Account::Whole { Weight::Described } else { Weight::Full }
    }

    /// The call lacks what the built-in tool of its name takes. If it is described, it is another tool of that name.
    fn lacks(&mut self, why: &str) {
        if self.account == Account::Partial {
            return self.unknown(why);
        }
        self.steps.push(Step { action: Action::Tool(self.call.tool.clone()), weight: self.weight_by_name() });
    }

    fn has(&self, keys: &[&str]) -> bool {
        keys.iter().any(|key| self.args.get(key).is_some())
    }

    /// The texts under these keys. A value of another type makes the call unknown.
    fn strings(&mut self, keys: &[&str]) -> Vec<Cow<'a, str>> {
        let mut found = Vec::new();
        for key in keys {
            let Some(value) = self.args.get(key) else { continue };
            for item in json::items(value.get()).unwrap_or_else(|| vec![value]) {
                match json::string(item.get()) {
                    Some(text) if text.is_empty() => {}
                    Some(text) => found.push(text),
                    None => self.unknown(&format!("the argument `{key}` is not text")),
                }
            }
        }
        found
    }

    fn absolute(&self, path: &str) -> WildString {
        let path = posix(path.strip_prefix("file://").unwrap_or(path));
        match path.strip_prefix("~") {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => WildString::concat([self.context.home(), rest]),
            _ => path::join(self.cwd, &path),
        }
    }

    fn path(&mut self, access: Access, path: &str, reach: Reach, weight: Weight) {
        // Agents trim a path, or cut it at a NUL, before they open it.
        let cleaned = path.split('\0').next().unwrap_or(path).trim();
        let rewritten = (self.habits.other_paths)(path);
        let forms = std::iter::once(path).chain((cleaned != path).then_some(cleaned));
        for path in forms.chain(rewritten.iter().map(String::as_str)) {
            let path = self.absolute(path);
            let folder = access == Access::Delete && reach == Reach::One && (self.context.resolve)(&path).folder;
            let reach = if folder { Reach::Tree } else { reach };
            self.steps.push(Step { action: Action::Path(PathUse::new(access, path, reach)), weight });
        }
    }

    fn files(&mut self, access: Access) {
        let mut paths = self.strings(tools::PATHS);
        let edits = tools::EDITS.iter().filter_map(|key| json::items(self.args.get(key)?.get())).flatten();
        for edit in edits.filter_map(|edit| Object::parse(edit.get()).ok()) {
            paths.extend(tools::PATHS.iter().filter_map(|key| edit.string(key)));
        }
        if paths.is_empty() {
            self.lacks("the call names no file");
        }
        for path in paths {
            self.path(access, &path, Reach::One, Weight::Full);
        }
    }

    fn is_gemini(&self) -> bool {
        self.call.agent == "gemini"
    }

    /// For a relative path that is missing, Gemini's `replace` edits whichever file in the workspace ends like it.
    fn searched_for_edit(&mut self) {
        let Some(path) = self.args.string("file_path").filter(|path| !path.starts_with('/')) else { return };
        let creates = self.args.string("old_string").is_some_and(|text| text.is_empty());
        if !self.is_gemini() || self.call.tool != "replace" || creates {
            return;
        }
        if inquiry::exists(&path::join(self.cwd, &wild::literal(&path))) != Some(true) {
            for root in path::absolute_folders(&self.call.workspace) {
                let anywhere = WildString::concat([&root, SLASH, DEEP, SLASH, &wild::literal(&path)]);
                let action = Action::Path(PathUse::new(Access::Write, anywhere, Reach::One));
                self.steps.push(Step { action, weight: Weight::Named });
            }
        }
    }

    /// Cursor reports its Glob as a search for nothing, which prints the names of all files.
    fn only_lists(&self) -> bool {
        let is = |key, wanted: &str| self.args.string(key).is_some_and(|text| text == wanted);
        self.habits.search_root.is_none() && is("pattern", "") && is("output_mode", "files_with_matches")
    }

    fn search(&mut self) {
        let mut roots = self.strings(tools::PATHS);
        let lacks_own_key = |key| self.args.string(key).is_none_or(|root| root.is_empty());
        if roots.is_empty() || self.habits.search_root.is_some_and(lacks_own_key) {
            roots.push(".".into());
        }
        let filters = self.strings(tools::FILTERS);
        for root in roots {
            self.path(Access::Read, &root, Reach::Search, Weight::Full);
            for filter in filters.iter().flat_map(|list| split_filters(list)).filter(|glob| !glob.starts_with('!')) {
                for root in (self.habits.other_paths)(&root).iter().map(String::as_str).chain([&*root]) {
                    self.glob(&self.absolute(root), filter);
                }
            }
        }
    }

    /// Reads all the files that a glob chooses, even if it chooses every one.
    fn included(&mut self, glob: &str) {
        if globs::filter_patterns(glob).is_empty() {
            self.path(Access::Read, ".", Reach::Search, Weight::Full);
        }
        self.glob(self.cwd, glob);
    }

    /// Reads the files that a glob names.
    fn glob(&mut self, root: &WildStr, glob: &str) {
        let rewritten = (self.habits.other_paths)(glob);
        for pattern in rewritten.iter().map(String::as_str).chain([glob]).flat_map(globs::filter_patterns) {
            let path = path::join(root, &pattern);
            self.steps.push(Action::Path(PathUse::new(Access::Read, path, Reach::One)).into());
        }
    }

    fn patch(&mut self) {
        let patches = self.strings(tools::PATCHES);
        if patches.is_empty() {
            self.lacks("the call holds no patch");
        }
        for text in patches.iter().filter(|text| *text != "apply_patch") {
            match patch::changes(text) {
                Ok(changes) => {
                    for (access, path) in changes {
                        self.path(access, path, Reach::One, Weight::Full);
                    }
                }
                Err(why) => self.unknown(why),
            }
        }
    }

    fn fetch(&mut self, kind: Kind) {
        let mut urls: Vec<String> = self.strings(&["url", "urls"]).into_iter().map(Cow::into_owned).collect();
        if kind == Kind::FetchProse {
            for prose in self.strings(&["prompt"]) {
                urls.extend(prose.split_whitespace().flat_map(urls_in));
            }
        }
        if urls.is_empty() {
            self.lacks("the call names no URL");
        }
        for url in urls {
            self.steps.push(shell::fetch(&wild::literal(&url)).into());
        }
    }
}

/// A filter, and the globs in it if it is a list. Claude Code splits one at spaces, and at commas outside braces.
fn split_filters(list: &str) -> Vec<&str> {
    let mut depth = 0usize;
    let mut globs: Vec<&str> = list
        .split(|c: char| {
            depth = (depth + usize::from(c == '{')).saturating_sub(usize::from(c == '}'));
            c.is_whitespace() || c == ',' && depth == 0
        })
        .filter(|glob| !glob.is_empty() && *glob != list)
        .collect();
    globs.push(list);
    globs
}

/// The URLs in one word of prose. Gemini takes the whole word, and a model may drop the punctuation
/// around it, so both are judged.
fn urls_in(word: &str) -> Vec<String> {
    let mut urls = Vec::new();
    let mut rest = word;
    while let Some(mark) = rest.find("://") {
        let start = rest[..mark].trim_end_matches(|c: char| c.is_ascii_alphabetic()).len();
        let whole = &rest[start..];
        let end = whole.find([']', ')', '>', '"', '\'', '`']).unwrap_or(whole.len());
        urls.push(whole[..end].trim_end_matches(['.', ',', ';', ':', '!', '?']).to_owned());
        if whole[end..].contains(['@', '/']) && start == 0 {
            urls.push(whole.to_owned());
        }
        rest = &rest[(start + end).max(mark + 3)..];
    }
    urls
}
