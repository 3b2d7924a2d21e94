//! The narrowest condition that matches one action, as TOML.

use std::collections::BTreeSet;

use super::text::{self, Texts};
use super::{Refusal, arguments, command};
use crate::action::{Action, McpName, PathUse};
use crate::path::beneath;
use crate::rules::index::{self, Index};
use crate::rules::judge::Judge;
use crate::rules::model::{Header, Rule};
use crate::rules::names::Url;
use crate::rules::places::{Aliases, Place};
use crate::rules::reading::File;
use crate::rules::request::Request;
use crate::rules::spelling::{self, escaped};
use crate::rules::{document, examples};
use crate::wild::{Fit, WildStr};
use crate::wit::{Access, Reach};

#[derive(Default)]
pub(super) struct Narrowest {
    /// A key and its value on each line.
    lines: String,
    /// Words with which a command is another one. An exception has no room for them.
    pub(super) unless_words: BTreeSet<String>,
}

impl Narrowest {
    /// The error is the end of a sentence that says why there is none.
    pub(super) fn of(
        judge: &Judge,
        action: &Action,
        place: Option<&Place>,
        in_the_way: &[&Rule],
        texts: &Texts,
    ) -> Result<Self, Refusal> {
        let with_arguments = |mut narrowest: Self| {
            for (key, value) in arguments::fixed(&action.target(), judge.request.args, in_the_way, texts)? {
                narrowest.add(&key, &value);
            }
            Ok::<_, Refusal>(narrowest)
        };
        let narrowest = match (action, place) {
            (Action::Run(run), _) => command::narrowest(judge, run, texts)?,
            (Action::Path(used), Some(place)) => of_path(judge, used, place)?,
            (Action::Fetch(url), _) => of_url(url, texts)?,
            (Action::Mcp(name), _) => with_arguments(Self::naming("mcp", &mcp_pattern(name)))?,
            (Action::Tool(name), _) => with_arguments(Self::naming("tool", &escaped(name)))?,
            (Action::Path(_) | Action::Unknown(_), _) => return Err(text::UNKNOWN_PART.into()),
        };
        narrowest.check(judge, action, place)?;
        Ok(narrowest)
    }

    pub(super) fn naming(key: &str, pattern: &str) -> Self {
        let mut narrowest = Self::default();
        narrowest.add(key, &spelling::string(pattern));
        narrowest
    }

    /// `value` is TOML.
    pub(super) fn add(&mut self, key: &str, value: &str) {
        self.lines += &format!("{key} = {value}\n");
    }

    pub(super) fn exception(&self) -> String {
        self.lines.clone()
    }

    pub(super) fn rule(&self) -> String {
        let mut rule = format!("verdict = \"allow\"\n{}", self.lines);
        if !self.unless_words.is_empty() {
            rule += &format!("except.words = {}\n", spelling::list(&self.unless_words));
        }
        rule
    }

    /// Reads the rule back, and tries it on the action. A pattern cannot say everything that a call can.
    fn check(&self, judge: &Judge, action: &Action, place: Option<&Place>) -> Result<(), Refusal> {
        let text = format!("[[rule]]\n{}", self.rule());
        let file = File::new("", &text);
        let read = document::parse(&file, &text).and_then(|table| document::read(&file, &table, 0));
        let rules = read.map_err(|problem| format!("it would have a {}", problem.message))?.into_rules();
        let index = Index::load(index::write(Header::default(), rules).map_err(|error| error.to_string())?)?;
        let aliases = Aliases::default();
        let request = Request { ..judge.request };
        let mut is_matched = false;
        Judge::new(&index, &aliases, judge.roots.folders, request, &examples::nowhere).matches(
            action,
            place,
            |_, _, fit| is_matched |= fit == Fit::Yes,
        )?;
        if is_matched { Ok(()) } else { Err("it can be read in more than one way. Write it more plainly".into()) }
    }
}

/// The place that a pattern for this path starts from, and the rest of the path.
pub(super) fn anchored<'p>(judge: &Judge, path: &'p WildStr) -> (&'static str, &'p WildStr) {
    let home = &judge.roots.folders.home;
    match (judge.within_workspace(path), beneath(path, home)) {
        (Some(rest), _) => ("{workspace}", rest),
        (None, Some(rest)) if home.len() > 1 => ("~", rest),
        _ => ("", path),
    }
}

fn of_path(judge: &Judge, used: &PathUse, place: &Place) -> Result<Narrowest, Refusal> {
    // A place has lost the path's classes and unknown parts.
    text::pattern(&used.path)?;
    if place.nominal.is_some() {
        return Err(text::UNKNOWN_PART.into());
    }
    let key = match used.access {
        Access::Read => "read",
        Access::Write => "write",
        Access::Delete => "delete",
    };
    let (anchor, rest) = anchored(judge, &place.path);
    let mut narrowest = Narrowest::naming(key, &format!("{anchor}{}", text::pattern(rest)?));
    if matches!(used.reach, Reach::One | Reach::Carry) {
        narrowest.add("recursive", "false");
    }
    Ok(narrowest)
}

fn of_url(url: &WildStr, texts: &Texts) -> Result<Narrowest, Refusal> {
    let url = Url::split(url).filter(|url| url.path.is_exact()).ok_or(text::UNKNOWN_PART)?;
    texts.check(url.path.trim_end_matches('/'))?;
    // A pattern reads the brackets of an IPv6 address as they are.
    let host = if url.host.starts_with('[') { url.host.as_str().into() } else { text::pattern(url.host)? };
    // With no port, a pattern takes any.
    let port = url.port.map(|port| format!(":{port}")).unwrap_or_default();
    Ok(Narrowest::naming("fetch", &format!("{}://{host}{port}{}", url.scheme.show(), text::pattern(url.path)?)))
}

fn mcp_pattern(name: &McpName) -> String {
    let (server, tool) = match name {
        McpName::Split { server, tool } => (server.as_deref(), tool.as_str()),
        // Wherever the name is split, the pattern matches that name alone.
        McpName::Joined { name, separator } => match name.split_once(*separator) {
            Some((server, tool)) => (Some(server), tool),
            None => (None, name.as_str()),
        },
    };
    format!("{}/{}", server.map_or("*".into(), escaped), escaped(tool))
}
