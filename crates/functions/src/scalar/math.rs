//! Mathematical and bitwise functions.

use std::cmp::Ordering;
use std::f64::consts::{E, PI};

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, i256};
use icesonde_core::Result;

use super::definition::{Definition, define};
use crate::comparison::checked_order;
use crate::decimal::{power_of_ten, rescale};
use crate::function::{Argument, Function, RowArguments};
use crate::numbers::{check_range, out_of_range};
use crate::problems::{invalid, quoted, unsupported};
use crate::types::{DecimalShape, SqlType};
use crate::value::SqlValue;

/// The functions of numbers, with `greatest`, `least` and the negation of intervals.
pub(super) const ALL: &[Definition] = &[
    define("abs(integral) -> $1", |call| {
        Ok(call.integer(0).abs().into())
    }),
    define("abs(decimal) -> $1", |call| {
        Ok(call.value(0).unscaled().wrapping_abs().into())
    }),
    define("abs(floating) -> $1", |call| map_double(call, f64::abs)),
    define("$negate(integral) -> $1", |call| {
        Ok((-call.integer(0)).into())
    }),
    define("$negate(decimal) -> $1", |call| {
        Ok((-call.value(0).unscaled()).into())
    }),
    define("$negate(floating) -> $1", |call| {
        map_double(call, |number| -number)
    }),
    define("$negate(interval day to second) -> $1", |call| {
        Ok((-call.integer(0)).into())
    }),
    define("$negate(interval year to month) -> $1", |call| {
        Ok((-call.integer(0)).into())
    }),
    define("$without_negative_zero(floating) -> $1", |call| {
        map_double(call, |number| number + 0.0)
    }),
    define("sign(integral) -> $1", |call| {
        Ok(call.integer(0).signum().into())
    }),
    define("sign(decimal) -> decimal(1,0)", |call| {
        Ok(call.value(0).unscaled().signum().into())
    }),
    define("sign(floating) -> $1", |call| {
        map_double(call, |number| {
            if number == 0.0 {
                number
            } else {
                number.signum()
            }
        })
    }),
    define("ceil(integral) -> $1", unchanged),
    define("ceil(decimal) -> $1", |call| {
        to_whole_number(call, |cut, rest| {
            cut + i256::from(i32::from(rest.is_positive()))
        })
    })
    .typed_by(type_without_fraction),
    define("ceil(floating) -> $1", |call| map_double(call, f64::ceil)),
    define("floor(integral) -> $1", unchanged),
    define("floor(decimal) -> $1", |call| {
        to_whole_number(call, |cut, rest| {
            cut - i256::from(i32::from(rest.is_negative()))
        })
    })
    .typed_by(type_without_fraction),
    define("floor(floating) -> $1", |call| map_double(call, f64::floor)),
    define("round(integral) -> $1", unchanged),
    define("round(decimal) -> $1", |call| {
        let scale = i32::from(call.type_of(0).scale());
        Ok(rescale(call.value(0).unscaled(), -scale).into())
    })
    .typed_by(type_without_fraction),
    define("round(floating) -> $1", |call| map_double(call, f64::round)),
    define("round(integral, bigint) -> $1", |call| {
        Ok(round_exact(call)?.to_i128().into())
    }),
    define("round(decimal, bigint) -> $1", |call| {
        Ok(round_exact(call)?.into())
    })
    .typed_by(type_with_one_more_digit),
    define("round(floating, bigint) -> $1", round_float),
    define("truncate(decimal) -> $1", |call| {
        to_whole_number(call, |cut, _| cut)
    })
    .typed_by(type_without_fraction),
    define("truncate(floating) -> $1", |call| {
        map_double(call, f64::trunc)
    }),
    define("truncate(decimal, bigint) -> $1", truncate_decimal),
    define("cbrt(double) -> double", |call| map_double(call, f64::cbrt)),
    define("sqrt(double) -> double", |call| map_double(call, f64::sqrt)),
    define("exp(double) -> double", |call| map_double(call, f64::exp)),
    define("ln(double) -> double", |call| map_double(call, f64::ln)),
    define("log2(double) -> double", |call| {
        map_double(call, |number| number.ln() / 2_f64.ln())
    }),
    define("log10(double) -> double", |call| {
        map_double(call, f64::log10)
    }),
    define("log(double, double) -> double", |call| {
        Ok((call.double(1).ln() / call.double(0).ln()).into())
    }),
    define("power(double, double) -> double", power),
    define("degrees(double) -> double", |call| {
        map_double(call, f64::to_degrees)
    }),
    define("radians(double) -> double", |call| {
        map_double(call, f64::to_radians)
    }),
    define("sin(double) -> double", |call| map_double(call, f64::sin)),
    define("cos(double) -> double", |call| map_double(call, f64::cos)),
    define("tan(double) -> double", |call| map_double(call, f64::tan)),
    define("asin(double) -> double", |call| map_double(call, f64::asin)),
    define("acos(double) -> double", |call| map_double(call, f64::acos)),
    define("atan(double) -> double", |call| map_double(call, f64::atan)),
    define("atan2(double, double) -> double", |call| {
        Ok(call.double(0).atan2(call.double(1)).into())
    }),
    define("sinh(double) -> double", |call| map_double(call, f64::sinh)),
    define("cosh(double) -> double", |call| map_double(call, f64::cosh)),
    define("tanh(double) -> double", |call| map_double(call, f64::tanh)),
    define("e() -> double", |_| Ok(E.into())),
    define("pi() -> double", |_| Ok(PI.into())),
    define("infinity() -> double", |_| Ok(f64::INFINITY.into())),
    define("nan() -> double", |_| Ok(f64::NAN.into())),
    define("is_finite(double) -> boolean", |call| {
        Ok(call.double(0).is_finite().into())
    }),
    define("is_infinite(double) -> boolean", |call| {
        Ok(call.double(0).is_infinite().into())
    }),
    define("is_nan(double) -> boolean", |call| {
        Ok(call.double(0).is_nan().into())
    }),
    define(
        "width_bucket(double, double, double, bigint) -> bigint",
        width_bucket,
    ),
    define("from_base(varchar, bigint) -> bigint", from_base),
    define("to_base(bigint, bigint) -> varchar", to_base),
    define("greatest(T, ...) -> T", |call| {
        extreme(call.values.iter().copied(), Ordering::Greater)
    }),
    define("least(T, ...) -> T", |call| {
        extreme(call.values.iter().copied(), Ordering::Less)
    }),
    define("bitwise_and(bigint, bigint) -> bigint", |call| {
        Ok((call.integer(0) & call.integer(1)).into())
    }),
    define("bitwise_or(bigint, bigint) -> bigint", |call| {
        Ok((call.integer(0) | call.integer(1)).into())
    }),
    define("bitwise_xor(bigint, bigint) -> bigint", |call| {
        Ok((call.integer(0) ^ call.integer(1)).into())
    }),
    define("bitwise_not(bigint) -> bigint", |call| {
        Ok((!call.integer(0)).into())
    }),
    define("bitwise_left_shift(integral, integer) -> $1", |call| {
        shift(call, |number, bits, _| number << bits)
    }),
    define("bitwise_right_shift(integral, integer) -> $1", |call| {
        shift(call, |number, bits, width| {
            number.rem_euclid(1 << width) >> bits
        })
    }),
    define(
        "bitwise_right_shift_arithmetic(integral, integer) -> $1",
        |call| shift(call, |number, bits, _| number >> bits),
    ),
];

