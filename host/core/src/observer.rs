//! An exact record of one call, for whoever wants to save it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use trimtab_contract::admission::Verdict;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::outcome::{Outcome, Refusal};
use trimtab_contract::sources::FetchError;
use trimtab_contract::staged::Staged;
use trimtab_contract::{ObjectKey, Time};

use crate::guest::{Answer, CallError, Read, Reads};
use crate::secrets::{Masked, Secrets};

/// The most fetched content that the record of one call holds.
const MAX_FETCHED_BYTES: usize = 4 << 20;

/// Observes the calls of one plugin. It runs on the call's own thread, so it must not block.
pub trait CallObserver: Send + Sync {
    /// Returns whether the observer wants the record of this call, which is costly to make.
    fn wants(&self, call: &CallSummary) -> bool;
    fn observe(&self, record: CallRecord);
}

/// What a call was for, and what went wrong in it.
pub struct CallSummary {
    pub object: ObjectKey,
    /// The plural under which the object's kind is served.
    pub plural: String,
    pub now: Time,
    pub problems: Vec<Masked<String>>,
}

/// All that a guest was given and returned. Its Secret values are not masked yet.
pub struct CallRecord {
    pub summary: CallSummary,
    pub exchange: Exchange,
    pub reads: Vec<(Read, Result<Answer, ReadError>)>,
    /// Whether a failed fetch stands in `reads` for content that is too large to keep.
    pub is_abridged: bool,
    pub secrets: Secrets,
}

/// What the guest was given, and what it returned before the host checked it.
pub enum Exchange {
    Reconcile {
        subject: String,
        leaving: bool,
        refusals: Vec<Refusal>,
        result: Result<Outcome, CallError>,
        staged: Vec<Staged>,
    },
    Admit {
        request: String,
        result: Result<Verdict, CallError>,
    },
}

/// Passes reads through, and keeps each with its answer.
pub(crate) struct RecordingReads {
    reads: Arc<dyn Reads>,
    observer: Arc<dyn CallObserver>,
    recorded: Mutex<Vec<(Read, Result<Answer, ReadError>)>>,
    fetched_bytes: AtomicUsize,
}

impl RecordingReads {
    /// Returns what the guest should read from. That is recorded only if there is an observer.
    pub fn wrap(
        reads: Arc<dyn Reads>,
        observer: Option<Arc<dyn CallObserver>>,
    ) -> (Arc<dyn Reads>, Option<Arc<Self>>) {
        let Some(observer) = observer else { return (reads, None) };
        let recording =
            Arc::new(Self { reads, observer, recorded: Mutex::default(), fetched_bytes: 0.into() });
        (recording.clone(), Some(recording))
    }

    /// Hands the call's record to the observer, if that wants it.
    pub fn finish(
        &self,
        summary: CallSummary,
        exchange: Exchange,
        secrets: impl FnOnce() -> Secrets,
    ) {
        if self.observer.wants(&summary) {
            let reads = std::mem::take(&mut *self.recorded.lock());
            let is_abridged = self.fetched_bytes.load(Ordering::Relaxed) > MAX_FETCHED_BYTES;
            let secrets = secrets();
            self.observer.observe(CallRecord { summary, exchange, reads, is_abridged, secrets });
        }
    }

    /// Returns the answer as the record keeps it.
    fn kept(&self, answer: &Answer) -> Result<Answer, ReadError> {
        let size = match answer {
            Answer::Fetched(Ok(artifact)) => artifact.blobs.iter().map(|it| it.content.len()).sum(),
            Answer::Response(Some(response)) => response.body.len(),
            _ => return Ok(answer.clone()),
        };
        let why = "it is too large to record".to_owned();
        match self.fetched_bytes.fetch_add(size, Ordering::Relaxed) + size <= MAX_FETCHED_BYTES {
            true => Ok(answer.clone()),
            false if matches!(answer, Answer::Response(_)) => Err(ReadError::Unavailable(why)),
            false => Ok(Answer::Fetched(Err(FetchError::Failed(why)))),
        }
    }
}

impl Reads for RecordingReads {
    fn read(&self, read: Read) -> Result<Answer, ReadError> {
        let recorded = read.recorded();
        let answer = self.reads.read(read);
        let kept = answer.as_ref().map_err(Clone::clone).and_then(|answer| self.kept(answer));
        self.recorded.lock().push((recorded, kept));
        answer
    }

    fn stage(&self, staged: Staged) -> Result<(), CallError> {
        self.reads.stage(staged)
    }
}
