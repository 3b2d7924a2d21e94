//! Reads one policy file.

use std::collections::BTreeMap;

use toml::de::DeTable;

use super::approvals::Approvals;
use super::budget::{self, Limit};
use super::model::{Condition, Example, Fallback, Layer, Origin, Rule, Side, Target, View};
use super::reading::{self, File, Read, Value, items};
use super::slips::{self, Slip};
use super::{approvers, condition, floors, lifts};
use crate::shell::Wrapper;
use crate::template;
use crate::wild;
use crate::wit::{Level, Problem, Verdict};

/// Ids that rulings use when no rule gave them.
const RESERVED: &[&str] = &["default", "unknown", "budget", "error", "no-action", "observe"];

/// Those that say nothing of what a rule matches.
const RULE_KEYS: &[&str] = &[
    "id",
    "verdict",
    "reason",
    "except",
    "observe",
    "certain",
    "doubt",
    "confine",
    "fallback",
    "lifts",
    "approvers",
    "matches",
    "misses",
];

pub(super) struct Document {
    /// Each preset's name, and the line that names it.
    pub(super) extends: Vec<(String, u32)>,
    /// The packs that are left out, each with its line.
    pub(super) without: Vec<(String, u32)>,
    pub(super) default: Option<Fallback>,
    pub(super) observe: bool,
    pub(super) wrappers: Vec<Wrapper>,
    pub(super) approvals: Approvals,
    pub(super) limits: Vec<Limit>,
    pub(super) rules: Vec<Written>,
}

impl Document {
    /// The first view in which it counts.
    pub(super) fn view(&self) -> View {
        if self.observe { View::Observed } else { View::Enforced }
    }

    pub(super) fn into_rules(mut self) -> Vec<Written> {
        for written in &mut self.rules {
            written.rule.observe |= self.observe;
        }
        self.rules
    }
}

/// A rule with all that was written about it.
#[derive(Clone)]
pub(super) struct Written {
    pub(super) rule: Rule,
    pub(super) targets: Vec<Target>,
    pub(super) examples: Vec<Example>,
    pub(super) slips: Vec<Slip>,
    /// The ids of the presets' rules that do not apply where this one does.
    pub(super) lifts: Vec<String>,
}

/// A change to a preset's rule.
pub(super) struct Override {
    pub(super) enabled: bool,
    pub(super) verdict: Option<Verdict>,
    pub(super) observe: bool,
    pub(super) passes_doubt: Option<bool>,
    pub(super) confine: Option<Confine>,
    pub(super) except: Vec<Condition>,
}

/// What `confine` says. It holds no level for `"none"`.
#[derive(Clone, Copy)]
pub(super) struct Confine(pub(super) Option<Level>);

pub(super) fn parse<'a>(file: &File, text: &'a str) -> Read<DeTable<'a>> {
    let table = DeTable::parse(text).map_err(|error| Problem {
        source: file.name.into(),
        line: error.span().map_or(0, |span| file.line_at(span.start.min(text.trim_end().len()))),
        message: format!("not valid TOML: {}", template::quote(error.message())),
    })?;
    Ok(table.into_inner())
}

pub(super) fn read(file: &File, table: &DeTable, source: usize) -> Read<Document> {
    if let Some(version) = table.get("version").filter(|version| reading::json(version) != 1) {
        return Err(file.problem(version, "this callgate reads policies of `version = 1`"));
    }
    file.check_keys(
        table,
        &[
            "version",
            "floor",
            "extends",
            "without",
            "default",
            "observe",
            "wrappers",
            "tools",
            "approvals",
            "budget",
            "modules",
            "override",
            "rule",
        ],
    )?;
    super::demands::read(file, table)?;
    floors::read(file, table)?;
    let names = |key| items(table.get(key)).iter().map(move |name| Ok((file.text(key, name)?.into(), file.line(name))));
    let rules: Vec<Written> =
        items(table.get("rule")).iter().map(|value| rule(file, value, source)).collect::<Read<_>>()?;
    let mut lines = BTreeMap::new();
    for Written { rule, .. } in &rules {
        if let Some(first) = lines.insert(&rule.id, rule.origin.line).filter(|_| !rule.id.starts_with("line-")) {
            let message = format!("the id `{}` is already used on line {first}", rule.id);
            return Err(Problem { source: file.name.into(), line: rule.origin.line, message });
        }
    }
    Ok(Document {
        extends: names("extends").collect::<Read<_>>()?,
        without: names("without").collect::<Read<_>>()?,
        default: default(file, table, source)?,
        observe: file.switch(table, "observe")?.unwrap_or(false),
        wrappers: items(table.get("wrappers")).iter().map(|value| wrapper(file, value)).collect::<Read<_>>()?,
        approvals: Approvals::read(file, table.get("approvals"))?,
        limits: budget::limits(file, table.get("budget"), source)?,
        rules,
    })
}

