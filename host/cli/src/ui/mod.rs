//! The page of `trimtab ui`, and the JSON that it draws.
//!
//! A [`Feed`] gives snapshots of a cluster or of files, the [`Site`] holds the newest, and the
//! `routes` answer from it. The page itself is in `page/`, and is served as it is written.

mod assets;
mod audit;
mod feed;
mod files;
mod guard;
mod plan;
mod plugins;
mod routes;
mod site;
mod views;

pub use audit::Audit;
pub use feed::{ClusterFeed, Feed};
pub use files::FileFeed;
pub use plan::read_plan;
pub use routes::router;
pub use site::Site;
