//! Joins policy files and the presets that they extend into layers.

use std::collections::BTreeSet;

use toml::de::DeTable;

use super::approvals::Approvals;
use super::document::{self, Confine, Document, Written};
use super::floors::Sorted;
use super::model::{Anchor, Fallback, Header, Layer, PathPattern, Side, Target, View};
use super::reading::{File, Read};
use super::{descriptions, index, lifts, presets};
use crate::json::without_bom;
use crate::wit::{self, Access, Problem, Source, Verdict};

const GUARD_POLICY: &str = include_str!("../../../policies/guard.toml");

/// The most folders of a layer that are checked for being links, each at a cost to every hook.
const GUARDED_FOLDERS: usize = 64;

/// Checks policy sources, and compiles them to what [`crate::Policy::load`] takes.
///
/// # Errors
/// At the first fault in a source.
pub fn compile(sources: &[Source]) -> Result<Vec<u8>, Problem> {
    let mut compiler = Compiler::default();
    let guard =
        Source { layer: wit::Layer::Admin, name: "guard".into(), text: Some(GUARD_POLICY.into()), supplement: false };
    let of = |layer: wit::Layer| sources.iter().filter(|source| source.layer == layer).collect::<Vec<_>>();
    let admins = Sorted::of(of(wit::Layer::Admin))?;
    let users = Sorted::of(of(wit::Layer::User))?;
    let only_adds = admins.others.iter().chain(&users.others).all(|source| source.supplement);
    let users_base = if only_adds { Base::Balanced } else { Base::Empty };
    compiler.layer(Layer::Guard, &[&guard], Base::Empty)?;
    compiler.layer(Layer::Admin, &admins.others, Base::Empty)?;
    let admins_wrappers = compiler.header.wrappers.len();
    compiler.layer(Layer::User, &users.others, users_base)?;
    // These come after the user's layer, whose base and settings must be what they would be without them.
    compiler.layer(Layer::Floor, &admins.floors, Base::Empty)?;
    compiler.layer(Layer::OwnFloor, &users.floors, Base::Empty)?;
    compiler.layer(Layer::Project, &of(wit::Layer::Project), Base::Empty)?;
    let Compiler { mut header, mut rules, enforces, .. } = compiler;
    // These examples lean on the other rules of `balanced`, so they hold only while nothing changes those.
    if sources.iter().any(|source| source.text.is_some() || source.name != "balanced") {
        let leaning = rules.iter_mut().filter(|it| it.rule.preset && it.rule.filter.stands_for_allowed.is_some());
        leaning.for_each(|written| written.examples.clear());
    }
    header.floors = admins.floors.iter().chain(&users.floors).map(|source| source.name.clone()).collect();
    header.with_approvers = (0..rules.len()).filter(|&number| rules[number].rule.names_approvers()).collect();
    // Or else a user could call `cat` a wrapper, and nothing would see what it reads.
    let keeps_effects = header.enforces_floor || !header.with_approvers.is_empty();
    for wrapper in header.wrappers.iter_mut().skip(admins_wrappers) {
        wrapper.keeps_effects = keeps_effects;
    }
    header.enforces_nothing = !enforces;
    header.confines = rules.iter().any(|written| written.rule.confine.is_some());
    header.observes |= header.lenient_silence || rules.iter().any(|written| written.rule.observe);
    index::write(header, rules).map_err(|error| Problem { source: String::new(), line: 0, message: error.to_string() })
}

/// Checks one source by itself.
pub(crate) fn check(source: &Source) -> Result<(), Problem> {
    Compiler::default().layer(Layer::User, &[source], Base::Empty)
}

/// What a layer starts from when no source has chosen, with `extends` or `default`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Base {
    Empty,
    Balanced,
}

#[derive(Default)]
struct Compiler {
    header: Header,
    rules: Vec<Written>,
    enforces: bool,
    /// Some source has chosen its own base, with `extends` or `default`.
    has_base: bool,
}

/// A policy file that has been read.
struct Parsed<'a> {
    file: File<'a>,
    table: DeTable<'a>,
    document: Document,
}

struct Preset {
    name: &'static str,
    document: Document,
    /// By the ids of other presets' rules.
    confinements: Vec<(String, Confine)>,
    /// A source names it directly, so its default stands beside the files' own.
    direct: bool,
    /// No other preset extends it, so its default can count.
    outer: bool,
}

impl Compiler {
    fn source(&mut self, name: String) -> usize {
        self.header.sources.push(name);
        self.header.sources.len() - 1
    }

