//! What a file is, before it is let near a call.

use serde::{Deserialize, Serialize};
use wasmtime::component::Component;
use wasmtime::component::types::ComponentItem;

use super::engine::Engine;
use super::rule::Rule;
use crate::text;

pub const MODULE_MEBIBYTES: usize = 64;

/// The one import of an engine, at any version. The linker then refuses a version that is not compatible.
const PATHS: &str = "callgate:policy/paths@";
const APPROVAL: &str = "callgate:policy/approval@";

/// Which world a module has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ModuleKind {
    /// It can add asks and denies.
    Rule,
    /// It takes the place of the built-in engine.
    Engine,
}

/// A component that fits one of the two worlds.
pub struct Inspected {
    pub(crate) component: Component,
    pub(crate) kind: ModuleKind,
}

impl Inspected {
    pub fn imports(&self) -> Vec<String> {
        self.component.component_type().imports(self.component.engine()).map(|(name, _)| name.into()).collect()
    }

    pub fn exports(&self) -> Vec<String> {
        self.component.component_type().exports(self.component.engine()).map(|(name, _)| name.into()).collect()
    }
}

pub(super) fn compile(wasmtime: &wasmtime::Engine, wasm: &[u8]) -> Result<Inspected, String> {
    if wasm.len() > MODULE_MEBIBYTES << 20 {
        return Err(format!("it is larger than {MODULE_MEBIBYTES} MiB"));
    }
    if !wasm.starts_with(b"\0asm") {
        return Err("it is not a WebAssembly file".into());
    }
    if wasm.starts_with(b"\0asm\x01\0\0\0") {
        return Err("it is a core module, and must be a component. See docs/modules.md".into());
    }
    let component = super::compiler::compile(wasmtime, wasm)
        .map_err(|error| format!("it is not a valid component: {}", error.root_cause()))?;
    let kind = kind_of(&component)?;
    Ok(Inspected { component, kind })
}

/// Exports that this host does not know are ignored, so that a later engine can run in it.
pub(crate) fn kind_of(component: &Component) -> Result<ModuleKind, String> {
    let world = component.component_type();
    let exports = |start: &str| world.exports(component.engine()).any(|(name, _)| name.starts_with(start));
    let is_engine = exports(APPROVAL);
    let mut refused = Vec::new();
    for (name, import) in world.imports(component.engine()) {
        let is_offered = is_engine && name.starts_with(PATHS);
        if !is_offered && !is_only_types(&import.ty, component.engine()) && refused.len() < 20 {
            refused.push(text::start(name, 100));
        }
    }
    if !refused.is_empty() {
        return Err(format!("it imports {}, which callgate does not offer", refused.join(", ")));
    }
    let unfit = |error: wasmtime::Error| format!("it does not fit its world: {error:#}");
    if is_engine {
        Engine::new(component, "").and_then(|engine| engine.check_world()).map_err(unfit)?;
        Ok(ModuleKind::Engine)
    } else if exports("judge") {
        Rule::new(component).map_err(unfit)?;
        Ok(ModuleKind::Rule)
    } else {
        Err("its world is neither `rule`, which exports `judge`, nor `engine`".into())
    }
}

/// Types alone give a module nothing to call.
fn is_only_types(item: &ComponentItem, wasmtime: &wasmtime::Engine) -> bool {
    let is_type = |item: &ComponentItem| matches!(item, ComponentItem::Type(_));
    match item {
        ComponentItem::ComponentInstance(instance) => instance.exports(wasmtime).all(|(_, export)| is_type(&export.ty)),
        item => is_type(item),
    }
}
