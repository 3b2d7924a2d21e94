//! Whose call it is, and in which repository. `docs/ledger.md` says where each name comes from.
//!
//! Both are the machine's own word, and no verdict depends on them.

mod git_config;
mod remote;

use std::env;
use std::path::Path;

use crate::{files, text, wit, workspace};

const PERSON_BYTES: usize = 256;
const REPOSITORY_BYTES: usize = 1_024;
const CONFIG_MEBIBYTES: usize = 4;
/// Best first. A CI job's login name is the same for everyone, so whoever started the job comes before it.
const PERSON_VARIABLES: [&str; 8] = [
    "CALLGATE_PERSON",
    "GITHUB_ACTOR",
    "GITLAB_USER_LOGIN",
    "BUILDKITE_BUILD_CREATOR",
    "CIRCLE_USERNAME",
    "BUILD_REQUESTEDFOR",
    "USER",
    "LOGNAME",
];

/// Each part is absent if it is unknown, and else is one line of bounded length.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attribution {
    pub person: Option<String>,
    pub repository: Option<String>,
}

impl Attribution {
    /// For a call of this process's user on this machine.
    pub(crate) fn local(call: &wit::Call, home: &str) -> Self {
        let folder = call.workspace.first().unwrap_or(&call.cwd);
        Self { person: this_person(), repository: repository_around(Path::new(folder), home) }
    }

    /// What another machine says. A remote's URL becomes the name that this machine would give it.
    pub fn stated(person: Option<&str>, repository: Option<&str>) -> Self {
        Self {
            person: person.and_then(|person| one_line(person, PERSON_BYTES)),
            repository: repository.and_then(stated_repository),
        }
    }
}

/// The person for whom this process runs.
pub fn this_person() -> Option<String> {
    PERSON_VARIABLES.iter().find_map(|name| one_line(&env::var(name).ok()?, PERSON_BYTES))
}

fn one_line(name: &str, bytes: usize) -> Option<String> {
    let name = text::printable(name.trim());
    (!name.is_empty()).then(|| text::start(&name, bytes).into())
}

fn repository_around(folder: &Path, home: &str) -> Option<String> {
    let repository = workspace::Repository::around(folder, home)?;
    let name = origin_in(&repository.config()).unwrap_or_else(|| repository.folder().to_string_lossy().into());
    one_line(&name, REPOSITORY_BYTES)
}

fn origin_in(config: &Path) -> Option<String> {
    let bytes = files::read_ambient(config, CONFIG_MEBIBYTES).ok()??;
    remote::name_of(&git_config::origin_url(&String::from_utf8_lossy(text::without_bom(&bytes)))?)
}

fn stated_repository(stated: &str) -> Option<String> {
    let stated = stated.trim();
    let may_hold_credential = !stated.starts_with('/') && stated.contains(['@', '?', '#']);
    match remote::name_of(stated) {
        Some(name) => one_line(&name, REPOSITORY_BYTES),
        None if may_hold_credential => None,
        None => one_line(stated, REPOSITORY_BYTES),
    }
}

#[cfg(test)]
mod tests {
    use super::Attribution;

    #[test]
    fn what_another_machine_states_is_bounded_and_holds_no_credential() {
        for (stated, expected) in [
            ("example.com/acme/api", Some("example.com/acme/api")),
            ("/home/ann@corp/api", Some("/home/ann@corp/api")),
            ("https://ann:hunter2@example.com/acme/api.git", Some("example.com/acme/api")),
            ("https://ann:hunter2@example.com", None),
            (" ", None),
        ] {
            assert_eq!(Attribution::stated(None, Some(stated)).repository.as_deref(), expected, "{stated}");
        }
        let long = Attribution::stated(Some(&"é\n".repeat(999)), Some(&"a".repeat(9_999)));
        assert_eq!(long.person, Some("é\\n".repeat(64)));
        assert_eq!(long.repository, Some("a".repeat(1_024)));
    }
}
