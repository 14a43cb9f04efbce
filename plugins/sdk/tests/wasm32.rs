//! A plugin with an allocator of its own. It is only compiled, and fails to compile if the SDK
//! sets an allocator without its `allocator` feature.
//!
//! ```sh
//! cargo clippy -p trimtab-sdk --target wasm32-unknown-unknown --no-default-features --test wasm32
//! ```

#![cfg(all(target_arch = "wasm32", not(feature = "allocator")))]

use trimtab_sdk::prelude::*;

#[global_allocator]
static ALLOCATOR: std::alloc::System = std::alloc::System;

struct Idle;

impl Plugin for Idle {
    type Config = NoConfig;

    fn new(_: NoConfig) -> Result<Self> {
        Ok(Self)
    }

    fn manifest(&self) -> Manifest {
        Manifest::new("idle", "1.0.0")
    }
}

trimtab_sdk::export!(Idle);
