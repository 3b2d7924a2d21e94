//! Tells the model and the person what confinement has kept from a command.

use std::path::Path;

use callgate_core::text::printable;
use callgate_core::wit::confinement::Operation;

use crate::cell::{Job, Network, Outcome};
use crate::refusals::Refusal;

/// These fail whenever they find nothing, and need no variable.
const SEARCHES: [&str; 5] = ["diff", "egrep", "fgrep", "grep", "rg"];
const NAMED_VARIABLES: usize = 6;
/// A longer command is not repeated.
const COMMAND_BYTES: usize = 200;

/// The lines for standard error once a command has ended, with `withheld` left out of its environment.
pub fn notes(job: &Job, outcome: &Outcome, withheld: &[String], roots: &[String]) -> Vec<String> {
    let has_failed = !outcome.status.success();
    let refusals = outcome.refusals.iter().filter(|refusal| has_failed || !is_search_for_login(refusal, roots));
    let mut causes: Vec<String> = refusals.map(ToString::to_string).collect();
    if has_failed && !withheld.is_empty() && !is_search(job) {
        causes.push(format!("see {}", variables(withheld)));
    }
    if causes.is_empty() {
        return Vec::new();
    }
    let how = if job.network == Network::OwnLoopback { "confined and offline" } else { "confined" };
    let mut lines = vec![format!("this command ran {how}, and could not {}.", causes.join("; "))];
    if has_failed {
        lines.push(format!(
            "Only if that is why it failed, and the task needs it, ask for approval by running: {}",
            unconfined(job)
        ));
    }
    lines.iter().map(|line| printable(line).into_owned()).collect()
}

/// Package managers look for files such as `~/.npmrc` on every run.
fn is_search_for_login(refusal: &Refusal, roots: &[String]) -> bool {
    let Refusal::File { operation: Operation::Read, path, .. } = refusal else { return false };
    let is_login = [".netrc", ".npmrc", "credentials.toml"].iter().any(|name| path.ends_with(name));
    is_login && !roots.iter().any(|root| path.starts_with(root))
}

fn is_search(job: &Job) -> bool {
    job.command.first().is_some_and(|program| SEARCHES.iter().any(|name| Path::new(program).ends_with(name)))
}

fn variables(names: &[String]) -> String {
    let mut named: Vec<String> = names.iter().take(NAMED_VARIABLES).map(|name| format!("${name}")).collect();
    if names.len() > NAMED_VARIABLES {
        named.push(format!("and {} more secret variables", names.len() - NAMED_VARIABLES));
    }
    named.join(", ")
}

fn unconfined(job: &Job) -> String {
    let words: Vec<_> = job.command.iter().map(|word| word.to_string_lossy()).collect();
    let line = shlex::try_join(words.iter().map(AsRef::as_ref)).ok();
    let line = line.filter(|line| line.len() <= COMMAND_BYTES && printable(line) == *line);
    format!("callgate exec --unconfined -- {}", line.as_deref().unwrap_or("THE SAME COMMAND"))
}
