//! Links the binary at a fixed address on Linux.
//!
//! Otherwise the loader rewrites some 48,000 pointers before every hook. The heap, the stack, the libraries and the
//! sandbox stay randomised. `CALLGATE_PIE=1` at build time keeps the program so too, as a server may prefer.

use std::env;

fn main() {
    println!("cargo::rerun-if-env-changed=CALLGATE_PIE");
    let is_static = env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu"))
        && !is_static
        && env::var_os("CALLGATE_PIE").is_none()
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
