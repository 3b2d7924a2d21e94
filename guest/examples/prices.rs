//! Prints `guest/prices.txt` from LiteLLM's table: `cargo run -p callgate-engine --example prices -- FILE SOURCE`.

use std::collections::BTreeMap;
use std::error::Error;
use std::{env, fs};

const FAMILIES: [&str; 9] = ["claude-", "gpt-4", "gpt-5", "gpt-6", "o3", "o4", "gemini-", "grok-", "deepseek-"];
/// Parts of the names of models that no coding agent uses.
const OTHERS: [&str; 16] = [
    "audio",
    "tts",
    "image",
    "search",
    "realtime",
    "transcribe",
    "embedding",
    "robotics",
    "live",
    "omni",
    "beta",
    "exp",
    "gemma",
    "healthcare",
    "-law",
    "computer",
];

fn main() -> Result<(), Box<dyn Error>> {
    let (file, source) =
        env::args().nth(1).zip(env::args().nth(2)).ok_or("give the table's file, and its date and source")?;
    let table = callgate_engine::compile_prices(&fs::read_to_string(file)?)?;
    let mut rows = BTreeMap::new();
    for (model, rates) in table.lines().filter_map(|row| row.split_once(' ')) {
        let is_wanted =
            FAMILIES.iter().any(|family| model.starts_with(family)) && !OTHERS.iter().any(|part| model.contains(part));
        if is_wanted && !model.contains(['/', '@', ':']) {
            rows.entry(model)
                .or_insert_with(|| rates.split(' ').filter(|rate| !rate.contains("/batches")).collect::<Vec<_>>());
        }
    }
    println!("# {source}\n# src/prices/mod.rs gives the form of a row. examples/prices.rs writes this file.");
    rows.iter().for_each(|(model, rates)| println!("{model} {}", rates.join(" ")));
    Ok(())
}
