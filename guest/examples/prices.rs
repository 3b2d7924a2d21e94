//! Prints `guest/prices.txt` from LiteLLM's table: `cargo run -p callgate-engine --example prices -- FILE SOURCE`.
//!
//! LiteLLM drops a model when it is retired. Its row here is kept, since old transcripts still name it.

use std::collections::BTreeMap;
use std::error::Error;
use std::{env, fs};

const PRESENT: &str = include_str!("../prices.txt");
const FAMILIES: [&str; 11] =
    ["claude-", "codex-", "gpt-4", "gpt-5", "gpt-6", "o1", "o3", "o4", "gemini-", "grok-", "deepseek-"];
const UNDER_SERVICES: [&str; 2] = ["moonshot/kimi-", "dashscope/qwen"];
/// Parts of the names of models that no coding agent uses.
const OTHERS: [&str; 17] = [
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
    "-vl-",
];

/// Bedrock's own names count too, since its regions charge more than the makers do.
fn is_wanted(model: &str) -> bool {
    let at_bedrock = ["anthropic.", "openai."].iter().find_map(|maker| model.split_once(maker));
    let name = at_bedrock.map_or(model, |(_, name)| name);
    let is_plain = FAMILIES.iter().any(|family| name.starts_with(family)) && !model.contains(['/', '@']);
    let is_under_service = UNDER_SERVICES.iter().any(|start| model.starts_with(start));
    (is_plain || is_under_service) && !OTHERS.iter().any(|part| name.contains(part))
}

fn main() -> Result<(), Box<dyn Error>> {
    let (file, source) =
        env::args().nth(1).zip(env::args().nth(2)).ok_or("give the table's file, and its date and source")?;
    let table = callgate_engine::compile_prices(&fs::read_to_string(file)?)?;
    let mut rows = BTreeMap::new();
    for (model, rates) in table.lines().chain(PRESENT.lines()).filter_map(|row| row.split_once(' ')) {
        // LiteLLM has a zero where it does not know a price.
        if is_wanted(model) && !rates.split(' ').any(|rate| rate == "input=0") {
            rows.entry(model).or_insert(rates);
        }
    }
    println!("# {source}\n# A retired model keeps its last price, from an earlier table.");
    println!("# src/prices/mod.rs gives the form of a row. examples/prices.rs writes this file.");
    rows.iter().for_each(|(model, rates)| println!("{model} {rates}"));
    Ok(())
}
