//! The `Warning` headers of an answer.

use http::HeaderMap;
use http::header::WARNING;

/// Returns the text of each warning. A header reads `299 - "text"`, and a proxy may join several
/// with commas.
pub(super) fn texts(headers: &HeaderMap) -> Vec<String> {
    let mut texts = Vec::new();
    for header in headers.get_all(WARNING) {
        let header = String::from_utf8_lossy(header.as_bytes());
        let mut rest = header.chars();
        loop {
            let lead: String = rest.by_ref().take_while(|c| *c != '"').collect();
            if lead.is_empty() {
                break;
            }
            let mut text = String::new();
            while let Some(c) = rest.next().filter(|c| *c != '"') {
                text.extend(if c == '\\' { rest.next() } else { Some(c) });
            }
            // The other codes are those of HTTP caches.
            if lead.trim_start_matches([',', ' ']).starts_with("299 ") && !text.is_empty() {
                texts.push(text);
            }
        }
    }
    texts
}

#[cfg(test)]
mod tests {
    use http::HeaderValue;

    use super::*;

    #[test]
    fn only_the_api_servers_texts_are_kept_and_their_escapes_are_undone() {
        let mut headers = HeaderMap::new();
        for header in [r#"299 - "a \"b\", é""#, r#"110 cache "stale" "a date", 299 - "c""#, "299"]
        {
            headers.append(WARNING, HeaderValue::from_bytes(header.as_bytes()).unwrap());
        }
        assert_eq!(texts(&headers), [r#"a "b", é"#, "c"]);
    }
}
