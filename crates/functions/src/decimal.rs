//! Decimals, held as an unscaled integer whose type has the scale.

use std::sync::LazyLock;

use arrow::datatypes::{DECIMAL256_MAX_PRECISION, i256};
use icesonde_spec::numeral::Numeral;

/// Gives ten to the power of `exponent`, if 256 bits hold it.
pub(crate) fn power_of_ten(exponent: u32) -> Option<i256> {
    static POWERS: LazyLock<Vec<i256>> = LazyLock::new(|| {
        (0..=DECIMAL256_MAX_PRECISION)
            .map(|exponent| i256::from(10).wrapping_pow(exponent.into()))
            .collect()
    });
    POWERS.get(exponent as usize).copied()
}

/// Divides, and rounds a half away from zero. It is `None` for a divisor of zero, and on overflow.
pub(crate) fn divide_rounding(dividend: i256, divisor: i256) -> Option<i256> {
    let quotient = dividend.checked_div(divisor)?;
    let remainder = dividend.checked_rem(divisor)?.wrapping_abs();
    if remainder < divisor.wrapping_abs() - remainder {
        return Some(quotient);
    }
    quotient.checked_add(dividend.signum() * divisor.signum())
}

/// Gives the same number with `extra_digits` more after the point, or rounded to fewer if that is
/// negative. It is `None` on overflow.
pub(crate) fn rescale(unscaled: i256, extra_digits: i32) -> Option<i256> {
    match power_of_ten(extra_digits.unsigned_abs()) {
        _ if extra_digits == 0 || unscaled == i256::ZERO => Some(unscaled),
        power if extra_digits > 0 => unscaled.checked_mul(power?),
        Some(power) => divide_rounding(unscaled, power),
        None => Some(i256::ZERO),
    }
}

/// Reads digits with a sign, a point and an exponent, and rounds them to `scale`. It is `None` if
/// the text is malformed, or if 256 bits do not hold the number.
pub(crate) fn parse(text: &str, scale: u8) -> Option<i256> {
    let numeral = Numeral::parse(text)?;
    let digits = [numeral.whole, numeral.fraction].concat();
    let extra_digits = numeral.shift(scale.into());
    // One digit past the scale decides the rounding, and more might not fit.
    let dropped = (-extra_digits - 1).clamp(0, digits.len() as i64);
    let kept = digits[..digits.len() - dropped as usize].trim_start_matches('0');
    let unscaled = if kept.is_empty() {
        i256::ZERO
    } else {
        i256::from_string(kept)?
    };
    let unscaled = rescale(unscaled, (extra_digits + dropped).try_into().ok()?)?;
    Some(if numeral.is_negative {
        -unscaled
    } else {
        unscaled
    })
}

/// Writes a decimal with all the digits of its scale, and no exponent.
pub(crate) fn text(unscaled: i256, scale: u8) -> String {
    let scale = usize::from(scale);
    let digits = format!(
        "{:0>width$}",
        unscaled.wrapping_abs().to_string(),
        width = scale + 1
    );
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    let sign = if unscaled.is_negative() { "-" } else { "" };
    let point = if scale > 0 { "." } else { "" };
    format!("{sign}{whole}{point}{fraction}")
}

/// Gives the double that is nearest to a decimal.
pub(crate) fn to_double(unscaled: i256, scale: u8) -> f64 {
    /// A double holds these exactly, so their quotient is rounded only once.
    const EXACT_INTEGERS: u128 = 1 << 53;
    const EXACT_POWERS: u8 = 22;
    match unscaled.to_i128() {
        Some(small) if small.unsigned_abs() <= EXACT_INTEGERS && scale <= EXACT_POWERS => {
            small as f64 / 10_i128.pow(scale.into()) as f64
        }
        _ => text(unscaled, scale).parse().unwrap_or(f64::NAN),
    }
}