fn unchanged(call: &RowArguments) -> Result<SqlValue> {
    Ok(call.value(0).clone())
}

fn map_double(call: &RowArguments, compute: fn(f64) -> f64) -> Result<SqlValue> {
    Ok(compute(call.double(0)).into())
}

/// Shifts an integer. `shifted` gets the number, the count of bits to shift by, and the width of
/// the number's type, to which its result is then cut.
fn shift(call: &RowArguments, shifted: fn(i128, u32, u32) -> i128) -> Result<SqlValue> {
    let width = match call.type_of(0) {
        SqlType::Tinyint => i8::BITS,
        SqlType::Smallint => i16::BITS,
        SqlType::Integer => i32::BITS,
        _ => i64::BITS,
    };
    check_range(call.value(0), &SqlType::Bigint)?;
    let bits = u32::try_from(call.integer(1)).map_err(|_| {
        unsupported(
            "a shift has a negative number of places",
            "Shift the other way.",
        )
    })?;
    let unused = i128::BITS - width;
    Ok((shifted(call.integer(0), bits.min(width), width) << unused >> unused).into())
}

fn type_without_fraction(function: &Function, _: &[Argument]) -> Result<SqlType> {
    let DecimalShape { precision, scale } =
        function.result.precision_and_scale().unwrap_or_default();
    Ok(SqlType::Decimal {
        precision: precision - scale + scale.min(1),
        scale: 0,
    })
}

fn type_with_one_more_digit(function: &Function, _: &[Argument]) -> Result<SqlType> {
    let DecimalShape { precision, scale } =
        function.result.precision_and_scale().unwrap_or_default();
    Ok(SqlType::Decimal {
        precision: precision + u8::from(precision < DECIMAL128_MAX_PRECISION),
        scale,
    })
}

