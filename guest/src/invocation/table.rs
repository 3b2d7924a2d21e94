//! The table of what programs do with their arguments. build.rs makes it from `programs/`,
//! whose README explains each field.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Takes {
    Nothing,
    Value,
    /// A value only if it is attached: `-i.bak`, `--color=never`.
    Attached,
}

/// What an option means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Plain,
    Read,
    Write,
    Empties,
    Place,
    Fetch,
    Alters,
    Loads,
    Variables,
    Script,
    Chdir,
    Recursive,
    Pattern,
    PatternFile,
    Target,
    Filter,
    List,
    InPlace,
    Shows,
    Inert,
}

/// What a program does with an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    None,
    Pattern,
    Read,
    Search,
    Pack,
    Write,
    Edit,
    Delete,
}

/// Programs that need more than the table can say.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Handler {
    None,
    Awk,
    Container,
    Copy,
    Curl,
    Dd,
    Fd,
    Find,
    Foreign,
    Forge,
    Git,
    Interpreter,
    Jq,
    Link,
    Mkdir,
    Mktemp,
    Move,
    Packages,
    Patch,
    Remote,
    Sed,
    Shell,
    Ssh,
    Tar,
    Unpack,
    Wget,
    Xargs,
}

pub(crate) struct Opt {
    pub(crate) names: &'static [&'static str],
    pub(crate) takes: Takes,
    pub(crate) role: Role,
}

pub(crate) struct Program {
    /// With its subcommands: `git push`.
    pub(crate) name: &'static str,
    pub(crate) options: &'static [(&'static str, &'static Opt)],
    pub(crate) subcommands: &'static [(&'static str, &'static Program)],
    pub(crate) operands: &'static [Use],
    pub(crate) handler: Handler,
    pub(crate) wraps: Option<usize>,
    pub(crate) keeps_lines: Option<&'static [&'static str]>,
    pub(crate) wraps_after_dashes: bool,
    pub(crate) judged: bool,
    pub(crate) assigns: bool,
    pub(crate) joins: bool,
    pub(crate) ordered: bool,
    pub(crate) single_dash: bool,
    pub(crate) whole_names: bool,
    pub(crate) plus_options: bool,
    pub(crate) here: bool,
    pub(crate) counts: bool,
    pub(crate) checked: bool,
    pub(crate) names_only: bool,
    pub(crate) changes_here: bool,
    pub(crate) launches: bool,
    pub(crate) runs_operands: bool,
    pub(crate) key_ends_options: bool,
    pub(crate) interleaved: bool,
    pub(crate) always_recursive: bool,
}

include!(concat!(env!("OUT_DIR"), "/programs.rs"));

/// The entry for a program. `python3.12` is `python`, and `RM` is `rm` where case is ignored.
pub(crate) fn program(name: &str) -> Option<&'static Program> {
    listed(name).or_else(|| {
        let name = crate::wild::fold_case(name);
        let name = name.strip_suffix(".exe").unwrap_or(&name);
        let unversioned = listed(name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
        listed(name).or(unversioned.filter(|program| program.handler == Handler::Interpreter || program.name == "pip"))
    })
}

impl Program {
    pub(crate) fn option(&self, name: &str) -> Option<(&'static str, &'static Opt)> {
        // Lengths and last bytes differ far more often than first bytes, which are all dashes.
        let last = name.as_bytes().last();
        self.options
            .iter()
            .copied()
            .find(|(known, _)| known.len() == name.len() && known.as_bytes().last() == last && *known == name)
    }

    /// The one long option that starts with this text.
    pub(crate) fn abbreviated(&self, start: &str) -> Option<(&'static str, &'static Opt)> {
        let possible = !self.whole_names && start.len() > 2 && start.starts_with("--");
        let mut found = self.options.iter().copied().filter(|(name, _)| possible && name.starts_with(start));
        let first = found.next()?;
        found.all(|(_, option)| option.names == first.1.names).then_some(first)
    }

    pub(crate) fn subcommand(&self, word: &str) -> Option<&'static Self> {
        self.subcommands.iter().find(|(name, _)| *name == word).map(|(_, program)| *program)
    }
}
