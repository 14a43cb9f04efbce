//! The stores: one suite for both, and what only a cluster can show.

mod applies;
mod confirming;
mod connect;
mod credentials;
mod discovery;
mod faults;
mod harness;
mod rig;
mod suite;
mod watches;
mod writes;
