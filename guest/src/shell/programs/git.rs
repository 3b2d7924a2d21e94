//! git: settings that run code, refspecs that stand for options, and the files that it touches.

use crate::action::{Action, Purpose, Step, Weight};
use crate::invocation::Invocation;
use crate::invocation::table::{Handler, Program, Role};
use crate::path::{beneath, file_name, is_hidden, join, normalize, segments};
use crate::shell::files::Links;
use crate::shell::{Reader, Stream, environment};
use crate::wild::Wildcard::{Close, Digits, Open, Split};
use crate::wild::{EMPTY, HERE, NAME, UNKNOWN, WildStr, WildString, plain};
use crate::wit::{Access, Reach};

/// The starts of settings that name no program and no file.
const HARMLESS: &[&str] = &[
    "advice.",
    "color.",
    "column.",
    "commit.gpgsign",
    "core.abbrev",
    "core.autocrlf",
    "core.filemode",
    "core.quotepath",
    "core.whitespace",
    "diff.algorithm",
    "diff.mnemonicprefix",
    "diff.noprefix",
    "diff.renames",
    "gc.auto",
    "init.defaultbranch",
    "log.date",
    "log.decorate",
    "merge.conflictstyle",
    "pull.rebase",
    "status.",
    "user.email",
    "user.name",
];

/// Settings whose value is a shell command.
const COMMANDS: &[&str] =
    &["core.pager", "core.editor", "core.sshcommand", "core.fsmonitor", "diff.external", "sequence.editor", "pager."];

fn is_harmless(setting: &WildStr) -> bool {
    let (key, value) = setting.split_once('=').unwrap_or((setting, EMPTY));
    let key = key.to_ascii_lowercase();
    let starts = |list: &[&str]| list.iter().any(|start| key.starts_with(start));
    key.is_exact()
        && !value.has(Split)
        && (starts(HARMLESS) || starts(COMMANDS) && environment::is_inert_command(value))
}

pub(super) fn prepare(run: &mut Invocation) {
    for at in 0..run.flags.len() {
        let flag = &run.flags[at];
        if flag.alters && flag.is("-c") && run.value(flag).is_some_and(is_harmless) {
            run.flags[at].alters = false;
        }
    }
    if run.program.is_some_and(|program| program.name == "git push") {
        for (start, option) in [('+', "--force"), (':', "--delete")] {
            if run.own_operands().any(|refspec| refspec.len() > 1 && refspec.starts_with(start)) {
                run.imply(option);
            }
        }
        // After `--`, an unknown word can still be such a refspec.
        let hidden = run.own_operands().any(WildStr::may_be_option);
        run.may_have_more |= hidden;
    }
    let fetches = run.program.is_some_and(|program| matches!(program.name, "git fetch" | "git pull"));
    if fetches && run.own_operands().any(|refspec| refspec.starts_with('+')) {
        run.imply("--force");
    }
    if run.program.is_some_and(|program| program.name == "git branch") {
        // Before the subcommand, `-C` names a folder.
        if run.has("-M") || run.flags.iter().any(|flag| flag.is("-C") && flag.role() != Role::Chdir) {
            run.imply("--force");
        }
        if run.has("-D") {
            run.imply("--delete");
            run.imply("--force");
        } else if run.has("--delete") && run.has("--force") {
            run.imply("-D");
        }
    }
}

/// For the subcommands that only look in some of their forms.
fn changes_repository(run: &Invocation, program: &Program) -> bool {
    let first = run.own_operands().next().map(WildStr::as_str);
    match program.name {
        "git stash" => !matches!(first, Some("list" | "show")),
        "git branch" | "git tag" => first.is_some() && !run.has("--list") || run.has("--set-upstream-to"),
        "git init" => first.is_none(),
        name => matches!(name, "git worktree" | "git worktree add"),
    }
}

/// A hidden folder can hold settings, which a change to the folder changes too.
fn reach_of_folder(path: &WildStr) -> Reach {
    if is_hidden(path) { Reach::Tree } else { Reach::One }
}

