//! A policy as it is compiled.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

use super::approvals::Approvals;
use super::args::ArgTest;
use super::branches::Branches;
use super::budget::{Bound, Budget};
use super::descriptions::DescribedTool;
use super::query::Loss;
use crate::action::{Purpose, Weight};
use crate::shell::Wrapper;
use crate::wild::WildString;
use crate::wit::{Access, Level, Verdict};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
pub(super) enum Layer {
    /// Protects callgate itself under every policy.
    Guard,
    /// The admin's sources that say `floor = true`.
    Floor,
    Admin,
    /// The user's sources that say so, as when a draft is tried. They are kept apart, and so can lift none of the admin's.
    OwnFloor,
    User,
    /// A project that is not trusted. One that is has joined the user's layer.
    Project,
}

impl Layer {
    /// In the order in which their reasons are preferred. The guard's is the least telling.
    pub(super) const ALL: [Self; 6] =
        [Self::Floor, Self::OwnFloor, Self::Project, Self::User, Self::Admin, Self::Guard];
    /// Those whose allows and passes count.
    pub(super) const ALLOWING: [Self; 3] = [Self::User, Self::Admin, Self::Guard];

    pub(super) fn is_floor(self) -> bool {
        matches!(self, Self::Floor | Self::OwnFloor)
    }

    /// Whether its default applies to a step of this weight that none of its rules matches.
    pub(super) fn wants_allow(self, weight: Weight) -> bool {
        weight.needs_allow() || weight == Weight::Described && self != Self::User
    }

    /// Whether such a verdict counts when this layer gives it.
    pub(super) fn may_give(self, verdict: Verdict) -> bool {
        verdict >= Verdict::Ask || Self::ALLOWING.contains(&self)
    }
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub(super) struct PerLayer<T> {
    pub(super) guard: T,
    pub(super) floor: T,
    pub(super) admin: T,
    pub(super) own_floor: T,
    pub(super) user: T,
    pub(super) project: T,
}

impl<T> Index<Layer> for PerLayer<T> {
    type Output = T;

    fn index(&self, layer: Layer) -> &T {
        match layer {
            Layer::Guard => &self.guard,
            Layer::Floor => &self.floor,
            Layer::Admin => &self.admin,
            Layer::OwnFloor => &self.own_floor,
            Layer::User => &self.user,
            Layer::Project => &self.project,
        }
    }
}

impl<T> IndexMut<Layer> for PerLayer<T> {
    fn index_mut(&mut self, layer: Layer) -> &mut T {
        match layer {
            Layer::Guard => &mut self.guard,
            Layer::Floor => &mut self.floor,
            Layer::Admin => &mut self.admin,
            Layer::OwnFloor => &mut self.own_floor,
            Layer::User => &mut self.user,
            Layer::Project => &mut self.project,
        }
    }
}

/// Whether what is marked `observe` counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum View {
    /// It does not. This view gives a call its verdict.
    Enforced,
    /// It counts like the rest. This view says what the verdict would be.
    Observed,
}

#[derive(Default, Deserialize, Serialize)]
pub(crate) struct PerView<T> {
    pub(crate) enforced: T,
    pub(crate) observed: T,
}

impl<T> PerView<T> {
    pub(super) fn of(&self, view: View) -> &T {
        match view {
            View::Enforced => &self.enforced,
            View::Observed => &self.observed,
        }
    }
}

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
    pub(super) defaults: PerView<PerLayer<Option<Fallback>>>,
    pub(crate) wrappers: Vec<Wrapper>,
    pub(super) tools: Vec<DescribedTool>,
    pub(crate) approvals: Approvals,
    pub(crate) budget: Budget,
    /// Some rule or default is only observed.
    pub(super) observes: bool,
    /// A whole policy is only observed, so silence is not an ask.
    pub(super) lenient_silence: bool,
    /// Some allow holds only for a program that is confined.
    pub(super) confines: bool,
    /// Every policy that could allow something is only observed.
    pub(super) enforces_nothing: bool,
    /// Some floor is more than observed.
    pub(super) enforces_floor: bool,
    /// The names of the sources that are floors.
    pub(crate) floors: Vec<String>,
    /// The numbers of the rules that name approvers.
    pub(crate) with_approvers: Vec<usize>,
    /// The folders that asks and denies name, which may be links to elsewhere.
    pub(super) guarded_folders: Vec<PathPattern>,
    pub(super) rules: usize,
    pub(super) clauses: usize,
}

impl Header {
    pub(super) fn default_of(&self, layer: Layer, view: View) -> Option<Fallback> {
        self.defaults.of(view)[layer]
    }

    /// The name of the file or preset.
    pub(super) fn source_of(&self, origin: Origin) -> &str {
        self.sources.get(origin.source).map_or("", String::as_str)
    }
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Rule {
    pub(super) id: String,
    pub(super) verdict: Verdict,
    pub(super) layer: Layer,
    pub(super) origin: Origin,
    pub(super) observe: bool,
    /// What only might match it is let go.
    pub(super) certain: bool,
    /// What only might match it gets a pass in place of an ask, unless it seems aimed at the rule.
    pub(super) passes_doubt: bool,
    /// An allow that holds only where the program is confined so.
    pub(super) confine: Option<Level>,
    /// An allow that counts only where the action needs one, and no preset of its layer gives one.
    pub(super) is_fallback: bool,
    /// It has `lifts`.
    pub(super) lifts_another: bool,
    pub(super) preset: bool,
    pub(super) reason: String,
    /// Who may approve what it asks about. With none, anyone may.
    pub(super) approvers: Vec<String>,
    pub(super) filter: Filter,
    pub(super) except: Vec<Condition>,
}

impl Rule {
    /// Whether it is enforced, and only some may approve what it asks about.
    pub(super) fn names_approvers(&self) -> bool {
        !self.approvers.is_empty() && !self.observe
    }

    /// Whether it is an allow for confined programs alone. For them it replaces the presets' rules of its layer.
    pub(super) fn is_opening(&self) -> bool {
        self.verdict == Verdict::Allow && self.filter.purpose.contains(&Purpose::Confined)
    }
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
    pub(super) only_operands: Vec<WildString>,
    pub(super) branch: Branches,
    pub(super) stands_for_allowed: Option<bool>,
    pub(super) purpose: Vec<Purpose>,
    pub(super) words: Vec<WildString>,
    /// Phrases, with one space between their words.
    pub(super) subcommand: Vec<WildString>,
    pub(super) query: Vec<Loss>,
    pub(super) help: Option<bool>,
    pub(super) dry_run: Option<bool>,
    pub(super) recursive: Option<bool>,
    pub(super) shows_secret: Option<bool>,
    pub(super) bulk: Option<bool>,
    pub(super) read_only: Option<bool>,
    pub(super) args: Vec<ArgTest>,
    pub(super) when: Vec<Bound>,
}

impl Filter {
    /// Whether it looks at more than the action itself.
    pub(super) fn looks_further(&self) -> bool {
        let looks_at_call = !self.args.is_empty() || !self.query.is_empty() || self.read_only.is_some();
        looks_at_call || !self.when.is_empty() || !self.branch.is_empty() || self.stands_for_allowed.is_some()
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
    /// The files in which agents keep their plans and memory.
    Notes,
    /// The folders that the user has added in an agent's settings.
    Added,
    /// The caches of build tools. Only a confined program is ever in one.
    Caches,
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
