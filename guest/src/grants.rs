//! What a person's decision is bound to, and which decision applies to a call.

use crate::action::McpName;
use crate::call::tools::{self, Kind};
use crate::call::{self, mcp};
use crate::json::{Object, canonical};
use crate::redact::sha256;
use crate::wild::WildStr;
use crate::wit::{Access, Call, Cover, Facts, Identity};
use crate::{patch, path};

/// Arguments of built-in tools that the model words afresh on a retry, and that change no effect.
const INCIDENTAL: &[&str] = &[
    "description",
    "justification",
    "explanation",
    "instruction",
    "timeout",
    "timeout_ms",
    "initial_wait",
    "yield_time_ms",
    "summary",
    "riskLevel",
    "riskLevelReason",
];

/// Arguments that hold all that a file is to have.
pub(crate) const WHOLE_CONTENTS: &[&str] = &["content", "contents", "file_text", "file_content"];

pub(crate) struct Described {
    pub(crate) identity: Identity,
    pub(crate) lease: Option<Cover>,
    /// The file that the call would replace.
    pub(crate) file: Option<String>,
}

/// The patch in `apply_patch <<'EOF'`, if that is the whole command. Codex reports such a call twice.
fn only_a_patch(command: &str) -> Option<&str> {
    let (first, rest) = command.split_once('\n')?;
    let mark = first.strip_prefix("apply_patch <<")?.trim_start().strip_prefix('\'')?.strip_suffix('\'')?;
    let body = rest.trim_end_matches('\n').strip_suffix(mark)?.strip_suffix('\n')?;
    let is_one_document =
        mark.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !body.lines().any(|line| line.trim() == mark);
    is_one_document.then_some(body)
}

/// Whether the tool writes a file whole, when it is given a content.
pub(crate) fn writes_file(call: &Call) -> bool {
    match mcp::name(call) {
        Some(name) => mcp::paths(&name).any(|argument| argument == ("path", Access::Write)),
        None => matches!(tools::kind_of(call), Some(Kind::Write | Kind::Editor)),
    }
}

fn replaced_file(call: &Call, args: &Object, cwd: &WildStr, home: &WildStr) -> Option<String> {
    // An empty content replaces a file as much as any other.
    if !writes_file(call) || WHOLE_CONTENTS.iter().all(|key| args.get(key).is_none()) {
        return None;
    }
    let path = tools::PATHS.iter().find_map(|key| args.string(key).filter(|path| !path.is_empty()))?;
    let path = path.strip_prefix("file://").unwrap_or(&path);
    let (folder, path) = path.strip_prefix("~/").map_or((cwd, path), |rest| (home, rest));
    // The host opens this path, so each of its characters is kept.
    Some(path::join(folder, WildStr::from_marked(path)).as_str().to_owned())
}

/// With no `kind`, a grant is bound to the tool's name and all its arguments, and no category's lease covers it.
pub(crate) fn describe(call: &Call, kind: Option<Kind>, home: &WildStr) -> Result<Described, String> {
    let text = call::object_text(&call.args);
    let mut args = Object::parse(&text).map_err(|error| error.to_string())?;
    let key = |tool: &str, cwd: &str, args: &str| sha256(&serde_json::json!([tool, cwd, args]).to_string());
    let start = Some(&call.cwd).filter(|cwd| !cwd.is_empty()).or(call.workspace.first()).map_or("", String::as_str);
    let start = path::posix(start);
    let file = replaced_file(call, &args, &start, home);
    if let Some(name) = mcp::name(call) {
        let (server, tool, is_sure) = match name {
            McpName::Split { server, tool } => (server, tool, true),
            McpName::Joined { name, separator } => {
                let (server, tool) = name.rsplit_once(separator).unwrap_or(("", &name));
                (Some(server.into()), tool.into(), name.matches(separator).count() == 1)
            }
        };
        let lease = server.clone().filter(|_| is_sure).map(Cover::Server);
        return Ok(Described {
            identity: Identity { key: key(&format!("mcp {tool}"), "", &canonical(&args)), server },
            lease,
            file,
        });
    }
    let first = |args: &Object, keys: &[&str]| {
        keys.iter().find_map(|key| args.string(key).filter(|text| !text.is_empty())).map(String::from)
    };
    let folder = first(&args, tools::FOLDERS).filter(|_| kind == Some(Kind::Shell));
    let cwd = match folder {
        Some(folder) => path::join(&start, &path::posix(&folder)),
        None => start.into_owned(),
    };
    let cwd = if cwd.contains("/..") { cwd } else { path::normalize(&cwd).into_owned() };
    let path = first(&args, tools::PATHS);
    let patch = first(&args, tools::PATCHES).and_then(|text| match kind? {
        Kind::Shell => only_a_patch(&text).map(String::from),
        Kind::Patch | Kind::Write => Some(text).filter(|text| path.is_none() && patch::is_patch(text)),
        _ => None,
    });
    let category = match kind {
        _ if patch.is_some() => Some("write"),
        Some(Kind::Shell | Kind::CommandBatch) => Some("shell"),
        Some(Kind::Read | Kind::FileBatch | Kind::Search) => Some("read"),
        Some(Kind::Write | Kind::Editor | Kind::Patch) => Some("write"),
        Some(Kind::Delete) => Some("delete"),
        Some(Kind::Fetch | Kind::FetchProse | Kind::UrlBatch) => Some("fetch"),
        _ => None,
    };
    // The key holds the first folder. Of several, the agent may take another.
    let has_one_folder = tools::FOLDERS.iter().filter(|key| first(&args, &[key]).is_some()).count() < 2;
    args.0.retain(|(name, _)| {
        let is = |keys: &[&str]| keys.contains(&name.as_ref());
        !(kind.is_some() && is(INCIDENTAL)
            || kind == Some(Kind::Shell) && has_one_folder && is(tools::FOLDERS)
            || kind == Some(Kind::Fetch) && name == "prompt")
    });
    let key = match (&patch, category) {
        (Some(patch), _) => key("patch", &cwd, patch.trim()),
        (None, Some(category)) => key(category, &cwd, &canonical(&args)),
        (None, None) => key(&format!("tool {}", call.tool), &cwd, &canonical(&args)),
    };
    Ok(Described {
        identity: Identity { key, server: None },
        lease: category.map(|name| Cover::Category(name.into())),
        file,
    })
}

/// Of the decisions that cover a call, the earliest here applies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Refusal,
    Grant,
    Lease,
}

/// The id of the decision that applies.
pub(crate) fn find(identity: &Identity, lease: Option<&Cover>, facts: &Facts) -> Option<String> {
    let holding = facts
        .grants
        .iter()
        .filter(|grant| grant.expires > facts.now && grant.scope.as_ref().is_none_or(|scope| *scope == facts.scope));
    let ranked = holding.filter_map(|grant| match &grant.cover {
        Cover::Call(Identity { key, server }) => {
            let precedence = if grant.refuses { Precedence::Refusal } else { Precedence::Grant };
            let same_server = server.is_none() || identity.server.is_none() || *server == identity.server;
            (*key == identity.key && same_server).then_some((precedence, grant))
        }
        cover => (Some(cover) == lease).then_some((Precedence::Lease, grant)),
    });
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, grant)| grant.id.clone())
}
