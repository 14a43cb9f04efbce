//! Compiles the built-in plugins to components, for `src/builtins.rs` to embed.

use std::path::{Path, PathBuf};
use std::process::{Command, exit};
use std::{env, fs};

const PLUGINS: [&str; 5] = ["app-discovery", "app-state", "bundle", "conditions", "policy"];
const TARGET: &str = "wasm32-unknown-unknown";

/// For packagers: a folder of components that were built beforehand, to embed as they are.
const PREBUILT: &str = "TRIMTAB_PREBUILT_PLUGINS";

fn main() {
    println!("cargo::rerun-if-env-changed={PREBUILT}");
    println!("cargo::rustc-env=TRIMTAB_TARGET={}", env::var("TARGET").expect("cargo sets TARGET"));
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let built = match env::var_os(PREBUILT).map(PathBuf::from) {
        Some(folder) => {
            println!("cargo::rerun-if-changed={}", folder.display());
            folder
        }
        None => compile(&out),
    };
    for plugin in PLUGINS {
        let component = built.join(format!("trimtab_{}.wasm", plugin.replace('-', "_")));
        if let Err(error) = fs::copy(&component, out.join(format!("{plugin}.wasm"))) {
            fail(&format!("cannot embed {}: {error}", component.display()));
        }
    }
}

fn compile(out: &Path) -> PathBuf {
    for input in ["../plugins", "../libs", "../wit", "../Cargo.toml", "../Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
    }
    require_target();
    // The outer cargo holds the lock on its own folder. This one is beside it, above
    // `PROFILE/build/PACKAGE/out`, so that every profile and clippy share one build.
    let target_dir = out.ancestors().nth(4).unwrap_or(out).join("plugins");
    // One at a time and as a cdylib alone: cargo skips link-time optimisation beside an rlib.
    for plugin in PLUGINS {
        let mut cargo = Command::new(env::var_os("CARGO").expect("cargo sets CARGO"));
        cargo.current_dir("..").args([
            "rustc",
            "--locked",
            "--profile=plugin",
            "--crate-type=cdylib",
        ]);
        cargo.arg(format!("--package=trimtab-{plugin}")).args(["--target", TARGET]);
        cargo.arg("--target-dir").arg(&target_dir);
        // These are meant for the host, and would replace the flags in `.cargo/config.toml`.
        for inherited in ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER"] {
            cargo.env_remove(inherited);
        }
        if !cargo.status().is_ok_and(|status| status.success()) {
            // Only a failed build script has its output shown, and with it the compiler's errors.
            exit(1);
        }
    }
    target_dir.join(TARGET).join("plugin")
}

fn require_target() {
    let rustc = env::var_os("RUSTC").expect("cargo sets RUSTC");
    let output = Command::new(rustc).args(["--print=target-libdir", "--target", TARGET]).output();
    let libraries = output.map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned());
    if !libraries.is_ok_and(|folder| Path::new(&folder).is_dir()) {
        fail(&format!(
            "The {TARGET} target is missing: run `rustup target add {TARGET}`, or `make build`, \
             which installs it."
        ));
    }
}

/// Fails the build with this one line and nothing else.
fn fail(message: &str) -> ! {
    println!("cargo::error={message}");
    exit(0);
}
