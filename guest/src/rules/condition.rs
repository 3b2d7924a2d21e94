//! Reads what a rule or an exception matches.

use toml::de::DeTable;

use super::branches::Branches;
use super::model::{
    Anchor, Condition, Filter, FlagPattern, OperandPattern, PathPattern, PlacedFlag, RunPattern, Side, Target,
    UrlPattern,
};
use super::query::Loss;
use super::reading::{File, Read, Value, items, suggest};
use super::{args, budget, subcommand};
use crate::action::Purpose;
use crate::invocation::Invocation;
use crate::path::{self, without_deep_end};
use crate::wild::Symbol::Char;
use crate::wild::Wildcard::{Deep, Name};
use crate::wild::globs::Subject;
use crate::wild::{self, DEEP, EMPTY, NAME, SLASH, WildStr, WildString, globs};
use crate::wit::Access;

pub(super) const KEYS: &[&str] = &[
    "run",
    "read",
    "write",
    "delete",
    "path",
    "fetch",
    "mcp",
    "tool",
    "flags",
    "only_flags",
    "exact",
    "only_operands",
    "branch",
    "stands_for_allowed",
    "purpose",
    "words",
    "subcommand",
    "query",
    "help",
    "dry_run",
    "recursive",
    "bulk",
    "shows_secret",
    "read_only",
    "args",
    "when",
];

const ANCHORS: [(&str, Anchor); 8] = [
    ("~", Anchor::Home),
    ("{workspace}", Anchor::Workspace),
    ("{tmp}", Anchor::Temp),
    ("{gate}", Anchor::Gate),
    ("{outside}", Anchor::Outside),
    ("{notes}", Anchor::Notes),
    ("{added}", Anchor::Added),
    ("{caches}", Anchor::Caches),
];

const PURPOSES: [(&str, Purpose); 4] = [
    ("load", Purpose::Load),
    ("seed", Purpose::Seed),
    ("worktree", Purpose::Worktree),
    ("confined", Purpose::Confined),
];

/// Reads the keys of [`KEYS`] from a table. `side` says where a bare file name is looked for.
pub(super) fn read(file: &File, table: &DeTable, side: Side) -> Read<Condition> {
    let mut targets = file.each(table, "run", run)?;
    let accesses: [(&str, &[Access]); 4] = [
        ("read", &[Access::Read]),
        ("write", &[Access::Write]),
        ("delete", &[Access::Delete]),
        ("path", &[Access::Read, Access::Write, Access::Delete]),
    ];
    for (key, accesses) in accesses {
        for pattern in file.each(table, key, |text| path(text, side))? {
            targets.extend(accesses.iter().map(|&access| Target::Path(access, pattern.clone())));
        }
    }
    targets.extend(file.each(table, "fetch", url)?);
    targets.extend(file.each(table, "mcp", mcp)?);
    targets.extend(
        file.each(table, "tool", |text| {
            Ok(globs::expand(text, Subject::Word)?.into_iter().map(Target::Tool).collect())
        })?,
    );
    let empty = KEYS.iter().filter(|&&key| key != "only_flags").find_map(|&key| {
        table
            .get(key)
            .filter(|value| items(Some(value)).is_empty() || value.get_ref().as_table().is_some_and(DeTable::is_empty))
            .map(|value| (key, value))
    });
    if let Some((key, value)) = empty {
        return Err(file.problem(value, format!("`{key}` is empty. Fill it in, or remove it")));
    }
    let filter = Filter {
        flags: file.each(table, "flags", flags)?,
        only_flags: table.contains_key("only_flags").then(|| file.each(table, "only_flags", flags)).transpose()?,
        exact: file.switch(table, "exact")?.unwrap_or(false),
        only_operands: file.each(table, "only_operands", |text| globs::expand(text, Subject::Word))?,
        branch: Branches::read(file, table)?,
        stands_for_allowed: file.switch(table, "stands_for_allowed")?,
        purpose: file.each(table, "purpose", purpose)?,
        words: file.each(table, "words", |text| globs::expand(&wild::fold_case(text), Subject::Word))?,
        subcommand: file.each(table, "subcommand", subcommand::phrases)?,
        query: file.each(table, "query", Loss::read)?,
        help: file.switch(table, "help")?,
        dry_run: file.switch(table, "dry_run")?,
        read_only: file.switch(table, "read_only")?,
        recursive: file.switch(table, "recursive")?,
        shows_secret: file.switch(table, "shows_secret")?,
        bulk: file.switch(table, "bulk")?,
        args: table.get("args").map(|value| args::read(file, value)).transpose()?.unwrap_or_default(),
        when: budget::bounds(file, table.get("when"))?,
    };
    Ok(Condition { targets, filter })
}

