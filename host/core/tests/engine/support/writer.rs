//! A write layer that lists what the engine sends, and lets a test get in its way.

use std::sync::Arc;

use parking_lot::Mutex;
use trimtab_core::store::memory::MemoryStore;
use trimtab_core::store::{
    CachedObject, Operation, RefusalReason, Removal, StoreWriter, Write, WriteError,
};

type Hook = Box<dyn FnMut(&mut Write, &MemoryStore) -> Result<(), WriteError> + Send>;

pub struct TestWriter {
    store: Arc<MemoryStore>,
    sent: Mutex<Vec<String>>,
    hook: Mutex<Hook>,
    /// The most deletions that one removal may have.
    pub deletion_budget: Mutex<u32>,
}

impl TestWriter {
    pub fn new(store: Arc<MemoryStore>) -> Self {
        Self {
            store,
            sent: Mutex::default(),
            hook: Mutex::new(Box::new(|_, _| Ok(()))),
            deletion_budget: Mutex::new(u32::MAX),
        }
    }

    /// Returns the requests since the last call, failed ones too, each as `VERB NAME`.
    pub fn take_sent(&self) -> Vec<String> {
        std::mem::take(&mut self.sent.lock())
    }

    /// Runs `hook` before every write. It may fail the write, rewrite it as a webhook would, or
    /// change the store first as another client would.
    pub fn before_each(
        &self,
        hook: impl FnMut(&mut Write, &MemoryStore) -> Result<(), WriteError> + Send + 'static,
    ) {
        *self.hook.lock() = Box::new(hook);
    }

    /// Fails every write to an object of this name.
    pub fn fail(&self, name: &'static str, error: WriteError) {
        self.before_each(
            move |write, _| if write.target.name == name { Err(error.clone()) } else { Ok(()) },
        );
    }

    /// Lets every write through again.
    pub fn heal(&self) {
        self.before_each(|_, _| Ok(()));
    }
}

impl StoreWriter for TestWriter {
    fn write(&self, write: &Write) -> Result<Option<Arc<CachedObject>>, WriteError> {
        let verb = match write.operation {
            Operation::Create { .. } => "create",
            Operation::Apply { .. } => "apply",
            Operation::Merge { status: true, .. } => "patch-status",
            Operation::Merge { .. } => "patch",
            Operation::Delete { .. } => "delete",
            Operation::Evict { .. } => "evict",
            Operation::Scale { .. } => "scale",
        };
        self.sent.lock().push(format!("{verb} {}", write.target.name));
        let mut write = write.clone();
        self.hook.lock()(&mut write, &self.store)?;
        self.store.write(&write)
    }

    fn begin_removal(&self, removal: &Removal) -> Result<(), WriteError> {
        match removal.deletions {
            count if count <= *self.deletion_budget.lock() => Ok(()),
            count => Err(WriteError::refused(
                RefusalReason::DeletionsStopped,
                format!("{count} are too many"),
            )),
        }
    }
}