    /// Adds a preset and those that it extends, once each. It is observed only if every user of it is.
    fn preset(&mut self, presets: &mut Vec<Preset>, name: &str, view: View) -> Result<usize, String> {
        let (name, text) = presets::find(name)?;
        let observe = view == View::Observed;
        if !presets.iter().any(|preset| preset.name == name) {
            let file = File::new(name, text);
            let source = self.source(format!("preset {name}"));
            let at_fault = |problem: Problem| format!("preset {name}:{}: {}", problem.line, problem.message);
            let table = document::parse(&file, text).map_err(at_fault)?;
            let document = Document { observe, ..document::read(&file, &table, source).map_err(at_fault)? };
            let confinements = document::confinements(&file, &table).map_err(at_fault)?;
            presets.push(Preset { name, document, confinements, direct: false, outer: false });
        }
        let at = presets.iter().position(|preset| preset.name == name).unwrap_or(0);
        presets[at].document.observe &= observe;
        for (base, _) in presets[at].document.extends.clone() {
            self.preset(presets, &base, view)?;
        }
        Ok(at)
    }

    fn layer(&mut self, layer: Layer, sources: &[&Source], base: Base) -> Read<()> {
        let mut presets = Vec::new();
        let mut files = Vec::new();
        let mut dropped = Vec::new();
        for source in sources {
            let fault = |line, message: String| Problem {
                source: source.name.clone(),
                line,
                message: message.trim_end().into(),
            };
            let Some(text) = source.text.as_deref().map(without_bom) else {
                let at = self.preset(&mut presets, &source.name, View::Enforced).map_err(|why| fault(0, why))?;
                presets[at].direct = true;
                continue;
            };
            let file = File::new(&source.name, text);
            let index = self.source(source.name.clone());
            let table = document::parse(&file, text)?;
            let document = document::read(&file, &table, index)?;
            self.header.tools.extend(descriptions::read(&file, &table, layer)?);
            // Or else it would count as a policy that is enforced, beside one that only observes.
            if source.supplement && descriptions::stand_alone(&table) {
                continue;
            }
            for (name, line) in &document.extends {
                let at = self.preset(&mut presets, name, document.view()).map_err(|why| fault(*line, why))?;
                presets[at].outer = true;
            }
            for (name, line) in &document.without {
                let (pack, _) = presets::find_pack(name).map_err(|why| fault(*line, why))?;
                dropped.push(pack);
            }
            self.has_base |= document.default.is_some();
            files.push(Parsed { file, table, document });
        }
        self.has_base |= !presets.is_empty();
        if base == Base::Balanced && !self.has_base {
            let observe = !files.is_empty() && files.iter().all(|parsed| parsed.document.observe);
            let view = if observe { View::Observed } else { View::Enforced };
            let at = self.preset(&mut presets, "balanced", view).map_err(|message| Problem {
                source: String::new(),
                line: 0,
                message,
            })?;
            presets[at].outer = true;
        }
        let direct = presets.iter().filter(|preset| preset.direct).map(|preset| &preset.document);
        let own: Vec<&Document> = files.iter().map(|parsed| &parsed.document).chain(direct).collect();
        let extended: Vec<&Document> =
            presets.iter().filter(|preset| preset.outer).map(|preset| &preset.document).collect();
        self.settings(layer, &own, &extended);

        let mut rules = Vec::new();
        // The rules of a pack that is left out can still be named, as by an override.
        let mut disabled = BTreeSet::new();
        let mut confined = Vec::new();
        for Preset { name, document, confinements, .. } in presets {
            if !document.observe {
                confined.extend(confinements);
            }
            let first = rules.len();
            rules.extend(document.into_rules());
            disabled.extend((first..rules.len()).filter(|_| dropped.contains(&name)));
        }
        for Written { rule, .. } in &mut rules {
            rule.preset = true;
            if let Some((_, Confine(level))) = confined.iter().find(|(id, _)| *id == rule.id) {
                rule.confine = *level;
            }
        }
        let mut changed = BTreeSet::new();
        let mut reconfined = BTreeSet::new();
        for Parsed { file, table, .. } in &files {
            // A project that is not trusted cannot change the user's presets, and that is no error.
            if layer == Layer::Project && rules.is_empty() {
                continue;
            }
            for (at, change) in document::overrides(file, table, &rules)? {
                // A rule can go on in another preset under the same id, and an override changes all of it.
                let id = rules[at].rule.id.clone();
                let parts = rules.iter_mut().enumerate().filter(|(_, written)| written.rule.id == id);
                for (at, Written { rule, examples, .. }) in parts {
                    if let Some(verdict) = change.verdict {
                        rule.verdict = if changed.insert(at) { verdict } else { verdict.max(rule.verdict) };
                    }
                    if let Some(Confine(level)) = change.confine {
                        rule.confine = if reconfined.insert(at) { level } else { level.max(rule.confine) };
                    }
                    if !change.enabled {
                        disabled.insert(at);
                    }
                    rule.observe |= change.observe;
                    rule.passes_doubt = change.passes_doubt.unwrap_or(rule.passes_doubt);
                    rule.except.extend(change.except.iter().cloned());
                    examples.clear();
                }
            }
        }
        let own: Vec<Written> = files.into_iter().flat_map(|parsed| parsed.document.into_rules()).collect();
        if layer != Layer::Project || !rules.is_empty() {
            let enabled = rules.iter().enumerate().filter(|(at, _)| !disabled.contains(at)).map(|(_, written)| written);
            let lifting: Vec<Written> =
                enabled.chain(&own).filter(|written| !written.lifts.is_empty()).cloned().collect();
            lifts::apply(&lifting, &mut rules, &self.header)?;
        }
        let kept = rules.into_iter().enumerate().filter(|(at, _)| !disabled.contains(at)).map(|(_, written)| written);
        self.add(layer, kept.chain(own).collect());
        Ok(())
    }

