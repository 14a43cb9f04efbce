//! The group and kind of an Application.

pub const GROUP: &str = "app.k8s.io";
pub const KIND: &str = "Application";
