//! Splits source text into tokens.

use super::tree::Literal;

/// A byte offset in the source, and what is wrong there.
pub type Parsed<T> = Result<T, (usize, String)>;

/// Longer symbols come first, so that `<=` is not read as `<`.
const SYMBOLS: [&str; 24] = [
    "==", "!=", "<=", ">=", "&&", "||", ".", ",", "(", ")", "[", "]", "{", "}", "?", ":", "!", "<",
    ">", "+", "-", "*", "/", "%",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'s> {
    Name(&'s str),
    Symbol(&'static str),
    /// The token is unsigned, since the least int is in range only once its sign is known.
    Integer(u64),
    Literal(Literal),
    End,
}

/// Returns each token with its byte offset. The last is [`Token::End`].
pub fn tokens(source: &str) -> Parsed<Vec<(Token<'_>, usize)>> {
    let mut tokens = Vec::new();
    let mut rest = source;
    loop {
        rest = rest.trim_ascii_start();
        let offset = source.len() - rest.len();
        if rest.is_empty() {
            tokens.push((Token::End, source.trim_ascii_end().len()));
            return Ok(tokens);
        }
        if rest.starts_with("//") {
            rest = rest.trim_start_matches(|c| c != '\n');
            continue;
        }
        let (token, after) = token(rest).map_err(|message| (offset, message))?;
        tokens.push((token, offset));
        rest = after;
    }
}

fn split_while(text: &str, wanted: impl Fn(u8) -> bool) -> (&str, &str) {
    text.split_at(text.bytes().take_while(|byte| wanted(*byte)).count())
}

fn token(text: &str) -> Result<(Token<'_>, &str), String> {
    if text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit()) {
        return number(text).ok_or_else(|| "invalid number".to_owned());
    }
    let (word, rest) = split_while(text, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if rest.starts_with(['"', '\'']) {
        let prefix = word.to_ascii_lowercase();
        if matches!(&*prefix, "" | "r" | "b" | "br") {
            return quoted(rest, prefix.contains('r'), prefix.contains('b'));
        }
    }
    let token = match word {
        "" => {
            let symbol = SYMBOLS.iter().find(|symbol| text.starts_with(**symbol));
            let unexpected = || format!("unexpected `{}`", text.chars().next().unwrap_or(' '));
            return symbol
                .map(|symbol| (Token::Symbol(symbol), &text[symbol.len()..]))
                .ok_or_else(unexpected);
        }
        "in" => Token::Symbol("in"),
        "null" => Token::Literal(Literal::Null),
        "true" | "false" => Token::Literal(Literal::Bool(word == "true")),
        _ => Token::Name(word),
    };
    Ok((token, rest))
}

fn number(text: &str) -> Option<(Token<'_>, &str)> {
    let (radix, body) = text.strip_prefix("0x").map_or((10, text), |body| (16, body));
    let (digits, rest) = split_while(body, |byte| char::from(byte).is_digit(radix));
    let after_fraction = rest.strip_prefix('.').and_then(after_digits).unwrap_or(rest);
    let exponent = after_fraction.strip_prefix(['e', 'E']);
    let exponent = exponent.map(|text| text.strip_prefix(['+', '-']).unwrap_or(text));
    let end = exponent.and_then(after_digits).unwrap_or(after_fraction);
    if end.len() < rest.len() {
        let double = text[..text.len() - end.len()].parse().ok().filter(|n: &f64| n.is_finite())?;
        return Some((Token::Literal(Literal::Double(double)), end));
    }
    let integer = u64::from_str_radix(digits, radix).ok()?;
    Some(match rest.strip_prefix(['u', 'U']) {
        Some(rest) => (Token::Literal(Literal::Uint(integer)), rest),
        None => (Token::Integer(integer), rest),
    })
}

fn after_digits(text: &str) -> Option<&str> {
    let (digits, rest) = split_while(text, |byte| byte.is_ascii_digit());
    (!digits.is_empty()).then_some(rest)
}

fn quoted(text: &str, raw: bool, bytes: bool) -> Result<(Token<'_>, &str), String> {
    let triple = text.starts_with("'''") || text.starts_with("\"\"\"");
    let (quote, mut rest) = text.split_at(if triple { 3 } else { 1 });
    // In a bytes literal, each character stands for the byte of that number.
    let mut content = String::new();
    while !rest.starts_with(quote) {
        let next = rest.chars().next().filter(|c| triple || !matches!(c, '\n' | '\r'));
        let next = next.ok_or("this string is never closed")?;
        let (spelling, after) = rest.split_at(next.len_utf8());
        rest = after;
        if next == '\\' && !raw {
            let (meant, after) = escape(rest, bytes)
                .ok_or("invalid escape in this string; write `\\\\` for a backslash")?;
            content.push(meant);
            rest = after;
        } else if bytes {
            content.extend(spelling.bytes().map(char::from));
        } else {
            content.push(next);
        }
    }
    let literal = match bytes {
        true => Literal::Bytes(content.chars().map(|c| c as u8).collect()),
        false => Literal::Str(content.into()),
    };
    Ok((Token::Literal(literal), &rest[quote.len()..]))
}

fn escape(text: &str, bytes: bool) -> Option<(char, &str)> {
    let code = |from: usize, to: usize, radix| {
        let digits = text.get(from..to).filter(|digits| !digits.starts_with('+'))?;
        Some((char::from_u32(u32::from_str_radix(digits, radix).ok()?)?, &text[to..]))
    };
    let meant = match text.chars().next()? {
        'x' | 'X' => return code(1, 3, 16),
        'u' if !bytes => return code(1, 5, 16),
        'U' if !bytes => return code(1, 9, 16),
        '0'..='3' => return code(0, 3, 8),
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        itself @ ('\\' | '?' | '"' | '\'' | '`') => itself,
        _ => return None,
    };
    Some((meant, &text[1..]))
}
