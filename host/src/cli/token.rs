//! `callgate token`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use callgate_core::{Error, Places, State};
use callgate_fleet::Operator;
use callgate_fleet::wire::{MadeToken, NewToken, Role, TokenInfo};
use callgate_server::Data;
use jiff::{Span, SpanRelativeTo, Timestamp};

use super::access::OnServer;
use super::output::{self, conclude};
use super::serve::Database;
use super::{Common, table};

#[derive(clap::Args)]
pub(super) struct Token {
    #[command(subcommand)]
    command: TokenCommand,
    #[command(flatten)]
    database: Database,
    #[command(flatten)]
    server: OnServer,
}

#[derive(clap::Subcommand)]
enum TokenCommand {
    /// Print a new token. Only its digest is kept
    Add {
        /// A person or a group of runners. Approvals are recorded under it
        name: String,
        #[arg(long)]
        role: RoleName,
        /// A group that a rule's `approvers` can name, as group:NAME (repeatable)
        #[arg(long = "group", value_name = "NAME")]
        groups: Vec<String>,
        /// How long it lasts, such as 12h or 90d [default: until it is removed]
        #[arg(long, value_name = "TIME", value_parser = seconds)]
        expires: Option<i64>,
    },
    /// List the names, roles and groups
    List,
    /// End a token, within two seconds
    #[command(alias = "revoke")]
    Remove { name: String },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum RoleName {
    /// Asks, ships its ledger and fetches the policy. It can never approve
    Runner,
    /// Decides requests, and reads the ledger and the sessions
    Approver,
    /// All of that, and sets the policy, the modules and the tokens
    Admin,
}

impl From<RoleName> for Role {
    fn from(name: RoleName) -> Self {
        match name {
            RoleName::Runner => Self::Runner,
            RoleName::Approver => Self::Approver,
            RoleName::Admin => Self::Admin,
        }
    }
}

fn seconds(text: &str) -> Result<i64, &'static str> {
    let duration = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    duration.map(|duration| duration.as_secs()).map_err(|_| "write how long it lasts, such as 12h or 90d")
}

/// Where the tokens are kept.
enum Store {
    Database(Box<Data>),
    Server(Box<Operator>),
}

impl Store {
    fn add(&self, new: &NewToken) -> Result<MadeToken> {
        match self {
            Self::Database(data) => data
                .add_token(new)?
                .with_context(|| format!("`{}` has a token. To replace it, remove it first", new.name)),
            Self::Server(server) => Ok(server.add_token(new)?),
        }
    }

    fn remove(&self, name: &str) -> Result<TokenInfo> {
        match self {
            Self::Database(data) => data.remove_token(name)?.with_context(|| format!("no token has the name `{name}`")),
            Self::Server(server) => Ok(server.remove_token(name)?),
        }
    }

    fn list(&self) -> Result<Vec<TokenInfo>, Error> {
        match self {
            Self::Database(data) => data.tokens(),
            Self::Server(server) => server.tokens(),
        }
    }
}

impl Token {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let store = match self.server.operator()? {
            Some(server) => Store::Server(server.into()),
            None => Store::Database(Data::open(&State::new(Places::find()), self.database.database.as_deref())?.into()),
        };
        match self.command {
            TokenCommand::Add { name, role, groups, expires } => {
                let made = store.add(&NewToken { name, role: role.into(), groups, expires_in: expires })?;
                conclude(common, &made, &made.token)?;
            }
            TokenCommand::Remove { name } => {
                conclude(common, &store.remove(&name)?, &format!("The token of {name} is removed."))?;
            }
            TokenCommand::List if common.json => output::json(&mut io::stdout(), &store.list()?)?,
            TokenCommand::List => {
                let mut rows = vec![table::cells(["Name", "Role", "Expires", "Groups"])];
                for token in store.list()? {
                    rows.push(table::cells([&token.name, &token.role, &expiry(&token), &token.groups.join(", ")]));
                }
                table::write(&mut io::stdout(), &rows, 0..0)?;
            }
        }
        io::stdout().flush()?;
        Ok(ExitCode::SUCCESS)
    }
}

fn expiry(token: &TokenInfo) -> String {
    match token.expires {
        Some(second) if second <= Timestamp::now().as_second() => format!("{} (expired)", output::time(second)),
        Some(second) => output::time(second),
        None => "never".into(),
    }
}
