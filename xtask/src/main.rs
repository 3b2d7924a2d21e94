//! `cargo xtask engine` rebuilds `host/engine.wasm`. With `--check`, it compares instead.
//! `cargo xtask module FOLDER` builds the rule module in that folder, and prints the component's path.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

const TARGET: &str = "wasm32-unknown-unknown";
const ENGINE: &[&str] = &["--package", "callgate-engine", "--profile", "engine", "--locked"];
const SOURCES: &[&str] =
    &["wit", "policies", "guest/src", "guest/build.rs", "guest/programs", "guest/prices.txt", "guest/Cargo.toml"];

fn root() -> &'static Path {
    let own = Path::new(env!("CARGO_MANIFEST_DIR"));
    own.parent().unwrap_or(own)
}

fn hex(digest: &[u8]) -> String {
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn hash_tree(path: &Path, hasher: &mut Sha256) -> Result<()> {
    if path.is_dir() && !path.ends_with("policies/modules") {
        let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        entries.sort();
        return entries.iter().try_for_each(|entry| hash_tree(entry, hasher));
    }
    if path.extension().is_some_and(|extension| ["rs", "toml", "txt", "wit"].iter().any(|known| extension == *known)) {
        let text = fs::read_to_string(path)?.replace("\r\n", "\n");
        hasher.update(format!("{}\0{text}\0", path.strip_prefix(root())?.display()));
    }
    Ok(())
}

/// The text of `host/engine.sha256`. The host takes the first digest as the engine's identity.
fn digests(engine: &[u8]) -> Result<String> {
    let mut sources = Sha256::new();
    SOURCES.iter().try_for_each(|source| hash_tree(&root().join(source), &mut sources))?;
    Ok(format!("{}  engine.wasm\n{}  its sources\n", hex(&Sha256::digest(engine)), hex(&sources.finalize())))
}

fn output() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").map_or_else(|| "target".into(), PathBuf::from)).join("guest")
}

/// Builds a crate's library as a component. `choice` is cargo's arguments for it.
fn build(choice: &[&str]) -> Result<Vec<u8>> {
    let found = Command::new(root().join("scripts/wasm-toolchain")).stderr(Stdio::inherit()).output()?;
    ensure!(found.status.success(), "there is no toolchain for {TARGET}");
    let tools = PathBuf::from(String::from_utf8(found.stdout)?.trim());
    let cargo = || {
        let mut command = Command::new(tools.join("cargo"));
        command.current_dir(root()).env("RUSTC", tools.join("rustc"));
        command
    };
    ensure!(cargo().args(["fetch", "--target", TARGET]).status()?.success(), "cargo fetch failed");
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let mut flags = vec!["-Ctarget-feature=+simd128".to_owned(), "-Clink-arg=-zstack-size=4194304".to_owned()];
    flags.push(format!("--remap-path-prefix={}=callgate", root().display()));
    for registry in fs::read_dir(home.context("cargo has no home folder")?.join("registry/src"))? {
        flags.push(format!("--remap-path-prefix={}=crates", registry?.path().display()));
    }
    let built = cargo()
        .args(["rustc", "--lib", "--crate-type", "cdylib", "--message-format", "json-render-diagnostics"])
        .args(choice)
        .args(["--target", TARGET, "--target-dir"])
        .arg(output())
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(built.status.success(), "it did not build");
    let messages = String::from_utf8(built.stdout)?;
    let module = fs::read(messages.split('"').rfind(|word| word.ends_with(".wasm")).context("cargo made no module")?)?;
    wit_component::ComponentEncoder::default().module(&module)?.validate(true).encode()
}

fn main() -> Result<()> {
    let path = root().join("host/engine.wasm");
    match env::args().skip(1).collect::<Vec<_>>().join(" ").as_str() {
        "engine" => {
            let engine = build(ENGINE)?;
            fs::write(path.with_extension("sha256"), digests(&engine)?)?;
            fs::write(&path, &engine)?;
            println!("host/engine.wasm: {} bytes", engine.len());
        }
        "engine --check" => ensure!(
            build(ENGINE)? == fs::read(path)?,
            "host/engine.wasm differs from a fresh build: run `cargo xtask engine`"
        ),
        words => {
            let folder =
                words.strip_prefix("module ").context("usage: cargo xtask engine [--check] | module FOLDER")?;
            let folder = Path::new(folder).canonicalize().with_context(|| folder.to_owned())?;
            let component = build(&["--release", "--manifest-path", &folder.join("Cargo.toml").to_string_lossy()])?;
            let path = output().join(folder.file_name().unwrap_or_default()).with_extension("wasm");
            fs::write(&path, component)?;
            println!("{}", path.display());
        }
    }
    Ok(())
}

#[test]
fn the_committed_engine_is_built_from_these_sources() {
    let engine = fs::read(root().join("host/engine.wasm")).unwrap();
    let recorded = fs::read_to_string(root().join("host/engine.sha256")).unwrap().replace("\r\n", "\n");
    assert_eq!(recorded, digests(&engine).unwrap(), "the engine's sources have changed: run `cargo xtask engine`");
}
