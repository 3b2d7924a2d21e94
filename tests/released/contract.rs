//! The released WIT never changes. It is decoded from the released components, so no second copy is kept.

use std::collections::BTreeSet;
use std::fs;

use wit_component::DecodedWasm;
use wit_parser::{Function, Handle, Resolve, Type, TypeDefKind, TypeId, WorldId, WorldItem};

use super::{fixture, repository_file};

/// One line for each function and type that a world imports or exports, with its whole structure.
type Items = BTreeSet<String>;

fn items(wit: &Resolve, world: WorldId) -> Items {
    let world = &wit.worlds[world];
    let mut lines = Items::new();
    for (side, entries) in [("import", &world.imports), ("export", &world.exports)] {
        for (key, item) in entries {
            let name = wit.name_world_key(key);
            for member in members(wit, item) {
                lines.insert(format!("{side} {name} {member}"));
            }
        }
    }
    lines
}

fn members(wit: &Resolve, item: &WorldItem) -> Vec<String> {
    match item {
        WorldItem::Function(function) => vec![signature(wit, function)],
        WorldItem::Type { id, .. } => vec![definition(wit, *id)],
        WorldItem::Interface { id, .. } => {
            let interface = &wit.interfaces[*id];
            let mut members = vec![String::from("interface")];
            members.extend(interface.types.iter().map(|(name, id)| format!("{name} = {}", definition(wit, *id))));
            members.extend(interface.functions.values().map(|function| signature(wit, function)));
            members
        }
    }
}

fn signature(wit: &Resolve, function: &Function) -> String {
    let params = list(function.params.iter().map(|param| format!("{}: {}", param.name, shape(wit, param.ty))));
    let kind = if function.kind.is_async() { "async func" } else { "func" };
    format!("{}: {kind}({params}) -> {}", function.name, optional(wit, function.result))
}

/// A type with every name of another type replaced by that type's own structure.
fn shape(wit: &Resolve, of: Type) -> String {
    match of {
        Type::Id(id) => definition(wit, id),
        primitive => format!("{primitive:?}"),
    }
}

fn definition(wit: &Resolve, id: TypeId) -> String {
    match &wit.types[id].kind {
        TypeDefKind::Type(alias) => shape(wit, *alias),
        TypeDefKind::Record(record) => {
            let fields = record.fields.iter().map(|field| format!("{}: {}", field.name, shape(wit, field.ty)));
            format!("record {{{}}}", list(fields))
        }
        TypeDefKind::Variant(variant) => {
            let cases = variant.cases.iter().map(|case| format!("{}({})", case.name, optional(wit, case.ty)));
            format!("variant {{{}}}", list(cases))
        }
        TypeDefKind::Enum(choice) => format!("enum {{{}}}", list(choice.cases.iter().map(|case| case.name.clone()))),
        TypeDefKind::List(item) => format!("list<{}>", shape(wit, *item)),
        TypeDefKind::Option(item) => format!("option<{}>", shape(wit, *item)),
        TypeDefKind::Result(result) => format!("result<{}, {}>", optional(wit, result.ok), optional(wit, result.err)),
        TypeDefKind::Resource => format!("resource {}", wit.types[id].name.as_deref().unwrap()),
        TypeDefKind::Handle(Handle::Own(resource)) => format!("own<{}>", definition(wit, *resource)),
        TypeDefKind::Handle(Handle::Borrow(resource)) => format!("borrow<{}>", definition(wit, *resource)),
        // The release has no other kind of type, so its name is enough to show a difference.
        other => other.as_str().into(),
    }
}

fn optional(wit: &Resolve, of: Option<Type>) -> String {
    of.map_or_else(|| "_".into(), |of| shape(wit, of))
}

fn list(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}

fn items_of_component(wasm: &[u8]) -> Items {
    let DecodedWasm::Component(wit, world) = wit_component::decode(wasm).unwrap() else {
        panic!("it is a package, and not a component")
    };
    items(&wit, world)
}

fn items_of_world(wit: &Resolve, name: &str) -> Items {
    let (_, package) =
        wit.packages.iter().find(|(_, package)| package.name.to_string() == "callgate:policy@0.1.0").unwrap();
    items(wit, package.worlds[name])
}

fn todays_wit() -> Resolve {
    let mut wit = Resolve::new();
    wit.push_dir(repository_file("wit")).unwrap();
    wit
}

/// How the two released worlds differ in `wit`. Between them they hold every released interface.
fn changes(wit: &Resolve) -> Vec<String> {
    let mut engine = items_of_component(&fixture("engine.wasm"));
    // This export serves the benchmarks, and was never in `wit/`.
    engine.retain(|item| !item.starts_with("export parse-only "));

    let mut rule = items_of_component(&fixture("rule.wasm"));
    // A component imports only the types that it uses. The engine uses them all.
    rule.extend(engine.iter().filter(|item| item.starts_with("import callgate:policy/types@0.1.0 ")).cloned());

    let mut changes = Vec::new();
    for (world, released) in [("engine", engine), ("rule", rule)] {
        let today = items_of_world(wit, world);
        changes.extend(released.difference(&today).map(|item| format!("{world} lost {item}")));
        changes.extend(today.difference(&released).map(|item| format!("{world} gained {item}")));
    }
    changes
}

#[test]
fn the_released_interfaces_and_worlds_are_unchanged() {
    let changes = changes(&todays_wit());
    assert!(changes.is_empty(), "add a new interface or world instead:\n{}", changes.join("\n"));
}

#[test]
fn a_field_that_is_added_to_a_record_is_noticed() {
    let mut wit = todays_wit();
    for (_, definition) in wit.types.iter_mut() {
        if let TypeDefKind::Record(record) = &mut definition.kind
            && definition.name.as_deref() == Some("spend")
        {
            let mut field = record.fields[0].clone();
            field.name = "added".into();
            record.fields.push(field);
        }
    }
    let changes = changes(&wit);
    for start in ["engine gained import callgate:policy/types@0.1.0 spend", "rule gained export judge"] {
        assert!(changes.iter().any(|change| change.starts_with(start) && change.contains("added")), "{start}");
    }
}

#[test]
fn todays_engine_fits_the_released_host() {
    let released = items_of_component(&fixture("engine.wasm"));
    let today = items_of_component(&fs::read(repository_file("host/engine.wasm")).unwrap());

    let new_imports: Vec<_> = today.difference(&released).filter(|item| item.starts_with("import ")).collect();
    assert!(new_imports.is_empty(), "the released host would refuse these: {new_imports:#?}");

    let lost_exports: Vec<_> = released.difference(&today).filter(|item| item.starts_with("export ")).collect();
    assert!(lost_exports.is_empty(), "the released host would miss these: {lost_exports:#?}");
}
