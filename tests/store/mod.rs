//! The stores: one suite for both, and the faults that only a cluster has.

mod harness;
