//! The lines that one call logs, up to its limit.

use trimtab_core::guest::{Level, LogLine};

use crate::limits::Size;

/// Each line costs this many bytes beyond its text, so that empty lines are not free.
const LINE_COST: usize = 16;
pub(super) const MAX_CAUSE: usize = 4096;

pub(super) struct Logs {
    lines: Vec<LogLine>,
    limit: Size,
    used: usize,
    /// The last error is kept even beyond the limit, since it explains a trap.
    last_error: Option<String>,
}

impl Logs {
    pub fn new(limit: Size) -> Self {
        Self { lines: Vec::new(), limit, used: 0, last_error: None }
    }

    /// A line is kept or dropped whole: half of a Secret value would not be masked.
    pub fn push(&mut self, level: Level, message: String) {
        if level == Level::Error {
            self.last_error = Some(whole_words_within(&message, MAX_CAUSE).to_owned());
        }
        self.used = self.used.saturating_add(message.len() + LINE_COST);
        if self.used <= self.limit.0 {
            self.lines.push(LogLine { level, message });
        }
    }

    /// Notes that output was dropped, so that the log ends in a warning.
    pub fn overflow(&mut self) {
        self.used = usize::MAX;
    }

    /// Takes the last error out of the log, to be reported as the cause of a trap.
    pub fn take_cause(&mut self) -> Option<String> {
        let cause = self.last_error.take()?;
        self.lines.pop_if(|line| line.level == Level::Error);
        Some(cause)
    }

    pub fn finish(mut self) -> Vec<LogLine> {
        if self.used > self.limit.0 {
            let message = format!("more was logged than the log limit of {} allows", self.limit);
            self.lines.push(LogLine { level: Level::Warn, message });
        }
        self.lines
    }
}

fn whole_words_within(text: &str, max_bytes: usize) -> &str {
    if text.len() <= max_bytes {
        return text;
    }
    let head = &text[..text.floor_char_boundary(max_bytes)];
    head.rsplit_once(char::is_whitespace).map_or("", |(words, _)| words)
}
