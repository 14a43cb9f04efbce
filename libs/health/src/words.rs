//! Maps the words in a phase, a reason or a condition's type to a state.

use crate::verdict::State::{self, Degraded, Healthy, Progressing, Suspended, Unknown};

/// Words that say outright that something has failed.
#[rustfmt::skip]
const FAILURE: &[&str] = &[
    "broken", "cannot", "corrupted", "crashed", "degraded", "err", "error", "errored", "errors",
    "failed", "failing", "failure", "failures", "fatal", "faulted", "invalid", "misconfigured",
    "stalled", "stuck", "unable", "unhealthy", "unrecoverable", "unsuccessful",
];

/// Words for trouble, which an object that works may also have with something that it can spare.
#[rustfmt::skip]
const TROUBLE: &[&str] = &[
    "abort", "aborted", "backoff", "canceled", "cancelled", "conflict", "conflicted", "crash",
    "declined", "denied", "disconnected", "exceeded", "exception", "expired", "fail", "forbidden",
    "incompatible", "incorrect", "insufficient", "lost", "mismatch", "missing", "orphaned",
    "refused", "rejected", "timedout", "timeout", "unauthorized", "unreachable", "unschedulable",
    "unsupported", "violation", "violations",
];

/// Words that are trouble at the end of a phrase. Elsewhere they are part of a thing's name, as in
/// `DeadLetterSink` or `OfflineBackup`.
const TROUBLE_IF_LAST: &[&str] = &["critical", "dead", "down", "offline", "red", "terminal"];

/// After a verb with one of these stems, `up` and `down` are directions.
const MOVES: &[&str] = &[
    "back", "clean", "cool", "count", "lock", "ramp", "scal", "slow", "spin", "step", "tear",
    "warm", "wind",
];

/// Words that add nothing at the end of a condition's type, as in `ErrorOccurred`.
const FILLER: &[&str] =
    &["condition", "detected", "found", "mode", "occurred", "present", "state", "status"];

/// Words that make a condition's type the name of a setting.
const SWITCHES: &[&str] = &["allowed", "disabled", "enabled", "set", "supported"];

/// Words that give the verdict when a condition's type opens with them.
#[rustfmt::skip]
const OPENERS: &[&str] = &[
    "awaiting", "cannot", "failed", "insufficient", "invalid", "missing", "paused", "suspended",
    "unable", "unsupported", "wait", "waiting",
];

/// What is not one of these will not become so unaided.
const REQUIREMENTS: &[&str] =
    &["allowed", "compliant", "correctly", "found", "permitted", "properly", "supported"];

const NEGATION: &[&str] = &["never", "no", "non", "not", "without"];

#[rustfmt::skip]
const PAUSE: &[&str] = &[
    "halted", "hibernated", "hibernating", "hibernation", "pause", "paused", "stopped",
    "suspend", "suspended",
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

/// Splits a phrase, and makes one word of each pair that means something else than its halves.
fn terms(text: &str) -> Vec<String> {
    let mut terms: Vec<String> = Vec::new();
    for word in split(text) {
        let Some(previous) = terms.last_mut() else {
            terms.push(word);
            continue;
        };
        match (previous.as_str(), word.as_str()) {
            ("shut" | "powered", "down" | "off") => *previous = "stopped".into(),
            ("shutting" | "powering", "down" | "off") => {}
            (verb, "up" | "down") if is_move(verb) => {}
            ("fail" | "failed", "over" | "back" | "safe" | "open" | "fast")
            | ("timed", "out")
            | ("on", "error" | "failure") => previous.push_str(&word),
            _ => terms.push(word),
        }
    }
    terms
}

fn is_move(verb: &str) -> bool {
    // `Backend` and `Scaler` are things that can be down.
    let endings = ["", "e", "ed", "ing", "ped", "ping", "ning"];
    MOVES.iter().filter_map(|stem| verb.strip_prefix(stem)).any(|ending| endings.contains(&ending))
}

fn is_in(list: &[&str], word: &str) -> bool {
    list.contains(&word)
}

fn has(words: &[String], list: &[&str]) -> bool {
    words.iter().any(|word| is_in(list, word))
}

/// Returns whether a reason only repeats the verdict, as `NotReady` does. A reason that names a
/// dependency or a workload says more than that: those get ready by themselves.
pub fn is_plain_negation(text: &str) -> bool {
    let words = terms(text);
    let telling = |word: &String| {
        word.ends_with("ing")
            || word.starts_with("depend")
            || is_in(&["yet", "daemon", "deployment", "stateful", "statefulset"], word)
    };
    read(&words) == Some(Progressing) && has(&words, NEGATION) && !words.iter().any(telling)
}

/// Returns whether a phrase says outright that something has failed.
pub fn is_failure(text: &str) -> bool {
    let words = terms(text);
    has(&words, FAILURE) && read(&words) == Some(Degraded)
}

/// Returns whether a phrase says that nothing will happen until a person agrees.
pub fn awaits_consent(text: &str) -> bool {
    let words = terms(text);
    has(&words, &["awaiting", "needs", "pending", "requires", "wait", "waiting"])
        && has(&words, &["approval", "confirmation", "manual"])
}

/// Returns the state that a phase, a reason or a message names. A fault outweighs all else in it.
pub fn meaning(text: &str) -> Option<State> {
    read(&terms(text))
}

/// Returns the words of a condition's type that say what holds. The words before the last mostly
/// name what it holds of, so `ErrorLogReady` is as good as `Ready`.
pub fn predicate(type_: &str) -> String {
    let mut words = terms(type_.rsplit('/').next().unwrap_or(type_));
    while matches!(&words[..], [.., before, last] if is_in(FILLER, last) && !is_in(NEGATION, before))
    {
        words.pop();
    }
    // A step that runs only after a failure stays undone in an object that works.
    if has(&words, &["onerror", "onfailure"]) {
        return String::new();
    }
    let Some(last) = words.pop() else { return String::new() };
    let conclusive = read(std::slice::from_ref(&last)).is_some() || is_in(SWITCHES, &last);
    // A type may also open with its verdict, as `FailedScale` and `WaitingForReady` do.
    let opens = words.first().is_some_and(|first| is_in(OPENERS, first))
        && (!conclusive || has(&words, &["for", "to"]));
    if !opens {
        words.retain(|word| {
            is_in(NEGATION, word)
                || word.starts_with("partial")
                || !conclusive
                    && matches!(read(std::slice::from_ref(word)), Some(Healthy | Progressing))
        });
    }
    words.push(last);
    words.join(" ")
}

fn read(words: &[String]) -> Option<State> {
    let has = |list: &[&str]| has(words, list);
    let negated = has(NEGATION);
    let under_way = |word: &String| {
        word.ends_with("ing") && ![SUCCESS, LASTING].iter().any(|list| is_in(list, word))
    };
    let denies_success = |word: &String| {
        let denied = ["un", "in", "not"].iter().find_map(|prefix| word.strip_prefix(prefix));
        denied.is_some_and(|word| is_in(SUCCESS, word))
    };
    if has(FAILURE) || has(TROUBLE) || words.last().is_some_and(|last| is_in(TROUBLE_IF_LAST, last))
    {
        // `NoErrors` is the absence of a fault, which is not yet success.
        (!matches!(&*words[0], "no" | "not" | "never" | "without")).then_some(Degraded)
    } else if negated && has(REQUIREMENTS)
        || has(&["already"]) && has(&["exists"])
        || !negated
            && has(&["action", "attention", "intervention"])
            && has(&["needed", "needs", "required"])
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
