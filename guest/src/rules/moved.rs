//! Agents' folders that a variable has moved. A rule on a login file in the usual place binds the moved one too.

use super::places::{self, Alias, Place};
use crate::path::{Folders, absolute_folders, file_name};
use crate::wild::{self, Fit, WildString, plain};
use crate::{Resolve, inquiry};

struct Movable {
    variable: &'static str,
    /// From the home folder.
    usual: &'static str,
    /// From the folder that the variable names.
    moved: &'static str,
    login: &'static str,
}

const MOVABLE: [Movable; 10] = [
    Movable { variable: "CLAUDE_CONFIG_DIR", usual: "/.claude", moved: "", login: ".credentials.json" },
    Movable { variable: "CODEX_HOME", usual: "/.codex", moved: "", login: "auth.json" },
    Movable { variable: "COPILOT_HOME", usual: "/.copilot", moved: "", login: "config.json" },
    Movable { variable: "GEMINI_CLI_HOME", usual: "/.gemini", moved: "/.gemini", login: "oauth_creds.json" },
    Movable { variable: "QWEN_HOME", usual: "/.qwen", moved: "", login: "oauth_creds.json" },
    Movable { variable: "KIMI_CODE_HOME", usual: "/.kimi-code", moved: "", login: "kimi-code.json" },
    Movable { variable: "PI_CODING_AGENT_DIR", usual: "/.pi/agent", moved: "", login: "auth.json" },
    Movable { variable: "XDG_DATA_HOME", usual: "/.local/share/opencode", moved: "/opencode", login: "auth.json" },
    Movable { variable: "FACTORY_HOME_OVERRIDE", usual: "/.factory", moved: "/.factory", login: "auth.v2.key" },
    Movable { variable: "CLINE_DIR", usual: "/.cline", moved: "", login: "providers.json" },
];

/// Asking for the variables has the call judged twice, so it is left to the reads that they can matter to.
pub(super) fn may_read_login(place: &Place, reaches_beneath: bool) -> bool {
    let name = file_name(&place.path).fold_case();
    let may_be_named = || MOVABLE.iter().any(|folder| wild::fit(plain(folder.login), &name) != Fit::No);
    place.nominal.is_none() && (reaches_beneath || may_be_named())
}

pub(super) fn folders(folders: &Folders, resolve: Resolve) -> Vec<Alias> {
    let mut aliases = Vec::new();
    for Movable { variable, usual, moved, .. } in MOVABLE {
        let given = Vec::from_iter(inquiry::variable(variable).map(|folder| folder + moved));
        for folder in absolute_folders(&given) {
            let name = WildString::concat([&folders.home, plain(usual)]);
            if let Some(link) = places::alias(&folder, resolve) {
                aliases.push(Alias { name: name.clone(), real: link.real });
            }
            aliases.push(Alias { name, real: folder });
        }
    }
    aliases
}