fn default(file: &File, table: &DeTable, source: usize) -> Read<Option<Fallback>> {
    let Some(value) = table.get("default") else { return Ok(None) };
    let origin = Origin { source, line: file.line(value) };
    Ok(file.verdict(table, "default")?.map(|verdict| Fallback { verdict, origin }))
}

fn rule(file: &File, value: &Value, source: usize) -> Read<Written> {
    let table = file.table("rule", value)?;
    file.check_keys(table, &[RULE_KEYS, condition::KEYS].concat())?;
    let line = file.line(value);
    let text = |key| table.get(key).map(|value| file.text(key, value)).transpose();
    let id = text("id")?.map_or_else(|| format!("line-{line}"), Into::into);
    if id.is_empty() || id.len() > 100 || id.contains(char::is_control) || RESERVED.contains(&id.as_str()) {
        return Err(file
            .problem(value, format!("an id is 1 to 100 printable characters, and none of: {}", RESERVED.join(", "))));
    }
    let verdict = file
        .verdict(table, "verdict")?
        .ok_or_else(|| file.problem(value, "the rule needs a `verdict`: allow, pass, ask or deny"))?;
    let Condition { targets, filter } = condition::read(file, table, Side::of(verdict))?;
    if targets.is_empty() {
        return Err(
            file.problem(value, "the rule needs `run`, `read`, `write`, `delete`, `path`, `fetch`, `mcp` or `tool`")
        );
    }
    condition::check_filter(file, table, &targets)?;
    for key in ["confine", "fallback"] {
        if let Some(value) = table.get(key).filter(|_| verdict != Verdict::Allow) {
            return Err(file.problem(value, format!("`{key}` is only for a rule with `verdict = \"allow\"`")));
        }
    }
    let mut examples = Vec::new();
    for (key, matches) in [("matches", true), ("misses", false)] {
        for value in items(table.get(key)) {
            examples.push(example(file, key, value, matches)?);
        }
    }
    let rule = Rule {
        id,
        verdict,
        layer: Layer::User,
        origin: Origin { source, line },
        observe: file.switch(table, "observe")?.unwrap_or(false),
        certain: file.switch(table, "certain")?.unwrap_or(false),
        passes_doubt: passes_doubt(file, table)?.unwrap_or(false),
        confine: confine(file, table)?.and_then(|Confine(level)| level),
        is_fallback: file.switch(table, "fallback")?.unwrap_or(false),
        lifts_another: table.contains_key("lifts"),
        preset: false,
        reason: text("reason")?
            .unwrap_or_default()
            .split(|c: char| c.is_whitespace() || c.is_control())
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join(" "),
        approvers: approvers::read(file, table, verdict)?,
        filter,
        except: condition::exceptions(file, table.get("except"), &targets)?,
    };
    let slips = if verdict >= Verdict::Ask { slips::find(file, table, &examples) } else { Vec::new() };
    let lifts = lifts::read(file, table, &rule)?;
    Ok(Written { rule, targets, examples, slips, lifts })
}

fn passes_doubt(file: &File, table: &DeTable) -> Read<Option<bool>> {
    let Some(value) = table.get("doubt") else { return Ok(None) };
    match file.text("doubt", value)? {
        "pass" => Ok(Some(true)),
        "ask" => Ok(Some(false)),
        _ => Err(file.problem(value, "`doubt` must be \"ask\" or \"pass\"")),
    }
}

fn confine(file: &File, table: &DeTable) -> Read<Option<Confine>> {
    let Some(value) = table.get("confine") else { return Ok(None) };
    match file.text("confine", value)? {
        "files" => Ok(Some(Confine(Some(Level::Files)))),
        "offline" => Ok(Some(Confine(Some(Level::Offline)))),
        "none" => Ok(Some(Confine(None))),
        _ => Err(file.problem(value, "`confine` must be \"files\", \"offline\" or \"none\"")),
    }
}

