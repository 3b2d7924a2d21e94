//! The built-in tools of the agents.

/// What a tool does. Agents that share a name mean the same by it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Shell,
    /// Takes commands in a language that is not parsed.
    ForeignShell,
    /// Types into a running process.
    Stdin,
    Read,
    Write,
    Delete,
    Patch,
    /// Reads the files beneath a path.
    Search,
    /// Reads a file or edits it, as its `command` says.
    Editor,
    Fetch,
    /// Finds its URLs in prose.
    FetchProse,
    /// Can save what it gets to `download_path`.
    Download,
}

pub(crate) fn kind(tool: &str) -> Option<Kind> {
    Some(match tool {
        "Bash" | "bash" | "Shell" | "shell" | "Monitor" | "run_shell_command" | "exec_command" | "shell_command"
        | "local_shell" | "execute" | "execute_command" | "run_command" | "terminal" => Kind::Shell,
        "PowerShell" | "powershell" | "pwsh" | "cmd" => Kind::ForeignShell,
        "WriteShellStdin" | "write_stdin" | "write_bash" | "write_powershell" => Kind::Stdin,
        "Read" | "read" | "read_file" | "read_many_files" | "view" | "view_image" | "NotebookRead" => Kind::Read,
        "Write" | "write" | "Edit" | "edit" | "MultiEdit" | "NotebookEdit" | "StrReplace" | "EditNotebook"
        | "write_file" | "edit_file" | "create_file" | "overwrite_file" | "replace" | "create" | "str_replace" => {
            Kind::Write
        }
        "str_replace_editor" | "str_replace_based_edit_tool" => Kind::Editor,
        "Delete" | "delete" | "delete_file" | "remove_file" => Kind::Delete,
        "apply_patch" | "ApplyPatch" => Kind::Patch,
        "Grep" | "grep" | "rg" | "grep_search" | "search_file_content" => Kind::Search,
        "WebFetch" | "Fetch" => Kind::Fetch,
        "web_fetch" => Kind::FetchProse,
        "FetchMcpResource" => Kind::Download,
        _ => return None,
    })
}

/// Arguments that hold a path or a list of them. Every one that is present is judged.
pub(crate) const PATHS: &[&str] =
    &["file_path", "path", "paths", "absolute_path", "notebook_path", "target_notebook", "dir_path"];

/// Arguments that hold a shell command.
pub(crate) const COMMANDS: &[&str] = &["command", "cmd"];

/// Arguments that hold the folder where a shell command starts.
pub(crate) const FOLDERS: &[&str] = &["cwd", "dir_path", "workdir", "directory", "working_directory"];

/// Arguments that hold a patch.
pub(crate) const PATCHES: &[&str] = &["command", "input", "patch"];

/// Arguments that choose files by a glob.
pub(crate) const FILTERS: &[&str] = &["glob", "include", "include_pattern"];

/// Arguments that hold what is in a file, or is to be.
pub(crate) const CONTENTS: &[&str] = &[
    "content",
    "contents",
    "file_content",
    "file_text",
    "old_string",
    "new_string",
    "old_str",
    "new_str",
    "old_text",
    "new_text",
    "oldText",
    "newText",
    "replacement",
    "new_source",
    "insert_text",
    "edits",
    "code_edit",
];