/// Makes a decimal a whole number. `adjust` gets the digits before its point, and those after it.
fn to_whole_number(call: &RowArguments, adjust: fn(i256, i256) -> i256) -> Result<SqlValue> {
    let unscaled = call.value(0).unscaled();
    Ok(power_of_ten(call.type_of(0).scale().into())
        .map(|unit| adjust(unscaled / unit, unscaled % unit))
        .into())
}

/// How many of the first argument's last digits become zeros.
fn dropped_digits(call: &RowArguments) -> i32 {
    (i128::from(call.type_of(0).scale()) - call.integer(1)).clamp(0, i32::MAX.into()) as i32
}

fn round_exact(call: &RowArguments) -> Result<i256> {
    let dropped = dropped_digits(call);
    let rounded =
        rescale(call.value(0).unscaled(), -dropped).and_then(|kept| rescale(kept, dropped));
    rounded.ok_or_else(|| out_of_range(&call.function.result))
}

fn truncate_decimal(call: &RowArguments) -> Result<SqlValue> {
    let unscaled = call.value(0).unscaled();
    Ok(power_of_ten(dropped_digits(call) as u32)
        .map_or(i256::ZERO, |step| unscaled - unscaled % step)
        .into())
}

fn round_float(call: &RowArguments) -> Result<SqlValue> {
    let number = call.double(0);
    let factor = format!("1e{}", call.integer(1))
        .parse()
        .unwrap_or(f64::INFINITY);
    let scaled = number * factor;
    if !scaled.is_finite() {
        return Ok(number.into());
    }
    Ok((scaled.round() / factor).into())
}

/// Computes Java's `Math.pow`, which differs from C's where the base is 1 or -1.
fn power(call: &RowArguments) -> Result<SqlValue> {
    let base = call.double(0);
    let exponent = call.double(1);
    if base.abs() == 1.0 && !exponent.is_finite() {
        return Ok(f64::NAN.into());
    }
    Ok(base.powf(exponent).into())
}

fn width_bucket(call: &RowArguments) -> Result<SqlValue> {
    let [operand, first, second] = [0, 1, 2].map(|index| call.double(index));
    let count = call.integer(3);
    if count <= 0
        || operand.is_nan()
        || !first.is_finite()
        || !second.is_finite()
        || first == second
    {
        return Err(invalid(
            "width_bucket needs a number, two different finite bounds and a positive count",
        ));
    }
    let lower = first.min(second);
    let upper = first.max(second);
    let bucket = if operand < lower {
        0
    } else if operand >= upper {
        count + 1
    } else {
        (count as f64 * (operand - lower) / (upper - lower) + 1.0) as i128
    };
    if first > second {
        Ok((count - bucket + 1).into())
    } else {
        Ok(bucket.into())
    }
}

fn radix(call: &RowArguments) -> Result<u32> {
    let radix = u32::try_from(call.integer(1))
        .ok()
        .filter(|radix| (2..=36).contains(radix));
    radix.ok_or_else(|| invalid("a base must be from 2 to 36"))
}

fn from_base(call: &RowArguments) -> Result<SqlValue> {
    let number = i64::from_str_radix(call.text(0), radix(call)?);
    number.map(SqlValue::from).map_err(|_| {
        invalid(format!(
            "{} is not a bigint in base {}",
            quoted(call.text(0)),
            call.integer(1)
        ))
    })
}

fn to_base(call: &RowArguments) -> Result<SqlValue> {
    let radix = radix(call)?;
    let base = i128::from(radix);
    let quotients = std::iter::successors(Some(call.integer(0).abs()), |rest| {
        Some(rest / base).filter(|rest| *rest > 0)
    });
    let digits: Vec<_> = quotients
        .filter_map(|rest| char::from_digit((rest % base) as u32, radix))
        .collect();
    let sign = (call.integer(0) < 0).then_some(&'-');
    Ok(String::from_iter(sign.into_iter().chain(digits.iter().rev())).into())
}

/// Gives the first value that no other is on the `wanted` side of. It is null if any value is, or
/// if there is none.
pub(super) fn extreme<'a>(
    values: impl Iterator<Item = &'a SqlValue>,
    wanted: Ordering,
) -> Result<SqlValue> {
    let mut best = &SqlValue::Null;
    for value in values {
        if value.is_null() {
            return Ok(SqlValue::Null);
        }
        if best.is_null() || checked_order(value, best)? == wanted {
            best = value;
        }
    }
    Ok(best.clone())
}