/// Brackets in a name stand for one character, or for themselves.
fn with_class(name: &WildStr) -> WildString {
    let Some((start, rest)) = name.split_once('[') else { return name.into() };
    let Some((class, end)) = rest.rsplit_once(']') else { return WildString::concat([start, NAME]) };
    // Unlike the shell's, git's class can match a leading dot. That matters if a name follows it.
    let has_more = class.trim_end_matches(']').contains(']') || !end.is_empty() && !end.starts_with('.');
    match class {
        _ if class.is_unknown() => WildString::concat([start, UNKNOWN, end]),
        _ if start.is_empty() && has_more => WildString::concat([NAME, end]),
        _ => WildString::concat([start, Open.text(), class, Close.text(), end]),
    }
}

/// git expands the wildcards of a pathspec itself, and they match slashes and dots.
pub(super) fn pathspec(word: &WildStr) -> Option<WildString> {
    if word.starts_with(":!") || word.starts_with(":^") || word.starts_with(":(exclude") {
        return None;
    }
    let path = word.strip_prefix(":(").and_then(|magic| magic.split_once(')')).map_or(word, |(_, path)| path);
    let path = path.strip_prefix(":/").unwrap_or(path);
    let path = WildString::join(path.split('/').map(with_class), '/');
    Some(path.replace(plain("*"), NAME).replace(plain("?"), NAME))
}

