//! Adds usages.

use super::Usage;

/// The cost is absent if none of it has a price.
pub fn sum<'a>(parts: impl IntoIterator<Item = &'a Usage>) -> Usage {
    let mut sum = Usage {
        input: 0,
        cache_read: 0,
        cache_write: 0,
        output: 0,
        total: 0,
        turns: 0,
        cost_usd: None,
        unpriced: Vec::new(),
        fallback: Vec::new(),
    };
    let mut usd = 0.0;
    for part in parts {
        sum.input = sum.input.saturating_add(part.input);
        sum.cache_read = sum.cache_read.saturating_add(part.cache_read);
        sum.cache_write = sum.cache_write.saturating_add(part.cache_write);
        sum.output = sum.output.saturating_add(part.output);
        sum.total = sum.total.saturating_add(part.total);
        sum.turns = sum.turns.saturating_add(part.turns);
        usd += part.cost_usd.unwrap_or(0.0);
        add_models(&mut sum.unpriced, &part.unpriced);
        add_models(&mut sum.fallback, &part.fallback);
    }
    if usd > 0.0 || sum.unpriced.is_empty() {
        sum.cost_usd = Some((usd * 1e9).round() / 1e9);
    }
    sum
}

/// Keeps `known` sorted, with each model once.
fn add_models(known: &mut Vec<String>, models: &[String]) {
    for model in models {
        if let Err(at) = known.binary_search(model) {
            known.insert(at, model.clone());
        }
    }
}
