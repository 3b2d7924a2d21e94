//! The names that one model goes by, with its maker, at Bedrock and Vertex, and in the agents.

/// Bedrock puts one of these before a maker's own name, and often a region before that.
const BEDROCK_MAKERS: [&str; 2] = ["anthropic.", "openai."];
/// LiteLLM lists these families only under their makers' own services.
const SERVICES: [(&str, &str); 2] = [("kimi-", "moonshot"), ("qwen", "dashscope")];
/// Endings of Anthropic's aliases, and of Vertex's.
const ALIASES: [&str; 3] = ["-latest", "-0", "@default"];

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn without_context_size(model: &str) -> &str {
    model.split_once('[').map_or(model, |(name, _)| name)
}

/// A model's name without a context size in brackets, or a final date.
pub(crate) fn undated(model: &str) -> &str {
    let model = without_context_size(model);
    let compact = model.rsplit_once(['-', '@']).filter(|(_, end)| {
        let (date, version) = end.split_once('v').unwrap_or((end, "1"));
        date.len() == 8 && is_digits(date) && is_digits(version)
    });
    let dashed = || {
        let (name, date) = model.split_at_checked(model.len().checked_sub(11)?)?;
        date.bytes()
            .zip(*b"-0000-00-00")
            .all(|(byte, form)| if form == b'0' { byte.is_ascii_digit() } else { byte == form })
            .then_some(name)
    };
    compact.map(|(name, _)| name).or_else(dashed).unwrap_or(model)
}

fn without_bedrock_prefix(model: &str) -> &str {
    let after = |maker: &&str| {
        let (region, name) = model.split_once(maker)?;
        (region.is_empty() || region.ends_with('.')).then_some(name)
    };
    BEDROCK_MAKERS.iter().find_map(after).unwrap_or(model)
}

/// Without a host's version of it, such as `-v1:0` or `-v2`.
fn unversioned(model: &str) -> &str {
    match model.rsplit_once("-v") {
        Some((name, version)) if version.split(':').next().is_some_and(is_digits) => name,
        _ => model,
    }
}

/// The names that a table may list a model under, from the most exact to the most general.
pub(crate) fn spellings(model: &str) -> Vec<String> {
    // What comes before a slash is a router's prefix, or the start of an ARN.
    let hosted = without_context_size(model.rsplit_once('/').map_or(model, |(_, name)| name));
    let own = without_bedrock_prefix(hosted);
    let mut names = vec![model.to_owned(), hosted.to_owned()];
    if own.starts_with("claude-") {
        // Copilot writes `claude-haiku-4.5`.
        let dashed = unversioned(own).replace('.', "-");
        let family = unversioned(undated(&dashed));
        let plain = ALIASES.iter().find_map(|alias| family.strip_suffix(alias)).unwrap_or(family);
        names.extend([&dashed, &dashed.replace('@', "-"), family, plain].map(String::from));
    } else {
        names.extend([own, undated(own)].map(String::from));
    }
    if let Some((_, service)) = SERVICES.iter().find(|(family, _)| own.starts_with(family)) {
        names.extend([own, undated(own)].map(|name| format!("{service}/{name}")));
    }
    names.dedup();
    names
}
