//! Matches URLs and MCP tools.

use super::model::{Side, UrlPattern};
use super::paths;
use crate::action::McpName;
use crate::wild::{self, Fit, NAME, WildStr};

/// The parts of a URL that [`crate::shell::fetch`] has normalised.
pub(super) struct Url<'a> {
    pub(super) scheme: &'a WildStr,
    pub(super) host: &'a WildStr,
    pub(super) port: Option<u16>,
    pub(super) path: &'a WildStr,
}

impl<'a> Url<'a> {
    pub(super) fn split(url: &'a WildStr) -> Option<Self> {
        let (scheme, rest) = url.split_once_str("://")?;
        let (authority, path) = rest.split_at(rest.find('/')?);
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok()),
            None => (
                authority,
                [("http", 80), ("https", 443)].into_iter().find(|(known, _)| scheme == *known).map(|(_, port)| port),
            ),
        };
        Some(Self { scheme, host, port, path: path.split('?').next()? })
    }
}

pub(super) fn url_fit(pattern: &UrlPattern, url: &WildStr, side: Side) -> Fit {
    let takes_any_path = paths::is_everything(&pattern.path);
    let Some(url) = Url::split(url) else {
        return if pattern.scheme == NAME && pattern.host == NAME && pattern.port.is_none() && takes_any_path {
            Fit::Yes
        } else {
            Fit::Maybe
        };
    };
    // A host that is denied over https is not to be reached over http instead.
    let is_web = |scheme: &str| matches!(scheme, "http" | "https");
    let same_scheme = wild::covers(&pattern.scheme, url.scheme)
        || side == Side::Strict && is_web(&pattern.scheme) && is_web(url.scheme);
    if !same_scheme || !wild::covers(&pattern.host, url.host) || pattern.port.is_some() && pattern.port != url.port {
        return Fit::No;
    }
    let is_covered = paths::covers(pattern.path.split('/').skip(1), url.path, side);
    match takes_any_path || !is_ambiguous(url.path) {
        true => is_covered.into(),
        false if is_covered && side == Side::Strict => Fit::Yes,
        false => Fit::Maybe,
    }
}

/// Whether the client or the server could read the path as another one.
pub(super) fn is_ambiguous(path: &WildStr) -> bool {
    !path.is_exact() || ["%2f", "%5c", "%7b", "..;", "["].iter().any(|odd| path.fold_case().contains(odd))
}

pub(super) fn name_fit(pattern: &WildStr, name: &str, side: Side) -> bool {
    let name = wild::literal(name);
    wild::covers(pattern, &name) || side == Side::Strict && wild::covers(&pattern.fold_case(), &name.fold_case())
}

pub(super) fn mcp_fit(server: &WildStr, tool: &WildStr, name: &McpName, side: Side) -> Fit {
    match name {
        McpName::Split { tool: given, .. } if !name_fit(tool, given, side) => Fit::No,
        McpName::Split { server: Some(given), .. } => name_fit(server, given, side).into(),
        McpName::Split { server: None, .. } if server == NAME => Fit::Yes,
        McpName::Split { .. } => Fit::Maybe,
        McpName::Joined { name, separator } => Fit::any(name.match_indices(*separator).take(64).map(|(at, _)| {
            let start = &name[..at];
            let end = &name[at + 1..];
            // `github/*` must not allow the tools of a server called `github-evil`.
            let is_clear = side == Side::Strict || tool.is_exact() || server == NAME || !end.contains(*separator);
            Fit::from(name_fit(server, start, side) && name_fit(tool, end, side)).min(if is_clear {
                Fit::Yes
            } else {
                Fit::Maybe
            })
        })),
    }
}
