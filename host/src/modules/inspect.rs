//! What a file is, before it is let near a call.

use wasmtime::component::Component;
use wasmtime::component::types::ComponentItem;

use super::{MEBIBYTES, ModuleKind};
use crate::runtime::{Rule, Runtime, Sandbox};
use crate::text;

const PATHS: &str = "callgate:policy/paths@0.1.0";

/// Compiles a component, and checks its world and its imports.
pub(super) fn compile(sandbox: &Sandbox, wasm: &[u8]) -> Result<(Component, ModuleKind), String> {
    match wasm {
        _ if wasm.len() > MEBIBYTES << 20 => return Err(format!("it is larger than {MEBIBYTES} MiB")),
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
            return Err("it is a core module, and must be a component. See docs/modules.md".into());
        }
        [0, b'a', b's', b'm', ..] => {}
        _ => return Err("it is not a WebAssembly file".into()),
    }
    let component =
        sandbox.compile(wasm).map_err(|error| format!("it is not a valid component: {}", error.root_cause()))?;
    Ok((component.clone(), kind(&component)?))
}

pub(super) fn kind(component: &Component) -> Result<ModuleKind, String> {
    let (engine, world) = (component.engine(), component.component_type());
    let exports = |start: &str| world.exports(engine).any(|(name, _)| name.starts_with(start));
    let is_engine = exports("callgate:policy/approval@");
    // Types alone give a module nothing to call.
    let is_inert = |item: &ComponentItem| matches!(item, ComponentItem::Type(_));
    let refused = world.imports(engine).filter(|(name, import)| match &import.ty {
        ComponentItem::ComponentInstance(instance) => {
            !(is_engine && *name == PATHS || instance.exports(engine).all(|(_, export)| is_inert(&export.ty)))
        }
        item => !is_inert(item),
    });
    let refused: Vec<&str> = refused.map(|(name, _)| text::start(name, 100)).take(20).collect();
    if !refused.is_empty() {
        return Err(format!("it imports {}, which callgate does not offer", refused.join(", ")));
    }
    let (kind, fits) = match () {
        () if is_engine => (ModuleKind::Engine, Runtime::new(component, "").map(drop)),
        () if exports("judge") => (ModuleKind::Rule, Rule::new(component).map(drop)),
        () => return Err("its world is neither `rule`, which exports `judge`, nor `engine`".into()),
    };
    fits.map(|()| kind).map_err(|error| format!("it does not fit its world: {error:#}"))
}

/// The names of what a component imports and exports.
pub(super) fn names(component: &Component) -> [Vec<String>; 2] {
    let (engine, world) = (component.engine(), component.component_type());
    [
        world.imports(engine).map(|(name, _)| name.into()).collect(),
        world.exports(engine).map(|(name, _)| name.into()).collect(),
    ]
}
