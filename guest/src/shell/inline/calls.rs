//! What the functions of the standard libraries do. Each is known by its last name alone.

use crate::wit::{Access, Reach};

#[derive(Clone, Copy)]
pub(super) enum Effect {
    /// Uses the path that it is called on, or else its first argument.
    Uses(Access, Reach),
    /// Reads that path, or writes it if a mode says so.
    Opens,
    /// Does this to its first argument, and writes its second.
    Transfers(Access, Reach),
    /// Runs a command: a line for a shell, a list of words, or a program and a list.
    Runs,
    /// Runs the list of words in its second argument.
    RunsSecond,
    /// Gives its text, with something for each `{}`.
    Formats,
    /// Gives the path that its arguments make.
    Joins,
    /// Gives its argument, with the home folder for `~`.
    ExpandsHome,
    GivesHome,
    GivesCwd,
    /// Gives the variable that its argument names.
    GivesVariable,
    /// Gives the words of a command line.
    Splits,
    Prints,
}

pub(super) fn effect(function: &str) -> Option<Effect> {
    use Access::{Delete, Read, Write};
    Some(match function.strip_suffix("Sync").unwrap_or(function) {
        "read" | "read_text" | "read_bytes" | "readFile" | "createReadStream" | "readlines" | "read_csv"
        | "read_json" | "readTextFile" | "file_get_contents" | "readfile" | "dotenv_values" | "require" | "file" => {
            Effect::Uses(Read, Reach::One)
        }
        "write_text" | "write_bytes" | "writeFile" | "appendFile" | "createWriteStream" | "writeTextFile"
        | "file_put_contents" | "chmod" => Effect::Uses(Write, Reach::One),
        "remove" | "unlink" => Effect::Uses(Delete, Reach::One),
        "rmtree" | "rm" | "rmdir" | "rm_r" | "rm_rf" | "remove_tree" | "rimraf" => Effect::Uses(Delete, Reach::Tree),
        "open" | "fopen" => Effect::Opens,
        "copy" | "copy2" | "copyfile" | "copyFile" => Effect::Transfers(Read, Reach::One),
        "copytree" | "cp" | "cp_r" => Effect::Transfers(Read, Reach::Tree),
        "move" | "rename" | "mv" => Effect::Transfers(Delete, Reach::Carry),
        "system" | "popen" | "Popen" | "run" | "call" | "check_call" | "check_output" | "getoutput"
        | "getstatusoutput" | "exec" | "execFile" | "spawn" | "execa" | "shell_exec" | "passthru" => Effect::Runs,
        "join" | "resolve" | "joinpath" | "Path" | "PosixPath" | "abspath" | "realpath" | "absolute" | "str" => {
            Effect::Joins
        }
        "execv" | "execvp" => Effect::RunsSecond,
        "format" => Effect::Formats,
        "expanduser" | "expand_path" => Effect::ExpandsHome,
        "home" | "homedir" => Effect::GivesHome,
        "cwd" | "getcwd" => Effect::GivesCwd,
        "getenv" => Effect::GivesVariable,
        "split" => Effect::Splits,
        "print" | "pprint" | "log" | "puts" => Effect::Prints,
        _ => return None,
    })
}
