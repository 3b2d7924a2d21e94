//! The agents' settings files: JSON that may have comments, and whose layout is kept.

use callgate_core::text;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

const BOM: &[u8] = "\u{feff}".as_bytes();
/// The parser recurses, so this bounds its depth.
const CONTAINERS: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    Json,
    JsonWithComments,
}

/// An empty file is an empty object.
pub(crate) fn parse(bytes: &[u8], syntax: Syntax) -> Result<CstRootNode, String> {
    let text = text::utf8(bytes)?;
    let text = if text.trim().is_empty() { "{}\n" } else { text };
    if syntax == Syntax::Json {
        serde_json::from_str::<Value>(text).map_err(|error| format!("it is not valid JSON: {error}"))?;
    } else if text.matches(['{', '[']).count() > CONTAINERS {
        return Err("it has more than 10,000 objects and lists".into());
    }
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_trailing_commas: false,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(text, &options).map_err(|error| format!("it is not valid JSON: {error}"))?;
    let object = root.object_value().ok_or("it is not a JSON object")?;
    check_keys(&object)?;
    if let Some(hooks) = object.object_value("hooks") {
        check_keys(&hooks)?;
    }
    Ok(root)
}

/// The agent would read the last of two, and the first would be edited.
fn check_keys(object: &CstObject) -> Result<(), String> {
    let mut names: Vec<_> = object.properties().iter().filter_map(|property| property.decoded_name()).collect();
    names.sort();
    match names.array_windows().find(|[one, next]| one == next) {
        Some([name, _]) => Err(format!("it has the key `{name}` twice")),
        None => Ok(()),
    }
}

pub(crate) fn value_of(bytes: &[u8], syntax: Syntax) -> Result<Value, String> {
    parse(bytes, syntax)?.to_serde_value().ok_or_else(|| "it is not valid JSON".into())
}

/// The file's bytes, with a byte order mark if the original had one.
pub(crate) fn print(root: &CstRootNode, original: &[u8]) -> Vec<u8> {
    let mark = if original.starts_with(BOM) { BOM } else { b"" };
    [mark, root.to_string().as_bytes()].concat()
}

pub(crate) fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(switch) => CstInputValue::Bool(*switch),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
