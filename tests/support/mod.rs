//! What the tests share.

pub mod cluster;
pub mod controller;
pub mod guests;
pub mod project;
pub mod server;
