//! The parts of a command that are not accounted for. An allow claims that there is none that matters.

use crate::wild::WildString;

#[derive(Clone)]
pub(crate) enum Gap {
    /// A word could name a file. It matters if that file is protected, or is outside the workspace.
    Path(Suspect),
    /// A word makes the program do more than the table says, or looks as if it does.
    Word(WildString),
    /// The program is given a variable that is named like a secret, and could print it.
    MayShowSecret(String),
    /// The program prints such a variable.
    ShowsSecret(String),
    /// The program prints every variable.
    ShowsEnvironment,
}

#[derive(Clone)]
pub(crate) struct Suspect {
    /// As the command has it.
    pub(crate) word: WildString,
    /// Absolute unless it starts with unknown text.
    pub(crate) path: WildString,
    pub(crate) risk: Risk,
}

/// What the program might do to a suspected path.
#[derive(Clone)]
pub(crate) enum Risk {
    /// It is a bare word, which is most often no file at all.
    Read,
    /// It is in a folder that the program searches.
    Search,
    /// It is a name within this folder, where the program runs. If the folder itself is out of bounds, that is no
    /// sign that the word names a file.
    WriteIn(WildString),
    Write,
}
