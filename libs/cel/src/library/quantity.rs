//! Resource quantities, such as `250m` and `1.5Gi`.

use std::cmp::Ordering;

use crate::Value::{self, Bool, Double, Int, Str};
use crate::{EvalError, Result};

const ONE: i128 = 1_000_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    /// Saturates near 10²⁹ units.
    nanos: i128,
    /// Kubernetes goes by the spelling: `1` and `1.5k` are integers, but `1000m` and `0.5Gi` are not.
    spelt_whole: bool,
}

overloads! { arena;
    Function "quantity"(Str(text)) => Value::Quantity(arena.keep(Quantity::parse(text).ok_or_else(|| malformed(text))?));
    Function "isQuantity"(Str(text)) => Bool(Quantity::parse(text).is_some());
    Function "sign"(Value::Quantity(amount)) => Int(amount.nanos.signum() as i64);
    Method "isInteger"(Value::Quantity(amount)) => Bool(amount.integer().is_ok());
    Method "asInteger"(Value::Quantity(amount)) => Int(amount.integer()?);
    Method "asApproximateFloat"(Value::Quantity(amount)) => Double(amount.nanos as f64 / ONE as f64);
    Method "compareTo"(Value::Quantity(a), Value::Quantity(b)) => Int(a.order(b) as i64);
    Method "isLessThan"(Value::Quantity(a), Value::Quantity(b)) => Bool(a.order(b).is_lt());
    Method "isGreaterThan"(Value::Quantity(a), Value::Quantity(b)) => Bool(a.order(b).is_gt());
    Method "add"(Value::Quantity(a), Value::Quantity(b)) => Value::Quantity(arena.keep(a.plus(1, *b)));
    Method "sub"(Value::Quantity(a), Value::Quantity(b)) => Value::Quantity(arena.keep(a.plus(-1, *b)));
    Method "add"(Value::Quantity(a), Int(b)) => Value::Quantity(arena.keep(a.plus(1, Quantity::whole(b))));
    Method "sub"(Value::Quantity(a), Int(b)) => Value::Quantity(arena.keep(a.plus(-1, Quantity::whole(b))));
}

fn malformed(text: &str) -> EvalError {
    let suffix = text
        .trim_start_matches(['+', '-'])
        .trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let exponent = suffix.trim_start_matches(|c| "eEinumkKMGTP".contains(c));
    if !suffix.is_empty() && digits(exponent.trim_start_matches(['+', '-'])).1.is_empty() {
        return EvalError::new("unable to parse quantity's suffix");
    }
    EvalError::new(
        "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'",
    )
}

impl Quantity {
    pub fn order(&self, other: &Self) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }

    fn whole(number: i64) -> Self {
        Self { nanos: i128::from(number) * ONE, spelt_whole: true }
    }

    fn plus(self, sign: i128, other: Self) -> Self {
        let nanos = self.nanos.saturating_add(other.nanos.saturating_mul(sign));
        Self { nanos, spelt_whole: self.spelt_whole && other.spelt_whole }
    }

    fn integer(self) -> Result<i64> {
        let number = i64::try_from(self.nanos / ONE).ok().filter(|_| self.spelt_whole);
        number.ok_or_else(|| EvalError::new("cannot convert value to integer"))
    }

    fn parse(text: &str) -> Option<Self> {
        let sign = if text.chars().next()? == '-' { -1 } else { 1 };
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (whole, rest) = digits(unsigned);
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), digits);
        let whole = whole.trim_start_matches('0');
        let (tens, twos) = powers(suffix)?;

        // Digits that would overflow are far below the precision of the rest.
        let kept = whole.bytes().chain(fraction.bytes()).skip_while(|digit| *digit == b'0');
        let dropped = kept.clone().count().saturating_sub(30);
        let mantissa = kept.take(30).fold(0, |sum, digit| sum * 10 + u128::from(digit - b'0'));
        let scale = tens - fraction.len() as i64;
        let shift = scale + dropped as i64 + 9;
        let factor = 10u128.saturating_pow(shift.unsigned_abs().min(40) as u32);
        let scaled = mantissa.saturating_mul(1 << twos);
        let nanos = if shift < 0 { scaled.div_ceil(factor) } else { scaled.saturating_mul(factor) };

        let (most, spelt_whole) = match twos {
            0 => (i128::MAX, scale >= 0 && whole.len() + fraction.len() <= 18),
            _ => (
                i128::from(i64::MAX) * ONE,
                fraction.is_empty() && whole.len() + twos * 3 / 10 < 15,
            ),
        };
        Some(Self { nanos: sign * nanos.min(most.unsigned_abs()) as i128, spelt_whole })
    }
}

pub(super) fn digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The powers of ten and of two that a suffix stands for.
fn powers(suffix: &str) -> Option<(i64, usize)> {
    let decimal =
        ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].iter().position(|known| *known == suffix);
    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].iter().position(|known| *known == suffix);
    Some(match (decimal, binary) {
        (Some(step), _) => (3 * step as i64 - 9, 0),
        (_, Some(step)) => (0, 10 * (step + 1)),
        _ => (suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into(), 0),
    })
}
