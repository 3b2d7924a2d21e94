//! Variables that are named like secrets, and the commands that would print them.
//!
//! Only plain copies are followed. Once a command has used such a variable, any unknown text could be its value.

use super::{Reader, Stream};
use crate::action::{Action, Step, Weight};
use crate::invocation::{Gap, Invocation};
use crate::wild::{WildStr, plain};

/// The ends of parts of a name, as in `GH_TOKEN` and `PGPASSWORD`.
const SECRET_ENDS: &[&str] =
    &["apikey", "credential", "credentials", "passphrase", "passwd", "password", "secret", "token"];
/// Last parts that mean a secret when some part comes before them.
const SECRET_LAST: &[&str] = &["auth", "cookie", "dsn", "key", "pass", "pat", "pw", "pwd", "secrets", "webhook"];
/// Last parts that make it a fact about a secret.
const ABOUT_LAST: &[&str] =
    &["count", "dir", "endpoint", "expiry", "file", "id", "length", "limit", "name", "path", "ttl", "type", "url"];
/// Services whose address mostly holds a password.
const SERVICES: &[&str] =
    &["amqp", "broker", "database", "db", "mongo", "mongodb", "mysql", "postgres", "redis", "webhook"];

pub(super) fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let parts: Vec<&str> = name.split('_').collect();
    let Some((last, earlier)) = parts.split_last() else { return false };
    let is_address = matches!(*last, "url" | "uri") && earlier.iter().any(|part| SERVICES.contains(part));
    let says_secret = parts.iter().any(|part| SECRET_ENDS.iter().any(|end| part.ends_with(end)))
        || !earlier.is_empty() && SECRET_LAST.contains(last)
        || name.contains("private_key")
        || name.ends_with("connection_string");
    let is_public = parts.iter().any(|part| matches!(*part, "public" | "publishable"));
    is_address || says_secret && !ABOUT_LAST.contains(last) && !is_public
}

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
        if let Some(copied) = self.secret_copies.get(name) {
            self.secret = Some(copied.clone());
        } else if is_secret(name) {
            self.secret = Some(Secret { name: name.into(), is_users: variable.is_none(), is_fresh: true });
        }
    }

    /// A variable that is set from a secret one is secret too.
    pub(super) fn copy_secret(&mut self, name: &str) {
        if let Some(secret) = self.secret.as_ref().filter(|secret| secret.is_fresh) {
            self.secret_copies.insert(name.into(), secret.clone());
        }
    }

    /// Notes whether a run could print the secret that the command has used.
    pub(super) fn find_shown_secret(&mut self, run: &Invocation) {
        let Some(secret) = self.secret.clone() else { return };
        let name = run.name().as_str();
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
        if !self.is_captured {
            let run = Invocation::parse(vec![plain("printenv").into(), name.into()]);
            self.steps.push(Step { action: Action::Run(run), weight: Weight::Named });
        }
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
            if run.name() != "printenv" {
                self.print_variable(name);
            }
        }
    }

    /// `env | grep TOKEN` prints the variables that its pattern picks.
    pub(super) fn search_environment(&mut self, run: &Invocation) {
        if ["-v", "-q", "-c", "-l", "-o"].iter().any(|option| run.has(option)) {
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
