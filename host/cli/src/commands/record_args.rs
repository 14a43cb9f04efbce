//! The flags that make a long-running command record calls.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use trimtab_core::kind_name::ObjectName;
use trimtab_load::Loader;
use trimtab_wasm::Size;

use crate::testing::{CallFilter, Recorder};

#[derive(clap::Args)]
pub struct RecordArgs {
    /// Save each failing call in this folder, as a case that `trimtab test` replays
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    /// Record every call
    #[arg(long, requires = "record")]
    record_all: bool,
    /// Record every call for one object, such as 'Deployment shop/web', and no others
    #[arg(long, requires = "record", conflicts_with = "record_all", value_name = "OBJECT")]
    record_object: Option<ObjectName>,
    /// Beyond this, the oldest recordings are deleted
    #[arg(long, requires = "record", default_value = "100Mi", value_name = "SIZE")]
    record_limit: Size,
}

impl RecordArgs {
    pub fn add_to(&self, mut loader: Loader) -> Result<Loader> {
        let Some(folder) = &self.record else { return Ok(loader) };
        let filter = match &self.record_object {
            Some(name) => CallFilter::Object(name.clone()),
            None if self.record_all => CallFilter::All,
            None => CallFilter::Failing,
        };
        let recorder = Arc::new(Recorder::start(folder, filter, self.record_limit.0)?);
        loader.new_observer = Some(Box::new(move |plugin, guest| recorder.observer(plugin, guest)));
        Ok(loader)
    }
}
