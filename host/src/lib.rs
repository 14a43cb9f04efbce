pub mod engine;
pub mod runtime;
pub mod secrets;
pub mod store;
pub mod text;
