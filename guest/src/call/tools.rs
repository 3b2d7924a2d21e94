//! The built-in tools of the agents.

use crate::wit::{Access, Call};

/// What a tool does. Agents that share a name mean the same by it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Shell,
    /// Runs each command of a list.
    CommandBatch,
    /// Reads each file of a list.
    FileBatch,
    /// Fetches each URL of a list.
    UrlBatch,
    /// Runs JavaScript that calls other tools.
    Script,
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
    /// Names files, and reads none.
    List,
    /// Does something that no rule can see, and uses the files of [`side_paths`] for it.
    Other,
}

impl Kind {
    /// Whether its other actions say all that it does, so that it needs no allow by name.
    pub(crate) fn is_judged_by_effect(self) -> bool {
        !matches!(self, Self::List | Self::Script | Self::Other)
    }
}

/// Two agents give a shell's name to a tool that is none.
pub(crate) fn kind_of(call: &Call) -> Option<Kind> {
    match (call.agent.as_str(), call.tool.as_str()) {
        ("opencode", "execute") | ("qwen", "exec") => Some(Kind::Script),
        (_, tool) => kind(tool),
    }
}

pub(crate) fn kind(tool: &str) -> Option<Kind> {
    Some(match tool {
        "Bash"
        | "bash"
        | "Shell"
        | "shell"
        | "Monitor"
        | "monitor"
        | "run_shell_command"
        | "exec_command"
        | "shell_command"
        | "local_shell"
        | "execute"
        | "Execute"
        | "execute_command"
        | "execute_bash"
        | "run_command"
        | "terminal"
        | "run_in_terminal"
        | "runInTerminal"
        | "run_terminal_command"
        | "run_terminal_cmd"
        | "exec" => Kind::Shell,
        "run_commands" => Kind::CommandBatch,
        "read_files" => Kind::FileBatch,
        "fetch_web_content" => Kind::UrlBatch,
        "PowerShell" | "powershell" | "pwsh" | "cmd" => Kind::ForeignShell,
        "WriteShellStdin" | "write_stdin" | "write_bash" | "write_powershell" | "send_to_terminal" => Kind::Stdin,
        "Read" | "read" | "read_file" | "read_many_files" | "view" | "view_image" | "NotebookRead"
        | "ReadMediaFile" | "zoom_image" | "display_image" => Kind::Read,
        "Write"
        | "write"
        | "Edit"
        | "edit"
        | "MultiEdit"
        | "NotebookEdit"
        | "StrReplace"
        | "EditNotebook"
        | "write_file"
        | "edit_file"
        | "create_file"
        | "overwrite_file"
        | "replace"
        | "Create"
        | "create"
        | "editor"
        | "notebook_edit"
        | "str_replace"
        | "search_replace"
        | "replace_string_in_file"
        | "multi_replace_string_in_file"
        | "insert_edit_into_file"
        | "edit_notebook_file"
        | "create_directory" => Kind::Write,
        "str_replace_editor" | "str_replace_based_edit_tool" => Kind::Editor,
        "Delete" | "delete" | "delete_file" | "remove_file" => Kind::Delete,
        "apply_patch" | "ApplyPatch" | "patch" => Kind::Patch,
        "Grep" | "grep" | "rg" | "grep_search" | "search_file_content" | "search_codebase" => Kind::Search,
        "WebFetch" | "webfetch" | "Fetch" | "FetchURL" | "FetchUrl" | "fetch_webpage" => Kind::Fetch,
        "web_fetch" => Kind::FetchProse,
        "Glob" | "glob" | "LS" | "ls" | "find" | "List" | "list_directory" | "list_dir" | "file_search"
        | "EnterWorktree" | "agent" => Kind::List,
        _ if !side_paths(tool).is_empty() => Kind::Other,
        _ => return None,
    })
}

/// The arguments in which a tool with another purpose takes local files.
pub(crate) fn side_paths(tool: &str) -> &'static [(&'static str, Access)] {
    match tool {
        "Artifact" => &[("file_path", Access::Read), ("file_paths", Access::Read), ("out_dir", Access::Write)],
        "FetchMcpResource" => &[("download_path", Access::Write)],
        "GenerateImage" => &[("input_image_paths", Access::Read)],
        "Task" => &[("image_paths", Access::Read)],
        "artifact" => &[("file_path", Access::Read)],
        "experimental_image_generate" => &[("images", Access::Read), ("path", Access::Write)],
        "Projects" => &[("local_path", Access::Read)],
        "Workflow" | "workflow" => &[("scriptPath", Access::Read)],
        _ => &[],
    }
}

/// Arguments that hold a path or a list of them. Every one that is present is judged.
pub(crate) const PATHS: &[&str] = &[
    "file_path",
    "path",
    "paths",
    "absolute_path",
    "notebook_path",
    "target_notebook",
    "dir_path",
    "filePath",
    "dirPath",
    "target_file",
];

/// Arguments that hold a list of edits, each of which can name its own file.
pub(crate) const EDITS: &[&str] = &["replacements", "edits"];

/// Arguments that hold a shell command.
pub(crate) const COMMANDS: &[&str] = &["command", "cmd"];

/// Arguments that hold the folder where a shell command starts.
pub(crate) const FOLDERS: &[&str] = &["cwd", "dir_path", "workdir", "directory", "working_directory"];

/// Arguments that hold a patch.
pub(crate) const PATCHES: &[&str] = &["command", "input", "patch", "patchText"];

/// Arguments that choose files by a glob.
pub(crate) const FILTERS: &[&str] = &["glob", "glob_pattern", "include", "include_pattern", "includePattern"];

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
    "oldString",
    "newString",
    "replacement",
    "new_source",
    "insert_text",
    "edits",
    "code_edit",
];
