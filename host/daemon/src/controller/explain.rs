//! What `trimtab explain` asks a running controller, and what it is told.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use trimtab_contract::{ObjectKey, Time};
use trimtab_core::engine::{Cause, Dependency, Pass, WriteRecord};
use trimtab_core::kind_name::KindName;
use trimtab_core::secrets::Masked;
use trimtab_core::text::cut;

const MAX_LINES: usize = 20;
const MAX_FIELDS: usize = 8;
const MAX_LINE_BYTES: usize = 1024;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExplainRequest {
    pub kind: KindName,
    pub name: String,
    /// If no namespace is given, subjects in every namespace match.
    pub namespace: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct ExplainResponse {
    /// The current time by the controller's clock, which every time in the response goes by.
    pub now: Time,
    /// Whether the replica runs passes. A standby does not, and knows at most what it did while it
    /// led.
    pub working: bool,
    pub lease: String,
    pub subjects: Vec<Explanation>,
}

/// The state of one subject under one plugin.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub plugin: String,
    pub subject: ObjectKey,
    pub last_pass: LastPass,
    /// The writes of the last pass that wrote anything, which is seldom the last pass.
    pub last_writes: Option<LastWrites>,
    pub report: Option<Masked<Box<RawValue>>>,
    /// If no pass is scheduled, the subject waits for a change to itself or to something that the
    /// plugin read.
    pub next_pass: Option<NextPass>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LastPass {
    pub at: Time,
    pub cause: String,
    pub result: PassResult,
    pub duration_ms: u64,
    pub reads: Lines,
    pub problems: Lines,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct LastWrites {
    pub at: Time,
    /// Whether the writes were sent, and not only planned.
    pub sent: bool,
    pub writes: Lines,
}

#[derive(Serialize, Deserialize)]
pub struct NextPass {
    pub at: Time,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PassResult {
    Ok,
    Retry,
    Conflict,
    Refused,
    Failed,
}

/// A short list of texts in one allocation, since every subject keeps several.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Vec<String>", into = "Vec<String>")]
pub struct Lines(Box<str>);

impl ExplainRequest {
    /// Returns whether the request names this subject, whose kind is served as `plural`.
    pub fn is_about(&self, subject: &ObjectKey, plural: &str) -> bool {
        subject.name == self.name
            && (self.namespace.is_none() || self.namespace == subject.namespace)
            && self.kind.matches(&subject.group_kind(), plural)
    }
}

impl LastPass {
    pub fn of(pass: &Pass, cause: &Cause) -> Self {
        let reads = pass.reads.iter().filter(|read| !matches!(read, Dependency::Kind(_)));
        let mut reads: Vec<_> = reads.map(Dependency::to_string).collect();
        reads.sort_unstable();
        Self {
            at: pass.input.now,
            cause: cause.to_string(),
            result: PassResult::of(pass),
            duration_ms: pass.duration.as_millis().try_into().unwrap_or(u64::MAX),
            reads: Lines::first_of(reads.into_iter().map(Masked::host_words)),
            problems: Lines::first_of(pass.problems().into_iter()),
        }
    }
}

impl LastWrites {
    pub fn of(pass: &Pass) -> Option<Self> {
        let mut writes: Vec<_> =
            pass.writes.iter().map(describe_write).map(Masked::host_words).collect();
        writes.extend(pass.describe_requests().iter().map(|it| it.map(|it| format!("send {it}"))));
        (!writes.is_empty()).then(|| Self {
            at: pass.input.now,
            sent: pass.sent,
            writes: Lines::first_of(writes.into_iter()),
        })
    }
}

impl PassResult {
    pub const ALL: [Self; 5] = [Self::Ok, Self::Retry, Self::Conflict, Self::Refused, Self::Failed];

    pub fn of(pass: &Pass) -> Self {
        match *pass.next {
            _ if pass.failure.is_some() => Self::Failed,
            _ if pass.conflict.is_some() => Self::Conflict,
            _ if !pass.refusals.is_empty() => Self::Refused,
            trimtab_contract::outcome::Next::Retry(_) => Self::Retry,
            _ => Self::Ok,
        }
    }
}

impl std::fmt::Display for PassResult {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Lines {
    fn first_of(lines: impl ExactSizeIterator<Item = Masked<String>>) -> Self {
        let more = lines.len().saturating_sub(MAX_LINES);
        let shown = lines.take(MAX_LINES).map(|line| cut(&line, MAX_LINE_BYTES));
        shown.chain((more > 0).then(|| format!("and {more} more"))).collect::<Vec<_>>().into()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_terminator('\0')
    }
}

impl From<Vec<String>> for Lines {
    fn from(lines: Vec<String>) -> Self {
        Self(lines.iter().map(|line| line.replace('\0', " ") + "\0").collect::<String>().into())
    }
}

impl From<Lines> for Vec<String> {
    fn from(lines: Lines) -> Self {
        lines.iter().map(str::to_owned).collect()
    }
}

/// Describes a write by its verb, its target and its paths, and never by a value.
pub fn describe_write(WriteRecord { verb, target, fields, .. }: &WriteRecord) -> String {
    let paths = fields.iter().map(|(path, _)| path.as_str()).filter(|path| !path.is_empty());
    let mut paths: Vec<_> = paths.take(MAX_FIELDS + 1).collect();
    paths.iter_mut().skip(MAX_FIELDS).for_each(|path| *path = "…");
    match paths.is_empty() {
        true => format!("{verb} {target}"),
        false => format!("{verb} {target}: {}", paths.join(", ")),
    }
}
