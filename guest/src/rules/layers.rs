//! Joins policy files and the presets that they extend into layers.

use std::collections::BTreeSet;

use super::approvals::Approvals;
use super::document::{self, Document, Written};
use super::index;
use super::model::{ADMIN, Anchor, Fallback, GUARD, Header, Origin, PROJECT, PathPattern, Side, Target, USER};
use super::reading::{File, Read, suggest};
use crate::json::without_bom;
use crate::template;
use crate::wit::{Access, Layer, Problem, Source};

const PRESETS: &[(&str, &str)] = &[
    ("balanced", include_str!("../../../policies/balanced.toml")),
    ("read-only", include_str!("../../../policies/read-only.toml")),
    ("unattended", include_str!("../../../policies/unattended.toml")),
    ("runner", include_str!("../../../policies/runner.toml")),
    ("secrets", include_str!("../../../policies/secrets.toml")),
    ("destructive", include_str!("../../../policies/destructive.toml")),
    ("looking", include_str!("../../../policies/looking.toml")),
];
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
        Source { layer: Layer::Admin, name: "guard".into(), text: Some(GUARD_POLICY.into()), supplement: false };
    compiler.layer(GUARD, &[&guard], false)?;
    let of = |layer: Layer| sources.iter().filter(|source| source.layer == layer).collect::<Vec<_>>();
    let adds_to_balanced = sources.iter().all(|source| source.layer == Layer::Project || source.supplement);
    for (index, layer) in [(ADMIN, Layer::Admin), (USER, Layer::User), (PROJECT, Layer::Project)] {
        compiler.layer(index, &of(layer), index == USER && adds_to_balanced)?;
    }
    let Compiler { mut header, rules, enforces, .. } = compiler;
    header.enforces_nothing = !enforces;
    header.observes |= header.lenient_silence || rules.iter().any(|written| written.rule.observe);
    index::write(header, rules).map_err(|error| Problem { source: String::new(), line: 0, message: error.to_string() })
}

/// Checks one source by itself.
pub(crate) fn check(source: &Source) -> Result<(), Problem> {
    Compiler::default().layer(USER, &[source], false)
}

#[derive(Default)]
struct Compiler {
    header: Header,
    rules: Vec<Written>,
    enforces: bool,
    /// Some source has chosen its own base, with `extends` or `default`.
    has_base: bool,
}

struct Preset {
    name: &'static str,
    document: Document,
    source: usize,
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
    fn preset(&mut self, presets: &mut Vec<Preset>, name: &str, observe: bool) -> Result<usize, String> {
        let Some(&(name, text)) = PRESETS.iter().find(|(known, _)| *known == name) else {
            let names: Vec<&str> = PRESETS.iter().map(|(name, _)| *name).collect();
            return Err(format!("there is no preset `{}`. {}", template::quote(name), suggest(name, &names)));
        };
        if !presets.iter().any(|preset| preset.name == name) {
            let (file, source) = (File::new(name, text), self.source(format!("preset {name}")));
            let read = document::parse(&file, text).and_then(|table| document::read(&file, &table, source));
            let document = read.map_err(|problem| format!("preset {name}:{}: {}", problem.line, problem.message))?;
            presets.push(Preset {
                name,
                document: Document { observe, ..document },
                source,
                direct: false,
                outer: false,
            });
        }
        let at = presets.iter().position(|preset| preset.name == name).unwrap_or(0);
        presets[at].document.observe &= observe;
        for (base, _) in presets[at].document.extends.clone() {
            self.preset(presets, &base, observe)?;
        }
        Ok(at)
    }

