//! Variables that are named like secrets, and the commands that would print them.
//!
//! Only plain copies are followed. Once a command has used such a variable, any unknown text could be its value.

use super::secret_names::is_secret;
use super::{Reader, Stream};
use crate::action::{Action, Step, Weight};
use crate::invocation::{Gap, Invocation};
use crate::wild::{WildStr, plain};

/// Programs that print their input, or enough of it.
const FILTERS: &[&str] =
    &["awk", "base64", "cat", "cut", "fold", "grep", "head", "jq", "od", "rev", "sed", "tail", "tee", "tr", "xxd"];

/// A use of a secret variable's value.
#[derive(Clone)]
pub(super) struct Secret {
    name: String,
    /// It is from the user's environment, and the command has not set it.
    is_users: bool,
    /// The command that is being read has it in its own words.
    pub(super) is_fresh: bool,
}

impl Reader<'_> {
    /// Notes that a variable's value has gone into a word.
    pub(super) fn use_value(&mut self, name: &str) {
        let variable = self.state.variable(name);
        let is_known = variable.is_some_and(|variable| variable.items.iter().all(|item| !item.is_unknown()));
        if is_known {
            return;
        }
        // A script's own names in lower case, such as `key` and `n_pass`, are seldom secrets.
        let is_own = variable.is_some() && name.bytes().any(|byte| byte.is_ascii_lowercase());
        let named = (!is_own && is_secret(name)).then(|| Secret {
            name: name.into(),
            is_users: variable.is_none(),
            is_fresh: true,
        });
        let Some(secret) = self.secret_copies.get(name).cloned().or(named) else { return };
        if self.is_tracing {
            let mut trace = Invocation::parse(vec![plain("set").into(), plain("-x").into()]);
            trace.gaps.push(Gap::ShowsSecret(secret.name.clone()));
            self.steps.push(Step { action: Action::Run(trace), weight: Weight::Named });
        }
        self.secret = Some(secret);
    }

    /// A variable that is set from a secret one is secret too.
    pub(super) fn copy_secret(&mut self, name: &str) {
        if let Some(secret) = self.secret.as_ref().filter(|secret| secret.is_fresh) {
            self.secret_copies.insert(name.into(), secret.clone());
        }
    }

    /// Notes whether a run could print the secret that the command has used.
    pub(super) fn find_shown_secret(&mut self, run: &Invocation) {
        let name = run.name().as_str();
        if let Some(piped) = self.piped_secret.take().filter(|_| FILTERS.contains(&name)) {
            self.print_variable(&piped);
        }
        if name == "printenv" {
            return self.list_variables(run);
        }
        let Some(secret) = self.secret.clone() else { return };
        let input = run.input.as_deref().filter(|_| name != "read");
        let has_unknown_text = run.words.iter().chain(input).any(|word| word.is_unknown());
        if !has_unknown_text || matches!(name, "test" | "export" | "local" | "readonly" | "declare" | ":") {
            return;
        }
        let prints = matches!(name, "echo" | "print" | "printf") || name == "cat" && input.is_some();
        if !prints || !secret.is_fresh {
            return self.gaps.push(Gap::MayShowSecret(secret.name));
        }
        if secret.is_users {
            self.print_variable(WildStr::from_marked(&secret.name));
        }
        self.gaps.push(Gap::ShowsSecret(secret.name));
    }

    /// Where the agent would see the output, rules judge this as the `printenv NAME` that it amounts to.
    pub(super) fn print_variable(&mut self, name: &WildStr) {
        if self.is_captured {
            self.piped_secret = Some(name.into());
            return;
        }
        let mut run = Invocation::parse(vec![plain("printenv").into(), name.into()]);
        run.shows_secret = true;
        self.steps.push(Step { action: Action::Run(run), weight: Weight::Named });
    }

    pub(super) fn print_environment(&mut self) {
        self.gaps.push(Gap::ShowsEnvironment);
        self.output = Stream::Environment;
    }

    /// `printenv`, and the builtins that list variables.
    pub(super) fn list_variables(&mut self, run: &Invocation) {
        if run.operands.is_empty() {
            return self.print_environment();
        }
        for name in run.own_operands().filter(|name| !name.is_exact() || is_secret(name)) {
            self.gaps.push(Gap::ShowsSecret(name.show().into()));
            if name.is_exact() {
                self.print_variable(name);
            }
        }
    }

    /// `env | grep TOKEN` prints the variables that its pattern picks.
    pub(super) fn search_environment(&mut self, run: &Invocation) {
        if self.is_captured || ["-v", "-q", "-c", "-l", "-o"].iter().any(|option| run.has(option)) {
            return;
        }
        for pattern in run.values("-e").chain(run.own_operands().take(1)) {
            let names = pattern.split_where(|c| !c.is_ascii_alphanumeric() && c != '_');
            for name in names.filter(|name| is_secret(name)).take(8) {
                self.print_variable(name);
            }
        }
    }
}
