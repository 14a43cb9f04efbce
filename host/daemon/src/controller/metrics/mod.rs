//! The controller's metrics.

mod collector;
mod custom;
mod passes;

pub use collector::ControllerCollector;
pub use passes::PassMetrics;
