//! `callgate token`.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::output::{self, conclude};
use super::serve::Database;
use super::{Common, table};
use crate::server::data::{Data, Role};
use crate::store::{Places, Store};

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
        role: Role,
    },
    /// List the names and roles
    List,
    /// End a token, within two seconds
    Remove { name: String },
}

impl Token {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let data = Data::open(&Arc::new(Store::open(Places::find())), self.database.database.as_deref())?;
        match self.command {
            TokenCommand::Add { name, role } => {
                let token = data
                    .add_token(&name, role)?
                    .with_context(|| format!("`{name}` has a token. To replace it, remove it first"))?;
                conclude(common, &json!({"name": name, "role": role, "token": token}), &token)?;
            }
            TokenCommand::Remove { name } => {
                ensure!(data.remove_token(&name)?, "no token has the name `{name}`");
                conclude(common, &json!({"name": name}), &format!("The token of {name} is removed."))?;
            }
            TokenCommand::List if common.json => output::json(&mut io::stdout(), &data.tokens()?)?,
            TokenCommand::List => {
                let mut rows = vec![vec!["Name".to_owned(), "Role".into()]];
                rows.extend(
                    data.tokens()?
                        .iter()
                        .map(|token| ["name", "role"].map(|key| token[key].as_str().unwrap_or_default().into()).into()),
                );
                table::write(&mut io::stdout(), &rows, 0..0)?;
            }
        }
        io::stdout().flush()?;
        Ok(ExitCode::SUCCESS)
    }
}