    fn layer(&mut self, layer: usize, sources: &[&Source], may_add_balanced: bool) -> Read<()> {
        let (mut presets, mut files) = (Vec::new(), Vec::new());
        for source in sources {
            let fault = |line, message: String| Problem {
                source: source.name.clone(),
                line,
                message: message.trim_end().into(),
            };
            let Some(text) = source.text.as_deref().map(without_bom) else {
                let at = self.preset(&mut presets, &source.name, false).map_err(|why| fault(0, why))?;
                presets[at].direct = true;
                continue;
            };
            let (file, index) = (File::new(&source.name, text), self.source(source.name.clone()));
            let table = document::parse(&file, text)?;
            let document = document::read(&file, &table, index)?;
            for (name, line) in &document.extends {
                let at = self.preset(&mut presets, name, document.observe).map_err(|why| fault(*line, why))?;
                presets[at].outer = true;
            }
            self.has_base |= document.default.is_some();
            files.push((file, table, document, index));
        }
        self.has_base |= !presets.is_empty();
        if may_add_balanced && !self.has_base {
            let observe = !files.is_empty() && files.iter().all(|(_, _, document, _)| document.observe);
            let at = self.preset(&mut presets, "balanced", observe).map_err(|message| Problem {
                source: String::new(),
                line: 0,
                message,
            })?;
            presets[at].outer = true;
        }
        let own = files.iter().map(|(_, _, document, source)| (document, *source));
        let named = |wanted: fn(&Preset) -> bool| {
            presets.iter().filter(move |preset| wanted(preset)).map(|preset| (&preset.document, preset.source))
        };
        self.settings(
            layer,
            &own.chain(named(|preset| preset.direct)).collect::<Vec<_>>(),
            &named(|preset| preset.outer).collect::<Vec<_>>(),
        );

        let mut rules: Vec<Written> = presets.into_iter().flat_map(|preset| taken(preset.document, true)).collect();
        let (mut changed, mut disabled) = (BTreeSet::new(), BTreeSet::new());
        for (file, table, ..) in &files {
            // A project that is not trusted cannot change the user's presets, and that is no error.
            if layer == PROJECT && rules.is_empty() {
                continue;
            }
            for (at, change) in document::overrides(file, table, &rules)? {
                let Written { rule, examples, .. } = &mut rules[at];
                if let Some(verdict) = change.verdict {
                    rule.verdict = if changed.insert(at) { verdict } else { verdict.max(rule.verdict) };
                }
                disabled.extend((!change.enabled).then_some(at));
                rule.observe |= change.observe;
                rule.except.extend(change.except);
                examples.clear();
            }
        }
        let kept = rules.into_iter().enumerate().filter(|(at, _)| !disabled.contains(at)).map(|(_, written)| written);
        let own = files.into_iter().flat_map(|(_, _, document, _)| taken(document, layer == GUARD));
        self.add(layer, kept.chain(own).collect());
        Ok(())
    }

    /// A file's own default replaces those of the presets that it extends.
    fn settings(&mut self, layer: usize, own: &[(&Document, usize)], extended: &[(&Document, usize)]) {
        for (mode, defaults) in self.header.defaults.iter_mut().enumerate() {
            let strictest = |documents: &[(&Document, usize)]| {
                let counted = documents.iter().filter(|(document, _)| mode == 1 || !document.observe);
                let stated = counted.filter_map(|&(document, source)| {
                    document.default.map(|(verdict, line)| Fallback { verdict, origin: Origin { source, line } })
                });
                stated.max_by_key(|fallback| fallback.verdict)
            };
            defaults[layer] = strictest(own).or_else(|| strictest(extended));
        }
        if layer != PROJECT {
            let stated = own.iter().fold(Approvals::default(), |all, (document, _)| all.stricter(document.approvals));
            self.header.approvals = self.header.approvals.or(stated);
        }
        for (document, _) in own.iter().chain(extended) {
            self.header.observes |= document.observe;
            self.header.budget.add(&document.limits, document.observe);
            if matches!(layer, ADMIN | USER) {
                self.enforces |= !document.observe;
                self.header.lenient_silence |= document.observe;
                self.header.wrappers.extend(document.wrappers.iter().cloned());
            }
        }
    }

    fn add(&mut self, layer: usize, rules: Vec<Written>) {
        let mut folders = BTreeSet::new();
        for mut written in rules {
            written.rule.layer = layer;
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

fn taken(document: Document, preset: bool) -> impl Iterator<Item = Written> {
    document.rules.into_iter().map(move |mut written| {
        written.rule.observe |= document.observe;
        written.rule.preset = preset;
        written
    })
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
