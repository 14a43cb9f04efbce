//! The flags that make a long-running command record calls.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::cases::{Choice, Recorder};
use crate::loader::Setup;
use crate::runtime::Size;

#[derive(clap::Args)]
pub struct RecordArgs {
    /// Save each failing call in this folder, as a case that `trimtab test` replays
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    /// Record every call
    #[arg(long, requires = "record")]
    record_all: bool,
    /// Record every call for one object, such as 'Deployment shop/web', and no others
    #[arg(long, requires = "record", conflicts_with = "record_all", value_parser = object, value_name = "OBJECT")]
    record_object: Option<String>,
    /// Beyond this, the oldest recordings are deleted
    #[arg(long, requires = "record", default_value = "100Mi", value_name = "SIZE")]
    record_limit: Size,
}

impl RecordArgs {
    pub fn add_to(&self, setup: Setup) -> Result<Setup> {
        let Some(folder) = &self.record else { return Ok(setup) };
        let choice = match &self.record_object {
            Some(name) => Choice::Object(name.clone()),
            None if self.record_all => Choice::All,
            None => Choice::Failing,
        };
        let recorder = Recorder::start(folder, choice, self.record_limit.0)?;
        Ok(Setup { witness: Some(Arc::new(recorder)), ..setup })
    }
}

fn object(text: &str) -> Result<String> {
    // `Kind/name` is how kubectl and `explain` spell it.
    let parts = text.trim().split_once([' ', '/']);
    let (kind, name) = parts.context("it must be `Kind name` or `Kind namespace/name`")?;
    Ok(format!("{kind} {}", name.trim()))
}
