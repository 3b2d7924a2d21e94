//! `callgate module new`.

use anyhow::Result;
use callgate_registry::project;
use serde_json::json;

use crate::cli::Common;
use crate::cli::output::conclude;

#[derive(clap::Args)]
pub(in crate::cli) struct New {
    /// The name of the module, and of the folder that is made here
    name: String,
    /// The language that its rule is written in
    #[arg(long)]
    lang: Lang,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Lang {
    Rust,
    Python,
    Js,
}

impl New {
    pub(super) fn run(self, common: &Common) -> Result<()> {
        let Self { name, lang } = self;
        let language = match lang {
            Lang::Rust => project::RUST,
            Lang::Python => project::PYTHON,
            Lang::Js => project::JAVASCRIPT,
        };
        let files = project::create(&name, &language)?;
        let sentence = format!("Wrote {name}/. Its README.md says what to install, and how to build, test and add it.");
        Ok(conclude(common, &json!({"folder": name, "files": files}), &sentence)?)
    }
}
