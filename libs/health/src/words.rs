//! Maps the words in a phase, a reason or a condition's type to a state.

use crate::verdict::State::{self, Degraded, Healthy, Progressing, Suspended, Unknown};

#[rustfmt::skip]
const FAULT: &[&str] = &[
    "abort", "aborted", "backoff", "broken", "canceled", "cancelled", "cannot", "conflict",
    "conflicted", "corrupted", "crash", "crashed", "critical", "dead", "declined", "degraded",
    "denied", "disconnected", "down", "err", "error", "errored", "errors", "exceeded", "exception",
    "expired", "fail", "failed", "failing", "failure", "failures", "fatal", "faulted", "forbidden",
    "incompatible", "insufficient", "invalid", "lost", "misconfigured", "mismatch", "missing",
    "offline", "red", "refused", "rejected", "stalled", "stuck", "terminal", "timedout", "timeout",
    "unable", "unauthorized", "unhealthy", "unreachable", "unrecoverable", "unschedulable",
    "unsuccessful", "unsupported", "violation", "violations",
];

#[rustfmt::skip]
const PAUSE: &[&str] = &[
    "halted", "hibernated", "hibernating", "hibernation", "pause", "paused", "stopped", "suspend",
    "suspended",
];

#[rustfmt::skip]
const WORK: &[&str] = &[
    "init", "inprogress", "new", "partial", "partially", "progress", "queued", "requested",
    "started", "submitted", "wait", "yellow",
];

#[rustfmt::skip]
const SUCCESS: &[&str] = &[
    "accepted", "active", "admitted", "applied", "approved", "attached", "available", "bound",
    "complete", "completed", "compliant", "configured", "connected", "created", "current",
    "deployed", "done", "enforced", "established", "exists", "finished", "green", "healthy",
    "installed", "issued", "normal", "ok", "online", "operational", "passed", "programmed",
    "provisioned", "ready", "reconciled", "resolved", "running", "serving", "stable", "succeed",
    "succeeded", "success", "successful", "successfully", "synced", "synchronized", "up", "updated",
    "valid",
];

/// Words in `-ing` that do not describe a change under way.
const LASTING: &[&str] = &["binding", "mapping", "monitoring", "routing", "setting", "warning"];

/// A phrase of more words than this is a sentence, not the name of a state.
const LONGEST_NAME: usize = 6;

/// Splits `ReconcileError`, `CREATE_FAILED` or `not ready` into lower-case words.
pub fn split(text: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut letters = text.chars().peekable();
    let mut previous = ' ';
    while let Some(letter) = letters.next() {
        let opens_word = letter.is_uppercase()
            && (previous.is_lowercase() || letters.peek().is_some_and(|next| next.is_lowercase()));
        if opens_word || !letter.is_alphabetic() {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| letter.is_alphabetic()) {
            word.push(letter.to_ascii_lowercase());
        }
        previous = letter;
    }
    words.retain(|word| !word.is_empty());
    words
}

/// Returns whether a reason only repeats the verdict, as `PodsNotReady` does. A reason that names a
/// dependency says more than that.
pub fn is_plain_negation(text: &str) -> bool {
    let words = split(text);
    let telling =
        |word: &String| word.ends_with("ing") || word.starts_with("depend") || word == "yet";
    meaning(text) == Some(Progressing)
        && words.iter().any(|w| w == "not" || w == "no")
        && !words.iter().any(telling)
}

/// Returns the state that a phrase names. A fault outweighs everything else in it.
pub fn meaning(text: &str) -> Option<State> {
    let words = split(text);
    let has = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
    let negated = has(&["not", "no", "non"]);
    let under_way = |word: &String| {
        word.ends_with("ing") && ![SUCCESS, LASTING].iter().any(|list| list.contains(&&**word))
    };
    let denies_success = |word: &String| {
        let denied = ["un", "in", "not"].iter().find_map(|prefix| word.strip_prefix(prefix));
        denied.is_some_and(|word| SUCCESS.contains(&word))
    };
    if has(FAULT) {
        // `NoErrors` is the absence of a fault, which is not yet success.
        (!negated || !matches!(&*words[0], "no" | "not")).then_some(Degraded)
    } else if negated && has(&["found", "compliant", "allowed", "permitted", "supported"])
        || has(&["already"]) && has(&["exists"])
    {
        Some(Degraded)
    } else if has(PAUSE) {
        (!negated).then_some(Suspended)
    } else if has(WORK)
        || words.iter().any(|word| under_way(word) || denies_success(word))
        || (negated && has(SUCCESS))
    {
        Some(Progressing)
    } else if has(SUCCESS) {
        // A whole sentence is usually a complaint, whatever good word is in it.
        (words.len() <= LONGEST_NAME).then_some(Healthy)
    } else {
        has(&["unknown"]).then_some(Unknown)
    }
}
