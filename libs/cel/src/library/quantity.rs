//! Resource quantities, such as `250m` and `1.5Gi`.

use trimtab_quantity::Quantity;

use crate::error::{EvalError, Result};
use crate::value::Value::{self, Bool, Double, Int, Str};

overloads! { arena;
    Function "quantity"(Str(text)) => Value::Quantity(arena.keep(parse(text)?));
    Function "isQuantity"(Str(text)) => Bool(text.parse::<Quantity>().is_ok());
    Function "sign"(Value::Quantity(amount)) => Int(amount.signum());
    Method "isInteger"(Value::Quantity(amount)) => Bool(amount.as_i64().is_some());
    Method "asInteger"(Value::Quantity(amount)) => Int(integer(*amount)?);
    Method "asApproximateFloat"(Value::Quantity(amount)) => Double(amount.as_f64());
    Method "compareTo"(Value::Quantity(a), Value::Quantity(b)) => Int(a.cmp(b) as i64);
    Method "isLessThan"(Value::Quantity(a), Value::Quantity(b)) => Bool(a < b);
    Method "isGreaterThan"(Value::Quantity(a), Value::Quantity(b)) => Bool(a > b);
    Method "add"(Value::Quantity(a), Value::Quantity(b)) => Value::Quantity(arena.keep(a.saturating_add(*b)));
    Method "sub"(Value::Quantity(a), Value::Quantity(b)) => Value::Quantity(arena.keep(a.saturating_sub(*b)));
    Method "add"(Value::Quantity(a), Int(b)) => Value::Quantity(arena.keep(a.saturating_add(b.into())));
    Method "sub"(Value::Quantity(a), Int(b)) => Value::Quantity(arena.keep(a.saturating_sub(b.into())));
}

fn parse(text: &str) -> Result<Quantity> {
    text.parse::<Quantity>().map_err(|error| EvalError::new(error.to_string()))
}

fn integer(amount: Quantity) -> Result<i64> {
    amount.as_i64().ok_or_else(|| EvalError::new("cannot convert value to integer"))
}
