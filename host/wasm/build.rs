//! Passes the target triple on to `src/precompiled.rs`, since cargo tells it only to build scripts.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = std::env::var("TARGET").expect("cargo sets TARGET");
    println!("cargo::rustc-env=TRIMTAB_TARGET={target}");
}