/// A preset's own `[override.ID]` tables. They can only confine, and the layer need not have the rules.
pub(super) fn confinements(file: &File, table: &DeTable) -> Read<Vec<(String, Confine)>> {
    let Some(value) = table.get("override") else { return Ok(Vec::new()) };
    let mut found = Vec::new();
    for (id, value) in file.table("override", value)? {
        let table = file.table("override", value)?;
        file.check_keys(table, &["confine"])?;
        found.extend(confine(file, table)?.map(|confine| (id.get_ref().to_string(), confine)));
    }
    Ok(found)
}

fn example(file: &File, key: &str, value: &Value, matches: bool) -> Read<Example> {
    let line = file.line(value);
    let Some(table) = value.get_ref().as_table() else {
        return Ok(Example {
            line,
            matches,
            tool: String::new(),
            server: None,
            read_only: false,
            text: file.text(key, value)?.into(),
        });
    };
    file.check_keys(table, &["tool", "server", "args", "read_only"])?;
    let tool = table
        .get("tool")
        .ok_or_else(|| file.problem(value, "an example is a command, or a table with `tool` and `args`"))?;
    Ok(Example {
        line,
        matches,
        tool: file.text("tool", tool)?.into(),
        read_only: file.switch(table, "read_only")?.unwrap_or(false),
        server: table.get("server").map(|server| file.text("server", server)).transpose()?.map(Into::into),
        text: table.get("args").map_or_else(|| "{}".into(), |args| reading::json(args).to_string()),
    })
}

fn wrapper(file: &File, value: &Value) -> Read<Wrapper> {
    let words = |value| {
        let line = wild::literal(file.text("wrappers", value)?);
        let words = condition::split_words(&line).map_err(|why| file.problem(value, format!("bad wrapper: {why}")))?;
        let words: Vec<String> = words.iter().map(|word| word.as_str().into()).collect();
        if words.is_empty() { Err(file.problem(value, "a wrapper needs a program's name")) } else { Ok(words) }
    };
    let Some(table) = value.get_ref().as_table() else {
        return Ok(Wrapper { words: words(value)?, options: Vec::new(), operands: 0, keeps_effects: false });
    };
    file.check_keys(table, &["run", "options", "operands"])?;
    let count = |value| {
        reading::json(value)
            .as_u64()
            .filter(|&count| count < 100)
            .ok_or_else(|| file.problem(value, "`operands` must be a number below 100"))
    };
    Ok(Wrapper {
        words: words(table.get("run").ok_or_else(|| file.problem(value, "a wrapper needs `run`"))?)?,
        options: file.each(table, "options", |option| Ok(vec![option.to_owned()]))?,
        operands: table.get("operands").map(count).transpose()?.unwrap_or(0) as usize,
        keeps_effects: false,
    })
}

/// Reads `[override.ID]` tables against the presets' rules, and gives each with its rule's index.
pub(super) fn overrides(file: &File, table: &DeTable, presets: &[Written]) -> Read<Vec<(usize, Override)>> {
    let Some(value) = table.get("override") else { return Ok(Vec::new()) };
    let mut found = Vec::new();
    for (id, value) in file.table("override", value)? {
        let Some(at) = presets.iter().position(|written| written.rule.id == *id.get_ref()) else {
            let ids: Vec<&str> = presets.iter().map(|written| written.rule.id.as_str()).collect();
            let hint = reading::suggest(id.get_ref(), &ids);
            return Err(file.problem(
                id,
                format!("no preset that this policy extends has a rule `{}`. {hint}", template::quote(id.get_ref())),
            ));
        };
        let table = file.table("override", value)?;
        file.check_keys(table, &["enabled", "verdict", "observe", "doubt", "confine", "except"])?;
        let change = Override {
            enabled: file.switch(table, "enabled")?.unwrap_or(true),
            verdict: file.verdict(table, "verdict")?,
            observe: file.switch(table, "observe")?.unwrap_or(false),
            passes_doubt: passes_doubt(file, table)?,
            confine: confine(file, table)?,
            except: condition::exceptions(file, table.get("except"), &presets[at].targets)?,
        };
        found.push((at, change));
    }
    Ok(found)
}
