//! `callgate prices`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use callgate_core::places::ADMIN_FOLDER;
use callgate_core::progress::PRICES_MEBIBYTES;
use callgate_core::{Places, files};
use callgate_reports::prices;

use super::{Common, output};

const LITELLM: &str = "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json";

#[derive(clap::Subcommand)]
pub(super) enum Prices {
    /// Fetch today's list prices, for reports and budgets. Your own prices.json stays in front of them
    Update {
        /// A table in LiteLLM's format
        #[arg(value_name = "URL|FILE", default_value = LITELLM)]
        source: String,
    },
}

fn read(source: &str) -> Result<Vec<u8>> {
    if source.starts_with("https://") || source.starts_with("http://") {
        callgate_net::download(source, PRICES_MEBIBYTES).with_context(|| format!("cannot fetch {source}"))
    } else {
        Ok(files::read_named(Path::new(source), PRICES_MEBIBYTES)?)
    }
}

impl Prices {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let Self::Update { source } = self;
        let bytes = read(&source)?;
        let updated = prices::update(common.gate()?.reducers(), &Places::find(), &source, &bytes)?;
        let models = output::count(updated.models as u64, "model", "models");
        output::conclude(common, &updated, &format!("Saved the prices of {models} in {}.", updated.file.display()))?;
        if !updated.in_force {
            output::note(&format!("the prices in {ADMIN_FOLDER} replace yours. An admin can copy that file there"));
        }
        Ok(ExitCode::SUCCESS)
    }
}
