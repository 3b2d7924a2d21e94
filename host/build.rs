//! Links a release binary for a quick start on Linux. `docs/performance.md` says what each step saves.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=hot-functions.txt");
    let is_static = variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if !variable("TARGET").ends_with("-linux-gnu") || variable("PROFILE") != "release" || is_static {
        return Ok(());
    }
    let out = PathBuf::from(variable("OUT_DIR"));
    let script = out.join("hot-functions.ld");
    fs::write(&script, gathering(include_str!("hot-functions.txt")))?;
    let wishes = [
        // A hook would otherwise fault in a page for every few functions.
        format!("-T{}", script.display()),
        // One shared library fewer to load.
        "-Wl,--whole-archive,-l:libgcc_eh.a,--no-whole-archive".into(),
    ];
    for argument in wishes {
        if links_with(&argument, &out)? {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
    Ok(())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// A linker script that puts these functions side by side. A name that matches nothing does no harm.
fn gathering(names: &str) -> String {
    let sections: String = names.lines().map(|name| format!(".text.{name} .text.unlikely.{name}\n")).collect();
    format!("SECTIONS {{ .text.hot : {{ *({sections}) }} }} INSERT BEFORE .text;\n")
}

/// Whether this build's linker takes the argument. Neither mold nor gold takes the script.
fn links_with(argument: &str, out: &Path) -> io::Result<bool> {
    let mut rustc = Command::new(variable("RUSTC"))
        .args(["-", "--target", &variable("TARGET"), "--out-dir"])
        .arg(out)
        .args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'))
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .arg(format!("-Clink-arg={argument}"))
        .stdin(Stdio::piped())
        .spawn()?;
    rustc.stdin.take().map(|mut source| source.write_all(b"fn main() {}")).transpose()?;
    Ok(rustc.wait()?.success())
}
