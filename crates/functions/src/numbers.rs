//! The range of each numeric type, and floats as Java reads and writes them.

use icesonde_core::{Cause, Problem, Result};

use crate::decimal::power_of_ten;
use crate::types::SqlType;
use crate::value::SqlValue;

pub(crate) fn out_of_range(data_type: &SqlType) -> Problem {
    let problem = Problem::new(
        Cause::BadInput,
        format!("a value overflows the type {data_type}"),
    );
    match data_type {
        SqlType::Decimal { .. } => {
            problem.remedy("Cast to a decimal with more digits before the point, or to double.")
        }
        _ if data_type.is_integer() => {
            problem.remedy("Cast to a wider type first, such as BIGINT or DECIMAL(38, 0).")
        }
        _ => problem.remedy("Use a smaller value."),
    }
}

pub(crate) fn division_by_zero() -> Problem {
    Problem::new(Cause::BadInput, "it divides by zero")
        .remedy("Divide by nullif(x, 0) to get a null there.")
}

/// Fails for an integer or a decimal that its type cannot hold.
pub(crate) fn check_range(value: &SqlValue, data_type: &SqlType) -> Result<()> {
    let has_at_most = |digits: u8| {
        power_of_ten(digits.into()).is_some_and(|limit| value.unscaled().wrapping_abs() < limit)
    };
    let fits = match data_type {
        SqlType::Tinyint => i8::try_from(value.integer()).is_ok(),
        SqlType::Smallint => i16::try_from(value.integer()).is_ok(),
        SqlType::Integer => i32::try_from(value.integer()).is_ok(),
        SqlType::Bigint => i64::try_from(value.integer()).is_ok(),
        SqlType::WideBigint => has_at_most(38),
        SqlType::Decimal { precision, .. } => has_at_most(*precision),
        _ => true,
    };
    if fits {
        Ok(())
    } else {
        Err(out_of_range(data_type))
    }
}

/// Reads what Java's `Double.parseDouble` does, but for hexadecimal. A real is rounded once.
pub(crate) fn parse_float(text: &str, data_type: &SqlType) -> Option<f64> {
    let text = text.trim_matches(|character| character <= ' ');
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let text = match unsigned {
        "NaN" | "Infinity" => text,
        _ if unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') => {
            text.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text)
        }
        _ => return None,
    };
    if *data_type == SqlType::Real {
        text.parse::<f32>().ok().map(f64::from)
    } else {
        text.parse().ok()
    }
}

/// As Trino casts it to text: `1.5E0`. A real gets at most seven digits.
pub(crate) fn scientific_text(number: f64, data_type: &SqlType) -> String {
    if number == 0.0 {
        return if number.is_sign_negative() {
            "-0E0"
        } else {
            "0E0"
        }
        .to_owned();
    }
    if *data_type == SqlType::Real {
        with_point(&format!("{number:.6E}"))
    } else {
        with_point(&format!("{number:E}"))
    }
}

/// As Java's `toString` writes it, and so as it stands in Trino's JSON: `1.5`, or `1.5E10`.
pub(crate) fn java_text(number: f64, data_type: &SqlType) -> String {
    let is_plain = number == 0.0 || (1e-3..1e7).contains(&number.abs());
    match (is_plain, data_type) {
        (true, SqlType::Real) => format!("{:?}", number as f32),
        (true, _) => format!("{number:?}"),
        (false, SqlType::Real) => with_point(&format!("{:E}", number as f32)),
        (false, _) => with_point(&format!("{number:E}")),
    }
}

/// From Rust's scientific notation to Java's, which has at least one digit after the point.
fn with_point(text: &str) -> String {
    let Some((digits, exponent)) = text.split_once('E') else {
        return text.replace("inf", "Infinity");
    };
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    format!("{whole}.{:0<1}E{exponent}", fraction.trim_end_matches('0'))
}