/// Refuses a filter that none of the rule's targets could use, which would be silently ignored.
pub(super) fn check_filter(file: &File, table: &DeTable, targets: &[Target]) -> Read<()> {
    let runs = targets.iter().any(|target| matches!(target, Target::Run(_)));
    let paths = targets.iter().any(|target| matches!(target, Target::Path(..)));
    let calls = targets.iter().any(|target| matches!(target, Target::Mcp { .. }));
    for (key, usable, needs) in [
        ("flags", runs, "`run`"),
        ("only_flags", runs, "`run`"),
        ("exact", runs, "`run`"),
        ("only_operands", runs, "`run`"),
        ("branch", runs, "`run`"),
        ("stands_for_allowed", runs, "`run`"),
        ("purpose", paths, "`read`, `write` or `delete`"),
        ("words", runs, "`run`"),
        ("subcommand", runs, "`run`"),
        ("help", runs, "`run`"),
        ("dry_run", runs, "`run`"),
        ("query", runs || calls, "`run` or `mcp`"),
        ("read_only", calls, "`mcp`"),
        ("recursive", paths, "`read`, `write` or `delete`"),
        ("shows_secret", runs, "`run`"),
        ("bulk", paths, "`read`, `write` or `delete`"),
    ] {
        if let Some(value) = table.get(key).filter(|_| !usable) {
            return Err(file.problem(value, format!("`{key}` needs {needs} in the rule")));
        }
    }
    Ok(())
}

/// Reads `except`: a table, or a list of them.
pub(super) fn exceptions(file: &File, value: Option<&Value>, targets: &[Target]) -> Read<Vec<Condition>> {
    let read_one = |value| {
        let table = file.table("except", value)?;
        file.check_keys(table, KEYS)?;
        check_filter(file, table, targets)?;
        let exception = read(file, table, Side::Strict)?;
        let alike = |ours: &Target| {
            targets.iter().any(|theirs| match (ours, theirs) {
                (Target::Path(ours, _), Target::Path(theirs, _)) => {
                    ours == theirs || (*ours, *theirs) == (Access::Delete, Access::Write)
                }
                _ => std::mem::discriminant(ours) == std::mem::discriminant(theirs),
            })
        };
        if table.is_empty() || !exception.targets.is_empty() && !exception.targets.iter().any(alike) {
            return Err(file.problem(value, "an exception must name the same kind of action as its rule"));
        }
        Ok(exception)
    };
    items(value).iter().map(read_one).collect()
}

fn flag(text: WildString) -> FlagPattern {
    match text.split_once('=') {
        Some((name, value)) => FlagPattern { name: name.into(), value: Some(value.into()) },
        None => FlagPattern { name: text, value: None },
    }
}

fn purpose(text: &str) -> Result<Vec<Purpose>, String> {
    match PURPOSES.iter().find(|(name, _)| *name == text) {
        Some(&(_, purpose)) => Ok(vec![purpose]),
        None => Err(format!("there is no such purpose. {}", suggest(text, &PURPOSES.map(|(name, _)| name)))),
    }
}

fn flags(text: &str) -> Result<Vec<FlagPattern>, String> {
    let patterns = globs::expand(text, Subject::Word)?;
    if patterns
        .iter()
        .any(|pattern| !pattern.starts_with('-') || pattern.split('=').next().is_some_and(|name| name.contains(' ')))
    {
        return Err("a flag is one word that starts with `-`, and a value follows `=`".into());
    }
    Ok(patterns.into_iter().map(flag).collect())
}

/// Splits at spaces, but not inside quotes.
pub(super) fn split_words(line: &WildStr) -> Result<Vec<WildString>, String> {
    let mut words = Vec::new();
    let mut word = None::<WildString>;
    let mut quote = None;
    for symbol in line.symbols().chain([Char(' ')]) {
        match symbol {
            _ if quote == Some(symbol) => quote = None,
            Char('\'' | '"') if quote.is_none() => {
                quote = Some(symbol);
                word.get_or_insert_default();
            }
            Char('|' | ';' | '&' | '<' | '>' | '`') if quote.is_none() => {
                return Err("it must be one command. Each part of a longer one is judged by itself".into());
            }
            Char(c) if quote.is_none() && c.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(symbol),
        }
    }
    if quote.is_some() { Err("a quote is not closed".into()) } else { Ok(words) }
}

fn run(text: &str) -> Result<Vec<Target>, String> {
    let anchor = ANCHORS.iter().find(|(name, _)| text.strip_prefix(name).is_some_and(|rest| rest.starts_with('/')));
    let lines = globs::expand(&text[anchor.map_or(0, |(name, _)| name.len())..], Subject::Path)?;
    let read_line = |line: &WildString| {
        let mut words = split_words(line)?;
        let Some(first) = words.first() else { return Err("it names no program".into()) };
        if first.contains('=') {
            return Err("it must start with a program, not a variable".into());
        }
        while words.len() > 1 && words.last().is_some_and(|word| word.chars().all(|c| Name.is(c)) && !word.is_empty()) {
            words.pop();
        }
        for word in words.iter_mut().skip(1) {
            *word = word.replace(DEEP, NAME);
        }
        let parsed = Invocation::parse(words);
        let program = &parsed.words()[0];
        let location = (anchor.is_some() || !parsed.is_bare()).then(|| match (anchor, program.starts_with('/')) {
            (Some(&(_, anchor)), _) => segments(anchor, program),
            (None, true) => segments(Anchor::Root, program),
            (None, false) => segments(Anchor::Workspace, program),
        });
        let flags = parsed.flags.iter().filter(|flag| !flag.guessed).map(|flag| {
            let value = parsed.value(flag).filter(|value| !value.is_empty()).map(Into::into);
            PlacedFlag { pattern: FlagPattern { name: flag.name.clone().into_owned(), value }, late: flag.late }
        });
        Ok(Target::Run(RunPattern {
            name: parsed.name().replace(DEEP, NAME),
            location: location.transpose()?,
            operands: parsed
                .operands
                .iter()
                .map(|&operand| OperandPattern { word: parsed.operand(operand).into(), doubtful: operand.doubtful })
                .collect(),
            flags: flags.collect(),
            ends_late: parsed.ends_late,
        }))
    };
    lines.iter().map(read_line).collect()
}