    /// A file's own default replaces those of the presets that it extends.
    fn settings(&mut self, layer: Layer, own: &[&Document], extended: &[&Document]) {
        let counts = |default: &Fallback| !layer.is_floor() || default.verdict >= Verdict::Ask;
        let default = |view| strictest_default(own, view).or_else(|| strictest_default(extended, view)).filter(counts);
        self.header.defaults.enforced[layer] = default(View::Enforced);
        self.header.defaults.observed[layer] = default(View::Observed);
        if layer.is_floor() {
            for document in own.iter().filter(|document| !document.observe) {
                self.header.enforces_floor = true;
                self.header.approvals = self.header.approvals.on_floor(document.approvals);
            }
        } else if layer != Layer::Project {
            let stated = own.iter().map(|document| document.approvals).reduce(Approvals::stricter);
            self.header.approvals = self.header.approvals.or(stated.unwrap_or_default());
        }
        for document in own.iter().chain(extended) {
            self.header.observes |= document.observe;
            self.header.budget.add(&document.limits, document.observe);
            if matches!(layer, Layer::Admin | Layer::User) {
                self.enforces |= !document.observe;
                self.header.lenient_silence |= document.observe;
                self.header.wrappers.extend(document.wrappers.iter().cloned());
            }
        }
    }

    fn add(&mut self, layer: Layer, rules: Vec<Written>) {
        let mut folders = BTreeSet::new();
        for mut written in rules {
            written.rule.layer = layer;
            written.rule.preset |= layer == Layer::Guard;
            let filters = written.rule.except.iter().map(|exception| &exception.filter).chain([&written.rule.filter]);
            filters.for_each(|filter| self.header.budget.note(&filter.when));
            if Side::of(written.rule.verdict) == Side::Strict {
                for condition in
                    written.rule.except.iter_mut().map(|exception| &mut exception.targets).chain([&mut written.targets])
                {
                    bind_deletes(condition);
                }
                folders.extend(written.targets.iter().filter_map(guarded_folder));
            }
            self.rules.push(written);
        }
        for folder in folders.into_iter().take(GUARDED_FOLDERS) {
            if !self.header.guarded_folders.contains(&folder) {
                self.header.guarded_folders.push(folder);
            }
        }
    }
}

fn strictest_default(documents: &[&Document], view: View) -> Option<Fallback> {
    let counted = documents.iter().filter(|document| view == View::Observed || !document.observe);
    counted.filter_map(|document| document.default).max_by_key(|default| default.verdict)
}

/// What must not be written must not be deleted or moved either.
fn bind_deletes(targets: &mut Vec<Target>) {
    let deletes = targets.iter().filter_map(|target| match target {
        Target::Path(Access::Write, pattern) => Some(Target::Path(Access::Delete, pattern.clone())),
        _ => None,
    });
    let deletes: Vec<Target> = deletes.collect();
    targets.extend(deletes);
}

/// The part of an absolute or home pattern that has no wildcard.
fn guarded_folder(target: &Target) -> Option<PathPattern> {
    let Target::Path(_, PathPattern { anchor: anchor @ (Anchor::Root | Anchor::Home), rest }) = target else {
        return None;
    };
    let end = rest.find_wildcard(|_| true).map_or(rest.len(), |at| rest[..at].rfind('/').unwrap_or(0));
    let rest = rest[..end].to_owned();
    (!rest.is_empty() && !rest.starts_with("/proc") && !rest.starts_with("/dev"))
        .then_some(PathPattern { anchor: *anchor, rest })
}
