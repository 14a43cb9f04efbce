//! Finds and counts lines. As in YAML, a line ends in LF, CRLF or CR.

/// Returns the lines of `text`, each with its line end.
pub(crate) fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = (0..text.len()).find(|at| ends_line(text, *at));
        let (line, rest) = text.split_at(end.map_or(text.len(), |at| at + 1));
        text = rest;
        Some(line).filter(|line| !line.is_empty())
    })
}

pub(crate) fn count_line_ends(text: &str) -> usize {
    // Two simple scans are faster than testing each byte for both.
    let feeds = text.bytes().filter(|byte| *byte == b'\n').count();
    feeds + text.match_indices('\r').filter(|(at, _)| ends_line(text, *at)).count()
}

/// Returns whether the byte at `at` is the last of a line end.
pub(crate) fn ends_line(text: &str, at: usize) -> bool {
    match text.as_bytes()[at] {
        b'\n' => true,
        b'\r' => text.as_bytes().get(at + 1) != Some(&b'\n'),
        _ => false,
    }
}
