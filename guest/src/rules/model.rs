//! A policy as it is compiled.

use serde::{Deserialize, Serialize};

use super::approvals::Approvals;
use super::args::ArgTest;
use super::budget::{Bound, Budget};
use crate::shell::Wrapper;
use crate::wild::WildString;
use crate::wit::{Access, Verdict};

/// The layers, as indices. The first protects callgate itself under every policy.
pub(super) const GUARD: usize = 0;
pub(super) const ADMIN: usize = 1;
pub(super) const USER: usize = 2;
pub(super) const PROJECT: usize = 3;
pub(super) const LAYERS: usize = 4;

/// Which way a match errs. A deny must catch every spelling, and an allow only what it surely names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Strict,
    Lenient,
}

impl Side {
    pub(super) fn of(verdict: Verdict) -> Self {
        if verdict >= Verdict::Ask { Self::Strict } else { Self::Lenient }
    }

    pub(super) fn opposite(self) -> Self {
        if self == Self::Strict { Self::Lenient } else { Self::Strict }
    }
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub(super) struct Origin {
    /// An index into [`Header::sources`].
    pub(super) source: usize,
    pub(super) line: u32,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub(super) struct Fallback {
    pub(super) verdict: Verdict,
    pub(super) origin: Origin,
}

/// What every decision needs, decoded when a policy is loaded.
#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Header {
    pub(super) sources: Vec<String>,
    /// Each layer's default: as enforced, and as it would be if nothing were only observed.
    pub(super) defaults: [[Option<Fallback>; LAYERS]; 2],
    pub(crate) wrappers: Vec<Wrapper>,
    pub(crate) approvals: Approvals,
    pub(crate) budget: Budget,
    /// Some rule or default is only observed.
    pub(super) observes: bool,
    /// A whole policy is only observed, so silence is not an ask.
    pub(super) lenient_silence: bool,
    /// Every policy is only observed.
    pub(super) enforces_nothing: bool,
    /// The folders that asks and denies name, which may be links to elsewhere.
    pub(super) guarded_folders: Vec<PathPattern>,
    pub(super) rules: usize,
    pub(super) clauses: usize,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Rule {
    pub(super) id: String,
    pub(super) verdict: Verdict,
    pub(super) layer: usize,
    pub(super) origin: Origin,
    pub(super) observe: bool,
    /// What only might match it is let go.
    pub(super) certain: bool,
    pub(super) preset: bool,
    pub(super) reason: String,
    pub(super) filter: Filter,
    pub(super) except: Vec<Condition>,
}

/// One target of a rule. A rule matches an action if any of its clauses does.
#[derive(Deserialize, Serialize)]
pub(super) struct Clause {
    pub(super) rule: usize,
    pub(super) target: Target,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Condition {
    pub(super) targets: Vec<Target>,
    pub(super) filter: Filter,
}

/// What must hold besides the target.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Filter {
    /// Any one of them.
    pub(super) flags: Vec<FlagPattern>,
    pub(super) only_flags: Option<Vec<FlagPattern>>,
    pub(super) exact: bool,
    pub(super) words: Vec<WildString>,
    pub(super) recursive: Option<bool>,
    pub(super) read_only: Option<bool>,
    pub(super) args: Vec<ArgTest>,
    pub(super) when: Vec<Bound>,
}

impl Filter {
    /// Whether it looks at more than the action itself.
    pub(super) fn looks_further(&self) -> bool {
        !self.args.is_empty() || self.read_only.is_some() || !self.when.is_empty()
    }
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) enum Target {
    Run(RunPattern),
    Path(Access, PathPattern),
    Fetch(UrlPattern),
    Mcp { server: WildString, tool: WildString },
    Tool(WildString),
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct RunPattern {
    pub(super) name: WildString,
    /// Where the program is, if the rule names it by a path.
    pub(super) location: Option<PathPattern>,
    pub(super) operands: Vec<OperandPattern>,
    /// All of them.
    pub(super) flags: Vec<PlacedFlag>,
    pub(super) ends_late: bool,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct OperandPattern {
    pub(super) word: WildString,
    /// It follows an option that is not listed.
    pub(super) doubtful: bool,
}

/// An option in a `run` pattern.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct PlacedFlag {
    pub(super) pattern: FlagPattern,
    /// It follows the script or command that the program hands its further words to.
    pub(super) late: bool,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct FlagPattern {
    pub(super) name: WildString,
    pub(super) value: Option<WildString>,
}

#[derive(Clone, Copy, Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Anchor {
    Root,
    Home,
    Workspace,
    Temp,
    Gate,
    Outside,
}

#[derive(Clone, Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PathPattern {
    pub(super) anchor: Anchor,
    /// Empty, or segments that each start with a slash.
    pub(super) rest: WildString,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct UrlPattern {
    pub(super) scheme: WildString,
    pub(super) host: WildString,
    pub(super) port: Option<u16>,
    pub(super) path: WildString,
}

/// A call that a rule must match, or must not.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Example {
    pub(super) line: u32,
    pub(super) matches: bool,
    /// Empty for a command, or for a bare path, URL or name.
    pub(super) tool: String,
    pub(super) server: Option<String>,
    pub(super) read_only: bool,
    /// The arguments as JSON, or with no tool, the text.
    pub(super) text: String,
}
