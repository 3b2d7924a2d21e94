//! `[tools.NAME]`: what a tool does with its arguments.

use serde::{Deserialize, Serialize};
use toml::de::DeTable;

use super::model::{Header, Layer, Side};
use super::names;
use super::reading::{File, Read, Value};
use crate::call::{Argument, Description, Effect, mcp};
use crate::wild::{self, Fit};
use crate::wit::{Access, Call};

const EFFECTS: [(&str, Effect); 5] = [
    ("run", Effect::Run),
    ("read", Effect::Path(Access::Read)),
    ("write", Effect::Path(Access::Write)),
    ("delete", Effect::Path(Access::Delete)),
    ("fetch", Effect::Fetch),
];

/// Each may hold a command, which has the whole limit of one to itself.
const MOST_ARGUMENTS: usize = 32;

/// One table of `[tools]`.
#[derive(Deserialize, Serialize)]
pub(super) struct DescribedTool {
    /// The agent's name for it, or `server/tool`. It is no pattern.
    name: String,
    arguments: Vec<Argument>,
    layer: Layer,
    /// Its policy only observes.
    observe: bool,
}

/// The descriptions in a policy of this layer.
pub(super) fn read(file: &File, policy: &DeTable, layer: Layer) -> Read<Vec<DescribedTool>> {
    let Some(tools) = policy.get("tools") else { return Ok(Vec::new()) };
    let observe = file.switch(policy, "observe")?.unwrap_or(false);
    let mut described = Vec::new();
    for (key, value) in file.table("tools", tools)? {
        let name = key.get_ref();
        if name.split('/').any(str::is_empty) || name.contains('*') {
            return Err(file.problem(key, "a key of `tools` is one tool's name, or `server/tool`, and no pattern"));
        }
        described.push(DescribedTool {
            name: name.to_string(),
            arguments: arguments(file, name, value)?,
            layer,
            observe,
        });
    }
    Ok(described)
}

fn arguments(file: &File, tool: &str, value: &Value) -> Read<Vec<Argument>> {
    let table = file.table(&format!("tools.{tool}"), value)?;
    file.check_keys(table, &EFFECTS.map(|(key, _)| key))?;
    let mut arguments = Vec::new();
    for (key, effect) in EFFECTS {
        arguments.extend(file.each(table, key, |written| Ok(vec![argument(written, effect)?]))?);
    }
    if arguments.len() > MOST_ARGUMENTS {
        return Err(file.problem(value, format!("a tool's description names at most {MOST_ARGUMENTS} arguments")));
    }
    Ok(arguments)
}

fn argument(written: &str, effect: Effect) -> Result<Argument, String> {
    let name = written.strip_suffix('?').unwrap_or(written);
    if name.is_empty() || name.contains(['*', '/', ',', '?']) || name.contains(char::is_control) {
        return Err("it must be the name of one of the tool's arguments, with a final `?` if that is optional".into());
    }
    Ok(Argument { name: name.into(), effect, is_optional: name != written })
}

/// Whether a policy holds nothing but descriptions.
pub(super) fn stand_alone(policy: &DeTable) -> bool {
    policy.contains_key("tools") && policy.keys().all(|key| matches!(key.get_ref().as_ref(), "version" | "tools"))
}

impl DescribedTool {
    fn fit(&self, call: &Call, side: Side) -> Fit {
        if call.server.is_none() && call.tool == self.name {
            return Fit::Yes;
        }
        match self.name.split_once('/').and_then(|own| Some((own, mcp::name(call)?))) {
            Some(((server, tool), name)) => names::mcp_fit(&wild::literal(server), &wild::literal(tool), &name, side),
            None => Fit::No,
        }
    }
}

impl Header {
    pub(super) fn describes(&self, tool: &str) -> bool {
        self.tools.iter().any(|described| described.name == tool)
    }

    /// The descriptions that may be of a call's tool. Only one that surely is can be complete.
    pub(crate) fn descriptions_of(&self, call: &Call) -> Vec<Description<'_>> {
        let mut found = Vec::new();
        for tool in self.tools.iter().filter(|tool| tool.fit(call, Side::Strict) != Fit::No) {
            let may_allow = Layer::ALLOWING.contains(&tool.layer) && (!tool.observe || self.enforces_nothing);
            let is_complete = may_allow && tool.fit(call, Side::Lenient) == Fit::Yes;
            found.push(Description { arguments: &tool.arguments, is_complete });
        }
        found
    }
}
