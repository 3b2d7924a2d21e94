//! The variables that change what programs run.

use super::variables::is_name;
use crate::wild::WildStr;

/// Variables whose value a program runs as a shell command.
const COMMANDS: &[&str] = &[
    "BROWSER",
    "EDITOR",
    "GH_BROWSER",
    "GIT_ASKPASS",
    "GIT_EDITOR",
    "GIT_EXTERNAL_DIFF",
    "GIT_PAGER",
    "GIT_SEQUENCE_EDITOR",
    "GIT_SSH_COMMAND",
    "LESSCLOSE",
    "LESSOPEN",
    "MANPAGER",
    "NULLCMD",
    "PAGER",
    "PROMPT_COMMAND",
    "READNULLCMD",
    "VISUAL",
];

/// Variables that choose which code a program loads, or which settings it obeys.
const ALTERING: &[&str] = &[
    "AR",
    "ARGV0",
    "AWKLIBPATH",
    "AWKPATH",
    "BASHOPTS",
    "BUNDLE_GEMFILE",
    "BUN_OPTIONS",
    "CARGO",
    "CARGO_HOME",
    "CC",
    "CDPATH",
    "CLASSPATH",
    "CURL_HOME",
    "CXX",
    "DOCKER_CONFIG",
    "DOCKER_CONTEXT",
    "DOCKER_HOST",
    "ENV",
    "EXECIGNORE",
    "FPATH",
    "GCONV_PATH",
    "GH_CONFIG_DIR",
    "GH_HOST",
    "GH_REPO",
    "GITLAB_API_HOST",
    "GITLAB_HOST",
    "GITLAB_REPO",
    "GITLAB_URI",
    "GL_HOST",
    "GOAUTH",
    "GOCACHEPROG",
    "GOENV",
    "GOFLAGS",
    "GOPROXY",
    "GOROOT",
    "GOTOOLCHAIN",
    "GRADLE_OPTS",
    "GREP_OPTIONS",
    "HOME",
    "HUSKY",
    "LD",
    "LEFTHOOK",
    "LESS",
    "MAKEFILES",
    "MAKEFLAGS",
    "MAVEN_ARGS",
    "MAVEN_OPTS",
    "NODE_OPTIONS",
    "NODE_PATH",
    "PATH",
    "PERL5DB",
    "PERL5LIB",
    "PERL5OPT",
    "PERLLIB",
    "POSIXLY_CORRECT",
    "PHPRC",
    "PHP_INI_SCAN_DIR",
    "PS4",
    "PYTEST_ADDOPTS",
    "PYTEST_PLUGINS",
    "PYTHONHOME",
    "PYTHONINSPECT",
    "PYTHONPATH",
    "PYTHONSTARTUP",
    "PYTHONUSERBASE",
    "RIPGREP_CONFIG_PATH",
    "RUBYLIB",
    "RUBYOPT",
    "RUSTC",
    "RUSTDOC",
    "RUSTDOCFLAGS",
    "RUSTFLAGS",
    "RUSTFMT",
    "RUSTUP_HOME",
    "SHELL",
    "SHELLOPTS",
    "SKIP",
    "SPEC_OPTS",
    "SSH_ASKPASS",
    "STTY",
    "SUDO_ASKPASS",
    "TAR_OPTIONS",
    "TOXENV",
    "TOX_OVERRIDE",
    "UNZIP",
    "WGETRC",
    "XDG_CONFIG_HOME",
    "ZDOTDIR",
    "ZIPOPT",
    // zsh ties these to the names in capitals.
    "cdpath",
    "fpath",
    "module_path",
    "path",
];
const ALTERING_STARTS: &[&str] = &[
    "LD_",
    "DYLD_",
    "GIT_",
    "BASH_",
    "CALLGATE_",
    "CARGO_ALIAS_",
    "CARGO_BUILD_RUST",
    "npm_config_",
    "NPM_CONFIG_",
    "pnpm_config_",
    "BUN_CONFIG_",
    "COMPOSER",
    "COREPACK_",
    "DOTNET_STARTUP",
    "JUST_",
    "MISE_",
    "PIP_",
    "POETRY_",
    "UV_",
    "YARN_",
];
const ALTERING_ENDS: &[&str] = &[
    "PAGER",
    "_WRAPPER",
    "_RUNNER",
    "_SCRIPT_SHELL",
    "_LINKER",
    "_RUSTFLAGS",
    "JAVA_OPTIONS",
    "_TOOL_OPTIONS",
    "_proxy",
    "_PROXY",
];
const HARMLESS_STARTS: &[&str] = &[
    "GIT_AUTHOR_",
    "GIT_COMMITTER_",
    "GIT_TERMINAL_PROMPT",
    "GIT_OPTIONAL_LOCKS",
    "GIT_MERGE_AUTOEDIT",
    "GIT_LFS_SKIP_SMUDGE",
    "COREPACK_ENABLE_",
    "PIP_DISABLE_",
    "PIP_NO_",
    "UV_CACHE_DIR",
    "UV_FROZEN",
    "UV_LINK_MODE",
    "UV_NO_",
    "UV_OFFLINE",
];