impl Reader<'_> {
    pub(super) fn git(&mut self, run: &Invocation, program: &Program) {
        for setting in run
            .flags
            .iter()
            .filter(|flag| flag.alters && (flag.is("-c") || flag.is("--config-env")))
            .filter_map(|flag| run.value(flag))
        {
            let (key, value) = setting.split_once('=').unwrap_or((setting, EMPTY));
            let key = key.to_ascii_lowercase();
            if ["alias.", "include", "remote.", "help.", "clean."].iter().any(|start| key.starts_with(start))
                || !key.is_exact()
            {
                self.unknown("a git setting on the command line can change what the command does");
            }
            if key.starts_with("alias.") {
                match value.strip_prefix("!") {
                    Some(command) => self.handed_to_shell(command),
                    None => self.handed_to_shell(&WildString::concat([plain("git "), value])),
                }
            } else if COMMANDS.iter().any(|start| key.starts_with(start)) {
                self.handed_to_shell(value);
            }
        }
        for tree in run.values("--work-tree") {
            if tree != "." {
                self.subshell(|reader| {
                    reader.enter(tree, Links::Physical);
                    reader.git_files(run, program);
                });
            }
        }
        self.git_files(run, program);
        if changes_repository(run, program) {
            self.suspect_folder();
        }
        if let Some(word) = self.git_word(run, program) {
            self.output = Stream::Word(word);
        }
    }

    /// git makes a worktree only where no file is. In a hidden folder, its files could still be taken for settings.
    fn git_worktree_add(&mut self, run: &Invocation, program: &Program) {
        let folder = run.own_operands().next().unwrap_or(EMPTY);
        let path = normalize(&join(&self.state.cwd, folder)).into_owned();
        let from_home = beneath(&path, self.context.home()).unwrap_or(&path);
        if path.is_exact_but_for(&[Digits]) && !segments(from_home).any(is_hidden) && !run.may_have_more {
            self.for_purpose(Purpose::Worktree, |reader| reader.operands(run, program));
        } else {
            self.path(Access::Write, folder, reach_of_folder(folder));
        }
    }

    /// Rules name the current folder `.`. A run that names it in another way, or one above it, is also judged so.
    fn respell_whole_folder(&mut self, run: &Invocation) {
        let cwd = &self.state.cwd;
        let holds_cwd = |path: WildString| path.is_exact() && beneath(cwd, &normalize(&join(cwd, &path))).is_some();
        let is_other_spelling =
            |word: &WildStr| !word.is_empty() && word != "." && pathspec(word).is_some_and(holds_cwd);
        let Some(operand) = run.operands.iter().find(|&&operand| is_other_spelling(run.operand(operand))) else {
            return;
        };
        let mut words = run.words.clone();
        words[operand.at] = plain(".").into();
        self.steps.push(Step { action: Action::Run(Invocation::parse(words)), weight: Weight::Named });
    }

    fn git_files(&mut self, run: &Invocation, program: &Program) {
        let operands = || run.own_operands();
        match program.name.strip_prefix("git ").unwrap_or_default() {
            "add" => operands().filter_map(pathspec).for_each(|path| self.path(Access::Read, &path, Reach::One)),
            "diff" | "show" | "log" | "reflog" | "whatchanged" | "diff-tree" | "diff-index" | "diff-files"
            | "blame" | "annotate" | "cat-file" | "commit" | "archive" => self.git_shows(run, program),
            "grep" => self.git_grep(run),
            "checkout" if self.checked_out_branch(run).is_some() => {}
            "worktree add" => self.git_worktree_add(run, program),
            "checkout" | "restore"
                if !run.has("-b") && !run.has("-B") && (!run.has("--staged") || run.has("--worktree")) =>
            {
                for path in operands().filter_map(pathspec) {
                    self.weighted_path(Access::Write, &path, Reach::One, Weight::Named);
                }
                self.respell_whole_folder(run);
            }
            "rm" if !run.has("--cached") && !run.has("-n") => {
                let reach = if run.has("-r") { Reach::Tree } else { Reach::One };
                operands().filter_map(pathspec).for_each(|path| self.path(Access::Delete, &path, reach));
            }
            // These files go back to what is committed, or away.
            "stash"
                if operands().next().is_some_and(|first| first == "push")
                    || run.words.iter().any(|word| word == "--") =>
            {
                for path in operands().filter(|word| *word != "push").filter_map(pathspec) {
                    self.weighted_path(Access::Write, &path, reach_of_folder(&path), Weight::Named);
                }
            }
            "mv" => self.transfer(run, Handler::Move),
            "config" => self.git_config(run),
            "clone" => {
                let mut operands = operands();
                let source = operands.next().unwrap_or(EMPTY);
                self.git_remote(source);
                let folder =
                    operands.next().unwrap_or_else(|| file_name(source).part(|name| name.trim_end_matches(".git")));
                self.path(Access::Write, folder, Reach::Tree);
            }
            "push" | "fetch" | "pull" | "ls-remote" => {
                if let Some(remote) = operands().next().filter(|remote| remote.contains(':')) {
                    self.git_remote(remote);
                }
            }
            "apply" | "am" => {
                operands().filter(|file| *file != "-").for_each(|file| self.path(Access::Read, file, Reach::One));
                if !run.has("--check") && !run.has("--stat") || run.has("--apply") {
                    self.path(Access::Write, if run.has("--unsafe-paths") { UNKNOWN } else { HERE }, Reach::Tree);
                }
            }
            "bisect run" | "submodule foreach" => {
                let words = &run.words[run.command_at.unwrap_or(run.words.len())..];
                match words {
                    [text] => self.handed_to_shell(text),
                    _ => self.wrapped(words.to_vec(), Weight::Full),
                }
            }
            "ls-files" => self.git_ls_files(run),
            _ => self.operands(run, program),
        }
    }

    fn git_remote(&mut self, remote: &WildStr) {
        match remote.split_once(':').filter(|(host, _)| !host.contains('/')) {
            Some((_, rest)) if rest.starts_with(':') => {
                self.unknown("git is given a remote helper, which can run commands")
            }
            Some((_, rest)) if rest.starts_with("//") => self.fetch(remote),
            Some((host, path)) => self.fetch_over_ssh(host, path.trim_start_matches('/')),
            None => self.path(Access::Read, remote, Reach::Tree),
        }
    }

    fn git_config(&mut self, run: &Invocation) {
        let operands: Vec<&str> = run.own_operands().map(WildStr::as_str).collect();
        let changes =
            ["--unset", "--unset-all", "--add", "--replace-all", "--edit", "--remove-section", "--rename-section"]
                .iter()
                .any(|name| run.has(name));
        let reads = ["--get", "--get-all", "--get-regexp", "--get-urlmatch", "--list"].iter().any(|name| run.has(name));
        let writes = match operands[..] {
            _ if changes || run.may_have_more => true,
            [] | ["get" | "list", ..] => false,
            [only] => only == "edit",
            _ => !reads,
        };
        let global = WildString::concat([self.context.home(), plain("/.gitconfig")]);
        let file = match run.values("--file").last() {
            Some(file) => {
                self.path(Access::Read, file, Reach::One);
                file
            }
            None if run.has("--global") => &global,
            None if run.has("--system") => plain("/etc/gitconfig"),
            None => plain(".git/config"),
        };
        if writes {
            self.path(Access::Write, file, Reach::One);
        }
    }
}
