//! A plugin with an allocator of its own, which is only compiled. It fails to compile if the SDK
//! sets an allocator without its `allocator` feature, or loses an item that only WebAssembly has.
//!
//! ```sh
//! cargo clippy -p trimtab-sdk --target wasm32-unknown-unknown --no-default-features --test wasm32
//! ```

#![cfg(all(target_arch = "wasm32", not(feature = "allocator")))]

#[path = "../../../tests/compatibility/0.1/sdk_items.rs"]
mod items_0_1;

#[global_allocator]
static ALLOCATOR: std::alloc::System = std::alloc::System;