/// Whether a pager or editor setting only switches the thing off.
pub(super) fn is_inert_command(value: &str) -> bool {
    matches!(value, "" | "cat" | "true" | "false" | ":")
}

/// Whether this value of a variable that could load other code loads none, or only the project's own.
fn is_benign(name: &str, value: &WildStr) -> bool {
    let all = |starts: &[&str]| value.split_whitespace().all(|word| starts.iter().any(|start| word.starts_with(start)));
    let names_no_tool = !["link", "-Z", "-L", "-l", "@", "extern", "sysroot", "tool", "exec", "overlay", "-mod=mod"]
        .iter()
        .any(|part| value.contains(part));
    value.is_exact()
        && match name {
            "RUSTFLAGS" | "RUSTDOCFLAGS" | "GOFLAGS" => names_no_tool,
            "NODE_OPTIONS" => {
                all(&["--max-old-space-size", "--no-", "--trace-", "--enable-source-maps", "--experimental-vm-modules"])
            }
            "MAKEFLAGS" => all(&["-j"]),
            "PYTHONPATH" => {
                value.as_str().split(':').all(|folder| matches!(folder.trim_start_matches("./"), "." | "src" | "lib"))
            }
            // With more than an owner and a name, it has a host.
            "GH_REPO" | "GITLAB_REPO" => value.split('/').count() <= 2 && !value.contains(':'),
            "GIT_TRACE" => value == "1",
            _ => false,
        }
}

/// Whether the setting aims a test at data that may matter. Fixtures empty whatever database they are given.
fn names_real_data(name: &str, value: &WildStr) -> bool {
    let is_scratch = ["localhost", "127.0.0.1", "sqlite", "memory", "test"].iter().any(|part| value.contains(part));
    let is_database =
        name.ends_with("DATABASE_URL") || matches!(name, "DB_HOST" | "PGHOST" | "MONGODB_URI" | "RAILS_ENV");
    is_database && !is_scratch
}

/// Whether a program runs the value as a shell command that does something.
pub(super) fn holds_command(name: &str, value: &WildStr) -> bool {
    COMMANDS.contains(&name) && !is_inert_command(value)
}

/// Whether the setting can make a program do more than its words say.
pub(super) fn alters_programs(name: &str, value: &WildStr) -> bool {
    // `ENV=test` names a stage, and no file for the shell to read.
    if HARMLESS_STARTS.iter().any(|start| name.starts_with(start)) || name == "ENV" && is_name(value) {
        return false;
    }
    if COMMANDS.contains(&name) {
        return !is_inert_command(value);
    }
    let is_altering = ALTERING.contains(&name)
        || names_real_data(name, value)
        || ALTERING_STARTS.iter().any(|start| name.starts_with(start))
        || ALTERING_ENDS.iter().any(|end| name.ends_with(end));
    is_altering && !is_benign(name, value)
}
