//! URLs as Go reads them. Unlike a browser, it keeps case, default ports and `..`.

use std::collections::BTreeMap;

use crate::Value::{self, Bool, Str};
use crate::{Arena, EvalError};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Url<'a> {
    scheme: &'a str,
    user: &'a str,
    /// With its port.
    host: &'a str,
    path: &'a str,
    query: &'a str,
    fragment: &'a str,
}

overloads! { arena;
    Function "isURL"(Str(text)) => Bool(is_valid(text));
    Function "url"(Str(text)) => {
        let url = Url::parse(text).filter(|_| is_valid(text));
        Value::Url(arena.keep(url.ok_or_else(|| EvalError::new("URL parse error during conversion from string"))?))
    };
    Method "getScheme"(Value::Url(url)) => arena.string(url.scheme.to_ascii_lowercase());
    Method "getHost"(Value::Url(url)) => Str(url.host);
    Method "getHostname"(Value::Url(url)) => Str(split_port(url.host).0.trim_matches(['[', ']']));
    Method "getPort"(Value::Url(url)) => Str(split_port(url.host).1);
    Method "getEscapedPath"(Value::Url(url)) => arena.string(escape_path(url.path));
    Method "getQuery"(Value::Url(url)) => query(arena, url.query);
}

/// An absolute URL or path, as in a request line. There, `#` starts no fragment.
pub(super) fn is_valid(text: &str) -> bool {
    let before_query = text.split('?').next().unwrap_or(text);
    let is_absolute = |url: Url| !url.scheme.is_empty() || text.starts_with('/') || text == "*";
    !text.contains(|c: char| c.is_ascii_control())
        && Url::parse_reference(before_query).is_some_and(is_absolute)
}

impl<'a> Url<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
        let (text, query) = text.split_once('?').unwrap_or((text, ""));
        Some(Self { query, fragment, ..Self::parse_reference(text)? })
    }

    /// What comes before the query.
    fn parse_reference(text: &'a str) -> Option<Self> {
        let is_scheme = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphabetic()) && made_of(word, "+-.")
        };
        let (scheme, rest) =
            text.split_once(':').filter(|(word, _)| is_scheme(word)).unwrap_or(("", text));
        if !scheme.is_empty() && !rest.starts_with('/') {
            return Some(Self { scheme, user: rest, ..Self::default() });
        }
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => ("", rest),
        };
        let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (name, port) = split_port(host);
        let valid = made_of(user, "-._:~!$&'()*+,;=%@")
            && name
                .split(|c: char| !c.is_ascii())
                .all(|part| made_of(part, "-._~!$&'()*+,;=:[]<>\""))
            && name.starts_with('[') == name.ends_with(']')
            && port.bytes().all(|byte| byte.is_ascii_digit())
            && unescape(path).and(unescape(user)).is_some();
        valid.then_some(Self { scheme, user, host, path, ..Self::default() })
    }
}

fn made_of(text: &str, marks: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

fn split_port(host: &str) -> (&str, &str) {
    host.rsplit_once(':').filter(|_| !host.ends_with(']')).unwrap_or((host, ""))
}

fn unescape(text: &str) -> Option<Vec<u8>> {
    let mut parts = text.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (code, rest) = part.split_at_checked(2).filter(|(code, _)| !code.starts_with('+'))?;
        bytes.push(u8::from_str_radix(code, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    Some(bytes)
}

/// A path that is already well escaped stays as it was written.
fn escape_path(path: &str) -> String {
    if made_of(path, "-_.~$&+,/:;=@!'()*[]%") {
        return path.to_owned();
    }
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"-_.~$&+,/:;=@".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    unescape(path).unwrap_or_default().into_iter().map(escape).collect()
}

/// Malformed pairs are left out.
fn query<'a>(arena: &'a Arena, text: &str) -> Value<'a> {
    let decode =
        |text: &str| Some(arena.str(&String::from_utf8_lossy(&unescape(&text.replace('+', " "))?)));
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for pair in text.split('&').filter(|pair| !pair.is_empty() && !pair.contains(';')) {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        if let Some((key, value)) = decode(key).zip(decode(value)) {
            values.entry(key).or_default().push(Str(value));
        }
    }
    arena.map(values.into_iter().map(|(key, values)| (Str(key), arena.list(values))).collect())
}
