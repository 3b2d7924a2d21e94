//! `callgate token`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use callgate_core::{Places, State};
use callgate_server::{Data, Role};
use serde_json::json;

use super::output::{self, conclude};
use super::serve::Database;
use super::{Common, table};

#[derive(clap::Args)]
pub(super) struct Token {
    #[command(subcommand)]
    command: TokenCommand,
    #[command(flatten)]
    database: Database,
}

#[derive(clap::Subcommand)]
enum TokenCommand {
    /// Print a new token. Only its digest is kept
    Add {
        /// A person or a group of runners. Approvals are recorded under it
        name: String,
        #[arg(long)]
        role: RoleName,
    },
    /// List the names and roles
    List,
    /// End a token, within two seconds
    Remove { name: String },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum RoleName {
    /// Asks, ships its ledger and fetches the policy. It can never approve
    Runner,
    /// Decides requests, and reads the ledger and the sessions
    Approver,
    /// All of that, and sets the policy and the modules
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

impl Token {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let data = Data::open(&State::new(Places::find()), self.database.database.as_deref())?;
        match self.command {
            TokenCommand::Add { name, role } => {
                let role = Role::from(role);
                let token = data.add_token(&name, role)?;
                let token = token.with_context(|| format!("`{name}` has a token. To replace it, remove it first"))?;
                conclude(common, &json!({"name": name, "role": role, "token": token}), &token)?;
            }
            TokenCommand::Remove { name } => {
                ensure!(data.remove_token(&name)?, "no token has the name `{name}`");
                conclude(common, &json!({"name": name}), &format!("The token of {name} is removed."))?;
            }
            TokenCommand::List if common.json => output::json(&mut io::stdout(), &data.tokens()?)?,
            TokenCommand::List => {
                let mut rows = vec![vec!["Name".to_owned(), "Role".into()]];
                for token in data.tokens()? {
                    rows.push(vec![token.name, token.role]);
                }
                table::write(&mut io::stdout(), &rows, 0..0)?;
            }
        }
        io::stdout().flush()?;
        Ok(ExitCode::SUCCESS)
    }
}
