//! The limits on what one evaluation may cost.

/// The API server stops at a cost of a million, and a unit of its cost is a few of our steps.
pub const MAX_STEPS: u32 = 5_000_000;
/// The most bytes that one evaluation may allocate.
pub const MAX_BYTES: usize = 32 << 20;
pub const TOO_COSTLY: &str = "operation cancelled: actual cost limit exceeded";