fn segments(anchor: Anchor, text: &WildStr) -> Result<PathPattern, String> {
    let mut rest = WildString::default();
    for segment in path::segments(text).filter(|segment| *segment != ".") {
        if segment == ".." {
            return Err("`..` is not supported. Start from `/`, `~` or `{workspace}`".into());
        }
        rest.push('/');
        rest.push_text(segment);
    }
    Ok(PathPattern { anchor, rest })
}

fn path(text: &str, side: Side) -> Result<Vec<PathPattern>, String> {
    let text = path::posix(text);
    let text = text.as_str();
    let anchor = ANCHORS
        .iter()
        .find(|(name, _)| text.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')));
    if anchor.is_none() && text.starts_with(['$', '~', '!'])
        || text.starts_with('{') && anchor.is_none() && !text.contains(',')
    {
        let hint = suggest(text.split('/').next().unwrap_or(text), &ANCHORS.map(|(name, _)| name));
        return Err(format!("it starts with an unknown place. {hint}"));
    }
    let read_one = |mut glob: WildString| {
        if glob.ends_with('/') && text != "/" {
            glob.push(Deep);
        }
        let start = glob.part(|glob| glob.trim_end_matches(|c| Deep.is(c)));
        let is_name = !start.trim_end_matches('/').contains('/') && glob != ".";
        match anchor {
            Some((name, Anchor::Outside | Anchor::Notes | Anchor::Added)) if !without_deep_end(&glob).is_empty() => {
                Err(format!("nothing can follow `{name}`"))
            }
            Some(&(_, anchor)) => segments(anchor, &glob),
            None if glob.starts_with('/') || glob.starts_with_any(&[Deep]) => segments(Anchor::Root, &glob),
            None if glob.starts_with('~') => Err("`~` must come first, outside braces".into()),
            None if is_name => segments(
                if side == Side::Strict { Anchor::Root } else { Anchor::Workspace },
                &WildString::concat([DEEP, SLASH, &glob]),
            ),
            None => segments(Anchor::Workspace, &glob),
        }
    };
    globs::expand(&text[anchor.map_or(0, |(name, _)| name.len())..], Subject::Path)?.into_iter().map(read_one).collect()
}

fn url(text: &str) -> Result<Vec<Target>, String> {
    let read_one = |glob: WildString| {
        let (scheme, rest) = glob.split_once_str("://").unwrap_or((NAME, &glob));
        let (authority, path) = rest.split_once('/').unwrap_or((rest, EMPTY));
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, port)) if port == NAME => (host, None),
            Some((host, port)) => (host, Some(port.parse().map_err(|_| "its port is not a number")?)),
            None => (authority, None),
        };
        if host.is_empty() || host.contains(['@', ' ']) || !host.is_ascii() {
            return Err("it needs a host, in ASCII and with no user".to_owned());
        }
        // `*` in a URL's path also crosses slashes at the end, and a plain path covers what is beneath it.
        let mut path = segments(Anchor::Root, path)?.rest;
        path.push('/');
        path.push(Deep);
        let host = host.trim_end_matches('.').replace(DEEP, NAME).to_ascii_lowercase();
        Ok(Target::Fetch(UrlPattern { scheme: scheme.to_ascii_lowercase(), host, port, path }))
    };
    if text.contains(['?', '#']) {
        return Err("URLs are matched by host and path, so leave out the query".into());
    }
    let is_address = text.contains('[') && text.contains("::");
    globs::expand(&if is_address { text.replacen('[', "\\[", 1) } else { text.into() }, Subject::Path)?
        .into_iter()
        .map(read_one)
        .collect()
}

fn mcp(text: &str) -> Result<Vec<Target>, String> {
    let read_one = |glob: WildString| match glob.split_once('/').unwrap_or((NAME, &glob)) {
        _ if glob.starts_with("mcp__") => Err("write it as `server/tool`".to_owned()),
        (server, tool) if server.is_empty() || tool.is_empty() => {
            Err("write it as `server/tool`, with `*` for any".into())
        }
        (server, tool) => Ok(Target::Mcp { server: server.into(), tool: tool.into() }),
    };
    globs::expand(text, Subject::Word)?.into_iter().map(read_one).collect()
}
