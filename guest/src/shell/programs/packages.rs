//! Programs that are started through another: by a package's name, as a module, or as an interpreter's script.

use crate::action::{Action, Step, Weight};
use crate::invocation::Invocation;
use crate::shell::Reader;
use crate::shell::inline::Language;
use crate::wild::{WildStr, WildString, plain};

/// Packages and modules whose program has another name.
const PROGRAMS: &[(&str, &str)] = &[
    ("aws-cdk", "cdk"),
    ("awscli", "aws"),
    ("changesets", "changeset"),
    ("django", "django-admin"),
    ("firebase-tools", "firebase"),
    ("typescript", "tsc"),
];

/// The commands of npm, pnpm, yarn and bun whose names are also those of programs.
const OWN_COMMANDS: &[&str] = &[
    "bin", "bun", "cat", "config", "diff", "env", "find", "install", "link", "ln", "node", "npm", "patch", "pnpm",
    "rm", "run", "set", "test", "unlink", "yarn",
];

/// The package in `npm:prisma@6`, `nixpkgs#terraform`, `ruff==0.1` or `black[jupyter]`.
fn unversioned(package: &WildStr) -> &WildStr {
    let package = package.strip_prefix("npm:").unwrap_or(package);
    let package = package.rsplit_once('#').map_or(package, |(_, name)| name);
    let mut marks = package.match_indices(['@', '=', '<', '>', '~', '[']);
    marks.find(|(at, _)| *at > 0).map_or(package, |(at, _)| &package[..at])
}

/// The names under which a package's program is known.
fn program_names(package: &WildStr) -> Vec<&WildStr> {
    let package = unversioned(package);
    let name = match package.strip_prefix("@").and_then(|scoped| scoped.split_once('/')) {
        Some((scope, name)) if name == "cli" => scope,
        Some((_, name)) => name,
        None => package,
    };
    let other = PROGRAMS.iter().find(|(known, _)| name == *known).map(|(_, program)| plain(program));
    [name].into_iter().chain(other.or(name.strip_suffix("-cli"))).collect()
}

impl Reader<'_> {
    /// Runs the program of the package or module that the first word names.
    pub(in crate::shell) fn launch(&mut self, words: &[WildString], weight: Weight) {
        let Some((package, arguments)) = words.split_first() else { return };
        let names = program_names(package);
        // The words may also name a file, or another maker's package, so an allow of the program does not cover them.
        if names != [package.as_text()] && !self.is_guessing {
            self.started.get_or_insert_default().push(Invocation::parse(words.to_vec()));
        }
        for name in names {
            self.wrapped([name.into()].into_iter().chain(arguments.iter().cloned()).collect(), weight);
        }
    }

    /// The same for a word that could name something else, such as a project's own script. Rules on the program
    /// hold, and nothing in it needs an allow.
    fn launch_perhaps(&mut self, words: &[WildString]) {
        let weigh = |step: &Step| match (&step.action, step.weight) {
            (Action::Unknown(_), _) | (_, Weight::Tentative) => None,
            (Action::Run(_), weight) | (_, weight @ (Weight::Remote | Weight::Guessed)) => Some(weight),
            _ => Some(Weight::Named),
        };
        self.reweighed(|reader| reader.launch(words, Weight::Named), weigh);
    }

    /// An interpreter's script is judged as if it had been run by itself.
    pub(in crate::shell) fn run_script(&mut self, words: &[WildString]) {
        let Some(script) = words.first().filter(|script| script.is_exact()) else { return };
        let mut words = words.to_vec();
        if !script.contains('/') {
            words[0] = WildString::concat([plain("./"), script]);
        }
        self.launch_perhaps(&words);
    }

    /// pnpm, yarn and bun run an installed program for a word that is no command or script of theirs.
    pub(super) fn package_manager(&mut self, run: &Invocation) {
        for code in run.values("--eval") {
            self.inline_code(code, Language::JavaScript);
        }
        let names: Vec<&str> = run.own_operands().take(3).map(WildStr::as_str).collect();
        let skipped = match names[..] {
            ["workspace", _, "run" | "exec"] => 3,
            ["workspace", ..] => 2,
            ["run" | "run-script", ..] => 1,
            _ => 0,
        };
        let Some(&start) = run.operands.get(skipped) else { return };
        let name = run.operand(start);
        if skipped < 3 && OWN_COMMANDS.contains(&name.as_str()) || !name.is_exact() {
            return;
        }
        self.launch_perhaps(&run.words[start.at..]);
        // The word may be the value of an option that is not listed.
        if start.doubtful {
            self.guess_at(run, run.operands.iter().skip(skipped + 1).take(2));
        }
    }
}
