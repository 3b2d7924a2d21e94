//! The engine's limits. docs/architecture.md lists them for users.

/// Bytes in a shell command.
pub(crate) const COMMAND_BYTES: usize = 1 << 20;
/// Levels of substitutions, subshells, compound commands, wrappers and function calls.
pub(crate) const NESTING: usize = 32;
/// Commands joined by operators. The parser's tree is as deep as the chain is long.
pub(crate) const CHAIN: usize = 2_000;
/// Commands read in one call, counting every round of a loop.
pub(crate) const STEPS: usize = 20_000;
/// Bytes parsed again or produced by expansion in one call. Paths that are costly to judge count for more.
pub(crate) const WORK_BYTES: usize = 16 << 20;
/// Actions in one call.
pub(crate) const ACTIONS: usize = 100_000;
/// Facts that are asked for in one call. The rest stay unknown.
pub(crate) const FACTS: usize = 128;
/// Unexplained words of one command that are tried as paths. The rest could be any path.
pub(crate) const SUSPECTS: usize = 256;
/// Folders that one command may start in.
pub(crate) const START_FOLDERS: usize = 8;
/// Words from one brace expansion.
pub(crate) const BRACE_WORDS: usize = 1_024;
/// Bytes in a path. No file system accepts more.
pub(crate) const PATH_BYTES: usize = 4_096;
/// Characters of a value that a reason quotes.
pub(crate) const QUOTED_CHARS: usize = 200;
/// Bytes in a line of a stream, or in a stream that is one JSON document.
pub(crate) const LINE_BYTES: usize = 64 << 20;
/// Keys and values in such a line.
pub(crate) const LINE_VALUES: usize = 4 << 20;
/// Levels of nesting in such a line.
pub(crate) const LINE_NESTING: usize = 256;
/// Todos in a session.
pub(crate) const TODOS: usize = 10_000;
/// Bytes that are kept of a model's name, an id or a folder.
pub(crate) const NAME_BYTES: usize = 1_024;

/// The commands of one call, where a tool takes a list of them.
pub(crate) const BATCH_COMMANDS: usize = 100;
